//! Trees as ultrametrics: u(x, y) is the height at which x and y meet.

use std::ops::Range;

use super::Dendrogram;
use crate::merges::Node;
use crate::runtime::{Job, parallel};
use crate::space::matrix::condensed_rows;
use crate::{Error, Result};

/// Neighbours in the leaf order that one thread takes at a time.
const ROWS_PER_TASK: usize = 64;
const PAIRS_PER_TASK: usize = 8192;

impl Dendrogram {
    /// Writes the ultrametric as a condensed matrix.
    pub fn write_cophenetic(&self, out: &mut [f64], job: &Job) -> Result<()> {
        let mut rows: Vec<&mut [f64]> = Vec::new();
        rows.resize_with(self.n_leaves(), Default::default);
        for (leaf, row) in condensed_rows(out, self.n_leaves()) {
            rows[self.starts[leaf] as usize] = row;
        }
        parallel::for_each(
            Rows::tasks(rows.len()).zip(rows.chunks_mut(ROWS_PER_TASK)),
            |(places, rows)| {
                let mut walk = Rows::new(self);
                for (place, row) in places.zip(rows) {
                    row.copy_from_slice(&walk.row_at(place)[self.n_leaves() - row.len()..]);
                    job.check()?;
                }
                Ok(())
            },
        )
    }

    /// Writes the height at which each `first[k]` meets `second[k]`.
    pub fn write_cophenetic_pairs(
        &self,
        first: &[i64],
        second: &[i64],
        out: &mut [f64],
        job: &Job,
    ) -> Result<()> {
        let last = self.n_leaves() as i64 - 1;
        if let Some(leaf) = first.iter().chain(second).find(|leaf| !(0..=last).contains(leaf)) {
            return Err(Error::invalid(format!(
                "there is no leaf {leaf}: they go from 0 to {last}"
            )));
        }
        let pairs = first.chunks(PAIRS_PER_TASK).zip(second.chunks(PAIRS_PER_TASK));
        parallel::for_each(out.chunks_mut(PAIRS_PER_TASK).zip(pairs), |(out, (first, second))| {
            for (height, (&a, &b)) in out.iter_mut().zip(first.iter().zip(second)) {
                *height = self.cophenetic(a as Node, b as Node);
            }
            job.check()
        })
    }

    /// Whether two trees have one ultrametric, when leaf `i` here is leaf `partners[i]` there.
    /// `partners` is a permutation; `None` pairs equal numbers.
    pub fn has_ultrametric_of(&self, other: &Self, partners: Option<&[Node]>) -> bool {
        let n = self.n_leaves();
        if n != other.n_leaves() {
            return false;
        }
        let partner = |leaf: Node| partners.map_or(leaf, |partners| partners[leaf as usize]);
        let (order, other_order) = (self.leaf_order(), other.leaf_order());
        if order.iter().zip(other_order).all(|(&leaf, &other)| partner(leaf) == other) {
            return self.gap_heights().eq(other.gap_heights());
        }
        let mut inverse = vec![0; n];
        (0..n as Node).for_each(|leaf| inverse[partner(leaf) as usize] = leaf);
        self.bounds(other, &partner) && other.bounds(self, &|leaf| inverse[leaf as usize])
    }

    fn gap_heights(&self) -> impl Iterator<Item = f64> {
        let heights = self.heights();
        self.gaps().iter().map(|&node| heights[node as usize])
    }

    /// Whether no pair meets higher in `other`. Neighbours suffice, by the ultrametric inequality.
    fn bounds(&self, other: &Self, partner: &dyn Fn(Node) -> Node) -> bool {
        let mut neighbours = self.leaf_order.windows(2).zip(self.gap_heights());
        neighbours
            .all(|(pair, height)| other.cophenetic(partner(pair[0]), partner(pair[1])) <= height)
    }
}

/// Rows of the square ultrametric. Stepping to the next leaf in the leaf order changes only the
/// entries of the two sibling subtrees that meet there.
pub struct Rows<'a> {
    tree: &'a Dendrogram,
    place: Option<usize>,
    row: Vec<f64>,
}

impl<'a> Rows<'a> {
    /// Runs of places, for threads to share out.
    pub fn tasks(n: usize) -> impl Iterator<Item = Range<usize>> {
        (0..n).step_by(ROWS_PER_TASK).map(move |start| start..n.min(start + ROWS_PER_TASK))
    }

    pub fn new(tree: &'a Dendrogram) -> Self {
        Self { tree, place: None, row: vec![0.0; tree.n_leaves()] }
    }

    /// The row, indexed by leaf, of the leaf at a place in the leaf order.
    pub fn row_at(&mut self, place: usize) -> &[f64] {
        let (gaps, order, heights) =
            (self.tree.gaps(), self.tree.leaf_order(), self.tree.heights());
        let row = &mut *self.row;
        let is_next = self.place.replace(place).is_some_and(|last| last + 1 == place);
        let unchanged_from = if is_next { gaps[place - 1] } else { Node::MAX };
        row[order[place] as usize] = 0.0;
        let mut ancestor = 0;
        for (step, (&gap, &leaf)) in gaps[..place].iter().zip(order).rev().enumerate() {
            if gap >= unchanged_from && step > 0 {
                break;
            }
            ancestor = ancestor.max(gap);
            row[leaf as usize] = heights[ancestor as usize];
        }
        ancestor = 0;
        for (&gap, &leaf) in gaps[place..].iter().zip(&order[place + 1..]) {
            if gap >= unchanged_from {
                break;
            }
            ancestor = ancestor.max(gap);
            row[leaf as usize] = heights[ancestor as usize];
        }
        row
    }
}
