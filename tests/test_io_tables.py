import gzip

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ultralink import io
from ultralink.naming import Naming, name_clusters

CLEAN = "id,x,y\n007,1.5,2\nNA,-3,4.25\nrun_6#11,5,6\n"
VALUES = [[1.5, 2], [-3, 4.25], [5, 6]]


@pytest.fixture
def read(tmp_path):
    def read_text(text, metric="euclidean", **options):
        (tmp_path / "f").write_bytes(text if isinstance(text, bytes) else text.encode())
        return io.read(tmp_path / "f", metric, **options)

    return read_text


VARIANTS = {
    "clean": CLEAN,
    "gzip": gzip.compress(CLEAN.encode()),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",", "   "),
    "padded": CLEAN.replace(",", " , "),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "decimal commas and spaces": CLEAN.replace(",", " ").replace(".", ","),
    "quoted decimal commas": CLEAN.replace("1.5", '"1,5"').replace("4.25", '"4,25"'),
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "empty rows": "\n" + CLEAN.replace("\n", "\n \n,,\n"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "title": "Week 3\n\n" + CLEAN,
    "padded title": "Week 3,,\n" + CLEAN,
    "export details": "Exported,2024\nRows,3\n" + CLEAN,
    "comment": "# one, two, three\n" + CLEAN,
    "blank corner": CLEAN.removeprefix("id"),
    "no corner": CLEAN.removeprefix("id,"),
    "quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.split()),
    "typographic minus": CLEAN.replace("-", "−"),
    "ids last": "x,y,id\n1.5,2,007\n-3,4.25,NA\n5,6,run_6#11",
}


@pytest.mark.parametrize("text", VARIANTS.values(), ids=VARIANTS)
def test_variants_give_the_clean_result(read, text):
    data = read(text)
    assert (data.ids, data.columns) == (["007", "NA", "run_6#11"], ["x", "y"])
    assert data.values.tolist() == VALUES


@pytest.mark.parametrize(
    ("text", "options", "ids", "values"),
    [
        ("1.5 2\n3 4\n", {}, None, [[1.5, 2], [3, 4]]),
        ("Title\n1.5 2\n3 4\n", {}, None, [[1.5, 2], [3, 4]]),
        ("# x y\n1.5 2\n3 4\n", {}, None, [[1.5, 2], [3, 4]]),
        ("x,y\n1.5,2\n", {}, None, [[1.5, 2]]),
        ("0\n1\n3\n", {}, None, [[0], [1], [3]]),
        ("0 1\n1 0\n3 3\n", {}, None, [[0, 1], [1, 0], [3, 3]]),
        ("1\n", {}, None, [[1]]),
        ("x\n1\n2\n", {}, None, [[1], [2]]),
        ("a,1\nb,2\n", {}, ["a", "b"], [[1], [2]]),
        ("ID_1,1\nID_2,2\n", {}, ["ID_1", "ID_2"], [[1], [2]]),
        ("a b|c 1\t1\nd e 2\t2\n", {}, ["a b|c 1", "d e 2"], [[1], [2]]),
        ("k;p,1\nk;q,2\n", {}, ["k;p", "k;q"], [[1], [2]]),
        ("v|1 5 6\nv|2 7 8\n", {}, ["v|1", "v|2"], [[5, 6], [7, 8]]),
        ('5" pipe\t1\n"b ""x"""\t2\n', {}, ['5" pipe', 'b "x"'], [[1], [2]]),
        (",0,1\n0,5,6\n1,7,8\n", {}, ["0", "1"], [[5, 6], [7, 8]]),
        ("sampleID,x\n101,5\n102,7\n", {}, ["101", "102"], [[5], [7]]),
        ("id,2019,2020\na,5,6\n", {}, ["a"], [[5, 6]]),
        ("01,5\n02,7\n", {}, ["01", "02"], [[5], [7]]),
        ("101,5\n102,7\n", {"ids": True}, ["101", "102"], [[5], [7]]),
        ("id,x\n1,5\n", {"ids": False}, None, [[1, 5]]),
        ("x,kind,tag\n1.5,u,a\n", {"ids": "tag", "ignore": ["kind"]}, ["a"], [[1.5]]),
        ("a;1,234\nb;2,345\n", {"decimal": ","}, ["a", "b"], [[1.234], [2.345]]),
        ("1,5\n2,5\n", {"decimal": ","}, None, [[1.5], [2.5]]),
        ("1 2\nx y\n3.5 4\n", {"skip": 1}, None, [[3.5, 4]]),
        ("é,1\n".encode("latin-1"), {"encoding": "latin-1"}, ["é"], [[1]]),
    ],
)
def test_ids_and_header(read, text, options, ids, values):
    data = read(text, **options)
    assert (data.ids, data.values.tolist()) == (ids, values)


