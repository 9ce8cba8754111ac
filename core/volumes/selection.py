"""Which cells of a 3D grid are classified: not air or padding, and within the user's limits."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..arrays import Floats, Mask
from ..errors import InputError, SettingError
from ..feedback import Feedback
from ..formats.driver import Driver, Layer
from ..formats.nodata import blank_fills
from ..mesh import Mesh
from ..octree import Octree
from ..rasters.coordinates import Coordinates
from ..settings import setting
from .ground import DemSettings
from .opening import transform_points

# By default, a cell is resolved from this share of the greatest sensitivity.
# See test_a_sensitivity_model_marks_the_resolved_cells.
_RESOLVED_SHARE = 0.01

# Ohm-m. No rock comes near it.
_INSULATOR = 1e10
# Air is given a conductivity or resistivity of ten to one of these powers, or UBC's marks.
_AIR_POWERS = np.array([*range(-20, -5), *range(6, 21)])
_INACTIVE = (-100, -99999)
# Of their common logarithms only the customary ones count, as rocks have small whole values too.
_AIR_MARKS = np.array([*10.0**_AIR_POWERS, *np.log(10) * _AIR_POWERS, -8, 8, 12, 17])
# Air in a model of susceptibility, which is otherwise never negative
_MAGNETIC_AIR = -1.0
# A mesh reaches above most of its ground, so air covers more than this share of its top. At least
# this share of the cells with air's value hang from there. See test_air_is_told_from_rock.
_AIR_COVER = 0.5
_HANGING = 0.9

# Cell widths within this factor are equal.
_EQUAL_WIDTHS = 1.02
# The fewest cells along an axis that make a core.
_LEAST_CORE = 3


@dataclass(frozen=True, kw_only=True)
class SelectionSettings(DemSettings):
    """Which cells of a 3D grid are classified."""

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
    """The inputs that limit which cells are classified.

    `extent` is (west, south, east, north). An empty CRS means that of the result.
    """

    dem: Layer | None = None
    sensitivity: Path | None = None
    extent: tuple[float, float, float, float] | None = None
    extent_crs: str = ""


def blank_air(name: str, values: Floats, feedback: Feedback) -> Mask | None:
    """Set air and fill values to NaN, in place. Return a mask of the air, or None if it has none.

    Air hangs from the top of the model. A value that rock can have too, as −100 kg/m³ or a lower
    bound of 1e-8 SI, is air only if it also covers most of the top.
    """
    air = np.zeros(values.shape, bool)
    insulating = values >= _INSULATOR
    if insulating.any() and not insulating.all():
        air = _connected_to_top(insulating, values)
    mark = values[air].max() if air.any() else _air_mark(values)
    if mark is not None and not air.any():
        hits = values == mark
        hanging = _connected_to_top(hits, values)
        if hanging.sum() >= _HANGING * hits.sum() and not hits.all():
            if hanging.any(axis=0).sum() > _AIR_COVER * np.isfinite(values).any(axis=0).sum():
                air = hanging
            elif mark not in _INACTIVE:
                feedback.warn(
                    f'"{name}" is {mark:.6g} over part of its top only, so those cells are taken '
                    "as rock. If they are air, give a DEM."
                )
    values[air] = np.nan
    if air.any():
        feedback.note(
            f'"{name}" has {air.sum():,} air or inactive cells of {mark:.6g}, taken as missing.'
        )
    for fill, count in blank_fills(name, values, feedback.warn).items():
        feedback.note(f'"{name}" has {count:,} cells of {fill:.10g}. They are taken as missing.')
    return air if air.any() else None


def _air_mark(values: Floats) -> float | None:
    """Return one of the two commonest values at the model's top, if air is given such a value."""
    top = np.take_along_axis(values, np.isfinite(values).argmax(axis=0)[None], axis=0)
    marks, counts = np.unique(top[np.isfinite(top)], return_counts=True)
    extremes = [f.reduce(values, axis=None) for f in (np.fmin, np.fmax)]
    for mark in marks[np.argsort(-counts, kind="stable")[:2]].tolist():
        if mark in _INACTIVE:
            return float(mark)
        # Among other negative values, −1 is a bound on a density contrast, or a logarithm.
        if mark == _MAGNETIC_AIR and (values[values < 0] == mark).all():
            return float(mark)
        if mark in extremes and np.isclose(mark, _AIR_MARKS, rtol=1e-5, atol=0).any():
            return float(mark)
    return None


def _connected_to_top(hits: Mask, values: Floats) -> Mask:
    """The hits that have nothing above them but more hits, or no data."""
    connected, open_above = np.zeros_like(hits), np.ones(hits.shape[1:], bool)
    for level, level_hits, level_connected in zip(values, hits, connected, strict=True):
        open_above &= level_hits | np.isnan(level)
        if not open_above.any():
            break
        level_connected[:] = level_hits & open_above
    return connected


def blank_padding(name: str, values: Floats, mesh: Mesh, feedback: Feedback) -> None:
    """Set a property's padding cells to NaN, in place."""
    core = mesh_core(mesh)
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


