"""PHYLIP distance files: a count, then rows that start with a name and may be wrapped."""

import re

import numpy as np
import polars as pl

from ._cells import is_number, to_number
from ._dataset import ReadError
from ._shape import Shape, row_ids
from ._table import Integers, Table, split

_STRICT_NAME_LENGTH = 10


def is_phylip(lines: pl.Series) -> bool:
    """Whether the first line is a count of rows, and not a value or the tip of a triangle."""
    if len(lines) < 2 or not re.fullmatch(r"\s*[1-9][0-9]{0,9}\s*", lines[0]):
        return False
    second, *third = (line.split() for line in lines[1:3])
    if len(second) == 2 and to_number(second[1]) > 0 and all(len(row) == 3 for row in third):
        return False
    return not is_number(second[0]) or any(len(row) > 1 for row in (second, *third))


def find_shape(name: str, lines: pl.Series, line_numbers: Integers) -> Shape:
    size = int(lines[0])
    records, numbers = _unwrapped(lines[1:], line_numbers[1:], size)
    if len(records) != size:
        raise ReadError(
            f"{name}, line {line_numbers[0]}: as a PHYLIP count this announces {size} rows, but "
            f"{len(records)} follow; if it is a title, give --skip {line_numbers[0]}"
        )
    index = np.arange(size)
    # For each form: how many distances a row has, and the column of its first.
    forms = [
        (index * 0 + size, index * 0),
        (index, index * 0),
        (index + 1, index * 0),
        (size - index - 1, index + 1),
        (size - index, index),
    ]
    closest: tuple[int, Table, Integers] | None = None
    for reading in (_relaxed, _tabbed, _strict):
        rows = reading(name, records, numbers)
        for counts, offsets in forms if len(rows) == size else ():
            misfits = int(np.count_nonzero(rows.filled - 1 != counts))
            if not misfits and all(map(is_number, rows.row(0)[1:2])):
                return Shape(rows, size, row_ids(rows), None, offsets)
            if closest is None or misfits < closest[0]:
                closest = misfits, rows, counts
    if closest is None:
        raise ReadError(f"{name}: a row of the PHYLIP matrix has no name")
    _, rows, counts = closest
    row = int(np.argmax(rows.filled - 1 != counts))
    raise rows.error(
        f"this row of a PHYLIP matrix needs a name and {counts[row]} numbers, "
        f"but {rows.filled[row] - 1} cells follow its first word",
        row,
    )


def _unwrapped(lines: pl.Series, line_numbers: Integers, size: int) -> tuple[pl.Series, Integers]:
    """Join each row's lines. A line goes on from the last if it is indented or has no name."""
    if len(lines) <= size:
        return lines, line_numbers
    starts = lines.str.contains(r"^\S")
    if starts.sum() != size:
        starts = ~lines.str.contains(r"^\s*[-+]?[0-9.]+(?:[eE][-+]?[0-9]+)?(?:\s|$)")
    if not starts[0]:
        return lines, line_numbers
    frame = pl.DataFrame({"line": lines, "row": starts.cum_sum()})
    joined = frame.group_by("row", maintain_order=True).agg(pl.col("line").str.join(" "))
    return joined["line"], line_numbers[starts.to_numpy()]


def _relaxed(name: str, records: pl.Series, line_numbers: Integers) -> Table:
    """A name ends at the first space."""
    return split(name, records, line_numbers, " ")


def _tabbed(name: str, records: pl.Series, line_numbers: Integers) -> Table:
    """Tabs separate the cells, and a name may hold spaces."""
    return split(name, records, line_numbers, "\t")


def _strict(name: str, records: pl.Series, line_numbers: Integers) -> Table:
    """A name is ten characters, which may hold spaces or touch the first distance."""
    distances = records.str.slice(_STRICT_NAME_LENGTH).str.strip_chars()
    cells = records.str.head(_STRICT_NAME_LENGTH) + "\t" + distances.str.replace_all(r"\s+", "\t")
    return split(name, cells, line_numbers, "\t")
