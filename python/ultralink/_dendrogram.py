"""The result of a clustering."""

from __future__ import annotations

import math
import operator
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Any, NoReturn, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _input, _labels
from ._core import tree as _core
from ._labels import Labels

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

_assign = object.__setattr__


class Dendrogram:
    """An immutable tree of nested clusters, with a height at each node.

    Leaves are nodes ``0..n-1``, in input order. The other nodes follow by ascending height, so
    children come before parents and the root is last. A node may have many children.

    Get one from `ultralink.cluster`, `load`, or one of the ``from_*`` constructors.
    """

    __module__ = "ultralink"

    _tree: _core.Tree
    _labels: Labels | None = None

    def __init__(self, *_: object, **__: object) -> None:
        raise TypeError(
            "get a Dendrogram from ultralink.cluster or from a Dendrogram.from_* method"
        )

    @classmethod
    def _wrap(cls, tree: _core.Tree, labels: Labels | None) -> Self:
        """`labels` come from `_labels.prepare`."""
        self = object.__new__(cls)
        # Touching `__dict__` would make one, which costs as much as clustering a few points.
        _assign(self, "_tree", tree)
        if labels is not None:
            _assign(self, "_labels", labels)
        return self

    @property
    def n_leaves(self) -> int:
        """The number of rows that were clustered."""
        return self._tree.n_leaves

    @property
    def labels(self) -> Labels | None:
        """One label per leaf, in input order, or None."""
        return self._labels

    @property
    def method(self) -> str | None:
        """The linkage, or None for an imported tree."""
        return self._tree.method

    @property
    def ties(self) -> str:
        """The tie policy: "merge" or "break"."""
        return self._tree.ties

    @property
    def rtol(self) -> float:
        """The relative difference within which two heights tie."""
        return self._tree.rtol

    @property
    def max_height(self) -> float | None:
        """The height up to which the tree was built, or None for all of it."""
        return self._tree.max_height

    @cached_property
    def parents(self) -> Integers:
        """Each node's parent. The root is its own."""
        return _read_only(self._tree.parents())

    @cached_property
    def heights(self) -> Floats:
        """Each node's height: 0 for a leaf, and infinity where disconnected parts join."""
        return _read_only(self._tree.heights())

    @cached_property
    def sizes(self) -> Integers:
        """The number of leaves below each node."""
        return _read_only(self._tree.sizes())

    @cached_property
    def leaf_order(self) -> Integers:
        """The leaves from left to right. Every cluster is one run of them."""
        return _read_only(self._tree.leaf_order())

    def children(self, node: int) -> Integers:
        """The children of a node, from left to right."""
        return self._tree.children(node)

    def leaves(self, node: int) -> Integers:
        """The leaves below a node, from left to right."""
        return self._tree.leaves(node)

    def cut(
        self, height: ArrayLike | None = None, *, n_clusters: ArrayLike | None = None
    ) -> Integers:
        """Give each row a cluster number. Clusters are numbered from 0 along `leaf_order`.

        Parameters
        ----------
        height : float or list of float
            Merges at this height, or within `rtol` of it, count. It cannot exceed `max_height`.
        n_clusters : int or list of int
            Take the finest level with at most this many clusters. That may be fewer: a tie is never
            split, except in a tree made with ``ties="break"``.

        Returns
        -------
        ndarray of shape (n,), or (n, k) for a list of k entries
        """
        cuts, is_list = _cuts(height, n_clusters)
        numbers = self._tree.cut(cuts)
        return numbers.reshape(-1, self.n_leaves).T if is_list else numbers

    def cophenetic(self, i: ArrayLike | None = None, j: ArrayLike | None = None) -> Floats:
        """The heights at which pairs of leaves meet.

        With no arguments this is the whole ultrametric, condensed in SciPy's order. Given row
        numbers `i` and `j`, which broadcast together, it answers just those pairs.
        """
        if i is None and j is None:
            return self._tree.cophenetic()
        if i is None or j is None:
            raise TypeError("give both i and j, or neither")
        first, second = _whole_numbers("i", i), _whole_numbers("j", j)
        if first.shape != second.shape:
            first, second = (side.copy() for side in np.broadcast_arrays(first, second))
        return self._tree.cophenetic_pairs(first.ravel(), second.ravel()).reshape(first.shape)[()]

    def medoids(
        self,
        data: Any,
        metric: Any = None,
        *,
        height: float | None = None,
        n_clusters: int | None = None,
        threads: int | None = None,
        **metric_options: Any,
    ) -> Integers:
        """The row of each cluster whose distances to the other members have the least sum.

        Sums within `rtol` tie, and the first such member in `leaf_order` is taken. Only pairs
        inside a cluster are measured, and no matrix is built.

        Parameters
        ----------
        data, metric, threads, **metric_options
            As in `ultralink.cluster`, with the rows in the same order.
        height, n_clusters
            One cut, as in `cut`.

        Returns
        -------
        ndarray with one row number per cluster number
        """
        cuts, is_list = _cuts(height, n_clusters)
        if is_list:
            raise TypeError("medoids takes one cut, not a list of them")
        with self._naming_rows_of(data, metric):
            if _is_precomputed(data, metric, metric_options):
                distances = _input.as_distances(data)
                return _core.medoids(self._tree, distances, cuts[0], threads)
            from . import _observations

            points = _observations.prepare(data, metric, metric_options)
            return _core.medoids(self._tree, points, cuts[0], threads)

    def with_optimal_leaf_order(
        self, data: Any, metric: Any = None, *, threads: int | None = None, **metric_options: Any
    ) -> Self:
        """An equal tree whose `leaf_order` has the least summed distance between neighbours.

        Nodes keep their numbers; cluster numbers, exports and plots follow the new order. The
        time is at most cubic, and the memory 16·n² bytes.

        The order is the best of all if each node has at most 3 children, or k ≤ 10 children and at
        most 2^(12 − k/2) leaves. The children of a wider node are first nested by single linkage,
        and the order is the best that this nesting allows.

        Parameters
        ----------
        data, metric, threads, **metric_options
            As in `ultralink.cluster`, with the rows in the same order.
        """
        with self._naming_rows_of(data, metric):
            if not _is_precomputed(data, metric, metric_options):
                from ._pdist import pdist

                data = pdist(data, metric, threads=threads, **metric_options)
            tree = _core.optimally_ordered(self._tree, _input.as_distances(data), threads)
        return self._wrap(tree, self._labels)

    @contextmanager
    def _naming_rows_of(self, data: Any, metric: object) -> Iterator[None]:
        """Refuse a data frame that was shuffled since, and add labels to errors about rows."""
        index = _input.index_of(data, metric)
        if index is not None and self._labels is not None:
            places = _labels.match(self._labels, _labels.as_array(index))
            if places is not None and (places != np.arange(len(places))).any():
                raise ValueError(
                    "the data's rows are not in the tree's order: use data.loc[tree.labels]"
                )
        try:
            yield
        except ValueError as error:
            raise _input.with_labels(error, self._labels) from None

    def plot(
        self,
        ax: Axes | None = None,
        *,
        height: float | None = None,
        n_clusters: int | None = None,
        max_leaves: int | None = None,
        orientation: str = "top",
        show_labels: bool | None = None,
    ) -> Axes:
        """Draw the tree with matplotlib, and return the axes.

        Parameters
        ----------
        ax : Axes, optional
            By default a new figure is made.
        height, n_clusters : optional
            Colour the clusters of this cut.
        max_leaves : int, optional
            Show the highest merges until there are this many tips; what lies below is drawn as
            wedges with their sizes. By default up to 1,000 leaves are all shown, and else 48 tips.
        orientation : {"top", "bottom", "left", "right"}
            Where the root is.
        show_labels : bool, optional
            By default the tips are labelled if the labels would be legible.
        """
        from .plot import dendrogram

        return dendrogram(
            self,
            ax,
            height=height,
            n_clusters=n_clusters,
            max_leaves=max_leaves,
            orientation=orientation,
            show_labels=show_labels,
        )

    def to_linkage(self) -> Floats:
        """A SciPy linkage matrix of shape (n − 1, 4), whose leaves stand in `leaf_order`.

        A node with many children becomes a balanced binary subtree, all at one height.
        """
        return self._tree.to_linkage()

    @classmethod
    def from_linkage(
        cls, Z: ArrayLike, *, labels: Any = None, ties: str = "merge", rtol: float = _input.RTOL
    ) -> Self:
        """Check and import a SciPy linkage matrix.

        Heights are kept exactly, save that a merge below one of its children is raised to it.

        Parameters
        ----------
        Z : array_like of shape (n − 1, 4)
        labels : sequence, optional
            One distinct label per leaf.
        ties : {"merge", "break"}
            Whether nested merges of equal height become one node, or the tree stays binary.
        rtol : float
            The tolerance of later cuts.
        """
        rows = _input.as_float64(_input.as_numbers(Z))
        if rows.ndim != 2 or rows.shape[1] != 4:
            raise ValueError(f"a linkage matrix has the shape (n − 1, 4), not {rows.shape}")
        labels, ranks = _labels.prepare(labels, len(rows) + 1)
        flat = _packed(rows).ravel()
        return cls._wrap(_core.from_linkage(flat, ties, rtol, ranks), labels)

    @classmethod
    def from_ultrametric(cls, u: Any, *, labels: Any = None, rtol: float | None = None) -> Self:
        """The tree of an ultrametric. For any other matrix, the error names a triple at fault.

        Parameters
        ----------
        u : array_like
            A square matrix or a condensed vector. A pandas index becomes the labels.
        labels : sequence, optional
        rtol : float, optional
            How far, relatively, an entry may exceed the ultrametric below it: by default 1e-10, or
            1e-6 for float32. An exact ultrametric keeps all its heights.
        """
        distances = _input.as_distances(u)
        n = math.isqrt(2 * len(distances)) + 1 if distances.ndim == 1 else len(distances)
        labels, ranks = _labels.prepare(_input.index_of(u) if labels is None else labels, n)
        if rtol is None:
            rtol = _input.default_rtol(distances.dtype)
        try:
            return cls._wrap(_core.from_ultrametric(distances, rtol, ranks), labels)
        except ValueError as error:
            raise _input.with_labels(error, labels) from None

    def to_newick(self, *, half_heights: bool = False) -> str:
        """Newick text. Leaves go by ``str(label)``, or by row number if there are no labels.

        Parameters
        ----------
        half_heights : bool
            By default the path from a node down to a leaf adds up to the node's height. With this
            it adds up to half, so the path between two leaves is their cophenetic distance.
        """
        names = None if self._labels is None else _labels.as_text(self._labels)
        return self._tree.to_newick(names, bool(half_heights))

    @classmethod
    def from_newick(cls, text: str, *, half_heights: bool = False, tolerance: float = 1e-4) -> Self:
        """Read one rooted, ultrametric tree with branch lengths. Errors give the position.

        Labels are strings. Leaves are numbered as they appear, unless they are named 0 to n − 1.

        Parameters
        ----------
        text : str
        half_heights : bool
            As in `to_newick`.
        tolerance : float
            By what share of the longest the paths from root to leaf may differ, as they do when
            lengths were rounded. A node's height is then its longest path.
        """
        if not isinstance(text, str):
            raise TypeError(f"expected Newick text as a str, not {type(text).__name__}")
        if not 0 <= tolerance <= 1:
            raise ValueError(f"tolerance must be from 0 to 1, not {tolerance}")
        tree, names = _core.from_newick(text, bool(half_heights), tolerance)
        return cls._wrap(tree, None if names is None else _labels.as_array(names))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the tree, its labels and how it was made, atomically and without pickle."""
        from . import _storage

        _storage.save(path, self._tree, self._labels)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read what `save` wrote. A damaged file raises `ValueError`; no file can run code."""
        from . import _storage

        return cls._wrap(*_storage.load(path))

    def __eq__(self, other: object) -> bool:
        """Same leaves and same ultrametric. A leaf goes by its label, or else by its row number."""
        if not isinstance(other, Dendrogram):
            return NotImplemented
        n = self.n_leaves
        if n != other.n_leaves or self._tree.root_height != other._tree.root_height:
            return False
        if self._labels is None and other._labels is None:
            return self._tree.has_ultrametric_of(other._tree, None)
        first, second = self._labels, other._labels
        partners = None if first is None or second is None else _labels.match(first, second)
        if partners is None:
            partners = _labels.match(_labels.identities(first, n), _labels.identities(second, n))
        if partners is None:
            return False
        return self._tree.has_ultrametric_of(other._tree, partners.astype(np.uint32))

    def __hash__(self) -> int:
        return hash((self.n_leaves, self._tree.root_height))

    def __repr__(self) -> str:
        tree = self._tree
        n, merges = tree.n_leaves, tree.n_nodes - tree.n_leaves
        parts = [
            f"{n:,} {'' if self._labels is None else 'labelled '}{'leaf' if n == 1 else 'leaves'}",
            f"{merges:,} {'merge' if merges == 1 else 'merges'}",
            f"height {tree.root_height:.6g}",
            "imported" if tree.method is None else f"method={tree.method!r}",
            f"ties={tree.ties!r}",
        ]
        if tree.max_height is not None:
            parts.append(f"max_height={tree.max_height:.6g}")
        return f"<Dendrogram: {', '.join(parts)}>"

    def __getstate__(self) -> tuple[Any, ...]:
        tree = self._tree
        made = tree.method, tree.ties, tree.rtol, tree.max_height, tree.sparse
        return tree.n_leaves, tree.listing(), made, self._labels

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        n, listing, made, labels = state
        heights, counts, children = map(_packed, listing)
        tree = _core.restore(n, heights, counts, children, made)
        self.__dict__.update(_tree=tree, _labels=None if labels is None else _read_only(labels))

    def __setattr__(self, name: str, _: object = None) -> NoReturn:
        raise AttributeError(f"cannot change {name!r}: a Dendrogram is immutable")

    __delattr__ = __setattr__


