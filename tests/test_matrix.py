"""Matrices against the definition, under both tie policies, and against outside judges."""

import higra
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.cluster import hierarchy
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import pdist, squareform

import ultralink as ul
from oracle import METHODS, assert_pairwise_run, merged_ultrametric
from spaces import large_matrices, small_matrices


def cluster(distances, method, **options):
    return ul.cluster(distances, method, "precomputed", **options)


def shuffled(square, seed):
    order = np.random.default_rng(seed).permutation(len(square))
    return order, square[np.ix_(order, order)]


@pytest.mark.parametrize("method", METHODS)
@settings(max_examples=120)
@given(square=small_matrices(), condensed=st.booleans())
def test_merging_ties_follows_the_definition(method, square, condensed):
    tree = cluster(squareform(square) if condensed else square, method)
    expected = squareform(merged_ultrametric(square, method))
    np.testing.assert_allclose(tree.cophenetic(), expected, rtol=1e-9)


@pytest.mark.parametrize("method", METHODS)
@settings(max_examples=80)
@given(square=small_matrices())
def test_breaking_ties_is_a_pairwise_run(method, square):
    tree = cluster(squareform(square), method, ties="break")
    assert_pairwise_run(square, method, tree.to_linkage())


@pytest.mark.parametrize("ties", ["merge", "break"])
@pytest.mark.parametrize("method", METHODS)
def test_order_threads_and_layout_change_no_bit(method, ties):
    for seed, square in enumerate(large_matrices()):
        labels = np.arange(len(square))
        tree = cluster(square, method, ties=ties, labels=labels, threads=1)
        order, other = shuffled(square, seed)
        again = cluster(squareform(other), method, ties=ties, labels=order, threads=3)
        assert again.heights.tobytes() == tree.heights.tobytes()
        assert again.to_linkage()[:, 2:].tobytes() == tree.to_linkage()[:, 2:].tobytes()
        assert np.array_equal(order[again.leaf_order], tree.leaf_order)
        assert again == tree


@pytest.mark.parametrize("ties", ["merge", "break"])
@pytest.mark.parametrize("method", ["complete", "average", "weighted", "ward"])
def test_longer_neighbour_lists_change_no_bit(method, ties):
    """With ties in 30 dimensions, the first and shorter lists certify too few merges."""
    square = squareform(pdist(np.random.default_rng(30).normal(size=(1600, 30))).round(3))
    tree = cluster(square, method, ties=ties, labels=np.arange(1600), threads=1)
    order, other = shuffled(square, 0)
    again = cluster(squareform(other), method, ties=ties, labels=order, threads=3)
    assert again.heights.tobytes() == tree.heights.tobytes()
    assert again == tree


@pytest.mark.parametrize("method", METHODS)
def test_refinement_breaks_ties_without_labels(method):
    points = np.random.default_rng(1).integers(0, 7, size=(300, 4))
    square = squareform(pdist(points, "cityblock"))
    ultrametric = squareform(cluster(square, method, ties="break").cophenetic())
    for seed, unit in enumerate([1, 0.1, 1 / 1748]):
        order, other = shuffled(square * unit, seed)
        again = squareform(cluster(other, method, ties="break").cophenetic())
        np.testing.assert_allclose(again, ultrametric[np.ix_(order, order)] * unit, rtol=1e-9)


@pytest.mark.parametrize("ties", ["merge", "break"])
@pytest.mark.parametrize("method", ["single", "complete", "average", "weighted", "ward"])
@pytest.mark.parametrize(("n", "dimensions"), [(2, 1), (40, 2), (300, 50), (1600, 60), (2600, 3)])
def test_without_ties_the_tree_is_scipys(method, ties, n, dimensions):
    distances = pdist(np.random.default_rng(n).normal(size=(n, dimensions)))
    ours, theirs = cluster(distances, method, ties=ties), hierarchy.linkage(distances, method)
    np.testing.assert_allclose(ours.cophenetic(), hierarchy.cophenet(theirs), rtol=1e-10)


@pytest.mark.parametrize("n", [60, 900])
def test_tied_single_linkage_is_higras_quasi_flat_zones(n):
    distances = pdist(np.random.default_rng(n).integers(0, 40, size=(n, 2)), "cityblock")
    graph = higra.UndirectedGraph(n)
    graph.add_edges(*np.triu_indices(n, 1))
    zones, heights = higra.quasi_flat_zone_hierarchy(graph, distances)
    tree = cluster(distances, "single")
    assert len(tree.parents) == zones.num_vertices()
    assert np.array_equal(tree.cophenetic(), higra.saliency(zones, heights))


def naive_ultrametric(square, method):
    """The definition in floats, for sizes that reach the sweeps but are beyond exact rationals."""
    n = len(square)
    weights, ultrametric, reached = np.eye(n), np.zeros((n, n)), 0.0
    while len(weights) > 1:
        inside = weights > 0
        if method in ("complete", "hausdorff"):
            fold = np.max if method == "complete" else np.min
            to_points = np.array([fold(square[row], axis=0) for row in inside])
            values = np.array([to_points[:, row].max(axis=1) for row in inside])
        else:
            values = weights @ square ** (2 if method == "ward" else 1) @ weights.T
        if method == "ward":
            sizes, own = inside.sum(axis=1), np.diag(values) / 2
            gaps = np.maximum(values - own - own[:, None], 0)
            values = np.sqrt(2 * gaps / (1 / sizes + 1 / sizes[:, None]))
        values = np.maximum(values, values.T) + np.diag(np.full(len(values), np.inf))
        reached = max(reached, values.min())
        _, groups = connected_components(values <= values.min() * (1 + 1e-10))
        merged = []
        for group in range(groups.max() + 1):
            children = weights[groups == group]
            for child in children > 0:
                ultrametric[np.ix_(child, (children.sum(axis=0) > 0) & ~child)] = reached
            shares = children.sum(axis=0) if method == "weighted" else (children > 0).sum(axis=0)
            merged.append(shares / shares.sum())
        weights = np.array(merged)
    return ultrametric


@pytest.mark.parametrize("method", ["complete", "average", "hausdorff", "weighted", "ward"])
@pytest.mark.parametrize(("side", "dimensions"), [(3, 2), (14, 2), (2, 9)])
def test_large_tied_groups_follow_the_definition(method, side, dimensions):
    points = np.random.default_rng(side).integers(0, side, size=(150, dimensions))
    distances = pdist(points if side > 3 else np.vstack([points, 0 * points]), "cityblock")
    expected = squareform(naive_ultrametric(squareform(distances), method))
    np.testing.assert_allclose(cluster(distances, method).cophenetic(), expected, rtol=1e-9)
