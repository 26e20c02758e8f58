//! The edges by which new points can enter a known minimum spanning tree.
//!
//! Walk up the tree's hierarchy, keeping a new point's best edge into each cluster. Where two
//! clusters merge, the worse of their two best edges closes a cycle with the better one and the
//! merge's own edge, so it is needed only if it precedes that edge. This is vertex insertion (Chin
//! and Houck, 1978), run for a panel of new points at once, one in each lane. It looks at every pair
//! once and stores none.

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, u32x16, u64x8};

use super::Search;
use super::keyed::{Edges, LANES, Stored, edge};
use super::walk::Walk;
use crate::single::forest::{Edge, keep_spanning};
use crate::space::kd::lanes_of;
use crate::space::points::{Panel, Screen, ScreenPanel, TILE_ROWS};
use crate::{Result, vectorized};

const SCREEN_LANES: usize = 16;
/// A screen is given up for a panel once it lets through more than one pair in this many: measuring
/// them one by one would cost more than exact tiles.
const PAIRS_PER_SURVIVOR: usize = 64;
/// Survivors that are always allowed for each new point, of which two are expected to be edges.
const SURVIVORS_PER_POINT: std::ops::Range<usize> = 8..1024;

/// Points are named by their places in `rows`.
pub struct Insertion<'a> {
    search: &'a Search<'a>,
    rows: &'a [u32],
    walk: Walk,
    /// The rows of the walk's leaves.
    leaf_rows: Vec<u32>,
}

impl<'a> Insertion<'a> {
    pub fn new(search: &'a Search, rows: &'a [u32], walk: Walk) -> Self {
        let leaf_rows = walk.leaves.iter().map(|&leaf| rows[leaf as usize]).collect();
        Self { search, rows, walk, leaf_rows }
    }

    /// Appends snapped edges between the tree and `new`, among them all that the joint tree has.
    pub fn offer(&self, new: &[u32], edges: &mut Vec<Edge>) -> Result<()> {
        let search = self.search;
        let new_rows: Vec<u32> = new.iter().map(|&point| self.rows[point as usize]).collect();
        let survivors = search.screen.as_ref().map(|screen| self.screened(screen, new, &new_rows));
        if let Some(survivors) = survivors.transpose()?.flatten() {
            let mut lengths = search.lengths(self.rows, survivors.iter().copied())?;
            search.snap(&mut lengths);
            edges.extend(
                survivors.iter().zip(lengths).map(|(&[a, b], length)| Edge::new(a, b, length)),
            );
            self.prune(edges);
        } else {
            let width = search.points.panel_width();
            for (new, new_rows) in new.chunks(width).zip(new_rows.chunks(width)) {
                self.exact(new, new_rows, edges)?;
            }
        }
        search.job.advance(new.len() * self.leaf_rows.len())
    }

    /// Keeps memory linear even if every new point is a hub.
    fn prune(&self, edges: &mut Vec<Edge>) {
        if edges.len() > 4 * self.rows.len() {
            keep_spanning(self.rows.len(), edges);
        }
    }

    /// The walk's leaves a tile at a time: as points, as rows, and their counts of merges.
    fn tiles(&self) -> impl Iterator<Item = ((&[u32], &[u32]), &[u8])> {
        let leaves = self.walk.leaves.chunks(TILE_ROWS).zip(self.leaf_rows.chunks(TILE_ROWS));
        leaves.zip(self.walk.merge_counts.chunks(TILE_ROWS))
    }

    fn exact(&self, new: &[u32], new_rows: &[u32], edges: &mut Vec<Edge>) -> Result<()> {
        let mut panel = Panel::new(self.search.points, new_rows)?;
        let mut stack = ExactStack::new(new, self.walk.depth());
        let mut merges = self.walk.merges.iter();
        for ((leaves, rows), counts) in self.tiles() {
            panel.measure(rows, 0)?;
            (0..rows.len()).for_each(|r| self.search.snap(panel.distances_mut(r)));
            vectorized!(simd => for (r, (&leaf, &count)) in leaves.iter().zip(counts).enumerate() {
                stack.push(simd, leaf, panel.distances(r));
                for &merge in merges.by_ref().take(count.into()) {
                    stack.merge(simd, merge, edges);
                }
            });
            self.prune(edges);
            self.search.job.check()?;
        }
        edges.extend((0..new.len()).map(|k| stack.best(k)));
        Ok(())
    }

