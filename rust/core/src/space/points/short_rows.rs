//! Distances between rows of a few columns, written straight to their place.
//!
//! Such distances cost less than copying them out of a tile, and all the rows fit in the cache.

use fearless_simd::f64x8;
use fearless_simd::prelude::*;

use super::Reals;
use super::formulas::Formula;
use super::reals::with_formula;
use super::strips::unrolled;
use crate::vectorized;

/// With more, tiles win by loading each value once for eight rows ("pdist, cityblock").
const MAX_COLUMNS: usize = 7;
const VECTORS: usize = 4;
/// Distances per step.
const STEP: usize = 8 * VECTORS;

pub struct ShortRows<'a> {
    reals: &'a Reals<'a>,
    /// Column after column, each padded by a step.
    columns: Vec<f64>,
    stride: usize,
}

impl<'a> ShortRows<'a> {
    /// None unless the rows are short and no distance needs a second look.
    pub fn new(reals: &'a Reals, rows: &[u32]) -> Option<Self> {
        let (d, stride) = (reals.n_columns(), rows.len() + STEP);
        if d > MAX_COLUMNS || reals.is_extreme() || reals.uses_dot() {
            return None;
        }
        let mut values = vec![0.0; rows.len() * d];
        reals.load(rows, &mut values);
        let mut columns = vec![0.0; d * stride];
        for (i, row) in values.chunks(d).enumerate() {
            for k in 0..d {
                columns[k * stride + i] = row[k];
            }
        }
        Some(Self { reals, columns, stride })
    }

    /// Writes the distances from the `i`-th row to all those after it.
    pub fn after(&self, i: usize, out: &mut [f64]) {
        with_formula!(self.reals, formula => self.after_by(formula, i, out));
    }

    #[inline(never)]
    fn after_by(&self, formula: impl Formula, i: usize, out: &mut [f64]) {
        let mut spare = [0.0; STEP];
        let is_short = out.len() < STEP;
        let target = if is_short { &mut spare } else { &mut *out };
        // Steps overlap at both ends, so that those between them store whole cache lines.
        let (last, offset) = (target.len() - STEP, target.as_ptr().addr() / size_of::<f64>() % 8);
        vectorized!(simd => {
            let mut at = 0;
            loop {
                self.step(simd, formula, i, i + 1 + at, &mut target[at..at + STEP]);
                if at == last {
                    break;
                }
                at = last.min(at + STEP - (at + offset) % 8);
            }
        });
        if is_short {
            out.copy_from_slice(&spare[..out.len()]);
        }
    }

    #[inline(always)]
    fn step<S: Simd>(
        &self,
        simd: S,
        formula: impl Formula,
        i: usize,
        first: usize,
        out: &mut [f64],
    ) {
        let mut sums = [[f64x8::splat(simd, 0.0); 2]; VECTORS];
        for k in 0..self.reals.n_columns() {
            let own = f64x8::splat(simd, self.columns[k * self.stride + i]);
            let others = &self.columns[k * self.stride + first..][..STEP];
            unrolled!(v < VECTORS => {
                sums[v] = formula.add(sums[v], own, f64x8::from_slice(simd, &others[8 * v..][..8]));
            });
        }
        unrolled!(v < VECTORS => formula.distance(sums[v]).store_slice(&mut out[8 * v..][..8]));
    }
}
