//! How often each cluster comes back, and how far the ultrametric moves, over random trials.
//!
//! A trial costs one clustering, and O(n) to compare its tree with the original.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::random::Draws;
use super::subsets;
use crate::cluster::{self, matrix::Ranking};
use crate::dendrogram::Dendrogram;
use crate::merges::Node;
use crate::runtime::{Job, parallel};
use crate::settings::{Method, Settings};
use crate::space::Distances;
use crate::space::matrix::condensed_from;
use crate::space::matrix::{Matrix, pair_count};
use crate::ties::Ranks;
use crate::ties::by_rank;
use crate::{Error, Result, vectorized};

/// About how many nanoseconds a clustering without a matrix takes for each point.
const STEPS_PER_POINT: usize = 300;

/// What a trial does to the data.
#[derive(Debug, Clone, Copy)]
pub enum Change {
    /// Adds uniform noise of at most this size to each distance. None falls below 0.
    Distances(f64),
    /// The same, to each coordinate.
    Coordinates(f64),
    /// Keeps this many points.
    Subset(usize),
}

pub struct Trials<'a> {
    pub tree: &'a Dendrogram,
    pub settings: Settings,
    pub labels: Option<&'a [u32]>,
    pub count: usize,
    pub seed: u64,
}

pub struct Support {
    /// For each internal node, the share of the trials that could tell in which it came back.
    pub shares: Vec<f64>,
    /// For each trial, the largest change of a merge height.
    pub movements: Vec<f64>,
}

/// A trial's tree, and the row that each of its leaves stands for.
type Outcome = (Dendrogram, Vec<u32>);

impl Trials<'_> {
    pub fn run(&self, space: Distances, change: Change, job: &Job) -> Result<Support> {
        let (n, settings, part) = (space.n_points(), &self.settings, &job.part());
        if n != self.tree.n_leaves() {
            return Err(Error::invalid("the tree does not belong to the data"));
        }
        let ranks = &space.ranks(settings.tolerance, self.labels, job)?;
        let all: &Vec<u32> = &(0..n as u32).collect();
        let is_matrix_free = space.reals().is_some()
            && (settings.method == Method::Single || settings.method.is_geometric());
        let steps = |n: usize| if is_matrix_free { STEPS_PER_POINT * n } else { 4 * pair_count(n) };
        match (change, space, space.reals()) {
            (Change::Distances(noise), ..) => space.with_matrix(job, |matrix| {
                // Noise tells identical points apart.
                let ranks = Ranks { rank: ranks.rank.clone(), twin: ranks.rank.clone() };
                self.tally(4 * pair_count(n), job, &|draws| {
                    Ok((perturbed(matrix, &ranks, noise, draws, settings, part)?, all.clone()))
                })
            }),
            (Change::Coordinates(noise), Distances::Points(points), Some(reals)) => {
                self.tally(steps(n), job, &|draws| {
                    let mut values = subsets::gather(points, all)?;
                    for (row, &rank) in values.chunks_mut(reals.n_columns()).zip(&ranks.rank) {
                        let draws = draws.branch(rank.into());
                        (0..).zip(row).for_each(|(k, value)| *value += noise * draws.signed(k));
                    }
                    let tree =
                        subsets::tree_of_values(&values, reals, &ranks.rank, settings, part)?;
                    Ok((tree, all.clone()))
                })
            }
            (Change::Coordinates(_), ..) => Err(Error::invalid(
                "noise on coordinates needs observations under a built-in arithmetic metric",
            )),
            (Change::Subset(size), ..) => {
                let (size, order) = (size.clamp(1, n), by_rank(&ranks.rank));
                let resample = |space: Distances| {
                    self.tally(steps(size), job, &|draws| {
                        let mut rows = order.clone();
                        draws.shuffle(&mut rows, size);
                        rows.truncate(size);
                        rows.sort_unstable();
                        Ok((subsets::tree_of(space, &rows, ranks, settings, part)?, rows))
                    })
                };
                if is_matrix_free {
                    return resample(space);
                }
                space.with_matrix(job, |matrix| resample(Distances::Matrix(matrix)))
            }
        }
    }

    fn tally(
        &self,
        steps: usize,
        job: &Job,
        trial: &(dyn Fn(Draws) -> Result<Outcome> + Sync),
    ) -> Result<Support> {
        let tree = self.tree;
        // For each internal node: the trials that could tell, and those in which it came back.
        let counts: Vec<[AtomicU32; 2]> = tree.internal_nodes().map(|_| <_>::default()).collect();
        job.begin("trials", self.count);
        let run = |index: usize, (): &()| {
            let (other, rows) = trial(Draws::new(self.seed).branch(index as u64))?;
            let pairs = || rows.iter().copied().zip(0..);
            let risen = enclose(tree, &other, pairs(), |node, shared, home| {
                if (shared as usize) < rows.len() {
                    let [told, kept] = &counts[node as usize - tree.n_leaves()];
                    told.fetch_add(1, Relaxed);
                    kept.fetch_add((other.sizes()[home as usize] == shared).into(), Relaxed);
                }
            });
            job.check()?;
            let fallen =
                enclose(&other, tree, pairs().map(|(row, leaf)| (leaf, row)), |_, _, _| ());
            job.advance(1).map(|()| risen.max(fallen))
        };
        let movements = parallel::map_jobs(&vec![(); self.count], |()| steps, run)?;
        let share = |[told, kept]: [AtomicU32; 2]| {
            f64::from(kept.into_inner()) / f64::from(told.into_inner())
        };
        Ok(Support { shares: counts.into_iter().map(share).collect(), movements })
    }
}

