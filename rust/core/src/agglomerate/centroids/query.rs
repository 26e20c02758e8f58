//! The exact search for the clusters nearest to one, through boxes and a low-precision filter.
//!
//! The filter's error. Let u = 2⁻²⁴, and let a stored offset have norm r. Rounding it to 8 bits,
//! and the query's to 24, moves a difference of norm √g by at most u√g + 1.01 · 2⁻⁸r. Summing d
//! squares adds a factor (1 + u)^(d+3). As (a + b)² ≤ (1 + η)a² + (1 + 1/η)b², with η = 2⁻⁷, the
//! computed sum is below (1 + u)^(d+5) (1 + η)(g + 1.03 · 2⁻⁹r²). Whatever passes is computed in
//! full precision.
#![expect(
    clippy::needless_range_loop,
    reason = "iterator adapters may not inline into vector code"
)]

use std::cell::Cell;

use fearless_simd::{Simd, f32x16, f64x4, prelude::*, u32x16};

use super::index::{Index, SLOTS};
use super::table::{Centroid, GROUP, Table};
use crate::agglomerate::Neighbour;
use crate::space::kd::{LANES, NO_NODE};
use crate::vectorized;

const VECTORS: usize = SLOTS / LANES;
const ETA: f64 = 1.0 / 128.0;
const OFFSET_ERROR: f64 = 1.03 / 512.0;
/// Covers every rounding to a subnormal float32.
const UNDERFLOW: f32 = 1e-30;
/// Covers the inverse masses' rounding to float32, and the float64 sums.
const BOX_SLACK: f64 = 1.0 + 1e-6;
/// A leaf is given up when no partial sum can pass, which is tested after so many groups of axes.
const STRETCH: usize = 4;

/// What to look for: the `count` nearest among those whose value is at most `limit`.
#[derive(Clone, Copy)]
pub(super) struct Wanted {
    pub count: usize,
    pub limit: f64,
    /// Leaves to the right of the cluster's own are left out.
    pub is_one_sided: bool,
    /// The leaves of a subtree this small are scanned without a look at their boxes.
    pub flat: usize,
}

#[derive(Default)]
struct Scratch {
    /// Nodes still to visit, with their squared gaps.
    pending: Vec<(u32, f64)>,
    offsets: Vec<[f32; GROUP]>,
}

thread_local! {
    static SCRATCH: Cell<Scratch> = Cell::default();
}

struct Query<'a> {
    table: &'a Table,
    index: &'a Index,
    row: u32,
    centroid: Centroid<'a>,
    inverse_mass: f32,
    /// The filter's relative error, as a factor.
    stretch: f64,
    wanted: Wanted,
    /// From `start` on; ascending unless the count is unlimited.
    found: &'a mut Vec<Neighbour>,
    start: usize,
}

/// Appends rows of the table, as `cluster`s. Returns the last value if it found `count`, else
/// `limit`.
pub(super) fn search(
    table: &Table,
    index: &Index,
    row: u32,
    wanted: Wanted,
    found: &mut Vec<Neighbour>,
) -> f64 {
    let centroid = table.centroid(row);
    let rounding = (index.d + 16) as f64 * f64::from(f32::EPSILON);
    let mut query = Query {
        table,
        index,
        row,
        centroid,
        inverse_mass: centroid.mass.recip() as f32,
        stretch: (1.0 + ETA) * rounding.exp(),
        wanted,
        start: found.len(),
        found,
    };
    let mut scratch = SCRATCH.take();
    scratch.offsets.resize(centroid.nearest.len(), [0.0; GROUP]);
    vectorized!(simd => query.traverse(simd, &mut scratch));
    SCRATCH.set(scratch);
    query.wanted.limit
}

