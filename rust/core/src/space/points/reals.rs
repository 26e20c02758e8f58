//! Observations under an arithmetic metric.
//!
//! Rows are widened to float64 a tile at a time. Where a sum of powers overflows or underflows, that
//! one pair is measured again at its own scale, so a distance depends on its two rows alone.

use std::ops::Range;

use super::directions::Direction;
use super::formulas::{Fill, Formula, HalfChord, Refine};
use super::strips::{Strips, Tile};
use super::table::Magnitudes;
use super::terms::{Chebyshev, Euclidean, Minkowski, SqEuclidean, Term};
use super::{RealMetric, Table};
use crate::runtime::Job;
use crate::{Error, Result, vectorized};

/// Below this cosine distance a dot product keeps fewer than about 12 digits.
pub(super) const CANCELLED: f64 = 1.0 / 1024.0;
/// Up to this many columns every cosine distance is a chord, which a k-d tree can search.
const CHORD_COLUMNS: usize = 16;
/// Sums above this have lost nothing to terms that underflowed.
const SOUND_SUM: f64 = 1e-270;
/// Enough independent sums to hide the latency of an addition.
const PAIRS_AT_ONCE: usize = 4;

/// Evaluates an expression for the formula of [`Reals`], whatever its type.
macro_rules! with_formula {
    ($reals:expr, $formula:ident => $work:expr) => {{
        use $crate::space::points::{RealMetric, formulas, terms};
        with_formula!(@match $reals, $formula, $work,
            RealMetric::Euclidean => terms::Euclidean,
            RealMetric::SqEuclidean => terms::SqEuclidean,
            RealMetric::Cityblock => terms::Cityblock,
            RealMetric::Chebyshev => terms::Chebyshev,
            RealMetric::Minkowski(p) => terms::Minkowski::new(p),
            RealMetric::BrayCurtis => formulas::BrayCurtis,
            RealMetric::Canberra => formulas::Canberra,
            RealMetric::Cosine | RealMetric::Correlation if $reals.uses_dot() => formulas::OneLessDot,
            RealMetric::Cosine | RealMetric::Correlation => formulas::HalfChord,
        )
    }};
    (@match $reals:expr, $formula:ident, $work:expr, $($case:pat $(if $if:expr)? => $value:expr,)*) => {
        match $reals.metric() {$($case $(if $if)? => {
            let $formula = $value;
            $work
        })*}
    };
}
pub(super) use with_formula;

pub struct Reals<'a> {
    table: Table<'a>,
    metric: RealMetric,
    /// One per row for cosine and correlation, else none.
    directions: Vec<Direction>,
    magnitudes: Magnitudes,
    /// Whether some pair's sum may have overflowed or underflowed.
    is_extreme: bool,
}

impl<'a> Reals<'a> {
    pub(super) fn new(table: Table<'a>, metric: RealMetric, job: &Job) -> Result<Self> {
        let magnitudes = table.magnitudes(job)?;
        if magnitudes.largest >= 2f64.powi(53) && !table.holds_floats() {
            table.check_exact(job)?;
        }
        let limit = f64::MAX / 4.0 / table.n_columns() as f64;
        if magnitudes.largest > limit {
            let cause = "which is too large to add up in float64: scale the observations down";
            table.refuse(|value| value.abs() > limit, cause, job)?;
        }
        let directions = match metric {
            RealMetric::Cosine => Direction::of_rows(&table, false, job)?,
            RealMetric::Correlation => Direction::of_rows(&table, true, job)?,
            _ => Vec::new(),
        };
        let mut reals = Self { table, metric, directions, magnitudes, is_extreme: false };
        // Two different values differ by at least the last place of the smaller.
        let closest = magnitudes.smallest * (f64::EPSILON / 4.0);
        let closest = if metric == RealMetric::SqEuclidean { closest * closest } else { closest };
        let is_tiny = magnitudes.largest > 0.0 && closest < reals.least_sound();
        reals.is_extreme = is_tiny || reals.can_overflow();
        Ok(reals)
    }

    pub fn metric(&self) -> RealMetric {
        self.metric
    }

    pub fn n_columns(&self) -> usize {
        self.table.n_columns()
    }

    /// Bounds on the sizes of the input's values.
    pub fn magnitudes(&self) -> Magnitudes {
        self.magnitudes
    }

    pub fn is_extreme(&self) -> bool {
        self.is_extreme
    }

    pub fn is_angular(&self) -> bool {
        !self.directions.is_empty()
    }

    /// Whether angles come from dot products; if not, they are half the squared distance.
    pub fn uses_dot(&self) -> bool {
        self.is_angular() && self.n_columns() > CHORD_COLUMNS
    }

    /// Whether a plain sum of terms can be infinite.
    pub fn can_overflow(&self) -> bool {
        fn overflows(term: impl Term, largest: f64, d: usize) -> bool {
            term.finish(term.step(0.0, 2.0 * largest) * 2.0 * d as f64).is_infinite()
        }
        let (largest, d) = (self.magnitudes.largest, self.n_columns());
        match self.metric {
            RealMetric::Euclidean | RealMetric::SqEuclidean => overflows(SqEuclidean, largest, d),
            RealMetric::Minkowski(p) => overflows(Minkowski::new(p), largest, d),
            _ => false,
        }
    }

