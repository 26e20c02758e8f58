//! Answering a probe on ever larger [`Tops`], by whichever of two searches has been doing better.
//!
//! The [`Splitter`] is quick where ε is loose, and takes any size. The [`Placer`] is far stronger
//! where it is tight, above all when it starts from a solution of the other.

use std::sync::OnceLock;

use super::chain::Chain;
use super::place::Placer;
use super::split::Splitter;
use super::top::Tops;
use crate::gh::probe::{Attempt, Engine, Halt, Probe, Witness};
use crate::gh::{Pair, Pairing};

/// The smallest top has this many leaves of a tree; each next has four times as many.
const FIRST_TOP: usize = 16;
/// Tops smaller than this are only searched if they are cut below ε.
const LARGE_TOP: usize = 256;
/// The limits on the splitter's part of a probe (benches/suites/gh.py, single-linkage trees).
const LEAST_SHARE: f32 = 0.04;
const MOST_SHARE: f32 = 0.2;

/// Tops are made when first needed. The last is the whole.
pub struct Ladder<'a> {
    chains: [&'a Chain<'a>; 2],
    floor: f64,
    cuts: Vec<f64>,
    tops: Vec<OnceLock<Tops<'a>>>,
}

impl<'a> Ladder<'a> {
    /// `heights` holds each tree's gaps, descending.
    pub fn new(chains: [&'a Chain<'a>; 2], heights: [&[f64]; 2], pairing: Pairing) -> Self {
        let floor = pairing.self_distance();
        let mut cuts = Vec::new();
        let mut kept = FIRST_TOP;
        // Collapsing keeps no count of leaves, which a bijection needs.
        let most = heights[0].len().max(heights[1].len());
        while pairing == Pairing::Correspondence && 2 * kept < most {
            let [a, b] = heights.map(|heights| heights.get(kept - 1).copied().unwrap_or(0.0));
            cuts.push(a.max(b));
            kept *= 4;
        }
        cuts.push(floor);
        cuts.dedup();
        Self { chains, floor, tops: cuts.iter().map(|_| OnceLock::new()).collect(), cuts }
    }

    fn tops(&self, rung: usize) -> &Tops<'a> {
        self.tops[rung].get_or_init(|| Tops::new(self.chains, self.cuts[rung]))
    }

    /// The smallest tops that are cut below `height`, unless only the whole trees are.
    pub fn partial_tops_below(&self, height: f64) -> Option<&Tops<'a>> {
        self.cuts.iter().position(|&cut| self.floor < cut && cut < height).map(|at| self.tops(at))
    }
}

pub struct Climber<'a> {
    ladder: &'a Ladder<'a>,
    /// For each rung, searches with the leaves on the floor, and with them raised to the cut.
    rungs: Vec<[Searches; 2]>,
    seed: u64,
}

impl<'a> Climber<'a> {
    pub fn new(ladder: &'a Ladder<'a>, seed: u64) -> Self {
        Self { ladder, rungs: Vec::new(), seed }
    }
}

impl Engine for Climber<'_> {
    fn decide(&mut self, probe: &mut Probe) -> Attempt<Option<Witness>> {
        let floor = self.ladder.floor;
        for (rung, &cut) in self.ladder.cuts.iter().enumerate() {
            let tops = self.ladder.tops(rung);
            probe.spend(10 * tops.len())?;
            if self.rungs.len() == rung {
                self.rungs.push([0, 1].map(|_| Searches::new(tops, self.seed)));
            }
            let [grounded, raised] = &mut self.rungs[rung];
            if cut == floor {
                return Ok(grounded.decide(tops, floor, probe)?.map(|pairs| tops.lift(&pairs)));
            }
            let can_lift = cut <= probe.epsilon;
            if !can_lift && tops.len() < LARGE_TOP {
                continue;
            }
            // A search that is stuck on one rung must not starve the others.
            let ground = |probe: &mut Probe| grounded.decide(tops, floor, probe);
            if can_lift && let Some(Some(pairs)) = probe.within(probe.left() / 2, ground)? {
                return Ok(Some(tops.lift(&pairs)));
            }
            let raise = |probe: &mut Probe| raised.decide(tops, cut, probe);
            if let Some(None) = probe.within(probe.left() / 4, raise)? {
                return Ok(None);
            }
        }
        Err(Halt::Spent)
    }

    fn fork(&self, seed: u64) -> Self {
        Self::new(self.ladder, seed)
    }
}

struct Searches {
    splitter: Splitter,
    placer: Option<Placer>,
    /// The splitter's part of the next probe.
    share: f32,
}

impl Searches {
    fn new(tops: &Tops, seed: u64) -> Self {
        Self { splitter: Splitter::new(seed), placer: Placer::new(tops, seed), share: MOST_SHARE }
    }

    fn decide(&mut self, tops: &Tops, floor: f64, probe: &mut Probe) -> Attempt<Option<Vec<Pair>>> {
        let reach = tops.reach(probe.epsilon, floor);
        let mut split = |probe: &mut Probe| self.splitter.decide(tops, &reach, probe);
        let Some(placer) = &mut self.placer else { return split(probe) };
        let Some(answer) = probe.within((probe.left() as f32 * self.share) as usize, split)? else {
            let answer = placer.decide(&reach, probe)?;
            self.share = (self.share / 2.0).max(LEAST_SHARE);
            return Ok(answer);
        };
        if let Some(pairs) = &answer {
            placer.imitate(pairs);
            self.share = (self.share * 2.0).min(MOST_SHARE);
        }
        Ok(answer)
    }
}
