"""A differential campaign on tie-heavy input, run by hand: ``python tests/campaign.py --help``.

Each seed makes one case. Its tree is checked against the definition (the exact oracle when small,
`naive` when large), and bit for bit against a shuffle on another number of threads. A failure
prints its seed: ``--first SEED --cases 1`` repeats it. Keep what it finds in test_contract_ties.py.
"""

import argparse
import itertools
import sys
import time
import traceback
from dataclasses import dataclass, field

import numpy as np
from scipy.sparse import coo_array
from scipy.spatial.distance import pdist, squareform

import naive
import oracle
import ultralink as ul

# Engines change with size: these ranges lie on each side of every threshold.
SIZES = {"tiny": (1, 11), "small": (11, 130), "medium": (130, 1100), "large": (1501, 2800)}
# Their linkages are entries of the matrix, so even with rtol=0 rounding decides nothing.
SELECTING = ("single", "complete", "hausdorff")


def lattice(rng, n):
    d = rng.choice([1, 2, 3, 5, 12])
    side = max(2, round((n * rng.choice([0.2, 1, 4, 30])) ** (1 / d)))
    return rng.integers(0, side, size=(n, d)).astype(float)


def grid(rng, n):
    """A full lattice with holes: long chains of ties."""
    d = rng.integers(1, 4)
    side = int((n * rng.choice([1, 1.3, 2])) ** (1 / d)) + 1
    cells = rng.choice(side**d, size=n, replace=False)
    return np.column_stack(np.unravel_index(cells, (side,) * d)) * rng.integers(1, 3, size=d) * 1.0


def decimals(rng, n):
    return rng.choice([lattice, grid])(rng, n) * 0.1


