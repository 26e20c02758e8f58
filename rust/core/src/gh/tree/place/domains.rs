//! For each node of either tree, the leaves of the other that its own may still be paired with.
//!
//! The partners of a node of height h all lie in one cluster of the other tree at h + ε: its *host*.
//! Pairs that cover both trees have distortion at most ε exactly when that holds for every node.
//! Leaves more than ε apart need different partners, so a host must also be large enough.

use std::ops::Range;

use super::bits::Bits;
use super::shape::Shape;
use crate::gh::tree::top::Level;

/// The number of levels at which a host must have enough clusters.
const LANES: usize = 32;

/// A node of one of the two trees.
#[derive(Clone, Copy)]
pub struct Spot {
    pub side: usize,
    pub node: usize,
}

#[derive(Clone, Copy)]
pub struct Domain<const W: usize> {
    pub partners: Bits<W>,
    /// The number of hosts left. It is kept up to date only above the leaves.
    pub hosts: u32,
    /// When it was last put on the trail.
    saved: u32,
}

pub struct Side<'a, const W: usize> {
    pub shape: &'a Shape,
    pub domains: Vec<Domain<W>>,
    /// For each node, the last leaf of each of its conceivable hosts.
    pub host_ends: Vec<Bits<W>>,
    /// For each node, how many of its leaves are more than ε apart.
    pub demands: Vec<usize>,
    /// The inner nodes whose children have changed, counted from the first.
    stale: Bits<W>,
}

pub struct Domains<'a, const W: usize> {
    pub sides: [Side<'a, W>; 2],
    trail: Vec<(Spot, Domain<W>)>,
    epoch: u32,
    pending: Vec<usize>,
    pub steps: usize,
}

impl<'a, const W: usize> Domains<'a, W> {
    pub fn new(shapes: &'a [Shape; 2], reach: &[Level]) -> Self {
        let sides = [0, 1].map(|side| Side::new(&shapes[side], &shapes[1 - side], reach));
        let steps = 100 * W * (shapes[0].n_leaves + shapes[1].n_leaves);
        let mut domains = Self { sides, trail: Vec::new(), epoch: 0, pending: Vec::new(), steps };
        for (side, shape) in shapes.iter().enumerate() {
            for (node, fitting) in domains.fitting_hosts(side, reach).into_iter().enumerate().rev()
            {
                domains.restrict(Spot { side, node: shape.n_leaves + node }, fitting);
            }
        }
        domains
    }

    /// For each inner node, the hosts that have, at every level, as many clusters as it has ε higher.
    fn fitting_hosts(&self, side: usize, reach: &[Level]) -> Vec<Bits<W>> {
        let (own, other) = (self.sides[side].shape, self.sides[1 - side].shape);
        let needed = own.nodes.iter().map(|node| reach[node.level as usize]).filter(|&at| at > 0);
        let needed: Vec<Level> = needed.collect();
        let levels: [Level; LANES] =
            std::array::from_fn(|lane| *needed.get(lane * needed.len() / LANES).unwrap_or(&1));
        let needs = own.merge_counts(&levels, |level| reach[level as usize]);
        let offers = other.merge_counts(&levels, |level| level);
        let mut hosts: Vec<usize> = (0..other.n_leaves).collect();
        let mut merges = other.inner().peekable();
        let fitting = own.inner().map(|node| {
            let level = own.nodes[node].level;
            while let Some(host) =
                merges.next_if(|&at| reach[other.nodes[at].level as usize] <= level)
            {
                hosts[other.nodes[host].leaves.end - 1] = host;
            }
            let mut fitting = Bits::NONE;
            self.sides[side].host_ends[node].for_each(|last| {
                let lanes = needs[node].iter().zip(&offers[hosts[last]]);
                if lanes.fold(true, |fits, (need, offer)| fits & (need <= offer)) {
                    fitting = fitting | Bits::run(other.nodes[hosts[last]].leaves.clone());
                }
            });
            fitting
        });
        fitting.collect()
    }

    /// Returns a mark that `undo` can come back to.
    pub fn checkpoint(&mut self) -> usize {
        self.epoch += 1;
        self.trail.len()
    }

    pub fn undo(&mut self, mark: usize) {
        self.epoch += 1;
        for (spot, domain) in self.trail.drain(mark..).rev() {
            self.sides[spot.side].domains[spot.node] = domain;
        }
        self.sides.iter_mut().for_each(|side| side.stale = Bits::NONE);
    }

    #[inline(always)]
    pub fn partners(&self, spot: Spot) -> Bits<W> {
        self.sides[spot.side].domains[spot.node].partners
    }

