//! The totals of a matrix's leaves as a full square, in blocks of eight by eight and their mirrors.

use fearless_simd::{f64x8, prelude::*};

use super::linkage::Linkage;
use crate::space::matrix::{Entry, Matrix};
use crate::space::points::unrolled;
use crate::{vectorized, with_entries};

/// Calls `store` with a row, the number of a vector in it, and its totals. The side is rounded up to
/// a multiple of eight, with arbitrary totals past the last point.
#[inline]
pub fn fill_square(
    matrix: &Matrix,
    linkage: Linkage,
    mut store: impl FnMut(usize, usize, [f64; 8]),
) {
    with_entries!(matrix.entries(), entries => {
        vectorized!(simd => fill(simd, matrix, entries, linkage, &mut store));
    });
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
    linkage: Linkage,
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
                let mut totals = [0.0; 8];
                let entries = window(entries, origins[r].wrapping_add(8 * left), &mut spare);
                for lane in 0..8 {
                    totals[lane] = linkage.leaf_total(entries[lane]);
                }
                block[r] = f64x8::load_array(simd, totals);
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
