"""A stand-in for scikit-learn's `AgglomerativeClustering`. Needs the extra ``sklearn``."""

from __future__ import annotations

import heapq
import math
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from . import _input, _linkage, _observations
from ._core.points import content_order
from ._dendrogram import Dendrogram
from ._extras import needs_extra
from ._input import Array

with needs_extra("sklearn", "ultralink.sklearn"):
    from sklearn.base import BaseEstimator, ClusterMixin
    from sklearn.metrics.pairwise import haversine_distances
    from sklearn.utils.validation import check_memory, validate_data

__all__ = ["AgglomerativeClustering"]

_Metric = str | Callable[[Array], Any]
# Under single linkage, and only there, scikit-learn reads any value but 0 as True for these.
_BOOLEAN_METRICS = ("dice", "matching", "rogerstanimoto", "russellrao", "sokalsneath")


class AgglomerativeClustering(ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """scikit-learn's estimator, with ties decided by the data and not by the order of the rows.

    Parameters
    ----------
    n_clusters : int or None, default=2
        How many clusters to find. Exactly one of this and `distance_threshold` must be None.
    metric : str or callable, default="euclidean"
        Any name that `ultralink.linkage` takes, "l1", "l2", "manhattan", "haversine", or
        "precomputed" for a square distance matrix. A function gets all of `X` and returns that
        matrix. Ward, centroid and median take only "euclidean", "l2" and "precomputed".
    memory : str or joblib.Memory, optional
        Where to cache the tree, so that other cuts of it cost no new clustering.
    connectivity : None
        Connectivity constraints are not supported: `fit` refuses any other value.
    compute_full_tree : "auto" or bool, default="auto"
        The whole tree is always built. False cannot go with `distance_threshold`.
    linkage : str, default="ward"
        "ward", "complete", "average", "single", "weighted", "centroid", "median" or "hausdorff".
    distance_threshold : float, optional
        Merge only below this height. A height within 1e-10 of it, relatively, is not below it.
    compute_distances : bool, default=False
        Has no effect, since `distances_` is always set.
    ties : {"break", "merge"}, default="break"
        "break" joins one pair at a time, in canonical order, and finds exactly `n_clusters`.
        "merge" never splits a tie, so it may find fewer.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Each row's cluster, numbered as scikit-learn numbers them.
    n_clusters_ : int
        How many clusters were found.
    children_ : ndarray of shape (n_samples − 1, 2)
        Row i holds the two nodes that make node n_samples + i, the smaller first.
    distances_ : ndarray of shape (n_samples − 1,)
        The height of each of those merges, ascending.
    dendrogram_ : ultralink.Dendrogram
        The tree, for other cuts, plots and exports. A data frame's index, if distinct, labels it.
    n_leaves_, n_features_in_ : int
    n_connected_components_ : int
        Always 1.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Only if the columns of `X` are all named by strings.

    Examples
    --------
    >>> AgglomerativeClustering().fit_predict([[0], [1], [10], [12]])
    array([1, 1, 0, 0])
    """

    def __init__(
        self,
        n_clusters: int | None = 2,
        *,
        metric: _Metric = "euclidean",
        memory: Any = None,
        connectivity: Any = None,
        compute_full_tree: str | bool = "auto",
        linkage: str = "ward",
        distance_threshold: float | None = None,
        compute_distances: bool = False,
        ties: str = "break",
    ) -> None:
        self.n_clusters = n_clusters
        self.metric = metric
        self.memory = memory
        self.connectivity = connectivity
        self.compute_full_tree = compute_full_tree
        self.linkage = linkage
        self.distance_threshold = distance_threshold
        self.compute_distances = compute_distances
        self.ties = ties

    def fit(self, X: Any, y: Any = None) -> Self:
        """Cluster the rows of `X`: observations, or distances if precomputed. `y` is ignored."""
        self._check_parameters()
        index = _input.index_of(X)
        X = self._checked_data(X)
        n = len(X)
        if self.n_clusters is not None and self.n_clusters > n:
            raise ValueError(
                f"Cannot extract more clusters than samples: n_clusters={self.n_clusters}, "
                f"but there are {n} rows"
            )
        build = _build if self.memory is None else check_memory(self.memory).cache(_build)
        tree = self.dendrogram_ = build(X, self.linkage, self.metric, self.ties, index)
        rows = tree.to_linkage()
        left, right = rows[:, 0], rows[:, 1]
        self.children_ = np.empty((n - 1, 2), dtype=np.intp)
        self.children_[:, 0] = np.minimum(left, right)
        self.children_[:, 1] = np.maximum(left, right)
        self.distances_ = rows[:, 2].copy()
        self.n_leaves_, self.n_connected_components_ = n, 1
        self.n_clusters_ = self._count_clusters()
        self.labels_ = _numbered_clusters(rows, tree.leaf_order, self.n_clusters_)
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.metric == "precomputed"
        return tags

    def _count_clusters(self) -> int:
        if self.distance_threshold is not None:
            lowest_tie = float(self.distance_threshold) / (1 + _input.RTOL)
            return self.n_leaves_ - int(self.distances_.searchsorted(lowest_tie))
        if self.ties == "break" and self.n_clusters is not None:
            return int(self.n_clusters)
        return int(self.dendrogram_.cut(n_clusters=self.n_clusters).max()) + 1

    def _checked_data(self, X: Any) -> Array:
        """Values are left to the core, which reads them anyway and names the place of a bad one."""
        if isinstance(X, list | tuple):
            # scikit-learn would drop the masks of masked rows.
            _input.as_array(X)
        is_read_here = (isinstance(X, np.ndarray) and X.ndim == 2) or _input.index_of(X) is not None
        array: Array = _input.as_array(X) if is_read_here else np.empty(0)
        # scikit-learn's conversion takes longer than a small clustering, so plain tables skip it.
        if array.ndim != 2 or array.dtype.kind not in "biuf" or len(array) < 2 or not array.size:
            array = validate_data(self, X, ensure_min_samples=2, ensure_all_finite=False)
        elif isinstance(X, np.ndarray):
            self.n_features_in_ = array.shape[1]
            self.__dict__.pop("feature_names_in_", None)
        else:
            validate_data(self, X, skip_check_array=True)
        return array

    def _check_parameters(self) -> None:
        if self.connectivity is not None:
            raise ValueError(
                "ultralink does not support connectivity constraints: leave connectivity=None, "
                "or use sklearn.cluster.AgglomerativeClustering"
            )
        _check_number("n_clusters", self.n_clusters, Integral, 1)
        _check_number("distance_threshold", self.distance_threshold, Real, 0)
        _check_choice("linkage", self.linkage, _linkage.METHODS)
        _check_choice("ties", self.ties, ("break", "merge"))
        _check_choice("compute_full_tree", self.compute_full_tree, ("auto", True, False))
        _check_choice("compute_distances", self.compute_distances, (True, False))
        if not isinstance(self.metric, str) and not callable(self.metric):
            raise _invalid("metric", "a name or a function", self.metric)
        if (self.n_clusters is None) == (self.distance_threshold is None):
            raise ValueError(
                "Exactly one of n_clusters and distance_threshold must be set: "
                "pass n_clusters=None to cut at a threshold"
            )
        if self.distance_threshold is not None and not self.compute_full_tree:
            raise ValueError("compute_full_tree must be True if distance_threshold is set")
        is_euclidean = self.metric in ("euclidean", "l2", "precomputed")
        if self.linkage in _linkage.GEOMETRIC and not is_euclidean:
            raise ValueError(
                f"{self.linkage.title()} can only work with euclidean distances: metric must be "
                f"'euclidean', 'l2' or 'precomputed', not {self.metric!r}"
            )


class _InvalidParameterError(ValueError, TypeError):
    """Of both kinds, as scikit-learn's is."""


def _invalid(name: str, wanted: str, value: object) -> Exception:
    return _InvalidParameterError(f"The {name!r} parameter must be {wanted}, not {value!r}")


def _check_number(name: str, value: Any, kind: type, least: int) -> None:
    if value is not None and not (isinstance(value, kind) and least <= value < math.inf):  # type: ignore[operator]
        noun = "an integer" if kind is Integral else "a finite number"
        raise _invalid(name, f"None or {noun} of at least {least}", value)


def _check_choice(name: str, value: object, choices: tuple[object, ...]) -> None:
    if not isinstance(value, str | bool | np.bool_) or value not in choices:
        raise _invalid(name, f"one of {', '.join(map(repr, choices))}", value)


def _build(X: Array, method: str, metric: _Metric, ties: str, index: Any) -> Dendrogram:
    labels, ranks = (None, None) if index is None else _linkage.usable_labels(index)
    if metric == "haversine":
        metric = haversine_distances
    elif method == "single" and metric in _BOOLEAN_METRICS and np.isfinite(X).all():
        X = X != 0
    if callable(metric):
        distances = _input.as_array(metric(X))
        if distances.shape != (len(X), len(X)):
            raise ValueError(
                f"a metric function must return the distances between all {len(X)} rows of X, "
                f"not an array of shape {distances.shape}"
            )
        if ranks is None:
            ranks = _ranks_by_content(X)
        X, metric = distances, "precomputed"
    if metric == "precomputed" and X.shape[0] != X.shape[1]:
        raise ValueError(f"Distance matrix should be square, got matrix of shape {X.shape}")
    tree = _linkage.finite_tree(_linkage.as_space(X, metric), method, ties, labels, ranks)
    return Dendrogram._wrap(tree, labels)


def _ranks_by_content(X: Array) -> NDArray[np.uint32]:
    rows, _ = content_order(_observations.prepare(X, "euclidean", {})[0])
    return np.argsort(rows).astype(np.uint32)


def _numbered_clusters(rows: Array, leaf_order: Array, k: int) -> NDArray[np.intp]:
    """Undo the last k − 1 rows of a linkage matrix whose children stand in leaf order.

    scikit-learn numbers the clusters by where they end up in a heap of node ids. So does this, but
    a leaf goes by its place in the leaf order, not its row, so that a shuffle changes no number.
    """
    n = len(leaf_order)
    undone = rows[n - k :][::-1]
    children = undone[:, :2].astype(np.intp)
    lefts = children[:, 0]
    left_sizes = np.where(lefts < n, 1, rows[np.maximum(lefts - n, 0), 3]).astype(np.intp)
    # An entry is −(id · n + start), where start is the cluster's first place in the leaf order.
    heap = [-(2 * n - 2) * n]
    for left, right, left_size in zip(*children.T.tolist(), left_sizes.tolist(), strict=True):
        start = -heap[0] % n
        middle = start + left_size
        older = (left if left >= n else start) * n + start
        newer = (right if right >= n else middle) * n + middle
        if older > newer:
            older, newer = newer, older
        heapq.heappush(heap, -older)
        heapq.heapreplace(heap, -newer)
    starts = np.array([-entry % n for entry in heap] + [n])
    by_place = starts.argsort()
    bounds = starts[by_place]
    numbers = np.empty(n, dtype=np.intp)
    numbers[leaf_order] = by_place[:-1].repeat(bounds[1:] - bounds[:-1])
    return numbers
