//! The canonical order of a matrix's points, by colour refinement.
//!
//! Points start in one class. A round splits each class by its members' multisets of (class,
//! distance) to the points whose class has just changed, compared within the tolerance. The largest
//! part of a split class does not count as changed (Hopcroft's rule), so all rounds together read
//! O(n² log n) entries, and typically make two passes. What is left goes by label, then position.

use std::ops::Range;

use super::{Entry, Matrix};
use crate::runtime::{Job, parallel};
use crate::ties::{Ranks, Tolerance};
use crate::{Result, vectorized, with_entries};

/// A lookup costs about as much as streaming this many entries.
const LOOKUP_COST: usize = 24;
/// Rows that are streamed side by side ("single, allele counts, n = 8,000, break").
const BAND: usize = 4;
/// The most distances of sorted profiles that one split keeps.
const KEPT_DISTANCES: usize = 1 << 21;
/// Adding this to a number below it rounds that to an integer, which is then in the low bits.
const INTEGER_SHIFT: f64 = (1_u64 << 52) as f64;

/// Order-free summaries of a point's distances to the changed points.
#[derive(Debug, Clone, Copy, Default)]
struct Signature {
    /// A weighted sum of their roots, in fixed point: its order does not depend on the unit.
    sum: u64,
    /// A hash of their multiset: when it is equal, the multisets need not be compared.
    multiset: u64,
    /// A hash of the row as it stands, which identical points share.
    row: u64,
}

#[inline(always)]
fn mix(bits: u64) -> u64 {
    let bits = (bits ^ bits >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (bits ^ bits >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9)
}

/// What each point contributes to the others' signatures. An unchanged point has zeros.
struct Weights {
    sum: Vec<f64>,
    multiset: Vec<u64>,
    row: Vec<u64>,
    largest: f64,
}

impl Weights {
    /// What the pair needs for either of its points: the scaled root, and a hash.
    #[inline(always)]
    fn digest(inverse_root: f64, distance: f64) -> (f64, u64) {
        let root = distance.sqrt() * inverse_root;
        let hash = mix(distance.to_bits());
        (if root < 2.0 { root } else { 2.0 }, hash ^ hash >> 32)
    }

    #[inline(always)]
    fn term((root, hash): (f64, u64), (sum, multiset, row): (f64, u64, u64)) -> Signature {
        Signature {
            sum: (root * sum + INTEGER_SHIFT).to_bits() - INTEGER_SHIFT.to_bits(),
            multiset: hash.wrapping_mul(multiset),
            row: hash.wrapping_mul(row),
        }
    }

    #[inline(always)]
    fn of(&self, point: usize) -> (f64, u64, u64) {
        (self.sum[point], self.multiset[point], self.row[point])
    }

    /// Whether two points' rows differ only in the points' own places, going by the rows' hashes.
    /// No round can split such a pair.
    fn can_swap(&self, matrix: &Matrix, rows: &[u64], a: u32, b: u32) -> bool {
        let (_, hash) = Self::digest(0.0, matrix.widened(a as usize, b as usize));
        let filled = |point: u32| {
            rows[point as usize].wrapping_add(hash.wrapping_mul(self.row[point as usize]))
        };
        filled(a) == filled(b)
    }

    fn inverse_root(&self) -> f64 {
        1.0 / self.largest.sqrt()
    }
}

impl Signature {
    #[inline(always)]
    fn plus(self, other: Self) -> Self {
        Self {
            sum: self.sum.wrapping_add(other.sum),
            multiset: self.multiset.wrapping_add(other.multiset),
            row: self.row.wrapping_add(other.row),
        }
    }
}

/// Adds the pairs of `R` points with the points from `first` on to those points' columns, and returns
/// their sums. Several rows share the loads and stores of a column, which cost more than the hashes.
#[inline(always)]
fn stream_rows<T: Entry, const R: usize>(
    rows: [&[T]; R],
    points: [usize; R],
    first: usize,
    weights: &Weights,
    columns: &mut [Vec<u64>; 3],
) -> [Signature; R] {
    let (len, inverse_root) = (rows[0].len(), weights.inverse_root());
    let later = first..first + len;
    let [sums, multisets, hashes] = columns.each_mut().map(|column| &mut column[later.clone()]);
    let (by_sum, by_multiset, by_row) =
        (&weights.sum[later.clone()], &weights.multiset[later.clone()], &weights.row[later]);
    let (own, rows) = (points.map(|i| weights.of(i)), rows.map(|row| &row[..len]));
    let mut totals = [Signature::default(); R];
    for j in 0..len {
        let mut other = Signature { sum: sums[j], multiset: multisets[j], row: hashes[j] };
        for r in 0..R {
            let digest = Weights::digest(inverse_root, rows[r][j].widen());
            totals[r] =
                totals[r].plus(Weights::term(digest, (by_sum[j], by_multiset[j], by_row[j])));
            other = other.plus(Weights::term(digest, own[r]));
        }
        Signature { sum: sums[j], multiset: multisets[j], row: hashes[j] } = other;
    }
    totals
}

/// Adds all the pairs whose earlier point is one of the `BAND` from `top` on.
#[inline(always)]
fn stream_band<T: Entry>(
    matrix: &Matrix,
    entries: &[T],
    top: usize,
    weights: &Weights,
    columns: &mut [Vec<u64>; 3],
) {
    let (row, end) = (|i: usize| &entries[matrix.upper_row(i)], matrix.n.min(top + BAND));
    let mut totals = [Signature::default(); BAND];
    if end < matrix.n {
        let points = std::array::from_fn(|r| top + r);
        totals = stream_rows(points.map(|i| &row(i)[end - i - 1..]), points, end, weights, columns);
    }
    for (i, total) in (top..end).zip(totals) {
        let [within] = stream_rows([&row(i)[..end - i - 1]], [i], i + 1, weights, columns);
        let total = total.plus(within);
        for (column, part) in columns.iter_mut().zip([total.sum, total.multiset, total.row]) {
            column[i] = column[i].wrapping_add(part);
        }
    }
}

struct Refinement<'a> {
    matrix: &'a Matrix<'a>,
    tolerance: Tolerance,
    /// The points by class. A class is a range of this, and is named by the range's start.
    order: Vec<u32>,
    class: Vec<u32>,
    /// The points whose class has just changed, by class.
    changed: Vec<u32>,
    job: &'a Job,
}

