//! The exact search for the clusters nearest to one, through boxes and a float32 filter.
//!
//! The filter's error. Let u = 2⁻²⁴, and let a leaf's offsets have norms up to R. Rounding both
//! offsets moves a difference of norm √g by at most u(√g + 2R), and summing d squares adds a factor
//! (1 + u)^(d+3). As (a + b)² ≤ (1 + η)a² + (1 + 1/η)b², with η = 2⁻¹⁴, the computed sum is below
//! (1 + 2⁻¹³)(1 + u)^(d+3) (g + 2⁻³¹R²). Whatever passes is computed again in full precision.

use std::cell::Cell;

use fearless_simd::{Simd, f32x16, f64x4, prelude::*, u32x16};

use super::index::{Index, SLOTS};
use super::table::{Centroid, GROUP, Table};
use crate::agglomerate::Neighbour;
use crate::space::kd::{LANES, NO_NODE};
use crate::vectorized;

const VECTORS: usize = SLOTS / LANES;
const OFFSET_ERROR: f32 = 1.0 / (1u32 << 31) as f32;
/// Covers every rounding to a subnormal float32.
const UNDERFLOW: f32 = 1e-30;
/// Covers the inverse masses' rounding to float32, and the float64 sums.
const BOX_SLACK: f64 = 1.0 + 1e-6;
/// A leaf is given up when no partial sum can pass, which is tested after every so many axes.
const STRETCH: usize = 16;

/// What to look for: the `count` nearest among those whose value is at most `limit`.
#[derive(Clone, Copy)]
pub(super) struct Wanted {
    pub count: usize,
    pub limit: f64,
    /// Leaves to the right of the cluster's own are left out.
    pub is_one_sided: bool,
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
    /// Turns a value into the filter's units, with room for its relative error.
    filter_factor: f64,
    wanted: Wanted,
    /// From `start` on; ascending unless the count is unlimited.
    found: &'a mut Vec<Neighbour>,
    start: usize,
}

/// Appends rows of the table, as `cluster`s. Returns the last value if it found `count`, else `limit`.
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
        // The other factor of `scale` comes later, since its square may not be a float.
        filter_factor: index.scale * 0.5 * (1.0 + 1.0 / 8192.0) / (1.0 - rounding).max(0.0),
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
            if let Some([left, right]) = tree.children(node) {
                let left = (left, self.squared_gap(simd, left));
                let right = (right, self.squared_gap(simd, right));
                let (far, near) = if right.1 < left.1 { (left, right) } else { (right, left) };
                pending.push(far);
                pending.push(near);
            } else {
                self.scan(simd, node as usize, offsets);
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
        (self.wanted.limit * self.filter_factor * self.index.scale) as f32 + UNDERFLOW
    }

    #[inline(always)]
    fn scan<S: Simd>(&mut self, simd: S, number: usize, offsets: &mut [[f32; GROUP]]) {
        let (index, groups) = (self.index, offsets.len());
        let leaf = &index.leaves[number];
        let origin = &index.origins[number * groups..][..groups];
        let columns = &index.columns[number * index.d..][..index.d];

        let error = (index.reaches[number] * OFFSET_ERROR * 2.0) + UNDERFLOW;
        let mut sums = [f32x16::splat(simd, 0.0); VECTORS];
        let (mut inverses, mut limits) = (sums, sums);
        for v in 0..VECTORS {
            let others = f32x16::from_slice(simd, &leaf.inverse_masses.0[v * LANES..][..LANES]);
            inverses[v] = others + self.inverse_mass;
            limits[v] = inverses[v] * self.filter_limit() + error;
        }
        let mut done = 0;
        while done < columns.len() {
            let end = (done + STRETCH).min(columns.len());
            for group in done / GROUP..end.div_ceil(GROUP) {
                let scaled = self.centroid.less(simd, group, &origin[group]) * index.scale;
                offsets[group] =
                    [scaled[0] as f32, scaled[1] as f32, scaled[2] as f32, scaled[3] as f32];
            }
            let offsets = &offsets.as_flattened()[..end];
            for axis in done..end {
                for v in 0..VECTORS {
                    let others = f32x16::from_slice(simd, &columns[axis].0[v * LANES..][..LANES]);
                    let difference = others - offsets[axis];
                    sums[v] = difference.mul_add(difference, sums[v]);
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
            let bounds: u32x16<S> = ((sums[v] - error).max(0.0) / inverses[v]).bitcast();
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
