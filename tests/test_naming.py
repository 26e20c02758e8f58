import pytest
from hypothesis import given
from hypothesis import strategies as st

from ultralink.naming import Change, Naming, addresses, name_clusters


def named(groups, previous=None):
    """`groups` is text such as "ab c": one word a cluster, one letter a sample."""
    pairs = [(sample, k) for k, word in enumerate(groups.split()) for sample in word]
    return name_clusters(*zip(*pairs, strict=True), previous)


def test_first_names_follow_the_cluster_numbers_from_one():
    naming = name_clusters("abcd", [2, 0, 2, 1])
    assert naming.names == {"a": 3, "b": 1, "c": 3, "d": 2}
    assert (naming.issued, naming.changes) == (3, ())


def test_a_merge_keeps_the_name_of_its_largest_part():
    naming = named("abcx", named("a bc"))
    assert set(naming.names.values()) == {2}
    assert naming.changes == (Change("merge", (1, 2), (2,)), Change("retired", (1,), ()))


def test_a_merge_of_equal_parts_keeps_the_older_name():
    assert named("ba", named("a b")).names == {"a": 1, "b": 1}


def test_a_split_leaves_the_name_with_the_largest_part():
    naming = named("a bc", named("abc"))
    assert naming.names == {"a": 2, "b": 1, "c": 1}
    assert naming.changes == (Change("split", (1,), (1, 2)), Change("new", (), (2,)))


def test_a_name_whose_largest_part_is_absorbed_stays_with_the_rest():
    assert named("abcde f", named("abc def")).names["f"] == 2


def test_the_name_of_a_removed_cluster_stays_retired():
    without_b = named("a", named("a", named("a b")))
    assert named("a c", without_b).names == {"a": 1, "c": 3}


runs = st.dictionaries(st.sampled_from("abcdefgh"), st.integers(0, 4), min_size=1)


@given(st.lists(runs, min_size=2, max_size=6))
def test_names_over_many_runs(history):
    previous, retired = Naming({}), set()
    for run in history:
        naming = name_clusters(run, run.values(), previous)
        in_use = set(naming.names.values())
        assert (
            len(in_use) == len(set(run.values())) == len({(run[s], naming.names[s]) for s in run})
        )
        assert not in_use & retired
        assert naming == name_clusters(reversed(run), reversed(run.values()), previous)
        assert naming == name_clusters(run, [9 - k for k in run.values()], naming)
        gone = set(previous.names.values()) - in_use
        assert gone == {c.before[0] for c in naming.changes if c.kind == "retired"}
        for name in in_use & set(previous.names.values()):
            assert any(previous.names.get(s) == name == naming.names[s] for s in run)
        previous, retired = naming, retired | gone


def test_addresses():
    assert addresses([named("abc"), named("a bc")]) == {"a": "1.1", "b": "1.2", "c": "1.2"}
    with pytest.raises(ValueError, match="same samples"):
        addresses([named("ab"), named("a")])


@pytest.mark.parametrize(
    ("ids", "clusters", "error", "message"),
    [
        ("aba", [0, 1, 2], ValueError, "'a' occurs more than once"),
        ("ab", [0], ValueError, "2 ids but 1"),
        ("ab", [[0, 1], [0, 1]], TypeError, "one cluster number"),
    ],
)
def test_bad_arguments(ids, clusters, error, message):
    with pytest.raises(error, match=message):
        name_clusters(ids, clusters)
