//! Farthest-point sampling (Gonzalez, 1985): each landmark is the point farthest from those before.
//!
//! A point's distance to the landmarks only falls. So the farthest eighth of the points can be
//! sampled on its own, in the same way, until its best is no farther than the rest were. Only then
//! is the rest measured, against a whole batch of landmarks at the speed of tiles. For k landmarks
//! that is a little over n·k distances, and it does not rely on the triangle inequality. Under
//! a norm on few columns it is fewer: in canonical order a tile is a thin slab along the first
//! coordinate, and it skips the landmarks that are too far along that one.

use super::random::Draws;
use super::subsets::{gather, largest, points_like};
use crate::runtime::{Job, parallel};
use crate::space::Distances;
use crate::space::points::{RealMetric, Reals};
use crate::ties::by_rank;
use crate::{Result, vectorized};

/// A pool this small takes its landmarks one by one.
const SMALL_POOL: usize = 256;
/// The farthest part of a pool is told from this many of its points.
const SAMPLE: usize = 64;
const PART: usize = 8;
/// Points that one thread sifts at a time.
const SIFTED: usize = 1 << 15;
/// With more columns, one of them rules out too little to pay for a sorted copy ("subsample").
const SLAB_COLUMNS: usize = 6;
/// Far more than a computed norm can fall short of one coordinate's difference, relatively.
const ROUNDING: f64 = 1e-6;

pub struct Landmarks {
    /// In the order of their choice.
    pub rows: Vec<u32>,
    /// For each point, the first of its nearest landmarks, as a place in `rows`.
    pub nearest: Vec<u32>,
    /// The largest distance from a point to its nearest landmark.
    pub radius: f64,
}

/// Takes landmarks until there are `count`, or every point is within `radius` of one. Among equally
/// far points the one of lowest rank is taken.
pub fn pick(
    space: Distances,
    rank: &[u32],
    count: usize,
    radius: f64,
    job: &Job,
) -> Result<Landmarks> {
    use RealMetric::{Chebyshev, Cityblock, Euclidean, Minkowski};
    let count = count.clamp(1, space.n_points());
    let has_slabs = |reals: &&Reals| {
        matches!(reals.metric(), Euclidean | Cityblock | Chebyshev | Minkowski(_))
            && reals.n_columns() <= SLAB_COLUMNS
    };
    let (Distances::Points(points), Some(reals)) = (space, space.reals().filter(has_slabs)) else {
        return Picker { space, rank, first_column: &[], count, picked: Vec::new(), job }
            .run(radius);
    };
    let (order, all) = (by_rank(rank), Vec::from_iter(0..rank.len() as u32));
    let values = gather(points, &order)?;
    let first_column = &Vec::from_iter(values.iter().copied().step_by(reals.n_columns()));
    let space = Distances::Points(&points_like(reals, &values, job)?);
    let sorted =
        Picker { space, rank: &all, first_column, count, picked: Vec::new(), job }.run(radius)?;
    Ok(Landmarks {
        rows: sorted.rows.iter().map(|&place| order[place as usize]).collect(),
        nearest: rank.iter().map(|&place| sorted.nearest[place as usize]).collect(),
        radius: sorted.radius,
    })
}

/// The larger is picked first: the bits of the distance, then the rank reversed.
type Priority = (u64, u32);

struct Pool {
    rows: Vec<u32>,
    distances: Vec<f64>,
    nearest: Vec<u32>,
}

impl Pool {
    fn new(rows: Vec<u32>, distances: Vec<f64>) -> Self {
        Self { nearest: vec![0; rows.len()], rows, distances }
    }
}

struct Picker<'a> {
    space: Distances<'a>,
    rank: &'a [u32],
    /// Each point's first coordinate, if they ascend and the distance is a norm. Otherwise empty.
    first_column: &'a [f64],
    count: usize,
    picked: Vec<u32>,
    job: &'a Job,
}

