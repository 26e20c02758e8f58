from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

__all__ = ["forest"]

_Forest: TypeAlias = tuple[int, NDArray[np.int64], NDArray[np.float64]]
_Progress: TypeAlias = Callable[[str, int, int], object]

def forest(
    space: Any,
    rtol: float,
    label_rank: NDArray[np.uint32] | None,
    threads: int | None,
    progress: _Progress | None,
    /,
) -> _Forest: ...
