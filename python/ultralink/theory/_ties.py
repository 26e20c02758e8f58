"""Where a tree merged ties, and what that hid."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import _input, _labels
from .._core import theory as _core
from .._dendrogram import Dendrogram, Floats, Integers
from .._observations import MetricLike
from ._arguments import prepared, require_tree

# Linkages are summed again here, in another order, so they are good to about this.
_ROUNDING = 1e-12
_LISTED = 10


@dataclass(frozen=True, eq=False, repr=False)
class TieReport:
    """The nodes of a tree that have more than two children. Each array has one entry per node.

    Attributes
    ----------
    tree : Dendrogram
    nodes : ndarray
        Their numbers in `tree`, lowest first. A root at infinity is not a tie.
    spreads : ndarray
        The largest linkage between two of a node's children, less its height. It is 0 when all of
        them tie with each other, and positive when a chain of ties holds the node together.
    diameters : ndarray
        The largest distance between two of a node's rows.
    """

    tree: Dendrogram
    nodes: Integers
    spreads: Floats
    diameters: Floats

    @property
    def heights(self) -> Floats:
        """The height of each node."""
        return self.tree.heights[self.nodes]

    @property
    def n_children(self) -> Integers:
        """The number of children of each node."""
        return np.bincount(self.tree.parents[:-1])[self.nodes]

    def resting_on_ties(
        self, height: float | None = None, *, n_clusters: int | None = None
    ) -> Integers:
        """The clusters of a cut that hold a node of positive spread, as `tree.cut` numbers them.

        Merging one pair at a time could have split these, in a way that depends on the order of the
        rows; under single linkage it never would, but they are chains all the same.
        """
        clusters = self.tree.cut(height, n_clusters=n_clusters)
        if clusters.ndim > 1:
            raise TypeError("give one cut, not a list of them")
        chained, in_order = self.nodes[self.spreads > 0], clusters[self.tree.leaf_order]
        starts = self.tree._tree.starts()[chained]
        first, last = in_order[starts], in_order[starts + self.tree.sizes[chained] - 1]
        return np.unique(first[first == last])

    def __repr__(self) -> str:
        count, chained = len(self.nodes), np.count_nonzero(self.spreads)
        noun = "node" if count == 1 else "nodes"
        return f"<TieReport: {count:,} multiway {noun}, {chained:,} with a positive spread>"

    def __str__(self) -> str:
        """A table of the nodes with the widest spread."""
        table = [("node", "children", "rows", "height", "spread", "diameter")]
        counts = self.nodes, self.n_children, self.tree.sizes[self.nodes]
        lengths = self.heights, self.spreads, self.diameters
        lines = [repr(self)[1:-1], *("".join(f"{cell:>12}" for cell in row) for row in table)]
        for at in np.argsort(-self.spreads, kind="stable")[:_LISTED]:
            cells = [f"{column[at]:>12}" for column in counts]
            lines.append("".join(cells + [f"{column[at]:>12.6g}" for column in lengths]))
        if len(self.nodes) > _LISTED:
            lines.append(f"and {len(self.nodes) - _LISTED:,} more, of no wider spread")
        return "\n".join(lines if len(self.nodes) else lines[:1])


def tie_report(
    tree: Dendrogram,
    data: Any,
    metric: MetricLike = None,
    *,
    threads: int | None = None,
    **metric_options: Any,
) -> TieReport:
    """Find the nodes at which ties were merged, with each one's spread and true diameter.

    For any linkage, under ``ties="merge"``. The spread is that of Fernández and Gómez's
    multidendrograms. Where an inversion made nested nodes into one, linkages are taken between the
    children that the tree shows. The time is quadratic in the sizes of the multiway nodes.

    Parameters
    ----------
    tree : Dendrogram
    data, metric, **metric_options
        What the tree was made from, with the rows in the same order.
    threads : int, optional

    Examples
    --------
    >>> points = [[0], [1], [2], [9]]
    >>> report = tie_report(ultralink.cluster(points, "complete"), points)
    >>> report.heights, report.spreads, report.diameters
    (array([1.]), array([1.]), array([2.]))
    """
    require_tree(tree)
    if tree.ties != "merge":
        raise ValueError('this tree broke its ties: cluster with ties="merge" to see them')
    index = _input.index_of(data, metric)
    with prepared(data, metric, metric_options, tree.labels, tree.rtol) as ready:
        if index is not None and tree.labels is not None:
            places = _labels.match(_labels.as_array(index), tree.labels)
            if places is not None and (np.diff(places) != 1).any():
                raise ValueError("the rows are not in the order of the tree's labels")
        nodes, linkages, diameters = _core.multiway_nodes(
            tree._tree, ready.space, ready.ranks, threads
        )
    heights = tree.heights[nodes]
    is_chain = linkages - heights > heights * (tree.rtol + _ROUNDING)
    return TieReport(tree, nodes, np.where(is_chain, linkages - heights, 0.0), diameters)
