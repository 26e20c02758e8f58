//! Trees of some of the points, or of points that have been moved.

use crate::cluster::{self, matrix::Ranking};
use crate::dendrogram::Dendrogram;
use crate::runtime::{Buffer, Job};
use crate::settings::Settings;
use crate::space::Distances;
use crate::space::matrix::Matrix;
use crate::space::points::{Condensed, Metric, Points, Reals, Table, Values};
use crate::ties::Ranks;
use crate::{Result, vectorized};

/// The tree whose leaf `i` is the point `rows[i]`. `ranks` are those of the whole space.
pub fn tree_of(
    space: Distances,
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
    match (space, space.reals()) {
        (Distances::Points(points), Some(reals)) => {
            tree_of_values(&gather(points, rows)?, reals, labels, settings, job)
        }
        (Distances::Points(points), None) => {
            of_matrix(Condensed::new(points, rows, job)?.matrix()?)
        }
        (Distances::Matrix(matrix), _) => of_matrix(Matrix::condensed(&matrix.among(rows, job)?)?),
    }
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
