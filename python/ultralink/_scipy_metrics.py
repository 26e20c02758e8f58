"""Metrics that SciPy computes, made independent of row order.

SciPy sees the rows sorted by content. So whatever it estimates from all of them, such as a
covariance, is rounded the same way after a shuffle, and a function gets each pair in one order.
"""

from collections.abc import Callable, Mapping
from functools import partial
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
_WITHOUT_POWERS = ("cityblock", "chebyshev", "braycurtis", "canberra", "hamming", "jaccard", "dice")
_SAFE_DECADES = 270
# SciPy does not answer Ctrl-C, so it gets about this many terms, or one row, at a time.
_TERMS_AT_ONCE = 4_000_000


def distances_by_scipy(
    table: Array, metric: str | Callable[..., float], options: Mapping[str, Any]
) -> Array:
    """Condensed distances between the rows in canonical order, with 0 for identical ones."""
    feature = "a metric function" if callable(metric) else f"the metric {metric!r}"
    rows, starts = content_order(table)
    n = len(rows)
    require_condensed(n)
    if len(starts) == 2:
        return np.zeros(n * (n - 1) // 2)
    values = as_float64(table)[rows]
    if "w" in options and not callable(metric):
        _refuse_extremes(values, 1.0 if metric in _WITHOUT_POWERS else options.get("p") or 2.0)
    with needs_extra("scipy", f"{feature} with weights" if "w" in options else feature):
        from scipy.spatial import distance

    with np.errstate(all="ignore"):
        if callable(metric):
            distances: Array = distance.pdist(values, metric, **options)
        else:
            options = _with_estimates(values, metric, options)
            terms = values.size * (values.shape[1] if metric == "mahalanobis" else 1)
            height = max(1, min(32, _TERMS_AT_ONCE // terms))
            distances = _in_bands(values, height, partial(distance.cdist, metric=metric, **options))
    firsts = np.arange(n) * (2 * n - np.arange(n) - 1) // 2
    later_copies = np.repeat(starts[1:], np.diff(starts)) - np.arange(n) - 1
    for rank in np.flatnonzero(later_copies).tolist():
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


def _refuse_extremes(values: Array, power: float) -> None:
    """SciPy takes powers of differences without scaling, so they would become 0 or infinity."""
    with np.errstate(over="ignore"):
        spread = float(np.ptp(values, axis=0).max())
    if spread and 1 < power < np.inf and abs(np.log10(spread)) * power > _SAFE_DECADES:
        raise ValueError(
            f"with weights, differences of {spread:.3g} are beyond the range of float64: "
            "rescale the observations"
        )


def _with_estimates(values: Array, metric: str, options: Mapping[str, Any]) -> Mapping[str, Any]:
    """The options, with what SciPy would estimate afresh from each band estimated from all rows."""
    if metric == "seuclidean" and options.get("V") is None:
        return {**options, "V": values.var(axis=0, ddof=1)}
    if metric == "mahalanobis" and options.get("VI") is None:
        if len(values) <= values.shape[1]:
            raise ValueError("the metric 'mahalanobis' needs more rows than columns, or VI")
        return {**options, "VI": np.linalg.inv(np.atleast_2d(np.cov(values.T)))}
    return options


def _in_bands(values: Array, height: int, cdist: Callable[[Array, Array], Array]) -> Array:
    n = len(values)
    distances = np.empty(n * (n - 1) // 2)
    end = 0
    for top in range(0, n - 1, height):
        for k, row in enumerate(cdist(values[top : top + height], values[top + 1 :])):
            start, end = end, end + len(row) - k
            distances[start:end] = row[k:]
    return distances
