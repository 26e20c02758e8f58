"""Distance matrices that favour trouble."""

import numpy as np
from hypothesis import strategies as st
from scipy.spatial.distance import pdist, squareform


def on_a_line(points):
    points = np.asarray(points, dtype=float)
    return np.abs(points[:, None] - points)


def small_matrix(rng, n):
    """Small integers, infinities, lattices with duplicates, decimals, or growing gaps."""
    pairs = n * (n - 1) // 2
    match rng.integers(6):
        case 0:
            return squareform(rng.integers(0, rng.integers(2, 9), size=pairs).astype(float))
        case 1:
            return squareform(rng.choice([1.0, 2, 3, 5, np.inf], size=pairs))
        case 2:
            return squareform(pdist(rng.integers(0, 4, size=(n, 2))))
        case 3:
            return squareform(pdist(rng.integers(0, 9, size=(n, 2)) * 0.1, "cityblock"))
        case 4:
            return on_a_line(rng.permutation(np.cumsum(rng.integers(1, 3, size=n).cumsum())))
    return squareform(rng.random(pairs))


def small_matrices(largest=10):
    seeds, sizes = st.integers(0, 2**32), st.integers(1, largest)
    return st.builds(lambda seed, n: small_matrix(np.random.default_rng(seed), n), seeds, sizes)


def large_matrices():
    """On both sides of the sizes at which the engines change, and big enough for threads."""
    rng = np.random.default_rng(0)
    yield squareform(pdist(rng.integers(0, 3, size=(1600, 12)), "hamming"))
    yield squareform(pdist(rng.integers(0, 45, size=(1550, 2)) * 0.1))
    yield squareform(pdist(rng.normal(size=(310, 20))))
    yield on_a_line(np.arange(300) * 0.1)
    yield 0.1 - 0.1 * np.eye(150)
