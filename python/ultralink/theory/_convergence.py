"""Where the trees of ever denser samples go: Theorem 28."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _input, _labels, _observations
from .._cluster import cluster
from .._core import theory as _core
from .._dendrogram import Dendrogram
from .._input import RTOL
from .._observations import MetricLike
from ._arguments import is_metric


@dataclass(frozen=True, eq=False)
class LimitBound:
    """How close the tree of a sample is to the limit tree.

    Attributes
    ----------
    limit : Dendrogram
        The `limit_tree` of the pieces.
    radius : float
        The Hausdorff distance between the sample and the support.
    gap : float
        The smallest distance between two pieces; infinite if there is one piece.
    mesh : float
        The greatest height at which two points of one piece meet in the support's own tree. It
        would be 0 for the connected pieces that these points stand for.
    """

    limit: Dendrogram
    radius: float
    gap: float
    mesh: float

    @property
    def applies(self) -> bool:
        """Whether `radius` is below half of `gap`, as Theorem 28 (2) asks."""
        return self.radius < self.gap / 2

    @property
    def bound(self) -> float:
        """``radius + mesh / 2``, which the Gromov–Hausdorff distance to `limit` cannot exceed.

        For connected pieces the theorem gives `radius`. The second term, which is not in the paper,
        pays for their being given as points. It follows from Proposition 26, so this bound holds
        even where the theorem does not apply.
        """
        return self.radius + self.mesh / 2


def hausdorff_distance(
    a: Any,
    b: Any,
    metric: MetricLike = "euclidean",
    *,
    directed: bool = False,
    threads: int | None = None,
    **metric_options: Any,
) -> float:
    """The farthest that a point of either set is from all points of the other.

    It involves no linkage. By Proposition 26 it bounds the Gromov–Hausdorff distance between the
    single-linkage trees of the two sets, if the metric meets the triangle inequality.

    Parameters
    ----------
    a, b : array_like or data frame
        Observations with the same columns, in the same order.
    metric, threads, **metric_options
        As for `ultralink.pdist`.
    directed : bool
        Measure only from the points of `a`.

    Examples
    --------
    >>> hausdorff_distance([0, 1], [0, 1, 4])
    3.0
    """
    sets = [_input.as_array(_observations._dense(points)) for points in (a, b)]
    if not len(sets[0]) or not len(sets[1]):
        raise ValueError("each set needs at least one point")
    if sets[0].shape[1:] != sets[1].shape[1:]:
        raise ValueError(
            f"the sets must have the same columns, but their shapes are {sets[0].shape} "
            f"and {sets[1].shape}"
        )
    kinds = {points.dtype.kind for points in sets}
    if kinds <= set("biuf") and len(kinds) > 1 and np.result_type(*sets).kind == "f":
        sets = [_input.as_float64(points) for points in sets]
    elif len(kinds) > 1:
        sets = [points.astype(object) for points in sets]
    split = len(sets[0])
    try:
        metric = "euclidean" if metric is None else metric
        both = _observations.prepare(np.concatenate(sets), metric, metric_options)
        return _core.hausdorff_distance(both, split, bool(directed), threads)
    except ValueError as error:
        if "row" in str(error):
            error.args = (f"{error} (counting on through the second set, from row {split})",)
        raise


def two_sample_bound(
    a: Any,
    b: Any,
    support: Any,
    metric: MetricLike = "euclidean",
    *,
    threads: int | None = None,
    **metric_options: Any,
) -> float:
    """Bound the Gromov–Hausdorff distance between the trees of two samples of one space.

    Single linkage only. This is Theorem 28 (1): the sum of the Hausdorff distances from `a` and `b`
    to `support`, a set of points that stands for the space. The metric must meet the triangle
    inequality, and those known not to are refused. The arguments are as for `hausdorff_distance`.
    """
    _require_metric(metric, metric_options)
    return sum(
        hausdorff_distance(sample, support, metric, threads=threads, **metric_options)
        for sample in (a, b)
    )


def limit_tree(
    data: Any,
    pieces: Any,
    metric: MetricLike = None,
    *,
    rtol: float = RTOL,
    threads: int | None = None,
    **metric_options: Any,
) -> Dendrogram:
    """The tree of some pieces, with each two at the smallest distance between their points.

    Single linkage only. By Theorem 28 (3), this is what the trees of ever denser samples of
    separate, connected pieces converge to. It costs one clustering of `data`.

    Parameters
    ----------
    data, metric, rtol, threads, **metric_options
        As for `ultralink.cluster`.
    pieces : sequence
        For each row, the name of its piece.

    Returns
    -------
    Dendrogram
        One leaf per piece, labelled with its name, in sorted order.
    """
    return _limit(data, pieces, metric, rtol, threads, metric_options)[0]


def limit_bound(
    sample: Any,
    support: Any,
    pieces: Any,
    metric: MetricLike = "euclidean",
    *,
    threads: int | None = None,
    **metric_options: Any,
) -> LimitBound:
    """Bound the Gromov–Hausdorff distance between the tree of a sample and the limit tree.

    Single linkage only; this is Theorem 28 (2). The metric must meet the triangle inequality, and
    those known not to are refused.

    Parameters
    ----------
    sample : array_like or data frame
    support : array_like or data frame
        Points that fill the pieces densely, and stand for them.
    pieces : sequence
        For each row of `support`, the name of its piece.
    metric, threads, **metric_options
        As for `ultralink.pdist`.
    """
    _require_metric(metric, metric_options)
    radius = hausdorff_distance(sample, support, metric, threads=threads, **metric_options)
    limit, mesh = _limit(support, pieces, metric, RTOL, threads, metric_options)
    gap = float(limit.heights[limit.n_leaves]) if limit.n_leaves > 1 else math.inf
    return LimitBound(limit, radius, gap, mesh)


def _require_metric(metric: MetricLike, options: dict[str, Any]) -> None:
    if is_metric(metric, options) is False:
        raise ValueError(f"the bound needs the triangle inequality, which {metric!r} can break")


def _limit(
    data: Any,
    pieces: Any,
    metric: MetricLike,
    rtol: float,
    threads: int | None,
    options: dict[str, Any],
) -> tuple[Dendrogram, float]:
    if "max_height" in options:
        raise TypeError("unexpected argument 'max_height': the limit needs the whole tree")
    names, ranks, numbers = _number(pieces)
    tree = cluster(data, "single", metric, rtol=0, threads=threads, **options)
    if len(numbers) != tree.n_leaves:
        raise ValueError(f"pieces has {len(numbers)} entries for {tree.n_leaves} rows")
    limit, mesh = _core.limit_tree(tree._tree, numbers, ranks, rtol)
    return Dendrogram._wrap(limit, names), mesh


def _number(pieces: Any) -> tuple[_labels.Labels, _labels.Ranks, NDArray[np.uint32]]:
    """The distinct names in sorted order, their ranks, and each row's place among them."""
    given = _labels.as_array(pieces)
    if given.dtype == object:
        places: dict[Any, int] = {}
        numbers = np.array([places.setdefault(name, len(places)) for name in given], dtype=int)
        distinct = _labels.as_array(list(places))
    else:
        distinct, numbers = np.unique(given, return_inverse=True)
    try:
        names, ranks = _labels.prepare(distinct, len(distinct))
    except ValueError:
        raise ValueError("pieces has a missing value: every row needs a piece") from None
    assert names is not None
    assert ranks is not None
    return _labels.as_array(names[np.argsort(ranks)]), np.sort(ranks), ranks[numbers]
