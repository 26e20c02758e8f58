//! The metrics that are norms of the difference, each written once for every engine.
//!
//! A distance is `finish(sum)`, where the sum starts at 0 and takes one `step` per column, from
//! left to right. Vectors run across points, never along a row, so every engine and instruction
//! set gives the same bits.

pub use super::lanes::Lanes;
use super::lanes::{power, whole_power};

/// Both functions rise with `sum` and with the size of `difference`; see [`Minkowski`] for a limit.
pub trait Term: Copy + Send + Sync {
    /// Whether a step is too long to be worth unrolling.
    const IS_LONG: bool = false;

    fn step<V: Lanes>(self, sum: V, difference: V) -> V;

    #[inline(always)]
    fn finish<V: Lanes>(self, sum: V) -> V {
        sum
    }

    /// The distance between two rows.
    #[inline(always)]
    fn between(self, a: &[f64], b: &[f64]) -> f64 {
        self.finish(a.iter().zip(b).fold(0.0, |sum, (a, b)| self.step(sum, a - b)))
    }
}

#[derive(Debug, Clone, Copy)]
pub struct SqEuclidean;

impl Term for SqEuclidean {
    #[inline(always)]
    fn step<V: Lanes>(self, sum: V, difference: V) -> V {
        sum + difference * difference
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Euclidean;

impl Term for Euclidean {
    #[inline(always)]
    fn step<V: Lanes>(self, sum: V, difference: V) -> V {
        SqEuclidean.step(sum, difference)
    }

    #[inline(always)]
    fn finish<V: Lanes>(self, sum: V) -> V {
        sum.root()
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Cityblock;

impl Term for Cityblock {
    #[inline(always)]
    fn step<V: Lanes>(self, sum: V, difference: V) -> V {
        sum + difference.magnitude()
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Chebyshev;

impl Term for Chebyshev {
    #[inline(always)]
    fn step<V: Lanes>(self, sum: V, difference: V) -> V {
        sum.larger(difference.magnitude())
    }
}

/// Its root, and its steps unless `p` is whole, rise only up to a relative error of 10⁻¹².
#[derive(Debug, Clone, Copy)]
pub struct Minkowski {
    p: f64,
    inverse: f64,
    /// `p` if it is a whole number, else 0.
    whole: u32,
}

impl Minkowski {
    /// For a finite `p > 0`.
    pub fn new(p: f64) -> Self {
        let whole = if f64::from(p as u32) == p { p as u32 } else { 0 };
        Self { p, inverse: p.recip(), whole }
    }
}

impl Term for Minkowski {
    const IS_LONG: bool = true;

    #[inline(always)]
    fn step<V: Lanes>(self, sum: V, difference: V) -> V {
        let size = difference.magnitude();
        sum + if self.whole > 0 { whole_power(size, self.whole) } else { power(size, self.p) }
    }

    #[inline(always)]
    fn finish<V: Lanes>(self, sum: V) -> V {
        power(sum, self.inverse)
    }
}
