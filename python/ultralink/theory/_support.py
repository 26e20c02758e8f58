"""Stability by measurement, for any method."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._core import cluster as _cluster
from .._core import theory as _core
from .._dendrogram import Dendrogram, Floats, Integers
from .._observations import MetricLike
from .._progress import progress_bar
from ._arguments import Data, prepared, real, whole
from ._stability import rows_of

_MAX_TRIALS = 10**8
_WAYS_ROUND = (
    "Single and Ward linkage of observations need no distance matrix under resample, or under "
    'perturb with on="coordinates"'
)


@dataclass(frozen=True, eq=False, repr=False)
class Support:
    """How a tree fared in random trials. It is evidence, not a guarantee.

    Attributes
    ----------
    tree : Dendrogram
        The tree of the unchanged data.
    support : ndarray
        For each node of `tree`, the share of the trials in which its rows were again exactly one
        cluster, at any height. It is 1 for leaves and the root. A resampling trial counts only if
        it drew two of the node's rows and one other; if none did, the support is NaN.
    movement : ndarray
        For each trial, the largest change in the height at which two rows meet.
    noise : float or None
        The size of the noise, or None after resampling.
    """

    tree: Dendrogram
    support: Floats
    movement: Floats
    noise: float | None

    @property
    def sensitivity(self) -> float | None:
        """The largest movement per unit of noise, or None after resampling."""
        return None if self.noise is None else float(self.movement.max()) / self.noise

    def clusters(self, min_support: float = 0.95) -> list[Integers]:
        """The clusters with at least this support, in the form that `stable_clusters` gives."""
        if real("min_support", min_support) > 1:
            raise ValueError(f"min_support is a share, from 0 to 1, not {min_support}")
        n = self.tree.n_leaves
        return rows_of(self.tree, n + np.flatnonzero(self.support[n:-1] >= min_support))

    def __repr__(self) -> str:
        shares = self.support[self.tree.n_leaves : -1]
        rate = "" if self.noise is None else f", {self.sensitivity:.3g} per unit of noise"
        return (
            f"<Support: {np.count_nonzero(shares >= 0.95):,} of {len(shares):,} clusters came back "
            f"in at least 95% of {len(self.movement):,} trials; heights moved by up to "
            f"{self.movement.max():.3g}{rate}>"
        )


def perturb(
    data: Any,
    method: str = "single",
    metric: MetricLike = None,
    *,
    noise: float,
    on: str = "distances",
    trials: int = 100,
    seed: int = 0,
    ties: str = "merge",
    labels: Any = None,
    rtol: float | None = None,
    threads: int | None = None,
    progress: bool = False,
    **metric_options: Any,
) -> Support:
    """Cluster many noisy copies of the data, and count how often each cluster comes back.

    For any linkage. With noise on distances, Lemma 15 keeps the `Support.sensitivity` of single
    linkage at most 1; for other methods it has no bound (Remark 17).

    Parameters
    ----------
    data, method, metric, ties, labels, rtol, threads, progress, **metric_options
        As for `ultralink.cluster`.
    noise : float
        Each value moves on its own, uniformly, by at most this. No distance falls below 0.
    on : {"distances", "coordinates"}
        What moves. Noise on distances takes a distance matrix for each thread. Noise on
        coordinates needs a built-in arithmetic metric, and no more memory than clustering does.
    trials : int
    seed : int
        The noise is laid along the canonical order of the rows, as ``ties="break"`` defines it, so
        a seed gives one result for any order of rows and any number of threads.
    """
    noise = real("noise", noise, positive=True)
    if on not in ("distances", "coordinates"):
        raise ValueError(f'on must be "distances" or "coordinates", not {on!r}')
    plan = _plan(trials, seed)
    with prepared(data, metric, metric_options, labels, rtol) as ready:
        tree = _tree(ready, method, ties, threads)
        measured = _measure(ready, tree, (on, noise, *plan), threads, progress)
    return Support(tree, *measured, noise)


def resample(
    data: Any,
    method: str = "single",
    metric: MetricLike = None,
    *,
    fraction: float = 0.8,
    trials: int = 100,
    seed: int = 0,
    ties: str = "merge",
    labels: Any = None,
    rtol: float | None = None,
    threads: int | None = None,
    progress: bool = False,
    **metric_options: Any,
) -> Support:
    """Cluster many random subsets of the rows, and count how often each cluster comes back.

    For any linkage. A cluster comes back when those of its rows that were drawn form a cluster.

    Parameters
    ----------
    fraction : float
        The share of the rows that a trial draws, without replacement; never fewer than 3 rows.
    data, method, metric, trials, seed, ties, labels, rtol, threads, progress, **metric_options
        As for `perturb`.
    """
    if real("fraction", fraction, positive=True) > 1:
        raise ValueError(f"fraction must be at most 1, not {fraction}")
    plan = _plan(trials, seed)
    with prepared(data, metric, metric_options, labels, rtol) as ready:
        tree = _tree(ready, method, ties, threads)
        size = max(round(fraction * tree.n_leaves), 3)
        measured = _measure(ready, tree, ("rows", size, *plan), threads, progress)
    return Support(tree, *measured, None)


def _plan(trials: int, seed: int) -> tuple[int, int]:
    return whole("trials", trials, 1, _MAX_TRIALS), whole("seed", seed, 0, 2**64 - 1)


def _tree(ready: Data, method: str, ties: str, threads: int | None) -> Dendrogram:
    tree = _cluster.one(ready.space, (method, ties, ready.rtol, None), ready.ranks, threads, None)
    return Dendrogram._wrap(tree, ready.labels)


def _measure(
    ready: Data,
    tree: Dendrogram,
    trials: tuple[str, float, int, int],
    threads: int | None,
    progress: bool,
) -> tuple[Floats, Floats]:
    try:
        with progress_bar(progress) as report:
            shares, movement = _core.support(
                ready.space, tree._tree, ready.ranks, trials, threads, report
            )
    except MemoryError as error:
        raise MemoryError(f"{error}. {_WAYS_ROUND}") from None
    support = np.ones(len(tree.heights))
    support[tree.n_leaves : -1] = shares[:-1]
    return support, movement
