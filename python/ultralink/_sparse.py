"""SciPy sparse arrays, as graphs or as observations, made ready for the core."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from . import _input, _observations
from ._core.tree import require_leaves
from ._input import Array
from ._observations import MetricLike

_METRICS = ("cosine", "euclidean", "jaccard")


class Sparse(NamedTuple):
    """Compressed rows with ascending columns, and what they mean."""

    starts: Array
    columns: Array
    values: Array
    n_columns: int
    metric: str
    epsilon: float


def prepare(data: Any, metric: MetricLike, options: Mapping[str, Any]) -> Sparse:
    """Convert without densifying, and without a copy where `data` is a tidy float64 CSR array."""
    if data.ndim != 2:
        raise ValueError(f"a sparse array must have rows and columns, not shape {data.shape}")
    name = _name(data, metric)
    if options:
        raise TypeError(f"sparse input takes no option {next(iter(options))!r}")
    require_leaves(data.shape[0])
    rows = data.tocsr()
    # In a graph a stored zero is an edge.
    has_zeros = name != "precomputed" and not rows.data.all()
    if has_zeros or not rows.has_canonical_format:
        rows = rows.copy()
        rows.sum_duplicates()
        if name != "precomputed":
            rows.eliminate_zeros()
    values = _input.as_numbers(rows.data)
    epsilon = np.finfo(np.float32 if values.dtype.type is np.float32 else np.float64).eps
    columns, n_columns = rows.indices, rows.shape[1]
    if n_columns > 2**32 and name != "precomputed":
        used, columns = np.unique(columns, return_inverse=True)
        n_columns = len(used)
    return Sparse(
        rows.indptr.astype(np.uint64),
        np.require(columns, requirements=["C", "A"]).view(np.uint32)
        if columns.dtype == np.int32
        else columns.astype(np.uint32),
        np.require(_input.as_float64(values), requirements=["C", "A"]),
        n_columns,
        name,
        float(epsilon),
    )


def _name(data: Any, metric: MetricLike) -> str:
    n_rows, n_columns = data.shape
    if metric == "precomputed":
        if n_rows != n_columns:
            raise ValueError(f"a sparse graph must be square, not of shape {data.shape}")
        return "precomputed"
    if not n_rows or not n_columns:
        raise ValueError(
            "the observations have no columns" if n_rows else "there are no observations"
        )
    if metric is None and n_rows == n_columns:
        raise ValueError(
            'a square sparse array is ambiguous: pass metric="precomputed" if it is a graph of '
            'distances, or metric="euclidean" if its rows are observations'
        )
    name = "a function" if callable(metric) else _observations._name(metric)
    if name not in _METRICS:
        raise ValueError(
            f"sparse observations take the metrics {', '.join(_METRICS)}: "
            f"for {name}, convert them with toarray()"
        )
    return name
