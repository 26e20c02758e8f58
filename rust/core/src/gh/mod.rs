//! Comparing spaces and trees.
//!
//! A correspondence is a set of pairs `(x, y)` that covers both spaces. Its distortion is the
//! largest `|d(x, x') − d(y, y')|` over two of its pairs, and the Gromov–Hausdorff distance is half
//! the least distortion. That is NP-hard even between trees, so [`least_distortion`] narrows a
//! certified [`Bracket`] until its ends meet or time runs out.
//!
//! Distances are only ever compared as `|a − b| <= ε`, in floating point, so an exact result is one
//! of those differences, whatever the order of rows or the number of threads.

mod distortion;
mod metric;
mod narrow;
mod probe;
mod space;
mod tree;

use std::time::{Duration, Instant};

pub use distortion::distortion;
pub use space::{Source, Space};
pub use tree::collapse_distance;

use self::probe::{Effort, Witness};
use crate::runtime::{Job, parallel};
use crate::{Error, Result};

/// A point of the first space and a point of the second.
pub type Pair = [u32; 2];

/// The sets of pairs over which distortion is minimised.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Pairing {
    Correspondence,
    Bijection,
}

impl Pairing {
    /// If a point is further from itself than any ε, no two points can share a partner.
    fn self_distance(self) -> f64 {
        match self {
            Self::Correspondence => 0.0,
            Self::Bijection => f64::MIN,
        }
    }
}

/// Certified bounds on the least distortion. `pairs` has distortion `upper`.
#[derive(Debug, Clone)]
pub struct Bracket {
    pub lower: f64,
    pub upper: f64,
    pub pairs: Vec<Pair>,
}

impl Default for Bracket {
    fn default() -> Self {
        Self { lower: 0.0, upper: f64::INFINITY, pairs: Vec::new() }
    }
}

impl Bracket {
    pub fn is_exact(&self) -> bool {
        self.lower >= self.upper
    }

    fn offer(&mut self, witness: Witness) {
        if witness.distortion < self.upper {
            (self.upper, self.pairs) = (witness.distortion, witness.pairs);
        }
    }
}

/// Bounds for each comparison, each within `time_limit`. The pairs are sorted.
///
/// `keep` reduces each result as it comes, so that many witnesses need not be held at once.
pub fn least_distortion<T: Send>(
    comparisons: &[[&Space; 2]],
    time_limit: Option<Duration>,
    keep: impl Fn(Bracket) -> T + Sync,
    job: &Job,
) -> Result<Vec<T>> {
    job.begin("comparing", comparisons.len());
    // A thread that waited for a helper could pick up another comparison and miss its deadline.
    let threads = if comparisons.len() == 1 { parallel::threads() } else { 1 };
    parallel::map(comparisons, |&spaces| {
        let deadline = time_limit.and_then(|limit| Instant::now().checked_add(limit));
        let bracket = solve(spaces, Effort { deadline, threads }, job)?;
        job.advance(1)?;
        Ok(keep(bracket))
    })
}

fn solve([a, b]: [&Space; 2], effort: Effort, job: &Job) -> Result<Bracket> {
    let (n, m) = (a.n_points(), b.n_points());
    if a.pairing() == Pairing::Bijection && n != m {
        return Err(Error::invalid(format!(
            "relabelling needs the same number of points on both sides, not {n} and {m}"
        )));
    }
    // Spaces of one size often hold the same things, so like against like is worth a try.
    let hint: Option<Vec<Pair>> = (n == m).then(|| match a.label_order.zip(b.label_order) {
        Some((a, b)) => side_by_side(a, b).collect(),
        None => (0..n as u32).map(|x| [x, x]).collect(),
    });
    let lower = height_bound(a.heights(), b.heights());
    let mut bracket = match a.tree().zip(b.tree()) {
        Some(trees) => tree::solve(trees.into(), [a, b], lower, hint, effort, job)?,
        None => {
            metric::solve([a.square(job)?, b.square(job)?], lower, hint.as_deref(), effort, job)?
        }
    };
    bracket.pairs.sort_unstable_by_key(|&[x, y]| u64::from(x) << 32 | u64::from(y));
    bracket.pairs.dedup();
    Ok(bracket)
}

/// The largest gap between two descending lists of single-linkage heights, padded with zeros.
///
/// Points in different clusters at height `h` have partners in different clusters at `h − ε`.
fn height_bound(a: &[f64], b: &[f64]) -> f64 {
    let unmatched = a.get(b.len()).or(b.get(a.len())).copied().unwrap_or(0.0);
    a.iter().zip(b).map(|(a, b)| (a - b).abs()).fold(unmatched, f64::max)
}

/// Pairs up two lists in order, repeating items of the shorter.
fn side_by_side<'a>(a: &'a [u32], b: &'a [u32]) -> impl Iterator<Item = Pair> + 'a {
    let len = a.len().max(b.len());
    (0..len).map(move |at| [a[at * a.len() / len], b[at * b.len() / len]])
}

/// The positions of the set bits, ascending.
#[inline(always)]
fn ones(mut word: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let bit = (word != 0).then(|| word.trailing_zeros() as usize);
        word &= word.wrapping_sub(1);
        bit
    })
}
