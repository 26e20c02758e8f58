import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist, squareform

import ultralink as ul
from ultralink import Dendrogram

INF = np.inf


def line(*points, method="single", **options):
    distances = pdist(np.array(points, dtype=float)[:, None], "cityblock")
    return ul.cluster(distances, method, "precomputed", **options)


def partition(numbers):
    return {frozenset(np.flatnonzero(numbers == number)) for number in set(numbers)}


@st.composite
def linkages(draw, most=70):
    """SciPy's trees of points that are mostly on a small lattice."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    points = rng.integers(
        draw(st.sampled_from([2, 4, 9, 10**6])), size=(draw(st.integers(2, most)), 2)
    )
    return hierarchy.linkage(
        pdist(points, "cityblock"), draw(st.sampled_from(["single", "complete"]))
    )


def caterpillar(n):
    rows = np.arange(n - 1)
    return np.column_stack([rows + 1, np.where(rows, rows + n - 1, 0), rows + 1.0, rows + 2])


@given(linkages(), st.sampled_from(["merge", "break"]))
def test_arrays_describe_the_same_tree_as_scipys(matrix, ties):
    tree = Dendrogram.from_linkage(matrix, ties=ties)
    n, root = tree.n_leaves, len(tree.parents) - 1
    assert (tree.parents[:-1] > np.arange(root)).all()
    assert tree.parents[root] == root
    assert (np.diff(tree.heights) >= 0).all()
    assert (np.bincount(tree.parents[:-1], tree.sizes[:-1])[n:] == tree.sizes[n:]).all()
    assert (tree.leaves(root) == tree.leaf_order).all()
    for node in range(n, root + 1):
        below = np.concatenate([tree.leaves(child) for child in tree.children(node)])
        assert (below == tree.leaves(node)).all()
    if ties == "merge":
        assert (tree.heights[tree.parents[n:-1]] > tree.heights[n:-1]).all()
    else:
        assert (np.sort(tree.to_linkage()[:, :2]) == matrix[:, :2]).all()

    ultrametric = hierarchy.cophenet(matrix)
    assert (tree.cophenetic() == ultrametric).all()
    assert (tree.cophenetic(*np.ogrid[:n, :n]) == squareform(ultrametric)).all()
    exported = tree.to_linkage()
    assert hierarchy.is_valid_linkage(exported)
    assert (hierarchy.cophenet(exported) == ultrametric).all()
    assert (hierarchy.leaves_list(exported) == tree.leaf_order).all()
    assert Dendrogram.from_ultrametric(ultrametric) == tree


@settings(max_examples=40)
@given(linkages(30))
def test_cuts_are_the_levels_of_the_ultrametric(matrix):
    tree, n = Dendrogram.from_linkage(matrix), len(matrix) + 1
    heights = np.unique([0, *matrix[:, 2]])
    levels = tree.cut(height=heights)
    for height, level in zip(heights, levels.T, strict=True):
        assert partition(level) == partition(hierarchy.fcluster(matrix, height, "distance"))
        assert set(np.diff(level[tree.leaf_order], prepend=0)) <= {0, 1}
    for k in range(1, n + 2):
        finest = next(level for level in levels.T if level.max() < k)
        assert (tree.cut(n_clusters=k) == finest).all()
    binary = Dendrogram.from_linkage(matrix, ties="break")
    assert (binary.cut(n_clusters=range(1, n + 1)).max(axis=0) == np.arange(n)).all()


@given(linkages(), st.randoms(use_true_random=False))
def test_names_survive_a_shuffle(matrix, random):
    square = squareform(hierarchy.cophenet(matrix))
    n = len(square)
    rows = np.array(random.sample(range(n), n))
    labels = np.array([f"s{i}" for i in range(n)])
    shuffled = square[np.ix_(rows, rows)]
    a = Dendrogram.from_ultrametric(square, labels=labels)
    b = Dendrogram.from_ultrametric(shuffled, labels=labels[rows])
    assert a == b
    assert a.to_newick() == b.to_newick()
    assert (a.leaf_order == rows[b.leaf_order]).all()
    assert (a.cut(height=[0, 1, 3])[rows] == b.cut(height=[0, 1, 3])).all()
    assert (b.parents == np.concatenate([a.parents[rows], a.parents[n:]])).all()
    # Without labels, and in other units, only leaves of equal standing can swap.
    bare = Dendrogram.from_ultrametric(shuffled / 1748)
    assert (bare.parents[n:] == a.parents[n:]).all()
    assert (bare.parents[bare.leaf_order] == a.parents[a.leaf_order]).all()


@given(linkages(12), linkages(12))
def test_equality_is_that_of_the_ultrametrics(first, second):
    a, b = Dendrogram.from_linkage(first), Dendrogram.from_linkage(second, ties="break")
    assert (a == b) == np.array_equal(a.cophenetic(), b.cophenetic())
    for rows in np.roll(np.arange(a.n_leaves), 1), np.r_[1, 0, 2 : a.n_leaves]:
        square = squareform(a.cophenetic())
        moved = square[np.ix_(rows, rows)]
        assert (a == Dendrogram.from_ultrametric(moved)) == np.array_equal(square, moved)
        assert a == Dendrogram.from_ultrametric(moved, labels=rows)


@pytest.mark.parametrize("ties", ["merge", "break"])
def test_a_change_of_units_keeps_the_names(ties):
    points = np.random.default_rng(0).integers(40, size=(300, 2))
    a, b = (ul.cluster(points * unit, "single", "cityblock", ties=ties) for unit in (1, 0.1))
    assert (a.leaf_order == b.leaf_order).all()


def test_equality_looks_at_labels():
    tree = line(0, 1, 3, labels=list("abc"))
    assert tree == line(3, 1, 0, labels=list("cba"))
    assert hash(tree) == hash(line(3, 1, 0, labels=list("cba")))
    assert tree != line(3, 1, 0, labels=list("abc"))
    assert tree != line(0, 1, 3, labels=list("abd"))
    assert tree != line(0, 1, 3)
    assert tree != "a tree"


def test_worked_cuts():
    assert line(0, 1, 2, 3).cut(n_clusters=2).tolist() == [0, 0, 0, 0]
    assert line(0, 0, 0, 5).cut(n_clusters=3).tolist() == [1, 1, 1, 0]
    assert line(0, 1, 3, 7).cut(n_clusters=[2, 4]).T.tolist() == [[1, 1, 1, 0], [2, 3, 1, 0]]
    assert line(0.1, 0.2, 0.3).parents.tolist() == [3, 3, 3, 3]
    assert len(line(0.1, 0.2, 0.3, rtol=0).parents) == 5
    assert ul.cluster([1 - 0.7], metric="precomputed").cut(height=0.3).tolist() == [0, 0]
    # The two pairs tie, although one is a rounding error higher.
    assert line(0.1, 0.2, 5.1, 5.2).cut(n_clusters=3).max() == 1
    assert line(0, 1, 3).cut(height=[]).shape == (3, 0)


def test_near_ties_do_not_chain_up_a_staircase():
    gaps = 1 + 0.004 * np.arange(50)
    tree = line(0, *np.cumsum(gaps), rtol=0.01)
    heights = tree.cophenetic(np.arange(50), np.arange(1, 51))
    assert (heights <= gaps + 1e-12).all()
    assert (gaps <= heights * 1.01 + 1e-12).all()
    assert len(set(heights)) < 20


def test_a_subtree_does_not_depend_on_the_rest():
    points = np.cumsum([0, 1.006, 1.012, 1.018])
    alone, together = line(*points, rtol=0.01), line(*points, 64, 65, rtol=0.01)
    assert (alone.cophenetic() == together.cophenetic(*np.triu_indices(4, 1))).all()


@pytest.mark.parametrize("ties", ["merge", "break"])
def test_inversions_and_unsorted_rows_are_imported(ties):
    matrix = [[0, 1, 4, 2], [2, 5, 3, 3], [3, 4, 1, 2], [6, 7, 9, 5]]
    tree = Dendrogram.from_linkage(matrix, ties=ties)
    assert tree.cophenetic().tolist() == [4, 4, 9, 9, 4, 9, 9, 9, 9, 1]
    assert tree.heights[5:].tolist() == ([1, 4, 9] if ties == "merge" else [1, 4, 4, 9])


@pytest.mark.parametrize("ties", ["merge", "break"])
def test_parts_join_at_infinity(ties):
    distances = [1, INF, INF, INF, INF, INF]
    tree = ul.cluster(distances, metric="precomputed", ties=ties)
    assert tree.cophenetic().tolist() == distances
    assert tree.cut(n_clusters=3).tolist() == tree.cut(height=1e308).tolist() == [2, 2, 0, 1]
    assert tree.cut(height=INF).max() == 0
    assert Dendrogram.from_linkage(tree.to_linkage(), ties=ties) == tree
    with pytest.raises(ValueError, match="disconnected parts: 3"):
        tree.cut(n_clusters=2)
    with pytest.raises(ValueError, match="finite root"):
        tree.to_newick()


def test_a_capped_tree_refuses_higher_cuts():
    tree = line(0, 1, 3, 7, max_height=2)
    assert tree.cut(height=2).tolist() == [1, 1, 1, 0]
    with pytest.raises(ValueError, match="max_height=2"):
        tree.cut(height=[1, 2.5])
    with pytest.raises(ValueError, match="max_height=2"):
        tree.cut(n_clusters=1)


def test_one_leaf():
    tree = Dendrogram.from_linkage(np.empty((0, 4)))
    assert tree.cut(n_clusters=1).tolist() == tree.cut(height=0).tolist() == [0]
    assert tree.to_linkage().shape == (0, 4)
    assert tree.cophenetic().size == tree.cophenetic(0, 0) == 0
    assert Dendrogram.from_ultrametric([[0]]) == pickle.loads(pickle.dumps(tree))
    assert repr(tree) == "<Dendrogram: 1 leaf, 0 merges, height 0, imported, ties='merge'>"


def test_a_wide_node_expands_balanced():
    tree = Dendrogram.from_ultrametric(np.zeros((1500, 1500)))
    assert len(hierarchy.dendrogram(tree.to_linkage(), no_plot=True)["leaves"]) == 1500


def test_depth_costs_no_stack():
    n = 300_000
    tree = Dendrogram.from_linkage(caterpillar(n))
    assert pickle.loads(pickle.dumps(tree)) == Dendrogram.from_newick(tree.to_newick()) == tree
    first, second = np.random.default_rng(0).integers(n, size=(2, 50_000))
    expected = np.where(first == second, 0, np.maximum(first, second))
    assert (tree.cophenetic(first, second) == expected).all()


def test_deep_twins_are_ordered_by_shape_before_label():
    def chain(names, lowest):
        text = f"({names[0]}:{lowest},{names[1]}:{lowest}):{5 - lowest}"
        return (
            "(" * (len(names) - 2)
            + text
            + "".join(f",{x}:{h}):1" for h, x in enumerate(names[2:], 5))
        )

    a, b = ([f"{letter}{i}" for i in range(20_000)] for letter in "ab")
    tree = Dendrogram.from_newick(f"({chain(a, 2)},{chain(b, 1)});")
    assert tree.labels[tree.leaf_order[0]] == "b19999"


def test_immutable_and_picklable():
    tree = line(0, 1, 3, method="average", ties="break", rtol=1e-3, labels=[("a", 1), 2, "c"])
    for twin in pickle.loads(pickle.dumps(tree)), copy.deepcopy(tree):
        assert twin == tree
        assert (twin.method, twin.ties, twin.rtol, twin.max_height) == (
            "average",
            "break",
            1e-3,
            None,
        )
        for array in twin.parents, twin.heights, twin.sizes, twin.leaf_order, twin.labels:
            assert not array.flags.writeable
    with pytest.raises(AttributeError, match="immutable"):
        tree.heights = None
    with pytest.raises(AttributeError, match="immutable"):
        del tree.labels


@pytest.mark.parametrize(
    "labels",
    [
        ["b", "a", "é", "a\0"],
        [3, -1, 2**70, 0],
        [2.5, "x", (1, "a"), None],
        ["\ud800", "a", b"a", True],
        pd.Index([7, 5, 9, 1]),
        pd.Index(["d", "c", "a", "b"]),
        pd.date_range("2020", periods=4, tz="UTC"),
        pd.MultiIndex.from_product([["b", "a"], [2, 1]]),
    ],
)
def test_labels_keep_their_values_and_fix_the_order(labels):
    flat = np.ones(6)
    tree = Dendrogram.from_ultrametric(flat, labels=labels)
    backwards = Dendrogram.from_ultrametric(flat, labels=labels[::-1])
    assert [(type(x), x) for x in tree.labels.tolist()] == [(type(x), x) for x in labels]
    assert (tree.leaf_order == 3 - backwards.leaf_order).all()
    assert tree == backwards


@given(st.sets(st.text("ab\0é😀", max_size=3), min_size=1), st.integers(0, 30))
def test_text_labels_sort_as_in_python(endings, prefix):
    labels = ["x" * prefix + ending for ending in sorted(endings, key=lambda text: text[::-1])]
    tree = Dendrogram.from_ultrametric(1 - np.eye(len(labels)), labels=labels)
    assert tree.labels[tree.leaf_order].tolist() == sorted(labels)


@pytest.mark.parametrize(
    ("labels", "error", "message"),
    [
        (["a", "b"], ValueError, "2 labels for 3 rows"),
        (["a", "b", "a"], ValueError, "duplicate label 'a' in rows 0 and 2"),
        (np.array([4, 4, 1]), ValueError, "duplicate label 4 in rows 0 and 1"),
        (np.array([1, np.nan, 2]), ValueError, "row 1 is missing"),
        (["a", "b", pd.NA], ValueError, "row 2 is missing"),
        ([[1], [2], [3]], TypeError, "row 0 is not hashable"),
        ("abc", TypeError, "sequence"),
        ({1, 2, 3}, TypeError, "sequence"),
        (np.eye(3), ValueError, "one-dimensional"),
    ],
)
def test_bad_labels(labels, error, message):
    with pytest.raises(error, match=message):
        Dendrogram.from_ultrametric([1, 1, 1], labels=labels)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ([2, 4, 2, 3], "joins 4"),
        ([2, -1, 2, 3], "joins -1"),
        ([2.5, 3, 2, 3], "joins 2.5"),
        ([np.nan, 3, 2, 3], "joins NaN"),
        ([1, 3, 2, 3], "node 1 a second time"),
        ([2, 2, 2, 2], "node 2 a second time"),
        ([2, 3, -1, 3], "height -1"),
        ([2, 3, np.nan, 3], "height NaN"),
        ([2, 3, 2, 4], "size as 4"),
    ],
)
def test_bad_linkage_rows(row, message):
    with pytest.raises(ValueError, match=f"row 1 .*{message}"):
        Dendrogram.from_linkage([[0, 1, 1, 2], row])


@given(linkages(40), st.integers(0, 10**6), st.sampled_from([0.5, 1.5]))
def test_a_broken_ultrametric_names_a_true_triple(matrix, place, factor):
    condensed = hierarchy.cophenet(matrix)
    condensed[place % len(condensed)] *= factor
    d = squareform(condensed)
    if (d <= np.maximum(d[:, None], d).min(axis=2)).all():
        assert (Dendrogram.from_ultrametric(d).cophenetic() == condensed).all()
        return
    with pytest.raises(ValueError, match="not an ultrametric") as caught:
        Dendrogram.from_ultrametric(d)
    i, j, k = caught.value.rows
    assert d[i, k] > max(d[i, j], d[j, k])


def test_an_ultrametric_may_be_rounded():
    above = np.nextafter(1, 2)
    assert Dendrogram.from_ultrametric([1, above, above]).heights[3:].tolist() == [1, above]
    assert Dendrogram.from_ultrametric([1, above, 1 + 1e-12]).heights[3:].tolist() == [1]
    with pytest.raises(ValueError, match="not an ultrametric"):
        Dendrogram.from_ultrametric([1, 1, above], rtol=0)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda tree: tree.cut(), ValueError, "exactly one"),
        (lambda tree: tree.cut(height=1, n_clusters=2), ValueError, "exactly one"),
        (lambda tree: tree.cut(n_clusters=0), ValueError, "at least 1"),
        (lambda tree: tree.cut(n_clusters=2.5), TypeError, "an integer"),
        (lambda tree: tree.cut(height=np.nan), ValueError, "not NaN"),
        (lambda tree: tree.cut(height=-1), ValueError, "at least 0"),
        (lambda tree: tree.cut(height="1"), TypeError, "a number"),
        (lambda tree: tree.cut(height=np.ones((2, 1))), TypeError, "flat list"),
        (lambda tree: tree.cophenetic(0), TypeError, "both"),
        (lambda tree: tree.cophenetic([0], [3]), ValueError, "no leaf 3"),
        (lambda tree: tree.cophenetic(-1, 0), ValueError, "no leaf -1"),
        (lambda tree: tree.cophenetic(0.5, 0), TypeError, "integers"),
        (lambda tree: tree.children(5), ValueError, "no node 5"),
        (lambda tree: tree.from_linkage([0, 1, 1, 2]), ValueError, "shape"),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call(line(0, 1, 3))


def test_an_oversized_ultrametric_is_refused():
    with pytest.raises(MemoryError, match=r"cophenetic\(i, j\)"):
        Dendrogram.from_linkage(caterpillar(10**6)).cophenetic()