def copies(rng, n):
    distinct = rng.normal(size=(max(1, n // rng.choice([2, 5, 50])), rng.choice([2, 20])))
    return distinct[rng.zipf(1.2, size=n) % len(distinct)]


def motifs(rng, n):
    """One small shape in many places, so that every merge ties with many others."""
    shape = rng.integers(0, 9, size=(rng.integers(2, 12), 2))
    places = grid(rng, n)[:, :1] * [rng.choice([7, 20]), 0] + rng.integers(3, size=(n, 1)) * [0, 30]
    return (places[:, None] + shape).reshape(-1, 2)[:n]


def outliers(rng, n):
    points = lattice(rng, n)
    points[rng.random(n) < 0.05] *= 10.0 ** rng.integers(1, 8)
    return points


def growing_gaps(rng, n):
    return np.cumsum(rng.integers(0, 2, size=n).cumsum())[:, None].astype(float)


def lineages(rng, n):
    """Allele profiles, each an earlier one with a few loci changed."""
    profiles = np.ones((n, rng.choice([12, 100])))
    for row in range(1, n):
        profiles[row] = profiles[rng.integers(row)]
        profiles[row, rng.integers(profiles.shape[1], size=rng.integers(4))] = row
    return profiles


def fingerprints(rng, n):
    return lineages(rng, n) % 2


def cloud(rng, n):
    return rng.normal(size=(n, rng.choice([2, 8, 60])))


def few_values(rng, n):
    """Not a metric: points at 0 need not be copies."""
    return rng.integers(rng.integers(2), rng.choice([3, 9, 60_000]), size=n * (n - 1) // 2) * 1.0


def infinities(rng, n):
    distances = pdist(lattice(rng, n), "cityblock")
    if rng.integers(2):
        distances[pdist(rng.integers(3, size=(n, 1))) > 0] = np.inf
    distances[rng.random(len(distances)) < rng.choice([0.001, 0.1, 0.9])] = np.inf
    return distances


def hubs(rng, n):
    """Everyone's nearest neighbours are the same few points."""
    radii = rng.integers(1, rng.choice([4, 3 * n + 2]), size=n) * 1.0
    return squareform(rng.choice([np.add, np.maximum]).outer(radii, radii), checks=False)


POINTS = [
    lattice,
    grid,
    decimals,
    copies,
    motifs,
    outliers,
    growing_gaps,
    lineages,
    fingerprints,
    cloud,
]
DISTANCES = [few_values, infinities, hubs]


@dataclass
class Case:
    family: str
    form: str
    method: str
    metric: str
    options: dict
    square: np.ndarray = field(repr=False)
    points: np.ndarray | None = field(repr=False)

    def cluster(self, order, **more):
        if self.form == "observations":
            data, metric = self.points[order], self.metric
        else:
            data, metric = self.square[order][:, order], "precomputed"
        if self.form == "condensed":
            data = squareform(data, checks=False)
        elif self.form == "graph":
            pairs = np.nonzero(np.triu(data < np.inf, 1))
            data = coo_array((data[pairs], pairs), shape=data.shape)
        return ul.cluster(data, self.method, metric, labels=order, **self.options, **more)


def make_case(seed, size):
    rng = np.random.default_rng(seed)
    n, method = rng.integers(*SIZES[size]), str(rng.choice(oracle.METHODS))
    is_geometric = method in oracle.GEOMETRIC
    family, points, metric = rng.choice(POINTS + DISTANCES), None, "precomputed"
    form = rng.choice(["square", "condensed"])
    if family in POINTS:
        points = family(rng, n)
        metrics = ["euclidean", "sqeuclidean", "cityblock", "chebyshev", "canberra"]
        metric = {lineages: "hamming", fingerprints: "jaccard"}.get(
            family, str(rng.choice(metrics))
        )
        if rng.random() < 0.4:
            form, metric = "observations", "euclidean" if is_geometric else metric
    square = squareform(family(rng, n) if points is None else pdist(points, metric))
    options = {"ties": str(rng.choice(["merge", "break"]))}
    if form != "observations" and rng.random() < 0.4:
        is_counts = square.max() < 2**16 and (square == square.round()).all()
        square = square.astype(np.uint16 if is_counts and rng.integers(2) else np.float32)
    if rng.random() < 0.3:
        options["rtol"] = float(rng.choice([0, 0, 1.2345e-3, 0.031415]))
    if not is_geometric and n > 1 and rng.random() < 0.25:
        lengths = square[0][square[0] < np.inf]
        options["max_height"] = float(np.quantile(lengths, rng.choice([0.01, 0.1, 0.5]))) * 1.001
    elif method == "single" and form == "square" and n < 1000 and rng.integers(2):
        form, options["rtol"] = "graph", options.get("rtol", 1e-10)
    return Case(family.__name__, str(form), method, metric, options, square, points)


def check(case, seed):
    n, rows = len(case.square), np.arange(len(case.square))
    tree = case.cluster(rows, threads=1)
    order = np.random.default_rng(seed).permutation(n)
    again = case.cluster(order, threads=3)
    assert again.heights.tobytes() == tree.heights.tobytes(), "a shuffle changes the heights"
    assert np.array_equal(order[again.leaf_order], tree.leaf_order), "a shuffle changes the order"
    assert again == tree, "a shuffle changes the clusters"
    if (ceiling := case.options.pop("max_height", None)) is not None:
        below, tree = tree, case.cluster(rows)
        whole = tree.cophenetic()
        expected = np.where(whole <= ceiling * (1 + tree.rtol), whole, np.inf)
        # Under a wide tolerance some gaps are close to it, and may be read either way.
        if tree.rtol < 1e-3:
            np.testing.assert_allclose(below.cophenetic(), expected, rtol=3 * tree.rtol + 1e-12)
        if tree.ties == "break":
            run = below.to_linkage()
            naive.assert_pairwise_run(case.square, case.method, run, tree.rtol, ceiling)
    is_tiny = n <= SIZES["tiny"][1]
    if tree.ties == "break":
        # The oracle would follow Hausdorff linkage back down from infinity.
        judge = oracle if is_tiny and tree.heights[-1] < np.inf else naive
        judge.assert_pairwise_run(case.square, case.method, tree.to_linkage(), tree.rtol)
    elif tree.rtol or case.method in SELECTING:
        if is_tiny:
            expected = squareform(oracle.merged_ultrametric(case.square, case.method, tree.rtol))
        else:
            expected = naive.merged_cophenetic(case.square, case.method, tree.rtol)
        np.testing.assert_allclose(tree.cophenetic(), expected, rtol=3 * tree.rtol + 1e-12)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("size", choices=SIZES)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--cases", type=int, help="stop after this many cases")
    parser.add_argument("--seconds", type=float, default=50, help="or after this long")
    given = parser.parse_args()
    deadline, done, failed = time.monotonic() + given.seconds, 0, 0
    for seed in itertools.islice(itertools.count(given.first), given.cases):
        if time.monotonic() > deadline:
            break
        case = make_case(seed, given.size)
        name = f"seed {seed}, n={len(case.square)}, {case.square.dtype}: {case}"
        try:
            check(case, seed)
        except Exception as error:
            failed += 1
            cause = " ".join("".join(traceback.format_exception_only(error)).split())
            print(f"{name}\n    {cause[:300]}", flush=True)
        done += 1
    print(f"{done} {given.size} cases from seed {given.first}: {failed} failed")
    sys.exit(failed > 0)


if __name__ == "__main__":
    main()
