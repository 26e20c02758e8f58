//! `ultralink._core.spanning`: canonical minimum spanning forests, as arrays.

use numpy::{IntoPyArray, PyArray1, PyArray2, PyArrayMethods, PyReadonlyArray1};
use pyo3::prelude::*;
use ultralink_core::Result;
use ultralink_core::cluster;
use ultralink_core::runtime::Job;
use ultralink_core::single::forest::Edge;
use ultralink_core::single::matrix::{Canonical, forest};
use ultralink_core::space::matrix::{Entries, Layout, Matrix, ranks};
use ultralink_core::ties::Tolerance;

use crate::call::{Call, raise};
use crate::cluster::Input;
use crate::matrix::MatrixArray;

type LabelRanks<'py> = Option<PyReadonlyArray1<'py, u32>>;
/// The number of points, the ends of each edge, and its length.
type Forest<'py> = (usize, Bound<'py, PyArray2<i64>>, Bound<'py, PyArray1<f64>>);

/// Does the work and the copying without the GIL.
fn run<'py>(
    py: Python<'py>,
    call: &Call,
    steps: usize,
    work: impl FnOnce(&Job) -> Result<(usize, Vec<Edge>)> + Send,
) -> PyResult<Forest<'py>> {
    let (n, ends, lengths) = call.run(py, steps, |job| {
        let (n, edges) = work(job)?;
        let ends: Vec<[i64; 2]> = edges.iter().map(|e| [e.low.into(), e.high.into()]).collect();
        Ok((n, ends.into_flattened(), edges.iter().map(|edge| edge.length).collect::<Vec<_>>()))
    })?;
    Ok((n, ends.into_pyarray(py).reshape([lengths.len(), 2])?, lengths.into_pyarray(py)))
}

/// The forest with rows for ends, the one of lower rank first.
fn canonical_forest(
    matrix: &Matrix,
    tolerance: Tolerance,
    labels: Option<&[u32]>,
    job: &Job,
) -> Result<Vec<Edge>> {
    let rank = ranks(matrix, tolerance, labels, job)?.rank;
    let mut edges = forest(matrix, Some(Canonical { rank: &rank, tolerance }), job)?;
    let mut rows = vec![0; rank.len()];
    (0..).zip(&rank).for_each(|(row, &rank)| rows[rank as usize] = row);
    for edge in &mut edges {
        (edge.low, edge.high) = (rows[edge.low as usize], rows[edge.high as usize]);
    }
    Ok(edges)
}

#[pyfunction]
#[pyo3(signature = (distances, rtol, label_rank, threads, progress, /))]
fn of_matrix<'py>(
    py: Python<'py>,
    distances: MatrixArray<'py>,
    rtol: f64,
    label_rank: LabelRanks<'py>,
    threads: Option<i64>,
    progress: Option<Py<PyAny>>,
) -> PyResult<Forest<'py>> {
    let (distances, tolerance) = (distances.unchecked()?, Tolerance::new(rtol).map_err(raise)?);
    let labels = label_rank.as_ref().map(|ranks| ranks.as_slice()).transpose()?;
    run(py, &Call::new(threads, progress)?, 8 * distances.len, |job| {
        let matrix = distances.validate(job)?;
        if !matrix.is_lopsided() {
            return Ok((matrix.n_points(), canonical_forest(&matrix, tolerance, labels, job)?));
        }
        let condensed = matrix.to_condensed(job)?;
        let symmetric = Matrix::trusted(Entries::F64(&condensed), Layout::Condensed)?;
        Ok((matrix.n_points(), canonical_forest(&symmetric, tolerance, labels, job)?))
    })
}

#[pyfunction]
#[pyo3(signature = (observations, rtol, label_rank, threads, progress, /))]
fn of_points<'py>(
    py: Python<'py>,
    observations: Input<'py>,
    rtol: f64,
    label_rank: LabelRanks<'py>,
    threads: Option<i64>,
    progress: Option<Py<PyAny>>,
) -> PyResult<Forest<'py>> {
    let (points, tolerance) = (observations.unchecked()?, Tolerance::new(rtol).map_err(raise)?);
    let labels = label_rank.as_ref().map(|ranks| ranks.as_slice()).transpose()?;
    run(py, &Call::new(threads, progress)?, points.steps(), |job| {
        let edges = points.with_points(job, |points| {
            cluster::points::spanning_tree(points, tolerance, labels, job)
        })?;
        Ok((points.n_rows(), edges))
    })
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(of_matrix, module)?)?;
    module.add_function(wrap_pyfunction!(of_points, module)?)
}
