"""From data to a `Dendrogram`."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import repeat
from typing import Any

import numpy as np

from . import _input, _labels, _mapped
from ._core import cluster as _core
from ._core.points import Metric
from ._dendrogram import Dendrogram
from ._observations import MetricLike
from ._progress import progress_bar
from ._space import Prepared, prepare

_STREAMED = ("single", "precomputed", "merge")
_WAYS_ROUND = (
    "Ways round: max_height= builds only the tree below a height, and a lower one takes less "
    "memory; single, ward, centroid and median linkage of observations need no distance matrix; "
    'metric="precomputed" takes a SciPy sparse graph for single and complete linkage, and a '
    "numpy.memmap for single linkage; ultralink.extend adds rows to a single-linkage tree; and "
    "ultralink.dask.cluster spreads the work over several machines"
)


def cluster(
    data: Any,
    method: str = "single",
    metric: MetricLike = None,
    *,
    ties: str = "merge",
    labels: Any = None,
    rtol: float | None = None,
    max_height: float | None = None,
    threads: int | None = None,
    progress: bool = False,
    **metric_options: Any,
) -> Dendrogram:
    """Cluster hierarchically, with a result that does not depend on the order of the rows.

    Parameters
    ----------
    data : array, data frame or sparse array
        Observations of shape (n, d), which may be sparse under "cosine", "euclidean" and "jaccard".
        With ``metric="precomputed"``, a square distance matrix, a condensed vector in SciPy's
        order, or for single and complete linkage a SciPy sparse graph, whose absent pairs are
        infinitely far apart. It is never modified.
    method : str
        "single", "complete", "average", "hausdorff", "weighted", "ward", "centroid" or "median".
        The last three take only Euclidean or precomputed distances.
    metric : str or callable, optional
        As for `pdist`, or "precomputed". None means Euclidean, and refuses data that looks like
        distances.
    ties : {"merge", "break"}
        "merge" joins each group of tied clusters in one node. "break" joins one pair at a time, in
        canonical order, so the tree is binary and no complete-linkage cluster is wider than its
        height.
    labels : sequence, optional
        A distinct name for each row. By default, the index of a pandas data frame.
    rtol : float, optional
        Values within this relative difference tie: 1e-10, or 1e-6 for a float32 distance matrix.
    max_height : float, optional
        Build the tree only up to this height, which can take far less memory. What is still apart
        joins at infinity. Not for "ward", "centroid" or "median".
    threads : int, optional
        By default the cores that the process may use, capped by ``OMP_NUM_THREADS``.
    progress : bool
        Show a progress bar. Needs the extra ``progress``.
    **metric_options
        As for `pdist`.

    Raises
    ------
    ValueError, TypeError
        For bad input, naming the cause and its place.
    MemoryError
        At once, if the job cannot fit.
    """
    if type(data) is np.memmap and (method, metric, ties) == _STREAMED and not metric_options:
        request = (
            method,
            ties,
            _input.default_rtol(data.dtype) if rtol is None else rtol,
            max_height,
        )
        labels = None if labels is None else _labels.as_array(labels)
        tree = _mapped.single_linkage(data, request, labels, threads, progress)
        if tree is not None:
            return tree
    try:
        space, rtol, labels, ranks = prepare(data, metric, metric_options, labels, rtol, True)
        request = (method, ties, rtol, max_height)
        if not progress:
            return Dendrogram._wrap(_core.one(space, request, ranks, threads, None), labels)
        with progress_bar(True) as report:
            return Dendrogram._wrap(_core.one(space, request, ranks, threads, report), labels)
    except ValueError as error:
        raise _input.with_labels(error, labels) from None
    except MemoryError as error:
        raise MemoryError(f"{error}. {_WAYS_ROUND}") from None


def cluster_many(
    datasets: Iterable[Any],
    method: str = "single",
    metric: MetricLike = None,
    *,
    ties: str = "merge",
    labels: Sequence[Any] | None = None,
    rtol: float | None = None,
    max_height: float | None = None,
    threads: int | None = None,
    progress: bool = False,
    **metric_options: Any,
) -> list[Dendrogram]:
    """`cluster` each of many datasets, in parallel.

    `datasets` is a sequence, or an array whose first axis counts the jobs. `labels`, if given, has
    one sequence of labels (or None) per job. The rest is as for `cluster`. An error names the first
    job that failed, counting from 0.
    """
    is_stack = labels is None and _is_uniform(datasets, metric)
    datasets = list(datasets)
    if labels is not None and len(labels) != len(datasets):
        raise ValueError(f"labels needs one entry per job: {len(datasets)}, not {len(labels)}")
    jobs: list[Prepared] = []
    try:
        for data, given in zip(datasets, repeat(None) if labels is None else labels, strict=False):
            jobs.append(prepare(data, metric, metric_options, given, rtol, True))
            if is_stack and len(jobs) == 1 and (others := _alike(jobs[0], datasets)):
                jobs = others
                break
    except (ValueError, TypeError) as error:
        error.args = (f"job {len(jobs)}: {error}",)
        raise
    try:
        with progress_bar(progress) as report:
            request = (method, ties, _input.RTOL if rtol is None else rtol, max_height)
            trees = _core.many(jobs, request, threads, report)
    except MemoryError as error:
        raise MemoryError(f"{error}. {_WAYS_ROUND}") from None
    return list(map(Dendrogram._wrap, trees, [names for _, _, names, _ in jobs]))


def _is_uniform(datasets: Any, metric: MetricLike) -> bool:
    """Whether the jobs share a type and a layout, and none can be refused as ambiguous."""
    if type(datasets) is not np.ndarray or datasets.dtype == object or datasets.ndim < 2:
        return False
    return datasets.flags.aligned and (metric is not None or len(set(datasets.shape[1:])) == 2)


def _alike(first: Prepared, stack: list[Any]) -> list[Prepared]:
    """The jobs of a uniform stack, if the first was ready as it stood; else none."""
    space, rtol = first[:2]
    if space is stack[0]:
        return [(data, rtol, None, None) for data in stack]
    if isinstance(space, tuple) and space[0] is stack[0] and isinstance(space[1], Metric):
        return [((data, space[1]), rtol, None, None) for data in stack]
    return []
