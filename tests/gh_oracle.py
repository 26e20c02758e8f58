"""The comparisons, straight from their definitions, for tiny spaces."""

import itertools

import numpy as np

from gh_sat import distortion
from gh_spaces import square_of


def least_distortion(a, b):
    """The least over all maps f and g (equation 6 of Carlsson and Mémoli)."""

    def maps(own, other):
        images = np.array(list(itertools.product(range(len(other)), repeat=len(own))))
        return images, np.abs(own - other[images[:, :, None], images[:, None, :]]).max((1, 2))

    (f, f_distortions), (g, g_distortions) = maps(a, b), maps(b, a)
    joint = np.abs(a[:, g].transpose(1, 0, 2)[None] - b[f][:, None]).max((2, 3))
    return np.maximum(joint, np.maximum.outer(f_distortions, g_distortions)).min()


def relabelling(a, b):
    orders = np.array(list(itertools.permutations(range(len(a)))))
    return np.abs(a - b[orders[:, :, None], orders[:, None, :]]).max((1, 2)).min()


def collapsed(u, height):
    kept = [i for i in range(len(u)) if not (u[i, :i] <= height).any()]
    return u[np.ix_(kept, kept)]


def ultrametric_gromov_hausdorff(a, b):
    for height in np.union1d(a, b):
        tops = collapsed(a, height), collapsed(b, height)
        if len(tops[0]) == len(tops[1]) and relabelling(*tops) == 0:
            return height
    raise AssertionError("single points are isometric")


def check_witness(a, b, result, factor=2):
    """The pairs cover both spaces, and NumPy finds their distortion to be what is claimed."""
    a, b = square_of(a), square_of(b)
    pairs = result.correspondence
    assert set(pairs[:, 0]) == set(range(len(a)))
    assert set(pairs[:, 1]) == set(range(len(b)))
    assert distortion(a, b, pairs) == factor * result.upper
    assert 0 <= result.lower <= result.upper
