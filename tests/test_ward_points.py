"""Ward, centroid and median linkage of observations, against the matrix path and exact sums."""

from fractions import Fraction

import numpy as np
import pytest
from scipy.cluster.hierarchy import cophenet, linkage

import ultralink as ul
from awkward_points import SHAPES, gaussian, lattice

METHODS = ["ward", "centroid", "median"]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("shape", SHAPES)
def test_gives_the_matrix_tree(shape, method):
    rng = np.random.default_rng([SHAPES.index(shape), METHODS.index(method)])
    for d in 1, 2, 3, 18:
        points = shape(rng, rng.integers(400 if d <= 3 else 720, 800), min(d, 3))
        if d > 3:
            points = np.tile(points, d // 3)
        expected = ul.cluster(ul.pdist(points), method, "precomputed")
        tree = ul.cluster(points, method)
        np.testing.assert_allclose(tree.cophenetic(), expected.cophenetic(), rtol=1e-8)


@pytest.mark.parametrize("d", [2, 5, 13, 70])
def test_ward_is_scipys(d):
    points = gaussian(np.random.default_rng(d), 1200, d)
    tree = ul.cluster(points, "ward")
    np.testing.assert_allclose(tree.cophenetic(), cophenet(linkage(points, "ward")), rtol=1e-10)


@pytest.mark.parametrize("ties", ["merge", "break"])
@pytest.mark.parametrize("shape", SHAPES)
def test_order_and_threads_change_nothing(shape, ties):
    rng = np.random.default_rng(SHAPES.index(shape))
    points = shape(rng, 5000, 2)
    shuffle = rng.permutation(len(points))
    first = ul.cluster(points, "ward", ties=ties, labels=range(len(points)), threads=1)
    second = ul.cluster(points[shuffle], "ward", ties=ties, labels=shuffle, threads=3)
    assert first.to_newick() == second.to_newick()


@pytest.mark.parametrize("ties", ["merge", "break"])
@pytest.mark.parametrize("method", METHODS)
def test_an_offset_changes_nothing(method, ties):
    points = np.random.default_rng(0).integers(200, size=(2000, 2)) * 1.0
    near, far = (ul.cluster(points + offset, method, ties=ties) for offset in (0, 1e15))
    np.testing.assert_allclose(far.cophenetic(), near.cophenetic(), rtol=1e-12)


def test_two_far_groups_both_keep_their_precision():
    group = np.random.default_rng(1).integers(500, size=(700, 3)) * 1.0
    both = ul.cluster(np.concatenate([group + 1e15, group - 1e15]), "ward")
    i, j = np.triu_indices(len(group), 1)
    expected = ul.cluster(group, "ward").cophenetic()
    for start in 0, len(group):
        np.testing.assert_allclose(both.cophenetic(i + start, j + start), expected, rtol=1e-12)


def test_broken_ties_add_up_to_the_sum_of_squares():
    points = lattice(np.random.default_rng(2), 3000, 3)
    heights = ul.cluster(points, "ward", ties="break").to_linkage()[:, 2]
    sums = points.sum(axis=0).astype(int)
    total = int((points**2).sum()) - Fraction(int(sums @ sums), len(points))
    assert (heights**2).sum() / 2 == pytest.approx(float(total), rel=1e-10)


def test_a_ring_that_closes_on_its_centre_is_one_node():
    """The ring's centroid falls on the centre, so the linkage drops to 0 after a multiway merge."""
    side = range(-100, 101)
    ring = [(x, y) for x in side for y in side if 100 in (abs(x), abs(y))]
    tree = ul.cluster(np.array([*ring, (0, 0)]) * 0.1, "ward")
    assert tree.heights[tree.n_leaves :] == pytest.approx([0.1])
