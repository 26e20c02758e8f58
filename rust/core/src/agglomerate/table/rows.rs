//! The memory for rows of totals. Rows never get longer, so any freed slot serves any later row.

use super::columns::Columns;
use crate::merges::Node;
use crate::runtime::simd::compact;
use crate::runtime::{Buffer, Job, memory, parallel};
use crate::{Error, Result};

const PURPOSE: &str = "the table of merged clusters";
/// As a share of n². Typical data then needs one packing, and under half the input's memory.
const BUDGET: f64 = 0.235;
/// About how many cells one thread updates at a time.
const SHARE: usize = 1 << 15;

/// A cluster's totals with the first `len` positions of the generation `age`.
#[derive(Debug, Clone, Copy)]
pub struct Slot {
    pub start: usize,
    pub len: usize,
    pub age: usize,
}

pub struct Rows {
    pub cells: Buffer<f64>,
    used: usize,
    n_slots: usize,
    /// The cells that may be used before rows are packed closer.
    budget: usize,
    /// The cells for which memory is known to be there.
    assured: usize,
    free: Vec<usize>,
    /// By node number.
    slots: Vec<Option<Slot>>,
}

/// A share of n² cells, and room for `cached` rows of leaves.
fn cells(share: f64, n: usize, cached: usize, capacity: usize) -> usize {
    (share * (n as f64).powi(2)) as usize + (cached + 40) * capacity
}

impl Rows {
    /// For `n` leaves, of which up to `cached` have a row of `capacity` at one time.
    pub fn new(n: usize, cached: usize, capacity: usize) -> Result<Self> {
        // The t-th row is made when at most n − t clusters live. Pairing off all the leaves takes
        // 0.4 n² cells; rows that a tie keeps beside their parents' add up to 0.15 n² for a moment.
        let most = cells(0.56, n, cached, capacity);
        let budget = (BUDGET * (n as f64).powi(2)).max(1e5) as usize;
        Self::reserve(n, Self::likely_cells(n, cached, capacity), most, budget)
    }

    /// What the rows for `n` leaves typically take.
    pub fn likely_cells(n: usize, cached: usize, capacity: usize) -> usize {
        cells(BUDGET, n, cached, capacity)
    }

    /// For `n` clusters that all have a row of `capacity` from the start, in order.
    pub fn full(n: usize, capacity: usize) -> Result<Self> {
        let mut rows = Self::reserve(n, n * capacity, (n + n / 2 + 8) * capacity, usize::MAX)?;
        for cluster in 0..n as Node {
            let start = rows.take(capacity, 0)?;
            rows.set(cluster, Slot { start, len: n, age: 0 });
        }
        Ok(rows)
    }

    fn reserve(n: usize, likely: usize, most: usize, budget: usize) -> Result<Self> {
        memory::require(likely.saturating_mul(size_of::<f64>()), PURPOSE)?;
        let (cells, slots) = (Buffer::reserved(most, PURPOSE)?, vec![None; 2 * n]);
        Ok(Self { cells, used: 0, n_slots: 0, budget, assured: likely, free: Vec::new(), slots })
    }

    #[inline]
    pub fn get(&self, cluster: Node) -> Option<Slot> {
        self.slots[cluster as usize]
    }

    /// The slot of a cluster that has one, as every merged cluster does.
    #[inline]
    pub fn slot(&self, cluster: Node) -> Slot {
        self.get(cluster).expect("the cluster has a row")
    }

    #[inline]
    pub fn row(&self, cluster: Node) -> &[f64] {
        let slot = self.slot(cluster);
        &self.cells[slot.start..][..slot.len]
    }

    #[inline]
    pub fn set(&mut self, cluster: Node, slot: Slot) {
        self.slots[cluster as usize] = Some(slot);
    }

    /// The start of `capacity` cells: a freed slot, if that leaves `spare` of them.
    pub fn take(&mut self, capacity: usize, spare: usize) -> Result<usize> {
        if self.free.len() > spare {
            return Ok(self.free.pop().expect("one is free"));
        }
        if self.used + capacity > self.assured {
            let more = self.assured / 8 + capacity;
            memory::require(more * size_of::<f64>(), format_args!("growing {PURPOSE}"))?;
            self.assured += more;
        }
        self.used += capacity;
        self.n_slots += 1;
        if self.used > self.cells.len() {
            return Err(Error::Memory(format!("{PURPOSE} has outgrown its memory")));
        }
        Ok(self.used - capacity)
    }

    /// Takes the dead out of those of the clusters' rows that are from an earlier generation.
    pub fn update(&mut self, clusters: &[Node], columns: &Columns, job: &Job) -> Result<()> {
        let age = columns.age();
        let mut outdated: Vec<(Node, Slot)> = clusters.iter().map(|&c| (c, self.slot(c))).collect();
        outdated.retain(|(_, slot)| slot.age < age);
        outdated.sort_unstable_by_key(|(_, slot)| slot.start);
        let (mut rest, mut passed) = (&mut *self.cells, 0);
        let mut rows = Vec::with_capacity(outdated.len());
        for (_, slot) in &mut outdated {
            let row;
            (row, rest) = rest[slot.start - passed..].split_at_mut(slot.len);
            passed = slot.start + slot.len;
            rows.push((row, slot));
        }
        parallel::for_each(rows.chunks_mut(SHARE.div_ceil(columns.width())), |rows| {
            for (row, slot) in rows {
                (slot.len, slot.age) = (compact(row, columns.survivors(slot.age)), age);
            }
            job.check()
        })?;
        outdated.into_iter().for_each(|(cluster, slot)| self.set(cluster, slot));
        Ok(())
    }

    /// Packs the rows into slots of today's length, if `more` rows would otherwise pass the budget.
    pub fn make_room(&mut self, more: usize, columns: &Columns, job: &Job) -> Result<()> {
        let (current, n_rows) = (columns.current(), self.n_slots - self.free.len());
        let growth = more.saturating_sub(self.free.len()) * current.capacity;
        let is_worthwhile = 8 * n_rows * current.capacity < 7 * self.used;
        if growth == 0 || self.used + growth <= self.budget || !is_worthwhile {
            return Ok(());
        }
        let mut clusters = current.clusters.clone();
        clusters.retain(|&cluster| self.get(cluster).is_some());
        self.update(&clusters, columns, job)?;
        clusters.sort_unstable_by_key(|&cluster| self.slot(cluster).start);
        self.budget = self.budget.max(self.used);
        (self.used, self.n_slots) = (0, 0);
        self.free.clear();
        for cluster in clusters {
            let (slot, start) = (self.slot(cluster), self.take(current.capacity, 0)?);
            self.cells.copy_within(slot.start..slot.start + slot.len, start);
            self.set(cluster, Slot { start, ..slot });
            job.check()?;
        }
        Ok(())
    }

    pub fn release(&mut self, cluster: Node) {
        self.free.extend(self.slots[cluster as usize].take().map(|slot| slot.start));
    }

    /// Passes a cluster's slot on to its parent.
    pub fn bequeath(&mut self, cluster: Node, parent: Node, len: usize) {
        self.slots[parent as usize] =
            self.slots[cluster as usize].take().map(|s| Slot { len, ..s });
    }
}
