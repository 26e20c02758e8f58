"""Clustering from observations: every engine gives the tree of the distance matrix."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import squareform

import ultralink as ul
from oracle import GEOMETRIC, METHODS, assert_pairwise_run, merged_ultrametric

TROUBLE = {
    "gaussian": lambda rng, shape: rng.normal(size=shape),
    "float32": lambda rng, shape: rng.normal(size=shape).astype(np.float32),
    "lattice": lambda rng, shape: rng.integers(1, 4, size=shape),
    "decimals": lambda rng, shape: rng.integers(1, 5, size=shape) / 10,
    "duplicates": lambda rng, shape: rng.normal(size=shape)[rng.integers(300, size=shape[0])],
    "adjacent floats": lambda rng, shape: 1 + rng.integers(8, size=shape) * 2.0**-52,
    "skewed": lambda rng, shape: rng.normal(size=shape) * np.geomspace(1e-8, 1e8, shape[1]),
    "heavy tails": lambda rng, shape: rng.standard_t(0.5, size=shape),
    "far off": lambda rng, shape: (
        rng.normal(size=shape) + 1e9 * rng.integers(3, size=(shape[0], 1))
    ),
    "near copies": lambda rng, shape: (
        rng.normal(size=shape)[rng.integers(40, size=shape[0])] + 1e-5 * rng.normal(size=shape)
    ),
    "every scale": lambda rng, shape: (
        rng.normal(size=shape) * 10.0 ** rng.integers(-250, 250, size=(shape[0], 1))
    ),
}
METRICS = [
    ("euclidean", {}),
    ("sqeuclidean", {}),
    ("cityblock", {}),
    ("chebyshev", {}),
    ("minkowski", {"p": 3}),
    ("cosine", {}),
    ("correlation", {}),
    ("braycurtis", {}),
    ("canberra", {}),
    ("hamming", {}),
    ("seuclidean", {}),
]


def assert_single_linkage_of_matrix(x, metric, **options):
    distances = ul.pdist(x, metric, **options)
    expected = ul.cluster(distances, "single", "precomputed", rtol=0).cophenetic()
    found = ul.cluster(x, "single", metric, rtol=0, **options).cophenetic()
    assert_allclose(found, expected, rtol=1e-13 if metric == "minkowski" else 0)


@pytest.mark.parametrize(
    ("kind", "metric", "options"),
    [
        (kind, metric, options)
        for kind in TROUBLE
        for metric, options in METRICS
        # These two square the coordinates, which float64 cannot hold at every scale.
        if kind != "every scale" or metric not in ("sqeuclidean", "seuclidean")
    ],
)
def test_single_linkage_is_that_of_the_matrix(kind, metric, options):
    for shape in [(700, 3), (420, 70)]:
        x = TROUBLE[kind](np.random.default_rng(0), shape)
        if metric == "correlation":
            x = x[np.ptp(x, axis=1) > 0]
        assert_single_linkage_of_matrix(x, metric, **options)


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "cityblock", "jaccard", "dice"])
def test_single_linkage_across_many_panels(metric):
    rng = np.random.default_rng(1)
    x = rng.normal(size=(30, 80))[rng.integers(30, size=2500)] + rng.normal(size=(2500, 80))
    assert_single_linkage_of_matrix(x > 0 if metric in ("jaccard", "dice") else x, metric)


def test_single_linkage_of_a_simplex_and_its_hub():
    assert_single_linkage_of_matrix(np.vstack([np.eye(600), np.zeros(600)]), "euclidean")


def test_opposite_rows_are_infinitely_far_under_braycurtis():
    tree = ul.cluster([[1, 2], [-1, -2]], metric="braycurtis")
    assert tree.cophenetic() == np.inf


def kruskal(x, metric):
    """The merges in order, for distinct rows in canonical order, with near ties settled by rank."""
    lengths = ul.pdist(x, metric)
    low, high = np.triu_indices(len(x), 1)
    part, merges = np.arange(len(x)), []
    for k in np.argsort(lengths.round(7), kind="stable"):
        a, b = part[low[k]], part[high[k]]
        if a != b:
            part[(part == a) | (part == b)] = len(x) + len(merges)
            merges.append(sorted((a, b)))
        if len(merges) == len(x) - 1:
            return merges


@pytest.mark.parametrize("metric", ["euclidean", "cityblock", "hamming"])
@pytest.mark.parametrize("shape", [(60, 3), (400, 4), (300, 70)])
@pytest.mark.parametrize("unit", [1, 0.1])
def test_rank_and_not_rounding_breaks_ties(metric, shape, unit):
    x = np.unique(np.random.default_rng(2).integers(1, 6, size=shape), axis=0) * unit
    found = ul.cluster(x, "single", metric, ties="break").to_linkage()
    assert_array_equal(np.sort(found[:, :2]), kruskal(x, metric))


small_tables = arrays(
    np.int8, st.tuples(st.integers(1, 8), st.integers(1, 3)), elements=st.integers(0, 3)
)


@settings(max_examples=150)
@given(small_tables, st.sampled_from(METHODS))
def test_small_tables_follow_the_definition(x, method):
    metric = "euclidean" if method in GEOMETRIC else "hamming"
    square = squareform(ul.pdist(x, metric))
    found = squareform(ul.cluster(x, method, metric).cophenetic())
    assert_allclose(found, merged_ultrametric(square, method), rtol=1e-9, atol=1e-7)
    assert_pairwise_run(square, method, ul.cluster(x, method, metric, ties="break").to_linkage())


@pytest.mark.parametrize("ties", ["merge", "break"])
@pytest.mark.parametrize("method", ["single", "complete", "average", "ward"])
@pytest.mark.parametrize("kind", ["lattice", "decimals", "duplicates", "float32"])
def test_a_shuffle_changes_nothing(kind, method, ties):
    rng = np.random.default_rng(3)
    for shape in [(400, 4), (300, 66)]:
        x = TROUBLE[kind](rng, shape)
        labels = np.array([f"s{k}" for k in rng.permutation(len(x))])
        rows = rng.permutation(len(x))
        tree = ul.cluster(x, method, ties=ties, labels=labels)
        again = ul.cluster(x[rows], method, ties=ties, labels=labels[rows], threads=1)
        assert tree.to_newick() == again.to_newick()
        tree, again = ul.cluster(x, method, ties=ties), ul.cluster(x[rows], method, ties=ties)
        assert_array_equal(x[tree.leaf_order], x[rows][again.leaf_order])


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int64, np.int8, np.uint64])
@pytest.mark.parametrize("shape", [(1, 1), (11, 2), (300, 3), (3000, 40), (40_000, 6)])
def test_rows_rank_by_their_values(dtype, shape):
    rng = np.random.default_rng(4)
    if np.dtype(dtype).kind == "f":
        values = np.array([-1e30, -1, -0.0, 0, 1, 1 + np.finfo(dtype).eps], dtype=dtype)
    else:
        limits = np.iinfo(dtype)
        values = np.array([limits.min, 1, limits.max - 1, limits.max], dtype=dtype)
    x = rng.choice(values, size=shape)
    x[:, 2:-2] = x[:, :1]
    rows, starts = ul._core.points.content_order(x)
    assert_array_equal(rows, np.lexsort(x.T[::-1]))
    changes = np.flatnonzero((x[rows][1:] != x[rows][:-1]).any(axis=1)) + 1
    assert_array_equal(starts, [0, *changes, len(x)])


@pytest.mark.parametrize("method", ["single", "average", "ward", "centroid"])
@pytest.mark.parametrize("scale", [2.0**-665, 2.0**450, 2.0**665])
@pytest.mark.parametrize("n", [3, 600])
def test_scale_changes_only_the_heights(method, scale, n):
    x = np.random.default_rng(5).normal(size=(n, 2))
    expected = ul.cluster(x, method).cophenetic() * scale
    assert_allclose(ul.cluster(x * scale, method).cophenetic(), expected, rtol=1e-9)


@settings(max_examples=60)
@given(small_tables, st.sampled_from(METHODS), st.sampled_from([1, 1e-200]))
def test_many_copies_of_a_small_table(x, method, scale):
    """Enough rows for the engines without a matrix, which then see only the few distinct ones."""
    x = x[np.random.default_rng(0).integers(len(x), size=260)] * scale
    expected = ul.cluster(ul.pdist(x), method, "precomputed").cophenetic()
    found = ul.cluster(x, method, "euclidean").cophenetic()
    assert_allclose(found, expected, rtol=1e-9)
    heights = ul.cluster(x, method, "euclidean", ties="break").to_linkage()[:, 2]
    assert (heights == 0).sum() == len(x) - len(np.unique(x, axis=0))


def test_when_no_one_scale_suits_all_rows():
    x = np.random.default_rng(7).normal(size=(300, 2))
    both = np.vstack([x * 1e-200, x[:20] * 1e200])
    expected = ul.cluster(x).to_linkage()[:, 2] * 1e-200
    assert_allclose(ul.cluster(both).to_linkage()[:299, 2], expected, rtol=1e-12)
    with pytest.raises(ValueError, match="float64"):
        ul.cluster(both, "ward")


def test_an_offset_does_not_move_ward():
    x = np.array([[0], [1], [3], [7], [20.0]])
    assert_allclose(ul.cluster(x + 1e15, "ward").heights, ul.cluster(x, "ward").heights, rtol=1e-12)


def test_a_million_copies_of_a_few_points():
    x = np.eye(4, 3, dtype=np.float32)[np.arange(1_000_000) % 4]
    assert_array_equal(np.bincount(ul.cluster(x).cut(height=0)), [250_000] * 4)


def test_what_may_be_distances_needs_a_metric():
    rounded = 1 - np.corrcoef(np.random.default_rng(6).normal(size=(20, 9)))
    for ambiguous in ([1.0, 2.0, 3.0], [[0, 1], [1, 0]], rounded, rounded.astype(np.float32)):
        with pytest.raises(ValueError, match=r'metric="precomputed".*metric="euclidean"'):
            ul.cluster(ambiguous)
        assert ul.cluster(ambiguous, metric="euclidean").n_leaves == len(ambiguous)
    with pytest.raises(ValueError, match="row 1, column 1 holds NaN"):
        ul.cluster([[0, 1], [1, np.nan]])
    assert ul.cluster(np.eye(3)).n_leaves == 3
    assert ul.cluster([[0.0]]).n_leaves == 1


@pytest.mark.parametrize("method", GEOMETRIC)
@pytest.mark.parametrize("metric", ["cosine", "hamming", "seuclidean"])
def test_centroids_need_euclidean_distances(method, metric):
    with pytest.raises(ValueError, match="'euclidean' or 'precomputed'"):
        ul.cluster([[1, 2], [2, 1], [3, 3]], method, metric)


def test_a_series_names_points_but_not_condensed_distances():
    series = pd.Series([0.0, 1.0, 5.0], index=["b", "a", "c"])
    tree = ul.cluster(series, metric="euclidean")
    assert list(tree.labels) == ["b", "a", "c"]
    assert tree.to_newick() == ul.cluster(series[::-1], metric="euclidean").to_newick()
    assert ul.cluster(series, metric="precomputed").labels is None
    with pytest.raises(ValueError, match="not in the tree's order"):
        tree.medoids(series[::-1], "euclidean", n_clusters=2)
