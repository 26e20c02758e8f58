"""What `pdist` accepts, and the metrics that go through SciPy."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial import distance

import ultralink as ul

BUILT_IN = ["euclidean", "chebyshev", "cosine", "canberra", "hamming", "jaccard", "alleles"]
X = np.random.default_rng(0).integers(1, 100, size=(12, 5))


def unaligned(x):
    return np.frombuffer(b"\0" + x.tobytes(), x.dtype, offset=1).reshape(x.shape)


@pytest.mark.parametrize("metric", [*BUILT_IN, "seuclidean"])
def test_any_layout_or_type_reads_as_its_float64_copy(metric, tmp_path):
    clean = X.astype(np.float64)
    np.save(tmp_path / "x.npy", clean)
    forms = [X.astype(code) for code in [*"bBhHiIlLqQefdg", ">f8", ">i4", object]]
    forms += [np.asfortranarray(clean), np.repeat(clean, 2, axis=1)[:, ::2], unaligned(clean)]
    forms += [X.tolist(), np.load(tmp_path / "x.npy", mmap_mode="r"), np.ma.array(clean)]
    forms += [pd.DataFrame(X), pd.DataFrame(X).convert_dtypes(), pl.DataFrame(X)]
    expected = ul.pdist(clean, metric)
    for form in forms:
        assert_array_equal(ul.pdist(form, metric), expected)
    assert_array_equal(clean, X)


@pytest.mark.parametrize("metric", [*BUILT_IN, "seuclidean", lambda a, b: 1.0])
@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("dtype", [np.float32, np.float64, object])
def test_cells_that_are_not_finite_are_named(metric, bad, dtype):
    with pytest.raises(ValueError, match="row 1, column 1"):
        ul.pdist(np.array([[1, 1], [1, bad], [2, 1]], dtype=dtype), metric)


@pytest.mark.parametrize("metric", BUILT_IN)
def test_masked_and_absent_cells_are_named(metric):
    with pytest.raises(ValueError, match="row 0, column 1"):
        ul.pdist(np.ma.array([[1, 2], [3, 4]], mask=[[0, 1], [0, 0]]), metric)
    with pytest.raises(ValueError, match="row 1, column 0"):
        ul.pdist(pd.DataFrame({"a": [1, None], "b": [2, 3]}, dtype="Int64"), metric)


def test_an_error_gives_the_label():
    with pytest.raises(ValueError, match="row 1 is 'y'"):
        ul.pdist(pd.DataFrame([[1, 2], [0, 0]], index=["x", "y"]), "cosine")


def test_integers_that_float64_would_round_are_errors():
    large = 2**53 + 1
    for table in (
        np.array([[0, 0], [0, large]]),
        np.array([[0, 0], [0, 2**64 - 1]], dtype=np.uint64),
        [[0.5, 0], [0, large]],
        pd.DataFrame({"a": [0.5, 0], "b": [0, large]}),
        pl.DataFrame({"a": [0.5, 0], "b": [0, large]}),
        pa.table({"a": [0.5, 0], "b": [0, large]}),
    ):
        with pytest.raises(ValueError, match=r"row 1, column 1 .* cannot hold exactly"):
            ul.pdist(table)
    assert ul.pdist([[2**60], [2**60 + 256]]) == 256


def test_shapes():
    assert ul.pdist([[1, 2]]).shape == (0,)
    assert ul.pdist([[1, 2]], "seuclidean").shape == (0,)
    for table, message in [
        (np.empty((0, 3)), "no observations"),
        ([], "no observations"),
        (np.empty((3, 0)), "no columns"),
        (np.ones((2, 2, 2)), "rows and columns"),
        ([[1, 2], [3]], "same length"),
    ]:
        for metric in ("euclidean", "alleles"):
            with pytest.raises(ValueError, match=message):
                ul.pdist(table, metric)


def test_wrong_types_and_names():
    for table in ([["a"], ["b"]], np.ones((2, 2), complex), None):
        with pytest.raises(TypeError):
            ul.pdist(table)
    with pytest.raises(ValueError, match=r"unknown metric 'euclid'.*alleles.*yule"):
        ul.pdist(X, "euclid")
    with pytest.raises(TypeError, match="metric must be"):
        ul.pdist(X, 2)
    with pytest.raises(TypeError, match="'p': the metric 'cosine' has no options"):
        ul.pdist(X, "cosine", p=3)


def test_a_matrix_too_large_is_refused_at_once():
    for metric in ("euclidean", "seuclidean"):
        with pytest.raises(MemoryError, match="2000000 rows needs"):
            ul.pdist(np.zeros((2_000_000, 1), np.uint8), metric)


@pytest.mark.parametrize(
    ("metric", "options"),
    [
        ("seuclidean", {}),
        ("mahalanobis", {}),
        ("jensenshannon", {}),
        ("minkowski", {"p": 3, "w": [1, 2, 3, 4]}),
        (lambda a, b, k: k * np.abs(a - b).sum(), {"k": 2}),
    ],
)
def test_scipy_metrics_do_not_depend_on_order(metric, options):
    rng = np.random.default_rng(1)
    x = rng.random((40, 4))
    x[7] = x[30]
    square = distance.squareform(ul.pdist(x, metric, **options))
    assert_allclose(square, distance.squareform(distance.pdist(x, metric, **options)), atol=1e-12)
    rows = rng.permutation(len(x))
    assert_array_equal(
        distance.squareform(ul.pdist(x[rows], metric, **options)), square[np.ix_(rows, rows)]
    )


@pytest.mark.parametrize("metric", ["rogerstanimoto", "russellrao", "sokalsneath", "yule"])
def test_scipy_boolean_metrics(metric):
    bits = np.random.default_rng(2).random((15, 40)) < 0.5
    assert_allclose(ul.pdist(bits, metric), distance.pdist(bits, metric))
    assert ul.pdist(bits[[3, 3, 4]], metric)[0] == 0


def test_a_function_gets_each_pair_in_one_order():
    def lopsided(a, b):
        return a[0] + 10 * b[0]

    assert_array_equal(ul.pdist([[2], [1], [2]], lopsided), [21, 0, 21])


def test_a_function_gets_numbers_that_do_not_wrap_round():
    bytes_ = np.array([[1], [3]], np.uint8)
    assert ul.pdist(bytes_, lambda a, b: np.abs(a - b).sum()) == 2


@pytest.mark.parametrize("bad", [np.nan, -1.0])
def test_a_function_must_give_distances(bad):
    with pytest.raises(ValueError, match="between rows 0 and 2"):
        ul.pdist([[5], [1], [3]], lambda a, b: bad if a[0] + b[0] == 8 else 1)
