"""A stand-in for `scipy.cluster.hierarchy.linkage`.

Errors keep the key phrases of SciPy's, since callers match on them, and add the place.
"""

import math
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _input, _labels, _observations
from ._alleles import as_cells
from ._core import cluster as _cluster
from ._core import points as _points
from ._core import tree as _tree
from ._input import RTOL, Array

Metric = str | Callable[..., float]

GEOMETRIC = ("ward", "centroid", "median")
METHODS = ("single", "complete", "average", "weighted", *GEOMETRIC, "hausdorff")

# Under any other method an infinite distance makes the root infinite, so needs no search.
_MAY_PASS_OVER_INFINITY = ("single", "hausdorff")
_ONLY_FINITE = "The condensed distance matrix must contain only finite values"
_WAYS_ROUND = (
    "Single and Ward linkage of observations need no distance matrix. For other methods, "
    "ultralink.cluster with max_height= builds only the tree below a height"
)
_SCIPY_ALIASES = {
    alias: name
    for name, aliases in {
        "chebyshev": ("ch", "cheb", "cheby", "chebychev"),
        "cityblock": ("c", "cb", "cblock"),
        "correlation": ("co",),
        "cosine": ("cos",),
        "euclidean": ("e", "eu", "euclid"),
        "hamming": ("h", "ha", "hamm", "matching"),
        "jaccard": ("j", "ja", "jacc"),
        "jensenshannon": ("js",),
        "mahalanobis": ("mah", "mahal"),
        "minkowski": ("m", "mi", "pnorm"),
        "seuclidean": ("s", "se"),
        "sqeuclidean": ("sqe", "sqeuclid"),
    }.items()
    for alias in aliases
}


def linkage(
    y: Any,
    method: str = "single",
    metric: Metric = "euclidean",
    optimal_ordering: bool = False,
    *,
    ties: str = "break",
) -> NDArray[np.float64]:
    """SciPy's `linkage`, with ties decided by the data and not by the order of the rows.

    Parameters
    ----------
    y : array_like
        Condensed distances if 1-D, observations if 2-D. It is never modified.
    method : str
        "single", "complete", "average", "weighted", "centroid", "median", "ward" or "hausdorff".
    metric : str or callable
        As for `scipy.spatial.distance.pdist` or `ultralink.pdist`, and ignored if `y` is 1-D.
        "precomputed" reads a 2-D `y` as a square distance matrix.
    optimal_ordering : bool
        Order the children so that the distances between neighbouring leaves have the least sum.
    ties : {"break", "merge"}
        "break" joins one pair at a time, chosen by the rows' content or else by their distances,
        then by a data frame's index. "merge" joins each tied group at once, and writes it as
        several rows of one height.

    Returns
    -------
    ndarray of float64, of shape (n − 1, 4)
        Row i makes cluster n + i, and holds its two children, its height and its size. The smaller
        child comes first; with `optimal_ordering`, only in the last row. Heights ascend, but for
        the inversions of "centroid" and "median" under ``ties="break"``.

    Raises
    ------
    ValueError
        For fewer than two observations, a value that is not finite, a negative distance, an
        unknown name, or "ward", "centroid" or "median" with a metric other than Euclidean.

    Warns
    -----
    scipy.cluster.hierarchy.ClusterWarning
        If the observations look like a square distance matrix.

    Examples
    --------
    >>> linkage([[0], [2], [7]], "complete")
    array([[0., 1., 2., 2.],
           [2., 3., 7., 3.]])
    """
    if method not in METHODS:
        raise ValueError(f"Invalid method: {method}. Choose from {', '.join(METHODS)}")
    array, index = (y, None) if type(y) is np.ndarray else (_dense(y), _input.index_of(y))
    if array.ndim == 1:
        metric = "precomputed"
    elif array.ndim != 2:
        raise ValueError(f"`y` must be 1 or 2 dimensional, not of shape {array.shape}")
    elif metric != "precomputed":
        if method in GEOMETRIC and metric != "euclidean":
            raise ValueError(
                f"`method={method}` requires the distance metric to be Euclidean, not {metric!r}"
            )
        if len(array) == array.shape[1] and _looks_like_distances(array):
            _warn_of_distances()
    if len(array) < array.ndim:
        raise ValueError(
            f"`y` of shape {array.shape} gives an empty distance matrix: "
            "linkage needs at least two observations"
        )
    space = as_space(array, metric)
    labels, ranks = (None, None) if index is None else usable_labels(index)
    tree = finite_tree(space, method, ties, labels, ranks)
    if optimal_ordering:
        distances = _points.pdist(space, None, None) if isinstance(space, tuple) else space
        return _tree.optimally_ordered(tree, distances, None).scipy_linkage(True)
    return tree.scipy_linkage(False)


