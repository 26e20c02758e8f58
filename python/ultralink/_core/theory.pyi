from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .tree import Tree

__all__ = [
    "cluster_network",
    "hausdorff_distance",
    "limit_tree",
    "multiway_nodes",
    "offending_triple",
    "subsample",
    "support",
]

_Floats: TypeAlias = NDArray[np.float64]
_Integers: TypeAlias = NDArray[np.int64]
_Compact: TypeAlias = NDArray[np.uint32]
_Progress: TypeAlias = Callable[[str, int, int], None] | None

def support(
    data: Any,
    tree: Tree,
    label_rank: _Compact | None,
    trials: tuple[str, float, int, int],
    threads: int | None,
    progress: _Progress,
    /,
) -> list[_Floats]: ...
def hausdorff_distance(
    observations: Any, split: int, directed: bool, threads: int | None, /
) -> float: ...
def subsample(
    data: Any,
    count: int,
    radius: float,
    rtol: float,
    label_rank: _Compact | None,
    threads: int | None,
    progress: _Progress,
    /,
) -> tuple[_Integers, _Integers, float, Tree]: ...
def limit_tree(
    tree: Tree, pieces: _Compact, label_rank: _Compact, rtol: float, /
) -> tuple[Tree, float]: ...
def offending_triple(
    distances: NDArray[Any],
    ultrametric: bool,
    rtol: float,
    label_rank: _Compact | None,
    threads: int | None,
    progress: _Progress,
    /,
) -> tuple[list[int], list[float]] | None: ...
def cluster_network(
    lengths: _Floats,
    ends: tuple[int, _Compact, _Compact] | None,
    reciprocal: bool,
    rtol: float,
    label_rank: _Compact | None,
    threads: int | None,
    /,
) -> Tree: ...
def multiway_nodes(
    tree: Tree, data: Any, label_rank: _Compact | None, threads: int | None, /
) -> tuple[_Integers, _Floats, _Floats]: ...
