//! `ultralink._core.cluster`: from data to trees.

use numpy::PyReadonlyArray1;
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use ultralink_core::cluster::{self, matrix::Ranking};
use ultralink_core::dendrogram::Dendrogram;
use ultralink_core::runtime::{Job, parallel};
use ultralink_core::settings::{Method, Settings, Ties};
use ultralink_core::ties::Tolerance;
use ultralink_core::{Error, Result};

use crate::call::{Call, raise};
use crate::matrix::{self, MatrixArray};
use crate::points::{self, Observations};
use crate::tree::Tree;

/// The method, the tie policy, `rtol` and `max_height`.
pub struct Request(pub Settings);

impl<'py> FromPyObject<'_, 'py> for Request {
    type Error = PyErr;

    fn extract(request: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let (method, ties, rtol, max_height) =
            request.extract::<(&str, &str, f64, Option<f64>)>()?;
        let settings = || {
            let (method, ties) = (Method::parse(method)?, Ties::parse(ties)?);
            Settings { method, ties, tolerance: Tolerance::new(rtol)?, max_height }.checked()
        };
        settings().map(Self).map_err(raise)
    }
}

enum Space<'py> {
    Matrix(MatrixArray<'py>),
    Points(Observations<'py>),
}

impl<'py> FromPyObject<'_, 'py> for Space<'py> {
    type Error = PyErr;

    fn extract(space: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        if space.is_exact_instance_of::<PyTuple>() {
            space.extract().map(Self::Points)
        } else {
            space.extract().map(Self::Matrix)
        }
    }
}

#[derive(Clone, Copy)]
enum Unchecked<'a> {
    Matrix(matrix::Unchecked<'a>),
    Points(points::Unchecked<'a>),
}

/// One clustering, free of the GIL.
#[derive(Clone, Copy)]
struct Task<'a> {
    space: Unchecked<'a>,
    settings: Settings,
    label_rank: Option<&'a [u32]>,
}

type LabelRanks<'py> = Option<PyReadonlyArray1<'py, u32>>;

impl<'a> Task<'a> {
    fn new(space: &'a Space, request: &Request, label_rank: &'a LabelRanks) -> PyResult<Self> {
        let space = match space {
            Space::Matrix(array) => Unchecked::Matrix(array.unchecked()?),
            Space::Points(observations) => Unchecked::Points(observations.unchecked()?),
        };
        let label_rank = label_rank.as_ref().map(|ranks| ranks.as_slice()).transpose()?;
        Ok(Self { space, settings: request.0, label_rank })
    }

    fn steps(&self) -> usize {
        match self.space {
            Unchecked::Matrix(matrix) => 4 * matrix.len,
            Unchecked::Points(points) => points.steps().saturating_add(points.n_rows().pow(2)),
        }
    }

    fn run(&self, job: &Job) -> Result<Dendrogram> {
        let Self { space, settings, label_rank: labels } = self;
        match space {
            Unchecked::Matrix(matrix) => {
                let ranking = Ranking::ByDistances { labels: *labels };
                let merges =
                    cluster::matrix::merges(&matrix.validate(job)?, settings, ranking, job)?;
                Dendrogram::from_merges(&merges, settings, *labels, job)
            }
            Unchecked::Points(points) => {
                let (merges, ranks) =
                    cluster::points::merges(&points.validate(job)?, settings, *labels, job)?;
                Dendrogram::from_merges(&merges, settings, Some(&ranks), job)
            }
        }
    }
}

#[pyfunction]
#[pyo3(signature = (space, request, label_rank, threads, progress, /))]
fn one(
    py: Python<'_>,
    space: Space<'_>,
    request: Request,
    label_rank: LabelRanks<'_>,
    threads: Option<i64>,
    progress: Option<Py<PyAny>>,
) -> PyResult<Tree> {
    let task = Task::new(&space, &request, &label_rank)?;
    Call::new(threads, progress)?.run(py, task.steps(), |job| task.run(job)).map(Tree)
}

#[pyfunction]
#[pyo3(signature = (jobs, threads, progress, /))]
fn many(
    py: Python<'_>,
    jobs: Vec<(Space<'_>, Request, LabelRanks<'_>)>,
    threads: Option<i64>,
    progress: Option<Py<PyAny>>,
) -> PyResult<Vec<Tree>> {
    let tasks = jobs.iter().map(|(space, request, ranks)| Task::new(space, request, ranks));
    let tasks = tasks.collect::<PyResult<Vec<_>>>()?;
    let steps = tasks.iter().map(Task::steps).fold(0, usize::saturating_add);
    Call::new(threads, progress)?.run(py, steps, |job| {
        job.begin("jobs", tasks.len());
        let part = job.part();
        parallel::map_jobs(&tasks, Task::steps, |index, task| {
            let tree =
                task.run(&part).map_err(|error: Error| error.within(&format!("job {index}")))?;
            job.advance(1).map(|()| Tree(tree))
        })
    })
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(one, module)?)?;
    module.add_function(wrap_pyfunction!(many, module)?)
}
