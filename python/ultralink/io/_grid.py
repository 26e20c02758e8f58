"""The rectangle of a table: where it starts, below any title, and how wide it is."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ._cells import is_value
from ._dataset import ReadError, ReadOptions, shown
from ._table import Table

_NAMES_IDS = re.compile(
    r"(?i:#?(?:id|ids|name|names|(?:sample|strain|isolate|file|genome|accession|subject|patient"
    r"|specimen|barcode|key|index|row)s?(?:[ _.-]?(?:id|name|names|no|nr|number))?"
    r"|unnamed: 0|.*[ _.-]id|id[ _.-][a-z]+))|.*[a-z](?:ID|Id)"
)


def names_ids(heading: str) -> bool:
    """Whether a column with this heading is, by convention, one of ids."""
    return bool(_NAMES_IDS.fullmatch(heading))


@dataclass(frozen=True, eq=False)
class Grid:
    """Rows of one width, of which the first may be a header."""

    rows: Table
    width: int
    short_header: Table | None
    """The row above, if it lacks just one cell: R writes a header with no corner."""

    def first_row(self) -> list[str]:
        cells = self.rows.row(0)
        return cells + [""] * (self.width - len(cells))


def find_grid(
    table: Table,
    options: ReadOptions,
    notes: list[str],
    holds_value: Callable[[str], bool] = is_value,
) -> Grid:
    usual = len(frequency := np.bincount(table.widths)) - 1 - int(frequency[::-1].argmax())
    width = int(table.filled[table.widths == usual].max())
    start = int(np.argmax(table.filled == width)) if options.get("skip") is None else 0

    def is_data(row: int) -> bool:
        corner, *cells = table.row(row)
        if not cells:
            return holds_value(corner)
        return any(cell and holds_value(cell) for cell in cells)

    def is_comment(row: int) -> bool:
        return bool(re.match(r"#(#| |$)", table.cell(row, 0)))

    def lacks_corner(row: int) -> bool:
        if table.widths[row] != width - 1 or is_comment(row) or options.get("header") is False:
            return False
        return not is_data(row) or set(table.row(row)) == set(table[row + 1 :].column(0))

    if options.get("skip") is not None:
        start = int(len(table) > 1 and lacks_corner(0))
        short = start == 1
    else:
        while start + 1 < len(table) and is_comment(start) and not is_data(start + 1):
            start += 1
        corner = table.cell(start, 0)
        headed = not is_data(start) or not corner or names_ids(corner)
        # Above a row of data, a row that could be data or a header is kept, to be read or refused.
        while not headed and start and not lacks_corner(start - 1) and not is_comment(start - 1):
            wordy = table.file_separator != " " and table.filled[start - 1] > max(2, width // 2)
            if not (wordy or is_data(start - 1)):
                break
            start -= 1
            headed = not is_data(start)
        short = not headed and start > 0 and lacks_corner(start - 1)
        table.note_title(start - short, notes)

    rows = table[start:]
    uneven = np.flatnonzero((rows.widths < width) | (rows.filled > width))
    if len(uneven):
        row = int(uneven[0])
        count = int(rows.widths[row] if rows.widths[row] < width else rows.filled[row])
        raise rows.error(
            f"the row {shown(rows.cell(row, 0))} has {count} cell{'s' * (count != 1)}, "
            f"but the others have {width}"
            + (f"; if it is a title, give --skip {rows.line_numbers[0]}" if row == 0 else ""),
            row,
        )
    return Grid(rows, width, table[start - 1 : start] if short else None)


def check_ids(
    ids: Sequence[str], table: Table, place: Callable[[int], tuple[int, int]], advice: str = ""
) -> None:
    """Refuse blank and repeated ids. `place` gives the row and column of the i-th."""
    if all(ids) and len(set(ids)) == len(ids):
        return
    first: dict[str, int] = {}
    for index, text in enumerate(ids):
        if not text:
            raise table.error("the id is blank", *place(index))
        if first.setdefault(text, index) != index:
            raise table.error(
                f"duplicate id {shown(text)}, first seen at {table.place(*place(first[text]))}"
                + advice,
                *place(index),
            )


def no_rows(table: Table) -> ReadError:
    return table.error("there is a header but no rows of data")
