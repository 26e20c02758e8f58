//! The live clusters, by their least value.
//!
//! Invariant: a queued cluster's key is at most the value of every live pair that it owns. Pairs
//! only ever die, so keys are raised lazily, when they come first.

use std::ops::Range;

use super::heap::Heap;
use super::{Clusters, Neighbour};
use crate::Result;
use crate::merges::{BYTES_PER_LEAF, Merges, NO_PARENT, Node};
use crate::runtime::{Job, memory, parallel};

/// Clusters whose shortlists one thread makes in a row.
const RUN: usize = 64;
/// A shortlist grows to at most this share of the clusters, which bounds the memory.
const LONGEST_SHARE: usize = 64;

/// A stretch of `Queue::neighbours` in ascending order, and a bound on every pair not in it.
#[derive(Clone, Copy)]
struct Shortlist {
    next: usize,
    end: usize,
    bound: f64,
    /// The stretch set aside for this list starts here, and holds `room`.
    start: usize,
    room: u32,
    /// The number of live clusters when it was made, and the length asked for in a refill.
    made_at: u32,
    asked: u32,
}

/// A value's bits, which order as it does, above a cluster.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Key(u128);

impl Key {
    fn new(value: f64, cluster: Node) -> Self {
        Self(u128::from(value.to_bits()) << 64 | u128::from(cluster))
    }

    fn parts(self) -> (f64, Node) {
        (f64::from_bits((self.0 >> 64) as u64), self.0 as Node)
    }
}

pub struct Queue {
    heap: Heap<Key>,
    lists: Vec<Shortlist>,
    neighbours: Vec<Neighbour>,
    is_live: Vec<bool>,
    n_live: usize,
    scratch: Vec<Neighbour>,
}

/// Appends a cluster's nearest in ascending order, and returns the bound on the rest.
fn shortlist(
    clusters: &dyn Clusters,
    cluster: Node,
    count: usize,
    out: &mut Vec<Neighbour>,
) -> f64 {
    let start = out.len();
    let bound = clusters.nearest(cluster, count, out);
    out[start..].sort_unstable_by_key(|neighbour| neighbour.value.to_bits());
    bound
}

impl Queue {
    pub fn new(clusters: &dyn Clusters, merges: &Merges, job: &Job) -> Result<Self> {
        let (n, n_nodes) = (merges.n_leaves(), merges.parents().len());
        let listed = size_of::<Shortlist>() + clusters.shortlist_length() * size_of::<Neighbour>();
        memory::require(n * (2 * listed + BYTES_PER_LEAF), "the lists of nearest clusters")?;
        let mut is_live = Vec::with_capacity(2 * n);
        is_live.extend(merges.parents().iter().map(|&parent| parent == NO_PARENT));
        let mut queue = Self {
            heap: Heap::with_capacity(n),
            lists: Vec::with_capacity(2 * n),
            neighbours: Vec::with_capacity(2 * n * clusters.shortlist_length()),
            n_live: is_live.iter().filter(|&&is_live| is_live).count(),
            is_live,
            scratch: Vec::new(),
        };
        job.begin("neighbours", n_nodes);
        queue.enter_counting(clusters, 0..n_nodes as Node, job)?;
        Ok(queue)
    }

    pub fn n_live(&self) -> usize {
        self.n_live
    }

    #[inline]
    pub fn is_live(&self, cluster: Node) -> bool {
        self.is_live[cluster as usize]
    }

    /// Notes that a group has become one cluster, which is yet to [`enter`](Self::enter).
    pub fn replace(&mut self, group: &[Node]) {
        group.iter().for_each(|&member| self.is_live[member as usize] = false);
        self.is_live.push(true);
        self.n_live -= group.len() - 1;
    }

    /// Makes the shortlists of the newest clusters, and queues them.
    pub fn enter(&mut self, clusters: &dyn Clusters, new: Range<Node>, job: &Job) -> Result<()> {
        if new.len() > RUN {
            return self.enter_counting(clusters, new, &job.part());
        }
        for cluster in new {
            let start = self.neighbours.len();
            let bound =
                shortlist(clusters, cluster, clusters.shortlist_length(), &mut self.neighbours);
            self.add(start..self.neighbours.len(), bound);
        }
        Ok(())
    }

    fn enter_counting(
        &mut self,
        clusters: &dyn Clusters,
        new: Range<Node>,
        job: &Job,
    ) -> Result<()> {
        let count = clusters.shortlist_length();
        let runs = parallel::map(new.clone().step_by(RUN), |first| {
            let run = first..new.end.min(first + RUN as Node);
            let mut neighbours = Vec::with_capacity(run.len() * count);
            let mut ends = Vec::with_capacity(run.len());
            for cluster in run {
                let bound = if self.is_live(cluster) {
                    shortlist(clusters, cluster, count, &mut neighbours)
                } else {
                    f64::INFINITY
                };
                ends.push((neighbours.len(), bound));
            }
            job.advance(ends.len())?;
            Ok((neighbours, ends))
        })?;
        for (neighbours, ends) in runs {
            let offset = self.neighbours.len();
            self.neighbours.extend(neighbours);
            let mut start = offset;
            for (end, bound) in ends {
                self.add(start..offset + end, bound);
                start = offset + end;
            }
        }
        Ok(())
    }

