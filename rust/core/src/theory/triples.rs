//! Three points that break the triangle inequality, or the ultrametric one.
//!
//! In a triple `[i, j, k]` the side from `i` to `k` is too long. Triples are sought in the
//! canonical order, so a shuffle changes only their row numbers.

use fearless_simd::f64x8;
use fearless_simd::prelude::*;

use crate::dendrogram::Dendrogram;
use crate::runtime::{Buffer, Job, parallel};
use crate::space::matrix::{self, Matrix};
use crate::ties::Tolerance;
use crate::ties::by_rank;
use crate::{Error, Result, vectorized};

pub type Triple = [usize; 3];

/// A strip holds the distances of this many points, side by side, to every point in turn.
const LANES: usize = 8;
type Line = [f64; LANES];
/// A band of strips stays in the second-level cache while the others stream past ("check_metric").
const BAND_BYTES: usize = 512 << 10;
const MAX_BAND: usize = 8;
const FIRST_POINTS: usize = 16;

fn canonical_rows(
    matrix: &Matrix,
    tolerance: Tolerance,
    labels: Option<&[u32]>,
    job: &Job,
) -> Result<Vec<u32>> {
    Ok(by_rank(&matrix::ranks(matrix, tolerance, labels, job)?.rank))
}

/// Some triple with d(i, k) > max(d(i, j), d(j, k)), in O(n²) time.
pub fn against_ultrametric(
    matrix: &Matrix,
    tolerance: Tolerance,
    labels: Option<&[u32]>,
    job: &Job,
) -> Result<Option<Triple>> {
    let search = |matrix: &Matrix| match Dendrogram::from_ultrametric(matrix, tolerance, None, job)
    {
        Ok(_) => Ok(None),
        Err(Error::Invalid { rows, .. }) if rows.len() == 3 => Ok(Triple::try_from(rows).ok()),
        Err(error) => Err(error),
    };
    if search(matrix)?.is_none() {
        return Ok(None);
    }
    let rows = canonical_rows(matrix, tolerance, labels, job)?;
    // Most matrices that fail do so among their first few points.
    let mut count = 0;
    while count < rows.len() {
        count = rows.len().min((8 * count).max(FIRST_POINTS));
        let first = matrix.among(&rows[..count], job)?;
        if let Some(ranks) = search(&Matrix::condensed(&first)?)? {
            return Ok(Some(ranks.map(|rank| rows[rank] as usize)));
        }
    }
    Ok(None)
}

/// The triple in which d(i, k) most exceeds d(i, j) + d(j, k), from a min-plus product in O(n³) time.
pub fn against_metric(
    matrix: &Matrix,
    tolerance: Tolerance,
    labels: Option<&[u32]>,
    job: &Job,
) -> Result<Option<Triple>> {
    let (n, rows) = (matrix.n_points(), canonical_rows(matrix, tolerance, labels, job)?);
    let n_strips = n.div_ceil(LANES);
    let mut lines = Buffer::<Line>::zeroed(n_strips * n, "a square copy of the distances")?;
    parallel::for_each(lines.chunks_mut(n).zip(rows.chunks(LANES)), |(strip, points)| {
        let mut distances = vec![0.0; n];
        for (lane, &point) in points.iter().enumerate() {
            matrix.look_up(point, &rows, &mut distances);
            strip.iter_mut().zip(&distances).for_each(|(line, &distance)| line[lane] = distance);
        }
        job.check()
    })?;
    let strip = |index: usize| &lines[index * n..][..n];
    let distance = |i: usize, k: usize| strip(i / LANES)[k][i % LANES];

    job.begin("triangles", n_strips * (n_strips + 1) / 2);
    let band = (BAND_BYTES / size_of::<Line>() / n).clamp(1, MAX_BAND);
    let step = |worst: &mut Option<_>, top: usize| {
        for right in top..n_strips {
            let lefts = top..(top + band).min(right + 1);
            for left in lefts.clone() {
                let detours =
                    vectorized!(simd => shortest_detours(simd, strip(left), strip(right)));
                for (i, detours) in (left * LANES..n).zip(detours) {
                    for (k, detour) in (right * LANES..n).zip(detours) {
                        let direct = strip(right)[i][k % LANES];
                        if direct > tolerance.limit(detour) && i < k {
                            let excess = std::cmp::Reverse((direct - detour).to_bits());
                            *worst = worst.iter().copied().chain([(excess, i, k)]).min();
                        }
                    }
                }
            }
            job.advance(lefts.len())?;
        }
        Ok(())
    };
    let found = parallel::fold((0..n_strips).step_by(band), || None, step)?;
    Ok(found.into_iter().flatten().min().and_then(|(_, i, k)| {
        let j = (0..n).min_by_key(|&j| (distance(i, j) + distance(k, j)).to_bits())?;
        Some([i, j, k].map(|rank| rows[rank] as usize))
    }))
}

/// For each point of one strip and each of the other, the shortest way between them in two steps.
#[inline(always)]
fn shortest_detours<S: Simd>(simd: S, left: &[Line], right: &[Line]) -> [Line; LANES] {
    let mut detours = [[0.0; LANES]; LANES];
    // A line is one register under AVX-512. Elsewhere only half of the sums fit at once.
    if const { S::u8s::LEN == size_of::<Line>() } {
        relax::<S, LANES>(simd, left, right, 0, &mut detours);
    } else {
        relax::<S, { LANES / 2 }>(simd, left, right, 0, &mut detours);
        relax::<S, { LANES / 2 }>(simd, left, right, LANES / 2, &mut detours);
    }
    detours
}

#[inline(always)]
fn relax<S: Simd, const R: usize>(
    simd: S,
    left: &[Line],
    right: &[Line],
    first: usize,
    out: &mut [Line; LANES],
) {
    let mut least = [f64x8::splat(simd, f64::INFINITY); R];
    for (left, right) in left.iter().zip(right) {
        let right = f64x8::from_slice(simd, right);
        for (least, &step) in least.iter_mut().zip(&left[first..]) {
            *least = least.min(right + step);
        }
    }
    for (least, out) in least.into_iter().zip(&mut out[first..]) {
        least.store_slice(out);
    }
}
