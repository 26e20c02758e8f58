//! Reading a matrix as a tree.
//!
//! Single linkage gives the largest ultrametric below a matrix, so a matrix is an ultrametric just
//! when it equals that one. This costs two passes over it.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::ultrametric::Rows;
use super::{Dendrogram, Origin};
use crate::merges::Merges;
use crate::runtime::{Job, parallel};
use crate::settings::Ties;
use crate::single::{self, forest};
use crate::space::matrix::Matrix;
use crate::ties::Tolerance;
use crate::{Error, Result};

impl Dendrogram {
    /// The tree of a matrix that is exactly an ultrametric. Most others are turned down in O(n).
    pub fn recognise(matrix: &Matrix, job: &Job) -> Result<Option<Self>> {
        let is_isosceles = |i: usize| {
            let (a, b, c) = (matrix.get(0, i), matrix.get(0, i + 1), matrix.get(i, i + 1));
            a <= b.max(c) && b <= a.max(c) && c <= a.max(b)
        };
        if !(1..matrix.n_points() - 1).all(is_isosceles) {
            return Ok(None);
        }
        match Self::from_ultrametric(matrix, Tolerance::EXACT, None, job) {
            Err(Error::Invalid { .. }) => Ok(None),
            outcome => outcome.map(Some),
        }
    }

    /// An exact ultrametric keeps all its heights. In one that holds only within `tolerance`, nested
    /// nodes that tie become one. Otherwise the error names a triple at fault.
    pub fn from_ultrametric(
        matrix: &Matrix,
        tolerance: Tolerance,
        leaf_rank: Option<&[u32]>,
        job: &Job,
    ) -> Result<Self> {
        let n = matrix.n_points();
        let merges: Merges =
            forest::merges(n, &single::matrix::forest(matrix, None, job)?, f64::MAX, job)?;
        let origin = Origin::imported(Ties::Merge, tolerance);
        let tree = Self::build(&merges, origin, Tolerance::EXACT, leaf_rank, job)?;
        let is_exact = AtomicBool::new(true);
        let start = || (Rows::new(&tree), vec![0.0; n]);
        parallel::fold(Rows::tasks(n), start, |(rows, given), places| {
            for place in places {
                job.check()?;
                let i = tree.leaf_order()[place] as usize;
                let (heights, given) = (&rows.row_at(place)[i + 1..], &mut given[i + 1..]);
                matrix.row(i, i + 1, given);
                if heights.iter().zip(&*given).fold(false, |differs, (a, b)| differs | (a != b)) {
                    is_exact.store(false, Relaxed);
                    let mut pairs = heights.iter().zip(&*given);
                    if let Some((&height, _)) =
                        pairs.find(|&(&height, &d)| d > tolerance.limit(height))
                    {
                        return Err(violation(matrix, i, height, tolerance, job)?);
                    }
                }
            }
            Ok(())
        })?;
        if is_exact.into_inner() {
            Ok(tree)
        } else {
            Self::build(&merges, origin, tolerance, leaf_rank, job)
        }
    }
}

/// Given that a chain of steps no longer than `height` leads from `i` to a point further away than
/// that, finds the step at which it gets too far.
fn violation(
    matrix: &Matrix,
    i: usize,
    height: f64,
    tolerance: Tolerance,
    job: &Job,
) -> Result<Error> {
    let limit = tolerance.limit(height);
    let (near, far): (Vec<_>, Vec<_>) =
        (0..matrix.n_points()).partition(|&j| matrix.get(i, j) <= limit);
    for &j in &near {
        job.check()?;
        if let Some(&k) = far.iter().find(|&&k| matrix.get(j, k) <= height) {
            let (long, a, b) = (matrix.get(i, k), matrix.get(i, j), matrix.get(j, k));
            let message = format!(
                "not an ultrametric at the triple ({i}, {j}, {k}): d({i}, {k}) = {long:?} exceeds \
                 both d({i}, {j}) = {a:?} and d({j}, {k}) = {b:?}"
            );
            return Ok(Error::at_rows(message, [i, j, k]));
        }
    }
    Ok(Error::at_rows(format!("not an ultrametric at row {i}"), [i]))
}
