"""Clustering on a Dask cluster, with the results of the same calls on one machine.

Each call builds task graphs and leaves scheduling and retries to Dask. It needs the extra ``dask``.
"""

from .._extras import needs_extra

with needs_extra("dask", "ultralink.dask"):
    from ._cluster import cluster
    from ._many import cluster_many, gromov_hausdorff_matrix

__all__ = ["cluster", "cluster_many", "gromov_hausdorff_matrix"]
