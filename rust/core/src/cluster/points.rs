//! Clustering observations: picks an engine from the method and the data.
//!
//! | method | engine | memory |
//! |---|---|---|
//! | single | a k-d tree where it prunes, else tiles | O(n) |
//! | ward, centroid, median | centroids | O(n) |
//! | the others | a condensed matrix | O(n²) |
//!
//! A few rows go by the matrix whatever the method. The first two engines see one copy of each row,
//! in canonical order, so nothing in them can depend on the input's order.

use super::matrix::{self, Ranking};
use crate::agglomerate::{centroids, few, square, table};
use crate::merges::Merges;
use crate::runtime::{Job, memory};
use crate::settings::{Method, Settings, Ties};
use crate::single::forest::{self, Edge};
use crate::single::{self, spatial};
use crate::space::kd::Norm;
use crate::space::points::{
    Condensed, Coordinates, Metric, Order, Points, RealMetric, Reals, Table, Values,
};
use crate::ties::Tolerance;
use crate::{Error, Result};

/// The merges, and each row's rank among siblings: by label if there are labels, else by content.
pub fn merges(
    points: &Points,
    settings: &Settings,
    label_rank: Option<&[u32]>,
    job: &Job,
) -> Result<(Merges, Vec<u32>)> {
    let is_euclidean = points.metric() == Some(Metric::EUCLIDEAN);
    if settings.method.is_geometric() && !is_euclidean {
        return Err(Error::invalid(format!(
            "method '{}' works on centroids, so its metric must be 'euclidean' or 'precomputed'",
            settings.method.name()
        )));
    }
    let order = Order::of(points.table(), label_rank, job)?;
    let matrix_free = match points.reals() {
        _ if points.n_points() <= few::MAX_POINTS => None,
        _ if settings.method == Method::Single => Some(by_tree(points, &order, settings, job)?),
        Some(reals) if settings.method.is_geometric() => {
            by_centroids(reals, &order, settings, job)?
        }
        _ => None,
    };
    let merges = matrix_free.map_or_else(|| by_matrix(points, &order, settings, job), Ok)?;
    Ok((merges, label_rank.map_or_else(|| order.rank(), <[u32]>::to_vec)))
}

/// The canonical minimum spanning forest, in ascending order, without infinite edges. Its ends are
/// the input's rows; `low` is the one of lower rank, and copies hang from their first.
pub fn spanning_tree(
    points: &Points,
    tolerance: Tolerance,
    label_rank: Option<&[u32]>,
    job: &Job,
) -> Result<Vec<Edge>> {
    let order = Order::of(points.table(), label_rank, job)?;
    let mut tree = minimum_tree(points, &order.distinct(), tolerance, job)?;
    tree.retain(|edge| edge.length.is_finite());
    Ok(order.tree_with_copies(&tree))
}

/// The minimum spanning tree of distinct rows, in the order of its edges as snapped to
/// `tolerance`. Its ends are places in `rows`.
pub fn minimum_tree(
    points: &Points,
    rows: &[u32],
    tolerance: Tolerance,
    job: &Job,
) -> Result<Vec<Edge>> {
    let searched =
        points.reals().map(|reals| by_spatial_tree(reals, rows, tolerance, job)).transpose()?;
    searched.flatten().map_or_else(|| single::points::tree(points, rows, tolerance, job), Ok)
}

fn by_tree(points: &Points, order: &Order, settings: &Settings, job: &Job) -> Result<Merges> {
    let tolerance =
        if settings.ties == Ties::Break { settings.tolerance } else { Tolerance::EXACT };
    let tree = minimum_tree(points, &order.distinct(), tolerance, job)?;
    let merges = forest::merges(order.n_distinct(), &tree, settings.ceiling(), job)?;
    order.merges_with_copies(merges, 1.0, settings.ties, job)
}

/// Up to this many rows of `d` columns, tiles are as quick as a tree on blobs and uniform clouds.
fn too_few_for_a_tree(d: usize) -> usize {
    d.saturating_pow(3).saturating_mul(5).clamp(128, 8192)
}

