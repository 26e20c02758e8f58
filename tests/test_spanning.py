import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.sparse import csr_array
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import squareform

import ultralink as ul

small_tables = arrays(
    float, st.tuples(st.integers(1, 14), st.integers(1, 3)), elements=st.integers(0, 3)
)


def test_worked_example():
    tree = ul.spanning_tree([[7], [0], [3], [1]], labels=["d", "a", "c", "b"])
    assert tree.edge_list() == [("a", "b", 1), ("b", "c", 2), ("c", "d", 4)]
    assert tree.edges.tolist() == [[1, 3], [3, 2], [2, 0]]
    assert repr(tree) == "<SpanningTree of 4 points: 3 edges, total length 7>"
    assert pickle.loads(pickle.dumps(tree)).edge_list() == tree.edge_list()


def test_a_square_drops_the_side_between_its_last_corners():
    tree = ul.spanning_tree([[1, 1], [1, 0], [0, 1], [0, 0]], "cityblock")
    assert tree.edge_list() == [(3, 2, 1), (3, 1, 1), (2, 0, 1)]


@given(small_tables, st.sampled_from(["euclidean", "hamming", "precomputed"]), st.randoms())
def test_a_shuffle_changes_nothing(points, metric, random):
    def edges(rows):
        data = points[rows]
        if metric == "precomputed":
            data = squareform(ul.pdist(data, "cityblock"))
        return ul.spanning_tree(data, metric, labels=rows).edge_list()

    rows = list(range(len(points)))
    assert edges(rows) == edges(random.sample(rows, len(rows)))


@given(small_tables, st.booleans())
def test_it_is_a_tree_with_single_linkages_heights(points, from_matrix):
    square = squareform(ul.pdist(points))
    tree = ul.spanning_tree(*((square, "precomputed") if from_matrix else (points, "euclidean")))
    assert tree.edges.shape == (len(points) - 1, 2)
    np.testing.assert_array_equal(tree.lengths, square[*tree.edges.T])
    only_edges = np.where(np.eye(len(points)), 0, np.inf)
    only_edges[*tree.edges.T] = only_edges[*tree.edges.T[::-1]] = tree.lengths
    assert ul.cluster(only_edges, metric="precomputed") == ul.cluster(square, metric="precomputed")


@pytest.mark.parametrize("n", [30, 3000])
def test_units_do_not_choose_the_edges(n):
    millimetres = np.random.default_rng(n).integers(int(n**0.5) * 2, size=(n, 2))
    first, second = ul.spanning_tree(millimetres), ul.spanning_tree(millimetres / 10)
    np.testing.assert_array_equal(first.edges, second.edges)


def test_infinite_distances_leave_a_forest():
    tree = ul.spanning_tree([np.inf, 2, np.inf], "precomputed")
    assert (tree.n_points, np.sort(tree.edges).tolist(), list(tree.lengths)) == (3, [[0, 2]], [2])


def test_rounding_asymmetry_is_combined():
    square = 1 - np.corrcoef(np.random.default_rng(0).normal(size=(40, 9)))
    first, second = (ul.spanning_tree(matrix, "precomputed") for matrix in (square, square.T))
    assert first.edge_list() == second.edge_list()


def test_a_frame_gives_labels_and_errors_name_them():
    profiles = pd.DataFrame([[1, 1, 1], [1, 2, 1], [3, 2, 4]], index=["x", "y", "z"])
    assert ul.spanning_tree(profiles, "alleles").edge_list() == [("x", "y", 1), ("y", "z", 2)]
    with pytest.raises(ValueError, match="row 2 is 'z'"):
        ul.spanning_tree(profiles.replace(4, np.nan), "euclidean")


def test_a_sparse_graph_gives_one_forest_in_any_order():
    rng = np.random.default_rng(0)
    lengths = np.triu(rng.integers(1, 4, (40, 40)) * (rng.random((40, 40)) < 0.08), 1)
    tree = ul.spanning_tree(csr_array(lengths), "precomputed", labels=range(40))
    assert tree.lengths.sum() == minimum_spanning_tree(lengths).sum()
    order = rng.permutation(40)
    again = ul.spanning_tree(csr_array(lengths[np.ix_(order, order)]), "precomputed", labels=order)
    assert again.edge_list() == tree.edge_list()


def test_refusals():
    with pytest.raises(ValueError, match="rtol"):
        ul.spanning_tree([[0], [1]], rtol=-1)
    with pytest.raises(ValueError, match="read-only"):
        ul.spanning_tree([[0], [1]]).lengths[0] = 5
