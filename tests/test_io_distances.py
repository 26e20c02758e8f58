import gzip
import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ultralink import io

SQUARE = np.array([[0, 3, 5, 9.5], [3, 0, 4, 7], [5, 4, 0, 2], [9.5, 7, 2, 0]])
IDS = {
    "words": ["007", "NA", "run_6#11", "#d"],
    "numbers": ["11", "12", "13", "14"],
    "from zero": ["0", "1", "2", "3"],
}
KEEPS = {
    "square": lambda i, j: True,
    "lower": lambda i, j: j < i,
    "lower and diagonal": lambda i, j: j <= i,
    "upper": lambda i, j: j > i,
    "upper and diagonal": lambda i, j: j >= i,
}


@pytest.fixture
def read(tmp_path):
    def read_text(text, metric="precomputed", **options):
        (tmp_path / "f").write_text(text)
        return io.read(tmp_path / "f", metric, **options)

    return read_text


def rows_of(form, blank=None, square=SQUARE):
    cells = [
        [f"{value:g}" if KEEPS[form](i, j) else blank for j, value in enumerate(row)]
        for i, row in enumerate(square)
    ]
    return [[cell for cell in row if cell is not None] for row in cells]


def text_of(rows, ids=None, corner=None, separator="\t"):
    if ids:
        rows = [[name, *row] for name, row in zip(ids, rows, strict=True)]
    if corner is not None:
        rows = [[corner, *ids], *rows]
    return "".join(separator.join(row) + "\n" for row in rows)


def check(data, ids, square=SQUARE):
    assert (data.metric, data.ids) == ("precomputed", ids)
    np.testing.assert_array_equal(data.values, square)


@pytest.mark.parametrize("ids", IDS.values(), ids=IDS)
@pytest.mark.parametrize("blank", [None, "", "NA"])
@pytest.mark.parametrize("form", KEEPS)
def test_a_matrix_with_a_header_needs_no_metric(read, form, blank, ids):
    for title in ("", "SNP distances\n\n"):
        check(read(title + text_of(rows_of(form, blank), ids, ""), None), ids)


@pytest.mark.parametrize("ids", [IDS["words"], IDS["numbers"]])
@pytest.mark.parametrize("corner", ["", '""', "snp-dists 0.8.2", '"a,b"', "#", "4", "NA"])
def test_the_corner_may_be_anything(read, corner, ids):
    check(read(text_of(rows_of("square"), ids, corner, ","), None), ids)


@pytest.mark.parametrize("separator", ["\t", ",", "  "])
@pytest.mark.parametrize("ids", [list("abcd"), None])
@pytest.mark.parametrize("form", KEEPS)
def test_a_matrix_with_no_header(read, form, ids, separator):
    text = text_of(rows_of(form), ids, separator=separator)
    check(read(text, ids=bool(ids)), ids)
    if ids or "diagonal" in form or form == "square":
        check(read(text), ids)


@pytest.mark.parametrize("ids", IDS.values(), ids=IDS)
def test_a_header_with_no_corner_or_no_row_ids(read, ids):
    check(read(" ".join(ids) + "\n" + text_of(rows_of("square"), ids, separator=" "), None), ids)
    check(read("\t".join(ids) + "\n" + text_of(rows_of("square"))), ids)


@pytest.mark.parametrize("size", [1, 2, 3])
@pytest.mark.parametrize("form", KEEPS)
def test_tiny_matrices(read, form, size):
    square, ids = SQUARE[:size, :size], list("abc")[:size]
    check(read(text_of(rows_of(form, "", square), ids, "id"), None), ids, square)
    check(read(f"{size}\n" + text_of(rows_of(form, None, square), ids), None), ids, square)
    check(read(text_of(rows_of("square", None, square))), None, square)


def test_columns_in_another_order_than_the_rows(read):
    check(read(",b,c,a\na,3,5,0\nb,0,4,3\nc,4,0,5\n", None), list("abc"), SQUARE[:3, :3])


