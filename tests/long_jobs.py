"""One long call for each route through the package. At size 1 each takes a second or a few."""

import io
import pickle
from functools import partial

import numpy as np
from scipy import sparse

import ultralink as ul
from ultralink import theory


def cloud(n, d):
    return np.random.default_rng(0).random((n, d))


def lattice(n, d, side):
    return np.random.default_rng(0).integers(side, size=(n, d))


def graph(n):
    ends = lattice(2, 5 * n, n)
    ends = np.sort(ends[:, ends[0] != ends[1]], axis=0)
    return sparse.csr_array((lattice(1, ends.shape[1], 50)[0] + 1.0, tuple(ends)), shape=(n, n))


def features(n):
    cells = sparse.random_array((n, 2000), density=0.01, rng=0)
    return cells.tocsr()


def names(n):
    return [f"s{row}" for row in np.random.default_rng(0).permutation(n).tolist()]


def jobs(size):
    """Each value prepares its input and returns the call. Memory grows in step with `size`."""
    many, some, few = int(4e6 * size), int(1e6 * size), int(14_000 * size**0.5)

    def on_points(points, *how, **options):
        return lambda: partial(ul.cluster, points(), *how, **options)

    def on_matrix(distances, method, **options):
        return lambda: partial(ul.cluster, distances(), method, "precomputed", **options)

    def on_tree(call, n=many, **options):
        return lambda: call(ul.cluster(cloud(n, 1), **options))

    def untied():
        return ul.pdist(cloud(few, 8))

    def tied():
        return ul.pdist(lattice(few, 8, 4), "cityblock")

    def level():
        return np.ones(few * (few - 1) // 2)

    def square():
        return np.abs(np.subtract.outer(*[cloud(few // 2, 1)[:, 0]] * 2))

    def labelled():
        return ul.cluster(cloud(many, 1), labels=names(many))

    return {
        "line": on_points(lambda: cloud(many, 1)),
        "plane": on_points(lambda: cloud(many, 2)),
        "plane, tied": on_points(lambda: lattice(many, 2, int(many**0.5)), ties="break"),
        "plane, cosine": on_points(lambda: cloud(some, 3), "single", "cosine"),
        "plane, capped": on_points(lambda: cloud(some, 2), "complete", max_height=some**-0.5),
        "copies": on_points(lambda: lattice(many, 2, 3), "ward", ties="break"),
        "ward": on_points(lambda: cloud(some, 2), "ward"),
        "ward, tied": on_points(lambda: lattice(some, 2, int(some**0.5)), "ward", ties="break"),
        "centroid, wide": on_points(lambda: cloud(few, 100), "centroid"),
        "tiles": on_points(lambda: cloud(2 * few, 200)),
        "tiles, wide": on_points(lambda: cloud(100, some // 4), "single", "cityblock"),
        "correlation": on_points(lambda: cloud(few, 200), "average", "correlation"),
        "alleles": on_points(lambda: lattice(few, 1000, 9) + 1, "single", "alleles"),
        "bits, capped": on_points(
            lambda: lattice(2 * few, 64, 2), "average", "jaccard", max_height=0.35
        ),
        "labels": lambda: partial(ul.cluster, cloud(many, 1), labels=names(many)),
        "lists": on_points(lambda: cloud(some, 8).tolist(), "single", "chebyshev", max_height=0),
        "objects": lambda: partial(ul.pdist, cloud(10, some // 10).astype(object)),
        "graph": on_matrix(lambda: graph(some), "single"),
        "graph, tied": on_matrix(lambda: graph(some), "single", ties="break"),
        "graph, complete": on_matrix(lambda: graph(some), "complete"),
        "features": on_points(lambda: features(2 * few), "single", "jaccard"),
        "single": on_matrix(untied, "single"),
        "single, tied": on_matrix(tied, "single", ties="break"),
        "average": on_matrix(untied, "average"),
        "average, tied": on_matrix(tied, "average"),
        "average, level": on_matrix(level, "average", ties="break"),
        "average, capped": on_matrix(tied, "average", max_height=6),
        "complete, tied": on_matrix(tied, "complete", ties="break"),
        "median": on_matrix(untied, "median"),
        "hausdorff": on_matrix(untied, "hausdorff"),
        "hausdorff, tied": on_matrix(tied, "hausdorff"),
        "integers": on_matrix(lambda: tied().astype(int) << 20, "single"),
        "big-endian": on_matrix(lambda: untied().astype(">f8"), "single"),
        "strided": on_matrix(lambda: untied().repeat(2)[::2], "single"),
        "lopsided": on_matrix(lambda: square() + 1e-16 * np.tri(few // 2), "weighted"),
        "many": lambda: partial(ul.cluster_many, cloud(some, 4).reshape(-1, 20, 4), "average"),
        "pdist": lambda: partial(ul.pdist, cloud(few, 100), "minkowski", p=3),
        "spanning tree": lambda: partial(ul.spanning_tree, cloud(many, 2)),
        "linkage": lambda: partial(ul.linkage, cloud(many, 1)),
        "leaf order": lambda: partial(
            ul.linkage, cloud(few // 4, 4), "ward", optimal_ordering=True
        ),
        "extend": on_tree(lambda t: partial(ul.extend, t, cloud(some + 100, 1)), some),
        "cuts": on_tree(lambda t: partial(t.cut, n_clusters=[2, 1000, many // 2])),
        "cophenetic": on_tree(lambda t: t.cophenetic, few),
        "pairs": on_tree(lambda t: partial(t.cophenetic, *lattice(2, many, many))),
        "parents": on_tree(lambda t: lambda: t.parents),
        "medoids": on_tree(lambda t: partial(t.medoids, cloud(few, 50), n_clusters=2), few),
        "to_linkage": on_tree(lambda t: t.to_linkage),
        "from_linkage": on_tree(lambda t: partial(t.from_linkage, t.to_linkage())),
        "from_ultrametric": on_tree(lambda t: partial(t.from_ultrametric, t.cophenetic()), few),
        "to_newick": lambda: labelled().to_newick,
        "from_newick": lambda: partial(ul.Dendrogram.from_newick, labelled().to_newick()),
        "pickle": on_tree(lambda t: lambda: pickle.loads(pickle.dumps(t))),
        "equality": on_tree(lambda t: partial(t.__eq__, pickle.loads(pickle.dumps(t)))),
        "plot": on_tree(lambda t: (t.plot(), lambda: t.plot().figure.savefig(io.BytesIO()))[1]),
        "cophenetic_distance": on_tree(
            lambda t: partial(ul.cophenetic_distance, t, ul.cluster(cloud(some, 2))), some
        ),
        "gh, trees": on_tree(
            lambda t: partial(
                ul.gromov_hausdorff, t, ul.cluster(cloud(some, 1) ** 2), time_limit=1
            ),
            some,
        ),
        "gh, collapsed": on_tree(lambda t: partial(ul.ultrametric_gromov_hausdorff, t, t), some),
        "gh, matrices": lambda: partial(ul.gromov_hausdorff, square(), square() ** 2, time_limit=1),
        "check_metric": lambda: partial(theory.check_metric, ul.pdist(cloud(few // 5, 3))),
        "perturb": lambda: partial(
            theory.perturb, cloud(few // 2, 3), "average", noise=0.01, trials=2
        ),
        "resample": lambda: partial(theory.resample, cloud(some, 2), trials=2),
        "subsample": lambda: partial(theory.subsample, cloud(many, 2), 200),
        "hausdorff_distance": lambda: partial(
            theory.hausdorff_distance, cloud(many, 2), cloud(some, 2) ** 2
        ),
        "nonreciprocal": lambda: partial(theory.nonreciprocal, graph(some) + graph(some).T * 2),
    }
