"""Adding rows to a single-linkage tree.

The path through the old leaves, with each step as long as its two leaves' merge is high, has the
old tree's ultrametric. So it can stand in for the old spanning tree, whose edges were not kept.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from . import _blocks, _input, _labels
from ._blocks import EDGE, Forest, Keys, Request
from ._cluster import cluster
from ._core import cluster as _cluster_core
from ._core import steps as _core
from ._dendrogram import Dendrogram
from ._extras import needs_extra
from ._input import Array
from ._mapped import BAND_ROWS
from ._observations import MetricLike
from ._progress import Report, progress_bar

# Their distances are whole numbers or one division of them, so values that tie are equal.
_COUNTING = ("alleles", "dice", "hamming", "jaccard", "tanimoto")
_CHECKED_PAIRS = 3


def extend(
    tree: Dendrogram,
    data: Any,
    metric: MetricLike = None,
    *,
    labels: Any = None,
    threads: int | None = None,
    progress: bool = False,
    **metric_options: Any,
) -> Dendrogram:
    """Add rows to a single-linkage tree, measuring the pairs that have a new row.

    The result is that of `cluster` on all the rows, with the tree's `rtol` and `max_height`.

    Parameters
    ----------
    tree : Dendrogram
        From single linkage with ``ties="merge"``. It may have been saved and loaded.
    data : array, data frame or sparse array
        All the observations: the tree's n rows in their order, then the m new ones. With
        ``metric="precomputed"``, the last m rows of the square matrix, of shape (m, n + m).
    metric, **metric_options
        Those that the tree was made with.
    labels : sequence, optional
        The names of the new rows, or of all rows. By default, the index of a pandas data frame.
    threads, progress
        As for `cluster`.

    Examples
    --------
    >>> points = [[0], [1], [5], [3]]
    >>> extend(cluster(points[:3]), points) == cluster(points)
    True
    """
    if not isinstance(tree, Dendrogram):
        raise TypeError(f"tree must be a Dendrogram, not {type(tree).__name__}")
    if (tree.method, tree.ties) != ("single", "merge") or tree._tree.sparse:
        raise ValueError(
            'only a tree from method="single" with ties="merge", and not of a sparse graph, holds '
            "all that new rows need: cluster all the rows again"
        )
    request: Request = ("single", "merge", tree.rtol, tree.max_height)
    _core.check(request, threads)
    n = tree.n_leaves
    if metric == "precomputed":
        rows = _new_distances(data, n, metric_options)
    else:
        rows = _blocks.as_rows(data, metric, metric_options)
    total = rows.shape[metric == "precomputed"]
    if total < n:
        raise ValueError(
            f"data must hold the tree's {n} rows and then the new ones, but has {total}"
        )
    labels = _all_labels(tree, _input.index_of(data, metric) if labels is None else labels, total)
    labels, ranks = _labels.prepare(labels, total)
    try:
        with progress_bar(progress) as report:
            if metric == "precomputed":
                keys = np.arange(total, dtype=np.uint32)
                forest = _insert(tree, _given_bands(rows, n), threads)
            else:
                _check_fit(tree, rows, metric, metric_options)
                keys = _blocks.keys_of(rows, metric, metric_options, threads)
                if _blocks.is_built_in(metric, metric_options):
                    measure = _Measure(rows, keys, metric, metric_options, request, threads, report)
                    forest = measure.forest(tree)
                else:
                    bands = _scipy_bands(rows, keys, n, metric, metric_options)
                    forest = _insert(tree, bands, threads)
                    edges = forest.view(EDGE)
                    edges["low"], edges["high"] = keys[edges["low"]], keys[edges["high"]]
    except ValueError as error:
        raise _input.with_labels(error, labels) from None
    return Dendrogram._wrap(
        _core.single_tree(forest, keys, metric == "precomputed", ranks, request), labels
    )


def _all_labels(tree: Dendrogram, labels: Any, total: int) -> Any:
    old, n = tree.labels, tree.n_leaves
    if labels is None:
        if old is not None and total > n:
            raise ValueError("the tree has labels, so the new rows need labels too")
        return old
    given = _labels.as_array(labels)
    if old is not None and len(given) == total - n:
        is_alike = old.dtype.kind == given.dtype.kind
        return np.concatenate([old, given], dtype=None if is_alike else object)
    if old is not None and len(given) == total and (differs := given[:n] != old).any():
        row = int(np.argmax(differs))
        raise ValueError(
            f"row {row} is {str(given[row])!r}, but {str(old[row])!r} in the tree: "
            "the tree's rows must come first, in their order"
        )
    return given


def _path(tree: Dendrogram, keys: Keys) -> Array:
    """The edge between each two neighbouring leaves."""
    ends = keys[tree.leaf_order]
    edges = np.empty(tree.n_leaves - 1, dtype=EDGE)
    edges["length"] = tree.heights[tree._tree.gaps()]
    edges["low"], edges["high"] = np.minimum(ends[:-1], ends[1:]), np.maximum(ends[:-1], ends[1:])
    return edges


def _check_fit(tree: Dendrogram, rows: Any, metric: MetricLike, options: Mapping[str, Any]) -> None:
    """Measure a few pairs whose distances the tree shows, to catch another metric or other rows."""
    gaps, heights = tree._tree.gaps(), tree.heights
    places = np.flatnonzero((tree.sizes[gaps] == 2) & np.isfinite(heights[gaps]))
    for place in places[np.argsort(heights[gaps[places]])[-_CHECKED_PAIRS:]]:
        pair = np.sort(tree.leaf_order[place : place + 2])
        with _blocks.rows_numbered(pair):
            space = _blocks.space_of(rows[pair], metric, options)
            found = _cluster_core.one(space, ("single", "merge", 0.0, None), None, 1, None)
        if not np.isclose(found.root_height, heights[gaps[place]], rtol=1e-6, atol=0):
            error = ValueError(
                f"rows {pair[0]} and {pair[1]} are {found.root_height:.6g} apart, but "
                f"{heights[gaps[place]]:.6g} in the tree: pass the metric that it was made with, "
                "and its rows first, in their order"
            )
            error.rows = pair.tolist()  # type: ignore[attr-defined]
            raise error


class _Measure:
    """Forests of the rows under a built-in metric."""

    def __init__(
        self,
        rows: Any,
        keys: Keys,
        metric: MetricLike,
        options: Mapping[str, Any],
        request: Request,
        threads: int | None,
        report: Report | None,
    ) -> None:
        self.rows, self.keys, self.metric, self.options = rows, keys, metric, options
        self.request, self.threads, self.report = request, threads, report

    def of(self, rows: Any, keys: Keys, known: tuple[int, Forest] | None) -> Forest:
        space = _blocks.space_of(rows, self.metric, self.options)
        report = self.report if known else None
        return _core.forest(space, keys, known, self.request, self.threads, report)

    def forest(self, tree: Dendrogram) -> Forest:
        path, gaps = _path(tree, self.keys), tree._tree.gaps()
        is_used = np.isfinite(path["length"]) | (tree.max_height is None)
        measured: list[Array] = []
        n, total = tree.n_leaves, len(self.keys)
        with _blocks.rows_numbered(range(n, total)):
            among_new = [self.of(self.rows[n:], self.keys[n:], None)] if total > n else []
        while True:
            known = np.concatenate([path[is_used], *measured]).view(np.uint64)
            across = self.of(self.rows, self.keys, (n, known))
            forest = _core.reduce([across, *among_new], total, self.request, self.threads)
            if self.metric in _COUNTING or not tree.rtol:
                return forest
            # A node with many children shows only the least of its tied lengths. If new rows
            # take over part of its work, the rest's own least length is needed.
            is_open = is_used & (path["length"] > 0) & np.isfinite(path["length"])
            is_kept = _is_among(path.view(np.uint64)[1::2], forest[1::2])
            has_kept = np.zeros(len(tree.heights), bool)
            has_kept[gaps[is_open & is_kept]] = True
            lost = gaps[is_open & ~is_kept]
            nodes = np.unique(lost[has_kept[lost]])
            if not len(nodes):
                return forest
            starts = tree._tree.starts()
            for node in nodes[::-1]:
                steps = slice(starts[node], starts[node] + tree.sizes[node] - 1)
                if is_used[steps][gaps[steps] == node].any():
                    is_used[steps] = False
                    leaves = tree.leaf_order[steps.start : steps.stop + 1]
                    measured.append(self.of(self.rows[leaves], self.keys[leaves], None).view(EDGE))


def _is_among(words: Array, others: Array) -> Array:
    """`np.isin` takes several times as long, in one step that Ctrl-C cannot stop."""
    others, order = np.sort(others), np.argsort(words)
    found = np.empty(len(words), bool)
    found[order] = others.searchsorted(words[order], "right") > others.searchsorted(words[order])
    return found


def _insert(tree: Dendrogram, bands: Iterator[tuple[int, Array]], threads: int | None) -> Forest:
    """The spanning tree between row numbers, given bands of the new rows' distances."""
    path = _path(tree, np.arange(tree.n_leaves, dtype=np.uint32))
    forest = _core.reduce(
        [path.view(np.uint64)], tree.n_leaves, ("single", "merge", 0.0, None), threads
    )
    room = None
    for first, band in bands:
        room = np.empty_like(band) if room is None else room
        forest = _core.insert_band(forest, band, first, room, None, threads)
    return forest


