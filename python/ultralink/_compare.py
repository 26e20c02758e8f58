"""Distances between dendrograms, and between metric spaces."""

from __future__ import annotations

import math
import numbers
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _input, _labels
from ._core import gh as _core
from ._core.tree import Tree
from ._dendrogram import Dendrogram
from ._progress import Report, progress_bar

Space = Dendrogram | ArrayLike
Floats = NDArray[np.float64]
_Item = tuple[str, Tree | NDArray[Any], NDArray[np.uint32] | None]


@dataclass(frozen=True, eq=False, repr=False)
class GromovHausdorff:
    """What is known about a distance between shapes. `float(result)` raises unless it is exact.

    Attributes
    ----------
    lower, upper : float
        Certified bounds.
    exact : bool
        Whether they are equal.
    correspondence : ndarray of shape (k, 2)
        Pairs of a row of `a` and a row of `b`, covering both, whose distortion is ``2 * upper``.
        From `relabelling_distance` it is a bijection, whose distortion is `upper`.
    """

    lower: float
    upper: float
    correspondence: NDArray[np.int64]

    @property
    def exact(self) -> bool:
        """Whether the bounds have met, so that both are the distance."""
        return self.lower == self.upper

    def __float__(self) -> float:
        if not self.exact:
            raise ValueError(
                f"the distance is only known to lie between {self.lower!r} and {self.upper!r}: "
                "use .lower and .upper, or raise time_limit"
            )
        return self.upper

    def __repr__(self) -> str:
        value = repr(self.upper) if self.exact else f"lower={self.lower!r}, upper={self.upper!r}"
        return f"GromovHausdorff({value}, exact={self.exact})"


@dataclass(frozen=True, eq=False, repr=False)
class GromovHausdorffMatrix:
    """Bounds on all distances among some spaces. `np.asarray(result)` raises unless all are exact.

    Attributes
    ----------
    lower, upper : ndarray of shape (k, k)
        Certified bounds, symmetric and zero on the diagonal.
    """

    lower: Floats
    upper: Floats

    @property
    def exact(self) -> NDArray[np.bool_]:
        """For each pair, whether its bounds have met."""
        return np.asarray(self.lower == self.upper)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        if not self.exact.all():
            i, j = np.argwhere(~self.exact)[0]
            raise ValueError(
                f"the distance between items {i} and {j} is not known exactly: "
                "use .lower and .upper, or raise time_limit"
            )
        return self.upper.astype(dtype or np.float64, copy=bool(copy))

    def __repr__(self) -> str:
        k = len(self.upper)
        solved = (int(self.exact.sum()) - k) // 2
        return f"GromovHausdorffMatrix({k} items, {solved} of {k * (k - 1) // 2} pairs exact)"


def gromov_hausdorff(
    a: Space, b: Space, *, time_limit: float | None = 10.0, threads: int | None = None
) -> GromovHausdorff:
    """Find the Gromov–Hausdorff distance: half the least distortion of a correspondence.

    It compares shapes and ignores labels. The problem is NP-hard, so the search may stop with
    bounds. An exact value is the same for any order of rows and any number of threads.

    Parameters
    ----------
    a, b : Dendrogram or array_like
        Trees or distance matrices (square or condensed), of any two sizes. Distances must be
        finite, but need not meet the triangle inequality.
    time_limit : float or None
        Seconds of search, after the input is read. None means no limit, and 0 gives the quick
        bounds alone.
    threads : int, optional
        By default, all the cores that the process may use.

    Returns
    -------
    GromovHausdorff
        With `lower`, `upper`, `exact` and `correspondence`.
    """
    lower, upper, pairs = _least_distortion(a, b, False, time_limit, threads)
    return GromovHausdorff(lower / 2, upper / 2, pairs)


def relabelling_distance(
    a: Space, b: Space, *, time_limit: float | None = 10.0, threads: int | None = None
) -> GromovHausdorff:
    """Find the least, over all bijections, of the largest difference between two distances.

    This is equation 5 of Carlsson and Mémoli (2010): `cophenetic_distance` with the labels
    forgotten. There is no factor ½. It is never below twice the Gromov–Hausdorff distance.

    Parameters
    ----------
    a, b : Dendrogram or array_like
        Trees or distance matrices with the same number of points.
    time_limit, threads
        As for `gromov_hausdorff`.

    Returns
    -------
    GromovHausdorff
        Its `correspondence` is a bijection, in the order of the rows of `a`, whose distortion is
        `upper`.
    """
    return GromovHausdorff(*_least_distortion(a, b, True, time_limit, threads))


