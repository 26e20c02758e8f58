"""Lines of text as rows of cells.

Rows may differ in length, as in a triangular matrix. They stay joined until a block of them is
needed, because a matrix split into cells takes several times the memory of its text.
"""

import csv
import re
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Self, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ._dataset import ReadError, shown

Integers = NDArray[np.int64]
A = TypeVar("A")
B = TypeVar("B")

# Joins the cells of a table with quotes, whose own separator may occur inside a cell.
_UNIT_SEPARATOR = "\x1f"
# The list of pairs in benches/suites/command.py.
_LINES_PER_BLOCK = 1 << 16
_SHARED_BYTES = 1 << 20
_NUMBER = r"[-+]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+]?\d+)?"
_ONE_NUMBER = re.compile(_NUMBER)
_SEVERAL_NUMBERS = re.compile(r"[-+.\deE]*\d(?:[ ,;]+[-+.\deE]+)+")
_ENDS_IN_NUMBER = re.compile(r"[ ,;][-+]?[\d.]+(?:[eE][-+]?\d+)?$")


@dataclass(frozen=True, eq=False)
class Table:
    """Rows, none empty. `widths` counts a row's cells, and `filled` those up to its last value."""

    name: str
    lines: pl.Series
    line_numbers: Integers
    separator: str
    widths: Integers
    filled: Integers
    file_separator: str
    """The one that the file has, which `separator` replaces if there are quotes."""

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, rows: slice) -> Self:
        return replace(
            self,
            lines=self.lines[rows],
            line_numbers=self.line_numbers[rows],
            widths=self.widths[rows],
            filled=self.filled[rows],
        )

    def row(self, row: int) -> list[str]:
        cells = self.lines[row].split(self.separator)[: self.filled[row]]
        return [cell.strip() for cell in cells]

    def cell(self, row: int, column: int) -> str:
        cells = self.row(row)
        return cells[column] if column < len(cells) else ""

    def column(self, column: int) -> pl.Series:
        def cells_of(lines: pl.Series) -> pl.Series:
            cells = lines.str.split_exact(self.separator, column).struct[column]
            return cells.fill_null("").str.strip_chars()

        return _by_blocks(cells_of, self.lines)

    def place(self, row: int, column: int | None = None, heading: str = "") -> str:
        place = f"line {self.line_numbers[row]}"
        if column is not None:
            place += f", column {column + 1}" + (f" ({shown(heading)})" if heading else "")
        return place

    def error(
        self, cause: str, row: int | None = None, column: int | None = None, heading: str = ""
    ) -> ReadError:
        place = "" if row is None else f", {self.place(row, column, heading)}"
        return ReadError(f"{self.name}{place}: {cause}")

    def note_title(self, rows: int, notes: list[str]) -> None:
        if rows:
            text = shown(" ".join(self.row(0)))
            more = f" and {rows - 1} more" if rows > 1 else ""
            notes.append(f"skipped {self.place(0)} ({text}){more} above the table")


def in_parallel(work: Callable[[A], B], parts: Iterable[A]) -> list[B]:
    """polars runs a string operation on one thread, but releases the GIL."""
    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        return list(pool.map(work, parts))


