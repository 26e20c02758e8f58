"""The public readers, and the choice between observations and distances."""

from contextlib import suppress
from typing import Any, NoReturn, Unpack

import numpy as np
import polars as pl
from numpy.typing import NDArray

from . import _alleles, _observations, _phylip
from ._cells import Cells, is_number, read_numbers, to_number
from ._dataset import Dataset, FilePath, ReadError, ReadOptions
from ._grid import Grid, find_grid
from ._matrix import is_similarity, read_matrix, refuse_similarity
from ._output import matrix_size
from ._pairs import has_two_id_columns, read_pairs
from ._shape import find_shape, is_labelled_square, slope
from ._source import load, source_name
from ._table import Table, find_separator, numbered, split

_CHOICES = {"layout": ("observations", "matrix", "pairs"), "decimal": (".", ",")}


def read(source: FilePath, metric: str | None = None, **options: Unpack[ReadOptions]) -> Dataset:
    """Read observations, allele profiles or distances, as the command does.

    Parameters
    ----------
    source
        A path, or ``"-"`` for standard input: delimited text or .npy, gzipped or not.
    metric
        ``"alleles"`` for allele profiles, ``"precomputed"`` for distances, and any other for a
        table of numbers. None accepts only a file that is plainly distances.
    **options
        See `ReadOptions`.

    Raises
    ------
    ReadError
        If the file is bad or ambiguous.
    """
    metric = _checked(metric, options)
    name, content = source_name(source), load(source, options.get("encoding"))
    if not isinstance(content, pl.Series):
        return _from_array(content, name, metric, options)
    lines, line_numbers = numbered(content, options.get("skip") or 0)
    separator = options.get("separator") or find_separator(lines, options.get("decimal"))
    layout, of_distances = options.get("layout"), metric in (None, "precomputed")
    if layout in (None, "matrix") and separator in " \t" and _phylip.is_phylip(lines):
        if not of_distances:
            _refuse_metric(name, metric)
        return read_matrix(_phylip.find_shape(name, lines, line_numbers), options, [])

    table = split(name, lines, line_numbers, separator)
    if metric is None and (layout or not _is_plainly_distances(table, options)):
        _ask_for_metric(table, options)
    if metric is None or metric == "precomputed":
        return _read_distances(table, options)
    if layout is None and _is_labelled_distance_matrix(table, options):
        _refuse_metric(name, metric)
    if metric == "alleles":
        return _alleles.read_table(table, options)
    data = _observations.read_table(table, metric, options)
    if layout is None and (is_similarity(data.values) or _has_zero_diagonal(data.values)):
        data.notes.append("the table looks like a matrix, but its rows are read as observations")
    return data


def read_observations(source: FilePath, **options: Unpack[ReadOptions]) -> Dataset:
    """Read a table of numbers with a row per sample: `read` under the Euclidean metric."""
    return read(source, "euclidean", **options)


def read_alleles(source: FilePath, **options: Unpack[ReadOptions]) -> Dataset:
    """Read allele profiles: `read` under the metric ``"alleles"``."""
    return read(source, "alleles", **options)


def read_distances(source: FilePath, **options: Unpack[ReadOptions]) -> Dataset:
    """Read a square, triangular, PHYLIP or three-column file: `read` under ``"precomputed"``."""
    return read(source, "precomputed", **options)


def _checked(metric: str | None, options: ReadOptions) -> str | None:
    """The metric, which the options may imply, once they are known to fit together."""
    for key in options.keys() - ReadOptions.__annotations__.keys():
        raise TypeError(
            f"unknown option {key!r}; choose from {', '.join(ReadOptions.__annotations__)}"
        )
    for key, choices in _CHOICES.items():
        if options.get(key) not in (None, *choices):
            raise ValueError(f"{key} is one of {choices}, not {options.get(key)!r}")
    if len(options.get("separator") or " ") != 1 or options.get("separator") in ('"', "\n", "\r"):
        raise ValueError(f"--separator is one character, not {options.get('separator')!r}")
    if (options.get("skip") or 0) < 0:
        raise ValueError("--skip is a number of lines, and can't be negative")
    of_distances = {
        f"--layout {options.get('layout')}": options.get("layout") in ("matrix", "pairs"),
        "--from-similarity": options.get("from_similarity") is not None,
        "--sparse": options.get("sparse"),
    }
    for flag, given in of_distances.items():
        if given and metric not in (None, "precomputed"):
            raise ValueError(f"{flag} is for distances, and does not go with --metric {metric}")
        metric = "precomputed" if given else metric
    if options.get("min_called") is not None and metric != "alleles":
        raise ValueError("--min-called needs --metric alleles")
    of_rows = options.get("ignore") or isinstance(options.get("ids"), str)
    if (of_rows or options.get("layout") == "observations") and metric in (None, "precomputed"):
        raise ValueError("--ignore, --id-column and --layout observations need the rows' --metric")
    return metric


