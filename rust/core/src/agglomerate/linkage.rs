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

use crate::runtime::Job;
use crate::settings::Method;
use crate::space::matrix::{Entry, Matrix};
use crate::ties::Tolerance;
use crate::{Error, Result};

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

    /// The linkage, scaled, and squared for the geometric methods.
    #[inline(always)]
    fn value(method: Method, total: f64, a: Body, b: Body) -> f64 {
        let pairs = a.mass * b.mass;
        let gap = total - pairs * (a.spread + b.spread);
        let gap = if gap < LOST_IN_ROUNDING * total { 0.0 } else { gap };
        match method {
            Method::Ward => 2.0 * gap / (a.mass + b.mass),
            Method::Centroid | Method::Median => gap / pairs,
            Method::Average => total / pairs,
            _ => total * pairs,
        }
    }

    /// Writes one cluster's values with others, given by their masses and spreads.
    #[inline(always)]
    pub fn values(
        self,
        own: Body,
        totals: &[f64],
        masses: &[f64],
        spreads: &[f64],
        out: &mut [f64],
    ) {
        #[inline(always)]
        fn each(method: Method, own: Body, others: [&[f64]; 3], out: &mut [f64]) {
            let [totals, masses, spreads] = others.map(|column| &column[..out.len()]);
            for at in 0..out.len() {
                let other = Body { mass: masses[at], spread: spreads[at] };
                out[at] = Linkage::value(method, totals[at], own, other);
            }
        }
        // One loop per formula, so that each is vectorised without the others.
        let others = [totals, masses, spreads];
        match self.method {
            Method::Ward => each(Method::Ward, own, others, out),
            Method::Centroid | Method::Median => each(Method::Centroid, own, others, out),
            Method::Average => each(Method::Average, own, others, out),
            _ => each(Method::Complete, own, others, out),
        }
    }

    #[inline]
    pub fn height(self, value: f64) -> f64 {
        (if self.method.is_geometric() { value.sqrt() } else { value }) / self.scale / self.divisor
    }

    pub fn tolerance(self, of_heights: Tolerance) -> Tolerance {
        if self.method.is_geometric() { of_heights.squared() } else { of_heights }
    }
}
