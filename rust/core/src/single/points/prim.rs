//! The minimum spanning tree of a few points, by Prim's algorithm on their square matrix.

use fearless_simd::prelude::*;
use fearless_simd::{f64x8, u64x8};

use super::Search;
use super::keyed::{Edges, LANES, Stored};
use crate::single::forest::Edge;
use crate::space::matrix::pair_count;
use crate::space::points::{Panel, TILE_ROWS};
use crate::ties::Tolerance;
use crate::{Result, vectorized};

const NO_EDGE: Edge = Edge { length: f64::INFINITY, low: u32::MAX, high: u32::MAX };

/// In snapped order, with true lengths. The ends are places in `rows`.
pub fn tree(search: &Search, rows: &[u32]) -> Result<Vec<Edge>> {
    let &Search { points, tolerance, job, .. } = search;
    let n = rows.len();
    let stride = n.next_multiple_of(LANES);
    let mut square = Vec::with_capacity(n * stride);
    let mut panel = Panel::new(points, rows)?;
    for tile in rows.chunks(TILE_ROWS) {
        panel.measure(tile, 0)?;
        (0..tile.len()).for_each(|r| square.extend_from_slice(&panel.distances(r)[..stride]));
        job.check()?;
    }
    let snapped: Option<Vec<f64>> = (tolerance != Tolerance::EXACT).then(|| {
        let mut snapped = square.clone();
        search.snap(&mut snapped);
        snapped
    });
    let mut edges = vectorized!(simd => grow(simd, snapped.as_ref().unwrap_or(&square), n));
    edges.sort_unstable_by(Edge::order);
    for edge in &mut edges {
        edge.length = square[edge.low as usize * stride + edge.high as usize];
    }
    job.advance(pair_count(n))?;
    Ok(edges)
}

#[inline(always)]
fn grow<S: Simd>(simd: S, square: &[f64], n: usize) -> Vec<Edge> {
    let none = Edges::splat(simd, NO_EDGE);
    let mut unreached = Stored::default();
    unreached.store(none);
    // Each point's best edge to the tree, or NaN once it is part of it.
    let mut best = vec![unreached; n.div_ceil(LANES)];
    let stride = best.len() * LANES;
    (n..stride).for_each(|spare| best[spare / LANES].lengths[spare % LANES] = f64::NAN);
    let mut is_reached = vec![false; n];
    let mut edges = Vec::with_capacity(n);
    let mut newest = 0;
    for _ in 1..n {
        is_reached[newest as usize] = true;
        let row = square[newest as usize * stride..][..stride].as_chunks().0;
        let mut others = u64x8::from_slice(simd, &[0, 1, 2, 3, 4, 5, 6, 7]);
        let mut nearest = none;
        for (best, lengths) in best.iter_mut().zip(row) {
            let mut kept =
                best.load(simd).or_earlier(Edges::between(simd, newest, others, lengths));
            let reached = f64x8::splat(simd, f64::NAN);
            kept.lengths = others.simd_eq(u64::from(newest)).select(reached, kept.lengths);
            best.store(kept);
            nearest = nearest.or_earlier(kept);
            others += LANES as u64;
        }
        let edge = nearest.first();
        newest = if is_reached[edge.low as usize] { edge.high } else { edge.low };
        edges.push(edge);
    }
    edges
}