def as_space(array: Array, metric: Metric) -> Array | _observations.Prepared:
    """Distances or observations as the core takes them, with SciPy's reading of `metric`."""
    if isinstance(metric, str):
        if metric == "precomputed":
            return _input.as_distances(array)
        metric = metric.lower()
        metric = _SCIPY_ALIASES.get(metric, metric)
        if metric == "dice" and array.dtype != bool and ((array != 0) & (array != 1)).any():
            # SciPy reads such values as degrees of membership. Naming weights hands the job to it.
            return _observations.prepare(array, metric, {"w": None})
    elif callable(metric):
        # Functions written for SciPy count on floats: u - v would wrap round in unsigned integers.
        array = _input.as_float64(_input.as_numbers(array))
    return _observations.prepare(array, metric, {})


def usable_labels(index: Any) -> tuple[_labels.Labels, _labels.Ranks] | tuple[None, None]:
    """A data frame's index as labels, unless it repeats or has gaps, which the originals allow."""
    try:
        return _labels.prepare(index, len(index))
    except (ValueError, TypeError):
        return None, None


def finite_tree(
    space: Array | _observations.Prepared,
    method: str,
    ties: str,
    labels: _labels.Labels | None,
    ranks: _labels.Ranks | None,
) -> _tree.Tree:
    """Cluster, and refuse the infinite distances that `ultralink.cluster` would carry."""
    try:
        # One tolerance for every dtype, because the originals work on a float64 copy.
        tree = _cluster.one(space, (method, ties, RTOL, None), ranks, None, None, True)
    except ValueError as error:
        if getattr(error, "rows", None) or not isinstance(space, tuple):
            _require_finite(space)
        raise _input.with_labels(error, labels) from None
    except MemoryError as error:
        raise MemoryError(f"{error}. {_WAYS_ROUND}") from None
    is_infinite = tree.root_height == math.inf
    if isinstance(space, tuple) and (is_infinite or method in _MAY_PASS_OVER_INFINITY):
        _require_finite(space)
    if is_infinite:
        raise ValueError("a height is beyond the range of float64: rescale the data")
    return tree


def _require_finite(space: Array | _observations.Prepared) -> None:
    """One pass, and no temporary: `argmax` stops at the first NaN. Built-in metrics need none."""
    distances = space[1] if isinstance(space, tuple) else space
    if not isinstance(distances, np.ndarray):
        return
    flat = distances if distances.ndim == 1 else distances.ravel("K")
    position = flat.argmax()
    largest = flat.item(position)
    if largest < math.inf:
        return
    pair = _pair_at(distances, int(position))
    if isinstance(space, tuple):
        pair = sorted(_points.content_order(space[0])[0][pair].tolist())
    found = "NaN" if math.isnan(largest) else "inf, which only ultralink.cluster accepts"
    raise ValueError(f"{_ONLY_FINITE}: the distance at {tuple(pair)} is {found}") from None


def _pair_at(distances: Array, position: int) -> list[int]:
    """The row and the column of the entry that has this place in memory."""
    if distances.ndim == 2:
        major, minor = divmod(position, len(distances))
        return [major, minor] if distances.flags.c_contiguous else [minor, major]
    n = math.isqrt(2 * len(distances)) + 1
    firsts = np.arange(n) * (2 * n - np.arange(n) - 1) // 2
    row = int(firsts.searchsorted(position, side="right")) - 1
    return [row, row + 1 + position - int(firsts[row])]


def _dense(y: Any) -> Array:
    if _input.is_sparse(y):
        raise ValueError(
            "linkage takes no sparse input: convert observations with toarray(), "
            "or give a graph of distances to ultralink.cluster"
        )
    return np.asarray(y) if y is None or np.isscalar(y) else as_cells(y)


def _looks_like_distances(square: Array) -> bool:
    """SciPy's test: hollow, non-negative and symmetric, to NumPy's default tolerances."""
    if square.dtype.kind not in "biuf" or len(square) < 2:
        return False
    if not 0 <= square[0, 0] <= 1e-8 or not np.allclose(square.diagonal(), 0):
        return False
    return bool(square.min() >= 0) and np.allclose(square, square.T)


def _warn_of_distances() -> None:
    try:
        from scipy.cluster.hierarchy import ClusterWarning as category
    except ModuleNotFoundError:
        category = UserWarning
    warnings.warn(
        "this square matrix looks suspiciously like an uncondensed distance matrix, but its rows "
        'are clustered as observations: pass metric="precomputed" if it holds distances',
        category,
        stacklevel=3,
    )
