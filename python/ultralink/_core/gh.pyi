from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .tree import Tree

__all__ = ["collapse_distance", "distortion", "least_distortion", "least_distortions"]

_Item: TypeAlias = tuple[str, Tree | NDArray[Any], NDArray[np.uint32] | None]

def collapse_distance(a: _Item, b: _Item) -> float: ...
def distortion(a: _Item, b: _Item, pairs: NDArray[np.uint32]) -> float: ...
def least_distortion(
    a: _Item, b: _Item, bijective: bool, time_limit: float | None, threads: int | None
) -> tuple[float, float, NDArray[np.int64]]: ...
def least_distortions(
    items: Sequence[_Item],
    indices: NDArray[np.uint32],
    time_limit: float | None,
    threads: int | None,
    progress: Callable[[str, int, int], None] | None,
) -> NDArray[np.float64]: ...
