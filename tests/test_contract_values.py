"""Worked values, through every entry point that can give them."""

import itertools
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

import ultralink as ul
from entries import BUILDERS
from oracle import METHODS

# Example 3 of Carlsson and Mémoli: the shortest paths round a cycle of five points.
CYCLE = squareform([1.0, 2, 5, 5, 3, 6, 6, 3, 7, 4])


@pytest.fixture(params=BUILDERS)
def build(request):
    def build(data, method="single", metric="euclidean", ties="merge"):
        return BUILDERS[request.param](data, method, metric, ties=ties)

    return build


def line(*points):
    return np.array(points, dtype=float)[:, None]


def merges(tree):
    return tree.heights[tree.n_leaves :].tolist()


def count(tree, **cut):
    return tree.cut(**cut).max() + 1


@pytest.mark.parametrize("method", METHODS)
def test_evenly_spaced_points_are_one_node(build, method):
    tree = build(line(0, 1, 2, 3), method)
    assert (merges(tree), count(tree, n_clusters=2)) == ([1], 1)
    assert merges(build(line(0.1, 0.2, 0.3), method)) == [pytest.approx(0.1)]


@pytest.mark.parametrize("ties", ["merge", "break"])
def test_rounding_does_not_lift_a_merge_past_its_cut(build, ties):
    assert count(build(np.full(45, 0.1), "average", "precomputed", ties), height=0.1) == 1
    seven_of_ten = [[1] * 9 + [0], [0, 0] + [1] * 8]
    assert count(build(seven_of_ten, "single", "jaccard", ties), height=0.3) == 1
    assert count(build([1 - 0.7], "single", "precomputed", ties), height=0.3) == 1


def test_cuts(build):
    assert count(build(line(0, 0, 0, 5)), n_clusters=3) == 2
    tree = build(line(0, 1, 3, 7))
    columns = [tree.cut(n_clusters=2), tree.cut(n_clusters=4)]
    assert_array_equal(tree.cut(n_clusters=[2, 4]).T, columns)
    assert [column.max() for column in columns] == [1, 3]


@pytest.mark.parametrize("ties", ["merge", "break"])
def test_each_linkage(build, ties):
    for method, heights in {
        "single": [2, 5, 13],
        "complete": [2, 7, 20],
        "average": [2, 6, 17],
        "centroid": [2, 6, 17],
        "weighted": [2, 6, 16],
        "median": [2, 6, 16],
        "ward": [2, 6.9282, 20.8207],
    }.items():
        assert_allclose(merges(build(line(0, 2, 7, 20), method, ties=ties)), heights, atol=5e-5)


def test_inversions_merge_at_the_height_reached(build):
    ring = [p for p in itertools.product(range(-2, 3), repeat=2) if max(map(abs, p)) in (0, 2)]
    assert merges(build(ring, "ward")) == [1]
    tree = build([3, 5, 2, 4, 5, 3], "hausdorff", "precomputed")
    assert tree.cophenetic().tolist() == [4, 4, 2, 4, 4, 4]


def test_a_negative_of_rounding_size_is_zero(build):
    tree = build([-2e-16, 1, 1], "average", "precomputed")
    assert (merges(tree), count(tree, height=0)) == ([0, 1], 2)


def test_extreme_coordinates(build):
    for scale in 1e200, 1e-200:
        assert_allclose(merges(build(line(0, 1, 3) * scale)), [scale, 2 * scale], rtol=1e-14)
    points = line(0, 1, 3, 7, 20)
    assert_allclose(merges(build(points + 1e15, "ward")), merges(build(points, "ward")), rtol=1e-12)


@pytest.mark.parametrize("ties", ["merge", "break"])
def test_many_identical_rows_plot_in_scipy(build, ties):
    matrix = build(np.ones((1500, 2)), "average", ties=ties).to_linkage()
    assert len(hierarchy.dendrogram(matrix, no_plot=True)["leaves"]) == 1500


@pytest.mark.parametrize(
    ("method", "clusters"),
    [
        ("complete", {"12": 1, "1234": 3, "12345": 7}),
        ("hausdorff", {"12": 1, "1234": 3, "12345": 7}),
        ("single", {"12": 1, "123": 2, "1234": 3, "12345": 4}),
        ("average", {"12": 1, "123": 2.5, "45": 4, "12345": 16 / 3}),
        ("weighted", {"12": 1, "123": 2.5, "45": 4, "12345": 5.25}),
    ],
)
def test_the_papers_cycle_in_any_order(build, method, clusters):
    for order in map(np.array, list(itertools.permutations(range(5)))[::17]):
        tree = build(CYCLE[np.ix_(order, order)], method, "precomputed")
        found = {
            "".join(map(str, sorted(order[tree.leaves(node)] + 1))): tree.heights[node]
            for node in range(5, len(tree.heights))
        }
        assert found == pytest.approx(clusters)


def test_a_tree_a_million_deep(tmp_path):
    n = 10**6
    tree = ul.cluster(np.arange(n, dtype=float)[:, None] ** 2)
    assert len(tree.parents) == 2 * n - 1
    tree.save(tmp_path / "tree")
    assert tree == ul.Dendrogram.load(tmp_path / "tree") == pickle.loads(pickle.dumps(tree))
    assert tree == ul.Dendrogram.from_linkage(tree.to_linkage())
    assert ul.cophenetic_distance(tree, ul.Dendrogram.from_newick(tree.to_newick())) == 0
    assert float(ul.gromov_hausdorff(tree, tree)) == 0
    assert tree.plot().has_data()


def test_the_optimal_leaf_order_beats_scipys():
    distances = np.array([9.0, 8, 7, 6, 4, 5])
    tree = ul.cluster(distances, metric="precomputed")
    for order in (
        hierarchy.leaves_list(ul.linkage(distances, optimal_ordering=True)),
        tree.with_optimal_leaf_order(distances, "precomputed").leaf_order,
    ):
        assert squareform(distances)[order[:-1], order[1:]].sum() == 17


def test_awkward_labels_survive_newick():
    labels = ["a b", "c:d", "e'f", "007"]
    tree = ul.cluster(line(0, 1, 3, 7), labels=labels)
    again = ul.Dendrogram.from_newick(tree.to_newick())
    assert (sorted(again.labels), again) == (sorted(labels), tree)
