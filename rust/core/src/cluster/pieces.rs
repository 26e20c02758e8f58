//! Putting together the merges of components that were clustered apart.
//!
//! Under `ties="break"` the tree keeps its merge order, across components too. To find it, the engine
//! runs once more, and is offered only the pairs that did merge. Each was first in turn among all pairs
//! when it merged, so it is first among these. That takes O(n log n) time.

use crate::Result;
use crate::agglomerate::{self, Clusters, Groups, Neighbour};
use crate::merges::{Merges, NO_PARENT, Node};
use crate::runtime::Job;
use crate::settings::{Settings, Ties};
use crate::ties::{Ranks, Tolerance};

/// Appends a piece, given as the parents and values of its [`Merges`], whose leaves are `rows`.
pub fn append(merges: &mut Merges, parents: &[Node], values: &[f64], rows: &[u32]) {
    let shift = merges.parents().len() - rows.len();
    let rename = |node: usize| rows.get(node).copied().unwrap_or((node + shift) as Node);
    let children = parents.iter().enumerate().filter(|&(_, &parent)| parent != NO_PARENT);
    let mut children: Vec<(Node, Node)> =
        children.map(|(child, &parent)| (parent, rename(child))).collect();
    children.sort_unstable();
    for (family, &value) in children.chunk_by(|a, b| a.0 == b.0).zip(values) {
        merges.join(family.iter().map(|&(_, child)| child), value);
    }
}

/// The merges as one run over all components would have listed them, where that matters.
pub fn in_global_order(
    merges: Merges,
    ranks: &Ranks,
    settings: &Settings,
    job: &Job,
) -> Result<Merges> {
    if settings.ties == Ties::Merge {
        return Ok(merges);
    }
    let n = merges.n_leaves();
    let mut waiting = vec![[NO_PARENT; 2]; merges.values().len()];
    for (leaf, &parent) in (0..).zip(&merges.parents()[..n]).filter(|(_, p)| **p != NO_PARENT) {
        arrive(&mut waiting[parent as usize - n], leaf);
    }
    let mut replay = Replay { merges: &merges, nodes: (0..n as Node).collect(), waiting };
    let settings = Settings { max_height: None, ..*settings };
    agglomerate::run(&mut replay, &settings, &mut || Ok(ranks.clone()), job)
}

fn arrive(children: &mut [Node; 2], child: Node) {
    children[usize::from(children[0] != NO_PARENT)] = child;
}

/// Clusters whose only finite pairs are the siblings of a binary forest.
struct Replay<'a> {
    merges: &'a Merges,
    /// The node of that forest that each cluster is.
    nodes: Vec<Node>,
    /// For each of its merges, the clusters that are its children, as they come to be.
    waiting: Vec<[Node; 2]>,
}

impl Replay<'_> {
    /// The number of the merge that a cluster is bound for.
    fn merge_of(&self, cluster: Node) -> Option<usize> {
        let parent = self.merges.parents()[self.nodes[cluster as usize] as usize];
        (parent != NO_PARENT).then(|| parent as usize - self.merges.n_leaves())
    }

    /// The younger of two siblings owns their pair.
    fn sibling(&self, cluster: Node) -> Option<Neighbour> {
        let merge = self.merge_of(cluster)?;
        let [older, younger] = self.waiting[merge];
        (younger == cluster)
            .then(|| Neighbour { value: self.merges.values()[merge], cluster: older })
    }
}

impl Clusters for Replay<'_> {
    fn n_starting(&self) -> usize {
        self.merges.n_leaves()
    }

    fn height(&self, value: f64) -> f64 {
        value
    }

    fn tolerance(&self, of_heights: Tolerance) -> Tolerance {
        of_heights
    }

    fn shortlist_length(&self) -> usize {
        1
    }

    fn nearest(&self, cluster: Node, _: usize, out: &mut Vec<Neighbour>) -> f64 {
        out.extend(self.sibling(cluster));
        f64::INFINITY
    }

    fn within(&self, cluster: Node, limit: f64, out: &mut Vec<Neighbour>) {
        out.extend(self.sibling(cluster).filter(|sibling| sibling.value <= limit));
    }

    fn merge(
        &mut self,
        groups: &Groups,
        _: &mut dyn FnMut(usize, &mut Vec<Node>),
        _: &Job,
    ) -> Result<()> {
        for group in groups.iter() {
            let cluster = self.nodes.len() as Node;
            self.nodes.push(self.merges.parents()[self.nodes[group[0] as usize] as usize]);
            if let Some(merge) = self.merge_of(cluster) {
                arrive(&mut self.waiting[merge], cluster);
            }
        }
        Ok(())
    }
}
