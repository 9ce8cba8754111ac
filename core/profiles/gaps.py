"""Vectors with gaps. Here campaigns are rows, and features are columns."""

from __future__ import annotations

import numpy as np

from ..arrays import Floats
from ..feedback import Feedback

_PATTERNS = 10
_ROUNDS = 50


def rms_distances(first: Floats, second: Floats) -> Floats:
    """(first, second): the root mean square difference over the features that both have, so that
    a gap neither adds to a distance nor takes from it. NaN where they share none."""
    if np.isfinite(first).all() and np.isfinite(second).all():
        # One product will do, and scikit-learn need not be loaded.
        lengths = np.square(first).sum(axis=1)[:, None] + np.square(second).sum(axis=1)
        return np.sqrt((lengths - 2 * first @ second.T).clip(0) / first.shape[1])
    from sklearn.metrics.pairwise import nan_euclidean_distances

    return nan_euclidean_distances(first, second) / np.sqrt(first.shape[1])


def filled(vectors: Floats, feedback: Feedback) -> Floats:
    """Centred vectors, with each gap predicted from the rest of its own campaign.

    This is regularised iterative PCA. Filling with the mean would draw campaigns with the same
    gaps together, and filling from a cluster would confirm whichever cluster was tried.
    """
    gaps = np.isnan(vectors)
    whole = np.where(gaps, 0, vectors)
    if not gaps.any():
        return whole
    rank = min(_PATTERNS, min(whole.shape) // 3 + 1)
    axes = np.random.default_rng(0).normal(size=(rank + 1, whole.shape[1]))
    for _ in range(_ROUNDS):
        feedback.check()
        basis = np.linalg.qr(whole @ axes.T)[0]
        turn, sizes, axes = np.linalg.svd(basis.T @ whole, full_matrices=False)
        # The weakest pattern stands for the noise, which is taken off the others.
        shrunk = sizes - sizes[-1] ** 2 / sizes.clip(1e-12)
        np.copyto(whole, (basis @ turn * shrunk) @ axes, where=gaps)
    return whole
