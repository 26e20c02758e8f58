"""Single linkage straight from a file."""

import tracemalloc

import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform

import ultralink as ul
from near_data import assert_identical
from spaces import small_matrix
from ultralink import _mapped


@pytest.fixture
def mapped(tmp_path):
    def mapped(array):
        np.save(path := tmp_path / f"{len(list(tmp_path.iterdir()))}.npy", array)
        return np.load(path, mmap_mode="r")

    return mapped


@pytest.fixture
def little_memory(monkeypatch):
    """Makes a matrix of 200 points count as larger than memory."""
    monkeypatch.setattr(_mapped._core, "available_memory", lambda: 70_000)


def counts(n):
    return pdist(np.random.default_rng(n).integers(0, 12, size=(n, 4)), "cityblock")


@pytest.mark.usefixtures("little_memory")
@pytest.mark.parametrize("dtype", ["f8", "f4", ">f4", "f2", "u1", "u2", "i4", ">i4", "i8", "?"])
def test_every_type_and_layout(mapped, dtype):
    for n in [2, 3, 200, 333]:
        condensed = counts(n).astype(dtype)
        labels = np.random.default_rng(0).permutation(n)
        expected = ul.cluster(condensed, metric="precomputed", labels=labels)
        square = squareform(condensed)
        for matrix in condensed, square, np.asfortranarray(square):
            assert_identical(
                ul.cluster(mapped(matrix), metric="precomputed", labels=labels), expected
            )


def test_ties_infinities_and_caps(mapped):
    rng = np.random.default_rng(0)
    for cap in [None, 1] * 15:
        square = small_matrix(rng, rng.integers(2, 150)).astype(">f8")
        expected = ul.cluster(square, metric="precomputed", max_height=cap)
        for matrix in square, squareform(square).astype(">f8"):
            assert_identical(
                ul.cluster(mapped(matrix), metric="precomputed", max_height=cap), expected
            )


@pytest.mark.parametrize("layout", [np.asarray, squareform])
def test_integers_are_not_copied(mapped, layout):
    condensed = (counts(1500) * 10**5).astype(np.int32)
    matrix = mapped(layout(condensed))
    tracemalloc.start()
    tree = ul.cluster(matrix, metric="precomputed")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < matrix.nbytes / 3
    assert_identical(tree, ul.cluster(condensed, metric="precomputed"))


@pytest.mark.usefixtures("little_memory")
@pytest.mark.parametrize("dtype", ["i8", "f8"])
@pytest.mark.parametrize(
    ("place", "entry", "message"),
    [
        ((7, 150), 999, r"\(7, 150\) is 999.*not symmetric"),
        ((150, 7), -1, r"\(150, 7\) is -1"),
        ((9, 9), 1, r"\(9, 9\) is 1.*diagonal"),
    ],
)
def test_flaws_are_named(mapped, dtype, place, entry, message):
    square = squareform(counts(200)).astype(dtype)
    square[place] = entry
    with pytest.raises(ValueError, match=message):
        ul.cluster(mapped(square), metric="precomputed")


@pytest.mark.usefixtures("little_memory")
def test_flaws_in_a_condensed_file(mapped):
    condensed = counts(200).astype(np.int64)
    condensed[200] = 2**53 + 1
    with pytest.raises(ValueError, match=r"\(1, 3\) is 9007199254740993.*row 1 is 'p1'"):
        ul.cluster(mapped(condensed), metric="precomputed", labels=[f"p{i}" for i in range(200)])


@pytest.mark.usefixtures("little_memory")
def test_rounding_is_forgiven(mapped):
    square = 1 - np.corrcoef(np.random.default_rng(0).normal(size=(200, 9)))
    expected = ul.cluster(square, metric="precomputed")
    assert_identical(ul.cluster(mapped(square), metric="precomputed"), expected)
