"""A small tree that is provably close to the full one."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import _labels
from .._compare import distortion
from .._core import cluster as _cluster
from .._core import theory as _core
from .._dendrogram import Dendrogram, Integers
from .._observations import MetricLike
from .._progress import progress_bar
from ._arguments import is_metric, prepared, real, whole


@dataclass(frozen=True, eq=False, repr=False)
class Subsample:
    """Landmarks, their single-linkage tree, and how far that can be from the tree of all rows.

    Attributes
    ----------
    tree : Dendrogram
        Leaf ``i`` is the row ``rows[i]``, with its label if the data has labels.
    rows : ndarray of shape (k,)
        The landmarks, in the order of their choice.
    nearest : ndarray of shape (n,)
        For each row, its nearest landmark's leaf. So ``tree.cut(h)[nearest]`` clusters all rows.
    radius : float
        The largest distance from a row to its nearest landmark.
    bound : float
        The Gromov–Hausdorff distance between `tree` and the full tree is at most this.
    """

    tree: Dendrogram
    rows: Integers
    nearest: Integers
    radius: float
    bound: float

    @property
    def correspondence(self) -> Integers:
        """Each row beside its `nearest`: between the trees it distorts by at most ``2 * bound``."""
        return np.column_stack([np.arange(len(self.nearest)), self.nearest])

    def __repr__(self) -> str:
        return (
            f"<Subsample: {len(self.rows):,} of {len(self.nearest):,} rows, "
            f"within {self.bound:.6g} of the full tree>"
        )


def subsample(
    data: Any,
    n_landmarks: int | None = None,
    metric: MetricLike = None,
    *,
    radius: float | None = None,
    labels: Any = None,
    rtol: float | None = None,
    threads: int | None = None,
    progress: bool = False,
    **metric_options: Any,
) -> Subsample:
    """Cluster a few well-spread landmarks, with a proven bound on the distance to the full tree.

    Single linkage only. The first landmark is the first row in canonical order, and each next one
    is the row farthest from those before. By Theorem 28 (1) the Gromov–Hausdorff distance between
    the two trees is at most the covering radius. It takes time n·k for k landmarks.

    That proof needs the triangle inequality. Where the metric does not ensure it (cosine, say, or
    precomputed distances), the full tree is built as well, and the bound is raised if the two
    trees call for it.

    Parameters
    ----------
    data, metric, labels, rtol, threads, progress, **metric_options
        As for `ultralink.cluster`.
    n_landmarks : int, optional
        Stop at this many landmarks, or sooner if only their duplicates are left.
    radius : float, optional
        Stop once every row is within this of a landmark. Give either or both.
    """
    if n_landmarks is None and radius is None:
        raise ValueError("give n_landmarks, radius or both")
    count = 2**31 if n_landmarks is None else whole("n_landmarks", n_landmarks, 1)
    enough = 0.0 if radius is None else real("radius", radius)
    with (
        prepared(data, metric, metric_options, labels, rtol) as ready,
        progress_bar(progress) as report,
    ):
        rows, nearest, reach, small = _core.subsample(
            ready.space, count, enough, ready.rtol, ready.ranks, threads, report
        )
        names = None if ready.labels is None else _labels.as_array(ready.labels[rows])
        result = Subsample(Dendrogram._wrap(small, names), rows, nearest, reach, reach)
        if is_metric(metric, metric_options) or reach == math.inf:
            return result
        request = ("single", "merge", ready.rtol, None)
        full = Dendrogram._wrap(_cluster.one(ready.space, request, None, threads, report), None)
    if small.root_height == math.inf:
        raise ValueError("the bound needs landmarks that join at a finite height")
    bound = max(reach, distortion(full, result.tree, result.correspondence) / 2)
    return Subsample(result.tree, rows, nearest, reach, bound)
