"""The tests behind the automatic transforms: which layers need a logarithm, and which have
spikes."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Mask, quantiles

# The automatic logarithm. A layer with a larger share of cells at or below zero does not get it.
_MOST_NOT_POSITIVE = 0.05
# On a grid, steps between neighbours must be this many times larger in the top tenth of the values
# than in the bottom tenth. See test_a_unit_near_zero_on_a_linear_scale_is_not_split_by_a_logarithm.
_NOISE_GROWTH = 3
# A grid spans decades if P90 / P10 and P99 / P1 both reach these ratios, as in
# test_a_layer_that_spans_decades_is_taken_in_logarithm_and_its_logarithm_is_not,
_P90_TO_P10 = 25
_P99_TO_P1 = 80
# or if P97.5 / P2.5 and P97.5 / P50 both reach these.
_P97_TO_P2 = 300
_P97_TO_MEDIAN = 3
# A table's field is skewed if it has this many values, this skewness and this P95 / P5.
_FEWEST_SKEWED = 20
_LEAST_SKEWNESS = 0.75
_P95_TO_P5 = 3

# Spikes. The bulk of a layer leaves out this share of the pairs of neighbours at either end,
_OUTSIDE_BULK = 0.005
# but no more than this share of the single cells.
_MOST_SPIKES = 0.02
# Rows of a table that make a body, if they lie far out together
_FEWEST_IN_GROUP = 8
# Outliers that raise the variance by less than this can neither flatten a layer nor win a class.
_HARMLESS = 1.02
# In widths of the bulk: no rock differs from its surroundings by more.
_ABSURD = 100
# The least share of all cells that a body covers. See
# test_a_pipe_of_a_thousandth_of_the_cells_gets_its_own_class.
_BODY_SHARE = 0.0005
# Patches that are read in search of bodies, on each side of a layer
_MOST_PATCHES = 30
# The variance that bodies may add to their layer, in units of the rest: enough to win a class. The
# same test holds it.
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
    """Return whether a grid's (cells,) are positive, with many in the lower decades.

    A layer that merely comes near zero does not count.
    """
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
    if tenth and np.median(steps[-tenth:]) < _NOISE_GROWTH * np.median(steps[:tenth]):
        return False
    p1, p2, p10, p50, p90, p97, p99 = quantiles(above, [0.01, 0.025, 0.1, 0.5, 0.9, 0.975, 0.99])
    wide_middle = p90 >= _P90_TO_P10 * p10 and p99 >= _P99_TO_P1 * p1
    wide_tails = p97 >= _P97_TO_P2 * p2 and p97 >= _P97_TO_MEDIAN * p50
    return bool(wide_middle or wide_tails)


def is_skewed(values: Floats) -> bool:
    """Return whether a field is like a concentration: positive, with a long upper tail that a
    logarithm evens out."""
    present = values[np.isfinite(values)].astype(np.float64)
    if len(present) < _FEWEST_SKEWED or (present <= 0).mean() > _MOST_NOT_POSITIVE:
        return False
    positive = present[present > 0]
    least, low, high, most = quantiles(positive, [0.01, 0.05, 0.95, 0.99])
    if high < _P95_TO_P5 * low:
        return False
    plain, logged = (_skewness(f(positive.clip(least, most))) for f in (np.asarray, np.log))
    return plain > _LEAST_SKEWNESS and abs(logged) < plain


def _skewness(values: Floats) -> float:
    offsets = values - values.mean()
    return float(np.mean(offsets * offsets * offsets) / offsets.std() ** 3)


@dataclass(frozen=True)
class Fence:
    """The limit of a layer's ordinary values on one side, one bulk's `width` beyond the bulk.

    `side` is −1 below the `median` and 1 above it, and `distance` is measured from the median.
    """

    side: int
    median: float
    distance: float
    width: float

    def excess(self, values: Floats) -> Floats:
        """Return how far values lie from the median, toward this fence."""
        return self.side * (values - self.median)

    def is_far(self, values: Floats) -> Mask:
        """Return which values lie beyond the fence, but not too far for a rock."""
        excess = self.excess(values)
        return (excess > self.distance) & (excess < _ABSURD * self.width)


def find_spikes(
    values: Floats, neighbours: Floats, locations: Floats, population: int, patches: Neighbourhoods
) -> Spikes | None:
    """Find the sampled cells beyond a layer's fences that are neither a body nor its tail.

    `values` and `neighbours` are (cells,), from a sample of `population` cells. Returns None if
    the far cells are too few and too near to matter.
    """
    present = np.isfinite(values)
    finite = values[present].astype(np.float64)
    (median,) = quantiles(values, [0.5])
    beside = np.where(np.isfinite(neighbours), neighbours, median)
    lower, upper = fences(finite, beside[present], median)
    inside = (lower.excess(finite) <= lower.distance) & (upper.excess(finite) <= upper.distance)
    if not upper.width > 0 or finite.var() < _HARMLESS * (variance := finite[inside].var()):
        return None
    spikes = np.zeros(len(values), bool)
    limits = []
    for fence in (lower, upper):
        excess, limit = fence.excess(values), fence.distance
        if np.isfinite(neighbours).any():
            body = is_body(fence, values, beside, locations, population, patches)
        else:
            body = _is_body_in_table(fence, values)
        spikes |= (excess > fence.distance) & ~body & ~is_tail(fence, values, beside)
        if body.any():
            enough = np.sqrt(_BODY_VARIANCE * variance * len(finite) / body.sum())
            limit = max(limit, float(min(excess[body].max(), enough)))
        limits.append(float(median + fence.side * limit))
    return Spikes(limits[0], limits[1], spikes)


def fences(values: Floats, neighbours: Floats, median: float) -> tuple[Fence, Fence]:
    """Return a layer's lower and upper fence, from finite (cells,) and their neighbours."""
    bottom, top = -_top_of_bulk(-values, -neighbours), _top_of_bulk(values, neighbours)
    width = top - bottom
    return (
        Fence(-1, median, median - bottom + width, width),
        Fence(1, median, top + width - median, width),
    )


