//! A top as a binary tree: its leaves in order, then its other nodes by ascending level.

use std::ops::Range;

use crate::gh::tree::top::Level;

pub struct Node {
    pub leaves: Range<usize>,
    pub level: Level,
    pub children: [usize; 2],
    /// The root is its own parent.
    pub parent: usize,
}

pub struct Shape {
    pub n_leaves: usize,
    pub nodes: Vec<Node>,
}

impl Shape {
    pub fn new(gaps: &[Level]) -> Self {
        let n_leaves = gaps.len() + 1;
        let leaf = |at| Node { leaves: at..at + 1, level: 0, children: [at; 2], parent: at };
        let mut nodes: Vec<Node> = (0..n_leaves).map(leaf).collect();
        // Valid at the two ends of each cluster so far.
        let mut clusters: Vec<usize> = (0..n_leaves).collect();
        let mut order: Vec<usize> = (1..n_leaves).collect();
        order.sort_by_key(|&at| gaps[at - 1]);
        for at in order {
            let (children, parent) = ([clusters[at - 1], clusters[at]], nodes.len());
            let leaves = nodes[children[0]].leaves.start..nodes[children[1]].leaves.end;
            (clusters[leaves.start], clusters[leaves.end - 1]) = (parent, parent);
            children.iter().for_each(|&child| nodes[child].parent = parent);
            nodes.push(Node { leaves, level: gaps[at - 1], children, parent });
        }
        Self { n_leaves, nodes }
    }

    pub fn inner(&self) -> Range<usize> {
        self.n_leaves..self.nodes.len()
    }

    /// For each node, how many merges below it are at or above each of some levels, once `moved`.
    pub fn merge_counts<const N: usize>(
        &self,
        levels: &[Level; N],
        moved: impl Fn(Level) -> Level,
    ) -> Vec<[u16; N]> {
        let mut counts = vec![[0; N]; self.n_leaves];
        for node in &self.nodes[self.inner()] {
            let ([a, b], level) = (node.children.map(|child| counts[child]), moved(node.level));
            counts.push(std::array::from_fn(|at| a[at] + b[at] + u16::from(level >= levels[at])));
        }
        counts
    }
}
