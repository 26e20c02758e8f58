//! Distances among a few rows, of any length, a stretch of columns at a time.
//!
//! Every pair's sums wait in the cache between stretches, so each value is read once and no row is
//! copied whole. They still run from left to right, as in a tile.

use bytemuck::Zeroable;
use fearless_simd::f64x8;
use fearless_simd::prelude::*;

use super::Reals;
use super::formulas::{Formula, HalfChord};
use super::reals::{CANCELLED, with_formula};
use super::strips::unrolled;
use crate::runtime::{Job, Line};
use crate::space::matrix::{condensed_rows, pair_count};
use crate::{Result, vectorized};

/// With more, tiles win by using every thread ("pdist, euclidean, 20 × 100,000").
pub const MAX_ROWS: usize = 64;
const STRETCH: usize = 64;
const LANES: usize = 8;

/// Writes the distances among `rows`, none of which may need [mending](Reals::mend).
pub fn fill(reals: &Reals, rows: &[u32], out: &mut [f64], job: &Job) -> Result<()> {
    with_formula!(reals, formula => fill_by(formula, reals, rows, out, job))?;
    if reals.uses_dot() && out.iter().any(|&rough| rough < CANCELLED) {
        let mut chords = vec![0.0; pair_count(rows.len())];
        fill_by(HalfChord, reals, rows, &mut chords, job)?;
        for (rough, chord) in out.iter_mut().zip(chords) {
            *rough = if *rough < CANCELLED { chord } else { *rough };
        }
    }
    Ok(())
}

#[inline(never)]
fn fill_by(
    formula: impl Formula,
    reals: &Reals,
    rows: &[u32],
    out: &mut [f64],
    job: &Job,
) -> Result<()> {
    let (n, d) = (rows.len(), reals.n_columns());
    let n_strips = n.div_ceil(LANES);
    let mut values = vec![0.0; n_strips * LANES * d.min(STRETCH)];
    let mut strip = [Line::zeroed(); STRETCH];
    // For each strip, the sums of every row up to its last.
    let mut sums = vec![[[[0.0; LANES]; 2]; LANES]; pair_count(n_strips + 1)];
    for start in (0..d).step_by(STRETCH) {
        let len = STRETCH.min(d - start);
        reals.load_columns(rows, start..start + len, &mut values);
        vectorized!(simd => for right in 0..n_strips {
            let (strip, block) = (&mut strip[..len], |at: usize| &values[at * LANES * len..]);
            for lane in 0..LANES {
                for (line, &value) in strip.iter_mut().zip(&block(right)[lane * len..][..len]) {
                    line.cells_mut()[lane] = value;
                }
            }
            for top in 0..=right {
                add(simd, formula, block(top), strip, &mut sums[pair_count(right + 1) + top]);
            }
        });
        job.check()?;
    }
    vectorized!(simd => for (i, out) in condensed_rows(out, n) {
        let mut row = [[0.0; LANES]; MAX_ROWS / LANES];
        for right in i / LANES..n_strips {
            let [first, second] = &sums[pair_count(right + 1) + i / LANES][i % LANES];
            let sums = [f64x8::load_array_ref(simd, first), f64x8::load_array_ref(simd, second)];
            formula.distance(sums).store_array(&mut row[right]);
        }
        out.copy_from_slice(&row.as_flattened()[i + 1..n]);
    });
    Ok(())
}

/// Advances the sums of eight rows, which follow one another in `values`, with a strip.
#[inline(always)]
fn add<S: Simd>(
    simd: S,
    formula: impl Formula,
    values: &[f64],
    strip: &[Line],
    stored: &mut [[[f64; LANES]; 2]; LANES],
) {
    let (len, mut rows) = (strip.len(), [values; LANES]);
    let mut sums = [[f64x8::splat(simd, 0.0); 2]; LANES];
    unrolled!(r < LANES => {
        rows[r] = &values[r * len..][..len];
        unrolled!(s < 2 => sums[r][s] = f64x8::load_array_ref(simd, &stored[r][s]));
    });
    for k in 0..len {
        let others = f64x8::from_slice(simd, strip[k].cells());
        unrolled!(r < LANES => sums[r] = formula.add(sums[r], f64x8::splat(simd, rows[r][k]), others));
    }
    unrolled!(r < LANES => unrolled!(s < 2 => sums[r][s].store_array(&mut stored[r][s])));
}