def _new_distances(data: Any, n: int, options: Mapping[str, Any]) -> Array:
    if options:
        raise TypeError(f"precomputed distances take no option {next(iter(options))!r}")
    if _input.is_sparse(data):
        raise TypeError(
            "the new rows' distances must be dense: give an absent pair infinite length"
        )
    rows = _input.as_numbers(data)
    if rows.ndim != 2 or rows.shape[1] != n + len(rows):
        raise ValueError(
            f"the distances from m new rows to all rows must have shape (m, {n} + m), "
            f"not {rows.shape}"
        )
    return rows


def _given_bands(rows: Array, n: int) -> Iterator[tuple[int, Array]]:
    if not len(rows):
        return
    with _blocks.rows_numbered(range(n, n + len(rows))):
        cluster(rows[:, n:], metric="precomputed")
    epsilon = np.finfo(np.float32 if rows.dtype.type is np.float32 else np.float64).eps
    for top in range(0, len(rows), BAND_ROWS):
        new = slice(top, top + BAND_ROWS)
        band = np.array(_input.as_float64(rows[new]), order="C")
        np.minimum(band[:, n:], rows[:, n:][:, new].T, out=band[:, n:])
        if not band.min() >= 0:
            _refuse_negative(
                band, n + top, 64 * epsilon * rows.max(where=np.isfinite(rows), initial=0)
            )
        yield n + top, band


