"""Chosen points and polygons, and the cells that they pick from a stack."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np

from ..arrays import Floats, Integers
from ..errors import InputError
from ..feedback import Feedback
from ..formats.driver import Driver, DriverError
from ..formats.geojson import MALFORMED, points_and_polygons
from ..grid import TILE, Window
from ..sources.coordinates import Coordinates, Polygons, by_tile
from ..sources.outlines import polygons_on_grid
from ..sources.raster_stack import RasterStack
from .burning import placed

_POLYGON_CELLS = 2000


@dataclass(frozen=True)
class Targets:
    """`points` is (n, 2) of easting and northing; each polygon is a list of (n, 2) rings, the
    outer one first. An empty CRS means that of the result."""

    points: Floats
    polygons: Sequence[Sequence[Floats]] = ()
    crs: str = ""


@dataclass(frozen=True)
class Picked:
    """One target's complete cells: (layers, cells) of values, and (2, cells) of locations."""

    values: Floats
    locations: Floats


def targets_in(shapes: Any, crs: str = "") -> Targets:
    """From GeoJSON-like points and polygons, (easting, northing) pairs, or a list of either."""
    try:
        points, polygons = points_and_polygons(shapes)
    except MALFORMED as error:
        raise InputError("The targets must be points or polygons. Buffer any lines.") from error
    if not len(points) and not polygons:
        raise InputError("There are no targets. Give at least one point or polygon.")
    return Targets(points, polygons, crs)


def pick_cells(
    targets: Targets, stack: RasterStack, driver: Driver, feedback: Feedback
) -> list[Picked]:
    """The cells of each target that has any with every layer."""
    coordinates, points = Coordinates(driver), targets.points
    try:
        if len(points):
            points = coordinates.on_grid(points.T, targets.crs, stack.grid).T
        polygons, sources = polygons_on_grid(targets.polygons, targets.crs, stack.grid, coordinates)
    except DriverError as error:
        raise InputError(
            "The targets cannot be converted to the layers' CRS. Check the CRS of both."
        ) from error
    picked = _under_points(points, stack, feedback)
    for _, group in groupby(range(len(polygons)), sources.item):
        picked.append(_within([polygons[index] for index in group], stack, driver, feedback))
    picked = [each for each in picked if each.values.size]
    count = len(points) + len(targets.polygons)
    if not picked:
        raise InputError(
            f"No target lies on a cell that has every layer. The map covers {stack.grid}. "
            "Check the targets' CRS, and any extent or mask."
        )
    if len(picked) < count:
        feedback.warn(
            f"{count - len(picked):,} of the {count:,} targets lie outside the data, or where a "
            "layer is missing. They are left out."
        )
    return picked


def _under_points(positions: Floats, stack: RasterStack, feedback: Feedback) -> list[Picked]:
    grid = stack.grid
    inside = ((positions >= 0) & (positions < [grid.width, grid.height])).all(axis=1)
    column, row = positions[inside].astype(int).T
    picked = []
    for own in by_tile(column, row):
        feedback.check()
        place = Window.around(column[own], row[own])
        found = _read(stack, place, place.indices(column[own], row[own]))
        pairs = zip(found.values.T, found.locations.T, strict=True)
        picked += [Picked(values[:, None], location[:, None]) for values, location in pairs]
    return picked


def _within(copies: Polygons, stack: RasterStack, driver: Driver, feedback: Feedback) -> Picked:
    """An even sample of a polygon's cells, from its copies on either side of a seam. One that
    holds no cell's centre counts as a point."""
    parts = [Picked(np.empty((len(stack.names), 0), stack.dtype), np.empty((2, 0)))]
    if not placed(copies).all():
        return parts[0]
    outlines = np.array([rings[0] for rings in copies])
    box = Window.around(*np.vstack(list(outlines)).T).clipped(stack.grid.height, stack.grid.width)
    tiles = list(box.split(TILE, TILE)) if outlines.shape[1] > 3 else []

    def cells_of(tile: Window) -> Integers:
        feedback.check()
        return np.flatnonzero(driver.rasterize(copies, tile))

    total = sum(len(cells_of(tile)) for tile in tiles)
    if not total:
        return [*_under_points(outlines.mean(axis=1), stack, feedback), *parts][0]
    rng = np.random.default_rng(0)
    for tile in tiles:
        cells = cells_of(tile)
        if len(cells := cells[rng.random(len(cells)) < _POLYGON_CELLS / total]):
            parts.append(_read(stack, tile, cells))
    return Picked(np.hstack([p.values for p in parts]), np.hstack([p.locations for p in parts]))


def _read(stack: RasterStack, tile: Window, cells: Integers) -> Picked:
    values = stack.read_cells(tile, cells)
    complete = np.isfinite(values).all(axis=0)
    return Picked(values[:, complete], stack.grid.centres(tile, cells[complete]))
