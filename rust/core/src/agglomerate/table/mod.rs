//! Clusters of a distance matrix, under a [`Linkage`] that folds.
//!
//! The input is never written. A leaf owns its pairs with later leaves, which are a row of the
//! input. A merged cluster gets a row of totals with all that lived at its birth, and owns those.
//! So finding neighbours only ever streams, and columns are read just once, in sweeps ([`load`]).
//! It takes O(n²) time, and for typical data memory of under half the condensed float64 input.

mod columns;
mod load;
mod merge;
mod rows;

use super::linkage::{Body, Linkage};
use super::select::Row;
use super::sum::RowSum;
use super::{Clusters, Groups, Neighbour};
use crate::merges::Node;
use crate::runtime::Job;
use crate::space::matrix::Matrix;
use crate::ties::Tolerance;
use crate::{Result, vectorized, with_entries};
use columns::Columns;
use rows::Rows;

/// One sweep reads the rows of this share of the leaves (the `matrix` benchmarks).
const BATCH_SHARE: usize = 32;

fn batch(n: usize) -> usize {
    (n / BATCH_SHARE).max(n.min(256) / 4).max(2)
}

pub struct Table<'a> {
    matrix: Matrix<'a>,
    /// The starting clusters that are the matrix's points: all, or none.
    n_leaves: usize,
    /// By starting cluster.
    sizes: Vec<u32>,
    linkage: Linkage,
    columns: Columns,
    rows: Rows,
    /// The most rows that a sweep reads, and the most leaves that have one.
    batch: usize,
    /// The leaves that were given a row.
    cached: Vec<Node>,
    /// How many neighbours of a growing cluster to read ahead.
    chain_length: usize,
    /// The rows of leaves that were given up unused.
    wasted: usize,
    /// The number of sweeps planned, and the last that each cluster was in.
    plans: u32,
    planned: Vec<u32>,
    sum: RowSum,
}

/// What must be free for the table of `n` leaves.
pub fn least_bytes(n: usize) -> usize {
    Rows::likely_cells(n, 2 * batch(n), columns::capacity(n)).saturating_mul(size_of::<f64>())
}

impl<'a> Table<'a> {
    /// The matrix must not be lopsided.
    pub fn new(matrix: &Matrix<'a>, linkage: Linkage) -> Result<Self> {
        let n = matrix.n_points();
        let rows = Rows::new(n, 2 * batch(n), columns::capacity(n))?;
        Ok(Self {
            n_leaves: n,
            ..Self::with_rows(matrix, linkage, &vec![Body::LEAF; n], vec![1; n], rows)
        })
    }

    /// Starts from clusters of the matrix's points. `fill` takes zeroed cells and a stride, and writes
    /// the square of their totals.
    pub fn of_totals(
        matrix: &Matrix<'a>,
        linkage: Linkage,
        bodies: &[Body],
        sizes: Vec<u32>,
        fill: impl FnOnce(&mut [f64], usize) -> Result<()>,
    ) -> Result<Self> {
        let stride = columns::capacity(bodies.len());
        let mut rows = Rows::full(bodies.len(), stride)?;
        fill(&mut rows.cells[..bodies.len() * stride], stride)?;
        Ok(Self::with_rows(matrix, linkage, bodies, sizes, rows))
    }

    fn with_rows(
        matrix: &Matrix<'a>,
        linkage: Linkage,
        bodies: &[Body],
        sizes: Vec<u32>,
        rows: Rows,
    ) -> Self {
        Self {
            matrix: *matrix,
            n_leaves: 0,
            sizes,
            linkage,
            columns: Columns::new(bodies),
            rows,
            batch: batch(bodies.len()),
            cached: Vec::new(),
            chain_length: 1,
            wasted: 0,
            plans: 0,
            planned: vec![0; 2 * bodies.len()],
            sum: RowSum::default(),
        }
    }

    fn is_leaf(&self, cluster: Node) -> bool {
        (cluster as usize) < self.n_leaves
    }

    /// Shows the values of the pairs that a cluster owns.
    fn owned<T>(&self, cluster: Node, visit: impl FnOnce(Row) -> T) -> T {
        let (columns, linkage) = (&self.columns, self.linkage);
        if self.is_leaf(cluster) {
            let later = cluster as usize + 1..self.n_leaves;
            let (stored, masses) =
                (self.matrix.upper_row(cluster as usize), &columns.masses[later.clone()]);
            let fill = |first: usize, out: &mut [f64]| {
                with_entries!(self.matrix.entries(), entries => {
                    let pairs = entries[stored.start + first..].iter().zip(&masses[first..]);
                    vectorized!(for (value, (&entry, &one_or_nan)) in out.iter_mut().zip(pairs) {
                        *value = linkage.leaf_total(entry) * one_or_nan;
                    });
                });
            };
            return visit(Row { clusters: &columns.generations[0].clusters[later], fill: &fill });
        }
        let (age, own, totals) =
            (self.rows.slot(cluster).age, columns.body(cluster), self.rows.row(cluster));
        let generation = &columns.generations[age];
        let older = &generation.clusters[..generation.position(cluster)];
        let gather = |by_node: &[f64]| {
            older.iter().map(|&other| by_node[other as usize]).collect::<Vec<_>>()
        };
        let is_current = age == columns.age();
        let masses = if is_current { &columns.current_masses } else { &gather(&columns.masses) };
        // Other linkages ignore the spreads, so any row of that length will do.
        let spreads = match (is_current, linkage.is_geometric()) {
            (true, _) => &columns.current_spreads,
            (false, true) => &gather(&columns.spreads),
            (false, false) => masses,
        };
        let fill = |at: usize, out: &mut [f64]| {
            linkage.values(own, [&totals[at..], &masses[at..], &spreads[at..]], out);
        };
        visit(Row { clusters: older, fill: &fill })
    }
}

impl Clusters for Table<'_> {
    fn n_starting(&self) -> usize {
        self.sizes.len()
    }

    fn starting_size(&self, cluster: Node) -> u32 {
        self.sizes[cluster as usize]
    }

    fn height(&self, value: f64) -> f64 {
        self.linkage.height(value)
    }

    fn tolerance(&self, of_heights: Tolerance) -> Tolerance {
        self.linkage.tolerance(of_heights)
    }

    fn shortlist_length(&self) -> usize {
        super::select::worthwhile_count(self.columns.n_live)
    }

    fn nearest(&self, cluster: Node, count: usize, out: &mut Vec<Neighbour>) -> f64 {
        self.owned(cluster, |row| row.nearest(count, out))
    }

    fn within(&self, cluster: Node, limit: f64, out: &mut Vec<Neighbour>) {
        self.owned(cluster, |row| row.within(limit, out));
    }

    fn merge(
        &mut self,
        groups: &Groups,
        upcoming: &mut dyn FnMut(usize, &mut Vec<Node>),
        job: &Job,
    ) -> Result<()> {
        let more = self.batch + groups.iter().len();
        self.rows.make_room(more, &self.columns, job)?;
        match groups.sole_pair() {
            Some(pair) => self.merge_pair(pair, upcoming, job),
            None => self.merge_groups(groups, upcoming, job),
        }
    }
}
