//! Whether the tree will be quicker than comparing all pairs in tiles.
//!
//! Costs are nanoseconds for one leaf against another, fitted on Gaussians and blobs of 300 to
//! 50,000 points in 3 to 24 dimensions. The verdict depends on the rows alone.

use super::cloud::View;
use super::neighbours::Finder;
use crate::Result;
use crate::runtime::Job;
use crate::space::kd::{LANES, Norm, Rows};
use crate::space::points::terms::Term;

const TRIAL_LEAVES: usize = 12;
/// What a search scans on a line, the best case.
const FEWEST_SCANS: usize = 3;
/// Joining separate clusters takes, for each axis, as many scans again as the lists did, up to
/// this.
const FAR_SCANS: usize = 32;
/// What the tiles spend on a leaf's points besides their distances.
const TILE_UPKEEP: f64 = 11_000.0;

#[derive(Clone, Copy)]
pub(super) struct Trial {
    n_leaves: usize,
    d: usize,
    /// Tiles filter squared distances in float32.
    is_filtered: bool,
}

impl Trial {
    pub fn new(rows: Rows, norm: Norm) -> Self {
        let is_filtered = matches!(norm, Norm::Euclidean | Norm::SqEuclidean);
        Self { n_leaves: rows.count().div_ceil(LANES), d: rows.d, is_filtered }
    }

    /// Whether the tree wins if each leaf's lists take this many scans.
    fn wins_with(self, scans: usize) -> bool {
        let d = self.d as f64;
        let scans = (scans + self.d * scans.min(FAR_SCANS)).min(self.n_leaves);
        let tile = if self.is_filtered { 20.0 + 0.8 * d } else { 35.0 + 2.2 * d };
        scans as f64 * (25.0 + 4.2 * d) < self.n_leaves as f64 * tile + TILE_UPKEEP
    }

    /// Whether the tree is worth building, to try it.
    pub fn has_a_chance(self) -> bool {
        self.n_leaves > 1 && self.wins_with(FEWEST_SCANS * self.d.isqrt())
    }

    /// Makes the lists of a few leaves, spread over the tree, and counts the scans.
    pub fn is_won(self, view: View<impl Term>, job: &Job) -> Result<bool> {
        let n_leaves = view.tree.n_leaves();
        let trials = TRIAL_LEAVES.min(n_leaves.div_ceil(32));
        let mut finder = Finder::new();
        for trial in 0..trials {
            job.check()?;
            finder.shortlists_of(&view, (2 * trial + 1) * n_leaves / (2 * trials));
        }
        Ok(self.wins_with(finder.scanned / trials))
    }
}