impl Refinement<'_> {
    /// Right for the points of the `open` classes, at least.
    fn signatures(&self, open: &[Range<usize>], weights: &Weights) -> Result<Vec<Signature>> {
        let (matrix, n) = (self.matrix, self.order.len());
        let mut signatures = vec![Signature::default(); n];
        let points: Vec<u32> =
            open.iter().flat_map(|class| &self.order[class.clone()]).copied().collect();
        if !matrix.is_lopsided && LOOKUP_COST * points.len() * self.changed.len() > n * n / 2 {
            let start = || [vec![0; n], vec![0; n], vec![0; n]];
            let parts = parallel::fold((0..n).step_by(BAND), start, |columns, top| {
                with_entries!(matrix.entries, entries => {
                    vectorized!(stream_band(matrix, entries, top, weights, columns));
                });
                self.job.check()
            })?;
            for [sums, multisets, rows] in parts {
                for (i, total) in signatures.iter_mut().enumerate() {
                    *total = total.plus(Signature {
                        sum: sums[i],
                        multiset: multisets[i],
                        row: rows[i],
                    });
                }
            }
            return Ok(signatures);
        }
        let inverse_root = weights.inverse_root();
        let totals = parallel::map(&points, |&i| {
            self.job.check()?;
            Ok(self.changed.iter().fold(Signature::default(), |total, &j| {
                let digest = Weights::digest(inverse_root, matrix.widened(i as usize, j as usize));
                total.plus(Weights::term(digest, weights.of(j as usize)))
            }))
        })?;
        points.iter().zip(totals).for_each(|(&point, total)| signatures[point as usize] = total);
        Ok(signatures)
    }

    /// A point's distances to the changed points: class by class, each in ascending order.
    fn profile(&self, point: u32) -> Vec<f64> {
        let mut profile = Vec::with_capacity(self.changed.len());
        for class in
            self.changed.chunk_by(|&a, &b| self.class[a as usize] == self.class[b as usize])
        {
            let start = profile.len();
            profile.extend(class.iter().map(|&j| self.matrix.widened(point as usize, j as usize)));
            profile[start..].sort_unstable_by_key(|distance| distance.to_bits());
        }
        profile
    }

    /// Orders runs of points, equal within each run, by their profiles, and appends the classes.
    fn split_by_profile(&self, runs: Vec<&[u32]>, classes: &mut Vec<Vec<u32>>) -> Result<()> {
        let mut pending = vec![(runs, 0)];
        while let Some((runs, from)) = pending.pop() {
            let Some(place) = self.first_difference(&runs, from)? else {
                classes.push(runs.concat());
                continue;
            };
            // A wide tolerance peels off few runs at each place, so one sort must serve many places.
            let end = self.changed.len().min(place + (KEPT_DISTANCES / runs.len()).max(1));
            let mut keyed = parallel::map(runs, |run| {
                self.job.check().map(|()| (self.profile(run[0])[place..end].to_vec(), run))
            })?;
            let mut parts = vec![(&mut keyed[..], 0)];
            let mut finished = Vec::new();
            while let Some((part, at)) = parts.pop() {
                self.job.check()?;
                if part.len() == 1 || place + at == end {
                    finished.push((part.iter().map(|&(_, run)| run).collect(), end));
                    continue;
                }
                part.sort_unstable_by_key(|(distances, _)| distances[at].to_bits());
                let tied = part.chunk_by_mut(|a, b| b.0[at] <= self.tolerance.limit(a.0[at]));
                parts.extend(tied.rev().map(|part| (part, at + 1)));
            }
            pending.extend(finished.into_iter().rev());
        }
        Ok(())
    }

    /// The first place, from `from` on, where the runs' profiles do not all tie.
    fn first_difference(&self, runs: &[&[u32]], from: usize) -> Result<Option<usize>> {
        if runs.len() == 1 {
            return Ok(None);
        }
        let start = || vec![(f64::INFINITY, 0.0_f64); self.changed.len()];
        let parts = parallel::fold(runs, start, |ranges, run| {
            for (range, distance) in ranges.iter_mut().zip(self.profile(run[0])) {
                *range = (range.0.min(distance), range.1.max(distance));
            }
            self.job.check()
        })?;
        Ok((from..self.changed.len()).find(|&place| {
            let ranges = parts.iter().map(|ranges| ranges[place]);
            let (least, largest) =
                ranges.fold((f64::INFINITY, 0.0_f64), |a, b| (a.0.min(b.0), a.1.max(b.1)));
            largest > self.tolerance.limit(least)
        }))
    }

    /// The parts of a class, in order.
    fn split(&self, members: &[u32], signatures: &[Signature]) -> Result<Vec<Vec<u32>>> {
        let of = |point: u32| signatures[point as usize];
        let mut members = members.to_vec();
        members.sort_unstable_by_key(|&point| of(point).sum);
        // Each term was rounded by up to a half.
        let slack = self.changed.len() as f64;
        let ties =
            |&a: &u32, &b: &u32| of(b).sum as f64 <= self.tolerance.limit(of(a).sum as f64) + slack;
        let mut classes = Vec::new();
        for close in members.chunk_by_mut(ties) {
            close.sort_unstable_by_key(|&point| of(point).multiset);
            let runs = close.chunk_by(|&a, &b| of(a).multiset == of(b).multiset).collect();
            self.split_by_profile(runs, &mut classes)?;
        }
        Ok(classes)
    }
}

