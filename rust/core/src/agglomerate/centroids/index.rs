//! A k-d tree over the live centroids, with a 16-bit copy of them that filters the search.
//!
//! The squared linkage is 2g ÷ (1/a + 1/b), for masses a and b whose centroids are √g apart. So a
//! node's box and its largest inverse mass bound the linkage to anything inside it. A merged
//! cluster takes the slot of one child and boxes grow to fit it; the caller rebuilds as slots
//! empty.

use bytemuck::{Pod, Zeroable};

use super::table::{Centroid, GROUP, Table};
use crate::Result;
use crate::runtime::{Buffer, Job, parallel};
use crate::space::kd::{NO_NODE, Tree};

/// Slots in a leaf. Tuned on the "ward" races of `benches/suites/spatial.py`.
pub(super) const SLOTS: usize = 64;
pub(super) const BLOCK_SIZE: usize = 4096;
/// The inverse mass of an empty slot or node, which no test lets through.
pub(super) const EMPTY: f32 = f32::NEG_INFINITY;

/// For each slot of a leaf, its offsets on two axes: the high halves of float32s, the first on top.
/// A scan in many dimensions is bound by memory, so this doubles its speed.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub(super) struct Column(pub [u32; SLOTS]);

/// A box on one group of axes.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub(super) struct Sides {
    pub low: [f64; GROUP],
    pub high: [f64; GROUP],
}

impl Sides {
    const EMPTY: Self = Self { low: [f64::INFINITY; GROUP], high: [f64::NEG_INFINITY; GROUP] };

    fn around(centroid: &Centroid, group: usize) -> Self {
        let nearest = centroid.nearest[group];
        let mut sides = Self { low: nearest, high: nearest };
        for (k, value) in nearest.iter().enumerate() {
            // At least one last place, and so more than the remainder.
            let is_exact = centroid.remainders[group][k] == 0.0;
            let reach = if is_exact { 0.0 } else { value.abs() * f64::EPSILON };
            sides.low[k] -= reach;
            sides.high[k] += reach;
        }
        sides
    }

