"""`max_height` gives the whole tree's lower part, whichever route finds it."""

import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import squareform

import ultralink as ul
from near_data import assert_capped, assert_identical, families, profiles
from oracle import merged_ultrametric
from spaces import large_matrices, on_a_line, small_matrices

METHODS = ["single", "complete", "average", "weighted", "hausdorff"]
POLICIES = ["merge", "break"]


@settings(max_examples=400)
@given(small_matrices(14), st.sampled_from(METHODS), st.sampled_from(POLICIES), st.data())
def test_a_small_matrix_matches_its_whole_tree(square, method, ties, data):
    cap = data.draw(st.sampled_from(sorted(set(square[np.isfinite(square)]))))
    capped = ul.cluster(square, method, "precomputed", ties=ties, max_height=cap)
    assert_capped(capped, ul.cluster(square, method, "precomputed", ties=ties), cap)


@settings(max_examples=60)
@given(small_matrices(8), st.sampled_from(METHODS), st.sampled_from([0, 0.35, 1, 2.5]))
def test_against_the_definition(square, method, cap):
    expected = merged_ultrametric(square, method)
    expected[expected > cap * (1 + 1e-10)] = np.inf
    tree = ul.cluster(square, method, "precomputed", max_height=cap)
    assert np.allclose(squareform(tree.cophenetic()), expected, rtol=1e-9)


@settings(max_examples=200)
@given(st.integers(0, 2**32), st.sampled_from(METHODS), st.sampled_from(POLICIES))
def test_few_tied_observations(seed, method, ties):
    rng = np.random.default_rng(seed)
    points = rng.integers(0, 7, size=(rng.integers(1, 40), 2)) * rng.choice([1, 0.1])
    cap = rng.choice([0, 0.1, 0.2, 1, 2, 100])
    capped = ul.cluster(points, method, "cityblock", ties=ties, max_height=cap)
    assert_capped(capped, ul.cluster(points, method, "cityblock", ties=ties), cap)


@pytest.mark.parametrize("ties", POLICIES)
@pytest.mark.parametrize("method", ["complete", "average"])
def test_large_matrices(method, ties):
    for square in large_matrices():
        whole = ul.cluster(square, method, "precomputed", ties=ties)
        for cap in np.quantile(squareform(square), [0.002, 0.03, 0.6], method="lower"):
            capped = ul.cluster(square, method, "precomputed", ties=ties, max_height=cap)
            assert_capped(capped, whole, cap)


@pytest.mark.parametrize("dtype", [np.float32, np.uint16, np.int64])
def test_matrix_types(dtype):
    distances = ul.pdist(profiles(300, 200, 0), "alleles").astype(dtype)
    capped = ul.cluster(distances, "average", "precomputed", max_height=5)
    assert_capped(capped, ul.cluster(distances, "average", "precomputed"), 5)


def near_cases():
    """Enough rows for sketches: projections, boxes, digests, and none."""
    rng = np.random.default_rng(1)
    wide, alleles = families(1700, 48, 0), profiles(1900, 900, 1, missing=0.004)
    yield wide, "euclidean", {}, 0.9
    yield wide, "euclidean", {}, 6.5
    yield wide + 1e9, "sqeuclidean", {}, 0.8
    yield wide * 1e150, "euclidean", {}, 0.9e150
    yield wide.astype(np.float32), "cosine", {}, 0.01
    yield wide, "correlation", {}, 0.01
    yield wide, "cityblock", {}, 5
    yield wide, "chebyshev", {}, 0.3
    yield wide[:, :20], "minkowski", {"p": 3}, 0.4
    yield abs(wide), "braycurtis", {}, 0.06
    yield wide[:, :3] @ rng.normal(size=(3, 40)), "euclidean", {}, 1.2
    yield rng.integers(0, 3, size=(1700, 9)) * 0.1, "euclidean", {}, 0.02**0.5
    yield rng.integers(0, 60, size=(2500, 2)), "cityblock", {}, 2
    yield wide > 0, "jaccard", {}, 0.15
    yield alleles, "alleles", {}, 3
    yield alleles, "alleles", {"missing": "rescale"}, 3
    yield alleles, "alleles", {"missing": "differ"}, 5
    yield profiles(1900, 900, 2), "hamming", {}, 4 / 900


