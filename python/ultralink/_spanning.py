"""The minimum spanning tree that single linkage follows."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _input
from ._core import spanning as _core
from ._observations import MetricLike
from ._progress import progress_bar
from ._space import prepare


@dataclass(frozen=True, eq=False, repr=False)
class SpanningTree:
    """A minimum spanning tree, or a forest if some distances are infinite.

    Attributes
    ----------
    n_points : int
    edges : ndarray of int64, shape (m, 2)
        The two rows that each edge joins. Edges ascend in length, up to `rtol`.
    lengths : ndarray of float64, shape (m,)
    labels : ndarray or None
        The name of each row.
    """

    n_points: int
    edges: NDArray[np.int64]
    lengths: NDArray[np.float64]
    labels: NDArray[Any] | None

    def edge_list(self) -> list[tuple[Any, Any, float]]:
        """Return ``(one end, other end, length)`` for each edge, by label if there are labels."""
        ends = self.edges.T if self.labels is None else self.labels[self.edges.T]
        # `tolist` would turn nanosecond times into integers.
        first, second = ends if ends.dtype.kind in "mM" else ends.tolist()
        return list(zip(first, second, self.lengths.tolist(), strict=True))

    def __repr__(self) -> str:
        return (
            f"<SpanningTree of {self.n_points:,} points: {len(self.edges):,} edges, "
            f"total length {self.lengths.sum():.6g}>"
        )


def spanning_tree(
    data: Any,
    metric: MetricLike = None,
    *,
    labels: Any = None,
    rtol: float | None = None,
    threads: int | None = None,
    progress: bool = False,
    **metric_options: Any,
) -> SpanningTree:
    """Find the minimum spanning tree, choosing among tied edges whatever the order of the rows.

    Of two tied edges, the one whose ends come first in canonical order is preferred. Observations
    are ordered by content, and the points of a matrix by their distances; then both by label.

    Parameters
    ----------
    data : array or data frame
        Observations of shape (n, d), dense or sparse. With ``metric="precomputed"``, a square
        distance matrix, a condensed vector or a sparse graph.
    metric, labels, threads, progress, **metric_options
        As for `cluster`.
    rtol : float, optional
        Lengths are compared on a grid finer than this, so that rounding does not decide a tie:
        1e-10, or 1e-6 for a float32 distance matrix. With 0 they are compared exactly.

    Raises
    ------
    ValueError, TypeError
        For bad input, naming the cause and its place.
    """
    space, rtol, labels, ranks = prepare(data, metric, metric_options, labels, rtol, True)
    try:
        with progress_bar(progress) as report:
            n_points, edges, lengths = _core.forest(space, rtol, ranks, threads, report)
    except ValueError as error:
        raise _input.with_labels(error, labels) from None
    edges.flags.writeable = lengths.flags.writeable = False
    return SpanningTree(n_points, edges, lengths, labels)