    fn union(mut self, other: &Self) -> Self {
        for k in 0..GROUP {
            self.low[k] = if other.low[k] < self.low[k] { other.low[k] } else { self.low[k] };
            self.high[k] = if other.high[k] > self.high[k] { other.high[k] } else { self.high[k] };
        }
        self
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub(super) struct Leaf {
    pub inverse_masses: [f32; SLOTS],
    /// The squared norm of each slot's offsets.
    pub norms: [f32; SLOTS],
    /// The table's row in each slot.
    pub rows: [u32; SLOTS],
}

pub(super) struct Index {
    pub tree: Tree,
    /// The number of axes, without padding.
    pub d: usize,
    /// A power of two that brings differences into the range of float32.
    pub scale: f64,
    pub leaves: Buffer<Leaf>,
    /// A row for each leaf. Its copies are offsets from there, so they are as precise as it is
    /// small.
    pub origins: Buffer<[f64; GROUP]>,
    /// The scaled offsets, leaf by leaf.
    pub columns: Buffer<Column>,
    /// A row for each node.
    pub boxes: Buffer<Sides>,
    /// For each node, the largest inverse mass under it.
    pub lightness: Vec<f32>,
    /// The slot of each live row of the table.
    pub slots: Vec<u32>,
}

/// Writes a centroid's offsets into one slot, and returns their squared norm.
fn encode(
    centroid: &Centroid,
    origin: &[f64],
    scale: f64,
    columns: &mut [Column],
    at: usize,
) -> f32 {
    let (nearest, remainders) =
        (centroid.nearest.as_flattened(), centroid.remainders.as_flattened());
    let mut norm = 0.0;
    let mut halved = |axis: usize| {
        let offset = (nearest[axis] - origin[axis] + remainders[axis]) * scale;
        norm += offset * offset;
        ((offset as f32).to_bits() + 0x8000) >> 16
    };
    for (pair, column) in columns.iter_mut().enumerate() {
        column.0[at] = halved(2 * pair) << 16 | halved(2 * pair + 1);
    }
    norm as f32
}

/// The power of two that makes the widest side of a box about 2⁴⁰.
fn scale_for(root: &[Sides]) -> f64 {
    let widths = root.iter().flat_map(|sides| (0..GROUP).map(|k| sides.high[k] - sides.low[k]));
    let exponent = (widths.fold(0.0, f64::max).to_bits() >> 52) as i64 - 1023;
    f64::from_bits(((40 - exponent).min(1000) + 1023).cast_unsigned() << 52)
}

impl Index {
    /// Indexes the `live` rows of the table. `slots` has an entry for every row.
    pub fn new(
        table: &Table,
        d: usize,
        live: &[u32],
        mut slots: Vec<u32>,
        job: &Job,
    ) -> Result<Self> {
        const PURPOSE: &str = "the index of centroids";
        let tree = Tree::of_some(table.rows(), live, SLOTS, BLOCK_SIZE, job)?;
        let (n_leaves, groups) = (tree.n_leaves(), table.width / GROUP);

        let mut boxes = Buffer::<Sides>::zeroed(tree.n_nodes() * groups, PURPOSE)?;
        parallel::for_each(
            tree.blocks().iter().zip(tree.by_block(&mut boxes, groups)),
            |(leaves, boxes)| {
                boxes.fill(Sides::EMPTY);
                for (leaf, sides) in leaves.clone().zip(boxes.chunks_exact_mut(groups)) {
                    for &row in tree.points(leaf) {
                        grow(sides, &table.centroid(row));
                    }
                }
                job.check()
            },
        )?;
        for (fork, [left, right]) in tree.forks() {
            for group in 0..groups {
                let [left, right] = [left, right].map(|child| boxes[child * groups + group]);
                boxes[fork * groups + group] = left.union(&right);
            }
        }
        let scale = scale_for(&boxes[boxes.len() - groups..]);

        let mut leaves = Buffer::<Leaf>::zeroed(n_leaves, PURPOSE)?;
        let mut origins = Buffer::<[f64; GROUP]>::zeroed(n_leaves * groups, PURPOSE)?;
        let mut columns = Buffer::<Column>::zeroed(n_leaves * d.div_ceil(2), PURPOSE)?;
        let copies = origins.chunks_exact_mut(groups).zip(columns.chunks_exact_mut(d.div_ceil(2)));
        let parts = leaves.iter_mut().zip(copies).enumerate();
        parallel::for_each(parts, |(number, (leaf, (origin, columns)))| {
            let rows = tree.points(number);
            // A median of three is seldom an outlier, which would blunt the whole leaf's filter.
            let [a, b, c] = [1, 2, 3].map(|k| table.rows().row(rows[k * rows.len() / 4]));
            for (axis, middle) in origin.as_flattened_mut().iter_mut().enumerate() {
                *middle = a[axis].clamp(b[axis].min(c[axis]), b[axis].max(c[axis]));
            }
            leaf.inverse_masses.fill(EMPTY);
            for (at, &row) in rows.iter().enumerate() {
                let centroid = table.centroid(row);
                leaf.norms[at] = encode(&centroid, origin.as_flattened(), scale, columns, at);
                (leaf.rows[at], leaf.inverse_masses[at]) = (row, centroid.mass.recip() as f32);
            }
            job.check()
        })?;

        let mut lightness: Vec<f32> = leaves.iter().map(Leaf::lightness).collect();
        for (_, [left, right]) in tree.forks() {
            lightness.push(lightness[left].max(lightness[right]));
        }
        for leaf in 0..n_leaves {
            for (&row, slot) in tree.points(leaf).iter().zip(leaf * SLOTS..) {
                slots[row as usize] = slot as u32;
            }
        }
        Ok(Self { tree, d, scale, leaves, origins, columns, boxes, lightness, slots })
    }

    pub fn live_rows(&self) -> Vec<u32> {
        let slots = self.leaves.iter().flat_map(|leaf| leaf.rows.iter().zip(&leaf.inverse_masses));
        slots.filter(|&(_, &inverse)| inverse != EMPTY).map(|(&row, _)| row).collect()
    }

    pub fn remove(&mut self, row: u32) {
        self.set_inverse_mass(self.slots[row as usize] as usize, EMPTY);
    }

    /// Takes in the new centroid and mass of a row.
    pub fn update(&mut self, row: u32, centroid: &Centroid) {
        let slot = self.slots[row as usize] as usize;
        let (leaf, groups, pairs) = (slot / SLOTS, centroid.nearest.len(), self.d.div_ceil(2));
        let origin = self.origins[leaf * groups..][..groups].as_flattened();
        let columns = &mut self.columns[leaf * pairs..][..pairs];
        let norm = encode(centroid, origin, self.scale, columns, slot % SLOTS);
        self.leaves[leaf].norms[slot % SLOTS] = norm;
        self.set_inverse_mass(slot, centroid.mass.recip() as f32);

        let mut node = leaf as u32;
        while node != NO_NODE && grow(&mut self.boxes[node as usize * groups..][..groups], centroid)
        {
            node = self.tree.kin(node).parent;
        }
    }

    fn set_inverse_mass(&mut self, slot: usize, inverse: f32) {
        let leaf = &mut self.leaves[slot / SLOTS];
        leaf.inverse_masses[slot % SLOTS] = inverse;
        let (mut node, mut lightness) = ((slot / SLOTS) as u32, leaf.lightness());
        while self.lightness[node as usize] != lightness {
            self.lightness[node as usize] = lightness;
            let kin = self.tree.kin(node);
            if kin.parent == NO_NODE {
                break;
            }
            (node, lightness) = (kin.parent, lightness.max(self.lightness[kin.sibling as usize]));
        }
    }
}

impl Leaf {
    fn lightness(&self) -> f32 {
        // These floats order like their bits, and integers vectorise.
        let bits = self.inverse_masses.iter().map(|inverse| inverse.to_bits().cast_signed());
        f32::from_bits(bits.fold(i32::MIN, i32::max).cast_unsigned())
    }
}

/// Widens a box to hold a centroid, and tells whether it had to.
fn grow(sides: &mut [Sides], centroid: &Centroid) -> bool {
    let mut has_grown = false;
    for (group, sides) in sides.iter_mut().enumerate() {
        let around = Sides::around(centroid, group);
        for k in 0..GROUP {
            has_grown |= (around.low[k] < sides.low[k]) | (around.high[k] > sides.high[k]);
        }
        *sides = sides.union(&around);
    }
    has_grown
}
