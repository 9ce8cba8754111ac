"""Whole rasters in memory, since a polygon can reach across all of one."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing, contextmanager

import numpy as np

from ...core.arrays import Floats, Integers
from ...core.errors import InputError
from ...core.feedback import Feedback
from ...core.formats.driver import Driver, Layer
from ...core.formats.geotiff import OPACITY
from ...core.grid import TILE
from ...core.interpret.class_raster import ClassRaster, require_flat
from ...core.rasters.layer import OpenLayer

MAX_TRACED_CELLS = 100_000_000


@contextmanager
def open_whole(layer: Layer, driver: Driver, feedback: Feedback) -> Iterator[OpenLayer]:
    """Refuses one that is too large or is 3D, before any cell is read."""
    with closing(OpenLayer(layer, driver, feedback)) as opened:
        require_flat(opened)
        cells = opened.grid.height * opened.grid.width
        if cells > MAX_TRACED_CELLS:
            raise InputError(
                f'"{opened.name}" has {cells:,} cells, and at most {MAX_TRACED_CELLS:,} can be '
                "turned into polygons. Clip it, or cluster with larger cells."
            )
        yield opened


def read_values(layer: OpenLayer) -> Floats:
    """The first band, with NaN for no data."""
    values = np.empty((1, *layer.grid.window.shape), layer.dtype)
    for rows in layer.grid.window.split(TILE, layer.grid.width):
        layer.read([min(layer.bands)], rows, values[:, rows.slices[0]])
    return values[0]


def read_class_map(layer: OpenLayer) -> Integers:
    raster = ClassRaster(layer, (), ())
    classes = np.empty(raster.grid.window.shape, np.uint16)
    for place in raster.places():
        classes[place.slices] = raster.read(place)
    return classes


def read_opacity(layer: OpenLayer) -> Floats | None:
    """Band 2 of one of our class rasters, 0 to 255."""
    if layer.second_band is None or layer.second_band.description != OPACITY:
        return None
    opacity = np.empty(layer.grid.window.shape, np.float32)
    for rows in layer.grid.window.split(TILE, layer.grid.width):
        opacity[rows.slices] = layer.read_opacity(rows)
    return opacity
