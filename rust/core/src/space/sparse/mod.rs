//! Sparse observations, such as TF-IDF, under the cosine, Euclidean or Jaccard distance.
//!
//! Each distance comes from a dot product, summed over the shared columns in ascending order, so it
//! has the same bits from either side. Where that cancels, the pair is measured by its differences.
//! A pair costs about as much as the columns that it shares, and nothing is made dense.

mod csr;
mod index;

use std::cmp::Ordering;

pub use csr::Csr;

use self::index::Index;
use crate::runtime::{Buffer, Job};
use crate::settings::choose;
use crate::space::graph::sort::sort_by;
use crate::space::points::{Foreign, Points, RowMeasure, Table, Values};
use crate::{Error, Result};

/// A squared distance under this share of the two squared lengths has lost digits.
const CANCELLED: f64 = 1.0 / 64.0;
/// The most rows sorted between two looks at the job.
const ROWS_AT_ONCE: usize = 1 << 14;
/// More than sums of squares can err by, relatively.
const ROUNDING: f64 = 1e-7;
/// Squares of these sizes, and of their differences, are normal numbers with room to add.
const EUCLIDEAN_SIZES: std::ops::RangeInclusive<f64> = 1e-130..=1e130;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SparseMetric {
    Cosine,
    Euclidean,
    Jaccard,
}

impl SparseMetric {
    pub fn parse(name: &str) -> Result<Self> {
        let choices =
            [("cosine", Self::Cosine), ("euclidean", Self::Euclidean), ("jaccard", Self::Jaccard)];
        choose("metric for sparse observations", name, &choices)
    }
}

pub struct Features<'a> {
    csr: Csr<'a>,
    metric: SparseMetric,
    /// The values as they are multiplied: at length 1 for cosine, and all 1 for Jaccard.
    factors: Buffer<f64>,
    squared_lengths: Vec<f64>,
    ranks: Vec<u32>,
}

impl<'a> Features<'a> {
    /// No stored value may be 0.
    pub fn new(csr: Csr<'a>, metric: SparseMetric, job: &Job) -> Result<Self> {
        let mut factors = Buffer::zeroed(csr.values().len(), "the sparse observations")?;
        let mut squared_lengths = Vec::with_capacity(csr.n_rows());
        for row in 0..csr.n_rows() {
            check_row(&csr, row, metric)?;
            let factors = &mut factors[csr.span(row)];
            factors.copy_from_slice(csr.row(row).1);
            match metric {
                SparseMetric::Cosine => normalise(factors),
                SparseMetric::Euclidean => {}
                SparseMetric::Jaccard => factors.fill(1.0),
            }
            squared_lengths.push(squared_length(factors));
            job.check()?;
        }
        Ok(Self { ranks: content_ranks(&csr, job)?, csr, metric, factors, squared_lengths })
    }

    pub fn metric(&self) -> SparseMetric {
        self.metric
    }

    /// The rows as every engine takes them. Their ranks stand in for their content.
    pub fn points(&self) -> Result<Points<'_>> {
        Ok(Points::foreign(Table::new(Values::U32(&self.ranks), self.ranks.len(), 1)?, self))
    }

    /// The rows as they are multiplied.
    pub fn factors(&self) -> Csr<'_> {
        self.csr.with_values(&self.factors)
    }

    /// The most of a row's squared factors that can lie in columns which a row within `reach` lacks.
    pub fn unshared_within(&self, row: u32, reach: f64) -> f64 {
        let length = self.squared_lengths[row as usize];
        let rounding = ROUNDING * length;
        rounding
            + match self.metric {
                SparseMetric::Cosine => 1.0 - (1.0 - reach.min(1.0)).powi(2),
                SparseMetric::Euclidean => reach * reach,
                SparseMetric::Jaccard => reach * length,
            }
    }

    /// With the bits that a panel gives it.
    pub fn distance(&self, a: u32, b: u32) -> f64 {
        let [(columns_a, of_a), (columns_b, of_b)] =
            [a, b].map(|row| self.factors().row(row as usize));
        let (mut i, mut j, mut dot) = (0, 0, [0.0]);
        while let (Some(x), Some(y)) = (columns_a.get(i), columns_b.get(j)) {
            dot[0] += std::hint::select_unpredictable(x == y, of_a[i] * of_b[j], 0.0);
            (i, j) = (i + usize::from(x <= y), j + usize::from(y <= x));
        }
        self.finish(a, &[b], &[self.squared_lengths[b as usize]], &mut dot);
        dot[0]
    }

    /// Turns the dot products of `row` with `others` into distances.
    fn finish(&self, row: u32, others: &[u32], lengths: &[f64], dots: &mut [f64]) {
        let own = self.squared_lengths[row as usize];
        if self.metric == SparseMetric::Jaccard {
            for (shared, other) in dots.iter_mut().zip(lengths) {
                let union = own + other - *shared;
                *shared = (union - *shared) / union.max(1.0);
            }
            return;
        }
        let is_cosine = self.metric == SparseMetric::Cosine;
        for ((cell, length), &other) in dots.iter_mut().zip(lengths).zip(others) {
            let lengths = if is_cosine { 2.0 } else { own + length };
            *cell = lengths - 2.0 * *cell;
            if *cell < CANCELLED * lengths {
                let pairs = aligned(self.factors(), row, other);
                *cell = pairs.fold(0.0, |sum, (a, b)| sum + (a - b) * (a - b));
            }
        }
        match is_cosine {
            true => dots.iter_mut().for_each(|square| *square = (0.5 * *square).min(2.0)),
            false => dots.iter_mut().for_each(|square| *square = square.sqrt()),
        }
    }
}

