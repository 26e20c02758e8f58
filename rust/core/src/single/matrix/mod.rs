//! The minimum spanning forest of a matrix, in O(n) memory.

mod rounds;
mod stream;

use super::forest::Edge;
use crate::runtime::Job;
use crate::space::matrix::Matrix;
use crate::ties::Tolerance;
use crate::{Result, with_entries};

/// Up to this many points the matrix is in cache, and several plain passes beat one clever one
/// (the `small` benchmarks).
const CACHED_POINTS: usize = 2500;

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
    if canonical.is_none() && matrix.n_points() <= CACHED_POINTS && !matrix.is_lopsided() {
        let mut edges = with_entries!(matrix.entries(), entries => rounds::forest(matrix, entries));
        edges.sort_unstable_by_key(|edge| edge.length.to_bits());
        return Ok(edges);
    }
    let mut edges = stream::forest(matrix, canonical, job)?;
    let mut rows: Vec<usize> = (0..matrix.n_points()).collect();
    for (row, &rank) in canonical.iter().flat_map(|canonical| canonical.rank).enumerate() {
        rows[rank as usize] = row;
    }
    for edge in &mut edges {
        edge.length = matrix.get(rows[edge.low as usize], rows[edge.high as usize]);
    }
    Ok(edges)
}
