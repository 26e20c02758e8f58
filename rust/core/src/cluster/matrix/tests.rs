//! The engines for large matrices, on cases small enough to shrink, against the one for small ones.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::dendrogram::Dendrogram;
use crate::merges::Node;
use crate::space::matrix::{Entries, Layout};

/// Cityblock distances on a small grid, which tie heavily, or hardly at all on a large one.
fn distances() -> impl Strategy<Value = Vec<f64>> {
    let points = |side: u32| prop::collection::vec([0..side, 0..side, 0..side], 2..160);
    prop::sample::select(vec![2, 4, 12, 40, 1_000_000]).prop_flat_map(points).prop_map(|points| {
        let distance = |a: &[u32; 3], b: &[u32; 3]| {
            (0..3).map(|k| f64::from(a[k].abs_diff(b[k]))).sum::<f64>()
        };
        let row = |i: usize| {
            points[i + 1..].iter().map(|other| distance(&points[i], other)).collect::<Vec<_>>()
        };
        (0..points.len()).flat_map(row).collect()
    })
}

fn assert_same_tree(ours: &Merges, expected: &Merges, settings: &Settings) {
    let tree = |merges| Dendrogram::from_merges(merges, settings, None, &Job::new()).unwrap();
    let (ours, expected) = (tree(ours), tree(expected));
    for i in 0..ours.n_leaves() as Node {
        for j in 0..i {
            let (height, wanted) = (ours.cophenetic(i, j), expected.cophenetic(i, j));
            assert!((height - wanted).abs() <= 1e-11 * wanted, "({i}, {j}): {height} for {wanted}");
        }
    }
    if settings.ties == Ties::Break {
        assert_eq!(ours.parents(), expected.parents());
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 600,
        rng_seed: RngSeed::Fixed(0),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn the_table_and_the_head_start_agree_with_the_square(
        distances in distances(),
        method in prop::sample::select(&["complete", "average", "weighted", "ward", "centroid", "median"][..]),
        ties in prop::sample::select(&[Ties::Merge, Ties::Break][..]),
    ) {
        let (job, settings) = (Job::new(), Settings { ties, ..Settings::new(Method::parse(method)?) });
        let matrix = Matrix::new(Entries::F64(&distances), Layout::Condensed, &job)?;
        let linkage = Linkage::new(settings.method, &matrix, &job)?;
        let ranks = &mut || matrix::ranks(&matrix, settings.tolerance, None, &job);
        let expected = folding(&matrix, &settings, ranks, &job)?;
        let by_table = agglomerate::run(&mut Table::new(&matrix, linkage)?, &settings, ranks, &job)?;
        assert_same_tree(&by_table, &expected, &settings);
        if let Some(merges) = early::merges(&matrix, linkage, &settings, ranks, &job)? {
            assert_same_tree(&merges, &expected, &settings);
        }
    }

    #[test]
    fn a_forest_without_ranks_is_as_short_as_any(distances in distances(), reach in 0..60_u32) {
        let cut = |&distance: &f64| if distance > reach.into() { f64::INFINITY } else { distance };
        let (job, distances) = (Job::new(), distances.iter().map(cut).collect::<Vec<_>>());
        let matrix = Matrix::new(Entries::F64(&distances), Layout::Condensed, &job)?;
        let n = matrix.n_points();
        let pairs = (0..n).flat_map(|i| (0..i).map(move |j| (i, j)));
        let mut expected: Vec<Edge> = pairs.map(|(i, j)| Edge::new(i as u32, j as u32, matrix.get(i, j))).collect();
        expected.retain(|edge| edge.length.is_finite());
        forest::keep_spanning(n, &mut expected);
        let mut edges = forest(&matrix, None, &job)?;
        prop_assert!(edges.iter().all(|edge| edge.length == matrix.get(edge.low as usize, edge.high as usize)));
        // That drops any edge that closes a cycle.
        forest::keep_spanning(n, &mut edges);
        prop_assert!(edges.iter().map(|edge| edge.length).eq(expected.iter().map(|edge| edge.length)));
    }

    #[test]
    fn both_engines_find_the_forest_of_all_pairs(distances in distances()) {
        let job = Job::new();
        let matrix = Matrix::new(Entries::F64(&distances), Layout::Condensed, &job)?;
        let n = matrix.n_points();
        let rank: Vec<u32> = (0..n as u32).rev().collect();
        let pairs = (0..n).flat_map(|i| (0..i).map(move |j| (i, j)));
        let mut expected: Vec<Edge> = pairs.map(|(i, j)| Edge::new(rank[i], rank[j], matrix.get(i, j))).collect();
        forest::keep_spanning(n, &mut expected);
        // Keys need a tolerance, so the exact one takes the engine for large matrices.
        for tolerance in [Tolerance::DEFAULT, Tolerance::EXACT] {
            let edges = forest(&matrix, Some(Canonical { rank: &rank, tolerance }), &job)?;
            prop_assert_eq!(&edges, &expected);
        }
    }
}
