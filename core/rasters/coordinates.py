"""Moving points and rectangles between grids and coordinate systems.

A *position* is (column, row) from a grid's corner, so the centre of the first cell is (0.5, 0.5). A
*box* is a (2, 2) array of the least and the greatest position. A *turn* is the easting after which
places repeat round the globe, such as 360°.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ..arrays import Floats, Integers
from ..formats.driver import Driver, DriverError
from ..grid import GEOGRAPHIC, NO_UNIT, TILE, Grid
from ..lengths import EARTH_RADIUS

_EQUAL_AREA = "EPSG:6933"
# Each is a list of (n, 2) rings, the outer one first: of column and row, once on a grid.
Polygons = Sequence[Sequence[Floats]]

# The points along each side of a grid that are transformed to find its footprint.
_LATTICE = 41


def group_by_tile(columns: Floats | Integers, rows: Floats | Integers) -> list[Integers]:
    """Return the indices of the positions in each tile that holds any, row by row."""
    tiles = rows // TILE * (columns.max(initial=0) + 1) + columns // TILE
    order = np.argsort(tiles, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(tiles[order])) + 1) if len(order) else []


def short_way(steps: Floats, turn: float) -> Floats:
    """Return (2, n) steps, each the shorter way round a globe that is `turn` wide, if not 0."""
    if not turn:
        return steps
    # A step of just half a turn keeps its direction.
    return np.array([steps[0] - turn * np.rint(steps[0] / turn * (1 - 1e-9)), steps[1]])


@dataclass(frozen=True)
class Coordinates:
    """Conversions between coordinate systems, and the sizes of cells, through a driver."""

    driver: Driver

    def turn(self, crs: str) -> float:
        """Return the easting after which places repeat: 360 in degrees, and 0 if they never do."""
        return _measure_turn(self, crs) if crs else 0

    def columns_per_turn(self, grid: Grid) -> float:
        """Return the number of columns after which places repeat, or 0 if they never do."""
        return 0 if grid.rotated else self.turn(grid.crs) / grid.cell_size[0]

    def reproject(self, points: Floats, crs: str, grid: Grid) -> Floats:
        """Convert (2, n) eastings and northings from `crs` to the grid's CRS; NaN if impossible."""
        if not self.differs(crs, grid):
            return points
        points = self.driver.transform(points, crs, grid.crs)
        return np.where(np.isfinite(points).all(axis=0), points, np.nan)

    def on_grid(self, points: Floats, crs: str, grid: Grid) -> Floats:
        """Convert (2, n) eastings and northings in `crs` to positions on the grid.

        Each is taken at the turn of the globe nearest the grid, and is NaN if it cannot be
        converted.
        """
        points = self.reproject(points, crs, grid)
        if turn := self.turn(grid.crs):
            middle = grid.locate(grid.middle) * [[1], [0]]
            points = middle + short_way(points - middle, turn)
        return grid.to_positions(points)

    def differs(self, crs: str, grid: Grid) -> bool:
        """Return whether `crs` and the grid's CRS are both known, and are not the same."""
        return bool(crs and grid.crs and crs != grid.crs) and not self.driver.same_crs(
            crs, grid.crs
        )

    def between(self, positions: Floats, source: Grid, target: Grid) -> Floats:
        """Convert (2, n) positions on `source` to positions on `target`."""
        return self.on_grid(source.locate(positions), source.crs, target)

    def unit_name(self, grid: Grid) -> str:
        """Return the unit of the grid's coordinates as messages name it, such as "m"."""
        if not grid.crs:
            return NO_UNIT
        unit = self.driver.crs_unit(grid.crs)
        return "degrees" if unit.angular else "m" if unit.size == 1 else f"× {unit.size:.4g} m"

    def resolution(self, grid: Grid) -> float:
        """Return the side of a square as large as a cell: roughly in metres, if there is a CRS."""
        side = float(np.sqrt(abs(np.linalg.det(grid.matrix))))
        if not grid.crs:
            return side
        unit = self.driver.crs_unit(grid.crs)
        if not unit.angular:
            return side * unit.size
        shrinkage = abs(np.cos(grid.locate(grid.middle)[1, 0] * unit.size))
        return side * unit.size * EARTH_RADIUS * float(np.sqrt(shrinkage))

    def cell_areas(self, grid: Grid) -> Floats | float:
        """Return cell areas in km²: one per row if they vary with latitude, else one, or NaN."""
        if not grid.crs:
            return np.nan
        mercator = "mercator" in grid.crs.lower() and "transverse" not in grid.crs.lower()
        if not (mercator or self.driver.crs_unit(grid.crs).angular):
            return (self.resolution(grid) / 1000) ** 2
        rows = np.arange(grid.height + 1.0)
        left, right = (
            self.driver.transform(
                grid.locate(np.array([np.full_like(rows, column), rows])), grid.crs, _EQUAL_AREA
            )
            for column in (grid.width / 2 + 0.25, grid.width / 2 + 0.26)
        )
        with np.errstate(invalid="ignore"):  # rows past a pole
            across, down = 100 * (right - left)[:, :-1], np.diff(left)
            areas = np.abs(across[0] * down[1] - across[1] * down[0]) / 1e6
        return np.where(np.isfinite(areas), areas, 0)


