//! The totals between all clusters, from one pass along the matrix's rows.
//!
//! The entries between two clusters lie partly in the rows of one and partly in those of the other,
//! depending on the order of the points. So they are added as integers, in units of the last place of
//! the largest. A total so small that this would cost it digits is looked up instead.

use super::parts::{MAX_WEIGHT, Parts, Scratch};
use crate::merges::Node;
use crate::runtime::simd::prefetch;
use crate::runtime::{Job, parallel};
use crate::space::matrix::Entry;
use crate::space::matrix::gather::Cells;
use crate::{Result, vectorized, with_entries};

/// Adding this to a number below it rounds that to an integer, which is then in the low bits.
const INTEGER_SHIFT: f64 = (1_u64 << 52) as f64;
/// A mean of at least this many units is right to a part in 10¹³.
const PRECISE_UNITS: f64 = (1_u64 << 42) as f64;
const STRETCH: usize = 128;
/// The side of a tile that is joined with its mirror image.
const TILE: usize = 32;

/// Folds a cluster's rows into `sums`, by point, and those into `row`, by cluster.
#[inline(always)]
fn fold_rows<T: Entry>(
    parts: &Parts,
    entries: &[T],
    points: &[u32],
    columns: &[u32],
    (sums, row): (&mut [u64], &mut [u64]),
    units: impl Fn(T) -> u64,
    fold: impl Fn(u64, u64) -> u64,
) {
    let n = sums.len();
    let first = points.iter().min().map_or(n, |&point| point as usize + 1);
    // Stretch by stretch, so that the rows stream side by side and the sums stay in the first cache.
    for start in (first..n).step_by(STRETCH) {
        let end = n.min(start + STRETCH);
        for &point in points.iter().filter(|&&point| point as usize + 1 < end) {
            let (from, doublings) =
                (start.max(point as usize + 1), parts.doublings[point as usize]);
            let stretch = &entries[parts.matrix.place(point as usize, from)..][..end - from];
            for line in stretch.chunks(64 / size_of::<T>()) {
                prefetch(line.as_ptr().wrapping_add(2 * STRETCH));
            }
            for (sum, &entry) in sums[from..end].iter_mut().zip(stretch) {
                *sum = fold(*sum, units(entry) << doublings);
            }
        }
        for (&sum, &column) in sums[start..end].iter().zip(&columns[start..end]) {
            let cell = &mut row[(column >> 8) as usize];
            *cell = fold(*cell, sum << (column & 63));
        }
    }
    sums[first..].fill(0);
}

/// Writes a square of the totals between the clusters `left`, into zeroed cells.
pub fn fill(
    parts: &Parts,
    left: &[Node],
    cells: &mut [f64],
    stride: usize,
    job: &Job,
) -> Result<()> {
    const { assert!(MAX_WEIGHT * MAX_WEIGHT <= 1 << (64 - 52)) };
    let (matrix, linkage, m) = (parts.matrix, parts.linkage, left.len());
    let largest = matrix
        .extent(job)?
        .positive_range()
        .map_or(1.0, |(_, largest)| linkage.leaf_total(largest));
    // Twice the largest's power of two is 2⁵² units, less a little so that no sum reaches 2⁶⁴.
    let mut unit = f64::from_bits(largest.to_bits() & (0x7ff << 52)) * 2.0 / INTEGER_SHIFT;
    if largest / unit > INTEGER_SHIFT - 2.0 {
        unit *= 2.0;
    }
    let per_unit = 1.0 / unit;

    // For each point, its cluster's place in `left` above its doublings.
    let mut columns = vec![0; matrix.n_points()];
    for (place, &node) in (0..).zip(left) {
        for &point in parts.points(node) {
            columns[point as usize] = place << 8 | u32::from(parts.doublings[point as usize]);
        }
    }
    job.begin("contracting", m);
    let rows = bytemuck::cast_slice_mut::<f64, u64>(cells).chunks_mut(stride).zip(left);
    parallel::fold(
        rows,
        || vec![0; columns.len()],
        |sums, (row, &node)| {
            let (points, out) = (parts.points(node), (&mut sums[..], row));
            with_entries!(matrix.entries(), entries => vectorized!(if linkage.takes_largest() {
                fold_rows(parts, entries, points, &columns, out, |entry| entry.widen().to_bits(), u64::max);
            } else {
                let units = |entry| (linkage.leaf_total(entry) * per_unit + INTEGER_SHIFT).to_bits() - INTEGER_SHIFT.to_bits();
                fold_rows(parts, entries, points, &columns, out, units, u64::wrapping_add);
            }));
            job.advance(1)
        },
    )?;

    join_halves(parts, left, unit, Cells::new(cells), stride, job)
}