@pytest.mark.parametrize("ids", [IDS["words"], IDS["numbers"]])
@pytest.mark.parametrize("form", KEEPS)
def test_phylip_plain_and_wrapped(read, form, ids):
    check(read("  4\n" + text_of(rows_of(form), ids, separator=" "), None), ids)
    wrapped = [[*row[:2], "\n ", *row[2:]] for row in rows_of(form)]
    check(read("4\n" + text_of(wrapped, ids, separator=" "), None), ids)


def test_strict_phylip_names_hold_spaces_and_touch_the_numbers(read):
    text = "3\nSquir Monk0.0 3.0 5.0\nJpn Macaq 3.0 0.0 4.0\nChimp     5.0 4.0 0.0\n"
    check(read(text, None), ["Squir Monk", "Jpn Macaq", "Chimp"], SQUARE[:3, :3])


@pytest.mark.parametrize("header", ["", "from\tto\tsnps\n"])
@pytest.mark.parametrize("size", [2, 3, 4])
@pytest.mark.parametrize("form", ["upper", "upper and diagonal", "square"])
def test_pairs(read, form, size, header):
    for ids, metric in (
        (list("abcd"), None),
        (["007", "run_6#11", "NA", "#d"], None),
        (IDS["numbers"], "precomputed"),
    ):
        pairs = [pair for pair in itertools.product(range(size), repeat=2) if KEEPS[form](*pair)]
        text = text_of([[ids[i], ids[j], f"{SQUARE[i, j]:g}"] for i, j in pairs])
        check(read(header + text, metric), ids[:size], SQUARE[:size, :size])


def test_a_long_list_of_pairs_with_padded_and_empty_rows(read):
    points = np.random.default_rng(0).integers(1000, size=400)
    square, ids = abs(points[:, None] - points), [f"sample {i}" for i in range(400)]
    lines = [f"{ids[i]},{ids[j]},{square[i, j]}" for i, j in np.ndindex(square.shape)]
    lines[100_000] += ",,\n,,"
    check(read("\n".join(lines), None), ids, square)


def test_sparse_pairs_keep_zeros_and_lone_samples(read):
    data = read("a,b,0,x\nb,c,2,x\nc,b,2,x\nd,d,0,x\n", None, sparse=True)
    assert data.ids == list("abcd")
    assert list(zip(*data.values.coords, data.values.data, strict=True)) == [(0, 1, 0), (1, 2, 2)]


def test_a_condensed_vector_in_text(read):
    assert read("3\n5\n4\n").values.tolist() == read("3,5,4.0,1,2,3\n").values.tolist()[:3]


def test_a_similarity_is_converted_as_the_refusal_says(read):
    text = "100,98,90\n98,100,91\n90,91,100\n"
    for metric in (None, "precomputed"):
        with pytest.raises(io.ReadError, match=r"similarity matrix.*--from-similarity 100"):
            read(text, metric)
    check(read(text, None, from_similarity=100), None, [[0, 2, 10], [2, 0, 9], [10, 9, 0]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (",a,b,c\na,0,1,5\nb,9,0,4\nc,5,2,0", r"line 2 \('a'\), column 3 \('b'\).*not symmetric"),
        (",a,b,c\na,0,1,5\nb,1,0,\nc,5,2,0", r"line 3 \('b'\), column 4 \('c'\).*missing"),
        (
            ",a,b,c\na,0,1,5\nb,1,0,x\nc,5,2,0",
            r"line 3 \('b'\), column 4 \('c'\): 'x' is not a num",
        ),
        (",a,b,c\na,0,1,5\nb,1,0,2\nc,5,2", "line 4: the row 'c' has 3 cells"),
        (",a,b,c\na,0,1,5\nb,1,0,2", "line 1, column 4: column 'c' has no row"),
        (",a,b,c\na,0,1,5\nb,1,0,2\nC,5,2,0", "line 4, column 1: row 'C' has no column"),
        (",a,b,a\na,0,1,5\nb,1,0,2\na,5,2,0", "line 4, column 1: duplicate id 'a'.*line 2"),
        (",a,b\na,0,-1\nb,-1,0", "line 2.*column 3.*negative"),
        (",a,b\na,0,5\nb,5,1", "line 3.*column 3.*diagonal is 1"),
        ("a\nb,1\nc,2,3\nd,4,5\ne,1,2,3,4\nf,1,2,3,4,5", "line 4: the row 'd' has 3 cells.*4"),
        ("a\nb,1\nc,-2,3", r"line 3 \('c'\), column 2.*negative"),
        ("a\nb,0\nc,1,0\nd,2,3,0", "may be a title or the first sample"),
        ("1\n2,5\n3,4,6", "--ids"),
        ("4\na 0 1\nb 1 0", "announces 4 rows, but 2 follow"),
        ("3\na 0 1 2\nb 1 0\nc 2 3 0", "line 3.*a name and 3 numbers"),
        ("a,b,1\nb,c,2", "'a' and 'c' have no distance.*--sparse"),
        ("a,b,1\nb,a,2", "line 2, column 3.*2 here, but 1 at line 1"),
        ("a,b,1\nc,d,1\ne,f,3\nf,e,2", "line 4, column 3.*2 here, but 3 at line 3"),
        ("a,b,x\nb,c,2\na,c,1", "line 1, column 3: 'x' is not a number"),
        ("a,a,100\na,b,97", "similarities.*--from-similarity 100"),
        ("0,1,2,3\n1,0,2,3", "square, but there are 2 rows of 4"),
    ],
)
def test_a_bad_matrix_is_refused_by_place_and_cause(read, text, message):
    with pytest.raises(io.ReadError, match=message):
        read(text)


