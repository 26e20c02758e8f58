//! Deciding ε between two small trees by placing their nodes in hosts, the largest first.
//!
//! Single-linkage trees are tight packing problems, and what makes one fail is usually a large
//! cluster low down. Splitting from the top meets it only after settling every small cluster above
//! it, in every way. This search starts wherever failures have been, and leaves small clusters to a
//! [`matching`] until the end. The matchings also choose the hosts, so that a search stays close to
//! the last solution. It takes O(n²) bits, so it is for tops of at most [`MAX_LEAVES`].

mod bits;
mod domains;
mod matching;
mod shape;

use std::ops::Range;

use self::bits::Bits;
use self::domains::{Domains, Spot};
use self::matching::Matching;
use self::shape::Shape;
use super::top::{Level, Tops};
use crate::gh::Pair;
use crate::gh::probe::{Attempt, Probe};

pub const MAX_LEAVES: usize = 1024;
/// These were tuned on benches/suites/gh.py, single-linkage trees. The failures before the first
/// restart, their growth from one to the next, and what a restart keeps of each weight:
const FIRST_RESTART: f32 = 60.0;
const RESTART_GROWTH: f32 = 1.05;
const KEPT_WEIGHT: f32 = 0.9;
/// Added to a node's demand when ranking it, so that failures count for small nodes too.
const BASE_DEMAND: usize = 2;

pub struct Placer {
    shapes: [Shape; 2],
    lessons: Lessons,
}

/// What lasts from one probe to the next.
struct Lessons {
    /// For each node, how often placing it has failed lately.
    weights: [Vec<f32>; 2],
    /// For each leaf, its partner in the last solution.
    favourites: [Vec<usize>; 2],
    random: fastrand::Rng,
}

impl Placer {
    /// `None` if a top is too large, or a single leaf.
    pub fn new(tops: &Tops, seed: u64) -> Option<Self> {
        if !tops.gaps.iter().all(|gaps| (2..=MAX_LEAVES).contains(&gaps.len())) {
            return None;
        }
        let shapes = tops.gaps.each_ref().map(|gaps| Shape::new(&gaps[1..]));
        let weights = shapes.each_ref().map(|shape| vec![0.0; shape.nodes.len()]);
        let favourites = [0, 1].map(|side| {
            let (n, m) = (shapes[side].n_leaves, shapes[1 - side].n_leaves);
            (0..n).map(|leaf| leaf * m / n).collect()
        });
        let random = fastrand::Rng::with_seed(seed);
        Some(Self { shapes, lessons: Lessons { weights, favourites, random } })
    }

    /// Makes the next search start from a correspondence that was found some other way.
    pub fn imitate(&mut self, pairs: &[Pair]) {
        for &[x, y] in pairs {
            self.lessons.favourites[0][x as usize] = y as usize;
            self.lessons.favourites[1][y as usize] = x as usize;
        }
    }

    pub fn decide(&mut self, reach: &[Level], probe: &mut Probe) -> Attempt<Option<Vec<Pair>>> {
        let (shapes, lessons) = (&self.shapes, &mut self.lessons);
        match shapes[0].n_leaves.max(shapes[1].n_leaves).div_ceil(64) {
            ..=2 => Search::<2>::new(shapes, reach, lessons).run(probe),
            3..=4 => Search::<4>::new(shapes, reach, lessons).run(probe),
            5..=8 => Search::<8>::new(shapes, reach, lessons).run(probe),
            _ => Search::<{ MAX_LEAVES / 64 }>::new(shapes, reach, lessons).run(probe),
        }
    }
}

struct Decision {
    spot: Spot,
    host: Range<usize>,
    mark: usize,
}

struct Search<'a, const W: usize> {
    domains: Domains<'a, W>,
    matchings: [Matching<W>; 2],
    lessons: &'a mut Lessons,
    decisions: Vec<Decision>,
}

impl<'a, const W: usize> Search<'a, W> {
    fn new(shapes: &'a [Shape; 2], reach: &[Level], lessons: &'a mut Lessons) -> Self {
        let domains = Domains::new(shapes, reach);
        let matchings = [0, 1].map(|side| Matching::new(&domains, side, &lessons.favourites[side]));
        Self { domains, matchings, lessons, decisions: Vec::new() }
    }

