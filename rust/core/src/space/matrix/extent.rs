//! The range of a matrix's entries.

use fearless_simd::{f64x8, prelude::*};

use super::{Entry, Matrix};
use crate::runtime::simd::{STREAM_AHEAD, prefetch};
use crate::runtime::{Job, parallel};
use crate::{Result, vectorized, with_entries};

/// Each field but `has_nan` means nothing if that is set.
#[derive(Debug, Clone, Copy)]
pub struct Extent {
    pub(super) least: f64,
    least_positive: f64,
    pub(super) largest_finite: f64,
    largest: f64,
    pub(super) has_nan: bool,
}

impl Extent {
    pub(super) const EMPTY: Self = Self {
        least: 0.0,
        least_positive: f64::INFINITY,
        largest_finite: 0.0,
        largest: 0.0,
        has_nan: false,
    };

    pub(super) fn of<T: Entry>(entries: &[T]) -> Self {
        vectorized!(simd => {
            let (zero, infinity) = (f64x8::splat(simd, 0.0), f64x8::splat(simd, f64::INFINITY));
            let (mut least, mut positive, mut finite, mut largest) = (zero, infinity, zero, zero);
            let mut is_nan = zero.simd_ne(zero);
            let (lanes, rest) = entries.as_chunks::<8>();
            let mut last = [T::default(); 8];
            last[..rest.len()].copy_from_slice(rest);
            for lanes in [lanes, &[last]] {
                for lane in lanes {
                    prefetch(lane.as_ptr().wrapping_add(STREAM_AHEAD));
                    let values = T::lanes(simd, lane);
                    is_nan |= !values.simd_eq(values);
                    (least, largest) = (least.min(values), largest.max(values));
                    positive = positive.min(values.simd_gt(zero).select(values, infinity));
                    finite = finite.max(values.simd_lt(infinity).select(values, zero));
                }
            }
            Self {
                least: least.reduce_min(),
                least_positive: positive.reduce_min(),
                largest_finite: finite.reduce_max(),
                largest: largest.reduce_max(),
                has_nan: is_nan.any_true(),
            }
        })
    }

    pub(super) fn with(self, other: Self) -> Self {
        Self {
            least: self.least.min(other.least),
            least_positive: self.least_positive.min(other.least_positive),
            largest_finite: self.largest_finite.max(other.largest_finite),
            largest: self.largest.max(other.largest),
            has_nan: self.has_nan || other.has_nan,
        }
    }

    pub fn has_infinity(self) -> bool {
        self.largest == f64::INFINITY
    }

    /// The least and the largest entry that is positive and finite, if there is one.
    pub fn positive_range(self) -> Option<(f64, f64)> {
        (self.largest_finite > 0.0).then_some((self.least_positive, self.largest_finite))
    }
}

impl Matrix<'_> {
    /// Of the stored entries, before any division. It takes a pass, unless validation has made it.
    pub fn extent(&self, job: &Job) -> Result<Extent> {
        const CHUNK: usize = 1 << 16;
        if let Some(extent) = self.extent {
            return Ok(extent);
        }
        with_entries!(self.entries, entries => {
            if entries.len() <= CHUNK {
                return Ok(Extent::of(entries));
            }
            let parts = parallel::fold(entries.chunks(CHUNK), || Extent::EMPTY, |extent, chunk| {
                *extent = extent.with(Extent::of(chunk));
                job.check()
            })?;
            Ok(parts.into_iter().fold(Extent::EMPTY, Extent::with))
        })
    }
}
