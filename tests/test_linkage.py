"""`linkage` keeps SciPy's conventions, errors and warning, and SciPy's tools take its matrices."""

import inspect
import sys
import warnings
from itertools import product

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import seaborn
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.cluster import hierarchy
from scipy.spatial import distance
from scipy.spatial.distance import pdist, squareform

import ultralink as ul
from oracle import GEOMETRIC, METHODS

SCIPY_METHODS = [method for method in METHODS if method != "hausdorff"]
BOOLEAN_METRICS = ["dice", "hamming", "jaccard", "rogerstanimoto", "russellrao", "sokalsneath"]


def cloud(n, d=3, seed=0):
    return np.random.default_rng(seed).normal(size=(n, d))


def column(points):
    return np.asarray(points, dtype=float)[:, None]


def assert_same_matrix(ours, theirs):
    assert ours.dtype == np.float64
    assert ours.flags.c_contiguous
    assert ours.flags.writeable
    assert_array_equal(ours[:, [0, 1, 3]], theirs[:, [0, 1, 3]])
    assert_allclose(ours[:, 2], theirs[:, 2], rtol=1e-9)


def test_the_signature_is_scipys_and_ties():
    ours, theirs = (inspect.signature(f).parameters for f in (ul.linkage, hierarchy.linkage))
    defaults = [(name, parameter.default) for name, parameter in ours.items()]
    assert defaults == [(name, p.default) for name, p in theirs.items()] + [("ties", "break")]


@pytest.mark.parametrize("method", SCIPY_METHODS)
@pytest.mark.parametrize(("n", "d"), [(2, 1), (3, 2), (40, 1), (90, 30), (700, 3)])
def test_without_ties_the_matrix_is_scipys(method, n, d):
    X = cloud(n, d)
    theirs = hierarchy.linkage(X, method)
    assert_same_matrix(ul.linkage(X, method), theirs)
    assert_same_matrix(ul.linkage(pdist(X), method), theirs)
    assert_same_matrix(ul.linkage(squareform(pdist(X)), method, "precomputed"), theirs)


@pytest.mark.parametrize("method", ["centroid", "median"])
def test_inversions_are_kept_unless_ties_merge(method):
    assert not hierarchy.is_monotonic(ul.linkage(cloud(60), method))
    assert hierarchy.is_monotonic(ul.linkage(cloud(60), method, ties="merge"))


@pytest.mark.parametrize("metric", sorted(distance._METRIC_ALIAS))
def test_every_metric_name_of_scipys(metric):
    X = np.abs(cloud(25, 9))
    if distance._METRIC_ALIAS[metric].canonical_name in [*BOOLEAN_METRICS, "yule"]:
        X = np.abs(cloud(25, 60)) > 0.7
        assert_allclose(
            ul.linkage(X, metric=metric)[:, 2], hierarchy.single(pdist(X, metric))[:, 2]
        )
    else:
        theirs = hierarchy.linkage(X, "average", metric)
        assert_same_matrix(ul.linkage(X, "average", metric.upper()), theirs)


def test_dice_of_fractions_is_scipys():
    X = np.random.default_rng(0).random((12, 5))
    assert_same_matrix(ul.linkage(X, "average", "dice"), hierarchy.linkage(X, "average", "dice"))


def test_identical_rows_are_at_zero_under_any_metric():
    assert ul.linkage([[1, 0], [1, 0], [0, 1]], metric="russellrao")[0].tolist() == [0, 1, 0, 2]
    assert ul.linkage([[1, 0], [0, 0], [0, 0]], metric="braycurtis")[0].tolist() == [1, 2, 0, 2]


@pytest.mark.parametrize("method", ["single", "average"])
def test_an_infinite_distance_from_a_function_is_named(method):
    with pytest.raises(ValueError, match=r"only finite values.*\(1, 3\)"):
        ul.linkage([[5], [9], [3], [1]], method, lambda u, v: np.inf if abs(u - v) == 8 else 1)


def test_a_function_gets_float64_rows():
    X = np.random.default_rng(0).integers(256, size=(12, 5), dtype=np.uint8)

    def metric(u, v):
        return np.sqrt(np.abs(u - v)).sum()

    assert_same_matrix(ul.linkage(X, "average", metric), hierarchy.linkage(X, "average", metric))


def test_condensed_input_ignores_the_metric():
    y = pdist(cloud(9))
    assert_array_equal(ul.linkage(y, "ward", "cosine"), ul.linkage(y, "ward"))