def test_what_is_assumed_is_said(read):
    assert read(CLEAN).notes == []
    assert "--no-header" in read("sample,5\nb,6\n").notes[0]
    assert "Week 3" in read(VARIANTS["title"]).notes[0]
    assert "--ids" in read("7,1\n3,1\n9,2\n").notes[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no data"),
        ("id,x\n", "no rows"),
        ("a\nb\n", "'b' is not a number"),
        ("lab,x\n101,1.5\n102,2.5\n107,3\n", "column 1 .'lab'.*may be ids.*--ids.*--no-ids"),
        (",id,x\n0,101,1.5\n1,102,2.5\n", "second column of ids"),
        ("0,1\n0.5,1.5\n2.5,3.5\n", "line 1.*--header"),
        ("1.5,oops\n2.5,3\n", "line 1, column 2: 'oops'"),
        ("x,y\n1.5,1\noops,2\n2.5,3\n", "line 3, column 1 .'x'.: 'oops' is not a number"),
        ("x,y\n1.5,1\nNA,2\n", "line 3, column 1 .'x'.: 'NA'"),
        ("id,x,y\n\na,1,\nb,2,3\n", "line 3 .'a'., column 3 .'y'.: the cell is empty"),
        ("id,x\na,inf\n", "line 2.*'inf' is not a finite"),
        ("id,x\na,9007199254740993\n", "past 2\\^53"),
        ("x,kind\n1.5,u\n2.5,v\n", "--ignore 'kind'"),
        ("id;x\na;1,234\nb;5\n", "line 2.*decimals or thousands"),
        ("id;x\na;950\nb;1.727\n", "line 3.*decimals or thousands.*--decimal ."),
        ("id;x\na;1,5\nb;2.5\n", "line 2.*decimal comma.*line 3"),
        ("id;x\na;1.234,5\nb;2\n", "thousands separators"),
        ("id,x\na,1\nb,2\na,3\n", "line 4, column 1: duplicate id 'a'.*line 2"),
        ("id,x\na,1\n,2\n", "line 3, column 1: the id is blank"),
        ("id,x,y\na,1,2\nb,3\nc,4,5\n", "line 3: the row 'b' has 2 cells"),
        ("id,x,y\na,1,2\nb,3,4,5\nc,4,5\n", "line 3: the row 'b' has 4 cells"),
        ("a,1\nb,3,4\nc,4,5\n", "line 1: the row 'a' has 2 cells"),
        ('id,x\n"a,1\nb",2\n', "line 2: a quoted cell"),
        ("id,x\na,1\nb,2\nTotal,3\n", "line 4.*summary"),
    ],
)
def test_a_bad_table_is_refused_by_place_and_cause(read, text, message):
    with pytest.raises(io.ReadError, match=message):
        read(text)


MISSING = [
    "0",
    "",
    "-",
    "?",
    "_",
    "LNF",
    "ASM",
    "ALM",
    "PLOT3",
    "PLOT5",
    "NIPH",
    "NIPHEM",
    "LOTSC",
    "PAMA",
]


@pytest.mark.parametrize("code", MISSING)
def test_allele_calls(read, code):
    rows = f"1\tINF-12\t*12\t{code}\n2\t{code}\t12.0\tINF-*300\n"
    for header in ("", "FILE\ta\tb\tc\n", "FILE\t1\t2\t3\n"):
        data = read(header + rows, "alleles", min_called=0)
        assert (data.ids, data.values.tolist()) == (["1", "2"], [[12, 12, 0], [0, 12, 300]])