def _by_blocks(work: Callable[[pl.Series], pl.Series], lines: pl.Series) -> pl.Series:
    """`work(lines)` on every thread, with small temporaries: fresh memory costs more than work."""
    if lines.estimated_size() < _SHARED_BYTES:
        return work(lines)
    step = min(len(lines) // pl.thread_pool_size() + 1, _LINES_PER_BLOCK)
    blocks = (lines[at : at + step] for at in range(0, len(lines) + 1, step))
    return pl.concat(in_parallel(work, blocks))


def find_separator(lines: pl.Series, decimal: str | None = None) -> str:
    """The separator of the last lines, which unlike the first are not a title."""
    sample = [re.sub(r'"[^"]*"', "q", line) for line in lines.tail(8)]
    sample = [line if len(line) < 400 else line[:200] + line[-200:] for line in sample]
    present = [
        separator
        for separator in "\t;,|"
        if separator != decimal and 2 * sum(separator in line for line in sample) >= len(sample)
    ]
    for separator in present:
        joined = [_leaves_values_joined(line, separator) for line in sample if separator in line]
        if 2 * sum(joined) < len(joined) + (separator == "\t"):
            return separator
    return " " if not present or all(" " in line.strip() for line in sample[-2:]) else present[0]


def _leaves_values_joined(line: str, separator: str) -> bool:
    """Whether the character is only part of an id or a number, with the true separator left."""
    cells = [cell.strip() for cell in line.split(separator)[1:]]
    unread = [cell for cell in cells if not _ONE_NUMBER.fullmatch(cell)]
    if any(_SEVERAL_NUMBERS.fullmatch(cell) for cell in unread):
        return True
    if separator == "\t" or not unread or unread[-1] != cells[-1]:
        return False
    return bool(_ENDS_IN_NUMBER.search(cells[-1]))


def numbered(lines: pl.Series, skip: int = 0) -> tuple[pl.Series, Integers]:
    """The lines that are not blank, and their numbers from 1."""
    skip = min(skip, len(lines))
    kept = np.flatnonzero(lines.str.contains(r"\S").to_numpy())
    kept = kept[kept.searchsorted(skip) :]
    lines = lines if len(kept) == len(lines) else lines.gather(kept)
    return lines, np.add(kept, 1, out=kept)


def split(name: str, lines: pl.Series, line_numbers: Integers, separator: str) -> Table:
    file_separator = separator
    if separator == " ":
        lines = lines.str.strip_chars().str.replace_all(r"[ \t]{2,}|\t", " ")
    if lines.str.contains('"', literal=True).any():
        lines, separator = _unquoted(name, lines, line_numbers, separator)
    widths = _count_cells(lines, separator)

    def trimmed(lines: pl.Series) -> pl.Series:
        return lines.str.strip_chars_end(separator + " \t")

    lengths = _by_blocks(lambda part: trimmed(part).str.len_bytes(), lines)
    padded = (lengths < lines.str.len_bytes()).arg_true().to_numpy()
    filled = widths.copy() if len(padded) else widths
    filled[padded] = _count_cells(trimmed(lines.gather(padded)), separator)
    kept = (lengths > 0).arg_true().to_numpy()
    if not len(kept):
        raise ReadError(f"{name}: there is no data")
    if len(kept) < len(lines):
        lines, line_numbers = lines.gather(kept), line_numbers[kept]
        widths, filled = widths[kept], filled[kept]
    return Table(name, lines, line_numbers, separator, widths, filled, file_separator)


def _count_cells(lines: pl.Series, separator: str) -> Integers:
    counts = _by_blocks(lambda part: part.str.count_matches(separator, literal=True) + 1, lines)
    return counts.to_numpy().astype(np.int64)


def _unquoted(
    name: str, lines: pl.Series, line_numbers: Integers, separator: str
) -> tuple[pl.Series, str]:
    """The lines with no quoting, and what now separates their cells."""
    mark = f"\\u{{{ord(separator):x}}}"
    plain_cell = rf'(?:"[^"{mark}]*"|[^"{mark}]*)'
    intricate = (~lines.str.contains(f"^{plain_cell}(?:{mark}{plain_cell})*$")).arg_true()
    plain = lines.str.replace_all('"', "", literal=True)
    if not len(intricate):
        return plain, separator
    rows = []
    # Each line is read alone, so that an open quote can't swallow the rows below it.
    for row, line in zip(intricate, lines.gather(intricate), strict=True):
        reader = csv.reader(
            [line.rstrip(" ")], delimiter=separator, skipinitialspace=True, strict=True
        )
        try:
            rows.append(_UNIT_SEPARATOR.join(next(reader)))
        except csv.Error as error:
            raise ReadError(
                f"{name}, line {line_numbers[row]}: a quoted cell does not end at its closing "
                f"quote, or not on this line ({error})"
            ) from None
    plain = plain.str.replace_all(separator, _UNIT_SEPARATOR, literal=True)
    return plain.scatter(intricate, rows), _UNIT_SEPARATOR
