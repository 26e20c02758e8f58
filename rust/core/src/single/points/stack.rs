//! The state of [`insertion`](super::insertion): for each cluster that the walk has open, each new
//! point's best edge into it. One stack holds exact lengths, and the other estimates.

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, u32x16, u64x8};

use super::keyed::{Edges, LANES, Stored, edge};
use crate::single::forest::Edge;
use crate::space::kd::lanes_of;

const SCREEN_LANES: usize = 16;

/// Entries of `width` vectors each.
struct Stack<T> {
    vectors: Vec<T>,
    width: usize,
    len: usize,
}

impl<T: Default + Clone> Stack<T> {
    fn new(width: usize, depth: usize) -> Self {
        Self { vectors: vec![T::default(); width * depth], width, len: 0 }
    }

    #[inline(always)]
    fn top(&mut self) -> &mut [T] {
        &mut self.vectors[self.len - self.width..self.len]
    }

    #[inline(always)]
    fn push(&mut self) -> &mut [T] {
        self.len += self.width;
        self.top()
    }

    /// The new top entry, and the one that was above it.
    #[inline(always)]
    fn pop(&mut self) -> (&mut [T], &mut [T]) {
        self.len -= self.width;
        self.vectors[self.len - self.width..self.len + self.width].split_at_mut(self.width)
    }
}

pub struct ExactStack<'a> {
    entries: Stack<Stored>,
    new: &'a [u32],
    /// The same points, a vector at a time.
    lanes: Vec<[u64; LANES]>,
}

impl<'a> ExactStack<'a> {
    pub fn new(new: &'a [u32], depth: usize) -> Self {
        let mut lanes = vec![[0; LANES]; new.len().div_ceil(LANES)];
        lanes
            .as_flattened_mut()
            .iter_mut()
            .zip(new)
            .for_each(|(lane, &point)| *lane = point.into());
        Self { entries: Stack::new(lanes.len(), depth), new, lanes }
    }

    /// Takes a leaf and the merges that follow it, and appends the edges that may be needed.
    #[inline(always)]
    pub fn add<S: Simd>(
        &mut self,
        simd: S,
        leaf: u32,
        distances: &[f64],
        merges: &[Edge],
        out: &mut Vec<Edge>,
    ) {
        let (lanes, lengths) = (&*self.lanes, &distances.as_chunks().0[..self.lanes.len()]);
        let entry = if merges.is_empty() { self.entries.push() } else { self.entries.top() };
        for k in 0..lanes.len() {
            let edges = Edges::between(simd, leaf, u64x8::from_slice(simd, &lanes[k]), &lengths[k]);
            match merges.first() {
                None => entry[k].store(edges),
                Some(&merge) => {
                    Self::contest(&mut entry[k], edges, merge, self.new.len() - k * LANES, out)
                }
            }
        }
        for &merge in merges.get(1..).unwrap_or_default() {
            let (kept, popped) = self.entries.pop();
            for k in 0..kept.len() {
                Self::contest(
                    &mut kept[k],
                    popped[k].load(simd),
                    merge,
                    self.new.len() - k * LANES,
                    out,
                );
            }
        }
    }

    /// Keeps the better edge in each lane. Lanes from `used` on are spare.
    #[inline(always)]
    fn contest<S: Simd>(
        kept: &mut Stored,
        b: Edges<S>,
        merge: Edge,
        used: usize,
        out: &mut Vec<Edge>,
    ) {
        let simd = b.ends.simd;
        let a = kept.load(simd);
        let is_a_better = a.precede(b);
        kept.store(Edges::select(is_a_better, a, b));
        let worse = Edges::select(is_a_better, b, a);
        let needed = worse.precede(Edges::splat(simd, merge)).to_bitmask();
        if needed != 0 {
            let (lengths, ends) = (worse.lengths.to_array(), worse.ends.to_array());
            let lanes = lanes_of(needed).filter(|&lane| lane < used);
            out.extend(lanes.map(|lane| edge(lengths[lane], ends[lane])));
        }
    }

