from itertools import chain, permutations, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist, squareform

import ultralink as ul
from ultralink import Dendrogram


def cost(order, square):
    order = np.asarray(order)
    return square[order[..., :-1], order[..., 1:]].sum(axis=-1)


def all_orders(tree, node):
    if node < tree.n_leaves:
        return [(node,)]
    parts = [all_orders(tree, child) for child in tree.children(node)]
    return [tuple(chain(*pick)) for turn in permutations(parts) for pick in product(*turn)]


def least_cost(tree, square):
    """The recurrence in its plainest form, on whole matrices."""

    def min_plus(a, b):
        return (a[:, :, None] + b).min(axis=1)

    best = {leaf: np.zeros((1, 1)) for leaf in range(tree.n_leaves)}
    for node in range(tree.n_leaves, len(tree.parents)):
        children, leaves = tree.children(node), tree.leaves(node)
        best[node] = table = np.full((len(leaves), len(leaves)), np.inf)
        for turn in permutations(children):
            path = best[turn[0]]
            for i in range(1, len(turn)):
                step = square[np.ix_(tree.leaves(turn[i - 1]), tree.leaves(turn[i]))]
                path = min_plus(min_plus(path, step), best[turn[i]])
            ends = np.ix_(*(np.isin(leaves, tree.leaves(turn[k])) for k in (0, -1)))
            table[ends] = np.minimum(table[ends], path)
    return best[len(tree.parents) - 1].min()


def test_worked_value():
    distances = [9, 8, 7, 6, 4, 5]
    tree = ul.cluster(distances, metric="precomputed")
    ordered = tree.with_optimal_leaf_order(distances, "precomputed")
    assert cost(ordered.leaf_order, squareform(distances)) == 17


@settings(max_examples=150)
@given(st.integers(1, 7), st.sampled_from([2, 4, 9, 1000]), st.integers(0, 2**32))
def test_optimal_by_brute_force(n, levels, seed):
    rng = np.random.default_rng(seed)
    shape, distances = (
        rng.integers(levels, size=n * (n - 1) // 2),
        rng.integers(20, size=n * (n - 1) // 2),
    )
    tree = ul.cluster(shape, "complete", "precomputed")
    ordered, square = tree.with_optimal_leaf_order(distances, "precomputed"), squareform(distances)
    orders = all_orders(tree, len(tree.parents) - 1)
    assert tuple(ordered.leaf_order) in orders
    assert cost(ordered.leaf_order, square) == cost(orders, square).min()
    assert (ordered.parents == tree.parents).all()
    assert ordered == tree


@pytest.mark.parametrize(("method", "digits"), [("single", 9), ("ward", 9), ("ward", 2)])
def test_optimal_on_larger_trees(method, digits):
    points = np.random.default_rng(5).random((230, 3))
    matrix = hierarchy.linkage(points, method)
    matrix[:, 2] = matrix[:, 2].round(digits)
    tree, square = Dendrogram.from_linkage(matrix), squareform(pdist(points))
    ordered = tree.with_optimal_leaf_order(square, "precomputed")
    assert cost(ordered.leaf_order, square) == pytest.approx(least_cost(tree, square), rel=1e-12)
    assert (tree.with_optimal_leaf_order(points, threads=1).leaf_order == ordered.leaf_order).all()


def test_a_wide_node_follows_its_chain():
    points = np.random.default_rng(0).permutation(200)[:, None]
    tree = ul.cluster(points)
    assert len(tree.parents) == 201
    assert (abs(np.diff(points[tree.with_optimal_leaf_order(points).leaf_order, 0])) == 1).all()


def test_equal_costs_are_decided_without_row_order():
    rng = np.random.default_rng(1)
    points, rows = rng.integers(9, size=(90, 2)), rng.permutation(90)
    a, b = (
        ul.cluster(points[r], "complete", labels=r).with_optimal_leaf_order(points[r])
        for r in (np.arange(90), rows)
    )
    assert a.to_newick() == b.to_newick()


@pytest.mark.parametrize("scale", [1e-300, 1e307])
def test_extreme_and_infinite_distances(scale):
    square = squareform(pdist(np.array([[0], [7], [3], [1], [12], [9], [10]])))
    square[:4, 4:] = square[4:, :4] = np.inf
    tree = ul.cluster(square * scale, metric="precomputed")
    order = tree.with_optimal_leaf_order(square * scale, "precomputed").leaf_order
    assert np.sort(square[order[:-1], order[1:]]).tolist() == [1, 1, 2, 2, 4, np.inf]


def test_scipys_conventions():
    distances = pdist(np.random.default_rng(2).random((40, 2)))
    tree = ul.cluster(distances, "centroid", "precomputed", ties="break")
    theirs = hierarchy.linkage(distances, "centroid")
    assert not hierarchy.is_monotonic(theirs)
    np.testing.assert_allclose(tree._tree.scipy_linkage(False), theirs)
    ordered = tree.with_optimal_leaf_order(distances, "precomputed")
    matrix = ordered._tree.scipy_linkage(True)
    assert matrix[-1, 0] < matrix[-1, 1]
    assert hierarchy.leaves_list(matrix).tolist() in (
        ordered.leaf_order.tolist(),
        ordered.leaf_order[::-1].tolist(),
    )
    np.testing.assert_allclose(matrix[:, 2:], theirs[:, 2:])


def test_data_of_another_size_is_refused():
    with pytest.raises(ValueError, match="3 rows, but the tree has 2 leaves"):
        Dendrogram.from_ultrametric([1]).with_optimal_leaf_order([1, 2, 3], "precomputed")
