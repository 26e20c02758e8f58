"""Tables with a row per sample: which row is the header, which column the ids, which features.

Each guess that could be wrong either leaves a note or is an error that names the flag to give.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl

from ._cells import LIKE_A_NUMBER, Cells, all_values, is_number, is_value, mostly_text, read_numbers
from ._dataset import Dataset, ReadOptions, shown
from ._grid import Grid, check_ids, find_grid, names_ids, no_rows
from ._table import Table

_INTEGER = r"^[0-9]+$"
_SUMMARIES = ("total", "totals", "grand total", "sum", "mean")
_COORDINATES = r"(?i)^(?:[xyzt]|(?:[xvf]|pc|dim|col|feature)[ _.]?\d+)$"


@dataclass(frozen=True, eq=False)
class Body:
    """The rows below the header. `headings` is empty if there is none."""

    rows: Table
    width: int
    headings: list[str]

    def find(self, heading: str, flag: str) -> int:
        if heading not in self.headings:
            cause = "no column has that name" if self.headings else "the table has no header"
            raise self.rows.error(f"{flag} {shown(heading)}: {cause}")
        return self.headings.index(heading)

    def cells(self, id_column: int | None, ignored: set[int], options: ReadOptions) -> Cells:
        """All but the ignored columns, with the checked ids."""
        ids = None
        if id_column is not None:
            ids = self.rows.column(id_column).to_list()
            guessed = options.get("ids") is None
            advice = "; if this is not the column of ids, see --id-column and --no-ids"
            check_ids(ids, self.rows, lambda row: (row, id_column), advice if guessed else "")
            if guessed and ids[-1].lower() in _SUMMARIES:
                raise self.rows.error(
                    f"the last row, {shown(ids[-1])}, looks like a summary; remove it, or "
                    "give --ids to cluster it as a sample",
                    len(ids) - 1,
                )
        columns = np.array([c for c in range(self.width) if c != id_column and c not in ignored])
        if not len(columns):
            raise self.rows.error(
                f"there is no column of values, only ids such as {shown(self.rows.cell(0, 0))}; "
                "if the cells were not told apart, give --separator"
            )
        counts = np.full(len(self.rows), len(columns))
        return Cells(self.rows, columns, counts, self.headings, ids, self._advise)

    def ignored(self, options: ReadOptions) -> set[int]:
        return {self.find(heading, "--ignore") for heading in options.get("ignore", ())}

    def _advise(self, column: int) -> str:
        if column == 0:
            return "; if this column holds ids, give --ids"
        if self.headings and mostly_text(self.rows.column(column)):
            return f"; to leave this column out, give --ignore {shown(self.headings[column])}"
        return ""


def headings_of(cells: Cells) -> list[str] | None:
    return [cells.headings[column] for column in cells.columns] if cells.headings else None


def read_table(table: Table, metric: str, options: ReadOptions) -> Dataset:
    notes: list[str] = []
    grid = find_grid(table, options, notes)
    if grid.short_header and options.get("ids") is None and not _could_be_ids(grid.rows.column(0)):
        grid.short_header.note_title(1, notes)
        grid = Grid(grid.rows, grid.width, None)
    body = find_body(grid, options, notes, is_value)
    ignored = body.ignored(options)
    id_column = _find_id_column(body, ignored, options.get("ids"), notes)
    cells = body.cells(id_column, ignored, options)
    values = read_numbers(cells, options.get("decimal"))
    if not np.isfinite(values).all():
        index = int(np.argmin(np.isfinite(values)))
        text = cells.text(index)
        cause = f"{shown(text)} is not a finite number" if text else "the cell is empty"
        raise cells.error(index, f"{cause}; fill it in, or remove its row or column")
    ids = None if cells.ids is None else list(cells.ids)
    return Dataset(values.reshape(len(body.rows), -1), ids, metric, headings_of(cells), {}, notes)


def find_body(
    grid: Grid, options: ReadOptions, notes: list[str], holds_value: Callable[[str], bool]
) -> Body:
    if grid.short_header:
        return Body(grid.rows, grid.width, ["", *grid.short_header.row(0)])
    header = options.get("header")
    if header is None:
        header = _has_header(grid, notes, holds_value)
    if not header:
        return Body(grid.rows, grid.width, [])
    if len(grid.rows) == 1:
        raise no_rows(grid.rows)
    return Body(grid.rows[1:], grid.width, grid.first_row())


def _has_header(grid: Grid, notes: list[str], holds_value: Callable[[str], bool]) -> bool:
    rows = grid.rows
    corner, *cells = grid.first_row()
    if not cells:
        return not holds_value(corner)
    words = [column for column, cell in enumerate(cells, 1) if not holds_value(cell)]
    below = rows[1:].column(0)
    if names_ids(corner) or (not corner and (words or _could_be_ids(below))):
        if not words and cells != [str(column) for column in range(len(cells))]:
            notes.append(
                f"{rows.place(0)} is read as a header, for its first cell; see --no-header"
            )
        return True
    second = rows.row(1) if len(rows) > 1 else []
    # Alleles may be words too, but a heading does not come back in the cell below it.
    if any(second[column : column + 1] == [cells[column - 1]] for column in words):
        return False
    if 2 * len(words) >= len(cells) and not any(map(is_number, [corner, *cells])):
        return True
    unsure = "give --header if this row names the columns, or else --no-header"
    if words:
        if 2 * len(words) > grid.width:
            return True
        # Words above words are a column of text, which the caller reads or refuses.
        if len(rows) > 1 and not any(holds_value(rows.cell(1, column)) for column in words):
            return False
        raise rows.error(
            f"{shown(cells[words[0] - 1])} is text, in a first row of numbers; {unsure}",
            0,
            words[0],
        )
    if not holds_value(corner) and len(below) > 1 and below.str.contains(LIKE_A_NUMBER).all():
        notes.append(f"{rows.place(0)} is read as a header, for its first cell; see --no-header")
        return True
    if _counts_columns([corner, *cells] if is_number(corner) else cells, rows):
        raise rows.error(f"the rising whole numbers may be column names; {unsure}", 0)
    if not holds_value(corner):
        notes.append(f"{rows.place(0)} ({shown(corner)}) is read as a sample; see --header")
    return False


def _counts_columns(cells: list[str], rows: Table) -> bool:
    """Whether a first row of numbers looks like 0, 1, 2, or like years above measurements."""
    if len(cells) < 2 or len(rows) < 2 or not all(cell.isdecimal() for cell in cells):
        return False
    steps = {int(right) - int(left) for left, right in pairwise(cells)}
    below = [cell for row in range(1, min(len(rows), 6)) for cell in rows.row(row)[-len(cells) :]]
    fractional = all("." in cell or "," in cell for cell in below)
    return (min(steps) > 0 and fractional) or (steps == {1} and len(cells) >= 5)


def _distinct_integers(cells: pl.Series) -> bool:
    return cells.str.contains(_INTEGER).all() and cells.n_unique() == len(cells)


def _could_be_ids(cells: pl.Series) -> bool:
    return mostly_text(cells) or _distinct_integers(cells)


def _find_id_column(
    body: Body, ignored: set[int], wanted: bool | str | None, notes: list[str]
) -> int | None:
    if isinstance(wanted, str):
        return body.find(wanted, "--id-column")
    if wanted is not None:
        return 0 if wanted else None
    named = [
        column
        for column, heading in enumerate(body.headings)
        if column not in ignored and (names_ids(heading) or (column == 0 and not heading))
    ]
    first = body.rows.column(0)
    if 0 not in ignored and 0 not in named and body.width > 1 and _holds_names(first):
        named.insert(0, 0)
    if not named:
        if 0 not in ignored and body.width > 1 and _distinct_integers(first):
            _doubt_first_column(body, first, notes)
        return None
    for column in named[1:]:
        heading = shown(body.headings[column])
        if body.rows.column(column).str.contains(_INTEGER).all():
            raise body.rows.error(
                f"column {column + 1} ({heading}) looks like a second column of ids; give "
                f"--ignore {heading} to leave it out, or --ids to cluster it as a feature"
            )
    if named[0] or (body.headings and body.headings[0] and not mostly_text(first)):
        heading = shown(body.headings[named[0]])
        notes.append(f"column {named[0] + 1} ({heading}) is read as ids; see --no-ids")
    elif not mostly_text(first) and not _distinct_integers(first):
        notes.append("column 1 is read as ids; see --no-ids")
    return named[0]


def _holds_names(cells: pl.Series) -> bool:
    """Whether the column is text, and not numbers with a few gaps or slips."""
    if cells.str.contains(r"^0[0-9]+$").any():
        return True
    if all_values(cells):
        return False
    numbers = cells.filter(cells.str.contains(LIKE_A_NUMBER))
    if 2 * len(numbers) == len(cells):
        return numbers.str.contains(_INTEGER).all()
    return 2 * len(numbers) < len(cells)


def _doubt_first_column(body: Body, first: pl.Series, notes: list[str]) -> None:
    """Distinct whole numbers may be ids: refuse if that is likely, and else leave a note."""
    heading = body.headings[0] if body.headings else ""
    column = f"column 1 ({shown(heading)})" if heading else "column 1"
    numbers = np.sort(first.cast(pl.Float64).to_numpy())
    serial = len(numbers) >= 4 and numbers[-1] - numbers[0] == len(numbers) - 1
    unlike_the_next = not body.rows.column(1).str.contains(r"^-?[0-9]+$").all()
    likely = len(numbers) >= 3 and (serial or unlike_the_next or numbers[0] >= 100)
    if likely and not pl.Series([heading]).str.contains(_COORDINATES).item():
        raise body.rows.error(
            f"{column} holds distinct whole numbers, which may be ids; "
            "give --ids if they are, or --no-ids to cluster them as a feature"
        )
    notes.append(f"{column} is clustered as a feature; if it holds ids, give --ids")
