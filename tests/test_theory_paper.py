"""The theorems of Carlsson and Mémoli (2010) as properties, and their examples as fixtures."""

import itertools
import math
import runpy
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.cluster.hierarchy import cophenet, linkage
from scipy.spatial.distance import squareform

import ultralink as ul
from spaces import on_a_line, small_matrices, small_matrix
from ultralink import theory

EXAMPLE_3 = np.array([1.0, 2, 5, 5, 3, 6, 6, 3, 7, 4])
SLACK = 1e-9
rngs = st.builds(np.random.default_rng, st.integers(0, 2**32))


def tree_of(distances, method="single"):
    return ul.cluster(distances, method, "precomputed")


def ultrametric(distances, method="single"):
    return squareform(tree_of(distances, method).cophenetic())


def finite_matrix(rng, largest=6):
    return np.minimum(small_matrix(rng, rng.integers(1, largest + 1)), 40)


def d_gh(a, b):
    return float(ul.gromov_hausdorff(a, b))


def merges(tree):
    names = ["".join(map(str, np.sort(tree.leaves(v)) + 1)) for v in range(len(tree.heights))]
    return dict(zip(names[tree.n_leaves :], tree.heights[tree.n_leaves :], strict=True))


def two_intervals(rng, n):
    return rng.random(n) + 2 * rng.integers(2, size=n)


def covering_radius(sample):
    """The exact Hausdorff distance from a sample to [0, 1] ∪ [2, 3]."""
    ordered = np.sort(sample)
    candidates = np.concatenate([[0, 1, 2, 3], (ordered[1:] + ordered[:-1]) / 2])
    return theory.hausdorff_distance(
        candidates[abs(candidates - 1.5) >= 0.5], sample, directed=True
    )


@pytest.mark.parametrize(
    ("method", "expected"),
    [
        ("complete", {"12": 1, "1234": 3, "12345": 7}),
        ("hausdorff", {"12": 1, "1234": 3, "12345": 7}),
        ("single", {"12": 1, "123": 2, "1234": 3, "12345": 4}),
        ("average", {"12": 1, "123": 2.5, "45": 4, "12345": 16 / 3}),
        ("weighted", {"12": 1, "123": 2.5, "45": 4, "12345": 5.25}),
    ],
)
def test_example_3(method, expected):
    assert merges(tree_of(EXAMPLE_3, method)) == pytest.approx(expected)


def test_figure_7_pairwise_complete_linkage_depends_on_order_and_figure_8_does_not():
    pairwise, invariant = set(), set()
    for order in itertools.permutations(range(5)):
        shuffled, back = squareform(EXAMPLE_3)[np.ix_(order, order)], np.argsort(order)
        heights = squareform(cophenet(linkage(squareform(shuffled), "complete")))
        pairwise.add(heights[np.ix_(back, back)].tobytes())
        invariant.add(ultrametric(shuffled, "complete")[np.ix_(back, back)].tobytes())
    assert (len(pairwise), len(invariant)) == (3, 1)


@given(small_matrices(), st.sampled_from(["single", "complete", "average", "hausdorff"]), rngs)
def test_proposition_7_and_theorem_9(distances, method, rng):
    order = rng.permutation(len(distances))
    heights = ultrametric(distances, method)
    shuffled = ultrametric(distances[np.ix_(order, order)], method)
    assert np.array_equal(shuffled, heights[np.ix_(order, order)])
    assert theory.check_ultrametric(heights, rtol=0)
    tree = ul.Dendrogram.from_ultrametric(heights)
    assert tree == tree_of(distances, method)
    for height in np.unique(heights):
        blocks = tree.cut(height)
        assert np.array_equal(blocks[:, None] == blocks, heights <= height * (1 + 1e-10))


