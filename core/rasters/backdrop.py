"""A class raster's backdrop: white or a hillshade under its classified cells."""

from __future__ import annotations

import math
import re
from pathlib import Path

import numpy as np

from ..arrays import Floats, Integers
from ..feedback import Feedback
from ..formats.driver import Driver, RasterLayout
from ..formats.geotiff import CREATION_OPTIONS, create_geotiff
from ..grid import TILE, Grid
from .bands import SHADING
from .layer import OpenLayer

WHITE = 255
# The most cells along a side of the relief, which is held in memory
_RELIEF_SIDE = 1500
# Relief is scaled until nine tenths of its slopes are under this gradient, so that a plain shows
# as well as a range does, in any unit of height or of distance.
_STEEP_GRADIENT = 0.6
# East, north and up, of a sun 45° high in the north-west
_SUN = np.array([-0.5, 0.5, math.sqrt(0.5)])
# The grey of full shadow. Darker ground would make a faded class look like another.
_SHADOW = 130
_DEM_WORDS = frozenset(
    {"dem", "dtm", "dsm", "mdt", "mde", "mnt", "srtm", "elevation", "elev", "topography", "topo"}
)
# Grids that are made from a DEM, and often named after it
_DERIVED_WORDS = frozenset({"slope", "aspect", "hillshade", "curvature", "roughness", "twi", "tpi"})


def is_dem_name(name: str) -> bool:
    """Return whether a layer's name says that it holds the heights of the ground."""
    words = set(re.findall(r"[^\W\d_]+", name.casefold()))
    return bool(words & _DEM_WORDS) and not words & _DERIVED_WORDS


def relief_grid(grid: Grid) -> Grid:
    """Return the grid on which a map's relief is shaded: its own, or coarser if it is large."""
    step = math.ceil(max(grid.height, grid.width) / _RELIEF_SIDE)
    east, a, b, north, c, d = grid.transform
    transform = (east, a * step, b * step, north, c * step, d * step)
    return Grid(math.ceil(grid.height / step), math.ceil(grid.width / step), transform, grid.crs)


def hillshade(heights: Floats, grid: Grid) -> Integers:
    """Return pale greys for (rows, columns) of heights. Missing ones count as flat ground."""
    if min(heights.shape) < 2:
        return np.full(heights.shape, WHITE, np.uint8)
    by_cell = np.array(np.gradient(heights)[::-1])
    slopes = np.tensordot(np.linalg.inv(grid.matrix[:2, :2]).T, by_cell, 1)
    slopes[:, ~np.isfinite(slopes).all(axis=0)] = 0
    steepness = np.hypot(*slopes)
    if steepness.any():
        slopes *= _STEEP_GRADIENT / np.quantile(steepness[steepness > 0], 0.9)
    light = (_SUN[2] - np.tensordot(_SUN[:2], slopes, 1)) / np.hypot(1, np.hypot(*slopes))
    return np.rint(_SHADOW + (WHITE - _SHADOW) * light.clip(0, 1)).astype(np.uint8)


def write_backdrop(
    path: Path, classes: OpenLayer, greys: Integers | None, driver: Driver, feedback: Feedback
) -> None:
    """Write a GeoTIFF on the grid of `classes`, with no data where they have none.

    `greys` lie on its `relief_grid`. Without them, the backdrop is white.
    """
    grid = classes.grid
    step = round(relief_grid(grid).cell_size[0] / grid.cell_size[0])
    layout = RasterLayout(grid, "uint8", (SHADING,), 0, CREATION_OPTIONS)
    with create_geotiff(path, layout, driver, feedback) as writer:
        for window in grid.window.split(TILE, 8 * TILE):
            numbers = np.empty((1, *window.shape), np.float32)
            classes.read([1], window, numbers)
            rows, columns = np.ogrid[window.slices]
            tones = WHITE if greys is None else greys[rows // step, columns // step]
            writer.write(1, window, np.where(numbers[0] > 0, tones, 0).astype(np.uint8))
