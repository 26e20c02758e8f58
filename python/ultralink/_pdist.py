"""Distances between all pairs of observations."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _input, _sparse
from ._core import points
from ._observations import prepare
from ._progress import progress_bar


def pdist(
    X: Any,
    metric: str | Callable[..., float] = "euclidean",
    *,
    threads: int | None = None,
    progress: bool = False,
    **metric_options: Any,
) -> NDArray[np.float64]:
    """The distance between every two rows, condensed in SciPy's order.

    A distance has the same bits wherever its two rows stand, on any number of threads and on any
    processor. Identical rows are at exactly 0.

    Parameters
    ----------
    X : array-like or data frame of shape (n, d)
        The observations. NaN, infinity and masked cells are errors. They may be a SciPy sparse
        array under "cosine", "euclidean" and "jaccard".
    metric : str or callable
        "euclidean", "sqeuclidean", "cityblock", "chebyshev", "minkowski", "cosine", "correlation",
        "braycurtis", "canberra", "hamming", "jaccard", "dice" or "alleles". SciPy's other metrics,
        weights and functions of two rows are computed by SciPy.
    threads : int, optional
        By default, the cores that the process may use.
    progress : bool
        Whether to show a progress bar.
    **metric_options
        ``p`` for "minkowski". ``packed=True`` for "hamming", "jaccard" and "dice", if the rows are
        bits packed into unsigned integers. ``min_called`` (0.9) and ``missing`` ("ignore",
        "rescale" or "differ") for "alleles", where 0 is a missing call.

    Returns
    -------
    ndarray of float64, of length n(n − 1)/2
        The pairs (0, 1), (0, 2), …, (1, 2), …

    Examples
    --------
    >>> pdist([[0, 0], [3, 4], [3, 0]])
    array([5., 3., 4.])
    """
    try:
        is_sparse = type(X) is not np.ndarray and metric != "precomputed" and _input.is_sparse(X)
        observations = (_sparse.prepare if is_sparse else prepare)(X, metric, metric_options)
        if not progress:
            return points.pdist(observations, threads, None)
        with progress_bar(True) as report:
            return points.pdist(observations, threads, report)
    except ValueError as error:
        raise _input.with_labels(error, _input.index_of(X, metric)) from None
