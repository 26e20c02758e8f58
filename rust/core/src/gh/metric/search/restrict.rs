//! The one pass that the search makes over a table: strike pairs, count partners, rank lines.
//!
//! It costs a few vector operations for each word of 16 lines.

use fearless_simd::{f32x16, prelude::*, u32x16};

use crate::gh::metric::lines::{BLOCK, Vector};

/// Lines with at most this many partners are kept arc consistent (benches/suites/gh.py, graphs).
pub const FEW_PARTNERS: usize = 3;
/// The mark of a line that has its partner. A line is due when it has fewer partners than its mark.
pub const COVERED: u32 = 1;
pub const MAX_LINES: usize = PLACE_BITS as usize;
const PLACE_BITS: u32 = 0xffff;
const UNRANKED: u32 = u32::MAX;

/// For each lane, the rank of its hardest line that is due for revision, and that is not covered.
pub struct Ranks<S: Simd> {
    pub due: u32x16<S>,
    pub uncovered: u32x16<S>,
}

/// A line's partners times its ease, as a float whose low bits are replaced by the line's place.
#[derive(Clone, Copy)]
pub struct Rank(u32);

impl Rank {
    #[inline(always)]
    pub fn least<S: Simd>(ranks: u32x16<S>) -> Option<Self> {
        let least = ranks.reduce_min();
        (least != UNRANKED).then_some(Self(least))
    }

    /// The least rank in the other lanes.
    #[inline(always)]
    pub fn next<S: Simd>(self, simd: S, ranks: u32x16<S>) -> Option<Self> {
        Self::least(ranks.simd_eq(self.0).select(u32x16::splat(simd, UNRANKED), ranks))
    }

    #[inline(always)]
    pub fn line(self) -> usize {
        (self.0 & PLACE_BITS) as usize
    }

    /// Weights fade, so no ease is small enough to pass for this.
    #[inline(always)]
    pub fn has_no_partner(self) -> bool {
        self.0 <= PLACE_BITS
    }
}

/// Keeps the pairs of `table` that are in some table of each group of `supports`.
#[inline(always)]
pub fn restrict<S: Simd, const N: usize>(
    simd: S,
    table: &mut [Vector],
    words: usize,
    supports: [[&[Vector]; FEW_PARTNERS]; N],
    marks: &[Vector],
    ease: &[f32],
) -> Ranks<S> {
    let (none, zero) = (u32x16::splat(simd, UNRANKED), u32x16::splat(simd, 0));
    let mut ranks = Ranks { due: none, uncovered: none };
    let mut places = u32x16::from_fn(simd, |lane| lane as u32);
    for (block, (marks, ease)) in marks.iter().zip(ease.as_chunks::<BLOCK>().0).enumerate() {
        let mut counts = zero;
        for word in 0..words {
            let at = block * words + word;
            let mut kept = u32x16::from_slice(simd, &table[at].0);
            for group in supports {
                let mut allowed = zero;
                for support in group {
                    allowed |= u32x16::from_slice(simd, &support[at].0);
                }
                kept &= allowed;
            }
            kept.store_slice(&mut table[at].0);
            counts += kept.count_ones();
        }
        let scores = counts.cast_signed().to_float::<f32x16<S>>() * f32x16::from_slice(simd, ease);
        let own = scores.bitcast::<u32x16<S>>() & !PLACE_BITS | places;
        let marks = u32x16::from_slice(simd, &marks.0);
        ranks.due = ranks.due.min(counts.simd_lt(marks).select(own, none));
        ranks.uncovered = ranks.uncovered.min(marks.simd_gt(COVERED).select(own, none));
        places += BLOCK as u32;
    }
    ranks
}
