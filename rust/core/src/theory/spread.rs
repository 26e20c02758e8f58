//! What a multiway node hides: the largest linkage between its children, and its diameter.
//!
//! Nodes are taken from the bottom up, each measuring the pairs of points that first meet in it. So
//! every pair under a multiway node is read once (twice for Hausdorff linkage), in O(n) memory. Sums
//! run along a canonical order of the leaves.

use std::ops::Range;

use super::subsets::largest;
use crate::dendrogram::Dendrogram;
use crate::merges::Node;
use crate::runtime::{Job, parallel};
use crate::settings::Method;
use crate::space::Distances;
use crate::ties::by_rank;
use crate::{Error, Result, vectorized};

/// Points that one thread streams past the others at a time.
const RUN: usize = 256;

pub struct Multiway {
    pub node: Node,
    pub largest_linkage: f64,
    pub diameter: f64,
}

/// The finite nodes with more than two children, by height and then from left to right.
pub fn multiway_nodes(
    tree: &Dendrogram,
    space: Distances,
    method: Method,
    labels: Option<&[u32]>,
    job: &Job,
) -> Result<Vec<Multiway>> {
    let (n, heights) = (tree.n_leaves(), tree.heights());
    if n != space.n_points() {
        let rows = space.n_points();
        return Err(Error::invalid(format!("the tree has {n} leaves, but the data {rows} rows")));
    }
    let is_multiway = |node| tree.children(node).len() > 2 && heights[node as usize].is_finite();
    let mut is_needed = vec![false; tree.n_nodes()];
    for (node, children) in tree.families().rev() {
        is_needed[node as usize] |= is_multiway(node);
        children.iter().for_each(|&child| is_needed[child as usize] = is_needed[node as usize]);
    }
    if !is_needed.contains(&true) {
        return Ok(Vec::new());
    }
    let has_sums = !matches!(method, Method::Single | Method::Complete | Method::Hausdorff);
    let ranks = has_sums.then(|| space.ranks(tree.origin().tolerance, labels, job)).transpose()?;
    let (starts, rows) = arrange(tree, ranks.as_ref().map_or(tree.starts(), |ranks| &ranks.rank));

    let mut weights = vec![1.0; n];
    // For each node: its diameter, and the root of its mean squared distance.
    let mut widths = vec![(0_f64, 0_f64); tree.n_nodes()];
    let mut found = Vec::new();
    for (node, family) in tree.families().filter(|&(node, _)| is_needed[node as usize]) {
        let (height, size) = (heights[node as usize], tree.sizes()[node as usize]);
        let unit = if height > 0.0 { height.max(f64::MIN_POSITIVE) } else { 1.0 };
        let child = |&child: &Node| {
            let (start, len) = (starts[child as usize], tree.sizes()[child as usize]);
            let share = match method.weighs_children_equally() {
                true => 1.0 / family.len() as f64,
                false => f64::from(len) / f64::from(size),
            };
            let mean_square = (widths[child as usize].1 / unit).powi(2);
            Child { span: start as usize..(start + len) as usize, share, mean_square }
        };
        let mut children: Vec<Child> = family.iter().map(child).collect();
        children.sort_unstable_by_key(|child| child.span.start);
        let siblings =
            Siblings { space, method, unit, rows: &rows, weights: &weights, children: &children };
        let tally = siblings.measure(job)?;

        let inner = family.iter().map(|&child| widths[child as usize].0);
        let diameter = inner.fold(tally.farthest, f64::max);
        let within: f64 = children.iter().map(|c| c.share * c.share * c.mean_square).sum();
        widths[node as usize] = (diameter, (within + 2.0 * tally.between).sqrt() * unit);
        for child in children.iter().filter(|_| has_sums) {
            weights[child.span.clone()].iter_mut().for_each(|weight| *weight *= child.share);
        }
        let largest_linkage = match method {
            Method::Complete => tally.farthest,
            _ if method.is_geometric() => tally.linkage.sqrt() * unit,
            _ => tally.linkage,
        };
        found.extend(is_multiway(node).then_some(Multiway { node, largest_linkage, diameter }));
    }
    found.sort_by_key(|tie| (heights[tie.node as usize].to_bits(), tree.span(tie.node).start));
    Ok(found)
}

/// Where each node starts, and the leaves, when siblings stand by size and then by least rank.
fn arrange(tree: &Dendrogram, rank: &[u32]) -> (Vec<u32>, Vec<u32>) {
    let (n, sizes) = (tree.n_leaves(), tree.sizes());
    let mut least = rank[..n].to_vec();
    for (_, children) in tree.families() {
        least.push(children.iter().fold(u32::MAX, |low, &child| low.min(least[child as usize])));
    }
    let (mut starts, mut sorted) = (vec![0; tree.n_nodes()], Vec::new());
    for (node, children) in tree.families().rev() {
        sorted.clear();
        sorted.extend(children.iter().map(|&child| child as usize));
        sorted.sort_unstable_by_key(|&child| (sizes[child], least[child]));
        let mut start = starts[node as usize];
        for &child in &sorted {
            starts[child] = start;
            start += sizes[child];
        }
    }
    let rows = by_rank(&starts[..n]);
    (starts, rows)
}

struct Child {
    span: Range<usize>,
    /// Its part of the parent's weight.
    share: f64,
    /// Over all ordered pairs of its points, in squared units.
    mean_square: f64,
}

/// Consecutive points of one child.
struct Piece {
    child: usize,
    span: Range<usize>,
}

#[derive(Default)]
struct Tally {
    farthest: f64,
    /// The largest; squared and in units for a geometric method.
    linkage: f64,
    /// The children's mean squared distances, weighed by their shares.
    between: f64,
    /// For a piece that is only part of its child: that child, another, and their value so far.
    partial: Vec<(usize, usize, f64)>,
}

