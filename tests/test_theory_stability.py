"""Stable clusters, measured support, and the search for broken axioms."""

import math
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.cluster.hierarchy import cophenet, linkage
from scipy.sparse import csr_array
from scipy.spatial.distance import pdist, squareform

import ultralink as ul
from spaces import on_a_line, small_matrices
from ultralink import theory

METHODS = ["single", "complete", "average", "hausdorff", "weighted", "ward", "centroid", "median"]
rngs = st.builds(np.random.default_rng, st.integers(0, 2**32))


def line(*points, **options):
    return ul.cluster(np.array(points, dtype=float), metric="euclidean", **options)


def sets(clusters):
    return {frozenset(cluster.tolist()) for cluster in clusters}


def nodes(tree):
    return sets(tree.leaves(node) for node in range(len(tree.heights)))


def together(clusters):
    return clusters[:, None] == clusters


def worst_case(distances, is_inside, noise):
    """The tree after the marked pairs are stretched and all the others shrunk."""
    moved = np.maximum(distances + np.where(is_inside, noise, -noise), 0)
    return ul.cluster(squareform(moved, checks=False), metric="precomputed")


@given(
    small_matrices(), st.sampled_from([0, 0.013, 0.26, 0.71]), st.sampled_from(["merge", "break"])
)
def test_stable_clusters_are_just_those_that_survive_the_worst_noise(distances, noise, ties):
    n = len(distances)
    tree = ul.cluster(distances, metric="precomputed", ties=ties)
    survivors = set()
    for cluster in nodes(tree):
        is_member = np.isin(np.arange(n), list(cluster))
        attacked = worst_case(distances, is_member[:, None] & is_member, noise)
        if 1 < len(cluster) < n and cluster in nodes(attacked):
            survivors.add(cluster)
    assert sets(theory.stable_clusters(tree, noise)) == survivors


def test_a_gap_of_exactly_twice_the_noise_is_not_enough():
    assert sets(theory.stable_clusters(line(0, 1, 3), 0.49)) == {frozenset({0, 1})}
    assert theory.stable_clusters(line(0, 1, 3), 0.5) == []
    assert theory.stable_clusters(line(0.1, 0.2, 0.4), 0.05) == []
    assert theory.stable_clusters(line(0), 1) == []


def test_no_parent_counts_as_higher_than_the_cap():
    capped = line(0, 1, 50, 53, max_height=4)
    assert sets(theory.stable_clusters(capped, 1)) == {frozenset({0, 1})}
    assert len(theory.stable_clusters(line(0, 1, 50, 53), 1)) == 2
    assert theory.cut_margin(capped, n_clusters=2) == 0.5
    assert theory.cut_margin(capped, 3.75) == 0.25


@pytest.mark.parametrize("ask", [theory.stable_clusters, theory.cut_margin])
def test_the_guarantee_is_refused_where_it_fails(ask):
    with pytest.raises(ValueError, match="average linkage"):
        ask(line(0, 1, 3, method="average"), 0.1)
    with pytest.raises(ValueError, match="imported"):
        ask(ul.Dendrogram.from_linkage([[0, 1, 1, 2]]), 0.1)
    with pytest.raises(ValueError, match="sparse"):
        ask(theory.reciprocal(csr_array(on_a_line([0, 1, 3]))), 0.1)
    with pytest.raises(TypeError, match="Dendrogram"):
        ask([[0, 1, 1, 2]], 0.1)
    for bad in (-1, math.nan):
        with pytest.raises(ValueError, match="at least 0"):
            ask(line(0, 1, 3), bad)


@given(small_matrices(), st.sampled_from([0.25, 1.3, 2.5]), st.integers(1, 5), st.booleans())
def test_a_cut_survives_noise_up_to_its_margin_and_no_more(distances, height, k, by_height):
    distances = np.minimum(distances, 40)
    tree = ul.cluster(distances, metric="precomputed")
    clusters = tree.cut(height) if by_height else tree.cut(n_clusters=k)
    cut = {"height": height} if by_height else {"n_clusters": clusters.max() + 1}
    margin = theory.cut_margin(tree, **cut)

    def survives(noise):
        again = worst_case(distances, together(clusters), noise).cut(**cut)
        return np.array_equal(together(again), together(clusters))

    assert survives(min(0.99 * margin, 1000))
    assert margin == math.inf or not survives(1.01 * margin + 1e-6)


@settings(max_examples=30)
@given(small_matrices(), st.sampled_from([0.02, 0.3]))
def test_measured_support_agrees_with_the_guarantee(distances, noise):
    result = theory.perturb(distances, metric="precomputed", noise=noise, trials=20)
    assert sets(theory.stable_clusters(result.tree, noise)) <= sets(result.clusters(1))
    assert result.sensitivity <= 1 + 1e-6


