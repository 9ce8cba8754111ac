"""The MLP's 80 features: linear prediction for the spectrum, and amplitudes for the envelope."""

from __future__ import annotations

import numpy as np

from ..arrays import Floats
from .band import SECONDS

PARTS, ORDER = 8, 6
FEATURES = PARTS * (ORDER + 1) + SECONDS
_FLOOR = 1e-12


def linear_prediction(parts: Floats, order: int) -> tuple[Floats, Floats]:
    """For signals along the last axis: the coefficients a (..., order) with which
    x[t] ≈ a[0] x[t-1] + a[1] x[t-2] + …, and the gain (...), the RMS of what is left.

    This is the Levinson-Durbin recursion on the autocorrelation under a Hamming window.
    """
    length = parts.shape[-1]
    window = np.hamming(length)
    tapered = parts * (window / np.linalg.norm(window))
    lags = np.stack(
        [
            np.einsum("...i,...i->...", tapered[..., lag:], tapered[..., : length - lag])
            for lag in range(order + 1)
        ]
    )
    # The floor keeps silence and pure tones solvable.
    error = lags[0] * (1 + 1e-9) + _FLOOR
    found = np.zeros((order, *error.shape))
    for step in range(order):
        reflection = (lags[step + 1] - (found[:step] * lags[step:0:-1]).sum(axis=0)) / error
        found[:step] -= reflection * found[:step][::-1]
        found[step] = reflection
        error = error * (1 - reflection**2)
    return np.moveaxis(found, 0, -1), np.sqrt(error)


def features(waves: Floats) -> Floats:
    """(n, 80) for band-limited windows. For each 3 s part in turn: six coefficients and the
    logarithm of the gain. Then each second's peak-to-peak amplitude, as a share of the largest."""
    count, length = waves.shape
    coefficients, gains = linear_prediction(waves.reshape(count, PARTS, length // PARTS), ORDER)
    spectral = np.concatenate([coefficients, np.log(gains)[..., None]], axis=2)
    swings = np.ptp(waves.reshape(count, SECONDS, length // SECONDS), axis=2)
    swings /= swings.max(axis=1, keepdims=True).clip(_FLOOR)
    return np.hstack([spectral.reshape(count, FEATURES - SECONDS), swings]).astype(np.float32)
