"""Turning what users pass into arrays that the core can read."""

import sys
from collections.abc import Iterator, Sequence
from typing import Any, cast

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ._core.tree import require_memory

Array = NDArray[Any]

RTOL = 1e-10
_FLOAT32_RTOL = 1e-6
_READ_IN_PLACE = (np.dtype(np.float64), np.dtype(np.float32), np.dtype(np.uint16))
_LARGEST_EXACT_INTEGER = 2**53
# NumPy does not answer Ctrl-C, so it gets about this many cells at a time.
_CELLS_AT_ONCE = 1 << 20


def default_rtol(dtype: np.dtype[Any]) -> float:
    """The tie tolerance for distances of this type."""
    return _FLOAT32_RTOL if dtype.type is np.float32 else RTOL


def is_sparse(data: object) -> bool:
    """Whether `data` is a SciPy sparse array. If SciPy is not loaded, it cannot be."""
    sparse = sys.modules.get("scipy.sparse")
    return sparse is not None and bool(sparse.issparse(data))


def index_of(data: object, metric: object = "precomputed") -> Any:
    """The pandas index that names the rows, else None. That of condensed distances names pairs."""
    pandas = sys.modules.get("pandas")
    if pandas is None or not isinstance(data, pandas.DataFrame | pandas.Series):
        return None
    return data.index if data.ndim == 2 or metric != "precomputed" else None


def place(index: Sequence[int]) -> str:
    """An array index in words."""
    if len(index) == 2:
        return f"row {index[0]}, column {index[1]}"
    return "position " + ", ".join(map(str, index))


def first_place(mask: Array) -> str:
    """The place of the first true cell, in words."""
    return place([int(i) for i in np.unravel_index(np.argmax(mask), mask.shape)])


def as_array(data: Any) -> Array:
    """A plain array of any dtype, without a copy if possible."""
    if type(data) is np.ndarray:
        return data
    if index_of(data) is not None:
        # The same array as NumPy gets, without its slow search of a frame for other protocols.
        return cast(Array, data.to_numpy())
    if isinstance(data, np.ma.MaskedArray) and np.ma.is_masked(data):
        raise ValueError(f"{first_place(np.asarray(data.mask))} is masked")
    try:
        array = np.asarray(data)
    except ValueError as ragged:
        raise ValueError(f"the rows must all have the same length: {ragged}") from None
    if array.ndim == 0:
        raise TypeError(f"expected an array, not {type(data).__name__}")
    # NumPy drops the masks of a list of rows. Its masked arrays load on first use.
    is_listed = isinstance(data, list | tuple) and array.ndim > 1 and "numpy.ma" in sys.modules
    if is_listed and np.ma.MaskedArray in set(map(type, data)):
        return as_array(np.ma.array(data))
    return array


def _pieces(array: Array) -> Iterator[slice]:
    """Runs of the first axis."""
    step = max(1, _CELLS_AT_ONCE * len(array) // max(array.size, 1))
    return (slice(start, start + step) for start in range(0, len(array), step))


def converted(array: Array, dtype: DTypeLike) -> Array:
    """A copy in C order. A large one is refused if it cannot fit, and can be interrupted."""
    if array.size <= _CELLS_AT_ONCE:
        return array.astype(dtype, order="C")
    dtype = np.dtype(dtype)
    require_memory(array.size * dtype.itemsize, f"a contiguous {dtype.name} copy of the input")
    copy = np.empty(array.shape, dtype)
    for piece in _pieces(array):
        copy[piece] = array[piece]
    return copy


def _lies_within(array: Array, least: int, most: int) -> bool:
    if array.size <= _CELLS_AT_ONCE:
        return not array.size or (least <= int(array.min()) and int(array.max()) <= most)
    pieces = (array[piece] for piece in _pieces(array))
    return all(least <= int(piece.min()) and int(piece.max()) <= most for piece in pieces)


def as_numbers(data: Any) -> Array:
    """An array of booleans, integers or floats in the machine's byte order."""
    array = as_array(data)
    if array.dtype.kind == "O":
        return _objects_as_floats(array)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"expected real numbers, not values of type {array.dtype}")
    if array.itemsize > 8:
        return _narrowed(array)
    return array if array.dtype.isnative else converted(array, array.dtype.newbyteorder("="))


def _narrowed(array: Array) -> Array:
    """Long doubles as float64, unless that would turn one into 0 or infinity."""
    with np.errstate(over="ignore", under="ignore"):
        floats = converted(array, np.float64)
    lost = ((floats == 0) | np.isinf(floats)) & (floats != array)
    if lost.any():
        raise ValueError(f"{first_place(lost)} holds {array[lost][0]!s}, beyond float64's range")
    return floats


def _objects_as_floats(array: Array) -> Array:
    floats = np.empty(array.shape)
    for index, value in np.ndenumerate(array):
        try:
            if isinstance(value, str | bytes | np.complexfloating):
                raise TypeError
            floats[index] = number = float(value)
        except (TypeError, OverflowError):
            raise ValueError(f"{place(index)} holds {value!r}, which is not a number") from None
        if isinstance(value, int | np.integer) and int(value) != number:
            raise ValueError(f"{place(index)} holds {value}, which float64 cannot hold exactly")
    return floats


def as_float64(array: Array) -> Array:
    """The float64 copy of `as_numbers`' result, unless that would round an integer."""
    floats = array if array.dtype == np.float64 else converted(array, np.float64)
    if array.dtype.kind in "iu" and array.dtype.itemsize == 8:
        if _lies_within(array, -_LARGEST_EXACT_INTEGER, _LARGEST_EXACT_INTEGER):
            return floats
        with np.errstate(invalid="ignore"):
            rounded = (floats.astype(array.dtype) != array) | (floats >= np.iinfo(array.dtype).max)
        if rounded.any():
            raise ValueError(
                f"{first_place(rounded)} holds {array[rounded][0]}, "
                "which float64 cannot hold exactly"
            )
    return floats


def as_distances(data: Any) -> Array:
    """A contiguous square or condensed matrix. The core checks its values."""
    if type(data) is np.ndarray and data.dtype in _READ_IN_PLACE and data.flags.carray:
        return data
    array = as_numbers(data)
    if isinstance(data, list | tuple) and array.dtype == np.float64:
        # Beside a float, NumPy has rounded any large integer.
        if ((array >= _LARGEST_EXACT_INTEGER) & (array < np.inf)).any():
            array = _objects_as_floats(np.array(data, dtype=object))
    elif array.dtype not in _READ_IN_PLACE:
        if array.size > _CELLS_AT_ONCE:
            # Before the search for the narrowest type, which reads it all.
            require_memory(2 * array.size, "even the smallest copy of the distances")
        is_narrow = array.dtype.kind != "f" and _lies_within(array, 0, 2**16 - 1)
        array = converted(array, np.uint16) if is_narrow else as_float64(array)
    flags = array.flags
    return array if flags.aligned and flags.forc else converted(array, array.dtype)


def with_labels(error: ValueError, labels: Any) -> ValueError:
    """Add the labels of the rows that an error from the core names."""
    rows = getattr(error, "rows", ())
    if labels is not None and rows:
        listed = list(labels)
        names = ", ".join(f"row {row} is {str(listed[row])!r}" for row in rows if row < len(listed))
        error.args = (f"{error} ({names})",)
    return error
