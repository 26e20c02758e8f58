//! `ultralink._core.theory`: the paper's guarantees.

use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use ultralink_core::dendrogram::{Dendrogram, Origin};
use ultralink_core::runtime::memory;
use ultralink_core::settings::{Method, Settings, choose};
use ultralink_core::theory::network::{self, Link, Network};
use ultralink_core::theory::support::{Change, Trials};
use ultralink_core::theory::triples::{self, Triple};
use ultralink_core::theory::{self, hausdorff, landmarks, limit, spread};
use ultralink_core::ties::Tolerance;

use crate::call::{Call, raise};
use crate::input::{Input, LabelRanks};
use crate::matrix::MatrixArray;
use crate::points::Observations;
use crate::tree::Tree;

type Array<'py, T> = Bound<'py, PyArray1<T>>;

fn slice<'a>(ranks: &'a LabelRanks) -> PyResult<Option<&'a [u32]>> {
    Ok(ranks.as_ref().map(|ranks| ranks.as_slice()).transpose()?)
}

fn widened(py: Python<'_>, numbers: impl IntoIterator<Item = u32>) -> Array<'_, i64> {
    PyArray1::from_iter(py, numbers.into_iter().map(i64::from))
}

fn settings_of(tree: &Dendrogram) -> PyResult<Settings> {
    let &Origin { method, ties, tolerance, max_height, .. } = tree.origin();
    let imported = || PyValueError::new_err("this tree was imported, so its linkage is not known");
    Ok(Settings { method: method.ok_or_else(imported)?, ties, tolerance, max_height })
}

/// Each internal node's support, and each trial's movement.
#[pyfunction]
#[pyo3(signature = (data, tree, label_rank, trials, threads, progress, /))]
fn support<'py>(
    data: Input<'py>,
    tree: &Bound<'py, Tree>,
    label_rank: LabelRanks<'py>,
    trials: (String, f64, usize, u64),
    threads: Option<i64>,
    progress: Option<Py<PyAny>>,
) -> PyResult<[Array<'py, f64>; 2]> {
    let (py, (change, size, count, seed)) = (tree.py(), trials);
    let changes = [
        ("distances", Change::Distances(size)),
        ("coordinates", Change::Coordinates(size)),
        ("rows", Change::Subset(size as usize)),
    ];
    let change = choose("change", &change, &changes).map_err(raise)?;
    memory::require(count.saturating_mul(32), "a result for each trial").map_err(raise)?;
    let (tree, labels) = (&tree.get().0, slice(&label_rank)?);
    let trials = Trials { tree, settings: settings_of(tree)?, labels, count, seed };
    let call = Call::new(threads, progress)?;
    let support = data.measure(py, &call, count, |space, job| trials.run(space, change, job))?;
    Ok([support.shares, support.movements].map(|values| PyArray1::from_vec(py, values)))
}

#[pyfunction]
#[pyo3(signature = (observations, split, directed, threads, /))]
fn hausdorff_distance(
    py: Python<'_>,
    observations: Observations<'_>,
    split: usize,
    directed: bool,
    threads: Option<i64>,
) -> PyResult<f64> {
    let points = observations.unchecked()?;
    let steps = points.steps() / points.n_rows() * split.min(points.n_rows().abs_diff(split));
    Call::new(threads, None)?.run(py, steps.saturating_mul(4), |job| {
        hausdorff::distance(&points.validate(job)?, split, directed, job)
    })
}

/// The landmarks, each point's nearest, the covering radius, and the landmarks' tree.
#[pyfunction]
#[pyo3(signature = (data, count, radius, rtol, label_rank, threads, progress, /))]
fn subsample<'py>(
    data: Bound<'py, PyAny>,
    count: usize,
    radius: f64,
    rtol: f64,
    label_rank: LabelRanks<'py>,
    threads: Option<i64>,
    progress: Option<Py<PyAny>>,
) -> PyResult<(Array<'py, i64>, Array<'py, i64>, f64, Tree)> {
    let (py, labels, tolerance) =
        (data.py(), slice(&label_rank)?, Tolerance::new(rtol).map_err(raise)?);
    let settings = Settings { tolerance, ..Settings::new(Method::Single) };
    let call = Call::new(threads, progress)?;
    let (picked, tree) = data.extract::<Input>()?.measure(py, &call, 2, |space, job| {
        let ranks = space.ranks(tolerance, labels, job)?;
        let picked = landmarks::pick(space, &ranks.rank, count, radius, job)?;
        let tree = theory::tree_of(space, &picked.rows, &ranks, &settings, job)?;
        Ok((picked, tree))
    })?;
    Ok((widened(py, picked.rows), widened(py, picked.nearest), picked.radius, Tree(tree)))
}

