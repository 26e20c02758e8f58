"""What every entry point accepts, and how it refuses the rest."""

import tracemalloc
from itertools import product

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import pdist, squareform

import ultralink as ul
from entries import BUILDERS, OF_DISTANCES, OF_OBSERVATIONS
from oracle import GEOMETRIC, METHODS
from ultralink import theory

POINTS = np.array([[0.0, 1, 2], [1, 1, 7], [5, 2, 2], [5, 3, 1], [9, 0, 4]])
ULTRAMETRIC = squareform([1.0, 4, 4, 9, 4, 4, 9, 2, 9, 9])
METRICS = [*ul._core.points.METRICS, "seuclidean", "jensenshannon"]
# These stand in for tools that refuse one row, and infinite distances.
STAND_INS = ("linkage", "estimator")


def each(entries, but=()):
    names = [name for name in entries if name not in but]
    return pytest.mark.parametrize("entry", [entries[name] for name in names], ids=names)


def changed(array, place, value):
    array = array.copy()
    array[place] = value
    return array


def forms(array, folder):
    """The same numbers, stored in other ways."""
    np.save(folder / "mapped.npy", array)
    unaligned = np.frombuffer(b"\0" + array.tobytes(), offset=1).reshape(array.shape)
    yield from [np.asfortranarray(array), array.repeat(2, axis=-1)[..., ::2], unaligned]
    yield from [array[::-1].copy()[::-1], np.ma.array(array), array.tolist()]
    yield np.load(folder / "mapped.npy", mmap_mode="r")
    for dtype in [">f8", ">i2", "f2", "f4", "g", "i1", "i8", "u2", "u8"]:
        yield array.astype(dtype)
    if array.ndim == 2:
        yield pd.DataFrame(array)


@each(OF_OBSERVATIONS)
def test_storage_of_observations_makes_no_difference(entry, tmp_path):
    expected = entry(POINTS, "euclidean")
    for form in forms(POINTS, tmp_path):
        before = np.array(form)
        assert_array_equal(entry(form, "euclidean"), expected)
        assert_array_equal(form, before)
    assert_array_equal(entry(POINTS > 1, "euclidean"), entry((POINTS > 1) * 1.0, "euclidean"))


@each(OF_DISTANCES)
def test_storage_of_distances_makes_no_difference(entry, tmp_path):
    expected = entry(ULTRAMETRIC)
    for array in ULTRAMETRIC, squareform(ULTRAMETRIC):
        for form in forms(array, tmp_path):
            before = np.array(form)
            assert_array_equal(entry(form), expected)
            assert_array_equal(form, before)
    assert_array_equal(entry(ULTRAMETRIC > 3), entry((ULTRAMETRIC > 3) * 1.0))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("layout", [np.asarray, squareform, lambda d: squareform(d).T])
