"""The sizes of a mesh's cells. A cell's volume is its column's footprint times its level's volume
per unit of footprint. A mesh in degrees lies on a sphere, and any other is flat."""

from __future__ import annotations

import numpy as np

from ..arrays import Floats
from ..formats.driver import Driver
from ..mesh import Mesh
from ..sources.coordinates import EARTH_RADIUS


def footprints(mesh: Mesh, driver: Driver) -> Floats:
    """(rows, columns): each column's area in m², at an elevation of zero."""
    _, rows, columns = mesh.widths
    scale = abs(np.linalg.det(mesh.matrix[:, :2]))
    if not (mesh.crs and (unit := driver.crs_unit(mesh.crs)).angular):
        return np.outer(rows, columns) * scale * mesh.unit**2
    # A global grid of nodes may hold one meridian at both ends. They share its width.
    overlap = max(float(columns.sum()) - 2 * np.pi / unit.size, 0)
    columns[[0, -1]] -= np.minimum(overlap, columns[[0, -1]]) / 2
    # The cell around a node at a pole ends there.
    latitudes = mesh.plan()[1].reshape(mesh.shape[1:]) * unit.size
    half = rows[:, None] * unit.size / 2
    south, north = np.clip([latitudes - half, latitudes + half], -np.pi / 2, np.pi / 2)
    return (np.sin(north) - np.sin(south)) * columns * unit.size * scale * EARTH_RADIUS**2


def level_volumes(mesh: Mesh, driver: Driver) -> Floats:
    """Each level's km³ per m² of footprint. On a sphere, the columns narrow with depth."""
    volumes = mesh.widths[0] * mesh.unit / 1e9
    if not (mesh.crs and driver.crs_unit(mesh.crs).angular):
        return volumes
    radii = 1 + mesh.levels * mesh.unit / EARTH_RADIUS
    top, base = radii[:-1], radii[1:]
    return volumes * (top**2 + top * base + base**2) / 3
