//! Clustering a sparse graph, by single or complete linkage.

use super::keys::order_of;
use super::reach;
use crate::agglomerate::{self, graph::Complete};
use crate::merges::Merges;
use crate::runtime::Job;
use crate::settings::{Method, Settings, Ties};
use crate::single::forest::{self, Edge};
use crate::space::graph::{self, Graph};
use crate::ties::{Ranks, Tolerance};
use crate::{Error, Result};

/// `labels` is each point's rank by label.
pub fn merges(
    graph: &Graph,
    settings: &Settings,
    labels: Option<&[u32]>,
    job: &Job,
) -> Result<Merges> {
    // From all the edges, so that a cap on the height changes no choice below it.
    let mut ranks =
        || graph::ranks(&graph.adjacency(f64::INFINITY, job)?, settings.tolerance, labels, job);
    match settings.method {
        Method::Single => single(graph, settings, &mut ranks, job),
        Method::Complete => {
            let mut clusters = Complete::new(graph.adjacency(reach(settings), job)?, Vec::new());
            agglomerate::run(&mut clusters, settings, &mut ranks, job)
        }
        method => Err(Error::invalid(format!(
            "{} linkage needs every distance, so it cannot take a sparse graph: use single or \
             complete linkage, or pass the observations with max_height",
            method.name()
        ))),
    }
}

fn single(
    graph: &Graph,
    settings: &Settings,
    ranks: &mut dyn FnMut() -> Result<Ranks>,
    job: &Job,
) -> Result<Merges> {
    let (n, tolerance) = (graph.n_points(), settings.tolerance);
    let mut names: Vec<u32> = (0..n as u32).collect();
    let edges = graph.forest(&names, reach(settings), Tolerance::EXACT, job)?;
    let ties = |pair: &[Edge]| pair[1].length <= tolerance.limit(pair[0].length);
    if settings.ties == Ties::Merge || !edges.windows(2).any(ties) {
        return forest::merges(n, &edges, settings.ceiling(), job);
    }
    let order = order_of(&ranks()?);
    for (name, twins) in (0..).zip(order.copies()) {
        twins.iter().for_each(|&point| names[point as usize] = name);
    }
    let edges = graph.forest(&names, reach(settings), tolerance, job)?;
    let merges = forest::merges(order.n_distinct(), &edges, settings.ceiling(), job)?;
    order.merges_with_copies(merges, 1.0, settings.ties, job)
}
