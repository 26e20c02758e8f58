//! Compressed sparse rows, read in place.
//!
//! Invariant of [`Csr::new`]: every row lies within the arrays, and its columns ascend strictly.

use std::ops::Range;

use crate::merges::{BYTES_PER_LEAF, check_leaf_count};
use crate::runtime::{Job, memory, parallel};
use crate::{Error, Result};

/// An entry as an edge, or in the index of its column.
const BYTES_PER_ENTRY: usize = 16;

/// About how many entries one thread takes at a time.
const RUN: usize = 1 << 15;

#[derive(Debug, Clone, Copy)]
pub struct Csr<'a> {
    starts: &'a [u64],
    columns: &'a [u32],
    values: &'a [f64],
}

impl<'a> Csr<'a> {
    pub fn new(
        starts: &'a [u64],
        columns: &'a [u32],
        values: &'a [f64],
        n_columns: usize,
        job: &Job,
    ) -> Result<Self> {
        check_leaf_count(starts.len().saturating_sub(1))?;
        let end = starts[starts.len() - 1] as usize;
        if !starts.is_sorted() || end > columns.len().min(values.len()) {
            return Err(Error::invalid("the sparse array is damaged: its indptr is out of order"));
        }
        let bytes = starts.len() * BYTES_PER_LEAF + end * BYTES_PER_ENTRY;
        memory::require(bytes, "a sparse array of this size")?;
        let csr = Self { starts, columns: &columns[..end], values: &values[..end] };
        parallel::for_each(csr.runs(), |mut rows| {
            let is_damaged = |&row: &usize| {
                let columns = csr.row(row).0;
                !columns.is_sorted_by(|a, b| a < b)
                    || columns.last().is_some_and(|&last| last as usize >= n_columns)
            };
            let Some(row) = rows.find(is_damaged) else { return job.check() };
            let fault = "has indices that are out of range or out of order";
            Err(Error::at_rows(format!("the sparse array is damaged: row {row} {fault}"), [row]))
        })?;
        Ok(csr)
    }

    pub fn n_rows(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn values(&self) -> &'a [f64] {
        self.values
    }

    /// Where a row is among the values.
    #[inline]
    pub fn span(&self, row: usize) -> Range<usize> {
        self.starts[row] as usize..self.starts[row + 1] as usize
    }

    #[inline]
    pub fn row(&self, row: usize) -> (&'a [u32], &'a [f64]) {
        (&self.columns[self.span(row)], &self.values[self.span(row)])
    }

    /// A row's columns, each with its value.
    #[inline]
    pub fn entries(&self, row: usize) -> impl Iterator<Item = (u32, f64)> + use<'a> {
        let (columns, values) = self.row(row);
        columns.iter().copied().zip(values.iter().copied())
    }

    #[inline]
    pub fn get(&self, row: usize, column: u32) -> Option<f64> {
        let (columns, values) = self.row(row);
        columns.binary_search(&column).ok().map(|at| values[at])
    }

    /// The same pattern with other values.
    pub(super) fn with_values<'b>(&self, values: &'b [f64]) -> Csr<'b>
    where
        'a: 'b,
    {
        Csr { values, ..*self }
    }

    /// All rows, in runs of about equal work.
    pub fn runs(&self) -> Vec<Range<usize>> {
        let (mut runs, mut first) = (Vec::new(), 0);
        while first < self.n_rows() {
            let later = &self.starts[first..self.n_rows().min(first + RUN)];
            let count = later.partition_point(|&start| start < later[0] + RUN as u64);
            runs.push(first..first + count);
            first += count;
        }
        runs
    }
}
