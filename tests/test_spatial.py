"""Single linkage on the k-d tree, against all pairs."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.sparse import coo_array
from scipy.sparse.csgraph import minimum_spanning_tree

import ultralink as ul
from awkward_points import SHAPES

NORMS = ["euclidean", "sqeuclidean", "cityblock", "chebyshev"]


def snapped(lengths, rtol):
    """To the nearest multiple of the largest power of two, in last places, that is within rtol."""
    if rtol == 0:
        return lengths
    step = 1 << int(np.log2(rtol / np.finfo(float).eps))
    return ((lengths.view(np.int64) + step // 2) // step * step).view(float)


def edges_by_all_pairs(points, metric, rtol):
    """For distinct, sorted rows. Each pair's weight is its place in the canonical order."""
    lengths = ul.pdist(points, metric)
    low, high = np.triu_indices(len(points), 1)
    order = np.argsort(snapped(lengths, rtol), kind="stable")
    places = np.arange(1.0, len(order) + 1)
    graph = coo_array((places, (low[order], high[order])), shape=(len(points),) * 2)
    chosen = order[np.sort(minimum_spanning_tree(graph).data).astype(int) - 1]
    return np.stack([low[chosen], high[chosen]], 1), lengths[chosen]


@pytest.mark.parametrize("metric", NORMS)
@pytest.mark.parametrize("shape", SHAPES)
def test_edges_are_the_canonical_ones(shape, metric):
    rng = np.random.default_rng([SHAPES.index(shape), NORMS.index(metric)])
    for d, rtol in zip([1, 2, 2, 3], rng.permutation([0, 0, 1e-10, 0.05]), strict=True):
        points = np.unique(shape(rng, rng.integers(400, 700), d), axis=0)
        edges, lengths = edges_by_all_pairs(points, metric, rtol)
        tree = ul.spanning_tree(points, metric, rtol=rtol)
        np.testing.assert_array_equal(tree.edges, edges)
        np.testing.assert_array_equal(tree.lengths, lengths)


@pytest.mark.parametrize("shape", SHAPES)
def test_larger_sets_give_the_matrix_tree(shape):
    rng = np.random.default_rng(SHAPES.index(shape))
    for n, d, metric in [(3000, 2, "cityblock"), (2000, 3, "chebyshev"), (2000, 6, "euclidean")]:
        points = shape(rng, n, d)
        expected = ul.cluster(ul.pdist(points, metric), metric="precomputed", rtol=0)
        assert ul.cluster(points, metric=metric, rtol=0) == expected


@pytest.mark.parametrize("p", [0.5, 1.5, 3])
@pytest.mark.parametrize("shape", SHAPES)
def test_minkowski_gives_the_matrix_heights(shape, p):
    points = shape(np.random.default_rng(SHAPES.index(shape)), 900, 2)
    expected = ul.cluster(ul.pdist(points, "minkowski", p=p), metric="precomputed")
    tree = ul.cluster(points, metric="minkowski", p=p)
    np.testing.assert_allclose(tree.cophenetic(), expected.cophenetic(), rtol=1e-12)


@pytest.mark.parametrize("shape", SHAPES)
def test_order_and_threads_change_nothing(shape):
    rng = np.random.default_rng(SHAPES.index(shape))
    points = shape(rng, 40_000, 2)
    shuffle = rng.permutation(len(points))
    first = ul.spanning_tree(points, labels=range(len(points)), threads=1)
    second = ul.spanning_tree(points[shuffle], labels=shuffle, threads=3)
    np.testing.assert_array_equal(first.edges, shuffle[second.edges])
    np.testing.assert_array_equal(first.lengths, second.lengths)


DIGEST = """
import hashlib, numpy as np, ultralink as ul
from awkward_points import SHAPES
digest = hashlib.sha256()
for shape in SHAPES:
    rng = np.random.default_rng(1)
    digest.update(ul.spanning_tree(shape(rng, 3000, 3)).edges.tobytes())
    for points in shape(rng, 1500, 3), np.tile(shape(rng, 1000, 3), 7):
        tree = ul.cluster(points, "ward")
        digest.update(tree.parents.tobytes() + tree.heights.tobytes())
print(digest.hexdigest())
"""


def test_instruction_sets_change_nothing():
    def digest(level):
        environment = {**os.environ, "ULTRALINK_SIMD": level}
        command = [sys.executable, "-c", DIGEST]
        return subprocess.check_output(command, env=environment, cwd=Path(__file__).parent)

    assert digest("baseline") == digest("avx2") == digest("best")
