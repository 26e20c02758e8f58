"""Seeded inputs for the benchmarks."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def blobs(n: int, dimensions: int, seed: int) -> Array:
    """Three dozen unit Gaussians whose centres have standard deviation 3."""
    rng = np.random.default_rng(seed)
    centres = rng.normal(scale=3, size=(36, dimensions))
    return centres[rng.integers(len(centres), size=n)] + rng.normal(size=(n, dimensions))


def gaussian(n: int, dimensions: int, seed: int) -> Array:
    return np.random.default_rng(seed).normal(size=(n, dimensions))


def uniform(n: int, dimensions: int, seed: int) -> Array:
    return np.random.default_rng(seed).random((n, dimensions))


def heavy_tailed(n: int, dimensions: int, seed: int) -> Array:
    return np.random.default_rng(seed).standard_t(1.5, size=(n, dimensions))


def allele_profiles(n: int, loci: int, seed: int, missing: float = 0.0) -> Array:
    """Isolates that each descend from an earlier one: mostly by a few mutations, seldom by many."""
    rng = np.random.default_rng(seed)
    profiles = np.ones((n, loci), dtype=np.int32)
    newest = np.ones(loci, dtype=np.int32)
    for row in range(1, n):
        profiles[row] = profiles[rng.integers(row)]
        kind = rng.random()
        mean = 2 if kind < 0.8 else loci / 50 if kind < 0.98 else loci / 2
        changed = rng.choice(loci, size=min(loci, rng.poisson(mean)), replace=False)
        newest[changed] += 1
        profiles[row, changed] = newest[changed]
    if missing:
        profiles.ravel()[rng.integers(n * loci, size=int(missing * n * loci))] = 0
    return profiles[rng.permutation(n)]
