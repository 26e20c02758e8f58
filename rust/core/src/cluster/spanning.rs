//! The canonical minimum spanning forest of any space.

use crate::Result;
use crate::runtime::Job;
use crate::single::forest::Edge;
use crate::single::matrix::{self as single, Canonical};
use crate::space::{Space, graph, matrix};
use crate::ties::{Tolerance, by_rank};

/// The number of points, and the finite edges in ascending order. Their ends are rows, and `low` is
/// the one of lower rank.
pub fn forest(
    space: Space,
    tolerance: Tolerance,
    labels: Option<&[u32]>,
    job: &Job,
) -> Result<(usize, Vec<Edge>)> {
    let (rank, mut edges) = match space {
        Space::Points(points) => {
            return Ok((
                points.n_points(),
                super::points::spanning_tree(points, tolerance, labels, job)?,
            ));
        }
        Space::Features(features) => {
            return forest(Space::Points(&features.points()?), tolerance, labels, job);
        }
        Space::Matrix(matrix) => matrix.with_symmetric(job, |matrix| {
            let rank = matrix::ranks(matrix, tolerance, labels, job)?.rank;
            let edges = single::forest(matrix, Some(Canonical { rank: &rank, tolerance }), job)?;
            Ok((rank, edges))
        })?,
        Space::Graph(graph) => {
            let rank =
                graph::ranks(&graph.adjacency(f64::INFINITY, job)?, tolerance, labels, job)?.rank;
            let edges = graph.forest(&rank, f64::INFINITY, tolerance, job)?;
            (rank, edges)
        }
    };
    let rows = by_rank(&rank);
    for edge in &mut edges {
        (edge.low, edge.high) = (rows[edge.low as usize], rows[edge.high as usize]);
    }
    Ok((rows.len(), edges))
}
