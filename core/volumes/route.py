"""A section's line on the map, measured along the ground."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Floats
from ..errors import InputError
from ..grid import GEOGRAPHIC
from ..sources.coordinates import Coordinates
from .level_raster import LevelRaster

# A line is straight in its own CRS only, so it is followed in this many short steps.
_STEPS = 20_000
# WGS 84: the equatorial radius in metres, and the eccentricity squared
_RADIUS, _ECCENTRICITY2 = 6_378_137.0, 0.00669437999014


@dataclass(frozen=True)
class Route:
    """(2, n) `points` in the model's CRS, with their `distances` from the start in the model's
    unit. `vertices` are the distances of the drawn vertices, and `reach` those between which the
    line is over the model."""

    points: Floats
    distances: Floats
    vertices: Floats
    reach: tuple[float, float]

    def at(self, distances: Floats) -> Floats:
        """(2, n) eastings and northings."""
        return np.array([np.interp(distances, self.distances, each) for each in self.points])

    def cells_crossed(self, model: LevelRaster) -> float:
        """The length of `reach` in cells of the raster."""
        positions = np.linalg.solve(
            model.grid.matrix[:2, :2], self.at(np.linspace(*self.reach, _STEPS))
        )
        return float(np.hypot(*np.diff(positions)).sum())


def follow(line: ArrayLike, crs: str, model: LevelRaster) -> Route:
    """`line` is (n, 2) of easting and northing in `crs`, or in the model's if that is empty."""
    vertices = _vertices(line)
    drawn = _running(np.hypot(*np.diff(vertices)))
    steps = np.union1d(np.linspace(0, drawn[-1], _STEPS), drawn)
    points = np.array([np.interp(steps, drawn, each) for each in vertices])
    coordinates = Coordinates(model.driver)
    points = model.grid.locate(coordinates.on_grid(points, crs, model.grid))
    if turn := coordinates.turn(model.grid.crs):
        points[0] = np.unwrap(points[0], period=turn)
    over = np.flatnonzero(model.under(points) >= 0)
    distances = _running(_metres(points, model)) / model.unit if len(over) else steps
    if not len(over) or not np.isfinite(distances).all():
        raise InputError(
            f'The line does not cross "{model.layer.name}", or runs far beyond its CRS. Check '
            "where it is drawn, and that both have the right CRS."
        )
    first, last = distances[[max(over[0] - 1, 0), min(over[-1] + 1, len(steps) - 1)]].tolist()
    return Route(points, distances, np.interp(drawn, steps, distances), (first, last))


def _vertices(line: ArrayLike) -> Floats:
    """(2, n), without repeats."""
    wanted = "A section's line needs two or more different points, each an easting and a northing."
    try:
        vertices = np.array(line, float)[:, :2]
    except (TypeError, ValueError, IndexError) as error:
        raise InputError(wanted) from error
    if vertices.shape[1:] != (2,) or not np.isfinite(vertices).all():
        raise InputError(wanted)
    moves = np.diff(vertices, axis=0).any(axis=1)
    if not moves.any():
        raise InputError(wanted)
    return vertices[np.append(True, moves)].T


def _running(lengths: Floats) -> Floats:
    return np.append(0, np.cumsum(lengths))


def _metres(points: Floats, model: LevelRaster) -> Floats:
    """The length of each step between (2, n) points in the model's CRS."""
    grid, driver = model.grid, model.driver
    if not np.ndim(Coordinates(driver).cell_areas(grid)):  # the scale is the same everywhere
        return np.hypot(*np.diff(points)) * (
            driver.crs_unit(grid.crs).size if grid.crs else model.unit
        )
    longitude, latitude = np.radians(driver.transform(points, grid.crs, GEOGRAPHIC))
    middle = (latitude[:-1] + latitude[1:]) / 2
    flattening = 1 - _ECCENTRICITY2 * np.sin(middle) ** 2
    east = np.diff(np.unwrap(longitude)) * np.cos(middle)
    north = np.diff(latitude) * (1 - _ECCENTRICITY2) / flattening
    return _RADIUS / np.sqrt(flattening) * np.hypot(east, north)
