"""Writing tables: ids that a spreadsheet won't evaluate, in files that appear whole or not."""

import gzip
import io
import math
import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, cast

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from ._dataset import FilePath, shown

MATRIX_CORNER = "ultralink"
"""The corner cell of our matrices, which tells the reader that their ids are escaped."""

# The apostrophes make escaping reversible: the id '=a is written as ''=a.
_FORMULA = re.compile(r"'*[=+\-@＝＋－＠]")
# Spreadsheets offer to split at commas and semicolons too, which could start a formula mid-id.
_NEEDS_QUOTES = re.compile(r'["\t]|[,;]\s*[=+\-@]')
_CELLS_PER_WRITE = 1 << 20


def unescape(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def text_cell(text: str, separator: str) -> str:
    """The text as a cell that no spreadsheet evaluates. Read back, it needs `unescape`."""
    if _FORMULA.match(text.lstrip()):
        text = "'" + text
    looks_split = separator == "," and re.search("[,;]", text)
    if looks_split or _NEEDS_QUOTES.search(text) or re.search(r"[\n\r]", text):
        return '"' + text.replace('"', '""') + '"'
    return text


def id_cells(ids: Iterable[object], separator: str) -> list[str]:
    texts = [str(sample) for sample in ids]
    for text in texts:
        if not text or text != text.strip() or re.search(r"[\n\r\x1f]", text):
            raise ValueError(
                f"the id {shown(text)} would not read back: it is blank, has a line break, "
                "or starts or ends with a space"
            )
    if len(set(texts)) < len(texts):
        raise ValueError("two ids are the same when written as text")
    return [text_cell(text, separator) for text in texts]


def has_suffix(path: FilePath, suffix: str) -> bool:
    return os.fspath(path).lower().removesuffix(".gz").endswith(suffix)


def separator_for(path: FilePath) -> str:
    return "," if has_suffix(path, ".csv") else "\t"


@contextmanager
def staged(path: FilePath) -> Iterator[Path]:
    """Yield a path to write to. If all goes well, its file then takes the place of `path`."""
    target = Path(os.path.realpath(path))
    with tempfile.TemporaryDirectory(prefix=".ultralink-", dir=target.parent) as folder:
        draft = Path(folder, Path(path).name)
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)


def write_chunks(path: FilePath, chunks: Iterable[bytes]) -> None:
    """Write the file, compressed if its name ends in .gz, with the same bytes on every run."""
    with open(path, "wb") as file:
        compressed = os.fspath(path).lower().endswith(".gz")
        with gzip.GzipFile("", "wb", 6, file, mtime=0) if compressed else file as stream:
            cast(BinaryIO, stream).writelines(chunks)


def write_distances(path: FilePath, distances: ArrayLike, ids: Sequence[str] | None = None) -> None:
    """Write a square matrix that reads back to the same ids and the same bits.

    Parameters
    ----------
    path
        TSV, or CSV if the name ends in .csv, or NumPy's format, which has no ids, if in .npy.
        A further .gz compresses it. The file appears whole or not at all.
    distances
        Condensed, as from `pdist`, or square.
    ids
        By default the row numbers from 0.
    """
    with staged(path) as draft:
        write_chunks(draft, matrix_chunks(path, distances, ids))


def matrix_chunks(
    path: FilePath, distances: ArrayLike, ids: Sequence[str] | None
) -> Iterator[bytes]:
    """The bytes of the matrix in the format that `path` calls for, a few rows at a time."""
    values = np.asarray(distances)
    size = matrix_size(values)
    if has_suffix(path, ".npy"):
        header = io.BytesIO()
        np.lib.format.write_array_header_1_0(
            header, {"descr": "<f8", "fortran_order": False, "shape": (size, size)}
        )
        yield header.getvalue()
        yield from (block.astype("<f8").tobytes() for _, block in _row_blocks(values, size))
        return
    separator = separator_for(path)
    cells = id_cells(range(size) if ids is None else ids, separator)
    if len(cells) != size:
        raise ValueError(f"there are {len(cells)} ids for a matrix of {size} rows")
    yield (separator.join([MATRIX_CORNER, *cells]) + "\n").encode()
    for start, block in _row_blocks(values, size):
        whole = np.abs(block).max() < 2**53 and (block == np.rint(block)).all()
        numbers = pl.Series((block.astype(np.int64) if whole else block).ravel()).cast(pl.String)
        if not whole:
            numbers = numbers.str.strip_suffix(".0")
        lines = numbers.reshape(block.shape).arr.join(separator)
        rows = zip(cells[start:], lines, strict=False)
        yield "".join(f"{cell}{separator}{line}\n" for cell, line in rows).encode()


def matrix_size(values: NDArray[Any]) -> int:
    """The number of items of a square or condensed matrix."""
    if values.ndim == 2 and values.shape[0] == values.shape[1] > 0:
        return len(values)
    size = (1 + math.isqrt(1 + 8 * values.size)) // 2
    if values.ndim != 1 or size * (size - 1) // 2 != values.size:
        raise ValueError(f"the shape {values.shape} is not that of a square or condensed matrix")
    return size


def _row_blocks(values: NDArray[Any], size: int) -> Iterator[tuple[int, NDArray[np.float64]]]:
    index = np.arange(size)
    # The pair (i, j), with i < j, is at before[i] + j of a condensed matrix.
    before = index * (2 * size - index - 3) // 2 - 1
    step = max(1, _CELLS_PER_WRITE // size)
    for start in range(0, size, step):
        stop = min(start + step, size)
        if values.ndim == 2:
            yield start, values[start:stop].astype(np.float64)
            continue
        block = np.zeros((stop - start, size))
        for i, row in enumerate(block, start):
            row[:i] = values[before[:i] + i]
            row[i + 1 :] = values[before[i] + i + 1 : before[i] + size]
        yield start, block