    fn add(&mut self, stretch: Range<usize>, bound: f64) {
        let (room, made_at) = (stretch.len() as u32, self.n_live as u32);
        let Range { start, end } = stretch;
        self.lists.push(Shortlist { next: start, end, bound, start, room, made_at, asked: 0 });
        self.requeue(self.lists.len() as Node - 1);
    }

    /// Puts back a live cluster that was [taken](Self::take).
    pub fn requeue(&mut self, cluster: Node) {
        let (value, _) = self.lower_bound(cluster);
        if value.is_finite() {
            self.heap.push(Key::new(value, cluster));
        }
    }

    /// A lower bound on a cluster's least value, and whether it is exact.
    #[inline]
    fn lower_bound(&mut self, cluster: Node) -> (f64, bool) {
        let list = &mut self.lists[cluster as usize];
        while list.next < list.end {
            let neighbour = self.neighbours[list.next];
            if self.is_live[neighbour.cluster as usize] {
                return (neighbour.value, true);
            }
            list.next += 1;
        }
        (list.bound, false)
    }

    fn refill(&mut self, clusters: &dyn Clusters, cluster: Node) {
        let list = &mut self.lists[cluster as usize];
        let mut count = clusters.shortlist_length().max(list.asked as usize);
        // A list that dies about as fast as clusters do would be refilled O(n) times.
        if (list.made_at as usize) < self.n_live + 4 * count {
            count = count.max((2 * count).min(self.n_live / LONGEST_SHARE));
        }
        self.scratch.clear();
        list.bound = shortlist(clusters, cluster, count, &mut self.scratch);
        if self.scratch.len() > list.room as usize {
            (list.start, list.room) = (self.neighbours.len(), self.scratch.len() as u32);
            self.neighbours.extend_from_slice(&self.scratch);
        } else {
            self.neighbours[list.start..][..self.scratch.len()].copy_from_slice(&self.scratch);
        }
        (list.next, list.end) = (list.start, list.start + self.scratch.len());
        (list.made_at, list.asked) = (self.n_live as u32, count as u32);
    }

    /// The least value of any queued cluster, if it is at most `limit`.
    pub fn least(&mut self, clusters: &dyn Clusters, limit: f64, job: &Job) -> Result<Option<f64>> {
        while let Some((key, cluster)) = self.heap.first().map(Key::parts)
            && key <= limit
            && self.n_live > 1
        {
            if !self.is_live(cluster) {
                self.heap.remove_first();
                continue;
            }
            match self.lower_bound(cluster) {
                (f64::INFINITY, _) => self.heap.remove_first(),
                (value, _) if value > key => self.heap.replace_first(Key::new(value, cluster)),
                (value, true) => return Ok(Some(value)),
                (_, false) => {
                    job.check()?;
                    self.refill(clusters, cluster);
                }
            }
        }
        Ok(None)
    }

    /// Takes out a cluster that owns a live pair of value at most `limit`.
    pub fn take(&mut self, clusters: &dyn Clusters, limit: f64, job: &Job) -> Result<Option<Node>> {
        let first = self.least(clusters, limit, job)?.and(self.heap.first());
        Ok(first.map(|key| key.parts().1).inspect(|_| self.heap.remove_first()))
    }

    /// The live pairs up to `limit` in a cluster's shortlist.
    pub fn listed(&self, cluster: Node, limit: f64) -> impl Iterator<Item = Neighbour> {
        let list = &self.lists[cluster as usize];
        let near =
            self.neighbours[list.next..list.end].iter().take_while(move |n| n.value <= limit);
        near.copied().filter(|neighbour| self.is_live(neighbour.cluster))
    }

    /// Whether the shortlist holds all the cluster's pairs up to `limit`.
    pub fn lists_all(&self, cluster: Node, limit: f64) -> bool {
        self.lists[cluster as usize].bound > limit
    }

    /// Appends all the live pairs up to `limit` that a cluster owns.
    pub fn pairs(
        &self,
        clusters: &dyn Clusters,
        cluster: Node,
        limit: f64,
        out: &mut Vec<Neighbour>,
    ) {
        if self.lists_all(cluster, limit) {
            out.extend(self.listed(cluster, limit));
        } else {
            clusters.within(cluster, limit, out);
        }
    }

    /// Appends both ends of the least pairs, about `count` clusters in all.
    ///
    /// Under a reducible linkage no other cluster can merge before the last of those pairs is due.
    pub fn upcoming(&self, count: usize, out: &mut Vec<Node>) {
        let live = self.heap.ascending().map(Key::parts).filter(|&(_, owner)| self.is_live(owner));
        let owners: Vec<(f64, Node)> = live.take(count).collect();
        let Some(&(horizon, _)) = owners.last() else { return };
        let mut pairs = Vec::with_capacity(2 * count);
        for (_, owner) in owners {
            pairs
                .extend(self.listed(owner, horizon).map(|n| (n.value.to_bits(), owner, n.cluster)));
        }
        pairs.sort_unstable_by_key(|&(value, ..)| value);
        out.extend(pairs.into_iter().take(count).flat_map(|(_, owner, other)| [owner, other]));
    }
}
