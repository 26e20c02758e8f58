//! The minimum spanning tree of observations in few dimensions, by Borůvka's algorithm on a k-d
//! tree.
//!
//! Every point first gets a short list of `neighbours`. Each `block` of the tree joins what those
//! lists prove, and `rounds` over the whole tree finish, with an exact `search` where lists run
//! out. The tree is the only minimum one under [`Edge::order`], whatever the threads or instruction
//! set. Memory is O(n), and time about n log n while boxes prune.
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
mod ruler;
mod search;
mod sort;
#[cfg(test)]
mod tests;
mod trial;

use self::cloud::Cloud;
use self::ruler::Ruler;
use self::trial::Trial;
use super::forest::Edge;
use crate::Result;
use crate::runtime::{Job, memory, parallel};
use crate::space::kd::{Norm, Rows};
use crate::space::points::terms::{Chebyshev, Cityblock, Euclidean, Minkowski, SqEuclidean, Term};
use crate::ties::Tolerance;

/// Wider rows are left to the tiles without a trial.
pub const MAX_DIMENSIONS: usize = 64;
/// The lists of a block must fit the second-level cache.
const BLOCK_SIZES: [usize; 2] = [256, 16384];
/// Labels, floors, links and edges, beside the coordinates and their boxes.
const BYTES_PER_POINT: usize = 80;
const BLOCKS_PER_THREAD: usize = 8;
/// A fractional power can fall only between arguments a few last places apart. This is 64 of them.
const POWER_MARGIN: f64 = 64.0 * f64::EPSILON;

/// The spanning tree of distinct rows, or None if comparing all pairs is quicker. It is the least,
/// and ascends, in the order of edges snapped to `tolerance`; the lengths are the true ones.
///
/// `coordinates` is row-major and sorted by content, and no distance may overflow.
pub fn tree(
    coordinates: &[f64],
    d: usize,
    norm: Norm,
    tolerance: Tolerance,
    job: &Job,
) -> Result<Option<Vec<Edge>>> {
    let rows = Rows { coordinates, d };
    let ruler = Ruler::new(norm == Norm::Euclidean, tolerance, 0.0);
    let trial = Trial::new(rows, norm);
    let runs = match norm {
        Norm::Euclidean | Norm::SqEuclidean => solve(rows, SqEuclidean, ruler, trial, job),
        Norm::Cityblock => solve(rows, Cityblock, ruler, trial, job),
        Norm::Chebyshev => solve(rows, Chebyshev, ruler, trial, job),
        // This root is not monotone in its last place, so the search compares totals.
        Norm::Minkowski(p) => {
            let margin = if p.fract() == 0.0 { 0.0 } else { (POWER_MARGIN / p.min(1.0)).min(1.0) };
            let ruler = Ruler::new(false, Tolerance::new(tolerance.rtol() * p.min(1.0))?, margin);
            solve(rows, Minkowski::new(p), ruler, trial, job)
        }
    }?;
    let Some(mut runs) = runs else { return Ok(None) };
    if matches!(norm, Norm::Minkowski(_)) {
        parallel::for_each(&mut runs, |run| measure(run, rows, norm, tolerance, job))?;
    }
    let mut edges = sort::ascending(runs, job)?;
    if tolerance != Tolerance::EXACT {
        parallel::for_each(edges.chunks_mut(1 << 14), |run| {
            measure(run, rows, norm, Tolerance::EXACT, job)
        })?;
    }
    Ok(Some(edges))
}

/// Sets each edge's length to the distance between its ends, snapped.
fn measure(
    edges: &mut [Edge],
    rows: Rows,
    norm: Norm,
    tolerance: Tolerance,
    job: &Job,
) -> Result<()> {
    edges.iter_mut().try_for_each(|edge| {
        let (a, b) = (rows.row(edge.low), rows.row(edge.high));
        edge.length = tolerance.snap(match norm {
            Norm::Euclidean => Euclidean.between(a, b),
            Norm::SqEuclidean => SqEuclidean.between(a, b),
            Norm::Cityblock => Cityblock.between(a, b),
            Norm::Chebyshev => Chebyshev.between(a, b),
            Norm::Minkowski(p) => Minkowski::new(p).between(a, b),
        });
        job.check()
    })
}

/// The edges in runs, with the ruler's lengths.
fn solve<T: Term>(
    rows: Rows,
    term: T,
    ruler: Ruler,
    trial: Trial,
    job: &Job,
) -> Result<Option<Vec<Vec<Edge>>>> {
    let n = rows.count();
    if rows.d == 1 {
        let length = |a: f64, b: f64| ruler.length(term.step(0.0, a - b));
        return Ok(Some(vec![line::spanning_edges(rows.coordinates, length)]));
    }
    if rows.d > MAX_DIMENSIONS || !trial.has_a_chance() {
        return Ok(None);
    }
    memory::require(n * (BYTES_PER_POINT + 12 * rows.d), "the spatial tree")?;
    job.begin("neighbours", n);
    let share = n / (BLOCKS_PER_THREAD * parallel::threads());
    let cloud = Cloud::new(rows, share.clamp(BLOCK_SIZES[0], BLOCK_SIZES[1]), job)?;
    let view = cloud.view(term, ruler);
    trial.is_won(view, job)?.then(|| rounds::spanning_edges(view, job)).transpose()
}
