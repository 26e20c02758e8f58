//! Showing each panel its candidates: first through the filter, then exactly.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, f64x8};

use super::Thin;
use super::layout::Layout;
use crate::runtime::simd::set_bits;
use crate::runtime::{Job, parallel};
use crate::single::forest::Edge;
use crate::space::points::{Panel, Points, Rounded, Screen, ScreenPanel, TILE_ROWS};
use crate::{Result, vectorized};

/// A panel's columns are marked, and then measured, in *groups* of this many.
const GROUP: usize = u64::BITS as usize;
/// A row of coordinates with fewer marks in a group has those pairs measured one by one.
const TILED_MARKS: u32 = 4;

/// What rules pairs out.
#[derive(Clone, Copy)]
pub enum Filter<'a> {
    None,
    Estimates {
        screen: &'a Screen<'a>,
        /// The row that the screen knows each point as.
        rows: &'a [u32],
        /// The layout's rows.
        rounded: Option<&'a Rounded>,
        reach: f64,
    },
    /// The points' sketches, and the distance between those to rule out beyond.
    Distances(&'a Points<'a>, f64),
}

pub struct Search<'a> {
    pub points: &'a Points<'a>,
    pub rows: &'a [u32],
    pub reach: f64,
    pub layout: Layout,
    pub filter: Filter<'a>,
    pub thin: &'a Thin<'a>,
    pub job: &'a Job,
}

/// For each group, the positions of the rows that may be near it, each with a bit for each column.
type Marks = Vec<Vec<(u32, u64)>>;

/// One thread's pairs.
pub struct Found {
    pub edges: Vec<Edge>,
    thin_at: usize,
}

impl Found {
    pub fn new(n_points: usize) -> Self {
        Self { edges: Vec::new(), thin_at: 4 * n_points }
    }

    pub fn tidy(&mut self, thin: &Thin) -> Result<()> {
        if self.edges.len() >= self.thin_at {
            thin(&mut self.edges)?;
            self.thin_at = self.thin_at.max(2 * self.edges.len());
        }
        Ok(())
    }
}

