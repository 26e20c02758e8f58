"""Gromov–Hausdorff values, against brute force, a SAT solver and the paper's theorems."""

import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform

import gh_oracle
import gh_sat
import gh_spaces as spaces
import ultralink as ul
from gh_oracle import check_witness
from gh_spaces import square_of, tree_of


def solved(a, b, **options):
    result = ul.gromov_hausdorff(a, b, time_limit=None, **options)
    check_witness(a, b, result)
    return float(result)


def lattice(rng, n):
    return squareform(pdist(rng.integers(4, size=(n, 2)), "cityblock"))


def tied_tree(rng, n):
    return tree_of(spaces.small_integers(rng, n, top=9), "complete")


KINDS = {
    "clouds": spaces.cloud,
    "lattices": lattice,
    "integers": spaces.small_integers,
    "random": spaces.random_distances,
    "graphs": lambda rng, n: spaces.graph(rng, n, weighted=False),
    "sparse graphs": spaces.sparse_graph,
    "single": lambda rng, n: tree_of(spaces.cloud(rng, n)),
    "average": lambda rng, n: tree_of(spaces.cloud(rng, n), "average"),
    "tied trees": tied_tree,
    "rounded trees": lambda rng, n: tree_of(np.round(spaces.cloud(rng, n) * 30)),
}
TREE_KINDS = ["single", "average", "tied trees", "rounded trees"]


def any_space(rng, largest):
    return KINDS[rng.choice(list(KINDS))](rng, rng.integers(1, largest + 1))


def shuffled(rng, square):
    order = rng.permutation(len(square))
    return square[np.ix_(order, order)]


def test_figure_13():
    a = [1 / 3, 5 / 3, 5 / 3, 5 / 3, 5 / 3, 1]
    b = [11 / 6, 11 / 6, 4 / 3]
    assert solved(squareform(a), squareform(b)) == pytest.approx(1 / 6, rel=1e-15)


def test_relabelling_can_cost_more_than_a_correspondence():
    a = squareform([2, 3, 3, 10, 3, 3, 10, 1, 10, 10])
    b = squareform([7, 7, 7, 1, 6, 3, 7, 6, 7, 7])
    assert 2 * solved(a, b) == 3
    assert float(ul.relabelling_distance(a, b)) == 4


def test_tiny_spaces_match_brute_force():
    rng = np.random.default_rng(0)
    for _ in range(250):
        a, b = any_space(rng, 4), any_space(rng, 4)
        assert 2 * solved(a, b) == gh_oracle.least_distortion(square_of(a), square_of(b))


@pytest.mark.parametrize("kind", KINDS)
def test_values_match_a_sat_solver(kind):
    pytest.importorskip("pysat")
    rng = np.random.default_rng(1)
    for _ in range(40):
        # Larger spaces of unequal size are pigeonhole problems, on which the SAT solver crawls.
        sizes = rng.integers(4, 8, size=2) if rng.random() < 0.5 else [rng.integers(6, 11)] * 2
        a, b = (KINDS[kind](rng, n) for n in sizes)
        assert solved(a, b) == gh_sat.gromov_hausdorff(square_of(a), square_of(b))[0]


@pytest.mark.parametrize("kind", TREE_KINDS)
def test_the_two_engines_agree(kind):
    """Moving one distance by one float hides a tree from the tree engine."""
    rng = np.random.default_rng(2)
    for _ in range(150):
        n = rng.integers(4, 15)
        a, b = KINDS[kind](rng, n), KINDS[kind](rng, n + rng.integers(-1, 2))
        hidden = a.cophenetic()
        hidden[hidden.argmax()] = np.nextafter(hidden.max(), np.inf)
        assert solved(a, b) == pytest.approx(solved(squareform(hidden), b), abs=1e-14)
        assert solved(a, b) == solved(square_of(a), square_of(b))


def test_metric_axioms():
    rng = np.random.default_rng(3)
    for _ in range(150):
        a, b, c = (any_space(rng, 9) for _ in range(3))
        assert solved(a, shuffled(rng, square_of(a))) == 0
        assert solved(a, b) == solved(b, a)
        assert solved(a, c) <= (solved(a, b) + solved(b, c)) * (1 + 1e-14)


def test_proposition_26_single_linkage_brings_spaces_no_further_apart():
    rng = np.random.default_rng(4)
    for _ in range(100):
        a, b = (spaces.cloud(rng, rng.integers(1, 25)) for _ in range(2))
        result = ul.gromov_hausdorff(a, b, time_limit=None)
        trees = tree_of(a), tree_of(b)
        assert solved(*trees) <= float(result)
        assert ul.distortion(*trees, result.correspondence) <= 2 * float(result)


def test_a_point_is_half_the_diameter_away():
    rng = np.random.default_rng(5)
    for kind in KINDS.values():
        space = kind(rng, 40)
        assert solved(np.zeros((1, 1)), space) == square_of(space).max() / 2


def test_duplicates_change_nothing():
    rng = np.random.default_rng(6)
    for kind in KINDS.values():
        a, b = square_of(kind(rng, 9)), kind(rng, 10)
        rows = rng.permutation(np.r_[np.arange(9), rng.integers(9, size=90)])
        assert solved(a[np.ix_(rows, rows)], b) == solved(a, b)


