//! Clusters of a distance matrix, under Hausdorff linkage.
//!
//! The value of A and B is the larger of reach(A, B) and reach(B, A), where reach(A, B) is the
//! distance to B from the point of A that is furthest from it. Two rows describe a cluster C: each
//! point's distance to it, which folds by minimum and gives reach(·, C), and reach(C, ·), which folds
//! by maximum. Only large clusters keep them; a small one's are made again from its points.
//! Minima and maxima are exact, so order cannot matter. It takes O(n²) time.

use super::select::{FEWEST, Row, worthwhile_count};
use super::sum::larger;
use super::{Clusters, Groups, Neighbour};
use crate::merges::Node;
use crate::runtime::simd::write_column;
use crate::runtime::{Buffer, Job, memory};
use crate::space::matrix::gather::{Cells, Gather};
use crate::space::matrix::{Entry, Matrix};
use crate::ties::Tolerance;
use crate::{Result, vectorized, with_entries};

/// Clusters of this size always keep their rows. Those from the second size on do so while the
/// clusters with rows are under a share of the points: under 0.47 n² cells in all, typically 0.2 n².
const LARGE: usize = 5;
const WORTH_KEEPING: usize = 3;
const KEPT_SHARE: usize = 12;
/// One sweep reads the rows of this share of the points: they should stay in the last cache.
const BATCH_SHARE: usize = 64;
/// But never fewer than fill this many cells, so that a small matrix is read about once.
const CACHED_CELLS: usize = 1 << 21;
const NOT_READ: usize = usize::MAX;

struct Cluster {
    /// The first is its *seat*: the position that stands for it in a row.
    points: Vec<u32>,
    /// Where its two rows start, if it keeps them.
    rows: Option<usize>,
}

/// A cluster's two rows, empty until it has absorbed a member. `near` is by point, `reach` by seat.
#[derive(Default)]
struct Profile {
    near: Vec<f64>,
    reach: Vec<f64>,
    spare: Vec<f64>,
}

/// Each seat that was given up, with the one that took it in, in the order of merging.
#[derive(Default)]
struct Moves(Vec<[u32; 2]>);

pub struct Hausdorff<'a> {
    matrix: Matrix<'a>,
    n: usize,
    clusters: Vec<Cluster>,
    /// By seat: the cluster there, and 1, or NaN if there is none.
    seated: Vec<Node>,
    occupied: Vec<f64>,
    /// By point: 1 while it is a cluster by itself, else NaN.
    alone: Vec<f64>,
    moves: Moves,
    /// The seat of each cluster that keeps its rows, and where they start.
    large: Vec<(u32, usize)>,
    store: Buffer<f64>,
    free: Vec<usize>,
    /// Rows of the matrix read ahead, and by point where each starts.
    cache: Buffer<f64>,
    cached: Vec<usize>,
    all_points: Vec<u32>,
    /// The values of the newest cluster, by seat.
    newest: Vec<f64>,
    /// Kept for its memory, which stays in cache.
    profile: Profile,
}

#[inline(always)]
fn smaller(a: f64, b: f64) -> f64 {
    if a < b { a } else { b }
}

impl Moves {
    /// Folds a row by point into a row by seat, in place.
    #[inline]
    fn fold(&self, row: &mut [f64], fold: impl Fn(f64, f64) -> f64) {
        for &[from, to] in &self.0 {
            row[to as usize] = fold(row[to as usize], row[from as usize]);
        }
    }
}

#[inline]
fn fold_row(own: &mut Vec<f64>, other: &[f64], fold: impl Fn(f64, f64) -> f64) {
    if own.is_empty() {
        return own.extend_from_slice(other);
    }
    vectorized!(own.iter_mut().zip(other).for_each(|(own, &other)| *own = fold(*own, other)));
}

impl Profile {
    fn absorb_point(&mut self, row: &[f64], moves: &Moves) {
        self.spare.clear();
        self.spare.extend_from_slice(row);
        fold_row(&mut self.near, &self.spare, smaller);
        moves.fold(&mut self.spare, smaller);
        if self.reach.is_empty() {
            std::mem::swap(&mut self.reach, &mut self.spare);
        } else {
            fold_row(&mut self.reach, &self.spare, larger);
        }
    }
}