    /// A plain sum of terms has lost nothing to underflow if it gives at least this distance.
    pub(super) fn least_sound(&self) -> f64 {
        match self.metric {
            RealMetric::Euclidean => Euclidean.finish(SOUND_SUM),
            RealMetric::SqEuclidean => SOUND_SUM,
            RealMetric::Minkowski(p) => Minkowski::new(p).finish(SOUND_SUM).max(SOUND_SUM),
            _ => 0.0,
        }
    }

    /// Writes the given rows as the formula takes them: in float64, and for angles at length 1.
    pub fn load(&self, rows: &[u32], out: &mut [f64]) {
        self.load_columns(rows, 0..self.n_columns(), out);
    }

    /// The same, for a part of each row.
    pub(super) fn load_columns(&self, rows: &[u32], columns: Range<usize>, out: &mut [f64]) {
        self.table.gather_columns(rows, columns.clone(), out);
        if self.is_angular() {
            vectorized!(for (&row, values) in rows.iter().zip(out.chunks_mut(columns.len())) {
                self.directions[row as usize].apply(values);
            });
        }
    }

    /// Fills a tile for the rows loaded in `strips`, from the lane `first` on.
    pub(super) fn fill(&self, strips: &Strips<f64>, first: usize, tile: &mut Tile) {
        with_formula!(self, formula => strips.run(Fill(formula), first, tile));
        if self.uses_dot() {
            strips.run(Refine { formula: HalfChord, limit: CANCELLED }, first, tile);
        }
    }

    /// The distances of the given pairs, with the bits that a tile gives them.
    pub(super) fn of_pairs(&self, pairs: &[[u32; 2]], out: &mut [f64]) -> Result<()> {
        let d = self.n_columns();
        let mut values = vec![0.0; 2 * PAIRS_AT_ONCE * d];
        for (pairs, out) in pairs.chunks(PAIRS_AT_ONCE).zip(out.chunks_mut(PAIRS_AT_ONCE)) {
            self.load(pairs.as_flattened(), &mut values);
            let rows: [_; PAIRS_AT_ONCE] = std::array::from_fn(|k| {
                [&values[2 * k * d..][..d], &values[(2 * k + 1) * d..][..d]]
            });
            let distances = with_formula!(self, formula => formula.of_pairs(rows));
            for (k, (&pair, out)) in pairs.iter().zip(out).enumerate() {
                *out = match distances[k] {
                    rough if self.uses_dot() && rough < CANCELLED => {
                        HalfChord.between(rows[k][0], rows[k][1])
                    }
                    distance => distance,
                };
                self.mend(pair[0], &pair[1..], std::slice::from_mut(out))?;
            }
        }
        Ok(())
    }

    /// Measures again those distances from `row` to `others` whose sums went out of range.
    pub(super) fn mend(&self, row: u32, others: &[u32], distances: &mut [f64]) -> Result<()> {
        if !self.is_extreme {
            return Ok(());
        }
        let sound = self.least_sound()..f64::INFINITY;
        let mut values = Vec::new();
        for (&other, distance) in others.iter().zip(distances) {
            if !sound.contains(distance) {
                values.resize(2 * self.n_columns(), 0.0);
                self.load(&[row, other], &mut values);
                let (a, b) = values.split_at(self.n_columns());
                *distance = self.rescaled(a, b).ok_or_else(|| out_of_range(row, other))?;
            }
        }
        Ok(())
    }

    /// The distance, from differences scaled to about 1, unless float64 cannot hold it.
    fn rescaled(&self, a: &[f64], b: &[f64]) -> Option<f64> {
        fn scaled(term: impl Term, a: &[f64], b: &[f64], unit: f64) -> f64 {
            term.finish(a.iter().zip(b).fold(0.0, |sum, (a, b)| term.step(sum, (a - b) / unit)))
        }
        let largest = Chebyshev.between(a, b);
        // Dividing by a power of two is exact, so scaling a whole table gives these bits too.
        let unit = power_of_two_below(largest);
        let distance = match self.metric {
            _ if largest == 0.0 => return Some(0.0),
            RealMetric::Minkowski(p) => scaled(Minkowski::new(p), a, b, largest) * largest,
            RealMetric::SqEuclidean => scaled(SqEuclidean, a, b, unit) * unit * unit,
            _ => scaled(Euclidean, a, b, unit) * unit,
        };
        (distance.is_normal() || distance == largest).then_some(distance)
    }
}

/// The largest power of two up to `value`, or the smallest normal number.
pub fn power_of_two_below(value: f64) -> f64 {
    f64::from_bits(value.to_bits() >> 52 << 52).max(f64::MIN_POSITIVE)
}

fn out_of_range(a: u32, b: u32) -> Error {
    let (a, b) = (a.min(b) as usize, a.max(b) as usize);
    let cause = "is beyond the range of float64: rescale the observations";
    Error::at_rows(format!("the distance between rows {a} and {b} {cause}"), [a, b])
}
