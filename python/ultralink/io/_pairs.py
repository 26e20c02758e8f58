"""Distances as a list: two ids and a number on each row, in either direction or both."""

import numpy as np
import polars as pl

from .._extras import needs_extra
from ._cells import Cells, all_values, is_value, mostly_text, read_numbers
from ._dataset import Dataset, ReadOptions, shown
from ._grid import Grid, no_rows
from ._matrix import ROUNDING, similarity_advice
from ._table import Integers, Table


def has_two_id_columns(grid: Grid) -> bool:
    """Whether there are three columns: text, text from the same stock of ids, and numbers."""
    if grid.width != 3:
        return False
    rows = grid.rows[-1000:] if is_value(grid.first_row()[2]) else grid.rows[1:][-1000:]
    first, second, third = (rows.column(column) for column in range(3))
    if not len(rows) or mostly_text(third) or all_values(second):
        return False
    ids = pl.concat([first, second])
    return len(rows) == 1 or ids.n_unique() < len(ids) or mostly_text(second)


def read_pairs(grid: Grid, options: ReadOptions, notes: list[str]) -> Dataset:
    rows = grid.rows
    if grid.width < 3:
        raise rows.error(f"a list of pairs needs two ids and a distance, not {grid.width} cells", 0)
    header = options.get("header")
    if header or (header is None and not is_value(rows.cell(0, 2))):
        if len(rows) == 1:
            raise no_rows(rows)
        below = rows[1:1000]
        if header is None and any(rows.cell(0, 0) in below.column(c) for c in (0, 1)):
            raise rows.error(f"{shown(rows.cell(0, 2))} is not a number", 0, 2)
        rows = rows[1:]
    ids, first, second = _numbered_ids(rows)
    cells = Cells(rows, np.array([2]), np.ones(len(rows), np.int64))
    values = read_numbers(cells, options.get("decimal"))
    if (top := options.get("from_similarity")) is not None:
        values = top - values

    def pair(row: int) -> str:
        return f"{shown(ids[first[row]])} to {shown(ids[second[row]])}"

    slack = ROUNDING * values.max(where=np.isfinite(values), initial=0)
    own = first == second
    if np.isnan(values).any():
        row = int(np.isnan(values).argmax())
        raise cells.error(row, f"the distance from {pair(row)} is missing")
    if (values < 0).any() and values.min() < -slack:
        row = int(values.argmin())
        raise cells.error(row, f"the distance from {pair(row)} is negative: {values[row]:.12g}")
    if (nonzero := own & (values > slack)).any():
        row = int(nonzero.argmax())
        similar = top is None and values[row] >= values.max() - slack
        advice = f"; these look like similarities: {similarity_advice(values[row])}"
        cause = (
            f"the distance from {pair(row)} is {values[row]:.12g}, not 0{advice * bool(similar)}"
        )
        raise cells.error(row, cause)

    keys = np.minimum(first, second) * len(ids) + np.maximum(first, second)
    if len(ids) ** 2 <= 4 * len(keys):
        # Most pairs are there, so a slot for each costs less than a sort.
        pairs, slots = np.arange(len(ids) ** 2), keys
    else:
        pairs, slots = np.unique(keys, return_inverse=True)
    least = np.full(len(pairs), np.nan)
    np.fmin.at(least, slots, values)
    if (clashes := (values > least[slots] + slack) & ~own).any():
        repeats = np.flatnonzero(keys == keys[clashes].min())
        earlier, row = sorted(repeats[[values[repeats].argmin(), values[repeats].argmax()]])
        raise cells.error(
            row,
            f"the distance from {pair(row)} is {values[row]:.12g} here, "
            f"but {values[earlier]:.12g} at {rows.place(earlier)}",
        )
    is_given = ~np.isnan(least)
    is_given[slots[own]] = False
    first, second = np.divmod(pairs[is_given], len(ids))
    values = least[is_given]

    if options.get("sparse"):
        with needs_extra("scipy", "a sparse list of pairs"):
            from scipy.sparse import coo_array
        graph = coo_array((values, (first, second)), shape=(len(ids), len(ids)))
        return Dataset(graph, ids, "precomputed", notes=notes)
    _require_all_pairs(rows, ids, first, second)
    square = np.zeros((len(ids), len(ids)))
    square[first, second] = square[second, first] = values
    return Dataset(square, ids, "precomputed", notes=notes)


def _numbered_ids(rows: Table) -> tuple[list[str], Integers, Integers]:
    """The ids as the first column brings them and then the second, and both as positions."""
    columns = [rows.column(0), rows.column(1)]
    for column, cells in enumerate(columns):
        if (cells == "").any():
            raise rows.error("the id is blank", (cells == "").arg_true()[0], column)
    ids = pl.concat(cells.unique(maintain_order=True) for cells in columns)
    ids = ids.unique(maintain_order=True)
    first, second = (
        cells.cast(pl.Enum(ids)).to_physical().to_numpy().astype(np.int64) for cells in columns
    )
    return ids.to_list(), first, second


def _require_all_pairs(rows: Table, ids: list[str], first: Integers, second: Integers) -> None:
    absent = len(ids) * (len(ids) - 1) // 2 - len(first)
    if not absent:
        return
    i = int(np.bincount(np.concatenate([first, second]), minlength=len(ids)).argmin())
    partners = np.concatenate([[i], second[first == i], first[second == i]])
    j = int(np.setdiff1d(np.arange(len(ids)), partners)[0])
    more = f", nor do {absent - 1} other pairs" if absent > 1 else ""
    raise rows.error(
        f"read as a list of pairs, {shown(ids[i])} and {shown(ids[j])} have no distance{more}; "
        "give --sparse if absent pairs are infinitely far"
    )
