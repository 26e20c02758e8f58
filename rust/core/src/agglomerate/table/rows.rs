//! The memory for rows of totals. Rows never get longer, so any freed slot serves any later row.

use crate::merges::Node;
use crate::runtime::{Buffer, memory};
use crate::{Error, Result};

const PURPOSE: &str = "the table of merged clusters";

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
    free: Vec<usize>,
    /// By node number.
    slots: Vec<Option<Slot>>,
}

impl Rows {
    /// For `n` leaves, of which up to `cached` have a row of `capacity` at one time.
    pub fn new(n: usize, cached: usize, capacity: usize) -> Result<Self> {
        // The t-th row is made when at most n − t clusters live. Pairing off all the leaves takes
        // 0.4 n² cells; rows that a tie keeps beside their parents' add up to 0.15 n² for a moment.
        let cells = |share: f64| (share * (n as f64).powi(2)) as usize + (cached + 40) * capacity;
        memory::require(cells(0.4).saturating_mul(size_of::<f64>()), PURPOSE)?;
        let cells = Buffer::reserved(cells(0.56), PURPOSE)?;
        Ok(Self { cells, used: 0, free: Vec::new(), slots: vec![None; 2 * n] })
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
        self.used += capacity;
        if self.used > self.cells.len() {
            return Err(Error::Memory(format!("{PURPOSE} has outgrown its memory")));
        }
        Ok(self.used - capacity)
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
