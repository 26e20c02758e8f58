//! `ultralink._core.points`: observations, as `_observations.prepare` hands them over.

use numpy::prelude::*;
use numpy::{PyArray1, PyArrayDyn, PyReadonlyArray1, PyUntypedArray};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use ultralink_core::Result;
use ultralink_core::runtime::{Job, memory};
use ultralink_core::space::matrix::{Entries, Layout, Matrix, pair_count};
use ultralink_core::space::points::{self, Options, Order, Points, RealMetric, Table, Values};

use crate::call::{Call, raise};
use crate::input::Input;
use crate::matrix::cells;

/// A built-in metric with its options.
#[pyclass(frozen, module = "ultralink._core.points")]
pub struct Metric(points::Metric);

#[pymethods]
impl Metric {
    #[new]
    #[pyo3(signature = (name, *, p=None, packed=false, min_called=None, missing=None))]
    fn new(
        name: &str,
        p: Option<f64>,
        packed: bool,
        min_called: Option<f64>,
        missing: Option<&str>,
    ) -> PyResult<Self> {
        let options = Options { p, packed, min_called, missing };
        points::Metric::parse(name, options).map(Self).map_err(raise)
    }
}

macro_rules! table_array {
    ($($variant:ident: $type:ty = $kind:literal),*) => {
        /// A C-contiguous table of numbers.
        enum TableArray<'py> {
            $($variant(Bound<'py, PyArrayDyn<$type>>)),*
        }

        impl<'py> FromPyObject<'_, 'py> for TableArray<'py> {
            type Error = PyErr;

            fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
                let array = object.cast::<PyUntypedArray>()?;
                if array.ndim() != 2 || !array.is_c_contiguous() {
                    return Err(PyValueError::new_err("observations must be stored row by row"));
                }
                let dtype = array.dtype();
                match (dtype.kind(), dtype.itemsize()) {
                    $(($kind, size) if size == size_of::<$type>() => Ok(Self::$variant(object.cast()?.to_owned())),)*
                    _ => Err(PyTypeError::new_err(format!("observations cannot be of type {dtype}"))),
                }
            }
        }

        impl TableArray<'_> {
            fn table(&self) -> PyResult<Table<'_>> {
                let (values, shape) = match self {
                    $(Self::$variant(array) => (Values::$variant(cells(array)?), array.shape())),*
                };
                Table::new(values, shape[0], shape[1]).map_err(raise)
            }
        }
    };
}

table_array!(
    F64: f64 = b'f', F32: f32 = b'f',
    U8: u8 = b'u', U16: u16 = b'u', U32: u32 = b'u', U64: u64 = b'u',
    I8: i8 = b'i', I16: i16 = b'i', I32: i32 = b'i', I64: i64 = b'i'
);

#[derive(Clone, Copy)]
enum Measure<Distances> {
    BuiltIn(points::Metric),
    /// Condensed, over the rows in canonical order.
    Given(Distances),
}

/// The pair of a table and either a `Metric` or distances.
pub struct Observations<'py> {
    array: TableArray<'py>,
    measure: Measure<PyReadonlyArray1<'py, f64>>,
}

impl<'py> FromPyObject<'_, 'py> for Observations<'py> {
    type Error = PyErr;

    fn extract(pair: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let (array, measure): (TableArray<'py>, Bound<'py, PyAny>) = pair.extract()?;
        let measure = match measure.cast::<Metric>() {
            Ok(metric) => Measure::BuiltIn(metric.get().0),
            Err(_) => Measure::Given(measure.extract()?),
        };
        Ok(Self { array, measure })
    }
}

/// The observations' contents, free of the GIL but not yet validated.
#[derive(Clone, Copy)]
pub struct Unchecked<'a> {
    table: Table<'a>,
    measure: Measure<&'a [f64]>,
}

impl Observations<'_> {
    pub fn unchecked(&self) -> PyResult<Unchecked<'_>> {
        let measure = match &self.measure {
            Measure::BuiltIn(metric) => Measure::BuiltIn(*metric),
            Measure::Given(distances) => Measure::Given(distances.as_slice()?),
        };
        Ok(Unchecked { table: self.array.table()?, measure })
    }
}

impl<'a> Unchecked<'a> {
    pub fn n_rows(&self) -> usize {
        self.table.n_rows()
    }

    /// About how many nanoseconds it takes to read the rows and measure every pair.
    pub fn steps(&self) -> usize {
        let (n, d) = (self.table.n_rows(), self.table.n_columns());
        let per_pair = match self.measure {
            Measure::BuiltIn(points::Metric::Real(RealMetric::Minkowski(_))) => 4 + 2 * d,
            Measure::BuiltIn(points::Metric::Real(_)) => 2 + d / 8,
            Measure::BuiltIn(points::Metric::Discrete { .. }) => 2 + d / 256,
            Measure::Given(_) => 5,
        };
        pair_count(n).saturating_mul(per_pair).saturating_add(2 * n * d)
    }

    pub fn validate(self, job: &Job) -> Result<Points<'a>> {
        match self.measure {
            Measure::BuiltIn(metric) => Points::new(self.table, metric, job),
            Measure::Given(distances) => {
                let matrix = Matrix::trusted(Entries::F64(distances), Layout::Condensed)?;
                Points::with_distances(self.table, matrix, job)
            }
        }
    }
}

/// Fails unless the distances among `n` rows fit in memory.
#[pyfunction]
fn require_condensed(n: usize) -> PyResult<()> {
    let bytes = n.saturating_mul(n.saturating_sub(1)).saturating_mul(size_of::<f64>() / 2);
    memory::require(bytes, format_args!("the distance matrix of {n} rows")).map_err(raise)
}

#[pyfunction]
fn pdist<'py>(
    py: Python<'py>,
    observations: Input<'py>,
    threads: Option<i64>,
    progress: Option<Py<PyAny>>,
) -> PyResult<Bound<'py, PyArray1<f64>>> {
    let (call, unchecked) = (Call::new(threads, progress)?, observations.unchecked()?);
    let n = unchecked.n_rows();
    require_condensed(n)?;
    // NumPy's own constructor, because it raises `MemoryError` where the crate's panics.
    let distances = numpy::get_array_module(py)?.call_method1("empty", (pair_count(n),))?;
    let distances = distances.cast_into::<PyArray1<f64>>()?;
    let mut writable = distances.readwrite();
    let out = writable.as_slice_mut()?;
    call.run(py, unchecked.steps(), |job| {
        let rows: Vec<u32> = (0..n as u32).collect();
        unchecked.with_points(job, |points| points.fill_condensed(&rows, out, job))
    })?;
    Ok(distances)
}

/// The row at each rank, and the ranks at which distinct rows start, followed by their number.
#[pyfunction]
fn content_order<'py>(
    py: Python<'py>,
    array: TableArray<'py>,
) -> PyResult<[Bound<'py, PyArray1<u32>>; 2]> {
    let table = array.table()?;
    let steps = table.n_rows() * (100 + table.n_columns());
    let order = Call::QUIET.run(py, steps, |job| {
        table.check_finite(job)?;
        Order::of(&table, None, job)
    })?;
    Ok([order.rows, order.starts].map(|ranks| PyArray1::from_vec(py, ranks)))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Metric>()?;
    module.add("METRICS", points::Metric::NAMES.map(|(name, _)| name))?;
    module.add_function(wrap_pyfunction!(content_order, module)?)?;
    module.add_function(wrap_pyfunction!(pdist, module)?)?;
    module.add_function(wrap_pyfunction!(require_condensed, module)?)
}
