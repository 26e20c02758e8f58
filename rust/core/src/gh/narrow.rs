//! Narrowing a [`Bracket`] by probes until its ends meet.
//!
//! Probes near the answer cost far more than the rest, and refutations most of all. So a round
//! strides down from the upper bound on a small allowance, further after a success and less far
//! after running out. It then spends a large one just below the upper bound, where a single
//! refutation ends the search. Each round doubles the allowance.
//! Invariant: the bracket moves only on a proof or a witness.

use std::sync::Mutex;

use super::Bracket;
use super::probe::{Contest, Effort, Engine, Halt, Probe};
use crate::Result;
use crate::runtime::{Job, parallel};

/// The shortest stride (benches/suites/gh.py, clouds).
const NEAR: f64 = 0.015;
/// Other threads join once an allowance reaches this many steps.
const SHARED_STEPS: usize = 1 << 20;

/// The distinct distances of each space, ascending. A distortion is a difference between two.
///
/// `None` stands for so many that every float might as well be a difference.
pub struct Distances<'a>(pub Option<[&'a [f64]; 2]>);

impl Distances<'_> {
    /// The nearest possible distortions: at most `epsilon`, and above it.
    fn around(&self, epsilon: f64) -> (f64, f64) {
        let Some([a, b]) = self.0 else { return (epsilon, epsilon.next_up()) };
        let (mut below, mut above) = (0.0f64, f64::INFINITY);
        for (highs, lows) in [(a, b), (b, a)] {
            let mut too_low = 0;
            for high in highs {
                while too_low < lows.len() && high - lows[too_low] > epsilon {
                    too_low += 1;
                }
                if too_low > 0 {
                    above = above.min(high - lows[too_low - 1]);
                }
                if too_low < lows.len() {
                    below = below.max(high - lows[too_low]);
                }
            }
        }
        (below, above)
    }
}

/// `allowance` is about the steps that one easy probe takes.
pub fn narrow<E: Engine>(
    bracket: Bracket,
    engine: E,
    distances: &Distances,
    allowance: usize,
    effort: Effort,
    job: &Job,
) -> Result<Bracket> {
    let contest = Contest { bracket: Mutex::new(bracket), effort, job };
    let mut first = Worker {
        engine,
        contest: &contest,
        distances,
        allowance,
        stride: 1.0,
        undecided: f64::INFINITY,
        spent: 0,
        has_found: false,
        is_stuck: false,
    };
    // The cheap bound is often the answer.
    let lower = contest.bracket().lower;
    first.ask(lower, allowance / 4)?;
    while first.is_busy() && (first.allowance < SHARED_STEPS || effort.threads == 1) {
        first.round()?;
    }
    if first.is_busy() {
        let mut workers: Vec<_> = (1..effort.threads as u64)
            .map(|seed| Worker { engine: first.engine.fork(seed), ..first })
            .collect();
        workers.insert(0, first);
        parallel::for_each(workers, |mut worker| {
            while worker.is_busy() {
                worker.round()?;
            }
            Ok(())
        })?;
    }
    Ok(std::mem::take(&mut contest.bracket()))
}

struct Worker<'a, E> {
    engine: E,
    contest: &'a Contest<'a>,
    distances: &'a Distances<'a>,
    allowance: usize,
    /// How far below the upper bound, relatively, the next probe aims.
    stride: f64,
    /// Probes for a better lower bound aim halfway to this.
    undecided: f64,
    /// All the steps so far.
    spent: usize,
    has_found: bool,
    /// The engine lacks the memory to get any further.
    is_stuck: bool,
}

impl<E: Engine> Worker<'_, E> {
    fn bounds(&self) -> (f64, f64) {
        let bracket = self.contest.bracket();
        (bracket.lower, bracket.upper)
    }

    fn is_busy(&self) -> bool {
        let (lower, upper) = self.bounds();
        lower < upper && !self.is_stuck && !self.contest.effort.is_late()
    }

    fn round(&mut self) -> Result<()> {
        let mut next_stride = 0;
        while self.is_busy() {
            let (lower, upper) = self.bounds();
            let top = self.distances.around(upper.next_down()).0;
            self.stride = self.stride.min((1.0 - lower / upper) / 2.0);
            let aim = self.distances.around(upper * (1.0 - self.stride)).0.max(lower);
            // When the shortest stride has failed, one small gain will not make it succeed.
            if self.stride < NEAR {
                next_stride = self.spent + self.allowance.saturating_mul(E::STRIDE_PAUSE);
            }
            if self.stride < NEAR || aim >= top || self.spent < next_stride {
                self.stride = NEAR;
                if !self.ask(top, self.allowance.saturating_mul(E::TOP_SHARE))? {
                    break;
                }
            } else if self.ask(aim, self.allowance)? {
                self.stride *= 1.5;
            } else {
                self.stride /= 2.5;
                self.undecided = self.undecided.min(aim);
            }
        }
        // A search that is cut short should leave a good lower bound too.
        while self.is_busy() {
            let (lower, upper) = self.bounds();
            let ceiling = if self.undecided > lower { self.undecided.min(upper) } else { upper };
            let aim = self.distances.around(lower.midpoint(ceiling)).0.max(lower);
            let is_settled = upper - lower > 4.0 * NEAR * upper && self.ask(aim, self.allowance)?;
            self.undecided = if is_settled { ceiling.midpoint(upper) } else { aim };
            if !is_settled {
                break;
            }
        }
        self.allowance = self.allowance.saturating_mul(2);
        Ok(())
    }

    /// Tells whether `epsilon` is now outside the bracket, by this thread's work or another's.
    fn ask(&mut self, epsilon: f64, steps: usize) -> Result<bool> {
        self.contest.job.check()?;
        let is_open = |(lower, upper): (f64, f64)| (lower..upper).contains(&epsilon);
        if is_open(self.bounds()) && !self.contest.effort.is_late() {
            let mut probe = Probe::new(self.contest, epsilon, steps);
            probe.is_top = self.distances.around(epsilon).1 >= self.bounds().1;
            let outcome = self.engine.decide(&mut probe);
            self.spent += probe.spent();
            match outcome {
                Ok(Some(witness)) => {
                    self.contest.bracket().offer(witness);
                    // An allowance that has never been enough for a witness is too small.
                    if !std::mem::replace(&mut self.has_found, true)
                        && probe.spent() > self.allowance
                    {
                        (self.allowance, self.stride) = (2 * probe.spent(), 1.0);
                    }
                }
                Ok(None) => {
                    let above = self.distances.around(epsilon).1;
                    let mut bracket = self.contest.bracket();
                    bracket.lower = bracket.lower.max(above);
                }
                Err(Halt::Spent) => {}
                Err(Halt::Full) => self.is_stuck = steps > self.allowance,
                Err(Halt::Failed(error)) => return Err(error),
            }
        }
        Ok(!is_open(self.bounds()))
    }
}
