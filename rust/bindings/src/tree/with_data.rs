//! What needs the distances again: optimal leaf order and medoids.

use pyo3::prelude::*;
use ultralink_core::dendrogram::Distances;

use super::arrays::{Array, widened};
use super::{Level, Tree};
use crate::call::Call;
use crate::matrix::MatrixArray;
use crate::points::Observations;

#[pyfunction]
fn optimally_ordered(
    py: Python<'_>,
    tree: &Tree,
    distances: MatrixArray,
    threads: Option<i64>,
) -> PyResult<Tree> {
    let distances = distances.unchecked()?;
    Call::new(threads, None)?.run(py, distances.len.saturating_mul(200), |job| {
        tree.0.optimally_ordered(&distances.validate(job)?, job).map(Tree)
    })
}

#[pyfunction]
fn medoids_of_matrix<'py>(
    py: Python<'py>,
    tree: &Tree,
    distances: MatrixArray,
    level: Level,
    threads: Option<i64>,
) -> PyResult<Array<'py, i64>> {
    let (distances, cut) = (distances.unchecked()?, level.0);
    let medoids = Call::new(threads, None)?.run(py, 4 * distances.len, |job| {
        tree.0.medoids(cut, Distances::Matrix(&distances.validate(job)?), job)
    })?;
    widened(py, &medoids)
}

#[pyfunction]
fn medoids_of_points<'py>(
    py: Python<'py>,
    tree: &Tree,
    observations: Observations,
    level: Level,
    threads: Option<i64>,
) -> PyResult<Array<'py, i64>> {
    let (observations, cut) = (observations.unchecked()?, level.0);
    let medoids = Call::new(threads, None)?.run(py, observations.steps(), |job| {
        tree.0.medoids(cut, Distances::Points(&observations.validate(job)?), job)
    })?;
    widened(py, &medoids)
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(optimally_ordered, module)?)?;
    module.add_function(wrap_pyfunction!(medoids_of_points, module)?)?;
    module.add_function(wrap_pyfunction!(medoids_of_matrix, module)?)
}
