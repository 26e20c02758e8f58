"""The estimator against scikit-learn's checks and scikit-learn's own."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import pdist, squareform
from sklearn import cluster
from sklearn.metrics import adjusted_rand_score, pairwise_distances
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import ultralink as ul
from oracle import METHODS
from ultralink.sklearn import AgglomerativeClustering

LINKAGES = ["ward", "complete", "average", "single"]
X = np.random.default_rng(0).normal(size=(80, 4))
LATTICE = np.random.default_rng(1).integers(9, size=(70, 2))


def at_threshold(threshold, **options):
    return AgglomerativeClustering(None, distance_threshold=threshold, **options)


def assert_same_fit(data, **options):
    ours = AgglomerativeClustering(**options).fit(data)
    theirs = cluster.AgglomerativeClustering(compute_distances=True, **options).fit(data)
    fitted = {name for name in vars(theirs) if name.endswith("_")}
    assert {name for name in vars(ours) if name.endswith("_")} == fitted | {"dendrogram_"}
    for name in fitted - {"labels_", "children_", "distances_"}:
        assert_array_equal(getattr(ours, name), getattr(theirs, name))
    assert_array_equal(ours.children_, np.sort(theirs.children_))
    assert_allclose(ours.distances_, theirs.distances_, rtol=1e-6)
    assert (ours.labels_.dtype, ours.children_.dtype) == (np.intp, np.intp)
    assert adjusted_rand_score(ours.labels_, theirs.labels_) == 1
    if options.get("linkage") != "single":
        in_company = np.bincount(theirs.labels_)[theirs.labels_] > 1
        assert_array_equal(ours.labels_[in_company], theirs.labels_[in_company])


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("options", [{}, {"linkage": "average", "ties": "merge"}])
def test_check_estimator(options):
    results = check_estimator(AgglomerativeClustering(**options))
    assert sum(result["status"] == "passed" for result in results) > 35


def test_the_parameters_are_scikit_learns_and_ties():
    theirs = cluster.AgglomerativeClustering().get_params()
    assert AgglomerativeClustering().get_params() == theirs | {"ties": "break"}


@pytest.mark.parametrize("linkage", LINKAGES)
def test_without_ties_the_fit_is_scikit_learns(linkage):
    for k in (1, 2, 3, 7, 20, 50, 79, 80):
        assert_same_fit(X, n_clusters=k, linkage=linkage)
    for threshold in (0, 0.9, 2.5, 100):
        assert_same_fit(X, n_clusters=None, distance_threshold=threshold, linkage=linkage)


@pytest.mark.parametrize(
    "metric", ["l1", "l2", "manhattan", "cityblock", "cosine", "minkowski", pairwise_distances]
)
def test_metrics(metric):
    assert_same_fit(X, n_clusters=5, linkage="average", metric=metric)


@pytest.mark.parametrize("metric", ["dice", "jaccard", "matching", "russellrao", "sokalsneath"])
def test_single_linkage_reads_numbers_as_booleans(metric):
    counts = np.random.default_rng(3).integers(3, size=(20, 40))
    options = {"linkage": "single", "metric": metric, "compute_distances": True}
    theirs = cluster.AgglomerativeClustering(**options).fit(counts)
    assert_allclose(AgglomerativeClustering(**options).fit(counts).distances_, theirs.distances_)


def test_haversine_and_precomputed():
    assert_same_fit(X[:, :2] / 4, linkage="single", metric="haversine")
    assert_same_fit(pairwise_distances(X), linkage="complete", metric="precomputed")


def test_ward_takes_precomputed_distances():
    ours = AgglomerativeClustering(6, metric="precomputed").fit(squareform(pdist(X)))
    theirs = cluster.AgglomerativeClustering(6, compute_distances=True).fit(X)
    assert_array_equal(ours.labels_, theirs.labels_)
    assert_allclose(ours.distances_, theirs.distances_)


@pytest.mark.parametrize("linkage", METHODS)
@pytest.mark.parametrize("ties", ["break", "merge"])
def test_a_shuffle_changes_no_cluster_number(linkage, ties):
    order = np.random.default_rng(2).permutation(len(LATTICE))
    for k in (2, 9, 30, 45):
        first, second = (
            AgglomerativeClustering(k, linkage=linkage, ties=ties).fit(rows)
            for rows in (LATTICE, LATTICE[order])
        )
        assert_array_equal(second.labels_, first.labels_[order])
        assert_array_equal(second.distances_, first.distances_)
        assert_array_equal(np.unique(first.labels_), range(first.n_clusters_))
        assert first.n_clusters_ == k if ties == "break" else first.n_clusters_ <= k
        assert first.dendrogram_ == ul.cluster(LATTICE, linkage, ties=ties)
        assert adjusted_rand_score(first.labels_, first.dendrogram_.cut(n_clusters=k)) == 1


def test_a_function_ranks_symmetric_rows_by_content():
    line = np.arange(5.0)[:, None]
    estimator = AgglomerativeClustering(linkage="complete", metric=lambda x: abs(x - x.T))
    assert_array_equal(estimator.fit_predict(line), estimator.fit_predict(line[::-1])[::-1])


@pytest.mark.parametrize("ties", ["break", "merge"])
@pytest.mark.parametrize(("threshold", "expected"), [(0, 4), (0.1, 3), (0.1001, 1)])
def test_the_threshold_is_strict_whichever_way_a_height_rounds(ties, threshold, expected):
    points = [
        [0.2],
        [0.2],
        [0.3],
        [0.4],
    ]  # The gaps are 0.09999999999999998 and 0.10000000000000003.
    fitted = at_threshold(threshold, linkage="single", ties=ties).fit(points)
    assert fitted.n_clusters_ == len(set(fitted.labels_)) == expected


@pytest.mark.parametrize(("points", "k", "merged"), [([0, 1, 2, 3], 2, 1), ([0, 0, 0, 5], 3, 2)])
def test_only_break_splits_a_tie(points, k, merged):
    assert AgglomerativeClustering(k).fit(np.c_[points]).n_clusters_ == k
    assert AgglomerativeClustering(k, ties="merge").fit(np.c_[points]).n_clusters_ == merged


def test_data_frames():
    frame = pd.DataFrame(X, columns=list("abcd"), index=[f"row {i}" for i in range(len(X))])
    assert_same_fit(frame, n_clusters=4)
    assert_same_fit(frame.set_axis([0] * len(X)), n_clusters=4)
    assert_same_fit(pl.DataFrame(X), n_clusters=4)
    fitted = AgglomerativeClustering().fit(frame)
    assert fitted.dendrogram_.labels.tolist() == frame.index.tolist()
    assert not hasattr(fitted.fit(X), "feature_names_in_")


def test_pipelines_and_pickles():
    pipeline = make_pipeline(StandardScaler(), AgglomerativeClustering(3))
    labels = pipeline.fit_predict(X)
    restored = pickle.loads(pickle.dumps(pipeline))[-1]
    assert_array_equal(restored.labels_, labels)
    assert restored.dendrogram_ == pipeline[-1].dendrogram_


def test_memory_keeps_the_tree_for_another_cut(tmp_path, monkeypatch):
    expected = AgglomerativeClustering(5).fit_predict(X)
    AgglomerativeClustering(2, memory=str(tmp_path)).fit(X)
    monkeypatch.delattr("ultralink._linkage.finite_tree")
    assert_array_equal(AgglomerativeClustering(5, memory=str(tmp_path)).fit_predict(X), expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_clusters": None}, "Exactly one of"),
        ({"distance_threshold": 1}, "Exactly one of"),
        ({"n_clusters": 0}, "'n_clusters' parameter"),
        ({"n_clusters": 2.0}, "'n_clusters' parameter"),
        ({"n_clusters": 81}, "more clusters than samples"),
        ({"n_clusters": None, "distance_threshold": -1}, "'distance_threshold' parameter"),
        ({"n_clusters": None, "distance_threshold": np.nan}, "'distance_threshold' parameter"),
        ({"n_clusters": None, "distance_threshold": 1, "compute_full_tree": False}, "must be True"),
        ({"compute_full_tree": "yes"}, "'compute_full_tree' parameter"),
        ({"compute_distances": None}, "'compute_distances' parameter"),
        ({"linkage": "upgma"}, "'linkage' parameter"),
        ({"metric": None}, "'metric' parameter"),
        ({"metric": "cosine"}, "Ward can only work with euclidean"),
        ({"metric": "nearness", "linkage": "single"}, "nearness"),
        ({"metric": "precomputed", "linkage": "single"}, r"should be square.*\(80, 4\)"),
        ({"memory": 5}, "memory"),
    ],
)
def test_scikit_learns_errors(options, message):
    for estimator in (cluster.AgglomerativeClustering, AgglomerativeClustering):
        with pytest.raises(ValueError, match=message):
            estimator(**options).fit(X)


@pytest.mark.parametrize(
    ("options", "data", "message"),
    [
        ({"connectivity": np.eye(3)}, np.eye(3), "does not support connectivity"),
        ({"ties": "first"}, X, "'break', 'merge'"),
        ({}, [[0, 0], [1, np.nan]], "row 1, column 1"),
        ({}, np.ma.masked_equal([[0, 0], [1, 9]], 9), "row 1, column 1"),
        ({"metric": "precomputed"}, [[0, 1, 5], [9, 0, 4], [5, 2, 0]], r"\(0, 1\)"),
        ({"metric": "precomputed"}, [[0, np.inf], [np.inf, 0]], r"finite.*\(0, 1\)"),
        ({"metric": "precomputed"}, [[1, 0.5], [0.5, 1]], "similarities"),
        ({"metric": pdist, "linkage": "single"}, X, "between all 80 rows"),
    ],
)
def test_refusals(options, data, message):
    with pytest.raises(ValueError, match=message):
        AgglomerativeClustering(**options).fit(data)
