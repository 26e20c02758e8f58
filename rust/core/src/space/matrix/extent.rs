//! The range of a matrix's entries.

use fearless_simd::{f64x8, prelude::*, u64x8};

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
        vectorized!(simd => {
            let splat = |bits: u64| u64x8::splat(simd, bits);
            let (mut below, mut finite, mut largest) = (splat(u64::MAX), splat(0), splat(0));
            let (lanes, rest) = entries.as_chunks::<8>();
            let last = rest.first().map(|first| std::array::from_fn(|at| *rest.get(at).unwrap_or(first)));
            for lanes in [lanes, last.as_slice()] {
                for lane in lanes {
                    // Adding 0 clears the sign of −0.
                    let bits = (f64x8::from_fn(simd, |at| lane[at].into()) + 0.0).to_bits();
                    below = below.min(bits - 1);
                    finite = finite.max(bits.simd_lt(INFINITY).select(bits, splat(0)));
                    largest = largest.max(bits);
                }
            }
            Self {
                below_least_positive: below.reduce_min(),
                largest_finite: finite.reduce_max(),
                largest: largest.reduce_max(),
            }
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
