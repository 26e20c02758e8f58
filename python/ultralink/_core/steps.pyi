from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .cluster import _Progress, _Ranks, _Request
from .tree import Tree

__all__ = [
    "assemble",
    "available_memory",
    "check",
    "components",
    "content_order",
    "forest",
    "insert_band",
    "piece",
    "reduce",
    "single_tree",
]

_Words: TypeAlias = NDArray[np.uint64]
_Rows: TypeAlias = NDArray[np.uint32]
_Floats: TypeAlias = NDArray[np.float64]

def assemble(
    pieces: Sequence[tuple[_Rows, _Floats, _Rows]],
    keys: _Rows,
    is_matrix: bool,
    label_rank: _Ranks,
    request: _Request,
) -> Tree: ...
def available_memory() -> int: ...
def check(request: _Request, threads: int | None) -> None: ...
def components(forest: _Words, keys: _Rows) -> list[_Rows]: ...
def content_order(space: Any, threads: int | None) -> list[_Rows]: ...
def forest(
    space: Any,
    keys: _Rows,
    known: tuple[int, _Words] | None,
    request: _Request,
    threads: int | None,
    progress: _Progress,
) -> _Words: ...
def insert_band(
    known: _Words,
    band: _Floats,
    first: int,
    room: _Floats,
    balances: _Words | None,
    threads: int | None,
) -> _Words: ...
def piece(
    space: Any,
    keys: _Rows,
    label_rank: _Ranks,
    components: tuple[_Rows, _Rows],
    request: _Request,
    threads: int | None,
) -> tuple[_Rows, _Floats]: ...
def reduce(forests: Sequence[_Words], n: int, request: _Request, threads: int | None) -> _Words: ...
def single_tree(
    forest: _Words, keys: _Rows, is_matrix: bool, label_rank: _Ranks, request: _Request
) -> Tree: ...
