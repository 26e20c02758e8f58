//! The minimum spanning tree of observations under any metric, in O(n) memory.
//!
//! Split the points in two at random, find each half's tree, and add the few edges across that
//! [`insertion`] cannot rule out: under two for each point on average, since that is the mean degree
//! of a tree. Every pair is looked at once, in cache-blocked tiles. The tree is the unique minimum
//! under [`Edge::order`], so the split changes only the time taken.

mod insertion;
mod keyed;
mod prim;
mod walk;

use self::insertion::Insertion;
use self::walk::Walk;
use super::forest::{Edge, keep_spanning};
use crate::Result;
use crate::runtime::{Job, parallel};
use crate::space::matrix::pair_count;
use crate::space::points::{Points, Screen};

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

/// The minimum spanning tree of `rows`, in ascending order. Its ends are places in `rows`, and its
/// lengths may be infinite.
pub fn tree(points: &Points, rows: &[u32], job: &Job) -> Result<Vec<Edge>> {
    job.begin("spanning tree", pair_count(rows.len()));
    let screen = if rows.len() > FEW_POINTS { Screen::new(points, rows) } else { None };
    Search { points, screen: screen.as_ref(), job }.tree(rows)
}

/// The same, given the trees of two parts that make up `rows`. Only pairs across are measured, and
/// it is quicker if `old` is the larger.
pub fn join(points: &Points, rows: &[u32], old: Part, new: Part, job: &Job) -> Result<Vec<Edge>> {
    job.begin("spanning tree", old.members.len() * new.members.len());
    Search { points, screen: Screen::new(points, rows).as_ref(), job }.join(rows, old, new)
}

struct Search<'a> {
    points: &'a Points<'a>,
    screen: Option<&'a Screen<'a>>,
    job: &'a Job,
}

impl Search<'_> {
    fn tree(&self, rows: &[u32]) -> Result<Vec<Edge>> {
        if rows.len() <= FEW_POINTS {
            return prim::tree(self.points, rows, self.job);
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
        let mut edges = [old.tree, new.tree].concat();
        if old.members.is_empty() || new.members.is_empty() {
            return Ok(edges);
        }
        let walk = Walk::new(rows.len(), old.tree, old.members[0]);
        let insertion = Insertion::new(self.points, rows, walk, self.job);
        let panels = new.members.chunks(self.panel_width(new.members.len()));
        let offers = parallel::fold(panels, Vec::new, |edges, panel| {
            insertion.offer(panel, self.screen, edges)
        })?;
        edges.extend(offers.into_iter().flatten());
        keep_spanning(rows.len(), &mut edges);
        Ok(edges)
    }

    /// The width at which `n` points give every thread the same number of panels.
    fn panel_width(&self, n: usize) -> usize {
        let widest = self.screen.map_or_else(|| self.points.panel_width(), Screen::panel_width);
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
