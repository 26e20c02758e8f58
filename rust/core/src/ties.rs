//! When two values tie, and the canonical order in which `ties="break"` takes tied points.

use crate::{Error, Result};

/// Two values tie when the larger exceeds the smaller by at most `rtol`, relatively.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Tolerance(f64);

impl Tolerance {
    pub const EXACT: Self = Self(0.0);
    pub const DEFAULT: Self = Self(1e-10);

    pub fn new(rtol: f64) -> Result<Self> {
        if (0.0..1.0).contains(&rtol) {
            Ok(Self(rtol))
        } else {
            Err(Error::invalid(format!("rtol must be at least 0 and below 1, not {rtol}")))
        }
    }

    pub fn rtol(self) -> f64 {
        self.0
    }

    /// The largest value that ties with `value`. Infinity ties only with itself.
    #[inline]
    pub fn limit(self, value: f64) -> f64 {
        if value.is_finite() { (value + value * self.0).min(f64::MAX) } else { value }
    }

    /// The same rule, for comparing the squares of values.
    pub fn squared(self) -> Self {
        Self(self.0 * (2.0 + self.0))
    }
}

/// The canonical order of points.
#[derive(Debug, Clone, PartialEq)]
pub struct Ranks {
    /// Each point's place in the order: a permutation of `0..n`.
    pub rank: Vec<u32>,
    /// The lowest rank among the point's identical copies, which have consecutive ranks.
    pub twin: Vec<u32>,
}

impl Ranks {
    /// For `n` distinct points that already stand in canonical order.
    pub fn by_position(n: usize) -> Self {
        let rank: Vec<u32> = (0..n as u32).collect();
        Self { twin: rank.clone(), rank }
    }
}