def _read_only(array: NDArray[Any]) -> NDArray[Any]:
    array.flags.writeable = False
    return array


def _packed(array: NDArray[Any]) -> NDArray[Any]:
    """The array as Rust can read it, copied only if need be."""
    return array if array.flags.c_contiguous and array.flags.aligned else array.copy()


def _is_precomputed(data: Any, metric: Any, options: dict[str, Any]) -> bool:
    if not (isinstance(metric, str) and metric == "precomputed"):
        return False
    if options:
        raise TypeError(f"precomputed distances take no option {next(iter(options))!r}")
    if _input.is_sparse(data):
        raise TypeError("this needs all the distances: pass a dense matrix or the observations")
    return True


def _whole_numbers(name: str, values: Any) -> Integers:
    array = np.asarray(values)
    if array.dtype.kind not in "iu" and array.size:
        raise TypeError(f"{name} must hold integers, not values of type {array.dtype}")
    return _packed(array.astype(np.int64, copy=False))


def _cuts(height: Any, n_clusters: Any) -> tuple[list[float | int], bool]:
    """The heights asked for, as floats, or the counts, as ints; and whether they came as a list."""
    if (height is None) == (n_clusters is None):
        raise ValueError("give exactly one of height and n_clusters")
    name, given = ("n_clusters", n_clusters) if height is None else ("height", height)
    is_list = not isinstance(given, int | float) and np.ndim(given) > 0
    entries = list(given) if is_list else [given]
    try:
        if any(isinstance(entry, str | bytes | bool | list) for entry in entries):
            raise TypeError
        if height is None:
            return [max(-(2**62), min(operator.index(k), 2**62)) for k in entries], is_list
        return [float(entry) for entry in entries], is_list
    except TypeError:
        kind = "an integer" if height is None else "a number"
        raise TypeError(f"{name} must be {kind} or a flat list of them, not {given!r}") from None
