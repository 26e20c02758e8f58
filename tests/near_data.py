"""Data with few near pairs, and ways to compare trees bit for bit."""

import numpy as np


def families(n, d, seed):
    """Near-copies of Gaussian points, a few of them exact, in families of uneven size."""
    rng = np.random.default_rng(seed)
    centres = rng.normal(size=(n // 4, d))
    noise = rng.normal(size=(n, d)) * rng.choice([0, 0.05, 0.1], size=(n, 1))
    return centres[(rng.random(n) ** 2 * len(centres)).astype(int)] + noise


def profiles(n, loci, seed, missing=0.0):
    """Allele profiles that each descend from a recent one, mostly by a few mutations."""
    rng = np.random.default_rng(seed)
    rows = np.ones((n, loci), dtype=np.int32)
    for row in range(1, n):
        rows[row] = rows[rng.integers(max(0, row - 20), row)]
        count = rng.integers(4) if rng.random() < 0.9 else rng.integers(loci // 10)
        rows[row, rng.integers(loci, size=count)] = rng.integers(2, 200, size=count)
    rows[rng.random(rows.shape) < missing] = 0
    return rng.permutation(rows)


def assert_identical(tree, expected):
    """The same nodes under the same numbers, and the same record of how they were made."""
    for name in [
        "parents",
        "heights",
        "leaf_order",
        "labels",
        "method",
        "ties",
        "rtol",
        "max_height",
    ]:
        assert np.array_equal(getattr(tree, name), getattr(expected, name)), name


def assert_capped(capped, whole, cap):
    """The nodes up to the cap are the same, in the same order if ties were broken."""
    count = int(np.isfinite(capped.heights).sum())
    assert count == (whole.heights <= cap * (1 + whole.rtol)).sum()
    # A large matrix is summed in another order than its components are.
    rounding = 1e-12 if whole.method in ("average", "weighted") and whole.n_leaves > 100 else 0
    assert np.allclose(capped.heights[:count], whole.heights[:count], rtol=rounding, atol=0)
    if whole.ties == "break":
        ours, theirs = capped.parents[:count], whole.parents[:count]
        assert np.array_equal(np.minimum(ours, count)[:-1], np.minimum(theirs, count)[:-1])
    expected = whole.cophenetic()
    expected[expected > cap * (1 + whole.rtol)] = np.inf
    assert np.allclose(capped.cophenetic(), expected, rtol=rounding, atol=0)
