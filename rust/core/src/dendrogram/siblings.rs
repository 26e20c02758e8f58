//! The canonical order of siblings: by height, then size, then shape, then least leaf rank.
//!
//! Shapes are compared child by child, and only between siblings of one height and size. Each is then
//! at most half of its parent, so a leaf takes part in such comparisons at only O(log n) nodes.

use std::cmp::Ordering;
use std::ops::Range;

use crate::merges::Node;
use crate::ties::Tolerance;

/// The subtrees that are finished, their own children in canonical order.
pub struct Subtrees<'a> {
    pub n_leaves: usize,
    /// Heights are compared on this tolerance's grid, so that a change of units keeps the order.
    pub grid: Tolerance,
    pub heights: &'a [f64],
    pub sizes: &'a [u32],
    pub least_ranks: &'a [u32],
    pub offsets: &'a [u32],
    pub children: &'a [Node],
}

#[derive(Default)]
pub struct Scratch {
    keys: Vec<u64>,
    pending: Vec<(Range<usize>, usize)>,
}

impl Subtrees<'_> {
    /// Sorts siblings that stand in ascending order of their numbers, and so of their heights.
    pub fn sort(&self, siblings: &mut [Node], scratch: &mut Scratch) {
        let (leaves, nodes) =
            siblings.split_at_mut(siblings.partition_point(|&s| (s as usize) < self.n_leaves));
        self.sort_by_rank(leaves, scratch);
        let height = |node: &Node| self.grid.snap(self.heights[*node as usize]);
        let size = |node: &Node| self.sizes[*node as usize];
        for level in nodes.chunk_by_mut(|a, b| height(a) == height(b)) {
            if level.len() > 1 {
                self.sort_by_rank(level, scratch);
                level.sort_by_key(size);
                for peers in level.chunk_by_mut(|a, b| size(a) == size(b)) {
                    if size(&peers[0]) > 2 {
                        peers.sort_by(|&a, &b| self.compare_shapes(a, b, scratch));
                    }
                }
            }
        }
    }

    fn sort_by_rank(&self, nodes: &mut [Node], Scratch { keys, .. }: &mut Scratch) {
        let key = |&node: &Node| u64::from(self.least_ranks[node as usize]) << 32 | u64::from(node);
        keys.clear();
        keys.extend(nodes.iter().map(key));
        keys.sort_unstable();
        nodes.iter_mut().zip(&*keys).for_each(|(node, &key)| *node = key as Node);
    }

    fn compare_shapes(&self, a: Node, b: Node, Scratch { pending, .. }: &mut Scratch) -> Ordering {
        let outline =
            |node: usize| (self.grid.snap(self.heights[node]).to_bits(), self.sizes[node]);
        let family = |node: usize| {
            let i = node - self.n_leaves;
            self.offsets[i] as usize..self.offsets[i + 1] as usize
        };
        // Two nodes of one size whose children agree so far run out of children together.
        pending.clear();
        pending.push((family(a as usize), family(b as usize).start));
        while let Some((left, right)) = pending.last_mut() {
            let Some(at) = left.next() else {
                pending.pop();
                continue;
            };
            let (a, b) = (self.children[at] as usize, self.children[*right] as usize);
            *right += 1;
            match outline(a).cmp(&outline(b)) {
                Ordering::Equal if self.sizes[a] > 2 => pending.push((family(a), family(b).start)),
                Ordering::Equal => {}
                decided => return decided,
            }
        }
        Ordering::Equal
    }
}
