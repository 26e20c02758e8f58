"""Adding rows gives the tree of all rows."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import pdist, squareform

import ultralink as ul
from near_data import assert_identical, families, profiles


@settings(max_examples=400)
@given(
    st.integers(0, 2**32),
    st.sampled_from(["euclidean", "cityblock", "hamming", "cosine", "braycurtis"]),
    st.sampled_from([None, 0, 0.15, 1]),
)
def test_few_tied_rows(seed, metric, cap):
    rng = np.random.default_rng(seed)
    total = rng.integers(1, 50)
    rows = (rng.integers(0, 9, size=(total, 2)) - 3.5) * rng.choice([1, 0.1, 0.07])
    old = ul.cluster(rows[: rng.integers(1, total + 1)], metric=metric, max_height=cap)
    assert_identical(ul.extend(old, rows, metric), ul.cluster(rows, metric=metric, max_height=cap))


@pytest.mark.parametrize(
    ("rows", "metric", "cap"),
    [
        (families(2600, 40, 0), "euclidean", None),
        (families(2600, 40, 1), "cosine", 0.01),
        (families(2600, 40, 2), "euclidean", 8),
        (np.random.default_rng(0).integers(0, 70, size=(2600, 2)) * 0.1, "euclidean", None),
        (profiles(2600, 900, 0, missing=0.004), "alleles", 4),
        (
            sparse.csr_array(families(2600, 40, 3).round().clip(0, 3) + np.eye(1, 40)),
            "cosine",
            None,
        ),
    ],
)
def test_many_rows_in_several_steps(rows, metric, cap):
    tree = ul.cluster(rows[:1200], metric=metric, max_height=cap)
    for total in [2400, 2401, 2600]:
        tree = ul.extend(tree, rows[:total], metric)
    assert_identical(tree, ul.cluster(rows, metric=metric, max_height=cap))


@pytest.mark.parametrize("cap", [None, 2])
@pytest.mark.parametrize("n", [1, 30, 399, 400])
def test_precomputed(n, cap):
    square = squareform(pdist(np.random.default_rng(n).integers(0, 9, size=(400, 4)), "cityblock"))
    square[square > 5] = np.inf
    old = ul.cluster(square[:n, :n], metric="precomputed", max_height=cap)
    expected = ul.cluster(square, metric="precomputed", max_height=cap)
    assert_identical(ul.extend(old, square[n:], "precomputed"), expected)


def test_old_pairs_are_not_measured_again():
    rows, calls = np.random.default_rng(0).integers(0, 30, size=(105, 2)), []

    def metric(a, b):
        calls.append(1)
        return abs(a - b).sum()

    old, expected = ul.cluster(rows[:100], metric=metric), ul.cluster(rows, metric=metric)
    calls.clear()
    assert_identical(ul.extend(old, rows, metric), expected)
    assert len(calls) <= 5 * 105


def test_labels_text_ids_and_a_saved_tree(tmp_path):
    ids = np.char.add("x", profiles(60, 30, 0).astype(str))
    frame = pd.DataFrame(ids, index=[f"s{i}" for i in range(60)])
    ul.cluster(frame[:50], metric="alleles").save(tmp_path / "tree")
    old, expected = ul.Dendrogram.load(tmp_path / "tree"), ul.cluster(frame, metric="alleles")
    assert_identical(ul.extend(old, frame, "alleles"), expected)
    assert_identical(ul.extend(old, ids, "alleles", labels=frame.index[50:]), expected)
    with pytest.raises(ValueError, match="need labels"):
        ul.extend(old, ids, "alleles")
    with pytest.raises(ValueError, match="row 0 is 's59', but 's0' in the tree"):
        ul.extend(old, frame[::-1], "alleles")
    with pytest.raises(ValueError, match="duplicate label"):
        ul.extend(old, ids[:51], "alleles", labels=["s3"])


def test_refusals():
    rows = families(40, 3, 0)
    tree = ul.cluster(rows[:30])
    for other in ul.cluster(rows[:30], "average"), ul.cluster(rows[:30], ties="break"):
        with pytest.raises(ValueError, match='method="single" with ties="merge"'):
            ul.extend(other, rows)
    with pytest.raises(ValueError, match="30 rows and then the new ones"):
        ul.extend(tree, rows[30:])
    with pytest.raises(ValueError, match="metric that it was made with"):
        ul.extend(tree, rows, "cityblock")
    with pytest.raises(ValueError, match="pass V="):
        ul.extend(tree, rows, "seuclidean")
    with pytest.raises(ValueError, match="row 40, column 0"):
        ul.extend(tree, np.vstack([rows, [np.nan] * 3]))
    square = squareform(pdist(rows))
    with pytest.raises(ValueError, match=r"shape \(m, 30 \+ m\)"):
        ul.extend(tree, square, "precomputed")
    square[33, 4] = np.nan
    with pytest.raises(ValueError, match=r"\(33, 4\) is nan"):
        ul.extend(tree, square[30:], "precomputed")
    square[31, 35] = 99
    with pytest.raises(ValueError, match=r"\(31, 35\).*not symmetric"):
        ul.extend(tree, square[30:], "precomputed")