def test_a_contiguous_matrix_is_read_in_place(dtype, layout):
    distances = layout(np.random.default_rng(0).random(400 * 399 // 2, dtype))
    calls = [ul.linkage, lambda d, **how: ul.cluster(d, "average", **how), ul.spanning_tree]
    for call in calls:
        tracemalloc.start()
        call(distances, metric="precomputed")
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < distances.nbytes / 4


@pytest.mark.parametrize("method", METHODS)
@each(BUILDERS, but=STAND_INS)
def test_one_observation_is_one_leaf(entry, method):
    for data, metric in ([[3.0, 4]], "euclidean"), ([[0.0]], "precomputed"):
        tree = entry(data, method, metric, ties="merge")
        assert (tree.n_leaves, tree.cut(n_clusters=1).tolist()) == (1, [0])
        assert (tree.to_linkage().shape, tree.cophenetic().shape) == ((0, 4), (0,))


@pytest.mark.parametrize("shape", [(0, 3), (3, 0), (0, 0), (2, 2, 2)])
@each(OF_OBSERVATIONS)
def test_no_rows_or_no_columns_is_an_error(entry, shape):
    with pytest.raises(ValueError, match=r"no (obs|col|data)|one point|shape|dim"):
        entry(np.ones(shape), "euclidean")


@pytest.mark.parametrize("shape", [(0, 0), (2, 3), (4,), (2, 2, 2)])
@each(OF_DISTANCES)
def test_distances_of_no_possible_shape_are_an_error(entry, shape):
    with pytest.raises(ValueError, match=r"no points|0 leaves|shape|dim|condensed|vector"):
        entry(np.zeros(shape))


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
@each(OF_OBSERVATIONS, but=["command"])
def test_a_cell_that_is_not_finite_is_named(entry, bad):
    for metric in METRICS:
        if entry is OF_OBSERVATIONS["hausdorff_distance"] and metric == "seuclidean":
            continue
        with pytest.raises(ValueError, match="row 3, column 1"):
            entry(changed(POINTS + 1, (3, 1), bad), metric)


@each(OF_OBSERVATIONS, but=["command"])
def test_a_masked_cell_is_named(entry):
    masked = changed(np.ma.array(POINTS), (3, 1), np.ma.masked)
    for data in masked, list(masked):
        for metric in "euclidean", "hamming", "alleles", "jensenshannon":
            with pytest.raises(ValueError, match="row 3, column 1"):
                entry(data, metric)


@each(OF_DISTANCES, but=["command"])
def test_a_missing_distance_is_named(entry):
    for data in ULTRAMETRIC, np.asfortranarray(ULTRAMETRIC, np.float32):
        with pytest.raises(ValueError, match=r"\(3, 1\) is NaN"):
            entry(changed(data, (3, 1), np.nan))
    with pytest.raises(ValueError, match=r"\(1, 3\) is NaN"):
        entry(changed(squareform(ULTRAMETRIC), 5, np.nan))
    with pytest.raises(ValueError, match="row 3, column 1 is masked"):
        entry(changed(np.ma.array(ULTRAMETRIC), (3, 1), np.ma.masked))


@pytest.mark.parametrize(("metric", "row"), [("cosine", 0), ("correlation", 0.1)])
@each(OF_OBSERVATIONS, but=["command"])
def test_a_row_without_a_direction_is_named(entry, metric, row):
    with pytest.raises(ValueError, match="row 3 "):
        entry(changed(POINTS, 3, row), metric)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@each(OF_DISTANCES, but=["ultrametric_gromov_hausdorff"])
def test_rounding_is_forgiven_and_both_triangles_count(entry, dtype):
    noise = np.random.default_rng(0).integers(-1, 2, size=(5, 5)) * np.finfo(dtype).eps
    clean = np.where(ULTRAMETRIC == 1, 0, ULTRAMETRIC)
    noisy = (clean + noise * np.maximum(clean, 1) * (clean > 0) - abs(noise) * (clean == 0)).astype(
        dtype
    )
    assert noisy.min() < 0 < abs(noisy - noisy.T).max()
    assert_array_equal(entry(noisy), entry(noisy.T.copy()))
    assert_allclose(entry(noisy), entry(clean), atol=1e-5)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("method", METHODS)
def test_one_minus_a_correlation_matrix_is_accepted(method, dtype):
    data = np.random.default_rng(0).normal(size=(30, 50)).repeat(2, axis=0)
    tree = ul.cluster(1 - np.corrcoef(data, dtype=dtype), method, "precomputed")
    expected = ul.cluster(pdist(data, "correlation"), method, "precomputed", rtol=tree.rtol)
    assert_allclose(tree.cophenetic(), expected.cophenetic(), atol=1e-5)


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        ([[0, 1, 5], [9, 0, 4], [5, 2, 0]], r"\(0, 1\).*not symmetric"),
        ([[0, 1, 5], [1, 0, np.inf], [5, 2, 0]], r"\(1, 2\).*(not symmetric|inf)"),
        ([[0, -1, 5], [-1, 0, -4], [5, -4, 0]], r"\(1, 2\).*negative"),
        ([1, -np.inf, 2], r"\(0, 2\).*negative"),
        ([[0.9, 0.2, 0.1], [0.2, 1, 0.3], [0.1, 0.3, 0.9]], r"\(1, 1\).*similarities"),
    ],
)
@each(OF_DISTANCES, but=["command"])
def test_what_is_no_distance_matrix_names_the_worst_pair(entry, matrix, message):
    with pytest.raises(ValueError, match=message):
        entry(matrix)


