//! The minimum spanning forest of a matrix, in one pass over its rows and O(n) memory.
//!
//! Rows come in batches of growing size, in a scrambled order. A pair can only be in the forest if
//! it is shorter than the longest edge on the path between its ends in the forest so far, and as in
//! the sampling lemma of Karger, Klein and Tarjan, only O(n) pairs per batch are. Those longest
//! edges are worked out from one *landmark* point, and bound the ones from the points near it.

use super::Canonical;
use crate::runtime::simd::set_bits;
use crate::runtime::{Job, parallel};
use crate::single::forest::{Edge, keep_spanning};
use crate::space::matrix::{Entry, Matrix};
use crate::ties::by_rank;
use crate::union_find::UnionFind;
use crate::{Result, vectorized, with_entries};

/// Rows that one thread takes at a time.
const RUN: usize = 128;
/// Each batch multiplies the number of rows seen by this.
const GROWTH: usize = 3;
/// Stands for the missing edge between two parts.
const APART: u32 = u32::MAX;

/// The points in an order in which each subtree of the forest's hierarchy is a run. The longest edge
/// between two points is then the longest of the gaps between them.
struct Line {
    rows: Vec<u32>,
    place: Vec<u32>,
    /// After each place, the index in the forest of the edge that joins it to the next.
    gaps: Vec<u32>,
}

impl Line {
    fn new(forest: &[Edge], row_of: &[u32]) -> Self {
        let n = row_of.len();
        let mut parts = UnionFind::new(n);
        let mut ends: Vec<(u32, u32)> = (0..n as u32).map(|point| (point, point)).collect();
        let mut next = vec![(0, APART); n];
        for (index, edge) in (0..).zip(forest) {
            let (a, b) = (parts.find(edge.low), parts.find(edge.high));
            let (left, right) = (ends[a as usize], ends[b as usize]);
            next[left.1 as usize] = (right.0, index);
            ends[parts.link(a, b) as usize] = (left.0, right.1);
        }
        let mut line =
            Self { rows: Vec::with_capacity(n), place: vec![0; n], gaps: Vec::with_capacity(n) };
        for root in (0..n as u32).filter(|&point| parts.find(point) == point) {
            let mut step = (ends[root as usize].0, 0);
            while step.1 != APART {
                let row = row_of[step.0 as usize];
                step = next[step.0 as usize];
                line.place[row as usize] = line.rows.len() as u32;
                line.rows.push(row);
                line.gaps.push(step.1);
            }
        }
        line
    }
}

/// What one batch shares.
struct Filter<'a> {
    matrix: &'a Matrix<'a>,
    canonical: Option<Canonical<'a>>,
    forest: &'a [Edge],
    line: &'a Line,
    /// For each edge of the forest and then for `APART`: pairs that beat it are below this.
    limits: Vec<f64>,
}

/// One thread's landmark, and the pairs that it has let through.
struct Sieve {
    /// By row: the longest edge on its path to the landmark, and that edge's limit.
    longest: Vec<u32>,
    limits: Vec<f64>,
    found: Vec<Edge>,
}

