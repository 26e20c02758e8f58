//! The Hausdorff distance on one k-d tree over both sets, with a box for each set at each node.
//!
//! A search starts in the point's own leaf, where it nearly always meets a near enough point of the
//! other set, and climbs only if it does not.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::Result;
use crate::runtime::{Buffer, Job, parallel};
use crate::space::kd::{LANES, NO_NODE, Rows, Span, Tree};
use crate::space::points::terms::{Chebyshev, Cityblock, SqEuclidean, Term};
use crate::space::points::{Points, RealMetric};
use crate::theory::random::Draws;

/// Beyond this, boxes prune too little to beat tiles ("hausdorff distance").
const MAX_COLUMNS: usize = 10;
const BLOCK_SIZE: usize = 4096;

pub fn suits(points: &Points) -> bool {
    use RealMetric::{BrayCurtis, Canberra, Minkowski};
    points.reals().is_some_and(|reals| {
        let is_norm = !matches!(reals.metric(), Minkowski(_) | BrayCurtis | Canberra);
        is_norm && reals.n_columns() <= MAX_COLUMNS && !reals.is_extreme() && !reals.uses_dot()
    })
}

/// For points that it [`suits`]. It measures from the sets numbered in `ways`.
pub fn distance(points: &Points, split: usize, ways: &[usize], job: &Job) -> Result<f64> {
    let reals = points.reals().expect("the points suit a k-d tree");
    let (all, d) = (Vec::from_iter(0..points.n_points() as u32), reals.n_columns());
    let mut coordinates = Buffer::zeroed(all.len() * d, "a float64 copy of the observations")?;
    let blocks = all.chunks(BLOCK_SIZE).zip(coordinates.chunks_mut(BLOCK_SIZE * d));
    parallel::for_each(blocks, |(rows, out)| {
        reals.load(rows, out);
        job.check()
    })?;
    let index = Index::new(Rows { coordinates: &coordinates, d }, split as u32, job)?;
    let pair = match reals.metric() {
        RealMetric::Cityblock => index.farthest(Cityblock, ways, job),
        RealMetric::Chebyshev => index.farthest(Chebyshev, ways, job),
        _ => index.farthest(SqEuclidean, ways, job),
    }?;
    pair.map_or(Ok(0.0), |pair| Ok(points.distances(&[pair], job)?[0]))
}

struct Index<'a> {
    rows: Rows<'a>,
    split: u32,
    tree: Tree,
    /// For each node, the box of the first set and then that of the second.
    boxes: Buffer<Span>,
}

impl<'a> Index<'a> {
    fn new(rows: Rows<'a>, split: u32, job: &Job) -> Result<Self> {
        let (tree, d) = (Tree::new(rows, LANES, BLOCK_SIZE, job)?, rows.d);
        let mut boxes = Buffer::zeroed(tree.n_nodes() * 2 * d, "the spatial tree")?;
        let blocks: Vec<_> = tree.blocks().iter().zip(tree.by_block(&mut boxes, 2 * d)).collect();
        parallel::for_each(blocks, |(leaves, boxes)| {
            boxes.fill(Span::EMPTY);
            for (leaf, boxes) in leaves.clone().zip(boxes.chunks_mut(2 * d)) {
                for &point in tree.points(leaf) {
                    let spans = &mut boxes[usize::from(point >= split) * d..];
                    for (span, &value) in spans.iter_mut().zip(rows.row(point)) {
                        *span = span.union(Span::at(value));
                    }
                }
            }
            job.check()
        })?;
        tree.enclose(&mut boxes, 2 * d);
        Ok(Self { rows, split, tree, boxes })
    }

    fn spans(&self, node: u32, set: usize) -> &[Span] {
        &self.boxes[(2 * node as usize + set) * self.rows.d..][..self.rows.d]
    }

    /// The points of a leaf that belong to a set.
    fn members<'b>(&self, leaf: u32, set: usize, room: &'b mut [u32; LANES]) -> &'b [u32] {
        let mut len = 0;
        for &point in self.tree.points(leaf as usize) {
            room[len] = point;
            len += usize::from(usize::from(point >= self.split) == set);
        }
        &room[..len]
    }

    /// A point and its nearest in the other set, as far apart as can be. None if that is 0.
    fn farthest(&self, term: impl Term, ways: &[usize], job: &Job) -> Result<Option<[u32; 2]>> {
        let bound = AtomicU64::new(0);
        // In random order, the bound is soon near its last value.
        let mut blocks = self.tree.blocks().to_vec();
        let count = blocks.len();
        Draws::new(0).shuffle(&mut blocks, count);
        let step = |(best, pending): &mut (Option<(u64, [u32; 2])>, Vec<_>), leaves| {
            let mut room = [0; LANES];
            for leaf in leaves {
                for &set in ways {
                    for &point in self.members(leaf as u32, set, &mut room) {
                        let enough = f64::from_bits(bound.load(Relaxed));
                        let query = Query { row: self.rows.row(point), set: 1 - set, enough };
                        if let Some((sum, other)) = self.nearest(term, query, leaf as u32, pending)
                        {
                            bound.fetch_max(sum.to_bits(), Relaxed);
                            *best = Some((sum.to_bits(), [point, other]));
                        }
                    }
                }
                job.check()?;
            }
            Ok(())
        };
        let found = parallel::fold::<Range<usize>, _>(blocks, Default::default, step)?;
        Ok(found.into_iter().filter_map(|(best, _)| best).max().map(|(_, pair)| pair))
    }

    /// The nearest point with its sum of terms, unless some point is near enough.
    fn nearest(
        &self,
        term: impl Term,
        Query { row, set, enough }: Query,
        leaf: u32,
        pending: &mut Vec<(f64, u32)>,
    ) -> Option<(f64, u32)> {
        let reach = |node: u32| {
            let gap = |(span, &value): (&Span, &f64)| (span.low - value).max(value - span.high);
            let gaps = self.spans(node, set).iter().zip(row).map(gap);
            (gaps.fold(0.0, |sum, gap| term.step(sum, gap.max(0.0))), node)
        };
        let (mut best, mut searched, mut room) = ((f64::INFINITY, 0), leaf, [0; LANES]);
        pending.clear();
        pending.push((0.0, leaf));
        loop {
            let Some((least, node)) = pending.pop() else {
                let kin = self.tree.kin(searched);
                if kin.parent == NO_NODE {
                    return Some(best);
                }
                pending.push(reach(kin.sibling));
                searched = kin.parent;
                continue;
            };
            if least >= best.0 {
                continue;
            }
            if let Some(children) = self.tree.children(node) {
                let [a, b] = children.map(reach);
                pending.extend(if a.0 < b.0 { [b, a] } else { [a, b] });
                continue;
            }
            for &other in self.members(node, set, &mut room) {
                let sum = term.between(row, self.rows.row(other));
                if sum <= enough {
                    return None;
                }
                best = if sum < best.0 { (sum, other) } else { best };
            }
        }
    }
}

#[derive(Clone, Copy)]
struct Query<'a> {
    row: &'a [f64],
    /// The set to search.
    set: usize,
    enough: f64,
}