def test_a_matrix_and_observations_are_not_confused(read):
    labelled = text_of(rows_of("square"), list("abcd"), "")
    with pytest.raises(io.ReadError, match="already a distance matrix"):
        read(labelled, "alleles")
    assert read(labelled, "euclidean", layout="observations").metric == "euclidean"
    with pytest.raises(io.ReadError, match="--metric precomputed if it is"):
        read(text_of(rows_of("square")), None)
    with pytest.raises(io.ReadError, match="needs --metric"):
        read("id,x,y\na,0,1\nb,1,5\n", None)


awkward_ids = st.text("=+-@'\",;\t 0.a#é", min_size=1, max_size=4).filter(lambda s: s == s.strip())


@settings(max_examples=150)
@given(
    ids=st.lists(awkward_ids, min_size=1, max_size=5, unique=True),
    name=st.sampled_from(["m.tsv", "m.csv", "m.tsv.gz"]),
    data=st.data(),
)
def test_a_written_matrix_reads_back_exactly(tmp_path, ids, name, data):
    pairs = len(ids) * (len(ids) - 1) // 2
    values = st.floats(min_value=0) | st.integers(0, 3)
    condensed = np.array(data.draw(st.lists(values, min_size=pairs, max_size=pairs)), float)
    io.write_distances(tmp_path / name, condensed, ids)
    back = io.read(tmp_path / name)
    assert back.ids == ids
    np.testing.assert_array_equal(back.values[np.triu_indices(len(ids), 1)], condensed)


def test_a_large_matrix_spans_blocks(tmp_path):
    condensed = np.random.default_rng(0).integers(0, 999, 1100 * 1099 // 2)
    for name in ("m.tsv", "m.npy"):
        io.write_distances(tmp_path / name, condensed)
        square = io.read_distances(tmp_path / name).values
        np.testing.assert_array_equal(square[np.triu_indices(1100, 1)], condensed)
        np.testing.assert_array_equal(square, square.T)


def test_damaged_binary_files(tmp_path):
    np.save(tmp_path / "a.npy", SQUARE)
    np.save(tmp_path / "objects.npy", np.array([{}]))
    whole = (tmp_path / "a.npy").read_bytes()
    for content, message in [
        (whole[:-8], "damaged"),
        (whole[:20], "damaged"),
        ((tmp_path / "objects.npy").read_bytes(), "Python objects"),
        (gzip.compress(b"0,1\n1,0\n")[:-5], "cut short"),
        ("é,1\n".encode("latin-1"), "not UTF-8.*--encoding"),
        (b"PK\x03\x04", "workbook"),
    ]:
        (tmp_path / "f").write_bytes(content)
        with pytest.raises(io.ReadError, match=message):
            io.read_distances(tmp_path / "f")
