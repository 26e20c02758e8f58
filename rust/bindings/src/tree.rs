//! `ultralink._core.tree`: the dendrogram, as the Python class `Dendrogram` uses it.

mod arrays;
mod import;
mod with_data;

use numpy::{PyArray1, PyArray2, PyArrayMethods, PyReadonlyArray1};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyFloat, PyList, PyString};
use ultralink_core::dendrogram::{Cut, Dendrogram, Lengths};
use ultralink_core::merges::check_leaf_count;
use ultralink_core::runtime::{memory, parallel};
use ultralink_core::space::matrix::pair_count;

use crate::call::{Call, raise};
use arrays::{Array, fill, widened};

#[pyclass(frozen, module = "ultralink._core.tree")]
pub struct Tree(pub Dendrogram);

/// The heights, the numbers of children, and the children, of the internal nodes.
type Listing<'py> = (Array<'py, f64>, Array<'py, u32>, Array<'py, u32>);

/// Where to cut: a `float` is a height, and an `int` a number of clusters.
struct Level(Cut);

impl FromPyObject<'_, '_> for Level {
    type Error = PyErr;

    fn extract(level: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let is_height = level.is_instance_of::<PyFloat>();
        if is_height {
            level.extract().map(Cut::Height)
        } else {
            level.extract().map(Cut::Clusters)
        }
        .map(Self)
    }
}

fn lengths(half_heights: bool) -> Lengths {
    if half_heights { Lengths::HalfHeights } else { Lengths::Heights }
}

#[pymethods]
impl Tree {
    #[getter]
    fn n_leaves(&self) -> usize {
        self.0.n_leaves()
    }

    #[getter]
    fn n_nodes(&self) -> usize {
        self.0.n_nodes()
    }

    #[getter]
    fn root_height(&self) -> f64 {
        self.0.heights()[self.0.root() as usize]
    }

