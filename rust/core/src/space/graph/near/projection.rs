//! Coordinates along a few principal axes. An orthogonal projection never lengthens a distance.
//!
//! The axes come from two steps of subspace iteration on a sample. Any orthonormal axes would be
//! correct. How many to keep is decided on a second sample, by what they cost and what they rule out.

use super::sample;
use crate::runtime::{Buffer, Job, parallel};
use crate::space::kd::Rows;
use crate::space::points::{Metric, Points, RealMetric, Reals, Table, Values};
use crate::{Result, vectorized};

/// Up to this many columns are kept as they are.
const FEW_COLUMNS: usize = 16;
const MAX_AXES: usize = 96;
/// With more columns, finding axes could take longer than the search.
const MAX_COLUMNS: usize = 1 << 13;
/// Squares of smaller values are far from overflow.
const MAX_SIZE: f64 = 1e100;
const SAMPLE: usize = 384;
/// Axes are taken this many at a time.
const STEP: usize = 4;
/// What a pair costs in steps of the float32 screen ("average, embeddings"): the test of its estimate,
/// and then for each column, in an exact tile and measured by itself.
const TEST_COST: f64 = 8.0;
const TILE_COST: f64 = 6.0;
const LONE_COST: f64 = 150.0;
const ROWS_AT_ONCE: usize = 64;

pub struct Projection {
    coordinates: Buffer<f64>,
    d: usize,
    /// Rows within reach are no further apart than this here, rounding included.
    pub radius: f64,
    /// Whether testing every pair here is quicker than testing it in all columns.
    pub is_sharp: bool,
}

impl Projection {
    /// None unless the metric is bounded below by a multiple of the Euclidean distance.
    pub fn new(points: &Points, rows: &[u32], reach: f64, job: &Job) -> Result<Option<Self>> {
        let is_tame = |reals: &&Reals| {
            !reals.is_extreme()
                && reals.magnitudes().largest < MAX_SIZE
                && reals.n_columns() <= MAX_COLUMNS
        };
        let Some(reals) = points.reals().filter(is_tame) else { return Ok(None) };
        let Some(radius) = euclidean_radius(reals, reach) else { return Ok(None) };
        let d = reals.n_columns();
        let (axes, is_sharp) = match d {
            ..=FEW_COLUMNS => (Axes::standard(d), true),
            _ => Axes::principal(reals, rows, job)?.trimmed(reals, rows, radius),
        };
        let k = axes.count();
        if k == 0 {
            return Ok(None);
        }
        job.begin("projecting", rows.len());
        let mut coordinates = Buffer::zeroed(rows.len() * k, "a projection of the observations")?;
        let chunks = rows.chunks(ROWS_AT_ONCE).zip(coordinates.chunks_mut(ROWS_AT_ONCE * k));
        let lengths = parallel::map(chunks, |(rows, out)| {
            job.advance(rows.len()).map(|()| axes.project(reals, rows, out))
        })?;
        // Each coordinate of either row errs by at most d + 1 roundings of the row's length.
        let longest = lengths.into_iter().fold(0.0, f64::max);
        let rounding = 2.0 * (d + 8) as f64 * f64::EPSILON * (k as f64).sqrt() * longest;
        Ok(Some(Self { coordinates, d: k, radius: radius * (1.0 + 1e-9) + rounding, is_sharp }))
    }

    pub fn rows(&self) -> Rows<'_> {
        Rows { coordinates: &self.coordinates, d: self.d }
    }

    pub fn points(&self, job: &Job) -> Result<Points<'_>> {
        let table = Table::new(Values::F64(&self.coordinates), self.rows().count(), self.d)?;
        Points::new(table, Metric::EUCLIDEAN, job)
    }
}

/// How far apart rows within reach can be, in Euclidean distance, as [`Reals::load`] gives them.
fn euclidean_radius(reals: &Reals, reach: f64) -> Option<f64> {
    let d = reals.n_columns() as f64;
    match reals.metric() {
        RealMetric::Euclidean | RealMetric::Cityblock => Some(reach),
        RealMetric::SqEuclidean => Some(reach.sqrt()),
        RealMetric::Chebyshev => Some(reach * d.sqrt()),
        RealMetric::Minkowski(p) => (p >= 0.5).then(|| reach * d.powf(0.5 - p.recip()).max(1.0)),
        RealMetric::Cosine | RealMetric::Correlation => {
            Some((2.0 * reach + 8.0 * (d + 8.0) * f64::EPSILON).sqrt())
        }
        RealMetric::BrayCurtis | RealMetric::Canberra => None,
    }
    .filter(|&radius| radius < MAX_SIZE)
}

struct Axes {
    centre: Vec<f64>,
    /// Orthonormal, one after another.
    vectors: Vec<f64>,
}

impl Axes {
    fn standard(d: usize) -> Self {
        let vectors = (0..d * d).map(|at| f64::from(at / d == at % d)).collect();
        Self { centre: vec![0.0; d], vectors }
    }

