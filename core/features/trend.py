"""Trends that say more of position than of the rock.

A regional trend is a polynomial in easting and northing. Its numbers are the centre and half-size
of the area fitted (two each), then the coefficients of 1, x, y, x², xy, y², … in coordinates that
run from −1 to 1 over that area.
A trend with depth is a profile. Its numbers are depths, then the median at each.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..arrays import Floats, Integers
from ..prototypes import members

# The order of the polynomial, by the count of its numbers
ORDERS = {7: 1, 10: 2, 14: 3}
_OVERHANG = 1.2
_MOST_KNOTS = 40


def fit_trend(values: Floats, locations: Floats, order: int) -> Floats:
    low, high = locations[:2].min(axis=1), locations[:2].max(axis=1)
    frame = np.append((low + high) / 2, np.where(high > low, (high - low) / 2, 1))
    terms = _terms(frame, locations, order).T
    # Spikes must not tilt the surface, so each fit leaves out what the last one missed by far.
    misfit = np.abs(values - np.median(values))
    for _ in range(3):
        usual = misfit <= 5 * np.quantile(misfit, 0.9)
        coefficients = np.linalg.lstsq(terms[usual], values[usual], rcond=None)[0]
        misfit = np.abs(values - terms @ coefficients)
    return np.append(frame, coefficients)


def trend_at(numbers: Sequence[float], locations: Floats) -> Floats:
    return np.array(numbers[4:]) @ _terms(np.array(numbers[:4]), locations, ORDERS[len(numbers)])


def covers(numbers: Sequence[float], locations: Floats) -> bool:
    """Whether the locations lie where the trend was fitted. Elsewhere it would be a guess."""
    return bool(np.abs(_terms(np.array(numbers[:4]), locations, 1)).max() <= _OVERHANG)


def fit_profile(values: Floats, depths: Floats) -> Floats:
    """Medians, so that a body does not cast its shadow over the rest of its levels."""
    slabs = _slabs(depths)
    return np.array([np.median(each[slab]) for each in (depths, values) for slab in slabs])


def share_of_depth(values: Floats, depths: Floats) -> float:
    """How much of the variance depth alone explains, 0 to 1."""
    present = np.isfinite(values)
    values = values[present].astype(np.float64)
    within = sum(len(slab) * values[slab].var() for slab in _slabs(depths[present]))
    return float(1 - within / (len(values) * values.var())) if np.ptp(values) > 0 else 0.0


def _slabs(depths: Floats) -> list[Integers]:
    """The cells of each level, or of slabs with equally many cells where levels are too many."""
    tops = np.unique(depths)
    if len(tops) > _MOST_KNOTS:
        shares = np.arange(_MOST_KNOTS) / _MOST_KNOTS
        tops = np.unique(np.quantile(depths, shares, method="lower"))
    return members(tops.searchsorted(depths, "right") - 1, len(tops))


def _terms(frame: Floats, locations: Floats, order: int) -> Floats:
    x, y = (locations[:2] - frame[:2, None]) / frame[2:, None]
    return np.array([x ** (n - j) * y**j for n in range(order + 1) for j in range(n + 1)])
