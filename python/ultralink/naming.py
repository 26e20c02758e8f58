"""Cluster names that hold from one run to the next.

A name is a positive integer. Old clusters and new ones are matched by the samples that they
share, largest overlap first, and a matched cluster keeps its name. Every other cluster gets a name
above all that were ever issued, so a retired name never returns. The cost is O(n log n).
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from operator import index
from typing import Any, Literal

__all__ = ["Change", "Naming", "addresses", "name_clusters"]


@dataclass(frozen=True)
class Change:
    """One event between two runs.

    Attributes
    ----------
    kind
        ``"merge"``: a cluster holds samples of several old ones. ``"split"``: an old cluster's
        samples lie in several. ``"new"``: a name was issued. ``"retired"``: a name left use.
    before, after
        The names involved, ascending.
    """

    kind: Literal["merge", "split", "new", "retired"]
    before: tuple[int, ...]
    after: tuple[int, ...]


@dataclass(frozen=True)
class Naming:
    """The cluster names at one cut.

    Attributes
    ----------
    names
        Each sample's cluster name, by id.
    issued
        The highest name ever issued, in use or retired. It is raised to the highest in `names`.
    changes
        What happened since the previous run; empty for a first run.
    """

    names: Mapping[Any, int]
    issued: int = 0
    changes: tuple[Change, ...] = field(default=(), compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "issued", max([self.issued, *self.names.values()]))

    def __repr__(self) -> str:
        return (
            f"<Naming: {len(self.names)} samples, {len(set(self.names.values()))} clusters, "
            f"{self.issued} names issued>"
        )


def name_clusters(
    ids: Iterable[Hashable], clusters: Iterable[int], previous: Naming | None = None
) -> Naming:
    """Name the clusters of one cut, keeping the names of an earlier run.

    A name goes to the cluster with most of its samples, and a cluster takes the name that most of
    its samples had. Where that name is taken, the next largest overlap decides. Equal overlaps go
    to the older name, then to the lower cluster number. New names follow the cluster numbers, which
    for a tree with labels do not depend on row order.

    Parameters
    ----------
    ids
        A distinct id for each sample.
    clusters
        Each sample's cluster number, as from `Dendrogram.cut`.
    previous
        The naming at the same cut in the run before.

    Examples
    --------
    >>> first = name_clusters("abc", [0, 0, 1])
    >>> name_clusters("dab", [0, 1, 1], first).names
    {'d': 3, 'a': 1, 'b': 1}
    """
    cluster_of = _clusters_by_id(list(ids), list(clusters))
    old = previous or Naming({})
    overlaps = Counter(
        (old.names[sample], cluster)
        for sample, cluster in cluster_of.items()
        if sample in old.names
    )
    name_of: dict[int, int] = {}
    kept: set[int] = set()
    for name, cluster in sorted(overlaps, key=lambda pair: (-overlaps[pair], pair)):
        if name not in kept and cluster not in name_of:
            name_of[cluster] = name
            kept.add(name)
    unnamed = sorted(set(cluster_of.values()) - name_of.keys())
    name_of.update((cluster, old.issued + k) for k, cluster in enumerate(unnamed, 1))

    names = {sample: name_of[cluster] for sample, cluster in cluster_of.items()}
    if previous is None:
        return Naming(names)
    changes = (
        *_merges_and_splits(sorted((name, name_of[cluster]) for name, cluster in overlaps)),
        *(Change("new", (), (name_of[cluster],)) for cluster in unnamed),
        *(Change("retired", (name,), ()) for name in sorted(set(old.names.values()) - kept)),
    )
    return Naming(names, old.issued, changes)


def addresses(namings: Iterable[Naming]) -> dict[Any, str]:
    """Each sample's names joined by dots, such as ``"3.12.40"``; give the cuts coarsest first."""
    levels = [naming.names for naming in namings]
    if not levels or any(level.keys() != levels[0].keys() for level in levels):
        raise ValueError("addresses need at least one naming, and the same samples in all")
    return {sample: ".".join(str(level[sample]) for level in levels) for sample in levels[0]}


def _clusters_by_id(ids: list[Hashable], clusters: list[int]) -> dict[Hashable, int]:
    if len(ids) != len(clusters):
        raise ValueError(f"there are {len(ids)} ids but {len(clusters)} cluster numbers")
    try:
        cluster_of = dict(zip(ids, map(index, clusters), strict=True))
    except TypeError as error:
        raise TypeError(f"each sample needs one id and one cluster number: {error}") from None
    if len(cluster_of) < len(ids):
        raise ValueError(f"the id {Counter(ids).most_common(1)[0][0]!r} occurs more than once")
    return cluster_of


def _merges_and_splits(moves: list[tuple[int, int]]) -> list[Change]:
    """From the sorted (old name, new name) pairs that share a sample."""
    sources, targets = defaultdict(list), defaultdict(list)
    for before, after in moves:
        sources[after].append(before)
        targets[before].append(after)
    merges = [Change("merge", tuple(old), (new,)) for new, old in sources.items() if len(old) > 1]
    splits = [Change("split", (old,), tuple(new)) for old, new in targets.items() if len(new) > 1]
    return merges + splits
