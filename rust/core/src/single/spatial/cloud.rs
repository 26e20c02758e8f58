//! Points laid out leaf by leaf, and the distances from a whole leaf at once.
//!
//! Totals are accumulated axis by axis, as everywhere
//! else. Rounding is monotone, so the same steps on the gaps to a box bound every total inside it,
//! with no allowance for error. A *key* is the high half of a total's bits: keys order like totals.
#![expect(
    clippy::needless_range_loop,
    reason = "iterator adapters may not inline into vector code"
)]

use fearless_simd::{Simd, f64x8, prelude::*, u32x16};

use super::ruler::Ruler;
use crate::Result;
use crate::runtime::{Buffer, Job, parallel};
use crate::single::forest::Edge;
use crate::space::kd::{LANES, Lanes, Rows, Span, Tree};
use crate::space::points::terms::Term;

pub(super) const INFINITE_KEY: u32 = key_of(f64::INFINITY);

pub(super) const fn key_of(total: f64) -> u32 {
    (total.to_bits() >> 32) as u32
}

/// The least total that has this key.
pub(super) const fn total_of(key: u32) -> f64 {
    f64::from_bits((key as u64) << 32)
}

/// A float64 for each lane.
#[derive(Clone, Copy)]
pub(super) struct Wide<S: Simd>([f64x8<S>; 2]);

impl<S: Simd> Wide<S> {
    #[inline(always)]
    pub fn load(simd: S, values: &Lanes<f64>) -> Self {
        Self([f64x8::from_slice(simd, &values[..8]), f64x8::from_slice(simd, &values[8..])])
    }

    #[inline(always)]
    pub fn splat(simd: S, value: f64) -> Self {
        Self([f64x8::splat(simd, value); 2])
    }

    /// The least totals that have these keys.
    #[inline(always)]
    pub fn of_keys(keys: u32x16<S>) -> Self {
        let (front, back) = keys.widen();
        Self([(front << 32).bitcast(), (back << 32).bitcast()])
    }

    #[inline(always)]
    pub fn to_array(self) -> Lanes<f64> {
        bytemuck::cast([self.0[0].to_array(), self.0[1].to_array()])
    }

    #[inline(always)]
    pub fn keys(self) -> u32x16<S> {
        let [front, back]: [u32x16<S>; 2] = [self.0[0].bitcast(), self.0[1].bitcast()];
        if cfg!(target_endian = "little") { front.unzip_high(back) } else { front.unzip_low(back) }
    }

    /// One bit for each lane that is below `limits`.
    #[inline(always)]
    pub fn below(self, limits: Self) -> u64 {
        self.0[0].simd_lt(limits.0[0]).to_bitmask()
            | self.0[1].simd_lt(limits.0[1]).to_bitmask() << 8
    }

    #[inline(always)]
    fn add_differences(&mut self, term: impl Term, from: Self, to: f64) {
        self.0[0] = term.step(self.0[0], from.0[0] - to);
        self.0[1] = term.step(self.0[1], from.0[1] - to);
    }
}

pub(super) struct Cloud {
    pub tree: Tree,
    pub d: usize,
    /// `d` for each leaf. Unused lanes are infinitely far away.
    columns: Buffer<Lanes<f64>>,
    /// `d` for each node.
    boxes: Buffer<Span>,
    /// The row in each slot.
    pub ranks: Buffer<Lanes<u32>>,
    /// The first row under each node.
    pub least_ranks: Vec<u32>,
}

