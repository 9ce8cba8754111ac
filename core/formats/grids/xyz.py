"""XYZ grids: a table with a row for each node, in any order, and a column for each band."""

from __future__ import annotations

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...arrays import Floats, Integers
from ...feedback import Feedback
from ...grid import GEOGRAPHIC, Grid
from ...limits import require_memory
from ..delimited import open_table, read_numbers
from ..delimited_layout import Layout
from ..driver import Band, Driver, DriverError
from ..units import column_unit
from ..voxels.block_mesh import SLACK, find_angle, group_into_nodes, neighbours, rotate
from ..voxels.block_model import heading_role
from .base import HeldGrid
from .position import grid_on_nodes

_COORDINATES = (("x", "y"), ("e", "n"), ("lon", "lat"))
# Scattered points lie on a grid too, if it is as fine as their last digit, but not side by side.
# See test_points_that_form_no_grid_are_refused.
_LEAST_SHARE_ADJOINING = 0.5


def recognises(opening: bytes) -> bool:
    """Return whether most lines of a file's opening hold three numbers or more."""
    lines = opening.replace(b"\0", b"").splitlines()[:500]
    rows = sum(len(re.findall(rb"(?:^|[\s,;])\"?[-+]?\.?\d", line)) >= 3 for line in lines)
    return 2 * rows > len(lines)


def read(path: Path, driver: Driver, feedback: Feedback) -> HeldGrid:
    """Read a regular grid, which may be rotated and have holes. Absent nodes are NaN."""
    quiet = replace(feedback, progress=lambda fraction: None)
    table = read_numbers(open_table(path, lambda heading: bool(heading_role(heading))), quiet)
    layout = table.layout
    east, north, columns = _choose_columns(path.name, layout, feedback)
    points = np.array([table.numbers[east], table.numbers[north]])
    if not np.isfinite(points).all():
        row = np.isfinite(points).all(axis=0).argmin() + 1
        raise DriverError(f"row {row:,} of its data has no coordinates. Correct or remove it")
    grid, cells = _find_grid(points)
    require_memory(f'"{path.name}"', 4 * len(columns) * grid.height * grid.width)
    values = np.full((len(columns), grid.height * grid.width), np.nan, np.float32)
    for band, column in zip(values, columns, strict=True):
        with np.errstate(over="ignore"):
            given = table.numbers[column].astype(np.float32)
        band[cells] = given
        if not np.array_equal(band[cells], given, equal_nan=True):
            raise DriverError(
                "it gives different values for the same place. Keep one row for each node, or "
                "use the 3D tools if it is a block model"
            )
    if heading_role(layout.names[east]) == "lon":
        grid = replace(grid, crs=GEOGRAPHIC)
    names = [layout.names[column] for column in columns]
    bands = tuple(
        Band("float32", name if len(names) > 1 else "", unit=column_unit(name)) for name in names
    )
    return HeldGrid(values.reshape(-1, grid.height, grid.width), grid, bands)


def _choose_columns(name: str, layout: Layout, feedback: Feedback) -> tuple[int, int, list[int]]:
    """The columns of easting and northing, by heading or else the first two, and of values."""
    roles = {i: heading_role(layout.names[i]) for i in layout.numeric}
    first = {role: i for i, role in reversed(roles.items())}
    pairs = [[first[a], first[b]] for a, b in _COORDINATES if a in first and b in first]
    usable = [i for i, role in roles.items() if role != "index"]
    pairs = pairs or [usable[:2]]
    columns = [i for i in usable if not any(i in pair for pair in pairs)]
    if not columns:
        raise DriverError("an XYZ grid needs columns of easting, northing and at least one value")
    east, north = pairs[0]
    if len(layout.names) > 3 or any(layout.names):
        feedback.note(
            f'Columns {layout.label(east)} and {layout.label(north)} of "{name}" are read as '
            f"easting and northing, and {', '.join(map(layout.label, columns))} as values."
        )
    return east, north, columns


def _find_grid(points: Floats) -> tuple[Grid, Integers]:
    """The grid whose nodes are the (2, n) points, and the flat index of each point's cell."""
    steps = neighbours(points, np.zeros(points.shape[1], np.intp))
    if steps.size:
        spacing = float(np.median(np.hypot(*steps)))
        if fit := _fit_grid(points, 0.0, spacing):
            return fit
        angle = find_angle(np.unique(points, axis=1), steps, SLACK * spacing)
        if fit := _fit_grid(points, angle, spacing):
            return fit
    raise DriverError(
        "its points do not form a regular grid. Grid them first, or cluster them as a table"
    )


def _fit_grid(points: Floats, angle: float, spacing: float) -> tuple[Grid, Integers] | None:
    """As `_find_grid`, at an angle in radians. None if the points do not fit."""
    across, up = (_fit_axis(axis, spacing) for axis in rotate(points, angle))
    if not (across and up):
        return None
    (left, dx, columns), (bottom, dy, rows) = across, up
    height, width = int(rows.max()) + 1, int(columns.max()) + 1
    cells = (height - 1 - rows) * width + columns
    adjoining = np.isin(cells + 1, cells) | np.isin(cells + width, cells)
    if adjoining.mean() < _LEAST_SHARE_ADJOINING:
        return None
    origin = complex(left, bottom) * complex(np.exp(1j * angle))
    return grid_on_nodes((height, width), origin, (dx, dy), float(np.degrees(angle))), cells


def _fit_axis(positions: Floats, spacing: float) -> tuple[float, float, Integers] | None:
    """The first node, the step, and each position's node. None if they are not evenly spaced."""
    nodes, index, _ = group_into_nodes(positions, SLACK * spacing)
    gaps = np.diff(nodes)
    step = gaps[gaps < 1.5 * gaps.min()].mean() if gaps.size else spacing
    if np.ptp(nodes) / step > 2**30:
        return None
    places = np.cumsum([0, *np.rint(gaps / step)]).astype(np.intp)
    step = np.ptp(nodes) / places[-1] if gaps.size else spacing
    misfit = np.abs(nodes[0] + step * places[index] - positions).max()
    return (float(nodes[0]), float(step), places[index]) if misfit <= SLACK * spacing else None
