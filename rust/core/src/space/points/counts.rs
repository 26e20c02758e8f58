//! The tile kernels that count differing columns in [`Planes`](super::planes::Planes).

use fearless_simd::prelude::*;
use fearless_simd::{f64x8, u64x8};

use super::lanes::TWO_TO_52;
use super::strips::{Block, Kernel, unrolled};
use crate::runtime::Line;

/// Counts the differing bits in the first so many words.
#[derive(Clone, Copy)]
pub struct DifferingBits(pub usize);

impl Kernel for DifferingBits {
    type Cell = u64;

    #[inline(always)]
    fn block<S: Simd, const R: usize, const C: usize>(
        self,
        simd: S,
        rows: [&[u64]; R],
        strips: [&[Line]; C],
        out: Block,
    ) {
        let mut counts = [[u64x8::splat(simd, 0); C]; R];
        for k in 0..self.0.min(rows[0].len()) {
            let columns = columns(simd, strips, k);
            unrolled!(r < R => unrolled!(c < C => {
                counts[r][c] += (columns[c] ^ rows[r][k]).count_ones();
            }));
        }
        store(counts, out);
    }
}

/// Counts the columns in which any plane differs; if `MASKED`, only those present in both rows.
#[derive(Clone, Copy)]
pub struct DifferingCodes<'a, const MASKED: bool> {
    pub presence_words: usize,
    pub group_planes: &'a [u8],
}

impl<const MASKED: bool> Kernel for DifferingCodes<'_, MASKED> {
    type Cell = u64;

    #[inline(always)]
    fn block<S: Simd, const R: usize, const C: usize>(
        self,
        simd: S,
        rows: [&[u64]; R],
        strips: [&[Line]; C],
        out: Block,
    ) {
        let zeros = [[u64x8::splat(simd, 0); C]; R];
        let mut counts = zeros;
        let mut start = self.presence_words;
        for (group, &planes) in self.group_planes.iter().enumerate() {
            let end = start + usize::from(planes);
            let mut differing = zeros;
            for k in start..end.min(rows[0].len()) {
                let columns = columns(simd, strips, k);
                unrolled!(r < R => unrolled!(c < C => differing[r][c] |= columns[c] ^ rows[r][k]));
            }
            if MASKED {
                let present = columns(simd, strips, group);
                unrolled!(r < R => unrolled!(c < C => differing[r][c] &= present[c] & rows[r][group]));
            }
            unrolled!(r < R => unrolled!(c < C => counts[r][c] += differing[r][c].count_ones()));
            start = end;
        }
        store(counts, out);
    }
}

#[inline(always)]
fn columns<S: Simd, const C: usize>(simd: S, strips: [&[Line]; C], k: usize) -> [u64x8<S>; C] {
    let mut columns = [u64x8::splat(simd, 0); C];
    unrolled!(c < C => columns[c] = u64x8::from_slice(simd, strips[c][k].cells()));
    columns
}

/// Writes counts as float64.
#[inline(always)]
fn store<S: Simd, const R: usize, const C: usize>(counts: [[u64x8<S>; C]; R], mut out: Block) {
    unrolled!(r < R => unrolled!(c < C => {
        let count = (counts[r][c] | TWO_TO_52.to_bits()).bitcast::<f64x8<S>>() - TWO_TO_52;
        count.store_slice(out.cells(r, c));
    }));
}
