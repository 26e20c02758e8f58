import csv
import gzip
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import ultralink as ul
from ultralink.cli._commands import command

COMMAND = [sys.executable, "-m", "ultralink"]
LINE = {"a": 0, "b": 1, "c": 3, "d": 7, "e": 20}


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("POLARS_MAX_THREADS", "2")


def invoke(arguments, stdin=None):
    return CliRunner().invoke(command, arguments.split(), stdin, catch_exceptions=False)


def run(arguments, stdin=None):
    result = invoke(arguments, stdin)
    assert result.exit_code == 0, result.stderr
    return result


def refused(arguments):
    """The one line of a run that fails and changes no file."""
    before = folder()
    result = invoke(arguments)
    assert (result.exit_code, result.stdout, folder()) == (1, "", before)
    (line,) = result.stderr.splitlines()
    return line


def folder():
    return {path.name: path.is_file() and path.read_bytes() for path in Path().iterdir()}


def rows(text):
    return list(csv.reader(text.splitlines(), delimiter="\t"))


def write_points(points=LINE, name="in.csv"):
    with open(name, "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("id", "x"), *points.items()])


def week(points, cuts, previous=None, output="out.tsv", more=""):
    """Cluster points on a line, and return each column's names by id."""
    write_points(points)
    flags = "".join(f" --cut {cut}" for cut in cuts) + (f" --previous {previous}" * bool(previous))
    result = run(f"cluster in.csv --metric euclidean{flags} -o {output} {more}")
    header, *body = rows(Path(output).read_text(encoding="utf-8"))
    columns = {name: {row[0]: row[k] for row in body} for k, name in enumerate(header) if k}
    return columns, result.stderr


def write_alleles(name, order=None):
    rng = np.random.default_rng(0)
    profiles = rng.integers(1, 3, (40, 12))
    profiles[np.arange(40), rng.integers(12, size=40)] = 0
    lines = [f"s{i}\t" + "\t".join(map(str, profiles[i])) for i in order or range(40)]
    Path(name).write_text("\n".join(["FILE" + "".join(f"\tl{k}" for k in range(12)), *lines]))
    return profiles


def test_columns_come_as_given_and_the_address_from_coarse_to_fine():
    write_points()
    result = run("cluster in.csv --metric euclidean --cut 1.0 --cut 5 --clusters 3")
    header, *body = rows(result.stdout)
    assert header == ["id", "single_1", "single_5", "single_k3", "address"]
    assert [row[0] for row in body] == list(LINE)
    assert [len({row[k] for row in body}) for k in (1, 2, 3)] == [4, 2, 3]
    assert all(row[4] == f"{row[2]}.{row[3]}.{row[1]}" for row in body)
    assert "single_5: 2 clusters, the largest with 4 samples" in result.stderr
    assert run("cluster in.csv --metric euclidean --cut 1 -q").stderr == ""


def test_complete_linkage_breaks_ties_unless_told():
    write_points({"a": 0, "b": 1, "c": 2, "d": 3})
    for flag, sizes in (("", (2, 3)), ("--ties merge", (1,))):
        table = run(f"cluster in.csv --metric euclidean --method complete --cut 1 {flag}").stdout
        assert len({name for _, name in rows(table)[1:]}) in sizes


@pytest.mark.parametrize("method", ["single", "complete", "average"])
def test_a_shuffled_file_gives_the_same_lines(method):
    outputs = []
    for order in (None, np.random.default_rng(1).permutation(40).tolist()):
        write_alleles("in.tsv", order)
        flags = f"--method {method} --cut 1 --cut 2 --cut 4 --newick t.nwk"
        run("distances in.tsv --metric alleles -o m.tsv")
        tables = [
            run(f"cluster {source} {flags}") for source in ("in.tsv --metric alleles", "m.tsv")
        ]
        outputs.append([sorted(t.stdout.splitlines()) for t in tables] + [folder()["t.nwk"]])
    assert outputs[0] == outputs[1]


@pytest.mark.parametrize("missing", ["ignore", "rescale", "differ"])
@pytest.mark.parametrize("name", ["m.tsv", "m.csv.gz", "m.npy"])
def test_distances_are_the_librarys(name, missing):
    profiles = write_alleles("in.tsv")
    run(f"distances in.tsv --metric alleles --missing {missing} --threads 1 -o {name}")
    square = ul.io.read_distances(name).values
    expected = ul.pdist(profiles, "alleles", missing=missing)
    np.testing.assert_array_equal(square[np.triu_indices(40, 1)], expected)


def test_standard_input_gzip_and_npy():
    points = np.array([[0.5, 0], [1, 0], [9, 9]])
    np.save("x.npy", points)
    expected = run("cluster x.npy --metric euclidean --cut 1").stdout
    assert [row[0] for row in rows(expected)] == ["id", "0", "1", "2"]
    for content in (b"0.5 0\n1 0\n9 9\n", Path("x.npy").read_bytes()):
        for stdin in (content, gzip.compress(content)):
            assert run("cluster - --metric euclidean --cut 1", stdin).stdout == expected


def test_poorly_called_samples_are_refused_or_listed():
    Path("in.csv").write_text("id,x,y\na,1,2\nb,LNF,2\nc,1,3\n")
    assert "'b' (50%)" in refused("cluster in.csv --metric alleles --cut 1")
    result = run("cluster in.csv --metric alleles --cut 1 --min-called 0.6 -q")
    assert (len(rows(result.stdout)), result.stderr) == (3, "Dropped 'b': 50% of loci called\n")
    assert len(rows(run("cluster in.csv --metric alleles --cut 1 --min-called 0").stdout)) == 4


def test_the_librarys_errors_name_ids():
    Path("in.csv").write_text("id,x,y\nfirst,1,0\nsecond,0,2\nthird,0,0\n")
    assert "'third'" in refused("cluster in.csv --metric cosine --cut 1")
    Path("in.csv").write_text("id,x,y\nfirst,1,0\nsecond,0,2\n")
    line = refused("distances in.csv --metric alleles --min-called 0")
    assert "'first'" in line
    assert "'second'" in line


def test_an_unchanged_week_gives_the_same_file():
    week(LINE, [1, 5], output="1.tsv")
    week(LINE, [1, 5], "1.tsv", "2.tsv")
    assert folder()["1.tsv"] == folder()["2.tsv"]


def test_merges_and_splits_are_logged():
    apart = {"a": 0, "b": 1, "c": 3}
    old = week(apart, [1], output="1.tsv")[0]["single_1"]
    big, small = old["a"], old["c"]
    new, said = week(apart | {"x": 2}, [1], "1.tsv", "2.tsv", "--log log.tsv")
    assert set(new["single_1"].values()) == {big}
    assert f"single_1: 1 & 2 merged into {big}" in said
    assert rows(Path("log.tsv").read_text())[1:] == [
        ["single_1", "merge", "1 & 2", big],
        ["single_1", "retired", small, ""],
    ]
    new, said = week(apart, [1], "2.tsv", "3.tsv")
    assert new["single_1"] == {"a": big, "b": big, "c": "3"}
    assert f"single_1: {big} split into {big} & 3" in said


@pytest.mark.parametrize("method", ["single", "complete"])
def test_no_name_returns_over_many_weeks(method):
    rng = np.random.default_rng(0)
    places = {f"s{k}": int(x) for k, x in enumerate(rng.integers(0, 40, 14))}
    last, retired = {}, {}
    for number in range(15):
        points = {sample: x for sample, x in places.items() if rng.random() < 0.6}
        cuts = [2, *rng.permutation([0, 4, 8])[: rng.integers(3)]]
        previous = f"{number - 1}.tsv" * bool(number)
        columns, _ = week(
            points, rng.permutation(cuts), previous, f"{number}.tsv", f"--method {method}"
        )
        columns.pop("address", None)
        for cut in last.keys() | columns.keys():
            before, now = last.get(cut, {}), columns.get(cut, {})
            assert not set(now.values()) & retired.setdefault(cut, set())
            retired[cut] |= set(before.values()) - set(now.values())
            if shared := before.keys() & now.keys():
                assert any(before[sample] == now[sample] for sample in shared)
        last = columns
    assert all(retired.values())


def test_an_earlier_output_may_be_resaved_with_more_columns():
    Path("old.csv").write_bytes(b"\xef\xbb\xbfsample;ward;single_1\r\nb;north;8\r\na;;8\r\nc;;\r\n")
    names = week({"a": 0, "b": 1, "c": 5}, [1], "old.csv")[0]["single_1"]
    assert names == {"a": "8", "b": "8", "c": "9"}


def test_no_id_becomes_a_formula():
    ids = ["=1+1", "'=1+1", "+a", "-2", "@b", "a,=b", 'say "x"', "t\tab", "007", "7", "NA", "#é"]
    points = {sample: 10 * k for k, sample in enumerate(ids)}
    first = week(points, [1], output="1.tsv")[0]["single_1"]
    assert list(first) == ["'" + sample for sample in ids[:5]] + ids[5:]
    assert '"a,=b"' in Path("1.tsv").read_text(encoding="utf-8")
    second = week(points | {"new": -10}, [1], "1.tsv")[0]["single_1"]
    assert second == first | {"new": str(len(ids) + 1)}

    run("distances in.csv --metric euclidean -o m.tsv")
    assert not any(c[0] in "=+-@" for row in rows(folder()["m.tsv"].decode()) for c in row)
    again = run("cluster m.tsv --cut 1 --previous out.tsv --newick t.nwk --save t.tree").stdout
    assert again == folder()["out.tsv"].decode()
    for tree in ("t.nwk", "t.tree"):
        assert set(ul.io.read_tree(tree).labels) == {*ids, "new"}


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--cut 1 -o in.csv", "overwrite the input in.csv"),
        ("--cut 1 --newick ./hard.csv", "overwrite the input in.csv"),
        ("--cut 1 --save soft.csv", "overwrite the input in.csv"),
        ("--cut 1 --previous old.tsv -o old.tsv", "overwrite the input old.tsv"),
        ("--cut 1 -o x --newick ./x", "both be written"),
        ("--cut 1 --newick -", "both be written to standard output"),
        ("--cut 1 -o x --newick nowhere/t", "nowhere/t: No such file"),
        ("--cut 1 -o .", "Is a directory"),
        ("--cut 1 -o x --plot tree.doc", "no format 'doc'"),
        ("--cut 1 --cut 1.0", "given twice"),
        ("--cut 5 --max-height 2", "above --max-height"),
        ("--cut 1 --max-height 2 -o old.tsv --save x --newick y", "finite"),
        ("--cut 2 --previous old.tsv", "include none"),
        ("--cut 1 --method complete --previous old.tsv", "same --method"),
        ("--cut 1 --previous in.csv", "no column is headed by a cut"),
        ("--cut 1 --previous absent.tsv", "absent.tsv: No such file"),
        ("--cut 1 --min-called 0.5", "needs --metric alleles"),
        ("--cut 1 --metric alelles", "alleles"),
    ],
)
def test_a_refused_run_says_one_line_and_writes_nothing(flags, message):
    week(LINE, [1], output="old.tsv")
    os.link("in.csv", "hard.csv")
    os.symlink("in.csv", "soft.csv")
    assert message in refused(f"cluster in.csv --metric euclidean {flags}")


