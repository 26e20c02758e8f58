"""Every method, metric and tie policy, from ten rows up, and the ways in which data arrives.

The races are many and brief, and most ask only not to lose. Up to 300 rows a race is 100 calls on
different inputs, since a processor learns the branches of one small input that is repeated.
"""

import pickle
import subprocess
import sys
from functools import lru_cache, partial

import fastcluster
import numpy as np
import pandas as pd
import quitefastmst
from scipy.spatial import distance

import ultralink as ul
from datasets import allele_profiles
from race import Race

METHODS = ("single", "complete", "average", "weighted", "ward", "centroid", "median")
GEOMETRIC = METHODS[-3:]
ARITHMETIC = ("sqeuclidean", "cityblock", "chebyshev", "cosine", "correlation")
RATIOS = ("braycurtis", "canberra")
DISCRETE = ("hamming", "jaccard", "dice")
METRICS = ("euclidean", *ARITHMETIC, *RATIOS, *DISCRETE)

CALLS = 100

brief = partial(Race, target=1, seconds_per_side=0.015)


def sized(name, make, seed, ours, agree, peer, peer_name, repeats, **limits):
    """A race on `make(seed)`, or if it `repeats`, on many such inputs in turn."""
    if not repeats:
        limits = {"seconds_per_side": 0.03, **limits}
        return brief(name, partial(make, seed), ours, agree, peer, peer_name, **limits)
    return brief(
        f"{name}, {CALLS} calls",
        lambda: [make(seed * CALLS + call) for call in range(CALLS)],
        lambda inputs: [ours(data) for data in inputs],
        lambda *lists: all(map(agree, *lists)),
        lambda inputs: [peer(data) for data in inputs],
        peer_name,
        **limits,
    )


def is_small(n, d):
    return n <= 300 and d <= 100


@lru_cache(maxsize=CALLS)
def mixture(n, d, seed):
    """Groups of unequal size and spread, stretched along a few shared directions, all positive."""
    rng = np.random.default_rng([seed, n, d])
    groups = np.minimum(rng.geometric(0.2, size=n), 20) - 1
    spreads = rng.lognormal(-1, 0.5, size=(20, 1))
    latent = rng.normal(size=(20, 6))[groups] + spreads[groups] * rng.normal(size=(n, 6))
    return np.exp(0.3 * latent @ rng.normal(size=(6, d)) + 0.1 * rng.normal(size=(n, d)))


def table(metric, n, d, seed):
    """Under the discrete metrics, grades and flags, so that ties and copies abound."""
    values = mixture(n, d, seed)
    if metric == "hamming":
        return np.round(values, 1)
    # SciPy's dice is NaN between two empty rows, so each has one flag at least.
    return (
        (values > 1) | (values == values.max(axis=1, keepdims=True))
        if metric in DISCRETE
        else values
    )


def heights(ours):
    return (ours if isinstance(ours, np.ndarray) else ours.to_linkage())[:, 2]


def same_heights(_, ours, theirs):
    """A tree raises an inversion to a height already reached, so only the highest must match."""
    if (np.diff(theirs[:, 2]) < 0).any():
        return np.isclose(heights(ours).max(), theirs[:, 2].max(), rtol=1e-7)
    return np.allclose(heights(ours), theirs[:, 2], rtol=1e-7, atol=1e-12)


def same_first_height(_, ours, theirs):
    """Past the first tie, each policy may go its own way."""
    first, other = (h[h > 1e-12].min(initial=np.inf) for h in (heights(ours), theirs[:, 2]))
    return np.isclose(first, other, rtol=1e-7)


def same_in_each(_, ours, theirs):
    return all(same_heights(None, *pair) for pair in zip(ours, theirs, strict=True))


def fastest(method, metric, d):
    """Whichever of fastcluster's two functions is quicker for such a table."""
    if metric not in DISCRETE and d <= {"single": 30, **dict.fromkeys(GEOMETRIC, 4)}.get(method, 0):
        name = {"chebyshev": "chebychev"}.get(metric, metric)
        if name in fastcluster.mtridx:
            return partial(fastcluster.linkage_vector, method=method, metric=name)
    return partial(fastcluster.linkage, method=method, metric=metric)


