"""The engines for a few rows, against those that take over when there are more."""

import numpy as np
import pytest
from scipy.cluster import hierarchy

import ultralink as ul

FOLDING = ["single", "complete", "average", "weighted", "ward", "centroid", "median"]
# On both sides of every width of a vector, and of the limit.
SIZES = [2, 3, 7, 8, 9, 15, 16, 17, 33, 63, 64, 65, 113, 127, 128]


@pytest.mark.parametrize("method", FOLDING)
def test_every_size_gives_scipys_matrix(method):
    rng = np.random.default_rng(FOLDING.index(method))
    # Shuffled, so that each job finds in its scratch space what a larger or smaller one left.
    for n in rng.permutation([*range(2, 132), 300, 500]):
        points = rng.normal(size=(n, rng.choice([1, 3, 40]))) * 10.0 ** rng.integers(-30, 30)
        expected = hierarchy.linkage(points, method)
        for data in points, ul.pdist(points):
            np.testing.assert_allclose(ul.linkage(data, method), expected, rtol=1e-7)


@pytest.mark.parametrize("ties", ["merge", "break"])
@pytest.mark.parametrize("method", FOLDING)
def test_giving_up_at_a_tie_changes_no_bit(method, ties):
    """An infinity sends the job to the general engine, as a tie does."""
    rng = np.random.default_rng(FOLDING.index(method))
    for n in SIZES[:-1]:
        square = np.full((n + 1, n + 1), np.inf)
        points = rng.normal(size=(n, 3))
        square[:n, :n] = np.linalg.norm(points[:, None] - points, axis=2)
        square[n, n] = 0
        alone, beside = (
            ul.cluster(s, method, "precomputed", ties=ties) for s in (square[:n, :n], square)
        )
        assert np.array_equal(alone.cophenetic(), beside.cophenetic(*np.triu_indices(n, 1)))


@pytest.mark.parametrize("rtol", [0, 1e-10, 1e-6, 1e-3, 0.3])
@pytest.mark.parametrize("gap", [1.0, 1.9999999, 2 - 1e-12, 1e-310])
def test_a_tie_is_seen_up_to_its_last_place(gap, rtol):
    widest = gap + gap * rtol
    for other, heights in (
        (widest, [gap]),
        (np.nextafter(widest, 9), [gap, np.nextafter(widest, 9)]),
    ):
        tree = ul.cluster([gap, 9 * gap, other], "single", "precomputed", rtol=rtol)
        assert tree.heights[3:].tolist() == heights
    tree = ul.cluster([gap, 9 * gap, widest], "complete", "precomputed", rtol=rtol)
    assert tree.heights[3:].tolist() == [gap]


@pytest.mark.parametrize(
    "metric",
    ["euclidean", "chebyshev", "cosine", "correlation", "braycurtis", "hamming", "alleles"],
)
@pytest.mark.parametrize("d", [2, 7, 8, 17, 64, 65, 200])
def test_a_distance_is_the_same_among_few_rows_and_many(metric, d):
    rng = np.random.default_rng(d)
    if metric in ("hamming", "alleles"):
        ids = rng.integers(1, 2**62, size=5)
        points = np.where(rng.random((150, d)) < 0.1, 0, rng.choice(ids, size=(150, d)))
        points[:, 0] = ids[0]
    else:
        points = rng.normal(size=(150, d))
        points[1::5] = points[::5] + 1e-6 * points[1::5]
    options = {"min_called": 0} if metric == "alleles" else {}
    square = np.zeros((150, 150))
    square[np.triu_indices(150, 1)] = ul.pdist(points, metric, **options)
    for n in [1, *SIZES]:
        few = ul.pdist(points[:n], metric, **options)
        assert np.array_equal(few, square[np.triu_indices(n, 1)])
