//! The Hausdorff distance: the farthest that a point of one set is from all of the other.
//!
//! A point is settled as soon as any neighbour is within the largest distance proved so far, the
//! early break of Taha and Hanbury (2015). Here all open points meet batches of the other set, in
//! tiles, and the few that look farthest are finished first to raise that bound. When the sets
//! overlap in few dimensions, too many stay open, and a k-d tree takes over. In more dimensions,
//! sets that are near copies of each other look for their twins first.

mod spatial;
mod twins;

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::random::Draws;
use super::subsets::smallest;
use crate::runtime::{Job, parallel};
use crate::space::Distances;
use crate::space::points::{Points, TILE_ROWS};
use crate::{Error, Result};

const FIRST_BATCH: usize = 16;
/// Points that one thread streams past a panel at a time.
const RUN: usize = 1024;
/// Finishing a tile of points costs about this many distances for each point of the other set.
const FINISH_COST: usize = 40;
/// Loading a point costs about this many.
const ROW_COST: usize = 30;
/// A sweep is stuck if its first batch settles less than one point in this many.
const STUCK: usize = 8;
/// A k-d tree costs about this many distances a point ("hausdorff distance").
const TREE_COST: usize = 300;

/// Between the first `split` points and the rest. `is_directed` measures only from the former.
pub fn distance(points: &Points, split: usize, is_directed: bool, job: &Job) -> Result<f64> {
    let n = points.n_points();
    if !(1..n).contains(&split) {
        return Err(Error::invalid("each set needs at least one point"));
    }
    let budget = spatial::suits(points).then_some(TREE_COST * n);
    let mut search =
        Search { space: Distances::Points(points), bound: 0.0, budget, twins: Vec::new(), job };
    let sets = [0..split as u32, split as u32..n as u32];
    // The larger set tends to hold the farthest point, whose bound then settles the smaller.
    let larger = usize::from(n - split > split);
    let ways: &[usize] = if is_directed { &[0] } else { &[larger, 1 - larger] };
    for (done, &from) in ways.iter().enumerate() {
        if !search.sweep(&sets[from], &sets[1 - from])? {
            return Ok(spatial::distance(points, split, &ways[done..], job)?.max(search.bound));
        }
    }
    Ok(search.bound)
}

struct Search<'a> {
    space: Distances<'a>,
    /// The distance is at least this.
    bound: f64,
    /// How many more distances are cheaper than a k-d tree, if there can be one.
    budget: Option<usize>,
    /// Points of the set last searched, each with its distance to some point of the other.
    twins: Vec<(u32, f64)>,
    job: &'a Job,
}

impl Search<'_> {
    /// Raises the bound to the distance from one set to the other. False if it gives way to a tree.
    fn sweep(&mut self, from: &Range<u32>, to: &Range<u32>) -> Result<bool> {
        let mut open: Vec<u32> = from.clone().collect();
        if !self.twins.is_empty() {
            let settled = self.twins.drain(..).filter(|&(_, distance)| distance <= self.bound);
            settled.for_each(|(point, _)| open[(point - from.start) as usize] = u32::MAX);
            open.retain(|&point| point != u32::MAX);
        }
        let mut least = vec![f64::INFINITY; open.len()];
        // Only the part that all open points meet has to be in random order.
        let mut others: Vec<u32> = to.clone().collect();
        let (mut rest, mut batch) = (&mut others[..], FIRST_BATCH);
        while !open.is_empty() {
            let is_first = batch == FIRST_BATCH;
            batch = if open.len() <= FINISH_COST { rest.len() } else { batch.min(rest.len()) };
            if let Some(budget) = &mut self.budget
                && open.len() * rest.len() > TREE_COST * self.space.n_points()
            {
                let is_stuck = !is_first && open.len() > from.len() - from.len() / STUCK;
                match budget.checked_sub(open.len() * (batch + ROW_COST)) {
                    Some(left) if !is_stuck => *budget = left,
                    _ => return Ok(false),
                }
            }
            if batch < rest.len() {
                Draws::new(batch as u64).shuffle(rest, batch);
            }
            let met;
            (met, rest) = rest.split_at_mut(batch);
            for (least, nearest) in least.iter_mut().zip(self.nearest(&open, met)?) {
                *least = least.min(nearest);
            }
            if rest.is_empty() {
                self.bound = least.into_iter().fold(self.bound, f64::max);
                break;
            }
            batch *= 2;
            if is_first || open.len() * batch > FINISH_COST * rest.len() {
                self.finish_farthest(&open, &mut least, rest)?;
            }
            let has_tree = self.budget.is_some();
            if is_first && !has_tree && twins::are_likely(&least, rest.len(), self.bound) {
                self.twins =
                    twins::meet(self.space, &open, &mut least, rest, self.bound, self.job)?;
                self.finish_farthest(&open, &mut least, rest)?;
            }
            let mut is_open = least.iter().map(|&distance| distance > self.bound);
            open.retain(|_| is_open.next() == Some(true));
            least.retain(|&distance| distance > self.bound);
        }
        Ok(true)
    }

    /// Takes the point that looks farthest in each of a tile's worth of stretches to the end.
    fn finish_farthest(&mut self, open: &[u32], least: &mut [f64], rest: &[u32]) -> Result<()> {
        let stretch = open.len().div_ceil(TILE_ROWS);
        let places: Vec<usize> = (0..open.len())
            .step_by(stretch)
            .filter_map(|at| (at..open.len().min(at + stretch)).max_by_key(|&k| least[k].to_bits()))
            .collect();
        let rows: Vec<u32> = places.iter().map(|&at| open[at]).collect();
        for (at, nearest) in places.into_iter().zip(self.nearest(&rows, rest)?) {
            least[at] = least[at].min(nearest);
            self.bound = self.bound.max(least[at]);
        }
        Ok(())
    }

    /// The distance from each of `rows` to the nearest of `others`.
    fn nearest(&self, rows: &[u32], others: &[u32]) -> Result<Vec<f64>> {
        // Distances are not negative, so their bits order as they do.
        let least: Vec<AtomicU64> = rows.iter().map(|_| u64::MAX.into()).collect();
        let panels = others.chunks(self.space.gauge_width());
        let runs = rows.chunks(RUN).zip(least.chunks(RUN));
        let tasks = panels.flat_map(|columns| runs.clone().map(move |run| (columns, run)));
        parallel::for_each(tasks, |(columns, (rows, least))| {
            self.space.gauge(columns)?.measure(rows, self.job, |at, distances| {
                let nearest = smallest(distances).to_bits();
                if nearest < least[at].load(Relaxed) {
                    least[at].fetch_min(nearest, Relaxed);
                }
            })
        })?;
        Ok(least.into_iter().map(|bits| f64::from_bits(bits.into_inner())).collect())
    }
}
