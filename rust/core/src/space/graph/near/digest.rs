//! Discrete columns hashed in blocks. Two rows differ in at least as many columns as blocks.
//!
//! Where missing calls are left out of the count, a block that holds one says nothing, and is itself
//! a missing call. A digest is thus a short allele profile, and is measured by the same kernels.

use crate::runtime::{Buffer, Job, parallel};
use crate::space::points::{DiscreteMetric, Metric, Missing, Points, Table, Values};
use crate::{Result, vectorized};

/// Blocks for each column that may differ: rows a few times further apart are then ruled out too
/// ("complete, allele profiles").
const BLOCKS_PER_DIFFERENCE: f64 = 10.0;
/// Blocks for each missing call of a typical row, which leaves half of them whole in both of two.
const BLOCKS_PER_MISSING: f64 = 3.0;
/// Codes run from 1 to this, which takes three bit planes.
const CODES: u64 = 7;
/// What 64 blocks cost, in words of the full rows' planes.
const WORDS_PER_GROUP: usize = 4;
const LEAST_GAIN: usize = 3;
const ROWS_AT_ONCE: usize = 64;

pub struct Digest {
    codes: Buffer<u8>,
    width: usize,
    /// Rows within reach differ in no more blocks than this.
    pub reach: f64,
}

impl Digest {
    /// None if the metric does not count columns, or a digest would not be much shorter than a row.
    pub fn new(points: &Points, rows: &[u32], reach: f64, job: &Job) -> Result<Option<Self>> {
        let table = points.table();
        let d = table.n_columns();
        let Some(Metric::Discrete { metric, is_packed }) = points.metric() else { return Ok(None) };
        let (columns, skips_missing) = match metric {
            DiscreteMetric::Hamming => (reach * (d * if is_packed { 8 } else { 1 }) as f64, false),
            DiscreteMetric::Alleles { missing, .. } => (reach, missing != Missing::Differ),
            DiscreteMetric::Jaccard | DiscreteMetric::Dice => return Ok(None),
        };
        let reach = (columns * (1.0 + 1e-9)).floor();
        let missing = if skips_missing { mean_missing(table, rows) } else { 0.0 };
        let blocks = (BLOCKS_PER_DIFFERENCE * (reach + 1.0)).max(BLOCKS_PER_MISSING * missing);
        let width = (blocks.min(d as f64) as usize).next_multiple_of(64);
        if width >= d || width / 64 * WORDS_PER_GROUP * LEAST_GAIN > points.depth() {
            return Ok(None);
        }
        let mut random = fastrand::Rng::with_seed(0);
        let weights: Vec<u64> = (0..d).map(|_| random.u64(..) | 1).collect();
        let mut codes = Buffer::zeroed(rows.len() * width, "a digest of the observations")?;
        job.begin("digests", rows.len());
        let chunks = rows.chunks(ROWS_AT_ONCE).zip(codes.chunks_mut(ROWS_AT_ONCE * width));
        parallel::for_each(chunks, |(rows, codes)| {
            let (mut values, mut blocks) = (vec![0.0; d], [vec![0; width - 1], vec![0; width - 1]]);
            for (&row, codes) in rows.iter().zip(codes.chunks_mut(width)) {
                table.gather(&[row], &mut values);
                // One block that all rows have, since the metric refuses pairs that share none.
                codes[width - 1] = 1;
                vectorized!(encode(&values, &weights, skips_missing, &mut blocks, codes));
            }
            job.advance(rows.len())
        })?;
        Ok(Some(Self { codes, width, reach }))
    }

    pub fn points(&self, job: &Job) -> Result<Points<'_>> {
        let table = Table::new(Values::U8(&self.codes), self.codes.len() / self.width, self.width)?;
        let metric = DiscreteMetric::Alleles { min_called: 0.0, missing: Missing::Ignore };
        Points::new(table, Metric::Discrete { metric, is_packed: false }, job)
    }
}

fn mean_missing(table: &Table, rows: &[u32]) -> f64 {
    let sample = super::sample(rows, 32, 0);
    let mut values = vec![0.0; sample.len() * table.n_columns()];
    table.gather(&sample, &mut values);
    values.iter().filter(|&&value| value == 0.0).count() as f64 / sample.len() as f64
}

/// Columns are dealt to the blocks in turn, so that a run of changed loci spoils many blocks.
#[inline(always)]
fn encode(
    values: &[f64],
    weights: &[u64],
    skips_missing: bool,
    [hashes, gaps]: &mut [Vec<u64>; 2],
    codes: &mut [u8],
) {
    hashes.fill(0);
    gaps.fill(0);
    for (values, weights) in values.chunks(hashes.len()).zip(weights.chunks(hashes.len())) {
        let blocks = hashes.iter_mut().zip(&mut *gaps);
        for ((hash, gap), (&value, &weight)) in blocks.zip(values.iter().zip(weights)) {
            // Adding 0 clears the sign of −0.
            let bits = (value + 0.0).to_bits();
            *hash = hash.wrapping_add((bits ^ bits >> 32).wrapping_mul(weight));
            *gap |= u64::from(bits == 0);
        }
    }
    for (code, (&hash, &gap)) in codes.iter_mut().zip(hashes.iter().zip(&*gaps)) {
        *code =
            if skips_missing && gap != 0 { 0 } else { (1 + (((hash >> 32) * CODES) >> 32)) as u8 };
    }
}
