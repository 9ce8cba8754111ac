"""Putting properties from several meshes on one."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..arrays import Floats
from ..errors import InputError
from ..formats.driver import Driver, DriverError
from ..mesh import Mesh, cell_at
from .cell_sizes import footprints
from .opening import Property

# Such a mesh is not finer in any way that matters.
_AS_FINE = 1.25


def finest(properties: Sequence[Property], driver: Driver) -> Property:
    """The first of the properties whose usual cell is about the smallest.

    Cells in degrees are compared at the surface: a mesh is no finer for reaching deeper.
    """
    sizes = [
        np.median(footprints(each.mesh, driver)) * np.median(each.mesh.widths[0]) * each.mesh.unit
        for each in properties
    ]
    return properties[int(np.argmax(np.array(sizes) <= _AS_FINE * min(sizes)))]


def in_crs(points: Floats, own: str, wanted: str, driver: Driver) -> Floats:
    """(2, n) eastings and northings in another CRS. Where either is unknown, they are the same."""
    if not (own and wanted) or own == wanted:
        return points
    try:
        return np.nan_to_num(driver.transform(points, own, wanted), posinf=1e30, neginf=1e30)
    except DriverError as error:
        raise InputError(f"The coordinate systems cannot be converted: {error}") from error


def same_cells(first: Mesh, second: Mesh, driver: Driver) -> bool:
    crs = first.crs, second.crs
    return first is second or (first.coincides(second) and (not all(crs) or driver.same_crs(*crs)))


def regridded(each: Property, target: Mesh, terrain: Floats | None, driver: Driver) -> Floats:
    """The value of the cell in which each target cell's centre lies.

    An inversion's cells are uniform blocks, and interpolating between them would invent rocks
    along every contact. `terrain` is the ground's elevation over each of the target's columns.
    """
    own = each.mesh
    points = in_crs(target.plan(), target.crs, own.crs, driver)
    if own.crs and (unit := driver.crs_unit(own.crs)).angular:
        # Longitudes may run from −180 or from 0.
        west = own.to_map(np.array([own.columns[:1], own.rows[:1]]))[0]
        points = np.array([west + (points[0] - west) % round(2 * np.pi / unit.size, 6), points[1]])
    columns = own.under(points)
    lift: Floats = np.zeros(1)
    if drape := (target.vertical == "draped") - (own.vertical == "draped"):
        if terrain is None:
            raise InputError(
                f'"{each.name}" and the other properties differ in that one is given by depth '
                "below the ground and another by elevation. Give a DEM, so that they can be joined."
            )
        lift = drape * terrain.ravel()
    values, stored = np.empty(target.shape, np.float32), each.values.reshape(own.shape[0], -1)
    overlaps = False
    for level, middle in zip(values, target.centres[0], strict=True):
        levels = cell_at(own.levels * own.unit, (middle + lift) * target.unit)
        inside = (levels >= 0) & (columns >= 0)
        level.flat = np.where(inside, stored[levels, columns], np.nan)
        overlaps |= bool(inside.any())
    if not overlaps:
        raise InputError(
            f'"{each.name}" ({_span(own)}) does not overlap the other properties '
            f"({_span(target)}). Check each one's CRS, origin and unit, and which way is up."
        )
    return values


def _span(mesh: Mesh) -> str:
    east, north = mesh.plan().mean(axis=1)
    return f"around {east:.7g}, {north:.7g}, from {mesh.levels[0]:.6g} to {mesh.levels[-1]:.6g}"
