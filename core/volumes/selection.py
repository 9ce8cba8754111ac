"""Which cells of a 3D grid are classified: the rock, within the limits that the user sets."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..arrays import Floats, Mask
from ..errors import InputError, SettingError
from ..feedback import Feedback
from ..formats.driver import Driver
from ..mesh import Mesh
from ..settings import setting
from ..sources.coordinates import Coordinates
from ..sources.raster_layer import Layer
from .ground import DemSettings
from .padding import core_of
from .regridding import in_crs

_RESOLVED_SHARE = 0.01


@dataclass(frozen=True, kw_only=True)
class Selection(DemSettings):
    remove_depth_trend: bool = setting(
        False,
        "Remove the trend with depth",
        "Clusters each property's departure from its median at that depth. Otherwise a property "
        "that rises steadily with depth gives flat layers instead of bodies.",
        advanced=False,
    )
    min_depth: float = setting(
        0.0,
        "Least depth",
        "Cells whose centres are shallower are left out. Depth counts from the DEM, else as the "
        "file gives it, else from the top rock cell of each column. In metres, or feet if the "
        "model is in feet.",
        low=0,
        high=1e7,
    )
    max_depth: float = setting(
        0.0,
        "Greatest depth (0 for no limit)",
        "Cells whose centres are deeper are left out.",
        low=0,
        high=1e7,
    )
    resolved_from: float = setting(
        0.0,
        "Least sensitivity (0 takes 1% of the greatest)",
        "Cells whose sensitivity is lower are left out.",
        low=-1e30,
        high=1e30,
    )
    keep_padding: bool = setting(
        False,
        "Keep padding cells",
        "By default the large cells around and below a mesh's core are left out, as the data do "
        "not constrain them.",
    )
    partial: bool = setting(
        False,
        "Classify cells that lack some layers",
        "They are classified from the properties present.",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if 0 < self.max_depth <= self.min_depth:
            raise SettingError(
                f"The least depth ({self.min_depth:g}) must be less than the greatest "
                f"({self.max_depth:g}). Depths are positive downwards."
            )


@dataclass(frozen=True)
class Bounds:
    """`extent` is (west, south, east, north). An empty CRS means that of the result."""

    dem: Layer | None = None
    sensitivity: Path | None = None
    extent: tuple[float, float, float, float] | None = None
    extent_crs: str = ""


def blank_padding(name: str, values: Floats, mesh: Mesh, feedback: Feedback) -> None:
    core = core_of(mesh)
    if values[core].size == values.size:
        return
    for axis, kept in enumerate(core):
        lines = np.moveaxis(values, axis, 0)
        lines[: kept.start] = lines[kept.stop :] = np.nan
    levels, rows, columns = values[core].shape
    feedback.note(
        f'"{name}": {values.size - values[core].size:,} padding cells are left out, unless "Keep '
        f'padding cells" is on. The core has {columns} × {rows} × {levels} cells.'
    )


def ground_of(
    mesh: Mesh, layers: Sequence[Floats], air: Mask, terrain: Floats | None, feedback: Feedback
) -> Floats:
    """(rows, columns): the level from which depth counts."""
    ground = np.zeros(mesh.shape[1:])
    if mesh.vertical == "elevation":
        ground[:] = np.nan
        for level, top in enumerate(mesh.levels[:-1]):
            if not (unseen := np.isnan(ground)).any():
                break
            rock = np.any([np.isfinite(each[level]) for each in layers], axis=0) & ~air[level]
            ground[unseen & rock] = top
        ground = np.nan_to_num(ground, nan=mesh.levels[0])
    if terrain is None or mesh.vertical == "draped":
        counted = "from the top rock cell" if mesh.vertical == "elevation" else "as in the file"
        feedback.note(f"Depths are counted {counted}.")
        return ground
    feedback.note("Depths are counted from the DEM.")
    return np.where(np.isfinite(terrain), terrain, ground)


def outside_extent(mesh: Mesh, bounds: Bounds, driver: Driver) -> Mask:
    """(rows, columns)."""
    if bounds.extent is None:
        return np.zeros(mesh.shape[1:], bool)
    points = in_crs(mesh.plan(), mesh.crs, bounds.extent_crs, driver)
    west, south, east, north = bounds.extent
    across = (points[0] >= min(west, east)) & (points[0] <= max(west, east))
    if turn := Coordinates(driver).turn(mesh.crs and (bounds.extent_crs or mesh.crs)):
        across = (points[0] - west) % turn <= east - west + turn * (east < west)
    outside = ~across | (points[1] < south) | (points[1] > north)
    if outside.all():
        east, north = points.mean(axis=1)
        raise InputError(
            f"The extent holds no cell of the model, which lies around {east:.7g}, {north:.7g}. "
            "Check the extent and the CRS."
        )
    return outside.reshape(mesh.shape[1:])


def unresolved(name: str, sensitivity: Floats, selection: Selection, feedback: Feedback) -> Mask:
    greatest = float(np.fmax.reduce(sensitivity, axis=None))
    if not selection.resolved_from and not np.fmin.reduce(sensitivity, axis=None) >= 0:
        raise SettingError(
            f'"{name}" has negative values, so it may be a logarithm. Give the least sensitivity '
            f"that counts as resolved; the greatest is {greatest:.4g}."
        )
    least = selection.resolved_from or _RESOLVED_SHARE * greatest or np.inf
    cells = ~(sensitivity >= np.float32(least))
    feedback.note(f'"{name}" is under {least:.4g} in {cells.sum():,} cells, which are left out.')
    return cells
