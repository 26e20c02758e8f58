//! The range of a matrix's entries.

use super::{Entry, Matrix};
use crate::runtime::{Job, parallel};
use crate::{Result, vectorized, with_entries};

const INFINITY: u64 = f64::INFINITY.to_bits();

/// Kept as bits, which order as numbers that are not negative do, and vectorise as integers.
#[derive(Debug, Clone, Copy)]
pub struct Extent {
    below_least_positive: u64,
    largest_finite: u64,
    /// Above infinity's if an entry is negative or NaN.
    largest: u64,
}

impl Extent {
    pub(super) const EMPTY: Self =
        Self { below_least_positive: u64::MAX, largest_finite: 0, largest: 0 };

    pub(super) fn of<T: Entry>(entries: &[T]) -> Self {
        vectorized!({
            let mut extent = Self::EMPTY;
            for &entry in entries {
                // Adding 0 clears the sign of −0.
                let bits = (entry.into() + 0.0).to_bits();
                let largest_finite = if bits < INFINITY { bits } else { 0 };
                let below_least_positive = bits.wrapping_sub(1);
                extent = extent.with(Self { below_least_positive, largest_finite, largest: bits });
            }
            extent
        })
    }

    #[inline(always)]
    pub(super) fn with(self, other: Self) -> Self {
        Self {
            below_least_positive: self.below_least_positive.min(other.below_least_positive),
            largest_finite: self.largest_finite.max(other.largest_finite),
            largest: self.largest.max(other.largest),
        }
    }

    pub(super) fn holds_only_distances(self) -> bool {
        self.largest <= INFINITY
    }

    /// The least and the largest entry that is positive and finite, if there is one.
    pub fn positive_range(self) -> Option<(f64, f64)> {
        (self.largest_finite > 0).then(|| {
            (f64::from_bits(self.below_least_positive + 1), f64::from_bits(self.largest_finite))
        })
    }
}

impl Matrix<'_> {
    /// Of the stored entries, before any division. It takes a pass, unless validation has made it.
    pub fn extent(&self, job: &Job) -> Result<Extent> {
        if let Some(extent) = self.extent {
            return Ok(extent);
        }
        with_entries!(self.entries, entries => {
            let parts = parallel::fold(entries.chunks(1 << 16), || Extent::EMPTY, |extent, chunk| {
                *extent = extent.with(Extent::of(chunk));
                job.check()
            })?;
            Ok(parts.into_iter().fold(Extent::EMPTY, Extent::with))
        })
    }
}
