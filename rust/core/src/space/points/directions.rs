//! Rows as unit vectors, for cosine and correlation.
//!
//! A row is first divided by its largest value. That cannot overflow, and it gives rows that are
//! exact multiples of one another the same bits, so that they are at distance 0.

use super::Table;
use super::terms::Lanes;
use crate::runtime::{Job, parallel};
use crate::{Error, Result, vectorized};

/// Cells handled between two looks at the job.
const CHUNK: usize = 1 << 15;

/// How to turn one row into a unit vector.
#[derive(Debug, Clone, Copy, Default)]
pub struct Direction {
    /// Subtracted first, so that a large offset costs no digits.
    origin: f64,
    largest: f64,
    mean: f64,
    inverse_length: f64,
}

impl Direction {
    /// One for each row. `are_centred` asks for correlation.
    pub fn of_rows(table: &Table, are_centred: bool, job: &Job) -> Result<Vec<Self>> {
        let d = table.n_columns();
        let mut directions = vec![Self::default(); table.n_rows()];
        let rows_at_once = CHUNK.div_ceil(d);
        let chunks = directions.chunks_mut(rows_at_once).zip((0..).step_by(rows_at_once));
        parallel::for_each(chunks, |(directions, first)| {
            let mut values = vec![0.0; d];
            for (row, direction) in (first..).zip(directions) {
                table.gather(&[row as u32], &mut values);
                *direction = vectorized!(Self::of(&mut values, are_centred));
                if direction.largest == 0.0 {
                    let cause = match are_centred {
                        true => "is constant, so it has no correlation with any other",
                        false => "is all zeros, so it has no cosine distance to any other",
                    };
                    return Err(Error::at_rows(format!("row {row} {cause}"), [row]));
                }
            }
            job.check()
        })?;
        Ok(directions)
    }

    #[inline(always)]
    fn of(values: &mut [f64], is_centred: bool) -> Self {
        let origin = if is_centred { values[0] } else { 0.0 };
        let largest = reduce(values, |value| (value - origin).abs(), f64::larger);
        values.iter_mut().for_each(|value| *value = (*value - origin) / largest);
        let sum = if is_centred { reduce(values, |value| value, |a, b| a + b) } else { 0.0 };
        let mean = sum / values.len() as f64;
        let squares = reduce(values, |value| (value - mean) * (value - mean), |a, b| a + b);
        Self { origin, largest, mean, inverse_length: squares.sqrt().recip() }
    }

    #[inline(always)]
    pub fn apply(self, values: &mut [f64]) {
        for value in values {
            *value = ((*value - self.origin) / self.largest - self.mean) * self.inverse_length;
        }
    }
}

/// Combines terms in eight interleaved chains: a fixed order that vectors can follow.
#[inline(always)]
fn reduce(values: &[f64], term: impl Fn(f64) -> f64, combine: impl Fn(f64, f64) -> f64) -> f64 {
    let (chunks, rest) = values.as_chunks::<8>();
    let mut chains = [0.0; 8];
    for chunk in chunks {
        for (chain, &value) in chains.iter_mut().zip(chunk) {
            *chain = combine(*chain, term(value));
        }
    }
    chains.into_iter().chain(rest.iter().map(|&value| term(value))).fold(0.0, combine)
}
