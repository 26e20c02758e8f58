//! Picking neighbours from a row of values that is computed piece by piece.
//!
//! One pass takes the minimum of each block, with no branch on the data. The `k`-th least of those
//! bounds the `k`-th least value, so only `k` blocks are looked at again, whatever the row's order.

use fearless_simd::{f64x8, prelude::*};

use super::Neighbour;
use crate::merges::Node;
use crate::runtime::simd::set_bits;
use crate::vectorized;

/// Values computed at a time: they stay in the first-level cache.
const PIECE: usize = 512;
const FEWEST: usize = 2;
const MOST_TIES: usize = 16;
const INFINITY: u64 = f64::INFINITY.to_bits();

/// The shortlist length that best trades selecting against scanning again, for rows of `len`.
pub fn worthwhile_count(len: usize) -> usize {
    (len / 512).clamp(FEWEST, 12)
}

/// The values from one cluster to some others. NaN stands for a dead one.
pub struct Row<'a> {
    pub clusters: &'a [Node],
    /// Writes the values from a position on. They are never negative, nor `-0.0`.
    pub fill: &'a dyn Fn(usize, &mut [f64]),
}

/// Appends each block's least value, as bits, which order as values do.
#[inline(always)]
fn block_minima<S: Simd, const BLOCK: usize>(
    simd: S,
    values: &[f64],
    minima: &mut Vec<(u64, u32)>,
) {
    let (blocks, rest) = values.as_chunks::<BLOCK>();
    for block in blocks {
        let mut least = f64x8::splat(simd, f64::INFINITY);
        for lane in block.as_chunks::<8>().0 {
            let lane = f64x8::load_array_ref(simd, lane);
            least = lane.simd_lt(least).select(lane, least);
        }
        minima.push((least.reduce_min().to_bits(), minima.len() as u32));
    }
    if !rest.is_empty() {
        let least = rest.iter().fold(INFINITY, |least, value| least.min(value.to_bits()));
        minima.push((least, minima.len() as u32));
    }
}

impl Row<'_> {
    fn for_each_piece(&self, mut visit: impl FnMut(usize, &[f64])) {
        let mut piece = [0.0; PIECE];
        for start in (0..self.clusters.len()).step_by(PIECE) {
            let values = &mut piece[..PIECE.min(self.clusters.len() - start)];
            (self.fill)(start, values);
            visit(start, values);
        }
    }

    /// As [`Clusters::nearest`](super::Clusters::nearest).
    pub fn nearest(&self, count: usize, out: &mut Vec<Neighbour>) -> f64 {
        let len = self.clusters.len();
        match (len, count) {
            (..=64, ..=FEWEST) => return self.least_of::<64>(out),
            (..=PIECE, ..=FEWEST) => return self.least_of::<PIECE>(out),
            _ => {}
        }
        let block = if len > 128 * count { 64 } else { 16 };
        let mut minima = Vec::with_capacity(len.div_ceil(block));
        self.for_each_piece(|_, values| {
            vectorized!(simd => match block {
                64 => block_minima::<_, 64>(simd, values, &mut minima),
                _ => block_minima::<_, 16>(simd, values, &mut minima),
            });
        });
        let mut bound = INFINITY;
        if minima.len() > count {
            bound = bound.min(minima.select_nth_unstable_by_key(count, |&(least, _)| least).1.0);
            minima.truncate(count);
        }
        let before = out.len();
        let mut values = [0.0; 64];
        for (least, index) in minima {
            let start = index as usize * block;
            let values = &mut values[..block.min(len - start)];
            if least < INFINITY {
                (self.fill)(start, values);
                let room = count.saturating_sub(out.len() - before);
                let limit = f64::from_bits(if least == bound { bound } else { bound - 1 });
                let near = marks(values, limit).map(|at| self.neighbour(start, at, values));
                out.extend(near.take(if least == bound { room } else { block }));
            }
        }
        if out.len() > before + count {
            let first_left_out =
                out[before..].select_nth_unstable_by_key(count, |n| n.value.to_bits());
            bound = first_left_out.1.value.to_bits();
            out.truncate(before + count);
        }
        f64::from_bits(bound)
    }

    /// For a short row, where scanning again is cheap: just the least value's ties, or some of them.
    fn least_of<const ROOM: usize>(&self, out: &mut Vec<Neighbour>) -> f64 {
        let (mut values, len) = ([f64::NAN; ROOM], self.clusters.len());
        (self.fill)(0, &mut values[..len]);
        let lanes = &values.as_chunks::<8>().0[..len.div_ceil(8)];
        vectorized!(simd => {
            let mut least = f64x8::splat(simd, f64::INFINITY);
            let mut next = least;
            for lane in lanes {
                let lane = f64x8::load_array_ref(simd, lane);
                least = lane.simd_lt(least).select(lane, least);
            }
            let (least, most) = (least.reduce_min(), out.len() + MOST_TIES);
            for (index, lane) in lanes.iter().enumerate().take_while(|_| least.is_finite()) {
                let lane = f64x8::load_array_ref(simd, lane);
                next = (lane.simd_gt(least) & lane.simd_lt(next)).select(lane, next);
                for at in set_bits(lane.simd_eq(least).to_bitmask()) {
                    out.push(Neighbour { value: least, cluster: self.clusters[8 * index + at] });
                }
                if out.len() > most {
                    return least;
                }
            }
            next.reduce_min()
        })
    }

    /// As [`Clusters::within`](super::Clusters::within).
    pub fn within(&self, limit: f64, out: &mut Vec<Neighbour>) {
        self.for_each_piece(|start, values| {
            for (start, values) in (start..).step_by(64).zip(values.chunks(64)) {
                out.extend(marks(values, limit).map(|at| self.neighbour(start, at, values)));
            }
        });
    }

    #[inline]
    fn neighbour(&self, start: usize, at: usize, values: &[f64]) -> Neighbour {
        Neighbour { value: values[at], cluster: self.clusters[start + at] }
    }
}

/// The positions, among up to 64, whose value is at most `limit`.
#[inline]
fn marks(values: &[f64], limit: f64) -> impl Iterator<Item = usize> + use<> {
    set_bits(vectorized!(simd => {
        let (lanes, rest) = values.as_chunks::<8>();
        let mut marks = 0;
        for (at, &value) in rest.iter().enumerate() {
            marks |= u64::from(value <= limit) << at;
        }
        for lane in lanes.iter().rev() {
            marks = marks << 8 | f64x8::load_array_ref(simd, lane).simd_le(limit).to_bitmask();
        }
        marks
    }))
}
