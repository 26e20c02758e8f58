"""Print a digest of the results of each engine, to compare processors and builds.

The inputs come from integers by exact operations, so that NumPy gives the same on any machine.
"""

import hashlib

import numpy as np
from scipy import sparse

import ultralink as ul

METHODS = ["single", "complete", "average", "weighted", "hausdorff", "ward", "centroid", "median"]
METRICS = [
    *["euclidean", "sqeuclidean", "cityblock", "chebyshev", "cosine", "correlation"],
    *["braycurtis", "canberra", "hamming", "jaccard", "dice"],
]


def results():
    rng = np.random.default_rng(0)

    def reals(*shape):
        return rng.integers(-(2**40), 2**40, size=shape) / 3**25

    def tree(*arguments, **options):
        made = ul.cluster(*arguments, **options)
        return np.concatenate([made.parents, made.heights, made.leaf_order])

    wide, counts = reals(150, 37), rng.integers(4, size=(150, 70))
    for metric in METRICS:
        yield f"pdist {metric}", [ul.pdist(rows, metric) for rows in (wide, counts)]
    for p in (1.5, 3):
        yield f"pdist minkowski {p}", ul.pdist(wide, "minkowski", p=p)
    yield "pdist alleles", ul.pdist(counts, "alleles", min_called=0.5, missing="rescale")

    # The larger size is past the engine for matrices that fit in cache.
    for n in (200, 1600):
        untied, tied = ul.pdist(reals(n, 4)), ul.pdist(rng.integers(9, size=(n, 4)))
        for method in METHODS:
            yield f"{method} of {n}", tree(untied, method, "precomputed")
            for ties in ("merge", "break"):
                yield f"{method} of {n}, {ties}", tree(tied, method, "precomputed", ties=ties)
    yield "float32 matrix", tree(untied.astype(np.float32), "average", "precomputed")

    for shape in [(3000, 2), (1500, 5), (600, 80)]:
        rows = reals(*shape)
        for method in ("single", "ward", "centroid"):
            yield f"{method} of {shape}", tree(rows, method)
        yield f"cosine of {shape}", tree(rows.astype(np.float32), "single", "cosine")
        yield f"capped of {shape}", tree(rows, "average", "cosine", max_height=0.02)
    yield "optimal order", ul.linkage(wide, "average", optimal_ordering=True)

    words = sparse.csr_array(counts * (counts > 2))
    yield "sparse rows", tree(words, "average", "cosine")
    graph = sparse.csr_array(np.triu(abs(reals(150, 150)) * (reals(150, 150) > 1), 1))
    yield "sparse graph", tree(graph, "complete", "precomputed")
    yield "Hausdorff distance", ul.theory.hausdorff_distance(reals(900, 3), reals(700, 3))
    yield "landmarks", ul.theory.subsample(wide, 20).rows
    yield "worst triple", ul.theory.check_metric(abs(reals(100 * 99 // 2))).triple

    a, b = reals(25, 2), reals(30, 2)
    for prepare in (ul.pdist, ul.cluster):
        distance = ul.gromov_hausdorff(prepare(a), prepare(b), time_limit=None)
        yield f"Gromov-Hausdorff after {prepare.__name__}", float(distance)


if __name__ == "__main__":
    for name, values in results():
        print(hashlib.sha256(np.asarray(values, "<f8").tobytes()).hexdigest()[:16], name)
