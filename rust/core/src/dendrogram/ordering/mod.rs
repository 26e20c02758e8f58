//! Optimal leaf ordering: the order of children that minimises the summed distance between
//! neighbouring leaves.
//!
//! This is the dynamic programme of Bar-Joseph, Gifford and Jaakkola (2001), taken over subsets of
//! children where a node has more than two. For each pair of leaves it finds the cheapest order of
//! their lowest common ancestor that begins at one and ends at the other. That takes two n × n
//! matrices, and cubic time if the tree is balanced. All work is done on places in the tree's own
//! leaf order, so equal costs are decided without regard to row order.

mod min_plus;
mod plan;
mod tours;

use super::Dendrogram;
use crate::merges::Node;
use crate::runtime::{Buffer, Job, memory, parallel};
use crate::space::matrix::Matrix;
use crate::{Result, vectorized};
use min_plus::{LANES, Square};
use plan::Plan;
use tours::{Problem, Start};

const PURPOSE: &str = "optimal leaf ordering";
/// Blocks of starts whose results are held at once.
const BATCH: usize = 32;

impl Dendrogram {
    /// The same tree, nodes numbered as before, with its children in optimal order.
    pub fn optimally_ordered(&self, matrix: &Matrix, job: &Job) -> Result<Self> {
        let n = self.n_leaves();
        self.check_point_count(matrix.n_points())?;
        memory::require((2 * n * n).saturating_mul(size_of::<f64>()), PURPOSE)?;
        let plan = Plan::new(self, matrix, job)?;
        let distances = distances_by_place(matrix, plan.leaf_order(), job)?;
        let costs = Square { n, cells: Buffer::zeroed(n * n, PURPOSE)? };
        let mut problem = Problem { plan: &plan, distances, costs };
        // Only the root's best order is wanted, which is far cheaper than all of them.
        for node in n as Node..plan.root() {
            solve(&mut problem, node, job)?;
        }
        let mut places = vec![0; n];
        for (place, was) in (0..).zip(best_order(&problem, job)?) {
            places[plan.leaf_order()[was] as usize] = place;
        }
        self.rearranged(&places)
    }
}

/// Finite throughout, even when summed. An infinite distance costs more than any finite path.
fn distances_by_place(matrix: &Matrix, order: &[Node], job: &Job) -> Result<Square> {
    let n = order.len();
    let mut cells = Buffer::zeroed(n * n, PURPOSE)?;
    let start = || (vec![0.0; n], 0.0f64, false);
    let seen = parallel::fold(cells.chunks_mut(n).zip(order), start, |state, (out, &leaf)| {
        let (row, largest, has_infinity) = state;
        matrix.row(leaf as usize, 0, row);
        out.iter_mut().zip(order).for_each(|(cell, &other)| *cell = row[other as usize]);
        // Distances order as their bits do, and a maximum of integers vectorises.
        let finite = row.iter().map(|&d| if d < f64::INFINITY { d.to_bits() } else { 0 });
        *largest = largest.max(f64::from_bits(vectorized!(finite.fold(0, u64::max))));
        *has_infinity |= row.contains(&f64::INFINITY);
        job.check()
    })?;
    let largest = seen.iter().fold(f64::MIN_POSITIVE, |most, state| state.1.max(most));
    let scale = if largest > 1e280 { 0.5f64.powi(100) } else { 1.0 };
    if scale != 1.0 || seen.iter().any(|state| state.2) {
        let ceiling = largest * scale * n as f64;
        cells.iter_mut().for_each(|cell: &mut f64| *cell = (*cell * scale).min(ceiling));
    }
    Ok(Square { n, cells })
}

/// Fills in the costs of all pairs of leaves that meet at `node`.
fn solve(problem: &mut Problem, node: Node, job: &Job) -> Result<()> {
    let plan = problem.plan;
    let children = plan.children(node);
    // An order costs the same backwards, so one child need not start any.
    let largest = children.iter().max_by_key(|&&child| plan.span(child).len());
    let mut blocks = Vec::new();
    for (first, child) in children.iter().enumerate().filter(|&(_, child)| Some(child) != largest) {
        for side in plan.sides(*child) {
            blocks.extend(
                side.clone().step_by(LANES).map(|at| (first, at..side.end.min(at + LANES))),
            );
        }
    }
    let whole = plan.span(node);
    for batch in blocks.chunks(BATCH) {
        let solved = parallel::map(batch, |(first, starts)| {
            Ok(problem.tours(node, *first, Start::At(starts.clone()), job)?.into_complete())
        })?;
        let Square { n, cells } = &mut problem.costs;
        let (n, cells) = (*n, &mut **cells);
        for ((first, starts), ends) in batch.iter().zip(solved) {
            let own = plan.span(children[*first]);
            for end in (whole.start..own.start).chain(own.end..whole.end) {
                for (start, &cost) in starts.clone().zip(&ends[end - whole.start].0) {
                    (cells[start * n + end], cells[end * n + start]) = (cost, cost);
                }
            }
        }
    }
    Ok(())
}

/// The places in their optimal order.
fn best_order(problem: &Problem, job: &Job) -> Result<Vec<usize>> {
    let (plan, root) = (problem.plan, problem.plan.root());
    let mut best = (f64::INFINITY, 0, 0);
    for first in 0..plan.children(root).len().saturating_sub(1) {
        let (cost, end) = problem.tours(root, first, Start::Anywhere, job)?.cheapest_end();
        if cost < best.0 {
            best = (cost, first, end);
        }
    }
    if plan.children(root).is_empty() {
        return Ok(vec![0]);
    }
    // Legs come last first, so the next one to lay out is on top.
    let mut legs = Vec::new();
    problem.tours(root, best.1, Start::Anywhere, job)?.retrace(best.2, &mut legs, job)?;
    let mut order = Vec::with_capacity(problem.costs.n);
    while let Some((node, start, end)) = legs.pop() {
        if start == end {
            order.push(start);
        } else {
            let tours = problem.tours(
                node,
                plan.child_at(node, start),
                Start::At(start..start + 1),
                job,
            )?;
            tours.retrace(end, &mut legs, job)?;
        }
    }
    Ok(order)
}