def test_a_bad_file_says_one_line_and_writes_nothing():
    Path("in.csv").write_text("Title\nid,x\na,1\nb,oops\nc,2\n")
    assert refused("cluster in.csv --metric euclidean --cut 1 -o out") == (
        "Error: in.csv, line 4 ('b'), column 2 ('x'): 'oops' is not a number"
    )


def test_an_output_keeps_its_link_and_its_permissions():
    Path("real.tsv").touch(0o600)
    os.symlink("real.tsv", "out.tsv")
    week(LINE, [1])
    assert Path("out.tsv").is_symlink()
    assert Path("real.tsv").stat().st_mode & 0o777 == 0o600
    assert set(folder()) == {"in.csv", "out.tsv", "real.tsv"}


def test_max_height_gives_the_full_trees_clusters():
    write_points()
    table = run("cluster in.csv --metric euclidean --max-height 2 --cut 2").stdout
    names = [name for _, name in rows(table)[1:]]
    assert [names.index(name) for name in names] == [0, 0, 0, 3, 4]


def test_plot():
    week(LINE | {"$^$": 50}, [1], more="--plot t.png")
    assert folder()["t.png"].startswith(b"\x89PNG")


def test_compare():
    write_points({"a": 0, "b": 1, "c": 3})
    run("cluster in.csv --metric euclidean --save one.gz")
    Path("=two").write_text("((a:1,c:1):4,b:5);")
    Path("three").write_text("((x:1,y:1):1,z:2);")
    assert rows(run("compare one.gz =two three").stdout)[1:] == [
        ["one.gz", "'=two", "4", "1.5", "1.5", "true"],
        ["one.gz", "three", "NA", "0", "0", "true"],
        ["'=two", "three", "NA", "1.5", "1.5", "true"],
    ]
    run("cluster in.csv --metric euclidean --max-height 1 --save capped")
    assert rows(run("compare one.gz capped").stdout)[1][2:] == ["NA"] * 4
    assert "in.csv: not a saved tree" in refused("compare one.gz in.csv")
    assert "overwrite" in refused("compare one.gz three -o three")


