"""Where the ids and the distances of a matrix lie: square or triangular, with or without ids."""

from dataclasses import dataclass

import numpy as np

from ._cells import all_values, is_number, is_value, mostly_text, to_number
from ._dataset import ReadOptions, shown
from ._grid import Grid, check_ids, find_grid
from ._table import Integers, Table


@dataclass(frozen=True, eq=False)
class Shape:
    """Row i of `rows` is row ``first_row + i`` of the matrix, from column ``offsets[i]`` on."""

    rows: Table
    size: int
    row_ids: list[str] | None
    column_ids: list[str] | None
    offsets: Integers
    corner: str = ""
    first_row: int = 0

    @property
    def first_column(self) -> int:
        return int(self.row_ids is not None)


def slope(table: Table) -> int:
    """1 for a lower triangle, -1 for an upper one whose rows start at the left, and else 0."""
    steps = np.diff(table.filled[-12:])
    for step in (1, -1):
        tip = table.filled.min() if step == 1 else table.filled[-1]
        steady = (
            2 * np.count_nonzero(steps == step) > len(steps) or steps[-2:].tolist() == [step] * 2
        )
        if tip <= 2 and steady:
            return step
    return 0


def is_labelled_square(grid: Grid) -> bool:
    """Whether the ids of the rows are, for the most part, those of the columns."""
    if len(grid.rows) > 2 * grid.width:
        return False
    corner, *across = ["", *grid.short_header.row(0)] if grid.short_header else grid.first_row()
    down = (grid.rows if grid.short_header else grid.rows[1:]).column(0)
    if 2 * len(set(across) & set(down)) <= max(len(across), len(down)):
        return False
    if not is_number(corner) or mostly_text(down):
        return True
    # A bare symmetric matrix also repeats its first row as its first column.
    return to_number(grid.rows.cell(1, 1)) == 0 != to_number(corner) and len(down) > 1


def find_shape(table: Table, options: ReadOptions, notes: list[str]) -> Shape:
    step = slope(table)
    # Two rows of an upper triangle that are padded to one width have their cells in place.
    if step == 1 or (step and (len(table) > 3 or table.widths[-2] != table.widths[-1])):
        return _triangle(table, step, options, notes)
    grid = find_grid(table, options, notes)
    if grid.short_header and len(grid.rows) == grid.width and not _has_names(grid.rows):
        grid.short_header.note_title(1, notes)
        grid = Grid(grid.rows, grid.width, None)
    return _square(grid, options)


def row_ids(rows: Table) -> list[str]:
    ids: list[str] = rows.column(0).to_list()
    check_ids(ids, rows, lambda row: (row, 0))
    return ids


def _column_ids(header: Table, skipped: int) -> list[str]:
    ids = header.row(0)[skipped:]
    check_ids(ids, header, lambda index: (0, index + skipped))
    return ids


def _square(grid: Grid, options: ReadOptions) -> Shape:
    rows, first = grid.rows, grid.first_row()
    labelled = is_labelled_square(grid)
    has_header, has_ids = options.get("header"), options.get("ids")
    header = grid.short_header
    if has_header is None:
        words = sum(not is_value(cell) for cell in first[1:] or first)
        surplus_row = len(rows) == grid.width + 1 and to_number(rows.cell(1, 0)) == 0
        has_header = labelled or surplus_row or 2 * words >= grid.width - 1 > 0
    if has_header and not header:
        header, rows = rows[:1], rows[1:]
    if not len(rows):
        raise grid.rows.error("there is a header but no rows of distances")
    if has_ids is None:
        shifted = grid.width == len(rows) + 1 and to_number(rows.cell(0, 1)) == 0
        has_ids = labelled or bool(grid.short_header) or shifted or _has_names(rows)
    ids = row_ids(rows) if has_ids else None
    columns = _column_ids(header, int(bool(has_ids) and not grid.short_header)) if header else None
    if header and ids and columns is not None:
        _check_same_ids(rows, ids, header, columns)
    size = grid.width - bool(has_ids)
    if size != len(rows) or (columns is not None and len(columns) != size):
        raise rows.error(
            f"a distance matrix is square, but there are {len(rows)} rows of {size} values"
            + (f" under {len(columns)} ids" if columns else "")
            + "; for observations give their --metric, and for a list of pairs --layout pairs"
        )
    corner = first[0] if header and not grid.short_header else ""
    return Shape(rows, size, ids, columns, np.zeros(size, np.int64), corner)


def _has_names(rows: Table) -> bool:
    cells = rows.column(0)
    return mostly_text(cells) and not all_values(cells)


def _check_same_ids(rows: Table, ids: list[str], header: Table, columns: list[str]) -> None:
    down, across = set(ids), set(columns)
    for row, text in enumerate(ids):
        if text not in across:
            lone = next((f"; column {shown(c)} has no row" for c in columns if c not in down), "")
            raise rows.error(f"row {shown(text)} has no column in the header{lone}", row, 0)
    for text in columns:
        if text not in down:
            raise header.error(
                f"column {shown(text)} has no row: the matrix has {len(columns)} columns and "
                f"{len(ids)} rows, as if it were cut short",
                0,
                header.row(0).index(text),
            )


