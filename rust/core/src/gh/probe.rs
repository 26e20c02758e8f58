//! One question put to a search engine: is there a correspondence of distortion at most ε?

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use super::{Bracket, Pair};
use crate::Error;
use crate::runtime::Job;

/// Steps are about a nanosecond each, so the clock is read every 50 µs or so.
const STEPS_PER_LOOK: usize = 50_000;

#[derive(Clone)]
pub struct Witness {
    pub pairs: Vec<Pair>,
    pub distortion: f64,
}

/// Why a probe ended without an answer.
pub enum Halt {
    /// Its steps ran out, or time did, or another thread answered the question.
    Spent,
    /// It reached its limit on memory.
    Full,
    Failed(Error),
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

pub type Attempt<T> = std::result::Result<T, Halt>;

pub trait Engine: Send + Sized {
    /// The allowances for a probe just below the upper bound (benches/suites/gh.py, trees).
    const TOP_SHARE: usize = 8;
    /// The allowances spent on such probes before a stride that failed is tried again (the same).
    const STRIDE_PAUSE: usize = 0;

    /// A witness within `probe.epsilon`, or `None` if it is proved that there is none.
    fn decide(&mut self, probe: &mut Probe) -> Attempt<Option<Witness>>;

    /// An engine for another thread, which knows what this one has learned but searches elsewhere.
    fn fork(&self, seed: u64) -> Self;
}

#[derive(Clone, Copy)]
pub struct Effort {
    pub deadline: Option<Instant>,
    pub threads: usize,
}

impl Effort {
    pub fn is_late(&self) -> bool {
        self.deadline.is_some_and(|deadline| Instant::now() >= deadline)
    }
}

/// What the threads that work on one pair of spaces have in common.
pub struct Contest<'a> {
    pub bracket: Mutex<Bracket>,
    pub effort: Effort,
    pub job: &'a Job,
}

impl Contest<'_> {
    pub fn bracket(&self) -> MutexGuard<'_, Bracket> {
        self.bracket.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub struct Probe<'a> {
    pub epsilon: f64,
    /// Whether a refutation would close the bracket, so that no later probe asks for a larger ε.
    pub is_top: bool,
    contest: &'a Contest<'a>,
    spent: usize,
    allowance: usize,
    next_look: usize,
}

impl<'a> Probe<'a> {
    pub fn new(contest: &'a Contest<'a>, epsilon: f64, allowance: usize) -> Self {
        Self {
            epsilon,
            is_top: false,
            contest,
            spent: 0,
            allowance,
            next_look: STEPS_PER_LOOK.min(allowance),
        }
    }

    pub fn spent(&self) -> usize {
        self.spent
    }

    pub fn left(&self) -> usize {
        self.allowance.saturating_sub(self.spent)
    }

    /// Runs `work` on at most `steps` of the allowance. `None` means that they were not enough.
    pub fn within<T>(
        &mut self,
        steps: usize,
        work: impl FnOnce(&mut Self) -> Attempt<T>,
    ) -> Attempt<Option<T>> {
        let mut part = Self::new(self.contest, self.epsilon, steps.min(self.left()));
        let outcome = work(&mut part);
        self.spent += part.spent;
        match outcome {
            Err(Halt::Spent) => self.look().map(|()| None),
            _ => outcome.map(Some),
        }
    }

    #[inline(always)]
    pub fn spend(&mut self, steps: usize) -> Attempt<()> {
        self.spent += steps;
        if self.spent < self.next_look { Ok(()) } else { self.look() }
    }

    #[cold]
    fn look(&mut self) -> Attempt<()> {
        self.contest.job.check()?;
        self.next_look = (self.spent + STEPS_PER_LOOK).min(self.allowance);
        let bracket = self.contest.bracket();
        let is_open = (bracket.lower..bracket.upper).contains(&self.epsilon);
        if is_open && self.spent < self.allowance && !self.contest.effort.is_late() {
            Ok(())
        } else {
            Err(Halt::Spent)
        }
    }
}
