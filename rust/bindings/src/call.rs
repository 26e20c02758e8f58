//! Running the core on behalf of Python: without the GIL, on threads, answering Ctrl-C.

use pyo3::exceptions::{PyKeyboardInterrupt, PyMemoryError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use ultralink_core::runtime::{Job, Pool, default_threads};
use ultralink_core::{Error, Result};

/// Under this many steps, of about a nanosecond each, waking threads costs more than it gains.
const THREADED_STEPS: usize = 400_000;
/// Under this many, letting go of the GIL costs more than the work if another thread takes it.
const DETACHED_STEPS: usize = 20_000;
const MAX_THREADS: i64 = 1024;

/// The Python exception for an error. A `ValueError` carries the rows that it names as `rows`.
pub fn raise(error: Error) -> PyErr {
    match error {
        Error::Invalid { message, rows } => Python::attach(|py| {
            let exception = PyValueError::new_err(message);
            exception.value(py).setattr("rows", rows).err().unwrap_or(exception)
        }),
        Error::Memory(message) => PyMemoryError::new_err(message),
        Error::Interrupted => PyKeyboardInterrupt::new_err(()),
    }
}

/// Converts a user's option, with an error that names it.
pub fn option<'a, 'py, T: FromPyObject<'a, 'py>>(
    given: Borrowed<'a, 'py, PyAny>,
    name: &str,
    kind: &str,
) -> PyResult<T> {
    given
        .extract()
        .map_err(|_| PyTypeError::new_err(format!("{name} must be {kind}, not {given:?}")))
}

pub struct Call {
    threads: Option<usize>,
    /// Called with the phase, its finished steps and its total.
    progress: Option<Py<PyAny>>,
}

impl Call {
    /// Default threads, no progress.
    pub const QUIET: Self = Self { threads: None, progress: None };

    pub fn new(threads: Option<i64>, progress: Option<Py<PyAny>>) -> PyResult<Self> {
        match threads {
            Some(threads) if !(1..=MAX_THREADS).contains(&threads) => Err(PyValueError::new_err(
                format!("threads must be None or from 1 to {MAX_THREADS}, not {threads}"),
            )),
            _ => Ok(Self { threads: threads.map(|threads| threads as usize), progress }),
        }
    }

    /// Runs `work`, which is expected to take about `steps` nanoseconds. Short work runs on this
    /// thread and cannot be interrupted, so guess high when the cost is unknown.
    pub fn run<T: Send>(
        &self,
        py: Python<'_>,
        steps: usize,
        work: impl FnOnce(&Job) -> Result<T> + Send,
    ) -> PyResult<T> {
        let job = Job::new();
        let mut work = Some(work);
        let mut outcome = None;
        self.drive(py, steps, &job, &mut || outcome = work.take().map(|work| work(&job)))?;
        outcome.expect("the work ran").map_err(raise)
    }

    fn drive(
        &self,
        py: Python<'_>,
        steps: usize,
        job: &Job,
        work: &mut (dyn FnMut() + Send),
    ) -> PyResult<()> {
        if steps < DETACHED_STEPS {
            work();
        } else if steps < THREADED_STEPS {
            py.detach(work);
        } else {
            let pool = Pool::with_threads(self.threads.unwrap_or_else(default_threads));
            let pool = pool.map_err(raise)?;
            let mut attention = Ok(());
            py.detach(|| {
                pool.run(work, || {
                    if attention.is_ok() {
                        attention = Python::attach(|py| self.attend(py, job));
                    }
                    if attention.is_err() {
                        job.cancel();
                    }
                });
            });
            attention?;
        }
        self.report(py, job)
    }

    fn attend(&self, py: Python<'_>, job: &Job) -> PyResult<()> {
        py.check_signals()?;
        self.report(py, job)
    }

    fn report(&self, py: Python<'_>, job: &Job) -> PyResult<()> {
        self.progress.as_ref().map_or(Ok(()), |show| show.call1(py, job.progress()).map(drop))
    }
}
