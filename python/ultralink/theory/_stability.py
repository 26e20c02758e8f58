"""What is sure to survive noise: consequences of Lemma 15."""

from __future__ import annotations

import math

import numpy as np

from .._dendrogram import Dendrogram, Integers
from ._arguments import real, require_tree


def stable_clusters(tree: Dendrogram, noise: float) -> list[Integers]:
    """The clusters that must survive any change of at most `noise` to each distance.

    Single linkage only; `perturb` measures the same for any method. By Lemma 15 no merge height
    moves by more than `noise`, so a node more than ``2 * noise`` below its parent stays a cluster.
    A gap that only ties with ``2 * noise`` is not enough. In a tree built up to `max_height`, no
    parent counts as higher than that.

    Returns
    -------
    list of ndarray
        Each cluster's row numbers, as a read-only stretch of ``tree.leaf_order``; the lowest
        cluster comes first. Single rows and the root are left out.

    Examples
    --------
    >>> stable_clusters(ultralink.cluster([[0], [1], [3], [10]]), noise=1)
    [array([2, 0, 1])]
    """
    ceiling = _ceiling(tree)
    noise, n, stretch = real("noise", noise), tree.n_leaves, 1 + tree.rtol
    heights = tree.heights
    parents = np.minimum(heights[tree.parents[n:-1]], ceiling)
    # A node may hold merges up to rtol above its height, and must not come to tie with its parent.
    with np.errstate(over="ignore"):
        is_stable = parents - noise > (heights[n:-1] * stretch + noise) * stretch
    return rows_of(tree, n + np.flatnonzero(is_stable))


def cut_margin(
    tree: Dendrogram, height: float | None = None, *, n_clusters: int | None = None
) -> float:
    """How much noise a cut survives: any smaller change to each distance leaves it as it is.

    Single linkage only, by Lemma 15. The result is exact up to the tree's `rtol`.

    Parameters
    ----------
    tree : Dendrogram
    height : float
        The cut stays at this height, so the margin is the distance to the nearest merge.
    n_clusters : int
        The cut may move, and keeps the number of clusters that it has now. The margin is half the
        gap between the merges below and above it.
    """
    ceiling = _ceiling(tree)
    clusters = tree.cut(height, n_clusters=n_clusters)
    if clusters.ndim > 1:
        raise TypeError("a margin belongs to one cut, not to a list of them")
    gaps = tree.heights[tree._tree.gaps()]
    is_merged = np.diff(clusters[tree.leaf_order]) == 0
    below = float(gaps.max(where=is_merged, initial=-math.inf))
    above = float(gaps.min(where=~is_merged, initial=math.inf))
    if not is_merged.all():
        above = min(above, ceiling)
    if height is None:
        # Rows that are all apart stay so until a distance reaches 0.
        return max((above - below) / 2, 0.0) if is_merged.any() else above
    if height == math.inf:
        return math.inf
    return max(min(float(height) - below, above - float(height)), 0.0)


def rows_of(tree: Dendrogram, nodes: Integers) -> list[Integers]:
    """The leaves of some nodes, as views, by height and then from left to right."""
    starts, sizes = tree._tree.starts()[nodes], tree.sizes[nodes]
    order = np.lexsort((sizes, starts, tree.heights[nodes]))
    spans = map(slice, starts[order].tolist(), (starts + sizes)[order].tolist())
    return list(map(tree.leaf_order.__getitem__, spans))


def _ceiling(tree: Dendrogram) -> float:
    """The height up to which the tree is known, if Lemma 15 holds for it."""
    require_tree(tree)
    if tree.method != "single":
        origin = "was imported" if tree.method is None else f"is of {tree.method} linkage"
        raise ValueError(
            f"the guarantee holds only for single linkage, and this tree {origin}: "
            "ultralink.theory.perturb measures the stability of any method"
        )
    if tree._tree.sparse:
        raise ValueError(
            "the guarantee does not hold for the tree of a sparse graph: "
            "noise could bring the pairs that it leaves out into play"
        )
    return math.inf if tree.max_height is None else tree.max_height
