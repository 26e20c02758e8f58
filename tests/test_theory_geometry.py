"""Hausdorff distances, landmarks, limit trees, triples, networks and ties, against brute force."""

import itertools
import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import coo_array
from scipy.spatial.distance import cdist, pdist, squareform

import ultralink as ul
from spaces import small_matrices, small_matrix
from ultralink import theory

METHODS = ["single", "complete", "average", "hausdorff", "weighted", "ward", "centroid", "median"]
rngs = st.builds(np.random.default_rng, st.integers(0, 2**32))


def closure(lengths):
    """The least, over chains, of the longest link."""
    for via in range(len(lengths)):
        lengths = np.minimum(lengths, np.maximum(lengths[:, via, None], lengths[via]))
    return lengths


def point_sets():
    rng = np.random.default_rng(0)
    for d, n, m in [
        (1, 1, 1),
        (2, 7, 1),
        (3, 50, 900),
        (2, 1500, 1100),
        (5, 1200, 1300),
        (14, 1100, 500),
    ]:
        a, b = rng.random((n, d)) + 0.1, rng.random((m, d)) + 0.1
        yield a, b
        yield a, b + 3
        yield np.ceil(4 * a), np.ceil(4 * b)
        yield a, rng.permutation(a) + 1e-3 * rng.random((n, d))


@pytest.mark.parametrize("metric", ["euclidean", "cityblock", "chebyshev", "cosine", "hamming"])
def test_hausdorff_distance(metric):
    for a, b in point_sets():
        between = cdist(a, b, metric)
        there, back = between.min(axis=1).max(), between.min(axis=0).max()
        found = theory.hausdorff_distance(a, b, metric)
        assert found == pytest.approx(max(there, back), rel=1e-9, abs=1e-14)
        assert found == theory.hausdorff_distance(b[::-1], a, metric, threads=1)
        directed = theory.hausdorff_distance(a, b, metric, directed=True)
        assert directed == pytest.approx(there, rel=1e-9, abs=1e-14)


def test_hausdorff_distance_of_awkward_input():
    assert theory.hausdorff_distance([0, 1e200], [0, 3e200]) == pytest.approx(2e200)
    assert theory.hausdorff_distance([[0, 1]], [[0.5, 1]], lambda a, b: abs(a - b).sum()) == 0.5
    assert theory.hausdorff_distance([["a", "b"]], [["a", "cd"]], "hamming") == 0.5
    with pytest.raises(ValueError, match="same columns"):
        theory.hausdorff_distance([[0, 1]], [[0]])
    with pytest.raises(ValueError, match="at least one point"):
        theory.hausdorff_distance([], [1])
    with pytest.raises(ValueError, match=r"row 2, column 0.*second set, from row 1"):
        theory.hausdorff_distance([[0]], [[1], [math.nan]])
    with pytest.raises(ValueError, match="triangle inequality"):
        theory.two_sample_bound([[1]], [[1]], [[1]], "sqeuclidean")


@pytest.mark.parametrize(
    ("n", "d", "levels", "k"),
    [(1, 1, 2, 3), (40, 2, 3, 99), (3000, 2, 40, 300), (20000, 3, 10**6, 60)],
)
def test_landmarks_are_the_farthest_points_in_canonical_order(n, d, levels, k):
    rng = np.random.default_rng(n)
    points = rng.integers(levels, size=(n, d))
    ordered = points[np.lexsort(points.T[::-1])]
    nearest, expected = np.full(n, np.inf), []
    while len(expected) < k and nearest.max() > 0:
        expected.append(ordered[nearest.argmax()])
        nearest = np.minimum(nearest, cdist(expected[-1:], ordered)[0])
    result = theory.subsample(points, k, "euclidean")
    assert np.array_equal(points[result.rows], expected)
    assert np.array_equal(result.nearest, cdist(points, expected).argmin(axis=1))
    assert result.bound == result.radius == nearest.max()
    assert result.tree == ul.cluster(points[result.rows], metric="euclidean")
    by_radius = theory.subsample(points, metric="euclidean", radius=result.radius, threads=1)
    assert by_radius.radius == result.radius
    assert np.array_equal(by_radius.rows, result.rows[: len(by_radius.rows)])


@given(rngs, st.sampled_from(["euclidean", "hamming", "sqeuclidean", "precomputed"]))
def test_the_certificate_holds_with_or_without_the_triangle_inequality(rng, metric):
    n = rng.integers(1, 30)
    is_matrix = metric == "precomputed"
    data = np.minimum(small_matrix(rng, n), 99) if is_matrix else rng.integers(9, size=(n, 2))
    k, order = int(rng.integers(1, 9)), rng.permutation(n)
    result = theory.subsample(data, k, metric, labels=range(n))
    full = ul.cluster(data, metric=metric)
    assert ul.distortion(full, result.tree, result.correspondence) <= 2 * result.bound + 1e-8
    shuffled = data[np.ix_(order, order)] if is_matrix else data[order]
    again = theory.subsample(shuffled, k, metric, labels=order)
    assert again.tree.labels.tolist() == result.rows.tolist()
    assert np.array_equal(again.nearest, result.nearest[order])