def _triangle(table: Table, step: int, options: ReadOptions, notes: list[str]) -> Shape:
    start = _triangle_start(table, step, options)
    rows = table[start:]
    has_ids = options.get("ids")
    if has_ids is None:
        has_ids = _triangle_has_ids(table, start, step)
    counts = rows.filled - bool(has_ids)
    if counts.min() > 1:
        raise rows.error("the triangle lacks its shortest row", int(counts.argmin()))
    ids = row_ids(rows) if has_ids else None
    diagonal = bool(counts.min()) and (ids is not None or _diagonal_is_even(rows, step, options))
    size = len(rows) + (not diagonal and ids is None)

    columns = None
    above = table.row(start - 1) if start else []
    if options.get("header") is not False and above and len(above) >= size - 1:
        if ids is not None and len(set(above) & set(ids)) * 2 >= size - 1:
            _check_same_order(table[start - 1 : start], ids, step)
            start -= 1
        elif ids is None and len(above) - size in (0, 1):
            start -= 1
            columns = _column_ids(table[start : start + 1], len(above) - size)
    table.note_title(start, notes)
    if ids is None and columns is None:
        notes.append(f"the triangle is read {'with' if diagonal else 'without'} a diagonal")
    if step == 1:
        offsets = np.zeros(len(rows), np.int64)
        return Shape(rows, size, ids, columns, offsets, first_row=size - len(rows))
    return Shape(rows, size, ids, columns, size - counts)


def _triangle_start(table: Table, step: int, options: ReadOptions) -> int:
    """The first row of the triangle; above it are only a header and a title."""
    lines_up = table.filled - step * np.arange(len(table))
    levels, frequency = np.unique(lines_up[-12:], return_counts=True)
    fits = lines_up == levels[frequency.argmax()]
    start = int(fits.argmax())
    while start < len(table) - 1 and not all(map(is_value, table.row(start)[1:2])):
        start += 1
    if step == -1 and start + 1 < len(table):
        # The header of an upper triangle can be just one cell longer than its first row.
        below = table[start + 1 :].column(0).to_list()
        start += len(below) > 1 and table.row(start)[1:] == below
    if not fits[start:].all():
        row = start + int(fits[start:].argmin())
        wanted = levels[frequency.argmax()] + step * row
        raise table.error(
            f"the row {shown(table.cell(row, 0))} has {table.filled[row]} cells, but its place "
            f"in the triangle calls for {wanted}",
            row,
        )
    for row in range(start):
        cells = table.row(row)
        if len(cells) > 1 and all(map(is_number, cells[1:])) and to_number(cells[-1]) == 0:
            raise table.error("the row does not fit the triangle below it", row)
    lone_word = step == 1 and table.filled[start] == 1 and not is_number(table.cell(start, 0))
    undecided = lone_word and options.get("skip") is None and len(table) - start > 2
    if undecided and all(to_number(table.row(r)[-1]) == 0 for r in range(start + 1, len(table))):
        raise table.error(
            f"{shown(table.cell(start, 0))} may be a title or the first sample; give --skip "
            f"{table.line_numbers[start]} if it is a title, or else --skip 0",
            start,
        )
    return start


def _triangle_has_ids(table: Table, start: int, step: int) -> bool:
    rows = table[start:]
    first = rows.column(0)
    if rows.filled.min() == 2 or _has_names(rows) or first.str.contains(r"^0[0-9]+$").any():
        return True
    if start and len(set(table.row(start - 1)) & set(first)) >= max(len(rows) - 1, 2):
        return True
    if first.n_unique() < len(rows) or not first.str.contains(r"^[0-9]+$").all():
        return False
    if start and not any(map(is_value, table.row(start - 1))) and table.filled[start - 1] > 2:
        return False
    if _diagonal_is_even(rows, step, {}):
        return False
    raise rows.error(
        "the first column of the triangle holds distinct whole numbers, which may be ids; "
        "give --ids if they are, or --no-ids if they are distances"
    )


def _diagonal_is_even(rows: Table, step: int, options: ReadOptions) -> bool:
    """Whether the long side of a triangle is its diagonal: zeros, or a similarity's top value."""
    side = {to_number(rows.row(row)[-1 if step == 1 else 0]) for row in range(min(len(rows), 200))}
    if side == {options.get("from_similarity") or 0.0}:
        return True
    others = [to_number(cell) for cell in rows.row(len(rows) - 1 if step == 1 else 0)]
    return side in ({1.0}, {100.0}) and len(rows) > 2 and sorted(others)[-2] < min(side)


def _check_same_order(header: Table, ids: list[str], step: int) -> None:
    """A triangle's columns can't be reordered. One that is empty may be left out."""
    cells = header.row(0)
    for names in (cells, cells[1:]):
        if names in (ids, ids[:-1] if step == 1 else ids[1:]):
            return
    raise header.error("the header does not list the ids of the triangle's rows in their order", 0)
