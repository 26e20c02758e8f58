//! Every linkage but single: one engine that merges in global order, over any kind of [`Clusters`].
//!
//! Each cluster keeps a shortlist of its nearest neighbours and a bound on the rest, and waits in a
//! heap under its least value. This is Müllner's generic algorithm (arXiv 1109.2378) with lists in
//! place of single candidates. It assumes nothing of the linkage, so inversions need no special case.

mod breaking;
pub mod centroids;
mod clusters;
pub mod early;
pub mod few;
pub mod graph;
pub mod hausdorff;
mod heap;
pub mod linkage;
mod merging;
mod queue;
pub mod select;
pub mod square;
mod standing;
mod sum;
pub mod table;

pub use clusters::{Clusters, Groups, Neighbour};

use crate::merges::{Merges, Node};
use crate::runtime::Job;
use crate::settings::{Method, Settings, Ties};
use crate::ties::{Ranks, Tolerance};
use crate::{Error, Result};
use queue::Queue;

/// A bound on the relative error that rounding leaves in a mean.
const ROUNDING: f64 = 64.0 * f64::EPSILON;

/// Merges `clusters` until none is within reach. `ranks` is called at the first tie to be broken.
pub fn run(
    clusters: &mut dyn Clusters,
    settings: &Settings,
    ranks: &mut dyn FnMut() -> Result<Ranks>,
    job: &Job,
) -> Result<Merges> {
    let merges = Merges::new(clusters.n_starting());
    resume(clusters, merges, settings, ranks, job)
}

/// The same, for clusters in which `merges` have been made.
pub fn resume(
    clusters: &mut dyn Clusters,
    merges: Merges,
    settings: &Settings,
    ranks: &mut dyn FnMut() -> Result<Ranks>,
    job: &Job,
) -> Result<Merges> {
    let is_mean = matches!(settings.method, Method::Average | Method::Weighted);
    let mut engine = Engine {
        queue: Queue::new(clusters, &merges, job)?,
        tolerance: clusters.tolerance(settings.tolerance),
        clusters,
        merges,
        ceiling: settings.ceiling(),
        rounding: if is_mean && settings.ties == Ties::Break {
            settings.tolerance.rtol().min(ROUNDING)
        } else {
            0.0
        },
        job,
    };
    job.begin("merging", engine.queue.n_live() - 1);
    match settings.ties {
        Ties::Merge => merging::run(&mut engine)?,
        Ties::Break => breaking::run(&mut engine, ranks)?,
    }
    Ok(engine.merges)
}

/// What the two tie policies share.
struct Engine<'a> {
    clusters: &'a mut dyn Clusters,
    queue: Queue,
    merges: Merges,
    /// The tie rule for values, which need not be heights.
    tolerance: Tolerance,
    ceiling: f64,
    /// A height this close above the last is the last: a mean of tenths must not rise above 0.1.
    rounding: f64,
    job: &'a Job,
}

impl Engine<'_> {
    /// The least value among the queued clusters, unless it is out of reach.
    fn least(&mut self) -> Result<Option<f64>> {
        let Some(value) = self.queue.least(self.clusters, f64::MAX, self.job)? else {
            return Ok(None);
        };
        match self.clusters.height(value) {
            f64::INFINITY => Err(Error::invalid("a height overflows float64: scale the data down")),
            height => Ok((height <= self.ceiling).then_some(value)),
        }
    }

    /// Merges each group at its value, and queues the new clusters. `waiting` names clusters outside
    /// the queue that will merge soon.
    fn merge(
        &mut self,
        groups: &Groups,
        values: &[f64],
        waiting: &dyn Fn(&Queue, usize, &mut Vec<Node>),
    ) -> Result<()> {
        let first = self.merges.parents().len() as Node;
        let mut steps = 0;
        for (group, &value) in groups.iter().zip(values) {
            let height = self.clusters.height(value);
            let last = self.merges.values().last().copied();
            let level = last.filter(|&last| last < height && height - last <= self.rounding * last);
            self.merges.join(group.iter().copied(), level.unwrap_or(height));
            self.queue.replace(group);
            steps += group.len() - 1;
        }
        if self.queue.n_live() > 1 {
            let queue = &self.queue;
            let mut upcoming = |count: usize, out: &mut Vec<Node>| {
                let before = out.len();
                waiting(queue, count, out);
                queue.upcoming(count.saturating_sub(out.len() - before), out);
            };
            self.clusters.merge(groups, &mut upcoming, self.job)?;
            self.queue.enter(self.clusters, first..first + values.len() as Node, self.job)?;
        }
        self.job.advance(steps)
    }
}
