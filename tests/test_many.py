"""`cluster_many` on stacked arrays, which are prepared once, against one call for each job."""

import numpy as np
import pytest

import ultralink as ul

STACK = np.random.default_rng(0).integers(1, 6, size=(300, 10, 3))
MATRICES = np.stack([ul.pdist(job) for job in STACK])


@pytest.mark.parametrize(
    ("stack", "metric"),
    [
        (STACK, None),
        (STACK / 3, "cosine"),
        (STACK.astype(">f8"), None),
        (STACK[::-2, :, ::2], "alleles"),
        (STACK > 2, "jaccard"),
        (STACK[:, :, 0], "euclidean"),
        (STACK[:9] * 1.0, "seuclidean"),
        (MATRICES, "precomputed"),
        (MATRICES.astype(np.float32), "precomputed"),
        (np.asfortranarray(MATRICES), "precomputed"),
        (MATRICES.astype(int) << np.arange(300)[:, None] % 30, "precomputed"),
    ],
)
def test_a_stack_gives_each_jobs_own_tree(stack, metric):
    for tree, job in zip(ul.cluster_many(stack, "average", metric), stack, strict=True):
        alone = ul.cluster(job, "average", metric)
        assert (tree, tree.rtol) == (alone, alone.rtol)


def test_a_later_job_of_a_stack_is_checked_too():
    squares = np.ones((4, 3, 3))
    squares[2] -= np.eye(3)
    with pytest.raises(ValueError, match=r"job 2: .*ambiguous"):
        ul.cluster_many(squares)
    squares[3, 1, 2] = np.nan
    with pytest.raises(ValueError, match="job 3: row 1, column 2"):
        ul.cluster_many(squares, metric="euclidean")


def test_each_job_keeps_its_labels_and_its_rtol():
    jobs = [MATRICES[0], MATRICES[1].astype(np.float32)]
    first, second = ul.cluster_many(jobs, metric="precomputed", labels=[None, list("abcdefghij")])
    assert (first.labels, first.rtol) == (None, 1e-10)
    assert (second.labels.tolist(), second.rtol) == (list("abcdefghij"), 1e-6)