    /// When the walk is over, the best edge of the `k`-th new point.
    pub fn best(&self, k: usize) -> Edge {
        let entry = &self.entries.vectors[k / LANES];
        edge(entry.lengths[k % LANES], entry.ends[k % LANES])
    }
}

#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Estimates {
    values: [f32; SCREEN_LANES],
    leaves: [u32; SCREEN_LANES],
}

/// An edge is dropped only if it is surely the longest of its cycle. That is sound whether or not
/// the leaf that seems nearest truly is.
pub struct ScreenStack<'a> {
    entries: Stack<Estimates>,
    margin: Margin<'a>,
}

/// How far apart estimates must be for their order to be sure, as in
/// [`Screen::stretch`](crate::space::points::Screen::stretch).
#[derive(Clone, Copy)]
struct Margin<'a> {
    new: &'a [u32],
    stretch: f32,
    slack: &'a [[f32; SCREEN_LANES]],
}

impl<'a> ScreenStack<'a> {
    pub fn new(new: &'a [u32], depth: usize, stretch: f32, slack: &'a [f32]) -> Self {
        let margin = Margin { new, stretch, slack: slack.as_chunks().0 };
        Self { entries: Stack::new(new.len().div_ceil(SCREEN_LANES), depth), margin }
    }

    /// Takes a leaf and the heights of the merges that follow it, and appends the pairs that may be
    /// needed.
    #[inline(always)]
    pub fn add<S: Simd>(
        &mut self,
        simd: S,
        leaf: u32,
        estimates: &[f32],
        heights: &[f32],
        out: &mut Vec<[u32; 2]>,
    ) {
        let (margin, leaves) = (self.margin, u32x16::splat(simd, leaf));
        let entry = if heights.is_empty() { self.entries.push() } else { self.entries.top() };
        let estimates = &estimates.as_chunks().0[..entry.len()];
        if let Some(&height) = heights.first() {
            for k in 0..entry.len() {
                let values = f32x16::from_slice(simd, &estimates[k]);
                margin.contest(k, &mut entry[k], (values, leaves), height, out);
            }
        } else {
            for k in 0..entry.len() {
                entry[k] = Estimates { values: estimates[k], leaves: [leaf; SCREEN_LANES] };
            }
        }
        for &height in heights.get(1..).unwrap_or_default() {
            let (kept, popped) = self.entries.pop();
            for k in 0..kept.len() {
                let values = f32x16::from_slice(simd, &popped[k].values);
                let leaves = u32x16::from_slice(simd, &popped[k].leaves);
                margin.contest(k, &mut kept[k], (values, leaves), height, out);
            }
        }
    }

    /// When the walk is over, the `k`-th new point and the leaf that seems nearest.
    pub fn best(&self, k: usize) -> [u32; 2] {
        [self.entries.vectors[k / SCREEN_LANES].leaves[k % SCREEN_LANES], self.margin.new[k]]
    }
}

impl Margin<'_> {
    /// Keeps the lower estimate in each lane of the `k`-th vector.
    #[inline(always)]
    fn contest<S: Simd>(
        self,
        k: usize,
        kept: &mut Estimates,
        (b, leaves_b): (f32x16<S>, u32x16<S>),
        height: f32,
        out: &mut Vec<[u32; 2]>,
    ) {
        let a = f32x16::from_slice(b.simd, &kept.values);
        let leaves_a = u32x16::from_slice(b.simd, &kept.leaves);
        let (is_a_better, better) = (a.simd_lt(b), a.min(b));
        better.store_slice(&mut kept.values);
        is_a_better.select(leaves_a, leaves_b).store_slice(&mut kept.leaves);
        let slack = f32x16::from_slice(b.simd, &self.slack[k]);
        // The spare lanes are infinite, so they fail this test.
        let needed = a.max(b).simd_lt(better.max(height).mul_add(self.stretch, slack)).to_bitmask();
        if needed != 0 {
            let worse = is_a_better.select(leaves_b, leaves_a).to_array();
            let new = &self.new[k * SCREEN_LANES..];
            out.extend(lanes_of(needed).map(|lane| [worse[lane], new[lane]]));
        }
    }
}
