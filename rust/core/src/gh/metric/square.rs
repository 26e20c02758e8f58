//! A space's distances as a square array, with what every comparison needs to know about it.
//!
//! Preparing costs O(n²) time and memory, and is done once however many comparisons follow.

use rustc_hash::{FxHashMap, FxHashSet};

use super::lines::WORD;
use crate::Result;
use crate::gh::{Pairing, Source};
use crate::runtime::{Buffer, Job, parallel};

/// With more distinct distances than this, their differences are too dense to be worth listing.
const MAX_LISTED_DISTANCES: usize = 2048;
/// How many points are put in farthest-first order.
const SPREAD_POINTS: usize = 512;
const ROWS_PER_TASK: usize = 16;

pub struct Square {
    /// Rows are padded to whole words with NaN, which is near nothing.
    stride: usize,
    entries: Buffer<f64>,
    /// The input row of each point. Of identical rows only the first is a point.
    pub rows: Vec<u32>,
    /// The point of each input row.
    pub points: Vec<u32>,
    /// Each point's largest distance.
    pub eccentricities: Vec<f64>,
    /// All points, the most outlying first.
    pub spread: Vec<u32>,
    /// The distinct distances, ascending, if they are few.
    pub distinct: Option<Vec<f64>>,
}

impl Square {
    pub fn new(source: Source, pairing: Pairing, job: &Job) -> Result<Self> {
        let n = source.n_points();
        let stride = n.next_multiple_of(WORD);
        let purpose = "the square matrix for a Gromov–Hausdorff search";
        let mut entries = Buffer::zeroed(n.saturating_mul(stride), purpose)?;
        let tasks = entries.chunks_mut(stride * ROWS_PER_TASK).enumerate();
        let summaries = parallel::map(tasks, |(task, rows)| {
            job.check()?;
            let rows = (task * ROWS_PER_TASK..).zip(rows.chunks_mut(stride));
            let summaries = rows.map(|(i, row)| {
                source.row(i, &mut row[..n]);
                row[n..].fill(f64::NAN);
                let zeros = row.iter().filter(|&&distance| distance == 0.0).count();
                let largest = row[..n].iter().map(|distance| distance.abs().to_bits()).max();
                row[i] = pairing.self_distance();
                (f64::from_bits(largest.unwrap_or(0)), zeros > 1)
            });
            Ok(summaries.collect::<Vec<_>>())
        })?;
        let (eccentricities, has_zero): (_, Vec<_>) = summaries.into_iter().flatten().unzip();
        let rows: Vec<u32> = (0..n as u32).collect();
        let (points, spread) = (rows.clone(), Vec::new());
        let mut square =
            Self { stride, entries, rows, points, eccentricities, spread, distinct: None };
        if pairing == Pairing::Correspondence && has_zero.contains(&true) {
            square.drop_duplicates(&has_zero, job)?;
        }
        square.spread = square.farthest_first();
        square.distinct = square.few_distances(job)?;
        Ok(square)
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    /// The distances from a point, and the padding.
    #[inline(always)]
    pub fn row(&self, point: u32) -> &[f64] {
        &self.entries[point as usize * self.stride..][..self.stride]
    }

    /// Copies of a point change no distortion, but would multiply the search.
    fn drop_duplicates(&mut self, has_zero: &[bool], job: &Job) -> Result<()> {
        let mut seen: FxHashMap<&[u8], u32> = FxHashMap::default();
        let (mut rows, mut points) = (Vec::new(), Vec::new());
        for (row, &has_zero) in (0..).zip(has_zero) {
            job.check()?;
            let fresh = rows.len() as u32;
            let content = bytemuck::cast_slice(self.row(row));
            let point = if has_zero { *seen.entry(content).or_insert(fresh) } else { fresh };
            points.push(point);
            rows.extend((point == fresh).then_some(row));
        }
        let stride = rows.len().next_multiple_of(WORD);
        let mut kept = vec![f64::NAN; stride];
        for (point, &row) in rows.iter().enumerate() {
            job.check()?;
            let full = self.row(row);
            kept.iter_mut().zip(&rows).for_each(|(to, &column)| *to = full[column as usize]);
            self.entries[point * stride..][..stride].copy_from_slice(&kept);
        }
        self.eccentricities = rows.iter().map(|&row| self.eccentricities[row as usize]).collect();
        (self.stride, self.rows, self.points) = (stride, rows, points);
        Ok(())
    }

    fn farthest_first(&self) -> Vec<u32> {
        let mut order: Vec<u32> = (0..self.len() as u32).collect();
        let mut gaps = self.eccentricities.clone();
        for placed in 0..self.len().min(SPREAD_POINTS) {
            let farthest = (placed..order.len()).max_by_key(|&at| gaps[at].to_bits());
            let farthest = farthest.unwrap_or(placed);
            order.swap(placed, farthest);
            gaps.swap(placed, farthest);
            let row = self.row(order[placed]);
            for (gap, &point) in gaps.iter_mut().zip(&order).skip(placed + 1) {
                *gap = gap.min(row[point as usize]);
            }
        }
        order
    }

    fn few_distances(&self, job: &Job) -> Result<Option<Vec<f64>>> {
        let mut seen = FxHashSet::from_iter([0]);
        for point in 0..self.len() {
            job.check()?;
            seen.extend(self.row(point as u32)[..point].iter().map(|value| value.abs().to_bits()));
            if seen.len() > MAX_LISTED_DISTANCES {
                return Ok(None);
            }
        }
        let mut distinct: Vec<f64> = seen.into_iter().map(f64::from_bits).collect();
        distinct.sort_unstable_by(f64::total_cmp);
        Ok(Some(distinct))
    }
}