@pytest.mark.parametrize(
    "alleles",
    [
        ["d41d8cd98f00b204", "0cc175b9c0f1b6a8", "12345678e0000001"],
        ["1", "2", "0cc175b9c0f1b6a8"],
        ["abc", "abd", "x"],
        [str(2**63 - 1), str(2**64 - 1), str(-(2**63))],
        [str(2**62), str(2**62 + 1), "-5"],
    ],
)
def test_hashes_and_long_numbers_stay_distinct(read, alleles):
    rows = [f"s{i},{allele},{alleles[0]},LNF" for i, allele in enumerate(alleles)]
    values = read("\n".join(["id,a,b,c", *rows]), "alleles", min_called=0).values
    assert len({0, *values[:, 0].tolist()}) == 4
    assert values[:, 1:].tolist() == [[values[0, 0], 0]] * 3
    backwards = read("\n".join(["id,a,b,c", *rows[::-1]]), "alleles", min_called=0).values
    np.testing.assert_array_equal(backwards[::-1], values)


@pytest.mark.parametrize("cell", ["1.5", "LFN", "#VALUE!", "1.2E+11"])
def test_an_unknown_call_is_not_taken_for_an_allele(read, cell):
    with pytest.raises(io.ReadError, match=r"line 3 \('b'\), column 3 \('y'\).*not an allele"):
        read(f"id,x,y\na,1,2\nb,1,{cell}\n", "alleles")


def test_a_sequence_type_is_not_a_locus(read):
    data = read("id,ST,x\na,5,1\n", "alleles")
    assert data.columns == ["x"]
    assert "'ST'" in data.notes[0]


def test_min_called(read):
    text = "".join(f"s{k}," + ",".join("1" * k + "0" * (10 - k)) + "\n" for k in (10, 9, 8))
    with pytest.raises(io.ReadError, match=r"in 's8' \(80%\), and.*--min-called"):
        read(text, "alleles")
    data = read(text, "alleles", min_called=0.9)
    assert (data.ids, data.dropped, len(data.values)) == (["s10", "s9"], {"s8": 0.8}, 2)
    assert len(read(text, "alleles", min_called=0).ids) == 3
    with pytest.raises(io.ReadError, match="leaves no sample"):
        read("a,1,0\n", "alleles", min_called=1)


def test_a_large_allele_table_spans_blocks(read):
    profiles = np.random.default_rng(0).integers(0, 200, (600, 500))
    profiles[-1, -1] = 70_000
    lines = [f"s{i}," + ",".join(map(str, row)) for i, row in enumerate(profiles.tolist())]
    text = "\n".join(lines).replace(",0", ",LNF").replace(",7", ",INF-7")
    np.testing.assert_array_equal(read(text, "alleles").values, profiles)
    with pytest.raises(io.ReadError, match=r"line 600 \('s599'\), column 501"):
        read(text + "x", "alleles")


cells = st.sampled_from(
    ["a", "b", "id", "0", "1", "2", "1.5", "1,5", "", "NA", '"', "inf", "#", "²"]
)


@settings(max_examples=300)
@given(
    rows=st.lists(st.lists(cells, max_size=4), max_size=5),
    separator=st.sampled_from("\t,; "),
    metric=st.sampled_from([None, "precomputed", "euclidean", "alleles"]),
)
def test_any_text_is_read_or_refused_in_one_line(read, rows, separator, metric):
    try:
        data = read("\n".join(map(separator.join, rows)), metric)
    except io.ReadError as error:
        lines = str(error).splitlines()
    else:
        assert not np.isnan(data.values).any()
        assert data.ids is None or len(set(data.ids)) == len(data.values)
        return
    assert len(lines) == 1


awkward_ids = st.text("=+-@'\",;\t 0.a#é", min_size=1, max_size=4).filter(lambda s: s == s.strip())


@given(ids=st.lists(awkward_ids, min_size=1, unique=True), name=st.sampled_from(["n.tsv", "n.csv"]))
def test_names_read_back_with_what_was_issued(tmp_path, ids, name):
    namings = {
        "coarse": name_clusters(ids, [0] * len(ids)),
        "fine_0.5": Naming(name_clusters(ids, range(len(ids))).names, issued=99),
        "gone": Naming({}, issued=7),
    }
    io.write_names(tmp_path / name, namings, address=["coarse", "fine_0.5"])
    assert io.read_names(tmp_path / name) == namings


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (tmp_path / "n.tsv").write_text("old")
    with pytest.raises(ValueError, match="would not read back"):
        io.write_names(tmp_path / "n.tsv", {"cut": Naming({"a\nb": 1})})
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
