//! A matrix or observations, behind one interface.

use crate::cluster::{self, matrix::Ranking};
use crate::dendrogram::Dendrogram;
use crate::runtime::{Buffer, Job, parallel};
use crate::settings::Settings;
use crate::space::matrix::{self, Entries, Layout, Matrix, condensed_rows, pair_count};
use crate::space::points::{Condensed, Metric, Order, Panel, Points, Reals, TILE_ROWS};
use crate::space::points::{Table, Values};
use crate::ties::{Ranks, Tolerance};
use crate::{Result, vectorized, with_entries};

/// Rows of a matrix that one thread copies at a time.
const BAND: usize = 32;
const MATRIX_COLUMNS: usize = 256;

#[derive(Clone, Copy)]
pub enum Space<'a> {
    Matrix(Matrix<'a>),
    Points(&'a Points<'a>),
}

impl<'a> Space<'a> {
    pub fn n_points(self) -> usize {
        match self {
            Self::Matrix(matrix) => matrix.n_points(),
            Self::Points(points) => points.n_points(),
        }
    }

    pub fn ranks(self, tolerance: Tolerance, labels: Option<&[u32]>, job: &Job) -> Result<Ranks> {
        match self {
            Self::Matrix(matrix) => matrix::ranks(&matrix, tolerance, labels, job),
            Self::Points(points) => Ok(Order::of(points.table(), labels, job)?.ranks()),
        }
    }

    pub(super) fn reals(self) -> Option<&'a Reals<'a>> {
        if let Self::Points(points) = self { points.reals() } else { None }
    }

    /// Runs `work` on all the distances, which are computed first if need be.
    pub(super) fn with_matrix<T>(
        self,
        job: &Job,
        work: impl FnOnce(Matrix) -> Result<T>,
    ) -> Result<T> {
        match self {
            Self::Matrix(matrix) => work(matrix),
            Self::Points(points) => {
                let rows: Vec<u32> = (0..points.n_points() as u32).collect();
                work(Condensed::new(points, &rows, job)?.matrix()?)
            }
        }
    }

    /// The tree whose leaf `i` is the point `rows[i]`. `ranks` are those of the whole space.
    pub fn tree_of(
        self,
        rows: &[u32],
        ranks: &Ranks,
        settings: &Settings,
        job: &Job,
    ) -> Result<Dendrogram> {
        let ranks = restrict(ranks, rows);
        let labels = &ranks.rank[..];
        let of_matrix = |matrix: Matrix| {
            let merges = cluster::matrix::merges(&matrix, settings, Ranking::Known(&ranks), job)?;
            Dendrogram::from_merges(&merges, settings, Some(labels), job)
        };
        match (self, self.reals()) {
            (Self::Points(points), Some(reals)) => {
                tree_of_values(&gather(points, rows)?, reals, labels, settings, job)
            }
            (Self::Points(points), None) => of_matrix(Condensed::new(points, rows, job)?.matrix()?),
            (Self::Matrix(matrix), _) => of_matrix(as_matrix(&submatrix(&matrix, rows, job)?)?),
        }
    }

    /// How many columns a [`Gauge`] takes best.
    pub(super) fn gauge_width(self) -> usize {
        if let Self::Points(points) = self { points.panel_width() } else { MATRIX_COLUMNS }
    }

    pub(super) fn gauge(self, columns: &'a [u32]) -> Result<Gauge<'a>> {
        let source = match self {
            Self::Matrix(matrix) => Source::Matrix(matrix, vec![0.0; columns.len()]),
            Self::Points(points) => Source::Panel(Panel::new(points, columns)?),
        };
        Ok(Gauge { columns, source })
    }
}

/// Some points, ready for any others to be measured against them.
pub(super) struct Gauge<'a> {
    columns: &'a [u32],
    source: Source<'a>,
}

