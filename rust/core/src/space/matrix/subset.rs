//! Chosen entries of a matrix, and new matrices made of them.

use std::hint::select_unpredictable;

use super::{Entries, Entry, Layout, Matrix, condensed_rows, pair_count};
use crate::runtime::{Buffer, Job, parallel};
use crate::{Result, with_entries};

/// Rows that one thread fills at a time: a cache line of each row of a lower triangle, or more.
const BAND: usize = 32;

fn by_bands(
    n: usize,
    job: &Job,
    fill: impl Fn(&mut [(usize, &mut [f64])]) + Sync,
) -> Result<Buffer<f64>> {
    let mut distances =
        Buffer::zeroed(pair_count(n), format_args!("the distance matrix of {n} rows"))?;
    let mut rows: Vec<_> = condensed_rows(&mut distances, n).collect();
    parallel::for_each(rows.chunks_mut(BAND), |band| {
        fill(band);
        job.check()
    })?;
    Ok(distances)
}

/// The condensed distances of `n` points. `fill` writes the pairs `(i, i + 1..n)`.
pub fn condensed_from(
    n: usize,
    job: &Job,
    fill: impl Fn(usize, &mut [f64]) + Sync,
) -> Result<Buffer<f64>> {
    by_bands(n, job, |band| band.iter_mut().for_each(|(i, row)| fill(*i, row)))
}

impl<'a> Matrix<'a> {
    /// For condensed distances that this crate computed.
    pub fn condensed(distances: &'a [f64]) -> Result<Self> {
        Self::trusted(Entries::F64(distances), Layout::Condensed)
    }

    /// Writes the distances from `row` to `columns`, with no branch to hold the cache misses up.
    pub fn look_up(&self, row: u32, columns: &[u32], out: &mut [f64]) {
        let (i, cells) = (row as usize, out.iter_mut().zip(columns));
        if self.is_lopsided || self.divisor() != 1.0 || self.n == 1 {
            return cells.for_each(|(cell, &j)| *cell = self.get(i, j as usize));
        }
        with_entries!(self.entries, entries => for (cell, &j) in cells {
            let j = j as usize;
            let place = if self.layout == Layout::Condensed { self.place(i, j) } else { i * self.n + j };
            *cell = select_unpredictable(i == j, 0.0, entries[place.min(entries.len() - 1)].widen());
        });
    }

    /// The condensed distances among some of the points.
    pub fn among(&self, rows: &[u32], job: &Job) -> Result<Buffer<f64>> {
        condensed_from(rows.len(), job, |i, out| self.look_up(rows[i], &rows[i + 1..], out))
    }

    pub fn to_condensed(&self, job: &Job) -> Result<Buffer<f64>> {
        if !self.is_lopsided {
            return condensed_from(self.n, job, |i, out| self.row(i, i + 1, out));
        }
        by_bands(self.n, job, |band| {
            for j in band[0].0..self.n {
                for (i, row) in band.iter_mut().take_while(|(i, _)| *i < j) {
                    row[j - *i - 1] = self.get(*i, j);
                }
            }
        })
    }

    /// Runs `work` on this matrix, or on a symmetric copy if it is lopsided.
    pub fn with_symmetric<T>(
        &self,
        job: &Job,
        work: impl FnOnce(&Matrix) -> Result<T>,
    ) -> Result<T> {
        if self.is_lopsided {
            work(&Matrix::condensed(&self.to_condensed(job)?)?)
        } else {
            work(self)
        }
    }
}
