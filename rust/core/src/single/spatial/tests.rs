//! What Python cannot see: which inputs the tree takes, and inputs too small to be sent to it.

use super::*;
use crate::single::forest::keep_spanning;

/// Distinct, sorted rows of whole numbers below `side`.
fn rows(n: usize, d: usize, side: u32, seed: u64) -> Vec<f64> {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut rows: Vec<Vec<u32>> =
        (0..n).map(|_| (0..d).map(|_| random.u32(..side)).collect()).collect();
    rows.sort();
    rows.dedup();
    rows.into_iter().flatten().map(f64::from).collect()
}

fn by_tree(coordinates: &[f64], d: usize) -> Option<Vec<Edge>> {
    tree(coordinates, d, Norm::Euclidean, Tolerance::EXACT, &Job::new()).unwrap()
}

#[test]
fn small_tied_inputs_give_kruskals_tree() {
    for seed in 0..200 {
        let d = 2 + seed as usize % 4;
        let coordinates = rows(30 + seed as usize, d, 8, seed);
        let points = Rows { coordinates: &coordinates, d };
        let n = points.count() as u32;
        let edge = |a, b| Edge::new(a, b, Euclidean.between(points.row(a), points.row(b)));
        let mut all: Vec<Edge> = (0..n).flat_map(|a| (0..a).map(move |b| edge(a, b))).collect();
        keep_spanning(n as usize, &mut all);
        assert_eq!(by_tree(&coordinates, d), Some(all), "seed {seed}");
    }
}

#[test]
fn the_choice_follows_the_data_rather_than_its_width() {
    let (n, d) = (30_000, 20);
    assert!(by_tree(&rows(n, d, 1000, 0), d).is_none());
    let plane: Vec<f64> = rows(n, 2, 1000, 0).chunks(2).flat_map(|row| row.repeat(d / 2)).collect();
    assert!(by_tree(&plane, d).is_some());
}
