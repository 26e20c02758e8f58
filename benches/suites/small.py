"""From condensed matrices that fit in cache, with and without ties, against fastcluster."""

from collections.abc import Iterator
from functools import partial

import fastcluster
import numpy as np
from scipy.spatial.distance import pdist

import ultralink as ul
from datasets import Array, blobs
from race import Race


def matrices(n: int, is_tied: bool, seed: int) -> list[Array]:
    """Several, so that the processor cannot learn one matrix's branches."""
    seeds = range(100 * seed, 100 * seed + max(1, 1000 // n))
    ratings = (np.random.default_rng(seed).integers(1, 6, (n, 8)) for seed in seeds)
    return [pdist(rows) for rows in (ratings if is_tied else (blobs(n, 5, s) for s in seeds))]


def agree(is_tied: bool, _: list[Array], trees: list[ul.Dendrogram], theirs: list[Array]) -> bool:
    """Ties may be broken another way, which leaves only the first height in common."""
    rows = slice(1 if is_tied else None)
    pairs = zip(trees, theirs, strict=True)
    return all(np.allclose(tree.to_linkage()[rows, 2], z[rows, 2]) for tree, z in pairs)


def ours(method: str, inputs: list[Array]) -> list[ul.Dendrogram]:
    return [ul.cluster(matrix, method, "precomputed") for matrix in inputs]


def peer(method: str, inputs: list[Array]) -> list[Array]:
    return [fastcluster.linkage(matrix, method) for matrix in inputs]


def races(seed: int) -> Iterator[Race]:
    for n in [200, 1000, 3000]:
        for method, is_tied in [("single", False), ("average", False), ("average", True)]:
            yield Race(
                f"{method}, {'tied ratings' if is_tied else '5-D blobs'}, "
                f"{max(1, 1000 // n)} × n = {n:,}",
                partial(matrices, n, is_tied, seed),
                partial(ours, method),
                partial(agree, is_tied and method != "single"),
                partial(peer, method),
                "fastcluster",
                1,
            )
