"""Fast hierarchical clustering that does not depend on row order.

>>> import ultralink as ul
>>> tree = ul.cluster([[0], [1], [2], [7]], "average")
>>> tree.cut(n_clusters=2).tolist()
[1, 1, 1, 0]

The submodules `io`, `naming`, `plot`, `sklearn`, `dask` and `theory` hold the rest.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = [
    "Dendrogram",
    "GromovHausdorff",
    "GromovHausdorffMatrix",
    "SpanningTree",
    "cluster",
    "cluster_many",
    "cophenetic_distance",
    "distortion",
    "extend",
    "gromov_hausdorff",
    "gromov_hausdorff_matrix",
    "linkage",
    "pdist",
    "relabelling_distance",
    "spanning_tree",
    "ultrametric_gromov_hausdorff",
]

# Names load on first use, so that the command's --help does not wait for NumPy. Type checkers see
# plain imports and no `__getattr__`, which would make them accept any misspelt name.
if TYPE_CHECKING:
    from . import dask as dask
    from . import io as io
    from . import naming as naming
    from . import plot as plot
    from . import sklearn as sklearn
    from . import theory as theory
    from ._cluster import cluster, cluster_many
    from ._compare import (
        GromovHausdorff,
        GromovHausdorffMatrix,
        cophenetic_distance,
        distortion,
        gromov_hausdorff,
        gromov_hausdorff_matrix,
        relabelling_distance,
        ultrametric_gromov_hausdorff,
    )
    from ._dendrogram import Dendrogram
    from ._extend import extend
    from ._linkage import linkage
    from ._pdist import pdist
    from ._spanning import SpanningTree, spanning_tree

    __version__: str
else:
    _HOMES = {
        "Dendrogram": "_dendrogram",
        "GromovHausdorff": "_compare",
        "GromovHausdorffMatrix": "_compare",
        "SpanningTree": "_spanning",
        "cluster": "_cluster",
        "cluster_many": "_cluster",
        "cophenetic_distance": "_compare",
        "distortion": "_compare",
        "extend": "_extend",
        "gromov_hausdorff": "_compare",
        "gromov_hausdorff_matrix": "_compare",
        "linkage": "_linkage",
        "pdist": "_pdist",
        "relabelling_distance": "_compare",
        "spanning_tree": "_spanning",
        "ultrametric_gromov_hausdorff": "_compare",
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

    def __dir__() -> list[str]:
        # `help` fetches every name listed, so submodules that need an extra stay out.
        return [*__all__, "__version__", "naming", "theory"]
