//! Near pairs of sparse rows, by prefix filtering.
//!
//! Take columns from the rarest. A row's *prefix* is just long enough that a row with at most one of
//! them is out of reach. Of two rows, the one whose prefix ends first must then share two of its columns
//! with the other, and those are in both prefixes. Rare columns have few rows, and two seldom meet by
//! chance, so few pairs are measured. A row too short for that lists each column twice, so one will do.

use rustc_hash::FxHashMap;

use super::search::Found;
use super::{Scope, Thin};
use crate::Result;
use crate::runtime::{Job, parallel};
use crate::single::forest::Edge;
use crate::space::graph::sort::{CHEAP_PIECE, sort_by};
use crate::space::sparse::Features;

/// Ends the prefix of a row that is within reach even of one that shares nothing with it.
const EVERY_ROW: u64 = u64::MAX;
/// A meeting of two prefixes may cost as much as this many pairs in an index ("sparse features").
const MEETING_COST: usize = 12;
const ROWS_AT_ONCE: usize = 256;

/// A column and a point that has it in its prefix.
type Posting = (u64, u32);

struct Prefixes<'a> {
    features: &'a Features<'a>,
    rows: &'a [u32],
    reach: f64,
    frequencies: FxHashMap<u32, u32>,
    job: &'a Job,
}

impl Prefixes<'_> {
    /// In the order of the points. Columns that no other row has are left out.
    fn of(&self, points: &[u32]) -> Result<Vec<Posting>> {
        let runs = parallel::map(points.chunks(ROWS_AT_ONCE), |points| {
            let (mut postings, mut entries) = (Vec::new(), Vec::new());
            for &point in points {
                let row = self.rows[point as usize];
                let factors = self.features.factors().entries(row as usize);
                entries.clear();
                entries
                    .extend(factors.map(|(column, x)| (self.frequencies[&column], column, x * x)));
                entries.sort_unstable_by_key(|&(frequency, column, _)| (frequency, column));
                let spare = self.features.unshared_within(row, self.reach);
                let shared = |length: usize| {
                    let shared = entries[..length].iter().filter(|&&(frequency, ..)| frequency > 1);
                    shared.map(move |&(_, column, _)| (u64::from(column), point))
                };
                let squares = entries.iter().map(|&(.., square)| square);
                match [true, false].map(|is_long| prefix_length(squares.clone(), spare, is_long)) {
                    [Some(long), _] => postings.extend(shared(long)),
                    [_, Some(short)] => postings.extend(shared(short).chain(shared(short))),
                    _ => {
                        let all = shared(entries.len()).chain([(EVERY_ROW, point)]);
                        postings.extend(all.clone().chain(all));
                    }
                }
            }
            self.job.check().map(|()| postings)
        })?;
        Ok(runs.concat())
    }
}

/// How many of the squares add up to more than `spare`: if `is_long`, even without their largest.
fn prefix_length(squares: impl Iterator<Item = f64>, spare: f64, is_long: bool) -> Option<usize> {
    let (mut others, mut largest) = (0.0, 0.0_f64);
    for (count, square) in (1..).zip(squares) {
        others += square.min(largest);
        largest = largest.max(square);
        if others + if is_long { 0.0 } else { largest } > spare {
            return Some(count);
        }
    }
    None
}

/// As [`super::pairs`], or None if so many prefixes meet that it is quicker to measure all pairs.
pub fn pairs(
    features: &Features,
    rows: &[u32],
    scope: Scope,
    reach: f64,
    thin: &Thin,
    job: &Job,
) -> Result<Option<Vec<Vec<Edge>>>> {
    let mut frequencies = FxHashMap::default();
    for &row in rows {
        let columns = features.factors().row(row as usize).0;
        columns.iter().for_each(|&column| *frequencies.entry(column).or_default() += 1);
        job.check()?;
    }
    let prefixes = Prefixes { features, rows, reach, frequencies, job };
    let queries = prefixes.of(scope.points)?;
    let mut index =
        scope.others.map_or_else(|| Ok(queries.clone()), |others| prefixes.of(others))?;
    sort_by(&mut index, Ord::cmp, CHEAP_PIECE, job)?;
    let partners = |&(column, point): &Posting| {
        let end = if scope.others.is_some() { u32::MAX } else { point };
        let from = &index[index.partition_point(|posting| posting.0 < column)..];
        &from[..from.partition_point(|&posting| posting < (column, end))]
    };
    let counts = parallel::map(queries.chunks(1 << 14), |queries| {
        job.check().map(|()| queries.iter().map(|query| partners(query).len()).sum::<usize>())
    })?;
    if counts.into_iter().sum::<usize>() > scope.n_pairs() / MEETING_COST {
        return Ok(None);
    }
    job.begin("near pairs", queries.len());
    let by_point = queries.chunk_by(|a, b| a.1 == b.1);
    let found = parallel::fold(
        by_point,
        || Found::new(rows.len()),
        |found, prefix| {
            let point = prefix[0].1;
            let mut others: Vec<u32> =
                prefix.iter().flat_map(partners).map(|other| other.1).collect();
            others.sort_unstable();
            for other in others.chunk_by(u32::eq).filter_map(|met| met.get(1).copied()) {
                let length = features.distance(rows[point as usize], rows[other as usize]);
                if length <= reach {
                    found.edges.push(Edge::new(point, other, length));
                }
                job.check()?;
            }
            found.tidy(thin)?;
            job.advance(prefix.len())
        },
    )?;
    Ok(Some(found.into_iter().map(|found| found.edges).collect()))
}