@lru_cache(maxsize=64)
def _measure_turn(coordinates: Coordinates, crs: str) -> float:
    driver = coordinates.driver
    unit = driver.crs_unit(crs)
    if unit.angular:
        return round(2 * np.pi / unit.size, 6)
    # A cylindrical projection, such as Mercator's, spaces meridians alike at every latitude.
    points = np.array(np.meshgrid([-135.0, -45, 45, 135], [0.0, 40])).reshape(2, -1)
    try:
        eastings = driver.transform(points, GEOGRAPHIC, crs)[0].reshape(2, 4)
    except DriverError:  # a local CRS, which has no place on the globe
        return 0
    if not np.isfinite(eastings).all():
        return 0
    quarters = np.diff(np.sort(eastings))
    return 4 * float(quarters.mean()) if np.allclose(quarters, quarters.mean()) else 0


def bounding_box(positions: Floats) -> Floats:
    """Return the box around the finite ones of (2, n) positions, or zeros if there are none."""
    finite = positions[:, np.isfinite(positions).all(axis=0)]
    return np.array([finite.min(axis=1), finite.max(axis=1)]) if finite.size else np.zeros((2, 2))


def whole_cells(box: Floats) -> Floats:
    """Return the edges of the cells whose centres lie in the box."""
    return np.ceil(box.round(6) - 0.5)


def cell_count(box: Floats) -> int:
    """Return the number of cells whose centres lie in the box."""
    return int(np.diff(whole_cells(box), axis=0).clip(0).prod())


class Boxes:
    """Boxes on `base`. Where its columns repeat round the globe, a box may run over the seam."""

    def __init__(self, base: Grid, coordinates: Coordinates) -> None:
        self._base, self._coordinates = base, coordinates
        self._period = coordinates.columns_per_turn(base)

    def footprint(self, grid: Grid) -> Floats:
        """Return the box around another grid."""
        base, coordinates = self._base, self._coordinates
        if not self._period:
            return bounding_box(coordinates.between(grid.lattice(_LATTICE), grid, base))
        points = coordinates.reproject(grid.locate(grid.lattice(_LATTICE)), grid.crs, base)
        positions = base.to_positions(points)
        box = bounding_box(positions)
        if coordinates.differs(grid.crs, base) and box.any():
            box[:, 0] = self._columns_covered(positions.reshape(2, _LATTICE, _LATTICE))
            if self._goes_round(box) and not coordinates.turn(grid.crs):
                box = bounding_box(np.hstack([box.T, self._poles_in(grid, box[0, 0])]))
        return self.union([self._shift_towards(box, bounding_box(base.lattice(2)))])

    def union(self, boxes: Iterable[Floats]) -> Floats:
        """Return the box around all boxes. It circles the globe at most once, where `base` does."""
        corners = np.array(list(boxes))
        box = bounding_box(corners.reshape(-1, 2).T)
        if self._goes_round(box):
            # A grid may hold its first meridian again as its last column.
            base_width = self._base.width
            width = max(self._period, min(np.ptp(corners[:, :, 0], axis=1).max(), base_width))
            box[:, 0] = np.array([0, width]) + min((base_width - self._period) // 2 + 1, 0)
        return box

    def overlap(self, first: Floats, second: Floats) -> Floats:
        """Return the narrowest box around what both cover, which on a globe may be two pieces."""
        one, other = self.within(first, second), self.within(second, first)
        return other if np.ptp(other[:, 0]) < np.ptp(one[:, 0]) - 1 else one

    def within(self, box: Floats, limit: Floats) -> Floats:
        """Return the part of `limit` that `box` covers, with any gap between two pieces."""
        if self._goes_round(limit):
            limit = np.column_stack([box[:, 0], limit[:, 1]])
        elif self._period:
            limit = self._shift_towards(limit, box)
            copies = (box + np.array([turns * self._period, 0]) for turns in (-1, 0, 1))
            parts = [part for copy in copies if cell_count(part := _intersection(copy, limit))]
            if parts:
                return bounding_box(np.vstack(parts).T)
        return _intersection(box, limit)

    def _goes_round(self, box: Floats) -> bool:
        return bool(self._period and box[1, 0] - box[0, 0] > self._period - 0.5)

    def _shift_towards(self, box: Floats, other: Floats) -> Floats:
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
        return np.array([[column, column], base.to_positions(poles)[1]])[:, held]


def _intersection(first: Floats, second: Floats) -> Floats:
    return np.array([np.maximum(first[0], second[0]), np.minimum(first[1], second[1])])
