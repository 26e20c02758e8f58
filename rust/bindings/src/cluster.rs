//! `ultralink._core.cluster`: from data to trees.

use pyo3::prelude::*;
use pyo3::types::{PyList, PyTuple};
use ultralink_core::cluster;
use ultralink_core::dendrogram::Dendrogram;
use ultralink_core::merges::BYTES_PER_LEAF;
use ultralink_core::runtime::{Job, memory, parallel};
use ultralink_core::settings::{Method, Settings, Ties};
use ultralink_core::space::Space;
use ultralink_core::ties::Tolerance;
use ultralink_core::{Error, Result};

use crate::call::{Call, option, raise};
use crate::input::{Input, LabelRanks, Unchecked};
use crate::tree::Tree;

/// What one of many jobs takes besides the arrays of its tree, in Rust and in Python.
const BYTES_PER_JOB: usize = 2048;

/// The method, the tie policy, `rtol` and `max_height`.
pub struct Request(pub Settings);

impl<'py> FromPyObject<'_, 'py> for Request {
    type Error = PyErr;

    fn extract(request: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let request = request.cast::<PyTuple>()?;
        let field = |index| request.get_borrowed_item(index);
        let method = option(field(0)?, "method", "a name")?;
        let ties = option(field(1)?, "ties", "a name")?;
        let rtol = option(field(2)?, "rtol", "a number")?;
        let max_height = option(field(3)?, "max_height", "a number")?;
        let settings = || {
            let (method, ties) = (Method::parse(method)?, Ties::parse(ties)?);
            Settings { method, ties, tolerance: Tolerance::new(rtol)?, max_height }.checked()
        };
        settings().map(Self).map_err(raise)
    }
}

/// One clustering, free of the GIL.
#[derive(Clone, Copy)]
struct Task<'a> {
    input: Unchecked<'a>,
    settings: Settings,
    label_rank: Option<&'a [u32]>,
    /// Whether to refuse a matrix with an infinite entry.
    finite: bool,
}

impl<'a> Task<'a> {
    fn new(input: &'a Input, request: &Request, label_rank: &'a LabelRanks) -> PyResult<Self> {
        let label_rank = label_rank.as_ref().map(|ranks| ranks.as_slice()).transpose()?;
        Ok(Self { input: input.unchecked()?, settings: request.0, label_rank, finite: false })
    }

    fn steps(&self) -> usize {
        self.input.steps()
    }

    /// At least as many as there are.
    fn n_leaves(&self) -> usize {
        match self.input {
            Unchecked::Matrix(matrix) => (2 * matrix.len).isqrt() + 1,
            _ => self.input.n_rows(),
        }
    }

    fn run(&self, job: &Job) -> Result<Dendrogram> {
        self.input.with(job, |space| match space {
            Space::Matrix(matrix) if self.finite && matrix.extent(job)?.has_infinity() => {
                Err(Error::invalid("a distance is infinite"))
            }
            _ => cluster::tree(space, &self.settings, self.label_rank, job),
        })
    }
}

#[pyfunction]
#[pyo3(signature = (space, request, label_rank, threads, progress, finite=false, /))]
fn one(
    py: Python<'_>,
    space: Input<'_>,
    request: Request,
    label_rank: LabelRanks<'_>,
    threads: Option<i64>,
    progress: Option<Py<PyAny>>,
    finite: bool,
) -> PyResult<Tree> {
    let task = Task { finite, ..Task::new(&space, &request, &label_rank)? };
    Call::new(threads, progress)?.run(py, task.steps(), |job| task.run(job)).map(Tree)
}

/// Each job is as `_space.prepare` returns it, and its `rtol` replaces that of the request.
#[pyfunction]
#[pyo3(signature = (jobs, request, threads, progress, /))]
fn many<'py>(
    py: Python<'py>,
    jobs: Bound<'py, PyList>,
    request: Request,
    threads: Option<i64>,
    progress: Option<Py<PyAny>>,
) -> PyResult<Vec<Tree>> {
    const PURPOSE: &str = "keeping the trees of all the jobs";
    memory::require(jobs.len().saturating_mul(BYTES_PER_JOB), PURPOSE).map_err(raise)?;
    let jobs: Vec<(Input, f64, Bound<PyAny>, LabelRanks)> = jobs.extract()?;
    let tasks = jobs.iter().map(|(space, rtol, _labels, ranks)| {
        let tolerance = Tolerance::new(*rtol).map_err(raise)?;
        Task::new(space, &Request(Settings { tolerance, ..request.0 }), ranks)
    });
    let tasks = tasks.collect::<PyResult<Vec<_>>>()?;
    let steps = tasks.iter().map(Task::steps).fold(0, usize::saturating_add);
    let bytes = tasks.iter().map(|task| BYTES_PER_JOB + task.n_leaves() * BYTES_PER_LEAF).sum();
    memory::require(bytes, PURPOSE).map_err(raise)?;
    let is_watched = progress.is_some();
    Call::new(threads, progress)?.run(py, steps, |job| {
        job.begin("jobs", tasks.len());
        let part = job.part();
        parallel::map_jobs(&tasks, Task::steps, |index, task| {
            let tree =
                task.run(&part).map_err(|error: Error| error.within(&format!("job {index}")))?;
            // A count that all threads write to slows the smallest jobs.
            (if is_watched { job } else { &part }).advance(1).map(|()| Tree(tree))
        })
    })
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(one, module)?)?;
    module.add_function(wrap_pyfunction!(many, module)?)
}
