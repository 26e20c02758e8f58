"""A search for violations of Theorem 18's conditions, and of permutation invariance."""

from __future__ import annotations

import math
import string
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._cluster import cluster
from .._dendrogram import Dendrogram, Floats, Integers
from ._arguments import real, whole
from ._triples import check_ultrametric

Method = Callable[[Floats], Floats]
"""From a square matrix of distances to the square ultrametric."""

_CONDITIONS = {
    "I": "two points merge at their distance",
    "II": "a map that lengthens no distance raises no merge height",
    "III": "nothing merges below the smallest distance",
    "order": "reordering the points changes no merge height",
}
_SHORTEST_SIDE, _LONGEST_SIDE = 1, 5


@dataclass(frozen=True, eq=False, repr=False)
class Counterexample:
    """A small metric space on which a method breaks a condition.

    Attributes
    ----------
    condition : {"I", "II", "III", "order"}
    distances : ndarray of shape (n, n)
    pair : (int, int)
        The two points that show the fault.
    height : float
        Where the method merges them.
    image, mapping, image_height : ndarray of shape (m, m), ndarray of shape (n,), float
        For "II" and "order": a second space, where each point goes in it, and the height at which
        the pair merges there. Otherwise None.
    """

    condition: str
    distances: Floats
    pair: tuple[int, int]
    height: float
    image: Floats | None = None
    mapping: Integers | None = None
    image_height: float | None = None

    def __repr__(self) -> str:
        names = string.ascii_uppercase
        (i, j), rule = self.pair, _CONDITIONS[self.condition]
        title = "Order invariance" if self.condition == "order" else f"Condition {self.condition}"
        lines = [
            f"{title} fails ({rule}).",
            f"With {_sides(self.distances, names)},",
            f"{names[i]} and {names[j]} merge at {self.height:.8g}.",
        ]
        if self.mapping is None or self.image is None:
            return "\n  ".join(lines)
        if self.condition == "order":
            order = ", ".join(names[point] for point in np.argsort(self.mapping))
            lines.append(f"Given in the order {order}, they merge at {self.image_height:.8g}.")
        else:
            small = string.ascii_lowercase
            arrows = ", ".join(f"{names[x]} to {small[y]}" for x, y in enumerate(self.mapping))
            lines += [
                f"Send {arrows}, with {_sides(self.image, small)}.",
                f"No distance grows, yet {small[self.mapping[i]]} and {small[self.mapping[j]]} "
                f"merge at {self.image_height:.8g}.",
            ]
        return "\n  ".join(lines)


@dataclass(frozen=True, eq=False, repr=False)
class AxiomReport:
    """The outcome of `check_axioms`. It is true if nothing was found: evidence, but not proof.

    Attributes
    ----------
    violations : mapping
        For each of "I", "II", "III" and "order" that failed, a `Counterexample`.
    trials : int
    """

    violations: Mapping[str, Counterexample]
    trials: int

    @property
    def holds(self) -> bool:
        """Whether the search found no violation."""
        return not self.violations

    @property
    def counterexample(self) -> Counterexample | None:
        """The smallest of the violations, or None."""
        return min(self.violations.values(), key=lambda found: len(found.distances), default=None)

    def __bool__(self) -> bool:
        return self.holds

    def __repr__(self) -> str:
        parts = [repr(found) for found in self.violations.values()]
        if passed := [condition for condition in _CONDITIONS if condition not in self.violations]:
            parts.append(
                f"No violation of {', '.join(passed)} in {self.trials:,} trials. "
                "That is evidence, not proof."
            )
        return "\n".join(parts)