def test_compare_a_tree_of_row_numbers_with_its_newick():
    Path("in.txt").write_text("5\n0\n1.5\n")
    run("cluster in.txt --metric euclidean --save t --newick n --half-heights")
    assert rows(run("compare t n --half-heights").stdout)[1][2:] == ["0", "0", "0", "true"]


def test_version():
    assert run("--version").stdout == f"ultralink {ul.__version__}\n"


def test_help_loads_nothing_heavy():
    arguments = [sys.executable, "-X", "importtime", "-m", "ultralink", "cluster", "--help"]
    result = subprocess.run(arguments, capture_output=True, text=True, check=True)
    assert "--previous" in result.stdout
    loaded = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "click" in loaded
    assert not loaded & {"numpy", "polars", "ultralink._core"}


CLUSTER = [*COMMAND, "cluster", "in.csv", "--metric", "euclidean", "--cut", "1", "--newick", "t"]


def test_a_closed_pipe_is_quiet_and_costs_no_file():
    write_points()
    reader, writer = os.pipe()
    os.close(reader)
    result = subprocess.run([*CLUSTER, "-q"], stdout=writer, stderr=subprocess.PIPE)
    assert (result.returncode, result.stderr, set(folder())) == (141, b"", {"in.csv", "t"})
    result = subprocess.run(CLUSTER, stdout=subprocess.PIPE, stderr=writer)
    os.close(writer)
    assert (result.returncode, len(result.stdout.splitlines())) == (0, 6)


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_a_full_disk_leaves_no_other_output():
    write_points()
    with open("/dev/full", "w") as full:
        result = subprocess.run(CLUSTER, stdout=full, stderr=subprocess.PIPE, text=True)
    assert result.stderr == "Error: standard output: No space left on device\n"
    assert (result.returncode, set(folder())) == (1, {"in.csv"})


