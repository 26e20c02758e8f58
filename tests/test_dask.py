"""A real cluster of worker processes gives the trees of one machine."""

import os
import subprocess
import sys

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from scipy import sparse
from scipy.spatial.distance import pdist, squareform

import ultralink as ul
import ultralink.dask
from near_data import assert_identical, families, profiles

LATTICE = np.random.default_rng(0).integers(0, 16, size=(230, 2)) * 0.1


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "processes": True}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


def check(client, data, *arguments, given=None, block_rows=None, **options):
    given = data if given is None else given
    tree = ul.dask.cluster(given, *arguments, client=client, block_rows=block_rows, **options)
    assert_identical(tree, ul.cluster(data, *arguments, **options))


@pytest.mark.parametrize("ties", ["merge", "break"])
@pytest.mark.parametrize(("chunks", "block_rows"), [(230, 230), ((7, 1), 229), ((100, 2), None)])
def test_single_linkage_in_any_chunks(client, ties, chunks, block_rows):
    check(client, LATTICE, given=da.from_array(LATTICE, chunks), block_rows=block_rows, ties=ties)


@pytest.mark.parametrize("ties", ["merge", "break"])
@pytest.mark.parametrize("method", ["single", "complete", "average", "weighted", "hausdorff"])
def test_capped_tied_data(client, method, ties):
    labels = np.random.default_rng(1).permutation(230) if len(method) % 2 else None
    cap = 0.1 if ties == "merge" else 0.15
    check(client, LATTICE, method, ties=ties, labels=labels, max_height=cap, block_rows=80)


def test_blocks_large_enough_for_sketches_and_trees(client):
    embeddings, alleles = families(3300, 48, 0), profiles(3300, 900, 0, missing=0.004)
    check(client, embeddings, "average", "cosine", max_height=0.01, block_rows=1100)
    check(client, embeddings, "single", ties="break", block_rows=1100)
    check(client, embeddings[:, :2].round(2), "single", ties="break", block_rows=1100)
    check(client, alleles, "complete", "alleles", ties="break", max_height=4, block_rows=1100)


def test_kinds_of_input(client):
    text = pd.DataFrame(profiles(60, 30, 0).astype(str), index=[f"s{i}" for i in range(60)])
    check(client, text, "single", "alleles", ties="break", block_rows=25)
    ids = text.to_numpy(str)
    check(client, ids, "single", "hamming", given=da.from_array(ids), block_rows=25)
    check(client, sparse.csr_array(LATTICE), "average", "euclidean", max_height=0.1, block_rows=80)
    bits = np.packbits(families(90, 32, 0) > 0, axis=1).view(np.uint16)
    check(client, bits, "single", "jaccard", packed=True, ties="break", block_rows=40)
    check(client, LATTICE[:40], "single", lambda a, b: abs(a - b).max(), block_rows=15)
    lazy = da.from_array(LATTICE, 100)
    check(client, LATTICE[LATTICE[:, 0] > 0.5], given=lazy[lazy[:, 0] > 0.5], block_rows=80)
    check(client, LATTICE[:1])
    check(client, np.arange(5.0), "average", "euclidean", max_height=0.5, block_rows=3)


def test_progress(client, capsys):
    tree = ul.dask.cluster(LATTICE, client=client, progress=True)
    assert "100%" in capsys.readouterr().out
    assert tree == ul.cluster(LATTICE)


def test_distances(client):
    square = squareform(pdist(LATTICE)).astype(np.float32)
    lazy = da.from_array(square, (100, 60))
    check(client, square, "single", "precomputed", given=lazy, block_rows=80)
    check(client, square, "average", "precomputed", given=lazy, max_height=0.1, block_rows=80)
    check(client, square, "complete", "precomputed", ties="break", max_height=0.3)
    square[200, 90] = 9
    with pytest.raises(ValueError, match=r"\(90, 200\).*\(200, 90\)"):
        ul.dask.cluster(da.from_array(square), metric="precomputed", client=client, block_rows=80)
    with pytest.raises(ValueError, match="ambiguous"):
        ul.dask.cluster(lazy, client=client)


