"""The four promises, and the names and defaults of the interface."""

import inspect
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist, squareform

import ultralink as ul
from entries import BUILDERS
from oracle import METHODS
from ultralink.sklearn import AgglomerativeClustering

RNG = np.random.default_rng(0)
TIED = RNG.integers(0, 5, size=(70, 3)) * 0.1
UNTIED = RNG.normal(size=(70, 3))
ORDER = RNG.permutation(70)
NAMES = np.array([f"s{row}" for row in range(70)])

each_policy = pytest.mark.parametrize("ties", ["merge", "break"])


@each_policy
@pytest.mark.parametrize("name", BUILDERS)
def test_a_shuffle_changes_no_bit(name, ties):
    for method in METHODS:
        tree, again = (
            BUILDERS[name](x, method, "euclidean", ties=ties) for x in (TIED, TIED[ORDER])
        )
        assert again.heights.tobytes() == tree.heights.tobytes()
        assert_array_equal(
            squareform(again.cophenetic()), squareform(tree.cophenetic())[np.ix_(ORDER, ORDER)]
        )


@each_policy
@pytest.mark.parametrize("method", METHODS)
def test_a_shuffle_changes_no_name(method, ties):
    heights = [0, 0.1, 0.25]
    tree, again = (ul.cluster(x, method, ties=ties) for x in (TIED, TIED[ORDER]))
    assert_array_equal(TIED[ORDER][again.leaf_order], TIED[tree.leaf_order])
    assert_array_equal(again.cut(heights), tree.cut(heights)[ORDER])
    square = pd.DataFrame(squareform(pdist(TIED)), NAMES, NAMES)
    for data, other, metric in [
        (table := pd.DataFrame(TIED, NAMES), table.iloc[ORDER], None),
        (square, square.iloc[ORDER, ORDER], "precomputed"),
    ]:
        tree, again = (ul.cluster(x, method, metric, ties=ties) for x in (data, other))
        assert again.to_newick() == tree.to_newick()
        assert_array_equal(again.cut(n_clusters=[3, 60]), tree.cut(n_clusters=[3, 60])[ORDER])


@each_policy
@pytest.mark.parametrize("method", METHODS)
def test_units_do_not_matter(method, ties):
    counts = RNG.integers(0, 6, size=(70, 3))
    tree, again = (ul.cluster(x, method, ties=ties, labels=NAMES) for x in (counts, counts / 1748))
    assert_allclose(again.cophenetic() * 1748, tree.cophenetic(), rtol=1e-9)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("shape", [(400, 2), (400, 200), (3000, 40)])
def test_neighbours_are_exact_where_dot_products_cancel(shape, dtype):
    points = (RNG.normal(size=shape) + 1e4 * RNG.integers(2, size=(shape[0], 1))).astype(dtype)
    expected = hierarchy.linkage(pdist(points))[:, 2]
    assert_allclose(ul.spanning_tree(points).lengths, expected, rtol=1e-12)
    assert_allclose(ul.linkage(points)[:, 2], expected, rtol=1e-12)


@each_policy
@pytest.mark.parametrize("name", BUILDERS)
def test_without_ties_the_tree_is_scipys(name, ties):
    for method in "single", "complete", "average", "weighted", "ward":
        expected = hierarchy.cophenet(hierarchy.linkage(UNTIED, method))
        for data, metric in (UNTIED, "euclidean"), (pdist(UNTIED), "precomputed"):
            tree = BUILDERS[name](data, method, metric, ties=ties)
            assert_allclose(tree.cophenetic(), expected, rtol=1e-12)


def test_broken_ties_keep_complete_clusters_within_their_height():
    distances = pdist(TIED)
    for matrix in ul.linkage(TIED, "complete"), ul.linkage(distances, "complete"):
        assert (hierarchy.cophenet(matrix) >= distances * (1 - 1e-10)).all()
    assert (ul.cluster(TIED, "complete").cophenetic() < distances / 2).any()


def test_signatures():
    def bare(function):
        parameters = inspect.signature(function).parameters.values()
        return str(inspect.Signature([p.replace(annotation=p.empty) for p in parameters]))

    options = (
        "method='single', metric=None, *, ties='merge', labels=None, rtol=None, max_height=None, "
        "threads=None, progress=False, **metric_options)"
    )
    assert bare(ul.cluster) == f"(data, {options}"
    assert bare(ul.cluster_many) == f"(datasets, {options}"
    assert bare(ul.linkage) == (
        "(y, method='single', metric='euclidean', optimal_ordering=False, *, ties='break')"
    )
    assert bare(ul.pdist).startswith("(X, metric='euclidean'")
    assert bare(ul.gromov_hausdorff).startswith("(a, b, *, time_limit=10.0")


