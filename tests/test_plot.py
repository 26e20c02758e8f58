import numpy as np
import pytest
from matplotlib import pyplot as plt
from scipy.cluster import hierarchy

from ultralink import Dendrogram
from ultralink.plot import side_by_side

TREE = Dendrogram.from_newick("((a:1,b:1,'$c_{$':1):2,(d:2,e:2):1,f:3);")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def segments(ax, collection=0):
    return [line.tolist() for line in ax.collections[collection].get_segments()]


def names(axis):
    return [label.get_text() for label in axis.get_ticklabels()]


def counted(axis):
    return sum(int(x.strip("( more)").replace(",", "")) if x[0] == "(" else 1 for x in names(axis))


def test_a_multiway_node_is_one_bar():
    ax = TREE.plot()
    ax.figure.canvas.draw()
    assert names(ax.xaxis) == ["f", "$c_{$", "a", "b", "d", "e"]
    bars = [line for line in segments(ax) if line[0][1] == line[1][1]]
    assert bars == [[[1, 1], [3, 1]], [[4, 2], [5, 2]], [[0, 3], [4.5, 3]]]
    sideways = TREE.plot(plt.figure().subplots(), orientation="left")
    assert segments(sideways) == [[point[::-1] for point in line] for line in segments(ax)]


def test_each_cluster_has_its_colour():
    ax = TREE.plot(height=2)
    colours = {}
    for line, colour in zip(segments(ax), ax.collections[0].get_colors(), strict=True):
        colours.setdefault(line[1][1], set()).add(tuple(colour))
    assert [len(group) for group in colours.values()] == [1, 1, 1]
    assert len(set.union(*colours.values())) == 3


@pytest.mark.parametrize("shape", ["deep", "flat", "forest"])
@pytest.mark.parametrize("ties", ["merge", "break"])
def test_a_large_tree_is_truncated_and_every_leaf_counted(shape, ties):
    n = 100_000
    rows = np.arange(n - 1)
    heights = {
        "deep": rows + 1.0,
        "flat": np.ones(n - 1),
        "forest": np.where(rows < 50, rows, np.inf),
    }
    tree = Dendrogram.from_linkage(
        np.column_stack([rows + 1, np.where(rows, rows + n - 1, 0), heights[shape], rows + 2]),
        ties=ties,
    )
    ax = tree.plot(height=20)
    ax.figure.canvas.draw()
    assert 1 < len(names(ax.xaxis)) <= 48
    assert counted(ax.xaxis) == n


@pytest.mark.parametrize("max_leaves", range(1, 8))
def test_max_leaves_is_a_limit(max_leaves):
    axis = TREE.plot(max_leaves=max_leaves).xaxis
    assert len(names(axis)) <= max_leaves
    assert counted(axis) == 6


def test_a_forest_has_no_bar_across_its_parts():
    ax = Dendrogram.from_ultrametric([1, np.inf, np.inf]).plot()
    assert max(y for line in segments(ax) for _, y in line) == 1
    assert [line[0] for line in segments(ax, 1)] == [[0, 0], [1.5, 1]]


def test_one_leaf():
    assert names(Dendrogram.from_ultrametric([[0]]).plot(n_clusters=1).xaxis) == ["0"]


def test_lines_join_the_corresponding_leaves():
    rng = np.random.default_rng(0)
    a, b = (Dendrogram.from_linkage(hierarchy.linkage(rng.random((n, 2)))) for n in (12, 9))
    pairs = np.column_stack([np.arange(12), rng.permutation(12) % 9])
    left, middle, right = side_by_side(a, b, pairs)
    drawn = {
        (int(names(left.yaxis)[int(start * 12)]), int(names(right.yaxis)[int(end * 9)]))
        for (_, start), (_, end) in segments(middle)
    }
    assert drawn == set(map(tuple, pairs.tolist()))
    assert left.get_xlim() == right.get_xlim()[::-1]
    with pytest.raises(ValueError, match="pass a correspondence"):
        side_by_side(a, b)
    with pytest.raises(ValueError, match=r"row 1 .*\[0, 9\]"):
        side_by_side(a, b, [[0, 0], [0, 9]])


def test_untangling_straightens_trees_of_one_topology():
    other = Dendrogram.from_newick("((a:2,b:2,'$c_{$':2):1,(d:1,e:1):2,f:3);")
    for untangle in True, False:
        lines = segments(side_by_side(TREE, other, untangle=untangle)[1])
        assert all(start == end for (_, start), (_, end) in lines) == untangle


def test_bad_arguments_open_no_figure():
    with pytest.raises(ValueError, match="choose from top"):
        TREE.plot(orientation="up")
    with pytest.raises(ValueError, match="at least 1"):
        TREE.plot(max_leaves=0)
    with pytest.raises(TypeError, match="one cut"):
        TREE.plot(height=[1, 2])
    assert not plt.get_fignums()
