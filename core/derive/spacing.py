"""The size of a grid's cells on the ground, in metres."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Floats
from ..feedback import Feedback
from ..grid import GEOGRAPHIC, NO_TRANSFORM, Grid
from ..lengths import EARTH_RADIUS
from ..rasters.coordinates import Coordinates

# Where the width of cells varies with latitude, a filter is run for widths that differ by at most
# this share, and is interpolated between them. See test_a_tall_geographic_grid_is_right_throughout.
_WIDTH_STEP = 0.1
# Widths that differ by less than this share are taken as one.
_SAME_WIDTH = 0.01
# Towards a pole, cells count as no narrower than this share of the widest.
_NARROWEST = 0.05
# With no CRS, cells smaller than this are in degrees if the coordinates allow it.
_LARGEST_DEGREES = 0.1


@dataclass(frozen=True)
class Spacing:
    """The width and the height of each row's cells, in metres.

    `axes` holds the (east, north) unit vectors in which columns and rows count up.
    """

    widths: Floats
    heights: Floats
    axes: Floats

    def blend(self, compute: Callable[[float, float], Floats]) -> Floats:
        """Return the grid `compute(width, height)`, with each row made for its own cell size."""
        sizes = np.log(self.widths)
        if np.ptp(sizes) < _SAME_WIDTH:
            return compute(float(self.widths.mean()), float(self.heights.mean()))
        count = math.ceil(np.ptp(sizes) / _WIDTH_STEP) + 1
        levels, step = np.linspace(sizes.min(), sizes.max(), count, retstep=True)
        order = sizes.argsort()

        def share(level: float) -> Floats:
            grid = compute(math.exp(level), np.interp(level, sizes[order], self.heights[order]))
            return grid * (1 - abs(sizes - level) / step).clip(0)[:, None].astype(grid.dtype)

        return sum(map(share, levels[1:]), share(levels[0]))


def ground_spacing(grid: Grid, coordinates: Coordinates, feedback: Feedback) -> Spacing:
    """Return the spacing of a grid in any CRS, or in none."""
    if grid.transform == NO_TRANSFORM:
        feedback.warn("The layers have no coordinates, so their cells are taken as 1 m wide.")
        return even_spacing(grid, 1, 1)
    if not grid.crs:
        east, north = abs(grid.locate(grid.lattice(2))).max(axis=1)
        degrees = max(grid.cell_size) < _LARGEST_DEGREES and east <= 360 and north <= 90
        feedback.warn(
            f"The layers have no CRS, so their cells of {grid.cell_text} are taken to be in "
            f"{'degrees' if degrees else 'metres'}. If they are not, set the CRS."
        )
        grid = replace(grid, crs=GEOGRAPHIC if degrees else "")

    width, height = grid.cell_size
    areas = coordinates.cell_areas(grid) * 1e6 if grid.crs else width * height
    areas = np.broadcast_to(np.maximum(areas, _NARROWEST * np.max(areas)), grid.height)
    if grid.crs and (unit := coordinates.driver.crs_unit(grid.crs)).angular:
        heights = np.full(grid.height, height * unit.size * EARTH_RADIUS)
    else:
        heights = np.sqrt(areas * height / width)
    return Spacing(areas / heights, heights, (grid.matrix[:2, :2] / grid.cell_size).T)


def even_spacing(grid: Grid, width: float, height: float) -> Spacing:
    """Return the spacing of a grid whose cells have one size, with north at the top."""
    rows = np.ones(grid.height)
    return Spacing(width * rows, height * rows, np.diag([1.0, -1.0]))
