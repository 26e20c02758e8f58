//! Folding the totals of any number of children, with the same bits in any order.
//!
//! Each term is split, against the largest, into two parts on fixed grids so coarse that their sums
//! are exact (the pre-rounding of Demmel and Nguyen, "Fast Reproducible Floating-Point Summation").

use super::linkage::Linkage;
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
pub(super) fn larger(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}

#[inline(always)]
fn finish(largest: f64, high: f64, low: f64, shares: f64) -> f64 {
    if largest == f64::INFINITY { largest } else { (high + low) / shares }
}

/// The total of a group from the entries of `row` at its members' positions.
#[inline]
pub fn fold_at(linkage: Linkage, row: &[f64], positions: &[u32]) -> f64 {
    match *positions {
        [a, b] => linkage.fold(row[a as usize], row[b as usize]),
        _ => fold_terms(
            linkage,
            positions.iter().map(|&at| row[at as usize]),
            linkage.shares(positions.len()),
        ),
    }
}

/// The largest term, or the sum divided by `shares`.
#[inline]
pub fn fold_terms(
    linkage: Linkage,
    terms: impl ExactSizeIterator<Item = f64> + Clone,
    shares: f64,
) -> f64 {
    let largest = terms.clone().fold(0.0, larger);
    if linkage.takes_largest() || terms.len() == 1 {
        return largest / shares;
    }
    let grids = Grids::new(terms.len());
    let parts = terms.map(|term| grids.split(term, largest));
    let (high, low) = parts.fold((0.0, 0.0), |sums, parts| (sums.0 + parts.0, sums.1 + parts.1));
    finish(largest, high, low, shares)
}

/// The total of two clusters made at once was summed both ways round, with different rounding.
/// Neither comes first, so the smaller counts, in both places.
#[inline]
pub fn reconcile(cells: &mut [f64], place: usize, mirror: usize) {
    cells[place] = cells[place].min(cells[mirror]);
    cells[mirror] = cells[place];
}

/// The same as [`fold_at`], for whole rows.
#[derive(Default)]
pub struct RowSum {
    pub totals: Vec<f64>,
    high: Vec<f64>,
    low: Vec<f64>,
}

impl RowSum {
    /// Sets `totals` to the fold of `k` rows, which `rows` shows in turn, each time it is called.
    pub fn fold<Failure>(
        &mut self,
        linkage: Linkage,
        width: usize,
        k: usize,
        mut rows: impl FnMut(&mut dyn FnMut(&[f64])) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        let Self { totals, high, low } = self;
        let is_one_pass = k == 2 || linkage.takes_largest();
        totals.clear();
        rows(&mut |row| match (totals.is_empty(), is_one_pass) {
            (true, _) => totals.extend_from_slice(&row[..width]),
            (_, true) => vectorized!(linkage.fold_rows(totals, row)),
            (_, false) => vectorized!(for (largest, &term) in totals.iter_mut().zip(row) {
                *largest = larger(term, *largest);
            }),
        })?;
        if is_one_pass {
            return Ok(());
        }
        for sums in [&mut *high, &mut *low] {
            sums.clear();
            sums.resize(width, 0.0);
        }
        let (grids, shares) = (Grids::new(k), linkage.shares(k));
        rows(&mut |row| {
            let sums = high.iter_mut().zip(&mut *low);
            vectorized!(
                for ((high, low), (&term, &largest)) in sums.zip(row.iter().zip(&*totals)) {
                    let parts = grids.split(term, largest);
                    *high += parts.0;
                    *low += parts.1;
                }
            );
        })?;
        vectorized!(for (total, (&high, &low)) in totals.iter_mut().zip(high.iter().zip(&*low)) {
            *total = finish(*total, high, low, shares);
        });
        Ok(())
    }
}
