"""A map of a 3D model at an elevation, or at a depth below the ground."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..arrays import Floats
from ..errors import InputError
from ..feedback import Feedback
from ..formats.delivery import deliver
from ..formats.driver import Driver
from ..mesh import cell_at
from ..settings import setting
from ..sources.raster_layer import Layer
from ..style.legend import Legend
from .cut import Cut
from .ground import DemSettings, ground_map, input_files
from .level_bands import unit_name
from .level_raster import Faded, LevelRaster, open_levels


@dataclass(frozen=True, kw_only=True)
class SliceSettings(DemSettings):
    measure: str = setting(
        "depth",
        "Slice by",
        "A depth follows the ground: the DEM if one is given, or else the top of the model's rock. "
        "An elevation is level.",
        choices={"depth": "Depth below the ground", "elevation": "Elevation"},
        advanced=False,
    )
    at: float = setting(
        0.0,
        "Depth or elevation",
        "In the model's vertical unit, which its band names give. Depth is positive downward. "
        "Elevation is negative below sea level.",
        low=-1e7,
        high=1e7,
        advanced=False,
    )


def slice_model(
    levels: Layer,
    output: Path,
    settings: SliceSettings,
    dem: Layer | None,
    driver: Driver,
    feedback: Feedback,
) -> Legend:
    """Write the map as a styled class raster on the grid of the raster of `levels`."""
    with (
        driver.session(),
        open_levels(levels, driver, feedback) as model,
        deliver([output], [], input_files(model, dem)) as drafts,
    ):
        surface = _at_depth if settings.measure == "depth" else _at_elevation
        classes, opacity = _cut_at(model, surface(model, settings, dem, feedback))
        place = f"at {settings.measure} {settings.at:.10g} {unit_name(model.unit)}"
        if not classes.any():
            raise InputError(
                f'"{model.layer.name}" has no rock {place}. Its levels span {model.bands.span}.'
                + " Depth is positive downward." * (settings.measure == "depth" and settings.at < 0)
            )
        legend = Cut(model.grid, classes, opacity, place).write(drafts[output], model)
        feedback.advance(1)
    for line in (f"Classes {place}:", *legend.summary()):
        feedback.note(line)
    return legend


def _cut_at(model: LevelRaster, elevations: Floats) -> Faded:
    """`elevations` is a map, or one value for all of it."""
    if not elevations.ndim and (level := int(cell_at(model.levels, elevations))) >= 0:
        return model.read(level)
    columns = np.arange(model.grid.height * model.grid.width).reshape(model.grid.window.shape)
    return model.in_columns(columns, elevations)


def _at_depth(
    model: LevelRaster, settings: SliceSettings, dem: Layer | None, feedback: Feedback
) -> Floats:
    """Where each column is cut, on the model's vertical axis."""
    if model.draped:
        if dem is not None:
            feedback.note("The model's levels are depths already, so the DEM is not needed.")
        return np.array(-settings.at)
    tops = model.top_elevations()
    if dem is None:
        feedback.note("With no DEM, depth is measured from the top rock cell of each column.")
        return tops - settings.at
    elevations = ground_map(model, dem, settings, feedback) - settings.at
    # The mesh follows the ground in steps, so just below the ground there may still be a cell of
    # air. That would riddle a shallow map with holes.
    above = np.maximum(cell_at(model.levels, tops) - 1, 0)
    in_step = (elevations > tops) & (elevations < tops - np.diff(model.levels)[above])
    return np.where(in_step & (settings.at >= 0), tops, elevations)


def _at_elevation(
    model: LevelRaster, settings: SliceSettings, dem: Layer | None, feedback: Feedback
) -> Floats:
    if dem is None:
        if model.draped:
            raise InputError(
                f'The levels of "{model.layer.name}" are depths below the ground. Give a DEM to '
                "slice it at an elevation, or slice it by depth."
            )
        return np.array(settings.at)
    ground = ground_map(model, dem, settings, feedback)
    if model.draped:
        return settings.at - ground
    return np.where(settings.at > ground, np.nan, settings.at)
