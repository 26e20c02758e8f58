//! Where distances come from.

mod distances;
pub mod graph;
pub mod kd;
pub mod matrix;
pub mod points;
pub mod sparse;

pub use distances::{Distances, Gauge};

use crate::{Error, Result};
use graph::Graph;
use matrix::Matrix;
use points::Points;
use sparse::Features;

/// Checked input of any kind.
#[derive(Clone, Copy)]
pub enum Space<'a> {
    Matrix(&'a Matrix<'a>),
    Points(&'a Points<'a>),
    Graph(&'a Graph<'a>),
    Features(&'a Features<'a>),
}

impl Space<'_> {
    /// Runs `work`, which needs a distance for every pair.
    pub fn with_distances<T>(self, work: impl FnOnce(Distances) -> Result<T>) -> Result<T> {
        match self {
            Self::Matrix(matrix) => work(Distances::Matrix(matrix)),
            Self::Points(points) => work(Distances::Points(points)),
            Self::Features(features) => work(Distances::Points(&features.points()?)),
            Self::Graph(_) => {
                Err(Error::invalid("this needs every distance, so it cannot take a sparse graph"))
            }
        }
    }
}