def test_a_component_that_is_most_of_a_large_matrix(client):
    points = np.random.default_rng(0).normal(size=(1800, 3))
    square = squareform(pdist(points))
    lazy = da.from_array(square, 900)
    check(client, square, "average", "precomputed", given=lazy, max_height=0.5, block_rows=900)


def test_refusals(client):
    flawed = LATTICE.copy()
    flawed[200, 1] = np.nan
    names = [f"p{i}" for i in range(230)]
    with pytest.raises(ValueError, match=r"row 200, column 1.*row 200 is 'p200'"):
        ul.dask.cluster(flawed, client=client, block_rows=80, labels=names)
    with pytest.raises(ValueError, match="give max_height"):
        ul.dask.cluster(LATTICE, "average", client=client)
    with pytest.raises(ValueError, match=r"use ultralink\.cluster"):
        ul.dask.cluster(LATTICE, "ward", client=client)
    with pytest.raises(ValueError, match="unknown metric"):
        ul.dask.cluster(da.from_array(LATTICE), metric="nearness", client=client)
    with pytest.raises(ValueError, match="no Dask client"):
        ul.dask.cluster(LATTICE)


def test_many_jobs(client):
    stack = np.random.default_rng(0).integers(0, 4, size=(40, 12, 2)).astype(float)
    labels = [list("abcdefghijkl")] * 40
    expected = ul.cluster_many(stack, "ward", labels=labels)
    for given in stack, list(stack), da.from_array(stack, 7), list(da.from_array(stack)):
        trees = ul.dask.cluster_many(given, "ward", labels=labels, client=client)
        for tree, local in zip(trees, expected, strict=True):
            assert_identical(tree, local)
    assert ul.dask.cluster_many([], client=client) == []
    stack[31, 2, 0] = np.nan
    with pytest.raises(ValueError, match="job 31: row 2"):
        ul.dask.cluster_many(stack, client=client)


def test_gromov_hausdorff_matrix(client):
    clouds = np.random.default_rng(0).random((11, 7, 2))
    items = [*ul.cluster_many(clouds[:6], "average"), *map(pdist, clouds[6:])]
    for count in [1, 11]:
        spread = ul.dask.gromov_hausdorff_matrix(items[:count], client=client)
        assert np.array_equal(spread, ul.gromov_hausdorff_matrix(items[:count]))


def test_the_command_line(client, tmp_path):
    frame = pd.DataFrame(LATTICE, index=[f"p{i}" for i in range(230)], columns=["x", "y"])
    frame.to_csv(tmp_path / "points.csv", index_label="id")
    command = [sys.executable, "-m", "ultralink", "cluster", str(tmp_path / "points.csv")]
    command += [
        "--metric",
        "euclidean",
        "--method",
        "complete",
        "--max-height",
        "0.15",
        "--cut",
        "0.1",
        "--save",
    ]
    subprocess.run(
        [*command, tmp_path / "tree", "--scheduler", client.scheduler.address], check=True
    )
    expected = ul.cluster(frame, "complete", ties="break", max_height=0.15)
    assert_identical(ul.Dendrogram.load(tmp_path / "tree"), expected)


def test_a_worker_dies_in_the_middle(client, tmp_path):
    rows, calls = LATTICE[:90], []

    def cityblock(a, b):
        """Ends the first worker process to get well into a pair of blocks."""
        calls.append(1)
        if len(calls) == 300 and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os._exit(1)
        return abs(a - b).sum()

    options = {"ties": "break", "max_height": 0.2}
    tree = ul.dask.cluster(rows, "average", cityblock, client=client, block_rows=20, **options)
    assert (tmp_path / "died").exists()
    assert_identical(tree, ul.cluster(rows, "average", "cityblock", **options))
