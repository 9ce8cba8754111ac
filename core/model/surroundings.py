"""What a classifier sees of a cell: its own values, and the ground around it at several widths."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..arrays import Floats, Integers, asinh
from ..cells import Block
from ..features.missing import missing_patterns
from ..features.transforms import Transforms
from .neighbourhood import Neighbourhood


@dataclass(frozen=True)
class Surroundings:
    """The statistics of a cell: each row's own score, its level in `neighbourhood` at each of
    `widths`, in cells, and its texture at the last. A table has no widths. In 3D they are measured
    within each level of cells.
    """

    neighbourhood: Neighbourhood
    widths: tuple[float, ...]

    @property
    def rings(self) -> Integers:
        """For each statistic, how many steps outwards from the cell it is measured."""
        last = len(self.widths)
        return np.repeat([*range(last + 1), *[last] * (last > 0)], len(self.neighbourhood.centre))

    @property
    def reach(self) -> int:
        """How many cells away a value can come from, and at least 1."""
        return max((self._at(width).reach for width in self.widths), default=1)

    def _at(self, width: float) -> Neighbourhood:
        return replace(self.neighbourhood, width=width)

    def alone(self, values: Floats) -> Floats:
        """Return the statistics of (rows, ...) of transformed values, NaN but for their own."""
        statistics = np.full((len(self.rings), *values.shape[1:]), np.nan, np.float32)
        statistics[: len(values)] = self.own_scores(values)
        return statistics

    def own_scores(self, values: Floats) -> Floats:
        """Return the first of the statistics, which need no neighbours."""
        scores = (self.neighbourhood.scores(cells, row) for row, cells in enumerate(values))
        return np.array(list(map(asinh, scores)))

    def around(self, values: Floats) -> Floats:
        """Return the statistics of a block of transformed values, less `reach` on every side."""
        reach = self.reach
        if values.ndim == 4:
            levels = range(reach, values.shape[1] - reach)
            return np.stack([self.around(values[:, level]) for level in levels], axis=1)
        parts = [self.own_scores(trimmed(values, reach))]
        for width in self.widths:
            ground = self._at(width)
            block = trimmed(values, reach - ground.reach)
            is_last = len(parts) == len(self.widths)
            parts.append(ground.statistics(block) if is_last else ground.local_means(block, False))
        return np.concatenate(parts)


def transformed_block(transforms: Transforms, block: Block, floored: Counter[int]) -> Floats:
    """Return a block's (rows, *shape) after the transforms, NaN outside its mask."""
    values = block.values if block.mask.all() else np.where(block.mask, block.values, np.nan)
    values = transforms.apply(values.reshape(len(values), -1), block.locations, floored)
    return transforms.clip_spikes(values).reshape(-1, *block.mask.shape)


def trimmed(values: Floats, margin: int) -> Floats:
    """Return (rows, *shape) without a margin of cells on every side of the shape."""
    inside: tuple[Any, ...] = (..., *(slice(margin, side - margin) for side in values.shape[1:]))
    return values[inside]


def fill_gaps(statistics: Floats, centre: Floats, covariance: Floats) -> tuple[Floats, Floats]:
    """Fill the gaps in (statistics, cells) by their regression on what each cell has.

    Also returns the summed covariance of the errors in the values that were filled in.
    """
    errors = np.zeros_like(covariance)
    partial = np.flatnonzero(np.isnan(statistics.sum(axis=0)))
    if not len(partial):
        return statistics, errors
    filled = statistics.copy()
    for present, members in missing_patterns(statistics[:, partial]):
        cells, absent = partial[members], ~present
        across = covariance[np.ix_(present, absent)]
        slopes = np.linalg.solve(covariance[np.ix_(present, present)], across).T
        part = statistics[:, cells]
        part[absent] = centre[absent, None] + slopes @ (part[present] - centre[present, None])
        filled[:, cells] = part
        unexplained = covariance[np.ix_(absent, absent)] - slopes @ across
        errors[np.ix_(absent, absent)] += len(cells) * unexplained
    return filled, errors
