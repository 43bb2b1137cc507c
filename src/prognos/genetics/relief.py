"""Relief: a variant scores where near neighbours differ in it just when they differ in outcome.

The scores are scikit-rebate's (Urbanowicz and others 2018), found by matrix products.
"""

import numpy as np

from prognos.arrays import Floats, Ints, Mask

NEIGHBOURS = 10


def relief(codes: Ints, cases: Mask, method: str) -> Floats:
    """`codes` are 0, 1 and 2, shaped variants by people."""
    ones, twos = ((codes == code).astype(np.float32) for code in (1, 2))
    carriers = ones + twos
    # Two people's genotypes differ in none of these three respects, or in just two.
    respects = np.vstack([ones, twos, carriers])
    shared = respects.T @ respects
    distances = (shared.diagonal() + shared.diagonal()[:, None]) / 2 - shared
    same = cases == cases[:, None]
    near = _neighbours(distances, same, method)
    hits, misses = ((near & side).astype(np.float32) for side in (same, ~same))
    hits /= np.maximum(hits.sum(axis=1, keepdims=True), 1)
    misses /= np.maximum(misses.sum(axis=1, keepdims=True), 1)
    weights = misses - hits
    # As a graph's Laplacian, the weights sum the squared differences between neighbours.
    weights[np.diag_indices_from(weights)] = -(weights.sum(axis=0) + weights.sum(axis=1)) / 2
    by_ones, by_twos = ones @ weights, twos @ weights
    products = by_ones * (ones + carriers) + by_twos * (twos + carriers)
    return np.asarray(-products.sum(axis=1) / len(cases))


def _neighbours(distances: Floats, same: Mask, method: str) -> Mask:
    count, others = len(distances), ~np.eye(len(distances), dtype=bool)
    if method == "relieff":
        near = np.zeros_like(same)
        for side in same & others, ~same:
            nearest = np.argsort(np.where(side, distances, np.inf), kind="stable")[:, :NEIGHBOURS]
            near[np.arange(count)[:, None], nearest] |= np.take_along_axis(side, nearest, 1)
        return near
    means = distances.sum(axis=1, keepdims=True, dtype=float) / (count - 1)
    if method == "surf":
        return np.asarray(others & (distances < means.mean()))
    squares = np.einsum("ij,ij->i", distances, distances, dtype=float)[:, None] / (count - 1)
    return np.asarray(others & (distances < means - np.sqrt((squares - means**2).clip(0)) / 2))


def surviving(codes: Ints, cases: Mask, method: str, keep: int) -> Ints:
    """Best first. The worst are dropped again and again, which sharpens the distances (TuRF)."""
    kept = np.arange(len(codes))
    while True:
        kept = kept[np.argsort(-relief(codes[kept], cases, method), kind="stable")]
        if len(kept) <= 3 * keep:
            return kept[:keep]
        kept = kept[: len(kept) // 3]