impl<'a> Hausdorff<'a> {
    /// The matrix must not be lopsided.
    pub fn new(matrix: &Matrix<'a>) -> Result<Self> {
        let n = matrix.n_points();
        let all_points: Vec<u32> = (0..n as u32).collect();
        let purpose = "the table of merged clusters";
        let batch = (n / BATCH_SHARE).max((CACHED_CELLS / n).min(n)).max(2 * LARGE);
        let slots = (n + (LARGE - WORTH_KEEPING) * (n / KEPT_SHARE)) / LARGE;
        let (stored, cached) = (slots * 2 * n, batch * n);
        memory::require((stored + cached).saturating_mul(size_of::<f64>()), purpose)?;
        Ok(Self {
            store: Buffer::reserved(stored, purpose)?,
            cache: Buffer::reserved(cached, purpose)?,
            matrix: *matrix,
            n,
            clusters: all_points.iter().map(|&p| Cluster { points: vec![p], rows: None }).collect(),
            seated: all_points.clone(),
            occupied: vec![1.0; n],
            alone: vec![1.0; n],
            moves: Moves::default(),
            large: Vec::new(),
            free: (0..slots).rev().map(|slot| slot * 2 * n).collect(),
            cached: vec![NOT_READ; n],
            all_points,
            newest: Vec::new(),
            profile: Profile::default(),
        })
    }

    fn absorb(&self, profile: &mut Profile, cluster: Node) {
        let (n, cluster) = (self.n, &self.clusters[cluster as usize]);
        if let Some(start) = cluster.rows {
            fold_row(&mut profile.near, &self.store[start..][..n], smaller);
            return fold_row(&mut profile.reach, &self.store[start + n..][..n], larger);
        }
        for &point in &cluster.points {
            let row = match self.cached[point as usize] {
                NOT_READ => &self.read_alone(point),
                start => &self.cache[start..][..n],
            };
            profile.absorb_point(row, &self.moves);
        }
    }

    fn read(
        matrix: &Matrix,
        points: &[u32],
        rows: &[(u32, usize)],
        cells: &mut [f64],
        job: &Job,
    ) -> Result<()> {
        let (gather, cells) =
            (Gather { rows, columns: points, is_wanted: &|_| true }, Cells::new(cells));
        with_entries!(matrix.entries(), entries => gather.run(matrix, entries, Entry::widen, cells, job))
    }

    fn read_alone(&self, point: u32) -> Vec<f64> {
        let mut row = vec![0.0; self.n];
        Self::read(&self.matrix, &self.all_points, &[(point, 0)], &mut row, &Job::new())
            .expect("no one can cancel it");
        row
    }

    /// Turns `inward`, which is reach(·, C), into the values of the cluster C at `seat`.
    fn make_values(&self, seat: u32, inward: &mut [f64], outward: &[f64]) {
        let others = outward.iter().zip(&self.occupied);
        vectorized!(for (value, (&outward, &one_or_nan)) in inward.iter_mut().zip(others) {
            *value = larger(*value, outward) * one_or_nan;
        });
        inward[seat as usize] = f64::NAN;
    }

    /// Reads the points of the small clusters among `likely`, unless those of `needed` are there.
    fn read_ahead(
        &mut self,
        needed: &[Node],
        likely: &mut dyn FnMut(usize, &mut Vec<Node>),
        job: &Job,
    ) -> Result<()> {
        let (n, batch) = (self.n, self.cache.len() / self.n);
        let small_points = |clusters: &[Node]| -> Vec<u32> {
            let clusters = clusters.iter().map(|&cluster| &self.clusters[cluster as usize]);
            clusters.filter(|c| c.rows.is_none()).flat_map(|c| c.points.iter().copied()).collect()
        };
        if small_points(needed).iter().all(|&point| self.cached[point as usize] != NOT_READ) {
            return Ok(());
        }
        let mut clusters = needed.to_vec();
        likely(batch, &mut clusters);
        let mut kept = rustc_hash::FxHashSet::default();
        let mut points = if batch >= n { self.all_points.clone() } else { small_points(&clusters) };
        points.retain(|&point| kept.len() < batch && kept.insert(point));
        let mut is_taken = vec![false; batch];
        for (point, start) in (0..).zip(&mut self.cached).filter(|(_, start)| **start != NOT_READ) {
            if kept.contains(&point) {
                is_taken[*start / n] = true;
            } else {
                *start = NOT_READ;
            }
        }
        points.retain(|&point| self.cached[point as usize] == NOT_READ);
        points.sort_unstable();
        let starts = (0..batch).filter(|&slot| !is_taken[slot]).map(|slot| slot * n);
        let rows: Vec<(u32, usize)> = points.into_iter().zip(starts).collect();
        rows.iter().for_each(|&(point, start)| self.cached[point as usize] = start);
        Self::read(&self.matrix, &self.all_points, &rows, &mut self.cache, job)
    }

