//! The tops of two trees: what is left when every cluster up to one height becomes a leaf.
//!
//! Tops bound the whole from both sides. With their leaves raised to the cut they are no further
//! apart than the trees; and a correspondence between them extends to the trees, with no more
//! distortion than it had or than the height of the cut. Heights are replaced by their ranks.

use super::chain::{Chain, distortion};
use crate::gh::Pair;
use crate::gh::probe::Witness;

/// An index into [`Tops::heights`]. Level 0 is that of the leaves.
pub type Level = u32;

pub struct Tops<'a> {
    chains: [&'a Chain<'a>; 2],
    /// Where each leaf of a top starts in its chain.
    starts: [Vec<u32>; 2],
    /// The distinct heights above the cut, ascending, after a place for the leaves.
    heights: Vec<f64>,
    /// As in a chain.
    pub gaps: [Vec<Level>; 2],
}

impl<'a> Tops<'a> {
    pub fn new(chains: [&'a Chain<'a>; 2], cut: f64) -> Self {
        let starts = chains.map(|chain| chain.cluster_starts(cut));
        let mut gaps = starts.each_ref().map(|starts| vec![0; starts.len()]);
        let mut sorted = Vec::new();
        for side in 0..2 {
            let places = starts[side].iter().enumerate().skip(1);
            sorted.extend(places.map(|(leaf, &start)| {
                (chains[side].gaps[start as usize].to_bits(), side as u32, leaf as u32)
            }));
        }
        sorted.sort_unstable_by_key(|&(bits, ..)| bits);
        let mut heights = vec![cut];
        for tied in sorted.chunk_by(|a, b| a.0 == b.0) {
            for &(_, side, leaf) in tied {
                gaps[side as usize][leaf as usize] = heights.len() as Level;
            }
            heights.push(f64::from_bits(tied[0].0));
        }
        Self { chains, starts, heights, gaps }
    }

    pub fn len(&self) -> usize {
        self.gaps[0].len() + self.gaps[1].len()
    }

    /// For each level, the lowest one that is within `epsilon` of it, with the leaves at `floor`.
    pub fn reach(&self, epsilon: f64, floor: f64) -> Vec<Level> {
        let height = |level: usize| if level == 0 { floor } else { self.heights[level] };
        let mut lowest = 0;
        let reach = (0..self.heights.len()).map(|level| {
            while height(level) - height(lowest) > epsilon {
                lowest += 1;
            }
            lowest as Level
        });
        reach.collect()
    }

    pub fn gap_heights(&self) -> [Vec<f64>; 2] {
        let height = |&level: &Level| if level == 0 { 0.0 } else { self.heights[level as usize] };
        self.gaps.each_ref().map(|gaps| gaps.iter().map(height).collect())
    }

    /// Extends a correspondence between the tops: a cluster's leaves share a partner of its first.
    pub fn lift(&self, top_pairs: &[Pair]) -> Witness {
        let first_leaves = |pair: &Pair| {
            [0, 1].map(|side| {
                self.chains[side].leaves[self.starts[side][pair[side] as usize] as usize]
            })
        };
        let mut pairs: Vec<Pair> = top_pairs.iter().map(first_leaves).collect();
        for (side, (starts, chain)) in self.starts.iter().zip(self.chains).enumerate() {
            let mut models = vec![0; starts.len()];
            (0..).zip(top_pairs).for_each(|(at, pair)| models[pair[side] as usize] = at);
            let ends = starts[1..].iter().map(|&end| end as usize).chain([chain.len()]);
            for ((&start, end), model) in starts.iter().zip(ends).zip(models) {
                let mut pair = pairs[model];
                for &leaf in &chain.leaves[start as usize + 1..end] {
                    pair[side] = leaf;
                    pairs.push(pair);
                }
            }
        }
        Witness { distortion: distortion(self.chains.map(|chain| chain.tree), &pairs), pairs }
    }
}
