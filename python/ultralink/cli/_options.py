"""Options that several subcommands share."""

import math
import os
from collections.abc import Callable
from typing import Any, TypeVar

import click

F = TypeVar("F", bound=Callable[..., Any])

# Files are checked when opened, so that a missing one gets one line like any other bad file.
FILE = click.Path(allow_dash=True, readable=False)

_SEPARATOR_NAMES = {"tab": "\t", r"\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


class Amount(click.types.FloatParamType):
    """A number that is not negative. Click's own ranges let NaN through."""

    name = "number"

    def __init__(self, at_most: float = math.inf) -> None:
        self.at_most = at_most

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> float:
        number: float = super().convert(value, param, ctx)
        if not 0 <= number <= self.at_most:
            limits = "0 or more" if self.at_most == math.inf else f"from 0 to {self.at_most:g}"
            self.fail(f"{value} is not {limits}.", param, ctx)
        return abs(number)


def _together(*options: Callable[[Any], Any]) -> Callable[[F], F]:
    def decorate(function: F) -> F:
        for option in reversed(options):
            function = option(function)
        return function

    return decorate


def _limit_polars(_: click.Context, __: click.Parameter, threads: int | None) -> int | None:
    """polars sizes its pool from the environment, once."""
    if threads is not None:
        os.environ["POLARS_MAX_THREADS"] = str(min(threads, os.cpu_count() or 1))
    elif (limit := os.environ.get("OMP_NUM_THREADS", "")).isdecimal() and int(limit):
        os.environ.setdefault("POLARS_MAX_THREADS", limit)
    return threads


metric = click.option(
    "--metric",
    metavar="M",
    help="The distance between rows: alleles, euclidean, cosine, hamming, jaccard and others; or "
    "precomputed if FILE holds distances. A matrix with ids along both sides needs none.",
)

output = click.option(
    "-o",
    "--output",
    type=FILE,
    metavar="F",
    help="Write to F, not to standard output: CSV if F ends in .csv, compressed if in .gz.",
)

measuring = _together(
    click.option(
        "--min-called",
        type=Amount(1),
        metavar="F",
        help="Drop and list samples with under this share of loci called; 0 keeps all. "
        "Without it, a sample under 0.9 is an error.",
    ),
    click.option(
        "--missing",
        type=click.Choice(["ignore", "rescale", "differ"]),
        help="Loci not called in both samples: ignore them (the default), rescale the count to "
        "all loci, or count a missing call as a difference.",
    ),
    click.option("--p", type=Amount(), metavar="P", help="The exponent of --metric minkowski."),
)

reading = _together(
    click.option(
        "--from-similarity",
        type=Amount(1e300),
        metavar="MAX",
        help="FILE holds similarities s: use the distances MAX - s.",
    ),
    click.option(
        "--layout",
        type=click.Choice(["observations", "matrix", "pairs"]),
        help="What FILE holds, if it can't be told.",
    ),
    click.option("--ids/--no-ids", default=None, help="Whether the first column holds ids."),
    click.option("--id-column", metavar="NAME", help="The column that holds the ids."),
    click.option("--header/--no-header", default=None, help="Whether the first row is a header."),
    click.option("--ignore", multiple=True, metavar="NAME", help="Leave out a column; repeatable."),
    click.option("--skip", type=click.IntRange(0), metavar="N", help="Lines above the table."),
    click.option(
        "--separator",
        metavar="C",
        callback=lambda _, __, value: _SEPARATOR_NAMES.get(value, value),
        help="One character, tab or space.",
    ),
    click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark."),
    click.option("--encoding", metavar="NAME", help="FILE's encoding, if not UTF-8."),
)

running = _together(
    click.option(
        "--threads",
        type=click.IntRange(1),
        metavar="N",
        callback=_limit_polars,
        help="By default, all cores that the process may use.",
    ),
    click.option(
        "--progress/--no-progress",
        default=None,
        help="Show a bar. By default, only on a terminal.",
    ),
    click.option("-q", "--quiet", is_flag=True, help="No bar and no summary; warnings stay."),
)
