//! The arithmetic metrics, as steps along two rows, and the tile kernel that runs any of them.

use fearless_simd::f64x8;
use fearless_simd::prelude::*;

use super::strips::{Block, Kernel, unrolled};
use super::terms::{Lanes, SqEuclidean, Term};
use crate::runtime::Line;

/// A distance as up to two sums over the columns, from left to right, and a last step.
pub trait Formula: Copy {
    const IS_LONG: bool = false;

    fn add<V: Lanes>(self, sums: [V; 2], a: V, b: V) -> [V; 2];
    fn distance<V: Lanes>(self, sums: [V; 2]) -> V;

    /// The distances of `N` pairs of rows, whose sums advance side by side.
    #[inline(always)]
    fn of_pairs<const N: usize>(self, mut pairs: [[&[f64]; 2]; N]) -> [f64; N] {
        let d = pairs[0][0].len();
        unrolled!(p < N => pairs[p] = [&pairs[p][0][..d], &pairs[p][1][..d]]);
        let mut sums = [[0.0; 2]; N];
        for k in 0..d {
            unrolled!(p < N => sums[p] = self.add(sums[p], pairs[p][0][k], pairs[p][1][k]));
        }
        sums.map(|sums| self.distance(sums))
    }
}

impl<T: Term> Formula for T {
    const IS_LONG: bool = T::IS_LONG;

    #[inline(always)]
    fn add<V: Lanes>(self, [sum, unused]: [V; 2], a: V, b: V) -> [V; 2] {
        [self.step(sum, a - b), unused]
    }

    #[inline(always)]
    fn distance<V: Lanes>(self, [sum, _]: [V; 2]) -> V {
        self.finish(sum)
    }
}

/// 1 − cos θ between unit vectors, as half the squared chord: accurate however small the angle.
#[derive(Clone, Copy)]
pub struct HalfChord;

impl Term for HalfChord {
    #[inline(always)]
    fn step<V: Lanes>(self, sum: V, difference: V) -> V {
        SqEuclidean.step(sum, difference)
    }

    #[inline(always)]
    fn finish<V: Lanes>(self, sum: V) -> V {
        at_most_two(sum * sum.constant(0.5))
    }
}

/// 1 − cos θ between unit vectors, from their dot product: quicker, but it cancels near 0.
#[derive(Clone, Copy)]
pub struct OneLessDot;

impl Formula for OneLessDot {
    #[inline(always)]
    fn add<V: Lanes>(self, [sum, unused]: [V; 2], a: V, b: V) -> [V; 2] {
        [sum + a * b, unused]
    }

    #[inline(always)]
    fn distance<V: Lanes>(self, [sum, _]: [V; 2]) -> V {
        at_most_two(sum.constant(1.0) - sum)
    }
}

#[inline(always)]
fn at_most_two<V: Lanes>(value: V) -> V {
    let two = value.constant(2.0);
    two.if_below(value, two, value)
}

/// Σ|a − b| ÷ Σ|a + b|.
#[derive(Clone, Copy)]
pub struct BrayCurtis;

impl Formula for BrayCurtis {
    const IS_LONG: bool = true;

    #[inline(always)]
    fn add<V: Lanes>(self, [apart, together]: [V; 2], a: V, b: V) -> [V; 2] {
        [apart + (a - b).magnitude(), together + (a + b).magnitude()]
    }

    #[inline(always)]
    fn distance<V: Lanes>(self, [apart, together]: [V; 2]) -> V {
        let zero = apart.constant(0.0);
        zero.if_below(apart, apart / together, zero)
    }
}

/// Σ |a − b| ÷ (|a| + |b|), where 0 ÷ 0 is 0.
#[derive(Clone, Copy)]
pub struct Canberra;

impl Formula for Canberra {
    const IS_LONG: bool = true;

    #[inline(always)]
    fn add<V: Lanes>(self, [sum, unused]: [V; 2], a: V, b: V) -> [V; 2] {
        let size = a.magnitude() + b.magnitude();
        [sum + (a - b).magnitude() / a.constant(0.0).if_below(size, size, a.constant(1.0)), unused]
    }

    #[inline(always)]
    fn distance<V: Lanes>(self, [sum, _]: [V; 2]) -> V {
        sum
    }
}

/// The share of so many columns that differ.
#[derive(Clone, Copy)]
pub struct Hamming(pub f64);

impl Term for Hamming {
    #[inline(always)]
    fn step<V: Lanes>(self, sum: V, difference: V) -> V {
        sum.constant(0.0).if_below(difference.magnitude(), sum + sum.constant(1.0), sum)
    }

    #[inline(always)]
    fn finish<V: Lanes>(self, sum: V) -> V {
        sum / sum.constant(self.0)
    }
}

/// The kernel that fills a tile by a formula.
#[derive(Clone, Copy)]
pub struct Fill<F>(pub F);

impl<F: Formula> Kernel for Fill<F> {
    type Cell = f64;
    const IS_LONG: bool = F::IS_LONG;

    #[inline(always)]
    fn block<S: Simd, const R: usize, const C: usize>(
        self,
        simd: S,
        rows: [&[f64]; R],
        strips: [&[Line]; C],
        mut out: Block,
    ) {
        let sums = sums(simd, self.0, rows, strips);
        unrolled!(r < R => unrolled!(c < C => {
            self.0.distance(sums[r][c]).store_slice(out.cells(r, c));
        }));
    }
}

/// The kernel that replaces a tile's distances under `limit` by those of a formula.
#[derive(Clone, Copy)]
pub struct Refine<F> {
    pub formula: F,
    pub limit: f64,
}

impl<F: Formula> Kernel for Refine<F> {
    type Cell = f64;
    // Small blocks are more often spared.
    const IS_LONG: bool = true;

    #[inline(always)]
    fn block<S: Simd, const R: usize, const C: usize>(
        self,
        simd: S,
        rows: [&[f64]; R],
        strips: [&[Line]; C],
        mut out: Block,
    ) {
        let limit = f64x8::splat(simd, self.limit);
        let mut least = limit;
        unrolled!(r < R => unrolled!(c < C => {
            least = least.min(f64x8::from_slice(simd, out.cells(r, c)));
        }));
        if least.simd_lt(limit).any_true() {
            let sums = sums(simd, self.formula, rows, strips);
            unrolled!(r < R => unrolled!(c < C => {
                let cells = out.cells(r, c);
                let rough = f64x8::from_slice(simd, cells);
                rough.if_below(limit, self.formula.distance(sums[r][c]), rough).store_slice(cells);
            }));
        }
    }
}

#[inline(always)]
fn sums<S: Simd, const R: usize, const C: usize>(
    simd: S,
    formula: impl Formula,
    rows: [&[f64]; R],
    strips: [&[Line]; C],
) -> [[[f64x8<S>; 2]; C]; R] {
    let zero = f64x8::splat(simd, 0.0);
    let mut sums = [[[zero; 2]; C]; R];
    for k in 0..rows[0].len() {
        let mut columns = [zero; C];
        unrolled!(c < C => columns[c] = f64x8::from_slice(simd, strips[c][k].cells()));
        unrolled!(r < R => {
            let value = f64x8::splat(simd, rows[r][k]);
            unrolled!(c < C => sums[r][c] = formula.add(sums[r][c], value, columns[c]));
        });
    }
    sums
}
