//! Trees from other forms, and ranks for their labels.

use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::types::{PyList, PyString};
use ultralink_core::dendrogram::{Dendrogram, Origin, rank_names};
use ultralink_core::runtime::memory;
use ultralink_core::settings::{Method, Ties};
use ultralink_core::ties::Tolerance;

use super::arrays::Array;
use super::{Tree, lengths};
use crate::call::{Call, raise};
use crate::matrix::MatrixArray;

/// The method, ties, rtol, max_height, and whether the distances were sparse.
type Made = (Option<String>, String, f64, Option<f64>, bool);

/// `rows` is the flattened matrix.
#[pyfunction]
fn from_linkage(
    py: Python<'_>,
    rows: PyReadonlyArray1<f64>,
    ties: &str,
    rtol: f64,
    ranks: Option<PyReadonlyArray1<u32>>,
) -> PyResult<Tree> {
    let (rows, ranks) =
        (rows.as_slice()?, ranks.as_ref().map(|ranks| ranks.as_slice()).transpose()?);
    Call::QUIET.run(py, 10 * rows.len(), |job| {
        let origin = Origin::imported(Ties::parse(ties)?, Tolerance::new(rtol)?);
        Dendrogram::from_linkage(rows.as_chunks().0, origin, ranks, job).map(Tree)
    })
}

#[pyfunction]
fn from_ultrametric(
    py: Python<'_>,
    distances: MatrixArray,
    rtol: f64,
    ranks: Option<PyReadonlyArray1<u32>>,
) -> PyResult<Tree> {
    let (distances, ranks) =
        (distances.unchecked()?, ranks.as_ref().map(|ranks| ranks.as_slice()).transpose()?);
    Call::QUIET.run(py, 2 * distances.len, |job| {
        Dendrogram::from_ultrametric(&distances.validate(job)?, Tolerance::new(rtol)?, ranks, job)
            .map(Tree)
    })
}

#[pyfunction]
fn from_newick<'py>(
    py: Python<'py>,
    text: &str,
    half_heights: bool,
    tolerance: f64,
) -> PyResult<(Tree, Option<Bound<'py, PyList>>)> {
    let (tree, names) = Call::QUIET.run(py, 10 * text.len(), |job| {
        Dendrogram::from_newick(text, lengths(half_heights), tolerance, job)
    })?;
    Ok((Tree(tree), names.map(|names| PyList::new(py, names)).transpose()?))
}

/// The inverse of `Tree.listing`.
#[pyfunction]
fn restore(
    py: Python<'_>,
    n_leaves: usize,
    heights: PyReadonlyArray1<f64>,
    counts: PyReadonlyArray1<u32>,
    children: PyReadonlyArray1<u32>,
    made: Made,
) -> PyResult<Tree> {
    let (method, ties, rtol, max_height, is_sparse) = made;
    let origin = Origin {
        method: method.as_deref().map(Method::parse).transpose().map_err(raise)?,
        ties: Ties::parse(&ties).map_err(raise)?,
        tolerance: Tolerance::new(rtol).map_err(raise)?,
        max_height,
        is_sparse,
    };
    let (heights, counts, children) =
        (heights.as_slice()?, counts.as_slice()?, children.as_slice()?);
    Call::QUIET.run(py, 10 * children.len(), |job| {
        Dendrogram::restore(n_leaves, heights, counts, children, origin, job).map(Tree)
    })
}

/// Each label's place in sorted order, if they are all distinct strings of valid Unicode.
#[pyfunction]
fn rank_strings<'py>(
    py: Python<'py>,
    labels: Bound<'py, PyList>,
) -> PyResult<Option<Array<'py, u32>>> {
    memory::require(80 * labels.len(), "ranking the labels").map_err(raise)?;
    let strings = labels.iter().map(|label| label.cast_into::<PyString>().ok());
    let Some(strings) = strings.collect::<Option<Vec<_>>>() else { return Ok(None) };
    let names = strings.iter().map(|label| label.to_str().ok());
    let Some(names) = names.collect::<Option<Vec<_>>>() else { return Ok(None) };
    let ranks = Call::QUIET.run(py, 30 * names.len(), |job| rank_names(&names, job))?;
    Ok(ranks.ok().map(|ranks| PyArray1::from_vec(py, ranks)))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(from_linkage, module)?)?;
    module.add_function(wrap_pyfunction!(from_newick, module)?)?;
    module.add_function(wrap_pyfunction!(from_ultrametric, module)?)?;
    module.add_function(wrap_pyfunction!(restore, module)?)?;
    module.add_function(wrap_pyfunction!(rank_strings, module)?)
}
