import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist, squareform

import ultralink as ul


@given(st.integers(1, 200), st.sampled_from([2, 6, 1000]), st.integers(1, 9), st.integers(0, 2**32))
def test_least_sum_then_first_in_leaf_order(n, levels, k, seed):
    points = np.random.default_rng(seed).integers(levels, size=(n, 3))
    square = squareform(pdist(points, "cityblock"))
    tree = ul.cluster(points, "average", "cityblock")
    clusters, expected = tree.cut(n_clusters=k), []
    for cluster in range(clusters.max() + 1):
        members = tree.leaf_order[clusters[tree.leaf_order] == cluster]
        expected.append(members[square[np.ix_(members, members)].sum(axis=1).argmin()])
    assert tree.medoids(points, "cityblock", n_clusters=k).tolist() == expected
    assert tree.medoids(square / 7, "precomputed", n_clusters=k).tolist() == expected


def test_a_cluster_wider_than_one_block():
    points = np.random.default_rng(0).normal(size=(2500, 40))
    distances, tree = pdist(points), ul.cluster(points)
    expected = [squareform(distances).sum(axis=1).argmin()]
    assert tree.medoids(points, n_clusters=1).tolist() == expected
    assert tree.medoids(distances, "precomputed", n_clusters=1).tolist() == expected


@pytest.mark.parametrize("rtol", [None, 0])
def test_rounding_does_not_let_row_order_decide(rtol):
    angles = np.linspace(0, 2 * np.pi, 150, endpoint=False)
    circle, rng, chosen = (
        np.column_stack([np.cos(angles), np.sin(angles)]),
        np.random.default_rng(0),
        set(),
    )
    for _ in range(8):
        rows = rng.permutation(len(circle))
        chosen.add(rows[ul.cluster(circle[rows], rtol=rtol).medoids(circle[rows], height=1)[0]])
    assert len(chosen) == 1


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "hamming", "jaccard", "chebyshev"])
def test_observations_agree_with_their_matrix(metric):
    points = np.random.default_rng(1).integers(3, size=(120, 12))
    tree = ul.cluster(points, "complete", metric, ties="break")
    from_matrix = tree.medoids(pdist(points, metric), "precomputed", n_clusters=5)
    assert (tree.medoids(points, metric, n_clusters=5) == from_matrix).all()


def test_sums_past_the_largest_float():
    distances = np.array([1.7, 1.0, 1.1]) * 1e308
    assert (
        ul.cluster(distances, metric="precomputed").medoids(distances, "precomputed", n_clusters=1)
        == 2
    )


def test_data_must_match_the_tree():
    frame = pd.DataFrame({"x": [0.0, 1, 3]}, index=list("abc"))
    tree = ul.cluster(frame)
    assert tree.labels[tree.medoids(frame, n_clusters=1)].tolist() == ["b"]
    with pytest.raises(ValueError, match="not in the tree's order"):
        tree.medoids(frame[::-1], n_clusters=1)
    with pytest.raises(ValueError, match="2 rows, but the tree has 3"):
        tree.medoids(frame[:2], n_clusters=1)
    with pytest.raises(TypeError, match="one cut"):
        tree.medoids(frame, height=[1, 2])
