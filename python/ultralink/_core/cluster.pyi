from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .tree import Tree

__all__ = ["many", "one"]

_Request: TypeAlias = tuple[str, str, float, float | None]
_Ranks: TypeAlias = NDArray[np.uint32] | None
_Progress: TypeAlias = Callable[[str, int, int], None] | None

def one(
    space: Any,
    request: _Request,
    label_rank: _Ranks,
    threads: int | None,
    progress: _Progress,
    finite: bool = False,
    /,
) -> Tree: ...
def many(
    jobs: list[tuple[Any, float, Any, _Ranks]],
    request: _Request,
    threads: int | None,
    progress: _Progress,
    /,
) -> list[Tree]: ...
