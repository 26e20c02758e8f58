from collections.abc import Callable
from typing import Any, Self, final

import numpy as np
from numpy.typing import NDArray

__all__ = ["METRICS", "Metric", "content_order", "pdist", "require_condensed"]

METRICS: list[str]

@final
class Metric:
    def __new__(
        cls,
        name: str,
        *,
        p: float | None = None,
        packed: bool = False,
        min_called: float | None = None,
        missing: str | None = None,
    ) -> Self: ...

def content_order(array: NDArray[Any]) -> list[NDArray[np.uint32]]: ...
def pdist(
    observations: tuple[Any, ...],
    threads: int | None,
    progress: Callable[[str, int, int], None] | None,
) -> NDArray[np.float64]: ...
def require_condensed(n: int) -> None: ...