fn by_spatial_tree(
    reals: &Reals,
    rows: &[u32],
    tolerance: Tolerance,
    job: &Job,
) -> Result<Option<Vec<Edge>>> {
    let d = reals.n_columns();
    let norm = match reals.metric() {
        _ if rows.len() <= too_few_for_a_tree(d)
            || d > spatial::MAX_DIMENSIONS
            || reals.uses_dot() =>
        {
            None
        }
        RealMetric::Euclidean => Some(Norm::Euclidean),
        RealMetric::SqEuclidean | RealMetric::Cosine | RealMetric::Correlation => {
            Some(Norm::SqEuclidean)
        }
        RealMetric::Cityblock => Some(Norm::Cityblock),
        RealMetric::Chebyshev => Some(Norm::Chebyshev),
        RealMetric::Minkowski(p) => Some(Norm::Minkowski(p)),
        RealMetric::BrayCurtis | RealMetric::Canberra => None,
    };
    let Some(norm) = norm else { return Ok(None) };
    let Some(coordinates) = Coordinates::new(reals, rows, job)? else { return Ok(None) };
    if reals.is_angular() {
        return by_chords(&coordinates.values, d, tolerance, job);
    }
    let Some(mut tree) = spatial::tree(&coordinates.values, d, norm, tolerance, job)? else {
        return Ok(None);
    };
    for edge in &mut tree {
        let Some(length) = coordinates.restore(edge.length) else { return Ok(None) };
        edge.length = length;
    }
    Ok(Some(tree))
}

/// The tree of angles between unit vectors. Distinct rows may give the same one.
fn by_chords(
    units: &[f64],
    d: usize,
    tolerance: Tolerance,
    job: &Job,
) -> Result<Option<Vec<Edge>>> {
    let table = Table::new(Values::F64(units), units.len() / d, d)?;
    let order = Order::of(&table, None, job)?;
    let mut distinct = order.distinct();
    distinct.sort_unstable();
    let mut values = vec![0.0; distinct.len() * d];
    table.gather(&distinct, &mut values);
    let Some(mut tree) = spatial::tree(&values, d, Norm::SqEuclidean, tolerance, job)? else {
        return Ok(None);
    };
    for edge in &mut tree {
        let (low, high) = (distinct[edge.low as usize], distinct[edge.high as usize]);
        *edge = Edge::new(low, high, (0.5 * edge.length).min(2.0));
    }
    for copies in order.copies() {
        tree.extend(copies[1..].iter().map(|&copy| Edge::new(copies[0], copy, 0.0)));
    }
    tree.sort_by(|a, b| a.snapped(tolerance).order(&b.snapped(tolerance)));
    Ok(Some(tree))
}

/// Up to this many rows of `d` columns, the matrix is quicker on blobs, and either fits in the cache
/// or is no larger than the centroids.
fn too_few_for_centroids(d: usize) -> usize {
    (80 * d).clamp(256, 700).max(4 * d)
}

/// None if the matrix is quicker, or if no one scale suits all the distances.
fn by_centroids(
    reals: &Reals,
    order: &Order,
    settings: &Settings,
    job: &Job,
) -> Result<Option<Merges>> {
    if order.rows.len() <= too_few_for_centroids(reals.n_columns()) {
        return Ok(None);
    }
    let Some(coordinates) = Coordinates::new(reals, &order.distinct(), job)? else {
        return Ok(None);
    };
    let sizes: Vec<u32> = order.copies().map(|copies| copies.len() as u32).collect();
    let merges = centroids::merges(&coordinates.values, reals.n_columns(), &sizes, settings, job)?;
    // Later centroids may meet exactly, so a height of 0 is suspect only in the first merge.
    let is_sound = |(k, &height): (usize, &f64)| {
        k > 0 && height == 0.0 || coordinates.restore(height).is_some()
    };
    let is_sound = merges.values().iter().enumerate().all(is_sound);
    is_sound
        .then(|| order.merges_with_copies(merges, coordinates.scale, settings.ties, job))
        .transpose()
}

/// The merges of all the rows, from their condensed matrix.
pub fn by_matrix(points: &Points, order: &Order, settings: &Settings, job: &Job) -> Result<Merges> {
    // Both at once, or the table would be refused only after all the distances were computed.
    let n = points.n_points();
    if n > square::MAX_POINTS {
        let bytes = Condensed::bytes(points, n).saturating_add(table::least_bytes(n));
        let purpose =
            format!("the distance matrix of {n} rows, with the table of merged clusters,");
        memory::require(bytes, &purpose)?;
    }
    let rows: Vec<u32> = (0..n as u32).collect();
    let condensed = Condensed::new(points, &rows, job)?;
    matrix::merges(&condensed.matrix()?, settings, Ranking::Known(&order.ranks()), job)
}
