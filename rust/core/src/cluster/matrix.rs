//! Clustering a distance matrix.

use super::keys::order_of;
use crate::Result;
use crate::agglomerate::hausdorff::Hausdorff;
use crate::agglomerate::linkage::Linkage;
use crate::agglomerate::square::{self, Square};
use crate::agglomerate::{self, early, few, table::Table};
use crate::merges::Merges;
use crate::runtime::Job;
use crate::settings::{Method, Settings, Ties};
use crate::single::forest::{self, Edge};
use crate::single::matrix::{Canonical, forest};
use crate::space::matrix::{self, Matrix};
use crate::ties::{Ranks, Tolerance};

/// Where the ranks come from, should a tie have to be broken.
#[derive(Clone, Copy)]
pub enum Ranking<'a> {
    Known(&'a Ranks),
    /// From the matrix, then from each point's rank by label, then from position.
    ByDistances {
        labels: Option<&'a [u32]>,
    },
}

pub fn merges(matrix: &Matrix, settings: &Settings, ranking: Ranking, job: &Job) -> Result<Merges> {
    if matrix.is_lopsided() && (settings.method, settings.ties) != (Method::Single, Ties::Merge) {
        return matrix.with_symmetric(job, |matrix| merges(matrix, settings, ranking, job));
    }
    if let Some(merges) = few::merges(matrix, settings, job)? {
        return Ok(merges);
    }
    let mut known = None;
    let mut ranks = || match ranking {
        Ranking::Known(ranks) => Ok(ranks.clone()),
        Ranking::ByDistances { labels } => known
            .get_or_insert_with(|| matrix::ranks(matrix, settings.tolerance, labels, job))
            .clone(),
    };
    match settings.method {
        Method::Single => single(matrix, settings, &mut ranks, job),
        Method::Hausdorff => {
            agglomerate::run(&mut Hausdorff::new(matrix)?, settings, &mut ranks, job)
        }
        _ => folding(&matrix.surveyed(job)?, settings, &mut ranks, job),
    }
}

fn folding(
    matrix: &Matrix,
    settings: &Settings,
    ranks: &mut dyn FnMut() -> Result<Ranks>,
    job: &Job,
) -> Result<Merges> {
    let (n, linkage) = (matrix.n_points(), Linkage::new(settings.method, matrix, job)?);
    if n <= square::MAX_POINTS {
        let (mut square, mut merges) = (Square::new(matrix, linkage)?, Merges::new(n));
        if square.merge_untied(settings, &mut merges) {
            return Ok(merges);
        }
        return agglomerate::resume(&mut square, merges, settings, ranks, job);
    }
    // Made first, so that a job too large fails at once. Its memory is untouched until it runs.
    let mut table = Table::new(matrix, linkage)?;
    match early::merges(matrix, linkage, settings, ranks, job)? {
        Some(merges) => Ok(merges),
        None => agglomerate::run(&mut table, settings, ranks, job),
    }
}

fn single(
    matrix: &Matrix,
    settings: &Settings,
    ranks: &mut dyn FnMut() -> Result<Ranks>,
    job: &Job,
) -> Result<Merges> {
    let (n, tolerance) = (matrix.n_points(), settings.tolerance);
    // Ranks change nothing where nothing ties, so the guess only saves a pass.
    if settings.ties == Ties::Merge || !seems_tied(matrix, tolerance) {
        let edges = forest(matrix, None, job)?;
        let lengths = edges.iter().map(|edge| edge.length);
        if settings.ties == Ties::Merge || !has_ties(lengths, tolerance) {
            return forest::merges(n, &edges, settings.ceiling(), job);
        }
    }
    let ranks = ranks()?;
    let edges = forest(matrix, Some(Canonical { rank: &ranks.rank, tolerance }), job)?;
    // Identical points join first, and count as one in the forest.
    let order = order_of(&ranks);
    let names: Vec<u32> = (0..)
        .zip(order.copies())
        .flat_map(|(name, twins)| twins.iter().map(move |_| name))
        .collect();
    let named =
        |edge: &Edge| Edge::new(names[edge.low as usize], names[edge.high as usize], edge.length);
    let edges: Vec<Edge> = edges.iter().map(named).filter(|edge| edge.low != edge.high).collect();
    let merges = forest::merges(order.n_distinct(), &edges, settings.ceiling(), job)?;
    order.merges_with_copies(merges, 1.0, settings.ties, job)
}

fn has_ties(ascending: impl Iterator<Item = f64> + Clone, tolerance: Tolerance) -> bool {
    ascending.clone().zip(ascending.skip(1)).any(|(value, next)| next <= tolerance.limit(value))
}

/// Whether there are ties among a few of the first point's distances.
fn seems_tied(matrix: &Matrix, tolerance: Tolerance) -> bool {
    let mut sample = vec![0.0; matrix.n_points().isqrt() * 2];
    sample.truncate(matrix.n_points() - 1);
    matrix.row(0, 1, &mut sample);
    sample.sort_unstable_by_key(|distance| distance.to_bits());
    has_ties(sample.iter().copied(), tolerance)
}