impl Foreign for Features<'_> {
    fn features(&self) -> Option<&Features<'_>> {
        Some(self)
    }

    fn panel<'a>(&'a self, points: &'a [u32]) -> RowMeasure<'a> {
        let index = Index::new(self.factors(), points);
        let lengths: Vec<f64> = points.iter().map(|&p| self.squared_lengths[p as usize]).collect();
        Box::new(move |row, out| {
            index.dots(self.factors().row(row as usize), out);
            self.finish(row, points, &lengths, out);
        })
    }
}

fn check_row(csr: &Csr, row: usize, metric: SparseMetric) -> Result<()> {
    if metric == SparseMetric::Cosine && csr.span(row).is_empty() {
        let cause = "is all zeros, so it has no cosine distance to any other";
        return Err(Error::at_rows(format!("row {row} {cause}"), [row]));
    }
    for (column, value) in csr.entries(row) {
        let cause = match metric {
            _ if !value.is_finite() => "but observations must be finite",
            SparseMetric::Euclidean if !EUCLIDEAN_SIZES.contains(&value.abs()) => {
                "whose square is beyond the range of float64: rescale the observations"
            }
            _ => continue,
        };
        let message = format!("row {row}, column {column} holds {value:?}, {cause}");
        return Err(Error::at_rows(message, [row]));
    }
    Ok(())
}

fn squared_length(values: &[f64]) -> f64 {
    values.iter().fold(0.0, |sum, value| sum + value * value)
}

/// Dividing by the largest first cannot overflow, and gives exact multiples the same bits.
fn normalise(values: &mut [f64]) {
    let largest = values.iter().fold(0.0, |largest, value| value.abs().max(largest));
    values.iter_mut().for_each(|value| *value /= largest);
    let length = squared_length(values).sqrt();
    values.iter_mut().for_each(|value| *value /= length);
}

/// The values of two rows, in each column that either has.
#[inline]
fn aligned(csr: Csr, a: u32, b: u32) -> impl Iterator<Item = (f64, f64)> {
    let [mut a, mut b] = [a, b].map(|row| csr.entries(row as usize).peekable());
    std::iter::from_fn(move || {
        let column = a.peek().into_iter().chain(b.peek()).map(|entry| entry.0).min()?;
        let value = |entry: Option<(u32, f64)>| entry.map_or(0.0, |entry| entry.1);
        Some((value(a.next_if(|e| e.0 == column)), value(b.next_if(|e| e.0 == column))))
    })
}

/// For each row, how many come before it in the lexicographic order of the dense form.
fn content_ranks(csr: &Csr, job: &Job) -> Result<Vec<u32>> {
    let order = |&a: &u32, &b: &u32| {
        let difference = aligned(*csr, a, b).find(|(a, b)| a != b);
        difference.map_or(Ordering::Equal, |(a, b)| a.total_cmp(&b))
    };
    let mut rows: Vec<u32> = (0..csr.n_rows() as u32).collect();
    sort_by(&mut rows, order, ROWS_AT_ONCE, job)?;
    let (mut ranks, mut before) = (vec![0; rows.len()], 0);
    for copies in rows.chunk_by(|a, b| order(a, b).is_eq()) {
        copies.iter().for_each(|&row| ranks[row as usize] = before);
        before += copies.len() as u32;
        job.check()?;
    }
    Ok(ranks)
}
