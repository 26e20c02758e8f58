"""How many random points are enough: Theorems 30 and 34, and Corollary 31."""

import math
from collections.abc import Callable

from ._arguments import real, whole

Mass = Callable[[float], float]


def failure_probability(n: int, mass: Mass, *, accuracy: float, gap: float) -> float:
    """Bound the chance that the tree of `n` random points is far from the limit tree.

    Single linkage only. This is Theorem 30: with δ = min(accuracy, gap / 4) and f = mass(δ / 4),
    the Gromov–Hausdorff distance exceeds `accuracy` with probability at most exp(−n·f) / f. The
    result is capped at 1.

    With ``gap=math.inf`` it is Theorem 34, whatever the linkage: a bound on the chance that the
    Hausdorff distance from the sample to the support exceeds `accuracy`.

    Parameters
    ----------
    n : int
        The number of independent points.
    mass : callable
        ``mass(r)`` is the least probability of a ball of radius r centred in the support, or any
        lower bound on it.
    accuracy : float
    gap : float
        The smallest distance between two pieces of the support; infinite if there is one piece.
    """
    n, least = whole("n", n, 0, 10**300), _least_mass(mass, accuracy, gap)
    return math.exp(min(-n * least - math.log(least), 0.0))


def sample_size(mass: Mass, *, accuracy: float, probability: float, gap: float) -> int:
    """How many random points bring the tree within `accuracy` of the limit, with `probability`.

    Single linkage only. This is Corollary 31: the least n whose `failure_probability` is at most
    ``1 - probability``. The bound is loose, and far fewer points often do.

    Examples
    --------
    For the uniform distribution on [0, 1] ∪ [2, 3]:

    >>> sample_size(lambda r: r / 2, accuracy=0.1, probability=0.95, gap=1)
    591
    """
    if real("probability", probability, positive=True) >= 1:
        raise ValueError(f"probability must be below 1, not {probability}")
    least = _least_mass(mass, accuracy, gap)
    size = (-math.log1p(-probability) - math.log(least)) / least
    if size == math.inf:
        raise ValueError(f"a mass of {least} needs more points than a float can count")
    return math.ceil(size)


def _least_mass(mass: Mass, accuracy: float, gap: float) -> float:
    if not callable(mass):
        raise TypeError(f"mass must be a function of the radius, not {type(mass).__name__}")
    accuracy = real("accuracy", accuracy, positive=True)
    radius = min(accuracy, real("gap", gap, positive=True, finite=False) / 4) / 4
    least = float(mass(radius))
    if not 0 < least <= 1:
        raise ValueError(f"mass({radius}) is {least}, but must be above 0 and at most 1")
    return least