    /// The pairs that estimates cannot rule out, unless they are too many.
    fn screened(
        &self,
        screen: &Screen,
        new: &[u32],
        new_rows: &[u32],
    ) -> Result<Option<Vec<[u32; 2]>>> {
        let mut panel = ScreenPanel::new(screen, new_rows)?;
        // Lengths further apart than this never snap together. Estimates are of their squares.
        let apart = (1.0 + 2.0 * self.search.tolerance.rtol()).powi(2) as f32;
        let slack: Vec<f32> = panel.slack().iter().map(|slack| slack * apart).collect();
        let mut stack = ScreenStack::new(new, self.walk.depth(), screen.stretch() * apart);
        let mut merges = self.walk.merges.iter();
        let mut survivors = Vec::new();
        for (tile, ((leaves, rows), counts)) in self.tiles().enumerate() {
            panel.measure(rows, 0);
            vectorized!(simd => for (r, (&leaf, &count)) in leaves.iter().zip(counts).enumerate() {
                stack.push(simd, leaf, panel.estimates(r));
                for merge in merges.by_ref().take(count.into()) {
                    stack.merge(simd, screen.estimate_of(merge.length), &slack, &mut survivors);
                }
            });
            let allowed = SURVIVORS_PER_POINT.start + tile * TILE_ROWS / PAIRS_PER_SURVIVOR;
            if survivors.len() > allowed.min(SURVIVORS_PER_POINT.end) * new.len() {
                return Ok(None);
            }
            self.search.job.check()?;
        }
        survivors.extend((0..new.len()).map(|k| stack.best(k)));
        Ok(Some(survivors))
    }
}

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
    fn push(&mut self) -> &mut [T] {
        self.len += self.width;
        &mut self.vectors[self.len - self.width..self.len]
    }

    /// The new top entry, and the one that was above it.
    #[inline(always)]
    fn pop(&mut self) -> (&mut [T], &mut [T]) {
        self.len -= self.width;
        self.vectors[self.len - self.width..self.len + self.width].split_at_mut(self.width)
    }
}

/// Each new point's first edge into each open cluster.
struct ExactStack {
    entries: Stack<Stored>,
    new: Vec<u64>,
    n_new: usize,
}

impl ExactStack {
    fn new(points: &[u32], depth: usize) -> Self {
        let mut new: Vec<u64> = points.iter().map(|&point| point.into()).collect();
        new.resize(points.len().next_multiple_of(LANES), 0);
        Self { entries: Stack::new(new.len() / LANES, depth), new, n_new: points.len() }
    }

    #[inline(always)]
    fn push<S: Simd>(&mut self, simd: S, leaf: u32, distances: &[f64]) {
        let columns = self.new.as_chunks::<LANES>().0.iter().zip(distances.as_chunks().0);
        for (entry, (new, lengths)) in self.entries.push().iter_mut().zip(columns) {
            entry.store(Edges::between(simd, leaf, u64x8::from_slice(simd, new), lengths));
        }
    }

    #[inline(always)]
    fn merge<S: Simd>(&mut self, simd: S, merge: Edge, edges: &mut Vec<Edge>) {
        let merge = Edges::splat(simd, merge);
        let (kept, popped) = self.entries.pop();
        for (k, (kept, popped)) in kept.iter_mut().zip(popped).enumerate() {
            let (a, b) = (kept.load(simd), popped.load(simd));
            let is_a_better = a.precede(b);
            kept.store(Edges::select(is_a_better, a, b));
            let worse = Edges::select(is_a_better, b, a);
            let needed = worse.precede(merge).to_bitmask();
            if needed != 0 {
                popped.store(worse);
                let lanes = lanes_of(needed).filter(|lane| k * LANES + lane < self.n_new);
                edges.extend(lanes.map(|lane| edge(popped.lengths[lane], popped.ends[lane])));
            }
        }
    }

    fn best(&self, k: usize) -> Edge {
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

/// Each new point's seemingly nearest leaf in each open cluster. An edge is dropped only if it is
/// surely the longest of its cycle, which holds whether or not the other is truly the nearest.
struct ScreenStack<'a> {
    entries: Stack<Estimates>,
    new: &'a [u32],
    stretch: f32,
}

impl<'a> ScreenStack<'a> {
    fn new(new: &'a [u32], depth: usize, stretch: f32) -> Self {
        Self { entries: Stack::new(new.len().div_ceil(SCREEN_LANES), depth), new, stretch }
    }

    #[inline(always)]
    fn push<S: Simd>(&mut self, simd: S, leaf: u32, estimates: &[f32]) {
        for (entry, values) in self.entries.push().iter_mut().zip(estimates.as_chunks().0) {
            entry.values = *values;
            u32x16::splat(simd, leaf).store_slice(&mut entry.leaves);
        }
    }

    #[inline(always)]
    fn merge<S: Simd>(
        &mut self,
        simd: S,
        height: f32,
        slack: &[f32],
        survivors: &mut Vec<[u32; 2]>,
    ) {
        let (kept, popped) = self.entries.pop();
        let entries = kept.iter_mut().zip(popped).zip(slack.as_chunks::<SCREEN_LANES>().0);
        for (k, ((kept, popped), slack)) in entries.enumerate() {
            let (a, b) =
                (f32x16::from_slice(simd, &kept.values), f32x16::from_slice(simd, &popped.values));
            let leaf_a = u32x16::from_slice(simd, &kept.leaves);
            let leaf_b = u32x16::from_slice(simd, &popped.leaves);
            let (is_a_better, better) = (a.simd_lt(b), a.min(b));
            better.store_slice(&mut kept.values);
            is_a_better.select(leaf_a, leaf_b).store_slice(&mut kept.leaves);
            let limit = better.max(height).mul_add(self.stretch, f32x16::from_slice(simd, slack));
            // The spare lanes are infinite, so they fail this test.
            let needed = a.max(b).simd_lt(limit).to_bitmask();
            if needed != 0 {
                is_a_better.select(leaf_b, leaf_a).store_slice(&mut popped.leaves);
                let new = &self.new[k * SCREEN_LANES..];
                survivors.extend(lanes_of(needed).map(|lane| [popped.leaves[lane], new[lane]]));
            }
        }
    }

    fn best(&self, k: usize) -> [u32; 2] {
        [self.entries.vectors[k / SCREEN_LANES].leaves[k % SCREEN_LANES], self.new[k]]
    }
}
