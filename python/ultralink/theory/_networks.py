"""Asymmetric networks, after Carlsson, Mémoli, Ribeiro and Segarra (arXiv 1301.7724)."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _input, _labels
from .._core import theory as _core
from .._dendrogram import Dendrogram, Floats

# In last places of the largest finite entry, as is forgiven in a distance matrix.
_ROUNDING = 64
_MAX_POINTS = 2**30


def reciprocal(
    network: Any, *, labels: Any = None, rtol: float | None = None, threads: int | None = None
) -> Dendrogram:
    """Cluster a network by chains whose every link is short in both directions.

    This is single linkage of max(A, Aᵀ). Of all methods that meet the axioms of Carlsson, Mémoli,
    Ribeiro and Segarra it gives the greatest heights, and `nonreciprocal` the least. On a symmetric
    network both are single linkage, and both trees have "single" as their `method`.

    Parameters
    ----------
    network : array_like, data frame or sparse array, of shape (n, n)
        ``network[i, j]`` is the length of the link from i to j. It is not negative, and 0 on the
        diagonal. A link that is infinite, or not stored in a sparse array, is missing.
    labels, rtol, threads
        As for `ultralink.cluster`.

    Examples
    --------
    >>> reciprocal([[0, 1, 3], [3, 0, 1], [1, 3, 0]]).cophenetic()
    array([3., 3., 3.])
    """
    return _cluster(network, True, labels, rtol, threads)


def nonreciprocal(
    network: Any, *, labels: Any = None, rtol: float | None = None, threads: int | None = None
) -> Dendrogram:
    """Cluster a network by chains of short links there and back, which may take different ways.

    The clusters at a height are the strongly connected components of the links no longer than that.
    It generalises single linkage only. For m links it takes O(m log m) time. The arguments are as
    for `reciprocal`.

    Examples
    --------
    >>> nonreciprocal([[0, 1, 3], [3, 0, 1], [1, 3, 0]]).cophenetic()
    array([1., 1., 1.])
    """
    return _cluster(network, False, labels, rtol, threads)


def _cluster(
    network: Any, is_reciprocal: bool, labels: Any, rtol: float | None, threads: int | None
) -> Dendrogram:
    is_sparse = _input.is_sparse(network)
    labels = _input.index_of(network) if labels is None else labels
    if not is_sparse:
        network = _input.as_numbers(network)
    if network.ndim != 2 or network.shape[0] != network.shape[1]:
        raise ValueError(f"a network must be a square matrix, not of shape {network.shape}")
    n = network.shape[0]
    if not 1 <= n <= _MAX_POINTS:
        raise ValueError(f"a network must have from 1 to {_MAX_POINTS} points, not {n}")
    labels, ranks = _labels.prepare(labels, n)
    if is_sparse:
        links = network.tocoo(copy=True)
        links.sum_duplicates()
        lengths = np.ascontiguousarray(_input.as_float64(_input.as_numbers(links.data)))
        ends = n, links.row.astype(np.uint32), links.col.astype(np.uint32)
        loops = np.flatnonzero(links.row == links.col)
        _check(lengths, loops, network.dtype, lambda at: (links.row[at], links.col[at]))
    else:
        lengths, ends = (
            np.require(_input.as_float64(network), requirements=["C", "A"]).ravel(),
            None,
        )
        _check(lengths, np.arange(n) * (n + 1), network.dtype, lambda at: divmod(at, n))
    if rtol is None:
        rtol = _input.default_rtol(network.dtype)
    tree = _core.cluster_network(lengths, ends, is_reciprocal, rtol, ranks, threads)
    return Dendrogram._wrap(tree, labels)


def _check(
    lengths: Floats, loops: Any, dtype: np.dtype[Any], ends: Callable[[int], tuple[int, int]]
) -> None:
    """Refuse NaN, and negatives or a diagonal beyond rounding. `loops` indexes the diagonal."""
    if lengths.min(initial=0) == 0 and not lengths[loops].any():
        return
    unit = float(np.finfo(dtype).eps) if dtype.kind == "f" else 0.0
    rounding = _ROUNDING * unit * lengths.max(where=np.isfinite(lengths), initial=0)
    worst = int(lengths.argmin())
    cause = "" if np.isnan(lengths[worst]) else ", but lengths cannot be negative"
    if lengths[worst] >= -rounding:
        if not (lengths[loops] > rounding).any():
            return
        worst, cause = int(loops[lengths[loops].argmax()]), ", but the diagonal must be 0"
    i, j = ends(worst)
    raise ValueError(f"the link at ({i}, {j}) is {lengths[worst]}{cause}")
