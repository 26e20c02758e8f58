//! Bringing rows up to date, many at a time.
//!
//! A row is *ready* when it covers the current generation. What it lacks lies in columns: of the
//! input, and of the rows of younger clusters. So on a miss the rows of the clusters that will merge
//! next are read in the same sweep. What is read early changes no result.

use super::Table;
use super::rows::Slot;
use crate::agglomerate::Clusters;
use crate::merges::Node;
use crate::runtime::Job;
use crate::space::matrix::gather::{Cells, Gather, Target, transpose};
use crate::{Result, with_entries};

/// The neighbours of a growing cluster that are read ahead at first.
const SHORTEST_CHAIN: usize = 12;
/// For this many leaves that merge, one row may be read in vain (centroid, in the `matrix` benchmarks).
const WASTE_SHARE: usize = 4;

pub type Upcoming<'a> = dyn FnMut(usize, &mut Vec<Node>) + 'a;

impl Table<'_> {
    /// Whether a row lacks so little, all of it written lately, that a sweep would gain nothing.
    fn is_nearly_ready(&self, cluster: Node) -> bool {
        self.rows.get(cluster).is_some_and(|slot| {
            slot.age == self.columns.age() && self.columns.width() - slot.len <= self.batch
        })
    }

    /// Makes ready the rows of `needed`, which are at most `batch`.
    pub(super) fn prepare(
        &mut self,
        needed: &[Node],
        upcoming: &mut Upcoming,
        job: &Job,
    ) -> Result<()> {
        if !needed.iter().all(|&cluster| self.is_nearly_ready(cluster)) {
            let wanted = self.plan(needed, upcoming);
            self.sweep(&wanted, job)?;
        }
        needed.iter().for_each(|&cluster| self.catch_up(cluster));
        Ok(())
    }

    /// The clusters to sweep for, in ascending order. It frees the rows of leaves that must yield.
    fn plan(&mut self, needed: &[Node], upcoming: &mut Upcoming) -> Vec<Node> {
        let mut likely = needed.to_vec();
        // Rows that were read in vain are paid for by not reading ahead for a while.
        let used = self.n_leaves - self.columns.current().position(self.n_leaves as Node);
        let may_guess = self.wasted <= self.batch + used / WASTE_SHARE;
        // A cluster that takes an unforeseen leaf tends to go on, taking its neighbours one by one.
        let newest = self.columns.masses.len() as Node - 1;
        let longer = if needed.contains(&newest) { 2 * self.chain_length } else { 0 };
        self.chain_length = longer.max(SHORTEST_CHAIN).min(self.batch / 4).max(1);
        if let [a, b] = *needed
            && self.wasted <= self.batch + used
            && !self.is_leaf(a.max(b))
            && self.rows.get(a.min(b)).is_none()
        {
            let mut nearest = Vec::new();
            self.nearest(a.max(b), self.chain_length, &mut nearest);
            nearest.sort_unstable_by_key(|neighbour| neighbour.value.to_bits());
            likely.extend(nearest.iter().map(|neighbour| neighbour.cluster));
        }
        let urgent = likely.len();
        if may_guess {
            upcoming(self.batch, &mut likely);
        }

        self.plans += 1;
        let (mut wanted, mut n_urgent, mut n_kept) = (Vec::new(), 0, 0);
        for (index, cluster) in likely.into_iter().enumerate() {
            let plan = &mut self.planned[cluster as usize];
            if *plan != self.plans && n_kept < self.batch {
                *plan = self.plans;
                n_kept += 1;
                if !self.is_nearly_ready(cluster) {
                    wanted.push(cluster);
                    n_urgent += usize::from(index < urgent);
                }
            }
        }
        // A thin sweep shares few misses: the rest can wait for the next full one.
        if wanted.len() < n_kept / 3 {
            wanted.truncate(n_urgent);
        }
        self.cached.retain(|&leaf| self.rows.get(leaf).is_some());
        let unread = wanted.iter().filter(|&&cluster| self.rows.get(cluster).is_none()).count();
        let mut excess = (self.cached.len() + unread).saturating_sub(self.batch);
        self.cached.retain(|&leaf| {
            let yields = excess > 0 && self.planned[leaf as usize] != self.plans;
            if yields {
                self.rows.release(leaf);
                excess -= 1;
                self.wasted += 1;
            }
            !yields
        });
        wanted.sort_unstable();
        wanted
    }

    fn sweep(&mut self, wanted: &[Node], job: &Job) -> Result<()> {
        let (age, current) = (self.columns.age(), self.columns.current());
        let leaves = &current.clusters[..current.position(self.n_leaves as Node)];
        let mut unread = Vec::new();
        for &cluster in wanted {
            if self.rows.get(cluster).is_none() {
                let start = self.rows.take(current.capacity, 0)?;
                self.rows.set(cluster, Slot { start, len: leaves.len(), age });
                self.cached.push(cluster);
                unread.push((cluster, start));
            }
        }
        let (cells, columns, linkage) =
            (Cells::new(&mut self.rows.cells), &self.columns, self.linkage);
        let gather =
            Gather { rows: &unread, columns: leaves, is_wanted: &|leaf| columns.is_live(leaf) };
        if !unread.is_empty() {
            with_entries!(self.matrix.entries(), entries => {
                gather.run(&self.matrix, entries, |entry| linkage.leaf_total(entry), cells, job)?;
            });
        }
        self.rows.update(wanted, &self.columns, job)?;
        self.sweep_younger(wanted, job)
    }

    /// Completes rows of the current generation from the rows of younger clusters.
    fn sweep_younger(&mut self, wanted: &[Node], job: &Job) -> Result<()> {
        let (columns, width) = (&self.columns, self.columns.width());
        let slots = wanted.iter().map(|&cluster| self.rows.slot(cluster));
        let targets: Vec<Target> =
            slots.map(|slot| Target { start: slot.start, missing: slot.len..width }).collect();
        let first = targets.iter().map(|target| target.missing.start).min().unwrap_or(width);

        // Where each generation that a source is in has the wanted clusters.
        let mut positions: Vec<u32> = Vec::new();
        let mut offsets = vec![None; columns.generations.len()];
        let mut sources = Vec::with_capacity(width - first);
        for (position, &cluster) in columns.current().clusters.iter().enumerate().skip(first) {
            if let Some(slot) = self.rows.get(cluster) {
                let offset = *offsets[slot.age].get_or_insert_with(|| {
                    let generation = &columns.generations[slot.age];
                    positions
                        .extend(wanted.iter().map(|&target| generation.position(target) as u32));
                    positions.len() - wanted.len()
                });
                sources.push((position, (slot.start, offset)));
            }
        }
        let cells = Cells::new(&mut self.rows.cells);
        let locate = |(start, offset): (usize, usize), index: usize| {
            cells.at(start + positions[offset + index] as usize)
        };
        transpose(cells, &targets, &sources, locate, Cells::read, job)?;
        for &cluster in wanted {
            self.rows.set(cluster, Slot { len: width, ..self.rows.slot(cluster) });
        }
        Ok(())
    }

    /// The same for one nearly ready row, without the set-up.
    fn catch_up(&mut self, cluster: Node) {
        let (slot, current) = (self.rows.slot(cluster), self.columns.current());
        let own = current.position(cluster);
        for position in slot.len..current.clusters.len() {
            if let Some(source) = self.rows.get(current.clusters[position]) {
                let at = match source.age {
                    age if age == slot.age => own,
                    age => self.columns.generations[age].position(cluster),
                };
                let cells = &mut *self.rows.cells;
                cells[slot.start + position] = cells[source.start + at];
            }
        }
        self.rows.set(cluster, Slot { len: current.clusters.len(), ..slot });
    }
}
