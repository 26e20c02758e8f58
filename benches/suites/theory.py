"""`ultralink.theory`, against the obvious way to get each answer from SciPy and NumPy."""

import itertools
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy.cluster.hierarchy import cophenet, linkage
from scipy.sparse.csgraph import floyd_warshall
from scipy.spatial import cKDTree
from scipy.spatial.distance import cdist, directed_hausdorff, pdist, squareform

import ultralink as ul
from datasets import Array, allele_profiles, blobs, gaussian, uniform
from race import Race
from ultralink import theory

TRIALS = 10
NOISE = 0.05


def close(_: Any, ours: Any, theirs: Any) -> bool:
    return np.allclose(ours, theirs, rtol=1e-9, atol=0)


def hausdorff_by_tree(sets: tuple[Array, Array]) -> float:
    ways = itertools.permutations(sets)
    return max(cKDTree(b).query(a, workers=-1)[0].max() for a, b in ways)


def hausdorff_by_early_break(sets: tuple[Array, Array]) -> float:
    return max(directed_hausdorff(a, b)[0] for a, b in itertools.permutations(sets))


def covering_radius(points: Array, count: int) -> float:
    nearest, row = np.full(len(points), np.inf), np.lexsort(points.T[::-1])[0]
    for _ in range(count):
        np.minimum(nearest, cdist(points[row : row + 1], points)[0], out=nearest)
        row = nearest.argmax()
    return float(nearest[row])


def clusters_of(merges: Array, names: Array) -> Array:
    """A hash of each cluster's rows."""
    hashes = names.tolist()
    for a, b in merges[:, :2].astype(int).tolist():
        hashes.append(hashes[a] ^ hashes[b])
    return np.array(hashes[len(names) :])


def mean_support(distances: Array, method: str) -> float:
    rng, tree = np.random.default_rng(0), linkage(distances, method)
    names = rng.integers(2**62, size=len(tree) + 1)
    clusters, heights, shares = clusters_of(tree, names), cophenet(tree), []
    for _ in range(TRIALS):
        noisy = linkage(
            np.maximum(distances + rng.uniform(-NOISE, NOISE, len(distances)), 0), method
        )
        shares.append(np.isin(clusters, clusters_of(noisy, names)).mean())
        np.abs(cophenet(noisy) - heights).max()
    return float(np.mean(shares))


def mean_resampled_support(points: Array) -> float:
    rng, n, tree = np.random.default_rng(0), len(points), linkage(points, "ward")
    told, kept = np.zeros((2, n - 1))
    for _ in range(TRIALS):
        rows, names = rng.choice(n, size=round(0.8 * n), replace=False), np.zeros(n, dtype=int)
        names[rows] = rng.integers(1, 2**62, size=len(rows))
        drawn = clusters_of(tree, names)
        tells = ~np.isin(drawn, [0, *names])
        told += tells
        kept += tells & np.isin(drawn, clusters_of(linkage(points[rows], "ward"), names[rows]))
    return float(np.mean(kept[told > 0] / told[told > 0]))


def as_supported(_: Array, ours: theory.Support, theirs: float) -> bool:
    """The two sides draw different noise, so they agree only statistically."""
    return abs(np.nanmean(ours.support[ours.tree.n_leaves :]) - theirs) < 0.03


def minimax_closure(lengths: Array) -> Array:
    lengths = lengths.copy()
    for via in range(len(lengths)):
        np.minimum(lengths, np.maximum(lengths[:, via, None], lengths[via]), out=lengths)
    return lengths


def nonreciprocal_heights(lengths: Array) -> Array:
    chains = minimax_closure(lengths)
    return squareform(np.maximum(chains, chains.T))


def network(n: int, seed: int, uphill: float = 0.0) -> Array:
    """Random lengths. With `uphill`, every link to an earlier point is longer by that much."""
    return (uniform(n, n, seed) + uphill * np.tri(n)) * (1 - np.eye(n))


def tied_tree(seed: int) -> tuple[ul.Dendrogram, Array]:
    profiles = allele_profiles(2000, 500, seed)
    return ul.cluster(profiles, "complete", "hamming"), profiles


