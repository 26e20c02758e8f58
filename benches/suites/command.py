"""The whole command, from a fresh process to its last line, against a pandas and SciPy script."""

import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial.distance import squareform

import ultralink as ul
from datasets import allele_profiles
from race import Race

CUTS = (4, 7, 14)
# SciPy has no metric that skips missing calls, so the tables have none. The script copies to C
# order, as pdist is much slower on a data frame's own.
PEER = """
import sys
import pandas as pd
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import pdist, squareform

path, kind, *cuts = sys.argv[1:]
if kind == "pairs":
    table = pd.read_csv(path, sep="\\t", header=None).pivot(index=0, columns=1, values=2)
else:
    table = pd.read_csv(path, sep="\\t", index_col=0, low_memory=False)
if kind in ("matrix", "pairs"):
    distances = squareform(table.to_numpy(float))
else:
    if kind == "chewbbaca":
        table = table.apply(lambda calls: calls.astype(str).str.removeprefix("INF-").astype(int))
    distances = (pdist(table.to_numpy(float).copy(order="C"), "hamming") * table.shape[1]).round()
tree = linkage(distances, "single")
clusters = {cut: fcluster(tree, float(cut), "distance") for cut in cuts}
pd.DataFrame(clusters, table.index).to_csv(sys.stdout, sep="\\t")
"""


def output_of(*arguments: object) -> str:
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def partitions(output: str) -> list[Any]:
    """The ids, and each cut's clusters numbered by first appearance."""
    ids, *columns = zip(*(line.split("\t") for line in output.splitlines()[1:]), strict=True)
    return [ids, *(pd.factorize(np.array(column))[0].tolist() for column in columns[: len(CUTS)])]


def write(path: Path, kind: str, n: int, seed: int) -> Path:
    profiles = allele_profiles(n, 1500, seed)
    ids = [f"sample_{row:04}" for row in range(n)]
    if kind == "matrix":
        ul.io.write_distances(path, ul.pdist(profiles, "alleles"), ids)
        return path
    if kind == "pairs":
        square = pd.DataFrame(squareform(ul.pdist(profiles, "alleles")).astype(int), ids, ids)
        square.stack().to_csv(path, sep="\t", header=False)
        return path
    table = pd.DataFrame(profiles, pd.Index(ids, name="FILE")).add_prefix("locus_")
    if kind == "chewbbaca":
        table = table.apply(
            lambda calls: calls.where(calls.duplicated(), "INF-" + calls.astype(str))
        )
    table.to_csv(path, sep="\t")
    return path


def race(name: str, kind: str, make: Callable[[], Path], target: float | None = None) -> Race:
    metric = "precomputed" if kind in ("matrix", "pairs") else "alleles"
    flags = [f"--metric={metric}", *(f"--cut={cut}" for cut in CUTS)]
    return Race(
        name,
        make,
        ours=lambda path: output_of("-m", "ultralink", "cluster", path, *flags),
        peer=lambda path: output_of("-c", PEER, path, kind, *CUTS),
        peer_name="pandas and SciPy",
        agree=lambda _, ours, theirs: partitions(ours) == partitions(theirs),
        target=target,
        in_process=False,
    )


def races(seed: int) -> Iterator[Race]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "input.tsv")
        for name, kind, n, target in [
            ("5,000 × 1,500 alleles", "alleles", 5000, 5),
            ("5,000 × 1,500 alleles, with INF- marks", "chewbbaca", 5000, 5),
            ("500 × 1,500 alleles", "alleles", 500, None),
            ("a 5,000 × 5,000 matrix", "matrix", 5000, None),
            ("a list of 2,000 × 2,000 pairs", "pairs", 2000, None),
        ]:
            yield race(name, kind, lambda kind=kind, n=n: write(path, kind, n, seed), target)
    yield Race(
        "ultralink --help",
        make=lambda: None,
        ours=lambda _: output_of("-m", "ultralink", "--help"),
        agree=lambda _, ours, __: "cluster" in ours,
        max_seconds=0.2,
        in_process=False,
    )
