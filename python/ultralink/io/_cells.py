"""The value cells of a table, split block by block in parallel, and read as numbers."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ._dataset import ReadError, shown
from ._table import Integers, Table, in_parallel

T = TypeVar("T")

NOT_AVAILABLE = frozenset({"", "-", "?", "NA", "N/A", "#N/A", "NAN", "NULL", "NONE"})
"""Ways to write no value, in upper case."""

# Loose on purpose: "1 234,5" or "(3)" must be refused as a bad number, not taken for a name.
LIKE_A_NUMBER = (
    r"(?i)^[-−+($€£]?(?:[., \u00a0\u202f]*\d[\d., \u00a0\u202f]*(?:e[-+]?\d+)?|inf)[-%)]?$"
)
_LIKE_A_NUMBER = re.compile(LIKE_A_NUMBER)
_DECIMAL_COMMA = r"^[-−+]?\d*,\d+(?:[eE][-+]?\d+)?$"
_THOUSANDS_POINT = r"^\s*-?[1-9]\d{0,2}\.\d{3}\s*$"
_THOUSANDS_COMMA = r"^[-−+]?[1-9]\d{0,2},\d{3}$"

# A block's cells stay in cache between splitting and parsing (benches/suites/command.py).
_CELLS_PER_BLOCK = 1 << 17


def is_number(cell: str) -> bool:
    return bool(_LIKE_A_NUMBER.match(cell))


def is_value(cell: str) -> bool:
    return is_number(cell) or cell.upper() in NOT_AVAILABLE


def all_values(cells: pl.Series) -> bool:
    others = cells.filter(~cells.str.contains(LIKE_A_NUMBER))
    return others.str.to_uppercase().is_in(NOT_AVAILABLE).all()


def to_number(cell: str) -> float:
    """For telling layouts apart by a few cells; NaN if it is no number."""
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return np.nan


def mostly_text(cells: pl.Series) -> bool:
    return 2 * cells.str.contains(LIKE_A_NUMBER).sum() <= len(cells)


@dataclass(frozen=True, eq=False)
class Cells:
    """Of row i, the cells in ``columns[:counts[i]]``, numbered row after row."""

    rows: Table
    columns: Integers
    counts: Integers
    headings: Sequence[str] = ()
    """The name of each column of the table, for messages."""
    ids: Sequence[str] | None = None
    advice: Callable[[int], str] = lambda column: ""
    """What to add to the message about text in a column."""

    @cached_property
    def starts(self) -> Integers:
        return np.concatenate([[0], np.cumsum(self.counts)])

    def __len__(self) -> int:
        return int(self.starts[-1])

    def locate(self, index: int) -> tuple[int, int]:
        row = int(np.searchsorted(self.starts, index, side="right")) - 1
        return row, int(self.columns[index - self.starts[row]])

    def text(self, index: int) -> str:
        return self.rows.cell(*self.locate(index))

    def error_at(self, row: int, column: int, cause: str) -> ReadError:
        heading = self.headings[column] if column < len(self.headings) else ""
        sample = "" if self.ids is None else f" ({shown(self.ids[row])})"
        named = f" ({shown(heading)})" if heading else ""
        place = f"{self.rows.place(row)}{sample}, column {column + 1}{named}"
        return ReadError(f"{self.rows.name}, {place}: {cause}")

    def error(self, index: int, cause: str) -> ReadError:
        return self.error_at(*self.locate(index), cause)

    def map(self, work: Callable[[int, pl.Series], T]) -> list[T]:
        """Apply `work` to each block's first cell number and its cells, in parallel."""
        block_of_row = np.cumsum(self.rows.widths) // _CELLS_PER_BLOCK
        edges = [0, *(np.flatnonzero(np.diff(block_of_row)) + 1).tolist(), len(self.rows)]

        def run(rows: tuple[int, int]) -> T:
            return work(int(self.starts[rows[0]]), self._block(slice(*rows)))

        return in_parallel(run, pairwise(edges))

    def _block(self, rows: slice) -> pl.Series:
        table, counts = self.rows[rows], self.counts[rows]
        row_starts = np.cumsum(table.widths) - table.widths
        if (counts == len(self.columns)).all():
            wanted = (row_starts[:, None] + self.columns).ravel()
        else:
            within = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
            wanted = np.repeat(row_starts, counts) + self.columns[within]
        return table.lines.str.split(table.separator).explode().gather(wanted)


