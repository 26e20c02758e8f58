//! The spanning forest of observations up to a height: from the near pairs if those are few, and
//! otherwise from the whole tree.
//!
//! Ends are places in a list of distinct rows. For single linkage the forest is the minimum one, in
//! ascending order. Other methods need only its components, so any forest with those may come.

use super::points::minimum_tree;
use super::{edge_tolerance, reach};
use crate::Result;
use crate::runtime::Job;
use crate::settings::{Method, Settings};
use crate::single;
use crate::single::forest::Edge;
use crate::single::points::Part;
use crate::space::graph::near::{self, Scope};
use crate::space::graph::{keep_connecting, keep_least};
use crate::space::points::{Points, RealMetric};
use crate::union_find::UnionFind;

/// Up to this many rows the whole tree costs less than asking how many pairs are near.
const FEW_ROWS: usize = 1024;
/// Listing a pair costs about as much as passing this many in the search for the whole tree.
const PAIRS_PER_EDGE: f64 = 64.0;
/// A k-d tree always prunes up to the first of these dimensions, and often up to the second.
const LOW_DIMENSIONS: [usize; 2] = [6, 16];
/// For each point, the k-d tree costs about as much as listing this many pairs.
const EDGES_PER_POINT: f64 = 32.0;

fn has_few_dimensions(points: &Points, most: usize) -> bool {
    points.reals().is_some_and(|reals| {
        let is_norm = !matches!(reals.metric(), RealMetric::BrayCurtis | RealMetric::Canberra);
        is_norm && reals.n_columns() <= most
    })
}

fn has_few_near_pairs(points: &Points, rows: &[u32], reach: f64, job: &Job) -> Result<bool> {
    if reach.is_infinite()
        || rows.len() <= FEW_ROWS
        || has_few_dimensions(points, LOW_DIMENSIONS[0])
    {
        return Ok(false);
    }
    let share = near::share(points, rows, reach, job)?;
    let suits_tree = has_few_dimensions(points, LOW_DIMENSIONS[1])
        && share * rows.len() as f64 > EDGES_PER_POINT;
    Ok(share * PAIRS_PER_EDGE < 1.0 && !suits_tree)
}

fn of_near_pairs(
    points: &Points,
    rows: &[u32],
    scope: Scope,
    mut edges: Vec<Edge>,
    settings: &Settings,
    job: &Job,
) -> Result<Vec<Edge>> {
    let thin = |edges: &mut Vec<Edge>| {
        if settings.method == Method::Single {
            return keep_least(rows.len(), edges, edge_tolerance(settings), job);
        }
        keep_connecting(rows.len(), edges);
        Ok(())
    };
    edges.extend(
        near::pairs(points, rows, scope, reach(settings), &thin, job)?.into_iter().flatten(),
    );
    thin(&mut edges).map(|()| edges)
}

/// The forest of all pairs.
pub fn among(points: &Points, rows: &[u32], settings: &Settings, job: &Job) -> Result<Vec<Edge>> {
    let reach = reach(settings);
    if has_few_near_pairs(points, rows, reach, job)? {
        let places: Vec<u32> = (0..rows.len() as u32).collect();
        let scope = Scope { points: &places, others: None };
        return of_near_pairs(points, rows, scope, Vec::new(), settings, job);
    }
    let mut edges = minimum_tree(points, rows, edge_tolerance(settings), job)?;
    edges.retain(|edge| edge.length <= reach);
    Ok(edges)
}

/// The forest of the pairs of an old point with a new one, and of `known`, which is the old points'
/// forest in ascending order. Other pairs count too, where taking all is quicker.
pub fn across(
    points: &Points,
    rows: &[u32],
    [old, new]: [&[u32]; 2],
    mut known: Vec<Edge>,
    settings: &Settings,
    job: &Job,
) -> Result<Vec<Edge>> {
    let reach = reach(settings);
    if new.is_empty() {
        return Ok(known);
    }
    if new.len().min(old.len()) > FEW_ROWS && has_few_dimensions(points, LOW_DIMENSIONS[0]) {
        return among(points, rows, settings, job);
    }
    if has_few_near_pairs(points, rows, reach, job)? {
        let scope = Scope { points: new, others: Some(old) };
        return of_near_pairs(points, rows, scope, known, settings, job);
    }
    // Insertion needs one tree, so the parts are tied together just out of reach.
    let mut parts = UnionFind::new(rows.len());
    known.retain(|edge| parts.union(edge.low, edge.high));
    let apart = old.iter().filter(|&&point| parts.union(old[0], point));
    known
        .extend(apart.map(|&point| Edge::new(old[0], point, (4.0 * reach).max(f64::MIN_POSITIVE))));
    let parts = [Part { members: old, tree: &known }, Part { members: new, tree: &[] }];
    let mut edges = single::points::join(points, rows, parts, edge_tolerance(settings), job)?;
    edges.retain(|edge| edge.length <= reach);
    Ok(edges)
}
