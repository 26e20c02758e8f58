//! Dividing a node's points in two.
//!
//! A large node is cut at a value chosen from a sample, in one pass. Equal coordinates stay on one
//! side, so that boxes do not overlap on lattices. A small node is cut by count, to fill its
//! leaves.

use fearless_simd::{Simd, prelude::*, u32x16};

use super::{LANES, Rows, Span};
use crate::vectorized;

/// Up to this many points are cut by count, in quadratic time: for leaves of one vector, or more.
const SMALL: [usize; 2] = [128, 256];
const SAMPLE_SIZES: [usize; 2] = [16, 64];

/// Reorders more than `leaf_size` points, and returns how many form the left child: some, but not
/// all.
pub(super) fn divide(
    rows: Rows,
    points: &mut [u32],
    scratch: &mut [u32],
    leaf_size: usize,
) -> usize {
    if points.len() <= SMALL[usize::from(leaf_size > LANES)] {
        vectorized!(simd => sort_along_widest(simd, rows, points));
        return points.len().div_ceil(leaf_size) / 2 * leaf_size;
    }
    let Some((axis, cut)) = choose_cut(rows, points) else { return points.len() / 2 };
    // Stable, so that each later pass reads the rows in the order of their addresses.
    let (mut left, mut right) = (0, 0);
    for at in 0..points.len() {
        let point = points[at];
        let goes_left = rows.at(point, axis) < cut;
        points[left] = point;
        scratch[right] = point;
        left += usize::from(goes_left);
        right += usize::from(!goes_left);
    }
    points[left..].copy_from_slice(&scratch[..right]);
    left
}

/// An axis, and a value with sampled points on both sides. None if the sampled points coincide.
fn choose_cut(rows: Rows, points: &[u32]) -> Option<(usize, f64)> {
    const MOST: usize = SAMPLE_SIZES[1];
    let count = SAMPLE_SIZES[usize::from(points.len() >= MOST * MOST / 2)];
    let stride = points.len() / count;
    let mut random = fastrand::Rng::with_seed(u64::from(points[0]) << 32 | points.len() as u64);
    let mut sample = [0; MOST];
    let sample = &mut sample[..count];
    for (point, stratum) in sample.iter_mut().zip(points.chunks(stride)) {
        *point = stratum[random.usize(..stride)];
    }

    let spread = |axis| {
        let origin = rows.at(sample[0], axis);
        let offsets = sample.iter().map(|&point| rows.at(point, axis) - origin);
        let mean = offsets.clone().sum::<f64>() / count as f64;
        offsets.map(|offset| (offset - mean).abs()).sum::<f64>()
    };
    let axis = largest(0..rows.d, spread)?;
    let mut values = [0.0; MOST];
    let values = &mut values[..count];
    values.iter_mut().zip(&*sample).for_each(|(value, &point)| *value = rows.at(point, axis));
    values.sort_unstable_by(f64::total_cmp);

    // Otsu's threshold tends to fall between clusters. Keeping it central bounds the depth.
    let mut sums = [0.0; MOST + 1];
    (0..count).for_each(|k| sums[k + 1] = sums[k] + (values[k] - values[0]));
    let separation = |k: usize| {
        let (left, right) = (k as f64, (count - k) as f64);
        (sums[count] * left - sums[k] * count as f64) / (left * right).sqrt()
    };
    let is_step = |&k: &usize| values[k - 1] < values[k];
    let k = largest((count / 4..=count - count / 4).filter(is_step), separation)
        .or_else(|| (1..count).filter(is_step).min_by_key(|k| k.abs_diff(count / 2)))?;
    let middle = values[k - 1].midpoint(values[k]);
    Some((axis, if middle > values[k - 1] { middle } else { values[k] }))
}

fn largest(items: impl Iterator<Item = usize>, score: impl Fn(usize) -> f64) -> Option<usize> {
    items.map(|item| (score(item), item)).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, item)| item)
}

#[inline(always)]
fn sort_along_widest<S: Simd>(simd: S, rows: Rows, points: &mut [u32]) {
    let (mut axis, mut low, mut width) = (0, 0.0, -1.0);
    for other in 0..rows.d {
        let mut span = Span::EMPTY;
        for &point in &*points {
            span = span.union(Span::at(rows.at(point, other)));
        }
        if span.high - span.low > width {
            (axis, low, width) = (other, span.low, span.high - span.low);
        }
    }

    // Positions in the low bits make the keys distinct, so counting smaller keys sorts them.
    let (mut keys, mut before) = ([u32::MAX; SMALL[1]], [0; SMALL[1]]);
    for (at, &point) in points.iter().enumerate() {
        let high_bits = ((rows.at(point, axis) - low).abs().to_bits() >> 31) as u32;
        keys[at] = high_bits & !(SMALL[1] as u32 - 1) | at as u32;
        before[at] = point;
    }
    let n = points.len();
    for (chunk, moved) in keys.chunks_exact(LANES).zip(before[..n].chunks(LANES)) {
        let own = u32x16::from_slice(simd, chunk);
        let mut places = u32x16::splat(simd, 0);
        for &key in &keys[..n] {
            places += own.simd_gt(key).select(u32x16::splat(simd, 1), u32x16::splat(simd, 0));
        }
        for (&place, &point) in places.as_slice().iter().zip(moved) {
            points[place as usize] = point;
        }
    }
}
