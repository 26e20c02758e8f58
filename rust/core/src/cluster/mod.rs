//! Picks the engine for a kind of input and a method.

pub mod bands;
pub mod capped;
mod forest;
pub mod graph;
pub mod keys;
pub mod matrix;
pub mod pieces;
pub mod points;
pub mod spanning;

use self::matrix::Ranking;
use crate::Result;
use crate::dendrogram::Dendrogram;
use crate::runtime::Job;
use crate::settings::{Method, Settings, Ties};
use crate::space::Space;
use crate::space::points::Order;
use crate::space::sparse::SparseMetric;
use crate::ties::Tolerance;

/// A mean can round to this much less than the least of its terms, relatively.
const ROUNDING: f64 = 1e-12;

/// The tree of a space. `labels` is each row's rank by label.
pub fn tree(
    space: Space,
    settings: &Settings,
    labels: Option<&[u32]>,
    job: &Job,
) -> Result<Dendrogram> {
    let is_capped = settings.max_height.is_some();
    let (merges, ranks) = match space {
        Space::Matrix(matrix) if is_capped && settings.method != Method::Single => {
            (capped::of_matrix(matrix, settings, labels, job)?, None)
        }
        Space::Matrix(matrix) => {
            (matrix::merges(matrix, settings, Ranking::ByDistances { labels }, job)?, None)
        }
        Space::Points(points) => {
            let engine = if is_capped { capped::of_points } else { points::merges };
            engine(points, settings, labels, job).map(|(merges, ranks)| (merges, Some(ranks)))?
        }
        Space::Graph(graph) => {
            let merges = graph::merges(graph, settings, labels, job)?;
            return Ok(Dendrogram::from_merges(&merges, settings, labels, job)?.marked_sparse());
        }
        // Centroids of sparse rows are dense, so these go by the matrix.
        Space::Features(features)
            if settings.method.is_geometric() && features.metric() == SparseMetric::Euclidean =>
        {
            let points = features.points()?;
            let order = Order::of(points.table(), labels, job)?;
            let merges = points::by_matrix(&points, &order, settings, job)?;
            (merges, labels.is_none().then(|| order.rank()))
        }
        Space::Features(features) => {
            return tree(Space::Points(&features.points()?), settings, labels, job);
        }
    };
    Dendrogram::from_merges(&merges, settings, ranks.as_deref().or(labels), job)
}

/// No pair further apart than this has a say in the tree up to `max_height`. A merge at the ceiling
/// takes along all that ties with it.
pub fn reach(settings: &Settings) -> f64 {
    let limit = settings.tolerance.limit(settings.ceiling()) * (1.0 + ROUNDING);
    if settings.max_height.is_some() { limit.min(f64::MAX) } else { f64::INFINITY }
}

/// What the lengths of a spanning forest are snapped to. Only broken ties show which edges it took.
pub fn edge_tolerance(settings: &Settings) -> Tolerance {
    if settings.ties == Ties::Break { settings.tolerance } else { Tolerance::EXACT }
}
