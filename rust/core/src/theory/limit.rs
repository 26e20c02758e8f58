//! The single-linkage tree of pieces, each at its smallest distance from every other.
//!
//! Contracting the pieces in any spanning tree with the points' ultrametric gives it, and the path
//! along the leaf order is such a tree. That takes O(n log n) time and no distances.

use crate::dendrogram::Dendrogram;
use crate::runtime::Job;
use crate::settings::{Method, Settings};
use crate::single::forest::{self, Edge};
use crate::ties::Tolerance;
use crate::{Error, Result};

/// The tree of the pieces, and the greatest height at which two points of one piece meet.
///
/// `tree` is the single-linkage tree of the points, and `pieces` numbers each one's piece from 0.
pub fn limit_tree(
    tree: &Dendrogram,
    pieces: &[u32],
    labels: &[u32],
    tolerance: Tolerance,
    job: &Job,
) -> Result<(Dendrogram, f64)> {
    let count = labels.len();
    if pieces.len() != tree.n_leaves() || pieces.iter().any(|&piece| piece as usize >= count) {
        return Err(Error::invalid("the pieces do not match the points"));
    }
    let order = tree.leaf_order();
    let steps = order.windows(2).zip(tree.gaps()).map(|(pair, &node)| {
        let piece = |side: usize| pieces[pair[side] as usize];
        Edge::new(piece(0), piece(1), tree.heights()[node as usize])
    });
    let mut edges: Vec<Edge> = steps.filter(|edge| edge.low != edge.high).collect();
    forest::keep_spanning(count, &mut edges);
    job.check()?;

    let mut ends = vec![None; count];
    for &leaf in order {
        ends[pieces[leaf as usize] as usize].get_or_insert((leaf, leaf)).1 = leaf;
    }
    let widths = ends.into_iter().flatten().map(|(first, last)| tree.cophenetic(first, last));
    let mesh = widths.fold(0.0, f64::max);

    let settings = Settings { tolerance, ..Settings::new(Method::Single) };
    let merges = forest::merges(count, &edges, settings.ceiling(), job)?;
    let limit = Dendrogram::from_merges(&merges, &settings, Some(labels), job)?;
    Ok((if tree.origin().is_sparse { limit.marked_sparse() } else { limit }, mesh))
}
