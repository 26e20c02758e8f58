"""Whether distances are a metric, or an ultrametric."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from .._core import theory as _core
from .._progress import progress_bar
from ._arguments import prepared


@dataclass(frozen=True, repr=False)
class TripleCheck:
    """The outcome of `check_metric` or `check_ultrametric`. It is true if the inequality holds.

    Attributes
    ----------
    kind : {"metric", "ultrametric"}
    triple : (i, j, k) or None
        Three rows, of which `i` and `k` are too far apart for the way through `j`.
    sides : tuple of float or None
        d(i, k), d(i, j) and d(j, k).
    labels : tuple or None
        The labels of those rows, if there are any.
    """

    kind: str
    triple: tuple[int, ...] | None = None
    sides: tuple[float, ...] | None = None
    labels: tuple[Any, ...] | None = None

    @property
    def holds(self) -> bool:
        """Whether every triple meets the inequality."""
        return self.triple is None

    def __bool__(self) -> bool:
        return self.holds

    def __repr__(self) -> str:
        name = "a metric" if self.kind == "metric" else "an ultrametric"
        if self.triple is None or self.sides is None:
            return f"<TripleCheck: {name}>"
        (i, j, k), (long, first, second) = map(repr, self.labels or self.triple), self.sides
        if self.kind == "metric":
            limit = f"d({i}, {j}) + d({j}, {k}) = {first!r} + {second!r}"
        else:
            limit = f"both d({i}, {j}) = {first!r} and d({j}, {k}) = {second!r}"
        return f"<TripleCheck: not {name}: d({i}, {k}) = {long!r} exceeds {limit}>"


def check_metric(
    distances: Any,
    *,
    labels: Any = None,
    rtol: float | None = None,
    threads: int | None = None,
    progress: bool = False,
) -> TripleCheck:
    """Check the triangle inequality, and name the triple that breaks it by the most.

    No linkage needs it, but the convergence bounds do. Distinct rows may be at distance 0. This
    takes O(n³) time and a square float64 copy.

    Parameters
    ----------
    distances : array_like or data frame
        Square or condensed. Asymmetry, negatives, a diagonal and NaN raise `ValueError`.
    rtol : float, optional
        A side may be too long by this much, relatively: 1e-10, or 1e-6 for float32.
    labels, threads, progress
        As for `ultralink.cluster`.

    Examples
    --------
    >>> check_metric([1, 3, 1])
    <TripleCheck: not a metric: d(0, 2) = 3.0 exceeds d(0, 1) + d(1, 2) = 1.0 + 1.0>
    """
    return _check("metric", distances, labels, rtol, threads, progress)


def check_ultrametric(
    distances: Any, *, labels: Any = None, rtol: float | None = None, threads: int | None = None
) -> TripleCheck:
    """Check that d(i, k) ≤ max(d(i, j), d(j, k)) throughout, and name a triple where it is not.

    By Theorem 9 the ultrametrics are just the cophenetic distances of dendrograms, of any linkage.
    This takes O(n²) time, by comparing with single linkage (Corollary 14). So with a tolerance it
    is each chain of steps, however long, that may fall short of d(i, k) by only `rtol`. The
    arguments are as for `check_metric`.
    """
    return _check("ultrametric", distances, labels, rtol, threads, False)


def _check(
    kind: str, distances: Any, labels: Any, rtol: float | None, threads: int | None, progress: bool
) -> TripleCheck:
    with (
        prepared(distances, "precomputed", {}, labels, rtol) as ready,
        progress_bar(progress) as report,
    ):
        found = _core.offending_triple(
            ready.space, kind == "ultrametric", ready.rtol, ready.ranks, threads, report
        )
    if found is None:
        return TripleCheck(kind)
    triple, sides = found
    names = None if ready.labels is None else tuple(ready.labels[triple].tolist())
    return TripleCheck(kind, tuple(triple), tuple(sides), names)
