//! The minimum spanning forest of a matrix, in O(n) memory unless the matrix is small.

mod prim;
mod rounds;
mod stream;

use super::forest::Edge;
use crate::runtime::Job;
use crate::space::matrix::Matrix;
use crate::ties::{Tolerance, by_rank};
use crate::{Result, with_entries};

/// Up to this many points the matrix is in cache, and several plain passes beat one clever one
/// (the `small` benchmarks).
const CACHED_POINTS: usize = 2000;

/// How tied edges are chosen: by their snapped lengths, then their ends' ranks.
#[derive(Clone, Copy)]
pub struct Canonical<'a> {
    pub rank: &'a [u32],
    pub tolerance: Tolerance,
}

/// The finite edges of a minimum spanning forest, in ascending order.
///
/// With `canonical` their ends are ranks. Without, they are rows, and a tie may go either way.
pub fn forest(matrix: &Matrix, canonical: Option<Canonical>, job: &Job) -> Result<Vec<Edge>> {
    let is_cached = matrix.n_points() <= CACHED_POINTS && !matrix.is_lopsided();
    let mut edges = if is_cached && canonical.is_none() && matrix.n_points() <= prim::MAX_POINTS {
        prim::forest(matrix)?
    } else if is_cached
        && canonical.map_or(Ok(true), |c| rounds::has_keys(matrix, c.tolerance, job))?
    {
        with_entries!(matrix.entries(), entries => rounds::forest(matrix, entries, canonical))
    } else {
        stream::forest(matrix, canonical, job)?
    };
    if let Some(Canonical { rank, .. }) = canonical {
        let rows = by_rank(rank);
        for edge in &mut edges {
            edge.length =
                matrix.widened(rows[edge.low as usize] as usize, rows[edge.high as usize] as usize);
        }
    }
    edges.iter_mut().for_each(|edge| edge.length /= matrix.divisor());
    Ok(edges)
}
