//! Ward, centroid and median linkage of observations, with no matrix.
//!
//! A cluster is a row of the `table` of centroids, and its nearest are found by a `query` on a
//! spatial `index`. The merge engine does the rest, in global order, so nothing here relies on
//! reducibility. Memory is O(nd). Time is about n log n in few dimensions, and at worst O(n²d) in
//! vectors of float32.

mod index;
mod query;
mod table;

use self::index::{BLOCK_SIZE, Index, SLOTS};
use self::query::Wanted;
use self::table::{GROUP, Table};
use super::{Clusters, Groups, Neighbour};
use crate::Result;
use crate::merges::{Merges, Node};
use crate::runtime::{Job, memory};
use crate::settings::Settings;
use crate::space::kd::{Rows, Tree};
use crate::ties::{Ranks, Tolerance};

/// The peak memory, most of it the merge engine's shortlists.
const BYTES_PER_POINT: usize = 300;
const BYTES_PER_AXIS: usize = 22;
/// From this many dimensions a search scans much of the index.
const MANY_DIMENSIONS: usize = 6;

/// Tuned on the "ward" races of `benches/suites/spatial.py`.
struct Tuning {
    shortlist_length: usize,
    /// See [`Wanted::flat`].
    flat: usize,
    /// The index is rebuilt when this share of it is left.
    percent_live: usize,
}

const NARROW: Tuning = Tuning { shortlist_length: 4, flat: 1, percent_live: 50 };
const WIDE: Tuning = Tuning { shortlist_length: 8, flat: 8, percent_live: 70 };

/// The merges of distinct rows, of which row `i` stands for `sizes[i]` copies.
///
/// `coordinates` is row-major and sorted by content, and no squared linkage may overflow.
pub fn merges(
    coordinates: &[f64],
    d: usize,
    sizes: &[u32],
    settings: &Settings,
    job: &Job,
) -> Result<Merges> {
    let points = Rows { coordinates, d };
    let bytes = BYTES_PER_POINT + BYTES_PER_AXIS * d.next_multiple_of(GROUP);
    memory::require(points.count() * bytes, "clustering by centroids")?;
    // Numbered along a tree, clusters that are near in space are near in memory.
    let order = Tree::new(points, SLOTS, BLOCK_SIZE, job)?.into_order();
    let table = Table::new(points, sizes, &order, settings.method)?;
    let rows: Vec<u32> = (0..order.len() as u32).collect();
    let mut centroids = Centroids {
        index: Index::new(&table, d, &rows, vec![0; rows.len()], job)?,
        table,
        ranks: &order,
        copies: sizes,
        clusters: rows.clone(),
        live: rows.len(),
        indexed: rows.len(),
        rows,
        members: Vec::new(),
    };
    let mut ranks = || Ok(Ranks { rank: order.to_vec(), twin: order.to_vec() });
    let mut merges = super::run(&mut centroids, settings, &mut ranks, job)?;
    merges.renumber_leaves(&order);
    Ok(merges)
}

struct Centroids<'a> {
    table: Table,
    index: Index,
    /// The canonical rank of the point that each row began as.
    ranks: &'a [u32],
    /// How many rows each point stands for, by rank.
    copies: &'a [u32],
    /// The row of each cluster, and the live cluster in each row.
    rows: Vec<u32>,
    clusters: Vec<Node>,
    live: usize,
    /// How many were live when the index was built.
    indexed: usize,
    members: Vec<u32>,
}

impl Centroids<'_> {
    fn is_wide(&self) -> bool {
        self.index.d >= MANY_DIMENSIONS
    }

    fn tuning(&self) -> Tuning {
        if self.is_wide() { WIDE } else { NARROW }
    }

    fn everything(&self) -> Wanted {
        let flat = self.tuning().flat;
        Wanted { count: usize::MAX, limit: f64::INFINITY, is_one_sided: false, flat }
    }

    fn search(&self, cluster: Node, wanted: Wanted, out: &mut Vec<Neighbour>) -> f64 {
        let start = out.len();
        let limit =
            query::search(&self.table, &self.index, self.rows[cluster as usize], wanted, out);
        out[start..]
            .iter_mut()
            .for_each(|found| found.cluster = self.clusters[found.cluster as usize]);
        limit
    }
}

impl Clusters for Centroids<'_> {
    fn n_starting(&self) -> usize {
        self.ranks.len()
    }

    fn starting_size(&self, cluster: Node) -> u32 {
        self.copies[self.ranks[cluster as usize] as usize]
    }

    fn height(&self, value: f64) -> f64 {
        value.sqrt()
    }

    fn tolerance(&self, of_heights: Tolerance) -> Tolerance {
        of_heights.squared()
    }

    fn shortlist_length(&self) -> usize {
        self.tuning().shortlist_length
    }

    fn nearest(&self, cluster: Node, count: usize, out: &mut Vec<Neighbour>) -> f64 {
        let is_one_sided = self.is_wide() && self.live == self.n_starting();
        self.search(cluster, Wanted { count, is_one_sided, ..self.everything() }, out)
    }

    fn within(&self, cluster: Node, limit: f64, out: &mut Vec<Neighbour>) {
        self.search(cluster, Wanted { limit, ..self.everything() }, out);
    }

    fn merge(
        &mut self,
        groups: &Groups,
        _: &mut dyn FnMut(usize, &mut Vec<Node>),
        job: &Job,
    ) -> Result<()> {
        for group in groups.iter() {
            job.check()?;
            self.members.clear();
            self.members.extend(group.iter().map(|&cluster| self.rows[cluster as usize]));
            // A canonical order fixes the rounding. The largest moves least, so it keeps its slot.
            self.members
                .sort_unstable_by_key(|&row| (!self.table.size(row), self.ranks[row as usize]));
            let home = self.members[0];
            self.table.unite(&self.members);
            self.members[1..].iter().for_each(|&row| self.index.remove(row));
            self.index.update(home, &self.table.centroid(home));
            self.clusters[home as usize] = self.rows.len() as Node;
            self.rows.push(home);
            self.live -= group.len() - 1;
        }
        if self.indexed > SLOTS && self.live * 100 < self.indexed * self.tuning().percent_live {
            let (live, slots) = (self.index.live_rows(), std::mem::take(&mut self.index.slots));
            self.index = Index::new(&self.table, self.index.d, &live, slots, job)?;
            self.indexed = self.live;
        }
        Ok(())
    }
}
