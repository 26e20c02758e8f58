//! The user's observations, read in place in their own type.

use std::cmp::Ordering;
use std::ops::Range;

use crate::merges::{BYTES_PER_LEAF, check_leaf_count};
use crate::runtime::{Job, memory, parallel};
use crate::{Error, Result, vectorized};

/// Cells scanned between two looks at the job.
const CHUNK: usize = 1 << 16;
const SIGN: u64 = 1 << 63;

/// A type in which observations are stored.
trait Value: Copy + PartialOrd + std::fmt::Debug {
    fn float(self) -> f64;
    /// Ordered as the values are, and equal only where they are.
    fn key(self) -> u64;
    /// The value in two's complement, if it is a whole number.
    fn whole(self) -> u64;
    fn is_rounded(self) -> bool;
}

macro_rules! integer_values {
    ($flip:expr; $($type:ty),*) => {$(
        impl Value for $type {
            #[inline(always)]
            fn float(self) -> f64 {
                self as f64
            }

            #[inline(always)]
            fn key(self) -> u64 {
                self.whole() ^ $flip
            }

            #[inline(always)]
            fn whole(self) -> u64 {
                self as u64
            }

            fn is_rounded(self) -> bool {
                self.float() as i128 != i128::from(self)
            }
        }
    )*};
}

macro_rules! float_values {
    ($($type:ty),*) => {$(
        impl Value for $type {
            #[inline(always)]
            fn float(self) -> f64 {
                self.into()
            }

            #[inline(always)]
            fn key(self) -> u64 {
                // Adding zero turns -0.0 into 0.0.
                let bits = (self.float() + 0.0).to_bits();
                bits ^ ((bits.cast_signed() >> 63).cast_unsigned() | SIGN)
            }

            #[inline(always)]
            fn whole(self) -> u64 {
                (self as i64).cast_unsigned()
            }

            fn is_rounded(self) -> bool {
                false
            }
        }
    )*};
}

integer_values!(0; u8, u16, u32, u64);
integer_values!(SIGN; i8, i16, i32, i64);
float_values!(f32, f64);

