"""From a condensed float64 matrix, against fastcluster."""

from collections.abc import Callable, Iterator
from functools import lru_cache, partial

import fastcluster
import numpy as np
from scipy.spatial.distance import pdist

import ultralink as ul
from datasets import Array, allele_profiles, blobs, gaussian
from race import Race

FOLDING = ["complete", "average", "weighted", "ward"]


@lru_cache(maxsize=1)
def distances(shape: str, n: int, seed: int) -> Array:
    rng = np.random.default_rng(seed)
    if shape == "all equal":
        return np.ones(n * (n - 1) // 2)
    if shape == "growing gaps":
        return pdist(np.arange(n, dtype=float)[:, None] ** 2)
    if shape == "one hub":
        spokes = rng.permutation(np.append(0, 1 + rng.random(n - 1)))
        return np.concatenate([spokes[i] + spokes[i + 1 :] for i in range(n)])
    if shape == "allele counts":
        return ul.pdist(allele_profiles(n, 1748, seed), "alleles")
    dimensions, kind = shape.split("-D ")
    return pdist({"blobs": blobs, "Gaussian": gaussian}[kind](n, int(dimensions), seed))


def same_heights(_: Array, tree: ul.Dendrogram, theirs: Array) -> bool:
    return np.allclose(tree.to_linkage()[:, 2], theirs[:, 2], rtol=1e-9, atol=0)


def same_root(_: Array, tree: ul.Dendrogram, theirs: Array) -> bool:
    """For a linkage with inversions, which the peer keeps and a dendrogram levels."""
    return bool(np.isclose(tree.heights[-1], theirs[:, 2].max(), rtol=1e-9, atol=0))


def within_single_and_diameter(matrix: Array, tree: ul.Dendrogram, _: Array) -> bool:
    """Where the peer's tree is another one, by its tie rule or its method, this much must hold."""
    below = fastcluster.linkage(matrix, "single")[:, 2] * (1 - 1e-9)
    heights = tree.to_linkage()[:, 2]
    return bool((heights >= below).all() and heights[-1] <= matrix.max())


def race(
    method: str,
    shape: str,
    n: int,
    seed: int,
    target: float,
    agree: Callable[[Array, ul.Dendrogram, Array], bool] = same_heights,
    ties: str = "merge",
) -> Race:
    peer_method = "average" if method == "hausdorff" else method
    share = 0.1 if method == "single" else 0.5 if shape == "3-D blobs" else 1
    return Race(
        f"{method}, {shape}, n = {n:,}" + (", break" if ties == "break" else ""),
        partial(distances, shape, n, seed),
        lambda matrix: ul.cluster(matrix, method, "precomputed", ties=ties),
        agree,
        lambda matrix: fastcluster.linkage(matrix, peer_method),
        "fastcluster" if method == peer_method else "fastcluster, average",
        target,
        max_megabytes=round(share * 4 * n * n / 1e6),
    )


def races(seed: int) -> Iterator[Race]:
    for shape, target in [("3-D blobs", 8), ("10-D blobs", 5), ("50-D Gaussian", 2.5)]:
        yield race("single", shape, 12_000, seed, 8)
        for method in FOLDING:
            yield race(method, shape, 12_000, seed, target)
        yield race("hausdorff", shape, 12_000, seed, 1, within_single_and_diameter)
        yield race("centroid", shape, 12_000, seed, 1, same_root)
        yield race("average", shape, 12_000, seed, target / 1.2, ties="break")
    for ties, allowance in [("merge", 1), ("break", 1.2)]:
        yield race("single", "allele counts", 8000, seed, 8 / allowance, ties=ties)
        for method in ["complete", "average"]:
            agree = within_single_and_diameter
            yield race(method, "allele counts", 8000, seed, 4 / allowance, agree, ties)
    for shape in ["growing gaps", "all equal", "one hub"]:
        yield race("single", shape, 8000, seed, 1)
        for method in ["complete", "average"]:
            yield race(method, shape, 8000, seed, 1, within_single_and_diameter)
        yield race("average", shape, 8000, seed, 1, within_single_and_diameter, "break")