def _is_plainly_distances(table: Table, options: ReadOptions) -> bool:
    if slope(table) and len(table) >= 3 and np.ptp(table.filled[-3:]) == 2:
        return True
    grid = find_grid(table, options, [])
    return is_labelled_square(grid) or has_two_id_columns(grid) or slope(table) != 0


def _is_labelled_distance_matrix(table: Table, options: ReadOptions) -> bool:
    try:
        if not is_labelled_square(find_grid(table, options, [])):
            return False
        shape = find_shape(table, options, [])
    except ReadError:
        return False
    diagonal = (shape.rows.cell(row, row + 1) for row in range(min(shape.size, 20)))
    return shape.size > 1 and all(to_number(cell) == 0 for cell in diagonal)


def _read_distances(table: Table, options: ReadOptions) -> Dataset:
    notes: list[str] = []
    layout = options.get("layout")
    if layout == "pairs" or options.get("sparse"):
        return read_pairs(find_grid(table, options, notes), options, notes)
    if layout is None and not slope(table):
        grid = find_grid(table, options, notes)
        if _is_list_of_pairs(grid):
            return read_pairs(grid, options, notes)
        if _is_condensed(grid):
            return _read_condensed(grid, options, notes)
        notes.clear()
    return read_matrix(find_shape(table, options, notes), options, notes)


def _is_list_of_pairs(grid: Grid) -> bool:
    """With three columns, all but a small matrix is a list of pairs, whose ids may be numbers."""
    if grid.width != 3 or (len(grid.rows) <= 3 and is_labelled_square(grid)):
        return False
    if has_two_id_columns(grid) or len(grid.rows) > 4:
        return True
    rows = [grid.rows.row(row) for row in range(len(grid.rows))]
    rows = rows[-3:] if is_number(rows[0][-1]) else rows[1:]
    if not all(len(row) == 3 and row[0].isdecimal() and row[1].isdecimal() for row in rows):
        return False
    if len(rows) != 3:
        return len(rows) == 1
    symmetric = all(rows[i][j] == rows[j][i] for i in range(3) for j in range(i))
    return not symmetric and len({rows[i][i] for i in range(3)}) > 1


def _is_condensed(grid: Grid) -> bool:
    vector = min(grid.width, len(grid.rows)) == 1 and max(grid.width, len(grid.rows)) > 1
    return vector and is_number(grid.rows.cell(0, 0))


def _read_condensed(grid: Grid, options: ReadOptions, notes: list[str]) -> Dataset:
    cells = Cells(grid.rows, np.arange(grid.width), np.full(len(grid.rows), grid.width))
    values = read_numbers(cells, options.get("decimal"))
    if np.isnan(values).any():
        raise cells.error(int(np.isnan(values).argmax()), "the distance is missing")
    data = _from_array(values, grid.rows.name, "precomputed", options)
    data.notes.extend(notes)
    return data


def _from_array(
    array: NDArray[Any], name: str, metric: str | None, options: ReadOptions
) -> Dataset:
    if metric is None:
        _ask_for_metric_of(array, name)
    if metric == "precomputed":
        try:
            matrix_size(array)
        except ValueError as error:
            raise ReadError(f"{name}: {error}") from None
        if (top := options.get("from_similarity")) is not None:
            return Dataset(top - array.astype(np.result_type(array, np.float32)), None, metric)
        refuse_similarity(array, name)
        return Dataset(array, None, metric)
    if not array.size:
        raise ReadError(f"{name}: there is no data")
    data = Dataset(array.reshape(len(array), -1), None, metric)
    if metric == "alleles":
        return _alleles.keep_well_called(data, options.get("min_called"), name)
    return data


def _has_zero_diagonal(values: NDArray[Any]) -> bool:
    return (
        values.ndim == 2 and values.shape[0] == values.shape[1] > 1 and not values.diagonal().any()
    )


def _refuse_metric(name: str, metric: str | None) -> NoReturn:
    raise ReadError(
        f"{name}: this is already a distance matrix, so leave out --metric {metric}; "
        "or, to treat its rows as observations, add --layout observations"
    )


def _ask_for_metric(table: Table, options: ReadOptions) -> NoReturn:
    values = np.empty(0)
    # Only a table that may be square is worth reading, to see what kind of matrix it is.
    if abs(len(table) - table.widths.max()) <= 10:
        with suppress(ReadError):
            values = _observations.read_table(table, "euclidean", options).values
    _ask_for_metric_of(values, table.name)


def _ask_for_metric_of(values: NDArray[Any], name: str) -> NoReturn:
    refuse_similarity(values, name)
    if _has_zero_diagonal(values):
        raise ReadError(
            f"{name}: this may be a distance matrix, but its row and column ids are absent or "
            "differ; give --metric precomputed if it is, or else the metric of its rows"
        )
    raise ReadError(
        f"{name}: a table of observations needs --metric, such as alleles for allele profiles or "
        "euclidean for measurements; if it holds distances, give --metric precomputed"
    )
