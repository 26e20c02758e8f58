//! The line between a running computation and whoever waits for it: cancellation and progress.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};

use crate::{Error, Result};

#[derive(Default)]
struct State {
    cancelled: AtomicBool,
    phase: Mutex<(&'static str, u64)>,
    done: AtomicU64,
}

#[derive(Default, Clone)]
pub struct Job {
    state: Arc<State>,
    is_part: bool,
}

impl Job {
    pub fn new() -> Self {
        Self::default()
    }

    /// A piece of this job that is cancelled with it but reports no progress of its own.
    pub fn part(&self) -> Self {
        Self { state: Arc::clone(&self.state), is_part: true }
    }

    pub fn cancel(&self) {
        self.state.cancelled.store(true, Relaxed);
    }

    /// Fails once the job is cancelled. It costs one load.
    #[inline]
    pub fn check(&self) -> Result<()> {
        if self.state.cancelled.load(Relaxed) { Err(Error::Interrupted) } else { Ok(()) }
    }

    /// Starts a phase of `total` steps.
    pub fn begin(&self, phase: &'static str, total: usize) {
        if !self.is_part {
            *self.state.phase.lock().unwrap_or_else(PoisonError::into_inner) =
                (phase, total as u64);
            self.state.done.store(0, Relaxed);
        }
    }

    /// Counts finished steps, then checks for cancellation.
    #[inline]
    pub fn advance(&self, steps: usize) -> Result<()> {
        if !self.is_part {
            self.state.done.fetch_add(steps as u64, Relaxed);
        }
        self.check()
    }

    /// The current phase, its finished steps and its total.
    pub fn progress(&self) -> (&'static str, u64, u64) {
        let (phase, total) = *self.state.phase.lock().unwrap_or_else(PoisonError::into_inner);
        (phase, self.state.done.load(Relaxed).min(total), total)
    }
}
