"""Many independent jobs."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import combinations, combinations_with_replacement, product
from typing import Any

import dask.array
import numpy as np

from .. import _cluster, _compare
from .._compare import GromovHausdorffMatrix, Space
from .._dendrogram import Dendrogram
from .._input import Array
from .._observations import MetricLike
from ._session import Session, task

# Jobs differ in length, and short tasks even that out.
_TASKS_PER_SLOT = 8


def cluster_many(
    datasets: Iterable[Any],
    method: str = "single",
    metric: MetricLike = None,
    *,
    ties: str = "merge",
    labels: Sequence[Any] | None = None,
    rtol: float | None = None,
    max_height: float | None = None,
    client: Any = None,
    threads: int | None = 1,
    progress: bool = False,
    **metric_options: Any,
) -> list[Dendrogram]:
    """`ultralink.cluster_many`, with the jobs spread over the workers.

    `datasets` may also be a stacked Dask array, or hold Dask arrays, delayed objects or futures.
    Each job must fit on one worker. `client` and `threads` are as for `ultralink.dask.cluster`.
    """
    session = Session(client, progress)
    is_stacked = isinstance(datasets, np.ndarray | dask.array.Array)
    jobs: Any = datasets if is_stacked else list(datasets)
    if labels is not None and len(labels) != len(jobs):
        raise ValueError(f"labels needs one entry per job: {len(jobs)}, not {len(labels)}")
    options = {"method": method, "metric": metric, "ties": ties, "rtol": rtol, **metric_options}
    options |= {"max_height": max_height, "threads": threads}
    size = max(1, math.ceil(len(jobs) / (_TASKS_PER_SLOT * session.slots())))
    tasks = []
    for first in range(0, len(jobs), size):
        batch = slice(first, first + size)
        named = options if labels is None else {**options, "labels": labels[batch]}
        tasks.append(task(partial(_cluster_batch, first, named), jobs[batch]))
    return [tree for trees in session.run(tasks) for tree in trees]


def _cluster_batch(first: int, options: dict[str, Any], datasets: Any) -> list[Dendrogram]:
    try:
        return _cluster.cluster_many(datasets, **options)
    except (ValueError, TypeError, MemoryError) as error:
        error.args = (re.sub(r"^job (\d+)", lambda job: f"job {first + int(job[1])}", str(error)),)
        raise


def gromov_hausdorff_matrix(
    items: Iterable[Space],
    *,
    time_limit: float | None = 10.0,
    client: Any = None,
    threads: int | None = 1,
    progress: bool = False,
) -> GromovHausdorffMatrix:
    """`ultralink.gromov_hausdorff_matrix`, with the pairs spread over the workers.

    Items are sent in groups, and a task takes two groups. Exact values are the same as on one
    machine; bounds that `time_limit` cut short depend on the workers' speed. `client` and `threads`
    are as for `ultralink.dask.cluster`.
    """
    session, spaces = Session(client, progress), _compare.list_spaces(items)
    n_groups = math.isqrt(4 * _TASKS_PER_SLOT * session.slots())
    size = max(1, math.ceil(len(spaces) / n_groups))
    groups = [
        task(list, list(enumerate(spaces[first : first + size], first)))
        for first in range(0, len(spaces), size)
    ]
    compare = partial(_compare_groups, time_limit, threads)
    done = session.run([task(compare, a, b) for a, b in combinations_with_replacement(groups, 2)])
    pairs = np.concatenate([np.empty((0, 2), np.intp), *(pairs for pairs, _ in done)])
    bounds = np.concatenate([np.empty((0, 2)), *(bounds for _, bounds in done)])
    return _compare.assemble(len(spaces), pairs, bounds)


def _compare_groups(
    time_limit: float | None,
    threads: int | None,
    first: list[tuple[int, Space]],
    second: list[tuple[int, Space]],
) -> tuple[Array, Array]:
    a, b = dict(first), dict(second)
    listed = combinations(a, 2) if a.keys() == b.keys() else product(a, b)
    pairs = np.array(list(listed), dtype=np.intp).reshape(-1, 2)
    return pairs, _compare.solve_pairs(a | b, pairs, time_limit, threads)
