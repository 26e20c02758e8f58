"""Fast hierarchical clustering that does not depend on row order."""

from importlib import import_module

# Names load on first use, so that the command's --help does not wait for NumPy.
_HOMES = {
    "cluster": "_cluster",
    "cluster_many": "_cluster",
    "GromovHausdorff": "_compare",
    "GromovHausdorffMatrix": "_compare",
    "cophenetic_distance": "_compare",
    "distortion": "_compare",
    "gromov_hausdorff": "_compare",
    "gromov_hausdorff_matrix": "_compare",
    "relabelling_distance": "_compare",
    "ultrametric_gromov_hausdorff": "_compare",
    "Dendrogram": "_dendrogram",
    "extend": "_extend",
    "linkage": "_linkage",
    "pdist": "_pdist",
    "SpanningTree": "_spanning",
    "spanning_tree": "_spanning",
}
_SUBMODULES = ("dask", "io", "naming", "plot", "sklearn", "theory")


def __getattr__(name: str) -> object:
    if name in _SUBMODULES:
        return import_module(f"{__name__}.{name}")
    if name == "__version__":
        return import_module(f"{__name__}._core").VERSION
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    return globals()[name]
