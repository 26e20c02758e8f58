//! Which points form each panel, and which others a panel has to be shown.
//!
//! A row that is near one point of a panel is measured against many, so panels should hold points that
//! are alike. Any layout gives the same pairs.

use std::ops::Range;

use super::projection::Projection;
use super::{Scope, sample};
use crate::Result;
use crate::runtime::{Job, parallel};
use crate::space::kd::{Rows, Span, Tree};
use crate::space::points::{Panel, Points, TILE_ROWS};

const LEAF_SIZE: usize = 32;
/// The most points in a panel, with few axes and with many. Small boxes prune well, and wide panels
/// spread the cost of taking a row ("average, embeddings").
const PANEL_SIZES: [usize; 2] = [256, 1024];
const FEW_AXES: usize = 8;
const POINTS_PER_PIVOT: usize = 48;

pub struct Layout {
    /// The scope's points, panel after panel.
    pub columns: Vec<u32>,
    pub panels: Vec<Range<usize>>,
    /// The other ends of the pairs, unless those are the earlier columns.
    pub others: Option<Vec<u32>>,
    bounds: Option<Bounds>,
}

struct Bounds {
    /// The box of each panel.
    panels: Vec<Vec<Span>>,
    others: Boxes,
    radius: f64,
}

/// A k-d tree with a box at each node.
struct Boxes {
    tree: Tree,
    spans: Vec<Span>,
    d: usize,
    /// Where each leaf starts among the tree's points, and the end of the last.
    starts: Vec<usize>,
}

impl Boxes {
    /// Also returns the points, leaf after leaf.
    fn new(rows: Rows, points: &[u32], job: &Job) -> Result<(Self, Vec<u32>)> {
        let (d, panel_size) = (rows.d, PANEL_SIZES[usize::from(rows.d > FEW_AXES)]);
        let tree = Tree::of_some(rows, points, LEAF_SIZE, panel_size, job)?;
        let mut spans = vec![Span::EMPTY; tree.n_nodes() * d];
        let (mut order, mut starts) = (Vec::with_capacity(points.len()), vec![0]);
        for (leaf, spans) in spans.chunks_mut(d).take(tree.n_leaves()).enumerate() {
            for &point in tree.points(leaf) {
                widen(spans, rows.row(point).iter().map(|&value| Span::at(value)));
            }
            order.extend(tree.points(leaf));
            starts.push(order.len());
            job.check()?;
        }
        tree.enclose(&mut spans, d);
        Ok((Self { tree, spans, d, starts }, order))
    }

    fn of(&self, node: usize) -> &[Span] {
        &self.spans[node * self.d..][..self.d]
    }

    fn around(&self, leaves: Range<usize>) -> Vec<Span> {
        let mut spans = vec![Span::EMPTY; self.d];
        leaves.for_each(|leaf| widen(&mut spans, self.of(leaf).iter().copied()));
        spans
    }

    /// The leaves that start before `end` and come within `radius` of a box, as runs of points.
    fn near(&self, target: &[Span], radius: f64, end: usize) -> Vec<Range<usize>> {
        let mut runs: Vec<Range<usize>> = Vec::new();
        let mut pending = vec![self.tree.n_nodes() as u32 - 1];
        while let Some(node) = pending.pop() {
            let leaves = self.tree.leaves(node);
            let run = self.starts[leaves.start as usize]..self.starts[leaves.end as usize];
            let gaps = self.of(node as usize).iter().zip(target);
            let gaps = gaps.map(|(a, b)| (a.low - b.high).max(b.low - a.high).max(0.0));
            if run.start >= end || gaps.map(|gap| gap * gap).sum::<f64>().sqrt() > radius {
                continue;
            }
            match (self.tree.children(node), runs.last_mut()) {
                (Some([left, right]), _) => pending.extend([right, left]),
                (None, Some(last)) if last.end == run.start => last.end = run.end,
                (None, _) => runs.push(run),
            }
        }
        runs
    }
}

