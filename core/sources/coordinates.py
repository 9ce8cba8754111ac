"""Moving between grids and coordinate systems. A *position* is (column, row) from a grid's corner,
so the centre of the first cell is (0.5, 0.5)."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ..arrays import Floats, Integers
from ..formats.driver import Driver, DriverError
from ..grid import GEOGRAPHIC, TILE, Grid

EARTH_RADIUS = 6_371_000.0
_EQUAL_AREA = "EPSG:6933"
# Each is a list of (n, 2) rings, the outer one first: of column and row, once on a grid.
Polygons = Sequence[Sequence[Floats]]


def by_tile(columns: Floats | Integers, rows: Floats | Integers) -> list[Integers]:
    """The indices of the positions in each tile that holds any, row by row."""
    tiles = rows // TILE * (columns.max(initial=0) + 1) + columns // TILE
    order = np.argsort(tiles, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(tiles[order])) + 1) if len(order) else []


def short_way(steps: Floats, turn: float) -> Floats:
    """(2, n) steps, each taken the shorter way round a globe that is `turn` wide, if not 0."""
    if not turn:
        return steps
    # A step of just half a turn keeps its direction.
    return np.array([steps[0] - turn * np.rint(steps[0] / turn * (1 - 1e-9)), steps[1]])


@lru_cache(maxsize=64)
def _turn(coordinates: Coordinates, crs: str) -> float:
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


@dataclass(frozen=True)
class Coordinates:
    driver: Driver

    def turn(self, crs: str) -> float:
        """The easting after which places repeat: 360 in degrees, and 0 if they never do."""
        return _turn(self, crs) if crs else 0

    def columns_per_turn(self, grid: Grid) -> float:
        """The columns after which places repeat, or 0."""
        return 0 if grid.rotated else self.turn(grid.crs) / grid.cell_size[0]

    def converted(self, points: Floats, crs: str, grid: Grid) -> Floats:
        """(2, n) eastings and northings in `crs`, in the grid's; NaN where there is no answer."""
        if not self.differs(crs, grid):
            return points
        points = self.driver.transform(points, crs, grid.crs)
        return np.where(np.isfinite(points).all(axis=0), points, np.nan)

    def on_grid(self, points: Floats, crs: str, grid: Grid) -> Floats:
        """(2, n) eastings and northings in `crs` as positions, each at the turn of the globe
        nearest the grid; NaN where there is no answer."""
        points = self.converted(points, crs, grid)
        if turn := self.turn(grid.crs):
            middle = grid.locate(grid.middle) * [[1], [0]]
            points = middle + short_way(points - middle, turn)
        return grid.positions_of(points)

    def differs(self, crs: str, grid: Grid) -> bool:
        return bool(crs and grid.crs and crs != grid.crs) and not self.driver.same_crs(
            crs, grid.crs
        )

    def between(self, positions: Floats, source: Grid, target: Grid) -> Floats:
        return self.on_grid(source.locate(positions), source.crs, target)

    def unit_name(self, grid: Grid) -> str:
        if not grid.crs:
            return "map units"
        unit = self.driver.crs_unit(grid.crs)
        return "degrees" if unit.angular else "m" if unit.size == 1 else f"× {unit.size:.4g} m"

    def resolution(self, grid: Grid) -> float:
        """The side of a square as large as a cell: in metres, near enough, if there is a CRS."""
        side = float(np.sqrt(abs(np.linalg.det(grid.matrix))))
        if not grid.crs:
            return side
        unit = self.driver.crs_unit(grid.crs)
        if not unit.angular:
            return side * unit.size
        shrinkage = abs(np.cos(grid.locate(grid.middle)[1, 0] * unit.size))
        return side * unit.size * EARTH_RADIUS * float(np.sqrt(shrinkage))

    def cell_areas(self, grid: Grid) -> Floats | float:
        """In km²: one per row where they vary with latitude, else one for all, NaN if unknown."""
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
