"""The statistics of the ground around each cell of a map: each layer's level and its texture."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, asinh

# The statistics of each row, in their order
KINDS = ("level", "texture")
# The most that `width` and `lag` can be, in cells. They set the halo that every block is read with.
WIDEST = 48.0
# A statistic needs values in this share of its neighbourhood, unless the cell has one itself.
_LEAST_COVER = 0.05


@dataclass(frozen=True)
class Neighbourhood:
    """How the ground around a cell is measured.

    Each row of transformed values is held between its `limits`, which are (rows, 2), and becomes a
    score, (value − `centre`) / `spread`. Its *level* is the local mean of asinh(score), which tames
    heavy tails. Its *texture* is the logarithm of `floor` plus the local mean square of the steps
    between scores that are `lag` cells apart.

    The means are weighted by a bell whose standard deviation is `width` cells. `cell` is the side
    of those cells in map units.
    """

    limits: Floats
    centre: Floats
    spread: Floats
    floor: Floats
    width: float
    lag: float
    cell: float

    @property
    def reach(self) -> int:
        """How many cells away a value can come from."""
        return sum(_strides(self.width)) + self._whole_lag

    @property
    def _whole_lag(self) -> int:
        return max(round(self.lag), 1)

    def scores(self, values: Floats, row: int) -> Floats:
        """Return the float32 scores of one row's values."""
        low, high, centre = np.append(self.limits[row], self.centre[row]).astype(values.dtype)
        scores = (values.clip(low, high) - centre) / float(self.spread[row])
        return scores.astype(np.float32, copy=False)

    def statistics(self, values: Floats) -> Floats:
        """Return each row's level, and then each row's texture.

        `values` is (rows, height, width), NaN where missing. The result lacks `reach` cells on
        every side, and is NaN where a row has too few values nearby.
        """
        return self.with_textures(self.local_means(values))

    def thinned_statistics(self, values: Floats, beside: Sequence[Floats], stride: int) -> Floats:
        """Estimate the `statistics` of every cell of a map that keeps one in `stride` each way.

        Each of `beside` is like `values`, and holds a cell that touched each on the whole map.
        """
        rows, strides = len(values), _strides(self.width / stride)

        def local_mean(*parts: Floats) -> Floats:
            sums, cover = (
                _bell_sum(np.pad(cells.sum(axis=0, dtype=np.float32), sum(strides)), strides)
                for cells in (np.nan_to_num(parts), np.isfinite(parts))
            )
            return sums / np.where(cover > 0, cover, np.nan)

        means = np.empty((2 * rows, *values.shape[1:]), np.float32)
        for row in range(rows):
            scores, *others = (self.scores(cells[row], row) for cells in (values, *beside))
            means[row] = local_mean(asinh(scores))
            means[rows + row] = local_mean(*(np.square(self.lag * (s - scores)) for s in others))
        return self.with_textures(means)

    def with_textures(self, means: Floats) -> Floats:
        """Turn `local_means` into `statistics`, in place."""
        for squares, floor in zip(means[len(self.floor) :], self.floor.tolist(), strict=True):
            squares += floor
            np.log(squares, out=squares)
        return means

    def local_means(self, values: Floats, with_steps: bool = True) -> Floats:
        """Return the levels, and then unless told otherwise the mean squares of the steps."""
        rows, reach, lag = len(values), self.reach, self._whole_lag
        strides = _strides(self.width)
        shape = [side - 2 * reach for side in values.shape[1:]]
        means = np.empty((rows * (1 + with_steps), *shape), np.float32)
        known = None
        for row in range(rows):
            scores = self.scores(values[row], row)
            present = np.isfinite(scores)
            if known is None or not np.array_equal(present, known):
                known = present
                cell_cover, step_cover = _covers(present, lag, strides)
            levels = asinh(scores[lag:-lag, lag:-lag])
            steps = (
                [np.square(step, out=step) for step in _steps(scores, lag)] if with_steps else []
            )
            if not present.all():
                for part in (levels, *steps):
                    part[np.isnan(part)] = 0
            np.divide(_bell_sum(levels, strides), cell_cover, out=means[row])
            if with_steps:
                sums = _bell_sum(_around(steps[0], steps[1], lag), strides)
                np.divide(sums, step_cover, out=means[rows + row])
        if self.lag != lag:
            means[rows:] *= (self.lag / lag) ** 2
        return means


def _strides(width: float) -> list[int]:
    """Return the strides of filters (1, 2, 1) that together make a bell of about this width.

    A filter of stride s has the variance s² / 2. Doubling the stride leaves no cell out.
    """
    strides, left = [1], width**2 - 0.5
    while stride := min(2 * max(strides), round(math.sqrt(2 * max(left, 0)))):
        strides.append(stride)
        if stride < 2 * strides[-2]:
            break
        left -= stride**2 / 2
    return strides


def _bell_sum(cells: Floats, strides: list[int]) -> Floats:
    """Return weighted sums around those cells whose whole bell lies in the array.

    Each sum is made in the same order wherever the array ends, so blocks leave no seams.
    """
    for stride in strides:
        for _ in range(2):
            cells = cells[stride:] + cells[:-stride]
    for stride in strides:
        for _ in range(2):
            cells = cells[:, stride:] + cells[:, :-stride]
    return cells


def _steps(cells: Floats, lag: int) -> tuple[Floats, Floats]:
    """Return the differences down and across, for the cells that are `lag` from every edge."""
    inner = slice(lag, -lag)
    return cells[lag:, inner] - cells[:-lag, inner], cells[inner, lag:] - cells[inner, :-lag]


def _around(down: Floats, across: Floats, lag: int) -> Floats:
    """Return the sum over the four steps that end at each cell."""
    return (down[lag:] + down[:-lag]) + (across[:, lag:] + across[:, :-lag])


def _covers(present: np.ndarray, lag: int, strides: list[int]) -> tuple[Floats | float, ...]:
    """Return the summed weights of the cells, and of the steps, that are present around each
    cell. They are NaN where too few are."""
    whole = 16.0 ** len(strides)
    if present.all():
        return whole, 4 * whole
    steps = _steps(np.where(present, np.float32(0), np.float32(np.nan)), lag)
    down, across = (np.isfinite(step).astype(np.float32) for step in steps)
    cells = _bell_sum(present[lag:-lag, lag:-lag].astype(np.float32), strides)
    pairs = _bell_sum(_around(down, across, lag), strides)
    reach = sum(strides) + lag
    too_few = (cells < _LEAST_COVER * whole) & ~present[reach:-reach, reach:-reach]
    cells[too_few] = np.nan
    pairs[too_few | (pairs == 0)] = np.nan
    return cells, pairs