/// The tree of the pieces, and the greatest height at which two points of one piece meet.
#[pyfunction]
#[pyo3(signature = (tree, pieces, label_rank, rtol, /))]
fn limit_tree(
    tree: &Bound<'_, Tree>,
    pieces: PyReadonlyArray1<u32>,
    label_rank: PyReadonlyArray1<u32>,
    rtol: f64,
) -> PyResult<(Tree, f64)> {
    let (py, tree) = (tree.py(), &tree.get().0);
    let (pieces, labels) = (pieces.as_slice()?, label_rank.as_slice()?);
    Call::QUIET.run(py, 30 * pieces.len(), |job| {
        let (limit, mesh) = limit::limit_tree(tree, pieces, labels, Tolerance::new(rtol)?, job)?;
        Ok((Tree(limit), mesh))
    })
}

/// A triple whose first and last points are too far apart, with its sides ik, ij and jk.
#[pyfunction]
#[pyo3(signature = (distances, ultrametric, rtol, label_rank, threads, progress, /))]
fn offending_triple(
    py: Python<'_>,
    distances: MatrixArray<'_>,
    ultrametric: bool,
    rtol: f64,
    label_rank: LabelRanks<'_>,
    threads: Option<i64>,
    progress: Option<Py<PyAny>>,
) -> PyResult<Option<(Triple, [f64; 3])>> {
    let (unchecked, labels) = (distances.unchecked()?, slice(&label_rank)?);
    let per_pair = 20 + if ultrametric { 0 } else { unchecked.len.isqrt() / 32 };
    let search = if ultrametric { triples::against_ultrametric } else { triples::against_metric };
    Call::new(threads, progress)?.run(py, unchecked.len.saturating_mul(per_pair), |job| {
        let matrix = unchecked.validate(job)?;
        let sides = |[i, j, k]: Triple| [matrix.get(i, k), matrix.get(i, j), matrix.get(j, k)];
        let triple = search(&matrix, Tolerance::new(rtol)?, labels, job)?;
        Ok(triple.map(|triple| (triple, sides(triple))))
    })
}

/// Without `ends`, `lengths` is a flattened square matrix. With them, it has one entry per link.
#[pyfunction]
#[pyo3(signature = (lengths, ends, reciprocal, rtol, label_rank, threads, /))]
fn cluster_network(
    py: Python<'_>,
    lengths: PyReadonlyArray1<f64>,
    ends: Option<(usize, PyReadonlyArray1<u32>, PyReadonlyArray1<u32>)>,
    reciprocal: bool,
    rtol: f64,
    label_rank: LabelRanks<'_>,
    threads: Option<i64>,
) -> PyResult<Tree> {
    let (lengths, labels) = (lengths.as_slice()?, slice(&label_rank)?);
    let (network, steps) = match &ends {
        None => (Network::Dense(lengths), 20 * lengths.len()),
        Some((n, from, to)) => {
            memory::require(size_of::<Link>() * lengths.len() + 64 * n, "the network")
                .map_err(raise)?;
            let links = lengths.iter().zip(from.as_slice()?).zip(to.as_slice()?);
            let links = links.map(|((&length, &from), &to)| Link { length, from, to });
            (Network::Sparse(*n, links.collect()), 200 * (n + lengths.len()))
        }
    };
    Call::new(threads, None)?.run(py, steps, |job| {
        network::cluster(network, reciprocal, Tolerance::new(rtol)?, labels, job).map(Tree)
    })
}

/// The multiway nodes, each one's largest linkage between children, and each one's diameter.
#[pyfunction]
#[pyo3(signature = (tree, data, label_rank, threads, /))]
fn multiway_nodes<'py>(
    tree: &Bound<'py, Tree>,
    data: Input<'py>,
    label_rank: LabelRanks<'py>,
    threads: Option<i64>,
) -> PyResult<(Array<'py, i64>, Array<'py, f64>, Array<'py, f64>)> {
    let (py, tree, labels) = (tree.py(), &tree.get().0, slice(&label_rank)?);
    let method = settings_of(tree)?.method;
    let found = data.measure(py, &Call::new(threads, None)?, 2, |space, job| {
        spread::multiway_nodes(tree, space, method, labels, job)
    })?;
    Ok((
        widened(py, found.iter().map(|tie| tie.node)),
        PyArray1::from_iter(py, found.iter().map(|tie| tie.largest_linkage)),
        PyArray1::from_iter(py, found.iter().map(|tie| tie.diameter)),
    ))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(cluster_network, module)?)?;
    module.add_function(wrap_pyfunction!(hausdorff_distance, module)?)?;
    module.add_function(wrap_pyfunction!(limit_tree, module)?)?;
    module.add_function(wrap_pyfunction!(multiway_nodes, module)?)?;
    module.add_function(wrap_pyfunction!(offending_triple, module)?)?;
    module.add_function(wrap_pyfunction!(subsample, module)?)?;
    module.add_function(wrap_pyfunction!(support, module)?)
}
