//! Reading whole rows from storage that holds only one triangle.
//!
//! Half of such a row is a column, and walking a column misses the cache and the page tables at
//! every step. Many columns taken together share those misses, and threads can split them.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::{Entry, Layout, Matrix};
use crate::Result;
use crate::runtime::{Job, parallel};

/// Sources read side by side: they fill one cache line of a target.
const TILE: usize = 8;
/// About how many cells one thread fills at a time.
const SHARE: usize = 1 << 12;

/// Cells that several threads may fill at once.
#[derive(Clone, Copy)]
pub struct Cells<'a>(&'a [AtomicU64]);

impl<'a> Cells<'a> {
    pub fn new(cells: &'a mut [f64]) -> Self {
        const { assert!(align_of::<AtomicU64>() == align_of::<f64>()) };
        // SAFETY: the types have one size and alignment, any bits are valid in both, and the
        // exclusive borrow rules out every other access.
        Self(unsafe { &*(std::ptr::from_mut(cells) as *const [AtomicU64]) })
    }

    #[inline(always)]
    pub fn get(self, at: usize) -> f64 {
        f64::from_bits(self.0[at].load(Relaxed))
    }

    #[inline(always)]
    pub fn set(self, at: usize, value: f64) {
        self.0[at].store(value.to_bits(), Relaxed);
    }

    /// Writes `values` from `start` on.
    #[inline(always)]
    pub fn fill(self, start: usize, values: impl ExactSizeIterator<Item = f64>) {
        for (cell, value) in self.0[start..][..values.len()].iter().zip(values) {
            cell.store(value.to_bits(), Relaxed);
        }
    }
}

/// A row to fill: where its cells start, and the positions that it lacks.
pub struct Target {
    pub start: usize,
    pub missing: Range<usize>,
}

/// Fills in the targets from `sources`, each given with its position, in ascending order.
/// `read` takes a source and the index of a target.
pub fn transpose<Source: Copy + Sync>(
    cells: Cells,
    targets: &[Target],
    sources: &[(usize, Source)],
    read: impl Fn(Source, usize) -> f64 + Sync,
    job: &Job,
) -> Result<()> {
    let share = (SHARE / targets.len().max(1)).max(8 * TILE).next_multiple_of(TILE);
    parallel::for_each(sources.chunks(share), |sources| {
        for tile in sources.chunks(TILE) {
            let (first, last) = (tile[0].0, tile[tile.len() - 1].0);
            for (index, Target { start, missing }) in targets.iter().enumerate() {
                match <&[_; TILE]>::try_from(tile) {
                    _ if last < missing.start || first >= missing.end => {}
                    Ok(tile) if missing.start <= first && last < missing.end => {
                        for &(position, source) in tile {
                            cells.set(start + position, read(source, index));
                        }
                    }
                    _ => {
                        for &(position, source) in tile.iter().filter(|s| missing.contains(&s.0)) {
                            cells.set(start + position, read(source, index));
                        }
                    }
                }
            }
        }
        job.check()
    })
}

/// The rows to read from a matrix.
pub struct Gather<'a> {
    /// Each row's point and where its cells start, in ascending order of points.
    pub rows: &'a [(u32, usize)],
    /// The point at each position of a row, in ascending order. The rows' points are among them.
    pub columns: &'a [u32],
    /// Whether a column is still wanted. One that is not may be left as it is.
    pub is_wanted: &'a dyn Fn(u32) -> bool,
}

impl Gather<'_> {
    /// Writes `convert` of each entry, and 0 on the diagonal. The matrix must not be lopsided.
    pub fn run<T: Entry>(
        &self,
        matrix: &Matrix,
        entries: &[T],
        convert: impl Fn(T) -> f64 + Sync,
        cells: Cells,
        job: &Job,
    ) -> Result<()> {
        let Self { rows, columns, is_wanted } = *self;
        // The pair (i, j) is at `origin(i) + j − 1`, for `j > i` or in a square matrix.
        let origin = |i: u32| matrix.upper_row(i as usize).start - i as usize;
        let position = |point: u32| columns.partition_point(|&column| column < point);
        let is_condensed = matrix.layout() == Layout::Condensed;
        parallel::for_each(rows.chunks(SHARE.div_ceil(columns.len())), |rows| {
            for &(point, start) in rows {
                let first = if is_condensed { position(point) + 1 } else { 0 };
                let origin = origin(point);
                let read = |&j: &u32| convert(entries[origin + j as usize - 1]);
                cells.fill(start + first, columns[first..].iter().map(read));
                cells.set(start + position(point), 0.0);
            }
            job.check()
        })?;
        let (Some(&(last, _)), true) = (rows.last(), is_condensed) else { return Ok(()) };
        let targets: Vec<Target> = rows
            .iter()
            .map(|&(point, start)| Target { start, missing: 0..position(point) })
            .collect();
        let mut sources = vec![(0, 0); position(last)];
        let mut count = 0;
        for (position, &column) in columns[..sources.len()].iter().enumerate() {
            sources[count] = (position, origin(column));
            count += usize::from(is_wanted(column));
        }
        let read =
            |origin: usize, index: usize| convert(entries[origin + rows[index].0 as usize - 1]);
        transpose(cells, &targets, &sources[..count], read, job)
    }
}
