"""Clustering written straight from the definition, in exact rationals.

Ward, centroid and median are compared as squares, so that no root is taken before the end.
"""

import math
from fractions import Fraction
from itertools import combinations

import numpy as np

METHODS = ["single", "complete", "average", "hausdorff", "weighted", "ward", "centroid", "median"]
GEOMETRIC = ["ward", "centroid", "median"]


def exact(square):
    return [
        [x if x == math.inf else Fraction(x) for x in row] for row in np.asarray(square).tolist()
    ]


def linkage_value(d, method, a, b):
    """`a` and `b` map each member to its share of the cluster's weight."""
    if method == "single":
        return min(d[i][j] for i in a for j in b)
    if method == "complete":
        return max(d[i][j] for i in a for j in b)
    if method == "hausdorff":
        return max(min(d[i][j] for j in y) for x, y in [(a, b), (b, a)] for i in x)
    if any(d[i][j] == math.inf for i in a for j in b):
        return math.inf

    def mean(x, y, power):
        return sum(x[i] * y[j] * d[i][j] ** power for i in x for j in y)

    if method not in GEOMETRIC:
        return mean(a, b, 1)
    gap = max(0, mean(a, b, 2) - (mean(a, a, 2) + mean(b, b, 2)) / 2)
    return gap * Fraction(2 * len(a) * len(b), len(a) + len(b)) if method == "ward" else gap


def united(method, children):
    size = sum(map(len, children))
    if method in ("weighted", "median"):
        return {i: share / len(children) for child in children for i, share in child.items()}
    return {i: Fraction(1, size) for child in children for i in child}


def as_height(method, value):
    return math.sqrt(value) if method in GEOMETRIC else float(value)


def tie_limit(method, value, rtol):
    if value == math.inf:
        return value
    return value * (1 + Fraction(rtol)) ** (2 if method in GEOMETRIC else 1)


def merged_ultrametric(square, method, rtol=1e-10):
    """The square ultrametric under ties="merge"."""
    d = exact(square)
    clusters = [{i: Fraction(1)} for i in range(len(d))]
    ultrametric = np.zeros((len(d), len(d)))
    reached = 0
    while len(clusters) > 1:
        pairs = combinations(range(len(clusters)), 2)
        values = {(a, b): linkage_value(d, method, clusters[a], clusters[b]) for a, b in pairs}
        least = min(values.values())
        reached = max(reached, least)
        group = list(range(len(clusters)))
        for (a, b), value in values.items():
            if value <= tie_limit(method, least, rtol):
                group = [group[a] if g == group[b] else g for g in group]
        for a, b in values:
            if group[a] == group[b]:
                for i in clusters[a]:
                    for j in clusters[b]:
                        ultrametric[i, j] = ultrametric[j, i] = as_height(method, reached)
        clusters = [
            united(method, [c for c, g in zip(clusters, group, strict=True) if g == kept])
            for kept in set(group)
        ]
    return ultrametric


def assert_pairwise_run(square, method, matrix, rtol=1e-10, raw_heights=False):
    """Replay a SciPy linkage matrix: each row must merge a pair that ties for the least linkage."""
    d = exact(square)
    clusters = {i: {i: Fraction(1)} for i in range(len(d))}
    assert len(matrix) == len(d) - 1
    reached = 0.0
    for node, (a, b, height, size) in enumerate(matrix, len(d)):
        least = min(linkage_value(d, method, *pair) for pair in combinations(clusters.values(), 2))
        children = [clusters.pop(int(a)), clusters.pop(int(b))]
        value = linkage_value(d, method, *children)
        assert value <= tie_limit(method, least, 2 * rtol + 1e-14), f"node {node} is not the least"
        reached = max(0.0 if raw_heights else reached, as_height(method, value))
        assert math.isclose(height, reached, rel_tol=2 * rtol + 1e-12, abs_tol=1e-7 * (not value))
        clusters[node] = united(method, children)
        assert size == len(clusters[node])
