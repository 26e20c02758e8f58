"""Pictures of trees, on matplotlib axes. Needs the extra ``plot``."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _labels
from ._dendrogram import Dendrogram
from ._extras import needs_extra
from ._sketch import Branch, Sketch

with needs_extra("plot", "Plotting"):
    from matplotlib import pyplot as plt
    from matplotlib.axes import Axes
    from matplotlib.collections import LineCollection, PolyCollection

__all__ = ["dendrogram", "side_by_side"]

_ORIENTATIONS = ("top", "bottom", "left", "right")
# The default colour cycle without its grey, which marks what lies above a cut.
_CLUSTER_COLOURS = ("C0", "C1", "C2", "C3", "C4", "C5", "C6", "C8", "C9")
_ABOVE_CUT = "0.5"
_SMALLEST_FONT, _LARGEST_FONT = 4.5, 10.0
_HEADROOM = 1.06


def dendrogram(
    tree: Dendrogram,
    ax: Axes | None = None,
    *,
    height: float | None = None,
    n_clusters: int | None = None,
    max_leaves: int | None = None,
    orientation: str = "top",
    show_labels: bool | None = None,
) -> Axes:
    """Draw a tree. `Dendrogram.plot` calls this, and describes the arguments."""
    if orientation not in _ORIENTATIONS:
        raise ValueError(
            f"unknown orientation {orientation!r}: choose from {', '.join(_ORIENTATIONS)}"
        )
    sketch = Sketch(tree, max_leaves)
    colours = None
    if height is not None or n_clusters is not None:
        clusters = tree.cut(height, n_clusters=n_clusters)
        if clusters.ndim > 1:
            raise TypeError("a plot is coloured by one cut, not by a list of them")
        colours = _colours(sketch, clusters)
    if ax is None:
        _, ax = plt.subplots(
            figsize=_figure_size(len(sketch.tips), orientation), layout="constrained"
        )
    marked = height if height is not None and math.isfinite(height) else None
    _draw(sketch, ax, orientation, _ceiling([tree], marked), colours, show_labels)
    if marked is not None:
        rule = ax.axhline if orientation in ("top", "bottom") else ax.axvline
        rule(marked, color=_ABOVE_CUT, linestyle="--", linewidth=0.8)
    return ax


def side_by_side(
    a: Dendrogram,
    b: Dendrogram,
    correspondence: Any = None,
    *,
    axes: Sequence[Axes] | None = None,
    max_leaves: int | None = None,
    untangle: bool = True,
    show_labels: bool | None = None,
) -> tuple[Axes, Axes, Axes]:
    """Draw two trees face to face, on one scale, with a line for each pair that corresponds.

    Parameters
    ----------
    a, b : Dendrogram
    correspondence : array_like of shape (k, 2), or a result of `ultralink.gromov_hausdorff`
        Pairs of row numbers. By default leaves are paired by label if both trees have labels,
        and otherwise by row number.
    axes : three Axes, optional
        For `a`, the lines and `b`. By default a new figure is made.
    max_leaves, show_labels
        As in `Dendrogram.plot`.
    untangle : bool
        Rearrange siblings so that fewer lines cross. This is a heuristic.

    Returns
    -------
    The three axes.
    """
    pairs = _pairs(a, b, correspondence)
    left, right = Sketch(a, max_leaves), Sketch(b, max_leaves)
    starts, ends = left.tip_of_each_leaf()[pairs[:, 0]], right.tip_of_each_leaf()[pairs[:, 1]]
    links, counts = np.unique(starts * len(right.tips) + ends, return_counts=True)
    starts, ends = np.divmod(links, len(right.tips))
    for _ in range(4 if untangle else 0):
        ends = right.lean_towards(ends, starts)
        starts = left.lean_towards(starts, ends)

    if axes is None:
        _, tall = _figure_size(max(len(left.tips), len(right.tips)), "left")
        axes = plt.subplots(1, 3, figsize=(9, tall), width_ratios=(5, 2, 5), layout="constrained")[
            1
        ]
    first, middle, second = axes
    ceiling = _ceiling([a, b], None)
    _draw(left, first, "left", ceiling, None, show_labels)
    _draw(right, second, "right", ceiling, None, show_labels)
    rows = zip(_from_top(first, starts), _from_top(second, ends), strict=True)
    widths = _line_width(len(links)) * np.minimum(1 + np.log10(counts), 4)
    lines = [[(0, start), (1, end)] for start, end in rows]
    middle.add_collection(LineCollection(lines, colors="C0", linewidths=widths, alpha=0.7))
    middle.set(xlim=(0, 1), ylim=(1, 0))
    middle.set_axis_off()
    return first, middle, second


def _from_top(ax: Axes, positions: NDArray[np.int64]) -> NDArray[np.float64]:
    bottom, top = ax.get_ylim()
    return (positions - top) / (bottom - top)


def _pairs(a: Dendrogram, b: Dendrogram, correspondence: Any) -> NDArray[np.int64]:
    if not isinstance(a, Dendrogram) or not isinstance(b, Dendrogram):
        raise TypeError(f"expected two Dendrograms, not {type(a).__name__} and {type(b).__name__}")
    if correspondence is None:
        rows = np.arange(a.n_leaves)
        if a.labels is not None and b.labels is not None:
            partners = _labels.match(a.labels, b.labels)
        else:
            partners = rows if a.n_leaves == b.n_leaves else None
        if partners is None:
            raise ValueError(
                "the trees have different leaves: pass a correspondence, "
                "such as the result of ultralink.gromov_hausdorff(a, b)"
            )
        return np.column_stack([rows, partners])
    pairs = np.asarray(getattr(correspondence, "correspondence", correspondence))
    if pairs.ndim != 2 or pairs.shape[1] != 2 or pairs.dtype.kind not in "iu":
        raise ValueError("a correspondence is an array of row numbers, of shape (k, 2)")
    outside = ((pairs < 0) | (pairs >= (a.n_leaves, b.n_leaves))).any(axis=1)
    if outside.any():
        row = int(outside.argmax())
        raise ValueError(f"row {row} of the correspondence, {pairs[row].tolist()}, is out of range")
    return pairs.astype(np.int64)


def _figure_size(tips: int, orientation: str) -> tuple[float, float]:
    if orientation in ("top", "bottom"):
        return min(max(6.4, 0.13 * tips), 14), 4.8
    return 6.4, min(max(3.2, 0.13 * tips + 0.6), 14)


def _ceiling(trees: list[Dendrogram], marked: float | None) -> float:
    """The end of the height axis."""
    tallest = max(float(tree.heights[np.isfinite(tree.heights)][-1]) for tree in trees)
    return min(max(tallest, marked or 0) * _HEADROOM, 1e307) or 1.0


def _line_width(lines: int) -> float:
    return min(max(12 / math.sqrt(lines + 1), 0.5), 1.4)


def _colours(sketch: Sketch, clusters: NDArray[np.int64]) -> dict[Branch, str]:
    """A colour for each branch that lies within one cluster of more than one row."""
    tips, sizes = sketch.tip_of_each_leaf(), np.bincount(clusters)
    candidates = np.empty(len(sketch.tips), dtype=np.int64)
    candidates[tips] = clusters
    candidates[tips[candidates[tips] != clusters]] = -1
    cluster_of = dict(zip(sketch.tips, candidates.tolist(), strict=True))
    turns: dict[int, int] = {}
    colours = {}
    for branch in sketch.branches:
        below = {cluster_of[child] for child in branch.children} or {cluster_of[branch]}
        cluster_of[branch] = cluster = below.pop() if len(below) == 1 else -1
        if cluster >= 0 and sizes[cluster] > 1:
            turn = turns.setdefault(cluster, len(turns))
            colours[branch] = _CLUSTER_COLOURS[turn % len(_CLUSTER_COLOURS)]
    return colours


def _draw(
    sketch: Sketch,
    ax: Axes,
    orientation: str,
    ceiling: float,
    colours: dict[Branch, str] | None,
    show_labels: bool | None,
) -> None:
    def colour(branch: Branch) -> Any:
        return (
            plt.rcParams["axes.edgecolor"] if colours is None else colours.get(branch, _ABOVE_CUT)
        )

    def points(*pairs: tuple[float, float]) -> list[tuple[float, float]]:
        capped = [(along, min(up, ceiling)) for along, up in pairs]
        return capped if orientation in ("top", "bottom") else [(y, x) for x, y in capped]

    lines, line_colours, loose, wedges, wedge_colours = [], [], [], [], []
    for branch in sketch.branches:
        top, children = branch.height, branch.children
        stems = [
            points((child.position, child.height), (child.position, top)) for child in children
        ]
        if children and math.isinf(top):
            loose += stems
        elif children:
            lines += [points((children[0].position, top), (children[-1].position, top)), *stems]
            line_colours += [colour(branch)] * (len(stems) + 1)
        elif branch.size > 1:
            # A subtree is a wedge, and a bundle of siblings a box.
            at, half = branch.position, 0.4 if len(branch.nodes) > 1 else 0
            wedges.append(points((at - 0.4, 0), (at - half, top), (at + half, top), (at + 0.4, 0)))
            wedge_colours.append(colour(branch))
    width = _line_width(len(sketch.tips))
    ax.add_collection(
        LineCollection(
            lines, colors=line_colours, linewidths=width, capstyle="round", clip_on=False
        )
    )
    ax.add_collection(LineCollection(loose, colors="0.7", linewidths=width, linestyles=":"))
    ax.add_collection(
        PolyCollection(wedges, color=wedge_colours, alpha=0.45, linewidths=width, clip_on=False)
    )
    _dress_axes(sketch, ax, orientation, ceiling, show_labels)


def _dress_axes(
    sketch: Sketch, ax: Axes, orientation: str, ceiling: float, show_labels: bool | None
) -> None:
    count = len(sketch.tips)
    margin = max(0.5, count / 200)
    tips = (-margin, count - 1 + margin)
    heights = (0, ceiling) if orientation in ("top", "right") else (ceiling, 0)
    if upright := orientation in ("top", "bottom"):
        ax.set(xlim=tips, ylim=heights, ylabel="height")
        ax.xaxis.set_ticks_position("bottom" if orientation == "top" else "top")
    else:
        ax.set(ylim=tips[::-1], xlim=heights, xlabel="height")
        ax.yaxis.set_ticks_position("right" if orientation == "left" else "left")
    for side, spine in ax.spines.items():
        spine.set_visible(side == ("left" if upright else "bottom"))

    axis, pixels = (ax.xaxis, ax.bbox.width) if upright else (ax.yaxis, ax.bbox.height)
    room = pixels * 72 / ax.figure.dpi / count
    axis.set_tick_params(length=0)
    if not (room >= _SMALLEST_FONT if show_labels is None else show_labels):
        axis.set_ticks([])
        return
    names = [_name(sketch.tree, tip) for tip in sketch.tips]
    size = min(max(room, 1), _LARGEST_FONT)
    is_crowded = upright and 0.7 * size * max(map(len, names)) > room
    axis.set_ticks(range(count), names, fontsize=size, rotation=90 * is_crowded, parse_math=False)


def _name(tree: Dendrogram, tip: Branch) -> str:
    if tip.size > 1:
        return f"({tip.size:,}{' more' if len(tip.nodes) > 1 else ''})"
    return str(tip.nodes[0] if tree.labels is None else tree.labels[tip.nodes[0]])
