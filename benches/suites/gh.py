"""Gromov–Hausdorff: against a SAT solver on small spaces, and the sizes that are proved exact.

The time to a proof varies widely between instances, so each row is the median of five.
"""

import statistics
import time
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

import numpy as np

import gh_sat
import gh_spaces as spaces
import ultralink as ul
from race import Race

INSTANCES = 5
Pair = tuple[Any, Any]
Maker = Callable[[np.random.Generator], Pair]


def independent(make: Callable[..., Any], *arguments: Any, **options: Any) -> Maker:
    return lambda rng: (make(rng, *arguments, **options), make(rng, *arguments, **options))


def instances(make: Maker, seed: int) -> list[Pair]:
    return [make(np.random.default_rng([seed, index])) for index in range(INSTANCES)]


def seconds(solve: Callable[..., Any], pair: Pair) -> float:
    start = time.perf_counter()
    solve(*pair)
    return time.perf_counter() - start


@cache
def baseline(seed: int) -> tuple[float, Pair]:
    """The SAT solver's median time on two 30-point clouds, and the pair with the median ratio."""
    pairs = instances(independent(spaces.cloud, 30), seed)
    theirs = [seconds(gh_sat.gromov_hausdorff, pair) for pair in pairs]
    ours = [min(seconds(ul.gromov_hausdorff, pair) for _ in range(3)) for pair in pairs]
    return statistics.median(theirs), pairs[np.argsort(np.divide(theirs, ours))[INSTANCES // 2]]


def median_instance(make: Maker, seed: int, time_limit: float) -> Pair:
    solve = partial(ul.gromov_hausdorff, time_limit=time_limit)
    return sorted(instances(make, seed), key=partial(seconds, solve))[INSTANCES // 2]


def has_witness(pair: Pair, result: ul.GromovHausdorff, _: None) -> bool:
    return ul.distortion(*pair, result.correspondence) == 2 * result.upper


def proof(name: str, make: Maker, seed: int) -> Race:
    """The target is a proof in the time that the SAT solver takes at 30 points."""
    allowed = baseline(seed)[0]
    return Race(
        f"exact: {name}",
        partial(median_instance, make, seed, 1.5 * allowed),
        lambda pair: ul.gromov_hausdorff(*pair, time_limit=1.5 * allowed),
        has_witness,
        max_seconds=round(allowed, 2),
    )


def large_tree(rng: np.random.Generator, n: int, method: str) -> ul.Dendrogram:
    return ul.cluster(rng.random((n, 2)), method)


def races(seed: int) -> Iterator[Race]:
    yield Race(
        "exact: 2-D clouds, 30",
        lambda: baseline(seed)[1],
        lambda pair: float(ul.gromov_hausdorff(*pair)),
        lambda _, ours, theirs: ours == theirs,
        lambda pair: gh_sat.gromov_hausdorff(*pair)[0],
        "CaDiCaL",
        target=300,
    )
    for name, make in [
        ("2-D clouds, 400", independent(spaces.cloud, 400)),
        ("3-D clouds, 200", independent(spaces.cloud, 200, 3)),
        ("a cloud and its noisy, shuffled copy, 1,000", partial(spaces.noisy_copies, n=1000)),
        ("weighted graphs, 100", independent(spaces.graph, 100, weighted=True)),
        ("unweighted graphs, 50", independent(spaces.graph, 50, weighted=False)),
        (
            "graphs of mean degree 5, lengths in [0.1, 1], 100",
            independent(spaces.sparse_graph, 100),
        ),
        ("unweighted graphs of mean degree 5, 50", independent(spaces.sparse_graph, 50, 5, (1, 1))),
        ("random distances in [1, 2], 24", independent(spaces.random_distances, 24)),
        ("single-linkage trees, 150", independent(spaces.cloud_tree, 150)),
        ("single-linkage trees, 300", independent(spaces.cloud_tree, 300)),
        ("average-linkage trees, 8,000", independent(large_tree, 8000, "average")),
        ("Ward trees, 100,000", independent(large_tree, 100_000, "ward")),
    ]:
        yield proof(name, make, seed)

    million = cache(lambda: independent(large_tree, 10**6, "single")(np.random.default_rng(seed)))
    yield Race(
        "bounds: single-linkage trees, 10⁶",
        million,
        lambda pair: ul.gromov_hausdorff(*pair, time_limit=0),
        has_witness,
        max_seconds=1,
    )
    yield Race(
        "cophenetic_distance: single-linkage trees, 5,000",
        lambda: independent(large_tree, 5000, "single")(np.random.default_rng(seed)),
        lambda pair: ul.cophenetic_distance(*pair),
        lambda _, ours, theirs: ours == theirs,
        lambda pair: np.abs(pair[0].cophenetic() - pair[1].cophenetic()).max(),
        "NumPy, on both matrices",
    )