def test_support_matches_probabilities_known_in_closed_form():
    # Two uniform errors on [-1, 1] differ by more than 1 with probability 1/8.
    noisy = theory.perturb([5, 6, 100], metric="precomputed", noise=1, trials=8000)
    assert noisy.support[3] == pytest.approx(7 / 8, abs=0.015)
    assert noisy.sensitivity == pytest.approx(1, abs=0.01)
    # Three of the four triples can tell about {0, 1, 3}, and in one of them 3 ties with 0 and 6.
    drawn = theory.resample([0, 1, 3, 6], metric="euclidean", fraction=0.75, trials=6000)
    assert drawn.support[4] == 1
    assert drawn.support[5] == pytest.approx(2 / 3, abs=0.025)
    assert set(drawn.movement) == {0, 1, 2}
    assert drawn.sensitivity is None


def test_complete_linkage_moves_far_more_than_the_noise():
    result = theory.perturb([0, 1, 2], "complete", "euclidean", noise=1e-3)
    assert result.sensitivity == pytest.approx(1000, abs=1)
    assert "per unit of noise" in repr(result)


@pytest.mark.parametrize("method", METHODS)
def test_nothing_moves_when_every_row_is_drawn(method):
    points = np.random.default_rng(0).integers(5, size=(40, 2))
    result = theory.resample(points, method, fraction=1, trials=2)
    assert (result.support == 1).all()
    assert (result.movement == 0).all()


@pytest.mark.parametrize("ties", ["merge", "break"])
@pytest.mark.parametrize(
    ("method", "metric"),
    [("single", "euclidean"), ("ward", "euclidean"), ("average", "hamming"), ("complete", None)],
)
@pytest.mark.parametrize(
    "measure",
    [
        theory.resample,
        partial(theory.perturb, noise=0.05),
        partial(theory.perturb, noise=0.05, on="coordinates"),
    ],
)
def test_support_depends_on_the_seed_but_not_on_order_or_threads(measure, method, metric, ties):
    rng = np.random.default_rng(0)
    points = rng.integers(4, size=(120, 4))
    if metric in ("hamming", None) and getattr(measure, "keywords", {}).get("on"):
        with pytest.raises(ValueError, match="arithmetic metric"):
            measure(points, method, "hamming")
        return

    def summary(order, **options):
        data = points[order] if metric else pdist(points[order])
        result = measure(
            data, method, metric or "precomputed", labels=order, ties=ties, trials=12, **options
        )
        leaves = (frozenset(order[result.tree.leaves(v)]) for v in range(len(result.support)))
        return dict(zip(leaves, map(str, result.support), strict=True)), result.movement.tolist()

    expected = summary(np.arange(120), threads=1)
    assert summary(rng.permutation(120), threads=3) == expected
    assert summary(np.arange(120), seed=1) != expected


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"noise": 0}, "noise must be above 0"),
        ({"noise": math.inf}, "finite"),
        ({"noise": 1, "trials": 0}, "trials must be at least 1"),
        ({"noise": 1, "seed": -1}, "seed must be at least 0"),
        ({"noise": 1, "on": "rows"}, "on must be"),
        ({"noise": 1, "method": "best"}, "unknown method"),
    ],
)
def test_bad_trials_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        theory.perturb([[0], [1], [3]], **options)


def test_single_linkage_passes_and_the_report_calls_that_evidence():
    for method in ("single", partial(linkage, method="single"), lambda y: cophenet(linkage(y))):
        report = theory.check_axioms(method, trials=150)
        assert report.holds
        assert report.counterexample is None
        assert "evidence, not proof" in str(report)


@pytest.mark.parametrize("method", METHODS[1:])
def test_every_other_method_breaks_condition_two(method):
    report = theory.check_axioms(method, trials=200)
    assert not report.holds
    assert "order" not in report.violations
    found = report.violations["II"]
    assert len(found.distances) <= 3
    assert theory.check_metric(found.distances)
    assert theory.check_metric(found.image)
    assert (found.image[np.ix_(found.mapping, found.mapping)] <= found.distances).all()
    before = ul.cluster(found.distances, method, "precomputed").cophenetic(*found.pair)
    after = ul.cluster(found.image, method, "precomputed").cophenetic(*found.mapping[[*found.pair]])
    assert found.height == before < after == found.image_height
    assert "No distance grows" in str(report)


def test_scipys_complete_linkage_depends_on_order():
    found = theory.check_axioms(partial(linkage, method="complete")).violations["order"]
    assert len(found.distances) == 3
    assert np.array_equal(found.image[np.ix_(found.mapping, found.mapping)], found.distances)
    assert found.height != found.image_height
    assert "Given in the order" in str(found)


@pytest.mark.parametrize(
    ("change", "broken"),
    [
        (lambda heights: 2 * heights, ["I"]),
        (lambda heights: np.minimum(heights, 100), ["I", "III"]),
        (lambda heights: heights * (1 if len(heights) < 21 else 0.5), ["II", "III"]),
    ],
)
def test_each_condition_is_told_apart(change, broken):
    def method(distances):
        return squareform(change(ul.cluster(distances, metric="precomputed").cophenetic()))

    assert list(theory.check_axioms(method, square=True, trials=200).violations) == broken


def test_a_method_must_return_a_tree():
    with pytest.raises(ValueError, match="not an ultrametric"):
        theory.check_axioms(lambda distances: distances)
    with pytest.raises(ValueError, match="no Dendrogram"):
        theory.check_axioms(lambda distances: None)
    with pytest.raises(ValueError, match="unknown method"):
        theory.check_axioms("best")
