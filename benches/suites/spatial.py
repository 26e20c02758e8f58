"""Single and Ward linkage of observations, with no matrix."""

from collections.abc import Iterator
from functools import partial

import fastcluster
import numpy as np
import quitefastmst

import awkward_points
import datasets
import ultralink as ul
from race import Race


def merge_heights(tree):
    return tree.to_linkage()[:, 2]


def same_heights(ours, theirs):
    return np.allclose(merge_heights(ours), np.sort(theirs), rtol=1e-8, atol=0)


def single(shape, n, d, seed):
    return Race(
        f"single: {shape.__name__} {n:,}×{d}",
        partial(shape, n, d, seed),
        ul.cluster,
        lambda _, ours, theirs: same_heights(ours, theirs[0]),
        quitefastmst.mst_euclid,
        "quitefastmst",
        target=2,
    )


def ward(shape, n, d, target, seed):
    return Race(
        f"ward: {shape.__name__} {n:,}×{d}",
        partial(shape, n, d, seed),
        partial(ul.cluster, method="ward"),
        lambda _, ours, theirs: same_heights(ours, theirs[:, 2]),
        partial(fastcluster.linkage_vector, method="ward"),
        "fastcluster",
        target=target,
    )


def adds_up_to_the_variance(points, tree, _):
    """Half of each squared Ward height is what that merge adds to the sum of squares."""
    return np.isclose((merge_heights(tree) ** 2).sum() / 2, points.var(axis=0).sum() * len(points))


def survives_a_reversal(method, points, tree, _):
    return np.array_equal(tree.heights, ul.cluster(points[::-1], method).heights)


def races(seed: int) -> Iterator[Race]:
    for n, d in (10**6, 2), (10**6, 3), (200_000, 5), (50_000, 10), (5_000, 3):
        yield single(datasets.blobs, n, d, seed)
    for shape in datasets.uniform, datasets.heavy_tailed:
        for n, d in (500_000, 3), (30_000, 8):
            yield single(shape, n, d, seed)

    yield ward(datasets.blobs, 30_000, 3, 20, seed)
    yield ward(datasets.blobs, 10_000, 64, 5, seed)
    yield ward(datasets.heavy_tailed, 30_000, 3, 20, seed)
    yield ward(datasets.uniform, 10_000, 64, 5, seed)
    yield Race(
        "ward: blobs 1,000,000×3",
        partial(datasets.blobs, 10**6, 3, seed),
        partial(ul.cluster, method="ward"),
        adds_up_to_the_variance,
        max_megabytes=1000,
    )

    # A quadratic search would take several times these limits.
    hostile = ["lattice", "copies", "adjacent_floats", "coarse_column", "far_clusters"]
    for method, n in ("single", 10**6), ("ward", 200_000):
        for name in hostile:
            shape = getattr(awkward_points, name)
            yield Race(
                f"{method}, hostile: {name} {n:,}×2",
                lambda shape=shape, n=n: shape(np.random.default_rng(seed), n, 2),
                partial(ul.cluster, method=method),
                partial(survives_a_reversal, method),
                max_seconds=2,
            )
