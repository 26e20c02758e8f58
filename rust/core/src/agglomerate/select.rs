//! Picking neighbours from a row of values that is computed piece by piece.
//!
//! One pass takes the minimum of each block, with no branch on the data. The `k`-th least of those
//! bounds the `k`-th least value, so only `k` blocks are looked at again, whatever the row's order.

use fearless_simd::{f64x8, prelude::*, u64x8};

use super::Neighbour;
use crate::merges::Node;
use crate::runtime::simd::set_bits;
use crate::vectorized;

/// Values computed at a time: they stay in the first-level cache.
const PIECE: usize = 512;
/// [`Leaders`] list about this many.
pub const FEWEST: usize = 3;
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

/// The two least values in each of eight lanes of a row. NaN counts as infinity.
pub struct Leaders<S: Simd> {
    least: f64x8<S>,
    second: f64x8<S>,
    /// The positions of the least, and of the next values to be offered.
    positions: u64x8<S>,
    pub next: u64x8<S>,
}

impl<S: Simd> Leaders<S> {
    #[inline(always)]
    pub fn new(simd: S, first: usize) -> Self {
        let next = u64x8::load_array(simd, [0, 1, 2, 3, 4, 5, 6, 7]) + first as u64;
        let none = f64x8::splat(simd, f64::INFINITY);
        Self { least: none, second: none, positions: next, next }
    }

    #[inline(always)]
    pub fn offer(&mut self, values: f64x8<S>) {
        let values =
            values.simd_lt(f64::INFINITY).select(values, f64x8::splat(values.simd, f64::INFINITY));
        self.positions = values.simd_lt(self.least).select(self.next, self.positions);
        self.second = self.second.min(self.least.max(values));
        self.least = self.least.min(values);
        self.next += 8;
    }

    /// The least value, its position, and the next value.
    #[inline(always)]
    pub fn first(&self) -> (f64, usize, f64) {
        let value = self.least.reduce_min();
        let last = u64x8::splat(self.next.simd, u64::MAX);
        let position = self.least.simd_eq(value).select(self.positions, last).reduce_min();
        let rest = self.positions.simd_eq(position).select(self.second, self.least);
        (value, position as usize, rest.reduce_min())
    }

    /// As [`Clusters::nearest`](super::Clusters::nearest): the least second value is the bound.
    #[inline(always)]
    pub fn list(&self, clusters: &[Node], out: &mut Vec<Neighbour>) -> f64 {
        let bound = self.second.reduce_min();
        let (values, positions) = (self.least.to_array(), self.positions.to_array());
        let lanes = set_bits(self.least.simd_le(bound.min(f64::MAX)).to_bitmask());
        out.extend(lanes.map(|lane| Neighbour {
            value: values[lane % 8],
            cluster: clusters[positions[lane % 8] as usize],
        }));
        bound
    }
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
            (..=64, ..=FEWEST) => return self.leaders::<64>(out),
            (..=2048, ..=FEWEST) => return self.leaders::<256>(out),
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

    /// For a short row, where scanning again is cheap.
    fn leaders<const ROOM: usize>(&self, out: &mut Vec<Neighbour>) -> f64 {
        let (mut piece, len) = ([f64::NAN; ROOM], self.clusters.len());
        vectorized!(simd => {
            let mut leaders = Leaders::new(simd, 0);
            for start in (0..len).step_by(ROOM) {
                let count = ROOM.min(len - start);
                if start > 0 {
                    piece[count..].fill(f64::NAN);
                }
                (self.fill)(start, &mut piece[..count]);
                for lane in &piece.as_chunks::<8>().0[..count.div_ceil(8)] {
                    leaders.offer(f64x8::load_array_ref(simd, lane));
                }
            }
            leaders.list(self.clusters, out)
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
