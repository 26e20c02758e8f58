//! The minimum spanning forest of a matrix that stays in cache, by Borůvka's rounds.
//!
//! One pass along the rows finds every point's shortest edge out of its part, for the row's point and
//! for the columns' points alike. Each round at least halves the parts; typically it quarters them.
//! To choose canonically, an edge is compared by a *key*: its snapped length, with the rank of its
//! other end in the bits that snapping has cleared.

use std::hint::select_unpredictable;

use fearless_simd::{f64x8, prelude::*, u64x8};

use super::Canonical;
use crate::runtime::Job;
use crate::single::forest::Edge;
use crate::space::matrix::{Entry, Matrix};
use crate::ties::Tolerance;
use crate::union_find::UnionFind;
use crate::{Result, vectorized};

/// Eight points. Numbers are floats here, so that one comparison's mask serves every field.
#[derive(Clone, Copy)]
struct Columns {
    parts: [f64; 8],
    names: [u64; 8],
    /// The shortest edge found out of the part, or its key, and the point at its other end.
    lengths: [f64; 8],
    others: [f64; 8],
}

/// Finds each point's shortest edge to earlier points, in `columns`, and to later ones, in `ahead`.
/// Point `j` is in lane `j + padding`, so that rows end on a vector.
#[inline(always)]
fn pass<S: Simd, T: Entry, const KEYED: bool>(
    simd: S,
    matrix: &Matrix,
    entries: &[T],
    columns: &mut [Columns],
    ahead: &mut [(f64, f64)],
    half_step: u64,
) {
    let n = matrix.n_points();
    let padding = 8 * columns.len() - n;
    let infinity = f64x8::splat(simd, f64::INFINITY);
    let lanes = f64x8::load_array(simd, [0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0]);
    for (i, ahead) in ahead[..n - 1].iter_mut().enumerate() {
        let (row, place) = (matrix.upper_row(i), i + padding);
        let (first, own) = ((place + 1) / 8, f64x8::splat(simd, i as f64));
        let own_part = columns[place / 8].parts[place % 8];
        let own_name = columns[place / 8].names[place % 8];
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
                let (is_offered, lengths) =
                    (is_outside & points.simd_gt(own), T::lanes(simd, lane));
                let known = f64x8::load_array_ref(simd, &columns.lengths);
                if KEYED {
                    let is_offered = is_offered & lengths.simd_lt(infinity);
                    let bits: u64x8<S> = lengths.max(0.0).abs().bitcast();
                    let snapped = (bits + half_step) & !(2 * half_step - 1);
                    let keys = snapped | u64x8::load_array_ref(simd, &columns.names);
                    shortest = shortest.min(is_offered.select(keys.bitcast(), infinity));
                    let keys = is_offered.select((snapped | own_name).bitcast(), infinity);
                    known.min(keys).store_array(&mut columns.lengths);
                } else {
                    let lengths = is_offered.select(lengths, infinity);
                    nearest = lengths.simd_lt(shortest).select(points, nearest);
                    shortest = shortest.min(lengths);
                    let others = f64x8::load_array_ref(simd, &columns.others);
                    lengths.simd_lt(known).select(own, others).store_array(&mut columns.others);
                    lengths.min(known).store_array(&mut columns.lengths);
                }
                points += 8.0;
            }
        }
        let least = shortest.reduce_min();
        let other = shortest.simd_eq(least).select(nearest, infinity).reduce_min();
        *ahead = (least, other);
    }
}

/// Whether keys have room for the ranks, and order as the snapped lengths do.
pub(super) fn has_keys(matrix: &Matrix, tolerance: Tolerance, job: &Job) -> Result<bool> {
    let range = matrix.extent(job)?.positive_range();
    Ok(matrix.n_points() as u64 <= 2 * tolerance.half_step()
        && range.is_none_or(|(least, largest)| least.is_normal() && largest < f64::MAX / 2.0))
}

/// The finite edges in ascending order, with lengths as stored, and snapped. Without `canonical` any
/// choice among tied edges is right, since a cycle of shortest edges has them all equal.
pub(super) fn forest<T: Entry>(
    matrix: &Matrix,
    entries: &[T],
    canonical: Option<Canonical>,
) -> Vec<Edge> {
    let n = matrix.n_points();
    let name = |point: usize| canonical.map_or(point as u32, |canonical| canonical.rank[point]);
    let half_step = canonical.map_or(0, |canonical| canonical.tolerance.half_step());
    let blank =
        Columns { parts: [0.0; 8], names: [0; 8], lengths: [f64::INFINITY; 8], others: [0.0; 8] };
    let mut columns = vec![blank; n.div_ceil(8)];
    let padding = 8 * columns.len() - n;
    let mut ahead = vec![(f64::INFINITY, 0.0); n];
    let mut shortest = vec![Edge::new(0, 0, f64::INFINITY); n];
    let (mut parts, mut edges) = (UnionFind::new(n), Vec::with_capacity(n));
    while edges.len() + 1 < n {
        columns.fill(blank);
        for (point, place) in (0..n).zip(padding..) {
            columns[place / 8].parts[place % 8] = parts.find(name(point)).into();
            columns[place / 8].names[place % 8] = name(point).into();
        }
        vectorized!(simd => match canonical {
            Some(_) => pass::<_, _, true>(simd, matrix, entries, &mut columns, &mut ahead, half_step),
            None => pass::<_, _, false>(simd, matrix, entries, &mut columns, &mut ahead, 0),
        });
        for (point, place) in (0..n).zip(padding..) {
            let (columns, lane) = (&columns[place / 8], place % 8);
            let behind = (columns.lengths[lane], columns.others[lane]);
            let (length, other) =
                select_unpredictable(behind.0 < ahead[point].0, behind, ahead[point]);
            let edge = if canonical.is_some() {
                let rank = length.to_bits() & (2 * half_step - 1);
                Edge::new(name(point), rank as u32, f64::from_bits(length.to_bits() - rank))
            } else {
                Edge::new(name(point), other as u32, length.widen())
            };
            let known = &mut shortest[columns.parts[lane] as u32 as usize];
            *known = select_unpredictable(edge.order(known).is_lt(), edge, *known);
        }
        let before = edges.len();
        for edge in &mut shortest {
            if edge.length.is_finite() && parts.union(edge.low, edge.high) {
                edges.push(*edge);
            }
            edge.length = f64::INFINITY;
        }
        if edges.len() == before {
            break;
        }
    }
    edges.sort_unstable_by(Edge::order);
    edges
}
