"""The subcommands' options and help, and the one place where errors become a line of text."""

import errno
from typing import Any

import click

from . import _options
from ._options import FILE, Amount

METHODS = ["single", "complete", "average", "weighted", "hausdorff", "ward", "centroid", "median"]
_INTERRUPTED = 130


class _Command(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            ctx.exit(_INTERRUPTED)
        except OSError as error:
            if error.errno == errno.EPIPE:
                raise
            named = error.filename is not None and error.strerror
            message = f"{error.filename}: {error.strerror}" if named else str(error)
        except (ValueError, TypeError, ImportError) as error:
            message = str(error)
        except MemoryError as error:
            message = str(error) or "out of memory"
        raise click.ClickException(" ".join(message.splitlines()))


def _show_version(ctx: click.Context, _: click.Parameter, wanted: bool) -> None:
    if wanted:
        from .._core import VERSION

        click.echo(f"ultralink {VERSION}")
        ctx.exit()


@click.group(
    cls=_Command, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.option(
    "--version",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_show_version,
    help="Show the version and exit.",
)
def command() -> None:
    """Hierarchical clustering that does not depend on row order, with names that last."""


@command.command(short_help="Cluster a table or a distance matrix, and name the clusters.")
@click.argument("file", type=FILE)
@click.option(
    "--method", type=click.Choice(METHODS), default="single", help="The linkage; single by default."
)
@_options.metric
@click.option(
    "--ties",
    type=click.Choice(["merge", "break"]),
    help="Merge tied clusters at once, or pair by pair in a canonical order. The default is merge, "
    "but break for complete linkage, so that no cluster is wider than its cut.",
)
@click.option(
    "--cut",
    "heights",
    type=Amount(),
    multiple=True,
    metavar="H",
    help="Name the clusters at height H; repeatable.",
)
@click.option(
    "--clusters",
    "counts",
    type=click.IntRange(1),
    multiple=True,
    metavar="K",
    help="Name the clusters of the finest level with at most K; repeatable.",
)
@click.option("--previous", type=FILE, metavar="F", help="Keep the names of this earlier output.")
@_options.output
@click.option(
    "--log", type=FILE, metavar="F", help="Write merges, splits, new and retired names as a table."
)
@click.option("--newick", type=FILE, metavar="F", help="Write the tree as Newick.")
@click.option("--half-heights", is_flag=True, help="Halve the Newick branch lengths.")
@click.option("--plot", type=FILE, metavar="F", help="Draw the tree to a .png, .svg or .pdf file.")
@click.option("--save", type=FILE, metavar="F", help="Save the tree, for compare or for Python.")
@click.option(
    "--max-height", type=Amount(), metavar="H", help="Build the tree only up to H, in less memory."
)
@click.option("--scheduler", metavar="ADDRESS", help="Run on the Dask cluster at this address.")
@click.option("--rtol", type=Amount(1), metavar="R", help="Values this close, relatively, tie.")
@_options.measuring
@click.option("--sparse", is_flag=True, help="Pairs that FILE does not list are infinitely far.")
@_options.reading
@_options.running
def cluster(**options: Any) -> None:
    """Cluster FILE, and write TSV: the id, a column of cluster names per cut, and with several
    cuts a dotted address from coarse to fine.

    FILE is a table of observations or allele profiles, or a square, triangular, PHYLIP or
    three-column distance file: CSV, TSV or .npy, gzipped or not, or - for standard input.

    \b
      ultralink cluster alleles.tsv --metric alleles --cut 14 --cut 7 -o week1.tsv
      ultralink cluster snps.tsv --cut 12 --cut 5 --previous last_week.tsv
    """
    from ._cluster import run

    run(**options)


@command.command(short_help="Write the distance matrix of a table.")
@click.argument("file", type=FILE)
@_options.metric
@_options.output
@_options.measuring
@_options.reading
@_options.running
def distances(**options: Any) -> None:
    """Write the square matrix of distances between the rows of FILE.

    It is TSV with ids along both sides, or a bare array if the output's name ends in .npy. If FILE
    holds distances in another form, they are converted.
    """
    from ._distances import run

    run(**options)


@command.command(short_help="Give the distances between trees.")
@click.argument("trees", nargs=-1, required=True, type=FILE, metavar="TREE TREE...")
@click.option(
    "--time-limit",
    type=Amount(),
    default=10.0,
    metavar="S",
    help="Seconds for each pair, 10 by default; inf for no limit.",
)
@click.option("--half-heights", is_flag=True, help="The Newick branch lengths are halved.")
@_options.output
@_options.running
def compare(trees: tuple[str, ...], **options: Any) -> None:
    """Compare saved or Newick trees, and write TSV with a row for each pair.

    \b
    cophenetic  the largest change in the height at which two samples meet;
                NA unless the trees have the same samples
    gh_lower    bounds on the Gromov-Hausdorff distance, which ignores ids
    gh_upper
    gh_exact    whether the bounds met within the time limit
    """
    if len(trees) < 2:
        raise click.UsageError("Give at least two trees.")
    from ._compare import run

    run(trees, **options)