impl Filter<'_> {
    #[inline]
    fn limit(&self, edge: u32) -> f64 {
        self.limits[(edge as usize).min(self.forest.len())]
    }

    fn move_landmark(&self, sieve: &mut Sieve, row: usize) {
        let Line { rows, place, gaps } = self.line;
        let place = place[row] as usize;
        let mut mark = |longest: u32, (&row, &gap): (&u32, &u32)| {
            let longest = longest.max(gap);
            (sieve.longest[row as usize], sieve.limits[row as usize]) =
                (longest, self.limit(longest));
            longest
        };
        rows[place + 1..].iter().zip(&gaps[place..]).fold(0, &mut mark);
        rows[..place].iter().zip(&gaps[..place]).rev().fold(0, &mut mark);
        (sieve.longest[row], sieve.limits[row]) = (0, 0.0);
    }

    /// Adds the pairs of row `i` that may matter, or gives up once more than `budget` are found.
    fn sift<T: Entry>(&self, entries: &[T], i: usize, sieve: &mut Sieve, budget: usize) -> bool {
        let stored = self.matrix.upper_row(i);
        // In a lopsided matrix the smaller of a pair's two entries counts: offer both.
        let skipped = if self.matrix.is_lopsided() { 0 } else { i + 1 };
        let row = &entries[stored.start + skipped - (i + 1)..stored.end];
        let (own_longest, own_limit) = (sieve.longest[i], sieve.limits[i]);
        let blocks = row.chunks(64).zip(sieve.limits[skipped..].chunks(64));
        vectorized!(simd => {
            for (first, (block, limits)) in (skipped..).step_by(64).zip(blocks) {
                for at in set_bits(T::below(simd, block, limits, own_limit)) {
                    let (j, length) = (first + at, block[at].widen());
                    let edge = match self.canonical {
                        None => Edge::new(i as u32, j as u32, length),
                        Some(Canonical { rank, tolerance }) => {
                            let rival = self.forest.get(own_longest.max(sieve.longest[j]) as usize);
                            let edge = Edge::new(rank[i], rank[j], length).snapped(tolerance);
                            if rival.is_some_and(|rival| rival.order(&edge).is_le()) {
                                continue;
                            }
                            edge
                        }
                    };
                    sieve.found.push(edge);
                }
                if sieve.found.len() > budget {
                    return false;
                }
            }
            true
        })
    }

    fn sift_run(&self, run: &[u32], sieve: &mut Sieve) {
        let n = self.matrix.n_points();
        self.move_landmark(sieve, run[run.len() / 2] as usize);
        with_entries!(self.matrix.entries(), entries => for &row in run {
            let before = sieve.found.len();
            // Moving the landmark costs about as much as sorting this many pairs.
            if !self.sift(entries, row as usize, sieve, before + 16 + n / 128) {
                sieve.found.truncate(before);
                self.move_landmark(sieve, row as usize);
                self.sift(entries, row as usize, sieve, usize::MAX);
            }
            if sieve.found.len() > 8 * n {
                keep_spanning(n, &mut sieve.found);
            }
        });
    }
}

/// The forest's edges, with lengths as stored, and snapped.
pub(super) fn forest(
    matrix: &Matrix,
    canonical: Option<Canonical>,
    job: &Job,
) -> Result<Vec<Edge>> {
    let n = matrix.n_points();
    let mut waiting: Vec<u32> = (0..n as u32).collect();
    let row_of = canonical.map_or_else(|| waiting.clone(), |canonical| by_rank(canonical.rank));
    // The first row stays first, since it alone reaches every point.
    fastrand::Rng::with_seed(0).shuffle(&mut waiting[1..]);
    job.begin("spanning tree", n);
    let (mut forest, mut done) = (Vec::new(), 0);
    while done < n {
        let batch = &mut waiting[done..n.min(GROWTH * done + 1)];
        let line = Line::new(&forest, &row_of);
        batch.sort_unstable_by_key(|&row| line.place[row as usize]);
        let limit = |edge: &Edge| {
            canonical.map_or(edge.length, |c| c.tolerance.limit(edge.length).next_up())
        };
        let limits = forest.iter().map(limit).chain([f64::INFINITY]).collect();
        let filter = Filter { matrix, canonical, forest: &forest, line: &line, limits };
        let start = || Sieve { longest: vec![0; n], limits: vec![0.0; n], found: Vec::new() };
        let sieves = parallel::fold(batch.chunks(RUN), start, |sieve, run| {
            filter.sift_run(run, sieve);
            job.advance(run.len())
        })?;
        forest.extend(sieves.into_iter().flat_map(|sieve| sieve.found));
        keep_spanning(n, &mut forest);
        done += batch.len();
    }
    Ok(forest)
}