def blank_octree_padding(
    name: str, values: Floats, cells: Floats, octree: Octree, feedback: Feedback
) -> None:
    """Set a property's padding to NaN, in place: in its `cells`, and its `values` on the mesh."""
    if count := np.count_nonzero(octree.padding):
        cells[octree.padding] = values[octree.spread(octree.padding)] = np.nan
        feedback.note(
            f'"{name}": {count:,} padding cells around and below the fine cells of the octree are '
            'left out, unless "Keep padding cells" is on.'
        )


def mesh_core(mesh: Mesh) -> tuple[slice, slice, slice]:
    """Return the levels, rows and columns that are not padding. Uneven cells alone are not."""
    levels, *across = mesh.widths
    cores = [_axis_core(widths) for widths in across]
    even = [widths.max() <= _EQUAL_WIDTHS * widths.min() for widths in across]
    if not any(cores) or not all(core or flat for core, flat in zip(cores, even, strict=True)):
        cores = [None, None]
    rows, columns = (core or slice(0, len(w)) for core, w in zip(cores, across, strict=True))
    side = max(widths[core].min() for core, widths in zip((rows, columns), across, strict=True))
    return _core_levels(levels, float(side) if any(cores) else 0), rows, columns


def _axis_core(widths: Floats) -> slice | None:
    """The even middle of an axis whose cells grow to at least twice its size at both ends."""
    first, last = _count_growing(widths[::-1]), _count_growing(widths)
    middle = widths[first : len(widths) - last]
    if not (first and last) or len(middle) < _LEAST_CORE:
        return None
    usual = np.median(middle)
    if (np.abs(middle / usual - 1) < _EQUAL_WIDTHS - 1).mean() < 0.6:
        return None
    return slice(first, len(widths) - last) if min(widths[[0, -1]]) >= 2 * usual else None


def _count_growing(widths: Floats) -> int:
    """How many cells at the end lead up to it from the finest, never shrinking on the way."""
    start = len(widths) - 1
    while start and widths[start - 1] <= _EQUAL_WIDTHS * widths[start]:
        start -= 1
    run = widths[start:]
    # The finest may be a local refinement, so the core is the longest stretch of equal cells.
    stretch = np.cumsum(np.append(0, run[1:] > _EQUAL_WIDTHS * run[:-1]))
    return int((stretch > np.bincount(stretch).argmax()).sum())


def _core_levels(widths: Floats, side: float) -> slice:
    """Levels thicken with depth in many models. They are padding after an even core, or else once
    they are over twice as thick as the core's cells are wide (`side`; 0 without side padding)."""
    top, bottom = _count_growing(widths[::-1]), _count_growing(widths)
    usual = widths[len(widths) - bottom - 1]
    even = (np.abs(widths / usual - 1) < _EQUAL_WIDTHS - 1).sum()
    if even >= max(_LEAST_CORE, len(widths) * (0.34 if side else 0.5)):
        # Levels that are no thicker than the core's cells are wide resolve as well as those do.
        least = max(2 * usual, _EQUAL_WIDTHS * side) if side else 8 * usual
        top = top * (widths[0] >= least and top + bottom < len(widths))
        return slice(int(top), int(len(widths) - bottom * (widths[-1] >= least)))
    fine = np.flatnonzero(widths <= 2 * side)
    return slice(int(fine[0]), int(fine[-1]) + 1) if len(fine) else slice(0, len(widths))


def find_ground(
    mesh: Mesh, layers: Sequence[Floats], air: Mask, terrain: Floats | None, feedback: Feedback
) -> Floats:
    """Return (rows, columns) of the elevation from which depth counts."""
    ground = np.zeros(mesh.shape[1:])
    if mesh.vertical == "elevation":
        ground[:] = np.nan
        for level, top in enumerate(mesh.levels[:-1]):
            if not (unseen := np.isnan(ground)).any():
                break
            rock = np.any([np.isfinite(values[level]) for values in layers], axis=0) & ~air[level]
            ground[unseen & rock] = top
        ground = np.nan_to_num(ground, nan=mesh.levels[0])
    if terrain is None or mesh.vertical == "draped":
        counted = "from the top rock cell" if mesh.vertical == "elevation" else "as in the file"
        feedback.note(f"Depths are counted {counted}.")
        return ground
    feedback.note("Depths are counted from the DEM.")
    return np.where(np.isfinite(terrain), terrain, ground)


def outside_extent(mesh: Mesh, bounds: Bounds, driver: Driver) -> Mask:
    """Return a (rows, columns) mask of the columns whose centres lie outside the extent."""
    if bounds.extent is None:
        return np.zeros(mesh.shape[1:], bool)
    points = transform_points(mesh.plan(), mesh.crs, bounds.extent_crs, driver)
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


def unresolved_cells(
    name: str, sensitivity: Floats, selection: SelectionSettings, feedback: Feedback
) -> Mask:
    """Return a mask of the cells whose sensitivity is too low or missing."""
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
