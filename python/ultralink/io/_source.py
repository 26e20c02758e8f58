"""From a path or standard input, gzipped or not, to lines of text or a NumPy array."""

import gzip
import io
import os
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from tokenize import TokenError
from typing import Any, BinaryIO, cast

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ._dataset import FilePath, ReadError

_CHARACTERS_PER_READ = 1 << 22


def source_name(source: FilePath) -> str:
    return "standard input" if source == "-" else os.fspath(source)


def starts_with(stream: BinaryIO, magic: bytes) -> bool:
    start = stream.read(len(magic))
    stream.seek(0)
    return start == magic


@contextmanager
def opened(source: FilePath) -> Iterator[BinaryIO]:
    """A seekable stream of the uncompressed bytes."""
    with ExitStack() as stack:
        stream: BinaryIO
        if source == "-":
            stream = io.BytesIO(sys.stdin.buffer.read() if sys.stdin else b"")
        else:
            stream = stack.enter_context(open(source, "rb"))
        if not stream.seekable():
            stream = io.BytesIO(stream.read())
        if starts_with(stream, b"\x1f\x8b"):
            stream = cast(BinaryIO, stack.enter_context(gzip.open(stream)))
        try:
            yield stream
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise ReadError(
                f"{source_name(source)}: the gzip data is damaged or cut short ({error})"
            ) from None


def load(source: FilePath, encoding: str | None = None) -> pl.Series | NDArray[Any]:
    """The array of a .npy file, else the lines of text."""
    with opened(source) as stream:
        if starts_with(stream, b"\x93NUMPY"):
            return _array(source, stream)
        if starts_with(stream, b"PK\x03\x04"):
            raise ReadError(
                f"{source_name(source)}: this is a workbook or a zip archive, not a table in text; "
                "save it as CSV or TSV"
            )
        try:
            return _lines(stream, encoding or "utf-8-sig")
        except (UnicodeError, LookupError) as error:
            cause = getattr(error, "reason", error)
            raise ReadError(
                f"{source_name(source)}: this is not {encoding or 'UTF-8'} text ({cause}); "
                "save it as UTF-8, or name its encoding with --encoding"
            ) from None


def _lines(stream: BinaryIO, encoding: str) -> pl.Series:
    parts = [pl.Series(dtype=pl.String)]
    with io.TextIOWrapper(stream, encoding=encoding) as text:
        while part := text.read(_CHARACTERS_PER_READ) + text.readline():
            parts.append(pl.Series([part.removesuffix("\n")]).str.split("\n")[0])
    return pl.concat(parts, rechunk=True)


def _array(source: FilePath, stream: BinaryIO) -> NDArray[Any]:
    try:
        # A file on disk is mapped, so that a matrix larger than memory can be clustered.
        on_disk = isinstance(stream, io.BufferedReader)
        array: NDArray[Any] = np.load(source, mmap_mode="r") if on_disk else np.load(stream)
    except (ValueError, SyntaxError, TokenError, EOFError) as error:
        raise ReadError(
            f"{source_name(source)}: the .npy file is damaged or holds Python objects ({error})"
        ) from None
    if array.dtype.kind not in "biuf" or array.ndim not in (1, 2):
        raise ReadError(
            f"{source_name(source)}: the array has type {array.dtype} and shape {array.shape}, "
            "but a vector or a table of real numbers is needed"
        )
    return array