enum Source<'a> {
    Matrix(Matrix<'a>, Vec<f64>),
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
                        look_up(matrix, row, self.columns, cells);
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

/// Writes the distances from `row` to `columns`, with no branch to hold the cache misses up.
pub(super) fn look_up(matrix: &Matrix, row: u32, columns: &[u32], out: &mut [f64]) {
    use matrix::Entry;
    let (n, i, cells) = (matrix.n_points(), row as usize, out.iter_mut().zip(columns));
    if matrix.is_lopsided() || matrix.divisor() != 1.0 || n == 1 {
        return cells.for_each(|(cell, &j)| *cell = matrix.get(i, j as usize));
    }
    with_entries!(matrix.entries(), entries => if matrix.layout() == Layout::Condensed {
        for (cell, &j) in cells {
            let (low, high) = (i.min(j as usize), i.max(j as usize));
            let at = (matrix::condensed_start(n, low) + high - low).saturating_sub(1);
            *cell = std::hint::select_unpredictable(low == high, 0.0, entries[at].widen());
        }
    } else {
        for (cell, &j) in cells {
            *cell = if i == j as usize { 0.0 } else { entries[i * n + j as usize].widen() };
        }
    });
}

/// A condensed matrix of `n` points. `fill` writes the pairs `(i, i + 1..n)`.
pub(super) fn condensed(
    n: usize,
    job: &Job,
    fill: impl Fn(usize, &mut [f64]) + Sync,
) -> Result<Buffer<f64>> {
    let mut distances = Buffer::zeroed(pair_count(n), &format!("the distance matrix of {n} rows"))?;
    let mut rows: Vec<_> = condensed_rows(&mut distances, n).collect();
    parallel::for_each(rows.chunks_mut(BAND), |band| {
        band.iter_mut().for_each(|(i, row)| fill(*i, row));
        job.check()
    })?;
    Ok(distances)
}

pub(super) fn submatrix(matrix: &Matrix, rows: &[u32], job: &Job) -> Result<Buffer<f64>> {
    condensed(rows.len(), job, |i, out| look_up(matrix, rows[i], &rows[i + 1..], out))
}

pub(super) fn as_matrix(condensed: &[f64]) -> Result<Matrix<'_>> {
    Matrix::trusted(Entries::F64(condensed), Layout::Condensed)
}

/// The given rows of the table, in float64.
pub(super) fn gather(points: &Points, rows: &[u32]) -> Result<Buffer<f64>> {
    let table = points.table();
    let mut values = Buffer::zeroed(rows.len() * table.n_columns(), "a copy of the observations")?;
    table.gather(rows, &mut values);
    Ok(values)
}

/// Other rows with the columns and the metric of `reals`.
pub(super) fn points_like<'a>(reals: &Reals, values: &'a [f64], job: &Job) -> Result<Points<'a>> {
    let table =
        Table::new(Values::F64(values), values.len() / reals.n_columns(), reals.n_columns())?;
    Points::new(table, Metric::Real(reals.metric()), job)
}

/// The tree of such rows.
pub(super) fn tree_of_values(
    values: &[f64],
    reals: &Reals,
    labels: &[u32],
    settings: &Settings,
    job: &Job,
) -> Result<Dendrogram> {
    let points = points_like(reals, values, job)?;
    let (merges, rank) = cluster::points::merges(&points, settings, Some(labels), job)?;
    Dendrogram::from_merges(&merges, settings, Some(&rank), job)
}

/// Distances are not negative, so their bits order as they do, and those vectorise.
pub(super) fn largest(distances: &[f64]) -> f64 {
    f64::from_bits(vectorized!(distances.iter().fold(0, |a, b| b.to_bits().max(a))))
}

pub(super) fn smallest(distances: &[f64]) -> f64 {
    let infinity = f64::INFINITY.to_bits();
    f64::from_bits(vectorized!(distances.iter().fold(infinity, |a, b| b.to_bits().min(a))))
}

/// The point at each rank.
pub(super) fn by_rank(rank: &[u32]) -> Vec<u32> {
    let mut rows = vec![0; rank.len()];
    (0..).zip(rank).for_each(|(row, &rank)| rows[rank as usize] = row);
    rows
}

/// The ranks of some points among themselves.
fn restrict(ranks: &Ranks, rows: &[u32]) -> Ranks {
    let mut places = vec![None; ranks.rank.len()];
    for (place, &row) in (0_u32..).zip(rows) {
        places[ranks.rank[row as usize] as usize] = Some(place);
    }
    let mut restricted = Ranks::by_position(rows.len());
    let (mut twins, mut first) = (None, 0);
    for (rank, place) in (0..).zip(places.into_iter().flatten().map(|place| place as usize)) {
        let twin = Some(ranks.twin[rows[place] as usize]);
        if twin != twins {
            (twins, first) = (twin, rank);
        }
        (restricted.rank[place], restricted.twin[place]) = (rank, first);
    }
    restricted
}
