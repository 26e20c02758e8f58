//! Float32 estimates of squared Euclidean distances, which rule pairs out and never rule one in.
//!
//! With rows centred, scaled and rounded to float32, the estimate is v = |a|² + |b|² − 2a·b. Let D
//! be the true squared distance, and u = 2⁻²⁴. Rounding the rows moves v by at most 4u(|a|² + |b|²);
//! the dot product, fused or not, by d·u times the same; the norms by (d/16 + 18)u times it; and the
//! last additions by 4u times it. So |v − D| ≤ ε(|a|² + |b|²), with ε = (9d/8 + 40)u, and since
//! |a|² ≤ 2|b|² + 2D, also |v − D| ≤ 3ε|b|² + 2εD. That bound knows only the column b, so one far
//! row spoils no other's estimates.
//!
//! Estimates differ between processors. What they let through is always measured in float64.

use std::cell::Cell;

use fearless_simd::f32x16;
use fearless_simd::prelude::*;

use super::reals::power_of_two_below;
use super::strips::{Block, Kernel, Strips, TILE_ROWS, Tile, unrolled};
use super::{Points, RealMetric, Reals};
use crate::runtime::{Buffer, Job, Line, parallel};
use crate::{Result, vectorized};

/// With more columns the bound is too wide to rule much out.
const MAX_COLUMNS: usize = 1 << 16;
/// The largest value is scaled to about this: squares then neither overflow nor often underflow.
const SCALED_SIZE: f64 = (1u64 << 48) as f64;
/// Covers all that can underflow, given the two limits above.
const UNDERFLOW: f64 = 1e-20;
/// The centre is each column's median over this many rows. Any centre is correct.
const SAMPLE: usize = 15;
const ROUNDED_AT_ONCE: usize = 512;

/// From [`Screen::round`].
pub struct Rounded {
    values: Buffer<f32>,
    norms: Vec<f32>,
}

pub struct Screen<'a> {
    reals: &'a Reals<'a>,
    centre: Vec<f64>,
    scale: f64,
    epsilon: f64,
}

impl<'a> Screen<'a> {
    /// For the given rows, if their metric rises with Euclidean distance.
    pub fn new(points: &'a Points, rows: &[u32]) -> Option<Self> {
        let reals = points.reals()?;
        let d = reals.n_columns();
        let largest = match reals.metric() {
            // A square that overflows is an error, whether or not its pair could be ruled out.
            RealMetric::SqEuclidean if reals.can_overflow() => return None,
            RealMetric::Euclidean | RealMetric::SqEuclidean => reals.magnitudes().largest,
            RealMetric::Cosine | RealMetric::Correlation => 1.0,
            _ => return None,
        };
        let scale = SCALED_SIZE / power_of_two_below(largest);
        if d > MAX_COLUMNS || rows.is_empty() || !scale.is_finite() {
            return None;
        }
        let sample: [u32; SAMPLE] = std::array::from_fn(|k| rows[k * rows.len() / SAMPLE]);
        let mut values = vec![0.0; SAMPLE * d];
        reals.load(&sample, &mut values);
        let median = |k: usize| {
            let mut column: [f64; SAMPLE] = std::array::from_fn(|row| values[row * d + k]);
            *column.select_nth_unstable_by(SAMPLE / 2, f64::total_cmp).1
        };
        let epsilon = (1.125 * d as f64 + 40.0) * f64::from(f32::EPSILON / 2.0);
        Some(Self { reals, centre: (0..d).map(median).collect(), scale, epsilon })
    }

    /// How many points are best taken in a [`ScreenPanel`].
    pub fn panel_width(&self) -> usize {
        Strips::<f32>::width(self.centre.len())
    }

    /// A distance on the scale of the estimates.
    pub fn estimate_of(&self, distance: f64) -> f32 {
        (match self.reals.metric() {
            RealMetric::Euclidean => (distance * self.scale).powi(2),
            RealMetric::SqEuclidean => distance * self.scale * self.scale,
            _ => 2.0 * distance * self.scale * self.scale,
        }) as f32
    }

