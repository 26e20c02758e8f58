"""One clustering, spread over a cluster in blocks of rows.

Every pair of blocks meets twice: to count the rows that come before each row, which gives the keys,
and to find its spanning forest. Forests are reduced in a tree. For single linkage the last one is
the answer. For other methods it gives the components, whose rows are gathered and clustered in
batches.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import partial
from itertools import combinations
from typing import Any

import dask.array
import numpy as np

from .. import _blocks, _cluster, _input, _labels, _observations
from .._blocks import Keys
from .._core import steps as _core
from .._dendrogram import Dendrogram
from .._observations import MetricLike
from ._session import Session, reduced, task
from ._tasks import Work, aligned, kept, taken, total

_BLOCK_BYTES = 128 << 20
# Each block is prepared once for every other, so the fewest blocks are best that give each slot
# this many pairs, and leave at most this share of the slots' time idle ("Dask, two workers").
_PAIRS_PER_SLOT = 3
_IDLE_SHARE = 0.05
# A task holds four tiles of a matrix and their copy.
_MATRIX_BLOCK_ROWS = 2048


def cluster(
    data: Any,
    method: str = "single",
    metric: MetricLike = None,
    *,
    ties: str = "merge",
    labels: Any = None,
    rtol: float | None = None,
    max_height: float | None = None,
    client: Any = None,
    block_rows: int | None = None,
    threads: int | None = 1,
    progress: bool = False,
    **metric_options: Any,
) -> Dendrogram:
    """`ultralink.cluster` on a Dask cluster, with the same tree, bit for bit.

    Parameters
    ----------
    data : array, Dask array, data frame or sparse array
        Observations of shape (n, d). With ``metric="precomputed"``, a square Dask array is read in
        tiles, and needs ``ties="merge"``; any other distances are clustered in this process, since
        sending them would take longer than reading them.
    method : str
        "single", or with `max_height` also "complete", "average", "weighted" or "hausdorff".
    metric, ties, labels, rtol, max_height, **metric_options
        As for `ultralink.cluster`.
    client : distributed.Client, optional
        By default, the current one.
    block_rows : int, optional
        The rows in a block, of which a task holds two. By default a block takes at most 128 MB, and
        there are enough to keep every worker busy. The chunks of a Dask array do not matter.
    threads : int, optional
        Threads for each task. Dask already runs a task on each thread of a worker.
    progress : bool
        Show Dask's progress bar.
    """
    session = Session(client, progress)
    is_lazy, is_matrix = isinstance(data, dask.array.Array), metric == "precomputed"
    default_rtol = _input.default_rtol(data.dtype) if is_lazy and is_matrix else _input.RTOL
    request = (method, ties, default_rtol if rtol is None else rtol, max_height)
    _core.check(request, threads)
    if method != "single" and max_height in (None, math.inf):
        advice = (
            "use ultralink.cluster"
            if method in ("ward", "centroid", "median")
            else "give max_height"
        )
        raise ValueError(
            f"a whole tree can be spread only for single linkage: for {method}, {advice}"
        )
    if block_rows is not None and not (isinstance(block_rows, int | np.integer) and block_rows > 0):
        raise ValueError(f"block_rows must be a whole number above 0, not {block_rows!r}")
    if is_matrix and not is_lazy:
        options = {"ties": ties, "labels": labels, "rtol": rtol, "max_height": max_height}
        return _cluster.cluster(data, method, metric, **options, **metric_options)

    labels = _input.index_of(data, metric) if labels is None else labels
    if is_lazy:
        data = _checked(session, data, metric, ties, metric_options)
    else:
        data = _blocks.as_rows(data, metric, metric_options)
    labels, ranks = _labels.prepare(labels, data.shape[0])
    work = Work(data.shape[0], metric, metric_options, request, threads)
    size = int(block_rows or _block_rows(data, is_matrix, session.slots()))
    source = (_Tiles if is_matrix else _Blocks)(session, work, data, size)
    try:
        keys, forests = source.forests()
        forest = aligned(*session.run([task(work.reduce, reduced(work.reduce, forests))]))
        if method == "single":
            return Dendrogram._wrap(
                _core.single_tree(forest, keys, is_matrix, ranks, request), labels
            )
        tasks = []
        all_members, all_sizes = _core.components(forest, keys)
        for members, sizes in _batches(all_members, all_sizes, size):
            rows = np.sort(members)
            components = (np.searchsorted(rows, members).astype(np.uint32), sizes)
            own_ranks = None if ranks is None else ranks[rows]
            piece = partial(work.piece, rows, keys[rows], own_ranks, components)
            tasks.append(task(piece, *source.parts(rows)))
        pieces: list[Any] = [tuple(map(aligned, piece)) for piece in session.run(tasks)]
        return Dendrogram._wrap(_core.assemble(pieces, keys, is_matrix, ranks, request), labels)
    except ValueError as error:
        raise _input.with_labels(error, labels) from None
    except MemoryError as error:
        raise MemoryError(f"{error}. A lower max_height takes less memory") from None


def _checked(
    session: Session, data: Any, metric: MetricLike, ties: str, options: dict[str, Any]
) -> Any:
    """A Dask array of known shape, refused for whatever its shape and type alone would be."""
    if np.isnan(data.shape).any():
        with session.client.as_current():
            data = data.copy().compute_chunk_sizes()
    if data.dtype.kind == "O":
        raise TypeError("a Dask array must hold numbers or strings, not objects: use astype")
    if metric == "precomputed":
        if options:
            raise TypeError(f"precomputed distances take no option {next(iter(options))!r}")
        if data.ndim != 2 or data.shape[0] != data.shape[1] or not data.size:
            raise ValueError(f"distances in a Dask array must be square, not of shape {data.shape}")
        if ties != "merge":
            raise ValueError('ranking the points of a matrix takes all of it: use ties="merge"')
        return data
    if metric is None and data.ndim == 2 and data.shape[0] == data.shape[1] > 1:
        diagonal, largest = session.run([abs(dask.array.diagonal(data)).max(), data.max()])
        _observations._refuse_distances(np.array([[diagonal, largest], [0, 0]], dtype=data.dtype))
    # A stand-in of the same type and number of axes meets the same refusals.
    stand_in = np.ones([min(length, 1) for length in data.shape], dtype=data.dtype)
    _blocks.as_rows(stand_in, metric, options)
    return data if data.ndim == 2 else data[:, np.newaxis]


def _block_rows(data: Any, is_matrix: bool, slots: int) -> int:
    n: int = data.shape[0]
    size = 12 * data.nnz if _input.is_sparse(data) else data.nbytes
    fewest = n / _MATRIX_BLOCK_ROWS if is_matrix else size / _BLOCK_BYTES
    blocks = math.ceil(fewest)
    while (pairs := math.comb(blocks, 2)) < max(
        _PAIRS_PER_SLOT * slots, -pairs % slots / _IDLE_SHARE
    ):
        blocks += 1
    return math.ceil(n / blocks)


def _batches(rows: Keys, sizes: Keys, most: int) -> Iterator[tuple[Keys, Keys]]:
    """Runs of components with up to `most` rows together, or one that is larger."""
    ends = np.cumsum(sizes, dtype=np.int64)
    first = 0
    while first < len(sizes):
        start = ends[first] - sizes[first]
        last = max(first + 1, int(np.searchsorted(ends, start + most, side="right")))
        yield rows[start : ends[last - 1]], sizes[first:last]
        first = last


class _Blocks:
    """Observations, kept on the workers in blocks."""

    def __init__(self, session: Session, work: Work, data: Any, size: int) -> None:
        self.session, self.work, self.firsts = session, work, range(0, work.n, size)
        if isinstance(data, dask.array.Array):
            self.blocks = session.start(data.rechunk((size, -1)).to_delayed().ravel())  # type: ignore[no-untyped-call]
        else:
            self.blocks = session.start([task(kept, data[at : at + size]) for at in self.firsts])

    def forests(self) -> tuple[Keys, list[Any]]:
        """All the keys, and a task for the forest of each block and each pair of blocks."""
        work, firsts, blocks = self.work, self.firsts, self.blocks
        pairs = list(combinations(range(len(blocks)), 2))
        own = [task(work.own_keys, *block) for block in zip(firsts, blocks, strict=True)]
        counts = [[count] for count in own]
        for a, b in pairs:
            crossed = task(work.cross_keys, blocks[a], own[a], blocks[b], own[b])
            counts[a].append(crossed[0])
            counts[b].append(crossed[1])
        keys = self.session.start([reduced(total, parts) for parts in counts])
        all_keys = np.concatenate(self.session.client.gather(keys))

        forests = [
            task(work.own_forest, *block) for block in zip(firsts, blocks, keys, strict=True)
        ]
        for a, b in pairs:
            known = blocks[a], keys[a], forests[a]
            forests.append(
                task(work.cross_forest, (firsts[a], firsts[b]), *known, blocks[b], keys[b])
            )
        return all_keys, forests

    def parts(self, rows: Keys) -> list[Any]:
        """Tasks that fetch some ascending rows from their blocks."""
        shares = np.split(rows, np.searchsorted(rows, self.firsts[1:]))
        return [
            task(taken, block, share - first)
            for first, block, share in zip(self.firsts, self.blocks, shares, strict=True)
            if len(share)
        ]


class _Tiles:
    """A square Dask array of distances, read where it is needed."""

    def __init__(self, session: Session, work: Work, data: Any, size: int) -> None:
        self.work, self.size, self.matrix = work, size, data.rechunk(size)

    def forests(self) -> tuple[Keys, list[Any]]:
        keys = np.arange(self.work.n, dtype=np.uint32)
        tiles, rows = self.matrix.to_delayed(), np.split(keys, keys[self.size :: self.size])
        forests = []
        for blocks in combinations(range(len(rows)), min(2, len(rows))):
            square = [[tiles[a, b] for b in blocks] for a in blocks]
            own = np.concatenate([rows[block] for block in blocks])
            forests.append(task(self.work.matrix_forest, own, square))
        return keys, forests

    def parts(self, rows: Keys) -> list[Any]:
        return [self.matrix[rows][:, rows]]
