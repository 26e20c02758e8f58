//! What the merge engine asks of a collection of clusters.
//!
//! Clusters are numbered like the nodes of [`Merges`](crate::merges::Merges): the starting ones
//! are `0..n`, and each merged one takes the next number. A *value* is any increasing function of
//! the linkage. The value of a pair must have the same bits whenever, and from whichever side, it
//! is asked for, and must not depend on how the clusters are numbered.

use crate::Result;
use crate::merges::Node;
use crate::runtime::Job;
use crate::ties::Tolerance;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Neighbour {
    pub value: f64,
    pub cluster: Node,
}

/// Disjoint groups of live clusters, each of two or more, that merge at one time.
#[derive(Debug, Default)]
pub struct Groups {
    members: Vec<Node>,
    ends: Vec<usize>,
}

impl Groups {
    pub fn clear(&mut self) {
        self.members.clear();
        self.ends.clear();
    }

    pub fn push(&mut self, members: impl IntoIterator<Item = Node>) {
        self.members.extend(members);
        self.ends.push(self.members.len());
    }

    /// The members, if there are just two.
    #[inline]
    pub fn sole_pair(&self) -> Option<[Node; 2]> {
        self.members[..].try_into().ok()
    }

    #[inline]
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[Node]> {
        (0..self.ends.len()).map(|k| {
            let start = k.checked_sub(1).map_or(0, |before| self.ends[before]);
            &self.members[start..self.ends[k]]
        })
    }
}

/// Each live pair has an *owner*, one of its two clusters or both, that answers for it. The younger
/// of a pair that includes a merged cluster always owns it. Reporting a pair that the cluster does
/// not own is harmless.
pub trait Clusters: Sync {
    /// The number of starting clusters.
    fn n_starting(&self) -> usize;

    /// How many points a starting cluster stands for.
    fn starting_size(&self, _cluster: Node) -> u32 {
        1
    }

    /// The linkage that a value stands for.
    fn height(&self, value: f64) -> f64;

    /// The tie rule for heights, restated for values.
    fn tolerance(&self, of_heights: Tolerance) -> Tolerance;

    /// How many neighbours are worth asking for at first. The engine asks for more on a refill.
    fn shortlist_length(&self) -> usize;

    /// Appends about `count` of the nearest live clusters, at least one if there is any at a finite
    /// value, in any order. Returns a bound: no owned pair left out has a smaller value, and no
    /// pair appended has a larger one. The bound is infinite when no finite pair was left out.
    ///
    /// The engine calls it for all the starting clusters in parallel, in runs of consecutive ones.
    fn nearest(&self, cluster: Node, count: usize, out: &mut Vec<Neighbour>) -> f64;

    /// Appends every owned live pair whose value is at most `limit`, in any order.
    fn within(&self, cluster: Node, limit: f64, out: &mut Vec<Neighbour>);

    /// Replaces each group by one new cluster, numbered in the groups' order. Members come in no
    /// particular order. `upcoming` appends about as many clusters as it is asked for that are
    /// likely to merge soon: a hint for prefetching.
    fn merge(
        &mut self,
        groups: &Groups,
        upcoming: &mut dyn FnMut(usize, &mut Vec<Node>),
        job: &Job,
    ) -> Result<()>;
}
