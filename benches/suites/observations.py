"""Distances between observations, and the trees that need all of them."""

from functools import partial

import fastcluster
import numpy as np
import quitefastmst
from rdkit import DataStructs
from scipy.spatial import distance

import datasets
import ultralink as ul
from race import Race

ARITHMETIC = [
    *[(name, {}) for name in ("euclidean", "sqeuclidean", "cityblock", "chebyshev")],
    *[(name, {}) for name in ("cosine", "correlation", "braycurtis", "canberra")],
    ("minkowski", {"p": 3}),
    ("minkowski", {"p": 1.5}),
]


def close(_, ours, theirs):
    return np.allclose(ours, theirs, rtol=1e-9, atol=1e-12)


def same_heights(ours, heights, rtol):
    return np.allclose(ours.to_linkage()[:, 2], np.sort(heights), rtol=rtol)


def float32(make, n, d, seed):
    return make(n, d, seed).astype(np.float32)


def product_then_fastcluster(x):
    units = x / np.linalg.norm(x, axis=1, keepdims=True)
    square = units @ units.T
    condensed = distance.squareform(np.subtract(1, square, out=square), checks=False)
    return fastcluster.linkage(condensed.astype(np.float64), "average", preserve_input=False)


def random_bits(n, d, seed):
    return np.random.default_rng(seed).random((n, d)) < 0.05


def fingerprints(n, d, seed):
    bits = random_bits(n, d, seed)
    vectors = [DataStructs.ExplicitBitVect(d) for _ in bits]
    for vector, row in zip(vectors, bits, strict=True):
        vector.SetBitsFromList(np.flatnonzero(row).tolist())
    return {"booleans": bits, "packed": np.packbits(bits, axis=1), "vectors": vectors}


def bulk_tanimoto(data):
    vectors = data["vectors"]
    return [
        DataStructs.BulkTanimotoSimilarity(vector, vectors[i + 1 :], returnDistance=True)
        for i, vector in enumerate(vectors)
    ]


def sampled_pairs_fit(method, profiles, tree, _):
    """Single linkage joins no pair above its distance; complete linkage with broken ties, below."""
    rows = np.linspace(0, len(profiles) - 1, 300).astype(int)
    i, j = np.triu_indices(len(rows), 1)
    excess = tree.cophenetic(rows[i], rows[j]) - ul.pdist(profiles[rows], "alleles")
    return (excess <= 0).all() if method == "single" else (excess >= 0).all()


def trees(seed):
    for make, n, d in [
        (datasets.blobs, 10_000, 384),
        (datasets.uniform, 8_000, 100),
        (datasets.heavy_tailed, 8_000, 100),
    ]:
        yield Race(
            f"single, {n:,} × {d} float32, {make.__name__}",
            partial(float32, make, n, d, seed),
            ul.cluster,
            lambda _, ours, theirs: same_heights(ours, theirs[0], 1e-4),
            quitefastmst.mst_euclid,
            "quitefastmst",
            10 if make is datasets.blobs else None,
        )
    yield Race(
        "average, cosine, 10,000 × 384 float32",
        partial(float32, datasets.blobs, 10_000, 384, seed),
        partial(ul.cluster, method="average", metric="cosine"),
        lambda _, ours, theirs: same_heights(ours, theirs[:, 2], 1e-2),
        product_then_fastcluster,
        "matrix product, fastcluster",
        2,
    )
    for method in ("single", "complete"):
        yield Race(
            f"{method}, 50,000 × 1,748 alleles",
            partial(datasets.allele_profiles, 50_000, 1748, seed, missing=0.005),
            partial(ul.cluster, method=method, metric="alleles", ties="break"),
            partial(sampled_pairs_fit, method),
            max_megabytes=16_000,
        )


def against_scipy(name, make, metric, target, **options):
    ours = partial(ul.pdist, metric=metric, **options)
    peer = partial(distance.pdist, metric=metric, **options)
    return Race(f"pdist, {name}", make, ours, close, peer, "SciPy", target)


def distances(seed):
    make = partial(datasets.allele_profiles, 3000, 1748, seed)
    yield against_scipy("hamming, 3,000 × 1,748 alleles", make, "hamming", 15)
    for form in ("booleans", "packed"):
        yield Race(
            f"pdist, jaccard, 5,000 × 2,048 bits, {form}",
            partial(fingerprints, 5000, 2048, seed),
            lambda data, form=form: ul.pdist(data[form], "jaccard", packed=form == "packed"),
            lambda _, ours, theirs: close(None, ours, np.concatenate(theirs)),
            bulk_tanimoto,
            "RDKit",
            5,
        )
    yield against_scipy("dice, 1,500 × 512 bits", partial(random_bits, 1500, 512, seed), "dice", 3)
    for metric, options in ARITHMETIC:
        name = " ".join([metric, *(f"{key}={value}" for key, value in options.items())])
        for n, d in [(3000, 3), (1000, 100)]:
            make = partial(datasets.blobs, n, d, seed)
            yield against_scipy(f"{name}, {n:,} × {d}", make, metric, 3, **options)


def races(seed):
    yield from trees(seed)
    yield from distances(seed)
