"""Sparse graphs as distances, and sparse observations."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import squareform
from sklearn.neighbors import kneighbors_graph

import ultralink as ul
from near_data import assert_capped, assert_identical
from oracle import METHODS, assert_pairwise_run
from spaces import small_matrices

ON_GRAPHS = st.sampled_from(["single", "complete"])


def thinned(square, seed):
    """The matrix with some pairs at infinity, and a graph of the rest, one or both ways."""
    rng = np.random.default_rng(seed)
    ways = rng.choice(4, size=square.shape, p=[0.2, 0.25, 0.25, 0.3])
    stored = np.triu(ways & 1, 1) | np.triu(ways >> 1, 1).T | np.diag(rng.random(len(square)) < 0.5)
    at = np.nonzero(stored)
    dense = np.where(stored | stored.T | np.eye(len(square), dtype=int), square, np.inf)
    return dense, sparse.coo_array((square[at], at), shape=square.shape)


def random_graph(n, m, seed, lengths):
    rng = np.random.default_rng(seed)
    low = rng.integers(n - 1, size=m)
    high = np.minimum(low + 1 + rng.integers(40, size=m), n - 1)
    low, high = np.unique([low, high], axis=1)
    return sparse.csr_array((lengths(rng, len(low)), (low, high)), shape=(n, n))


@settings(max_examples=200)
@given(small_matrices(14), st.integers(0, 99), ON_GRAPHS)
def test_a_graph_is_its_matrix_with_infinities(square, seed, method):
    dense, graph = thinned(square, seed)
    assert_identical(
        ul.cluster(graph, method, "precomputed"), ul.cluster(dense, method, "precomputed")
    )


@settings(max_examples=150)
@given(small_matrices(9), st.integers(0, 99), ON_GRAPHS)
def test_broken_ties_are_a_valid_run_in_any_order(square, seed, method):
    dense, graph = thinned(square, seed)
    labels, order = np.arange(len(dense)), np.random.default_rng(seed).permutation(len(dense))
    tree = ul.cluster(graph, method, "precomputed", ties="break", labels=labels)
    assert_pairwise_run(dense, method, tree.to_linkage())
    shuffled = graph.tocsr()[order][:, order]
    other = ul.cluster(shuffled, method, "precomputed", ties="break", labels=labels[order])
    assert np.array_equal(order[other.leaf_order], tree.leaf_order)
    assert np.array_equal(other.to_linkage()[:, 2:], tree.to_linkage()[:, 2:])
    capped = ul.cluster(graph, method, "precomputed", ties="break", labels=labels, max_height=2)
    assert_capped(capped, tree, 2)


@pytest.mark.parametrize("method", ["single", "complete"])
def test_refinement_breaks_ties_without_labels_or_units(method):
    graph = random_graph(3000, 60_000, 0, lambda rng, m: rng.integers(1, 5, size=m) * 1.0)
    order = np.random.default_rng(1).permutation(3000)
    tree = ul.cluster(graph, method, "precomputed", ties="break")
    other = ul.cluster(graph[order][:, order] * 0.1, method, "precomputed", ties="break")
    for k in [1400, 2000, 2900]:
        ours, theirs = tree.cut(n_clusters=k)[order], other.cut(n_clusters=k)
        assert len(set(zip(ours, theirs, strict=True))) == k


@pytest.mark.parametrize(
    "lengths",
    [
        lambda rng, m: rng.random(m),
        lambda rng, m: np.ones(m),
        lambda rng, m: rng.poisson(2, m) + 1.0,
    ],
)
def test_many_edges(lengths):
    graph = random_graph(20_000, 400_000, 2, lengths)
    heights = ul.cluster(graph, "single", "precomputed").to_linkage()[:, 2]
    assert np.array_equal(heights, np.sort(minimum_spanning_tree(graph).data))
    corner = graph[:900, :900]
    dense = corner.toarray() + corner.toarray().T
    dense[(dense == 0) & ~np.eye(900, dtype=bool)] = np.inf
    assert ul.cluster(corner, "complete", "precomputed") == ul.cluster(
        dense, "complete", "precomputed"
    )


@pytest.mark.parametrize("form", ["csr", "csc", "coo", "lil", "dok"])
@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int64])
def test_stored_zeros_and_one_way_edges_count(form, dtype):
    graph = sparse.coo_matrix(([0, 2], ([0, 2], [1, 1])), shape=(4, 4), dtype=dtype).asformat(form)
    tree = ul.cluster(graph, "single", "precomputed")
    assert tree.cophenetic().tolist() == [0, 2, np.inf, 2, np.inf, np.inf]
    assert tree.rtol == (1e-6 if dtype == np.float32 else 1e-10)
    assert ul.cluster(graph, "complete", "precomputed").cophenetic()[1] == np.inf


def test_a_nearest_neighbour_graph_is_left_as_it_is():
    points = np.random.default_rng(0).normal(size=(300, 20)) + 5
    graph = kneighbors_graph(points, 40, mode="distance")
    before = graph.indices.copy(), graph.data.copy()
    tree = ul.cluster(graph, "single", "precomputed")
    assert np.allclose(tree.cophenetic(), ul.cluster(points).cophenetic())
    assert np.array_equal(before, (graph.indices, graph.data))


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ({(0, 1): 1, (1, 0): 9, (1, 2): 4, (2, 1): 5}, r"\(0, 1\) is 1.0, but 9.0 at \(1, 0\)"),
        ({(0, 1): 1, (1, 0): np.inf}, "not symmetric"),
        ({(2, 1): np.nan}, r"\(2, 1\) is NaN"),
        ({(0, 1): 1, (1, 2): -0.5}, r"\(1, 2\) is -0.5.*negative"),
        ({(1, 1): 1, (1, 2): 0.5}, r"\(1, 1\) is 1.0.*similarities"),
    ],
)
def test_flawed_graphs(entries, message):
    graph = sparse.coo_array((list(entries.values()), np.transpose(list(entries))), shape=(3, 3))
    with pytest.raises(ValueError, match=message):
        ul.cluster(graph, "single", "precomputed")


def test_rounding_in_a_graph_is_forgiven_symmetrically():
    graph = sparse.coo_array(([-2e-16, 1, 1 + 2e-16], ([0, 1, 2], [1, 2, 1])), shape=(3, 3))
    for stored in graph, graph.T:
        assert ul.cluster(stored, "single", "precomputed").cophenetic().tolist() == [0, 1, 1]


def test_refusals():
    graph = sparse.csr_array(np.array([[0, 1.0], [1, 0]]))
    for method in set(METHODS) - {"single", "complete"}:
        with pytest.raises(ValueError, match=f"{method} linkage.*sparse graph"):
            ul.cluster(graph, method, "precomputed")
    with pytest.raises(ValueError, match=r'metric="precomputed".*metric="euclidean"'):
        ul.cluster(graph)
    with pytest.raises(ValueError, match="must be square"):
        ul.cluster(graph[:1], metric="precomputed")
    with pytest.raises(ValueError, match="cosine, euclidean, jaccard"):
        ul.cluster(graph, metric="cityblock")
    with pytest.raises(TypeError, match="real numbers"):
        ul.cluster(graph * 1j, metric="precomputed")
    with pytest.raises(ValueError, match="row 1 is all zeros"):
        ul.cluster(sparse.csr_array(([1.0, 0.0], [0, 1], [0, 1, 2])), metric="cosine")
    with pytest.raises(ValueError, match="row 0, column 1 holds NaN"):
        ul.cluster(graph * np.nan, metric="jaccard")
    with pytest.raises(ValueError, match="rescale"):
        ul.cluster(graph * 1e200, metric="euclidean")
    graph.indices[0] = 7
    with pytest.raises(ValueError, match="damaged"):
        ul.cluster(graph, metric="precomputed")


def documents(n, d, seed):
    """Counts of common and rare words, with copies, multiples and near-copies."""
    rng = np.random.default_rng(seed)
    counts = rng.poisson(2 / np.arange(1, d + 1), size=(n, d)) * rng.choice([1, 1, 1, -1], size=d)
    counts[:, 0] += 1
    counts[n // 2 :] = counts[rng.integers(n, size=n - n // 2)] * rng.integers(
        1, 3, (n - n // 2, 1)
    )
    counts[rng.integers(n, size=n // 4), 1 + rng.integers(d - 1, size=n // 4)] += 1
    return counts


@pytest.mark.parametrize("ties", ["merge", "break"])
@pytest.mark.parametrize("metric", ["cosine", "euclidean", "jaccard"])
def test_sparse_observations_give_the_dense_tree(metric, ties):
    for n in [1, 2, 40, 500]:
        counts = documents(n, 70, n)
        for method in METHODS if metric == "euclidean" and n < 500 else METHODS[:3]:
            if method in METHODS[5:] and ties == "break":
                continue
            tree = ul.cluster(sparse.csr_array(counts), method, metric, ties=ties)
            dense = ul.cluster(counts, method, metric, ties=ties)
            assert np.allclose(tree.cophenetic(), dense.cophenetic(), rtol=1e-9, atol=1e-14)
            if metric == "jaccard":
                assert_identical(tree, dense)


@pytest.mark.parametrize(
    ("metric", "cap"), [("cosine", 0.03), ("euclidean", 1.2), ("jaccard", 0.2)]
)
def test_sparse_observations_in_any_order_and_capped(metric, cap):
    rng = np.random.default_rng(0)
    rows = sparse.csr_array(documents(1600, 300, 0) * (1 + rng.random(300)))
    order = rng.permutation(1600)
    tree, shuffled = ul.cluster(rows, "average", metric), ul.cluster(rows[order], "average", metric)
    assert np.array_equal(
        squareform(tree.cophenetic())[order][:, order], squareform(shuffled.cophenetic())
    )
    assert_capped(ul.cluster(rows, "average", metric, max_height=cap), tree, cap)


def test_sparse_observations_stay_sparse_and_keep_their_digits():
    columns = np.array([5, 5, 2**39, 7])
    rows = sparse.csr_array(([1e9, 1e9, 1.0, 3.0], columns, [0, 1, 3, 4]), shape=(3, 2**40))
    assert ul.cluster(rows, metric="euclidean").heights[3] == 1
    assert ul.cluster(rows * 1e200, metric="cosine").heights[3] == pytest.approx(5e-19, abs=0)
    assert ul.cluster_many([rows, rows], metric="jaccard")[1].cophenetic().tolist() == [0.5, 1, 1]


@pytest.mark.parametrize(("metric", "cap"), [("cosine", 0.2), ("euclidean", 2), ("jaccard", 0.34)])
def test_near_pairs_of_rows_with_rare_columns(metric, cap):
    rng = np.random.default_rng(0)
    words = (20_000 ** rng.random((600, 12))).astype(int)[rng.integers(600, size=2400)]
    words[rng.random(words.shape) < 0.06] += 1
    counts = rng.choice([1, 1, 1, 1, 1, 1, 2, 0], size=words.shape) * 1.0
    counts[:20, 1:], counts[:, 0] = 0, 1
    rows = sparse.csr_array((counts.ravel(), (np.repeat(np.arange(2400), 12), words.ravel())))
    for method in ["single", "complete"]:
        capped = ul.cluster(rows, method, metric, ties="break", max_height=cap)
        assert_capped(capped, ul.cluster(rows, method, metric, ties="break"), cap)
        assert capped.cut(height=cap).max() < 2300
    old = ul.cluster(rows[:1200], metric=metric, max_height=cap)
    assert_identical(ul.extend(old, rows, metric), ul.cluster(rows, metric=metric, max_height=cap))


@pytest.mark.parametrize("metric", ["cosine", "euclidean", "jaccard"])
def test_pdist_and_spanning_tree_of_sparse_rows(metric):
    counts = documents(300, 50, 0)
    rows = sparse.csc_matrix(counts)
    assert np.allclose(ul.pdist(rows, metric), ul.pdist(counts, metric), rtol=1e-12, atol=1e-15)
    assert np.allclose(
        ul.spanning_tree(rows, metric).lengths, ul.spanning_tree(counts, metric).lengths
    )


@pytest.mark.parametrize("method", ["single", "complete"])
def test_a_graph_stored_in_any_triangle(method):
    upper = random_graph(3000, 60_000, 0, lambda rng, m: rng.integers(1, 50, size=m) * 1.0)
    tree = ul.cluster(upper, method, "precomputed", ties="break")
    for graph in upper.T, upper + upper.T:
        assert_identical(ul.cluster(graph, method, "precomputed", ties="break"), tree)
