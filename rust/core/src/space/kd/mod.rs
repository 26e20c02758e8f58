//! A k-d tree whose leaves fill whole vectors of 16 lanes.
//!
//! The tree only groups points; each engine keeps its own bounds per node. No result depends on its
//! shape. Nodes `0..n_leaves` are the leaves, left to right, and every fork follows its children.
//! Building takes O(n log n) time and 8 bytes a point.

mod split;

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use crate::Result;
use crate::runtime::{Buffer, Job, parallel};

pub const LANES: usize = 16;
pub const NO_NODE: u32 = u32::MAX;

/// The distances that a box can bound from below.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Norm {
    Euclidean,
    SqEuclidean,
    Cityblock,
    Chebyshev,
    Minkowski(f64),
}

/// One value for each point of a leaf. Lane `l` of leaf `f` is *slot* `f * LANES + l`.
pub type Lanes<T> = [T; LANES];

/// The lanes whose bits are set, in ascending order.
#[inline(always)]
pub fn lanes_of(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lane
    })
}

/// Points as rows of `d` coordinates.
#[derive(Clone, Copy)]
pub struct Rows<'a> {
    pub coordinates: &'a [f64],
    pub d: usize,
}

impl<'a> Rows<'a> {
    pub fn count(self) -> usize {
        self.coordinates.len() / self.d
    }

    #[inline(always)]
    pub fn row(self, point: u32) -> &'a [f64] {
        &self.coordinates[point as usize * self.d..][..self.d]
    }

    #[inline(always)]
    fn at(self, point: u32, axis: usize) -> f64 {
        self.coordinates[point as usize * self.d + axis]
    }
}

/// The extent of a node along one axis.
#[derive(Clone, Copy, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Span {
    pub low: f64,
    pub high: f64,
}

impl Span {
    pub const EMPTY: Self = Self { low: f64::INFINITY, high: f64::NEG_INFINITY };

    #[inline(always)]
    pub fn at(value: f64) -> Self {
        Self { low: value, high: value }
    }

    #[inline(always)]
    pub fn union(self, other: Self) -> Self {
        // `f64::min` would spend three instructions on NaN, which cannot occur.
        Self {
            low: if other.low < self.low { other.low } else { self.low },
            high: if other.high > self.high { other.high } else { self.high },
        }
    }
}

/// The way up from a node. Both are `NO_NODE` at the root.
#[derive(Clone, Copy)]
pub struct Kin {
    pub parent: u32,
    pub sibling: u32,
}

struct Fork {
    children: [u32; 2],
    leaves: Range<u32>,
}

pub struct Tree {
    /// The points, leaf after leaf.
    order: Buffer<u32>,
    /// Where each leaf starts in `order`, and the end of the last.
    starts: Vec<u32>,
    forks: Vec<Fork>,
    kin: Vec<Kin>,
    blocks: Vec<Range<usize>>,
}

/// Points that are still to be split, and as much room again.
struct Part<'a> {
    points: &'a mut [u32],
    scratch: &'a mut [u32],
    depth: u32,
}

struct Leaf {
    len: u32,
    depth: u32,
}

impl Part<'_> {
    fn halves(self, rows: Rows, leaf_size: usize) -> [Self; 2] {
        let at = split::divide(rows, self.points, self.scratch, leaf_size);
        let (points, scratch) = (self.points.split_at_mut(at), self.scratch.split_at_mut(at));
        let depth = self.depth + 1;
        [
            Self { points: points.0, scratch: scratch.0, depth },
            Self { points: points.1, scratch: scratch.1, depth },
        ]
    }

    fn leaves(self, rows: Rows, leaf_size: usize, job: &Job) -> Result<Vec<Leaf>> {
        let mut leaves = Vec::new();
        let mut pending = vec![self];
        while let Some(part) = pending.pop() {
            job.check()?;
            if part.points.len() <= leaf_size {
                leaves.push(Leaf { len: part.points.len() as u32, depth: part.depth });
            } else {
                pending.extend(part.halves(rows, leaf_size).into_iter().rev());
            }
        }
        Ok(leaves)
    }
}

impl Tree {
    /// Groups one or more points into leaves of up to `leaf_size`, and blocks of up to
    /// `block_size`.
    pub fn new(rows: Rows, leaf_size: usize, block_size: usize, job: &Job) -> Result<Self> {
        let mut order = Buffer::zeroed(rows.count(), "the spatial tree")?;
        order.iter_mut().zip(0..).for_each(|(point, number)| *point = number);
        Self::grow(rows, order, leaf_size, block_size, job)
    }

    /// The same, for some of the rows.
    pub fn of_some(
        rows: Rows,
        points: &[u32],
        leaf_size: usize,
        block_size: usize,
        job: &Job,
    ) -> Result<Self> {
        let mut order = Buffer::zeroed(points.len(), "the spatial tree")?;
        order.copy_from_slice(points);
        Self::grow(rows, order, leaf_size, block_size, job)
    }

