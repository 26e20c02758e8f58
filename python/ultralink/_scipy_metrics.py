"""Metrics that SciPy computes, made independent of row order.

SciPy sees the rows sorted by content. So whatever it estimates from all of them, such as a
covariance, is rounded the same way after a shuffle, and a function gets each pair in one order.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ._core.points import content_order, require_condensed
from ._extras import needs_extra
from ._input import Array, as_float64

SCIPY_METRICS = (
    "jensenshannon",
    "mahalanobis",
    "rogerstanimoto",
    "russellrao",
    "seuclidean",
    "sokalsneath",
    "yule",
)
# Negatives this small beside the largest distance, as from 1 − cos, are rounding and read as 0.
_ROUNDING = 64 * np.finfo(np.float64).eps


def distances_by_scipy(
    table: Array, metric: str | Callable[..., float], options: Mapping[str, Any]
) -> Array:
    """Condensed distances between the rows in canonical order, with 0 for identical ones."""
    feature = "a metric function" if callable(metric) else f"the metric {metric!r}"
    with needs_extra("scipy", f"{feature} with weights" if "w" in options else feature):
        from scipy.spatial.distance import pdist

    rows, starts = content_order(table)
    n = len(rows)
    require_condensed(n)
    if len(starts) == 2:
        return np.zeros(n * (n - 1) // 2)
    values = as_float64(table)
    with np.errstate(all="ignore"):
        distances: Array = np.asarray(pdist(values[rows], metric, **options), dtype=np.float64)
    firsts = np.arange(n) * (2 * n - np.arange(n) - 1) // 2
    later_copies = np.repeat(starts[1:], np.diff(starts)) - np.arange(n) - 1
    for rank in np.flatnonzero(later_copies):
        distances[firsts[rank] : firsts[rank] + later_copies[rank]] = 0
    worst = int(distances.argmin())
    if not distances[worst] >= 0:
        largest = distances.max(where=np.isfinite(distances), initial=0)
        if not distances[worst] >= -_ROUNDING * largest:
            rank = int(np.searchsorted(firsts, worst, side="right")) - 1
            pair = sorted([int(rows[rank]), int(rows[rank + 1 + worst - firsts[rank]])])
            error = ValueError(
                f"{feature} gives {distances[worst]} between rows {pair[0]} and {pair[1]}, "
                "which is not a distance"
            )
            error.rows = pair  # type: ignore[attr-defined]
            raise error
    return distances
