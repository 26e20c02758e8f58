//! A small matrix as a full square, written in blocks of eight by eight and their mirrors.

use fearless_simd::{f64x8, prelude::*};

use super::{Entry, Matrix};
use crate::runtime::Lines;
use crate::space::points::unrolled;
use crate::{Result, vectorized, with_entries};

impl Matrix<'_> {
    /// Calls `store` with a row, the number of a vector in it, and `convert` of its widened entries.
    /// The side is rounded up to a multiple of eight, with arbitrary cells past the last point. The
    /// matrix must not be lopsided.
    #[inline]
    pub fn fill_square(
        &self,
        convert: impl Fn(f64) -> f64,
        mut store: impl FnMut(usize, usize, [f64; 8]),
    ) {
        with_entries!(self.entries, entries => {
            vectorized!(simd => fill(simd, self, entries, &convert, &mut store));
        });
    }

    /// The same in new memory, and the distance between its rows.
    pub fn square(&self, convert: impl Fn(f64) -> f64) -> Result<(Lines, usize)> {
        // An odd number of cache lines, so that a column spreads over the whole cache.
        let lines = self.n.div_ceil(8) | usize::from(self.n > 56);
        let mut cells = Lines::zeroed(self.n.next_multiple_of(8) * 8 * lines, "a square matrix")?;
        let vectors = cells.as_chunks_mut().0;
        self.fill_square(
            convert,
            #[inline(always)]
            |row, at, vector| vectors[row * lines + at] = vector,
        );
        Ok((cells, 8 * lines))
    }
}

/// Eight entries from `start` on, with zeros where that lies outside. `start` may have wrapped round.
#[inline(always)]
fn window<'a, T: Entry>(entries: &'a [T], start: usize, spare: &'a mut [T; 8]) -> &'a [T; 8] {
    match entries.get(start..).and_then(<[T]>::first_chunk) {
        Some(window) => window,
        None => {
            for (k, entry) in spare.iter_mut().enumerate() {
                *entry = entries.get(start.wrapping_add(k)).copied().unwrap_or_default();
            }
            spare
        }
    }
}

/// Doing this three times transposes a block.
#[inline(always)]
fn interleaved<S: Simd>(block: [f64x8<S>; 8]) -> [f64x8<S>; 8] {
    let mut next = block;
    unrolled!(r < 4 => {
        (next[2 * r], next[2 * r + 1]) = (block[r].zip_low(block[r + 4]), block[r].zip_high(block[r + 4]));
    });
    next
}

#[inline(always)]
fn fill<S: Simd, T: Entry>(
    simd: S,
    matrix: &Matrix,
    entries: &[T],
    convert: &impl Fn(f64) -> f64,
    store: &mut impl FnMut(usize, usize, [f64; 8]),
) {
    let n = matrix.n_points();
    let (zero, mut spare) = (f64x8::splat(simd, 0.0), [T::default(); 8]);
    let lanes = f64x8::load_array(simd, [0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0]);
    for top in 0..n.div_ceil(8) {
        // Where each row's column 0 would be, were all of the row stored.
        let origins: [usize; 8] = std::array::from_fn(|r| {
            let i = (8 * top + r).min(n - 1);
            matrix.upper_row(i).start.wrapping_sub(i + 1)
        });
        for left in top..n.div_ceil(8) {
            let mut block = [zero; 8];
            unrolled!(r < 8 => {
                let mut cells = [0.0; 8];
                let entries = window(entries, origins[r].wrapping_add(8 * left), &mut spare);
                for lane in 0..8 {
                    cells[lane] = convert(entries[lane].widen());
                }
                block[r] = f64x8::load_array(simd, cells);
                if left == top {
                    block[r] = lanes.simd_gt(r as f64).select(block[r], zero);
                }
            });
            let mut mirror = interleaved(interleaved(interleaved(block)));
            unrolled!(r < 8 => {
                if left == top {
                    mirror[r] += block[r];
                }
                store(8 * top + r, left, block[r].to_array());
                store(8 * left + r, top, mirror[r].to_array());
            });
        }
    }
}