@pytest.mark.parametrize(
    ("data", "metric", "message"),
    [
        ([[0, 1, 5], [9, 0, 4], [5, 2, 0]], "precomputed", "not symmetric"),
        ([1, np.nan, 2], "precomputed", "NaN"),
        ([1, -1, 2], "precomputed", "negative"),
        ([[0, 0], [1, np.nan], [2, 1]], "chebyshev", "row 1, column 1"),
        ([[0, 0], [1, np.nan], [2, 1]], "hamming", "row 1, column 1"),
        ([[1, 1], [0, 0], [2, 1]], "cosine", "row 1"),
    ],
)
def test_the_command_refuses_the_same(data, metric, message):
    with pytest.raises(ValueError, match=message):
        BUILDERS["command"](data, "single", metric, ties="merge")


@pytest.mark.parametrize("ties", ["merge", "break"])
@pytest.mark.parametrize("method", METHODS)
@each(BUILDERS, but=STAND_INS)
def test_parts_join_at_infinity(entry, method, ties):
    distances = [1, np.inf, np.inf, np.inf, np.inf, 2]
    assert entry(distances, method, "precomputed", ties=ties).cophenetic().tolist() == distances


@pytest.mark.parametrize(
    "data", [[1, np.inf, np.inf], sparse.coo_array(([1.0], ([0], [1])), shape=(3, 3))]
)
def test_an_infinite_root_is_carried_or_refused(data, tmp_path):
    tree = ul.cluster(data, metric="precomputed")
    assert tree.cut([1e300, np.inf]).max(axis=0).tolist() == [1, 0]
    assert tree.to_linkage()[:, 2].tolist() == [1, np.inf]
    tree.save(tmp_path / "tree")
    assert tree == ul.Dendrogram.load(tmp_path / "tree")
    assert tree == ul.Dendrogram.from_linkage(tree.to_linkage())
    assert tree == ul.Dendrogram.from_ultrametric(tree.cophenetic())
    assert np.isfinite(tree.plot().get_ylim()).all()
    for refusing in tree.to_newick, lambda: ul.gromov_hausdorff(tree, tree):
        with pytest.raises(ValueError, match="finite root"):
            refusing()
    with pytest.raises(ValueError, match="2"):
        tree.cut(n_clusters=1)


@pytest.mark.parametrize("name", STAND_INS)
def test_stand_ins_refuse_infinity_as_the_originals_do(name):
    for method in METHODS:
        with pytest.raises(ValueError, match=r"finite.*\(0, 2\)"):
            BUILDERS[name]([1, np.inf, 1], method, "precomputed", ties="break")


@pytest.mark.parametrize(
    "data",
    [
        [1.0, 2, 3],
        ULTRAMETRIC,
        ULTRAMETRIC.astype(int),
        ULTRAMETRIC + 1e-16 * np.eye(5),
        pd.DataFrame(ULTRAMETRIC),
        sparse.csr_array(POINTS[:3]),
    ],
)
@each(OF_OBSERVATIONS, but=[*STAND_INS, "command", "hausdorff_distance", "medoids", "leaf_order"])
def test_what_may_be_distances_needs_a_metric(entry, data):
    with pytest.raises((ValueError, TypeError), match=r'"precomputed".*"euclidean"|sparse'):
        entry(data, None)


@pytest.mark.parametrize(
    ("method", "n"), [*product(METHODS, [5, 300]), ("average", 1600), ("ward", 1600)]
)
def test_extreme_scales_give_the_right_tree(method, n):
    points = np.random.default_rng(n).integers(0, 2**16, size=(n, 2)) * 1.0
    expected = ul.cluster(points, method).heights
    distances = pdist(points)
    for scale in 2.0**660, 2.0**-660:
        for tree in (
            ul.cluster(points * scale, method),
            ul.cluster(distances * scale, method, "precomputed"),
        ):
            assert_allclose(tree.heights / scale, expected, rtol=1e-9)
    assert_allclose(ul.cluster(points + 1e15, method).heights, expected, rtol=1e-9)


@pytest.mark.parametrize("form", [np.array, list, pd.DataFrame])
@each(OF_OBSERVATIONS, but=["command"])
def test_integers_that_float64_would_round_are_refused(entry, form):
    with pytest.raises(ValueError, match="row 1, column 0"):
        entry(form([[2**53, 0], [2**53 + 1, 0], [2**53 + 4, 0]]), "euclidean")


