//! Reading whole rows from storage that holds only one triangle.
//!
//! Half of such a row is a column, and walking a column misses the cache and the page tables at
//! every step. Many columns taken together share those misses, and threads can split them.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::{Entry, Layout, Matrix};
use crate::Result;
use crate::runtime::simd::{STREAM_AHEAD, prefetch};
use crate::runtime::{Job, parallel};

/// Sources read side by side, and how many targets ahead their cache lines are asked for. Each read
/// then takes 2.5 ns, against 15 ns unaided (the `matrix` benchmarks).
const TILE: usize = 32;
const AHEAD: usize = 6;
/// About how many cells one thread fills at a time.
const SHARE: usize = 1 << 14;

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
    pub fn at(self, at: usize) -> &'a AtomicU64 {
        &self.0[at]
    }

    #[inline(always)]
    pub fn read(cell: &AtomicU64) -> f64 {
        f64::from_bits(cell.load(Relaxed))
    }

    #[inline(always)]
    pub fn set(self, at: usize, value: f64) {
        self.0[at].store(value.to_bits(), Relaxed);
    }

    /// Reads the cells from `start` on, and asks for those that are `ahead` of them.
    #[inline(always)]
    pub fn copy_to(self, start: usize, out: &mut [f64], ahead: usize) {
        let cells = &self.0[start..][..out.len()];
        cells.chunks(8).for_each(|line| prefetch(line.as_ptr().wrapping_add(ahead)));
        out.iter_mut().zip(cells).for_each(|(value, cell)| *value = Self::read(cell));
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
/// `locate` takes a source and the index of a target, and `read` takes what it has found.
pub fn transpose<'a, 's, Source: Copy + Sync, Stored: 'a>(
    cells: Cells,
    targets: &[Target],
    sources: &'s [(usize, Source)],
    locate: impl Fn(Source, usize) -> &'a Stored + Sync,
    read: impl Fn(&Stored) -> f64 + Sync,
    job: &Job,
) -> Result<()> {
    let share = (SHARE / targets.len().max(1)).max(1).next_multiple_of(TILE);
    parallel::for_each(sources.chunks(share), |sources| {
        // The pieces whose cache lines are on their way: where each goes, and what it is read from.
        let mut pieces = [(0, &sources[..0]); AHEAD];
        let mut found = [[None; TILE]; AHEAD];
        let mut turn = 0;
        let mut advance = |index: usize, start: usize, next: &'s [(usize, Source)]| {
            let (found, (to, piece)) = (&mut found[turn], pieces[turn]);
            for (&(position, _), stored) in piece.iter().zip(&*found) {
                cells.set(to + position, stored.map_or(0.0, &read));
            }
            for (&(_, source), stored) in next.iter().zip(found) {
                prefetch(*stored.insert(locate(source, index)));
            }
            if let (Some(first), Some(last)) = (next.first(), next.last()) {
                for position in (first.0..last.0 + 8).step_by(8).take(TILE) {
                    prefetch(cells.0.as_ptr().wrapping_add(start + position));
                }
            }
            (pieces[turn], turn) = ((start, next), (turn + 1) % AHEAD);
        };
        for tile in sources.chunks(TILE) {
            let (first, last) = (tile[0].0, tile[tile.len() - 1].0);
            for (index, Target { start, missing }) in targets.iter().enumerate() {
                let before = |end: usize| tile.partition_point(|source| source.0 < end);
                if missing.start <= first && last < missing.end {
                    advance(index, *start, tile);
                } else if missing.start <= last && first < missing.end {
                    advance(index, *start, &tile[before(missing.start)..before(missing.end)]);
                }
            }
        }
        (0..AHEAD).for_each(|_| advance(0, 0, &[]));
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
                let read = |&j: &u32| {
                    let entry = &entries[origin + j as usize - 1];
                    prefetch(std::ptr::from_ref(entry).wrapping_add(STREAM_AHEAD));
                    convert(*entry)
                };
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
        let locate = |origin: usize, index: usize| &entries[origin + rows[index].0 as usize - 1];
        transpose(cells, &targets, &sources[..count], locate, |&entry| convert(entry), job)
    }
}
