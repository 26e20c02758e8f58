//! The minimum spanning forest of a matrix that stays in cache, by Borůvka's rounds.
//!
//! One pass along the rows finds every point's shortest edge out of its part, for the row's point and
//! for the columns' points alike. Each round at least halves the parts; typically it quarters them.

use std::hint::select_unpredictable;

use fearless_simd::{f64x8, prelude::*};

use crate::single::forest::Edge;
use crate::space::matrix::{Entry, Matrix};
use crate::union_find::UnionFind;
use crate::vectorized;

/// Eight points. Numbers are floats here, so that one comparison's mask serves every field.
#[derive(Clone, Copy)]
struct Columns {
    parts: [f64; 8],
    /// The shortest edge found out of the part, and the point at its other end.
    lengths: [f64; 8],
    others: [f64; 8],
}

/// Finds each point's shortest edge to earlier points, in `columns`, and to later ones, in `ahead`.
/// Point `j` is in lane `j + padding`, so that rows end on a vector.
#[inline(always)]
fn pass<S: Simd, T: Entry>(
    simd: S,
    matrix: &Matrix,
    entries: &[T],
    columns: &mut [Columns],
    ahead: &mut [(f64, f64)],
) {
    let n = matrix.n_points();
    let padding = 8 * columns.len() - n;
    let infinity = f64x8::splat(simd, f64::INFINITY);
    let lanes = f64x8::load_array(simd, [0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0]);
    for i in 0..n - 1 {
        let (row, place) = (matrix.upper_row(i), i + padding);
        let (first, own) = ((place + 1) / 8, f64x8::splat(simd, i as f64));
        let own_part = columns[place / 8].parts[place % 8];
        let whole = 8 * (columns.len() - first);
        // The first vector may start before the row. Only the first row can have nothing there.
        let mut head = [T::default(); 8];
        let (head, tail) = match row.end.checked_sub(whole) {
            Some(start) => entries[start..row.end].split_at(8),
            None => {
                let (start, tail) = entries[row.clone()].split_at(row.len() + 8 - whole);
                head[8 - start.len()..].copy_from_slice(start);
                (&head[..], tail)
            }
        };
        let mut points = lanes + (8.0 * first as f64 - padding as f64);
        let (mut shortest, mut nearest) = (infinity, own);
        let mut later = columns[first..].iter_mut();
        for vectors in [head, tail] {
            for (lane, columns) in vectors.as_chunks::<8>().0.iter().zip(&mut later) {
                let is_outside = !f64x8::load_array_ref(simd, &columns.parts).simd_eq(own_part);
                let lengths =
                    (is_outside & points.simd_gt(own)).select(T::lanes(simd, lane), infinity);
                nearest = lengths.simd_lt(shortest).select(points, nearest);
                shortest = shortest.min(lengths);
                let known = f64x8::load_array_ref(simd, &columns.lengths);
                let others = f64x8::load_array_ref(simd, &columns.others);
                lengths.simd_lt(known).select(own, others).store_array(&mut columns.others);
                lengths.min(known).store_array(&mut columns.lengths);
                points += 8.0;
            }
        }
        let least = shortest.reduce_min();
        let other = shortest.simd_eq(least).select(nearest, infinity).reduce_min();
        ahead[i] = (least, other);
    }
}

/// The finite edges, in no order. Among tied edges any choice is right, since a cycle of shortest
/// edges has them all equal.
pub(super) fn forest<T: Entry>(matrix: &Matrix, entries: &[T]) -> Vec<Edge> {
    let n = matrix.n_points();
    let blank = Columns { parts: [0.0; 8], lengths: [f64::INFINITY; 8], others: [0.0; 8] };
    let mut columns = vec![blank; n.div_ceil(8)];
    let padding = 8 * columns.len() - n;
    let mut ahead = vec![(f64::INFINITY, 0.0); n];
    let mut shortest = vec![Edge::new(0, 0, f64::INFINITY); n];
    let (mut parts, mut edges) = (UnionFind::new(n), Vec::with_capacity(n));
    while edges.len() + 1 < n {
        columns.fill(blank);
        for (point, place) in (0..n as u32).zip(padding..) {
            columns[place / 8].parts[place % 8] = parts.find(point).into();
        }
        vectorized!(simd => pass(simd, matrix, entries, &mut columns, &mut ahead));
        for (point, place) in (0..n).zip(padding..) {
            let (columns, lane) = (&columns[place / 8], place % 8);
            let behind = (columns.lengths[lane], columns.others[lane]);
            let (length, other) =
                select_unpredictable(behind.0 < ahead[point].0, behind, ahead[point]);
            let known = &mut shortest[columns.parts[lane] as u32 as usize];
            let edge = Edge::new(point as u32, other as u32, length.widen());
            *known = select_unpredictable(edge.length < known.length, edge, *known);
        }
        let before = edges.len();
        for edge in &mut shortest {
            if edge.length.is_finite() && parts.union(edge.low, edge.high) {
                edges.push(Edge { length: edge.length / matrix.divisor(), ..*edge });
            }
            edge.length = f64::INFINITY;
        }
        if edges.len() == before {
            break;
        }
    }
    edges
}
