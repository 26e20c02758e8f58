"""Guarantees about hierarchical clustering, as tools.

Theorems, lemmas and remarks are numbered as in Gunnar Carlsson and Facundo Mémoli,
"Characterization, Stability and Convergence of Hierarchical Clustering Methods", JMLR 11 (2010),
1425–1470. Most hold for single linkage only; each function says for which linkages it does.
"""

from ._axioms import AxiomReport, Counterexample, check_axioms
from ._convergence import (
    LimitBound,
    hausdorff_distance,
    limit_bound,
    limit_tree,
    two_sample_bound,
)
from ._networks import nonreciprocal, reciprocal
from ._sampling import failure_probability, sample_size
from ._stability import cut_margin, stable_clusters
from ._subsample import Subsample, subsample
from ._support import Support, perturb, resample
from ._ties import TieReport, tie_report
from ._triples import TripleCheck, check_metric, check_ultrametric

__all__ = [
    "AxiomReport",
    "Counterexample",
    "LimitBound",
    "Subsample",
    "Support",
    "TieReport",
    "TripleCheck",
    "check_axioms",
    "check_metric",
    "check_ultrametric",
    "cut_margin",
    "failure_probability",
    "hausdorff_distance",
    "limit_bound",
    "limit_tree",
    "nonreciprocal",
    "perturb",
    "reciprocal",
    "resample",
    "sample_size",
    "stable_clusters",
    "subsample",
    "tie_report",
    "two_sample_bound",
]
