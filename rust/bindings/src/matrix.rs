//! A NumPy array of distances, as `_input.as_distances` prepares it.

use numpy::{Element, PyArrayDyn, PyArrayMethods, PyUntypedArrayMethods};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use ultralink_core::Result;
use ultralink_core::runtime::Job;
use ultralink_core::space::matrix::{Entries, Layout, Matrix};

/// The cells of a contiguous array, in the order of its memory.
///
/// The crate's checked borrow compares each array with every other that is borrowed from the same
/// base, which takes quadratic time when thousands of jobs are slices of one array.
pub fn cells<'a, T: Element>(array: &'a Bound<'_, PyArrayDyn<T>>) -> PyResult<&'a [T]> {
    // SAFETY: this library writes only to arrays that it has just made, so to none of its inputs.
    Ok(unsafe { array.as_slice() }?)
}

pub enum MatrixArray<'py> {
    F64(Bound<'py, PyArrayDyn<f64>>),
    F32(Bound<'py, PyArrayDyn<f32>>),
    U16(Bound<'py, PyArrayDyn<u16>>),
}

// By hand, because a derived one builds an exception for each variant that it tries.
impl<'py> FromPyObject<'_, 'py> for MatrixArray<'py> {
    type Error = PyErr;

    fn extract(array: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        (array.cast().map(Borrowed::to_owned).map(Self::F64))
            .or_else(|_| array.cast().map(Borrowed::to_owned).map(Self::F32))
            .or_else(|_| array.cast().map(Borrowed::to_owned).map(Self::U16))
            .map_err(|_| PyTypeError::new_err("distances must be float64, float32 or uint16"))
    }
}

/// The array's contents, free of the GIL but not yet validated.
#[derive(Clone, Copy)]
pub struct Unchecked<'a> {
    pub entries: Entries<'a>,
    pub layout: Layout,
    /// The number of entries.
    pub len: usize,
}

impl MatrixArray<'_> {
    pub fn unchecked(&self) -> PyResult<Unchecked<'_>> {
        let (array, entries) = match self {
            Self::F64(array) => (array.as_untyped(), Entries::F64(cells(array)?)),
            Self::F32(array) => (array.as_untyped(), Entries::F32(cells(array)?)),
            Self::U16(array) => {
                (array.as_untyped(), Entries::Counts { counts: cells(array)?, divisor: 1.0 })
            }
        };
        let layout = match *array.shape() {
            [_] => Layout::Condensed,
            [rows, columns] if rows == columns && array.is_c_contiguous() => Layout::Square,
            [rows, columns] if rows == columns => Layout::Transposed,
            ref shape => {
                return Err(PyValueError::new_err(format!(
                    "distances must be a square matrix or a condensed vector, not of shape {shape:?}"
                )));
            }
        };
        Ok(Unchecked { entries, layout, len: array.len() })
    }
}

impl<'a> Unchecked<'a> {
    pub fn validate(self, job: &Job) -> Result<Matrix<'a>> {
        Matrix::new(self.entries, self.layout, job)
    }
}
