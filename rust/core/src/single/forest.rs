//! Minimum spanning forests, and the merges that they stand for.
//!
//! [`Edge::order`] is total, so each graph has exactly one minimum spanning forest. When points are
//! numbered by canonical rank, that forest does not depend on row order.

use std::cmp::Ordering;

use crate::Result;
use crate::merges::{Merges, Node};
use crate::runtime::simd::prefetch;
use crate::runtime::{Job, parallel};
use crate::ties::Tolerance;
use crate::union_find::UnionFind;

/// How many edges early each level of a union-find is fetched ("single: blobs 1,000,000×2").
const AHEAD: usize = 8;

#[derive(Debug, Clone, Copy, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Edge {
    /// Not negative (nor `-0.0`), and not NaN.
    pub length: f64,
    pub low: u32,
    pub high: u32,
}

impl Edge {
    #[inline]
    pub fn new(a: u32, b: u32, length: f64) -> Self {
        Self { length, low: a.min(b), high: a.max(b) }
    }

    #[inline]
    fn key(&self) -> u128 {
        u128::from(self.length.to_bits()) << 64 | u128::from(self.low) << 32 | u128::from(self.high)
    }

    /// By length, then by the lower end, then by the higher.
    #[inline]
    pub fn order(&self, other: &Self) -> Ordering {
        self.key().cmp(&other.key())
    }

    /// The edge as `ties="break"` orders it, so that rank and not rounding decides between ties.
    #[inline]
    pub fn snapped(self, tolerance: Tolerance) -> Self {
        Self { length: tolerance.snap(self.length), ..self }
    }
}

/// Reduces edges among `n` points to their minimum spanning forest, in ascending order (Kruskal).
pub fn keep_spanning(n: usize, edges: &mut Vec<Edge>) {
    parallel::sort_by(edges, Edge::order);
    let mut parts = UnionFind::new(n);
    edges.retain(|edge| parts.union(edge.low, edge.high));
}

/// One binary merge for each edge, no longer than `ceiling`, of a forest in ascending order.
pub fn merges(n: usize, forest: &[Edge], ceiling: f64, job: &Job) -> Result<Merges> {
    let mut merges = Merges::new(n);
    join_along(&mut merges, (0..n as Node).collect(), forest, ceiling, job)?;
    Ok(merges)
}

/// The same, where point `i` stands for the node `nodes[i]`. An edge within one part is skipped.
pub fn join_along(
    merges: &mut Merges,
    mut nodes: Vec<Node>,
    forest: &[Edge],
    ceiling: f64,
    job: &Job,
) -> Result<()> {
    let mut parts = UnionFind::new(nodes.len());
    for (at, edge) in forest.iter().enumerate().filter(|(_, edge)| edge.length <= ceiling) {
        if let Some([near, .., far]) = forest[at..].get(AHEAD..2 * AHEAD) {
            for (far, near) in [(far.low, near.low), (far.high, near.high)] {
                let parent = parts.parent(near);
                parts.prefetch(far);
                parts.prefetch(parent);
                prefetch(nodes.as_ptr().wrapping_add(parent as usize));
            }
        }
        let (a, b) = (parts.find(edge.low), parts.find(edge.high));
        if a != b {
            let node = merges.join([nodes[a as usize], nodes[b as usize]], edge.length);
            nodes[parts.link(a, b) as usize] = node;
        }
        job.check()?;
    }
    Ok(())
}