def read_numbers(cells: Cells, decimal: str | None) -> NDArray[np.float64]:
    """The cells as numbers, with NaN for those that say that there is no value."""
    values = np.empty(len(cells))
    bad = _parse(cells, decimal or ".", values)
    if bad is not None and decimal is None and re.match(_DECIMAL_COMMA, cells.text(bad)):
        if not any(cells.map(lambda _, block: _has_sure_decimal_comma(block))):
            raise cells.error(
                bad,
                f"the comma in {shown(cells.text(bad))} may mark decimals or thousands; "
                "give --decimal , or remove the thousands separators",
            )
        decimal, comma = ",", bad
        bad = _parse(cells, decimal, values)
        if bad is not None and not np.isnan(to_number(cells.text(bad))):
            raise cells.error(
                comma,
                f"{shown(cells.text(comma))} has a decimal comma, but {shown(cells.text(bad))} at "
                f"{cells.rows.place(*cells.locate(bad))} has a point; use one mark throughout",
            )
    if bad is None:
        if decimal is None and cells.rows.file_separator in ";\t":
            _refuse_thousands_points(cells, values)
        return values
    text = cells.text(bad)
    if not is_number(text):
        raise cells.error(bad, f"{shown(text)} is not a number{cells.advice(cells.locate(bad)[1])}")
    if re.fullmatch(r"[-+]?[0-9]+", text):
        raise cells.error(bad, f"{text} is past 2^53, and would be rounded as a float")
    raise cells.error(
        bad,
        f"{shown(text)} is not a plain number such as -1234{decimal or '.'}5; "
        "remove thousands separators, units and brackets",
    )


def _refuse_thousands_points(cells: Cells, values: NDArray[np.float64]) -> None:
    """Counts from a European spreadsheet, such as 4, 950 and 1.727, would read as fractions."""
    parts = np.array_split(values, len(values) // _CELLS_PER_BLOCK + 1)
    if any(((part >= 1000) | ((part > 0) & (part < 1))).any() for part in parts):
        return
    if not any((part > np.floor(part)).any() for part in parts):
        return

    def sort_out(start: int, block: pl.Series) -> tuple[int, Integers]:
        """How many cells have a point, and which of those could be thousands."""
        pointed = block.str.contains(".", literal=True).arg_true()
        grouped = pointed.filter(block.gather(pointed).str.contains(_THOUSANDS_POINT))
        return len(pointed), grouped.to_numpy().astype(np.int64) + start

    pointed, places = zip(*cells.map(sort_out), strict=True)
    grouped = np.concatenate(places)
    if not 0 < len(grouped) == sum(pointed):
        return
    # Outside files with semicolons, it takes many such numbers among whole ones to raise a doubt.
    if cells.rows.file_separator == ";" or 20 <= len(grouped) < np.count_nonzero(values > 0):
        raise cells.error(
            grouped[0],
            f"the point in {shown(cells.text(grouped[0]))} may mark decimals or thousands; "
            "give --decimal . or remove the thousands separators",
        )


def _has_sure_decimal_comma(block: pl.Series) -> bool:
    block = block.str.strip_chars()
    return (block.str.contains(_DECIMAL_COMMA) & ~block.str.contains(_THOUSANDS_COMMA)).any()


def _parse(cells: Cells, decimal: str, values: NDArray[np.float64]) -> int | None:
    """Fill `values`, and return the first cell that is neither a number nor absent."""

    def parse_block(start: int, block: pl.Series) -> int | None:
        if decimal == ",":
            block = block.str.replace_many([".", ","], ["!", "."])
        numbers = block.cast(pl.Float64, strict=False)
        if numbers.has_nulls():
            block = block.str.strip_chars().str.replace("−", "-", literal=True)
            numbers = block.cast(pl.Float64, strict=False)
            unread = numbers.is_null().arg_true()
            bad = unread.filter(~block.gather(unread).str.to_uppercase().is_in(NOT_AVAILABLE))
            if len(bad):
                return start + int(bad[0])
        parsed = values[start : start + len(block)]
        parsed[:] = numbers.to_numpy()
        large = np.flatnonzero(np.abs(parsed) >= 2.0**53)
        for index in large[block.gather(large).str.contains(r"^[-+]?[0-9]+$").to_numpy()].tolist():
            if int(block[index]) != float(parsed[index]):
                return start + int(index)
        return None

    return next((bad for bad in cells.map(parse_block) if bad is not None), None)