def test_the_radius_alone_is_no_bound_for_squared_distances():
    result = theory.subsample([0, 1, 10, 11], 2, "sqeuclidean")
    assert (result.radius, result.bound) == (1, 20)


@given(small_matrices(), rngs)
def test_limit_tree(distances, rng):
    pieces = rng.choice(["d", "a", "c", "b"], size=len(distances))
    names = sorted(set(pieces))
    gaps = np.array([[distances[pieces == a][:, pieces == b].min() for a in names] for b in names])
    limit = theory.limit_tree(distances, pieces, "precomputed")
    assert limit.labels.tolist() == names
    np.testing.assert_allclose(squareform(limit.cophenetic()), closure(gaps), rtol=1e-9)


def test_pieces_must_name_every_row():
    with pytest.raises(ValueError, match="2 entries for 3 rows"):
        theory.limit_tree([[0], [1], [2]], [0, 1])
    with pytest.raises(ValueError, match="missing value"):
        theory.limit_tree([[0], [1]], [0, math.nan])


@given(small_matrices(largest=30), rngs, st.sampled_from(["metric", "ultrametric"]), st.booleans())
def test_offending_triples(distances, rng, kind, is_repaired):
    check, join = getattr(theory, f"check_{kind}"), np.add if kind == "metric" else np.maximum
    distances = closure(distances) if is_repaired else distances
    n, detours = len(distances), join(distances[:, :, None], distances).min(axis=1)
    is_long = distances > detours * (1 + 1e-10)
    result = check(distances, labels=range(n))
    assert result.holds == bool(result) == (not is_long.any())
    order = rng.permutation(n)
    assert check(squareform(distances[np.ix_(order, order)]), labels=order).labels == result.triple
    if not result:
        i, j, k = result.triple
        assert result.sides == (distances[i, k], distances[i, j], distances[j, k])
        excess = result.sides[0] - join(*result.sides[1:])
        assert excess > 0
        assert kind == "ultrametric" or excess == (distances[is_long] - detours[is_long]).max()


def test_one_bad_pair_is_found_in_a_large_matrix():
    distances = squareform(pdist(np.random.default_rng(0).random((301, 2))))
    assert theory.check_metric(distances.astype(np.float32))
    distances[17, 300] = distances[300, 17] = distances[17, 300] + 0.1
    names = [f"s{row}" for row in range(301)]
    result = theory.check_metric(pd.DataFrame(distances, index=names))
    assert set(result.triple[::2]) == {17, 300}
    assert "'s300'" in repr(result)


def test_one_bad_pair_is_found_in_a_large_ultrametric():
    heights = ul.cluster(np.random.default_rng(0).random((301, 2))).cophenetic()
    assert theory.check_ultrametric(heights)
    heights[299] *= 1.01
    assert set(theory.check_ultrametric(heights).triple[::2]) == {0, 300}


def networks(rng, n):
    yield rng.integers(0, 6, size=(n, n)).astype(float)
    yield rng.random((n, n))
    yield np.where(rng.random((n, n)) < 2.5 / n, rng.integers(0, 30, size=(n, n)), np.inf)
    yield (np.arange(n) - np.arange(n)[:, None]) % n + rng.random((n, n))
    yield rng.random((n, n)) + np.tri(n)


@settings(max_examples=40)
@given(rngs, st.integers(1, 12) | st.just(70))
def test_networks(rng, n):
    for lengths in networks(rng, n):
        np.fill_diagonal(lengths, 0)
        stored = np.nonzero(np.isfinite(lengths))
        for given_as in (lengths, np.asfortranarray(lengths), coo_array((lengths[stored], stored))):
            upper = squareform(theory.reciprocal(given_as).cophenetic())
            lower = squareform(theory.nonreciprocal(given_as).cophenetic())
            assert np.array_equal(upper, closure(np.maximum(lengths, lengths.T)))
            assert np.array_equal(lower, np.maximum(closure(lengths), closure(lengths).T))
            assert (lower <= upper).all()


def test_a_one_way_cycle():
    cycle = [[0, 1, 3], [3, 0, 1], [1, 3, 0]]
    assert theory.reciprocal(cycle).cophenetic().tolist() == [3, 3, 3]
    assert theory.nonreciprocal(cycle).cophenetic().tolist() == [1, 1, 1]
    n = 200_000
    ring = coo_array((np.arange(1.0, n + 1), (np.arange(n), (np.arange(n) + 1) % n)))
    assert theory.nonreciprocal(ring).heights[n:].tolist() == [n]