fn widen(spans: &mut [Span], by: impl Iterator<Item = Span>) {
    spans.iter_mut().zip(by).for_each(|(span, other)| *span = span.union(other));
}

impl Layout {
    /// In the order given.
    pub fn plain(scope: Scope, width: usize) -> Self {
        let n = scope.points.len();
        let panels = (0..n).step_by(width).map(|start| start..n.min(start + width)).collect();
        let (columns, others) = (scope.points.to_vec(), scope.others.map(<[u32]>::to_vec));
        Self { columns, panels, others, bounds: None }
    }

    /// Along a k-d tree, whose boxes rule out whole leaves.
    pub fn by_boxes(scope: Scope, projection: &Projection, job: &Job) -> Result<Self> {
        let (own, columns) = Boxes::new(projection.rows(), scope.points, job)?;
        let blocks = own.tree.blocks().iter();
        let panels = blocks.clone().map(|at| own.starts[at.start]..own.starts[at.end]).collect();
        let boxes = blocks.map(|leaves| own.around(leaves.clone())).collect();
        let (tree, others) = match scope.others {
            None => (own, None),
            Some(others) => {
                Boxes::new(projection.rows(), others, job).map(|(a, b)| (a, Some(b)))?
            }
        };
        let bounds = Bounds { panels: boxes, others: tree, radius: projection.radius };
        Ok(Self { columns, panels, others, bounds: Some(bounds) })
    }

    /// By each point's nearest pivot.
    pub fn by_pivots(scope: Scope, sketches: &Points, job: &Job) -> Result<Self> {
        let points = &around_pivots(sketches, scope.points, job)?;
        Ok(Self::plain(Scope { points, ..scope }, sketches.panel_width()))
    }

    /// The points that the columns are paired with.
    pub fn rows(&self) -> &[u32] {
        self.others.as_deref().unwrap_or(&self.columns)
    }

    /// The runs of [`rows`](Self::rows) that may be near a panel.
    pub fn candidates(&self, panel: usize) -> Vec<Range<usize>> {
        let end = self.others.as_ref().map_or(self.panels[panel].end, Vec::len);
        match &self.bounds {
            Some(bounds) => bounds.others.near(&bounds.panels[panel], bounds.radius, end),
            None => std::iter::once(0..end).collect(),
        }
    }
}

/// Sorts points by their nearest in a random sample, which is itself in that order.
fn around_pivots(sketches: &Points, points: &[u32], job: &Job) -> Result<Vec<u32>> {
    if points.len() < 2 * POINTS_PER_PIVOT {
        return Ok(points.to_vec());
    }
    let pivots = around_pivots(sketches, &sample(points, points.len() / POINTS_PER_PIVOT, 3), job)?;
    job.begin("pivots", points.len());
    let keyed = parallel::map(points.chunks(sketches.panel_width()), |points| {
        let mut panel = Panel::new(sketches, points)?;
        // The distance, a small count, above the pivot's number.
        let mut nearest = vec![f64::INFINITY; points.len()];
        for (first, tile) in (0..).step_by(TILE_ROWS).zip(pivots.chunks(TILE_ROWS)) {
            panel.measure(tile, 0)?;
            crate::vectorized!(for r in 0..tile.len() {
                for (least, count) in nearest.iter_mut().zip(panel.distances(r)) {
                    *least = least.min(count * pivots.len() as f64 + (first + r) as f64);
                }
            });
            job.check()?;
        }
        let key = |(&least, &point): (&f64, &u32)| {
            (least as usize % pivots.len(), least as usize / pivots.len(), point)
        };
        job.advance(points.len()).map(|()| nearest.iter().zip(points).map(key).collect::<Vec<_>>())
    })?;
    let mut keyed = keyed.concat();
    parallel::sort_by(&mut keyed, Ord::cmp);
    Ok(keyed.into_iter().map(|(.., point)| point).collect())
}
