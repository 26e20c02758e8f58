//! Finding, in many dimensions, the one near neighbour that each point has in a noisy copy.
//!
//! Both sets are sorted along one direction, and each run of points meets the other set outwards
//! from its own place. This only lowers the distances known so far, so it cannot change the result.

use crate::Result;
use crate::runtime::{Job, parallel};
use crate::space::Distances;
use crate::space::points::Reals;
use crate::theory::random::Draws;
use crate::theory::subsets::smallest;

const RUN: usize = 64;
const WIDTH: usize = 32;
/// A neighbour within this many times the bound is taken for the twin.
const MARGIN: f64 = 2.0;
/// Against fewer points, sorting costs more than it saves.
const MIN_OTHERS: usize = 512;

/// Whether the nearest neighbours behind `bound` are much nearer than the random ones in `least`.
pub fn are_likely(least: &[f64], others: usize, bound: f64) -> bool {
    let far = least.iter().filter(|&&distance| distance > MARGIN * bound).count();
    others >= MIN_OTHERS && far > RUN && 2 * far > least.len()
}

/// Lowers `least`, which has one entry for each of `rows`, by distances to `others`. Returns the
/// twins found among those, each with its distance.
pub fn meet(
    space: Distances,
    rows: &[u32],
    least: &mut [f64],
    others: &[u32],
    bound: f64,
    job: &Job,
) -> Result<Vec<(u32, f64)>> {
    let Some(reals) = space.reals() else { return Ok(Vec::new()) };
    let (own, theirs) = (project(reals, rows, job)?, project(reals, others, job)?);
    let columns: Vec<u32> = theirs.iter().map(|&(_, at)| others[at]).collect();
    let panels: Vec<&[u32]> = columns.chunks(WIDTH).collect();
    let found = parallel::map(own.chunks(RUN), |run| {
        let home = theirs.partition_point(|other| other.0 < run[run.len() / 2].0) / WIDTH;
        let mut seeking: Vec<(usize, f64)> = run.iter().map(|&(_, at)| (at, least[at])).collect();
        let (mut found, mut twins) = (Vec::with_capacity(run.len()), Vec::new());
        let outwards =
            (0..=panels.len()).flat_map(|step| [home + step, home.wrapping_sub(step + 1)]);
        for panel in outwards.filter_map(|at| panels.get(at)) {
            let seekers: Vec<u32> = seeking.iter().map(|&(at, _)| rows[at]).collect();
            space.gauge(panel)?.measure(&seekers, job, |at, distances| {
                let nearest = smallest(distances);
                seeking[at].1 = seeking[at].1.min(nearest);
                if nearest <= MARGIN * bound {
                    let lane = distances.iter().position(|&distance| distance == nearest);
                    twins.extend(lane.map(|lane| (panel[lane], nearest)));
                }
            })?;
            found.extend(seeking.extract_if(.., |&mut (_, distance)| distance <= MARGIN * bound));
            if seeking.is_empty() {
                break;
            }
        }
        found.append(&mut seeking);
        Ok((found, twins))
    })?;
    let (found, twins): (Vec<_>, Vec<_>) = found.into_iter().unzip();
    found.into_iter().flatten().for_each(|(at, distance)| least[at] = distance);
    Ok(twins.concat())
}

/// The places in `rows`, each with its position along a fixed direction, in ascending order.
fn project(reals: &Reals, rows: &[u32], job: &Job) -> Result<Vec<(f64, usize)>> {
    let d = reals.n_columns();
    let direction: Vec<f64> = (0..d as u64).map(|k| Draws::new(0).signed(k)).collect();
    let mut placed: Vec<(f64, usize)> = (0..rows.len()).map(|at| (0.0, at)).collect();
    let start = || vec![0.0; d];
    parallel::fold(placed.chunks_mut(RUN), start, |values, run| {
        for (position, at) in run {
            reals.load(&rows[*at..=*at], values);
            *position = values.iter().zip(&direction).map(|(value, step)| value * step).sum();
        }
        job.check()
    })?;
    parallel::sort_by(&mut placed, |a, b| a.0.total_cmp(&b.0));
    Ok(placed)
}
