"""Allele tables: calls become integers, with 0 for a missing one.

Whole numbers keep their values. Other alleles, such as hashes, are numbered after them in sorted
order, so no code depends on the order of the rows.
"""

import re
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ._cells import NOT_AVAILABLE, Cells, is_number
from ._dataset import Dataset, ReadError, ReadOptions, shown
from ._grid import find_grid
from ._observations import find_body, headings_of
from ._table import Integers, Table

DEFAULT_MIN_CALLED = 0.9

_CHEWBBACA_CODES = {"LNF", "ASM", "ALM", "PLOT3", "PLOT5", "NIPH", "NIPHEM", "LOTSC", "PAMA"}
_MISSING = NOT_AVAILABLE | _CHEWBBACA_CODES | {"_"}
_NEW_ALLELE_MARK = r"^(?i:INF-)?\*?"
_HASH = r"^[0-9a-fA-F]{8,}$"
_FRACTION = r"^[-+]?[0-9]*[.,][0-9]+(?:[eE][-+]?[0-9]+)?$"
# Typing tools write these beside the loci, and they would count as one more.
_SEQUENCE_TYPES = {"ST", "cgST", "clonal_complex"}
_LISTED_SAMPLES = 10


def _is_call(cell: str) -> bool:
    cell = re.sub(_NEW_ALLELE_MARK, "", cell)
    return is_number(cell) or cell.upper() in _MISSING or bool(re.match(_HASH, cell))


def read_table(table: Table, options: ReadOptions) -> Dataset:
    notes: list[str] = []
    body = find_body(find_grid(table, options, notes, _is_call), options, notes, _is_call)
    wanted = options.get("ids")
    id_column = None if wanted is False else 0
    if isinstance(wanted, str):
        id_column = body.find(wanted, "--id-column")
    ignored = body.ignored(options)
    for column, heading in enumerate(body.headings):
        if heading in _SEQUENCE_TYPES and column != id_column and column not in ignored:
            ignored.add(column)
            notes.append(f"column {column + 1} ({shown(heading)}) is not a locus, and is left out")
    cells = body.cells(id_column, ignored, options)
    profiles = _read_calls(cells).reshape(len(body.rows), -1)
    ids = None if cells.ids is None else list(cells.ids)
    data = Dataset(profiles, ids, "alleles", headings_of(cells), {}, notes)
    return keep_well_called(data, options.get("min_called"), table.name)


def keep_well_called(data: Dataset, min_called: float | None, name: str) -> Dataset:
    if min_called is not None and not 0 <= min_called <= 1:
        raise ValueError(f"min_called is a share from 0 to 1, not {min_called}")
    shares = np.count_nonzero(data.values, axis=1) / data.values.shape[1]
    poor = shares < (DEFAULT_MIN_CALLED if min_called is None else min_called)
    if not poor.any():
        return data
    # Row numbers become the ids, so that the rows that stay can still be told.
    ids = data.ids or [str(row) for row in range(len(shares))]
    dropped = {ids[row]: float(shares[row]) for row in np.flatnonzero(poor)}
    if min_called is None:
        listed = [f"{shown(text)} ({percent(share)})" for text, share in dropped.items()]
        more = len(listed) - _LISTED_SAMPLES
        raise ReadError(
            f"{name}: under {DEFAULT_MIN_CALLED:.0%} of the loci are called in "
            f"{', '.join(listed[:_LISTED_SAMPLES])}{f' and {more} more' if more > 0 else ''}, and "
            f"such a sample is close to all others; give --min-called {DEFAULT_MIN_CALLED} "
            "(min_called in Python) to drop such samples, or 0 to keep all"
        )
    if poor.all():
        raise ReadError(
            f"{name}: --min-called {min_called} leaves no sample; "
            f"the best has {percent(shares.max())} of the loci called"
        )
    kept = [text for text in ids if text not in dropped]
    return Dataset(data.values[~poor], kept, data.metric, data.columns, dropped, data.notes)


def percent(share: float) -> str:
    """Rounded down, so that a share under a limit never prints as the limit."""
    return f"{np.floor(share * 1000 + 1e-9) / 10:g}%"


def _read_calls(cells: Cells) -> NDArray[Any]:
    def parse_block(start: int, block: pl.Series) -> tuple[NDArray[Any], Integers, pl.Series]:
        calls = block.cast(pl.Int64, strict=False)
        places = calls.is_null().arg_true()
        words = block.gather(places).str.strip_chars()
        if len(words):
            words = words.str.replace(_NEW_ALLELE_MARK, "")
            # pandas writes 12.0 in a column that has gaps.
            numbers = words.str.strip_suffix(".0").cast(pl.Int64, strict=False)
            other = numbers.is_null() & ~words.str.to_uppercase().is_in(_MISSING)
            calls = calls.scatter(places, numbers.fill_null(0))
            places, words = places.filter(other), words.filter(other)
        return _narrow(calls.to_numpy()), places.to_numpy().astype(np.int64) + start, words

    blocks = cells.map(parse_block)
    calls = np.concatenate([block[0] for block in blocks])
    words = pl.concat(block[2] for block in blocks)
    if not len(words):
        return calls
    places = np.concatenate([block[1] for block in blocks])
    distinct = words.unique().sort()
    # Among allele numbers, a word that is no hash is a slip, a comment or an unknown missing code.
    textual = len(words) > np.count_nonzero(calls)
    bad = distinct.filter(
        distinct.str.contains(_FRACTION) if textual else ~distinct.str.contains(_HASH)
    )
    if len(bad):
        index = int(places[words.is_in(bad.implode()).arg_true()[0]])
        raise cells.error(
            index,
            f"{shown(cells.text(index))} is not an allele number, a hash or a code for a missing "
            f"call{cells.advice(cells.locate(index)[1])}",
        )
    calls = calls.astype(np.int64)
    if calls.max() >= 2**62:
        calls = np.where(calls == 0, 0, np.unique(calls, return_inverse=True)[1] + 1)
    ranks = words.cast(pl.Enum(distinct)).to_physical().to_numpy().astype(np.int64)
    calls[places] = ranks + max(calls.max(), 0) + 1
    return _narrow(calls)


def _narrow(calls: Integers) -> NDArray[Any]:
    """The narrowest type that joins with any other block's without turning into a float."""
    if calls.min(initial=0) < 0 or calls.max(initial=0) >= 2**32:
        return calls
    return calls.astype(np.min_scalar_type(calls.max(initial=0)))
