//! The minimum spanning forest of a small matrix, by Prim's algorithm on a square copy.

use fearless_simd::{f64x8, prelude::*, u64x8};

use crate::single::forest::Edge;
use crate::space::matrix::Matrix;
use crate::{Result, vectorized};

/// With more, making the square costs more than it saves (the `small` benchmarks).
pub const MAX_POINTS: usize = 700;

/// Eight points.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Fringe {
    /// The shortest edge to the forest so far. NaN once the point is in it, so that none is shorter.
    lengths: [f64; 8],
    others: [u64; 8],
}

/// Adds `point` to the forest. Returns the shortest edge out of it, and the point that it leads to.
#[inline(always)]
fn reach<S: Simd>(simd: S, point: usize, row: &[f64], fringe: &mut [Fringe]) -> (f64, usize) {
    let (own, reached) = (u64x8::splat(simd, point as u64), f64x8::splat(simd, f64::NAN));
    let mut points = u64x8::load_array(simd, [0, 1, 2, 3, 4, 5, 6, 7]);
    let (mut shortest, mut nearest) = (f64x8::splat(simd, f64::INFINITY), points);
    for (offered, Fringe { lengths, others }) in row.as_chunks().0.iter().zip(fringe) {
        let offered = f64x8::load_array_ref(simd, offered);
        let known = points.simd_eq(own).select(reached, f64x8::load_array_ref(simd, lengths));
        let is_shorter = offered.simd_lt(known);
        let known = is_shorter.select(offered, known);
        known.store_array(lengths);
        is_shorter.select(own, u64x8::load_array_ref(simd, others)).store_array(others);
        let is_least = known.simd_lt(shortest);
        (shortest, nearest) = (is_least.select(known, shortest), is_least.select(points, nearest));
        points += 8;
    }
    let least = shortest.reduce_min();
    let lane = shortest.simd_eq(least).to_bitmask().trailing_zeros() as usize;
    (least, nearest.to_array()[lane % 8] as usize)
}

/// The finite edges in ascending order, with lengths as stored. A tie may go either way.
pub(super) fn forest(matrix: &Matrix) -> Result<Vec<Edge>> {
    let n = matrix.n_points();
    let (square, stride) = matrix.square(|entry| entry)?;
    let mut fringe = vec![Fringe { lengths: [f64::INFINITY; 8], others: [0; 8] }; n.div_ceil(8)];
    fringe[(n - 1) / 8].lengths[(n - 1) % 8 + 1..].fill(f64::NAN);
    let (mut edges, mut point) = (Vec::with_capacity(n), 0);
    vectorized!(simd => for _ in 1..n {
        let length;
        (length, point) = reach(simd, point, &square[point * stride..], &mut fringe);
        if length.is_finite() {
            edges.push(Edge::new(point as u32, fringe[point / 8].others[point % 8] as u32, length));
        } else {
            let mut lengths = fringe.iter().flat_map(|eight| eight.lengths);
            point = lengths.position(|length| !length.is_nan()).expect("a point is left");
        }
    });
    edges.sort_unstable_by(Edge::order);
    Ok(edges)
}
