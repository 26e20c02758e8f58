"""The table of cluster names: ids, a column per cut, and an address.

The table is all the state that the next run needs. Where the highest name ever issued at a cut is
no longer in its column, the header's first cell records it, as in ``id (issued single_7=561)``.
"""

import re
from collections.abc import Iterator, Mapping, Sequence

import polars as pl

from ..naming import Naming, addresses
from ._dataset import FilePath, ReadError, shown
from ._grid import check_ids, find_grid
from ._output import id_cells, separator_for, staged, unescape, write_chunks
from ._source import load, source_name
from ._table import find_separator, numbered, split

_ADDRESS = "address"
_CUT = re.compile(r"[A-Za-z][\w.+-]*")
_RECORD = re.compile(rf".*\(issued((?: {_CUT.pattern}=[0-9]+)+)\)")


def read_names(
    source: FilePath, cuts: Sequence[str] | re.Pattern[str] | None = None
) -> dict[str, Naming]:
    """Read a table that `write_names` or the command wrote.

    Parameters
    ----------
    source
        A path, or ``"-"`` for standard input.
    cuts
        The headings of the columns to read, or a pattern for them. By default, all but the address.

    Returns
    -------
    dict
        Each cut's `Naming`, by heading. A cut that only earlier tables had has no samples, but
        knows its last name: pass it on to `write_names`.
    """
    name, lines = source_name(source), load(source)
    if not isinstance(lines, pl.Series):
        raise ReadError(f"{name}: this is an array, not a table of cluster names")
    lines, line_numbers = numbered(lines)
    separator = "\t" if len(lines) and "\t" in lines[0] else find_separator(lines)
    grid = find_grid(split(name, lines, line_numbers, separator), {}, [])
    corner, *headings = grid.first_row()
    rows = grid.rows[1:]
    ids = [unescape(text) for text in rows.column(0)]
    check_ids(ids, rows, lambda row: (row, 0))

    issued: dict[str, int] = {}
    if record := _RECORD.fullmatch(corner):
        issued = {cut: int(last) for cut, last in re.findall(r" (\S+)=(\d+)", record[1])}
    elif "(issued" in corner:
        raise grid.rows.error("the record of issued names is damaged", 0, 0)

    def is_wanted(heading: str) -> bool:
        if isinstance(cuts, re.Pattern):
            return bool(cuts.fullmatch(heading))
        return heading != _ADDRESS if cuts is None else heading in cuts

    namings = {}
    for column, heading in enumerate(headings, 1):
        if not is_wanted(heading):
            continue
        if heading in namings:
            raise grid.rows.error(f"a second column is named {shown(heading)}", 0, column)
        cells = rows.column(column)
        numbers = cells.str.strip_suffix(".0").cast(pl.Int64, strict=False)
        # A blank cell is a sample with no name yet, as in a table joined to a sample sheet.
        bad = ((numbers.fill_null(0) < 1) & (cells != "")).arg_true()
        if len(bad):
            cause = f"{shown(cells[bad[0]])} is not a cluster name, a whole number from 1"
            raise rows.error(cause, bad[0], column, heading)
        names = {text: number for text, number in zip(ids, numbers, strict=True) if number}
        namings[heading] = Naming(names, issued.get(heading, 0))
    return namings | {cut: Naming({}, last) for cut, last in issued.items() if cut not in namings}


def write_names(path: FilePath, namings: Mapping[str, Naming], address: Sequence[str] = ()) -> None:
    """Write the table that `read_names` and the command's ``--previous`` read.

    Parameters
    ----------
    path
        TSV, or CSV if the name ends in .csv; a further .gz compresses it. The file appears whole
        or not at all.
    namings
        Each cut's `Naming`, by heading, all of the same samples. One with no samples gets no
        column, but its last name is recorded.
    address
        The headings of the cuts that make up a dotted address, coarsest first.
    """
    ids = next((list(naming.names) for naming in namings.values() if naming.names), [])
    with staged(path) as draft:
        write_chunks(draft, name_chunks(path, ids, namings, address))


def name_chunks(
    path: FilePath, ids: Sequence[object], namings: Mapping[str, Naming], address: Sequence[str]
) -> Iterator[bytes]:
    separator, samples = separator_for(path), set(ids)
    columns: dict[str, Mapping[object, object]] = {}
    records = ""
    for cut, naming in namings.items():
        if not _CUT.fullmatch(cut) or cut == _ADDRESS:
            raise ValueError(
                f"{cut!r} can't head a cut: use a letter, then letters, digits or _.+-"
            )
        if naming.names and naming.names.keys() != samples:
            raise ValueError(f"the cut {cut!r} does not name the same samples as the others")
        if naming.names:
            columns[cut] = naming.names
        if naming.issued > max(naming.names.values(), default=0):
            records += f" {cut}={naming.issued}"
    if address:
        columns[_ADDRESS] = addresses(namings[cut] for cut in address)
    header = separator.join([f"id (issued{records})" if records else "id", *columns])
    cells = ([str(column[sample]) for sample in ids] for column in columns.values())
    rows = map(separator.join, zip(id_cells(ids, separator), *cells, strict=True))
    yield "\n".join([header, *rows, ""]).encode()
