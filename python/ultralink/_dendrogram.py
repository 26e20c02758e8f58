"""The result of a clustering."""

from __future__ import annotations

import operator
import os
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

_DEFAULT_RTOL = 1e-10


class Dendrogram:
    """An immutable tree of nested clusters, with a height at each node.

    Leaves are nodes ``0..n-1``, in input order. The other nodes follow by ascending height, so
    children come before parents and the root is last. A node may have many children.

    Get one from `ultralink.cluster`, `load`, or one of the ``from_*`` constructors.
    """

    __module__ = "ultralink"

    _tree: _core.Tree
    _labels: Labels | None

    def __init__(self, *_: object, **__: object) -> None:
        raise TypeError(
            "get a Dendrogram from ultralink.cluster or from a Dendrogram.from_* method"
        )

    @classmethod
    def _wrap(cls, tree: _core.Tree, labels: Labels | None) -> Self:
        """`labels` come from `_labels.prepare`."""
        self = object.__new__(cls)
        fields = self.__dict__
        fields["_tree"], fields["_labels"] = tree, labels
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
        heights, counts, is_list = _cuts(height, n_clusters)
        numbers = self._tree.cut(heights, counts)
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

    def to_linkage(self) -> Floats:
        """A SciPy linkage matrix of shape (n − 1, 4), whose leaves stand in `leaf_order`.

        A node with many children becomes a balanced binary subtree, all at one height.
        """
        return self._tree.to_linkage()

    @classmethod
    def from_linkage(
        cls, Z: ArrayLike, *, labels: Any = None, ties: str = "merge", rtol: float = _DEFAULT_RTOL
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
        flat = np.require(rows, requirements="CA").ravel()
        return cls._wrap(_core.from_linkage(flat, ties, rtol, ranks), labels)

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
        heights, counts, children = (np.require(array, requirements="CA") for array in listing)
        tree = _core.restore(n, heights, counts, children, made)
        self.__dict__.update(_tree=tree, _labels=None if labels is None else _read_only(labels))

    def __setattr__(self, name: str, _: object = None) -> NoReturn:
        raise AttributeError(f"cannot change {name!r}: a Dendrogram is immutable")

    __delattr__ = __setattr__


def _read_only(array: NDArray[Any]) -> NDArray[Any]:
    array.flags.writeable = False
    return array


def _whole_numbers(name: str, values: Any) -> Integers:
    array = np.asarray(values)
    if array.dtype.kind not in "iu" and array.size:
        raise TypeError(f"{name} must hold integers, not values of type {array.dtype}")
    return np.require(array, np.int64, "CA")


def _cuts(height: Any, n_clusters: Any) -> tuple[list[float], list[int], bool]:
    """The heights and the counts asked for, and whether they came as a list."""
    if (height is None) == (n_clusters is None):
        raise ValueError("give exactly one of height and n_clusters")
    name, given = ("n_clusters", n_clusters) if height is None else ("height", height)
    is_list = not isinstance(given, int | float) and np.ndim(given) > 0
    entries = list(given) if is_list else [given]
    try:
        if any(isinstance(entry, str | bytes | bool | list) for entry in entries):
            raise TypeError
        if height is None:
            return [], [max(-(2**62), min(operator.index(k), 2**62)) for k in entries], is_list
        return [float(entry) for entry in entries], [], is_list
    except TypeError:
        kind = "an integer" if height is None else "a number"
        raise TypeError(f"{name} must be {kind} or a flat list of them, not {given!r}") from None
