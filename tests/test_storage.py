import datetime
import os
import pickle
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest

import ultralink as ul
from ultralink import Dendrogram

FIXTURE = Path(__file__).parent / "data" / "format1.tree"
DISTANCES = [1, 2, 9, 1, 9, 9]


def resealed(body):
    return bytes(body) + struct.pack("<I", zlib.crc32(body))


def test_format_1_always_opens():
    tree = Dendrogram.load(FIXTURE)
    assert tree.labels.tolist() == ["a b", 7, ("x", 2.5), "é"]
    assert tree.cophenetic().tolist() == [1, 1, np.inf, 1, np.inf, np.inf]
    assert tree.leaf_order.tolist() == [3, 1, 0, 2]
    assert (tree.method, tree.ties, tree.rtol, tree.max_height) == ("single", "merge", 1e-9, 5)


@pytest.mark.parametrize("ties", ["merge", "break"])
@pytest.mark.parametrize(
    "labels",
    [
        None,
        ["007", "7", "\n\0", "\ud800"],
        [2**80, 1.0, None, (b"\xff", ("a", False))],
        [
            datetime.date(2020, 1, 1),
            datetime.datetime(2020, 1, 1, 5),
            np.datetime64("2021"),
            np.inf,
        ],
        np.array([4, 3, 2, 1], dtype=">i2"),
        np.arange(4).astype("datetime64[ns]"),
    ],
)
def test_round_trip(tmp_path, labels, ties):
    tree = ul.cluster(DISTANCES, "average", "precomputed", labels=labels, ties=ties)
    tree = tree.with_optimal_leaf_order([5, 1, 1, 1, 9, 9], "precomputed")
    tree.save(tmp_path / "tree")
    back = Dendrogram.load(str(tmp_path / "tree"))
    assert back == tree
    assert repr(back) == repr(tree)
    assert (back.to_linkage() == tree.to_linkage()).all()
    if labels is not None:
        assert [(type(x), x) for x in back.labels] == [(type(x), x) for x in tree.labels]
    assert os.listdir(tmp_path) == ["tree"]


def test_every_cut_and_changed_byte_is_noticed(tmp_path):
    good, path = FIXTURE.read_bytes(), tmp_path / "tree"
    for place in range(len(good)):
        for bad in good[:place], good[:place] + bytes([good[place] ^ 4]) + good[place + 1 :]:
            path.write_bytes(bad)
            with pytest.raises(ValueError, match="damaged"):
                Dendrogram.load(path)


def test_nonsense_with_a_right_checksum_is_refused_or_a_valid_tree(tmp_path):
    good, path, refused = FIXTURE.read_bytes()[:-4], tmp_path / "tree", 0
    for place in range(12, len(good)):
        for byte in 0, 1, ord("9"), 255:
            path.write_bytes(resealed(good[:place] + bytes([byte]) + good[place + 1 :]))
            try:
                tree = Dendrogram.load(path)
            except ValueError:
                refused += 1
            else:
                assert Dendrogram.from_linkage(tree.to_linkage(), labels=tree.labels) == tree
    assert refused > 2 * len(good)


def test_other_files_are_named_for_what_they_are(tmp_path):
    path, good = tmp_path / "tree", FIXTURE.read_bytes()
    path.write_bytes(pickle.dumps(Dendrogram.load(FIXTURE)))
    with pytest.raises(ValueError, match="not a saved ultralink tree"):
        Dendrogram.load(path)
    path.write_bytes(resealed(good[:8] + struct.pack("<I", 2) + good[12:-4]))
    with pytest.raises(ValueError, match="in format 2"):
        Dendrogram.load(path)


def test_a_failed_save_keeps_the_old_file(tmp_path, monkeypatch):
    path = tmp_path / "tree"
    path.write_text("old")
    with pytest.raises(TypeError, match="cannot save the label 1j"):
        Dendrogram.from_ultrametric([1], labels=[1j, 2j]).save(path)

    def full_disk(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match=r"No space.*tree"):
        Dendrogram.load(FIXTURE).save(path)
    assert path.read_text() == "old"
    assert os.listdir(tmp_path) == ["tree"]


def test_saving_over_a_link_keeps_the_link_and_the_permissions(tmp_path):
    path, link = tmp_path / "tree", tmp_path / "link"
    path.touch(0o600)
    link.symlink_to(path)
    Dendrogram.load(FIXTURE).save(link)
    assert link.is_symlink()
    assert path.stat().st_mode & 0o777 == 0o600
    assert Dendrogram.load(path) == Dendrogram.load(FIXTURE)


def test_a_pipe_is_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(OSError, match="not a regular file"):
        Dendrogram.load(FIXTURE).save(tmp_path / "pipe")
    assert (tmp_path / "pipe").is_fifo()