@given(small_matrices(), rngs)
def test_corollary_14_single_linkage_is_the_largest_ultrametric_below(distances, rng):
    chains = distances
    for via in range(len(distances)):
        chains = np.minimum(chains, np.maximum(chains[via, :, None], chains[via]))
    heights = ultrametric(distances)
    np.testing.assert_allclose(heights, chains, rtol=SLACK)
    other = ultrametric(squareform(rng.random(math.comb(len(distances), 2))), "average")
    is_apart = other > 0
    scale = np.min(distances[is_apart] / other[is_apart], initial=1e6)
    assert (other * scale <= heights * (1 + SLACK)).all()


@given(rngs, st.sampled_from([0.01, 0.5, 1, 3]))
def test_lemma_15(rng, noise):
    first = squareform(finite_matrix(rng, 12))
    second = np.maximum(first + noise * rng.choice([-1, -0.3, 0, 1], size=len(first)), 0)
    moved = ul.cophenetic_distance(tree_of(first), tree_of(second))
    assert moved <= np.abs(first - second).max(initial=0) + 40 * SLACK


@given(rngs, st.integers(2, 12), st.floats(0, 0.4))
def test_remark_16_the_line_and_the_simplex_chain_alike(rng, n, noise):
    spaces = [squareform(on_a_line(range(n))), np.ones(math.comb(n, 2))]
    assert tree_of(spaces[0]) == tree_of(spaces[1])
    moved = [tree_of(space + rng.uniform(-noise, noise, len(space))) for space in spaces]
    assert ul.cophenetic_distance(*moved) <= 2 * noise + SLACK


@pytest.mark.parametrize(("method", "jump"), [("complete", 1), ("average", 0.5), ("single", 0)])
@pytest.mark.parametrize("nudge", [0.1, 1e-6])
def test_remark_17(method, jump, nudge):
    before, after = (tree_of(on_a_line([0, 1, end]), method) for end in (2, 2 + nudge))
    assert ul.cophenetic_distance(before, after) == pytest.approx(jump + nudge)


@given(rngs)
def test_theorem_18_single_linkage_meets_the_conditions(rng):
    space, image = finite_matrix(rng, 9), finite_matrix(rng, 9)
    mapping = rng.integers(len(image), size=len(space))
    space = np.maximum(space, image[np.ix_(mapping, mapping)])
    heights = ultrametric(space)
    assert np.array_equal(ultrametric(space[:2, :2]), space[:2, :2])
    assert (ultrametric(image)[np.ix_(mapping, mapping)] <= heights * (1 + SLACK)).all()
    assert (squareform(heights) >= squareform(space).min(initial=np.inf)).all()


@pytest.mark.parametrize(("method", "after"), [("single", 3), ("complete", 4), ("average", 3.5)])
def test_remark_20(method, after):
    assert tree_of([5, 3, 4], method).cophenetic(0, 2) == 3
    assert tree_of([2, 3, 4], method).cophenetic(0, 2) == after


@settings(max_examples=60)
@given(rngs)
def test_proposition_26(rng):
    first, second = finite_matrix(rng), finite_matrix(rng)
    trees = tree_of(first), tree_of(second)
    assert d_gh(*trees) <= d_gh(first, second) + 40 * SLACK
    pairs = [(x, rng.integers(len(second))) for x in range(len(first))]
    pairs += [(rng.integers(len(first)), y) for y in range(len(second))]
    assert ul.distortion(*trees, pairs) <= ul.distortion(first, second, pairs) + 40 * SLACK


def test_figure_13():
    first = ul.Dendrogram.from_ultrametric(np.array([1, 5, 5, 5, 5, 3]) / 3)
    second = ul.Dendrogram.from_ultrametric(np.array([11, 11, 8]) / 6)
    assert d_gh(first, second) == pytest.approx(1 / 6)