def check_axioms(
    method: str | Callable[[Floats], Any],
    *,
    trials: int = 500,
    seed: int = 0,
    max_points: int = 10,
    square: bool = False,
    ties: str = "merge",
    rtol: float = 1e-6,
) -> AxiomReport:
    """Search small metric spaces for a breach of Theorem 18's conditions or of order invariance.

    For any linkage. By the theorem, single linkage is the only method for which

    I. two points at distance δ merge at δ;
    II. a map between spaces that lengthens no distance raises no merge height;
    III. nothing merges below the smallest distance.

    A counterexample is proof of a fault. Finding none is evidence, not proof.

    Parameters
    ----------
    method : str or callable
        A method of `ultralink.cluster`, or a function of a condensed distance vector, as SciPy's
        ``linkage`` is. It returns a `Dendrogram`, a SciPy linkage matrix, or the ultrametric,
        condensed or square.
    trials : int
        The number of spaces, which grow from 2 points to `max_points` (at most 25).
    seed : int
    square : bool
        Pass the function a square matrix instead.
    ties : {"merge", "break"}
        For a method given by name.
    rtol : float
        Heights that differ by at most this, relatively, count as equal.

    Examples
    --------
    >>> check_axioms("single").holds, list(check_axioms("average").violations)
    (True, ['II'])
    """
    trials, max_points = whole("trials", trials, 1), whole("max_points", max_points, 2, 25)
    rng, rtol = np.random.default_rng(whole("seed", seed, 0)), real("rtol", rtol)
    run = _as_method(method, square, ties)
    found: dict[str, Counterexample] = {}
    plain: set[str] = set()
    for trial in range(trials):
        # Small spaces get the most trials, and most use whole numbers, which print best.
        n = 2 + int((max_points - 1) * (trial / trials) ** 1.5)
        is_plain = trial % 4 < 3
        for case in _cases(rng, n, 1.0 if is_plain else 10 ** rng.uniform(-4, 4), is_plain):
            is_wanted = case.condition not in (plain if is_plain else found)
            if is_wanted and (fault := _judge(run, case, rtol)):
                found[case.condition] = _shrink(run, fault, rtol)
                plain |= {case.condition} if is_plain else set()
    return AxiomReport({name: found[name] for name in _CONDITIONS if name in found}, trials)


def _sides(distances: Floats, names: str) -> str:
    pairs = zip(*np.triu_indices(len(distances), 1), strict=True)
    return ", ".join(f"{names[i]}{names[j]} = {distances[i, j]:.8g}" for i, j in pairs)


def _as_method(method: Any, square: bool, ties: str) -> Method:
    if not isinstance(method, str) and not callable(method):
        raise TypeError(f"method must be a name or a function, not {type(method).__name__}")

    def run(distances: Floats) -> Floats:
        n = len(distances)
        upper = ~np.tri(n, dtype=bool)
        if isinstance(method, str):
            heights = cluster(distances, method, "precomputed", ties=ties).cophenetic()
        else:
            heights = _heights(method(distances.copy() if square else distances[upper]), upper)
        ultrametric = np.zeros((n, n))
        ultrametric[upper] = heights
        return ultrametric + ultrametric.T

    return run


def _heights(result: Any, upper: Any) -> Floats:
    """The condensed ultrametric in whatever a user's function returned."""
    n = len(upper)
    if not isinstance(result, Dendrogram) and np.shape(result) == (n - 1, 4):
        result = Dendrogram.from_linkage(result)
    if isinstance(result, Dendrogram):
        if result.n_leaves == n:
            return result.cophenetic()
        raise ValueError(f"for {n} points the method returned {result.n_leaves} leaves")
    if np.shape(result) not in ((n, n), (math.comb(n, 2),)):
        raise ValueError(
            f"for {n} points the method returned a {type(result).__name__} of shape "
            f"{np.shape(result)}, which is no Dendrogram, linkage matrix or ultrametric"
        )
    if not (verdict := check_ultrametric(result)):
        raise ValueError(f"the method must return a tree, but gave {verdict!r}")
    heights: Floats = np.asarray(result, dtype=np.float64)
    return heights if heights.ndim == 1 else heights[upper]