    fn run(&mut self, probe: &mut Probe) -> Attempt<Option<Vec<Pair>>> {
        let (mut failures, mut restart) = (0.0, FIRST_RESTART);
        // A node that failed is placed again before any other (last conflict, after Lecoutre, Sais,
        // Tabary and Vidal), so that the search backs straight up to the decision at fault.
        let mut unplaced: Option<Spot> = None;
        loop {
            let is_viable = self.propagate();
            probe.spend(std::mem::take(&mut self.domains.steps))?;
            if is_viable {
                let retried = unplaced.take().filter(|&spot| self.domains.hosts(spot).len() > 1);
                let Some(spot) = retried.or_else(|| self.hardest_node()) else {
                    return Ok(Some(self.solution()));
                };
                let (host, mark) = (self.best_host(spot), self.domains.checkpoint());
                self.domains.restrict(spot, Bits::run(host.clone()));
                self.decisions.push(Decision { spot, host, mark });
                continue;
            }
            let Some(Decision { spot, host, mark }) = self.decisions.pop() else { return Ok(None) };
            self.lessons.weights[spot.side][spot.node] += 1.0;
            unplaced.get_or_insert(spot);
            failures += 1.0;
            if failures > restart && !self.decisions.is_empty() {
                (failures, restart) = (0.0, restart * RESTART_GROWTH);
                self.domains.undo(self.decisions[0].mark);
                self.decisions.clear();
                self.lessons.weights.iter_mut().flatten().for_each(|weight| *weight *= KEPT_WEIGHT);
            } else {
                self.domains.undo(mark);
                self.domains.restrict(spot, !Bits::run(host));
            }
        }
    }

    /// Tells whether a solution is still conceivable.
    fn propagate(&mut self) -> bool {
        let Self { domains, matchings, .. } = self;
        while domains.settle() && matchings.iter_mut().all(|matching| matching.repair(domains)) {
            if !matchings.iter_mut().any(|matching| matching.reserve(domains)) {
                return true;
            }
        }
        false
    }

    /// Among the nodes with a choice of hosts. Leaves come last.
    fn hardest_node(&mut self) -> Option<Spot> {
        let mut best = (0.0, None);
        for (side, own) in self.domains.sides.iter().enumerate() {
            self.domains.steps += 2 * own.shape.n_leaves;
            for node in own.shape.inner() {
                let hosts = own.domains[node].hosts;
                let size = (BASE_DEMAND + own.demands[node]) as f32;
                let score = size * (1.0 + self.lessons.weights[side][node]) / hosts as f32;
                if hosts > 1 && score > best.0 {
                    best = (score, Some(Spot { side, node }));
                }
            }
        }
        best.1.or_else(|| self.undecided_leaf())
    }

    fn undecided_leaf(&self) -> Option<Spot> {
        // Leaves are taken in order, so the search resumes after the last.
        let is_leaf = |spot: &Spot| spot.node < self.domains.sides[spot.side].shape.n_leaves;
        let last = self.decisions.last().map(|decision| decision.spot).filter(is_leaf);
        let start = last.unwrap_or(Spot { side: 0, node: 0 });
        let n_leaves = |side: usize| self.domains.sides[side].shape.n_leaves;
        let stretches = [
            (start.side, start.node..n_leaves(start.side)),
            (1 - start.side, 0..n_leaves(1 - start.side)),
            (start.side, 0..start.node),
        ];
        for (side, leaves) in stretches {
            for node in leaves {
                if self.domains.hosts(Spot { side, node }).len() > 1 {
                    return Some(Spot { side, node });
                }
            }
        }
        None
    }

    /// The host with which the matchings already pair most of the node's leaves.
    fn best_host(&mut self, spot: Spot) -> Range<usize> {
        let leaves = &self.domains.sides[spot.side].shape.nodes[spot.node].leaves;
        let (own, other) = (&self.matchings[spot.side], &self.matchings[1 - spot.side]);
        let mut matched = Bits::<W>::NONE;
        own.partners_of(leaves).iter().for_each(|&partner| matched.insert(partner));
        let mut best = (-1.0, 0..0);
        self.domains.hosts(spot).for_each(|last| {
            let host = self.domains.host(spot, last);
            let back = other.partners_of(&host).iter().filter(|leaf| leaves.contains(leaf));
            let votes = (matched & Bits::run(host.clone())).len() + back.count();
            let score = votes as f32 + self.lessons.random.f32();
            if score > best.0 {
                best = (score, host);
            }
        });
        best.1
    }

    /// Once every node has one host, all remaining pairs can live together.
    fn solution(&mut self) -> Vec<Pair> {
        let mut pairs = Vec::new();
        for (side, matching) in self.matchings.iter().enumerate() {
            for (node, favourite) in self.lessons.favourites[side].iter_mut().enumerate() {
                *favourite = matching.partners_of(&(node..node + 1))[0];
                let partners = self.domains.partners(Spot { side, node });
                let other = partners.first().filter(|_| !partners.contains(*favourite));
                let mut pair = [node as u32, other.unwrap_or(*favourite) as u32];
                pair.swap(0, side);
                pairs.push(pair);
            }
        }
        pairs
    }
}
