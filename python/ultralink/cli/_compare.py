"""``ultralink compare``."""

import math
from collections.abc import Sequence
from itertools import combinations

from .._compare import cophenetic_distance, gromov_hausdorff_matrix
from .._dendrogram import Dendrogram
from ..io import read_tree
from ..io._output import separator_for, text_cell
from . import _files
from ._report import Report, count, number_text

_HEADER = ["tree_a", "tree_b", "cophenetic", "gh_lower", "gh_upper", "gh_exact"]


def run(
    paths: Sequence[str],
    time_limit: float,
    half_heights: bool,
    output: str | None,
    threads: int | None,
    progress: bool | None,
    quiet: bool,
) -> None:
    output = "-" if output is None else output
    _files.check(paths, {"-o": output})
    report = Report(quiet, progress)
    trees = [read_tree(path, half_heights=half_heights) for path in paths]
    finite = [i for i, tree in enumerate(trees) if math.isfinite(tree.heights[-1])]
    for i in sorted(set(range(len(trees))).difference(finite)):
        report.warn(f"Note: {paths[i]!r} has no finite root, so its distances are NA")
    bounds = {}
    if len(finite) > 1:
        result = gromov_hausdorff_matrix(
            [trees[i] for i in finite],
            time_limit=None if math.isinf(time_limit) else time_limit,
            threads=threads,
            progress=report.progress,
        )
        for (a, i), (b, j) in combinations(enumerate(finite), 2):
            lower, upper = result.lower[a, b], result.upper[a, b]
            bounds[i, j] = [number_text(lower), number_text(upper), str(lower == upper).lower()]

    separator = separator_for(output)
    samples = [_samples(tree) for tree in trees]
    rows = [_HEADER]
    for i, j in combinations(range(len(trees)), 2):
        same = (i, j) in bounds and samples[i] == samples[j]
        cophenetic = number_text(cophenetic_distance(trees[i], trees[j])) if same else "NA"
        names = [text_cell(paths[k], separator) for k in (i, j)]
        rows.append([*names, cophenetic, *bounds.get((i, j), ["NA"] * 3)])
    report.say(f"Compared {count(len(rows) - 1, 'pair')} of trees")
    if unsolved := sum(row[-1] == "false" for row in rows):
        report.warn(f"Note: {count(unsolved, 'pair')} reached --time-limit, with bounds only")
    table = "".join(separator.join(row) + "\n" for row in rows)
    report.finish([(output, [table.encode(errors="surrogateescape")])])


def _samples(tree: Dendrogram) -> set[str]:
    return set(map(str, range(tree.n_leaves) if tree.labels is None else tree.labels))