impl Search<'_> {
    pub fn run(&self) -> Result<Vec<Vec<Edge>>> {
        let panels = &self.layout.panels;
        let steps = |panel: usize| if self.layout.others.is_some() { 1 } else { panel + 1 };
        self.job.begin("near pairs", (0..panels.len()).map(steps).sum());
        let start = || Found::new(self.rows.len());
        // The last panels have the most rows before them, so they go first.
        let found = parallel::fold((0..panels.len()).rev(), start, |found, panel| {
            self.search(panel, found)?;
            self.job.advance(steps(panel))
        })?;
        Ok(found.into_iter().map(|found| found.edges).collect())
    }

    fn search(&self, panel: usize, found: &mut Found) -> Result<()> {
        let (columns, runs) = (self.layout.panels[panel].clone(), self.layout.candidates(panel));
        let Some(marks) = self.mark(&self.layout.columns[columns.clone()], &runs)? else {
            let positions: Vec<u32> = runs.into_iter().flatten().map(|at| at as u32).collect();
            let width = self.points.panel_width();
            return columns.clone().step_by(width).try_for_each(|first| {
                self.measure_tiles(first..columns.end.min(first + width), &positions, found)
            });
        };
        let tiled_marks = if self.points.reals().is_some() { TILED_MARKS } else { 1 };
        let (mut tiled, mut lone) = (Vec::new(), Vec::new());
        for (first, marks) in columns.clone().step_by(GROUP).zip(marks) {
            let group = first..columns.end.min(first + GROUP);
            tiled.clear();
            lone.clear();
            for (position, bits) in marks {
                let bits = bits & ones(self.first_paired(position, &group)..group.len());
                if bits.count_ones() >= tiled_marks {
                    tiled.push(position);
                } else {
                    let point = self.layout.rows()[position as usize];
                    lone.extend(set_bits(bits).map(|at| [point, self.layout.columns[first + at]]));
                }
            }
            self.measure_pairs(&lone, found)?;
            self.measure_tiles(group, &tiled, found)?;
        }
        Ok(())
    }

    /// How many of the columns a row skips, so that each pair is met once.
    #[inline]
    fn first_paired(&self, position: u32, columns: &Range<usize>) -> usize {
        match self.layout.others {
            Some(_) => 0,
            None => (position as usize + 1).saturating_sub(columns.start).min(columns.len()),
        }
    }

    fn mark(&self, columns: &[u32], runs: &[Range<usize>]) -> Result<Option<Marks>> {
        let mut marks: Marks = vec![Vec::new(); columns.len().div_ceil(GROUP)];
        let tiles = runs.iter().flat_map(|run| {
            run.clone().step_by(TILE_ROWS).zip(self.layout.rows()[run.clone()].chunks(TILE_ROWS))
        });
        match self.filter {
            Filter::None => return Ok(None),
            Filter::Estimates { screen, rows, rounded, reach } => {
                let columns: Vec<u32> = columns.iter().map(|&point| rows[point as usize]).collect();
                let mut panel = ScreenPanel::new(screen, &columns)?;
                let limit = screen.estimate_of(reach) * screen.stretch();
                let limits: Vec<f32> = panel.slack().iter().map(|slack| limit + slack).collect();
                for (first, tile) in tiles {
                    match rounded {
                        Some(rounded) => panel.take_rounded(rounded, first, tile.len()),
                        None => panel.take(&named(rows, tile.iter().copied())[..tile.len()]),
                    }
                    let mut hits = panel.sift(&limits);
                    while hits != 0 {
                        // A group is four of the screen's strips.
                        let group = hits.trailing_zeros() as usize / 4;
                        hits &= !(0b1111 << (4 * group));
                        let span = group * GROUP..limits.len().min((group + 1) * GROUP);
                        vectorized!(simd => for r in 0..tile.len() {
                            let (estimates, limits) = (&panel.estimates(r)[span.clone()], &limits[span.clone()]);
                            note(&mut marks[group], first + r, estimates_within(simd, estimates, limits));
                        });
                    }
                    self.job.check()?;
                }
            }
            Filter::Distances(sketches, reach) => {
                let mut panel = Panel::new(sketches, columns)?;
                for (first, tile) in tiles {
                    panel.measure(tile, 0)?;
                    vectorized!(simd => for r in 0..tile.len() {
                        for (distances, marks) in panel.distances(r).chunks(GROUP).zip(&mut marks) {
                            note(marks, first + r, distances_within(simd, distances, reach));
                        }
                    });
                    self.job.check()?;
                }
            }
        }
        Ok(Some(marks))
    }

    fn measure_pairs(&self, pairs: &[[u32; 2]], found: &mut Found) -> Result<()> {
        let rows: Vec<_> = pairs.iter().map(|pair| pair.map(|p| self.rows[p as usize])).collect();
        let measured = pairs.iter().zip(self.points.distances(&rows, self.job)?);
        let near = measured.filter(|&(_, length)| length <= self.reach);
        found.edges.extend(near.map(|(&[a, b], length)| Edge::new(a, b, length)));
        found.tidy(self.thin)
    }

    fn measure_tiles(
        &self,
        span: Range<usize>,
        positions: &[u32],
        found: &mut Found,
    ) -> Result<()> {
        if positions.is_empty() {
            return Ok(());
        }
        let (columns, points) = (&self.layout.columns[span.clone()], self.layout.rows());
        let column_rows: Vec<u32> =
            columns.iter().map(|&point| self.rows[point as usize]).collect();
        let mut panel = Panel::new(self.points, &column_rows)?;
        for tile in positions.chunks(TILE_ROWS) {
            let rows = named(self.rows, tile.iter().map(|&position| points[position as usize]));
            panel.measure(&rows[..tile.len()], 0)?;
            vectorized!(simd => for (r, &position) in tile.iter().enumerate() {
                let (point, distances) = (points[position as usize], panel.distances(r));
                let paired = self.first_paired(position, &span)..columns.len();
                for (first, group) in (0..).step_by(GROUP).zip(distances.chunks(GROUP)) {
                    let near = set_bits(distances_within(simd, group, self.reach));
                    for at in near.map(|at| first + at).filter(|at| paired.contains(at)) {
                        found.edges.push(Edge::new(point, columns[at], distances[at]));
                    }
                }
            });
            found.tidy(self.thin)?;
            self.job.check()?;
        }
        Ok(())
    }
}

/// The rows of a tile's points.
#[inline]
fn named(rows: &[u32], points: impl Iterator<Item = u32>) -> [u32; TILE_ROWS] {
    let mut named = [0; TILE_ROWS];
    named.iter_mut().zip(points).for_each(|(row, point)| *row = rows[point as usize]);
    named
}

/// The word with the given bits set.
#[inline]
fn ones(bits: Range<usize>) -> u64 {
    ((1_u128 << bits.end) - (1 << bits.start)) as u64
}

#[inline(always)]
fn note(marks: &mut Vec<(u32, u64)>, position: usize, bits: u64) {
    if bits != 0 {
        marks.push((position as u32, bits));
    }
}

#[inline(always)]
fn estimates_within<S: Simd>(simd: S, estimates: &[f32], limits: &[f32]) -> u64 {
    let vectors = estimates.as_chunks::<16>().0.iter().zip(limits.as_chunks::<16>().0);
    let mut bits = 0;
    for (k, (estimates, limits)) in vectors.enumerate() {
        let near = f32x16::from_slice(simd, estimates).simd_le(f32x16::from_slice(simd, limits));
        bits |= near.to_bitmask() << (16 * k);
    }
    bits
}

#[inline(always)]
fn distances_within<S: Simd>(simd: S, distances: &[f64], reach: f64) -> u64 {
    let mut bits = 0;
    for (k, distances) in distances.as_chunks::<8>().0.iter().enumerate() {
        bits |= f64x8::from_slice(simd, distances).simd_le(reach).to_bitmask() << (8 * k);
    }
    bits
}
