//! The least distortion between two trees, without their matrices.
//!
//! Bounds come first, in near-linear time. Probes then work on the [`top`]s of the trees, taking in
//! more of them only while that can change the answer.

mod align;
mod chain;
mod collapse;
mod guess;
mod place;
mod share;
mod split;
mod top;

use std::sync::OnceLock;

pub use chain::{distortion, row};
pub use collapse::collapse_distance;

use self::chain::Chain;
use self::place::Placer;
use self::split::Splitter;
use self::top::{Level, Tops};
use super::narrow::{Distances, narrow};
use super::probe::{Attempt, Effort, Engine, Halt, Probe, Witness};
use super::{Bracket, Pair, Pairing};
use crate::Result;
use crate::dendrogram::Dendrogram;
use crate::runtime::Job;

/// The smallest top has this many distinct heights of each tree; the next have four times as many.
const FIRST_TOP: usize = 256;
/// The cells of an alignment, for each leaf of the whole trees.
const ALIGNMENT_CELLS: usize = 6;
const MIN_BAND: usize = 8;

/// `distinct` holds each tree's distinct heights, ascending from 0, and `lower` is a known bound.
pub fn solve(
    trees: [&Dendrogram; 2],
    distinct: [&[f64]; 2],
    pairing: Pairing,
    lower: f64,
    hint: Option<Vec<Pair>>,
    effort: Effort,
    job: &Job,
) -> Result<Bracket> {
    let mut bracket = Bracket { lower, ..Bracket::default() };
    if let Some(pairs) = hint {
        bracket.offer(Witness { distortion: distortion(trees, &pairs), pairs });
    }
    let chains = trees.map(Chain::new);
    let chains = chains.each_ref();
    let leaves = chains[0].len() + chains[1].len();
    if !bracket.is_exact() {
        let path = match pairing {
            Pairing::Correspondence => {
                align::align(chains.map(|chain| &chain.gaps[..]), MIN_BAND, job)?
            }
            Pairing::Bijection => (0..chains[0].len() as u32).map(|at| [at, at]).collect(),
        };
        let leaves_at = |at: Pair| [0, 1].map(|side| chains[side].leaves[at[side] as usize]);
        let pairs: Vec<Pair> = path.into_iter().map(leaves_at).collect();
        bracket.offer(Witness { distortion: distortion(trees, &pairs), pairs });
    }
    let ladder = Ladder::new(chains, distinct, pairing);
    if pairing == Pairing::Correspondence && leaves > 2 * FIRST_TOP {
        // A wider band can be afforded on a top, and loses nothing if its cut is low enough.
        let highest = ladder.cuts.iter().position(|&cut| cut < lower.midpoint(bracket.upper));
        if let Some(rung) = highest.filter(|_| !bracket.is_exact() && !effort.is_late()) {
            let tops = ladder.tops(rung);
            let band = (2 * ALIGNMENT_CELLS * leaves / tops.len()).max(MIN_BAND);
            let [a, b] = tops.gap_heights();
            bracket.offer(tops.lift(&align::align([&a, &b], band, job)?));
        }
    }
    let engine = Climber { ladder: &ladder, searches: Vec::new(), seed: 0 };
    narrow(
        bracket,
        engine,
        &Distances(Some(distinct)),
        100_000 + 200 * leaves + 3_000 * leaves.min(1000),
        effort,
        job,
    )
}

/// Ever larger tops, made when first needed. The last is the whole.
struct Ladder<'a> {
    chains: [&'a Chain<'a>; 2],
    floor: f64,
    cuts: Vec<f64>,
    tops: Vec<OnceLock<Tops<'a>>>,
}

impl<'a> Ladder<'a> {
    fn new(chains: [&'a Chain<'a>; 2], distinct: [&[f64]; 2], pairing: Pairing) -> Self {
        let floor = pairing.self_distance();
        let mut cuts = Vec::new();
        let mut kept = FIRST_TOP;
        while pairing == Pairing::Correspondence
            && 2 * kept < distinct[0].len().max(distinct[1].len())
        {
            let [a, b] = distinct.map(|heights| heights[heights.len().saturating_sub(kept)]);
            cuts.push(a.max(b));
            kept *= 4;
        }
        cuts.push(floor);
        Self { chains, floor, tops: cuts.iter().map(|_| OnceLock::new()).collect(), cuts }
    }

    fn tops(&self, rung: usize) -> &Tops<'a> {
        self.tops[rung].get_or_init(|| Tops::new(self.chains, self.cuts[rung]))
    }
}

struct Searches {
    splitter: Splitter,
    placer: Option<Placer>,
}

impl Searches {
    fn new(tops: &Tops, seed: u64) -> Self {
        Self { splitter: Splitter::new(seed), placer: Placer::new(tops, seed) }
    }

    fn decide(
        &mut self,
        tops: &Tops,
        reach: &[Level],
        probe: &mut Probe,
    ) -> Attempt<Option<Vec<Pair>>> {
        let Some(placer) = &mut self.placer else {
            return self.splitter.decide(tops, reach, probe);
        };
        match probe
            .within((probe.left() as f64 * crate::gh::knob("SPLIT", 0.5)) as usize, |probe| {
                self.splitter.decide(tops, reach, probe)
            })? {
            Some(answer) => Ok(answer),
            None => placer.decide(reach, probe),
        }
    }
}

struct Climber<'a> {
    ladder: &'a Ladder<'a>,
    /// For each rung, one search with the leaves on the floor and one with them raised to the cut.
    searches: Vec<[Searches; 2]>,
    seed: u64,
}

impl Engine for Climber<'_> {
    fn decide(&mut self, probe: &mut Probe) -> Attempt<Option<Witness>> {
        let floor = self.ladder.floor;
        for (rung, &cut) in self.ladder.cuts.iter().enumerate() {
            let tops = self.ladder.tops(rung);
            if self.searches.len() == rung {
                self.searches.push([0, 1].map(|_| Searches::new(tops, self.seed)));
            }
            let [grounded, raised] = &mut self.searches[rung];
            let search = |searches: &mut Searches, floor, probe: &mut Probe| {
                searches.decide(tops, &tops.reach(probe.epsilon, floor), probe)
            };
            if cut == floor {
                return Ok(search(grounded, floor, probe)?.map(|pairs| tops.lift(&pairs)));
            }
            // A search that is stuck on one rung must not starve the others.
            if let Some(None) =
                probe.within(probe.left() / 4, |probe| search(raised, cut, probe))?
            {
                return Ok(None);
            }
            if cut <= probe.epsilon {
                let found =
                    probe.within(probe.left() / 2, |probe| search(grounded, floor, probe))?;
                if let Some(Some(pairs)) = found {
                    return Ok(Some(tops.lift(&pairs)));
                }
            }
        }
        Err(Halt::Spent)
    }

    fn fork(&self, seed: u64) -> Self {
        Self { ladder: self.ladder, searches: Vec::new(), seed }
    }
}
