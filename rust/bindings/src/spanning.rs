//! `ultralink._core.spanning`: canonical minimum spanning forests, as arrays.

use numpy::{IntoPyArray, PyArray1, PyArray2, PyArrayMethods};
use pyo3::prelude::*;
use ultralink_core::cluster::spanning;
use ultralink_core::ties::Tolerance;

use crate::call::{Call, raise};
use crate::input::{Input, LabelRanks};

/// The number of points, the ends of each edge, and its length.
type Forest<'py> = (usize, Bound<'py, PyArray2<i64>>, Bound<'py, PyArray1<f64>>);

#[pyfunction]
#[pyo3(signature = (space, rtol, label_rank, threads, progress, /))]
fn forest<'py>(
    py: Python<'py>,
    space: Input<'py>,
    rtol: f64,
    label_rank: LabelRanks<'py>,
    threads: Option<i64>,
    progress: Option<Py<PyAny>>,
) -> PyResult<Forest<'py>> {
    let (input, tolerance) = (space.unchecked()?, Tolerance::new(rtol).map_err(raise)?);
    let labels = label_rank.as_ref().map(|ranks| ranks.as_slice()).transpose()?;
    let (n, ends, lengths) = Call::new(threads, progress)?.run(py, input.steps(), |job| {
        let (n, edges) =
            input.with(job, |space| spanning::forest(space, tolerance, labels, job))?;
        let ends: Vec<[i64; 2]> = edges.iter().map(|e| [e.low.into(), e.high.into()]).collect();
        Ok((n, ends.into_flattened(), edges.iter().map(|edge| edge.length).collect::<Vec<_>>()))
    })?;
    Ok((n, ends.into_pyarray(py).reshape([lengths.len(), 2])?, lengths.into_pyarray(py)))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(forest, module)?)
}
