//! Telling a distance matrix from anything else, in one pass.
//!
//! Negatives, a diagonal and asymmetry are forgiven up to rounding: a few units in the last place
//! of the largest finite entry.

use fearless_simd::{f64x8, prelude::*};

use super::{Entries, Entry, Extent, Layout, Matrix};
use crate::runtime::simd::prefetch;
use crate::runtime::{Job, parallel};
use crate::{Error, Result, vectorized, with_entries};

/// In units of the last place. `1 - np.corrcoef(X)` is off by up to 2, long dot products by more.
const FORGIVEN_ROUNDING: f64 = 64.0;
/// The side of a tile that is compared with its mirror image in the first-level cache.
const TILE: usize = 32;
/// Tiles go block by block, so that a file larger than memory is read by whole pages.
const BLOCK: usize = 2048;
const SIMILARITY: &str = "; if these are similarities, convert them first, as with 1 - s";

/// Returns the extent and whether the triangles differ, or the error that names the worst place.
pub(super) fn check(matrix: &Matrix, job: &Job) -> Result<(Extent, bool)> {
    let (n, is_square) = (matrix.n, matrix.layout != Layout::Condensed);
    let (extent, asymmetry) = match is_square {
        true => with_entries!(matrix.entries, entries => survey_square(entries, n, job)?),
        false => (matrix.extent(job)?, 0.0),
    };
    let at = |i: usize, j: usize| -> f64 {
        let place = match matrix.layout {
            Layout::Condensed => matrix.place(i, j),
            Layout::Square => i * n + j,
            Layout::Transposed => j * n + i,
        };
        with_entries!(matrix.entries, entries => entries[place].stored())
    };
    let find = |is_worst: &dyn Fn(usize, usize) -> bool| {
        for i in 0..n {
            job.check()?;
            if let Some(j) = (if is_square { 0 } else { i + 1 }..n).find(|&j| is_worst(i, j)) {
                return Ok((i, j));
            }
        }
        Err(Error::invalid("the distances changed while they were being read"))
    };
    let refuse = |(i, j): (usize, usize), cause: &str| {
        let rows = if i == j { vec![i] } else { vec![i, j] };
        Err(Error::at_rows(format!("the distance at ({i}, {j}) is {:?}{cause}", at(i, j)), rows))
    };
    if extent.has_nan {
        return refuse(find(&|i, j| at(i, j).is_nan())?, "");
    }
    let unit = match matrix.entries {
        Entries::F64(_) => f64::EPSILON,
        Entries::F32(_) => f32::EPSILON.into(),
        Entries::Counts { .. } => 0.0,
    };
    let rounding = FORGIVEN_ROUNDING * unit * extent.largest_finite;
    let diagonal =
        (0..if is_square { n } else { 0 }).rev().max_by_key(|&i| at(i, i).abs().to_bits());
    if let Some(i) = diagonal.filter(|&i| at(i, i).abs() > rounding) {
        return refuse((i, i), &format!(", but the diagonal must be 0{SIMILARITY}"));
    }
    if -extent.least > rounding {
        let place = find(&|i, j| at(i, j) == extent.least)?;
        return refuse(place, &format!(", but distances cannot be negative{SIMILARITY}"));
    }
    if asymmetry > rounding {
        let (i, j) = find(&|i, j| i < j && (at(i, j) - at(j, i)).abs() == asymmetry)?;
        return refuse(
            (i, j),
            &format!(", but {:?} at ({j}, {i}): the matrix is not symmetric", at(j, i)),
        );
    }
    Ok((extent, asymmetry > 0.0))
}

/// The extent, and the largest difference between an entry and its mirror image.
fn survey_square<T: Entry>(entries: &[T], n: usize, job: &Job) -> Result<(Extent, f64)> {
    let blocks =
        (0..n).step_by(BLOCK).flat_map(|top| (top..n).step_by(BLOCK).map(move |left| (top, left)));
    let bands = blocks.flat_map(|(top, left)| {
        (top..n.min(top + BLOCK)).step_by(TILE).map(move |top| (top, left))
    });
    let parts = parallel::fold(
        bands,
        || (Extent::EMPTY, 0.0_f64),
        |(extent, asymmetry), (top, left)| {
            let mut tiles = [[[T::default(); TILE]; TILE]; 2];
            for left in (left.max(top)..n.min(left + BLOCK)).step_by(TILE) {
                let (height, width) = (TILE.min(n - top), TILE.min(n - left));
                // What an earlier, larger tile leaves in both has been counted, and does no harm.
                let [tile, mirror] = &mut tiles;
                for (i, row) in tile[..height].iter_mut().enumerate() {
                    row[..width].copy_from_slice(&entries[(top + i) * n + left..][..width]);
                }
                for j in 0..width {
                    let column = &entries[(left + j) * n + top..][..height];
                    for (i, (&entry, row)) in column.iter().zip(&mut *mirror).enumerate() {
                        if i % 8 == 0 {
                            prefetch(column.as_ptr().wrapping_add(TILE * n + i));
                        }
                        row[j] = entry;
                    }
                }
                let (tile, mirror) =
                    (tile[..height].as_flattened(), mirror[..height].as_flattened());
                *extent = extent.with(Extent::of(tile)).with(Extent::of(mirror));
                *asymmetry = asymmetry.max(largest_difference(tile, mirror));
            }
            job.check()
        },
    )?;
    Ok(parts.into_iter().fold((Extent::EMPTY, 0.0), |a, b| (a.0.with(b.0), a.1.max(b.1))))
}

/// Two infinities do not differ.
fn largest_difference<T: Entry>(a: &[T], b: &[T]) -> f64 {
    vectorized!(simd => {
        let mut largest = f64x8::splat(simd, 0.0);
        for (a, b) in a.as_chunks::<8>().0.iter().zip(b.as_chunks::<8>().0) {
            let difference = (T::lanes(simd, a) - T::lanes(simd, b)).abs();
            largest = difference.simd_gt(largest).select(difference, largest);
        }
        largest.reduce_max()
    })
}
