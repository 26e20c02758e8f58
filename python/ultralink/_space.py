"""Data of any kind, with its labels and its tolerance, made ready for the core."""

import math
from typing import Any

import numpy as np

from . import _input, _labels, _observations, _sparse
from ._input import RTOL, default_rtol
from ._observations import MetricLike

Prepared = tuple[Any, float, _labels.Labels | None, _labels.Ranks | None]


def prepare(
    data: Any,
    metric: MetricLike,
    options: dict[str, Any],
    labels: Any,
    rtol: float | None,
    takes_sparse: bool = False,
) -> Prepared:
    """What the core takes for the data, the tolerance, and the labels with their ranks."""
    if type(data) is not np.ndarray and takes_sparse and _input.is_sparse(data):
        space: Any = _sparse.prepare(data, metric, options)
        if rtol is None:
            rtol = default_rtol(data.dtype) if metric == "precomputed" else RTOL
        labels, ranks = _labels.prepare(labels, data.shape[0])
        return space, rtol, labels, ranks
    if isinstance(metric, str) and metric == "precomputed":
        if options:
            raise TypeError(f"precomputed distances take no option {next(iter(options))!r}")
        space = _input.as_distances(data)
        usual_rtol = default_rtol(space.dtype)
    else:
        space, usual_rtol = _observations.prepare(data, metric, options), RTOL
    if labels is None and type(data) is not np.ndarray:
        labels = _input.index_of(data, metric)
    ranks = None
    if labels is not None:
        rows = space[0] if isinstance(space, tuple) else space
        n = math.isqrt(2 * len(rows)) + 1 if rows.ndim == 1 else len(rows)
        labels, ranks = _labels.prepare(labels, n)
    return space, usual_rtol if rtol is None else rtol, labels, ranks
