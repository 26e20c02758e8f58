"""The comparisons as they are called: forms of input, errors, time limits and large trees."""

import os
import pickle
import signal
import threading
import time

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from scipy.spatial.distance import squareform

import gh_spaces as spaces
import ultralink as ul
from gh_oracle import check_witness
from ultralink import _compare

LINE = np.array([[0.0, 1, 3], [1, 0, 2], [3, 2, 0]])
COMPARISONS = [
    ul.gromov_hausdorff,
    ul.relabelling_distance,
    ul.cophenetic_distance,
    ul.ultrametric_gromov_hausdorff,
    lambda a, b: ul.distortion(a, b, [[0, 0], [1, 1], [2, 2]]),
]


def hard_pair(kind):
    rng = np.random.default_rng(0)
    make, n = {"matrices": (spaces.random_distances, 90), "trees": (spaces.cloud_tree, 3000)}[kind]
    return make(rng, n), make(rng, n)


def test_every_form_of_a_matrix_gives_the_same_value():
    rng = np.random.default_rng(0)
    a, b = spaces.small_integers(rng, 9, top=50), spaces.cloud(rng, 8) * 50
    forms = [squareform(a), a.tolist(), a.astype(np.float32), a.astype(int), a.astype(">f8")]
    forms += [np.asfortranarray(a), np.repeat(a, 2, axis=1)[:, ::2], pd.DataFrame(a, [0] * 9)]
    assert {float(ul.gromov_hausdorff(form, b)) for form in forms} == {
        float(ul.gromov_hausdorff(a, b))
    }


def test_an_empty_condensed_vector_is_one_point():
    assert float(ul.gromov_hausdorff([], LINE)) == 1.5
    assert ul.gromov_hausdorff([], [[0]]).correspondence.tolist() == [[0, 0]]


def test_negative_zeros_are_zeros():
    assert float(ul.gromov_hausdorff([-0.0, 1, 1], [1.0])) == 0
    assert float(ul.gromov_hausdorff([-0.0, 1, 3], [0, 3, 1.0])) == 0
    assert ul.ultrametric_gromov_hausdorff([-0.0, 1, 1], [1.0]) == 0


def test_a_bound_never_passes_for_the_value():
    a, b = hard_pair("matrices")
    result = ul.gromov_hausdorff(a, b, time_limit=0)
    assert not result.exact
    assert "exact=False" in repr(result)
    with pytest.raises(ValueError, match="only known to lie between"):
        float(result)
    matrix = ul.gromov_hausdorff_matrix([a, a, b], time_limit=0)
    assert matrix.exact.tolist() == [[True, True, False], [True, True, False], [False, False, True]]
    with pytest.raises(ValueError, match="items 0 and 2"):
        np.asarray(matrix)


def test_results_pickle():
    result = pickle.loads(pickle.dumps(ul.gromov_hausdorff(LINE, 2 * LINE)))
    assert repr(result) == "GromovHausdorff(1.5, exact=True)"


@pytest.mark.parametrize("kind", ["matrices", "trees"])
def test_the_search_stops_at_its_limit_with_a_witness(kind):
    a, b = hard_pair(kind)
    result = ul.gromov_hausdorff(a, b, time_limit=0.1)
    assert not result.exact
    assert ul.distortion(a, b, result.correspondence) == 2 * result.upper


@pytest.mark.parametrize("kind", ["matrices", "trees"])
def test_ctrl_c_ends_a_search_without_limit(kind):
    a, b = hard_pair(kind)
    threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
    start = time.monotonic()
    with pytest.raises(KeyboardInterrupt):
        ul.gromov_hausdorff(a, b, time_limit=None)
    assert time.monotonic() - start < 5


def test_a_deep_tree_needs_neither_recursion_nor_a_matrix():
    n = 200_000
    squares = np.arange(n, dtype=float)[:, None] ** 2
    a, b = ul.cluster(squares), ul.cluster(2 * squares[::-1])
    root = 2 * n - 3
    assert 2 * float(ul.gromov_hausdorff(a, b)) == float(ul.relabelling_distance(a, b)) == root
    assert ul.cophenetic_distance(a, b) == 2 * root - 1
    assert ul.ultrametric_gromov_hausdorff(a, b) == 2 * root
    with pytest.raises(MemoryError, match="square matrix"):
        ul.gromov_hausdorff(a, LINE)


def test_shared_labels_give_a_tight_first_bound():
    rng = np.random.default_rng(1)
    points, order = rng.random((3000, 2)), rng.permutation(3000)
    labels = np.array([f"p{row}" for row in range(3000)])
    a = ul.cluster(points, labels=labels)
    b = ul.cluster((points + 1e-5 * rng.random(points.shape))[order], labels=labels[order])
    assert 2 * ul.gromov_hausdorff(a, b, time_limit=0).upper <= ul.cophenetic_distance(a, b) < 3e-5


