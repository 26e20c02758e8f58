//! Result arrays. NumPy allocates them, so they get huge pages and a refusal is a `MemoryError`.

use numpy::{Element, PyArray1, PyArrayMethods};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use ultralink_core::Result;
use ultralink_core::runtime::{Job, memory};

use crate::call::{Call, raise};

/// For an array this short, a call through Python costs more than filling it.
const SHORT: usize = 128;

pub type Array<'py, T> = Bound<'py, PyArray1<T>>;

fn empty<'py, T: Element>(py: Python<'py>, len: usize, purpose: &str) -> PyResult<Array<'py, T>> {
    static EMPTY: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    if len <= SHORT {
        return Ok(PyArray1::zeros(py, len, false));
    }
    memory::require(len.saturating_mul(size_of::<T>()), purpose).map_err(raise)?;
    Ok(EMPTY.import(py, "numpy", "empty")?.call1((len, T::get_dtype(py)))?.cast_into()?)
}

/// A new array, all of which `work` writes in about `steps` nanoseconds.
pub fn fill<'py, T: Element>(
    py: Python<'py>,
    len: usize,
    steps: usize,
    purpose: &str,
    work: impl FnOnce(&mut [T], &Job) -> Result<()> + Send,
) -> PyResult<Array<'py, T>> {
    let array = empty(py, len, purpose)?;
    let mut guard = array.readwrite();
    let out = guard.as_slice_mut()?;
    Call::QUIET.run(py, steps, |job| work(out, job))?;
    drop(guard);
    Ok(array)
}

pub fn widened<'py, From: Copy + Into<T>, T: Element>(
    py: Python<'py>,
    items: &[From],
) -> PyResult<Array<'py, T>> {
    let array = empty(py, items.len(), "an array of the tree")?;
    array
        .readwrite()
        .as_slice_mut()?
        .iter_mut()
        .zip(items)
        .for_each(|(to, &from)| *to = from.into());
    Ok(array)
}
