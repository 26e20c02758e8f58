//! `ultralink._core.steps`: the steps of a clustering, for callers that hold only some rows at a time.
//!
//! Forests travel as arrays of two words an edge, and their ends are the rows' keys.

use numpy::PyUntypedArrayMethods;
use numpy::{
    IntoPyArray, PyArray1, PyReadonlyArray1, PyReadonlyArray2, PyReadwriteArray1, PyReadwriteArray2,
};
use pyo3::prelude::*;
use ultralink_core::agglomerate::Groups;
use ultralink_core::cluster::bands::Band;
use ultralink_core::cluster::capped::{Components, Source};
use ultralink_core::cluster::keys::{Keyed, from_words, to_words};
use ultralink_core::cluster::{edge_tolerance, pieces, reach};
use ultralink_core::merges::Merges;
use ultralink_core::runtime::{Job, memory};
use ultralink_core::single::{self, forest::Edge};
use ultralink_core::space::Space;
use ultralink_core::space::graph::keep_least;
use ultralink_core::space::points::Order;
use ultralink_core::{Error, Result};

use crate::call::Call;
use crate::cluster::Request;
use crate::input::{Input, LabelRanks, Unchecked};
use crate::tree::Tree;

type Array<'py, T> = Bound<'py, PyArray1<T>>;
type Words<'py> = PyReadonlyArray1<'py, u64>;
type Rows<'py> = PyReadonlyArray1<'py, u32>;
/// The parents and values of some merges, and the rows that their leaves are.
type Piece<'py> = (Rows<'py>, PyReadonlyArray1<'py, f64>, Rows<'py>);

/// Nanoseconds for each row or edge that is sorted and linked.
const STEPS_EACH: usize = 100;

fn edges_of<'a>(words: &'a Words) -> PyResult<&'a [Edge]> {
    Ok(from_words(words.as_slice()?))
}

fn words_of(py: Python<'_>, mut edges: Vec<Edge>) -> Array<'_, u64> {
    edges.shrink_to_fit();
    to_words(edges).into_pyarray(py)
}

fn slice_of<'a>(ranks: &'a LabelRanks) -> PyResult<Option<&'a [u32]>> {
    Ok(ranks.as_ref().map(|ranks| ranks.as_slice()).transpose()?)
}

fn with_source<T>(
    input: Unchecked,
    job: &Job,
    work: impl FnOnce(Source) -> Result<T>,
) -> Result<T> {
    input.with(job, |space| match space {
        Space::Matrix(matrix) => work(Source::Matrix(matrix)),
        Space::Points(points) => work(Source::Points(points)),
        Space::Features(features) => work(Source::Points(&features.points()?)),
        Space::Graph(_) => Err(Error::invalid("a sparse graph cannot be taken in blocks")),
    })
}

/// As `points.content_order`, for any observations. It checks them for their metric.
#[pyfunction]
fn content_order<'py>(
    py: Python<'py>,
    space: Input<'py>,
    threads: Option<i64>,
) -> PyResult<[Array<'py, u32>; 2]> {
    let input = space.unchecked()?;
    let order = Call::new(threads, None)?.run(py, input.steps(), |job| {
        input.with_points(job, |points| Order::of(points.table(), None, job))
    })?;
    Ok([order.rows, order.starts].map(|ranks| ranks.into_pyarray(py)))
}

/// The spanning forest of some rows. `known` may give a number of first rows and their forest, and
/// then only the pairs of such a row with a later one need to count.
#[pyfunction]
fn forest<'py>(
    py: Python<'py>,
    space: Input<'py>,
    keys: Rows<'py>,
    known: Option<(usize, Words<'py>)>,
    request: Request,
    threads: Option<i64>,
    progress: Option<Py<PyAny>>,
) -> PyResult<Array<'py, u64>> {
    let (input, keys, settings) = (space.unchecked()?, keys.as_slice()?, &request.0);
    let known = known.as_ref().map(|(n, words)| edges_of(words).map(|edges| (*n, edges)));
    let known = known.transpose()?;
    let edges = Call::new(threads, progress)?.run(py, input.steps(), |job| {
        with_source(input, job, |source| match source {
            Source::Points(points) => {
                Keyed::new(keys, None, job)?.forest(points, known, settings, job)
            }
            Source::Matrix(matrix) => {
                let edges = single::matrix::forest(matrix, None, job)?.into_iter();
                let keyed =
                    |e: Edge| Edge::new(keys[e.low as usize], keys[e.high as usize], e.length);
                Ok(edges.filter(|edge| edge.length <= reach(settings)).map(keyed).collect())
            }
        })
    })?;
    Ok(words_of(py, edges))
}

/// The minimum spanning forest of the union of some forests among `n` rows.
#[pyfunction]
fn reduce<'py>(
    py: Python<'py>,
    forests: Vec<Words<'py>>,
    n: usize,
    request: Request,
    threads: Option<i64>,
) -> PyResult<Array<'py, u64>> {
    let mut edges = forests.iter().map(edges_of).collect::<PyResult<Vec<_>>>()?.concat();
    Call::new(threads, None)?.run(py, STEPS_EACH * edges.len() + n, |job| {
        keep_least(n, &mut edges, edge_tolerance(&request.0), job)
    })?;
    Ok(words_of(py, edges))
}

