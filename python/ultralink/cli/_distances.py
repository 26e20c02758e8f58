"""``ultralink distances``."""

from typing import Any

from .._pdist import pdist
from ..io._output import has_suffix, matrix_chunks
from . import _files
from ._input import load, rows_by_id
from ._report import Report


def run(
    file: str,
    output: str | None,
    threads: int | None,
    progress: bool | None,
    quiet: bool,
    **reading: Any,
) -> None:
    output = "-" if output is None else output
    _files.check([file], {"-o": output})
    report = Report(quiet, progress)
    data, options = load(file, report, **reading)
    distances = data.values
    if data.metric != "precomputed":
        with rows_by_id(file, data):
            distances = pdist(
                data.values, data.metric, threads=threads, progress=report.progress, **options
            )
    if data.ids and has_suffix(output, ".npy"):
        report.warn("Note: a .npy file has no ids; its rows are in the input's order")
    report.finish([(output, matrix_chunks(output, distances, data.ids))])
