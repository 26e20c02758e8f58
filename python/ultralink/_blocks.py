"""What the routes share that hold only some rows at a time.

A row's *key* is the number of rows before it in the order of content. Identical rows share one, and
the ends of a forest's edges are keys, so forests of different blocks can be combined.
"""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _input, _observations, _sparse
from ._core import points, steps
from ._input import Array
from ._observations import MetricLike
from ._scipy_metrics import SCIPY_METRICS

Request = tuple[str, str, float, float | None]
"""The method, the tie policy, `rtol` and `max_height`."""
Keys = NDArray[np.uint32]
Forest = NDArray[np.uint64]
"""Two words an edge, which `EDGE` names."""

EDGE = np.dtype([("length", np.float64), ("low", np.uint32), ("high", np.uint32)])
_ESTIMATED = {"seuclidean": "V", "mahalanobis": "VI"}
_ROW_NUMBERS = re.compile(r"\brows? \d+( and \d+)?|\(\d+, \d+\)")


def as_rows(data: Any, metric: MetricLike, options: Mapping[str, Any]) -> Any:
    """Observations as one array of numbers, dense or sparse, that can be cut into blocks."""
    if _input.is_sparse(data):
        _sparse.prepare(data, metric, options)
        return data.tocsr()
    if is_built_in(metric, options):
        return _observations.prepare(data, metric, options)[0]
    return _observations._table(_observations._numbers(data))


def is_built_in(metric: MetricLike, options: Mapping[str, Any]) -> bool:
    """Whether the core computes the metric. If SciPy does, a pair must not depend on other rows."""
    if callable(metric):
        return False
    name = _observations._name(metric)
    if name in _ESTIMATED and options.get(_ESTIMATED[name]) is None:
        raise ValueError(
            f"the metric {name!r} estimates {_ESTIMATED[name]} from all the rows at once: "
            f"pass {_ESTIMATED[name]}="
        )
    return name not in SCIPY_METRICS and ("w" not in options or name == "alleles")


def space_of(rows: Any, metric: MetricLike, options: Mapping[str, Any]) -> Any:
    """What the core takes for some rows, or for the square matrix of their distances."""
    if metric == "precomputed":
        return _input.as_distances(rows)
    prepare = _sparse.prepare if _input.is_sparse(rows) else _observations.prepare
    return prepare(rows, "euclidean" if metric is None else metric, options)


def keys_of(rows: Any, metric: MetricLike, options: Mapping[str, Any], threads: int | None) -> Keys:
    """Each row's key among these rows."""
    if _input.is_sparse(rows):
        order, starts = steps.content_order(space_of(rows, metric, options), threads)
    else:
        order, starts = points.content_order(as_rows(rows, metric or "euclidean", options))
    keys = np.empty_like(order)
    keys[order] = np.repeat(starts[:-1], np.diff(starts))
    return keys


@contextmanager
def rows_numbered(numbers: Array | range) -> Iterator[None]:
    """Make an error about some rows name them by their `numbers` among all rows."""
    try:
        yield
    except ValueError as error:
        if rows := getattr(error, "rows", None):

            def renumbered(place: re.Match[str]) -> str:
                return re.sub(r"\d+", lambda row: str(numbers[int(row[0])]), place[0])

            error.args = (_ROW_NUMBERS.sub(renumbered, str(error)),)
            error.rows = [int(numbers[row]) for row in rows]  # type: ignore[attr-defined]
        raise
