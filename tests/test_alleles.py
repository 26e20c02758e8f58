"""The alleles metric."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

import ultralink as ul


def profiles(n, loci, alleles=6, missing=0.03):
    rng = np.random.default_rng(n)
    ids = rng.integers(1, alleles + 1, size=(n, loci))
    ids[rng.random(ids.shape) < missing] = 0
    ids[:, 0] = 1
    return ids


def by_definition(ids, missing):
    distances = []
    for i in range(len(ids) - 1):
        row, rest = ids[i], ids[i + 1 :]
        shared = (row != 0) & (rest != 0)
        count = ((row != rest) & (shared | (missing == "differ"))).sum(axis=1)
        distances.append(count * len(row) / shared.sum(axis=1) if missing == "rescale" else count)
    return np.concatenate(distances)


@pytest.mark.parametrize("missing", ["ignore", "rescale", "differ"])
@pytest.mark.parametrize(
    ("n", "loci", "alleles"), [(2, 1, 2), (19, 64, 1), (50, 129, 300), (410, 70, 3), (3, 70_000, 9)]
)
def test_follows_the_definition(n, loci, alleles, missing):
    ids = profiles(n, loci, alleles)
    found = ul.pdist(ids, "alleles", missing=missing, min_called=0)
    assert_array_equal(found, by_definition(ids, missing))


@pytest.mark.parametrize("n", [25, 800])
def test_ids_may_be_hashes_or_text(n):
    ids = profiles(n, 66)
    expected = by_definition(ids, "ignore")
    hashes = np.array([0, 2**64 - 1, 2**64 - 2, 2**63, 0x9E3779B97F4A7C15, 7, 1], dtype=np.uint64)
    names = np.array(["0", "a1f", "A1F", "é", "-5", "007", "7"])
    mixed = pd.DataFrame(hashes[ids]).astype({3: np.int64})
    forms = [hashes[ids], hashes.view(np.int64)[ids], hashes[ids].tolist(), mixed]
    forms += [names[ids], names.astype(object)[ids], np.char.encode(names)[ids]]
    forms += [
        np.where(ids == 0, "", names[ids]),
        pd.DataFrame(names[ids]),
        pl.DataFrame(names[ids]),
    ]
    forms += [names.astype(np.dtypes.StringDType())[ids], pd.DataFrame(ids).astype({5: str})]
    for form in forms:
        assert_array_equal(ul.pdist(form, "alleles", min_called=0.7), expected)


def test_a_number_and_its_text_are_one_id():
    assert ul.pdist(np.array([[7, "x"], ["7", "x"]], dtype=object), "alleles") == 0


def test_text_ranks_by_value_and_not_by_first_appearance():
    names = np.array(["0", "b", "a", "c"])[profiles(30, 4, alleles=3, missing=0)]
    labels = [f"s{k}" for k in range(30)]
    rows = np.random.default_rng(0).permutation(30)
    texts = [
        ul.cluster(
            names[order], "complete", "alleles", ties="break", labels=np.take(labels, order)
        ).to_newick()
        for order in (np.arange(30), rows, rows[::-1])
    ]
    assert len(set(texts)) == 1


def test_a_poorly_called_row_is_named():
    ids = np.ones((4, 10), dtype=int)
    ids[1, :1] = 0
    assert not ul.pdist(ids, "alleles").any()
    ids[2, :2] = 0
    with pytest.raises(ValueError, match=r"row 2 is called at 8 of 10 loci.*min_called=0\.9"):
        ul.pdist(ids, "alleles")
    assert not ul.pdist(ids, "alleles", min_called=0.8).any()


def test_rows_that_share_no_locus_are_named():
    with pytest.raises(ValueError, match="rows 1 and 2 have no called locus in common"):
        ul.cluster([[1, 1], [1, 0], [0, 1]], metric="alleles", min_called=0.5)


def test_bad_ids_and_options():
    with pytest.raises(ValueError, match=r"row 1, column 0 holds 1\.5"):
        ul.pdist([[1], [1.5]], "alleles")
    with pytest.raises(ValueError, match="row 1, column 0 holds None"):
        ul.pdist([["a"], [None]], "alleles")
    with pytest.raises(ValueError, match="row 1, column 0 holds nan"):
        ul.pdist([["a"], [np.nan]], "alleles")
    with pytest.raises(ValueError, match="ignore, rescale, differ"):
        ul.pdist([[1], [2]], "alleles", missing="skip")
    with pytest.raises(ValueError, match="from 0 to 1"):
        ul.pdist([[1], [2]], "alleles", min_called=90)


@pytest.mark.parametrize("method", ["single", "complete", "average"])
@pytest.mark.parametrize("missing", ["ignore", "rescale", "differ"])
def test_narrow_counts_give_the_tree_of_the_distances(method, missing):
    ids = profiles(200, 30, alleles=2)
    options = {"missing": missing, "min_called": 0.5}
    expected = ul.cluster(ul.pdist(ids, "alleles", **options), method, "precomputed")
    found = ul.cluster(ids, method, "alleles", **options)
    np.testing.assert_allclose(found.cophenetic(), expected.cophenetic(), rtol=1e-12)
