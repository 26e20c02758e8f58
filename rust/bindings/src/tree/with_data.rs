//! What needs the distances again: optimal leaf order and medoids.

use pyo3::prelude::*;

use super::arrays::{Array, widened};
use super::{Level, Tree};
use crate::call::Call;
use crate::input::Input;
use crate::matrix::MatrixArray;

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
fn medoids<'py>(
    py: Python<'py>,
    tree: &Tree,
    space: Input,
    level: Level,
    threads: Option<i64>,
) -> PyResult<Array<'py, i64>> {
    let cut = level.0;
    widened(
        py,
        &space.measure(py, &Call::new(threads, None)?, 1, |distances, job| {
            tree.0.medoids(cut, distances, job)
        })?,
    )
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(optimally_ordered, module)?)?;
    module.add_function(wrap_pyfunction!(medoids, module)?)
}