    /// The last leaf of each host that a node has left.
    #[inline(always)]
    pub fn hosts(&self, spot: Spot) -> Bits<W> {
        self.partners(spot).runs_met(self.sides[spot.side].host_ends[spot.node])
    }

    #[inline(always)]
    pub fn host(&self, spot: Spot, last: usize) -> Range<usize> {
        self.sides[spot.side].host_ends[spot.node].run_ending_at(last)
    }

    /// A domain that is about to shrink.
    #[inline(always)]
    fn edit(&mut self, spot: Spot) -> &mut Domain<W> {
        let side = &mut self.sides[spot.side];
        side.stale.insert(side.shape.nodes[spot.node].parent - side.shape.n_leaves);
        let domain = &mut side.domains[spot.node];
        if domain.saved != self.epoch {
            self.trail.push((spot, *domain));
            domain.saved = self.epoch;
        }
        domain
    }

    /// Lets a node's leaves keep only these partners.
    pub fn restrict(&mut self, Spot { side, node }: Spot, kept: Bits<W>) {
        let shape = self.sides[side].shape;
        self.pending.push(node);
        while let Some(node) = self.pending.pop() {
            let (spot, lost) = (Spot { side, node }, self.partners(Spot { side, node }) & !kept);
            self.steps += 2 * W;
            if lost.is_empty() {
                continue;
            }
            let domain = self.edit(spot);
            domain.partners = domain.partners & kept;
            if node < shape.n_leaves {
                lost.for_each(|partner| {
                    self.edit(Spot { side: 1 - side, node: partner }).partners.remove(node);
                    self.steps += 3;
                });
            } else {
                self.pending.extend(shape.nodes[node].children);
            }
        }
    }

    /// Drops hosts that miss a child or are too small, until none is left to drop. Tells whether
    /// every node still has one.
    pub fn settle(&mut self) -> bool {
        while self.sides.iter().any(|side| !side.stale.is_empty()) {
            for side in 0..2 {
                while let Some(stale) = self.sides[side].stale.first() {
                    if !self.revise(Spot { side, node: self.sides[side].shape.n_leaves + stale }) {
                        return false;
                    }
                    self.sides[side].stale.remove(stale);
                }
            }
        }
        true
    }

    fn revise(&mut self, spot: Spot) -> bool {
        let side = &self.sides[spot.side];
        let (ends, demand) = (side.host_ends[spot.node], side.demands[spot.node]);
        let [a, b] = side.shape.nodes[spot.node].children;
        let (a, b) = (side.domains[a].partners, side.domains[b].partners);
        let mut partners = a | b;
        let mut hosts = a.runs_met(ends) & b.runs_met(ends);
        self.steps += 10 * W;
        if demand > 1 {
            hosts.for_each(|last| {
                self.steps += 3 * W;
                if (partners & Bits::run(ends.run_ending_at(last))).len() < demand {
                    hosts.remove(last);
                }
            });
        }
        if hosts.is_empty() {
            return false;
        }
        let dropped = partners.runs_met(ends) & !hosts;
        if !dropped.is_empty() {
            dropped.for_each(|last| partners = partners & !Bits::run(ends.run_ending_at(last)));
            self.restrict(spot, partners);
        }
        let (before, hosts) = (self.sides[spot.side].domains[spot.node], hosts.len() as u32);
        if before.partners != partners || before.hosts != hosts {
            let domain = self.edit(spot);
            (domain.partners, domain.hosts) = (partners, hosts);
        }
        true
    }
}

impl<'a, const W: usize> Side<'a, W> {
    fn new(shape: &'a Shape, other: &Shape, reach: &[Level]) -> Self {
        let everything = Bits::run(0..other.n_leaves);
        let (mut ends, mut merges) = (everything, other.nodes[other.inner()].iter().peekable());
        let (mut host_ends, mut demands) = (Vec::new(), Vec::new());
        for node in &shape.nodes {
            while let Some(merge) = merges.next_if(|at| reach[at.level as usize] <= node.level) {
                ends.remove(other.nodes[merge.children[0]].leaves.end - 1);
            }
            host_ends.push(ends);
            demands.push(match reach[node.level as usize] {
                0 => 1,
                _ => node.children.iter().map(|&child| demands[child]).sum(),
            });
        }
        let domains = vec![Domain { partners: everything, hosts: 0, saved: 0 }; shape.nodes.len()];
        Self { shape, domains, host_ends, demands, stale: Bits::run(0..shape.n_leaves - 1) }
    }
}
