"""Point sets that trouble spatial trees: ties, copies, and scales at the limits of float64."""

import numpy as np


def gaussian(rng, n, d):
    return rng.normal(size=(n, d))


def heavy_tails(rng, n, d):
    return rng.standard_cauchy(size=(n, d))


def lattice(rng, n, d):
    """A full grid, but for its last layer."""
    side = int(np.ceil(n ** (1 / d)))
    return np.stack(np.unravel_index(rng.permutation(n), (side + 1, *[side] * (d - 1))), 1) * 1.0


def sparse_lattice(rng, n, d):
    return rng.integers(int((4 * n) ** (1 / d)) + 1, size=(n, d)) * 1.0


def decimals(rng, n, d):
    return sparse_lattice(rng, n, d) / 10


def copies(rng, n, d):
    return rng.normal(size=(7, d))[rng.integers(7, size=n)]


def adjacent_floats(rng, n, d):
    return 1 + sparse_lattice(rng, n, d) * np.finfo(float).eps


def skewed_columns(rng, n, d):
    return rng.random((n, d)) * np.logspace(-9, 9, d)


def coarse_column(rng, n, d):
    """Layers so far apart that every distance between two of them rounds to the same float."""
    points = rng.random((n, d))
    points[:, -1] = rng.integers(3, size=n) * 1e12
    return points


def far_clusters(rng, n, d):
    centres = np.array([0, 1e15, -3e9])[:, None] * np.ones(d)
    spreads = np.array([1e-6, 100, 1])[:, None]
    which = rng.integers(3, size=n)
    return centres[which] + spreads[which] * rng.normal(size=(n, d))


def nested_scales(rng, n, d):
    return rng.normal(size=(n, d)) * 10 ** rng.uniform(-25, 25, size=(n, 1))


def growing_gaps(rng, n, d):
    return rng.permutation(n)[:, None] ** 2 * np.arange(1.0, d + 1)


SHAPES = [
    gaussian,
    heavy_tails,
    lattice,
    sparse_lattice,
    decimals,
    copies,
    adjacent_floats,
    skewed_columns,
    coarse_column,
    far_clusters,
    nested_scales,
    growing_gaps,
]