/// The single-linkage tree of a forest in ascending order.
#[pyfunction]
fn single_tree(
    py: Python<'_>,
    forest: Words<'_>,
    keys: Rows<'_>,
    is_matrix: bool,
    label_rank: LabelRanks<'_>,
    request: Request,
) -> PyResult<Tree> {
    let (edges, keys, labels) = (edges_of(&forest)?, keys.as_slice()?, slice_of(&label_rank)?);
    Call::QUIET.run(py, STEPS_EACH * keys.len(), |job| {
        Keyed::new(keys, labels, job)?.of_matrix(is_matrix).single(edges, &request.0, job).map(Tree)
    })
}

/// The rows of each component of two or more, largest first, and their sizes.
#[pyfunction]
fn components<'py>(
    py: Python<'py>,
    forest: Words<'py>,
    keys: Rows<'py>,
) -> PyResult<[Array<'py, u32>; 2]> {
    let (edges, keys) = (edges_of(&forest)?, keys.as_slice()?);
    let Components(groups) = Call::QUIET.run(py, STEPS_EACH * keys.len(), |job| {
        Ok(Keyed::new(keys, None, job)?.components(edges))
    })?;
    let rows: Vec<u32> = groups.iter().flatten().copied().collect();
    let sizes: Vec<u32> = groups.iter().map(|rows| rows.len() as u32).collect();
    Ok([rows, sizes].map(|numbers| numbers.into_pyarray(py)))
}

/// The parents and values of the merges within each of some components, as `components` lists them.
#[pyfunction]
fn piece<'py>(
    py: Python<'py>,
    space: Input<'py>,
    keys: Rows<'py>,
    label_rank: LabelRanks<'py>,
    components: (Rows<'py>, Rows<'py>),
    request: Request,
    threads: Option<i64>,
) -> PyResult<(Array<'py, u32>, Array<'py, f64>)> {
    let (input, keys, labels) = (space.unchecked()?, keys.as_slice()?, slice_of(&label_rank)?);
    let (mut rows, mut groups) = (components.0.as_slice()?.iter().copied(), Groups::default());
    components
        .1
        .as_slice()?
        .iter()
        .for_each(|&size| groups.push(rows.by_ref().take(size as usize)));
    let merges = Call::new(threads, None)?.run(py, input.steps(), |job| {
        let ranks = Keyed::new(keys, labels, job)?.ranks();
        with_source(input, job, |source| {
            source.merges(&Components(groups), &ranks, &request.0, job)
        })
    })?;
    Ok((PyArray1::from_slice(py, merges.parents()), PyArray1::from_slice(py, merges.values())))
}

/// The tree that the pieces make together.
#[pyfunction]
fn assemble(
    py: Python<'_>,
    pieces: Vec<Piece<'_>>,
    keys: Rows<'_>,
    is_matrix: bool,
    label_rank: LabelRanks<'_>,
    request: Request,
) -> PyResult<Tree> {
    let (keys, labels) = (keys.as_slice()?, slice_of(&label_rank)?);
    let slices = pieces.iter().map(|(a, b, c)| Ok((a.as_slice()?, b.as_slice()?, c.as_slice()?)));
    let slices = slices.collect::<PyResult<Vec<_>>>()?;
    Call::QUIET.run(py, STEPS_EACH * keys.len(), |job| {
        let mut merges = Merges::new(keys.len());
        for (parents, values, rows) in slices {
            pieces::append(&mut merges, parents, values, rows);
            job.check()?;
        }
        Keyed::new(keys, labels, job)?
            .of_matrix(is_matrix)
            .assemble(merges, &request.0, job)
            .map(Tree)
    })
}

/// The tree `known` of the rows before `first`, with a band of the next rows inserted. If the rows
/// are whole, `balances` may keep count of their asymmetry.
#[pyfunction]
fn insert_band<'py>(
    py: Python<'py>,
    known: Words<'py>,
    band: PyReadonlyArray2<'py, f64>,
    first: usize,
    mut room: PyReadwriteArray2<'py, f64>,
    mut balances: Option<PyReadwriteArray1<'py, u64>>,
    threads: Option<i64>,
) -> PyResult<Array<'py, u64>> {
    let (known, band) =
        (edges_of(&known)?, Band { entries: band.as_slice()?, stride: band.shape()[1], first });
    let room = room.as_slice_mut()?;
    let balances = balances.as_mut().map(|balances| balances.as_slice_mut()).transpose()?;
    let edges = Call::new(threads, None)?.run(py, 4 * band.entries.len(), |job| {
        balances.map_or(Ok(()), |balances| band.weigh(balances, job))?;
        band.insert(known, room, job)
    })?;
    Ok(words_of(py, edges))
}

/// Refuses settings that have no meaning.
#[pyfunction]
fn check(request: Request, threads: Option<i64>) -> PyResult<()> {
    let Request(_) = request;
    Call::new(threads, None).map(drop)
}

/// The bytes that can still be had.
#[pyfunction]
fn available_memory() -> usize {
    memory::available()
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(assemble, module)?)?;
    module.add_function(wrap_pyfunction!(available_memory, module)?)?;
    module.add_function(wrap_pyfunction!(check, module)?)?;
    module.add_function(wrap_pyfunction!(components, module)?)?;
    module.add_function(wrap_pyfunction!(content_order, module)?)?;
    module.add_function(wrap_pyfunction!(forest, module)?)?;
    module.add_function(wrap_pyfunction!(insert_band, module)?)?;
    module.add_function(wrap_pyfunction!(piece, module)?)?;
    module.add_function(wrap_pyfunction!(reduce, module)?)?;
    module.add_function(wrap_pyfunction!(single_tree, module)?)
}