    /// A pair whose estimate exceeds `x * stretch + slack`, with its column's slack and `x ≥ 0`, is
    /// strictly farther apart than any pair in that column whose estimate is at most `x`, and than
    /// any distance whose [`estimate_of`](Self::estimate_of) is at most `x`.
    pub fn stretch(&self) -> f32 {
        // Two errors of 2ε; the rest covers the rounding of the test and of the exact distances.
        (1.0 + 5.0 * self.epsilon) as f32
    }

    fn slack(&self, squared_norm: f32) -> f32 {
        // A dot product of unit vectors errs absolutely, however close to the centre they are.
        let unit = if self.reals.is_angular() { self.scale * self.scale } else { 0.0 };
        let cancelled = 16.0 * (self.centre.len() + 8) as f64 * f64::EPSILON * unit;
        (7.0 * self.epsilon * f64::from(squared_norm) + cancelled + UNDERFLOW) as f32
    }

    /// The rows as a panel would convert them, for when many panels are to see them.
    pub fn round(&self, rows: &[u32], job: &Job) -> Result<Rounded> {
        let d = self.centre.len();
        let mut values = Buffer::zeroed(rows.len() * d, "a float32 copy of the observations")?;
        let chunks = rows.chunks(ROUNDED_AT_ONCE).zip(values.chunks_mut(ROUNDED_AT_ONCE * d));
        let norms = parallel::map(chunks, |(rows, out)| {
            let mut norms = Vec::with_capacity(rows.len());
            self.load(rows, &mut vec![0.0; TILE_ROWS * d], out, &mut norms);
            job.check().map(|()| norms)
        })?;
        Ok(Rounded { values, norms: norms.concat() })
    }

    /// Writes the rows in float32 and appends their squared norms. `wide` has room for one row.
    fn load(&self, rows: &[u32], wide: &mut [f64], out: &mut [f32], norms: &mut Vec<f32>) {
        let d = self.centre.len();
        for (rows, out) in rows.chunks(wide.len() / d).zip(out.chunks_mut(wide.len())) {
            self.reals.load(rows, wide);
            vectorized!(simd => for (wide, out) in wide.chunks_exact(d).zip(out.chunks_exact_mut(d)) {
                for ((to, from), centre) in out.iter_mut().zip(wide).zip(&self.centre) {
                    *to = ((from - centre) * self.scale) as f32;
                }
                norms.push(squared_norm(simd, out));
            });
        }
    }
}

#[inline(always)]
fn squared_norm<S: Simd>(simd: S, values: &[f32]) -> f32 {
    let (chunks, rest) = values.as_chunks::<16>();
    let mut sums = f32x16::splat(simd, 0.0);
    for chunk in chunks {
        let chunk = f32x16::from_slice(simd, chunk);
        sums += chunk * chunk;
    }
    sums.reduce_sum() + rest.iter().map(|value| value * value).sum::<f32>()
}

/// As [`Panel`](super::Panel), for estimates.
pub struct ScreenPanel<'a> {
    screen: &'a Screen<'a>,
    strips: Strips<f32>,
    tile: Tile,
    wide: Vec<f64>,
    row_norms: Vec<f32>,
    /// Infinite past the last point, and so are the estimates there.
    norms: Vec<f32>,
    slack: Vec<f32>,
}

impl<'a> ScreenPanel<'a> {
    pub fn new(screen: &'a Screen, points: &[u32]) -> Result<Self> {
        let d = screen.centre.len();
        // Short rows are converted several at a time; a long one should stay in the first cache.
        let mut wide = vec![0.0; (256 / d).clamp(1, TILE_ROWS) * d];
        let mut norms = Vec::new();
        let load =
            &mut |rows: &[u32], out: &mut [f32]| screen.load(rows, &mut wide, out, &mut norms);
        let strips = Strips::new(points, d, load)?;
        let tile = strips.tile();
        let mut slack: Vec<f32> = norms.iter().map(|&norm| screen.slack(norm)).collect();
        slack.resize(tile.row::<f32>(0).len(), 0.0);
        norms.resize(slack.len(), f32::INFINITY);
        Ok(Self { screen, strips, tile, wide, row_norms: Vec::new(), norms, slack })
    }

