//! The minimum spanning tree of observations in few dimensions, by Borůvka's algorithm on a k-d tree.
//!
//! Every point first gets a short list of `neighbours`. Each `block` of the tree joins what those
//! lists prove, and `rounds` over the whole tree finish, with an exact `search` where lists run out.
//! The tree is the only minimum one under [`Edge::order`], whatever the threads or instruction set.
//! Memory is O(n), and time about n log n while boxes prune.
//!
//! Borůvka on a k-d tree is due to March, Ram and Gray (2010). Querying whole leaves, and keeping
//! each point's last bound, follow Gagolewski's quitefastmst.

mod block;
mod cloud;
mod line;
mod links;
mod neighbours;
mod parts;
mod rounds;
mod search;
mod sort;

use self::cloud::{Cloud, Ruler, View};
use self::neighbours::Finder;
use super::forest::Edge;
use crate::Result;
use crate::runtime::{Job, parallel};
use crate::space::kd::{Norm, Rows};
use crate::space::points::terms::{Chebyshev, Cityblock, Minkowski, SqEuclidean, Term};

/// Wider rows are left to the tiles without a trial.
pub const MAX_DIMENSIONS: usize = 64;
const MIN_POINTS: usize = 64;
/// The lists of a block must fit the second-level cache.
const BLOCK_SIZES: [usize; 2] = [256, 8192];
const BLOCKS_PER_THREAD: usize = 8;
const TRIAL_LEAVES: usize = 12;
const FEW_LEAVES: usize = 16;
const LEAST_GAIN: usize = 8;
/// A fractional power can fall only between arguments a few last places apart. This is 64 of them.
const POWER_MARGIN: f64 = 64.0 * f64::EPSILON;

/// The spanning tree of distinct rows in ascending order, or None if comparing all pairs is quicker.
///
/// `coordinates` is row-major and sorted by content, and no distance may overflow.
pub fn forest(coordinates: &[f64], d: usize, norm: Norm, job: &Job) -> Result<Option<Vec<Edge>>> {
    let rows = Rows { coordinates, d };
    let mut runs = match norm {
        Norm::Euclidean => solve(rows, Ruler { is_rooted: true, ..plain(SqEuclidean) }, job),
        Norm::SqEuclidean => solve(rows, plain(SqEuclidean), job),
        Norm::Cityblock => solve(rows, plain(Cityblock), job),
        Norm::Chebyshev => solve(rows, plain(Chebyshev), job),
        Norm::Minkowski(p) => {
            let margin = if p.fract() == 0.0 { 0.0 } else { (POWER_MARGIN / p.min(1.0)).min(1.0) };
            solve(rows, Ruler { margin, ..plain(Minkowski::new(p)) }, job)
        }
    }?;
    // This root is not monotone in its last place, so these edges were ordered by their totals.
    if let (Norm::Minkowski(p), Some(runs)) = (norm, &mut runs) {
        let term = Minkowski::new(p);
        runs.iter_mut().flatten().for_each(|edge| edge.length = term.finish(edge.length));
    }
    runs.map(|runs| sort::ascending(runs, job)).transpose()
}

fn plain<T>(term: T) -> Ruler<T> {
    Ruler { term, is_rooted: false, margin: 0.0 }
}

fn solve<T: Term>(rows: Rows, ruler: Ruler<T>, job: &Job) -> Result<Option<Vec<Vec<Edge>>>> {
    let n = rows.count();
    if rows.d == 1 {
        let length = |a: f64, b: f64| ruler.length(ruler.term.step(0.0, a - b));
        return Ok(Some(vec![line::spanning_edges(rows.coordinates, length)]));
    }
    if n < MIN_POINTS || rows.d > MAX_DIMENSIONS {
        return Ok(None);
    }
    job.begin("neighbours", n);
    let share = n / (BLOCKS_PER_THREAD * parallel::threads());
    let cloud = Cloud::new(rows, share.clamp(BLOCK_SIZES[0], BLOCK_SIZES[1]), job)?;
    let view = cloud.view(ruler);
    prunes(view, job)?.then(|| rounds::spanning_edges(view, job)).transpose()
}

/// Tries a few leaves, spread over the tree, to see what share of the others a search must scan.
fn prunes(view: View<impl Term>, job: &Job) -> Result<bool> {
    let n_leaves = view.tree.n_leaves();
    let trials = TRIAL_LEAVES.min(n_leaves.div_ceil(16));
    let mut finder = Finder::new();
    for trial in 0..trials {
        job.check()?;
        finder.shortlists_of(&view, (2 * trial + 1) * n_leaves / (2 * trials));
    }
    Ok(finder.scanned <= trials * (FEW_LEAVES + n_leaves / LEAST_GAIN))
}
