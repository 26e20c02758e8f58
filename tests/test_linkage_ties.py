"""`linkage` on tied data: a run that the pairwise algorithm could make, whatever the row order."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist, squareform

import ultralink as ul
from oracle import GEOMETRIC, METHODS, assert_pairwise_run, merged_ultrametric

METRICS = ["euclidean", "cityblock", "chebyshev", "hamming", "jaccard", "cosine", "seuclidean"]
CASES = [
    (method, metric)
    for method in METHODS
    for metric in (["euclidean"] if method in GEOMETRIC else METRICS)
]
pytestmark = pytest.mark.filterwarnings("ignore::scipy.cluster.hierarchy.ClusterWarning")


def tied_rows(rng, n, metric, levels=3):
    """A lattice with copies, in whole numbers or in tenths."""
    if metric == "jaccard":
        return rng.integers(2, size=(n, levels + 2)).astype(float)
    X = rng.integers(1, levels + 1, size=(n, 5 if metric == "hamming" else rng.integers(2, 4)))
    X[0], X[1] = 1, 2  # No column is constant.
    return rng.permutation(X) * rng.choice([1, 0.1])


def renamed(Z, names):
    """The matrix with each leaf called by its name, and the smaller child first."""
    n = len(Z) + 1
    ids = np.concatenate([names, np.arange(n, 2 * n)])
    return np.column_stack([np.sort(ids[Z[:, :2].astype(int)]), Z[:, 2:]])


def contents(X):
    """One number for each distinct row."""
    return np.unique(X, axis=0, return_inverse=True)[1].ravel()


def depth(Z):
    depths = [0] * (len(Z) + 1)
    for a, b in Z[:, :2].astype(int).tolist():
        depths.append(1 + max(depths[a], depths[b]))
    return depths[-1]


@pytest.mark.parametrize(("method", "metric"), CASES)
@settings(max_examples=12)
@given(seed=st.integers(0, 2**32), n=st.integers(2, 11))
def test_the_run_replays_and_survives_a_shuffle(method, metric, seed, n):
    rng = np.random.default_rng(seed)
    X = tied_rows(rng, n, metric)
    Z = ul.linkage(X, method, metric)
    square = squareform(ul.pdist(X, metric))
    assert_pairwise_run(square, method, Z, raw_heights=method in ("centroid", "median"))
    assert (Z[:, 0] < Z[:, 1]).all()
    order, names = rng.permutation(n), contents(X)
    shuffled = ul.linkage(X[order], method, metric)
    assert_array_equal(renamed(shuffled, names[order]), renamed(Z, names))


@pytest.mark.parametrize(("method", "metric"), CASES)
@pytest.mark.parametrize("ties", ["break", "merge"])
def test_a_shuffle_changes_no_bit_in_the_fast_engines(method, metric, ties):
    rng = np.random.default_rng(5)
    n = 1800 if metric in ("euclidean", "hamming") else 600  # Either side of the in-cache engine.
    X = tied_rows(rng, n, metric, levels=n // 60 if metric == "euclidean" else 9)
    order, names = rng.permutation(n), contents(X)
    Z, shuffled = (ul.linkage(rows, method, metric, ties=ties) for rows in (X, X[order]))
    assert_array_equal(renamed(shuffled, names[order]), renamed(Z, names))


def assert_large_pairwise_run(square, method, Z):
    """Replay in floating point, by the Lance–Williams updates, where exact sums would be slow."""
    n = len(square)
    d = square ** (2 if method in GEOMETRIC else 1) + np.diag(np.full(n, np.inf))
    sizes, slots = np.ones(n), list(range(n))
    row_bounds = d.min(axis=1)
    for a, b, height, _ in Z:
        i, j = slots[int(a)], slots[int(b)]
        gap = d[i, j]
        doubtful = row_bounds < gap * (1 - 1e-9) - 1e-12
        row_bounds[doubtful] = d[doubtful].min(axis=1)
        assert gap <= row_bounds.min() * (1 + 2e-9) + 2e-12
        assert (height**2 if method in GEOMETRIC else height) == pytest.approx(gap, 1e-9, 1e-12)
        share = 0.5 if method in ("weighted", "median") else sizes[i] / (sizes[i] + sizes[j])
        if method in ("single", "complete"):
            row = (np.minimum if method == "single" else np.maximum)(d[i], d[j])
        elif method == "ward":
            row = (sizes + sizes[i]) * d[i] + (sizes + sizes[j]) * d[j] - sizes * gap
            row /= sizes + sizes[i] + sizes[j]
        else:
            row = share * d[i] + (1 - share) * d[j]
            row -= share * (1 - share) * gap * (method in GEOMETRIC)
        d[i] = d[:, i] = row
        d[j] = d[:, j] = d[i, i] = np.inf
        row_bounds = np.minimum(row_bounds, d[i])
        row_bounds[i] = d[i].min()
        sizes[i] += sizes[j]
        slots.append(i)


@pytest.mark.parametrize("method", [method for method in METHODS if method != "hausdorff"])
@pytest.mark.parametrize(("n", "levels", "d"), [(450, 30, 2), (450, 2, 12), (1800, 25, 3)])
def test_the_fast_engines_replay(method, n, levels, d):
    X = np.random.default_rng(d).integers(levels, size=(n, d)) * 0.1
    for y in (X, pdist(X)):
        assert_large_pairwise_run(squareform(pdist(X)), method, ul.linkage(y, method))


def test_the_replay_refuses_merges_out_of_order():
    Z = np.array([[2, 3, 2, 2], [0, 1, 1, 2], [4, 5, 9, 4]])
    with pytest.raises(AssertionError):
        assert_large_pairwise_run(squareform(pdist([[0], [1], [10], [12]])), "single", Z)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("n", [12, 500])
def test_units_do_not_decide_ties(method, n):
    X = np.random.default_rng(n).integers(int(2 * n**0.5), size=(n, 2))
    for whole, tenths in [(X, X * 0.1), (pdist(X), pdist(X * 0.1))]:
        Z, scaled = ul.linkage(whole, method), ul.linkage(tenths, method)
        assert_array_equal(scaled[:, :2], Z[:, :2])
        assert_allclose(scaled[:, 2] * 10, Z[:, 2], rtol=1e-9)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("metric", ["euclidean", "precomputed"])
@pytest.mark.parametrize("optimal_ordering", [False, True])
def test_an_index_tells_all_rows_apart(method, metric, optimal_ordering):
    rng = np.random.default_rng(3)
    X = np.tile(np.indices((3, 4)).reshape(2, -1).T, (2, 1))
    frame = pd.DataFrame(X if metric == "euclidean" else squareform(pdist(X)))
    order = rng.permutation(len(X))
    other = frame.iloc[order] if metric == "euclidean" else frame.iloc[order, order]
    Z, shuffled = (ul.linkage(y, method, metric, optimal_ordering) for y in (frame, other))
    assert_array_equal(renamed(shuffled, order), renamed(Z, frame.index))
    if optimal_ordering:
        leaves = order[hierarchy.leaves_list(shuffled)].tolist()
        assert hierarchy.leaves_list(Z).tolist() in (leaves, leaves[::-1])


@pytest.mark.parametrize("method", METHODS)
def test_a_bare_matrix_without_symmetry_survives_a_shuffle(method):
    rng = np.random.default_rng(4)
    square = squareform(rng.integers(1, 6, size=60 * 59 // 2))
    order = rng.permutation(60)
    Z, shuffled = (ul.linkage(squareform(d), method) for d in (square, square[order][:, order]))
    assert_array_equal(renamed(shuffled, order), Z)


@pytest.mark.parametrize("method", METHODS)
def test_merged_ties_give_the_defined_ultrametric(method):
    X = tied_rows(np.random.default_rng(6), 12, "euclidean", levels=4)
    expected = squareform(merged_ultrametric(squareform(pdist(X)), method))
    for y in (X, pdist(X)):
        assert_allclose(hierarchy.cophenet(ul.linkage(y, method, ties="merge")), expected)


@pytest.mark.parametrize("method", METHODS)
def test_worked_ties(method):
    assert ul.linkage([[0], [1], [2], [3]], method, ties="merge")[:, 2].tolist() == [1, 1, 1]
    for points in ([[1], [2], [3]], [[0.1], [0.2], [0.3]]):
        assert ul.linkage(points, method)[0, :2].tolist() == [0, 1]


def test_equal_distances_average_to_themselves():
    y = np.full(45, 0.1)
    assert (ul.linkage(y, "average", ties="merge")[:, 2] == 0.1).all()
    assert_allclose(ul.linkage(y, "average")[:, 2], 0.1, rtol=1e-15)


def test_ward_on_a_ring_about_its_centre():
    X = [(x, y) for x in range(-2, 3) for y in range(-2, 3) if max(abs(x), abs(y)) != 1]
    assert_allclose(ul.linkage(X, "ward", ties="merge")[:, 2], 1)
    assert_pairwise_run(squareform(pdist(X)), "ward", ul.linkage(X, "ward"))


def test_a_complete_cluster_is_no_wider_than_its_height():
    X = np.random.default_rng(7).integers(3, size=(300, 8))
    y = pdist(X, "hamming")
    assert (hierarchy.cophenet(ul.linkage(X, "complete", "hamming")) >= y).all()
    assert (hierarchy.cophenet(ul.linkage(X, "complete", "hamming", ties="merge")) < y).any()


@pytest.mark.parametrize("method", [method for method in METHODS if method not in GEOMETRIC])
def test_identical_rows_merge_before_others_at_zero(method):
    X = np.random.default_rng(8).permutation(np.tile([[1, 0], [2, 0], [4, 0], [0, 1]], (4, 1)))
    names = contents(X).tolist()
    for a, b in ul.linkage(X, method, "cosine")[:12, :2].astype(int):
        assert names[a] == names[b]
        names.append(names[a])


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("ties", ["break", "merge"])
def test_identical_rows_are_balanced_and_plot(method, ties):
    X = np.ones((1500, 2))
    for y in (X, pdist(X)):
        Z = ul.linkage(y, method, ties=ties)
        assert not Z[:, 2].any()
        assert depth(Z) == 11
    assert len(hierarchy.dendrogram(Z, no_plot=True)["leaves"]) == 1500
