//! A distance matrix, read in place.
//!
//! Invariant of [`Matrix::new`]: distances read through it are symmetric, not negative and not NaN.
//! They may be infinite, and need not meet the triangle inequality.

mod extent;
pub mod gather;
mod mirror;
mod ranks;
mod subset;
mod validate;

use std::ops::Range;

use fearless_simd::{f64x8, prelude::*};

pub use extent::Extent;
pub use ranks::ranks;
pub use subset::condensed_from;

use crate::merges::check_leaf_count;
use crate::runtime::Job;
use crate::runtime::simd::{STREAM_AHEAD, prefetch};
use crate::{Error, Result};

/// A type in which distances are stored.
pub trait Entry: Copy + Default + PartialOrd + Send + Sync + Into<f64> + 'static {
    #[inline(always)]
    fn stored(self) -> f64 {
        self.into()
    }

    /// The stored value as a distance, or as a count. Negatives of rounding size read as 0.
    #[inline(always)]
    fn widen(self) -> f64 {
        if self.stored() > 0.0 { self.stored() } else { 0.0 }
    }

    /// Eight stored values.
    #[inline(always)]
    fn lanes<S: Simd>(simd: S, entries: &[Self; 8]) -> f64x8<S> {
        let mut values = [0.0; 8];
        for at in 0..8 {
            values[at] = entries[at].stored();
        }
        f64x8::load_array(simd, values)
    }

    /// A bit for each of up to 64 entries, set if it is below its own limit or the common one.
    #[inline(always)]
    fn below<S: Simd>(simd: S, entries: &[Self], limits: &[f64], common: f64) -> u64 {
        let mut marks = 0;
        if let (Ok(entries), Some(limits)) =
            (<&[Self; 64]>::try_from(entries), limits.first_chunk::<64>())
        {
            let (lanes, limits) = (entries.as_chunks::<8>().0, limits.as_chunks::<8>().0);
            for at in 0..8 {
                prefetch(lanes[at].as_ptr().wrapping_add(STREAM_AHEAD));
                let limits = f64x8::load_array_ref(simd, &limits[at]).max(common);
                marks |= Self::lanes(simd, &lanes[at]).simd_lt(limits).to_bitmask() << (8 * at);
            }
        } else {
            for (at, (entry, &limit)) in entries.iter().zip(limits).enumerate() {
                marks |= u64::from((entry.stored() < limit) | (entry.stored() < common)) << at;
            }
        }
        marks
    }
}

impl Entry for f64 {}
impl Entry for f32 {}
impl Entry for u16 {}

#[derive(Debug, Clone, Copy)]
pub enum Entries<'a> {
    F64(&'a [f64]),
    F32(&'a [f32]),
    /// Each distance is `count ÷ divisor`.
    Counts {
        counts: &'a [u16],
        divisor: f64,
    },
}

/// Evaluates an expression for the slice inside [`Entries`], whatever its type.
#[macro_export]
macro_rules! with_entries {
    ($entries:expr, $slice:ident => $work:expr) => {
        match $entries {
            $crate::space::matrix::Entries::F64($slice) => $work,
            $crate::space::matrix::Entries::F32($slice) => $work,
            $crate::space::matrix::Entries::Counts { counts: $slice, .. } => $work,
        }
    };
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    /// The upper triangle, row by row, as in SciPy.
    Condensed,
    Square,
    /// Square, column by column. Only error messages can tell.
    Transposed,
}

#[inline]
pub fn pair_count(n: usize) -> usize {
    n * n.saturating_sub(1) / 2
}

/// Where the pair `(i, i + 1)` is in a condensed matrix of `n` points.
#[inline]
pub fn condensed_start(n: usize, i: usize) -> usize {
    i * (2 * n - i - 1) / 2
}

/// Splits a condensed matrix into its `n` rows: row `i` holds the pairs `(i, i + 1..n)`.
pub fn condensed_rows<T>(mut rest: &mut [T], n: usize) -> impl Iterator<Item = (usize, &mut [T])> {
    (0..n).map(move |i| {
        let row;
        (row, rest) = std::mem::take(&mut rest).split_at_mut(n - i - 1);
        (i, row)
    })
}

#[derive(Debug, Clone, Copy)]
pub struct Matrix<'a> {
    entries: Entries<'a>,
    layout: Layout,
    n: usize,
    /// Whether the triangles differ by rounding. The smaller entry then counts.
    is_lopsided: bool,
    extent: Option<Extent>,
}

