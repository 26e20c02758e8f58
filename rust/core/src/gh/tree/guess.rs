//! Guessing a good share by hill climbing.
//!
//! A half and its share are easiest to match when they have as many clusters at every level. What
//! cannot be evened out is best spread in proportion to the halves' sizes. The cost of a share is
//! its squared distance from that ideal, with each level scaled by the slack that ε leaves there.

use super::lanes::{Counts, LANES, Levels, clusters, each_lane};
use super::share::Block;
use super::top::Level;

/// These were tuned on benches/suites/gh.py, single-linkage trees. The cost of each cluster by
/// which a share breaks its limits:
const PENALTY: f32 = 10.0;
const SWEEPS: usize = 3;
/// A block in the share is tried in exchange for this many outside it.
const EXCHANGES: usize = 32;

pub type Profile = [f32; LANES];

/// The scale on which blocks and shares are measured in one comparison.
pub struct Ideal {
    levels: Levels,
    scales: Profile,
    pub target: Profile,
}

impl Ideal {
    /// `sorted` holds the gaps of the tree that is split, ascending, and `other` the other's.
    #[inline(always)]
    pub fn new(first_half: &[Level], sorted: &[Level], other: &[Level], reach: &[Level]) -> Self {
        let levels = each_lane(|lane| sorted[lane * (sorted.len() - 1) / (LANES - 1)]);
        let fewest = clusters(sorted, |gap| reach[gap as usize], &levels);
        let most = clusters(sorted, |gap| gap, &each_lane(|lane| reach[levels[lane] as usize]));
        let scales = each_lane(|lane| ((most[lane] - fewest[lane] + 1) as f32).sqrt().recip());
        let first = clusters(first_half, |gap| gap, &levels);
        let (own, others) =
            (clusters(sorted, |gap| gap, &levels), clusters(other, |gap| gap, &levels));
        let part = (first_half.len() + 1) as f32 / (sorted.len() + 1) as f32;
        let target = each_lane(|lane| {
            (first[lane] as f32 + (others[lane] - own[lane]) as f32 * part) * scales[lane]
        });
        Self { levels, scales, target }
    }

    /// A block counts as a cluster of its own up to the level at which it meets another.
    #[inline(always)]
    pub fn profile(&self, inside: &[Level], attachment: Level) -> Profile {
        let counts = clusters(inside, |gap| gap, &self.levels);
        each_lane(|lane| {
            (counts[lane] - i32::from(attachment < self.levels[lane])) as f32 * self.scales[lane]
        })
    }
}

/// What the first half's share must be, and should be.
#[derive(Default)]
pub struct Goal {
    pub least: Counts,
    pub most: Counts,
    pub target: Profile,
}

#[derive(Clone, Copy)]
struct Share {
    profile: Profile,
    counts: Counts,
}

impl Share {
    /// The share after the block changes halves.
    #[inline(always)]
    fn flipped(mut self, block: &Block) -> Self {
        let times = 2 * block.guess as i32 - 1;
        for lane in 0..LANES {
            self.profile[lane] += times as f32 * block.profile[lane];
            self.counts[lane] += times * block.counts[lane];
        }
        self
    }
}

impl Goal {
    #[inline(always)]
    fn cost(&self, share: Share) -> f32 {
        let mut terms = each_lane(|lane| {
            let count = share.counts[lane];
            let excess = (self.least[lane] - count).max(count - self.most[lane]).max(0);
            (share.profile[lane] - self.target[lane]).powi(2) + PENALTY * excess as f32
        });
        for width in [8, 4, 2, 1] {
            for lane in 0..width {
                terms[lane] += terms[lane + width];
            }
        }
        terms[0]
    }

    /// Sets each block's `guess`. Those not in `movable` go to the first half. Returns the cost.
    #[inline(always)]
    pub fn climb(&self, pool: &mut [Block], movable: &[usize], steps: &mut usize) -> f32 {
        let mut share = Share { profile: [0.0; LANES], counts: [0; LANES] };
        pool.iter_mut().for_each(|block| block.guess = 0);
        movable.iter().for_each(|&at| pool[at].guess = 1);
        for block in pool.iter_mut().filter(|block| block.guess == 0) {
            block.guess = 1;
            (share, block.guess) = (share.flipped(block), 0);
        }
        let mut cost = self.cost(share);
        for sweep in 0..SWEEPS.min(pool.len()) {
            let before = cost;
            for (turn, &at) in movable.iter().enumerate() {
                let alone = share.flipped(&pool[at]);
                let mut best = (self.cost(alone), alone, None);
                let exchanges = if sweep > 0 && pool[at].guess == 0 { EXCHANGES } else { 0 };
                for &other in movable.iter().cycle().skip(turn).take(exchanges.min(movable.len())) {
                    if pool[other].guess == 1 {
                        let both = alone.flipped(&pool[other]);
                        let cost = self.cost(both);
                        if cost < best.0 {
                            best = (cost, both, Some(other));
                        }
                    }
                }
                *steps += 8 + 4 * exchanges.min(movable.len());
                if best.0 < cost {
                    (cost, share) = (best.0, best.1);
                    [at].into_iter().chain(best.2).for_each(|at| pool[at].guess ^= 1);
                }
            }
            if cost == before {
                break;
            }
        }
        cost
    }
}