@pytest.mark.skipif(not os.path.exists("/dev/stderr"), reason="needs names for the streams")
def test_a_redirected_stream_is_written_to_and_not_replaced():
    write_points()
    Path("log").write_text("before\n")
    with open("log", "a") as log:
        subprocess.run([*CLUSTER[:-1], "/dev/stderr", "-o", "out"], stderr=log, check=True)
    before, tree, summary, *_ = Path("log").read_text().splitlines()
    assert (before, tree[-1], summary) == ("before", ";", "Read 5 samples with 1 feature")


def test_redirection_does_not_hide_an_input():
    write_points()
    before = folder()
    from_stdin = [*COMMAND, "distances", "-", "--metric", "euclidean", "-o", "in.csv"]
    with open("in.csv", "a") as appended, open("in.csv") as source:
        for arguments, streams in (
            (CLUSTER, {"stdout": appended}),
            (from_stdin, {"stdin": source}),
        ):
            result = subprocess.run(arguments, **streams, stderr=subprocess.PIPE, text=True)
            assert "would overwrite the input" in result.stderr
    assert folder() == before


def test_unlisted_pairs_are_infinitely_far_with_sparse():
    Path("pairs.csv").write_text("a,b,1\nb,c,2\nd,d,0\ne,e,0\n")
    _, *rows = (
        line.replace(",", " ").split()
        for line in run("cluster pairs.csv --sparse --cut 2").stdout.splitlines()
    )
    names = dict(rows)
    assert names["a"] == names["b"] == names["c"]
    assert len({names["a"], names["d"], names["e"]}) == 3