def _scipy_bands(
    rows: Array, keys: Keys, n: int, metric: MetricLike, options: Mapping[str, Any]
) -> Iterator[tuple[int, Array]]:
    """As for all pairs, SciPy gets the row of lower content first, and identical rows are at 0."""
    with needs_extra("scipy", "this metric"):
        from scipy.spatial.distance import cdist

    values = rows if callable(metric) else _input.as_float64(rows)
    for first in range(n, len(rows), BAND_ROWS):
        band = np.zeros((min(BAND_ROWS, len(rows) - first), len(rows)))
        for row, out in enumerate(band, first):
            lower, higher = (
                np.flatnonzero(f(keys[:row], keys[row])) for f in (np.less, np.greater)
            )
            with np.errstate(all="ignore"):
                out[lower] = cdist(values[lower], values[[row]], metric, **options)[:, 0]
                out[higher] = cdist(values[[row]], values[higher], metric, **options)[0]
        largest = band.max(where=np.isfinite(band), initial=0)
        _refuse_negative(band, first, 64 * np.finfo(np.float64).eps * largest)
        yield first, band


def _refuse_negative(band: Array, first: int, rounding: float) -> None:
    i, j = np.unravel_index(band.argmin(), band.shape)
    if not band[i, j] >= -rounding:
        error = ValueError(f"the distance at ({first + i}, {j}) is {band[i, j]}, which is not one")
        error.rows = [int(first + i), int(j)]  # type: ignore[attr-defined]
        raise error
