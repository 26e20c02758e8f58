//! Distances between rows of a few columns, written straight to their place.
//!
//! Such distances cost less than copying them out of a tile, and all the rows fit in the cache.

use std::ops::Range;

use fearless_simd::f64x8;
use fearless_simd::prelude::*;

use super::formulas::{Formula, Hamming};
use super::reals::with_formula;
use super::strips::unrolled;
use super::{Metric, Points, Reals};
use crate::runtime::Job;
use crate::{Result, vectorized};

/// With more, tiles win by loading each value once for eight rows ("pdist, cityblock").
const MAX_COLUMNS: usize = 7;
const LANES: usize = 8;
/// Vectors in a long step.
const VECTORS: usize = 4;

pub struct ShortRows<'a> {
    /// None for the Hamming distance, whose bit planes would be mostly empty.
    reals: Option<&'a Reals<'a>>,
    n_columns: usize,
    /// Column after column, each padded by a vector.
    columns: Vec<f64>,
    stride: usize,
}

impl<'a> ShortRows<'a> {
    /// None unless the rows are short and no distance needs a second look.
    pub fn new(points: &'a Points, rows: &[u32]) -> Option<Self> {
        let (table, reals) = (points.table(), points.reals());
        let (d, stride) = (table.n_columns(), rows.len() + LANES);
        let counts_floats = points.metric() == Some(Metric::HAMMING) && table.holds_floats();
        if d > MAX_COLUMNS || !reals.map_or(counts_floats, |reals| !reals.is_extreme()) {
            return None;
        }
        let mut values = vec![0.0; rows.len() * d];
        match reals {
            Some(reals) => reals.load(rows, &mut values),
            None => table.gather(rows, &mut values),
        }
        let mut columns = vec![0.0; d * stride];
        for (i, row) in values.chunks_exact(d).enumerate() {
            for k in 0..d {
                columns[k * stride + i] = row[k];
            }
        }
        Some(Self { reals, n_columns: d, columns, stride })
    }

    /// Writes the distances from each row of a band to all the rows after it.
    pub fn fill(&self, band: Range<usize>, out: &mut [f64], job: &Job) -> Result<()> {
        match self.reals {
            Some(reals) => with_formula!(reals, formula => self.fill_by(formula, band, out, job)),
            None => self.fill_by(Hamming(self.n_columns as f64), band, out, job),
        }
    }

    #[inline(never)]
    fn fill_by(
        &self,
        formula: impl Formula,
        band: Range<usize>,
        mut out: &mut [f64],
        job: &Job,
    ) -> Result<()> {
        vectorized!(simd => {
            for i in band.clone() {
                let len = self.stride - LANES - i - 1;
                let offset = out.as_ptr().addr() / size_of::<f64>();
                let mut at = 0;
                while at < len {
                    // Long steps store whole cache lines. A short one may run on into the next row.
                    let (first, misfit) = (i + 1 + at, (at + offset) % LANES);
                    let is_long = len - at >= LANES * VECTORS;
                    if is_long && misfit == 0 {
                        self.step::<_, VECTORS>(simd, formula, i, first, &mut out[at..]);
                        at += LANES * VECTORS;
                        continue;
                    }
                    let mut distances = [0.0; LANES];
                    self.step::<_, 1>(simd, formula, i, first, &mut distances);
                    match out[at..].first_chunk_mut() {
                        Some(lanes) => *lanes = distances,
                        None => out[at..len].copy_from_slice(&distances[..len - at]),
                    }
                    at += if len - at > 2 * LANES * VECTORS { LANES - misfit } else { LANES };
                }
                out = &mut std::mem::take(&mut out)[len..];
                job.check()?;
            }
            Ok(())
        })
    }

    #[inline(always)]
    fn step<S: Simd, const N: usize>(
        &self,
        simd: S,
        formula: impl Formula,
        i: usize,
        first: usize,
        out: &mut [f64],
    ) {
        let mut sums = [[f64x8::splat(simd, 0.0); 2]; N];
        for k in 0..self.n_columns {
            let own = f64x8::splat(simd, self.columns[k * self.stride + i]);
            let others = &self.columns[k * self.stride + first..][..LANES * N];
            unrolled!(v < N => {
                let others = f64x8::from_slice(simd, &others[LANES * v..][..LANES]);
                sums[v] = formula.add(sums[v], own, others);
            });
        }
        unrolled!(v < N => formula.distance(sums[v]).store_slice(&mut out[LANES * v..][..LANES]));
    }
}
