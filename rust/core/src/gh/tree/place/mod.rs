//! Deciding ε between two small trees by placing their nodes in hosts, the largest first.
//!
//! Single-linkage trees are tight packing problems, and what makes one fail is usually a large
//! cluster low down. Splitting from the top meets it only after settling every small cluster above
//! it, in every way. This search starts wherever failures have been, and leaves small clusters to a
//! [`matching`] until the end. It takes O(n²) bits, so it is for tops of at most [`MAX_LEAVES`].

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
use crate::gh::probe::{Attempt, Probe};
use crate::gh::{Pair, knob};

pub const MAX_LEAVES: usize = 1024;

/// What lasts from one probe to the next.
#[derive(Clone)]
pub struct Placer {
    shapes: [Shape; 2],
    lessons: Lessons,
}

#[derive(Clone)]
struct Lessons {
    /// For each node, its share of the blame for failures.
    weights: [Vec<f32>; 2],
    /// For each leaf, its partner in the last solution.
    favourites: [Vec<usize>; 2],
    random: fastrand::Rng,
    k: [f32; 8],
}

impl Placer {
    /// `None` if a top is too large, or a single leaf.
    pub fn new(tops: &Tops, seed: u64) -> Option<Self> {
        if !tops.gaps.iter().all(|gaps| (2..=MAX_LEAVES).contains(&gaps.len())) {
            return None;
        }
        let shapes = tops.gaps.each_ref().map(|gaps| Shape::new(gaps));
        let weights = shapes.each_ref().map(|shape| vec![0.0; shape.nodes.len()]);
        let favourites = [0, 1].map(|side| {
            let (n, m) = (shapes[side].n_leaves, shapes[1 - side].n_leaves);
            (0..n).map(|leaf| leaf * m / n).collect()
        });
        let random = fastrand::Rng::with_seed(seed);
        let k = [
            knob("K0", 1.),
            knob("K1", 1.),
            knob("K2", 0.9),
            knob("K3", 30.),
            knob("K4", 1.),
            knob("K5", 1.),
            knob("K6", 1.),
            knob("K7", 1.2),
        ]
        .map(|k| k as f32);
        Some(Self { shapes, lessons: Lessons { weights, favourites, random, k } })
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
        let k = self.lessons.k;
        let (mut failures, mut restart) = (0, k[3]);
        loop {
            let outcome = self.propagate();
            probe.spend(std::mem::take(&mut self.domains.steps))?;
            let Err(culprit) = outcome else {
                let Some(spot) = self.hardest_node() else { return Ok(Some(self.solution())) };
                let host = self.best_host(spot);
                let mark = self.domains.checkpoint();
                self.domains.restrict(spot, Bits::run(host.clone()));
                self.decisions.push(Decision { spot, host, mark });
                continue;
            };
            let Some(Decision { spot, host, mark }) = self.decisions.pop() else { return Ok(None) };
            self.lessons.weights[spot.side][spot.node] += k[0];
            self.lessons.weights[culprit.side][culprit.node] += k[1];
            failures += 1;
            if k[0] == 1.001 {
                let d = |s: Spot| {
                    let o = &self.domains.sides[s.side];
                    format!(
                        "s{} {:?} lvl {} dem {}",
                        s.side,
                        o.shape.nodes[s.node].leaves,
                        o.shape.nodes[s.node].level,
                        o.demands[s.node]
                    )
                };
                eprintln!(
                    "depth {} {} host {host:?} culprit {}",
                    self.decisions.len(),
                    d(spot),
                    d(culprit)
                );
            } //TRACE
            if failures as f32 > restart && !self.decisions.is_empty() {
                (failures, restart) = (0, restart * k[7]);
                self.domains.undo(self.decisions[0].mark);
                self.decisions.clear();
                self.lessons.weights.iter_mut().flatten().for_each(|weight| *weight *= k[2]);
            } else {
                self.domains.undo(mark);
                self.domains.restrict(spot, !Bits::run(host));
            }
        }
    }

    fn propagate(&mut self) -> Result<(), Spot> {
        loop {
            self.domains.settle()?;
            for matching in &mut self.matchings {
                matching.repair(&mut self.domains)?;
            }
            if self.lessons.k[6] == 0.
                || !self.matchings.iter_mut().any(|matching| matching.reserve(&mut self.domains))
            {
                return Ok(());
            }
        }
    }

    fn hardest_node(&mut self) -> Option<Spot> {
        let k = self.lessons.k;
        let mut best = (0.0, None);
        for (side, own) in self.domains.sides.iter().enumerate() {
            self.domains.steps += own.shape.n_leaves;
            for node in own.shape.inner().filter(|&node| own.domains[node].hosts > 1) {
                let score = (own.demands[node] as f32).powf(k[4])
                    * (1.0 + self.lessons.weights[side][node])
                    / (own.domains[node].hosts as f32).powf(k[5]);
                if score > best.0 {
                    best = (score, Some(Spot { side, node }));
                }
            }
        }
        best.1.or_else(|| {
            let leaves = |side: usize| {
                (0..self.domains.sides[side].shape.n_leaves).map(move |node| Spot { side, node })
            };
            leaves(0).chain(leaves(1)).find(|&leaf| self.domains.hosts(leaf).len() > 1)
        })
    }

    /// The host in which the matchings already have most of the node's partners.
    fn best_host(&mut self, spot: Spot) -> Range<usize> {
        let leaves = &self.domains.sides[spot.side].shape.nodes[spot.node].leaves;
        let (own, other) = (&self.matchings[spot.side], &self.matchings[1 - spot.side]);
        let classes = |matching: &Matching<W>, leaves: &Range<usize>| {
            matching.classes_before[leaves.start + 1] - 1..matching.classes_before[leaves.end]
        };
        let mut matched = Bits::<W>::NONE;
        own.partners[classes(own, leaves)].iter().for_each(|&partner| matched.insert(partner));
        let mut best = (-1.0, 0..0);
        self.domains.hosts(spot).for_each(|last| {
            let host = self.domains.host(spot, last);
            let back =
                other.partners[classes(other, &host)].iter().filter(|at| leaves.contains(at));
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
                let partners = self.domains.partners(Spot { side, node });
                let matched = matching.partners[matching.classes_before[node + 1] - 1];
                let partner =
                    partners.first().filter(|_| !partners.contains(matched)).unwrap_or(matched);
                *favourite = matched;
                let mut pair = [node as u32, partner as u32];
                pair.swap(0, side);
                pairs.push(pair);
            }
        }
        pairs
    }
}
