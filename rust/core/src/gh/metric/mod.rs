//! The least distortion between any two finite spaces.
//!
//! Few points decide the answer: corners, outliers, the rims of holes. So the exact [`search`] looks
//! for partners for only some points. If they have none, ε is refuted. If they have, [`extend`]
//! completes the correspondence greedily, and the points that it strands join the search.

mod board;
mod coarse;
mod extend;
mod lines;
mod search;
mod square;

pub use square::Square;

use self::board::Board;
use self::coarse::Coarse;
use self::extend::{Extension, extend, worst_gap};
use self::lines::Line;
use self::search::Search;
use super::narrow::{Distances, narrow};
use super::probe::{Attempt, Effort, Engine, Probe, Witness};
use super::{Bracket, Pair, side_by_side};
use crate::runtime::{Job, parallel};
use crate::{Result, vectorized};

/// The search starts with this many outlying points of each space.
const FIRST_LINES: usize = 4;

/// `lower` is a known bound, and `hint` a correspondence of input rows that is worth trying.
pub fn solve(
    spaces: [&Square; 2],
    lower: f64,
    hint: Option<&[Pair]>,
    effort: Effort,
    job: &Job,
) -> Result<Bracket> {
    let orders = spaces.map(|space| {
        let mut order: Vec<u32> = (0..space.len() as u32).collect();
        order.sort_by_key(|&point| space.eccentricities[point as usize].to_bits());
        order
    });
    let lower = lower.max(eccentricity_bound(spaces, &orders));
    let mut bracket = Bracket { lower, ..Bracket::default() };
    if let Some(hint) = hint {
        let points = |pair: &Pair| [0, 1].map(|side| spaces[side].points[pair[side] as usize]);
        bracket.offer(measure(spaces, hint.iter().map(points).collect(), effort, job)?);
    }
    if !bracket.is_exact() {
        let pairs = side_by_side(&orders[0], &orders[1]).collect();
        bracket.offer(measure(spaces, pairs, effort, job)?);
    }
    if !bracket.is_exact() && !effort.is_late() {
        bracket = improve(bracket, &Coarse::new(spaces, job)?, effort, job)?;
    }
    bracket.pairs = with_duplicates(spaces, &bracket.pairs);
    Ok(bracket)
}

fn improve(bracket: Bracket, coarse: &Coarse, effort: Effort, job: &Job) -> Result<Bracket> {
    let (spaces, board) = (coarse.spaces, Board::default());
    let mut search = Search::new(coarse, &board);
    for (side, space) in spaces.iter().enumerate() {
        space.spread.iter().take(FIRST_LINES).for_each(|&point| search.add(Line { side, point }));
    }
    let distinct = spaces[0].distinct.as_deref().zip(spaces[1].distinct.as_deref());
    let allowance = 200_000 + 16 * (spaces[0].len() + spaces[1].len()).pow(2);
    narrow(bracket, search, &Distances(distinct.map(Into::into)), allowance, effort, job)
}

impl Engine for Search<'_> {
    /// Such probes resume each other, so none of it is lost (benches/suites/gh.py, graphs).
    const TOP_SHARE: usize = 16;
    const STRIDE_PAUSE: usize = 8;

    fn decide(&mut self, probe: &mut Probe) -> Attempt<Option<Witness>> {
        while self.cover(probe)? {
            match vectorized!(extend(self.lines.spaces, &self.chosen, probe))? {
                Extension::Whole(witness) => return Ok(Some(witness)),
                Extension::Stranded(lines) => lines.into_iter().for_each(|line| self.add(line)),
            }
        }
        Ok(None)
    }

    fn fork(&self, seed: u64) -> Self {
        self.for_thread(seed as usize)
    }
}

/// Partners' eccentricities differ by no more than the distortion. `orders` sort them.
fn eccentricity_bound(spaces: [&Square; 2], orders: &[Vec<u32>; 2]) -> f64 {
    let mut bound = 0.0f64;
    for side in 0..2 {
        let value = |&point: &u32| spaces[1 - side].eccentricities[point as usize];
        let order = &orders[1 - side];
        for &own in &spaces[side].eccentricities {
            let above = order.partition_point(|point| value(point) < own);
            let neighbours = &order[above.saturating_sub(1)..order.len().min(above + 1)];
            let gaps = neighbours.iter().map(|point| (value(point) - own).abs());
            bound = bound.max(gaps.fold(f64::INFINITY, f64::min));
        }
    }
    bound
}

fn measure(spaces: [&Square; 2], pairs: Vec<Pair>, effort: Effort, job: &Job) -> Result<Witness> {
    let threads = if pairs.len() > 256 { effort.threads } else { 1 };
    let parts = parallel::map(0..threads, |first| {
        (first..pairs.len()).step_by(threads).try_fold(0.0f64, |worst, at| {
            job.check().map(|()| worst.max(worst_gap(spaces, &pairs[..at], pairs[at]).0))
        })
    })?;
    Ok(Witness { distortion: parts.into_iter().fold(0.0, f64::max), pairs })
}

/// Pairs of points as pairs of input rows. A duplicate row takes a partner of its original.
fn with_duplicates(spaces: [&Square; 2], pairs: &[Pair]) -> Vec<Pair> {
    let rows = |pair: &Pair| [0, 1].map(|side| spaces[side].rows[pair[side] as usize]);
    let mut all: Vec<Pair> = pairs.iter().map(rows).collect();
    for (side, space) in spaces.iter().enumerate() {
        let mut partners = vec![0; space.len()];
        pairs.iter().for_each(|pair| partners[pair[side] as usize] = rows(pair)[1 - side]);
        for (row, &point) in (0..).zip(&space.points) {
            if space.rows[point as usize] != row {
                all.push(Line { side, point: row }.with(partners[point as usize]));
            }
        }
    }
    all
}
