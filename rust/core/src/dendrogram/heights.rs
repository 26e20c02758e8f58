//! From raw merges to a forest with monotone, finite heights, numbered by ascending height.
//!
//! Under [`Ties::Merge`] a node absorbs each child whose *lowest* absorbed height ties with its own.
//! So a group spans at most `rtol`, however long the staircase of near ties, and the rule looks only
//! at the subtree: the order in which equal merges were listed makes no difference.

use std::borrow::Cow;

use crate::Result;
use crate::merges::{Merges, NO_PARENT, Node};
use crate::runtime::{Job, parallel};
use crate::settings::Ties;
use crate::ties::Tolerance;

pub struct Forest<'a> {
    /// One entry per node, leaves first.
    pub parents: Cow<'a, [Node]>,
    /// One entry per internal node.
    pub heights: Cow<'a, [f64]>,
}

impl<'a> Forest<'a> {
    pub fn new(merges: &'a Merges, ties: Ties, tolerance: Tolerance, job: &Job) -> Result<Self> {
        let mut forest = Self { parents: merges.parents().into(), heights: merges.values().into() };
        let was_ascending = forest.heights.is_sorted();
        if !was_ascending {
            forest.raise_inversions(ties);
        }
        let is_finite = forest.heights.last().is_none_or(|height| height.is_finite());
        let is_settled = (was_ascending || ties == Ties::Break)
            && is_finite
            && (ties == Ties::Break || !forest.has_nested_tie(tolerance));
        if is_settled { Ok(forest) } else { forest.collapse(ties, tolerance, job) }
    }

    pub fn n_leaves(&self) -> usize {
        self.parents.len() - self.heights.len()
    }

    fn raise_inversions(&mut self, ties: Ties) {
        let n = self.n_leaves();
        let heights = self.heights.to_mut();
        for (i, &parent) in self.parents[n..].iter().enumerate() {
            let above = if ties == Ties::Break { i + 1 } else { parent as usize - n };
            if above < heights.len() {
                heights[above] = heights[above].max(heights[i]);
            }
        }
    }

    /// For ascending heights, where nested nodes can tie only if neighbours in the list do.
    fn has_nested_tie(&self, tolerance: Tolerance) -> bool {
        let (n, heights) = (self.n_leaves(), &*self.heights);
        heights.windows(2).zip(&self.parents[n..]).any(|(pair, &parent)| {
            let limit = tolerance.limit(pair[0]);
            pair[1] <= limit && parent != NO_PARENT && heights[parent as usize - n] <= limit
        })
    }

    /// Drops absorbed and infinite nodes, and sorts the rest by height.
    fn collapse(&self, ties: Ties, tolerance: Tolerance, job: &Job) -> Result<Self> {
        let (n, heights, parents) = (self.n_leaves(), &*self.heights, &*self.parents);
        let mut lowest = heights.to_vec();
        let mut kept: Vec<(f64, u32)> = Vec::with_capacity(heights.len());
        for (i, &parent) in parents[n..].iter().enumerate() {
            let (low, above) = (lowest[i], parent as usize - n);
            let limit = tolerance.limit(low);
            if ties == Ties::Merge && heights.get(above).is_some_and(|&height| height <= limit) {
                lowest[above] = lowest[above].min(low);
            } else if low.is_finite() {
                kept.push((low, i as u32));
            }
        }
        job.check()?;
        if !kept.is_sorted_by(|a, b| a.0 <= b.0) {
            parallel::sort_by(&mut kept, |a, b| (a.0.to_bits(), a.1).cmp(&(b.0.to_bits(), b.1)));
        }
        job.check()?;

        // The last entry stands for "no parent". A dropped node takes its parent's new number.
        let mut numbers = vec![NO_PARENT; heights.len() + 1];
        let slot = |parent: Node| (parent as usize - n).min(heights.len());
        for (number, &(_, i)) in (n as Node..).zip(&kept) {
            numbers[i as usize] = number;
        }
        for (i, &parent) in parents[n..].iter().enumerate().rev() {
            if numbers[i] == NO_PARENT {
                numbers[i] = numbers[slot(parent)];
            }
        }
        job.check()?;
        let kept_parents = kept.iter().map(|&(_, i)| &parents[n + i as usize]);
        let parents = parents[..n].iter().chain(kept_parents).map(|&parent| numbers[slot(parent)]);
        Ok(Self { parents: parents.collect(), heights: kept.iter().map(|node| node.0).collect() })
    }
}
