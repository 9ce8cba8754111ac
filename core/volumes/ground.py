"""The ground above a 3D model, from a DEM."""

from __future__ import annotations

from contextlib import closing
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats
from ..errors import InputError
from ..feedback import SILENT, Feedback
from ..formats.driver import Driver, Layer
from ..grid import Window
from ..lengths import UNITS, length_unit_name
from ..rasters.coordinates import Coordinates, group_by_tile
from ..rasters.layer import OpenLayer
from ..rasters.resampling import box_margin, resample
from ..settings import Settings, setting
from .levels import LevelRaster

_BILINEAR = (1, 1)


@dataclass(frozen=True, kw_only=True)
class DemSettings(Settings):
    """How a DEM's heights are read."""

    dem_unit: str = setting(
        "auto",
        "Unit of the DEM's heights",
        "By default that of the DEM's CRS: metres if that is in degrees, and the model's unit if "
        "the DEM has no CRS.",
        choices={"auto": "As its CRS", "m": "Metres", "ft": "Feet"},
    )


def ground_heights(
    model: LevelRaster, dem: Layer, settings: DemSettings, points: Floats, feedback: Feedback
) -> Floats:
    """Return the ground's heights at (2, n) points in the model's CRS; NaN where there is none."""
    return dem_heights(model.unit, dem, settings, points, model.grid.crs, model.driver, feedback)


def dem_heights(
    unit: float,
    dem: Layer,
    settings: DemSettings,
    points: Floats,
    crs: str,
    driver: Driver,
    feedback: Feedback,
) -> Floats:
    """Return the DEM's heights at (2, n) points in `crs`, in units of `unit` metres."""
    dem_unit = UNITS.get(settings.dem_unit) or _unit_of_crs(dem, driver) or unit
    if not dem_unit == unit == 1:
        feedback.note(
            f"The DEM's heights are read as {length_unit_name(dem_unit)}; "
            f"the model is in {length_unit_name(unit)}."
        )
    return sample_dem(dem, points, crs, driver, feedback) * (dem_unit / unit)


def ground_map(model: LevelRaster, dem: Layer, settings: DemSettings, feedback: Feedback) -> Floats:
    """Return (height, width) of the ground over each column that holds rock, and NaN elsewhere."""
    grid = model.grid
    rock = np.flatnonzero(model.top()[0])
    ground = np.full(grid.window.shape, np.nan)
    heights = ground_heights(model, dem, settings, grid.centres(grid.window, rock), feedback)
    ground.flat[rock] = heights
    if missing := np.isnan(heights).mean():
        feedback.warn(f"The DEM has no heights over {100 * missing:.3g}% of the model.")
    return ground


def input_files(model: LevelRaster, dem: Layer | None) -> list[str]:
    """Return the files of the model and any DEM, which no output may replace."""
    if dem is None:
        return list(model.layer.files)
    with closing(OpenLayer(dem, model.driver, SILENT)) as layer:
        return [*model.layer.files, *layer.files]


def _unit_of_crs(dem: Layer, driver: Driver) -> float:
    with closing(OpenLayer(dem, driver, SILENT)) as layer:
        crs = layer.grid.crs
    if not crs:
        return 0
    unit = driver.crs_unit(crs)
    return 1.0 if unit.angular else unit.size


def sample_dem(dem: Layer, points: Floats, crs: str, driver: Driver, feedback: Feedback) -> Floats:
    """Return the DEM interpolated at (2, n) eastings and northings; NaN where it has no value.

    An empty `crs` is the DEM's own. Only the first band's tiles that hold a point are read.
    """
    with closing(OpenLayer(dem, driver, feedback)) as layer:
        grid = layer.grid
        x, y = Coordinates(driver).on_grid(points, crs, grid)
        inside = np.flatnonzero((x >= 0) & (x <= grid.width) & (y >= 0) & (y <= grid.height))
        values = np.full(len(x), np.nan)
        for group in group_by_tile(x[inside], y[inside]):
            members = inside[group]
            values[members] = _interpolate(layer, x[members], y[members])
        if np.isnan(values).all():
            raise InputError(
                f'The DEM "{layer.name}" has no heights over the model. Check that it covers the '
                "same ground, and that both have the right CRS."
            )
    return values


def _interpolate(layer: OpenLayer, x: Floats, y: Floats) -> Floats:
    # A point on the far edge belongs to the last cell.
    x, y = np.minimum(x, layer.grid.width - 1e-6), np.minimum(y, layer.grid.height - 1e-6)
    window = Window.around(x, y, box_margin(_BILINEAR))
    source = np.empty((1, *window.shape))
    layer.read([min(layer.bands)], window, source)
    return resample(source, x - window.column, y - window.row, _BILINEAR, False)[0]
