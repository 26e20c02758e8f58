"""Recompute and draw the cases of Carlsson and Mémoli, JMLR 11 (2010), 1425–1470.

    python examples/paper.py FOLDER

It prints the values and writes one picture a case. It needs the extras ``plot`` and ``scipy``.
"""

import argparse
import itertools
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike, NDArray
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform

import ultralink as ul
from ultralink import theory
from ultralink.plot import side_by_side

Floats = NDArray[np.float64]

STYLE = {"axes.spines.top": False, "axes.spines.right": False, "axes.titlesize": 10.5}
METHODS = ("single", "average", "complete")


def tree_of(distances: ArrayLike, method: str = "single", labels: object = None) -> ul.Dendrogram:
    return ul.cluster(distances, method, "precomputed", labels=labels)


def draw_trees(title: str, rows: Sequence[dict[str, ul.Dendrogram]]) -> Figure:
    """A grid of titled trees, on one scale."""
    size = (2.9 * len(rows[0]), 0.5 + 2.5 * len(rows))
    figure, axes = plt.subplots(
        len(rows), len(rows[0]), figsize=size, layout="constrained", squeeze=False
    )
    top = max(tree.heights[-1] for row in rows for tree in row.values())
    for row, row_axes in zip(rows, axes, strict=True):
        for (name, tree), ax in zip(row.items(), row_axes, strict=True):
            tree.plot(ax=ax)
            ax.set(title=name, ylim=(0, 1.06 * top))
            ax.set_ylabel("height" if ax is row_axes[0] else "")
    figure.suptitle(title)
    return figure


def example_3() -> Figure:
    """Merging one pair at a time depends on the order; merging all tied pairs at once does not."""
    distances, names = squareform([1.0, 2, 5, 5, 3, 6, 6, 3, 7, 4]), np.arange(1, 6)
    pairwise: Counter[ul.Dendrogram] = Counter()
    invariant: Counter[ul.Dendrogram] = Counter()
    for order in map(list, itertools.permutations(range(5))):
        shuffled = squareform(distances[np.ix_(order, order)])
        pairwise[
            ul.Dendrogram.from_linkage(linkage(shuffled, "complete"), labels=names[order])
        ] += 1
        invariant[tree_of(shuffled, "complete", names[order])] += 1
    print(
        f"  in 120 orders SciPy gives {len(pairwise)} different trees, ultralink {len(invariant)}"
    )
    trees = {f"SciPy, tree {k + 1}: {n} orders": t for k, (t, n) in enumerate(pairwise.items())}
    trees |= {f"ultralink: all {n} orders": tree for tree, n in invariant.items()}
    return draw_trees(
        "Example 3: complete linkage, a pair at a time (Figure 7) and with ties merged (Figure 8)",
        [trees],
    )


def figure_13() -> Figure:
    """The Gromov–Hausdorff distance compares trees of different sizes."""
    first = ul.Dendrogram.from_ultrametric(
        np.array([1, 5, 5, 5, 5, 3]) / 3, labels=["x1", "x2", "x3", "x4"]
    )
    second = ul.Dendrogram.from_ultrametric(np.array([11, 11, 8]) / 6, labels=["y1", "y2", "y3"])
    distance = ul.gromov_hausdorff(first, second)
    print(f"  d_GH = {float(distance):.6f}")
    figure, axes = plt.subplots(1, 3, figsize=(8, 3), width_ratios=(5, 2, 5), layout="constrained")
    side_by_side(first, second, distance, axes=axes)
    figure.suptitle(f"Figure 13: a best correspondence, and $d_{{GH}}$ = {float(distance):.4f}")
    return figure