impl Cloud {
    pub fn new(rows: Rows, block_size: usize, job: &Job) -> Result<Self> {
        const PURPOSE: &str = "the spatial tree";
        let (tree, d) = (Tree::new(rows, LANES, block_size, job)?, rows.d);
        let mut columns = Buffer::<Lanes<f64>>::zeroed(tree.n_leaves() * d, PURPOSE)?;
        let mut boxes = Buffer::<Span>::zeroed(tree.n_nodes() * d, PURPOSE)?;
        let mut ranks = Buffer::<Lanes<u32>>::zeroed(tree.n_leaves(), PURPOSE)?;
        let mut least_ranks = vec![0; tree.n_nodes()];

        let geometry = tree.by_block(&mut columns, d).zip(tree.by_block(&mut boxes, d));
        let numbers = tree.by_block(&mut ranks, 1).zip(tree.by_block(&mut least_ranks, 1));
        let blocks = tree.blocks().iter().zip(geometry).zip(numbers);
        parallel::for_each(blocks, |((leaves, (columns, boxes)), (ranks, least_ranks))| {
            for (at, leaf) in leaves.clone().enumerate() {
                let points = tree.points(leaf);
                ranks[at][..points.len()].copy_from_slice(points);
                least_ranks[at] = points.iter().copied().fold(u32::MAX, u32::min);
                for axis in 0..d {
                    let (mut column, mut span) = ([f64::INFINITY; LANES], Span::EMPTY);
                    for (value, &point) in column.iter_mut().zip(points) {
                        *value = rows.row(point)[axis];
                        span = span.union(Span::at(*value));
                    }
                    (columns[at * d + axis], boxes[at * d + axis]) = (column, span);
                }
            }
            job.check()
        })?;
        tree.enclose(&mut boxes, d);
        for (fork, [left, right]) in tree.forks() {
            least_ranks[fork] = least_ranks[left].min(least_ranks[right]);
        }
        Ok(Self { tree, d, columns, boxes, ranks, least_ranks })
    }

    /// Plain slices, which the inner loops can keep in registers.
    #[inline(always)]
    pub fn view<T>(&self, term: T, ruler: Ruler) -> View<'_, T> {
        View {
            term,
            ruler,
            tree: &self.tree,
            d: self.d,
            columns: &self.columns,
            boxes: &self.boxes,
            ranks: &self.ranks,
            least_ranks: &self.least_ranks,
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct View<'a, T> {
    term: T,
    pub ruler: Ruler,
    pub tree: &'a Tree,
    d: usize,
    columns: &'a [Lanes<f64>],
    boxes: &'a [Span],
    pub ranks: &'a [Lanes<u32>],
    pub least_ranks: &'a [u32],
}

impl<'a, T: Term> View<'a, T> {
    #[inline(always)]
    pub fn columns(&self, leaf: usize) -> &'a [Lanes<f64>] {
        &self.columns[leaf * self.d..][..self.d]
    }

    #[inline(always)]
    pub fn rank(&self, slot: u32) -> u32 {
        self.ranks.as_flattened()[slot as usize]
    }

    #[inline(always)]
    pub fn total(&self, a: u32, b: u32) -> f64 {
        let (a, b) = (a as usize, b as usize);
        let mut total = 0.0;
        let (of_a, of_b) = (self.columns(a / LANES), self.columns(b / LANES));
        for axis in 0..self.d {
            total = self.term.step(total, of_a[axis][a % LANES] - of_b[axis][b % LANES]);
        }
        total
    }

    #[inline(always)]
    pub fn edge(&self, a: u32, b: u32, total: f64) -> Edge {
        Edge::new(self.rank(a), self.rank(b), self.ruler.length(total))
    }

    /// The totals from every lane of `from` to each of `N` consecutive lanes of `to`.
    #[inline(always)]
    pub fn totals<S: Simd, const N: usize>(
        &self,
        simd: S,
        from: &[Lanes<f64>],
        to: &[Lanes<f64>],
        first_lane: usize,
    ) -> [Wide<S>; N] {
        let mut totals = [Wide::splat(simd, 0.0); N];
        let (to, first_lane) = (&to[..from.len()], first_lane.min(LANES - N));
        for axis in 0..from.len() {
            let from = Wide::load(simd, &from[axis]);
            for k in 0..N {
                totals[k].add_differences(self.term, from, to[axis][first_lane + k]);
            }
        }
        totals
    }

    /// For every lane of `from`, a lower bound on its totals to the points of `node`.
    #[inline(always)]
    pub fn bounds<S: Simd>(&self, simd: S, from: &[Lanes<f64>], node: u32) -> Wide<S> {
        let mut totals = Wide::splat(simd, 0.0);
        let spans = &self.boxes[node as usize * from.len()..][..from.len()];
        for axis in 0..from.len() {
            let (Wide(from), Span { low, high }) = (Wide::load(simd, &from[axis]), spans[axis]);
            for half in 0..2 {
                let mut gap = from[half] - from[half].max(low).min(high);
                if T::IS_LONG && self.ruler.margin > 0.0 {
                    // A gap that all the points share stays exact, so that ties can be pruned.
                    let is_shared = (from[half] - low).simd_eq(from[half] - high);
                    gap = is_shared.select(gap, gap * (1.0 - self.ruler.margin));
                }
                totals.0[half] = self.term.step(totals.0[half], gap);
            }
        }
        totals
    }
}
