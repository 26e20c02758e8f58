//! The edges by which new points can enter a known minimum spanning tree.
//!
//! Walk up the tree's hierarchy, keeping a new point's best edge into each cluster. Where two
//! clusters merge, the worse of their two best edges closes a cycle with the better one and the
//! merge's own edge, so it is needed only if it precedes that edge. This is vertex insertion (Chin
//! and Houck, 1978), run for a panel of new points at once, one in each lane. It looks at every pair
//! once and stores none.

use super::Search;
use super::stack::{ExactStack, ScreenStack};
use super::walk::Walk;
use crate::single::forest::{Edge, keep_spanning};
use crate::space::points::{Panel, Screen, ScreenPanel, TILE_ROWS};
use crate::{Result, vectorized};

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
    /// The lengths of the walk's merges on the scale of the screen, if there is one.
    heights: Vec<f32>,
}

impl<'a> Insertion<'a> {
    pub fn new(search: &'a Search, rows: &'a [u32], walk: Walk) -> Self {
        let leaf_rows = walk.leaves.iter().map(|&leaf| rows[leaf as usize]).collect();
        let heights = search.screen.as_ref().map_or_else(Vec::new, |screen| {
            walk.merges.iter().map(|merge| screen.estimate_of(merge.length)).collect()
        });
        Self { search, rows, walk, leaf_rows, heights }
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
        let mut merges = &*self.walk.merges;
        for ((leaves, rows), counts) in self.tiles() {
            panel.measure(rows, 0)?;
            (0..rows.len()).for_each(|r| self.search.snap(panel.distances_mut(r)));
            vectorized!(simd => for (r, (&leaf, &count)) in leaves.iter().zip(counts).enumerate() {
                stack.add(simd, leaf, panel.distances(r), take(&mut merges, count), edges);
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
        let mut stack = ScreenStack::new(new, self.walk.depth(), screen.stretch() * apart, &slack);
        let mut heights = &*self.heights;
        let mut survivors = Vec::new();
        for (tile, ((leaves, rows), counts)) in self.tiles().enumerate() {
            panel.measure(rows, 0);
            vectorized!(simd => for (r, (&leaf, &count)) in leaves.iter().zip(counts).enumerate() {
                stack.add(simd, leaf, panel.estimates(r), take(&mut heights, count), &mut survivors);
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

#[inline(always)]
fn take<'a, T>(items: &mut &'a [T], count: u8) -> &'a [T] {
    let taken;
    (taken, *items) = items.split_at(count.into());
    taken
}