def chaining(n: int = 8, noise: float = 0.1) -> Figure:
    """Single linkage cannot tell a line from a simplex, even under noise (Remark 16)."""
    rng = np.random.default_rng(0)
    spaces = {
        f"line $L_{n}$": ul.pdist(np.arange(n)),
        f"simplex $\\Delta_{n}$": np.ones(n * (n - 1) // 2),
    }
    exact = {name: tree_of(space) for name, space in spaces.items()}
    noisy = {
        f"{name}, ±{noise}": tree_of(space + rng.uniform(-noise, noise, len(space)))
        for name, space in spaces.items()
    }
    same, apart = len(set(exact.values())) == 1, ul.cophenetic_distance(*noisy.values())
    print(f"  one tree for both: {same}; with noise {noise} they differ by {apart:.3f}")
    title = f"Chaining: the same tree, and with noise {apart:.2f} apart (at most {2 * noise})"
    return draw_trees(title, [exact | noisy])


def remark_17(nudge: float = 0.1) -> Figure:
    """A small change moves average and complete linkage a long way."""
    before, after = {}, {}
    for method in METHODS:
        trees = [
            ul.cluster([[0], [1], [end]], method, labels=list("ABC")) for end in (2, 2 + nudge)
        ]
        moved = ul.cophenetic_distance(*trees)
        print(f"  {method} linkage moves by {moved:.3g}")
        before[f"{method}: 0, 1, 2"] = trees[0]
        after[f"0, 1, {2 + nudge}: moves by {moved:.3g}"] = trees[1]
    return draw_trees(f"Remark 17: one of three points on a line moves by {nudge}", [before, after])


def remark_20() -> Figure:
    """Shrinking a distance can raise a merge height, except under single linkage."""
    rows: list[dict[str, ul.Dendrogram]] = [{}, {}]
    for method, (row, ab) in itertools.product(METHODS, zip(rows, (5, 2), strict=True)):
        tree = tree_of([ab, 3, 4], method, list("ABC"))
        caption = f"{method}, AB = {ab}: u(A, C) = {tree.cophenetic(0, 2):g}"
        row[caption] = tree
        print(f"  {caption}")
    return draw_trees("Remark 20: AB shrinks from 5 to 2, with AC = 3 and BC = 4", rows)


def shapes(pieces: NDArray[np.int64], along: Floats) -> Floats:
    """The points that lie a share `along` the way round a ring, an arc, a wave and a small ring."""
    turn = np.exp(2j * np.pi * along)
    curves = [
        turn,
        1.6 * np.exp(1j * np.pi * (0.6 + 0.8 * along)),
        2.3 + 0.3 * np.sin(4 * np.pi * along) + 1j * (3 * along - 1.5),
        0.1 + 0.15 * turn,
    ]
    points = np.choose(pieces, curves)
    return np.column_stack([points.real, points.imag])


def convergence() -> Figure:
    """The trees of growing samples approach the tree of the shapes, under Theorem 28's bound."""
    rng, dense = np.random.default_rng(0), 50_000
    pieces = np.repeat(np.arange(4), dense)
    support = shapes(pieces, np.tile(np.linspace(0, 1, dense), 4))
    drawn = rng.choice(4, size=10_000, p=[0.38, 0.26, 0.29, 0.07])
    points = shapes(drawn, rng.random(len(drawn)))
    sizes, bounds, distances = [100, 200, 500, 1000, 2000, 5000, 10_000], [], []
    for n in sizes:
        bound = theory.limit_bound(points[:n], support, pieces)
        distances.append(float(ul.gromov_hausdorff(ul.cluster(points[:n]), bound.limit)))
        bounds.append(bound.bound)
        note = "" if bound.applies else " (too sparse for the theorem's condition)"
        print(f"  {n:>6} points: d_GH = {distances[-1]:.4f}, bound {bound.bound:.4f}{note}")

    figure, (left, middle, right) = plt.subplots(1, 3, figsize=(10.5, 3.2), layout="constrained")
    sample = points[:300]
    tree = ul.cluster(sample)
    left.scatter(*sample.T, c=[f"C{cluster}" for cluster in tree.cut(n_clusters=4)], s=9)
    left.set(title=f"{len(sample)} points from four shapes", aspect="equal")
    left.set_anchor("N")
    left.set_axis_off()
    tree.plot(ax=middle, n_clusters=4, max_leaves=len(sample), show_labels=False)
    middle.set_title("Their single-linkage tree")
    right.loglog(sizes, bounds, "--", color="0.45", label="proven bound")
    right.loglog(sizes, distances, "o-", markersize=4, label="exact $d_{GH}$")
    right.set(title="Distance to the tree of the shapes", xlabel="points")
    right.legend(frameon=False)
    return figure


CASES = (example_3, figure_13, chaining, remark_17, remark_20, convergence)


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="where the pictures go")
    parser.add_argument("--dpi", type=int, default=120, help="their resolution (default: 120)")
    options = parser.parse_args(arguments)
    options.folder.mkdir(parents=True, exist_ok=True)
    for case in CASES:
        path = options.folder / f"{case.__name__}.png"
        print(f"{path}: {case.__doc__}")
        with plt.rc_context(STYLE):
            figure = case()
            figure.savefig(path, dpi=options.dpi)
        plt.close(figure)


if __name__ == "__main__":
    main()
