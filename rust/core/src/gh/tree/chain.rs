//! A tree as its leaves in order and the heights between neighbours.
//!
//! The distance between two leaves is the largest gap between them. Clusters are runs, and any
//! subset of the leaves is again a chain, which is what the search needs.

use crate::dendrogram::Dendrogram;
use crate::gh::Pair;
use crate::runtime::parallel;

/// Fewer pairs than this are not worth a second thread.
const THREADED_PAIRS: usize = 1 << 14;

pub struct Chain<'a> {
    pub tree: &'a Dendrogram,
    pub leaves: &'a [u32],
    /// `gaps[i]` lies between `leaves[i - 1]` and `leaves[i]`; `gaps[0]` is 0.
    pub gaps: Vec<f64>,
}

impl<'a> Chain<'a> {
    pub fn new(tree: &'a Dendrogram) -> Self {
        let gaps = tree.gaps().iter().map(|&node| tree.heights()[node as usize]);
        Self { tree, leaves: tree.leaf_order(), gaps: std::iter::once(0.0).chain(gaps).collect() }
    }

    pub fn len(&self) -> usize {
        self.leaves.len()
    }

    /// The positions at which clusters start, when the tree is cut at `height`.
    pub fn cluster_starts(&self, height: f64) -> Vec<u32> {
        (0..self.len() as u32).filter(|&at| at == 0 || self.gaps[at as usize] > height).collect()
    }
}

/// Writes the distances from one leaf to all.
pub fn row(tree: &Dendrogram, leaf: usize, out: &mut [f64]) {
    let (place, order, gaps) = (tree.starts()[leaf] as usize, tree.leaf_order(), tree.gaps());
    let mut write = |ancestor: u32, (&gap, &leaf): (&u32, &u32)| {
        out[leaf as usize] = tree.heights()[ancestor.max(gap) as usize];
        ancestor.max(gap)
    };
    gaps[..place].iter().zip(order).rev().fold(0, &mut write);
    gaps[place..].iter().zip(&order[place + 1..]).fold(0, &mut write);
    out[leaf] = 0.0;
}

/// The distortion of any set of pairs of leaves, in O(k log k).
///
/// Put the pairs in one tree's leaf order. If two of them are further apart in the other tree, then
/// by its ultrametric inequality so are two neighbours between them, and by at least as much.
pub fn distortion(trees: [&Dendrogram; 2], pairs: &[Pair]) -> f64 {
    let stretch = |side: usize| {
        let (own, other) = (trees[side], trees[1 - side]);
        let key = |pair: &Pair| {
            u64::from(own.starts()[pair[side] as usize]) << 32 | u64::from(pair[1 - side])
        };
        let mut keys: Vec<u64> = pairs.iter().map(key).collect();
        keys.sort_unstable();
        let gaps = own.gaps();
        let stretches = keys.windows(2).map(|two| {
            let ancestor = gaps[(two[0] >> 32) as usize..(two[1] >> 32) as usize].iter().max();
            other.cophenetic(two[0] as u32, two[1] as u32)
                - ancestor.map_or(0.0, |&node| own.heights()[node as usize])
        });
        stretches.fold(0.0, f64::max)
    };
    if pairs.len() < THREADED_PAIRS {
        return stretch(0).max(stretch(1));
    }
    let (a, b) = parallel::join(|| stretch(0), || stretch(1));
    a.max(b)
}
