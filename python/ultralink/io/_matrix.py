"""The numbers of a matrix file as a full square, with faults named by line and id.

The checks here are looser than those of `cluster`, which has the last word on rounding.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._cells import Cells, read_numbers
from ._dataset import Dataset, ReadError, ReadOptions, shown
from ._output import MATRIX_CORNER, unescape
from ._shape import Shape

Square = NDArray[np.float64]

ROUNDING = 1e-6
"""Differences below this share of the largest distance are left for `cluster` to judge."""
_TILE = 256


def read_matrix(shape: Shape, options: ReadOptions, notes: list[str]) -> Dataset:
    rows, size, skipped = shape.rows, shape.size, shape.first_column
    ids, columns = shape.row_ids or shape.column_ids, shape.column_ids or shape.row_ids
    headings = [""] * skipped + (columns or []) if not shape.offsets.any() else []
    cells = Cells(rows, np.arange(size) + skipped, rows.filled - skipped, headings, shape.row_ids)
    values = read_numbers(cells, options.get("decimal"))
    if (top := options.get("from_similarity")) is not None:
        np.subtract(top, values, out=values)
    square = _spread(values, cells, shape)
    written_at = np.arange(size)
    if ids and columns and ids != columns:
        position = {text: column for column, text in enumerate(columns)}
        written_at = np.array([position[text] for text in ids])
        square = square.take(written_at, axis=1)

    def place(i: int, j: int) -> tuple[int, int] | None:
        row = i - shape.first_row
        if not 0 <= row < len(rows) or written_at[j] < shape.offsets[row]:
            return None
        return row, int(written_at[j] - shape.offsets[row]) + skipped

    def error(i: int, j: int, cause: str) -> ReadError:
        written = [at for at in (place(i, j), place(j, i)) if at]
        with_text = [at for at in written if rows.cell(*at)] if square[i, j] < 0 else []
        return cells.error_at(*(with_text or written or [(0, 0)])[0], cause)

    _complete(square, error)
    if top is None:
        refuse_similarity(square, rows.name)
    _check(square, ids, error, top)
    if ids and shape.corner == MATRIX_CORNER:
        ids = [unescape(text) for text in ids]
    return Dataset(square, ids, "precomputed", notes=notes)


def _spread(values: Square, cells: Cells, shape: Shape) -> Square:
    if len(values) == shape.size**2:
        return values.reshape(shape.size, shape.size)
    square = np.full((shape.size, shape.size), np.nan)
    for row, offset in enumerate(shape.offsets):
        written = values[cells.starts[row] : cells.starts[row + 1]]
        square[shape.first_row + row, offset : offset + len(written)] = written
    return square


def _complete(square: Square, error: Callable[[int, int, str], ReadError]) -> None:
    """Mirror a lone triangle and fill an absent diagonal. Any other gap is an error."""
    if not np.isnan(square.min()):
        return
    if np.isnan(square.diagonal()).all():
        np.fill_diagonal(square, 0)
    gaps = np.isnan(square)
    lower = np.tri(len(square), k=-1, dtype=bool)
    for empty in (lower.T, lower):
        if gaps[empty].all() and not gaps[empty.T].all():
            gaps &= ~empty
            square[empty] = square.T[empty]
            break
    if gaps.any():
        i, j = divmod(int(gaps.argmax()), len(square))
        raise error(
            i, j, "the distance is missing; fill it in, or write inf for a pair that is far"
        )


def _tiles(size: int) -> Iterator[tuple[slice, slice]]:
    for i in range(0, size, _TILE):
        for j in range(i, size, _TILE):
            yield slice(i, i + _TILE), slice(j, j + _TILE)


def _worst_asymmetry(square: NDArray[Any]) -> tuple[float, int, int]:
    worst = 0.0, 0, 0
    for rows, columns in _tiles(len(square)):
        upper, lower = square[rows, columns], square[columns, rows].T
        if (differ := upper != lower).any():
            gaps = np.subtract(upper, lower, where=differ, out=np.zeros(upper.shape), dtype=float)
            i, j = np.unravel_index(np.abs(gaps).argmax(), gaps.shape)
            if abs(gaps[i, j]) > worst[0]:
                worst = abs(gaps[i, j]), rows.start + int(i), columns.start + int(j)
    return worst


def is_similarity(square: NDArray[Any]) -> bool:
    """Whether the array is square, with its largest value all along the diagonal."""
    if square.ndim != 2 or not 1 < square.shape[0] == square.shape[1]:
        return False
    least = float(square.diagonal().min())
    return least > 0 and least >= float(square.max()) * (1 - ROUNDING)


def similarity_advice(top: float) -> str:
    return (
        f"give --from-similarity {top:g} to convert each similarity s to the distance {top:g} - s"
    )


def refuse_similarity(square: NDArray[Any], name: str) -> None:
    if is_similarity(square):
        top = float(square.diagonal().max())
        raise ReadError(
            f"{name}: this is a similarity matrix, not distances: its diagonal, from row 1, "
            f"column 1 on, is {top:g} and not 0; {similarity_advice(top)}"
        )


def _check(
    square: Square,
    ids: list[str] | None,
    error: Callable[[int, int, str], ReadError],
    top: float | None,
) -> None:
    def pair(i: int, j: int) -> str:
        return f"{shown(ids[i])} to {shown(ids[j])}" if ids else f"item {i + 1} to item {j + 1}"

    largest = square.max()
    if np.isinf(largest):
        largest = square.max(where=np.isfinite(square), initial=0)
    slack = ROUNDING * max(largest, 0)
    converted = "" if top is None else f" (as {top:g} - s)"
    i = int(np.abs(square.diagonal()).argmax())
    if abs(square[i, i]) > slack:
        raise error(i, i, f"the distance on the diagonal is {square[i, i]:.12g}{converted}, not 0")
    i, j = divmod(int(square.argmin()), len(square))
    if square[i, j] < -slack:
        cause = f"the distance from {pair(i, j)} is negative: {square[i, j]:.12g}{converted}"
        raise error(i, j, cause)
    gap, i, j = _worst_asymmetry(square)
    if gap > slack:
        raise error(
            i,
            j,
            f"the matrix is not symmetric: from {pair(i, j)} it has {square[i, j]:.12g}, "
            f"but from {pair(j, i)} {square[j, i]:.12g}",
        )