#[derive(Debug, Clone, Copy)]
pub enum Values<'a> {
    F64(&'a [f64]),
    F32(&'a [f32]),
    U8(&'a [u8]),
    U16(&'a [u16]),
    U32(&'a [u32]),
    U64(&'a [u64]),
    I8(&'a [i8]),
    I16(&'a [i16]),
    I32(&'a [i32]),
    I64(&'a [i64]),
}

macro_rules! with_values {
    ($values:expr, $slice:ident => $work:expr) => {
        match $values {
            Values::F64($slice) => $work,
            Values::F32($slice) => $work,
            Values::U8($slice) => $work,
            Values::U16($slice) => $work,
            Values::U32($slice) => $work,
            Values::U64($slice) => $work,
            Values::I8($slice) => $work,
            Values::I16($slice) => $work,
            Values::I32($slice) => $work,
            Values::I64($slice) => $work,
        }
    };
}

/// Bounds on the sizes of a table's values.
#[derive(Debug, Clone, Copy)]
pub struct Magnitudes {
    /// No value but 0 is smaller.
    pub smallest: f64,
    pub largest: f64,
}

/// At least one row and one column, stored row by row.
#[derive(Debug, Clone, Copy)]
pub struct Table<'a> {
    values: Values<'a>,
    n_rows: usize,
    n_columns: usize,
}

impl<'a> Table<'a> {
    pub fn new(values: Values<'a>, n_rows: usize, n_columns: usize) -> Result<Self> {
        check_leaf_count(n_rows)?;
        memory::require(n_rows * BYTES_PER_LEAF, "a job with this many rows")?;
        if n_columns == 0 {
            return Err(Error::invalid("the observations have no columns"));
        }
        let len = with_values!(values, slice => slice.len());
        if n_rows.checked_mul(n_columns) != Some(len) {
            return Err(Error::invalid(format!(
                "{len} values do not fill {n_rows} rows of {n_columns} columns"
            )));
        }
        Ok(Self { values, n_rows, n_columns })
    }

    pub fn values(&self) -> Values<'a> {
        self.values
    }

    pub fn n_rows(&self) -> usize {
        self.n_rows
    }

    pub fn n_columns(&self) -> usize {
        self.n_columns
    }

    pub(super) fn holds_floats(&self) -> bool {
        matches!(self.values, Values::F64(_) | Values::F32(_))
    }

    /// Writes the given rows, one after another, as float64.
    pub fn gather(&self, rows: &[u32], out: &mut [f64]) {
        self.gather_columns(rows, 0..self.n_columns, out);
    }

    pub(super) fn gather_columns(&self, rows: &[u32], columns: Range<usize>, out: &mut [f64]) {
        let (d, start, len) = (self.n_columns, columns.start, columns.len());
        vectorized!(with_values!(self.values, values => {
            for (&row, out) in rows.iter().zip(out.chunks_exact_mut(len)) {
                for (to, from) in out.iter_mut().zip(&values[row as usize * d + start..][..len]) {
                    *to = from.float();
                }
            }
        }));
    }

    /// Writes part of a row as numbers that are equal where the values are, and 0 where they are.
    /// They are small for small whole values, if `are_whole` says that all are.
    #[inline(always)]
    pub(super) fn ids(&self, row: usize, columns: Range<usize>, are_whole: bool, out: &mut [u64]) {
        with_values!(self.values, values => {
            let cells = out.iter_mut().zip(&values[row * self.n_columns..][columns]);
            if are_whole || !self.holds_floats() {
                for (to, from) in cells {
                    *to = from.whole();
                }
            } else {
                for (to, from) in cells {
                    *to = (from.float() + 0.0).to_bits();
                }
            }
        });
    }

    /// A number that is ordered as the column's values are.
    #[inline]
    pub(super) fn key(&self, row: usize, column: usize) -> u64 {
        with_values!(self.values, values => values[row * self.n_columns + column].key())
    }

    /// The lexicographic order of two rows that agree before `column`.
    pub(super) fn compare(&self, a: usize, b: usize, column: usize) -> Ordering {
        let d = self.n_columns;
        with_values!(self.values, values => {
            compare(&values[a * d..][column..d], &values[b * d..][column..d])
        })
    }

    pub fn check_finite(&self, job: &Job) -> Result<()> {
        self.magnitudes(job).map(drop)
    }

    /// Refuses NaN and infinity.
    pub(super) fn magnitudes(&self, job: &Job) -> Result<Magnitudes> {
        // Sizes are ordered as their bits are, with NaN on top; 0 less one wraps round to the top.
        let parts = parallel::fold(
            self.chunks(),
            || (u64::MAX, 0),
            |bounds, cells| {
                *bounds = vectorized!(with_values!(self.values, values => {
                    let (mut low, mut high) = *bounds;
                    for value in &values[cells] {
                        let bits = value.float().to_bits() & !SIGN;
                        (low, high) = (low.min(bits.wrapping_sub(1)), high.max(bits));
                    }
                    (low, high)
                }));
                job.check()
            },
        )?;
        let (low, high) = parts.iter().fold((u64::MAX, 0), |a, b| (a.0.min(b.0), a.1.max(b.1)));
        let largest = f64::from_bits(high);
        if !largest.is_finite() {
            self.refuse(|value| !value.is_finite(), "but observations must be finite", job)?;
        }
        Ok(Magnitudes { smallest: f64::from_bits(low.saturating_add(1).min(high)), largest })
    }

    /// Whether every value is a whole number.
    pub(super) fn is_whole(&self, job: &Job) -> Result<bool> {
        let verdicts = parallel::map(self.chunks(), |cells| {
            job.check()?;
            Ok(vectorized!(match self.values {
                Values::F64(values) =>
                    values[cells].iter().fold(true, |a, &x| a & (x == x.trunc())),
                Values::F32(values) =>
                    values[cells].iter().fold(true, |a, &x| a & (x == x.trunc())),
                _ => true,
            }))
        })?;
        Ok(verdicts.into_iter().all(|is_whole| is_whole))
    }

    /// Refuses integers that float64 would round.
    pub(super) fn check_exact(&self, job: &Job) -> Result<()> {
        let cause = "which float64 cannot hold exactly: subtract an offset, or convert to float";
        self.refuse_cell(&|at| with_values!(self.values, v => v[at].is_rounded()), cause, job)
    }

    /// Fails, naming the first value that is bad, if there is one.
    pub(super) fn refuse(
        &self,
        is_bad: impl Fn(f64) -> bool + Sync,
        cause: &str,
        job: &Job,
    ) -> Result<()> {
        self.refuse_cell(&|at| is_bad(with_values!(self.values, v => v[at].float())), cause, job)
    }

    fn refuse_cell(
        &self,
        is_bad: &(dyn Fn(usize) -> bool + Sync),
        cause: &str,
        job: &Job,
    ) -> Result<()> {
        parallel::for_each(self.chunks(), |mut cells| {
            let Some(at) = cells.find(|&at| is_bad(at)) else { return job.check() };
            let (row, column) = (at / self.n_columns, at % self.n_columns);
            let value = with_values!(self.values, values => format!("{:?}", values[at]));
            Err(Error::at_rows(format!("row {row}, column {column} holds {value}, {cause}"), [row]))
        })
    }

    fn chunks(&self) -> impl Iterator<Item = Range<usize>> + Send + use<> {
        let len = self.n_rows * self.n_columns;
        (0..len).step_by(CHUNK).map(move |start| start..len.min(start + CHUNK))
    }
}

fn compare<T: Value>(a: &[T], b: &[T]) -> Ordering {
    // Related allele profiles agree on hundreds of columns, which this skips a vector at a time.
    let agree = |(a, b): &(&[T; 16], &[T; 16])| (0..16).fold(true, |all, k| all & (a[k] == b[k]));
    let start = 16 * a.as_chunks().0.iter().zip(b.as_chunks().0).take_while(agree).count();
    match a[start..].iter().zip(&b[start..]).find(|(a, b)| a != b) {
        Some((a, b)) => a.key().cmp(&b.key()),
        None => Ordering::Equal,
    }
}
