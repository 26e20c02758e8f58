"""The file format of `Dendrogram.save`. It holds numbers and JSON, and never code.

Format 1, with all numbers little-endian:

    magic, 8 bytes | format, uint32 | header length, uint64 | header, JSON
    | heights, float64 per merge | child counts, uint32 per merge | children, uint32 each
    | labels, if they are a NumPy array of numbers or times | CRC-32 of all before, uint32
"""

from __future__ import annotations

import datetime
import json
import os
import secrets
import struct
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from . import _labels
from ._core.tree import Tree, restore
from ._labels import Labels

FORMAT = 1
_MAGIC = b"ULTRALNK"
_PREFIX = struct.Struct("<8sIQ")
_CHECKSUM = struct.Struct("<I")
SETTINGS = ("method", "ties", "rtol", "max_height", "sparse")

_DECODERS: dict[str, Callable[[Any], Any]] = {
    "tuple": tuple,
    "bytes": bytes.fromhex,
    "datetime": datetime.datetime.fromisoformat,
    "date": datetime.date.fromisoformat,
    "datetime64": np.datetime64,
}


def save(path: str | os.PathLike[str], tree: Tree, labels: Labels | None) -> None:
    """Write a tree so that `path` holds either its old content or the whole of the new."""
    heights, counts, children = tree.listing()
    header: dict[str, Any] = {name: getattr(tree, name) for name in SETTINGS}
    header |= {"n_leaves": tree.n_leaves, "n_merges": len(heights)}
    arrays: list[Any] = [heights, counts, children]
    if labels is not None and labels.dtype == object:
        items = labels.tolist()
        plain = set(map(type, items)) <= {str, int}
        header["labels"] = items if plain else [_encode(item) for item in items]
    elif labels is not None:
        header["label_dtype"] = labels.dtype.newbyteorder("<").str
        arrays.append(labels)
    text = json.dumps(header, separators=(",", ":")).encode()
    parts: list[Any] = [_PREFIX.pack(_MAGIC, FORMAT, len(text)), text]
    parts += [a.astype(a.dtype.newbyteorder("<"), copy=False).view(np.uint8) for a in arrays]
    checksum = 0
    for part in parts:
        checksum = zlib.crc32(part, checksum)
    _replace(Path(path), [*parts, _CHECKSUM.pack(checksum)])


def load(path: str | os.PathLike[str]) -> tuple[Tree, Labels | None]:
    """Read a tree and its labels, or raise `ValueError` saying what is wrong with the file."""
    with open(path, "rb") as file:
        if file.read(len(_MAGIC)) != _MAGIC:
            raise ValueError(f"{path} is not a saved ultralink tree, or its start is damaged")
        data = memoryview(_MAGIC + file.read())
    if len(data) < _PREFIX.size + _CHECKSUM.size:
        raise ValueError(f"{path} is damaged: it is cut short")
    _, version, header_size = _PREFIX.unpack_from(data)
    body, tail = data[: -_CHECKSUM.size], data[-_CHECKSUM.size :]
    if _CHECKSUM.pack(zlib.crc32(body)) != tail:
        raise ValueError(f"{path} is damaged: it is cut short or altered (wrong checksum)")
    if version != FORMAT:
        raise ValueError(f"{path} is in format {version}; this ultralink reads format {FORMAT}")
    try:
        return _parse(body[_PREFIX.size :], header_size)
    except (ValueError, TypeError, KeyError, OverflowError, RecursionError) as error:
        raise ValueError(f"{path} is damaged: {error}") from error


def _parse(body: memoryview, header_size: int) -> tuple[Tree, Labels | None]:
    header = json.loads(bytes(body[:header_size]), object_hook=_decode)
    rest = body[header_size:]

    def take(dtype: str, count: int) -> Any:
        nonlocal rest
        array = np.frombuffer(rest, dtype=dtype, count=count)
        rest = rest[array.nbytes :]
        return array.astype(array.dtype.newbyteorder("="))

    n, m = header["n_leaves"], header["n_merges"]
    arrays = take("<f8", m), take("<u4", m), take("<u4", n + m - 1)
    labels = take(header["label_dtype"], n) if "label_dtype" in header else header.get("labels")
    if len(rest):
        raise ValueError("it has bytes past the end of the tree")
    tree = restore(n, *arrays, tuple(header[name] for name in SETTINGS))
    return tree, _labels.prepare(labels, n)[0]


def _encode(label: Any) -> Any:
    if isinstance(label, np.datetime64):
        return {"datetime64": str(label)}
    if isinstance(label, np.generic) and not isinstance(label, np.timedelta64):
        label = label.item()
    if label is None or isinstance(label, str | int | float):
        return label
    if isinstance(label, tuple):
        return {"tuple": [_encode(part) for part in label]}
    if isinstance(label, bytes):
        return {"bytes": label.hex()}
    if isinstance(label, datetime.date):
        kind = "datetime" if isinstance(label, datetime.datetime) else "date"
        # A pandas timestamp may have nanoseconds, which would be lost.
        if _DECODERS[kind](label.isoformat()) == label:
            return {kind: label.isoformat()}
    raise TypeError(
        f"cannot save the label {label!r}: a saved label is text, bytes, a number, a date, "
        "or a tuple of those. Convert the labels with str, or use pickle"
    )


def _decode(entry: dict[str, Any]) -> Any:
    if len(entry) != 1:
        return entry
    ((kind, value),) = entry.items()
    return _DECODERS[kind](value)


def _replace(path: Path, parts: list[Any]) -> None:
    target = path.resolve()
    if target.exists() and not target.is_file():
        raise OSError(f"cannot save to {path}: it is not a regular file")
    draft = target.with_name(f".ultralink-{secrets.token_hex(8)}.tmp")
    try:
        with open(draft, "xb") as file:
            if target.exists():
                draft.chmod(target.stat().st_mode & 0o777)
            file.writelines(parts)
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        draft.unlink(missing_ok=True)