    fn unite(&mut self, group: &[Node], profile: &mut Profile) {
        let (n, node) = (self.n, self.clusters.len() as Node);
        let mut points: Vec<u32> = Vec::new();
        for &member in group {
            let member = &mut self.clusters[member as usize];
            if let Some(start) = member.rows.take() {
                self.free.push(start);
                self.large.retain(|&(_, other)| other != start);
            }
            self.alone[member.points[0] as usize] = f64::NAN;
            if let Some(&seat) = points.first() {
                self.occupied[member.points[0] as usize] = f64::NAN;
                self.moves.0.push([member.points[0], seat]);
            }
            points.extend(std::mem::take(&mut member.points));
        }
        let seat = points[0];
        self.seated[seat as usize] = node;
        let least = if self.large.len() < n / KEPT_SHARE { WORTH_KEEPING } else { LARGE };
        let rows =
            (points.len() >= least).then(|| self.free.pop().expect("there is a slot for each"));
        let store = &mut *self.store;
        if let Some(start) = rows {
            store[start..][..n].copy_from_slice(&profile.near);
            store[start + n..][..n].copy_from_slice(&profile.reach);
        }
        let inward = &mut profile.near;
        self.moves.fold(inward, larger);
        let place = |(_, start): (u32, usize)| start + n + seat as usize;
        write_column(store, &self.large, place, |_, (other, _)| inward[other as usize]);
        self.large.extend(rows.map(|start| (seat, start)));
        self.make_values(seat, inward, &profile.reach);
        std::mem::swap(&mut self.newest, inward);
        self.clusters.push(Cluster { points, rows });
    }

    fn owned<T>(&self, cluster: Node, visit: impl FnOnce(Row) -> T) -> T {
        if (cluster as usize) < self.n {
            let (later, stored) = (cluster as usize + 1, self.matrix.upper_row(cluster as usize));
            let fill = |first: usize, out: &mut [f64]| {
                with_entries!(self.matrix.entries(), entries => {
                    let pairs = entries[stored.start + first..].iter().zip(&self.alone[later + first..]);
                    vectorized!(for (value, (&entry, &one_or_nan)) in out.iter_mut().zip(pairs) {
                        *value = entry.widen() * one_or_nan;
                    });
                });
            };
            return visit(Row { clusters: &self.all_points[later..], fill: &fill });
        }
        let mut profile = Profile::default();
        let values = if cluster as usize == self.clusters.len() - 1 {
            &self.newest
        } else {
            self.absorb(&mut profile, cluster);
            self.moves.fold(&mut profile.near, larger);
            let seat = self.clusters[cluster as usize].points[0];
            self.make_values(seat, &mut profile.near, &profile.reach);
            &profile.near
        };
        let fill = |first: usize, out: &mut [f64]| {
            let others = values[first..].iter().zip(&self.seated[first..]);
            vectorized!(for (to, (&value, &other)) in out.iter_mut().zip(others) {
                *to = if other < cluster { value } else { f64::NAN };
            });
        };
        visit(Row { clusters: &self.seated, fill: &fill })
    }
}

impl Clusters for Hausdorff<'_> {
    fn n_starting(&self) -> usize {
        self.n
    }

    fn height(&self, value: f64) -> f64 {
        value / self.matrix.divisor()
    }

    fn tolerance(&self, of_heights: Tolerance) -> Tolerance {
        of_heights
    }

    fn shortlist_length(&self) -> usize {
        // Scanning a small cluster again reads columns, so longer lists pay.
        if self.cache.len() >= self.n * self.n { FEWEST } else { 3 * worthwhile_count(self.n) }
    }

    fn nearest(&self, cluster: Node, count: usize, out: &mut Vec<Neighbour>) -> f64 {
        self.owned(cluster, |row| row.nearest(count, out))
    }

    fn within(&self, cluster: Node, limit: f64, out: &mut Vec<Neighbour>) {
        self.owned(cluster, |row| row.within(limit, out));
    }

    fn merge(
        &mut self,
        groups: &Groups,
        upcoming: &mut dyn FnMut(usize, &mut Vec<Node>),
        job: &Job,
    ) -> Result<()> {
        let members: Vec<Node> = groups.iter().flatten().copied().collect();
        let (mut profile, mut done) = (std::mem::take(&mut self.profile), 0);
        for group in groups.iter() {
            profile.near.clear();
            profile.reach.clear();
            for chunk in group.chunks(2) {
                done += chunk.len();
                let mut likely = |count: usize, out: &mut Vec<Node>| {
                    out.extend(members[done..].iter().take(count));
                    upcoming(count, out);
                };
                self.read_ahead(chunk, &mut likely, job)?;
                chunk.iter().for_each(|&member| self.absorb(&mut profile, member));
                job.check()?;
            }
            self.unite(group, &mut profile);
        }
        self.profile = profile;
        Ok(())
    }
}