@settings(max_examples=40)
@given(rngs, st.sampled_from(["euclidean", "cityblock", "chebyshev"]))
def test_theorem_28_two_samples(rng, metric):
    support = rng.integers(12, size=(30, 2))
    samples = [rng.choice(support, size=rng.integers(1, 9)) for _ in range(2)]
    trees = [ul.cluster(sample, metric=metric) for sample in samples]
    assert d_gh(*trees) <= theory.two_sample_bound(*samples, support, metric) + SLACK


@settings(max_examples=40)
@given(rngs, st.integers(1, 40))
def test_theorem_28_the_limit(rng, n):
    starts = np.cumsum(rng.uniform(2, 5, size=rng.integers(1, 5)))
    support = (starts[:, None] + np.linspace(0, 1, 21)).ravel()
    pieces = np.repeat(np.arange(len(starts)), 21)
    rows = rng.integers(len(support), size=n)
    result = theory.limit_bound(support[rows], support, pieces)
    tree = ul.cluster(support[rows], metric="euclidean")
    assert result.mesh == pytest.approx(0.05)
    assert result.gap == pytest.approx(np.diff(starts).min(initial=np.inf) - 1)
    assert d_gh(tree, result.limit) <= result.bound + SLACK
    if result.applies:
        below = squareform(result.limit.cophenetic())[np.ix_(pieces[rows], pieces[rows])]
        excess = squareform(tree.cophenetic()) - below
        assert -SLACK <= excess.min() <= excess.max() <= 2 * result.bound + SLACK


def test_theorem_28_denser_samples_converge():
    rng, limit = np.random.default_rng(0), tree_of([1.0])
    samples = [two_intervals(rng, n) for n in (20, 200, 2000)]
    distances = [d_gh(ul.cluster(sample, metric="euclidean"), limit) for sample in samples]
    assert distances[0] > distances[1] > distances[2]
    assert (np.array(distances) <= np.array([covering_radius(s) for s in samples]) + SLACK).all()


def test_corollary_31():
    asked = {"mass": lambda r: r / 2, "accuracy": 0.1, "gap": 1}
    assert theory.sample_size(**asked, probability=0.95) == 591
    assert theory.failure_probability(591, **asked) == pytest.approx(0.049515, abs=1e-6)


@given(st.floats(0.01, 2), st.floats(0.01, 0.999), st.floats(0.05, 9) | st.just(math.inf))
def test_the_sample_size_is_the_least_that_theorem_30_allows(accuracy, probability, gap):
    asked = {"mass": lambda r: r * r, "accuracy": accuracy, "gap": gap}
    n = theory.sample_size(**asked, probability=probability)
    assert theory.failure_probability(n, **asked) <= 1 - probability + SLACK
    assert theory.failure_probability(n - 1, **asked) > 1 - probability - SLACK


@pytest.mark.parametrize("accuracy", [0.05, 0.1, 0.25])
def test_theorems_30_and_34_in_simulation(accuracy):
    rng, limit = np.random.default_rng(1), tree_of([1.0])
    asked = {"mass": lambda r: r / 2, "accuracy": accuracy}
    n = theory.sample_size(**asked, probability=0.9, gap=1)
    samples = [two_intervals(rng, n) for _ in range(30)]
    far_trees = [d_gh(ul.cluster(s, metric="euclidean"), limit) > accuracy for s in samples]
    far_samples = [covering_radius(sample) > accuracy for sample in samples]
    assert np.mean(far_trees) <= theory.failure_probability(n, **asked, gap=1) <= 0.1
    assert np.mean(far_samples) <= theory.failure_probability(n, **asked, gap=math.inf) <= 0.1


def test_the_example_script(tmp_path, capsys):
    script = runpy.run_path(str(Path(__file__).parents[1] / "examples" / "paper.py"))
    script["main"]([str(tmp_path / "pictures"), "--dpi", "20"])
    assert len(list((tmp_path / "pictures").glob("*.png"))) == len(script["CASES"])
    printed = capsys.readouterr().out
    assert "3 different trees" in printed
    assert "d_GH = 0.166667" in printed