def gromov_hausdorff_matrix(
    items: Iterable[Space],
    *,
    time_limit: float | None = 10.0,
    threads: int | None = None,
    progress: bool = False,
) -> GromovHausdorffMatrix:
    """Find the Gromov–Hausdorff distance between every two items, in parallel.

    Parameters
    ----------
    items : iterable of Dendrogram or array_like
        Trees and distance matrices, in any mixture. Each is checked and prepared once.
    time_limit : float or None
        Seconds of search for each pair.
    threads : int, optional
        By default, all the cores that the process may use.
    progress : bool
        Show a progress bar.

    Returns
    -------
    GromovHausdorffMatrix
        With the square arrays `lower`, `upper` and `exact`.
    """
    spaces = list_spaces(items)
    pairs = np.column_stack(np.triu_indices(len(spaces), 1))
    with progress_bar(progress) as report:
        bounds = solve_pairs(dict(enumerate(spaces)), pairs, time_limit, threads, report)
    return assemble(len(spaces), pairs, bounds)


def list_spaces(items: Iterable[Space]) -> list[Space]:
    """The items of `gromov_hausdorff_matrix`, as a list."""
    if isinstance(items, Mapping | str) or not isinstance(items, Iterable):
        raise TypeError(f"items must be a list of trees or matrices, not {type(items).__name__}")
    return list(items)


def solve_pairs(
    spaces: Mapping[int, Space],
    pairs: NDArray[np.integer[Any]] | Sequence[tuple[int, int]],
    time_limit: float | None,
    threads: int | None = None,
    report: Report | None = None,
) -> Floats:
    """Return the lower and upper bound, as a (k, 2) array, for each of k pairs of keys."""
    keys = sorted(spaces)
    items = [_item(spaces[key], f"item {key}", with_order=True) for key in keys]
    indices = np.searchsorted(keys, np.ravel(pairs)).astype(np.uint32)
    bounds = _core.least_distortions(items, indices, _seconds(time_limit), threads, report)
    return bounds.reshape(-1, 2) / 2


def assemble(k: int, pairs: NDArray[np.integer[Any]], bounds: Floats) -> GromovHausdorffMatrix:
    """Arrange what `solve_pairs` returned for all the pairs of k items."""
    squares = np.zeros((2, k, k))
    first, second = pairs.T
    squares[:, first, second] = squares[:, second, first] = bounds.T
    return GromovHausdorffMatrix(*squares)


def distortion(a: Space, b: Space, correspondence: ArrayLike) -> float:
    """Return the largest ``|a[x, x'] - b[y, y']|`` over two pairs of a correspondence.

    It takes O(k log k) time for two trees, and O(k²) otherwise.

    Parameters
    ----------
    a, b : Dendrogram or array_like
        Trees or distance matrices.
    correspondence : array_like of shape (k, 2)
        Pairs ``(x, y)`` of a row of `a` and a row of `b`. Every row of each must appear.
    """
    pairs = _input.as_array(correspondence)
    if pairs.ndim != 2 or pairs.shape[1] != 2:
        raise ValueError(f"the correspondence must have shape (k, 2), not {pairs.shape}")
    if pairs.dtype.kind not in "iu":
        raise TypeError(f"the correspondence must hold row numbers, not values of {pairs.dtype}")
    compact = pairs.astype(np.uint32)
    if (wrapped := compact != pairs).any():
        raise ValueError(
            f"{_input.first_place(wrapped)} of the correspondence holds {pairs[wrapped][0]}, "
            "which is not a row number"
        )
    return _core.distortion(_item(a, "a"), _item(b, "b"), compact.ravel())


def cophenetic_distance(a: Space, b: Space) -> float:
    """Return the largest difference between two ultrametrics on the same leaves.

    There is no factor ½. It takes O(n log n) time for two trees.

    Parameters
    ----------
    a, b : Dendrogram or array_like
        Trees or distance matrices. Leaves are matched by label if both have labels (a data frame's
        index counts), and otherwise by row.
    """
    first, second = _item(a, "a"), _item(b, "b")
    n, m = _n_points(first), _n_points(second)
    labels = [_labels_of(a, "a"), _labels_of(b, "b")]
    if labels[0] is not None and labels[1] is not None:
        partners = _match(_labels.identities(labels[0], n), _labels.identities(labels[1], m))
    elif n != m:
        raise ValueError(f"a has {n} leaves and b has {m}; gromov_hausdorff takes any two sizes")
    else:
        partners = np.arange(n)
    pairs = np.column_stack([np.arange(n), partners]).astype(np.uint32)
    return _core.distortion(first, second, pairs.ravel())


