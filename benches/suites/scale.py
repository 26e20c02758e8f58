"""Past the distance matrix and past one machine."""

import tempfile
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from distributed import Client, LocalCluster
from scipy import sparse
from scipy.cluster.hierarchy import linkage
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import squareform
from sklearn.metrics import pairwise_distances

import ultralink as ul
import ultralink.dask
from datasets import Array, allele_profiles, gaussian
from race import Race

# The rows of a capped tree that are clustered again without a cap.
CHECKED_ROWS = 2000


def embeddings(n: int, d: int, seed: int) -> Array:
    """Random directions, each with some near-copies: usually few, sometimes hundreds."""
    rng = np.random.default_rng(seed)
    originals = rng.standard_normal((n // 3, d), dtype=np.float32)
    rows = rng.standard_normal((n, d), dtype=np.float32)
    rows *= rng.uniform(0.02, 0.25, size=(n, 1)).astype(np.float32)
    rows += originals[(rng.random(n) ** 2 * len(originals)).astype(int)]
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def random_graph(n: int, edges: int, seed: int) -> Any:
    rng = np.random.default_rng(seed)
    ends = np.sort(rng.integers(n, size=(2, edges), dtype=np.int32), axis=0)
    ends = ends[:, ends[0] != ends[1]]
    return sparse.csr_array((rng.random(ends.shape[1]), ends), shape=(n, n))


def tf_idf(n: int, words: int, seed: int) -> Any:
    """Documents of 150 words that follow Zipf's law."""
    used = (words ** np.random.default_rng(seed).random(150 * n)).astype(np.int32)
    counts = sparse.csr_array((np.ones(len(used)), (np.repeat(np.arange(n), 150), used)))
    counts.data *= np.log(1 + n / np.bincount(counts.indices)[counts.indices])
    return counts


def mapped_counts(n: int, seed: int) -> Array:
    with tempfile.TemporaryFile() as file:
        matrix = np.memmap(file, np.int32, "w+", shape=n * (n - 1) // 2)
    matrix[:] = ul.pdist(allele_profiles(n, 1748, seed), "alleles")
    return matrix


def capped(name: str, make: Any, method: str, metric: str, cap: float, **limits: Any) -> Race:
    ties = limits.pop("ties", "merge")

    def agree(data: Array, tree: ul.Dendrogram, _: None) -> bool:
        """Whole clusters, taken by themselves and without a cap, have the same lower tree."""
        numbers = tree.cut(height=cap)
        small = np.flatnonzero(np.bincount(numbers) < CHECKED_ROWS / 4)
        small = np.random.default_rng(0).permutation(small)
        taken = small[np.cumsum(np.bincount(numbers)[small]) < CHECKED_ROWS]
        rows = np.flatnonzero(np.isin(numbers, taken))
        expected = ul.cluster(data[rows], method, metric, ties=ties).cophenetic()
        expected[expected > cap] = np.inf
        ours = tree.cophenetic(*rows[np.array(np.triu_indices(len(rows), 1))])
        return bool(np.isfinite(ours).any() and np.allclose(ours, expected, rtol=1e-9, atol=0))

    ours = partial(ul.cluster, method=method, metric=metric, ties=ties, max_height=cap)
    return Race(name, make, ours, agree, **limits)


def same_tree(_: Any, ours: ul.Dendrogram, theirs: ul.Dendrogram) -> bool:
    return ours == theirs


def dask_races(seed: int) -> Iterator[Race]:
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=1, **options) as small,
        LocalCluster(n_workers=2, **options) as large,
        Client(small) as one,
        Client(large) as two,
    ):
        for name, make, method, cap in [
            ("single, 60,000 × 128", partial(gaussian, 60_000, 128, seed), "single", None),
            (
                "average to 0.05, 200,000 × 128",
                partial(embeddings, 200_000, 128, seed),
                "average",
                0.05,
            ),
        ]:
            run = partial(ul.dask.cluster, method=method, metric="cosine", max_height=cap)
            ours, peer = partial(run, client=two), partial(run, client=one)
            yield Race(f"Dask, two workers: {name}", make, ours, same_tree, peer, "one worker", 1.6)


def races(seed: int) -> Iterator[Race]:
    yield capped(
        "average to 0.05, embeddings, 200,000 × 128",
        partial(embeddings, 200_000, 128, seed),
        "average",
        "cosine",
        0.05,
        max_megabytes=2000,
    )
    yield capped(
        "complete to 10, allele profiles, 100,000 × 1,748, break",
        partial(allele_profiles, 100_000, 1748, seed, missing=0.005),
        "complete",
        "alleles",
        10,
        ties="break",
        max_megabytes=4000,
    )
    yield Race(
        "single, 10⁷ edges on 10⁶ points",
        partial(random_graph, 10**6, 10**7, seed),
        lambda graph: ul.cluster(graph, "single", "precomputed"),
        lambda _, tree, forest: np.allclose(
            tree.to_linkage()[: forest.nnz, 2], np.sort(forest.data)
        ),
        minimum_spanning_tree,
        "SciPy, spanning tree only",
        2,
    )
    yield Race(
        "average, cosine, sparse features, 8,000 × 100,000",
        partial(tf_idf, 8000, 100_000, seed),
        lambda rows: ul.cluster(rows, "average", "cosine"),
        lambda _, tree, theirs: np.allclose(tree.to_linkage()[:, 2], theirs[:, 2]),
        lambda rows: linkage(
            squareform(pairwise_distances(rows, metric="cosine"), checks=False), "average"
        ),
        "scikit-learn, then SciPy",
        2,
    )
    yield Race(
        "single, memory-mapped matrix of int32, n = 12,000",
        partial(mapped_counts, 12_000, seed),
        lambda matrix: ul.cluster(matrix, "single", "precomputed"),
        lambda _, tree, theirs: np.array_equal(tree.to_linkage()[:, 2], theirs[:, 2]),
        lambda matrix: linkage(matrix, "single"),
        "SciPy",
        2,
    )

    def grown() -> tuple[Array, ul.Dendrogram]:
        rows = gaussian(40_400, 128, seed)
        return rows, ul.cluster(rows[:40_000])

    yield Race(
        "400 rows added to 40,000 × 128",
        grown,
        lambda given: ul.extend(given[1], given[0]),
        same_tree,
        lambda given: ul.cluster(given[0]),
        "ultralink from scratch",
    )
    yield from dask_races(seed)