    #[getter]
    fn method(&self) -> Option<&'static str> {
        self.0.origin().method.map(|method| method.name())
    }

    #[getter]
    fn ties(&self) -> &'static str {
        self.0.origin().ties.name()
    }

    #[getter]
    fn rtol(&self) -> f64 {
        self.0.origin().tolerance.rtol()
    }

    #[getter]
    fn max_height(&self) -> Option<f64> {
        self.0.origin().max_height
    }

    #[getter]
    fn sparse(&self) -> bool {
        self.0.origin().is_sparse
    }

    fn heights<'py>(&self, py: Python<'py>) -> PyResult<Array<'py, f64>> {
        widened(py, self.0.heights())
    }

    fn parents<'py>(&self, py: Python<'py>) -> PyResult<Array<'py, i64>> {
        self.require_per_node(12)?;
        widened(py, self.0.parents())
    }

    fn sizes<'py>(&self, py: Python<'py>) -> PyResult<Array<'py, i64>> {
        widened(py, self.0.sizes())
    }

    fn starts<'py>(&self, py: Python<'py>) -> PyResult<Array<'py, i64>> {
        widened(py, self.0.starts())
    }

    fn leaf_order<'py>(&self, py: Python<'py>) -> PyResult<Array<'py, i64>> {
        widened(py, self.0.leaf_order())
    }

    fn gaps<'py>(&self, py: Python<'py>) -> PyResult<Array<'py, i64>> {
        self.require_per_node(12)?;
        widened(py, self.0.gaps())
    }

    fn children<'py>(&self, py: Python<'py>, node: i64) -> PyResult<Array<'py, i64>> {
        widened(py, self.0.children(index("node", node, self.0.n_nodes())?))
    }

    fn leaves<'py>(&self, py: Python<'py>, node: i64) -> PyResult<Array<'py, i64>> {
        widened(py, self.0.leaves(index("node", node, self.0.n_nodes())?))
    }

    fn listing<'py>(&self, py: Python<'py>) -> PyResult<Listing<'py>> {
        self.require_per_node(12)?;
        let counts = self.0.families().map(|(_, children)| children.len() as u32);
        Ok((
            widened(py, &self.0.heights()[self.0.n_leaves()..])?,
            PyArray1::from_iter(py, counts),
            widened(py, self.0.all_children())?,
        ))
    }

    /// The cluster numbers of each cut, one cut after another.
    fn cut<'py>(&self, py: Python<'py>, cuts: Vec<Level>) -> PyResult<Array<'py, i64>> {
        let n = self.0.n_leaves();
        fill(py, n * cuts.len(), n * cuts.len(), "the cluster numbers", |out, job| {
            parallel::for_each(out.chunks_mut(n).zip(cuts), |(out, Level(cut))| {
                job.check()?;
                self.0.cut(cut, out)
            })
        })
    }

    fn cophenetic<'py>(&self, py: Python<'py>) -> PyResult<Array<'py, f64>> {
        let pairs = pair_count(self.0.n_leaves());
        let purpose = "the whole ultrametric (cophenetic(i, j) answers pairs without it)";
        fill(py, pairs, pairs, purpose, |out, job| self.0.write_cophenetic(out, job))
    }

    fn cophenetic_pairs<'py>(
        &self,
        py: Python<'py>,
        first: PyReadonlyArray1<i64>,
        second: PyReadonlyArray1<i64>,
    ) -> PyResult<Array<'py, f64>> {
        let (first, second) = (first.as_slice()?, second.as_slice()?);
        self.require_per_node(8)?;
        let steps = 20 * first.len() + self.0.n_leaves();
        fill(py, first.len().min(second.len()), steps, "the heights", |out, job| {
            self.0.write_cophenetic_pairs(first, second, out, job)
        })
    }

    /// Children in leaf order, and monotone heights.
    fn to_linkage<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArray2<f64>>> {
        self.rows(py, |rows| self.0.write_linkage(rows))
    }

    /// By the conventions of SciPy's `linkage`.
    fn scipy_linkage<'py>(
        &self,
        py: Python<'py>,
        keep_leaf_order: bool,
    ) -> PyResult<Bound<'py, PyArray2<f64>>> {
        self.rows(py, |rows| self.0.write_scipy_linkage(keep_leaf_order, rows))
    }

    fn to_newick(
        &self,
        py: Python<'_>,
        names: Option<Bound<PyList>>,
        half_heights: bool,
    ) -> PyResult<String> {
        self.require_per_node(32)?;
        let names: Option<Vec<Bound<PyString>>> = names.map(|names| names.extract()).transpose()?;
        let names: Option<Vec<&str>> = names
            .as_ref()
            .map(|names| names.iter().map(|name| name.to_str()).collect())
            .transpose()?;
        Call::QUIET.run(py, 100 * self.0.n_nodes(), |job| {
            self.0.to_newick(names.as_deref(), lengths(half_heights), job)
        })
    }

    fn has_ultrametric_of(
        &self,
        py: Python<'_>,
        other: &Self,
        partners: Option<PyReadonlyArray1<u32>>,
    ) -> PyResult<bool> {
        self.require_per_node(16)?;
        let partners = partners.as_ref().map(|partners| partners.as_slice()).transpose()?;
        Call::QUIET
            .run(py, 10 * self.0.n_leaves(), |_| Ok(self.0.has_ultrametric_of(&other.0, partners)))
    }
}

impl Tree {
    /// For the vectors that a query makes beside its result.
    fn require_per_node(&self, bytes: usize) -> PyResult<()> {
        memory::require(bytes * self.0.n_nodes(), "an array of the tree").map_err(raise)
    }

    fn rows<'py>(
        &self,
        py: Python<'py>,
        write: impl FnOnce(&mut [[f64; 4]]) + Send,
    ) -> PyResult<Bound<'py, PyArray2<f64>>> {
        let n_rows = self.0.n_leaves() - 1;
        let flat = fill(py, 4 * n_rows, 4 * n_rows, "the linkage matrix", |out, _| {
            write(out.as_chunks_mut().0);
            Ok(())
        })?;
        flat.reshape([n_rows, 4])
    }
}

fn index(kind: &str, given: i64, count: usize) -> PyResult<u32> {
    if (0..count as i64).contains(&given) {
        return Ok(given as u32);
    }
    Err(PyValueError::new_err(format!(
        "there is no {kind} {given}: they go from 0 to {}",
        count - 1
    )))
}

/// Fails unless a tree can have `n` leaves.
#[pyfunction]
fn require_leaves(n: usize) -> PyResult<()> {
    check_leaf_count(n).map_err(raise)
}

/// Fails unless `bytes` more can be had. NumPy would take them, and be killed on touching them.
#[pyfunction]
fn require_memory(bytes: f64, purpose: &str) -> PyResult<()> {
    memory::require(bytes as usize, purpose).map_err(raise)
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Tree>()?;
    module.add_function(wrap_pyfunction!(require_leaves, module)?)?;
    module.add_function(wrap_pyfunction!(require_memory, module)?)?;
    import::register(module)?;
    with_data::register(module)
}