def _top_of_bulk(values: Floats, neighbours: Floats) -> float:
    """Return the top of the bulk. Taking the lower of two neighbours hides even frequent spikes."""
    last = len(values) - 1
    paired, alone = math.floor((1 - _OUTSIDE_BULK) * last), math.ceil((1 - _MOST_SPIKES) * last)
    lower = np.minimum(values, neighbours)
    return float(max(np.partition(lower, paired)[paired], np.partition(values, alone)[alone]))


def is_tail(fence: Fence, values: Floats, neighbours: Floats) -> Mask:
    """Return which far cells have a high neighbour, if the other values run on up to the fence."""
    excess = fence.excess(values)
    leading_up = (excess > fence.distance - fence.width / 2) & (excess <= fence.distance)
    tail = fence.is_far(values) & (fence.excess(neighbours) > fence.distance / 2)
    return tail & bool(leading_up.sum() >= tail.sum() / 2)


def is_body(
    fence: Fence,
    values: Floats,
    neighbours: Floats,
    locations: Floats,
    population: int,
    patches: Neighbourhoods,
) -> Mask:
    """Return which sampled cells lie in a large piece of far cells, at least two cells thick."""
    candidates = fence.is_far(values)
    body, unseen = np.zeros(len(values), bool), candidates & fence.is_far(neighbours)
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
        pieces = ndimage.label(fence.is_far(around))[0]
        piece = (pieces == pieces[(radius,) * axes]) & (pieces > 0)
        if piece.any():
            low, high = where[:, piece].min(axis=1)[:, None], where[:, piece].max(axis=1)[:, None]
            slack = 1e-3 * np.abs(where[:, piece] - low).max()
            in_box = ((locations >= low - slack) & (locations <= high + slack)).all(axis=0)
            within = candidates & in_box
            unseen &= ~within
            # Gridding overshoots where a survey ends, so a piece there has more to prove.
            at_edge = np.isnan(around[ndimage.binary_dilation(piece)]).any()
            thick = ndimage.binary_opening(piece, np.ones((1,) * (axes - 2) + (2, 2)))
            if thick.sum() >= (2 * least if at_edge else least):
                body |= within
    return body


def _is_body_in_table(fence: Fence, values: Floats) -> Mask:
    """With no neighbours to go by, far values are a unit if there are enough and they agree."""
    far = fence.is_far(values)
    enough = far.sum() >= max(_FEWEST_IN_GROUP, _BODY_SHARE * len(values))
    return far & bool(enough and np.ptp(np.percentile(values[far], [25, 75])) < fence.width)
