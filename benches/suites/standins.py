"""`linkage` and the estimator against their originals, and breaking ties beside merging them."""

from collections.abc import Iterator
from functools import lru_cache, partial
from typing import Any

import fastcluster
import numpy as np
from scipy.cluster import hierarchy
from sklearn import cluster
from sklearn.metrics import adjusted_rand_score

import ultralink as ul
from datasets import Array, allele_profiles, blobs
from race import Race
from ultralink.sklearn import AgglomerativeClustering

PEERS = {
    "SciPy": hierarchy.linkage,
    "fastcluster": fastcluster.linkage,
    "fastcluster, vector": fastcluster.linkage_vector,
}
# Breaking ties may take a fifth longer than merging them.
BREAK_TARGET = round(1 / 1.2, 2)


@lru_cache(maxsize=1)
def dataset(shape: str, n: int, seed: int) -> Array:
    if shape.startswith("distances of "):
        return ul.pdist(dataset(shape.removeprefix("distances of "), n, seed))
    if shape == "allele counts":
        return ul.pdist(allele_profiles(n, 1748, seed), "alleles")
    rng = np.random.default_rng(seed)
    if shape == "a full grid":
        return rng.permutation(np.column_stack(np.divmod(np.arange(n), int(n**0.5)))) * 1.0
    if shape == "8 ratings":
        return rng.integers(1, 6, size=(n, 8)) * 1.0
    return blobs(n, int(shape.removesuffix("-D blobs")), seed)


def same_matrix(_: Array, ours: Array, theirs: Array) -> bool:
    return np.allclose(ours, theirs, rtol=1e-9, atol=0)


def no_longer_path(y: Array, ours: Array, theirs: Array) -> bool:
    def length(Z: Array) -> float:
        return np.linalg.norm(np.diff(y[hierarchy.leaves_list(Z)], axis=0), axis=1).sum()

    return np.allclose(ours[:, 2:], theirs[:, 2:]) and length(ours) <= length(theirs) * (1 + 1e-12)


def same_fit(_: Array, ours: Any, theirs: Any) -> bool:
    same_children = np.array_equal(ours.children_, np.sort(theirs.children_))
    return same_children and adjusted_rand_score(ours.labels_, theirs.labels_) == 1


def same_first_height(_: Array, broken: Array, merged: Array) -> bool:
    """The policies may part at the first tie, but for identical rows, which both join at 0."""
    first, other = (Z[Z[:, 2] > 0, 2][0] for Z in (broken, merged))
    return hierarchy.is_valid_linkage(broken) and bool(np.isclose(first, other, rtol=1e-9))


def linkage_race(method: str, shape: str, n: int, seed: int, peer: str) -> Race:
    return Race(
        f"linkage, {method}, {shape}, n = {n:,}",
        partial(dataset, shape, n, seed),
        lambda y: ul.linkage(y, method),
        same_matrix,
        lambda y: PEERS[peer](y, method),
        peer,
        1 if n < 1000 and peer != "SciPy" else 2,
    )


def estimator_race(method: str, n: int, seed: int) -> Race:
    return Race(
        f"estimator, {method}, 10-D blobs, n = {n:,}",
        partial(dataset, "10-D blobs", n, seed),
        AgglomerativeClustering(5, linkage=method).fit,
        same_fit,
        cluster.AgglomerativeClustering(5, linkage=method).fit,
        "scikit-learn",
        2,
    )


def policy_race(method: str, shape: str, n: int, seed: int) -> Race:
    return Race(
        f"break, {method}, {shape}, n = {n:,}",
        partial(dataset, shape, n, seed),
        lambda y: ul.linkage(y, method),
        same_first_height,
        lambda y: ul.linkage(y, method, ties="merge"),
        'ties="merge"',
        BREAK_TARGET,
    )


def races(seed: int) -> Iterator[Race]:
    condensed = "distances of 10-D blobs"
    for n in (10, 100, 1000):
        for peer in ("SciPy", "fastcluster"):
            yield linkage_race("average", condensed, n, seed, peer)
    for method in ("single", "average", "centroid"):
        for peer in ("SciPy", "fastcluster"):
            yield linkage_race(method, condensed, 5000, seed, peer)
    for n in (10, 5000):
        yield linkage_race("ward", "10-D blobs", n, seed, "SciPy")
        yield linkage_race("ward", "10-D blobs", n, seed, "fastcluster, vector")
    yield Race(
        "linkage, average, optimal ordering, n = 2,000",
        partial(dataset, "10-D blobs", 2000, seed),
        lambda y: ul.linkage(y, "average", optimal_ordering=True),
        no_longer_path,
        lambda y: hierarchy.linkage(y, "average", optimal_ordering=True),
        "SciPy",
        10,
    )
    for n in (10, 100):
        yield estimator_race("ward", n, seed)
    for method in ("ward", "average", "single"):
        yield estimator_race(method, 5000, seed)
    for shape, methods in [
        (condensed, ["average"]),
        ("allele counts", ["single", "complete"]),
        ("distances of a full grid", ["average"]),
        ("8 ratings", ["single", "complete", "ward"]),
    ]:
        for method in methods:
            yield policy_race(method, shape, 4900, seed)
