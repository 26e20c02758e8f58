"""Observations and a metric, made ready for the core."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from . import _input
from ._alleles import as_cells, as_ids
from ._core.points import METRICS, Metric
from ._core.tree import require_leaves
from ._input import Array
from ._scipy_metrics import SCIPY_METRICS, distances_by_scipy

MetricLike = str | Callable[..., float] | None
Prepared = tuple[Array, Metric | Array]
"""A table, with a built-in metric or with the distances between its rows in canonical order."""

_DEFAULTS = {name: Metric(name) for name in METRICS}
_OPTIONS = {
    "minkowski": ("p",),
    "hamming": ("packed",),
    "jaccard": ("packed",),
    "dice": ("packed",),
    "alleles": ("min_called", "missing"),
}
_ALIASES = {"manhattan": "cityblock", "l1": "cityblock", "l2": "euclidean", "tanimoto": "jaccard"}
_ON_A_LINE = ("euclidean", "sqeuclidean", "cityblock", "chebyshev", "minkowski")
_READ_IN_PLACE = frozenset(map(np.dtype, "f8 f4 u1 u2 u4 u8 i1 i2 i4 i8".split()))  # noqa: SIM905
# In last places of the largest entry, as the core forgives in a distance matrix.
_ROUNDING = 64


def prepare(data: Any, metric: MetricLike, options: Mapping[str, Any]) -> Prepared:
    """Convert observations, without a copy where they are a C-contiguous array of numbers.

    The core checks the values.
    """
    if type(data) is np.ndarray and not options and (metric is None or type(metric) is str):
        # Most calls have nothing to convert or to refuse, and small ones would notice the search.
        measure = _DEFAULTS.get("euclidean" if metric is None else metric)
        if measure and data.ndim == 2 and data.dtype in _READ_IN_PLACE and data.flags.carray:
            n, d = data.shape
            if 0 < n != d > 0:
                return data, measure
    if callable(metric):
        table = _table(_numbers(data))
        return table, distances_by_scipy(table, metric, options)
    name = _name(metric)
    if name in SCIPY_METRICS or ("w" in options and name != "alleles"):
        table = _table(_numbers(data))
        return table, distances_by_scipy(table, name, options)
    measure = _with_options(name, options) if options else _DEFAULTS[name]
    if options and options.get("packed"):
        return _packed(data), measure
    array = as_ids(_dense(data), name) if name in ("alleles", "hamming") else _numbers(data)
    if metric is None:
        _refuse_distances(array)
    elif array.ndim == 1 and name in _ON_A_LINE:
        array = array[:, np.newaxis]
    return _table(array), measure


def _name(metric: object) -> str:
    if metric is None:
        return "euclidean"
    if not isinstance(metric, str):
        raise TypeError(f"metric must be a name or a function, not {type(metric).__name__}")
    name = _ALIASES.get(metric, metric)
    if name not in _DEFAULTS and name not in SCIPY_METRICS:
        choices = ", ".join([*METRICS, *SCIPY_METRICS])
        raise ValueError(
            f"unknown metric {metric!r}: choose from {choices}, or give a function; "
            "to cluster distances, say precomputed"
        )
    return name


def _with_options(name: str, options: Mapping[str, Any]) -> Metric:
    known = _OPTIONS.get(name, ())
    for option in options:
        if option not in known:
            offer = f"takes {' and '.join(known)}" if known else "has no options"
            raise TypeError(f"unexpected argument {option!r}: the metric {name!r} {offer}")
    return Metric(name, **options)


def _dense(data: Any) -> Any:
    if type(data) is not np.ndarray and _input.is_sparse(data):
        raise TypeError("these observations are sparse: convert them with toarray()")
    return data


def _numbers(data: Any) -> Array:
    if type(data) is np.ndarray and data.dtype in _READ_IN_PLACE:
        return data
    return _input.as_numbers(as_cells(_dense(data)))


def _table(array: Array) -> Array:
    """The array in a layout and type that the core reads."""
    if array.ndim != 2 or not array.size:
        if array.ndim == 2 and len(array):
            raise ValueError("the observations have no columns")
        if array.ndim and not len(array):
            raise ValueError("there are no observations")
        advice = ": use reshape(-1, 1) for one column" if array.ndim == 1 else ""
        raise ValueError(
            f"observations must be rows and columns, not of shape {array.shape}{advice}"
        )
    require_leaves(len(array))
    if array.dtype not in _READ_IN_PLACE:
        if array.dtype.kind == "b":
            array = array.view(np.uint8)
        else:
            with np.errstate(over="ignore"):
                array = _input.converted(array, np.float32 if array.itemsize < 4 else np.float64)
    flags = array.flags
    return array if flags.c_contiguous and flags.aligned else _input.converted(array, array.dtype)


def _packed(data: Any) -> Array:
    array = _numbers(data)
    if array.dtype.kind != "u":
        raise TypeError(
            f"packed bits must be unsigned integers, as from np.packbits, not {array.dtype}"
        )
    # Big-endian bytes rank as the words do, on any machine.
    words = _table(array).astype(array.dtype.newbyteorder(">"), copy=False)
    return words.view(np.uint8)


def _refuse_distances(array: Array) -> None:
    """With no metric named, refuse what may be distances, rather than guess."""
    if array.ndim == 1 and array.size:
        raise ValueError(
            'a 1-D array is ambiguous: pass metric="precomputed" if it holds condensed distances, '
            'or metric="euclidean" (or reshape(-1, 1)) if it holds points on a line'
        )
    if array.ndim != 2 or array.shape[0] != array.shape[1] or len(array) < 2:
        return
    diagonal, rounding = np.abs(array.diagonal().astype(np.float64)).max(), 0.0
    if diagonal and array.dtype.kind == "f":
        largest = float(array.max(where=np.isfinite(array), initial=0))
        rounding = _ROUNDING * float(np.finfo(array.dtype).eps) * largest
    if diagonal <= rounding:
        raise ValueError(
            'a square array with a zero diagonal is ambiguous: pass metric="precomputed" if it '
            'holds distances, or metric="euclidean" if its rows are observations'
        )
