//! Worker threads, lent to one call at a time.
//!
//! A call never shares its pool, so it cannot be held up behind another call's work. Idle pools are
//! kept for reuse, except in a forked child, which has none of its parent's threads.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, OnceLock};
use std::time::Duration;

use super::memory;
use crate::{Error, Result};

const POLL_INTERVAL: Duration = Duration::from_millis(20);
const MAX_IDLE_POOLS: usize = 4;
const STACK_BYTES: usize = 8 << 20;
/// What glibc maps for each thread. One that finds no room takes a whole page for each allocation.
const ARENA_BYTES: usize = if cfg!(target_env = "gnu") { 64 << 20 } else { 0 };

/// Only ever tried, never waited for: a fork may copy it in the locked state.
static IDLE: Mutex<Vec<Pool>> = Mutex::new(Vec::new());

/// The cores that this process may use, or `OMP_NUM_THREADS` if that is fewer.
pub fn default_threads() -> usize {
    // Reading the container's quota takes longer than a small job.
    static CORES: OnceLock<usize> = OnceLock::new();
    let cores = *CORES.get_or_init(|| std::thread::available_parallelism().map_or(1, usize::from));
    let asked = std::env::var("OMP_NUM_THREADS").ok();
    let asked = asked.and_then(|levels| levels.split(',').next()?.trim().parse::<usize>().ok());
    asked.filter(|&threads| threads > 0).map_or(cores, |threads| threads.min(cores))
}

pub struct Pool {
    workers: rayon::ThreadPool,
    process: u32,
}

impl Pool {
    /// Under a limit on the address space there may be fewer threads, to leave the job some of it.
    pub fn with_threads(threads: usize) -> Result<Self> {
        let process = std::process::id();
        if let Ok(mut idle) = IDLE.try_lock() {
            // Dropping an inherited pool would signal threads that do not exist here.
            idle.extract_if(.., |pool| pool.process != process).for_each(std::mem::forget);
            if let Some(at) = idle.iter().position(|p| p.workers.current_num_threads() == threads) {
                return Ok(idle.remove(at));
            }
        }
        let addresses = 2 * threads * (STACK_BYTES + ARENA_BYTES);
        if let Err(refusal) = memory::require_addresses(addresses, "a worker thread") {
            return if threads > 1 { Self::with_threads(threads / 2) } else { Err(refusal) };
        }
        let workers = rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .stack_size(STACK_BYTES)
            .thread_name(|index| format!("ultralink-{index}"))
            .build()
            .map_err(|cause| Error::Memory(format!("cannot start {threads} threads: {cause}")))?;
        // Each thread takes its arena now, before the job counts what is left.
        workers.broadcast(|_| drop(std::hint::black_box(Box::new(0_u8))));
        Ok(Self { workers, process })
    }

    /// Runs `work` on the pool, and calls `poll` on this thread at short intervals until it ends.
    pub fn run<T: Send>(self, work: impl FnOnce() -> T + Send, mut poll: impl FnMut()) -> T {
        let (sender, receiver) = mpsc::channel();
        let outcome = self.workers.in_place_scope(|scope| {
            scope.spawn(move |_| drop(sender.send(work())));
            loop {
                match receiver.recv_timeout(POLL_INTERVAL) {
                    Err(RecvTimeoutError::Timeout) => poll(),
                    outcome => return outcome,
                }
            }
        });
        if let Ok(mut idle) = IDLE.try_lock() {
            if idle.len() == MAX_IDLE_POOLS {
                idle.remove(0);
            }
            idle.push(self);
        }
        outcome.expect("the scope passes on a worker's panic")
    }
}