def test_a_noisy_copy_is_recognised():
    a, b = spaces.noisy_copies(np.random.default_rng(2), 300, noise=0.002)
    result = ul.gromov_hausdorff(a, b, time_limit=None)
    check_witness(a, b, result)
    assert float(result) < 0.01


def test_cophenetic_distance_matches_leaves_by_label():
    a = ul.cluster(LINE, metric="precomputed", labels=["x", "y", "z"])
    b = ul.cluster(LINE[::-1, ::-1], metric="precomputed", labels=["z", "y", "x"])
    assert ul.cophenetic_distance(a, b) == 0
    assert ul.cophenetic_distance(a, b.cophenetic()) == 1
    assert ul.cophenetic_distance(a, pd.DataFrame(squareform(b.cophenetic()), b.labels)) == 0


def test_leaves_that_do_not_match_are_named():
    a = ul.cluster(LINE, metric="precomputed", labels=["x", "y", "z"])
    b = ul.cluster(LINE, metric="precomputed", labels=["x", "y", "w"])
    with pytest.raises(ValueError, match="only a has 'z'; only b has 'w'"):
        ul.cophenetic_distance(a, b)
    with pytest.raises(ValueError, match="a has 3 leaves and b has 2"):
        ul.cophenetic_distance(a, [1.0])
    with pytest.raises(ValueError, match="not 3 and 2"):
        ul.relabelling_distance(a, [1.0])


@pytest.mark.parametrize("compare", COMPARISONS)
@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ([1, np.nan, 2], r"^b: .*NaN"),
        ([1, np.inf, 2], r"^b: .*\(0, 2\) is infinite"),
        ([1, -3, 2], r"^b: .*negative"),
        ([[0, 1, 5], [9, 0, 4], [5, 2, 0]], r"^b: .*\(0, 1\)"),
        (np.ones((3, 2)), r"^b must be .* pdist\(b\)"),
        ([1, 2, 3, 4], r"^b: .*4"),
    ],
)
def test_bad_distances_are_refused(compare, bad, message):
    with pytest.raises(ValueError, match=message):
        compare([1.0, 2, 2], bad)


@pytest.mark.parametrize("compare", COMPARISONS)
def test_a_forest_is_refused(compare):
    forest = ul.cluster([1, np.inf, np.inf], metric="precomputed")
    with pytest.raises(ValueError, match=r"^a: its 2 parts .* finite root"):
        compare(forest, [1.0, 2, 2])


@pytest.mark.parametrize(
    ("pairs", "error", "message"),
    [
        ([[0, 0], [1, 1]], ValueError, "point 2 of a no partner"),
        ([[0, 0], [1, 1], [2, 3]], ValueError, "row 2 .* point 3 of b, which has 3"),
        ([[0, 0], [1, 1], [2, -1]], ValueError, "row 2, column 1 .* holds -1"),
        ([0, 1, 2], ValueError, r"shape \(k, 2\)"),
        ([[0.0, 0.5]], TypeError, "row numbers"),
    ],
)
def test_bad_correspondences_are_refused(pairs, error, message):
    with pytest.raises(error, match=message):
        ul.distortion(LINE, LINE, pairs)


def test_bad_arguments_are_refused():
    for time_limit in -1, np.nan:
        with pytest.raises(ValueError, match="time_limit"):
            ul.gromov_hausdorff(LINE, LINE, time_limit=time_limit)
    with pytest.raises(TypeError, match="time_limit"):
        ul.gromov_hausdorff(LINE, LINE, time_limit="10")
    with pytest.raises(TypeError, match="b is sparse"):
        ul.gromov_hausdorff(LINE, scipy.sparse.csr_array(LINE))
    with pytest.raises(ValueError, match="a is not an ultrametric"):
        ul.ultrametric_gromov_hausdorff(LINE, [1.0])
    with pytest.raises(ValueError, match=r"^item 2: "):
        ul.gromov_hausdorff_matrix([LINE, LINE, [np.nan]])
    with pytest.raises(TypeError, match="list of trees or matrices"):
        ul.gromov_hausdorff_matrix({"a": LINE})
    assert float(ul.gromov_hausdorff(LINE, 2 * LINE, time_limit=np.inf)) == 1.5


@pytest.mark.parametrize("k", [0, 1])
def test_a_matrix_without_pairs(k):
    assert np.array_equal(ul.gromov_hausdorff_matrix([LINE] * k), np.zeros((k, k)))


def test_the_matrix_shows_progress(capsys):
    pytest.importorskip("tqdm")
    ul.gromov_hausdorff_matrix([LINE, 2 * LINE, 3 * LINE], progress=True)
    assert "100%" in capsys.readouterr().err


def test_chosen_pairs_need_only_their_own_items():
    bounds = _compare.solve_pairs({7: LINE, 2: 3 * LINE, 4: 2 * LINE}, [(7, 2), (2, 4)], None)
    assert bounds.tolist() == [[3, 3], [1.5, 1.5]]