    /// Estimates up to [`TILE_ROWS`] rows against the panel's points `first..`.
    pub fn measure(&mut self, rows: &[u32], first: usize) {
        self.take(rows);
        let kernel = Estimate { row_norms: &self.row_norms, norms: &self.norms, watch: () };
        self.strips.run(kernel, first, &mut self.tile);
    }

    /// Takes up to [`TILE_ROWS`] rows for [`sift`](Self::sift).
    pub fn take(&mut self, rows: &[u32]) {
        self.row_norms.clear();
        let out = self.strips.rows_mut(rows.len());
        self.screen.load(rows, &mut self.wide, out, &mut self.row_norms);
        self.row_norms.resize(TILE_ROWS, f32::INFINITY);
    }

    /// The same, for `count` rounded rows from `first` on.
    #[inline]
    pub fn take_rounded(&mut self, rounded: &Rounded, first: usize, count: usize) {
        let d = self.screen.centre.len();
        self.strips.rows_mut(count).copy_from_slice(&rounded.values[first * d..][..count * d]);
        self.row_norms.clear();
        self.row_norms.extend_from_slice(&rounded.norms[first..][..count]);
        self.row_norms.resize(TILE_ROWS, f32::INFINITY);
    }

    /// Estimates the rows taken against a panel of up to 1,024 points. Returns a bit for each 16 of
    /// those: whether any estimate there is at most its column's limit.
    pub fn sift(&mut self, limits: &[f32]) -> u64 {
        assert!(self.norms.len() <= 16 * u64::BITS as usize);
        let hits = Cell::new(0);
        let watch = Limits { limits, hits: &hits };
        let kernel = Estimate { row_norms: &self.row_norms, norms: &self.norms, watch };
        self.strips.run(kernel, 0, &mut self.tile);
        hits.get()
    }

    /// The estimates from the `r`-th row last measured, padded to a multiple of 16.
    #[inline]
    pub fn estimates(&self, r: usize) -> &[f32] {
        self.tile.row(r)
    }

    /// One for each estimate in a row: see [`Screen::stretch`].
    #[inline]
    pub fn slack(&self) -> &[f32] {
        &self.slack
    }
}

/// Is shown the least estimate in each column of a strip, while they are in registers.
trait Watch: Copy {
    #[inline(always)]
    fn see<S: Simd>(self, _strip: usize, _least: f32x16<S>) {}
}

impl Watch for () {}

#[derive(Clone, Copy)]
struct Limits<'a> {
    limits: &'a [f32],
    hits: &'a Cell<u64>,
}

impl Watch for Limits<'_> {
    #[inline(always)]
    fn see<S: Simd>(self, strip: usize, least: f32x16<S>) {
        let limits = f32x16::from_slice(least.simd, &self.limits[16 * strip..][..16]);
        self.hits.set(self.hits.get() | u64::from(least.simd_le(limits).any_true()) << strip);
    }
}

#[derive(Clone, Copy)]
struct Estimate<'a, W> {
    watch: W,
    row_norms: &'a [f32],
    norms: &'a [f32],
}

impl<W: Watch> Kernel for Estimate<'_, W> {
    type Cell = f32;

    #[inline(always)]
    fn block<S: Simd, const R: usize, const C: usize>(
        self,
        simd: S,
        rows: [&[f32]; R],
        strips: [&[Line]; C],
        mut out: Block,
    ) {
        let zero = f32x16::splat(simd, 0.0);
        let mut sums = [[zero; C]; R];
        for k in 0..rows[0].len() {
            let mut columns = [zero; C];
            unrolled!(c < C => columns[c] = f32x16::from_slice(simd, strips[c][k].cells()));
            unrolled!(r < R => unrolled!(c < C => {
                sums[r][c] = columns[c].mul_add(rows[r][k], sums[r][c]);
            }));
        }
        unrolled!(c < C => {
            let norms = f32x16::from_slice(simd, &self.norms[16 * (out.left + c)..][..16]);
            let mut least = f32x16::splat(simd, f32::INFINITY);
            unrolled!(r < R => {
                let estimates = sums[r][c].mul_add(-2.0, norms + self.row_norms[out.top + r]);
                estimates.store_slice(out.cells(r, c));
                least = least.min(estimates);
            });
            self.watch.see(out.left + c, least);
        });
    }
}
