//! The inputs of a comparison, and their preparation.

use std::sync::OnceLock;

use super::metric::Square;
use super::{Pairing, tree};
use crate::dendrogram::Dendrogram;
use crate::runtime::{Job, memory, parallel};
use crate::space::matrix::Matrix;
use crate::{Error, Result, single};

/// Distances as they were given. They must pass [`Source::check_finite`] before other use.
#[derive(Clone, Copy)]
pub enum Source<'a> {
    Matrix(&'a Matrix<'a>),
    Tree(&'a Dendrogram),
}

impl Source<'_> {
    pub fn n_points(self) -> usize {
        match self {
            Self::Matrix(matrix) => matrix.n_points(),
            Self::Tree(tree) => tree.n_leaves(),
        }
    }

    /// Writes the distances from one point to all, in O(n).
    pub(super) fn row(self, point: usize, out: &mut [f64]) {
        match self {
            Self::Matrix(matrix) => matrix.row(point, 0, out),
            Self::Tree(tree) => tree::row(tree, point, out),
        }
    }

    pub fn check_finite(self, job: &Job) -> Result<()> {
        let matrix = match self {
            Self::Matrix(matrix) if matrix.extent(job)?.has_infinity() => matrix,
            Self::Matrix(_) => return Ok(()),
            Self::Tree(tree) if tree.heights()[tree.root() as usize].is_finite() => return Ok(()),
            Self::Tree(tree) => {
                return Err(Error::invalid(format!(
                    "its {} parts join at infinity, but comparing needs a finite root",
                    tree.children(tree.root()).len()
                )));
            }
        };
        let n = matrix.n_points();
        let check = |row: &mut Vec<f64>, i: usize| {
            let row = &mut row[i + 1..];
            matrix.row(i, i + 1, row);
            match row.iter().position(|distance| distance.is_infinite()).map(|at| i + 1 + at) {
                None => job.check(),
                Some(j) => Err(Error::at_rows(
                    format!("the distance at ({i}, {j}) is infinite; comparing needs finite ones"),
                    [i, j],
                )),
            }
        };
        parallel::fold(0..n, || vec![0.0; n], check).map(drop)
    }
}

/// What the searches keep for two trees of a size (`tests/limits.py memory`).
const BYTES_PER_POINT: usize = 512;

/// A space made ready for any number of comparisons.
pub struct Space<'a> {
    source: Source<'a>,
    pub(super) label_order: Option<&'a [u32]>,
    pairing: Pairing,
    /// The tree of a matrix that is an ultrametric.
    recognised: Option<Dendrogram>,
    /// Single-linkage heights, descending.
    heights: Vec<f64>,
    distinct_heights: Vec<f64>,
    /// A tree is only written out if it meets a space that is not one.
    square: OnceLock<Square>,
}

impl<'a> Space<'a> {
    /// `label_order` lists the rows by their labels. It only seeds upper bounds.
    pub fn new(
        source: Source<'a>,
        label_order: Option<&'a [u32]>,
        pairing: Pairing,
        job: &Job,
    ) -> Result<Self> {
        memory::require(source.n_points() * BYTES_PER_POINT, "comparing")?;
        let (recognised, mut heights) = match source {
            Source::Tree(tree) => (None, merge_heights(tree)),
            Source::Matrix(matrix) => match Dendrogram::recognise(matrix, job)? {
                Some(tree) => {
                    let heights = merge_heights(&tree);
                    (Some(tree), heights)
                }
                None => {
                    let forest = single::matrix::forest(matrix, None, job)?;
                    (None, forest.iter().map(|edge| edge.length).collect())
                }
            },
        };
        let mut distinct_heights = [&[0.0], &heights[..]].concat();
        distinct_heights.dedup();
        heights.reverse();
        let square = OnceLock::new();
        let space =
            Self { source, label_order, pairing, recognised, heights, distinct_heights, square };
        if space.tree().is_none() {
            space.square(job)?;
        }
        Ok(space)
    }

    pub fn n_points(&self) -> usize {
        self.source.n_points()
    }

    pub(super) fn pairing(&self) -> Pairing {
        self.pairing
    }

    pub(super) fn heights(&self) -> &[f64] {
        &self.heights
    }

    /// Ascending, from 0.
    pub(super) fn distinct_heights(&self) -> &[f64] {
        &self.distinct_heights
    }

    pub(super) fn tree(&self) -> Option<&Dendrogram> {
        match self.source {
            Source::Tree(tree) => Some(tree),
            Source::Matrix(_) => self.recognised.as_ref(),
        }
    }

    pub(super) fn square(&self, job: &Job) -> Result<&Square> {
        if let Some(square) = self.square.get() {
            return Ok(square);
        }
        let square = Square::new(self.source, self.pairing, job)?;
        Ok(self.square.get_or_init(|| square))
    }
}

/// Ascending; a node with k children counts k − 1 times.
fn merge_heights(tree: &Dendrogram) -> Vec<f64> {
    let mut heights = Vec::with_capacity(tree.n_leaves());
    for (node, children) in tree.families() {
        heights.extend(children[1..].iter().map(|_| tree.heights()[node as usize]));
    }
    heights
}
