"""Operations on a finished tree, against SciPy's on its linkage matrix."""

import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np
from scipy.cluster import hierarchy
from scipy.spatial.distance import cdist, pdist, squareform

import ultralink as ul
from datasets import Array, blobs
from race import Race


@dataclass(frozen=True)
class Case:
    points: Array
    tree: ul.Dendrogram
    matrix: Array
    height: float


@cache
def case(n: int, seed: int, method: str = "single", dimensions: int = 3) -> Case:
    points = blobs(n, dimensions, seed)
    tree = ul.cluster(points, method)
    matrix = tree.to_linkage()
    # A height in the widest gap near the top, so that no tolerance can tell the cuts apart.
    top = matrix[int(0.9 * (n - 2)) :, 2]
    widest = np.diff(top).argmax()
    return Case(points, tree, matrix, top[widest : widest + 2].mean())


def same_clusters(_: Any, ours: Array, theirs: Array) -> bool:
    columns = zip(ours.reshape(len(ours), -1).T, theirs.reshape(len(ours), -1).T, strict=True)
    return all(
        len(np.unique(a)) == len(np.unique(b)) == len(np.unique(a * (len(a) + 1) + b))
        for a, b in columns
    )


def same_values(_: Any, ours: Array, theirs: Array) -> bool:
    return np.array_equal(ours, theirs)


def same_neighbour_heights(data: Case, ours: Array, theirs: Array) -> bool:
    """Two leaves that are siblings may stand either way round."""
    a, b = (data.tree.cophenetic(order[:-1], order[1:]) for order in (ours, theirs))
    return np.array_equal(a, b)


def same_tree(data: Case, ours: ul.Dendrogram, _: Any) -> bool:
    return ours == data.tree


def at_each_size(n: int, seed: int) -> Iterator[Race]:
    def race(name: str, ours: Callable[[Case], Any], agree: Any, peer: str, call: Any) -> Race:
        return Race(f"{name}, n = {n:,}", partial(case, n, seed), ours, agree, call, peer, 1)

    yield race(
        "cut at a height",
        lambda c: c.tree.cut(height=c.height),
        same_clusters,
        "fcluster",
        lambda c: hierarchy.fcluster(c.matrix, c.height, "distance"),
    )
    yield race(
        "cut into 5",
        lambda c: c.tree.cut(n_clusters=5),
        same_clusters,
        "fcluster",
        lambda c: hierarchy.fcluster(c.matrix, 5, "maxclust"),
    )
    yield race(
        "from_linkage, then leaf_order",
        lambda c: ul.Dendrogram.from_linkage(c.matrix).leaf_order,
        same_neighbour_heights,
        "leaves_list",
        lambda c: hierarchy.leaves_list(c.matrix),
    )
    if n <= 1000:
        yield race(
            "cut into 2 to 8",
            lambda c: c.tree.cut(n_clusters=range(2, 9)),
            same_clusters,
            "cut_tree",
            lambda c: hierarchy.cut_tree(c.matrix, n_clusters=range(2, 9)),
        )
    if n <= 10_000:
        yield race(
            "cophenetic",
            lambda c: c.tree.cophenetic(),
            same_values,
            "cophenet",
            lambda c: hierarchy.cophenet(c.matrix),
        )


def leaf_ordering(method: str, n: int, seed: int) -> Race:
    def make() -> tuple[Case, Array]:
        data = case(n, seed, method, 10)
        return data, pdist(data.points)

    def is_no_worse(data: tuple[Case, Array], ours: ul.Dendrogram, theirs: Array) -> bool:
        orders = ours.leaf_order, hierarchy.leaves_list(theirs)
        a, b = (np.linalg.norm(np.diff(data[0].points[o], axis=0), axis=1).sum() for o in orders)
        return bool(a <= b * (1 + 1e-12))

    return Race(
        f"optimal leaf order, {method}, n = {n:,}",
        make,
        lambda data: data[0].tree.with_optimal_leaf_order(data[1], "precomputed"),
        is_no_worse,
        lambda data: hierarchy.optimal_leaf_ordering(data[0].matrix, data[1]),
        "optimal_leaf_ordering",
        10,
    )


def medoids_by_cdist(data: Case) -> list[int]:
    clusters = data.tree.cut(n_clusters=30)
    groups = [np.flatnonzero(clusters == cluster) for cluster in range(30)]
    return [
        rows[cdist(data.points[rows], data.points[rows]).sum(axis=1).argmin()] for rows in groups
    ]


def picture(data: Case) -> bytes:
    from matplotlib.figure import Figure

    figure, file = Figure(), io.BytesIO()
    data.tree.plot(figure.subplots(), height=data.height)
    figure.savefig(file)
    return file.getvalue()


def races(seed: int) -> Iterator[Race]:
    for n in 10, 1000, 10_000, 10**6:
        yield from at_each_size(n, seed)
    # SciPy is quickest on a lopsided tree. On Ward's it needs over half a minute at n = 2,000.
    yield leaf_ordering("single", 2000, seed)
    yield leaf_ordering("ward", 1000, seed)
    yield Race(
        "medoids of 30 clusters, 20,000×16",
        partial(case, 20_000, seed, "ward", 16),
        lambda c: c.tree.medoids(c.points, n_clusters=30),
        same_values,
        medoids_by_cdist,
        "cdist per cluster",
        1,
    )
    yield Race(
        "from_ultrametric, n = 5,000",
        lambda: squareform(case(5000, seed).tree.cophenetic()),
        ul.Dendrogram.from_ultrametric,
        lambda _, ours, __: ours == case(5000, seed).tree,
    )
    large = partial(case, 10**6, seed)
    yield Race(
        "Newick there and back, n = 1,000,000",
        large,
        lambda c: ul.Dendrogram.from_newick(c.tree.to_newick()),
        same_tree,
    )
    yield Race(
        "plot to PNG, n = 1,000,000",
        large,
        picture,
        lambda _, ours, __: ours.startswith(b"\x89PNG"),
        max_seconds=1,
    )