def ultrametric_gromov_hausdorff(a: Space, b: Space) -> float:
    """Return u_GH: the least height up to which two trees must be collapsed to become isometric.

    It is due to Mémoli, Smith and Wan (arXiv 2110.03136), and takes O(n log² n) time. Heights are
    compared exactly, so it is the taller root's height whenever the roots differ at all.

    Parameters
    ----------
    a, b : Dendrogram or array_like
        Trees, or matrices that are exactly ultrametrics, of any two sizes.
    """
    return _core.collapse_distance(_item(a, "a"), _item(b, "b"))


def _least_distortion(
    a: Space, b: Space, bijective: bool, time_limit: float | None, threads: int | None
) -> tuple[float, float, NDArray[np.int64]]:
    first, second = _item(a, "a", with_order=True), _item(b, "b", with_order=True)
    seconds = _seconds(time_limit)
    lower, upper, pairs = _core.least_distortion(first, second, bijective, seconds, threads)
    return lower, upper, pairs.reshape(-1, 2)


def _seconds(time_limit: object) -> float | None:
    if time_limit is None:
        return None
    if isinstance(time_limit, bool) or not isinstance(time_limit, numbers.Real):
        raise TypeError(f"time_limit must be seconds or None, not {type(time_limit).__name__}")
    if not float(time_limit) >= 0:
        raise ValueError(f"time_limit must be at least 0, or None for no limit, not {time_limit}")
    return float(time_limit)


def _item(space: Space, name: str, *, with_order: bool = False) -> _Item:
    """A space as the core takes it, with its rows in the order of their labels if asked."""
    if isinstance(space, Dendrogram):
        data: Tree | NDArray[Any] = space._tree
    elif _input.is_sparse(space):
        raise TypeError(f"{name} is sparse, but comparing needs the distance between every pair")
    else:
        try:
            data = matrix = _input.as_distances(space)
        except (TypeError, ValueError) as error:
            raise type(error)(f"{name}: {error}") from None
        if matrix.ndim != 1 and matrix.shape != (len(matrix),) * 2:
            raise ValueError(
                f"{name} must be a dendrogram or a square or condensed distance matrix, not of "
                f"shape {matrix.shape}; for observations, pass pdist({name})"
            )
    return name, data, _label_order(space) if with_order else None


def _label_order(space: Space) -> NDArray[np.uint32] | None:
    labels = space.labels if isinstance(space, Dendrogram) else _input.index_of(space)
    try:
        ranks = None if labels is None else _labels.prepare(labels, len(labels))[1]
    except (TypeError, ValueError):
        # Labels only suggest a first correspondence here, so a repeated one is no fault.
        return None
    if ranks is None:
        return None
    order = np.empty_like(ranks)
    order[ranks] = np.arange(len(ranks))
    return order


def _labels_of(space: Space, name: str) -> _labels.Labels | None:
    if isinstance(space, Dendrogram):
        return space.labels
    index = _input.index_of(space)
    try:
        return None if index is None else _labels.prepare(index, len(index))[0]
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from None


def _n_points(item: _Item) -> int:
    data = item[1]
    if isinstance(data, Tree):
        return data.n_leaves
    return len(data) if data.ndim == 2 else (1 + math.isqrt(1 + 8 * len(data))) // 2


def _match(first: _labels.Labels, second: _labels.Labels) -> NDArray[np.intp]:
    partners = _labels.match(first, second)
    if partners is not None:
        return partners
    complaints = []
    for name, own, other in ("a", first, second), ("b", second, first):
        known = set(other.tolist())
        if alone := [label for label in own.tolist() if label not in known]:
            more = f" and {len(alone) - 3} more" if len(alone) > 3 else ""
            complaints.append(f"only {name} has {', '.join(map(repr, alone[:3]))}{more}")
    raise ValueError(f"the leaves do not match: {'; '.join(complaints)}")
