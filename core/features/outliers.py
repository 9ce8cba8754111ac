"""What is done by default about a layer that spans decades, or has spikes."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Mask, quantiles

_MOST_NOT_POSITIVE = 0.05
_GROWTH = 3
_FEWEST_SKEWED = 20
_SKEWED = 0.75
_SKEWED_RANGE = 3
# Rows of a table that make a group, if they lie far out together
_FEWEST_IN_GROUP = 8
_BULK = 0.005
_MOST_SPIKES = 0.02
# Outliers that raise the variance by less than this can neither flatten a layer nor win a class.
_HARMLESS = 1.02
# In widths of the bulk: no rock differs from its surroundings by more.
_ABSURD = 100
_BODY_SHARE = 0.0005
_MOST_PATCHES = 30
# The variance that bodies may add to their layer, in units of the rest: enough to win a class.
_BODY_VARIANCE = 2

# (index of a sampled cell, radius) → the layer's values around it, and their locations
Neighbourhoods = Callable[[int, int], tuple[Floats, Floats]]


@dataclass(frozen=True)
class Spikes:
    """Limits for a layer, and which of the sampled cells are spikes."""

    low: float
    high: float
    cells: Mask


def spans_decades(values: Floats, neighbours: Floats) -> bool:
    """Positive, with much of it in the lower decades: not a layer that merely comes near zero."""
    present = values[np.isfinite(values)]
    if (present <= 0).mean() > _MOST_NOT_POSITIVE:
        return False
    # The least value is often a detection limit, or a stand-in for water.
    above = present[present > present[present > 0].min()]
    if not len(above):
        return False
    # Where noise does not grow with the level, a unit merely lies near zero on a linear scale.
    paired = np.isfinite(values) & np.isfinite(neighbours)
    steps = np.abs(values - neighbours)[paired][np.argsort(values[paired])]
    tenth = len(steps) // 10
    if tenth and np.median(steps[-tenth:]) < _GROWTH * np.median(steps[:tenth]):
        return False
    p1, p2, p10, p50, p90, p98, p99 = quantiles(above, [0.01, 0.025, 0.1, 0.5, 0.9, 0.975, 0.99])
    return bool((p90 >= 25 * p10 and p99 >= 80 * p1) or (p98 >= 300 * p2 and p98 >= 3 * p50))


def is_skewed(values: Floats) -> bool:
    """Whether a field is like a concentration: positive, with a long upper tail that a logarithm
    evens out."""
    present = values[np.isfinite(values)].astype(np.float64)
    if len(present) < _FEWEST_SKEWED or (present <= 0).mean() > _MOST_NOT_POSITIVE:
        return False
    positive = present[present > 0]
    least, low, high, most = quantiles(positive, [0.01, 0.05, 0.95, 0.99])
    if high < _SKEWED_RANGE * low:
        return False
    plain, logged = (_skewness(f(positive.clip(least, most))) for f in (np.asarray, np.log))
    return plain > _SKEWED and abs(logged) < plain


def _skewness(values: Floats) -> float:
    offsets = values - values.mean()
    return float(np.mean(offsets * offsets * offsets) / offsets.std() ** 3)


def find_spikes(
    values: Floats, neighbours: Floats, locations: Floats, population: int, patches: Neighbourhoods
) -> Spikes | None:
    """Cells more than the bulk's own width beyond it that are not part of a body, or None if
    there are no far cells that matter."""
    present = np.isfinite(values)
    own = values[present].astype(np.float64)
    (middle,) = quantiles(values, [0.5])
    beside = np.where(np.isfinite(neighbours), neighbours, middle)
    bottom, top = -_edge(-own, -beside[present]), _edge(own, beside[present])
    width = top - bottom
    ordinary = own[(own >= bottom - width) & (own <= top + width)]
    if not width > 0 or own.var() < _HARMLESS * ordinary.var():
        return None
    spikes = np.zeros(len(values), bool)
    limits = []
    for side, fence in ((-1, middle - bottom + width), (1, top + width - middle)):

        def far(cells: Floats, side: int = side, fence: float = fence) -> Mask:
            excess = side * (cells - middle)
            return (excess > fence) & (excess < _ABSURD * width)

        excess = side * (values - middle)
        if np.isfinite(neighbours).any():
            body = _bodies(far, far(values), far(beside), locations, population, patches)
        else:
            body = _group(values, far(values), width)
        # Where values run on up to the fence, far cells with a high neighbour are just their tail.
        leading_up = (excess > fence - width / 2) & (excess <= fence)
        tail = far(values) & (side * (beside - middle) > fence / 2)
        spikes |= (excess > fence) & ~body & ~(tail & (leading_up.sum() >= tail.sum() / 2))
        if body.any():
            enough = np.sqrt(_BODY_VARIANCE * ordinary.var() * len(own) / body.sum())
            fence = max(fence, min(excess[body].max(), enough))
        limits.append(float(middle + side * fence))
    return Spikes(limits[0], limits[1], spikes)


def _edge(values: Floats, neighbours: Floats) -> float:
    """The top of the bulk. Taking the lower of two neighbours hides even frequent spikes."""
    last = len(values) - 1
    paired, alone = math.floor((1 - _BULK) * last), math.ceil((1 - _MOST_SPIKES) * last)
    lower = np.minimum(values, neighbours)
    return float(max(np.partition(lower, paired)[paired], np.partition(values, alone)[alone]))


def _group(values: Floats, candidates: Mask, width: float) -> Mask:
    """With no neighbours to go by, far values are a unit if there are enough and they agree."""
    own = values[candidates]
    enough = len(own) >= max(_FEWEST_IN_GROUP, _BODY_SHARE * len(values))
    return candidates & bool(enough and np.ptp(np.percentile(own, [25, 75])) < width)


def _bodies(
    far: Callable[[Floats], Mask],
    candidates: Mask,
    paired: Mask,
    locations: Floats,
    population: int,
    patches: Neighbourhoods,
) -> Mask:
    """The candidates that lie in one large piece of far cells, at least two cells thick."""
    body, unseen = np.zeros(len(candidates), bool), candidates & paired
    least = _BODY_SHARE * population
    axes = len(locations)
    radius = int(2 * least ** (1 / axes)) + 4
    for _ in range(_MOST_PATCHES):
        if not unseen.any():
            break
        from scipy import ndimage

        index = int(unseen.argmax())
        unseen[index] = False
        around, where = patches(index, radius)
        pieces = ndimage.label(far(around))[0]
        piece = (pieces == pieces[(radius,) * axes]) & (pieces > 0)
        if piece.any():
            low, high = where[:, piece].min(axis=1)[:, None], where[:, piece].max(axis=1)[:, None]
            slack = 1e-3 * np.abs(where[:, piece] - low).max()
            within = candidates & ((locations >= low - slack) & (locations <= high + slack)).all(
                axis=0
            )
            unseen &= ~within
            # Gridding overshoots where a survey ends, so a piece there has more to prove.
            at_edge = np.isnan(around[ndimage.binary_dilation(piece)]).any()
            if ndimage.binary_opening(piece, np.ones((1,) * (axes - 2) + (2, 2))).sum() >= least * (
                1 + at_edge
            ):
                body |= within
    return body
