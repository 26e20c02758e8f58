//! The linkages that fold: a merged cluster's *total* with any other follows from its children's.
//!
//! | method | total of A and B | mass |
//! |---|---|---|
//! | complete | the largest distance | 1 |
//! | average | the sum of distances | size |
//! | weighted | their weighted mean | 1 |
//! | ward, centroid | the sum of squared distances | size |
//! | median | their weighted mean | 1 |
//!
//! Sums are kept rather than means, so that counts stay exact. No step fuses a multiplication with
//! an addition, and each is symmetric in its two clusters.

use fearless_simd::{f64x8, prelude::*};

use crate::runtime::Job;
use crate::settings::Method;
use crate::space::matrix::{Entry, Matrix};
use crate::ties::Tolerance;
use crate::{Error, Result, vectorized};

/// Totals are scaled to between 2 to the minus and plus this, which leaves room for 2⁶⁰ terms.
const EXPONENT_RANGE: i32 = 940;
/// A squared gap under this share of the mean square that it is taken from is rounding error.
const LOST_IN_ROUNDING: f64 = 64.0 * f64::EPSILON;

/// What a linkage needs to know of one cluster.
#[derive(Debug, Clone, Copy)]
pub struct Body {
    /// NaN for a dead cluster, which makes its every value NaN.
    pub mass: f64,
    /// Half the mean squared distance inside it.
    pub spread: f64,
}

impl Body {
    pub const LEAF: Self = Self { mass: 1.0, spread: 0.0 };
}

#[derive(Debug, Clone, Copy)]
pub struct Linkage {
    method: Method,
    /// A power of two, so it changes no digit.
    scale: f64,
    divisor: f64,
}

impl Linkage {
    pub fn new(method: Method, matrix: &Matrix, job: &Job) -> Result<Self> {
        let mut linkage = Self { method, scale: 1.0, divisor: matrix.divisor() };
        if linkage.takes_largest() {
            return Ok(linkage);
        }
        if let Some((least, largest)) = matrix.extent(job)?.positive_range() {
            let exponent = |value: f64| (value.to_bits() >> 52) as i32 - 1023;
            let range = if method.is_geometric() { EXPONENT_RANGE / 2 } else { EXPONENT_RANGE };
            let shift = (range - exponent(largest)).min(1000);
            linkage.scale = f64::from_bits(((shift + 1023) as u64) << 52);
            if exponent(least * linkage.scale) < -range {
                return Err(Error::invalid(format!(
                    "distances from {least:e} to {largest:e} span more than {} linkage can add in float64",
                    method.name()
                )));
            }
        }
        Ok(linkage)
    }

    #[inline]
    pub fn takes_largest(self) -> bool {
        self.method == Method::Complete
    }

    #[inline]
    pub fn is_geometric(self) -> bool {
        self.method.is_geometric()
    }

    #[inline]
    pub fn weighs_children_equally(self) -> bool {
        self.method.weighs_children_equally()
    }

    /// A bound on a merged cluster's values, from each child's mass and bound, and the `value` at
    /// which they merge. For Ward there must be two: it is Lance and Williams' formula at its least
    /// over the other cluster's size.
    pub fn floor(self, children: &mut [(f64, f64)], value: f64) -> f64 {
        children.sort_unstable_by_key(|&(mass, floor)| (floor.to_bits(), mass.to_bits()));
        match (self.method, &*children) {
            (Method::Complete, &[.., (_, highest)]) => highest,
            (Method::Ward, &[(a, of_a), (b, of_b)]) => {
                (((a + 1.0) * of_a + (b + 1.0) * of_b - value) / (a + b + 1.0))
                    .min(of_a + of_b - value)
            }
            _ => {
                let masses: f64 = children.iter().map(|(mass, _)| mass).sum();
                children.iter().map(|(mass, floor)| mass / masses * floor).sum()
            }
        }
    }

    /// The total of two leaves, which is also their value.
    #[inline(always)]
    pub fn leaf_total(self, entry: impl Entry) -> f64 {
        let scaled = entry.widen() * self.scale;
        scaled * if self.method.is_geometric() { scaled } else { 1.0 }
    }

    /// What the sum of `k` children's totals is divided by.
    #[inline(always)]
    pub fn shares(self, k: usize) -> f64 {
        if self.method.weighs_children_equally() { k as f64 } else { 1.0 }
    }

    /// The total of the union of two clusters, from theirs.
    #[inline(always)]
    pub fn fold(self, a: f64, b: f64) -> f64 {
        match self.method {
            Method::Complete => {
                if a > b {
                    a
                } else {
                    b
                }
            }
            _ => (a + b) * (1.0 / self.shares(2)),
        }
    }

    #[inline(always)]
    pub fn fold_rows(self, row: &mut [f64], other: &[f64]) {
        for (total, &other) in row.iter_mut().zip(other) {
            *total = self.fold(*total, other);
        }
    }

    /// A merged cluster, from the sum of its children's masses and its total with itself.
    #[inline]
    pub fn body(self, masses: f64, own_total: f64) -> Body {
        let mass = if self.takes_largest() || self.method.weighs_children_equally() {
            1.0
        } else {
            masses
        };
        Body { mass, spread: own_total / (2.0 * mass * mass) }
    }

    /// One cluster's values with eight others: the linkage, scaled, and squared if geometric.
    #[inline(always)]
    pub fn lanes<S: Simd>(
        self,
        simd: S,
        own: Body,
        totals: &[f64; 8],
        masses: &[f64; 8],
        spreads: &[f64; 8],
    ) -> f64x8<S> {
        let (totals, masses) =
            (f64x8::load_array_ref(simd, totals), f64x8::load_array_ref(simd, masses));
        let pairs = masses * own.mass;
        if !self.method.is_geometric() {
            return if self.method == Method::Average { totals / pairs } else { totals * pairs };
        }
        let gaps = totals - pairs * (f64x8::load_array_ref(simd, spreads) + own.spread);
        let gaps = gaps.simd_lt(totals * LOST_IN_ROUNDING).select(f64x8::splat(simd, 0.0), gaps);
        if self.method == Method::Ward { (gaps + gaps) / (masses + own.mass) } else { gaps / pairs }
    }

    #[inline(always)]
    pub fn value<S: Simd>(self, simd: S, total: f64, a: Body, b: Body) -> f64 {
        self.lanes(simd, a, &[total; 8], &[b.mass; 8], &[b.spread; 8]).to_array()[0]
    }

    /// Writes one cluster's values with others, given by their totals, masses and spreads.
    pub fn values(self, own: Body, [totals, masses, spreads]: [&[f64]; 3], out: &mut [f64]) {
        vectorized!(simd => {
            let (lanes, rest) = out.as_chunks_mut::<8>();
            let others = totals.as_chunks().0.iter().zip(masses.as_chunks().0).zip(spreads.as_chunks().0);
            for (values, ((totals, masses), spreads)) in lanes.iter_mut().zip(others) {
                self.lanes(simd, own, totals, masses, spreads).store_array(values);
            }
            for (at, value) in (8 * lanes.len()..).zip(rest) {
                *value = self.value(simd, totals[at], own, Body { mass: masses[at], spread: spreads[at] });
            }
        });
    }

    #[inline]
    pub fn height(self, value: f64) -> f64 {
        (if self.method.is_geometric() { value.sqrt() } else { value }) / self.scale / self.divisor
    }

    pub fn tolerance(self, of_heights: Tolerance) -> Tolerance {
        if self.method.is_geometric() { of_heights.squared() } else { of_heights }
    }
}