fn perturbed(
    matrix: &Matrix,
    ranks: &Ranks,
    noise: f64,
    draws: Draws,
    settings: &Settings,
    job: &Job,
) -> Result<Dendrogram> {
    let distances = condensed_from(matrix.n_points(), job, |i, row| {
        matrix.row(i, i + 1, row);
        let own = ranks.rank[i];
        vectorized!(for (distance, &other) in row.iter_mut().zip(&ranks.rank[i + 1..]) {
            let pair = u64::from(own.min(other)) << 32 | u64::from(own.max(other));
            let moved = *distance + noise * draws.signed(pair);
            *distance = if moved > 0.0 { moved } else { 0.0 };
        });
    })?;
    let matrix = Matrix::condensed(&distances)?;
    let merges = cluster::matrix::merges(&matrix, settings, Ranking::Known(ranks), job)?;
    Dendrogram::from_merges(&merges, settings, None, job)
}

/// For each node of `tree` with two or more paired leaves, shows `visit` the node, their number, and
/// the lowest node of `other` above their partners. Returns the most that such a node is higher.
fn enclose(
    tree: &Dendrogram,
    other: &Dendrogram,
    pairs: impl Iterator<Item = (Node, Node)>,
    mut visit: impl FnMut(Node, u32, Node),
) -> f64 {
    // The number of partners, and the first and last of their places in the other's leaf order.
    const NONE: (u32, u32, u32) = (0, u32::MAX, 0);
    let mut extents = vec![NONE; tree.n_nodes()];
    for (leaf, partner) in pairs {
        let place = other.starts()[partner as usize];
        extents[leaf as usize] = (1, place, place);
    }
    let (order, mut rise) = (other.leaf_order(), 0_f64);
    for (node, children) in tree.families() {
        let below = children.iter().map(|&child| extents[child as usize]);
        let extent = below.fold(NONE, |a, b| (a.0 + b.0, a.1.min(b.1), a.2.max(b.2)));
        extents[node as usize] = extent;
        if let (shared @ 2.., first, last) = extent {
            let home = other.common_ancestor(order[first as usize], order[last as usize]);
            // Between two infinite heights this is NaN, which `max` passes over.
            rise = rise.max(other.heights()[home as usize] - tree.heights()[node as usize]);
            visit(node, shared, home);
        }
    }
    rise
}
