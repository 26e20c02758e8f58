import io
import re

import numpy as np
import pytest
from Bio import Phylo
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from ultralink import Dendrogram


def random_tree(rng, heights, labels=None):
    matrix = hierarchy.linkage(rng.random((len(heights) + 1, 2)), "average")
    matrix[:, 2] = np.sort(heights)
    return Dendrogram.from_linkage(matrix, labels=labels)


def test_lengths_are_decimal_differences():
    tree = Dendrogram.from_ultrametric([0.1, 0.3, 0.3], labels=["a", "b c", "007"])
    assert tree.to_newick() == "('007':0.3,(a:0.1,'b c':0.1):0.2);"
    assert tree.to_newick(half_heights=True) == "('007':0.15,(a:0.05,'b c':0.05):0.1);"
    assert (
        Dendrogram.from_ultrametric([1e-200, 2e200, 2e200])
        .to_newick()
        .startswith("(2:2e200,(0:1e-200,")
    )
    assert Dendrogram.from_ultrametric([[0]]).to_newick() == "0;"


@given(st.lists(st.floats(0, allow_infinity=False), min_size=1, max_size=20), st.booleans())
def test_any_heights_come_back_exactly(heights, half):
    tree = random_tree(np.random.default_rng(0), heights)
    back = Dendrogram.from_newick(
        tree.to_newick(half_heights=half), half_heights=half, tolerance=1e-30
    )
    assert (back.cophenetic() == tree.cophenetic()).all()
    assert back == tree


def test_many_ordinary_heights_come_back_exactly():
    rng = np.random.default_rng(1)
    tree = random_tree(rng, rng.lognormal(0, 5, 2000))
    assert Dendrogram.from_newick(tree.to_newick(), tolerance=0) == tree


@given(st.lists(st.text() | st.text("()[]':;,_ \n07\\"), min_size=2, max_size=8, unique=True))
def test_any_labels_come_back(labels):
    tree = random_tree(np.random.default_rng(0), np.arange(len(labels) - 1) // 2, labels)
    back = Dendrogram.from_newick(tree.to_newick())
    assert sorted(back.labels) == sorted(labels)
    assert back == tree
    assert back.to_newick() == tree.to_newick()


def test_labels_with_the_same_text_are_refused():
    with pytest.raises(ValueError, match="duplicate label '1'"):
        Dendrogram.from_ultrametric([1], labels=[1, "1"]).to_newick()


def test_biopython_reads_ours():
    labels = ["a b", "c:d", "e'f", "007", "g_h", "(i)"]
    tree = random_tree(np.random.default_rng(2), [1e-7, 0.5, 0.5, 3, 1e17], labels)
    theirs = Phylo.read(io.StringIO(tree.to_newick(half_heights=True)), "newick")
    leaves = {leaf.name: leaf for leaf in theirs.get_terminals()}
    assert list(leaves) == list(tree.labels[tree.leaf_order])
    paths = [[theirs.distance(leaves[a], leaves[b]) for a in labels] for b in labels]
    np.testing.assert_allclose(paths, squareform(tree.cophenetic()))


def test_reads_what_other_programs_write():
    text = (
        "[&R] ( (b_1:1.0E0, a:+1.)95:.5[x] ,\n((c:1):0.25)inner:0.25001, d : 15e-1 ) root:0.0 ;\n"
    )
    tree = Dendrogram.from_newick(text)
    assert tree.labels.tolist() == ["b_1", "a", "c", "d"]
    assert tree.cophenetic().tolist() == [1] + [1.50001] * 5
    assert tree.method is None
    assert Dendrogram.from_newick("((:1,:1):1,:2);").labels is None


@pytest.mark.parametrize(
    ("text", "position", "message"),
    [
        ("", 0, "expected a tree"),
        ("(a:1,b:1)", 9, "expected ';'"),
        ("(a:1,b:1;", 8, "expected ',' or"),
        ("(a:1,b:1));", 9, "expected ';'"),
        ("(a:1,b:1);(c:1);", 10, "nothing after"),
        ("(a,b);", 2, "a branch length"),
        ("(é:1,b:x);", 7, "'x' is not a number"),
        ("(a:1,b:nan);", 7, "not a number"),
        ("(a:1,b:-1);", 7, "negative"),
        ("(a:1e999,b:1e999);", 16, "too large"),
        ("(a:1,'b:1);", 5, "quote is never closed"),
        ("(a:1[,b:1);", 4, "comment is never closed"),
        ("(a:1,a:1);", 5, "duplicate label 'a'"),
        ("(a:1,:1);", 5, "no name"),
        ("((a:1,b:2):1,c:3);", 9, "not ultrametric"),
    ],
)
def test_errors_give_the_position(text, position, message):
    with pytest.raises(
        ValueError, match=rf"position {position} \(line 1, column {position + 1}\).*{message}"
    ):
        Dendrogram.from_newick(text)


def test_errors_count_lines():
    with pytest.raises(ValueError, match="line 3, column 2"):
        Dendrogram.from_newick("(a:1,\nb:1\n ;")


def test_mutated_text_is_read_or_refused_with_a_position():
    rng = np.random.default_rng(3)
    pieces = [*"()[]':;,.-e 019é", "", "", "e400", "e-99999", "9" * 50, "''", "e9999999999"]
    seed = list("((a:1,'b''c':1)x:0.5[n],(d:1.5e0):0,(e:0,f:0):1.5);")
    read, refusals = 0, []
    for _ in range(20_000):
        text = seed.copy()
        for place in rng.integers(len(text), size=rng.integers(1, 4)):
            text[place] = pieces[rng.integers(len(pieces))]
        try:
            tree = Dendrogram.from_newick("".join(text), tolerance=1)
        except ValueError as error:
            refusals.append(str(error))
        else:
            read += 1
            assert Dendrogram.from_newick(tree.to_newick()) == tree
    assert read > 500
    assert all(re.match(r"Newick text, position \d+", refusal) for refusal in refusals)


def test_deep_brackets_cost_no_stack():
    with pytest.raises(ValueError, match="position 1000000"):
        Dendrogram.from_newick("(" * 10**6)
