"""The cuts of one run: their headings, their names, and the account of what changed."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from .._dendrogram import Dendrogram
from ..io import ReadError, read_names
from ..io._source import source_name
from ..naming import Change, Naming, name_clusters
from ._commands import METHODS
from ._report import Report, count, number_text

# Other columns of an earlier output, such as a lab's own notes, are passed over.
_HEADING = re.compile(rf"(?:{'|'.join(METHODS)})_(?:k\d+|inf|\d[\d.e+-]*)")


@dataclass(frozen=True)
class Cut:
    """A height or a number of clusters. The heading holds the method, as names belong to both."""

    heading: str
    height: float | None = None
    n_clusters: int | None = None


def plan(
    method: str, heights: Sequence[float], counts: Sequence[int], max_height: float | None
) -> list[Cut]:
    if max_height is not None and max(heights, default=0) > max_height:
        raise ValueError(
            f"--cut {number_text(max(heights))} is above --max-height {number_text(max_height)}"
        )
    cuts = [Cut(f"{method}_{number_text(height)}", height=height) for height in heights]
    cuts += [Cut(f"{method}_k{k}", n_clusters=k) for k in counts]
    for heading, times in Counter(cut.heading for cut in cuts).items():
        if times > 1:
            raise ValueError(f"the cut {heading} is given twice")
    return cuts


def read_previous(path: str, cuts: Sequence[Cut]) -> dict[str, Naming]:
    previous = read_names(path, _HEADING)
    if not previous:
        raise ReadError(
            f"{source_name(path)}: --previous needs an earlier output, but no column is headed "
            f"by a cut, such as {cuts[0].heading}"
        )
    if not any(cut.heading in previous for cut in cuts):
        raise ReadError(
            f"{source_name(path)}: its cuts ({', '.join(previous)}) include none of this run's "
            f"({', '.join(cut.heading for cut in cuts)}), so no name could be kept; use the same "
            "--method and a --cut in common, or rename its column to carry the names over"
        )
    return previous


def name_cuts(
    tree: Dendrogram,
    ids: Sequence[str],
    cuts: Sequence[Cut],
    previous: Mapping[str, Naming],
    report: Report,
) -> dict[str, Naming]:
    """A naming for each cut, and an empty one for each earlier cut, to keep its names retired."""
    known = {sample for naming in previous.values() for sample in naming.names}
    if previous:
        kept = len(known.intersection(ids))
        report.say(
            f"Since the previous run: {count(kept, 'sample')} kept, {len(ids) - kept} added, "
            f"{len(known) - kept} removed"
        )
        if not kept:
            report.warn("Note: no id is in the previous output, so all names are new")
        if tree.labels is None:
            report.warn("Note: with no ids, --previous matches samples by row number")
    namings = {}
    for cut in cuts:
        clusters = tree.cut(cut.height, n_clusters=cut.n_clusters)
        naming = namings[cut.heading] = name_clusters(
            ids, clusters.tolist(), previous.get(cut.heading)
        )
        _describe(cut, naming, report)
        if previous and not previous.get(cut.heading, Naming({})).names:
            report.warn(f"Note: {cut.heading} is not in the previous output, so its names are new")
    for heading, naming in previous.items():
        if heading not in namings:
            namings[heading] = Naming({}, naming.issued)
            if naming.names:
                report.warn(f"Note: {heading} is not cut in this run, so its names are retired")
    return namings


def coarse_to_fine(cuts: Sequence[Cut], namings: Mapping[str, Naming]) -> list[str]:
    """Cuts of one tree are nested, so the coarser has fewer clusters."""

    def fineness(cut: Cut) -> tuple[int, int, float]:
        return (
            len(set(namings[cut.heading].names.values())),
            cut.n_clusters or 0,
            -(cut.height or 0),
        )

    return [cut.heading for cut in sorted(cuts, key=fineness)]


def _describe(cut: Cut, naming: Naming, report: Report) -> None:
    sizes = Counter(naming.names.values())
    kinds = Counter(change.kind for change in naming.changes)
    changed = f"; {kinds['new']} new, {kinds['retired']} retired" if kinds else ""
    report.say(
        f"{cut.heading}: {count(len(sizes), 'cluster')}, the largest with "
        f"{count(max(sizes.values()), 'sample')}{changed}"
    )
    if cut.n_clusters is not None and len(sizes) < min(cut.n_clusters, len(naming.names)):
        report.warn(
            f"Note: {cut.heading} has {count(len(sizes), 'cluster')}, as more would split a tie"
        )
    for change in naming.changes:
        if change.kind in ("merge", "split"):
            before, after = _sides(change)
            verb = "merged" if change.kind == "merge" else "split"
            report.warn(f"{cut.heading}: {before} {verb} into {after}")


def _sides(change: Change) -> list[str]:
    # A spreadsheet would read 3,500 or 3 500 as one number.
    return [" & ".join(map(str, names)) for names in (change.before, change.after)]


def log_chunks(namings: Mapping[str, Naming], separator: str) -> Iterator[bytes]:
    rows = [["cut", "event", "before", "after"]]
    for heading, naming in namings.items():
        rows += [[heading, change.kind, *_sides(change)] for change in naming.changes]
    yield "".join(separator.join(row) + "\n" for row in rows).encode()
