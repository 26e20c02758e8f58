//! All distances among some rows, in SciPy's condensed order.
//!
//! Each thread takes a band of rows, which is one stretch of the output, and measures it against one
//! panel after another, unless the rows are short or few enough to need none.

use std::ops::{Range, RangeInclusive};

use bytemuck::Pod;

use super::lanes::TWO_TO_52;
use super::short_rows::ShortRows;
use super::{Form, Panel, Points, TILE_ROWS, few_rows};
use crate::runtime::{Buffer, Job, parallel};
use crate::space::matrix::{Entries, Layout, Matrix, condensed_start, pair_count};
use crate::{Result, vectorized};

/// Thick bands lay each panel out less often, and seldom have two threads fault in one huge page
/// ("pdist, cityblock"). Each thread still gets a few.
const BAND_ROWS: RangeInclusive<usize> = 64..=512;

/// A condensed matrix in the narrowest type that holds it exactly.
pub enum Condensed {
    Floats(Buffer<f64>),
    Counts { counts: Buffer<u16>, divisor: f64 },
}

impl Condensed {
    pub fn new(points: &Points, rows: &[u32], job: &Job) -> Result<Self> {
        fn zeroed<T: Pod>(n: usize) -> Result<Buffer<T>> {
            Buffer::zeroed(pair_count(n), format_args!("the distance matrix of {n} rows"))
        }
        let Some(divisor) = points.count_divisor() else {
            let mut distances = zeroed(rows.len())?;
            points.fill_condensed(rows, &mut distances, job)?;
            return Ok(Self::Floats(distances));
        };
        let mut counts = zeroed(rows.len())?;
        fill(points, rows, &mut counts, job, |counts, distances| {
            vectorized!(for (count, distance) in counts.iter_mut().zip(distances) {
                *count = (distance * divisor + TWO_TO_52).to_bits() as u16;
            });
        })?;
        Ok(Self::Counts { counts, divisor })
    }

    /// The size of the matrix of `n` of the rows.
    pub fn bytes(points: &Points, n: usize) -> usize {
        let each = points.count_divisor().map_or(size_of::<f64>(), |_| size_of::<u16>());
        pair_count(n).saturating_mul(each)
    }

    pub fn matrix(&self) -> Result<Matrix<'_>> {
        let entries = match self {
            Self::Floats(distances) => Entries::F64(distances),
            Self::Counts { counts, divisor } => Entries::Counts { counts, divisor: *divisor },
        };
        Matrix::trusted(entries, Layout::Condensed)
    }
}

impl Points<'_> {
    /// Writes the distances among `rows` to `out`, which has room for just those.
    pub fn fill_condensed(&self, rows: &[u32], out: &mut [f64], job: &Job) -> Result<()> {
        if let Some(short) = ShortRows::new(self, rows) {
            return parallel::for_each(bands(rows.len(), out, job), |(band, out)| {
                short.fill(band, out, job)?;
                job.advance(out.len())
            });
        }
        match self.reals().filter(|reals| !reals.is_extreme()) {
            Some(reals) if rows.len() <= few_rows::MAX_ROWS => {
                few_rows::fill(reals, rows, out, job)
            }
            _ => fill(self, rows, out, job, <[f64]>::copy_from_slice),
        }
    }

    fn count_divisor(&self) -> Option<f64> {
        if let Form::Discrete(discrete) = &self.form { discrete.count_divisor() } else { None }
    }
}

fn fill<T: Send>(
    points: &Points,
    rows: &[u32],
    out: &mut [T],
    job: &Job,
    store: impl Fn(&mut [T], &[f64]) + Sync,
) -> Result<()> {
    let (n, width) = (rows.len(), points.panel_width());
    parallel::for_each(bands(n, out, job), |(band, out)| {
        let origin = condensed_start(n, band.start);
        for left in (band.start..n).step_by(width) {
            let right = n.min(left + width);
            let mut panel = Panel::new(points, &rows[left..right])?;
            let mut written = 0;
            for top in (band.start..band.end.min(right - 1)).step_by(TILE_ROWS) {
                let tile = top..band.end.min(top + TILE_ROWS);
                panel.measure(&rows[tile.clone()], top.saturating_sub(left))?;
                for i in tile.take_while(|i| i + 1 < right) {
                    let from = left.max(i + 1);
                    let at = condensed_start(n, i) - origin + from - i - 1;
                    let distances = &panel.distances(i - top)[from - left..right - left];
                    store(&mut out[at..at + distances.len()], distances);
                    written += distances.len();
                }
                job.check()?;
            }
            job.advance(written)?;
        }
        Ok(())
    })
}

/// Begins the job's phase, and splits the matrix into bands of rows.
fn bands<'a, T>(
    n: usize,
    mut out: &'a mut [T],
    job: &Job,
) -> impl Iterator<Item = (Range<usize>, &'a mut [T])> {
    assert_eq!(out.len(), pair_count(n));
    job.begin("distances", out.len());
    let height = (n / (3 * parallel::threads())).clamp(*BAND_ROWS.start(), *BAND_ROWS.end());
    let height = height.next_multiple_of(TILE_ROWS);
    (0..n).step_by(height).map(move |top| {
        let bottom = n.min(top + height);
        let len = pair_count(n - top) - pair_count(n - bottom);
        (top..bottom, out.split_off_mut(..len).expect("the bands add up to the matrix"))
    })
}
