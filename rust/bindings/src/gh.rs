//! `ultralink._core.gh`: comparing spaces and trees.

use std::time::Duration;

use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use ultralink_core::Result;
use ultralink_core::dendrogram::Dendrogram;
use ultralink_core::gh::{self, Bracket, Pairing, Source, Space};
use ultralink_core::runtime::{Job, parallel};

use crate::call::Call;
use crate::matrix::{MatrixArray, Unchecked};
use crate::tree::Tree;

/// How long a search takes cannot be known, so it must always be open to Ctrl-C.
const SEARCH_STEPS: usize = usize::MAX;

type Array<'py, T> = Bound<'py, PyArray1<T>>;

enum Data<'py> {
    Tree(Bound<'py, Tree>),
    Matrix(MatrixArray<'py>),
}

impl<'py> FromPyObject<'_, 'py> for Data<'py> {
    type Error = PyErr;

    fn extract(data: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        match data.cast::<Tree>() {
            Ok(tree) => Ok(Self::Tree(tree.to_owned())),
            Err(_) => data.extract().map(Self::Matrix),
        }
    }
}

/// Its name in errors, its distances, and its rows in the order of their labels.
#[derive(FromPyObject)]
struct Item<'py>(String, Data<'py>, Option<PyReadonlyArray1<'py, u32>>);

/// An item, free of the GIL.
struct Input<'a> {
    name: &'a str,
    contents: Contents<'a>,
    label_order: Option<&'a [u32]>,
}

enum Contents<'a> {
    Tree(&'a Dendrogram),
    Matrix(Unchecked<'a>),
}

impl Item<'_> {
    fn input(&self) -> PyResult<Input<'_>> {
        let Self(name, data, label_order) = self;
        let contents = match data {
            Data::Tree(tree) => Contents::Tree(&tree.get().0),
            Data::Matrix(array) => Contents::Matrix(array.unchecked()?),
        };
        let label_order = label_order.as_ref().map(|order| order.as_slice()).transpose()?;
        Ok(Input { name, contents, label_order })
    }
}

/// About the nanoseconds that it takes to read the inputs a few times.
fn reading_steps(inputs: &[Input]) -> usize {
    let steps = inputs.iter().map(|input| match input.contents {
        Contents::Tree(tree) => 100 * tree.n_leaves(),
        Contents::Matrix(matrix) => 10 * matrix.len,
    });
    steps.sum()
}

fn with_sources<T>(
    inputs: &[Input],
    job: &Job,
    work: impl FnOnce(&[Source]) -> Result<T>,
) -> Result<T> {
    let matrices = parallel::map(inputs, |input| match input.contents {
        Contents::Matrix(matrix) => {
            matrix.validate(&job.part()).map(Some).map_err(|error| error.within(input.name))
        }
        Contents::Tree(_) => Ok(None),
    })?;
    let sources = parallel::map(inputs.iter().zip(&matrices), |(input, matrix)| {
        let source = match input.contents {
            Contents::Tree(tree) => Source::Tree(tree),
            Contents::Matrix(_) => Source::Matrix(matrix.as_ref().expect("it was validated")),
        };
        source.check_finite(job).map(|()| source).map_err(|error| error.within(input.name))
    })?;
    work(&sources)
}

fn with_spaces<T>(
    inputs: &[Input],
    pairing: Pairing,
    job: &Job,
    work: impl FnOnce(&[Space]) -> Result<T>,
) -> Result<T> {
    with_sources(inputs, job, |sources| {
        job.begin("preparing", inputs.len());
        work(&parallel::map(inputs.iter().zip(sources), |(input, &source)| {
            let space = Space::new(source, input.label_order, pairing, &job.part());
            job.advance(1).and(space).map_err(|error| error.within(input.name))
        })?)
    })
}

/// A limit too long to represent is no limit.
fn duration(seconds: Option<f64>) -> Option<Duration> {
    Duration::try_from_secs_f64(seconds?).ok()
}

/// Bounds on the least distortion, and the flattened pairs that attain the upper one.
#[pyfunction]
fn least_distortion<'py>(
    py: Python<'py>,
    a: Item<'py>,
    b: Item<'py>,
    bijective: bool,
    time_limit: Option<f64>,
    threads: Option<i64>,
) -> PyResult<(f64, f64, Array<'py, i64>)> {
    let inputs = [a.input()?, b.input()?];
    let pairing = if bijective { Pairing::Bijection } else { Pairing::Correspondence };
    let mut brackets = Call::new(threads, None)?.run(py, SEARCH_STEPS, |job| {
        with_spaces(&inputs, pairing, job, |spaces| {
            let comparison = [&spaces[0], &spaces[1]];
            gh::least_distortion(&[comparison], duration(time_limit), |bracket| bracket, job)
        })
    })?;
    let Bracket { lower, upper, pairs } = brackets.remove(0);
    let pairs: Vec<i64> = pairs.as_flattened().iter().map(|&point| point.into()).collect();
    Ok((lower, upper, pairs.into_pyarray(py)))
}

/// The flattened bounds on the least distortion of each pair of items, given by flattened indices.
#[pyfunction]
fn least_distortions<'py>(
    py: Python<'py>,
    items: Vec<Item<'py>>,
    indices: PyReadonlyArray1<'py, u32>,
    time_limit: Option<f64>,
    threads: Option<i64>,
    progress: Option<Py<PyAny>>,
) -> PyResult<Array<'py, f64>> {
    let inputs = items.iter().map(Item::input).collect::<PyResult<Vec<_>>>()?;
    let indices = indices.as_slice()?.as_chunks::<2>().0;
    let bounds = Call::new(threads, progress)?.run(py, SEARCH_STEPS, |job| {
        with_spaces(&inputs, Pairing::Correspondence, job, |spaces| {
            let comparisons: Vec<_> =
                indices.iter().map(|pair| pair.map(|item| &spaces[item as usize])).collect();
            let bounds = |bracket: Bracket| [bracket.lower, bracket.upper];
            gh::least_distortion(&comparisons, duration(time_limit), bounds, job)
        })
    })?;
    Ok(bounds.into_flattened().into_pyarray(py))
}

#[pyfunction]
fn distortion(py: Python<'_>, a: Item, b: Item, pairs: PyReadonlyArray1<u32>) -> PyResult<f64> {
    let inputs = [a.input()?, b.input()?];
    let pairs = pairs.as_slice()?.as_chunks::<2>().0;
    let are_trees = inputs.iter().all(|input| matches!(input.contents, Contents::Tree(_)));
    let steps = pairs.len().saturating_mul(if are_trees { 100 } else { 4 * pairs.len() });
    Call::QUIET.run(py, steps.max(reading_steps(&inputs)), |job| {
        with_sources(&inputs, job, |sources| gh::distortion([sources[0], sources[1]], pairs, job))
    })
}

#[pyfunction]
fn collapse_distance(py: Python<'_>, a: Item, b: Item) -> PyResult<f64> {
    let inputs = [a.input()?, b.input()?];
    Call::QUIET.run(py, reading_steps(&inputs), |job| {
        with_spaces(&inputs, Pairing::Correspondence, job, |spaces| {
            gh::collapse_distance([&spaces[0], &spaces[1]], job)
        })
    })
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(collapse_distance, module)?)?;
    module.add_function(wrap_pyfunction!(distortion, module)?)?;
    module.add_function(wrap_pyfunction!(least_distortion, module)?)?;
    module.add_function(wrap_pyfunction!(least_distortions, module)?)
}
