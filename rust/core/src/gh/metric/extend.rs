//! Greedily extending some pairs to a whole correspondence.
//!
//! Each uncovered point takes the partner that adds the least distortion. A lower bound on every
//! partner's cost comes from a few pairs; the cheapest partner is then checked against all pairs,
//! and the worst of those joins the few. That takes O(n) a point, times a handful of rounds.

use super::lines::Line;
use super::square::Square;
use crate::gh::Pair;
use crate::gh::probe::{Attempt, Probe, Witness};

/// The first bounds come from this many pairs (benches/suites/gh.py, clouds).
const GUIDING_PAIRS: usize = 24;
/// Extending stops once this many points have found no partner (the same).
const MAX_STRANDED: usize = 3;

pub enum Extension {
    Whole(Witness),
    /// These points have no partner within ε.
    Stranded(Vec<Line>),
}

/// `seed` must have distortion at most ε.
#[inline(always)]
pub fn extend(spaces: [&Square; 2], seed: &[Pair], probe: &mut Probe) -> Attempt<Extension> {
    let mut growth = Growth {
        spaces,
        pairs: Vec::new(),
        is_covered: spaces.map(|space| vec![false; space.len()]),
        distortion: 0.0,
        bounds: Vec::new(),
    };
    for &pair in seed {
        probe.spend(growth.pairs.len())?;
        growth.push(pair, worst_gap(spaces, &growth.pairs, pair).0);
    }
    let mut stranded = Vec::new();
    for rank in 0..spaces[0].len().max(spaces[1].len()) {
        for (side, space) in spaces.iter().enumerate() {
            let Some(&point) = space.spread.get(rank) else { continue };
            let line = Line { side, point };
            if !growth.is_covered[side][point as usize] && !growth.cover(line, probe)? {
                stranded.push(line);
                if stranded.len() == MAX_STRANDED {
                    return Ok(Extension::Stranded(stranded));
                }
            }
        }
    }
    Ok(match stranded.is_empty() {
        true => Extension::Whole(Witness { pairs: growth.pairs, distortion: growth.distortion }),
        false => Extension::Stranded(stranded),
    })
}

struct Growth<'a> {
    spaces: [&'a Square; 2],
    pairs: Vec<Pair>,
    is_covered: [Vec<bool>; 2],
    distortion: f64,
    /// For each partner of the current point, the bits of a lower bound on its cost.
    bounds: Vec<u64>,
}

impl Growth<'_> {
    #[inline(always)]
    fn push(&mut self, pair: Pair, cost: f64) {
        self.pairs.push(pair);
        self.is_covered[0][pair[0] as usize] = true;
        self.is_covered[1][pair[1] as usize] = true;
        self.distortion = self.distortion.max(cost);
    }

    #[inline(always)]
    fn cover(&mut self, line: Line, probe: &mut Probe) -> Attempt<bool> {
        let (own, other) = (self.spaces[line.side], self.spaces[1 - line.side]);
        let eccentricity = own.eccentricities[line.point as usize];
        self.bounds.clear();
        self.bounds.resize(other.len(), 0);
        raise(&mut self.bounds, &other.eccentricities, eccentricity);
        let row = own.row(line.point);
        for pair in self.pairs.iter().take(GUIDING_PAIRS) {
            let centre = row[pair[line.side] as usize];
            raise(&mut self.bounds, other.row(pair[1 - line.side]), centre);
        }
        probe.spend(GUIDING_PAIRS * other.len() / 8)?;
        loop {
            probe.spend(self.pairs.len() + other.len() / 2)?;
            let least = self.bounds.iter().fold(u64::MAX, |least, &bound| least.min(bound));
            let bound = f64::from_bits(least);
            if bound > probe.epsilon {
                return Ok(false);
            }
            let partner = self.bounds.iter().position(|&bound| bound == least).unwrap_or(0);
            let pair = line.with(partner as u32);
            let (cost, worst) = worst_gap(self.spaces, &self.pairs, pair);
            if cost <= self.distortion.max(bound) {
                self.push(pair, cost);
                return Ok(true);
            }
            let centre = row[worst[line.side] as usize];
            raise(&mut self.bounds, other.row(worst[1 - line.side]), centre);
        }
    }
}

#[inline(always)]
fn raise(bounds: &mut [u64], distances: &[f64], centre: f64) {
    for (bound, distance) in bounds.iter_mut().zip(distances) {
        *bound = (*bound).max((distance - centre).abs().to_bits());
    }
}

/// The largest distortion between `pair` and one of `pairs`, and that one.
#[inline(always)]
pub fn worst_gap(spaces: [&Square; 2], pairs: &[Pair], pair: Pair) -> (f64, Pair) {
    let (a, b) = (spaces[0].row(pair[0]), spaces[1].row(pair[1]));
    let mut worst = (0, pair);
    for &other in pairs {
        let gap = (a[other[0] as usize] - b[other[1] as usize]).abs().to_bits();
        if gap > worst.0 {
            worst = (gap, other);
        }
    }
    (f64::from_bits(worst.0), worst.1)
}