def _space(rng: np.random.Generator, n: int, is_plain: bool) -> Floats:
    """A metric: points on a line, or shortest paths. Plain ones are whole numbers, full of ties."""
    sides = rng.uniform(_SHORTEST_SIDE, _LONGEST_SIDE + 1, size=(n, n))
    sides = np.floor(sides) if is_plain else sides
    if rng.random() < 0.3:
        places = rng.permutation(sides[0].cumsum())
        return np.asarray(np.abs(places[:, np.newaxis] - places))
    paths = np.triu(sides, 1)
    paths += paths.T
    for via in range(n):
        paths = np.minimum(paths, paths[via, :, np.newaxis] + paths[via])
    return paths


def _cases(
    rng: np.random.Generator, n: int, scale: float, is_plain: bool
) -> Iterator[Counterexample]:
    """A suspect for each condition, yet to be judged."""

    def case(condition: str, distances: Floats, image: Any = None, mapping: Any = None) -> Any:
        return Counterexample(condition, distances, (0, 1), math.nan, image, mapping)

    space = scale * _space(rng, n, is_plain)
    yield case("I", space[:2, :2])
    yield case("III", space)
    order = rng.permutation(n)
    yield case("order", space, space[np.ix_(order, order)], np.argsort(order))
    # The larger of a metric and a pulled-back one is a metric on which the map lengthens nothing.
    is_injective = rng.random() < 0.7
    size = n + rng.integers(2) if is_injective else rng.integers(2, n + 1)
    image = scale * _space(rng, int(size), is_plain)
    mapping = np.sort(rng.choice(len(image), size=n, replace=not is_injective))
    pulled = image[np.ix_(mapping, mapping)]
    floor = space if rng.random() < 0.7 else scale * _SHORTEST_SIDE * (1 - np.eye(n))
    yield case("II", np.maximum(pulled, floor), image, mapping)


def _judge(run: Method, case: Counterexample, rtol: float) -> Counterexample | None:
    """The case with its pair and heights filled in, if it is a violation."""
    distances, heights = case.distances, run(case.distances)
    upper = ~np.tri(len(distances), dtype=bool)
    if case.image is not None and case.mapping is not None:
        others = run(case.image)[np.ix_(case.mapping, case.mapping)]
    else:
        others = np.full_like(distances, distances[upper].min())
    is_faulty = others > heights * (1 + rtol)
    if case.condition in ("I", "order"):
        is_faulty |= heights > others * (1 + rtol)
    if not (is_faulty & upper).any():
        return None
    i, j = np.argwhere(is_faulty & upper)[0].tolist()
    there = None if case.image is None else float(others[i, j])
    return replace(case, pair=(i, j), height=float(heights[i, j]), image_height=there)


def _shrink(run: Method, fault: Counterexample, rtol: float) -> Counterexample:
    """Drop points for as long as the violation stays."""
    while smaller := next(filter(None, (_judge(run, c, rtol) for c in _smaller(fault))), None):
        fault = smaller
    return fault


def _smaller(case: Counterexample) -> Iterator[Counterexample]:
    """The case without one point, or without one point of the image that nothing goes to."""

    def without(distances: Floats, point: int) -> Floats:
        return np.delete(np.delete(distances, point, 0), point, 1)

    def tightened(case: Counterexample) -> Iterator[Counterexample]:
        if case.image is None or case.mapping is None or len(case.image) <= 2:
            return
        for unused in sorted(set(range(len(case.image))) - set(case.mapping.tolist())):
            mapping = case.mapping - (case.mapping > unused)
            yield replace(case, image=without(case.image, unused), mapping=mapping)

    yield from tightened(case)
    for point in range(len(case.distances)) if len(case.distances) > 2 else ():
        mapping = None if case.mapping is None else np.delete(case.mapping, point)
        smaller = replace(case, distances=without(case.distances, point), mapping=mapping)
        yield from tightened(smaller) if case.condition == "order" else [smaller]
