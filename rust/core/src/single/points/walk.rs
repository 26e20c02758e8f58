//! A spanning tree's single-linkage hierarchy, as a program for a stack machine.
//!
//! Each leaf is pushed in turn, and each merge joins the top two entries. The larger child comes
//! first, so the stack never holds more than log₂ n + 1 of them.

use crate::single::forest::Edge;
use crate::union_find::UnionFind;

const END: u32 = u32::MAX;

pub struct Walk {
    pub leaves: Vec<u32>,
    /// How many merges follow each leaf.
    pub merge_counts: Vec<u8>,
    /// The edge behind each merge, in the order of the walk.
    pub merges: Vec<Edge>,
}

impl Walk {
    /// For a tree of one or more points among `n`, in ascending order. `member` is any of them.
    pub fn new(n: usize, tree: &[Edge], member: u32) -> Self {
        // Each cluster is a list of leaves that starts at its root, which is the larger child's.
        let mut clusters = UnionFind::new(n);
        let mut last: Vec<u32> = (0..n as u32).collect();
        // For each leaf, the next one and the number of the edge that put them side by side.
        let mut next = vec![(END, END); n];
        for (number, edge) in (0..).zip(tree) {
            let (a, b) = (clusters.find(edge.low), clusters.find(edge.high));
            let larger = clusters.link(a, b);
            let smaller = a ^ b ^ larger;
            next[last[larger as usize] as usize] = (smaller, number);
            last[larger as usize] = last[smaller as usize];
        }
        let mut walk = Self { leaves: Vec::new(), merge_counts: Vec::new(), merges: Vec::new() };
        let mut pending: Vec<u32> = Vec::new();
        let mut leaf = clusters.find(member);
        while leaf != END {
            let (following, number) = next[leaf as usize];
            let before = walk.merges.len();
            while let Some(earlier) = pending.pop_if(|earlier| *earlier < number) {
                walk.merges.push(tree[earlier as usize]);
            }
            pending.push(number);
            walk.leaves.push(leaf);
            walk.merge_counts.push((walk.merges.len() - before) as u8);
            leaf = following;
        }
        walk
    }

    /// The most entries that the stack holds.
    pub fn depth(&self) -> usize {
        self.leaves.len().ilog2() as usize + 2
    }
}
