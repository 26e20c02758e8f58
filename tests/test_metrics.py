"""Each built-in metric, against SciPy and against exact arithmetic."""

import os
import subprocess
import sys
from decimal import Decimal, localcontext
from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial import distance

import ultralink as ul

REAL = [
    ("euclidean", {}),
    ("sqeuclidean", {}),
    ("cityblock", {}),
    ("chebyshev", {}),
    ("minkowski", {"p": 3}),
    ("minkowski", {"p": 1.5}),
    ("minkowski", {"p": 0.5}),
    ("cosine", {}),
    ("correlation", {}),
    ("braycurtis", {}),
    ("canberra", {}),
]
DISCRETE = [("hamming", {}), ("jaccard", {}), ("dice", {})]
# Around the edges of lanes, tiles, panels, bands and 64-column groups.
SHAPES = [(2, 3), (9, 17), (33, 64), (70, 65), (401, 5), (401, 9), (300, 400)]


def observations(metric, shape, seed=0):
    rng = np.random.default_rng(seed)
    if metric == "hamming":
        return rng.integers(-2, 3, size=shape)
    if metric in ("jaccard", "dice"):
        bits = rng.random(shape) < 0.3
        bits[np.arange(shape[0]), rng.integers(shape[1], size=shape[0])] = True
        return bits
    return rng.normal(size=shape)


@pytest.mark.parametrize(("metric", "options"), REAL + DISCRETE)
def test_agrees_with_scipy(metric, options):
    for shape in SHAPES:
        x = observations(metric, shape)[: 80 if metric == "minkowski" else None]
        expected = distance.pdist(x, metric, **options)
        assert_allclose(ul.pdist(x, metric, **options), expected, rtol=1e-13, atol=1e-14)


@pytest.mark.parametrize(("metric", "options"), REAL + DISCRETE)
def test_a_distance_depends_on_its_two_rows_alone(metric, options):
    for shape in [(450, 6), (150, 130)]:
        x = observations(metric, shape)
        x[5] = x[77]
        square = distance.squareform(ul.pdist(x, metric, **options))
        assert square[5, 77] == 0
        rows = np.random.default_rng(1).permutation(len(x))
        for some in (rows, rows[:2], rows[:41]):
            again = distance.squareform(ul.pdist(x[some], metric, threads=1, **options))
            assert_array_equal(again, square[np.ix_(some, some)])


def test_instruction_sets_give_the_same_bits():
    script = f"""
import hashlib, numpy as np, ultralink as ul
rng = np.random.default_rng(0)
digest = hashlib.sha256()
for d in (3, 70):
    x = rng.normal(size=(300, d)).round(1) + 0.01 * np.arange(d)
    x[:20] = x[0] + 1e-6 * rng.normal(size=(20, d))
    for metric, options in {REAL + DISCRETE}:
        digest.update(ul.pdist(x, metric, **options))
        digest.update(ul.cluster(x, "single", metric, ties="break", **options).to_linkage())
ids = rng.integers(30, size=(200, 150))
for missing in ("ignore", "rescale", "differ"):
    digest.update(ul.pdist(ids, "alleles", missing=missing, min_called=0.5))
print(digest.hexdigest())
"""
    digests = {
        subprocess.check_output(
            [sys.executable, "-c", script], env={**os.environ, "ULTRALINK_SIMD": level}
        )
        for level in ("baseline", "avx2", "best")
    }
    assert len(digests) == 1


@pytest.mark.parametrize("p", [0.05, 0.5, 1.5, 3, 7.25, 40, 1000, 1e12])
@pytest.mark.parametrize("scale", [1e-200, 1e-3, 1, 1e200])
def test_minkowski_at_any_power_and_scale(p, scale):
    x = np.random.default_rng(2).normal(size=(4, 3)) * scale
    expected = []
    with localcontext(prec=30):
        for i, j in zip(*np.triu_indices(4, 1), strict=True):
            gaps = [Decimal(gap) for gap in np.abs(x[i] - x[j])]
            total = sum((gap / max(gaps)) ** Decimal(p) for gap in gaps)
            expected.append(float(max(gaps) * total ** (1 / Decimal(p))))
    assert_allclose(ul.pdist(x, "minkowski", p=p), expected, rtol=5e-13)


def test_minkowski_is_the_named_norm_where_there_is_one():
    x = observations("minkowski", (20, 4))
    for p, name in [(1, "cityblock"), (2, "euclidean"), (np.inf, "chebyshev")]:
        assert_array_equal(ul.pdist(x, "minkowski", p=p), ul.pdist(x, name))
    for p in (0, -1, np.nan):
        with pytest.raises(ValueError, match="p must be greater than 0"):
            ul.pdist(x, "minkowski", p=p)


