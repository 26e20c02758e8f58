//! A head start for a large matrix: merges that are sure to happen, made before their turn.
//!
//! Under a *reducible* linkage a merged cluster is no nearer to any other than its nearest child was
//! (Bruynooghe, 1977). So clusters that are each other's nearest will merge whatever happens
//! elsewhere. One pass lists each point's [`neighbours`], [`rounds`] make the merges that those
//! lists can certify, and another pass [`contract`]s the matrix to what is left: a quarter of the
//! points, in few dimensions. No column is read. Each decision rests on values alone, never on order.

mod contract;
mod neighbours;
mod parts;
mod rounds;

use super::linkage::Linkage;
use super::standing::Standing;
use super::table::Table;
use crate::Result;
use crate::merges::{Merges, NO_PARENT, Node};
use crate::runtime::Job;
use crate::settings::{Method, Settings, Ties};
use crate::space::matrix::Matrix;
use crate::ties::{Ranks, Tolerance};
use parts::Parts;

/// With more of the points left, their square would take more memory than the input. Groups that
/// tie need rows beside it.
const MOST_LEFT: f64 = 0.67;
const MOST_LEFT_WITH_TIES: f64 = 0.6;
/// About the most that twice the neighbours take off that share (the `matrix` benchmarks).
const LONGER_LISTS_GAIN: f64 = 0.075;
/// Under a wider tolerance, which values tie would often depend on merges made elsewhere.
const WIDEST_RTOL: f64 = 1e-5;

/// All the merges, or `None` if no head start is to be had.
pub fn merges(
    matrix: &Matrix,
    linkage: Linkage,
    settings: &Settings,
    ranks: &mut dyn FnMut() -> Result<Ranks>,
    job: &Job,
) -> Result<Option<Merges>> {
    let is_reducible = !matches!(settings.method, Method::Centroid | Method::Median);
    if !is_reducible
        || settings.tolerance.rtol() > WIDEST_RTOL
        || matrix.extent(job)?.has_infinity()
    {
        return Ok(None);
    }
    let Some(parts) = certain_parts(matrix, linkage, settings, ranks, job)? else {
        return Ok(None);
    };
    let left = parts.live();
    let bodies: Vec<_> = left.iter().map(|&node| parts.get(node).body).collect();
    let sizes = left.iter().map(|&node| parts.get(node).size).collect();
    let mut table = Table::of_totals(matrix, linkage, &bodies, sizes, |cells, stride| {
        contract::fill(&parts, &left, cells, stride, job)
    })?;
    let mut part_ranks = || {
        let standings = Standing::all(&ranks()?, |_| 1, &parts.merges);
        let left = left.iter().map(|&node| standings[node as usize]);
        let (rank, twin) = left.map(|standing| (standing.lowest_rank, standing.twin)).unzip();
        Ok(Ranks { rank, twin })
    };
    let late = super::run(&mut table, settings, &mut part_ranks, job)?;

    let mut merges = parts.merges;
    let highest = merges.values().iter().copied().fold(0.0, f64::max);
    // Ward is reducible for pairs only: a larger group may have come between two that merged early.
    if settings.method == Method::Ward && has_group_below(&late, settings.tolerance.limit(highest))
    {
        return Ok(None);
    }
    merges.graft(&late, &left);
    if settings.ties == Ties::Break {
        merges = merges.reordered(&turns(&merges, settings.tolerance, ranks)?);
    }
    Ok(Some(merges))
}

/// The clusters after the certain merges, if they are few enough. Longer lists of neighbours certify
/// more merges, but in few dimensions they cost more than that saves.
fn certain_parts<'a>(
    matrix: &'a Matrix<'a>,
    linkage: Linkage,
    settings: &Settings,
    ranks: &mut dyn FnMut() -> Result<Ranks>,
    job: &Job,
) -> Result<Option<Parts<'a>>> {
    for list in [neighbours::of::<2>, neighbours::of::<4>] {
        let mut parts = Parts::new(matrix, linkage, list(matrix, job)?);
        let has_ties = rounds::merge_certain(&mut parts, settings, ranks, job)?;
        let left = parts.live().len() as f64 / matrix.n_points() as f64;
        let most_left = if has_ties { MOST_LEFT_WITH_TIES } else { MOST_LEFT };
        if left <= most_left {
            return Ok(Some(parts));
        } else if left > most_left + LONGER_LISTS_GAIN {
            break;
        }
    }
    Ok(None)
}

/// Whether three or more clusters merge at once, up to `height`. Copies, at 0, do no harm.
fn has_group_below(merges: &Merges, height: f64) -> bool {
    let mut children = vec![0_u32; merges.values().len()];
    for &parent in merges.parents().iter().filter(|&&parent| parent != NO_PARENT) {
        children[parent as usize - merges.n_leaves()] += 1;
    }
    children
        .iter()
        .zip(merges.values())
        .any(|(&count, &value)| count > 2 && value > 0.0 && value <= height)
}

/// Binary merges in the order in which the engine alone would have made them.
fn turns(
    merges: &Merges,
    tolerance: Tolerance,
    ranks: &mut dyn FnMut() -> Result<Ranks>,
) -> Result<Vec<Node>> {
    let n = merges.n_leaves();
    let mut heights = merges.values().to_vec();
    let mut children = vec![[0; 2]; heights.len()];
    for (node, &parent) in merges.parents().iter().enumerate().filter(|&(_, &p)| p != NO_PARENT) {
        let merge = parent as usize - n;
        children[merge] = [children[merge][1], node];
        // Rounding may leave a parent just below a child that it ties with.
        heights[merge] =
            heights[merge].max(node.checked_sub(n).map_or(0.0, |child| heights[child]));
    }
    let mut order: Vec<usize> = (0..heights.len()).collect();
    order.sort_unstable_by_key(|&merge| heights[merge].to_bits());
    let (mut rest, mut standings) = (&mut order[..], Vec::new());
    while let Some(&first) = rest.first() {
        let limit = tolerance.limit(heights[first]);
        let level;
        (level, rest) =
            rest.split_at_mut(rest.iter().take_while(|&&merge| heights[merge] <= limit).count());
        if level.len() > 1 && standings.is_empty() {
            standings = Standing::all(&ranks()?, |_| 1, merges);
        }
        level.sort_by_key(|&merge| {
            standings[children[merge][0]].turn_with(standings[children[merge][1]])
        });
    }
    Ok(order.into_iter().map(|merge| (n + merge) as Node).collect())
}
