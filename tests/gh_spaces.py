"""Seeded pairs of spaces, for the Gromov–Hausdorff tests and benchmarks."""

import numpy as np
from scipy.cluster.hierarchy import linkage
from scipy.sparse.csgraph import shortest_path
from scipy.spatial.distance import pdist, squareform

import ultralink as ul


def cloud(rng, n, dimensions=2):
    return squareform(pdist(rng.random((n, dimensions))))


def noisy_copies(rng, n, noise=0.01):
    points = rng.random((n, 2))
    copy = rng.permutation(points + rng.normal(scale=noise, size=points.shape))
    return squareform(pdist(points)), squareform(pdist(copy))


def graph(rng, n, *, weighted):
    """Shortest paths in a connected Erdős–Rényi graph."""
    while True:
        edges = np.triu(rng.random((n, n)) < 2 * np.log(n + 1) / n, 1)
        lengths = edges * (rng.random((n, n)) if weighted else 1.0)
        paths = shortest_path(lengths, directed=False)
        if np.isfinite(paths).all():
            return np.minimum(paths, paths.T)


def sparse_graph(rng, n, degree=5, lengths=(0.1, 1.0)):
    """Shortest paths in a random tree with random edges added, up to a mean degree."""
    edges = np.tril(rng.random((n, n)) < (degree - 2) / n, -1)
    edges[np.arange(1, n), rng.integers(np.arange(1, n))] = True
    paths = shortest_path(edges * rng.uniform(*lengths, (n, n)), directed=False)
    return np.minimum(paths, paths.T)


def random_distances(rng, n):
    return squareform(rng.uniform(1, 2, n * (n - 1) // 2))


def small_integers(rng, n, top=5):
    """Ties, zeros between distinct points, and no triangle inequality."""
    return squareform(rng.integers(top, size=n * (n - 1) // 2).astype(float))


def tree_of(square, method="single"):
    if len(square) == 1:
        return ul.Dendrogram.from_linkage(np.empty((0, 4)))
    return ul.Dendrogram.from_linkage(linkage(squareform(square), method))


def cloud_tree(rng, n, method="single"):
    return ul.Dendrogram.from_linkage(linkage(rng.random((n, 2)), method))


def square_of(space):
    return squareform(space.cophenetic()) if isinstance(space, ul.Dendrogram) else space
