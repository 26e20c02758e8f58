"""The definition in floats, for sizes beyond the exact oracle: a square table, a row a cluster."""

import numpy as np
from scipy.cluster import hierarchy
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from oracle import GEOMETRIC


class Clusters:
    """`values` holds every linkage. A cluster lives in the row of its first child."""

    def __init__(self, square, method):
        square = np.array(square, dtype=float)
        n = len(square)
        self.method = method
        self.table = square**2 if method in GEOMETRIC else square.copy()
        self.to_points = square.copy() if method == "hausdorff" else None
        self.values = square + np.diag(np.full(n, np.inf))
        self.floors = self.values.min(axis=1)
        self.sizes, self.owners, self.live = np.ones(n), np.arange(n), np.ones(n, dtype=bool)

    def least(self):
        while True:
            row = self.floors.argmin()
            floor, self.floors[row] = self.floors[row], self.values[row].min()
            if floor == self.floors[row]:
                return floor

    def tied_groups(self, limit):
        rows = np.flatnonzero(self.floors <= limit)
        i, j = np.nonzero(self.values[np.ix_(rows, rows)] <= limit)
        if len(i) == 2:
            return [rows[i]]
        _, parts = connected_components(coo_array((i + 1, (i, j)), shape=(len(rows),) * 2))
        return [rows[parts == part] for part in np.flatnonzero(np.bincount(parts) > 1)]

    def merge(self, group):
        kept, gone = group[0], group[1:]
        self.live[gone] = False
        row = self._hausdorff(group) if self.method == "hausdorff" else self._row(group)
        self.sizes[kept] = self.sizes[group].sum()
        if self.method in GEOMETRIC:
            row = self._between_centroids(kept, row)
        row = np.where(self.live, row, np.inf)
        row[kept] = self.values[:, gone] = self.values[gone] = self.floors[gone] = np.inf
        self.values[kept] = self.values[:, kept] = row
        self.floors = np.minimum(self.floors, row)
        self.floors[kept] = row.min()

    def _row(self, group):
        if self.method in ("single", "complete"):
            row = (np.min if self.method == "single" else np.max)(self.table[group], axis=0)
        else:
            is_even = self.method in ("weighted", "median")
            shares = np.ones(len(group)) if is_even else self.sizes[group]
            shares = shares / shares.sum()
            row = shares @ self.table[group]
            row[group[0]] = shares @ row[group]
        self.table[group[0]] = self.table[:, group[0]] = row
        return row

    def _between_centroids(self, kept, means):
        own = self.table.diagonal() / 2
        with np.errstate(invalid="ignore"):
            gaps = means - own - own[kept]
            gaps = np.where(means == np.inf, np.inf, np.where(gaps > 1e-14 * means, gaps, 0))
        weights = 2 / (1 / self.sizes + 1 / self.sizes[kept]) if self.method == "ward" else 1
        return np.sqrt(weights * gaps)

    def _hausdorff(self, group):
        """`table[a, b]` is how far the points of a stray from b."""
        kept = group[0]
        self.owners[np.isin(self.owners, group)] = kept
        self.to_points[kept] = self.to_points[group].min(axis=0)
        self.table[kept] = self.table[group].max(axis=0)
        towards = np.zeros(len(self.owners))
        np.maximum.at(towards, self.owners, self.to_points[kept])
        self.table[:, kept] = towards
        return np.maximum(self.table[kept], towards)


def merged_cophenetic(square, method, rtol=1e-10):
    """The condensed ultrametric under ties="merge"."""
    clusters, n = Clusters(square, method), len(square)
    nodes, rows, reached = list(range(n)), [], 0.0
    while len(rows) < n - 1:
        least = clusters.least()
        reached = max(reached, least)
        is_apart = least == np.inf
        groups = (
            [np.flatnonzero(clusters.live)]
            if is_apart
            else clusters.tied_groups(least * (1 + rtol))
        )
        for group in groups:
            sizes = clusters.sizes[group].cumsum()
            for other, size in zip(group[1:], sizes[1:], strict=True):
                rows.append([nodes[group[0]], nodes[other], reached, size])
                nodes[group[0]] = n + len(rows) - 1
            clusters.merge(group)
    return hierarchy.cophenet(np.array(rows, dtype=float)) if rows else np.empty(0)


def assert_pairwise_run(square, method, matrix, rtol=1e-10, max_height=None):
    """Replay `Dendrogram.to_linkage`: each row must merge a pair that ties for the least value."""
    clusters, n = Clusters(square, method), len(square)
    assert len(matrix) == n - 1
    homes, reached, slack = list(range(n)), 0.0, 1 + 2 * rtol + 1e-12
    for node, (a, b, height, size) in enumerate(matrix.tolist(), n):
        group = [homes[int(a)], homes[int(b)]]
        if reached == np.inf:
            assert (matrix[node - n :, 2] == np.inf).all()
            break
        value, least = clusters.values[group[0], group[1]], clusters.least()
        if max_height is not None and height == np.inf:
            assert least > max_height, f"the run stops at {least}, below {max_height}"
            break
        # A root turns the rounding of a gap that should be 0 into this much.
        noise = 1e-6 * reached if method in GEOMETRIC and least == 0 else 0
        assert value <= least * slack + noise, f"node {node} merges at {value}, not {least}"
        reached = max(reached, value)
        assert reached / slack <= height <= reached * slack, f"node {node}: {height}, not {reached}"
        assert size == clusters.sizes[group].sum()
        clusters.merge(group)
        homes.append(group[0])
