//! Loops over the current [`Pool`](super::Pool). Outside a pool they run on the calling thread.
//!
//! Items are handed out one at a time, in order, so each should be worth some microseconds.
#![allow(clippy::disallowed_methods)]

use std::cell::Cell;
use std::cmp::Ordering;
use std::sync::{Mutex, PoisonError};

use rayon::slice::ParallelSliceMut;

use crate::Result;

/// A job of this many steps, of about a nanosecond each, makes good use of several threads.
const LARGE_JOB: usize = 1 << 27;
/// Small jobs are handed out in runs of about this many steps.
const RUN_OF_JOBS: usize = 1 << 17;

thread_local! {
    /// Set while this thread runs one of many jobs, which keep the other threads busy.
    static IS_ALONE: Cell<bool> = const { Cell::new(false) };
}

pub fn threads() -> usize {
    if rayon::current_thread_index().is_some() && !IS_ALONE.get() {
        rayon::current_num_threads()
    } else {
        1
    }
}

pub fn join<A: Send, B: Send>(
    a: impl FnOnce() -> A + Send,
    b: impl FnOnce() -> B + Send,
) -> (A, B) {
    if threads() > 1 { rayon::join(a, b) } else { (a(), b()) }
}

/// Runs `work` up to `copies` times at once. It is not generic, which keeps callers small.
fn on_threads(copies: usize, work: &(dyn Fn() + Sync)) {
    if copies > 1 {
        rayon::join(|| on_threads(copies / 2, work), || on_threads(copies - copies / 2, work));
    } else {
        work();
    }
}

/// Feeds the items to one state per thread, and returns the states, in no particular order.
///
/// On failure it returns the error of the earliest item, whatever the number of threads.
pub fn fold<I, State: Send>(
    items: impl IntoIterator<Item = I, IntoIter: Send>,
    start: impl Fn() -> State + Sync,
    step: impl Fn(&mut State, I) -> Result<()> + Sync,
) -> Result<Vec<State>> {
    let items = items.into_iter();
    let copies = threads().min(items.size_hint().1.unwrap_or(usize::MAX));
    if copies <= 1 {
        let mut state = start();
        return items.into_iter().try_for_each(|item| step(&mut state, item)).map(|()| vec![state]);
    }
    let shared = Mutex::new((items.enumerate(), Vec::new(), None));
    let lock = || shared.lock().unwrap_or_else(PoisonError::into_inner);
    on_threads(copies, &|| {
        let next = || {
            let (items, _, failure) = &mut *lock();
            if failure.is_none() { items.next() } else { None }
        };
        let mut state = start();
        while let Some((index, item)) = next() {
            if let Err(error) = step(&mut state, item) {
                let failure = &mut lock().2;
                if failure.as_ref().is_none_or(|&(earliest, _)| index < earliest) {
                    *failure = Some((index, error));
                }
            }
        }
        lock().1.push(state);
    });
    match shared.into_inner().unwrap_or_else(PoisonError::into_inner) {
        (_, _, Some((_, error))) => Err(error),
        (_, states, None) => Ok(states),
    }
}

pub fn for_each<I>(
    items: impl IntoIterator<Item = I, IntoIter: Send>,
    step: impl Fn(I) -> Result<()> + Sync,
) -> Result<()> {
    fold(items, || (), |(), item| step(item)).map(drop)
}

/// One result per item, in the items' order.
pub fn map<I, T: Send>(
    items: impl IntoIterator<Item = I, IntoIter: Send>,
    step: impl Fn(I) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let parts = fold(items.into_iter().enumerate(), Vec::new, |part, (index, item)| {
        part.push((index, step(item)?));
        Ok(())
    })?;
    let mut results: Vec<(usize, T)> = parts.into_iter().flatten().collect();
    results.sort_by_key(|&(index, _)| index);
    Ok(results.into_iter().map(|(_, result)| result).collect())
}

/// Like [`map`], for whole jobs whose `steps` are known. Small ones run side by side, each on one
/// thread. Large ones run one after another on all threads, so that their memory does not add up.
pub fn map_jobs<J: Sync, T: Send>(
    jobs: &[J],
    steps: impl Fn(&J) -> usize,
    work: impl Fn(usize, &J) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let mut results = Vec::with_capacity(jobs.len());
    while let Some(job) = jobs.get(results.len()) {
        let (mut runs, mut start, mut load) = (Vec::new(), results.len(), 0);
        let small = jobs[start..].iter().take_while(|job| steps(job) < LARGE_JOB).count();
        if small <= 1 {
            results.push(work(start, job)?);
            continue;
        }
        let last = start + small - 1;
        for (index, job) in jobs.iter().enumerate().skip(start).take(small) {
            load += steps(job) + 1000;
            if load >= RUN_OF_JOBS || index == last {
                runs.push(start..index + 1);
                (start, load) = (index + 1, 0);
            }
        }
        let done = map(runs, |run| {
            let was_alone = IS_ALONE.replace(true);
            let done: Result<Vec<T>> = run.map(|index| work(index, &jobs[index])).collect();
            IS_ALONE.set(was_alone);
            done
        })?;
        results.extend(done.into_iter().flatten());
    }
    Ok(results)
}

/// An unstable sort: give it a total order.
pub fn sort_by<T: Send>(items: &mut [T], order: impl Fn(&T, &T) -> Ordering + Sync) {
    if items.len() > 1 << 13 && threads() > 1 {
        items.par_sort_unstable_by(order);
    } else {
        items.sort_unstable_by(order);
    }
}
