//! The pairs of observations within a distance, without measuring all pairs where that can be avoided.
//!
//! Rows get a short *sketch* whose distances are lower bounds: a `projection` for coordinates, and a
//! `digest` for discrete columns. Sketches also say which rows are alike, and those form the panels of
//! the `layout`. The `search` measures a row against a panel only where the bound allows a pair. All
//! that is reported is measured exactly, so sketches change the time taken and nothing else.
//! Sparse rows go by their `prefixes` instead.

mod digest;
mod layout;
mod prefixes;
mod projection;
mod search;

use self::digest::Digest;
use self::layout::Layout;
use self::projection::Projection;
use self::search::{Filter, Search};
use crate::Result;
use crate::runtime::Job;
use crate::single::forest::Edge;
use crate::space::matrix::pair_count;
use crate::space::points::{Points, Screen};

/// Under this many pairs a sketch costs more than it saves.
const SKETCHED_PAIRS: usize = 1 << 20;
const SAMPLE: usize = 128;

/// Which pairs are wanted. Points are named by their places in a list of rows.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub points: &'a [u32],
    /// If given, only the pairs of one of `points` with one of these.
    pub others: Option<&'a [u32]>,
}

impl Scope<'_> {
    fn n_pairs(&self) -> usize {
        self.others.map_or(pair_count(self.points.len()), |others| others.len() * self.points.len())
    }
}

/// Called on a thread's edges whenever they have grown many: it may drop some, or refuse more.
pub type Thin<'a> = dyn Fn(&mut Vec<Edge>) -> Result<()> + Sync + 'a;

/// The pairs at most `reach` apart, in no particular order. Their ends are places in `rows`.
pub fn pairs(
    points: &Points,
    rows: &[u32],
    scope: Scope,
    reach: f64,
    thin: &Thin,
    job: &Job,
) -> Result<Vec<Vec<Edge>>> {
    let run = |layout: Layout, filter: Filter| {
        Search { points, rows, reach, layout, filter, thin, job }.run()
    };
    if scope.n_pairs() < SKETCHED_PAIRS {
        return run(Layout::plain(scope, points.panel_width()), Filter::None);
    }
    if let Some(features) = points.features()
        && let Some(pairs) = prefixes::pairs(features, rows, scope, reach, thin, job)?
    {
        return Ok(pairs);
    }
    let places: Vec<u32> = (0..rows.len() as u32).collect();
    if let Some(projection) = Projection::new(points, rows, reach, job)? {
        let layout = Layout::by_boxes(scope, &projection, job)?;
        let sketches = projection.points(job)?;
        let own = || Some((Screen::new(points, rows)?, rows, reach));
        let projected = || Some((Screen::new(&sketches, &places)?, &places[..], projection.radius));
        return match if projection.is_sharp { projected() } else { own() } {
            Some((screen, rows, reach)) => {
                // Converting a long row again costs little beside its estimates, and saves memory.
                let named: Vec<u32> = layout.rows().iter().map(|&at| rows[at as usize]).collect();
                let rounded = projection.is_sharp.then(|| screen.round(&named, job)).transpose()?;
                run(
                    layout,
                    Filter::Estimates { screen: &screen, rows, rounded: rounded.as_ref(), reach },
                )
            }
            None => run(layout, Filter::None),
        };
    }
    if let Some(digest) = Digest::new(points, rows, reach, job)? {
        let sketches = digest.points(job)?;
        let layout = Layout::by_pivots(scope, &sketches, job)?;
        return run(layout, Filter::Distances(&sketches, digest.reach));
    }
    run(Layout::plain(scope, points.panel_width()), Filter::None)
}

/// About what share of the pairs of `rows` is within `reach`.
pub fn share(points: &Points, rows: &[u32], reach: f64, job: &Job) -> Result<f64> {
    let sample = sample(rows, SAMPLE, 0);
    let mut distances = vec![0.0; pair_count(sample.len())];
    points.fill_condensed(&sample, &mut distances, &job.part())?;
    let near = distances.iter().filter(|&&distance| distance <= reach).count();
    Ok(near as f64 / distances.len().max(1) as f64)
}

/// Up to `count` of the items, at random.
pub fn sample(items: &[u32], count: usize, seed: u64) -> Vec<u32> {
    fastrand::Rng::with_seed(seed).choose_multiple(items.iter().copied(), count)
}