def test_each_pair_is_measured_at_its_own_scale():
    x = np.array([[0, 0], [3e-200, 4e-200], [3e200, 4e200], [3, 4]])
    assert_allclose(ul.pdist(x), [5e-200, 5e200, 5, 5e200, 5, 5e200], rtol=1e-15)
    assert ul.pdist([[0.0], [5e-324]]) == 5e-324


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_squares_out_of_range_are_errors(scale):
    with pytest.raises(ValueError, match="rows 0 and 1 is beyond the range"):
        ul.pdist([[0], [scale]], "sqeuclidean")


def test_values_too_large_to_add_are_errors():
    with pytest.raises(ValueError, match=r"row 1, column 0 holds -1e308"):
        ul.pdist([[1.0], [-1e308], [1e308]], "cityblock")


@pytest.mark.parametrize("d", [3, 40])
def test_angles_ignore_scale_and_offset(d):
    x = np.random.default_rng(3).integers(1, 50, size=(6, d)).astype(float)
    for scale in (1e-300, 1e300):
        assert_allclose(ul.pdist(x * scale, "cosine"), ul.pdist(x, "cosine"), rtol=1e-12)
    assert_array_equal(ul.pdist(x + 1e15, "correlation"), ul.pdist(x, "correlation"))
    assert ul.pdist([x[0], 3 * x[0]], "cosine") == 0
    assert ul.pdist([x[0], 7 * x[0] - 11], "correlation") == 0
    assert 2 - 1e-15 < ul.pdist([x[0], -x[0]], "cosine") <= 2


@pytest.mark.parametrize("d", [3, 40])
def test_small_angles_keep_their_digits(d):
    rng = np.random.default_rng(4)
    a = rng.normal(size=d)
    b = a + 1e-7 * rng.normal(size=d)

    def dot(u, v):
        return sum(Fraction(s) * Fraction(t) for s, t in zip(u, v, strict=True))

    half_sine_squared = float(1 - dot(a, b) ** 2 / dot(a, a) / dot(b, b)) / 2
    assert_allclose(ul.pdist([a, b], "cosine"), half_sine_squared, rtol=1e-7)


def test_rows_without_a_direction_are_errors():
    with pytest.raises(ValueError, match="row 1 is all zeros"):
        ul.pdist([[1, 2], [0, 0]], "cosine")
    with pytest.raises(ValueError, match="row 2 is constant"):
        ul.pdist([[1, 2, 3], [3, 1, 2], [0.1, 0.1, 0.1]], "correlation")


@pytest.mark.parametrize("metric", ["braycurtis", "canberra", "jaccard", "dice", "hamming"])
def test_two_empty_rows_are_identical(metric):
    assert ul.pdist(np.zeros((2, 3)), metric) == 0


def test_tanimoto_is_one_division():
    bits = [[1] * 7 + [1, 1, 0], [1] * 7 + [0, 0, 1]]
    assert ul.pdist(bits, "jaccard") == 0.3
    assert list(ul.cluster(bits, metric="jaccard", rtol=0).cut(height=0.3)) == [0, 0]


@pytest.mark.parametrize("metric", ["jaccard", "dice"])
def test_anything_but_zero_is_present(metric):
    x = np.random.default_rng(5).choice([0, -0.0, 0.5, 3, -2], size=(20, 70))
    assert_array_equal(ul.pdist(x, metric), ul.pdist(x != 0, metric))


@pytest.mark.parametrize("metric", ["jaccard", "dice", "hamming"])
@pytest.mark.parametrize(("n_bits", "dtype"), [(8, "u1"), (72, "u1"), (192, "u8"), (48, ">u2")])
def test_packed_bits(metric, n_bits, dtype):
    bits = observations("jaccard", (40, n_bits))
    packed = np.packbits(bits, axis=1).view(dtype)
    assert_array_equal(ul.pdist(packed, metric, packed=True), ul.pdist(bits, metric))


def test_packed_bits_must_be_unsigned():
    with pytest.raises(TypeError, match="unsigned integers"):
        ul.pdist(np.ones((3, 2)), "jaccard", packed=True)


@pytest.mark.parametrize("n", [30, 900])
def test_hamming_compares_any_values_exactly(n):
    rng = np.random.default_rng(6)
    codes = rng.integers(5, size=(n, 70))
    expected = distance.pdist(codes, "hamming")
    for values in (
        np.array([0.1, np.nextafter(0.1, 1), -0.1, 1e300, 0]),
        np.array([2**63 - 1, 2**63 - 2, -(2**63), -1, 0]),
        np.array([2**64 - 1, 2**64 - 2, 2**63, 1, 0], dtype=np.uint64),
        np.array([2.0**63, 2.0**64, -(2.0**70), 1, 0]),
        np.array(["A", "C", "G", "0", ""]),
    ):
        assert_array_equal(ul.pdist(values[codes], "hamming"), expected)
    assert ul.pdist([[0.0, 0.5], [-0.0, 0.5]], "hamming") == 0
