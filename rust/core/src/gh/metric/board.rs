//! What the threads of a search tell each other, so that they share one refutation between them.
//!
//! Each posts the pairs that it has refuted outright, and claims the pair that it is trying first.
//! Claims only steer the search: the proof rests on the refuted pairs alone.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::gh::Pair;

#[derive(Default)]
pub struct Board {
    posts: Mutex<Posts>,
    /// The length of `refuted`, which is polled too often for a lock.
    count: AtomicUsize,
}

#[derive(Default)]
struct Posts {
    /// Pairs that are in no correspondence of the given distortion or less.
    refuted: Vec<(Pair, f64)>,
    /// Each thread's latest first choice, by thread.
    claims: Vec<Option<Pair>>,
}

impl Board {
    fn posts(&self) -> MutexGuard<'_, Posts> {
        self.posts.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn refute(&self, pair: Pair, epsilon: f64) {
        let mut posts = self.posts();
        posts.refuted.push((pair, epsilon));
        self.count.store(posts.refuted.len(), Ordering::Relaxed);
    }

    #[inline(always)]
    pub fn count(&self) -> usize {
        self.count.load(Ordering::Relaxed)
    }

    /// Visits the pairs, after the first `known`, that are refuted at ε. Returns the next `known`.
    pub fn read(&self, known: usize, epsilon: f64, mut visit: impl FnMut(Pair)) -> usize {
        let posts = self.posts();
        let news = posts.refuted[known..].iter().filter(|&&(_, proved)| proved >= epsilon);
        news.for_each(|&(pair, _)| visit(pair));
        posts.refuted.len()
    }

    pub fn claim(&self, thread: usize, pair: Pair) {
        let claims = &mut self.posts().claims;
        claims.resize(claims.len().max(thread + 1), None);
        claims[thread] = Some(pair);
    }

    /// The pairs that other threads are trying.
    pub fn claimed(&self, thread: usize) -> Vec<Pair> {
        let posts = self.posts();
        let others = posts.claims.iter().enumerate().filter(|&(owner, _)| owner != thread);
        others.filter_map(|(_, claim)| *claim).collect()
    }
}