@pytest.mark.parametrize("method", ["single", "average", "ward"])
@pytest.mark.parametrize("is_condensed", [False, True])
def test_any_layout_gives_the_matrix_of_its_float64_copy(method, is_condensed):
    rng = np.random.default_rng(1)
    y = rng.integers(1, 9, size=45 if is_condensed else (10, 3)).astype(float)
    frozen = y.copy()
    frozen.flags.writeable = False
    forms = [y.tolist(), np.asfortranarray(y), np.repeat(y, 2, axis=0)[::2], frozen]
    forms += [y.astype(dtype) for dtype in (">f8", "f4", "f2", "i8", "u1", object)]
    forms += [np.ma.array(y), pd.Series(y) if is_condensed else pd.DataFrame(y)]
    for form in forms:
        assert_array_equal(ul.linkage(form, method), ul.linkage(frozen, method))
    assert_array_equal(y, frozen)


def test_float32_distances_one_step_apart_do_not_tie():
    y = np.array([np.nextafter(np.float32(1), 2), 1, 5], dtype=np.float32)
    assert_array_equal(ul.linkage(y, ties="merge"), hierarchy.linkage(y))


@pytest.mark.parametrize("index", [["a", "a", "b", "c"], [0.0, np.nan, 1, 2], [None, 1, "a", (2,)]])
def test_any_index_is_accepted(index):
    X = cloud(4)
    assert_array_equal(ul.linkage(pd.DataFrame(X, index=index)), ul.linkage(X))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([1.0], "upgma"), "Invalid method: upgma"),
        (([[0], [1]], "ward", "cityblock"), "requires the distance metric to be Euclidean"),
        (([[0], [1]], "median", max), "requires the distance metric to be Euclidean"),
        (([[0], [1]], "single", "nearness"), "(?i)unknown.*nearness"),
        ((np.ones((2, 2, 2)),), "must be 1 or 2 dimensional"),
        ((3.0,), "must be 1 or 2 dimensional"),
        ((None,), "must be 1 or 2 dimensional"),
        (([],), "empty distance matrix"),
        (([[1, 2]],), "empty distance matrix"),
        ((np.ones((0, 2)),), "empty distance matrix"),
        (([1.0, 2.0],), "condensed"),
        (([1, np.nan, 2],), "only finite values"),
        (([1, np.inf, 2],), "only finite values"),
        (([[0], [1e200]], "single", "sqeuclidean"), "finite|range of float64"),
        (([[0, 1], [2]],), "length|inhomogeneous"),
        ((sparse.csr_array(np.eye(3)),), "sparse|sequence"),
    ],
)
def test_scipys_errors(arguments, message):
    for linkage in (hierarchy.linkage, ul.linkage):
        with pytest.raises(ValueError, match=message):
            linkage(*arguments)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("value", [np.inf, np.nan])
def test_a_distance_that_is_not_finite_is_named(method, value):
    square = squareform(pdist(column([0, 1, 3, 7, 20])))
    square[1, 3] = square[3, 1] = value
    for y in (squareform(square, checks=False), square, square.T.astype(np.float32)):
        with pytest.raises(ValueError, match=r"only finite values.*\((1, 3|3, 1)\)"):
            ul.linkage(y, method, "precomputed")


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        ([[0, 0], [1, np.nan], [2, 1]], {"metric": "chebyshev"}, "row 1, column 1"),
        ([[0, 0], [1, np.nan], [2, 1]], {"metric": "hamming"}, "row 1, column 1"),
        ([[0, 0], [1, np.inf], [2, 1]], {}, "row 1, column 1"),
        (np.ma.masked_equal([[0, 0], [1, 9], [2, 1]], 9), {}, "row 1, column 1"),
        ([[1, 1], [0, 0], [2, 1]], {"metric": "cosine"}, "row 1"),
        ([[0, 1, 5], [9, 0, 4], [5, 2, 0]], {"metric": "precomputed"}, r"\(0, 1\)"),
        (np.ones((2, 3)), {"metric": "precomputed"}, "square"),
        ([1, -1, 2], {}, r"\(0, 2\).*negative"),
        ([1, -np.inf, 2], {}, r"\(0, 2\)"),
        ([1.0], {"ties": "first"}, "merge, break"),
    ],
)
def test_errors_name_the_place(y, options, message):
    with pytest.raises(ValueError, match=message):
        ul.linkage(y, **options)


@pytest.mark.parametrize(
    "square",
    [
        [[0, 1], [1, 0]],
        [[0, 0], [0, 0]],
        [[1e-9, 1], [1 + 1e-7, 0]],
        [[False, True], [True, False]],
        [[0, 1], [2, 0]],
        [[0, -1], [-1, 0]],
        [[0, 1], [1, 1e-3]],
        [[1, 1], [1, 0]],
    ],
)
def test_it_warns_where_scipy_does(square):
    seen = []
    for linkage in (hierarchy.linkage, ul.linkage):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            seen.append((linkage(square).tolist(), [(w.category, w.filename) for w in caught]))
    assert seen[0][1] == seen[1][1]
    assert_allclose(seen[0][0], seen[1][0])