@pytest.mark.parametrize(
    ("kind", "n"),
    [("clouds", 130), ("random", 17), ("graphs", 30), ("sparse graphs", 36), ("single", 70)],
)
def test_order_and_threads_change_nothing_and_early_bounds_hold(kind, n):
    rng = np.random.default_rng(7)
    for _ in range(3):
        a, b = (square_of(KINDS[kind](rng, n)) for _ in range(2))
        value = solved(a, b, threads=1)
        assert solved(shuffled(rng, b), shuffled(rng, a), threads=3) == value
        for time_limit in 0, 3e-4, 2e-3:
            early = ul.gromov_hausdorff(a, b, time_limit=time_limit)
            check_witness(a, b, early)
            assert early.lower <= value <= early.upper


@pytest.mark.parametrize("threads", [1, 4])
def test_resumed_and_shared_searches_lose_no_solution(threads):
    """Noise nearly hides one good correspondence, so most of a long search is refutation."""
    rng = np.random.default_rng(15)
    for _ in range(6):
        a = spaces.random_distances(rng, 22)
        noisy = a + squareform(rng.uniform(-0.55, 0.55, 22 * 21 // 2))
        assert 2 * solved(a, shuffled(rng, noisy), threads=threads) <= np.abs(a - noisy).max()


@pytest.mark.parametrize("scale", [2.0**-700, 2.0**700])
def test_extreme_scales(scale):
    rng = np.random.default_rng(8)
    for kind in KINDS.values():
        a, b = (square_of(kind(rng, 10)) for _ in range(2))
        assert solved(a * scale, b * scale) == solved(a, b) * scale


def test_large_trees_are_settled_by_their_tops():
    rng = np.random.default_rng(9)
    a, b = (spaces.cloud_tree(rng, n, "average") for n in (1200, 1400))
    value = solved(a, b)
    assert solved(b, a) == value
    height = value / 4
    tops = [gh_oracle.collapsed(square_of(tree), height) for tree in (a, b)]
    assert abs(solved(*tops) - value) <= height


def test_a_search_at_its_limit_on_memory_returns_bounds_without_a_time_limit():
    """Pairs of points along a line make trees so deep that the search's stack fills up."""
    rng = np.random.default_rng(16)

    def comb_of_pairs(n):
        steps = np.c_[np.sort(rng.uniform(1, 2, n)), rng.random(n)]
        return ul.cluster(np.cumsum(steps)[:, None])

    a, b = comb_of_pairs(20_000), comb_of_pairs(20_000)
    result = ul.gromov_hausdorff(a, b, time_limit=None, threads=1)
    assert 0 < result.lower < result.upper
    assert ul.distortion(a, b, result.correspondence) == 2 * result.upper


def test_relabelling_matches_brute_force():
    rng = np.random.default_rng(10)
    for kind in KINDS.values():
        for _ in range(40):
            n = rng.integers(1, 8)
            a, b = kind(rng, n), kind(rng, n)
            result = ul.relabelling_distance(a, b, time_limit=None)
            check_witness(a, b, result, factor=1)
            assert isinstance(result, ul.GromovHausdorff)
            assert len(result.correspondence) == n
            assert float(result) == gh_oracle.relabelling(square_of(a), square_of(b))
            assert 2 * solved(a, b) <= float(result) <= ul.cophenetic_distance(a, b)


def test_ultrametric_distance_matches_brute_force():
    rng = np.random.default_rng(11)
    for _ in range(300):
        a, b = (
            tree_of(spaces.small_integers(rng, rng.integers(1, 8), 4), "complete") for _ in "ab"
        )
        value = ul.ultrametric_gromov_hausdorff(a, b)
        assert value == gh_oracle.ultrametric_gromov_hausdorff(square_of(a), square_of(b))
        assert value >= 2 * solved(a, b)


def test_ultrametric_distance_sees_shape_and_not_only_heights():
    comb = squareform([1, 2, 3, 2, 3, 3])
    cherries = squareform([1, 3, 3, 3, 3, 2])
    assert ul.ultrametric_gromov_hausdorff(comb, cherries) == 1
    assert ul.ultrametric_gromov_hausdorff(comb, comb[::-1, ::-1]) == 0


def test_distortion_matches_its_definition():
    rng = np.random.default_rng(12)
    for _ in range(200):
        a, b = any_space(rng, 60), any_space(rng, 60)
        n, m = len(square_of(a)), len(square_of(b))
        pairs = np.r_[
            np.c_[np.arange(n), rng.integers(m, size=n)],
            np.c_[rng.integers(n, size=m), np.arange(m)],
        ]
        assert ul.distortion(a, b, pairs) == gh_sat.distortion(square_of(a), square_of(b), pairs)


def test_cophenetic_distance_looks_from_both_trees():
    a, b = tree_of(squareform([5.0, 9, 9])), tree_of(squareform([7.0, 7, 5]))
    assert ul.cophenetic_distance(a, b) == ul.cophenetic_distance(b, a) == 4


def test_cophenetic_distance_matches_its_definition():
    rng = np.random.default_rng(13)
    for n in 1, 2, 3, 50, 300:
        a, b = KINDS["single"](rng, n), KINDS["average"](rng, n)
        expected = np.abs(square_of(a) - square_of(b)).max()
        assert ul.cophenetic_distance(a, b) == ul.cophenetic_distance(square_of(a), b) == expected


def test_matrix_holds_each_pair():
    rng = np.random.default_rng(14)
    items = [any_space(rng, 10) for _ in range(8)]
    result = ul.gromov_hausdorff_matrix(iter(items), time_limit=None)
    assert result.exact.all()
    assert np.array_equal(result, [[solved(a, b) for b in items] for a in items])
    assert repr(result) == "GromovHausdorffMatrix(8 items, 28 of 28 pairs exact)"
