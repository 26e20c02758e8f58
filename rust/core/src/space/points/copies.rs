//! Putting identical rows back into a result that was computed on one of each.

use super::Order;
use crate::Result;
use crate::merges::{Merges, NO_PARENT, Node};
use crate::runtime::Job;
use crate::settings::Ties;
use crate::single::forest::Edge;

impl Order {
    /// Turns merges of the distinct rows, by rank, into merges of the input's rows, and divides
    /// their values by `scale`.
    ///
    /// Copies merge first, at 0: all at once, or in balanced pairs if ties are broken.
    pub fn merges_with_copies(
        &self,
        mut distinct: Merges,
        scale: f64,
        ties: Ties,
        job: &Job,
    ) -> Result<Merges> {
        if self.n_distinct() == self.rows.len() && scale == 1.0 {
            distinct.renumber_leaves(&self.rows);
            return Ok(distinct);
        }
        let mut merges = Merges::new(self.rows.len());
        let join = |copies: &[u32]| match ties {
            Ties::Merge if copies.len() > 1 => merges.join(copies.iter().copied(), 0.0),
            _ => merges.join_twins(copies.iter().copied()),
        };
        let mut nodes: Vec<Node> = self.copies().map(join).collect();
        job.check()?;
        // Each merge's children, as a linked list.
        let parents = distinct.parents();
        let mut first_child = vec![NO_PARENT; distinct.values().len()];
        let mut sibling = vec![NO_PARENT; parents.len()];
        for (child, &parent) in (0..).zip(parents).filter(|&(_, &parent)| parent != NO_PARENT) {
            let first = &mut first_child[parent as usize - self.n_distinct()];
            sibling[child as usize] = std::mem::replace(first, child);
        }
        for (first, &value) in first_child.into_iter().zip(distinct.values()) {
            let next = |&child: &Node| Some(sibling[child as usize]).filter(|&s| s != NO_PARENT);
            let children = std::iter::successors(Some(first), next);
            let node = merges.join(children.map(|child| nodes[child as usize]), value / scale);
            nodes.push(node);
            job.check()?;
        }
        Ok(merges)
    }

    /// Turns a tree of the distinct rows, by rank, into one of the input's rows. Each copy hangs
    /// from the first, and an edge's `low` is its end of lower rank.
    pub fn tree_with_copies(&self, distinct: &[Edge]) -> Vec<Edge> {
        let mut edges = Vec::with_capacity(self.rows.len());
        for ends in self.starts.windows(2) {
            edges.extend((ends[0] + 1..ends[1]).map(|copy| Edge::new(ends[0], copy, 0.0)));
        }
        let rank = |point: u32| self.starts[point as usize];
        edges.extend(distinct.iter().map(|e| Edge::new(rank(e.low), rank(e.high), e.length)));
        let zeros = edges.partition_point(|edge| edge.length == 0.0);
        edges[..zeros].sort_by(Edge::order);
        for edge in &mut edges {
            (edge.low, edge.high) = (self.rows[edge.low as usize], self.rows[edge.high as usize]);
        }
        edges
    }
}
