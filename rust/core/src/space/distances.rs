//! A matrix or observations behind one interface, for work that measures chosen rows and columns.

use super::matrix::{self, Matrix};
use super::points::{Condensed, Order, Panel, Points, Reals, TILE_ROWS};
use crate::Result;
use crate::runtime::Job;
use crate::ties::{Ranks, Tolerance};

const MATRIX_COLUMNS: usize = 512;

#[derive(Clone, Copy)]
pub enum Distances<'a> {
    Matrix(&'a Matrix<'a>),
    Points(&'a Points<'a>),
}

impl<'a> Distances<'a> {
    pub fn n_points(self) -> usize {
        match self {
            Self::Matrix(matrix) => matrix.n_points(),
            Self::Points(points) => points.n_points(),
        }
    }

    pub fn ranks(self, tolerance: Tolerance, labels: Option<&[u32]>, job: &Job) -> Result<Ranks> {
        match self {
            Self::Matrix(matrix) => matrix::ranks(matrix, tolerance, labels, job),
            Self::Points(points) => Ok(Order::of(points.table(), labels, job)?.ranks()),
        }
    }

    pub fn reals(self) -> Option<&'a Reals<'a>> {
        if let Self::Points(points) = self { points.reals() } else { None }
    }

    /// Runs `work` on all the distances, which are computed first if need be.
    pub fn with_matrix<T>(self, job: &Job, work: impl FnOnce(&Matrix) -> Result<T>) -> Result<T> {
        match self {
            Self::Matrix(matrix) => work(matrix),
            Self::Points(points) => {
                let rows: Vec<u32> = (0..points.n_points() as u32).collect();
                work(&Condensed::new(points, &rows, job)?.matrix()?)
            }
        }
    }

    /// How many columns a [`Gauge`] takes best.
    pub fn gauge_width(self) -> usize {
        if let Self::Points(points) = self { points.panel_width() } else { MATRIX_COLUMNS }
    }

    pub fn gauge(self, columns: &'a [u32]) -> Result<Gauge<'a>> {
        let source = match self {
            Self::Matrix(matrix) => Source::Matrix(matrix, vec![0.0; columns.len()]),
            Self::Points(points) => Source::Panel(Panel::new(points, columns)?),
        };
        Ok(Gauge { columns, source })
    }
}

/// Some points, ready for any others to be measured against them.
pub struct Gauge<'a> {
    columns: &'a [u32],
    source: Source<'a>,
}

enum Source<'a> {
    Matrix(&'a Matrix<'a>, Vec<f64>),
    Panel(Panel<'a>),
}

impl Gauge<'_> {
    /// Shows `visit` each place in `rows`, in order, with that row's distances to the columns.
    pub fn measure(
        &mut self,
        rows: &[u32],
        job: &Job,
        mut visit: impl FnMut(usize, &[f64]),
    ) -> Result<()> {
        for (top, tile) in (0..).step_by(TILE_ROWS).zip(rows.chunks(TILE_ROWS)) {
            if let Source::Panel(panel) = &mut self.source {
                panel.measure(tile, 0)?;
            }
            for (r, &row) in tile.iter().enumerate() {
                let distances = match &mut self.source {
                    Source::Panel(panel) => &panel.distances(r)[..self.columns.len()],
                    Source::Matrix(matrix, cells) => {
                        matrix.look_up(row, self.columns, cells);
                        cells
                    }
                };
                visit(top + r, distances);
            }
            job.check()?;
        }
        Ok(())
    }
}
