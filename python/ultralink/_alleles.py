"""Tables of ids, such as allele profiles: any 64-bit integers, or strings."""

from typing import Any

import numpy as np

from . import _input
from ._input import Array

_MISSING_CALLS = ("0", "")
_EXACT_INTEGERS = 2.0**53


def as_cells(data: Any) -> Array:
    """An array in which every cell has kept its value.

    NumPy and data frames find one type for all cells, which can round a large integer. Such tables
    come back as objects.
    """
    array = _input.as_array(data)
    if isinstance(data, np.ndarray) or not array.size:
        return array
    if array.dtype != np.float64 or not max(array.max(), -array.min()) >= _EXACT_INTEGERS:
        return array
    if _input.index_of(data) is not None:
        return np.asarray(data.astype(object))
    # Polars, then Arrow.
    columns = getattr(data, "iter_columns", None) or getattr(data, "itercolumns", None)
    if columns is None:
        return np.array(data, dtype=object)
    return np.array([np.asarray(column).tolist() for column in columns()], dtype=object).T


def as_ids(data: Any, metric: str) -> Array:
    """Numbers that are equal where the ids are, and ordered as they are within each column.

    Under "alleles" they are 0 exactly at the missing calls.
    """
    array = as_cells(data)
    if array.dtype.kind not in "OSUT":
        return _input.as_numbers(array)
    if array.ndim != 2:
        return array
    if isinstance(data, list | tuple):
        # NumPy would turn NaN beside text into the text "nan".
        array = np.array(data, dtype=object)
    codes = np.empty(array.shape, dtype=np.int32)
    for k, column in enumerate(array.T):
        cells = column.tolist()
        code_of = _codes(cells, k, metric)
        codes[:, k] = np.fromiter(map(code_of.__getitem__, cells), np.int32, len(cells))
    return codes


def _codes(cells: list[Any], column: int, metric: str) -> dict[Any, int]:
    """Each distinct cell's place in ascending order, counted from that of 0."""
    try:
        ids = {cell: _id(cell, metric) for cell in set(cells)}
    except TypeError:
        row = next(row for row, cell in enumerate(cells) if not _is_id(cell, metric))
        error = ValueError(
            f"row {row}, column {column} holds {cells[row]!r}, which is not an id"
            + (": write 0 for a missing call" if metric == "alleles" else "")
        )
        error.rows = [row]  # type: ignore[attr-defined]
        raise error from None
    zero: Any = 0
    # In a column with any text, the number 7 and the text "7" are one id.
    if any(isinstance(value, str) for value in ids.values()):
        zero = "0"
        ids = {cell: str(value) for cell, value in ids.items()}
    ordered = sorted({zero, *ids.values()})
    place = {value: k for k, value in enumerate(ordered, -ordered.index(zero))}
    return {cell: place[value] for cell, value in ids.items()}


def _id(cell: Any, metric: str) -> str | int | float:
    if isinstance(cell, bytes):
        cell = cell.decode("latin-1")
    if isinstance(cell, str):
        return "0" if metric == "alleles" and cell in _MISSING_CALLS else cell
    if isinstance(cell, int | np.integer | np.bool_):
        return int(cell)
    if isinstance(cell, float | np.floating):
        if float(cell).is_integer():
            return int(cell)
        if metric != "alleles" and np.isfinite(cell):
            return float(cell)
    raise TypeError


def _is_id(cell: Any, metric: str) -> bool:
    try:
        _id(cell, metric)
    except TypeError:
        return False
    return True
