//! The least distortion between two trees, without their matrices.
//!
//! Bounds come first, in near-linear time. Probes then work on the [`top`]s of the trees, taking in
//! more of them only while that can change the answer.

mod align;
mod chain;
mod collapse;
mod guess;
mod ladder;
mod lanes;
mod place;
mod share;
mod split;
#[cfg(test)]
mod tests;
mod top;

pub use chain::{distortion, row};
pub use collapse::collapse_distance;

use self::align::align;
use self::chain::Chain;
use self::ladder::{Climber, Ladder};
use super::narrow::{Distances, narrow};
use super::probe::{Effort, Witness};
use super::{Bracket, Pair, Pairing, Space};
use crate::Result;
use crate::dendrogram::Dendrogram;
use crate::runtime::Job;

/// The band of an alignment of the whole trees. One of their tops gets as many cells in all.
const BAND: usize = 8;
/// The least band when there is time. Wider gains little (benches/suites/gh.py, single linkage).
const WIDE_BAND: usize = 64;

/// `lower` is a known bound, and `hint` a correspondence that is worth trying.
pub fn solve(
    trees: [&Dendrogram; 2],
    spaces: [&Space; 2],
    lower: f64,
    hint: Option<Vec<Pair>>,
    effort: Effort,
    job: &Job,
) -> Result<Bracket> {
    let pairing = spaces[0].pairing();
    let mut bracket = Bracket { lower, ..Bracket::default() };
    if let Some(pairs) = hint {
        bracket.offer(Witness { distortion: distortion(trees, &pairs), pairs });
    }
    job.check()?;
    if bracket.is_exact() {
        return Ok(bracket);
    }
    let chains = trees.map(Chain::new);
    let gaps = chains.each_ref().map(|chain| &chain.gaps[..]);
    let follow = |path: Vec<Pair>| {
        let leaves_at = |at: Pair| [0, 1].map(|side| chains[side].leaves[at[side] as usize]);
        let pairs: Vec<Pair> = path.into_iter().map(leaves_at).collect();
        Witness { distortion: distortion(trees, &pairs), pairs }
    };
    let path = match pairing {
        Pairing::Correspondence => align(gaps, BAND, Effort { deadline: None, ..effort }, job)?,
        Pairing::Bijection => Some((0..chains[0].len() as u32).map(|at| [at, at]).collect()),
    };
    bracket.offer(follow(path.expect("the first alignment has no deadline")));
    job.check()?;

    let leaves = chains[0].len() + chains[1].len();
    let ladder = Ladder::new(chains.each_ref(), spaces.map(Space::heights), pairing);
    // A wider band can be afforded on a top, and loses nothing if the cut is low enough.
    if !bracket.is_exact() && !effort.is_late() && pairing == Pairing::Correspondence {
        let witness = match ladder.partial_tops_below(lower.midpoint(bracket.upper)) {
            Some(tops) => {
                let [a, b] = tops.gap_heights();
                let band = WIDE_BAND.max(BAND * leaves / tops.len());
                align([&a, &b], band, effort, job)?.map(|path| tops.lift(&path))
            }
            None => align(gaps, WIDE_BAND, effort, job)?.map(follow),
        };
        witness.into_iter().for_each(|witness| bracket.offer(witness));
    }
    // Placing every node once takes quadratic time (benches/suites/gh.py, single-linkage trees).
    let allowance =
        100_000 + 200 * leaves + 150 * leaves.min(800).pow(2) + 10 * leaves.min(5000).pow(2);
    let distances = Distances(Some(spaces.map(Space::distinct_heights)));
    narrow(bracket, Climber::new(&ladder, 0), &distances, allowance, effort, job)
}
