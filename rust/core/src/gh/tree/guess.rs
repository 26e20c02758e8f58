//! Guessing a good share by hill climbing.
//!
//! A half and its share are easiest to match when they have as many clusters at every level. What
//! cannot be evened out is best spread in proportion to the halves' sizes. The cost of a share is
//! its squared distance from that ideal, with each level scaled by the slack that ε leaves there.

use super::share::{Counts, LANES, clusters};
use super::top::Level;

pub type Profile = [f32; LANES];

/// The scale on which blocks and shares are measured in one comparison.
pub struct Ideal {
    levels: [Level; LANES],
    scales: Profile,
    pub target: Profile,
}

impl Ideal {
    /// `sorted` holds the gaps of the tree that is split, ascending, and `other` the other's.
    #[inline(always)]
    pub fn new(
        first_half: &[Level],
        sorted: &[Level],
        other: &[Level],
        reach: &[Level],
        k: &[f32],
    ) -> Self {
        let levels: [Level; LANES] =
            std::array::from_fn(|lane| sorted[lane * (sorted.len() - 1) / (LANES - 1)]);
        let own = clusters(sorted.iter().copied(), &levels);
        let fewest = clusters(sorted.iter().map(|&gap| reach[gap as usize]), &levels);
        let most = clusters(sorted.iter().copied(), &levels.map(|level| reach[level as usize]));
        let (first, others) = (
            clusters(first_half.iter().copied(), &levels),
            clusters(other.iter().copied(), &levels),
        );
        let mut ideal = Self { levels, scales: [0.0; LANES], target: [0.0; LANES] };
        let part = (first_half.len() + 1) as f32 / (sorted.len() + 1) as f32;
        for lane in 0..LANES {
            let slack = (most[lane] - fewest[lane] + 1) as f32;
            ideal.scales[lane] = if k[0] == 0. {
                1.
            } else if k[0] == 1. {
                slack.sqrt().recip()
            } else if k[0] == 2. {
                (own[lane] as f32).sqrt().recip()
            } else {
                (own[lane] as f32).recip()
            };
            let surplus = (others[lane] - own[lane]) as f32 * part * k[1];
            ideal.target[lane] = (first[lane] as f32 + surplus) * ideal.scales[lane];
        }
        ideal
    }

    /// A block counts as a cluster of its own up to the level at which it meets another.
    #[inline(always)]
    pub fn profile(&self, inside: &[Level], attachment: Level) -> Profile {
        let counts = clusters(inside.iter().copied().chain([attachment]), &self.levels);
        std::array::from_fn(|lane| (counts[lane] - 1) as f32 * self.scales[lane])
    }
}

/// How far a share is from the ideal, and from its limits.
#[derive(Clone, Copy)]
pub struct Misfit {
    pub residual: Profile,
    pub counts: Counts,
}

impl Misfit {
    #[inline(always)]
    pub fn moved(mut self, profile: &Profile, counts: &Counts, times: i32) -> Self {
        for lane in 0..LANES {
            self.residual[lane] -= times as f32 * profile[lane];
            self.counts[lane] += times * counts[lane];
        }
        self
    }

    #[inline(always)]
    pub fn cost(&self, least: &Counts, most: &Counts, penalty: f32) -> f32 {
        let mut terms: Profile = std::array::from_fn(|lane| {
            let excess =
                (least[lane] - self.counts[lane]).max(self.counts[lane] - most[lane]).max(0);
            self.residual[lane] * self.residual[lane] + penalty * excess as f32
        });
        for width in [8, 4, 2, 1] {
            for lane in 0..width {
                terms[lane] += terms[lane + width];
            }
        }
        terms[0]
    }
}
