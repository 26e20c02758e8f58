from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

__all__ = ["of_matrix", "of_points"]

_Forest: TypeAlias = tuple[int, NDArray[np.int64], NDArray[np.float64]]
_Progress: TypeAlias = Callable[[str, int, int], object]

def of_matrix(
    distances: NDArray[Any],
    rtol: float,
    label_rank: NDArray[np.uint32] | None,
    threads: int | None,
    progress: _Progress | None,
    /,
) -> _Forest: ...
def of_points(
    observations: tuple[Any, ...],
    rtol: float,
    label_rank: NDArray[np.uint32] | None,
    threads: int | None,
    progress: _Progress | None,
    /,
) -> _Forest: ...
