//! Lowest common ancestors in constant time, after O(n) work on first use.
//!
//! Parents have higher numbers than their children, so the ancestor of two leaves is the largest of
//! the ancestors of the neighbouring pairs between them: a range maximum.

use super::Dendrogram;
use crate::merges::Node;

/// A cache line of gaps. Ranges are scanned inside a block, and looked up across whole ones.
const BLOCK: usize = 16;

pub struct Index {
    gaps: Vec<Node>,
    /// `levels[k][b]` is the largest gap in the blocks `b..b + 2^k`.
    levels: Vec<Vec<Node>>,
}

fn largest(nodes: &[Node]) -> Node {
    nodes.iter().fold(0, |most, &node| most.max(node))
}

impl Index {
    fn new(tree: &Dendrogram) -> Self {
        let (mut gaps, starts) = (vec![0; tree.n_leaves() - 1], tree.starts());
        for (node, children) in tree.families() {
            children[1..]
                .iter()
                .for_each(|&child| gaps[starts[child as usize] as usize - 1] = node);
        }
        let mut levels = Vec::new();
        let mut level: Vec<Node> = gaps.chunks_exact(BLOCK).map(largest).collect();
        while !level.is_empty() {
            let later = level.iter().skip(1 << levels.len());
            let next = level.iter().zip(later).map(|(&a, &b)| a.max(b)).collect();
            levels.push(std::mem::replace(&mut level, next));
        }
        Self { gaps, levels }
    }

    fn between(&self, from: usize, to: usize) -> Node {
        let (first, last) = (from.div_ceil(BLOCK), to / BLOCK);
        if first >= last {
            return largest(&self.gaps[from..to]);
        }
        let k = (last - first).ilog2() as usize;
        let blocks = self.levels[k][first].max(self.levels[k][last - (1 << k)]);
        blocks
            .max(largest(&self.gaps[from..][..BLOCK]))
            .max(largest(&self.gaps[to - BLOCK..][..BLOCK]))
    }
}

impl Dendrogram {
    fn index(&self) -> &Index {
        self.ancestors.get_or_init(|| Index::new(self))
    }

    /// Entry `p` is the lowest common ancestor of the leaves at places `p` and `p + 1`.
    pub fn gaps(&self) -> &[Node] {
        &self.index().gaps
    }

    /// The lowest node above both of two leaves.
    #[inline]
    pub fn common_ancestor(&self, a: Node, b: Node) -> Node {
        if a == b {
            return a;
        }
        let (p, q) = (self.starts[a as usize] as usize, self.starts[b as usize] as usize);
        self.index().between(p.min(q), p.max(q))
    }

    /// The height at which two leaves meet.
    #[inline]
    pub fn cophenetic(&self, a: Node, b: Node) -> f64 {
        self.heights[self.common_ancestor(a, b) as usize]
    }
}
