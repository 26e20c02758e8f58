//! Putting edges in ascending order, mostly by distribution, which is quicker than comparing them.
//!
//! The leading bits of their lengths share the edges out among buckets that fit the cache. Each
//! bucket is then spread over about one cell an edge, which leaves only short runs to compare.

use crate::Result;
use crate::runtime::{Job, parallel};
use crate::single::forest::Edge;

/// Fewer edges are simply compared.
const FEW: usize = 1 << 12;
/// The sign, the exponent and four more bits: 16 buckets for each doubling of the length.
const BUCKET_SHIFT: u32 = 48;
/// A run of up to this many is cheaper to sort by insertion, among its neighbours.
const SHORT_RUN: usize = 16;

fn bucket_of(edge: &Edge) -> usize {
    (edge.length.to_bits() >> BUCKET_SHIFT) as usize
}

pub(super) fn ascending(runs: Vec<Vec<Edge>>, job: &Job) -> Result<Vec<Edge>> {
    let n: usize = runs.iter().map(Vec::len).sum();
    if n < FEW {
        let mut edges = runs.concat();
        edges.sort_unstable_by(Edge::order);
        return Ok(edges);
    }
    let shares: Vec<_> = runs.chunks(runs.len().div_ceil(parallel::threads())).collect();
    let counts = parallel::map(&shares, |runs| {
        let mut counts = vec![0u32; 1 << (63 - BUCKET_SHIFT)];
        runs.iter().flatten().for_each(|edge| counts[bucket_of(edge)] += 1);
        Ok(counts)
    })?;
    let used = |bucket: &usize| counts.iter().any(|counts| counts[*bucket] > 0);
    let first = (0..counts[0].len()).find(used).unwrap_or(0);
    let buckets = first..=(0..counts[0].len()).rfind(used).unwrap_or(0);

    let mut edges: Vec<Edge> = bytemuck::zeroed_vec(n);
    let mut rest = &mut edges[..];
    let mut places: Vec<Vec<_>> = shares.iter().map(|_| Vec::new()).collect();
    for bucket in buckets.clone() {
        for (places, counts) in places.iter_mut().zip(&counts) {
            places.extend(rest.split_off_mut(..counts[bucket] as usize).map(<[Edge]>::iter_mut));
        }
    }
    parallel::for_each(shares.iter().zip(places), |(runs, mut places)| {
        for run in *runs {
            job.check()?;
            for edge in run {
                *places[bucket_of(edge) - first].next().expect("it was counted") = *edge;
            }
        }
        Ok(())
    })?;

    let mut rest = &mut edges[..];
    let sizes = buckets.map(|bucket| counts.iter().map(|counts| counts[bucket] as usize).sum());
    let buckets = sizes.map_while(|size: usize| rest.split_off_mut(..size));
    parallel::fold(buckets.filter(|bucket| bucket.len() > 1), Vec::new, |scratch, bucket| {
        sort_bucket(bucket, scratch);
        job.check()
    })?;
    Ok(edges)
}

fn sort_bucket(edges: &mut [Edge], scratch: &mut Vec<Edge>) {
    let bits = edges.len().ilog2() + 1;
    let cell_of =
        |edge: &Edge| (edge.length.to_bits() << (64 - BUCKET_SHIFT) >> (64 - bits)) as usize;
    let mut places = vec![0u32; 1 << bits];
    edges.iter().for_each(|edge| places[cell_of(edge)] += 1);
    let (mut start, mut longest) = (0, 0);
    for place in &mut places {
        longest = longest.max(*place as usize);
        start += std::mem::replace(place, start);
    }
    if longest > SHORT_RUN {
        return parallel::sort_by(edges, Edge::order);
    }
    scratch.clear();
    scratch.extend_from_slice(edges);
    for edge in &*scratch {
        let place = &mut places[cell_of(edge)];
        edges[*place as usize] = *edge;
        *place += 1;
    }
    for next in 1..edges.len() {
        let (edge, mut at) = (edges[next], next);
        while at > 0 && edge.order(&edges[at - 1]).is_lt() {
            edges[at] = edges[at - 1];
            at -= 1;
        }
        edges[at] = edge;
    }
}