/// Replaces each cell and its mirror image, which hold the two parts of a total, by that total.
fn join_halves(
    parts: &Parts,
    left: &[Node],
    unit: f64,
    cells: Cells,
    stride: usize,
    job: &Job,
) -> Result<()> {
    let (linkage, m) = (parts.linkage, left.len());
    let mut weights: Vec<f64> = left.iter().map(|&node| parts.get(node).weight.into()).collect();
    weights.resize(m + TILE, 1.0);
    let shares: Vec<f64> = weights
        .iter()
        .map(|&w| if linkage.weighs_children_equally() { 1.0 / w } else { 1.0 })
        .collect();
    let join_band = |scratch: &mut Scratch, top: usize| {
        let height = TILE.min(m - top);
        let mut doubtful: Vec<Vec<usize>> = (top..top + height).map(|a| vec![a]).collect();
        let (mut tile, mut mirror) = ([[0.0; TILE]; TILE], [[0.0; TILE]; TILE]);
        for first in (top..m).step_by(TILE) {
            let width = TILE.min(m - first);
            for (a, row) in (top..).zip(&mut tile[..height]) {
                cells.copy_to(a * stride + first, &mut row[..width], TILE);
            }
            for (b, row) in (first..).zip(&mut mirror[..width]) {
                cells.copy_to(b * stride + top, &mut row[..height], TILE * stride);
            }
            vectorized!(for (i, row) in tile[..height].iter_mut().enumerate() {
                let (a, mut is_doubtful) = (top + i, [false; TILE]);
                let (weights_b, shares_b) = (&weights[first..][..TILE], &shares[first..][..TILE]);
                for j in 0..TILE {
                    let halves = (row[j].to_bits(), mirror[j][i].to_bits());
                    let units = halves.0.wrapping_add(halves.1) as f64;
                    is_doubtful[j] = units < PRECISE_UNITS * weights[a] * weights_b[j];
                    let largest = f64::from_bits(halves.0.max(halves.1));
                    row[j] = if linkage.takes_largest() {
                        largest
                    } else {
                        units * unit * shares[a] * shares_b[j]
                    };
                }
                if !linkage.takes_largest() && is_doubtful != [false; TILE] {
                    doubtful[i].extend(
                        (first..first + width).filter(|&b| b > a && is_doubtful[b - first]),
                    );
                }
            });
            for (a, row) in (top..).zip(&tile[..height]) {
                cells.fill(a * stride + first, row[..width].iter().copied());
            }
            for j in 0..width {
                cells.fill((first + j) * stride + top, tile[..height].iter().map(|row| row[j]));
            }
        }
        for (a, doubtful) in (top..).zip(doubtful) {
            let others: Vec<Node> = doubtful.iter().map(|&b| left[b]).collect();
            parts.look_up(left[a], &others, scratch);
            for (&b, &total) in doubtful.iter().zip(&scratch.totals) {
                cells.set(a * stride + b, total);
                cells.set(b * stride + a, total);
            }
            job.check()?;
        }
        Ok(())
    };
    parallel::fold((0..m).step_by(TILE), Scratch::default, join_band).map(drop)
}
