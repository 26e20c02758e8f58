//! Eight edges at a time, in the order of [`Edge::order`].

use fearless_simd::prelude::*;
use fearless_simd::{f64x8, mask64x8, u64x8};

use crate::single::forest::Edge;

pub const LANES: usize = 8;

#[derive(Clone, Copy)]
pub struct Edges<S: Simd> {
    pub lengths: f64x8<S>,
    /// The lower end, then the higher, in one word.
    pub ends: u64x8<S>,
}

/// [`Edges`] at rest.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub struct Stored {
    pub lengths: [f64; LANES],
    pub ends: [u64; LANES],
}

impl Stored {
    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S) -> Edges<S> {
        let lengths = f64x8::from_slice(simd, &self.lengths);
        Edges { lengths, ends: u64x8::from_slice(simd, &self.ends) }
    }

    #[inline(always)]
    pub fn store<S: Simd>(&mut self, edges: Edges<S>) {
        edges.lengths.store_slice(&mut self.lengths);
        edges.ends.store_slice(&mut self.ends);
    }
}

#[inline(always)]
pub fn edge(length: f64, ends: u64) -> Edge {
    Edge { length, low: (ends >> 32) as u32, high: ends as u32 }
}

impl<S: Simd> Edges<S> {
    /// The edges from `point` to `others`.
    #[inline(always)]
    pub fn between(simd: S, point: u32, others: u64x8<S>, lengths: &[f64; LANES]) -> Self {
        let point = u64x8::splat(simd, point.into());
        let ends = others.simd_lt(point).select(others << 32 | point, point << 32 | others);
        Self { lengths: f64x8::from_slice(simd, lengths), ends }
    }

    #[inline(always)]
    pub fn splat(simd: S, edge: Edge) -> Self {
        let ends = u64x8::splat(simd, u64::from(edge.low) << 32 | u64::from(edge.high));
        Self { lengths: f64x8::splat(simd, edge.length), ends }
    }

    /// An edge whose length is NaN neither precedes nor follows any other.
    #[inline(always)]
    pub fn precede(self, other: Self) -> mask64x8<S> {
        let tied = self.lengths.simd_eq(other.lengths) & self.ends.simd_lt(other.ends);
        self.lengths.simd_lt(other.lengths) | tied
    }

    #[inline(always)]
    pub fn select(mask: mask64x8<S>, then: Self, otherwise: Self) -> Self {
        let lengths = mask.select(then.lengths, otherwise.lengths);
        Self { lengths, ends: mask.select(then.ends, otherwise.ends) }
    }

    /// In each lane, `other` if it precedes this edge.
    #[inline(always)]
    pub fn or_earlier(self, other: Self) -> Self {
        Self::select(other.precede(self), other, self)
    }

    /// The first of the eight, none of which may be NaN.
    #[inline(always)]
    pub fn first(self) -> Edge {
        let length = self.lengths.reduce_min();
        let last = u64x8::splat(self.ends.simd, u64::MAX);
        edge(length, self.lengths.simd_eq(length).select(self.ends, last).reduce_min())
    }
}
