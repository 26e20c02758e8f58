"""Trees from files, told apart by content."""

import tempfile
from pathlib import Path

from .._dendrogram import Dendrogram
from ._dataset import FilePath, ReadError
from ._source import opened, source_name


def read_tree(source: FilePath, *, half_heights: bool = False) -> Dendrogram:
    """Read a saved tree or Newick text, gzipped or not; ``"-"`` is standard input.

    `half_heights` is that of `Dendrogram.from_newick`.
    """
    name = source_name(source)
    with opened(source) as stream:
        content = stream.read()
    # A saved tree has zero bytes in its first fields, and text has none.
    if b"\0" in content[:32]:
        with tempfile.TemporaryDirectory() as folder:
            copy = Path(folder, "tree")
            copy.write_bytes(content)
            try:
                return Dendrogram.load(copy)
            except ValueError as error:
                raise ReadError(str(error).replace(str(copy), name)) from None
    try:
        return Dendrogram.from_newick(content.decode("utf-8-sig"), half_heights=half_heights)
    except ValueError as error:
        raise ReadError(f"{name}: not a saved tree, and as Newick: {error}") from None