    fn principal(reals: &Reals, rows: &[u32], job: &Job) -> Result<Self> {
        let (d, sample) = (reals.n_columns(), sample(rows, SAMPLE, 1));
        let mut values = vec![0.0; sample.len() * d];
        reals.load(&sample, &mut values);
        let mut centre = vec![0.0; d];
        values.chunks(d).for_each(|row| add(&mut centre, row, (sample.len() as f64).recip()));
        values.chunks_mut(d).for_each(|row| add(row, &centre, -1.0));
        // Keeps the powers that the iteration takes in range.
        let largest = values.iter().fold(f64::MIN_POSITIVE, |largest, x| x.abs().max(largest));
        values.iter_mut().for_each(|value| *value /= largest);

        let mut vectors = values[..MAX_AXES.min(d / 2).min(sample.len()) * d].to_vec();
        for _ in 0..2 {
            let images = parallel::map(vectors.chunks(d), |vector| {
                let mut image = vec![0.0; d];
                vectorized!(for row in values.chunks(d) {
                    add(&mut image, row, dot(row, vector));
                });
                job.check().map(|()| image)
            })?;
            vectors = vectorized!(orthonormal(images, d));
        }
        Ok(Self { centre, vectors })
    }

    fn count(&self) -> usize {
        self.vectors.len() / self.centre.len()
    }

    /// Keeps the cheapest number of axes, and tells whether those beat a test of all columns.
    fn trimmed(mut self, reals: &Reals, rows: &[u32], radius: f64) -> (Self, bool) {
        let (d, most, sample) = (self.centre.len(), self.count(), sample(rows, SAMPLE, 2));
        if most == 0 {
            return (self, false);
        }
        let mut projected = vec![0.0; sample.len() * most];
        self.project(reals, &sample, &mut projected);
        // How many pairs each number of steps lets through.
        let (mut survivors, mut n_pairs) = (vec![0_u32; most.div_ceil(STEP)], 0);
        for (i, a) in projected.chunks(most).enumerate() {
            for b in projected.chunks(most).take(i) {
                let mut sum = 0.0;
                for ((a, b), count) in a.chunks(STEP).zip(b.chunks(STEP)).zip(&mut survivors) {
                    sum += a.iter().zip(b).map(|(a, b)| (a - b) * (a - b)).sum::<f64>();
                    if sum > radius * radius {
                        break;
                    }
                    *count += 1;
                }
            }
            n_pairs += i;
        }
        // A pair is either tested in all columns or, if the metric has no screen, measured.
        let has_screen = reals.is_angular()
            || matches!(reals.metric(), RealMetric::Euclidean | RealMetric::SqEuclidean);
        let cost = |k: usize, survivors: u32| {
            let measuring = (f64::from(survivors) / n_pairs as f64 * LONE_COST).min(TILE_COST);
            k as f64 + TEST_COST + measuring * d as f64
        };
        let plain = match has_screen {
            true => cost(d, survivors[survivors.len() - 1] / 2),
            false => TILE_COST * d as f64,
        };
        let choices = (1..).zip(survivors).map(|(steps, count)| {
            let k = most.min(steps * STEP);
            (cost(k, count), k)
        });
        let (least, k) = choices.min_by(|a, b| a.0.total_cmp(&b.0)).expect("there is an axis");
        let is_sharp = least < plain;
        self.vectors.truncate(if is_sharp { k } else { FEW_COLUMNS } * d);
        (self, is_sharp)
    }

    /// Writes the rows' coordinates, and returns the largest distance of one from the centre.
    fn project(&self, reals: &Reals, rows: &[u32], out: &mut [f64]) -> f64 {
        let d = self.centre.len();
        let mut values = vec![0.0; rows.len() * d];
        reals.load(rows, &mut values);
        vectorized!({
            let mut longest = 0.0_f64;
            for (row, out) in values.chunks_mut(d).zip(out.chunks_mut(self.count())) {
                add(row, &self.centre, -1.0);
                longest = longest.max(dot(row, row));
                for (coordinate, axis) in out.iter_mut().zip(self.vectors.chunks(d)) {
                    *coordinate = dot(row, axis);
                }
            }
            longest.sqrt()
        })
    }
}

/// Gram–Schmidt, twice over. A vector that the earlier ones nearly span is left out.
#[inline(always)]
fn orthonormal(vectors: Vec<Vec<f64>>, d: usize) -> Vec<f64> {
    let mut basis: Vec<f64> = Vec::new();
    for mut vector in vectors {
        let before = dot(&vector, &vector);
        for _ in 0..2 {
            for axis in basis.chunks(d) {
                let along = dot(&vector, axis);
                add(&mut vector, axis, -along);
            }
        }
        let after = dot(&vector, &vector);
        if after > 1e-20 * before && after > 1e-200 {
            basis.extend(vector.iter().map(|value| value / after.sqrt()));
        }
    }
    basis
}

#[inline(always)]
fn add(sums: &mut [f64], terms: &[f64], weight: f64) {
    sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += weight * term);
}

#[inline(always)]
fn dot(a: &[f64], b: &[f64]) -> f64 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<16>(), b.as_chunks::<16>());
    let mut chains = [0.0; 16];
    for (a, b) in a.iter().zip(b) {
        (0..16).for_each(|k| chains[k] += a[k] * b[k]);
    }
    for half in [8, 4, 2, 1] {
        (0..half).for_each(|k| chains[k] += chains[k + half]);
    }
    a_rest.iter().zip(b_rest).fold(chains[0], |sum, (a, b)| sum + a * b)
}
