"""Single linkage of a memory-mapped matrix, in one pass through the file and without a copy of it.

Bands of rows are converted one at a time and inserted into the spanning tree of the rows before. A
condensed matrix lists each row's *later* points, so its bands are taken from the end of the file.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from . import _input, _labels
from ._blocks import EDGE, Forest, Request
from ._core import steps as _core
from ._dendrogram import Dendrogram
from ._input import Array
from ._progress import Report, progress_bar

# A band also costs a sort of the whole tree, which this many rows repay. A power of two would make
# its columns collide in the cache ("memory-mapped matrix").
BAND_ROWS = 248
_LARGEST_EXACT_INTEGER = 2**53


class _FlawError(ValueError):
    """An entry that only a look at the whole matrix could forgive."""


def single_linkage(
    matrix: Array, request: Request, labels: Any, threads: int | None, progress: bool
) -> Dendrogram | None:
    """The tree, or None if the matrix is better read in place, or has flaws to be judged."""
    n = math.isqrt(2 * matrix.size) + 1 if matrix.ndim == 1 else math.isqrt(matrix.size)
    if (
        matrix.shape not in ((n, n), (n * (n - 1) // 2,))
        or n < 2
        or matrix.dtype.kind not in "biuf"
    ):
        return None
    is_in_place = (
        matrix.dtype in _input._READ_IN_PLACE and matrix.flags.forc and matrix.flags.aligned
    )
    available = _core.available_memory()
    if is_in_place and 2 * matrix.nbytes < available:
        return None
    _core.check(request, threads)
    labels, ranks = _labels.prepare(labels, n)
    height = max(1, min(BAND_ROWS, n // 32, available // (64 * n)))
    try:
        with progress_bar(progress) as report:
            forest = _spanning_tree(np.asarray(matrix), n, height, threads, report)
    except _FlawError as flaw:
        if is_in_place or 2 * 8 * matrix.size < available:
            return None
        error = ValueError(*flaw.args)
        error.rows = flaw.rows  # type: ignore[attr-defined]
        raise _input.with_labels(error, labels) from None
    keys = np.arange(n, dtype=np.uint32)
    return Dendrogram._wrap(_core.single_tree(forest, keys, True, ranks, request), labels)


def _spanning_tree(
    matrix: Array, n: int, height: int, threads: int | None, report: Report | None
) -> Forest:
    is_square = matrix.ndim == 2
    rows = matrix.T if is_square and matrix.strides[0] < matrix.strides[1] else matrix
    buffer, room = np.zeros((2, height, n))
    balances = np.zeros(n, dtype=np.uint64) if is_square else None
    forest = np.empty(0, dtype=np.uint64)
    for first in range(0, n, height):
        band = buffer[: n - first]
        if is_square:
            band[:] = rows[first : first + height]
        else:
            # Point p is row n − 1 − p.
            for point in reversed(range(first, first + len(band))):
                end = len(rows) - point * (point - 1) // 2
                band[point - first, :point] = rows[end - point : end][::-1]
        filled = band if is_square else band[:, : first + len(band)]
        is_wide = matrix.dtype.kind in "iu" and matrix.itemsize == 8
        if not filled.min() >= 0 or (is_wide and filled.max() >= _LARGEST_EXACT_INTEGER):
            is_sound = (filled >= 0) & (filled < _LARGEST_EXACT_INTEGER if is_wide else True)
            i, j = np.argwhere(~is_sound)[0] + [first, 0]
            i, j = (n - 1 - i, n - 1 - j) if not is_square else (i, j) if rows is matrix else (j, i)
            raise _flaw(matrix, n, i, j, "which is not a distance that float64 can hold")
        if is_square and (diagonal := np.flatnonzero(band.diagonal(first)) + first).size:
            raise _flaw(matrix, n, diagonal[0], diagonal[0], "but the diagonal must be 0")
        forest = _core.insert_band(forest, band, first, room, balances, threads)
        if report is not None:
            report("reading the matrix", first + len(band), n)
    if balances is None:
        edges = forest.view(EDGE)
        edges["low"], edges["high"] = n - 1 - edges["high"], n - 1 - edges["low"]
    elif balances.any():
        i = np.flatnonzero(balances)[0]
        j = np.argmax(matrix[i] != matrix[:, i])
        cause = f"but {matrix[j, i]} at ({j}, {i}): the matrix is not symmetric"
        raise _flaw(matrix, n, i, j, cause)
    return forest


def _flaw(matrix: Array, n: int, i: Any, j: Any, cause: str) -> _FlawError:
    entry = matrix[i, j] if matrix.ndim == 2 else matrix[i * (2 * n - i - 1) // 2 + j - i - 1]
    error = _FlawError(f"the distance at ({i}, {j}) is {entry}, {cause}")
    error.rows = sorted({int(i), int(j)})  # type: ignore[attr-defined]
    return error