    fn grow(
        rows: Rows,
        mut order: Buffer<u32>,
        leaf_size: usize,
        block_size: usize,
        job: &Job,
    ) -> Result<Self> {
        let mut scratch = Buffer::zeroed(order.len(), "the spatial tree")?;
        let is_block = |part: &Part| part.points.len() <= block_size.max(leaf_size);
        let mut parts = vec![Part { points: &mut order, scratch: &mut scratch, depth: 0 }];
        while !parts.iter().all(is_block) {
            let split = parallel::map(parts, |part| {
                job.check()?;
                Ok(if is_block(&part) { vec![part] } else { part.halves(rows, leaf_size).into() })
            })?;
            parts = split.into_iter().flatten().collect();
        }
        let blocks = parallel::map(parts, |part| part.leaves(rows, leaf_size, job))?;
        Ok(Self::assemble(order, &blocks))
    }

    /// The depths of the leaves, left to right, determine a binary tree.
    fn assemble(order: Buffer<u32>, blocks: &[Vec<Leaf>]) -> Self {
        let n_leaves: usize = blocks.iter().map(Vec::len).sum();
        let kin = vec![Kin { parent: NO_NODE, sibling: NO_NODE }; 2 * n_leaves - 1];
        let mut tree = Self { order, starts: vec![0], forks: Vec::new(), kin, blocks: Vec::new() };
        let mut unpaired: Vec<(u32, u32)> = Vec::new();
        for leaves in blocks {
            let first = tree.n_leaves();
            tree.blocks.push(first..first + leaves.len());
            for (leaf, number) in leaves.iter().zip(first..) {
                tree.starts.push(tree.starts[number] + leaf.len);
                let (mut node, mut depth) = (number as u32, leaf.depth);
                while let Some((left, _)) = unpaired.pop_if(|&mut (_, other)| other == depth) {
                    let parent = (n_leaves + tree.forks.len()) as u32;
                    let first = left
                        .checked_sub(n_leaves as u32)
                        .map_or(left, |fork| tree.forks[fork as usize].leaves.start);
                    tree.forks
                        .push(Fork { children: [left, node], leaves: first..number as u32 + 1 });
                    tree.kin[left as usize] = Kin { parent, sibling: node };
                    tree.kin[node as usize] = Kin { parent, sibling: left };
                    (node, depth) = (parent, depth - 1);
                }
                unpaired.push((node, depth));
            }
        }
        tree
    }

    #[inline(always)]
    pub fn n_leaves(&self) -> usize {
        self.starts.len() - 1
    }

    /// The points, leaf after leaf.
    pub fn into_order(self) -> Buffer<u32> {
        self.order
    }

    pub fn n_nodes(&self) -> usize {
        self.kin.len()
    }

    #[inline(always)]
    pub fn points(&self, leaf: usize) -> &[u32] {
        &self.order[self.starts[leaf] as usize..self.starts[leaf + 1] as usize]
    }

    /// The number of points in a leaf.
    #[inline(always)]
    pub fn filled(&self, leaf: usize) -> usize {
        (self.starts[leaf + 1] - self.starts[leaf]) as usize
    }

    /// None for a leaf.
    #[inline(always)]
    pub fn children(&self, node: u32) -> Option<[u32; 2]> {
        self.forks.get((node as usize).wrapping_sub(self.n_leaves())).map(|fork| fork.children)
    }

    /// The leaves under a node.
    #[inline(always)]
    pub fn leaves(&self, node: u32) -> Range<u32> {
        let fork = self.forks.get((node as usize).wrapping_sub(self.n_leaves()));
        fork.map_or(node..node + 1, |fork| fork.leaves.clone())
    }

    #[inline(always)]
    pub fn kin(&self, node: u32) -> Kin {
        self.kin[node as usize]
    }

    /// Each fork with its children, after them.
    pub fn forks(&self) -> impl Iterator<Item = (usize, [usize; 2])> {
        (self.n_leaves()..).zip(self.forks.iter().map(|fork| fork.children.map(|c| c as usize)))
    }

    /// The leaves of subtrees that together hold every point: the units of parallel work.
    pub fn blocks(&self) -> &[Range<usize>] {
        &self.blocks
    }

    /// Cuts an array with `width` items a leaf into one slice for each block.
    pub fn by_block<'a, T>(
        &self,
        mut items: &'a mut [T],
        width: usize,
    ) -> impl Iterator<Item = &'a mut [T]> {
        self.blocks.iter().map_while(move |leaves| items.split_off_mut(..leaves.len() * width))
    }

    /// Completes boxes of `d` spans a node from those of the leaves.
    pub fn enclose(&self, boxes: &mut [Span], d: usize) {
        for (fork, [left, right]) in self.forks() {
            for axis in 0..d {
                boxes[fork * d + axis] = boxes[left * d + axis].union(boxes[right * d + axis]);
            }
        }
    }
}
