//! Observations with a metric.
//!
//! Invariant of [`Points`]: a distance depends on its two rows alone, and has the same bits from
//! either side, in any tile and on any processor. It is not negative and not NaN, and identical
//! rows are at exactly 0. The input is read in place and widened only a tile at a time.
//!
//! Engines take distances from a [`Panel`], after ruling pairs out with a [`Screen`] if they can.
#![allow(clippy::needless_range_loop, reason = "a kernel walks several rows in step")]

mod condensed;
mod coordinates;
mod copies;
mod counts;
mod directions;
mod discrete;
mod few_rows;
mod formulas;
mod lanes;
mod metric;
mod order;
mod panel;
mod planes;
mod reals;
mod screen;
mod short_rows;
mod strips;
mod table;
pub mod terms;

pub use condensed::Condensed;
pub use coordinates::Coordinates;
pub use metric::{DiscreteMetric, Metric, Missing, Options, RealMetric};
pub use order::Order;
pub use panel::Panel;
pub use reals::Reals;
pub use screen::{Rounded, Screen, ScreenPanel};
pub use strips::TILE_ROWS;
pub(crate) use strips::unrolled;
pub use table::{Magnitudes, Table, Values};

use self::discrete::Discrete;
use self::strips::Strips;
use crate::runtime::Job;
use crate::space::matrix::Matrix;
use crate::space::sparse::Features;
use crate::{Error, Result};

/// Writes the distances from a row to each of some points.
pub type RowMeasure<'a> = Box<dyn FnMut(u32, &mut [f64]) + 'a>;

/// A source of distances other than a dense table. It must keep the invariant of [`Points`].
pub trait Foreign: Sync {
    fn panel<'a>(&'a self, points: &'a [u32]) -> RowMeasure<'a>;

    fn features(&self) -> Option<&Features<'_>> {
        None
    }
}

/// Distances that were computed elsewhere, between the rows in canonical order.
struct Given<'a> {
    matrix: Matrix<'a>,
    rank: Vec<u32>,
}

impl Foreign for Given<'_> {
    fn panel<'a>(&'a self, points: &'a [u32]) -> RowMeasure<'a> {
        let rank = |row: u32| self.rank[row as usize] as usize;
        Box::new(move |row, out| {
            for (distance, &other) in out.iter_mut().zip(points) {
                *distance = self.matrix.get(rank(row), rank(other));
            }
        })
    }
}

enum Form<'a> {
    Reals(Reals<'a>),
    Discrete(Discrete),
    Given(Given<'a>),
    Foreign(&'a dyn Foreign),
}

pub struct Points<'a> {
    table: Table<'a>,
    metric: Option<Metric>,
    form: Form<'a>,
}

impl<'a> Points<'a> {
    /// Checks that the metric is defined for every pair of rows.
    pub fn new(table: Table<'a>, metric: Metric, job: &Job) -> Result<Self> {
        let form = match metric {
            Metric::Real(metric) => Form::Reals(Reals::new(table, metric, job)?),
            Metric::Discrete { metric, is_packed } => {
                Form::Discrete(Discrete::new(&table, metric, is_packed, job)?)
            }
        };
        Ok(Self { table, metric: Some(metric), form })
    }

    /// For a metric that is not built in. `matrix` is over the rows as [`Order::of`] sorts them,
    /// and must hold 0 for identical ones.
    pub fn with_distances(table: Table<'a>, matrix: Matrix<'a>, job: &Job) -> Result<Self> {
        if matrix.n_points() != table.n_rows() {
            return Err(Error::invalid("the distances do not match the observations"));
        }
        let rank = Order::of(&table, None, job)?.rank();
        Ok(Self { table, metric: None, form: Form::Given(Given { matrix, rank }) })
    }

    /// `table` only ranks the points: its rows are equal and ordered as theirs are.
    pub fn foreign(table: Table<'a>, measure: &'a dyn Foreign) -> Self {
        Self { table, metric: None, form: Form::Foreign(measure) }
    }

    /// None unless it is built in.
    pub fn metric(&self) -> Option<Metric> {
        self.metric
    }

    pub fn table(&self) -> &Table<'a> {
        &self.table
    }

    pub fn n_points(&self) -> usize {
        self.table.n_rows()
    }

    /// The coordinates, if the metric is a built-in arithmetic one.
    pub fn reals(&self) -> Option<&Reals<'a>> {
        if let Form::Reals(reals) = &self.form { Some(reals) } else { None }
    }

    /// The rows, if they are sparse.
    pub fn features(&self) -> Option<&Features<'_>> {
        if let Form::Foreign(measure) = self.form { measure.features() } else { None }
    }

    /// The 64-bit words that a kernel reads for each point.
    pub fn depth(&self) -> usize {
        match &self.form {
            Form::Reals(reals) => reals.n_columns(),
            Form::Discrete(discrete) => discrete.depth(),
            Form::Given(_) | Form::Foreign(_) => 0,
        }
    }

    /// How many points are best taken in a [`Panel`].
    pub fn panel_width(&self) -> usize {
        Strips::<f64>::width(self.depth())
    }

    /// The distances of scattered pairs. Each costs as much as 20 or more in a tile.
    pub fn distances(&self, pairs: &[[u32; 2]], job: &Job) -> Result<Vec<f64>> {
        let mut distances = vec![0.0; pairs.len()];
        let at_once = (1 << 20) / (self.depth() + 1) + 4;
        for (pairs, out) in pairs.chunks(at_once).zip(distances.chunks_mut(at_once)) {
            if let Form::Reals(reals) = &self.form {
                reals.of_pairs(pairs, out)?;
            } else {
                for (pairs, out) in pairs.chunks(TILE_ROWS).zip(out.chunks_mut(TILE_ROWS)) {
                    let (rows, columns): (Vec<_>, Vec<_>) =
                        pairs.iter().map(|&[a, b]| (a, b)).unzip();
                    let mut panel = Panel::new(self, &columns)?;
                    panel.measure(&rows, 0)?;
                    out.iter_mut().enumerate().for_each(|(k, out)| *out = panel.distances(k)[k]);
                }
            }
            job.check()?;
        }
        Ok(distances)
    }
}