@pytest.mark.parametrize("data", [[2**53, 2**53 + 1, 7], [1.5, 2**53 + 1, 2**53]])
@each(OF_DISTANCES, but=["command", "estimator"])
def test_distances_that_float64_would_round_are_refused(entry, data):
    with pytest.raises(ValueError, match="position 1"):
        entry(data)


@pytest.mark.parametrize(
    "data", [None, "points", {1: 2}, POINTS * 1j, POINTS.astype(str), POINTS.astype("M8[s]")]
)
@pytest.mark.parametrize("metric", ["euclidean", "precomputed"])
def test_what_is_not_numbers_is_a_type_error(data, metric):
    for call in ul.cluster, ul.spanning_tree, theory.resample:
        with pytest.raises(TypeError, match="expected"):
            call(data, metric=metric)


@each(BUILDERS)
def test_an_unknown_name_gets_the_choices(entry):
    for method, metric, ties, choice in [
        ("mean", "euclidean", "merge", "hausdorff"),
        ("single", "taxi", "merge", "cityblock"),
        ("single", "euclidean", "first", "break"),
    ]:
        with pytest.raises(ValueError, match=choice):
            entry(POINTS, method, metric, ties=ties)


@pytest.mark.parametrize("method", GEOMETRIC)
@each(BUILDERS, but=["pdist"])
def test_centroids_need_euclidean_distances(entry, method):
    with pytest.raises(ValueError, match=r"[Ee]uclidean"):
        entry(POINTS, method, "cityblock", ties="merge")


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"labels": list("abcad")}, ValueError, "'a' in rows 0 and 3"),
        ({"labels": list("abc")}, ValueError, "3 labels for 5"),
        ({"rtol": -1}, ValueError, "rtol"),
        ({"rtol": np.nan}, ValueError, "rtol"),
        ({"rtol": "0"}, TypeError, "rtol"),
        ({"threads": 0}, ValueError, "threads"),
        ({"threads": 2000}, ValueError, "threads"),
        ({"threads": 1.5}, TypeError, "threads"),
        ({"max_height": -1}, ValueError, "max_height"),
        ({"max_height": np.nan}, ValueError, "max_height"),
        ({"max_height": "1"}, TypeError, "max_height"),
        ({"method": "ward", "max_height": 1}, ValueError, "max_height"),
        ({"method": None}, TypeError, "method"),
        ({"ties": True}, TypeError, "ties"),
        ({"metric": 2}, TypeError, "metric"),
        ({"metric": np.eye(5)}, TypeError, "metric"),
        ({"n_clusters": 2}, TypeError, "n_clusters"),
    ],
)
def test_a_bad_option_is_named(options, error, message):
    with pytest.raises(error, match=message):
        ul.cluster(POINTS, **options)
    many = {**options, "labels": [options.get("labels")]}
    with pytest.raises(error, match=message):
        ul.cluster_many([POINTS], **many)


@pytest.mark.parametrize("k", [0, -1, [2, 0]])
def test_fewer_than_one_cluster_is_an_error(k):
    with pytest.raises(ValueError, match="n_clusters"):
        ul.cluster(POINTS).cut(n_clusters=k)


@pytest.mark.skipif(np.finfo(np.longdouble).maxexp <= 1024, reason="long doubles are float64")
@pytest.mark.parametrize("value", ["1e400", "1e-400"])
@pytest.mark.parametrize("metric", ["euclidean", "precomputed"])
def test_long_doubles_beyond_float64_are_refused(metric, value):
    with pytest.raises(ValueError, match="position 1"):
        ul.cluster(np.array(["1", value, "2"], dtype=np.longdouble), metric=metric)


def test_a_complex_cell_among_objects_is_named():
    with pytest.raises(ValueError, match="row 3, column 1"):
        ul.cluster(changed(POINTS.astype(object), (3, 1), np.complex128(1j)))


@pytest.mark.parametrize("scale", [1e200, 1e-200])
def test_weights_at_extreme_scales_are_right_or_refused(scale):
    weights = [1, 2, 3]
    found = ul.pdist(POINTS * scale, "cityblock", w=weights)
    assert_allclose(found, pdist(POINTS, "cityblock", w=weights) * scale)
    for metric in "euclidean", "sqeuclidean", "minkowski", "cosine":
        with pytest.raises(ValueError, match="rescale"):
            ul.pdist(POINTS * scale, metric, w=weights)
