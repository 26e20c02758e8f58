"""What the readers take and give."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from os import PathLike
from typing import Any, Literal, TypedDict

FilePath = str | PathLike[str]


class ReadError(ValueError):
    """A file that can't be read for sure. The message is one line: place, cause and remedy."""


class ReadOptions(TypedDict, total=False):
    """Keywords of the readers. Each is the command's flag of that name; None means detect.

    Attributes
    ----------
    layout
        ``"observations"``, ``"matrix"`` or ``"pairs"``.
    ids
        Whether the first column holds ids, or the name of the column that does.
    header
        Whether the first row names the columns.
    ignore
        Names of columns to leave out.
    skip
        The number of lines above the table.
    separator
        One character; a space means any run of spaces and tabs.
    decimal
        ``"."`` or ``","``.
    encoding
        UTF-8 by default.
    min_called
        Drop allele profiles called at under this share of the loci. By default one under 0.9 is an
        error.
    from_similarity
        Read similarities s as the distances ``from_similarity - s``.
    sparse
        In a list of pairs, absent pairs are infinitely far, and `values` is a SciPy sparse graph.
    """

    layout: Literal["observations", "matrix", "pairs"] | None
    ids: bool | str | None
    header: bool | None
    ignore: Sequence[str]
    skip: int | None
    separator: str | None
    decimal: Literal[".", ","] | None
    encoding: str | None
    min_called: float | None
    from_similarity: float | None
    sparse: bool


@dataclass(frozen=True, eq=False)
class Dataset:
    """A file's contents, for ``cluster(data.values, metric=data.metric, labels=data.ids)``.

    Attributes
    ----------
    values
        Observations, allele profiles with 0 for a missing call, or distances.
    ids
        One id a row, or None if the file has none.
    metric
        The metric that was asked for, or ``"precomputed"`` for distances.
    columns
        The names of the features or loci, or None.
    dropped
        The samples that `min_called` left out, with their shares of loci called.
    notes
        What the reader skipped or assumed, for showing to the user.
    """

    values: Any = field(repr=False)
    ids: list[str] | None = field(repr=False)
    metric: str
    columns: list[str] | None = field(default=None, repr=False)
    dropped: dict[str, float] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def shown(text: str) -> str:
    """A cell as a message quotes it: on one line, short, with no control characters."""
    return repr(text if len(text) <= 80 else text[:77] + "...")