/// `labels` is each point's rank by label.
pub fn ranks(
    matrix: &Matrix,
    tolerance: Tolerance,
    labels: Option<&[u32]>,
    job: &Job,
) -> Result<Ranks> {
    let n = matrix.n;
    let all: Vec<u32> = (0..n as u32).collect();
    let mut state =
        Refinement { matrix, tolerance, order: all.clone(), class: vec![0; n], changed: all, job };
    let largest = matrix.extent(job)?.positive_range().map_or(1.0, |(_, largest)| largest);
    let unit = ((1_u64 << 61) / n as u64).min(1 << 50) as f64;
    let row_weights = (0..n as u64).map(|point| mix(!point) | 1).collect();
    let mut weights = Weights { sum: Vec::new(), multiset: Vec::new(), row: row_weights, largest };
    let mut open: Vec<Range<usize>> = std::iter::once(0..n).collect();
    let mut rows: Vec<u64> = Vec::new();
    while !open.is_empty() && !state.changed.is_empty() {
        (weights.sum, weights.multiset) = (vec![0.0; n], vec![0; n]);
        for &point in &state.changed {
            let hash = mix(u64::from(state.class[point as usize]) + 1);
            weights.sum[point as usize] = unit * (0.5 + (hash >> 44) as f64 / f64::from(1 << 21));
            weights.multiset[point as usize] = hash | 1;
        }
        let signatures = state.signatures(&open, &weights)?;
        if rows.is_empty() {
            rows = signatures.iter().map(|signature| signature.row).collect();
        }
        let splits =
            parallel::map(&open, |class| state.split(&state.order[class.clone()], &signatures))?;
        state.changed.clear();
        for (class, parts) in std::mem::take(&mut open).into_iter().zip(splits) {
            let unchanged = (0..parts.len()).max_by_key(|&index| parts[index].len());
            let mut start = class.start;
            for (index, part) in parts.iter().enumerate() {
                state.order[start..][..part.len()].copy_from_slice(part);
                part.iter().for_each(|&point| state.class[point as usize] = start as u32);
                if Some(index) != unchanged {
                    state.changed.extend(part);
                }
                if !part.iter().all(|&point| weights.can_swap(matrix, &rows, part[0], point)) {
                    open.push(start..start + part.len());
                }
                start += part.len();
            }
        }
    }
    Ok(settle(state.order, &state.class, &rows, labels))
}

/// Orders each class by label or position, keeping identical points together.
fn settle(mut order: Vec<u32>, class: &[u32], rows: &[u64], labels: Option<&[u32]>) -> Ranks {
    let name = |point: u32| labels.map_or(point, |labels| labels[point as usize]);
    let kind = |point: u32| (class[point as usize], rows[point as usize]);
    order.sort_unstable_by_key(|&point| (kind(point), name(point)));
    let mut twins: Vec<&[u32]> = order.chunk_by(|&a, &b| kind(a) == kind(b)).collect();
    twins.sort_unstable_by_key(|points| (class[points[0] as usize], name(points[0])));
    let mut ranks = Ranks::by_position(order.len());
    let mut first = 0;
    for points in twins {
        for (rank, &point) in (first..).zip(points) {
            (ranks.rank[point as usize], ranks.twin[point as usize]) = (rank, first);
        }
        first += points.len() as u32;
    }
    ranks
}
