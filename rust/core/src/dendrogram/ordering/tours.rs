//! The cheapest orders of one node that begin in one of its children.
//!
//! For each set of other children visited so far, a table row holds the least cost of ending at each
//! place. A step goes over the distances into a new child, then through it by the costs known for it.

use std::ops::Range;

use super::min_plus::{Lanes, Square};
use super::plan::Plan;
use crate::Result;
use crate::merges::Node;
use crate::runtime::Job;

pub struct Problem<'a> {
    pub plan: &'a Plan,
    pub distances: Square,
    /// For two places, the cheapest order from one to the other of the node where they meet.
    pub costs: Square,
}

pub enum Start {
    /// At these places, one per lane, all on one side of the first child.
    At(Range<usize>),
    /// Wherever is cheapest, in lane 0.
    Anywhere,
}

/// A node, with the places at which its order begins and ends.
pub type Leg = (Node, usize, usize);

pub struct Tours<'a> {
    problem: &'a Problem<'a>,
    whole: Range<usize>,
    start: Start,
    first: Node,
    /// Where the order of the first child can end.
    first_ends: [Range<usize>; 2],
    /// Bit `i` of a set stands for `others[i]`.
    others: Vec<Node>,
    table: Vec<Vec<Lanes>>,
}

impl Problem<'_> {
    /// The orders of `node` that begin in its child number `first`.
    pub fn tours(&self, node: Node, first: usize, start: Start, job: &Job) -> Result<Tours<'_>> {
        let (plan, whole) = (self.plan, self.plan.span(node));
        let mut others = plan.children(node).to_vec();
        let first = others.remove(first);
        let first_ends = match &start {
            Start::At(places) => plan.far_ends(first, places.start),
            Start::Anywhere => [whole.start..whole.start, plan.span(first)],
        };
        let mut opening = vec![Lanes::INFINITE; plan.span(first).end - whole.start];
        for end in first_ends.iter().cloned().flatten() {
            let lanes = &mut opening[end - whole.start].0;
            match &start {
                Start::At(places) => {
                    lanes[..places.len()].copy_from_slice(&self.costs.row(end)[places.clone()])
                }
                Start::Anywhere => lanes[0] = self.cheapest_start(first, end).0,
            }
        }
        let mut tours =
            Tours { problem: self, whole, start, first, first_ends, others, table: vec![opening] };
        for visited in 1..1 << tours.others.len() {
            let mut ends = vec![Lanes::INFINITE; tours.whole.len()];
            for (bit, child) in tours.members(visited) {
                let entries = tours.enter(visited ^ bit, child, job)?;
                self.cross(child, &entries, &mut ends[tours.local(plan.span(child))], job)?;
            }
            tours.table.push(ends);
        }
        Ok(tours)
    }

    /// From the costs of entering `node` at each place to those of leaving it.
    fn cross(&self, node: Node, entries: &[Lanes], ends: &mut [Lanes], job: &Job) -> Result<()> {
        let offset = self.plan.span(node).start;
        let local = |places: &Range<usize>| places.start - offset..places.end - offset;
        for side in self.plan.sides(node) {
            for far in
                self.plan.far_ends(node, side.start).into_iter().filter(|far| !far.is_empty())
            {
                self.costs.relax(
                    &mut ends[local(&side)],
                    side.clone(),
                    &entries[local(&far)],
                    far,
                    job,
                )?;
            }
        }
        Ok(())
    }

    fn cheapest_start(&self, node: Node, end: usize) -> (f64, usize) {
        let costs = self.costs.row(end);
        cheapest(self.plan.far_ends(node, end), |start| costs[start])
    }
}

impl Tours<'_> {
    /// The cost of a whole order, by its last place counted from the node's first.
    pub fn into_complete(mut self) -> Vec<Lanes> {
        self.table.pop().unwrap_or_default()
    }

    pub fn cheapest_end(&self) -> (f64, usize) {
        let all = self.table.len() - 1;
        cheapest(self.ends(all), |end| self.cost(all, end))
    }

    /// Appends the children's legs, last first, of the order in lane 0 that ends at `end`.
    pub fn retrace(&self, mut end: usize, legs: &mut Vec<Leg>, job: &Job) -> Result<()> {
        let Problem { plan, distances, costs } = self.problem;
        let mut visited = self.table.len() - 1;
        while let Some((bit, child)) =
            self.members(visited).find(move |&(_, child)| plan.span(child).contains(&end))
        {
            visited ^= bit;
            let (entries, offset) = (self.enter(visited, child, job)?, plan.span(child).start);
            let (_, entry) = cheapest(plan.far_ends(child, end), |at| {
                entries[at - offset].0[0] + costs.row(end)[at]
            });
            legs.push((child, entry, end));
            end = cheapest(self.ends(visited), |at| {
                self.cost(visited, at) + distances.row(entry)[at]
            })
            .1;
        }
        let start = match &self.start {
            Start::At(places) => places.start,
            Start::Anywhere => self.problem.cheapest_start(self.first, end).1,
        };
        legs.push((self.first, start, end));
        Ok(())
    }

    /// The cost of entering `child` at each of its places, after the children in `visited`.
    fn enter(&self, visited: usize, child: Node, job: &Job) -> Result<Vec<Lanes>> {
        let span = self.problem.plan.span(child);
        let mut entries = vec![Lanes::INFINITE; span.len()];
        for ends in self.ends(visited).filter(|ends| !ends.is_empty()) {
            let from = &self.table[visited][self.local(ends.clone())];
            self.problem.distances.relax(&mut entries, span.clone(), from, ends, job)?;
        }
        Ok(entries)
    }

    /// Where an order of the first child and those in `visited` can end.
    fn ends(&self, visited: usize) -> impl Iterator<Item = Range<usize>> {
        let opening = self.first_ends.iter().filter(move |_| visited == 0).cloned();
        opening.chain(self.members(visited).map(|(_, child)| self.problem.plan.span(child)))
    }

    fn members(&self, set: usize) -> impl Iterator<Item = (usize, Node)> {
        let all = self.others.iter().enumerate().map(|(i, &child)| (1 << i, child));
        all.filter(move |(bit, _)| set & bit != 0)
    }

    fn cost(&self, visited: usize, end: usize) -> f64 {
        self.table[visited][end - self.whole.start].0[0]
    }

    fn local(&self, places: Range<usize>) -> Range<usize> {
        places.start - self.whole.start..places.end - self.whole.start
    }
}

/// The least cost among some places, and the first place that has it.
fn cheapest(
    places: impl IntoIterator<Item = Range<usize>>,
    cost: impl Fn(usize) -> f64,
) -> (f64, usize) {
    let costs = places.into_iter().flatten().map(|place| (cost(place), place));
    costs.fold((f64::INFINITY, 0), |best, next| if next.0 < best.0 { next } else { best })
}