impl Picker<'_> {
    fn run(mut self, radius: f64) -> Result<Landmarks> {
        let n = self.space.n_points();
        let mut pool = Pool::new((0..n as u32).collect(), vec![f64::INFINITY; n]);
        self.job.begin("landmarks", self.count);
        self.drain(&mut pool, (radius.abs().min(f64::MAX).to_bits() + 1, 0))?;
        Ok(Landmarks { rows: self.picked, nearest: pool.nearest, radius: largest(&pool.distances) })
    }

    #[inline]
    fn priority(&self, pool: &Pool, at: usize) -> Priority {
        (pool.distances[at].to_bits(), !self.rank[pool.rows[at] as usize])
    }

    /// Picks from the pool for as long as its best has a priority of at least `floor`.
    fn drain(&mut self, pool: &mut Pool, floor: Priority) -> Result<()> {
        if pool.rows.len() <= SMALL_POOL {
            return self.drain_small(pool, floor);
        }
        while self.picked.len() < self.count {
            let cutoff = self.cutoff(pool).max(floor);
            let mut farthest = self.sift(pool, cutoff)?;
            if farthest.rows.is_empty() {
                break;
            }
            let known = self.picked.len();
            self.drain(&mut farthest, cutoff)?;
            self.cover(pool, known)?;
        }
        Ok(())
    }

    fn drain_small(&mut self, pool: &mut Pool, floor: Priority) -> Result<()> {
        let mut gauge = self.space.gauge(&pool.rows)?;
        while self.picked.len() < self.count {
            let farthest = largest(&pool.distances);
            let tied = (0..pool.rows.len()).filter(|&at| pool.distances[at] == farthest);
            let best = tied.map(|at| (self.priority(pool, at), pool.rows[at])).max();
            let Some((_, row)) = best.filter(|&(priority, _)| priority >= floor) else { break };
            let number = self.picked.len();
            self.picked.push(row);
            gauge.measure(&[row], self.job, |_, measured| {
                lower(&mut pool.distances, &mut pool.nearest, measured, number);
            })?;
            self.job.advance(1)?;
        }
        Ok(())
    }

    /// A priority that about one point in [`PART`] reaches. The landmarks do not depend on it.
    fn cutoff(&self, pool: &Pool) -> Priority {
        let (stride, draws) = (pool.rows.len() / SAMPLE, Draws::new(self.picked.len() as u64));
        let mut sample: [Priority; SAMPLE] =
            std::array::from_fn(|k| self.priority(pool, k * stride + draws.below(k, stride)));
        *sample.select_nth_unstable(SAMPLE - SAMPLE / PART).1
    }

    fn sift(&self, pool: &Pool, cutoff: Priority) -> Result<Pool> {
        let parts =
            parallel::map(pool.distances.chunks(SIFTED).enumerate(), |(part, distances)| {
                let (mut kept, mut len) = (vec![0; distances.len()], 0);
                for (at, distance) in (part * SIFTED..).zip(distances) {
                    kept[len] = at as u32;
                    len += usize::from(distance.to_bits() >= cutoff.0);
                }
                let places = kept[..len].iter().map(|&at| at as usize);
                let places = places.filter(|&at| self.priority(pool, at) >= cutoff);
                let part: (Vec<u32>, Vec<f64>) =
                    places.map(|at| (pool.rows[at], pool.distances[at])).unzip();
                self.job.check().map(|()| part)
            })?;
        let (rows, distances): (Vec<_>, Vec<_>) = parts.into_iter().unzip();
        Ok(Pool::new(rows.concat(), distances.concat()))
    }

    /// Measures the pool against the landmarks from the `known`-th on.
    fn cover(&self, pool: &mut Pool, known: usize) -> Result<()> {
        let (width, batch) = (self.space.gauge_width(), &self.picked[known..]);
        let places: Vec<f64> = batch.iter().map(|&row| self.place(row)).collect();
        let results = pool.distances.chunks_mut(width).zip(pool.nearest.chunks_mut(width));
        parallel::for_each(pool.rows.chunks(width).zip(results), |(rows, (distances, nearest))| {
            let reach = largest(distances) * (1.0 + ROUNDING);
            let (low, high) = (self.place(rows[0]), self.place(rows[rows.len() - 1]));
            let is_near = |&new: &usize| (low - places[new]).max(places[new] - high) <= reach;
            let near: Vec<usize> = (0..batch.len()).filter(is_near).collect();
            let landmarks: Vec<u32> = near.iter().map(|&new| batch[new]).collect();
            if landmarks.is_empty() {
                return self.job.check();
            }
            self.space.gauge(rows)?.measure(&landmarks, self.job, |at, measured| {
                lower(distances, nearest, measured, known + near[at]);
            })
        })
    }

    /// A number that ascends along every pool, and in which two points differ by at most their distance.
    fn place(&self, row: u32) -> f64 {
        self.first_column.get(row as usize).copied().unwrap_or(0.0)
    }
}

fn lower(distances: &mut [f64], nearest: &mut [u32], measured: &[f64], landmark: usize) {
    vectorized!(for ((distance, nearest), &measured) in
        distances.iter_mut().zip(nearest).zip(measured)
    {
        let is_nearer = measured < *distance;
        *nearest = if is_nearer { landmark as u32 } else { *nearest };
        *distance = if is_nearer { measured } else { *distance };
    });
}
