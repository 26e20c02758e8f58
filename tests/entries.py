"""Every way into the package, behind one signature each, so that a rule is tested on all."""

import math
import tempfile
from pathlib import Path

import numpy as np
from click.testing import CliRunner
from scipy.spatial.distance import squareform

import ultralink as ul
from ultralink import theory
from ultralink.cli._commands import command
from ultralink.sklearn import AgglomerativeClustering


def by_command(data, method, metric, ties):
    """A refusal becomes a ValueError with the command's one line."""
    with tempfile.TemporaryDirectory() as folder:
        source, saved = Path(folder, "in.npy"), Path(folder, "tree")
        np.save(source, np.asarray(data))
        flags = f"--method {method} --metric {metric} --ties {ties} -q".split()
        arguments = ["cluster", str(source), "--save", str(saved), *flags]
        result = CliRunner().invoke(command, arguments, catch_exceptions=False)
        if result.exit_code:
            raise ValueError(result.stderr)
        return ul.Dendrogram.load(saved)


def by_estimator(data, method, metric, ties):
    if metric == "precomputed" and np.ndim(data) == 1:
        data = squareform(data)
    estimator = AgglomerativeClustering(1, linkage=method, metric=metric, ties=ties)
    return estimator.fit(data).dendrogram_


def by_linkage(data, method, metric, ties):
    return ul.Dendrogram.from_linkage(ul.linkage(data, method, metric, ties=ties), ties=ties)


def by_pdist(data, method, metric, ties):
    distances = data if metric == "precomputed" else ul.pdist(data, metric)
    return ul.cluster(distances, method, "precomputed", ties=ties)


# (data, method, metric, ties) -> Dendrogram
BUILDERS = {
    "cluster": lambda data, *how, ties: ul.cluster(data, *how, ties=ties),
    "cluster_many": lambda data, *how, ties: ul.cluster_many([data, data], *how, ties=ties)[1],
    "pdist": by_pdist,
    "linkage": by_linkage,
    "estimator": by_estimator,
    "resample": lambda data, *how, ties: theory.resample(data, *how, ties=ties, trials=1).tree,
    "command": by_command,
}


def n_points(data):
    shape = np.shape(data)
    return math.isqrt(2 * shape[0]) + 1 if len(shape) == 1 else shape[0]


def a_tree_for(data):
    """Some tree with as many leaves, and a multiway node if there is room."""
    return ul.cluster(np.arange(max(1, n_points(data))) // 3, metric="euclidean")


def _building(build, method):
    return lambda data, metric: build(data, method, metric, ties="merge").cophenetic()


def _identity(data):
    return np.arange(n_points(data)).repeat(2).reshape(-1, 2)


# (data, metric) -> numbers that depend on the data. These take observations or distances.
READERS = {
    **{name: _building(build, "average") for name, build in BUILDERS.items()},
    "single": _building(BUILDERS["cluster"], "single"),
    "max_height": lambda x, m: ul.cluster(x, "complete", m, max_height=1e300).cophenetic(),
    "spanning_tree": lambda x, m: ul.spanning_tree(x, m).lengths,
    "medoids": lambda x, m: a_tree_for(x).medoids(x, m, n_clusters=1),
    "leaf_order": lambda x, m: a_tree_for(x).with_optimal_leaf_order(x, m).leaf_order,
    "perturb": lambda x, m: theory.perturb(x, "single", m, noise=0.25, trials=2).movement,
    "subsample": lambda x, m: theory.subsample(x, 1, m).bound,
    "tie_report": lambda x, m: theory.tie_report(a_tree_for(x), x, m).diameters,
    "limit_tree": lambda x, m: theory.limit_tree(x, np.arange(n_points(x)) % 2, m).heights,
}
OF_OBSERVATIONS = {
    **READERS,
    "hausdorff_distance": lambda x, m: theory.hausdorff_distance(x, x[:1], m),
}
# The last two need an ultrametric.
OF_DISTANCES = {
    **{name: lambda d, read=read: read(d, "precomputed") for name, read in READERS.items()},
    "gromov_hausdorff": lambda d: float(ul.gromov_hausdorff(d, [1.0])),
    "gromov_hausdorff_matrix": lambda d: ul.gromov_hausdorff_matrix([[1.0], d]).upper,
    "relabelling_distance": lambda d: float(ul.relabelling_distance(a_tree_for(d), d)),
    "distortion": lambda d: ul.distortion(a_tree_for(d), d, _identity(d)),
    "cophenetic_distance": lambda d: ul.cophenetic_distance(d, a_tree_for(d)),
    "check_metric": lambda d: theory.check_metric(d).holds,
    "check_ultrametric": lambda d: theory.check_ultrametric(d).holds,
    "from_ultrametric": lambda d: ul.Dendrogram.from_ultrametric(d).heights,
    "ultrametric_gromov_hausdorff": lambda d: ul.ultrametric_gromov_hausdorff(d, [1.0]),
}
del OF_DISTANCES["pdist"]
