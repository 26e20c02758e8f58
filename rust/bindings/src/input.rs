//! Data of any kind, as `_space.prepare` hands it over, on its way to a validated `Space`.

use numpy::PyReadonlyArray1;
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use ultralink_core::runtime::Job;
use ultralink_core::space::graph::Graph;
use ultralink_core::space::points::Points;
use ultralink_core::space::sparse::{Csr, Features, SparseMetric};
use ultralink_core::space::{Distances, Space};
use ultralink_core::{Error, Result};

use crate::call::{Call, raise};
use crate::matrix::{self, MatrixArray};
use crate::points::{self, Observations};

pub type LabelRanks<'py> = Option<PyReadonlyArray1<'py, u32>>;

/// A sparse array, as `_sparse.prepare` hands it over.
#[derive(FromPyObject)]
pub struct SparseArray<'py> {
    starts: PyReadonlyArray1<'py, u64>,
    columns: PyReadonlyArray1<'py, u32>,
    values: PyReadonlyArray1<'py, f64>,
    n_columns: usize,
    metric: String,
    epsilon: f64,
}

#[derive(Clone, Copy)]
pub struct UncheckedSparse<'a> {
    starts: &'a [u64],
    columns: &'a [u32],
    values: &'a [f64],
    n_columns: usize,
    /// None for a graph.
    metric: Option<SparseMetric>,
    epsilon: f64,
}

pub enum Input<'py> {
    Matrix(MatrixArray<'py>),
    Points(Observations<'py>),
    Sparse(Box<SparseArray<'py>>),
}

impl<'py> FromPyObject<'_, 'py> for Input<'py> {
    type Error = PyErr;

    fn extract(input: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        if input.is_exact_instance_of::<PyTuple>() {
            input.extract().map(Self::Points)
        } else if input.is_instance_of::<PyTuple>() {
            input.extract().map(|array| Self::Sparse(Box::new(array)))
        } else {
            input.extract().map(Self::Matrix)
        }
    }
}

/// The input's contents, free of the GIL but not yet validated.
#[derive(Clone, Copy)]
pub enum Unchecked<'a> {
    Matrix(matrix::Unchecked<'a>),
    Points(points::Unchecked<'a>),
    Sparse(UncheckedSparse<'a>),
}

impl Input<'_> {
    pub fn unchecked(&self) -> PyResult<Unchecked<'_>> {
        Ok(match self {
            Self::Matrix(array) => Unchecked::Matrix(array.unchecked()?),
            Self::Points(observations) => Unchecked::Points(observations.unchecked()?),
            Self::Sparse(array) => Unchecked::Sparse(UncheckedSparse {
                starts: array.starts.as_slice()?,
                columns: array.columns.as_slice()?,
                values: array.values.as_slice()?,
                n_columns: array.n_columns,
                metric: match &*array.metric {
                    "precomputed" => None,
                    name => Some(SparseMetric::parse(name).map_err(raise)?),
                },
                epsilon: array.epsilon,
            }),
        })
    }

    /// Validates the data and runs `work`, which costs about as much as `times` clusterings.
    pub fn measure<T: Send>(
        &self,
        py: Python<'_>,
        call: &Call,
        times: usize,
        work: impl FnOnce(Distances, &Job) -> Result<T> + Send,
    ) -> PyResult<T> {
        let input = self.unchecked()?;
        call.run(py, input.steps().saturating_add(1000).saturating_mul(times), |job| {
            input.with(job, |space| space.with_distances(|distances| work(distances, job)))
        })
    }
}

impl Unchecked<'_> {
    /// About how many nanoseconds clustering takes.
    pub fn steps(&self) -> usize {
        match self {
            Self::Matrix(matrix) => 4 * matrix.len,
            Self::Points(points) => points.steps().saturating_add(points.n_rows().pow(2)),
            Self::Sparse(UncheckedSparse { starts, values, metric, .. }) => {
                let passes = if metric.is_some() { 50 + starts.len() } else { 100 };
                (starts.len() + values.len()).saturating_mul(passes)
            }
        }
    }

    /// Validates observations, dense or sparse, and hands them to `work`.
    pub fn with_points<T>(&self, job: &Job, work: impl FnOnce(&Points) -> Result<T>) -> Result<T> {
        self.with(job, |space| match space {
            Space::Points(points) => work(points),
            Space::Features(features) => work(&features.points()?),
            Space::Matrix(_) | Space::Graph(_) => Err(Error::invalid("expected observations")),
        })
    }

    /// The number of observations, or 0 for a matrix.
    pub fn n_rows(&self) -> usize {
        match self {
            Self::Matrix(_) => 0,
            Self::Points(points) => points.n_rows(),
            Self::Sparse(array) => array.starts.len().saturating_sub(1),
        }
    }

    /// Validates the input and hands it to `work`.
    pub fn with<T>(&self, job: &Job, work: impl FnOnce(Space) -> Result<T>) -> Result<T> {
        match *self {
            Self::Matrix(matrix) => work(Space::Matrix(&matrix.validate(job)?)),
            Self::Points(points) => work(Space::Points(&points.validate(job)?)),
            Self::Sparse(UncheckedSparse {
                starts,
                columns,
                values,
                n_columns,
                metric,
                epsilon,
            }) => {
                let csr = Csr::new(starts, columns, values, n_columns, job)?;
                match metric {
                    None => work(Space::Graph(&Graph::new(csr, epsilon, job)?)),
                    Some(metric) => work(Space::Features(&Features::new(csr, metric, job)?)),
                }
            }
        }
    }
}
