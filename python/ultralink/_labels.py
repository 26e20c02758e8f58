"""Leaf labels: checked once, kept with their types, and ranked by value alone."""

from __future__ import annotations

import numbers
from collections.abc import Iterable, Mapping, Set
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._core.tree import rank_strings

Labels = NDArray[Any]
Ranks = NDArray[np.uint32]

# Booleans, numbers and times: NumPy sorts these as Python would.
_NATIVE_KINDS = "biufmM"


def prepare(labels: Any, n: int) -> tuple[Labels, Ranks] | tuple[None, None]:
    """Return the labels as a read-only array, and each one's place in sorted order.

    Raises
    ------
    ValueError
        If there are not `n` labels, or one is repeated or NaN.
    TypeError
        If `labels` is not a sequence, or a label is unhashable.
    """
    if labels is None:
        return None, None
    array = as_array(labels)
    if len(array) != n:
        raise ValueError(f"there are {len(array)} labels for {n} rows")
    ranks = _rank_native(array) if array.dtype.kind in _NATIVE_KINDS else _rank_objects(array)
    return array, ranks


def as_array(labels: Any) -> Labels:
    """Copy labels into a read-only 1-D array, of objects unless they came as numbers or times."""
    if isinstance(labels, str | bytes | Set | Mapping) or not isinstance(labels, Iterable):
        raise TypeError(f"labels must be a sequence, one per row, not {type(labels).__name__}")
    if hasattr(labels, "__array__"):
        array = np.asarray(labels)
        if array.ndim != 1:
            raise ValueError(f"labels must be one-dimensional, not of shape {array.shape}")
        array = array.copy() if array.dtype.kind in _NATIVE_KINDS else array.astype(object)
    elif isinstance(labels, range):
        array = np.arange(labels.start, labels.stop, labels.step)
    else:
        array = np.fromiter(labels, dtype=object)
    array.flags.writeable = False
    return array


def as_text(labels: Labels) -> list[str]:
    """Each label's `str`. Two labels with the same text are an error, as 1 and "1" would be."""
    items = labels.tolist() if labels.dtype.kind in "biuO" else list(labels)
    kinds = set(map(type, items))
    names: list[str] = items if kinds == {str} else list(map(str, items))
    if kinds not in ({str}, {int}):
        _check_distinct(names)
    return names


def identities(labels: Labels | None, n: int) -> Labels:
    """What the leaves go by in comparisons. Row numbers stay so after being written as text."""
    if labels is None:
        return np.arange(n)
    is_text = labels.dtype == object and isinstance(labels[0], str) and labels[0] == "0"
    return np.arange(n) if is_text and labels.tolist() == list(map(str, range(n))) else labels


def match(first: Labels, second: Labels) -> NDArray[np.intp] | None:
    """Return where each of `first` stands in `second`, or None if they are not the same set."""
    if len(first) != len(second):
        return None
    if first.dtype.kind == second.dtype.kind != "O":
        order = np.argsort(second)
        found = order[np.searchsorted(second[order], first) % len(first)]
        return found if np.array_equal(second[found], first) else None
    if first.dtype == second.dtype and first.tolist() == second.tolist():
        return np.arange(len(first))
    place = dict(zip(second, range(len(second)), strict=True))
    try:
        return np.fromiter(map(place.__getitem__, first), dtype=np.intp, count=len(first))
    except KeyError:
        return None


def _rank_native(array: Labels) -> Ranks:
    if len(array) > 1 and (array[1:] > array[:-1]).all():
        return np.arange(len(array), dtype=np.uint32)
    order = np.argsort(array)
    ordered = array[order]
    if len(array) < 2 or not (ordered[1:] > ordered[:-1]).all():
        _check_distinct(array)
    return _invert(order)


def _rank_objects(array: Labels) -> Ranks:
    items = array.tolist()
    ranks = rank_strings(items)
    if ranks is not None:
        return ranks
    if set(map(type, items)) == {int}:
        with suppress(OverflowError):
            return _rank_native(array.astype(np.int64))
    _check_distinct(items)
    keys = [_sort_key(item) for item in items]
    return _invert(sorted(range(len(keys)), key=keys.__getitem__))


def _check_distinct(labels: Iterable[Any]) -> None:
    rows: dict[Any, int] = {}
    for row, label in enumerate(labels):
        try:
            first = rows.setdefault(label, row)
        except TypeError:
            raise TypeError(f"the label of row {row} is not hashable: {label!r}") from None
        shown = label if first == row or not isinstance(label, np.number) else label.item()
        if first != row:
            raise ValueError(f"duplicate label {shown!r} in rows {first} and {row}")
        # pandas' NA answers a comparison with itself, and NaN differs from itself.
        differs = label != label
        if differs is not False and differs is not np.False_:
            raise ValueError(f"the label of row {row} is missing ({label})")


def _sort_key(label: Any) -> tuple[Any, ...]:
    """Order labels of any mixture of types: numbers, text, tuples, then the rest by type."""
    if isinstance(label, numbers.Real):
        return (0, label) if label == label else (4,)
    if isinstance(label, str):
        return 1, label
    if isinstance(label, tuple):
        return 2, tuple(map(_sort_key, label))
    return 3, type(label).__name__, str(label), repr(label)


def _invert(order: Any) -> Ranks:
    ranks = np.empty(len(order), dtype=np.uint32)
    ranks[order] = np.arange(len(order), dtype=np.uint32)
    return ranks
