"""Whole rasters in memory, since a polygon can reach across all of one."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing, contextmanager

import numpy as np

from ...core.arrays import Floats, Integers
from ...core.errors import InputError
from ...core.feedback import Feedback
from ...core.formats.driver import Driver, DriverError
from ...core.grid import TILE
from ...core.sources.class_raster import ClassRaster, require_flat
from ...core.sources.raster_layer import Layer, OpenLayer

MAX_TRACED_CELLS = 100_000_000


@contextmanager
def open_whole(layer: Layer, driver: Driver, feedback: Feedback) -> Iterator[OpenLayer]:
    """Refuses one that is too large or is 3D, before any cell is read."""
    require_flat(layer, driver)
    with closing(OpenLayer(layer, driver, feedback)) as opened:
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


def read_class_map(raster: ClassRaster) -> Integers:
    classes = np.empty(raster.grid.window.shape, np.uint16)
    for place in raster.places():
        classes[place.slices] = raster.read(place)
    return classes


def read_opacity(layer: Layer, driver: Driver) -> Floats | None:
    """Band 2 of one of our class rasters, 0 to 255. `OpenLayer` hides it, as an alpha band."""
    try:
        with closing(driver.open_raster(str(layer.source), layer.open_options)) as reader:
            raster = reader.describe()
            if [band.description for band in raster.bands[1:2]] != ["Opacity"]:
                return None
            opacity = np.empty((1, *raster.grid.window.shape), np.float32)
            for rows in raster.grid.window.split(TILE, raster.grid.width):
                reader.read([2], rows, opacity[:, rows.slices[0]])
    except DriverError as error:
        raise InputError(f'"{layer.name}" cannot be read: {error}') from error
    return opacity[0]
