//! The minimum spanning tree of observations under any metric, in O(n) memory.
//!
//! Split the points in two at random, find each half's tree, and add the few edges across that
//! [`insertion`] cannot rule out: under two for each point on average, since that is the mean degree
//! of a tree. Every pair is looked at once, in cache-blocked tiles. The tree is the unique minimum
//! under [`Edge::order`], so the split changes only the time taken.

mod insertion;
mod keyed;
mod prim;
mod stack;
mod walk;

use self::insertion::Insertion;
use self::walk::Walk;
use super::forest::{Edge, keep_spanning};
use crate::runtime::{Job, parallel};
use crate::space::matrix::pair_count;
use crate::space::points::{Points, Screen};
use crate::ties::Tolerance;
use crate::{Result, vectorized};

/// Up to this many points go straight to Prim's algorithm ("single, 10,000 × 384").
const FEW_POINTS: usize = 128;
/// A narrower panel spends more on loading rows than a thread gains.
const MIN_PANEL: usize = 64;

/// Some of the points, by their places in a list of rows, with their minimum spanning tree.
pub struct Part<'a> {
    pub members: &'a [u32],
    /// In ascending order.
    pub tree: &'a [Edge],
}

/// The minimum spanning tree of `rows`, in the order of its edges as snapped to `tolerance`. Its
/// ends are places in `rows`, and its lengths, which are not snapped, may be infinite.
pub fn tree(points: &Points, rows: &[u32], tolerance: Tolerance, job: &Job) -> Result<Vec<Edge>> {
    job.begin("spanning tree", pair_count(rows.len()));
    if rows.len() <= FEW_POINTS {
        return prim::tree(&Search { points, screen: None, tolerance, job }, rows);
    }
    let search = Search { points, screen: Screen::new(points, rows), tolerance, job };
    search.with_true_lengths(rows, search.tree(rows)?)
}

/// The same, given the trees of the two parts, old and new, that make up `rows`. Only pairs across
/// are measured, and it is quicker if the old part is the larger. The new part's tree is only added
/// to the edges found, so it may be any edges at all.
pub fn join(
    points: &Points,
    rows: &[u32],
    [old, new]: [Part; 2],
    tolerance: Tolerance,
    job: &Job,
) -> Result<Vec<Edge>> {
    job.begin("spanning tree", old.members.len() * new.members.len());
    let search = Search { points, screen: Screen::new(points, rows), tolerance, job };
    search.with_true_lengths(rows, search.join(rows, old, new)?)
}

/// Its methods accept edges whether or not they are snapped, and may snap those that they return.
struct Search<'a> {
    points: &'a Points<'a>,
    screen: Option<Screen<'a>>,
    tolerance: Tolerance,
    job: &'a Job,
}

impl Search<'_> {
    fn snap(&self, lengths: &mut [f64]) {
        let tolerance = self.tolerance;
        if tolerance != Tolerance::EXACT {
            vectorized!(for length in lengths {
                *length = tolerance.snap(*length);
            });
        }
    }

    /// The distances between the given places in `rows`.
    fn lengths(&self, rows: &[u32], pairs: impl Iterator<Item = [u32; 2]>) -> Result<Vec<f64>> {
        let pairs: Vec<[u32; 2]> = pairs.map(|pair| pair.map(|end| rows[end as usize])).collect();
        self.points.distances(&pairs, self.job)
    }

    fn with_true_lengths(&self, rows: &[u32], mut edges: Vec<Edge>) -> Result<Vec<Edge>> {
        if self.tolerance != Tolerance::EXACT {
            let lengths = self.lengths(rows, edges.iter().map(|edge| [edge.low, edge.high]))?;
            edges.iter_mut().zip(lengths).for_each(|(edge, length)| edge.length = length);
        }
        Ok(edges)
    }

    fn tree(&self, rows: &[u32]) -> Result<Vec<Edge>> {
        if rows.len() <= FEW_POINTS {
            return prim::tree(self, rows);
        }
        let (old, new) = halves(rows.len());
        let (old_tree, new_tree) =
            parallel::join(|| self.subtree(rows, &old), || self.subtree(rows, &new));
        let old = Part { members: &old, tree: &old_tree? };
        self.join(rows, old, Part { members: &new, tree: &new_tree? })
    }

    /// `members` ascend, so renumbering keeps the order of edges.
    fn subtree(&self, rows: &[u32], members: &[u32]) -> Result<Vec<Edge>> {
        let rows: Vec<u32> = members.iter().map(|&member| rows[member as usize]).collect();
        let mut edges = self.tree(&rows)?;
        for edge in &mut edges {
            (edge.low, edge.high) = (members[edge.low as usize], members[edge.high as usize]);
        }
        Ok(edges)
    }

    fn join(&self, rows: &[u32], old: Part, new: Part) -> Result<Vec<Edge>> {
        let known = old.tree.iter().chain(new.tree);
        let mut edges: Vec<Edge> = known.map(|edge| edge.snapped(self.tolerance)).collect();
        if old.members.is_empty() || new.members.is_empty() {
            keep_spanning(rows.len(), &mut edges);
            return Ok(edges);
        }
        let walk = Walk::new(rows.len(), &edges[..old.tree.len()], old.members[0]);
        let insertion = Insertion::new(self, rows, walk);
        let panels = new.members.chunks(self.panel_width(new.members.len()));
        let offers =
            parallel::fold(panels, Vec::new, |edges, panel| insertion.offer(panel, edges))?;
        edges.extend(offers.into_iter().flatten());
        keep_spanning(rows.len(), &mut edges);
        Ok(edges)
    }

    /// The width at which `n` points give every thread the same number of panels.
    fn panel_width(&self, n: usize) -> usize {
        let widest =
            self.screen.as_ref().map_or_else(|| self.points.panel_width(), Screen::panel_width);
        let count = match n.div_ceil(widest) {
            1 => 1,
            count => count.next_multiple_of(parallel::threads()),
        };
        n.div_ceil(count).max(MIN_PANEL).next_multiple_of(32)
    }
}

/// Splits `0..n` at random into two ascending halves.
fn halves(n: usize) -> (Vec<u32>, Vec<u32>) {
    let mut is_old: Vec<bool> = (0..n).map(|k| k % 2 == 0).collect();
    fastrand::Rng::with_seed(n as u64).shuffle(&mut is_old);
    (0..n as u32).partition(|&k| is_old[k as usize])
}
