//! Clusters of a sparse graph, under complete linkage.
//!
//! Two clusters are at a finite distance only if every pair across is an edge. Each cluster lists those
//! that it was at a finite distance from at its birth, and a later cluster is a union of those that
//! lived then, so counting pairs tells whether it is covered. A parent's list is no longer than any
//! child's and takes its place: memory stays that of the graph, and all merges together take O(m) time.

use std::ops::Range;

use super::{Clusters, Groups, Neighbour};
use crate::Result;
use crate::merges::Node;
use crate::runtime::Job;
use crate::space::graph::Adjacency;
use crate::ties::Tolerance;

pub struct Complete {
    graph: Adjacency,
    /// How many identical points each vertex stands for. Empty if none stands for more than itself.
    copies: Vec<u32>,
    lists: Vec<Range<usize>>,
    /// An ancestor of each cluster. A live one is its own.
    ancestors: Vec<Node>,
    /// In vertices.
    sizes: Vec<u32>,
    /// For the cluster being made: how many pairs with each other are edges, and the longest.
    tallies: Vec<(u64, f64)>,
    met: Vec<Node>,
}

impl Complete {
    pub fn new(graph: Adjacency, copies: Vec<u32>) -> Self {
        let n = graph.n_points();
        Self {
            lists: (0..n as Node).map(|point| graph.span(point)).collect(),
            graph,
            copies,
            ancestors: (0..n as Node).collect(),
            sizes: vec![1; n],
            tallies: vec![(0, 0.0); 2 * n],
            met: Vec::new(),
        }
    }

    fn live_neighbours(&self, cluster: Node) -> impl Iterator<Item = Neighbour> {
        let edges = self.graph.edges(self.lists[cluster as usize].clone());
        let live = edges.filter(|&(other, _)| self.ancestors[other as usize] == other);
        live.map(|(cluster, value)| Neighbour { value, cluster })
    }

    /// Writes the list of `parent`, whose children are `group`, over that of the first.
    fn list(&mut self, parent: Node, group: &[Node], job: &Job) -> Result<()> {
        let sizes = &self.sizes;
        for &child in group {
            for (other, length) in self.graph.edges(self.lists[child as usize].clone()) {
                let live = live_ancestor(&mut self.ancestors, other);
                let (pairs, longest) = &mut self.tallies[live as usize];
                if *pairs == 0 {
                    self.met.push(live);
                }
                *pairs += u64::from(sizes[child as usize]) * u64::from(sizes[other as usize]);
                *longest = longest.max(length);
            }
            job.check()?;
        }
        let start = self.lists[group[0] as usize].start;
        let mut end = start;
        for other in self.met.drain(..) {
            let (pairs, longest) = std::mem::take(&mut self.tallies[other as usize]);
            if pairs == u64::from(sizes[parent as usize]) * u64::from(sizes[other as usize])
                && other != parent
            {
                (self.graph.others[end], self.graph.lengths[end]) = (other, longest);
                end += 1;
            }
        }
        self.lists.push(start..end);
        Ok(())
    }
}

#[inline]
fn live_ancestor(ancestors: &mut [Node], mut cluster: Node) -> Node {
    while ancestors[cluster as usize] != cluster {
        let grandparent = ancestors[ancestors[cluster as usize] as usize];
        ancestors[cluster as usize] = grandparent;
        cluster = grandparent;
    }
    cluster
}

impl Clusters for Complete {
    fn n_starting(&self) -> usize {
        self.graph.n_points()
    }

    fn starting_size(&self, cluster: Node) -> u32 {
        self.copies.get(cluster as usize).copied().unwrap_or(1)
    }

    fn height(&self, value: f64) -> f64 {
        value
    }

    fn tolerance(&self, of_heights: Tolerance) -> Tolerance {
        of_heights
    }

    fn shortlist_length(&self) -> usize {
        (self.graph.others.len() / self.graph.n_points() / 8).clamp(3, 32)
    }

    fn nearest(&self, cluster: Node, count: usize, out: &mut Vec<Neighbour>) -> f64 {
        let start = out.len();
        out.extend(self.live_neighbours(cluster));
        if out.len() - start <= count {
            return f64::INFINITY;
        }
        let bound = out[start..].select_nth_unstable_by_key(count, |n| n.value.to_bits()).1.value;
        out.truncate(start + count);
        bound
    }

    fn within(&self, cluster: Node, limit: f64, out: &mut Vec<Neighbour>) {
        out.extend(self.live_neighbours(cluster).filter(|neighbour| neighbour.value <= limit));
    }

    fn merge(
        &mut self,
        groups: &Groups,
        _: &mut dyn FnMut(usize, &mut Vec<Node>),
        job: &Job,
    ) -> Result<()> {
        let first = self.ancestors.len() as Node;
        for (parent, group) in (first..).zip(groups.iter()) {
            group.iter().for_each(|&child| self.ancestors[child as usize] = parent);
            self.ancestors.push(parent);
            let count = group.iter().map(|&child| self.sizes[child as usize]).sum();
            self.sizes.push(count);
        }
        (first..).zip(groups.iter()).try_for_each(|(parent, group)| self.list(parent, group, job))
    }
}
