"""Cluster the same rows in several orders, with ultralink and with SciPy.

The data are scikit-learn's bundled digits. Their pixels are small integers, so many cityblock
distances tie, and SciPy settles each tie by the position of the rows.
"""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.cluster import hierarchy
from sklearn.datasets import load_digits
from sklearn.metrics import adjusted_rand_score

import ultralink as ul

Array = NDArray[Any]
CLUSTERS = 10
SHUFFLES = 5


def with_ultralink(rows: Array) -> Array:
    return ul.cluster(rows, "complete", "cityblock").cut(n_clusters=CLUSTERS)


def with_scipy(rows: Array) -> Array:
    merges = hierarchy.linkage(rows, "complete", "cityblock")
    return hierarchy.fcluster(merges, CLUSTERS, "maxclust")


def trial(
    cluster: Callable[[Array], Array], rows: Array, orders: list[Array]
) -> tuple[list[float], float]:
    """How well each order's clusters agree with those of the unshuffled rows, and the best time."""
    original = cluster(rows)
    agreements, times = [], []
    for order in orders:
        shuffled = rows[order]
        start = time.perf_counter()
        found = cluster(shuffled)
        times.append(time.perf_counter() - start)
        agreements.append(adjusted_rand_score(original[order], found))
    return agreements, min(times)


def main() -> None:
    digits = load_digits().data
    rng = np.random.default_rng(0)
    orders = [rng.permutation(len(digits)) for _ in range(SHUFFLES)]
    print(f"{len(digits):,} digits, complete linkage, cityblock distance, {CLUSTERS} clusters.")
    print("Agreement with the unshuffled result (adjusted Rand index; 1 means the same):\n")
    print(" " * 10 + "".join(f"  shuffle {k + 1}" for k in range(SHUFFLES)) + f"{'time':>11}")
    for name, cluster in [("ultralink", with_ultralink), ("SciPy", with_scipy)]:
        agreements, seconds = trial(cluster, digits, orders)
        cells = "".join(f"{agreement:11.3f}" for agreement in agreements)
        verdict = "unchanged" if min(agreements) == 1 else "changed"
        print(f"{name:10}{cells}{seconds * 1e3:8.1f} ms   {verdict}")


if __name__ == "__main__":
    main()
