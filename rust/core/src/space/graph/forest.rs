//! The minimum spanning forest of a graph, in a few passes and O(n) memory.
//!
//! Each pass gathers the shortest edges that still join two parts, about as many as there are points,
//! and gives them to Kruskal's algorithm. Most edges are inside one part by their turn, and are never
//! sorted: the idea of Filter-Kruskal.

use std::ops::Range;

use super::sort::{CHEAP_PIECE, sort_by};
use super::{Graph, Shape};
use crate::Result;
use crate::runtime::{Job, parallel};
use crate::single::forest::Edge;
use crate::space::matrix::Entry;
use crate::ties::Tolerance;
use crate::union_find::UnionFind;

/// Entries looked at to choose how far a pass goes.
const SAMPLE: usize = 1 << 12;
/// A pass is worth its cost only if it gathers one entry in this many ("10⁷ edges").
const LEAST_SHARE: usize = 32;

fn sort(edges: &mut [Edge], tolerance: Tolerance, job: &Job) -> Result<()> {
    if tolerance == Tolerance::EXACT {
        return sort_by(edges, Edge::order, CHEAP_PIECE, job);
    }
    let order = |a: &Edge, b: &Edge| {
        a.snapped(tolerance).order(&b.snapped(tolerance)).then_with(|| a.order(b))
    };
    sort_by(edges, order, CHEAP_PIECE / 2, job)
}

/// Reduces edges among `n` points to their minimum spanning forest, in the order of their lengths as
/// snapped to `tolerance`. The lengths stay as they are.
pub fn keep_least(n: usize, edges: &mut Vec<Edge>, tolerance: Tolerance, job: &Job) -> Result<()> {
    sort(edges, tolerance, job)?;
    keep_connecting(n, edges);
    Ok(())
}

/// Drops each edge whose ends the earlier ones connect.
pub fn keep_connecting(n: usize, edges: &mut Vec<Edge>) {
    let mut parts = UnionFind::new(n);
    edges.retain(|edge| parts.union(edge.low, edge.high));
}

struct Pass<'a> {
    graph: &'a Graph<'a>,
    /// Each point's name as the end of an edge, and its part so far.
    names: &'a [u32],
    parts: &'a [u32],
    tolerance: Tolerance,
}

impl Pass<'_> {
    /// A snapped length below which about `count` entries join two parts.
    fn bound_for(&self, count: usize) -> f64 {
        let csr = &self.graph.csr;
        let total = csr.values().len();
        let (mut random, mut row) = (fastrand::Rng::with_seed(0), 0);
        let stride = total.div_ceil(SAMPLE).max(1);
        let mut lengths = Vec::new();
        for at in (0..total).step_by(stride).map(|first| first + random.usize(..stride)) {
            while row + 1 < csr.n_rows() && csr.span(row).end <= at {
                row += 1;
            }
            if let Some((j, length)) = csr.entries(row).nth(at - csr.span(row).start)
                && self.parts[row] != self.parts[j as usize]
            {
                lengths.push(self.tolerance.snap(length.widen()));
            }
        }
        lengths.sort_unstable_by(f64::total_cmp);
        let is_worth_splitting = lengths.len() * stride > 2 * count;
        if is_worth_splitting { lengths[count / stride] } else { f64::INFINITY }
    }

    fn gather(&self, rows: Range<usize>, bound: f64, edges: &mut Vec<Edge>) {
        for i in rows {
            let (name, part) = (self.names[i], self.parts[i]);
            let end = if self.graph.shape == Shape::Symmetric { i as u32 } else { u32::MAX };
            for (j, length) in self.graph.csr.entries(i).take_while(|&(j, _)| j < end) {
                if self.tolerance.snap(length.widen()) <= bound && self.parts[j as usize] != part {
                    edges.push(Edge::new(name, self.names[j as usize], length.widen()));
                }
            }
        }
    }
}

impl Graph<'_> {
    /// The forest's finite edges, at least those up to `reach`, as [`keep_least`] orders them. Their
    /// ends are the points' `names`, and points of one name count as one.
    pub fn forest(
        &self,
        names: &[u32],
        reach: f64,
        tolerance: Tolerance,
        job: &Job,
    ) -> Result<Vec<Edge>> {
        let (n, last) = (self.n_points(), tolerance.snap(reach.min(f64::MAX)));
        let ways = if self.shape == Shape::Symmetric { 2 } else { 1 };
        let count = (ways * n).max(self.csr.values().len() / LEAST_SHARE);
        let (mut forest, mut joined) = (Vec::with_capacity(n), UnionFind::new(n));
        let (mut parts, runs) = (names.to_vec(), self.csr.runs());
        job.begin("spanning tree", n - 1);
        loop {
            let pass = Pass { graph: self, names, parts: &parts, tolerance };
            let bound = pass.bound_for(count).min(last);
            let mut gathered = parallel::fold(&runs, Vec::new, |edges, rows| {
                pass.gather(rows.clone(), bound, edges);
                // So many can come only if their lengths tie.
                if edges.len() > 4 * count {
                    keep_least(n, edges, tolerance, job)?;
                }
                job.check()
            })?;
            let mut edges = gathered.pop().unwrap_or_default();
            gathered.into_iter().for_each(|more| edges.extend(more));
            sort(&mut edges, tolerance, job)?;
            for run in edges.chunks(1 << 16) {
                let before = forest.len();
                forest.extend(run.iter().filter(|edge| joined.union(edge.low, edge.high)));
                job.advance(forest.len() - before)?;
            }
            if bound == last || forest.len() == n - 1 {
                return Ok(forest);
            }
            parts.iter_mut().for_each(|part| *part = joined.find(*part));
        }
    }
}