impl Query<'_> {
    /// Climbs from the cluster's own leaf, searching the sibling of each ancestor.
    #[inline(always)]
    fn traverse<S: Simd>(&mut self, simd: S, Scratch { pending, offsets }: &mut Scratch) {
        let tree = &self.index.tree;
        let own = self.index.slots[self.row as usize] / SLOTS as u32;
        let mut kin = tree.kin(own);
        pending.push((own, 0.0));
        loop {
            let (node, gap) = match pending.pop() {
                Some(next) => next,
                None if kin.parent == NO_NODE => return,
                None => {
                    let sibling = kin.sibling;
                    kin = tree.kin(kin.parent);
                    if self.wanted.is_one_sided && tree.leaves(sibling).start > own {
                        continue;
                    }
                    (sibling, self.squared_gap(simd, sibling))
                }
            };
            let inverses = f64::from(self.inverse_mass + self.index.lightness[node as usize]);
            // False for an empty node, where the product is negative or NaN.
            let is_open = 2.0 * gap <= self.wanted.limit * BOX_SLACK * inverses + f64::MIN_POSITIVE;
            if !is_open {
                continue;
            }
            let leaves = tree.leaves(node);
            if leaves.len() > self.wanted.flat
                && let Some([left, right]) = tree.children(node)
            {
                let left = (left, self.squared_gap(simd, left));
                let right = (right, self.squared_gap(simd, right));
                let (far, near) = if right.1 < left.1 { (left, right) } else { (right, left) };
                pending.push(far);
                pending.push(near);
            } else {
                for leaf in leaves {
                    self.scan(simd, leaf as usize, offsets);
                }
            }
        }
    }

    #[inline(always)]
    fn squared_gap<S: Simd>(&self, simd: S, node: u32) -> f64 {
        let groups = self.centroid.nearest.len();
        let sides = &self.index.boxes[node as usize * groups..][..groups];
        let mut sums = f64x4::splat(simd, 0.0);
        for group in 0..groups {
            let above = self.centroid.less(simd, group, &sides[group].high);
            let below = -self.centroid.less(simd, group, &sides[group].low);
            let gap = above.max(below).max(0.0);
            sums += gap * gap;
        }
        sums.reduce_sum()
    }

    /// Sums over the sum of inverse masses pass the filter up to this.
    #[inline(always)]
    fn filter_limit(&self) -> f32 {
        // The square of the scale may not be a float.
        (self.wanted.limit * self.index.scale * self.index.scale * 0.5 * self.stretch) as f32
            + UNDERFLOW
    }

    #[inline(always)]
    fn scan<S: Simd>(&mut self, simd: S, number: usize, offsets: &mut [[f32; GROUP]]) {
        let (index, groups) = (self.index, offsets.len());
        let leaf = &index.leaves[number];
        let origin = &index.origins[number * groups..][..groups];
        let pairs = index.d.div_ceil(2);
        let columns = &index.columns[number * pairs..][..pairs];

        let (limit, error) = (self.filter_limit(), (OFFSET_ERROR * self.stretch) as f32);
        let mut sums = [f32x16::splat(simd, 0.0); VECTORS];
        let (mut inverses, mut errors, mut limits) = (sums, sums, sums);
        for v in 0..VECTORS {
            let lanes = v * LANES..(v + 1) * LANES;
            inverses[v] =
                f32x16::from_slice(simd, &leaf.inverse_masses[lanes.clone()]) + self.inverse_mass;
            errors[v] = f32x16::from_slice(simd, &leaf.norms[lanes]) * error + UNDERFLOW;
            limits[v] = inverses[v] * limit + errors[v];
        }
        let mut done = 0;
        while done < groups {
            let end = (done + STRETCH).min(groups);
            for group in done..end {
                let scaled = self.centroid.less(simd, group, &origin[group]) * index.scale;
                offsets[group] =
                    [scaled[0] as f32, scaled[1] as f32, scaled[2] as f32, scaled[3] as f32];
            }
            let offsets = &offsets.as_flattened().as_chunks::<2>().0[..pairs];
            for pair in done * GROUP / 2..pairs.min(end * GROUP / 2) {
                for v in 0..VECTORS {
                    let both = u32x16::from_slice(simd, &columns[pair].0[v * LANES..][..LANES]);
                    let first = (both & 0xFFFF_0000).bitcast::<f32x16<S>>() - offsets[pair][0];
                    let second = (both << 16).bitcast::<f32x16<S>>() - offsets[pair][1];
                    sums[v] = first.mul_add(first, second.mul_add(second, sums[v]));
                }
            }
            done = end;
            let mut passes = sums[0].simd_le(limits[0]);
            for v in 1..VECTORS {
                passes |= sums[v].simd_le(limits[v]);
            }
            if !passes.any_true() {
                return;
            }
        }

        // The likeliest go first, so that the limit falls early. A key ends in its slot.
        let none = u32x16::splat(simd, u32::MAX);
        let mut keys = [none; VECTORS];
        for v in 0..VECTORS {
            let bounds: u32x16<S> = ((sums[v] - errors[v]).max(0.0) / inverses[v]).bitcast();
            let slots = u32x16::from_fn(simd, |lane| (v * LANES + lane) as u32);
            keys[v] = sums[v].simd_le(limits[v]).select(bounds & !(SLOTS as u32 - 1) | slots, none);
        }
        loop {
            let mut least = keys[0];
            for v in 1..VECTORS {
                least = least.min(keys[v]);
            }
            let key = least.reduce_min();
            if key & !(SLOTS as u32 - 1) > self.filter_limit().to_bits() {
                return;
            }
            for keys in &mut keys {
                *keys = keys.simd_eq(key).select(none, *keys);
            }
            let row = leaf.rows[key as usize % SLOTS];
            if row != self.row {
                self.offer(row, self.centroid.value(simd, &self.table.centroid(row)));
            }
        }
    }

    #[inline(always)]
    fn offer(&mut self, row: u32, value: f64) {
        if value > self.wanted.limit {
            return;
        }
        let neighbour = Neighbour { value, cluster: row };
        if self.wanted.count == usize::MAX {
            return self.found.push(neighbour);
        }
        if self.found.len() - self.start < self.wanted.count {
            self.found.push(neighbour);
        }
        let list = &mut self.found[self.start..];
        let mut at = list.len() - 1;
        while at > 0 && value < list[at - 1].value {
            list[at] = list[at - 1];
            at -= 1;
        }
        list[at] = neighbour;
        if list.len() == self.wanted.count {
            self.wanted.limit = list[list.len() - 1].value;
        }
    }
}