def diameters(tree_and_profiles: tuple[ul.Dendrogram, Array]) -> list[float]:
    tree, profiles = tree_and_profiles
    distances = squareform(pdist(profiles, "hamming"))
    multiway = np.flatnonzero(np.bincount(tree.parents[:-1]) > 2)
    return sorted(distances[np.ix_(rows, rows)].max() for rows in map(tree.leaves, multiway))


def races(seed: int) -> Iterator[Race]:
    race = partial(Race, target=2)
    for name, make, n, d, shift, peer in [
        ("uniform", uniform, 300_000, 2, 0, hausdorff_by_tree),
        ("Gaussian", gaussian, 100_000, 6, 0, hausdorff_by_early_break),
        ("uniform, far apart", uniform, 300_000, 3, 2, hausdorff_by_early_break),
        ("Gaussian", gaussian, 20_000, 64, 0, hausdorff_by_early_break),
    ]:
        yield race(
            f"hausdorff distance: {name}, two of {n:,}×{d}",
            lambda make=make, n=n, d=d, shift=shift: (
                make(n, d, seed),
                make(n, d, seed + 1) + shift,
            ),
            lambda sets: theory.hausdorff_distance(*sets),
            close,
            peer,
            "cKDTree" if peer is hausdorff_by_tree else "SciPy directed_hausdorff",
        )
    yield race(
        "hausdorff distance: 20,000×32 and a noisy copy",
        lambda: ((a := uniform(20_000, 32, seed)), a[::-1] + 0.003 * gaussian(20_000, 32, seed)),
        lambda sets: theory.hausdorff_distance(*sets),
        close,
        hausdorff_by_tree,
        "cKDTree",
    )
    for n, d, count in [(300_000, 3, 1000), (20_000, 128, 500)]:
        yield race(
            f"subsample: {count:,} landmarks of blobs {n:,}×{d}",
            partial(blobs, n, d, seed),
            lambda points, count=count: theory.subsample(points, count).radius,
            close,
            partial(covering_radius, count=count),
            "a loop over cdist",
        )
    for method in ("single", "average"):
        yield race(
            f"perturb: {method}, {TRIALS} trials, n = 2,000",
            lambda: pdist(blobs(2000, 3, seed)),
            partial(
                theory.perturb, method=method, metric="precomputed", noise=NOISE, trials=TRIALS
            ),
            as_supported,
            partial(mean_support, method=method),
            "a loop over SciPy",
        )
    yield race(
        f"resample: ward, {TRIALS} trials, blobs 2,000×10",
        partial(blobs, 2000, 10, seed),
        partial(theory.resample, method="ward", trials=TRIALS),
        as_supported,
        mean_resampled_support,
        "a loop over SciPy",
    )
    yield race(
        "check_metric: n = 1,000",
        lambda: squareform(pdist(blobs(1000, 3, seed))),
        lambda distances: theory.check_metric(distances).holds,
        close,
        lambda distances: (distances <= floyd_warshall(distances) * (1 + 1e-10)).all(),
        "SciPy floyd_warshall",
    )
    for name, make in [
        ("passes", lambda: ul.cluster(blobs(4000, 3, seed)).cophenetic()),
        ("fails", lambda: pdist(blobs(4000, 3, seed))),
    ]:
        yield race(
            f"check_ultrametric: {name}, n = 4,000",
            make,
            lambda distances: theory.check_ultrametric(distances).holds,
            close,
            lambda distances: np.array_equal(cophenet(linkage(distances)), distances),
            "SciPy linkage and cophenet",
        )
    yield race(
        "reciprocal: random, n = 4,000",
        partial(network, 4000, seed),
        lambda lengths: theory.reciprocal(lengths).to_linkage()[:, 2],
        close,
        lambda lengths: linkage(squareform(np.maximum(lengths, lengths.T), checks=False))[:, 2],
        "SciPy linkage",
    )
    for name, uphill in [("random", 0), ("uphill", 1)]:
        yield race(
            f"nonreciprocal: {name}, n = 800",
            partial(network, 800, seed, uphill),
            lambda lengths: theory.nonreciprocal(lengths).cophenetic(),
            close,
            nonreciprocal_heights,
            "NumPy minimax closure",
        )
    yield race(
        "tie_report: complete, 2,000×500 alleles",
        partial(tied_tree, seed),
        lambda given: sorted(theory.tie_report(*given, "hamming").diameters),
        close,
        diameters,
        "SciPy pdist, diameters only",
    )
