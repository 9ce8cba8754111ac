"""Normalising each well, so that tools of different calibration give the same classes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..arrays import Floats, quantiles
from ..errors import ModelError
from .holes import Holes

# The two points of the usual two-point normalisation of logs (Shier, 2004)
_SHARES = (0.1, 0.9)
_FEWEST_VALUES = 20
# A field whose two points are in a larger ratio, as resistivity's are, is matched in logarithm.
_WIDEST_RATIO = 5


def reference_points(values: Floats, holes: Holes) -> list[float]:
    """Return the low and high points of a typical well in one field: the medians over the wells."""
    points = [
        quantiles(values[rows], _SHARES) for rows in holes.members if _has_enough(values[rows])
    ]
    return np.median(points, axis=0).tolist() if points else [0.0, 0.0]


def normalise_holes(values: Floats, holes: Holes, reference: Sequence[float]) -> int:
    """Shift and stretch one field in each hole onto the reference points, in place.

    Return how many holes were left as they were, having too few values or too little spread.
    """
    low, high = reference
    in_logs = low > 0 and high > _WIDEST_RATIO * low
    left = 0
    for rows in holes.members:
        own = values[rows]
        start, end = quantiles(own, _SHARES)
        if not (_has_enough(own) and end > start and high > low):
            left += bool(np.isfinite(own).any())
        elif in_logs and start > 0:
            power = np.log(high / low) / np.log(end / start)
            with np.errstate(over="ignore"):
                matched = low * (np.maximum(own, 0) / start) ** power
            values[rows] = np.where(np.isinf(matched), np.nan, matched)
        else:
            values[rows] = low + (own - start) * (high - low) / (end - start)
    return left


def stored_references(reading: Mapping[str, Any], layers: Sequence[str]) -> list[list[float]]:
    """Return each layer's reference points from a model's `reading`, or [] if it has none."""
    if "normalised" not in reading:
        return []
    try:
        points = np.array([reading["normalised"][layer] for layer in layers], float)
        if points.shape == (len(layers), 2) and np.isfinite(points).all():
            return list(points.tolist())
    except (KeyError, TypeError, ValueError):
        pass
    raise ModelError('The model is damaged: its "normalised" cannot be read.')


def _has_enough(values: Floats) -> bool:
    return bool(np.isfinite(values).sum() >= _FEWEST_VALUES)
