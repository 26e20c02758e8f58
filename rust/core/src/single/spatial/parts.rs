//! One Borůvka contraction: each part joins another along its shortest edge.

use crate::single::forest::Edge;
use crate::union_find::UnionFind;

/// The best edge so far out of a part, and the part that it leads to.
#[derive(Clone, Copy)]
pub(super) struct Choice {
    pub edge: Edge,
    pub target: u32,
}

impl Choice {
    pub const NONE: Self =
        Self { edge: Edge { length: f64::INFINITY, low: 0, high: 0 }, target: u32::MAX };

    #[inline(always)]
    pub fn improve(&mut self, other: Self) {
        if other.edge.order(&self.edge).is_lt() {
            *self = other;
        }
    }
}

/// Adds the chosen edges to `forest`, but for those whose target is not among these parts. Returns
/// the number of parts left, and the new number of each old part.
///
/// The order of edges is total, so the only cycles are two parts that choose the same edge.
pub(super) fn contract(choices: &[Choice], forest: &mut Vec<Edge>) -> (usize, Vec<u32>) {
    let mut joined = UnionFind::new(choices.len());
    for (part, choice) in (0..).zip(choices) {
        if (choice.target as usize) < choices.len() && joined.union(part, choice.target) {
            forest.push(choice.edge);
        }
    }
    let roots: Vec<u32> = (0..choices.len() as u32).map(|part| joined.find(part)).collect();
    let mut count = 0;
    let mut numbers = vec![0; choices.len()];
    for ((part, &root), number) in (0..).zip(&roots).zip(&mut numbers) {
        *number = count;
        count += u32::from(root == part);
    }
    (count as usize, roots.iter().map(|&root| numbers[root as usize]).collect())
}
