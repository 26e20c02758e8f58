//! What every engine produces: a forest over the leaves, in the order of its making.
//!
//! Values are raw linkage values, so they may fall from one node to the next. Clusters that are
//! infinitely far apart, or further than `max_height`, are left without a parent.

use std::collections::VecDeque;

use crate::{Error, Result};

/// Leaves are `0..n`; each merge takes the next number.
pub type Node = u32;
pub const NO_PARENT: Node = Node::MAX;
/// Keeps all `2n − 1` nodes below `NO_PARENT`, and inside an `i32`.
pub const MAX_LEAVES: usize = 1 << 30;
/// What ordering, merging and building the tree take at their peak (`tests/limits.py memory`).
pub const BYTES_PER_LEAF: usize = 96;

/// Refuses a number of points that no tree can have.
pub fn check_leaf_count(n: usize) -> Result<()> {
    match n {
        0 => Err(Error::invalid("there are no points to cluster")),
        1..=MAX_LEAVES => Ok(()),
        _ => Err(Error::invalid(format!("{n} points are more than the limit of {MAX_LEAVES}"))),
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Merges {
    parents: Vec<Node>,
    values: Vec<f64>,
}

impl Merges {
    pub fn new(n_leaves: usize) -> Self {
        let mut parents = Vec::with_capacity(2 * n_leaves);
        parents.resize(n_leaves, NO_PARENT);
        Self { parents, values: Vec::with_capacity(n_leaves) }
    }

    /// Makes the parent of two or more nodes that have none yet.
    #[inline]
    pub fn join(&mut self, children: impl IntoIterator<Item = Node>, value: f64) -> Node {
        let node = self.parents.len() as Node;
        for child in children {
            debug_assert_eq!(self.parents[child as usize], NO_PARENT);
            self.parents[child as usize] = node;
        }
        self.parents.push(NO_PARENT);
        self.values.push(value);
        node
    }

    /// Joins one or more identical points at 0, in pairs and then pairs of pairs.
    pub fn join_twins(&mut self, twins: impl IntoIterator<Item = Node>) -> Node {
        let mut twins = twins.into_iter();
        let first = twins.next().expect("there is a point");
        let Some(second) = twins.next() else { return first };
        let mut queue: VecDeque<Node> = [first, second].into_iter().chain(twins).collect();
        loop {
            match (queue.pop_front(), queue.pop_front()) {
                (Some(a), Some(b)) => queue.push_back(self.join([a, b], 0.0)),
                (root, _) => return root.expect("the last join is left"),
            }
        }
    }

    /// Continues with the merges of `top`, whose leaf `i` is the node `roots[i]`.
    pub fn graft(&mut self, top: &Self, roots: &[Node]) {
        let shift = (self.parents.len() - roots.len()) as Node;
        let mut parents = top.parents.iter().map(|&parent| parent.saturating_add(shift));
        roots
            .iter()
            .zip(&mut parents)
            .for_each(|(&root, parent)| self.parents[root as usize] = parent);
        self.parents.extend(parents);
        self.values.extend(&top.values);
    }

    /// The same forest, made in the order of `turns`, which lists every merged node after its children.
    pub fn reordered(&self, turns: &[Node]) -> Self {
        let n = self.n_leaves();
        let mut names: Vec<Node> = (0..self.parents.len() as Node).collect();
        (n as Node..).zip(turns).for_each(|(name, &node)| names[node as usize] = name);
        let parent = |node: Node| {
            names.get(self.parents[node as usize] as usize).map_or(NO_PARENT, |&name| name)
        };
        Self {
            parents: (0..n as Node).chain(turns.iter().copied()).map(parent).collect(),
            values: turns.iter().map(|&node| self.values[node as usize - n]).collect(),
        }
    }

    /// Renumbers the leaves: leaf `i` becomes leaf `rows[i]`, for a permutation `rows`.
    pub fn renumber_leaves(&mut self, rows: &[u32]) {
        let before = self.parents[..rows.len()].to_vec();
        for (&row, parent) in rows.iter().zip(before) {
            self.parents[row as usize] = parent;
        }
    }

    pub fn n_leaves(&self) -> usize {
        self.parents.len() - self.values.len()
    }

    /// One entry per node, leaves first.
    pub fn parents(&self) -> &[Node] {
        &self.parents
    }

    /// One entry per merge: node `n + i` was made at `values()[i]`.
    pub fn values(&self) -> &[f64] {
        &self.values
    }
}
