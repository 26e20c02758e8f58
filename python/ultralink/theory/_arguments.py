"""Checking and converting what the functions of this package take."""

from __future__ import annotations

import math
import numbers
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

from .. import _input, _labels, _space
from .._dendrogram import Dendrogram
from .._observations import MetricLike

_ALWAYS_METRICS = frozenset(
    {None, "euclidean", "l2", "cityblock", "manhattan", "l1", "chebyshev", "canberra"}
    | {"hamming", "jaccard", "tanimoto"}
)
_NEVER_METRICS = frozenset({"sqeuclidean", "cosine", "correlation", "braycurtis", "dice"})


class Data(NamedTuple):
    """Observations or distances, as the core takes them."""

    space: Any
    rtol: float
    labels: _labels.Labels | None
    ranks: _labels.Ranks | None


@contextmanager
def prepared(
    data: Any, metric: MetricLike, options: dict[str, Any], labels: Any, rtol: float | None
) -> Iterator[Data]:
    """Convert as `ultralink.cluster` does. Errors that name rows get their labels."""
    if _input.is_sparse(data):
        raise TypeError("this needs every distance, so it cannot take a sparse array")
    ready = Data(*_space.prepare(data, metric, options, labels, rtol))
    try:
        yield ready
    except ValueError as error:
        raise _input.with_labels(error, ready.labels) from None


def is_metric(metric: MetricLike, options: Mapping[str, Any]) -> bool | None:
    """Whether the triangle inequality holds for all data, or None if that is not known."""
    if callable(metric):
        return None
    if metric == "minkowski":
        return options.get("p") is None or bool(options["p"] >= 1)
    if metric == "alleles":
        return True if options.get("missing") == "differ" else None
    return False if metric in _NEVER_METRICS else metric in _ALWAYS_METRICS or None


def real(name: str, value: object, *, positive: bool = False, finite: bool = True) -> float:
    """A number that is not negative."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a number, not {type(value).__name__}")
    number = float(value)
    if not (number > 0 if positive else number >= 0):
        raise ValueError(f"{name} must be {'above' if positive else 'at least'} 0, not {value}")
    if finite and number == math.inf:
        raise ValueError(f"{name} must be finite")
    return number


def whole(name: str, value: object, least: int, most: int = 2**63 - 1) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise TypeError(f"{name} must be an integer, not {type(value).__name__}")
    number = int(value)
    if not least <= number <= most:
        limit = f"at least {least}" if number < least else f"at most {most}"
        raise ValueError(f"{name} must be {limit}, not {number}")
    return number


def require_tree(tree: object) -> None:
    if not isinstance(tree, Dendrogram):
        raise TypeError(f"expected a Dendrogram, not {type(tree).__name__}")