def tree_race(method, metric, ties, n, d, seed, threads=None):
    return sized(
        f"{method}, {metric}, {ties}, {n:,} × {d:,}" + (", one thread" if threads else ""),
        partial(table, metric, n, d),
        seed,
        partial(ul.cluster, method=method, metric=metric, ties=ties, threads=threads),
        same_first_height if metric in DISCRETE and method != "single" else same_heights,
        fastest(method, metric, d),
        "fastcluster",
        is_small(n, d),
    )


def trees(seed):
    for n, d in (10, 4), (1000, 12):
        for metric in METRICS:
            for method in METHODS if metric == "euclidean" else METHODS[:4]:
                for ties in "merge", "break":
                    yield tree_race(method, metric, ties, n, d, seed)
    for n, d in (100, 3), (300, 30), (20, 100_000), (200, 5000), (5000, 24):
        for method in "single", "average", "ward", "centroid":
            yield tree_race(method, "euclidean", "merge", n, d, seed)
    for metric in METRICS[1:]:
        for method, ties in ("single", "merge"), ("complete", "break"):
            yield tree_race(method, metric, ties, 4000, 24, seed)
    for method in "single", "average", "ward":
        yield tree_race(method, "euclidean", "merge", 4000, 8, seed, threads=1)


def beyond_the_peers(seed):
    """What fastcluster lacks, against the nearest thing that it has."""

    def alleles(n, seed):
        return allele_profiles(n, 200, seed)

    def starts_as_hamming(profiles, ours, theirs):
        return same_first_height(None, ours, theirs * profiles.shape[1])

    for n in 10, 1000, 3000:
        for ties in "merge", "break":
            yield sized(
                f"hausdorff, euclidean, {ties}, {n:,} × 12",
                partial(mixture, n, 12),
                seed,
                partial(ul.cluster, method="hausdorff", ties=ties),
                same_first_height,
                partial(fastcluster.linkage, method="average"),
                "fastcluster, average",
                is_small(n, 12),
            )
            for method in METHODS[:3] if n < 3000 else ():
                yield sized(
                    f"{method}, alleles, {ties}, {n:,} × 200",
                    partial(alleles, n),
                    seed,
                    partial(ul.cluster, method=method, metric="alleles", ties=ties),
                    starts_as_hamming,
                    partial(fastcluster.linkage, method=method, metric="hamming"),
                    "fastcluster, hamming",
                    is_small(n, 1),
                )


def spanning_trees(seed):
    for n, d in (10, 4), (200, 2), (200, 8), (1000, 3), (1000, 40), (20_000, 4), (10_000, 30):
        yield sized(
            f"spanning_tree, {n:,} × {d}",
            partial(mixture, n, d),
            seed,
            ul.spanning_tree,
            lambda _, ours, theirs: np.allclose(ours.lengths, theirs[0], rtol=1e-9),
            quitefastmst.mst_euclid,
            "quitefastmst",
            is_small(n, d),
        )


def distances(seed):
    for n, d, target in (10, 4, 1), (1000, 2, 3), (1000, 12, 3), (3000, 5, 3), (20, 100_000, 1):
        for metric, options in [*((name, {}) for name in METRICS), ("minkowski", {"p": 3})]:
            yield sized(
                f"pdist, {metric}, {n:,} × {d:,}",
                partial(table, metric, n, d),
                seed,
                partial(ul.pdist, metric=metric, **options),
                lambda _, ours, theirs: np.allclose(ours, theirs, atol=1e-12),
                partial(distance.pdist, metric=metric, **options),
                "SciPy",
                is_small(n, d),
                target=target,
                # The first touch of a large result can cost more than the distances in it.
                seconds_per_side=0.3 if n > 1000 else 0.02,
            )


