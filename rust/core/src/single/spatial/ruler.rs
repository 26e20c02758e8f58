//! From totals to the lengths by which edges are ordered, and back.
//!
//! A *total* is a distance before its root. Several totals can give one length, through the root or
//! through snapping, and ranks must then decide. So pruning needs the exact range that ties.

use std::ops::Range;

use super::neighbours::KEY_STEP;
use crate::space::points::terms::{Euclidean, Term};
use crate::ties::Tolerance;

#[derive(Clone, Copy)]
pub(super) struct Ruler {
    /// Whether a length is the square root of its total, rather than the total itself.
    is_rooted: bool,
    tolerance: Tolerance,
    /// How many last places a length must rise to snap to the next value.
    snap_reach: u64,
    /// For steps that rise only roughly: the share by which a gap must shrink to be sure of a
    /// bound.
    pub margin: f64,
}

impl Ruler {
    pub fn new(is_rooted: bool, tolerance: Tolerance, margin: f64) -> Self {
        let stays = |&places: &u64| tolerance.snap(f64::from_bits(1f64.to_bits() + places)) == 1.0;
        let snap_reach = 1 << (0..52).map(|bit| 1 << bit).take_while(stays).count();
        Self { is_rooted, tolerance, snap_reach, margin }
    }

    #[inline(always)]
    pub fn length(&self, total: f64) -> f64 {
        self.tolerance.snap(if self.is_rooted { Euclidean.finish(total) } else { total })
    }

    /// Listed keys that differ by this much or more belong to different lengths.
    #[inline(always)]
    pub fn key_reach(&self) -> u32 {
        // Squaring at most triples a relative width, and a change of exponent doubles it.
        (2 * KEY_STEP + ((12 * self.snap_reach) >> 32) as u32).next_multiple_of(KEY_STEP)
    }

    /// All the totals that give `length`.
    #[inline(always)]
    pub fn totals_of(&self, length: f64) -> Range<f64> {
        let bits = length.to_bits();
        let within_cell = |bits: u64| {
            let end = f64::from_bits(bits);
            let end = if self.tolerance.snap(end) == length { end } else { length };
            if self.is_rooted { end * end } else { end }
        };
        let mut start = within_cell(bits.saturating_sub(self.snap_reach));
        let mut end = within_cell(bits + self.snap_reach - 1);
        // Squaring has rounded, and up to three neighbouring totals share a root.
        while start > 0.0 && self.length(start.next_down()) >= length {
            start = start.next_down();
        }
        while self.length(start) < length {
            start = start.next_up();
        }
        while self.length(end) <= length {
            end = end.next_up();
        }
        while self.length(end.next_down()) > length {
            end = end.next_down();
        }
        start..end
    }
}