def test_it_warns_without_scipy(monkeypatch):
    monkeypatch.setitem(sys.modules, "scipy.cluster.hierarchy", None)
    with pytest.warns(UserWarning, match='metric="precomputed"'):
        ul.linkage([[0, 1], [1, 0]])


@pytest.mark.parametrize(
    ("method", "heights"),
    {
        "single": [2, 5, 13],
        "complete": [2, 7, 20],
        "average": [2, 6, 17],
        "centroid": [2, 6, 17],
        "weighted": [2, 6, 16],
        "median": [2, 6, 16],
        "ward": [2, 6.9282, 20.8207],
    }.items(),
)
def test_worked_heights(method, heights):
    assert_allclose(ul.linkage(column([0, 2, 7, 20]), method)[:, 2], heights, rtol=1e-5)


def test_rounding_below_zero_is_zero():
    assert ul.linkage([-2e-16, 1, 1])[:, 2].tolist() == [0, 1]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("scale", [1e200, 1e-200])
def test_extreme_scales(method, scale):
    X = column([0, 1, 3])
    expected = ul.linkage(X, method) * [1, 1, scale, 1]
    assert_same_matrix(ul.linkage(X * scale, method), expected)
    assert_same_matrix(ul.linkage(pdist(X) * scale, method), expected)


@pytest.mark.parametrize("method", GEOMETRIC)
def test_an_offset_changes_no_height(method):
    X = column([0, 1, 3, 7, 20])
    assert_same_matrix(ul.linkage(X + 1e15, method), hierarchy.linkage(X, method))


@pytest.mark.parametrize("method", ["single", "ward"])
def test_no_matrix_is_built_for(method):
    n = 150_000  # Its distances would take 90 GB.
    Z = ul.linkage(cloud(n, 2), method)
    assert Z.shape == (n - 1, 4)
    assert Z[-1, 3] == n
    assert (np.diff(Z[:, 2]) >= 0).all()


def path_length(Z, square):
    order = hierarchy.leaves_list(Z)
    return square[order[:-1], order[1:]].sum()


def test_optimal_ordering_beats_scipys_on_a_known_case():
    y = np.array([9.0, 8, 7, 6, 4, 5])
    assert path_length(ul.linkage(y, optimal_ordering=True), squareform(y)) == 17


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("seed", range(3))
def test_optimal_ordering_is_the_best_of_all_flips(method, seed):
    X = cloud(7, 2, seed) if seed else np.random.default_rng(0).integers(3, size=(7, 2))
    square = squareform(pdist(X))
    for y in (X, pdist(X)):
        plain, ordered = (ul.linkage(y, method, optimal_ordering=flag) for flag in (False, True))
        assert_array_equal(np.sort(ordered[:, :2]), plain[:, :2])
        assert_array_equal(ordered[:, 2:], plain[:, 2:])
        assert ordered[-1, 0] < ordered[-1, 1]
        least = min(
            path_length(np.where(np.c_[[*flips, False]], plain[:, [1, 0, 2, 3]], plain), square)
            for flips in product([False, True], repeat=5)
        )
        assert path_length(ordered, square) == pytest.approx(least, rel=1e-12)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("ties", ["break", "merge"])
def test_scipys_tools_take_the_matrix(method, ties):
    X = np.random.default_rng(2).integers(6, size=(40, 2))
    Z, tree = ul.linkage(X, method, ties=ties), ul.cluster(X, method, ties=ties)
    assert hierarchy.is_valid_linkage(Z, throw=True)
    assert sorted(hierarchy.dendrogram(Z, no_plot=True)["leaves"]) == list(range(40))
    if ties == "merge" or method not in ("centroid", "median"):
        assert_array_equal(hierarchy.cophenet(Z), tree.cophenetic())
        assert hierarchy.is_isomorphic(hierarchy.fcluster(Z, 1.7, "distance"), tree.cut(1.7))


def test_seaborn_draws_our_order():
    X = cloud(12, 5)
    rows, columns = ul.linkage(X, "average", optimal_ordering=True), ul.linkage(X.T, "ward")
    grid = seaborn.clustermap(X, row_linkage=rows, col_linkage=columns, figsize=(3, 3))
    plt.close(grid.figure)
    assert_array_equal(
        grid.data2d, X[hierarchy.leaves_list(rows)][:, hierarchy.leaves_list(columns)]
    )