def test_default_tolerances():
    narrow = np.array([1, 1 + 2e-7, 3], dtype=np.float32)
    tree = ul.cluster(narrow, metric="precomputed")
    assert (tree.rtol, len(tree.heights)) == (1e-6, 4)
    assert ul.cluster(narrow[:, None]).rtol == ul.cluster(TIED).rtol == 1e-10
    assert len(ul.cluster(narrow, metric="precomputed", rtol=0).heights) == 5
    assert ul.linkage(narrow, ties="merge")[:, 2].tolist() == narrow[:2].tolist()
    fitted = AgglomerativeClustering(linkage="single", metric="precomputed").fit(squareform(narrow))
    assert (fitted.dendrogram_.rtol, fitted.dendrogram_.ties) == (1e-10, "break")


def test_many_jobs_may_be_stacked():
    stack = TIED.reshape(7, 10, 3)
    assert ul.cluster_many(stack, "ward") == [ul.cluster(job, "ward") for job in stack]
    assert ul.cluster_many([]) == []


@each_policy
def test_a_dendrogram_is_flat_immutable_and_remembers_its_making(ties, tmp_path):
    tree = ul.cluster(TIED, "average", ties=ties, labels=NAMES, rtol=1e-8, max_height=0.2)
    tree.save(tmp_path / "tree")
    for copy in tree, pickle.loads(pickle.dumps(tree)), ul.Dendrogram.load(tmp_path / "tree"):
        assert (copy.method, copy.ties, copy.rtol, copy.max_height) == ("average", ties, 1e-8, 0.2)
        assert (copy, hash(copy), repr(copy).count("\n")) == (tree, hash(tree), 0)
        for name in "parents", "heights", "sizes", "leaf_order", "labels":
            assert_array_equal(getattr(copy, name), getattr(tree, name))
            assert not getattr(copy, name).flags.writeable
            with pytest.raises(AttributeError, match="immutable"):
                setattr(copy, name, None)
    parents = tree.parents[:-1]
    assert (parents > np.arange(len(parents))).all()
    assert (tree.heights[parents] >= tree.heights[:-1]).all()
    assert_array_equal(np.bincount(parents, tree.sizes[:-1])[70:], tree.sizes[70:])
    assert_array_equal(tree.cophenetic(*np.triu_indices(70, 1)), tree.cophenetic())
    assert hierarchy.is_valid_linkage(tree.to_linkage())


def test_the_constructors_import_and_validate():
    tree = ul.cluster(np.round(TIED * 10), "complete", "cityblock")
    for copy in (
        ul.Dendrogram.from_linkage(tree.to_linkage()),
        ul.Dendrogram.from_ultrametric(tree.cophenetic()),
        ul.Dendrogram.from_newick(tree.to_newick()),
    ):
        assert (copy, copy.method) == (tree, None)
    for construct, bad in [
        (ul.Dendrogram.from_linkage, [[0, 1, 1, 2], [0, 2, 2, 3]]),
        (ul.Dendrogram.from_linkage, [[0, 1, np.nan, 2]]),
        (ul.Dendrogram.from_ultrametric, [1, 2, 3]),
        (ul.Dendrogram.from_newick, "((a:1,b:2):1,c:2);"),
    ]:
        with pytest.raises(ValueError, match=r"\d"):
            construct(bad)


def test_comparisons():
    a = ul.cluster([[0], [1], [5]], labels=list("xyz"))
    b = ul.cluster([[0], [1], [5]], labels=list("xzy"))
    unlabelled = ul.cluster([[0], [1], [5]])
    assert (ul.cophenetic_distance(a, b), ul.cophenetic_distance(b, unlabelled)) == (3, 0)
    result = ul.gromov_hausdorff(a, [2.0])
    assert (result.lower, result.upper, result.exact, float(result)) == (1, 1, True, 1)
    assert ul.distortion(a, [2.0], result.correspondence) == 2
    table = ul.gromov_hausdorff_matrix([a, b, [2.0]])
    assert table.lower.tolist() == table.upper.tolist() == [[0, 0, 1], [0, 0, 1], [1, 1, 0]]
