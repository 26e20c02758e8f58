//! Centroids and sizes: all that Ward, centroid and median linkage need of a cluster.
//!
//! A coordinate is the sum of two floats, the nearest one and what that leaves. So the difference
//! of two centroids keeps its precision however far both are from the origin.

use fearless_simd::{Simd, f64x4, prelude::*};

use crate::Result;
use crate::runtime::Buffer;
use crate::settings::Method;
use crate::space::kd::Rows;

/// Rows are padded with zeros to whole vectors of this many.
pub(super) const GROUP: usize = 4;

pub(super) struct Table {
    method: Method,
    /// The padded length of a row.
    pub width: usize,
    nearest: Buffer<f64>,
    remainders: Buffer<f64>,
    sizes: Vec<u32>,
}

#[derive(Clone, Copy)]
pub(super) struct Centroid<'a> {
    pub nearest: &'a [[f64; GROUP]],
    pub remainders: &'a [[f64; GROUP]],
    /// One for the methods that ignore sizes.
    pub mass: f64,
}

#[inline(always)]
fn load<S: Simd>(simd: S, group: &[f64; GROUP]) -> f64x4<S> {
    f64x4::load_array_ref(simd, group)
}

impl Centroid<'_> {
    /// This centroid less a point, on one group of axes.
    #[inline(always)]
    pub fn less<S: Simd>(&self, simd: S, group: usize, point: &[f64; GROUP]) -> f64x4<S> {
        load(simd, &self.nearest[group]) - load(simd, point) + load(simd, &self.remainders[group])
    }

    /// The square of the linkage. It has the same bits from either side, and on every processor.
    #[inline(always)]
    pub fn value<S: Simd>(&self, simd: S, other: &Self) -> f64 {
        let mut sums = f64x4::splat(simd, 0.0);
        for group in 0..self.nearest.len() {
            let coarse = load(simd, &self.nearest[group]) - load(simd, &other.nearest[group]);
            let fine = load(simd, &self.remainders[group]) - load(simd, &other.remainders[group]);
            let difference = coarse + fine;
            sums += difference * difference;
        }
        let weight = 2.0 * (self.mass * other.mass) / (self.mass + other.mass);
        weight * ((sums[0] + sums[1]) + (sums[2] + sums[3]))
    }
}

impl Table {
    /// Row `k` of the table is the point `order[k]`.
    pub fn new(points: Rows, sizes: &[u32], order: &[u32], method: Method) -> Result<Self> {
        let width = points.d.next_multiple_of(GROUP);
        let mut nearest = Buffer::zeroed(order.len() * width, "the centroids")?;
        let remainders = Buffer::zeroed(order.len() * width, "the centroids")?;
        for (row, &point) in nearest.chunks_exact_mut(width).zip(order) {
            row[..points.d].copy_from_slice(points.row(point));
        }
        let sizes = order.iter().map(|&point| sizes[point as usize]).collect();
        Ok(Self { method, width, nearest, remainders, sizes })
    }

    /// The centroids, rounded.
    pub fn rows(&self) -> Rows<'_> {
        Rows { coordinates: &self.nearest, d: self.width }
    }

    #[inline(always)]
    pub fn centroid(&self, row: u32) -> Centroid<'_> {
        let start = row as usize * self.width;
        Centroid {
            nearest: self.nearest[start..][..self.width].as_chunks().0,
            remainders: self.remainders[start..][..self.width].as_chunks().0,
            mass: if self.method == Method::Ward { self.sizes[row as usize].into() } else { 1.0 },
        }
    }

    pub fn size(&self, row: u32) -> u32 {
        self.sizes[row as usize]
    }

    /// Puts the union of some clusters in the row of the first. Sums run in the order given.
    pub fn unite(&mut self, rows: &[u32]) {
        let size: u32 = rows.iter().map(|&row| self.size(row)).sum();
        let is_even = self.method.weighs_children_equally();
        let total_weight = if is_even { rows.len() as f64 } else { size.into() };
        let (nearest, remainders) = (&mut self.nearest[..], &mut self.remainders[..]);
        for axis in 0..self.width {
            let home = rows[0] as usize * self.width + axis;
            let mut moment = 0.0;
            for &row in &rows[1..] {
                let at = row as usize * self.width + axis;
                let offset = (nearest[at] - nearest[home]) + (remainders[at] - remainders[home]);
                moment += offset * if is_even { 1.0 } else { self.sizes[row as usize].into() };
            }
            (nearest[home], remainders[home]) =
                exact_sum(nearest[home], remainders[home] + moment / total_weight);
        }
        self.sizes[rows[0] as usize] = size;
    }
}

/// The rounded sum and its error (Knuth's TwoSum).
fn exact_sum(a: f64, b: f64) -> (f64, f64) {
    let sum = a + b;
    let from_b = sum - a;
    (sum, (a - (sum - from_b)) + (b - from_b))
}