impl<'a> Matrix<'a> {
    /// Checks the user's matrix, in one pass.
    pub fn new(entries: Entries<'a>, layout: Layout, job: &Job) -> Result<Self> {
        let matrix = Self::trusted(entries, layout)?;
        let (extent, is_lopsided) = validate::check(&matrix, job)?;
        Ok(Self { extent: Some(extent), is_lopsided, ..matrix })
    }

    /// The same matrix, remembering its extent, so that later calls for that are free.
    pub fn surveyed(self, job: &Job) -> Result<Self> {
        Ok(Self { extent: Some(self.extent(job)?), ..self })
    }

    /// For distances that this crate computed: checks only the shape.
    pub fn trusted(entries: Entries<'a>, layout: Layout) -> Result<Self> {
        let len = with_entries!(entries, slice => slice.len());
        let n = if layout == Layout::Condensed { (2 * len).isqrt() + 1 } else { len.isqrt() };
        if len != if layout == Layout::Condensed { pair_count(n) } else { n * n } {
            return Err(Error::invalid(format!(
                "{len} distances do not fill a matrix: a condensed one holds n(n − 1)/2 for n points"
            )));
        }
        check_leaf_count(n)?;
        Ok(Self { entries, layout, n, is_lopsided: false, extent: None })
    }

    #[inline]
    pub fn n_points(&self) -> usize {
        self.n
    }

    #[inline]
    pub fn entries(&self) -> Entries<'a> {
        self.entries
    }

    #[inline]
    pub fn layout(&self) -> Layout {
        self.layout
    }

    #[inline]
    pub fn is_lopsided(&self) -> bool {
        self.is_lopsided
    }

    /// What a widened entry is divided by to give a distance.
    #[inline]
    pub fn divisor(&self) -> f64 {
        if let Entries::Counts { divisor, .. } = self.entries { divisor } else { 1.0 }
    }

    /// Where the pairs `(i, i + 1..n)` are among the entries.
    #[inline]
    pub fn upper_row(&self, i: usize) -> Range<usize> {
        let start = match self.layout {
            Layout::Condensed => condensed_start(self.n, i),
            _ => i * self.n + i + 1,
        };
        start..start + self.n - i - 1
    }

    /// Where the pair of two different points is among the entries, in the upper triangle.
    #[inline]
    pub fn place(&self, i: usize, j: usize) -> usize {
        (self.upper_row(i.min(j)).start + i.abs_diff(j)).wrapping_sub(1)
    }

    #[inline]
    pub fn get(&self, i: usize, j: usize) -> f64 {
        let value = self.widened(i, j);
        if let Entries::Counts { divisor, .. } = self.entries { value / divisor } else { value }
    }

    /// The distance before any division.
    #[inline]
    pub fn widened(&self, i: usize, j: usize) -> f64 {
        if i == j {
            return 0.0;
        }
        let (low, high) = (i.min(j), i.max(j));
        let stored = |at: usize| with_entries!(self.entries, slice => slice[at].widen());
        let upper = stored(self.place(low, high));
        if self.is_lopsided { upper.min(stored(high * self.n + low)) } else { upper }
    }

    /// Writes the distances from `i` to the points `first..first + out.len()`.
    ///
    /// Those after `i` are streamed. In a condensed matrix each one before it is a cache miss.
    pub fn row(&self, i: usize, first: usize, out: &mut [f64]) {
        let streamed = match self.layout {
            _ if self.is_lopsided => out.len(),
            _ => (i + 1).saturating_sub(first).min(out.len()),
        };
        let (scattered, streamed) = out.split_at_mut(streamed);
        for (j, value) in (first..).zip(&mut *scattered) {
            *value = match self.layout {
                Layout::Square | Layout::Transposed if !self.is_lopsided && j < i => {
                    with_entries!(self.entries, slice => slice[i * self.n + j].widen())
                        / self.divisor()
                }
                _ => self.get(i, j),
            };
        }
        if !streamed.is_empty() {
            let start = self.upper_row(i).start + first + scattered.len() - i - 1;
            with_entries!(self.entries, slice => {
                streamed.iter_mut().zip(&slice[start..]).for_each(|(to, from)| *to = from.widen());
            });
            if let Entries::Counts { divisor, .. } = self.entries {
                streamed.iter_mut().for_each(|value| *value /= divisor);
            }
        }
    }
}
