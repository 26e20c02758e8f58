//! The spanning tree of sorted points on a line, in O(n) but for ties.

use crate::single::forest::Edge;

/// The least edge across each gap. It ends at the point after the gap, and starts at the one
/// before, unless rounding makes an earlier point just as near.
pub(super) fn spanning_edges(points: &[f64], distance: impl Fn(f64, f64) -> f64) -> Vec<Edge> {
    let across = |after: usize| {
        let length = distance(points[after - 1], points[after]);
        let is_further = |&point: &f64| distance(point, points[after]) > length;
        let is_alone = after == 1 || is_further(&points[after - 2]);
        let start = if is_alone { after - 1 } else { points[..after].partition_point(is_further) };
        Edge::new(start as u32, after as u32, length)
    };
    (1..points.len()).map(across).collect()
}
