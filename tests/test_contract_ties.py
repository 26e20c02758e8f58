"""A few cases of the campaign, and proof that its judges are right and can fail."""

import numpy as np
import pytest
from hypothesis import given, settings
from scipy.spatial.distance import squareform

import campaign
import naive
import ultralink as ul
from oracle import METHODS, merged_ultrametric
from spaces import small_matrices


@pytest.mark.parametrize(
    ("size", "seeds"), [("tiny", range(200)), ("small", range(100)), ("large", range(3))]
)
def test_some_cases_of_the_campaign(size, seeds):
    for seed in seeds:
        campaign.check(campaign.make_case(seed, size), seed)


@pytest.mark.parametrize("method", METHODS)
@settings(max_examples=25)
@given(square=small_matrices())
def test_the_float_judge_agrees_with_the_exact_one(method, square):
    expected = squareform(merged_ultrametric(square, method))
    np.testing.assert_allclose(naive.merged_cophenetic(square, method), expected, rtol=1e-9)


@pytest.mark.parametrize("method", METHODS)
def test_the_replay_refuses_any_other_methods_tree(method):
    points = np.random.default_rng(0).random((40, 2))
    for other in set(METHODS) - {method}:
        matrix = ul.cluster(points, other, ties="break").to_linkage()
        with pytest.raises(AssertionError):
            naive.assert_pairwise_run(squareform(ul.pdist(points)), method, matrix)
