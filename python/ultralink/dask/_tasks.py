"""What the workers do. No task sees more than two blocks of rows, or one large component."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from .. import _blocks, _input
from .._blocks import Forest, Keys, Request
from .._core import steps as _core
from .._input import Array
from .._observations import MetricLike


class Work:
    """One call's settings. A block comes with the number of its first row."""

    def __init__(
        self,
        n: int,
        metric: MetricLike,
        options: Mapping[str, Any],
        request: Request,
        threads: int | None,
    ) -> None:
        self.n, self.metric, self.options = n, metric, options
        self.request, self.threads = request, threads

    def own_keys(self, first: int, block: Any) -> Keys:
        """How many rows of a block come before each of its rows."""
        with _blocks.rows_numbered(range(first, self.n)):
            return _blocks.keys_of(block, self.metric, self.options, self.threads)

    def cross_keys(self, a: Any, own_a: Keys, b: Any, own_b: Keys) -> tuple[Keys, Keys]:
        """How many rows of the other block come before each row of two blocks."""
        keys = _blocks.keys_of(stacked(a, b), self.metric, self.options, self.threads)
        return keys[: len(own_a)] - own_a, keys[len(own_a) :] - own_b

    def own_forest(self, first: int, block: Any, keys: Keys) -> Forest:
        return self.forest(range(first, self.n), block, keys, None)

    def cross_forest(
        self, firsts: tuple[int, int], a: Any, keys_a: Keys, known: Forest, b: Any, keys_b: Keys
    ) -> Forest:
        """The forest of the pairs across two blocks and of `known`, the first block's own."""
        rows = np.r_[firsts[0] : firsts[0] + len(keys_a), firsts[1] : firsts[1] + len(keys_b)]
        keys = np.concatenate([keys_a, keys_b])
        return self.forest(rows, stacked(a, b), keys, (len(keys_a), known))

    def matrix_forest(self, rows: Keys, tiles: list[list[Array]]) -> Forest:
        """The forest of the square matrix of some rows, which is given in tiles."""
        return self.forest(rows, np.block(tiles), rows, None)

    def forest(
        self, rows: Array | range, data: Any, keys: Keys, known: tuple[int, Forest] | None
    ) -> Forest:
        with _blocks.rows_numbered(rows):
            space = _blocks.space_of(data, self.metric, self.options)
            known = known and (known[0], aligned(known[1]))
            return _core.forest(space, aligned(keys), known, self.request, self.threads, None)

    def reduce(self, *forests: Forest) -> Forest:
        return _core.reduce(list(map(aligned, forests)), self.n, self.request, self.threads)

    def piece(
        self, rows: Keys, keys: Keys, ranks: Keys | None, components: tuple[Keys, Keys], *parts: Any
    ) -> tuple[Keys, Array, Keys]:
        """The merges within some components. `parts` hold their `rows`, in ascending order."""
        with _blocks.rows_numbered(rows):
            space = _blocks.space_of(stacked(*parts), self.metric, self.options)
            ranks = None if ranks is None else aligned(ranks)
            listed = aligned(components[0]), aligned(components[1])
            return *_core.piece(
                space, aligned(keys), ranks, listed, self.request, self.threads
            ), rows


def aligned(array: Array) -> Array:
    """An array that came over the network may lie at any address."""
    return np.require(array, requirements=["C", "A"])


def stacked(*blocks: Any) -> Any:
    if len(blocks) == 1:
        return blocks[0]
    if _input.is_sparse(blocks[0]):
        from scipy.sparse import vstack

        return vstack(blocks, format="csr")
    return np.concatenate(blocks)


def total(*counts: Keys) -> Keys:
    return sum(counts[1:], counts[0])


def kept(block: Any) -> Any:
    """Puts a block on a worker."""
    return block


def taken(block: Any, rows: Array) -> Any:
    return block[rows]
