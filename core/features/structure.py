"""Tests that tell a variable with something to map from one that is only noise."""

from __future__ import annotations

import numpy as np

from ..arrays import Floats
from ..quantiles import quantiles

_STRUCTURED = 0.3
# Shares of the cells: the peak of a body, and the values that count as high beside it
_PEAK = 0.001
_HIGH = 0.01
_FEWEST_IN_PEAK = 20
_FAINTEST_BODY = 0.02


def coherence(values: Floats, neighbours: Floats) -> float:
    """The correlation between cells and their neighbours, less what chance could give: 0 to 1."""
    paired = np.isfinite(neighbours)
    here, there = values[paired], neighbours[paired]
    if len(here) < 10 or not (here.std() > 0 and there.std() > 0):
        return 0.0
    return float(_beyond_chance(np.corrcoef(here, there)[0, 1], len(here)))


def _beyond_chance(correlations: Floats, cells: int) -> Floats:
    chance = min(3 / np.sqrt(cells), 0.9)
    return np.maximum(correlations - chance, 0) / (1 - chance)


def is_multimodal(values: Floats) -> bool:
    """Whether the histogram has a valley that is both deep and too large to be chance."""
    levels = np.unique(values)
    if len(levels) < 2:
        return False
    # Whole numbers are spread over their step, or the gaps between them would pass for valleys.
    step = quantiles(np.diff(levels), [0.5])
    values = values + step * np.random.default_rng(0).random(len(values))
    low, high = quantiles(values, [0.001, 0.999])
    bins = int(np.clip(len(values) ** (1 / 3), 5, 24))
    counts = np.histogram((values - low) / max(high - low, 1e-300), bins, (0, 1))[0]
    rim = np.minimum(np.maximum.accumulate(counts), np.maximum.accumulate(counts[::-1])[::-1])
    return bool(np.any((counts < 0.7 * rim) & (rim - counts > 4 * np.sqrt(rim + counts))))


def holds_body(values: Floats, neighbours: Floats) -> bool:
    """Whether a quarter of the highest cells have a very high neighbour, or of the lowest a very
    low one. In white noise 1% do. A body can be too small to show in the overall correlation."""
    paired = np.isfinite(neighbours)
    peak = max(round(_PEAK * paired.sum()), _FEWEST_IN_PEAK)
    if paired.sum() <= peak:
        return False
    for side in (1, -1):
        here, there = side * values[paired], side * neighbours[paired]
        highest = np.argpartition(here, -peak)[-peak:]
        if np.mean(there[highest] > quantiles(there, [1 - _HIGH])) >= 0.25:
            return True
    return False


def signal(values: Floats, neighbours: Floats) -> Floats:
    """For each row, 0 if it is white noise, rising to 1. Groups count only if no row is smooth."""
    if np.isnan(neighbours).all():  # in a table, noise is what no other field bears out
        smooth = _borne_out(values)
    else:
        smooth = np.array([coherence(*pair) for pair in zip(values, neighbours, strict=True)])
        if smooth.max() >= _STRUCTURED:
            return smooth
    return np.where([is_multimodal(row) for row in values], 1.0, smooth)


def _borne_out(scores: Floats) -> Floats:
    """Each row of standard scores' strongest correlation with another, less chance's."""
    correlations = np.abs(np.atleast_2d(np.cov(scores, ddof=0))) * (1 - np.eye(len(scores)))
    return _beyond_chance(correlations.max(axis=1), scores.shape[1])


def sphered_variance(values: Floats, neighbours: Floats) -> float:
    """The variance that sphering gives a direction: 1 if it is smooth in space or falls in groups,
    and 0 if it is white noise. Noise that holds a body gets the body's share of its variance, so
    that the body can win a class without the noise breaking up the other classes."""
    smooth = coherence(values, neighbours)
    if smooth >= _STRUCTURED or is_multimodal(values):
        return 1.0
    return max(smooth, _FAINTEST_BODY) if holds_body(values, neighbours) else 0.0