@pytest.mark.parametrize(
    ("network", "message"),
    [
        ([[0, 1, 2], [1, 0, 2]], "square"),
        (np.zeros((0, 0)), "from 1 to"),
        ([[0, 1], [math.nan, 0]], r"\(1, 0\) is nan"),
        ([[0, -1], [1, 0]], r"\(0, 1\) is -1.0, but lengths cannot be negative"),
        (coo_array([[0, 1], [1, 4]]), r"\(1, 1\) is 4.0, but the diagonal must be 0"),
    ],
)
def test_bad_networks_are_refused(network, message):
    with pytest.raises(ValueError, match=message):
        theory.nonreciprocal(network)


def linkage_between(tree, distances, a, b):
    def weights(node):
        shares, pending = np.zeros(tree.n_leaves), [(node, 1.0)]
        while pending:
            node, share = pending.pop()
            children = tree.children(node)
            if tree.method in ("weighted", "median") and len(children):
                pending += [(child, share / len(children)) for child in children]
            else:
                shares[tree.leaves(node)] = share / tree.sizes[node]
        return shares

    between = distances[np.ix_(tree.leaves(a), tree.leaves(b))]
    if tree.method in ("single", "complete"):
        return between.min() if tree.method == "single" else between.max()
    if tree.method == "hausdorff":
        return max(between.min(axis=0).max(), between.min(axis=1).max())
    if np.isinf(between).any():
        return np.inf
    u, v, finite = weights(a), weights(b), np.where(np.isinf(distances), 0, distances)
    if tree.method in ("average", "weighted"):
        return u @ finite @ v
    size = 2 / (1 / tree.sizes[a] + 1 / tree.sizes[b]) if tree.method == "ward" else 1
    return math.sqrt(max(0, -(u - v) @ finite**2 @ (u - v) / 2) * size)


def check_report(report, distances):
    tree, heights = report.tree, report.tree.heights
    wide = [v for v in np.flatnonzero(np.isfinite(heights)) if len(tree.children(v)) > 2]
    assert sorted(report.nodes) == wide
    for node, spread, diameter in zip(report.nodes, report.spreads, report.diameters, strict=True):
        pairs = itertools.combinations(tree.children(node), 2)
        largest = max(linkage_between(tree, distances, a, b) for a, b in pairs)
        assert spread == pytest.approx(max(largest - heights[node], 0), abs=1e-7)
        assert diameter == distances[np.ix_(tree.leaves(node), tree.leaves(node))].max()


@settings(max_examples=200)
@given(small_matrices(largest=14), st.sampled_from(METHODS), rngs)
def test_tie_report(distances, method, rng):
    def report_on(distances):
        tree = ul.cluster(distances, method, "precomputed")
        return theory.tie_report(tree, distances, "precomputed")

    report, order = report_on(distances), rng.permutation(len(distances))
    check_report(report, distances)
    assert sorted(report_on(distances[np.ix_(order, order)]).spreads) == sorted(report.spreads)


@pytest.mark.parametrize("method", METHODS)
def test_tie_report_on_children_larger_than_a_tile(method):
    blob = np.random.default_rng(0).integers(2**20, size=(400, 2)) / 2**20
    points = np.concatenate([np.add(blob, [100 * step, 0]) for step in range(3)])
    report = theory.tie_report(ul.cluster(points, method), points)
    assert report.nodes[-1] == len(report.tree.heights) - 1
    check_report(report, squareform(pdist(points)))


def test_clusters_that_rest_on_a_tie():
    points = [[0], [1], [2], [50], [50], [50], [90], [91.5]]
    tree = ul.cluster(points, "complete")
    report = theory.tie_report(tree, points)
    assert (report.n_children.tolist(), report.spreads.tolist()) == ([3, 3], [0, 1])
    assert report.resting_on_ties(2).tolist() == [tree.cut(2)[0]]
    assert report.resting_on_ties(0.5).tolist() == []
    assert str(report).splitlines()[2].split()[1:] == ["3", "3", "1", "1", "2"]
    with pytest.raises(ValueError, match="8 leaves, but the data 7 rows"):
        theory.tie_report(tree, points[1:])
    with pytest.raises(ValueError, match="broke its ties"):
        theory.tie_report(ul.cluster(points, ties="break"), points)
    frame = pd.DataFrame(points)
    with pytest.raises(ValueError, match="order of the tree's labels"):
        theory.tie_report(ul.cluster(frame), frame[::-1])
