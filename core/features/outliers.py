"""The rule for spikes: far values that are isolated, and not part of a body or a group."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Mask, quantiles

# The bulk of a layer leaves out this share of the pairs of neighbours at either end,
_OUTSIDE_BULK = 0.005
# but no more than this share of the single cells.
_MOST_SPIKES = 0.02
# Rows of a table that make a body, if their interquartile range is within the bulk's width or this
# share of their distance. See test_a_group_of_like_samples_gets_a_class_however_strong.
_FEWEST_IN_GROUP = 4
_GROUP_SCATTER = 0.2
# Outliers that raise the variance by less than this can neither flatten a layer nor win a class.
_HARMLESS = 1.02
# In widths of the bulk: no tail of the ordinary values reaches further.
_LONGEST_TAIL = 100
# The least share of all cells that a body covers. See
# test_a_pipe_of_a_thousandth_of_the_cells_gets_its_own_class.
_BODY_SHARE = 0.0005
# In 3D this many cells are a body, however large the model. See test_small_bodies.py.
_BODY_VOXELS = 200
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
        """Return which values lie beyond the fence."""
        return self.excess(values) > self.distance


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
    tail &= excess < _LONGEST_TAIL * fence.width
    return tail & bool(leading_up.sum() >= tail.sum() / 2)


def is_body(
    fence: Fence,
    values: Floats,
    neighbours: Floats,
    locations: Floats,
    population: int,
    patches: Neighbourhoods,
) -> Mask:
    """Return which sampled cells lie in a large or long piece of far cells."""
    candidates = fence.is_far(values)
    body, unseen = np.zeros(len(values), bool), candidates.copy()
    paired = fence.is_far(neighbours)
    axes = len(locations)
    least = min(_BODY_SHARE * population, _BODY_VOXELS if axes == 3 else math.inf)
    radius = int(2 * least ** (1 / axes)) + 4
    for _ in range(_MOST_PATCHES):
        if not unseen.any():
            break
        from scipy import ndimage

        # A cell whose sampled neighbour is far too is the likelier to lie in a body.
        index = int((unseen & paired if (unseen & paired).any() else unseen).argmax())
        unseen[index] = False
        around, where = patches(index, radius)
        pieces = ndimage.label(fence.is_far(around), np.ones((3,) * axes))[0]
        piece = (pieces == pieces[(radius,) * axes]) & (pieces > 0)
        if piece.any():
            low, high = where[:, piece].min(axis=1)[:, None], where[:, piece].max(axis=1)[:, None]
            slack = 1e-3 * np.abs(where[:, piece] - low).max()
            in_box = ((locations >= low - slack) & (locations <= high + slack)).all(axis=0)
            within = candidates & in_box
            unseen &= ~within
            if np.isnan(around[ndimage.binary_dilation(piece)]).any():
                # Gridding overshoots where a survey ends, so a piece there has more to prove.
                thick = ndimage.binary_opening(piece, np.ones((1,) * (axes - 2) + (2, 2)))
                large = thick.sum() >= 2 * least
            else:
                length = np.ptp(np.nonzero(piece), axis=1).max()
                large = piece.sum() >= least or length == 2 * radius
            if large:
                body |= within
    return body


def _is_body_in_table(fence: Fence, values: Floats) -> Mask:
    """With no neighbours to go by, far values are a unit if there are enough and they agree."""
    far = fence.is_far(values)
    if far.sum() < max(_FEWEST_IN_GROUP, _BODY_SHARE * len(values)):
        return np.zeros_like(far)
    low, middle, high = quantiles(fence.excess(values[far]), [0.25, 0.5, 0.75])
    return far & bool(high - low < max(fence.width, _GROUP_SCATTER * middle))
