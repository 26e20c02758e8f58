//! Clustering asymmetric networks (Carlsson, Mémoli, Ribeiro and Segarra, arXiv 1301.7724).
//!
//! At height h, keep the links no longer than h. *Reciprocal* clusters are connected by links that
//! run both ways, and *nonreciprocal* clusters are the strongly connected components.

mod strong;

use crate::dendrogram::Dendrogram;
use crate::merges::check_leaf_count;
use crate::runtime::{Buffer, Job, memory, parallel};
use crate::settings::{Method, Settings};
use crate::single::forest::{self, Edge};
use crate::single::matrix;
use crate::space::matrix::Matrix;
use crate::space::matrix::{Entry, condensed_rows, pair_count};
use crate::ties::Tolerance;
use crate::{Error, Result};

/// Rows whose mirror images are read together, by whole cache lines.
const BAND: usize = 16;

#[derive(Debug, Clone, Copy)]
pub struct Link {
    pub length: f64,
    pub from: u32,
    pub to: u32,
}

/// A negative length reads as 0.
pub enum Network<'a> {
    /// A square matrix, row by row.
    Dense(&'a [f64]),
    /// The number of points, and at most one link from each to each. Others are infinite.
    Sparse(usize, Vec<Link>),
}

pub fn cluster(
    network: Network,
    is_reciprocal: bool,
    tolerance: Tolerance,
    labels: Option<&[u32]>,
    job: &Job,
) -> Result<Dendrogram> {
    let is_sparse = matches!(network, Network::Sparse(..));
    let n = match network {
        Network::Dense(lengths) => lengths.len().isqrt(),
        Network::Sparse(n, _) => n,
    };
    check_leaf_count(n)?;
    let settings = Settings { tolerance, ..Settings::new(Method::Single) };
    let edges = match network {
        Network::Dense(lengths) if is_reciprocal => two_way_forest(lengths, n, job)?,
        Network::Dense(lengths) => strong::forest(n, useful_links(lengths, n, job)?, job)?,
        Network::Sparse(_, mut links) => {
            if links.iter().any(|link| link.from.max(link.to) as usize >= n) {
                return Err(Error::invalid("a link leads out of the network"));
            }
            links.retain(|link| link.from != link.to && link.length.is_finite());
            links.iter_mut().for_each(|link| link.length = link.length.widen());
            if is_reciprocal { paired_forest(n, links) } else { strong::forest(n, links, job)? }
        }
    };
    let merges = forest::merges(n, &edges, settings.ceiling(), job)?;
    let tree = Dendrogram::from_merges(&merges, &settings, labels, job)?;
    Ok(if is_sparse { tree.marked_sparse() } else { tree })
}

/// The minimum spanning forest of the longer of each pair's two links.
fn two_way_forest(lengths: &[f64], n: usize, job: &Job) -> Result<Vec<Edge>> {
    let mut longer = Buffer::zeroed(pair_count(n), "the network made symmetric")?;
    let mut rows: Vec<_> = condensed_rows(&mut longer, n).collect();
    parallel::for_each(rows.chunks_mut(BAND), |band| {
        let top = band[0].0;
        for left in (top..n).step_by(BAND) {
            for (i, row) in band.iter_mut() {
                for j in left.max(*i + 1)..n.min(left + BAND) {
                    let (there, back) = (lengths[*i * n + j].widen(), lengths[j * n + *i]);
                    row[j - *i - 1] = if back > there { back } else { there };
                }
            }
        }
        job.check()
    })?;
    matrix::forest(&Matrix::condensed(&longer)?, None, job)
}

fn paired_forest(n: usize, mut links: Vec<Link>) -> Vec<Edge> {
    let ends = |link: &Link| (link.from.min(link.to), link.from.max(link.to));
    parallel::sort_by(&mut links, |a, b| ends(a).cmp(&ends(b)));
    let pairs = links.windows(2).filter(|pair| ends(&pair[0]) == ends(&pair[1]));
    let edge =
        |pair: &[Link]| Edge::new(pair[0].from, pair[0].to, pair[0].length.max(pair[1].length));
    let mut edges = pairs.map(edge).collect();
    forest::keep_spanning(n, &mut edges);
    edges
}

/// Links with the same strong components as the whole matrix, at every height: the reciprocal
/// forest both ways, and the links that are shorter than the height at which it joins their ends.
fn useful_links(lengths: &[f64], n: usize, job: &Job) -> Result<Vec<Link>> {
    let edges = two_way_forest(lengths, n, job)?;
    let settings = Settings { tolerance: Tolerance::EXACT, ..Settings::new(Method::Single) };
    let tree =
        Dendrogram::from_merges(&forest::merges(n, &edges, f64::MAX, job)?, &settings, None, job)?;
    let order = tree.leaf_order();
    let gaps: Vec<f64> = tree.gaps().iter().map(|&node| tree.heights()[node as usize]).collect();
    let visit = |place: usize, keep: &mut dyn FnMut(Link)| {
        let (from, mut height) = (order[place], 0.0);
        let row = &lengths[from as usize * n..][..n];
        let mut step = |(is_first, (&gap, &to)): (bool, (&f64, &u32))| {
            height = if is_first || gap > height { gap } else { height };
            if row[to as usize] < height {
                keep(Link { length: row[to as usize].widen(), from, to });
            }
        };
        let firsts = || (0..).map(|step| step == 0);
        firsts().zip(gaps[..place].iter().zip(order).rev()).for_each(&mut step);
        firsts().zip(gaps[place..].iter().zip(&order[place + 1..])).for_each(&mut step);
    };
    let mut links = Vec::new();
    for edge in &edges {
        let link = |from, to| Link { length: edge.length, from, to };
        links.extend([link(edge.low, edge.high), link(edge.high, edge.low)]);
    }
    // In rounds, so that a network with too many such links is refused before it fills the memory.
    let round = (1_usize << 23).div_ceil(n);
    for top in (0..n).step_by(round) {
        memory::require(3 * size_of_val(&links[..]), "the one-way links")?;
        let parts = parallel::fold(top..n.min(top + round), Vec::new, |part, place| {
            visit(place, &mut |link| part.push(link));
            job.check()
        })?;
        parts.iter().for_each(|part| links.extend_from_slice(part));
    }
    Ok(links)
}
