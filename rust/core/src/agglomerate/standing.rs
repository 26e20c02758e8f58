//! The order in which `ties="break"` takes tied pairs.
//!
//! Identical points come first; then the pair whose greater cluster is least, where clusters compare
//! by size and then by their lowest rank. Small before large keeps a run of ties balanced. It also
//! means that a merge only makes pairs whose turn is later than its own.

use crate::merges::{Merges, NO_PARENT, Node};
use crate::ties::Ranks;

const MIXED: u32 = u32::MAX;

/// What a cluster is compared by.
#[derive(Clone, Copy)]
pub struct Standing {
    pub size: u32,
    pub lowest_rank: u32,
    /// The class of identical points that all its members are in, or `MIXED`.
    pub twin: u32,
}

/// The place of a pair among those that tie.
pub type Turn = u128;

#[inline]
fn turn(are_twins: bool, greater: u64, lesser: u64) -> Turn {
    Turn::from(!are_twins) << 127 | Turn::from(greater) << 64 | Turn::from(lesser)
}

impl Standing {
    /// One for each node.
    pub fn all(ranks: &Ranks, size: impl Fn(Node) -> u32, merges: &Merges) -> Vec<Self> {
        let leaves = (0..).zip(ranks.rank.iter().zip(&ranks.twin));
        let leaf =
            |(leaf, (&lowest_rank, &twin))| Some(Self { size: size(leaf), lowest_rank, twin });
        let mut all: Vec<Option<Self>> = leaves.map(leaf).collect();
        all.resize(merges.parents().len(), None);
        for (node, &parent) in merges.parents().iter().enumerate() {
            if let (Some(child), true) = (all[node], parent != NO_PARENT) {
                let parent = &mut all[parent as usize];
                *parent = Some(parent.map_or(child, |sibling| sibling.joined(child)));
            }
        }
        all.into_iter().flatten().collect()
    }

    #[inline]
    fn key(self) -> u64 {
        u64::from(self.size) << 32 | u64::from(self.lowest_rank)
    }

    pub fn joined(self, other: Self) -> Self {
        Self {
            size: self.size + other.size,
            lowest_rank: self.lowest_rank.min(other.lowest_rank),
            twin: if self.twin == other.twin { self.twin } else { MIXED },
        }
    }

    #[inline]
    pub fn turn_with(self, other: Self) -> Turn {
        let are_twins = self.twin == other.twin && self.twin != MIXED;
        turn(are_twins, self.key().max(other.key()), self.key().min(other.key()))
    }

    /// A lower bound on the turns of its pairs of this value.
    pub fn earliest_turn(self, value: f64) -> Turn {
        turn(value == 0.0 && self.twin != MIXED, self.key(), 0)
    }
}
