//! Folding the totals of three or more children, with the same bits in any order.
//!
//! Each term is split, against the largest, into two parts on fixed grids so coarse that their sums
//! are exact (the pre-rounding of Demmel and Nguyen, "Fast Reproducible Floating-Point Summation").

use crate::agglomerate::linkage::Linkage;
use crate::vectorized;

const EXPONENT: u64 = 0x7ff << 52;

/// The two grids for a sum of `k` terms, relative to the largest term's power of two.
#[derive(Clone, Copy)]
struct Grids {
    coarse: f64,
    fine: f64,
}

impl Grids {
    fn new(k: usize) -> Self {
        let room = 4.0 * k.next_power_of_two() as f64;
        Self { coarse: 1.5 * room, fine: 1.5 * room * room * f64::EPSILON }
    }

    #[inline(always)]
    fn split(self, term: f64, largest: f64) -> (f64, f64) {
        let unit = f64::from_bits(largest.to_bits() & EXPONENT);
        let (coarse, fine) = (self.coarse * unit, self.fine * unit);
        let high = (term + coarse) - coarse;
        (high, ((term - high) + fine) - fine)
    }
}

#[inline(always)]
fn larger(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}

#[inline(always)]
fn finish(largest: f64, high: f64, low: f64, shares: f64) -> f64 {
    if largest == f64::INFINITY { largest } else { (high + low) / shares }
}

/// The total of a group from the entries of `row` at its members' positions.
#[inline]
pub fn fold_at(linkage: Linkage, row: &[f64], positions: &[u32]) -> f64 {
    let terms = positions.iter().map(|&position| row[position as usize]);
    if let &[a, b] = positions {
        return linkage.fold(row[a as usize], row[b as usize]);
    }
    let largest = terms.clone().fold(0.0, larger);
    if linkage.takes_largest() {
        return largest;
    }
    let grids = Grids::new(positions.len());
    let parts = terms.map(|term| grids.split(term, largest));
    let (high, low) = parts.fold((0.0, 0.0), |sums, parts| (sums.0 + parts.0, sums.1 + parts.1));
    finish(largest, high, low, linkage.shares(positions.len()))
}

/// The same for whole rows: first [`bound`](Self::bound) by each, then [`add`](Self::add) each.
#[derive(Default)]
pub struct RowSum {
    pub totals: Vec<f64>,
    high: Vec<f64>,
    low: Vec<f64>,
}

impl RowSum {
    pub fn reset(&mut self, width: usize, will_add: bool) {
        let columns = [&mut self.totals, &mut self.high, &mut self.low];
        for column in columns.into_iter().take(if will_add { 3 } else { 1 }) {
            column.clear();
            column.resize(width, 0.0);
        }
    }

    /// Raises `totals` to the row's entries.
    pub fn bound(&mut self, row: &[f64]) {
        vectorized!(for (largest, &term) in self.totals.iter_mut().zip(row) {
            *largest = larger(term, *largest);
        });
    }

    pub fn add(&mut self, row: &[f64], k: usize) {
        let grids = Grids::new(k);
        let sums = self.high.iter_mut().zip(&mut self.low);
        vectorized!(
            for ((high, low), (&term, &largest)) in sums.zip(row.iter().zip(&self.totals)) {
                let parts = grids.split(term, largest);
                *high += parts.0;
                *low += parts.1;
            }
        );
    }

    /// Replaces `totals` by the sums divided by `shares`.
    pub fn finish(&mut self, shares: f64) {
        let sums = self.high.iter().zip(&self.low);
        vectorized!(for (total, (&high, &low)) in self.totals.iter_mut().zip(sums) {
            *total = finish(*total, high, low, shares);
        });
    }
}
