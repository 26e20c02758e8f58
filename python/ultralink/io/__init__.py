"""Reading a lab's tables, and writing matrices and cluster names. Needs the extra ``cli``."""

from .._extras import needs_extra

with needs_extra("cli", "ultralink.io"):
    from ._dataset import Dataset, ReadError, ReadOptions
    from ._names import read_names, write_names
    from ._output import write_distances
    from ._read import read, read_alleles, read_distances, read_observations
    from ._trees import read_tree

__all__ = [
    "Dataset",
    "ReadError",
    "ReadOptions",
    "read",
    "read_alleles",
    "read_distances",
    "read_names",
    "read_observations",
    "read_tree",
    "write_distances",
    "write_names",
]
