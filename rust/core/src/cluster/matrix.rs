//! Clustering a distance matrix.

use crate::Result;
use crate::agglomerate::hausdorff::Hausdorff;
use crate::agglomerate::linkage::Linkage;
use crate::agglomerate::square::{self, Square};
use crate::agglomerate::{self, table::Table};
use crate::merges::{Merges, Node};
use crate::runtime::Job;
use crate::settings::{Method, Settings, Ties};
use crate::single::forest::{self, Edge};
use crate::single::matrix::{Canonical, forest};
use crate::space::matrix::{self, Entries, Layout, Matrix};
use crate::ties::Ranks;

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
        let condensed = matrix.to_condensed(job)?;
        let symmetric = Matrix::trusted(Entries::F64(&condensed), Layout::Condensed)?;
        return merges(&symmetric, settings, ranking, job);
    }
    let mut ranks = || match ranking {
        Ranking::Known(ranks) => Ok(ranks.clone()),
        Ranking::ByDistances { labels } => matrix::ranks(matrix, settings.tolerance, labels, job),
    };
    match settings.method {
        Method::Single => single(matrix, settings, &mut ranks, job),
        Method::Hausdorff => {
            agglomerate::run(&mut Hausdorff::new(matrix)?, settings, &mut ranks, job)
        }
        method if matrix.n_points() <= square::MAX_POINTS => {
            let mut square = Square::new(matrix, Linkage::new(method, matrix, job)?)?;
            let mut merges = Merges::new(matrix.n_points());
            if square.merge_untied(settings, &mut merges) {
                return Ok(merges);
            }
            agglomerate::resume(&mut square, merges, settings, &mut ranks, job)
        }
        method => {
            let mut table = Table::new(matrix, Linkage::new(method, matrix, job)?)?;
            agglomerate::run(&mut table, settings, &mut ranks, job)
        }
    }
}

fn single(
    matrix: &Matrix,
    settings: &Settings,
    ranks: &mut dyn FnMut() -> Result<Ranks>,
    job: &Job,
) -> Result<Merges> {
    let (n, tolerance) = (matrix.n_points(), settings.tolerance);
    let edges = forest(matrix, None, job)?;
    let has_ties =
        || edges.windows(2).any(|pair| pair[1].length <= tolerance.limit(pair[0].length));
    if settings.ties == Ties::Merge || !has_ties() {
        return Ok(forest::merges(n, &edges, settings.ceiling()));
    }
    let Ranks { rank, twin } = ranks()?;
    let edges = forest(matrix, Some(Canonical { rank: &rank, tolerance }), job)?;
    let mut rows: Vec<Node> = vec![0; n];
    (0..).zip(&rank).for_each(|(row, &rank)| rows[rank as usize] = row);

    // Identical points join first, and the first of them then stands for all.
    let first_twin = |rank: u32| twin[rows[rank as usize] as usize];
    let (mut merges, mut nodes) = (Merges::new(n), rows.clone());
    for twins in rows.chunk_by(|&a, &b| twin[a as usize] == twin[b as usize]) {
        nodes[twin[twins[0] as usize] as usize] = merges.join_twins(twins.iter().copied());
    }
    let edges = edges
        .iter()
        .map(|edge| Edge::new(first_twin(edge.low), first_twin(edge.high), edge.length));
    forest::join_along(&mut merges, nodes, &edges.collect::<Vec<_>>(), settings.ceiling());
    Ok(merges)
}