def small_jobs(form, is_stacked, seed):
    jobs = list(mixture(5000 * 50, 4, seed).reshape(5000, 50, 4))
    jobs = list(map(ul.pdist, jobs)) if form == "matrices" else jobs
    return np.stack(jobs) if is_stacked else jobs


def many_jobs(seed):
    for form, metric in ("observations", "euclidean"), ("matrices", "precomputed"):
        for method in "single", "average", "ward":
            peer = fastest(method, metric, 4) if form == "observations" else None
            peer = peer or partial(fastcluster.linkage, method=method)

            def one_by_one(jobs, method=method, metric=metric):
                return [ul.cluster(job, method, metric) for job in jobs]

            together = partial(ul.cluster_many, method=method, metric=metric)
            for way, ours, target in [
                ("one by one", one_by_one, 1),
                ("cluster_many, a list", together, 3),
                ("cluster_many, stacked", together, 3),
            ]:
                yield brief(
                    f"5,000 jobs of n = 50, {form}, {method}, {way}",
                    partial(small_jobs, form, "stacked" in way, seed),
                    ours,
                    same_in_each,
                    lambda jobs, peer=peer: [peer(job) for job in jobs],
                    "fastcluster",
                    target=target,
                    seconds_per_side=0.1,
                )


def frame(n, seed):
    names = [f"sample {k}" for k in np.random.default_rng(seed).permutation(n)]
    return pd.DataFrame(mixture(n, 12, seed), index=names)


def condensed(n, seed):
    return ul.pdist(mixture(n, 4, seed))


def ways_in(seed):
    ours = partial(ul.cluster, method="average")
    peer = partial(fastcluster.linkage, method="average")
    for n in 10, 1000:
        for name, make in [
            ("a data frame with labels", partial(frame, n)),
            ("lists", lambda seed, n=n: mixture(n, 12, seed).tolist()),
            ("Fortran order", lambda seed, n=n: np.asfortranarray(mixture(n, 12, seed))),
            ("float32", lambda seed, n=n: mixture(n, 12, seed).astype(np.float32)),
        ]:
            title = f"average, {name}, {n:,} × 12"
            yield sized(title, make, seed, ours, same_heights, peer, "fastcluster", is_small(n, 12))
    for n in 10, 100:
        for method in METHODS:
            for name, ours in [
                ("cluster", partial(ul.cluster, method=method, metric="precomputed")),
                ("linkage", partial(ul.linkage, method=method)),
            ]:
                yield sized(
                    f"{name}, {method}, a matrix, n = {n}",
                    partial(condensed, n),
                    seed,
                    ours,
                    same_heights,
                    partial(fastcluster.linkage, method=method),
                    "fastcluster",
                    is_small(n, 1),
                )


def round_trip(value):
    return pickle.loads(pickle.dumps(value, pickle.HIGHEST_PROTOCOL))


def first_call(module, function):
    program = f"import {module} as m; print(m.{function}([[0.], [1.], [3.]])[-1, 2])"
    return subprocess.check_output([sys.executable, "-c", program])


def whole_programs(seed):
    def tree_and_matrix(n):
        tree = ul.cluster(mixture(n, 3, seed))
        return tree, tree.to_linkage()

    # A bare array is the floor: it is copied, where a tree is also checked and laid out.
    for n in 10, 1000, 300_000:
        yield brief(
            f"pickle and unpickle, n = {n:,}",
            partial(tree_and_matrix, n),
            lambda both: round_trip(both[0]),
            lambda both, ours, _: ours == both[0],
            lambda both: round_trip(both[1]),
            "NumPy, a linkage matrix",
            target=None,
        )
    yield brief(
        "start Python, import, and cluster three rows",
        lambda: None,
        lambda _: first_call("ultralink", "linkage"),
        lambda _, ours, theirs: ours == theirs,
        lambda _: first_call("fastcluster", "linkage"),
        "fastcluster",
        seconds_per_side=0.5,
        in_process=False,
    )


def races(seed):
    groups = many_jobs, trees, beyond_the_peers, spanning_trees, distances, ways_in, whole_programs
    for group in groups:
        yield from group(seed)
