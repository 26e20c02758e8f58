"""``ultralink cluster``."""

import io
import tempfile
import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from .._cluster import cluster
from .._dendrogram import Dendrogram
from .._extras import needs_extra
from ..io import Dataset
from ..io._names import name_chunks
from ..io._output import separator_for
from . import _cuts, _files
from ._input import load, rows_by_id
from ._report import Report, count

_PLOT_INCHES = (10, 6)
_PLOT_DPI = 150


def run(
    file: str,
    method: str,
    ties: str | None,
    heights: Sequence[float],
    counts: Sequence[int],
    previous: str | None,
    output: str | None,
    log: str | None,
    newick: str | None,
    half_heights: bool,
    plot: str | None,
    save: str | None,
    max_height: float | None,
    scheduler: str | None,
    rtol: float | None,
    threads: int | None,
    progress: bool | None,
    quiet: bool,
    **reading: Any,
) -> None:
    cuts = _cuts.plan(method, heights, counts, max_height)
    if previous is not None and not cuts:
        raise ValueError("--previous needs a --cut or --clusters to name")
    if log is not None and previous is None:
        raise ValueError("--log lists the changes since --previous, which is not given")
    # The table goes to standard output, unless that is where the only thing asked for goes.
    if output is None and (cuts or "-" not in (newick, plot, save)):
        output = "-"
    _files.check(
        [file, previous],
        {"-o": output, "--log": log, "--newick": newick, "--plot": plot, "--save": save},
    )
    picture_format = "" if plot is None else _picture_format(plot)
    earlier = {} if previous is None else _cuts.read_previous(previous, cuts)

    report = Report(quiet, progress)
    data, options = load(file, report, **reading)
    ties = ties or ("break" if method == "complete" else "merge")
    options |= {"ties": ties, "labels": data.ids, "rtol": rtol, "max_height": max_height}
    with rows_by_id(file, data):
        if scheduler is None:
            options |= {"threads": threads, "progress": report.progress}
            tree = cluster(data.values, method, data.metric, **options)
        else:
            tree = _cluster_on_dask(scheduler, data, method, options)
    merges = count(len(tree.heights) - tree.n_leaves, "merge")
    report.say(f"{method.title()} linkage, ties {ties}: {merges}, up to {tree.heights[-1]:.6g}")

    ids = data.ids or [str(row) for row in range(tree.n_leaves)]
    namings = _cuts.name_cuts(tree, ids, cuts, earlier, report)
    outputs: list[tuple[str, Iterable[bytes]]] = []
    if output is not None:
        address = _cuts.coarse_to_fine(cuts, namings) if len(cuts) > 1 else []
        outputs.append((output, name_chunks(output, ids, namings, address)))
    if not cuts and (newick, plot, save) == (None, None, None):
        report.warn("Note: the table has only ids; give --cut or --clusters for cluster names")
    if log is not None:
        outputs.append((log, _cuts.log_chunks(namings, separator_for(log))))
    if newick is not None:
        text = tree.to_newick(half_heights=half_heights)
        outputs.append((newick, [text.rstrip("\n").encode(), b"\n"]))
    if save is not None:
        outputs.append((save, [_saved(tree)]))
    if plot is not None:
        outputs.append((plot, [_picture(tree, cuts, picture_format, report)]))
    report.finish(outputs)


def _cluster_on_dask(
    address: str, data: Dataset, method: str, options: dict[str, Any]
) -> Dendrogram:
    with needs_extra("dask", "--scheduler"):
        from distributed import Client

        from ..dask import cluster as cluster_on

    with Client(address) as client:  # type: ignore[no-untyped-call]
        return cluster_on(data.values, method, data.metric, client=client, **options)


def _saved(tree: Dendrogram) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        tree.save(path := Path(folder, "tree"))
        return path.read_bytes()


def _picture_format(path: str) -> str:
    with needs_extra("plot", "--plot"):
        from matplotlib.backend_bases import FigureCanvasBase

    suffix = Path(path.lower().removesuffix(".gz")).suffix.lstrip(".") or "png"
    if suffix not in FigureCanvasBase.get_supported_filetypes():
        raise ValueError(f"--plot {path}: there is no format {suffix!r}; use .png, .svg or .pdf")
    return suffix


def _picture(tree: Dendrogram, cuts: Sequence[_cuts.Cut], suffix: str, report: Report) -> bytes:
    from matplotlib.figure import Figure

    figure = Figure(figsize=_PLOT_INCHES, layout="constrained")
    colours: dict[str, Any] = {}
    if cuts:
        colours = {"height": cuts[0].height, "n_clusters": cuts[0].n_clusters}
    picture = io.BytesIO()
    with warnings.catch_warnings(record=True) as complaints:
        tree.plot(ax=figure.add_subplot(), **colours)
        figure.savefig(picture, format=suffix, dpi=_PLOT_DPI)
    if complaints:
        report.warn(f"Note: --plot: {complaints[0].message}")
    return picture.getvalue()