/// The children of one node.
struct Siblings<'a> {
    space: Distances<'a>,
    method: Method,
    /// Distances are divided by this before they are squared.
    unit: f64,
    rows: &'a [u32],
    /// Each point's part of its child's weight.
    weights: &'a [f64],
    children: &'a [Child],
}

impl Siblings<'_> {
    fn measure(&self, job: &Job) -> Result<Tally> {
        // The largest Hausdorff linkage is the largest single linkage from one point to a child.
        let is_directed = self.method == Method::Hausdorff;
        let (count, piece_len) = (self.children.len(), if is_directed { 1 } else { RUN });
        let mut runs: Vec<Vec<Piece>> = Vec::new();
        for (child, Child { span, .. }) in self.children.iter().enumerate() {
            for start in
                span.clone().step_by(piece_len).filter(|_| is_directed || child + 1 < count)
            {
                let piece = Piece { child, span: start..span.end.min(start + piece_len) };
                match runs.last_mut() {
                    Some(run) if piece.span.end - run[0].span.start <= RUN => run.push(piece),
                    _ => runs.push(vec![piece]),
                }
            }
        }
        let tallies = parallel::map(&runs, |run| {
            let mut tally = Tally::default();
            self.scan(run, run[0].child + 1..count, &mut tally, job)?;
            if is_directed {
                self.scan(run, 0..run[run.len() - 1].child, &mut tally, job)?;
            }
            Ok(tally)
        })?;
        let mut total = Tally::default();
        let mut partial = Vec::new();
        for tally in tallies {
            total.farthest = total.farthest.max(tally.farthest);
            total.linkage = total.linkage.max(tally.linkage);
            total.between += tally.between;
            partial.extend(tally.partial);
        }
        partial.sort_by_key(|&(a, b, _)| (a, b));
        for parts in partial.chunk_by(|x, y| (x.0, x.1) == (y.0, y.1)) {
            let value = parts.iter().fold(self.empty(), |value, part| self.add(value, part.2, 1.0));
            self.settle(parts[0].0, parts[0].1, value, &mut total);
        }
        Ok(total)
    }

    /// Measures some consecutive pieces against the children `others`.
    fn scan(
        &self,
        run: &[Piece],
        others: Range<usize>,
        tally: &mut Tally,
        job: &Job,
    ) -> Result<()> {
        if others.is_empty() {
            return Ok(());
        }
        let is_directed = self.method == Method::Hausdorff;
        let places = run[0].span.start..run[run.len() - 1].span.end;
        let columns =
            self.children[others.start].span.start..self.children[others.end - 1].span.end;
        let width = self.space.gauge_width().min(columns.len());
        // A child can reach from one panel into the next, so each piece carries its value over.
        let mut carried = vec![self.empty(); run.len()];
        let mut values = vec![self.empty(); width];
        for left in columns.clone().step_by(width) {
            let right = columns.end.min(left + width);
            let first = self.children.partition_point(|child| child.span.end <= left);
            let (mut gauge, mut at) = (self.space.gauge(&self.rows[left..right])?, 0);
            gauge.measure(&self.rows[places.clone()], job, |row, distances| {
                let (place, piece) = (places.start + row, &run[at]);
                tally.farthest = tally.farthest.max(largest(distances));
                if self.method == Method::Complete {
                    return;
                }
                self.add_row(&mut values, distances, self.weights[place]);
                if place + 1 < piece.span.end {
                    return;
                }
                let is_whole = is_directed || piece.span == self.children[piece.child].span;
                let (mut value, mut other) = (carried[at], first);
                for (column, &cell) in (left..right).zip(&values) {
                    value = self.add(value, cell, self.weights[column]);
                    if column + 1 == self.children[other].span.end {
                        match (other > piece.child || is_directed && other != piece.child, is_whole)
                        {
                            (true, true) => self.settle(piece.child, other, value, tally),
                            (true, false) => tally.partial.push((piece.child, other, value)),
                            (false, _) => (),
                        }
                        (value, other) = (self.empty(), other + 1);
                    }
                }
                carried[at] = value;
                values.fill(self.empty());
                at += 1;
            })?;
        }
        Ok(())
    }

    #[inline(always)]
    fn takes_least(&self) -> bool {
        matches!(self.method, Method::Single | Method::Hausdorff)
    }

    #[inline(always)]
    fn empty(&self) -> f64 {
        if self.takes_least() { f64::INFINITY } else { 0.0 }
    }

    #[inline(always)]
    fn add(&self, value: f64, term: f64, weight: f64) -> f64 {
        match self.takes_least() {
            true if term < value => term,
            true => value,
            false => value + weight * term,
        }
    }

    fn add_row(&self, values: &mut [f64], distances: &[f64], weight: f64) {
        let (is_squared, scale) = (self.method.is_geometric(), self.unit.recip());
        vectorized!(for (value, &distance) in values.iter_mut().zip(distances) {
            let term = if is_squared { (distance * scale) * (distance * scale) } else { distance };
            *value = self.add(*value, term, weight);
        });
    }

    /// Counts the least, mean or mean squared distance between two children.
    #[inline(always)]
    fn settle(&self, a: usize, b: usize, mut value: f64, tally: &mut Tally) {
        if self.method.is_geometric() {
            let (a, b) = (&self.children[a], &self.children[b]);
            tally.between += a.share * b.share * value;
            value -= (a.mean_square + b.mean_square) / 2.0;
            if self.method == Method::Ward {
                let (a, b) = (a.span.len() as f64, b.span.len() as f64);
                value *= 2.0 * a * b / (a + b);
            }
        }
        tally.linkage = if value > tally.linkage { value } else { tally.linkage };
    }
}
