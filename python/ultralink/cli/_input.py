"""FILE and its flags, as the library's arguments."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from .._pdist import pdist
from ..io import Dataset, ReadError, read
from ..io._alleles import percent
from ..io._dataset import shown
from ..io._output import matrix_size
from ..io._source import source_name
from ._report import Report, count


def load(
    file: str,
    report: Report,
    *,
    metric: str | None,
    missing: str | None,
    p: float | None,
    ids: bool | None,
    id_column: str | None,
    **options: Any,
) -> tuple[Dataset, dict[str, Any]]:
    """The data, and the options of its metric."""
    if missing is not None and metric != "alleles":
        raise ValueError("--missing needs --metric alleles")
    if p is not None and metric != "minkowski":
        raise ValueError("--p needs --metric minkowski")
    if id_column is not None and ids is False:
        raise ValueError("--id-column does not go with --no-ids")
    try:
        data = read(file, metric, ids=ids if id_column is None else id_column, **options)
    except ReadError:
        _refuse_unknown_metric(metric)
        raise

    rows = count(n_samples(data), "sample")
    if data.metric == "precomputed":
        report.say(f"Read the distances of {rows}")
    else:
        noun = ("locus", "loci") if data.metric == "alleles" else ("feature",)
        report.say(f"Read {rows} with {count(data.values.shape[1], *noun)}")
    if data.ids is None:
        report.say("There are no ids, so samples go by row number, from 0")
    for note in data.notes:
        report.warn(f"Note: {note}")
    for sample, share in data.dropped.items():
        report.warn(f"Dropped {sample!r}: {percent(share)} of loci called")

    # The reader has applied --min-called already.
    given = {"missing": missing, "p": p, "min_called": 0 if metric == "alleles" else None}
    return data, {key: value for key, value in given.items() if value is not None}


def _refuse_unknown_metric(metric: str | None) -> None:
    """Under a misspelt "alleles", the fault is the flag's and not that of the file's first LNF."""
    if metric not in (None, "precomputed"):
        with suppress(ImportError):
            try:
                pdist([[1, 2]], metric)
            except ValueError as error:
                if "unknown metric" in str(error):
                    raise


def n_samples(data: Dataset) -> int:
    if data.values.ndim == 1:
        return matrix_size(data.values)
    return int(data.values.shape[0])


@contextmanager
def rows_by_id(file: str, data: Dataset) -> Iterator[None]:
    """The library counts rows from 0, and the user knows them by id."""
    try:
        yield
    except ValueError as error:
        rows = getattr(error, "rows", None) or ()
        if not rows:
            raise
        ids = data.ids
        key = ", ".join(f"row {row} is {shown(ids[row])}" for row in rows) if ids else ""
        raise ValueError(f"{source_name(file)}: {error} ({key or 'rows count from 0'})") from None
