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

    /// Rounds a value, not negative, to a grid finer than the tolerance. It never reverses an order.
    ///
    /// Spanning trees need a total order, which "ties with" is not. Values that differ by rounding
    /// alone nearly always snap together, and values that snap together always tie.
    #[inline]
    pub fn snap(self, value: f64) -> f64 {
        if !value.is_normal() {
            return value;
        }
        let half = self.half_step();
        f64::from_bits((value.to_bits() + half) & !(2 * half).saturating_sub(1)).min(f64::MAX)
    }

    /// Half the spacing of that grid, in units of the last place.
    #[inline]
    pub fn half_step(self) -> u64 {
        ((self.0 / f64::EPSILON / 2.0) as u64).checked_ilog2().map_or(0, |bits| 1 << bits.min(50))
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

/// The point at each rank, from each point's rank.
pub fn by_rank(rank: &[u32]) -> Vec<u32> {
    let mut rows = vec![0; rank.len()];
    (0..).zip(rank).for_each(|(row, &rank)| rows[rank as usize] = row);
    rows
}
