"""Rectangles on a grid, as ((first column, first row), (last column, last row)) of positions."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from ..arrays import Floats
from ..grid import Grid
from .coordinates import Coordinates, short_way

_LATTICE = 41


def bounds(positions: Floats) -> Floats:
    finite = positions[:, np.isfinite(positions).all(axis=0)]
    return np.array([finite.min(axis=1), finite.max(axis=1)]) if finite.size else np.zeros((2, 2))


def whole_cells(box: Floats) -> Floats:
    """The edges of the cells whose centres lie in the box."""
    return np.ceil(box.round(6) - 0.5)


def cell_count(box: Floats) -> int:
    return int(np.diff(whole_cells(box), axis=0).clip(0).prod())


class Boxes:
    """Boxes on `base`. Where its columns repeat round the globe, a box may run over the seam."""

    def __init__(self, base: Grid, coordinates: Coordinates) -> None:
        self._base, self._coordinates = base, coordinates
        self._period = coordinates.columns_per_turn(base)

    def footprint(self, grid: Grid) -> Floats:
        """The box around another grid."""
        base, coordinates = self._base, self._coordinates
        if not self._period:
            return bounds(coordinates.between(grid.lattice(_LATTICE), grid, base))
        points = coordinates.converted(grid.locate(grid.lattice(_LATTICE)), grid.crs, base)
        positions = base.positions_of(points)
        box = bounds(positions)
        if coordinates.differs(grid.crs, base) and box.any():
            box[:, 0] = self._columns_covered(positions.reshape(2, _LATTICE, _LATTICE))
            if self._goes_round(box) and not coordinates.turn(grid.crs):
                box = bounds(np.hstack([box.T, self._poles_in(grid, box[0, 0])]))
        return self.union([self._beside(box, bounds(base.lattice(2)))])

    def union(self, boxes: Iterable[Floats]) -> Floats:
        """The box around them. One that goes round the globe does so once, where `base` does."""
        corners = np.array(list(boxes))
        box = bounds(corners.reshape(-1, 2).T)
        if self._goes_round(box):
            # A grid may hold its first meridian again as its last column.
            own = self._base.width
            width = max(self._period, min(np.ptp(corners[:, :, 0], axis=1).max(), own))
            box[:, 0] = np.array([0, width]) + min((own - self._period) // 2 + 1, 0)
        return box

    def overlap(self, first: Floats, second: Floats) -> Floats:
        """The narrowest box around what both cover, which round a globe may be two pieces."""
        one, other = self.within(first, second), self.within(second, first)
        return other if np.ptp(other[:, 0]) < np.ptp(one[:, 0]) - 1 else one

    def within(self, box: Floats, limit: Floats) -> Floats:
        """The part of `limit` that `box` covers, with any gap where it covers both of its ends."""
        if self._goes_round(limit):
            limit = np.column_stack([box[:, 0], limit[:, 1]])
        elif self._period:
            limit = self._beside(limit, box)
            copies = (box + np.array([turns * self._period, 0]) for turns in (-1, 0, 1))
            parts = [part for copy in copies if cell_count(part := _intersection(copy, limit))]
            if parts:
                return bounds(np.vstack(parts).T)
        return _intersection(box, limit)

    def _goes_round(self, box: Floats) -> bool:
        return bool(self._period and box[1, 0] - box[0, 0] > self._period - 0.5)

    def _beside(self, box: Floats, other: Floats) -> Floats:
        """The box where it is if it meets the other's columns, else at the turn nearest them."""
        if min(box[1, 0], other[1, 0]) - max(box[0, 0], other[0, 0]) > 0.5:
            return box
        turns = np.rint((other - box)[:, 0].mean() / self._period)
        return box + np.array([turns * self._period, 0])

    def _columns_covered(self, lattice: Floats) -> tuple[float, float]:
        """The shortest run of columns that holds every line between neighbours in a lattice."""
        first = np.hstack([lattice[:, :-1].reshape(2, -1), lattice[:, :, :-1].reshape(2, -1)])
        second = np.hstack([lattice[:, 1:].reshape(2, -1), lattice[:, :, 1:].reshape(2, -1)])
        steps = np.nan_to_num(short_way(second - first, self._period)[0])
        starts = np.where(np.isfinite(first[0]), first[0], second[0]) + steps.clip(max=0)
        known = np.isfinite(starts)
        starts, lengths = starts[known], np.abs(steps[known])
        order = np.argsort(starts % self._period)
        wrapped = starts[order] % self._period
        ends = np.maximum.accumulate(wrapped + lengths[order])
        gaps = wrapped - np.maximum(np.append(-np.inf, ends[:-1]), ends[-1] - self._period)
        start = starts[order[gaps.argmax()]]
        return start, start + self._period - max(gaps.max(), 0)

    def _poles_in(self, grid: Grid, column: float) -> Floats:
        """The positions, in that column, of the poles that lie on a projected grid."""
        base, coordinates = self._base, self._coordinates
        if not coordinates.driver.crs_unit(base.crs).angular:
            return np.empty((2, 0))
        poles = np.array([[0, 0], [1, -1]]) * coordinates.turn(base.crs) / 4
        held = grid.holds(coordinates.on_grid(poles, base.crs, grid))
        return np.array([[column, column], base.positions_of(poles)[1]])[:, held]


def _intersection(first: Floats, second: Floats) -> Floats:
    return np.array([np.maximum(first[0], second[0]), np.minimum(first[1], second[1])])