NEAR_CASES = list(near_cases())


@pytest.mark.parametrize("case", range(len(NEAR_CASES)))
def test_searches_for_near_pairs(case):
    data, metric, options, cap = NEAR_CASES[case]
    for method, ties in [
        ("single", "break"),
        ("complete", POLICIES[case % 2]),
        ("average", "merge"),
    ]:
        capped = ul.cluster(data, method, metric, ties=ties, max_height=cap, **options)
        assert_capped(capped, ul.cluster(data, method, metric, ties=ties, **options), cap)
        assert capped.cut(height=cap).max() < len(data) - 10


@pytest.mark.parametrize("ties", POLICIES)
def test_order_and_threads_change_nothing(ties):
    data = profiles(1900, 900, 3, missing=0.004)
    labels, order = np.arange(len(data)), np.random.default_rng(0).permutation(len(data))
    options = {"ties": ties, "max_height": 4}
    tree = ul.cluster(data, "complete", "alleles", labels=labels, **options)
    assert_identical(
        tree, ul.cluster(data, "complete", "alleles", labels=labels, threads=1, **options)
    )
    shuffled = ul.cluster(data[order], "complete", "alleles", labels=labels[order], **options)
    assert np.array_equal(order[shuffled.leaf_order], tree.leaf_order)
    assert np.array_equal(shuffled.heights, tree.heights)


@pytest.mark.parametrize("level", ["baseline", "avx2"])
def test_instruction_sets_change_nothing(level, tmp_path):
    for name, data, metric, cap in [
        ("wide", families(1700, 48, 0), "cosine", 0.01),
        ("alleles", profiles(1900, 900, 1, missing=0.004), "alleles", 3),
    ]:
        np.save(tmp_path / f"{name}.npy", data)
        call = f"ul.cluster(np.load('{name}.npy'), 'average', '{metric}', max_height={cap})"
        script = f"import numpy as np, ultralink as ul; {call}.save('tree')"
        environment = os.environ | {"ULTRALINK_SIMD": level}
        subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=environment, check=True)
        expected = ul.cluster(data, "average", metric, max_height=cap)
        assert_identical(ul.Dendrogram.load(tmp_path / "tree"), expected)


def test_complete_linkage_of_a_chain_too_long_for_a_matrix():
    line = np.cumsum(np.tile([1.0, 2.0], 200_000))[:, None]
    tree = ul.cluster(line, "complete", max_height=2)
    assert np.array_equal(np.bincount(np.bincount(tree.cut(height=2))), [0, 2, 199_999])
    with pytest.raises(MemoryError, match=r"400000 rows are connected.*GB.*lower one"):
        ul.cluster(line, "average", max_height=2)


def test_the_memory_error_names_the_ways_round():
    with pytest.raises(MemoryError) as refusal:
        ul.cluster(np.arange(1e6)[:, None], "average")
    for way in [
        "max_height=",
        "sparse graph",
        "memmap",
        "ultralink.extend",
        "ultralink.dask.cluster",
    ]:
        assert way in str(refusal.value)


def test_a_mean_that_rounds_down_to_the_cap():
    square = (1 - np.eye(12)) * 0.1
    square[:6, :6] = square[6:, 6:] = 0
    whole = ul.cluster(square, "average", "precomputed", rtol=0)
    cap = whole.heights[-1]
    assert ul.cluster(square, "average", "precomputed", rtol=0, max_height=cap) == whole


def test_refusals():
    square = on_a_line([0, 1, 5])
    tree = ul.cluster(square, "average", "precomputed", max_height=2)
    assert (tree.max_height, tree.heights[-1]) == (2, np.inf)
    with pytest.raises(ValueError, match="max_height"):
        tree.cut(height=3)
    for method in ["ward", "centroid", "median"]:
        with pytest.raises(ValueError, match="cannot take max_height"):
            ul.cluster(square, method, "precomputed", max_height=2)
    for cap in [-1, np.nan]:
        with pytest.raises(ValueError, match="at least 0"):
            ul.cluster(square, "single", "precomputed", max_height=cap)
