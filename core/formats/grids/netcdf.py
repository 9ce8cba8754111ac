"""NetCDF grids that GDAL misreads.

It places only axes that have CF attributes and are stored as (y, x), and knows one missing value.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...arrays import Floats
from ...feedback import Feedback
from ...grid import GEOGRAPHIC, NO_TRANSFORM, Grid
from ...limits import require_memory
from ..driver import Band, Driver, RasterInfo, Variable, float_type
from ..paths import plain_name
from ..voxels.block_mesh import SLACK
from ..voxels.block_model import heading_role
from ..voxels.netcdf import (
    NetcdfAxis,
    axis_role,
    coordinate_variable,
    grid_mapping,
    read_axis,
    read_crs,
    read_values,
)
from .base import HeldGrid
from .position import grid_on_nodes

_HEADINGS = {"x": "X", "e": "X", "lon": "X", "y": "Y", "n": "Y", "lat": "Y"}


def read(
    path: Path, name: str, seen: RasterInfo, driver: Driver, feedback: Feedback
) -> HeldGrid | None:
    """Read the variable `name`, or the file's one grid. `seen` is what GDAL makes of it.

    Return None if GDAL is right, or if the file does not say where the grid is.
    """
    with plain_name(path) as link, closing(driver.open_netcdf(link)) as file:
        variables = file.describe()
        name = name or _only_grid(variables, seen)
        if name not in variables:
            return None
        variable = variables[name]
        coordinates = [coordinate_variable(side, variables) for side in variable.dimensions[-2:]]
        roles = [plan_role(axis, variables[axis]) for axis in coordinates if axis]
        transposed = roles in (["X", "Y"], ["X", ""], ["", "Y"])
        if not transposed and roles not in (["Y", "X"], ["Y", ""], ["", "X"]):
            return None
        placed = seen.grid.transform != NO_TRANSFORM
        if placed and not transposed and not _has_several_missing_values(variable):
            return None
        north, east = (read_axis(file, variables, n) for n in coordinates[:: 1 - 2 * transposed])
        x, y = even_nodes(east), even_nodes(north)
        if x is None or y is None:
            uneven = east if x is None else north
            feedback.warn(
                f'"{uneven.name}" of "{path.name}" is not evenly spaced, so it cannot place a '
                "raster. Resample the grid to even cells."
            )
            return None
        dtype = float_type(seen.bands)
        require_memory(f'"{path.name}"', 3 * dtype.itemsize * math.prod(variable.shape))
        limited = seen.bands[0].valid_range is not None
        values = read_values(file, name, variable, dtype.type, limited)
    values = values.reshape(-1, *variable.shape[-2:])
    values = values.swapaxes(1, 2) if transposed else values
    mapping = grid_mapping(variable, variables)
    crs = read_crs(path, name, mapping.attributes, east.unit, driver, feedback) if mapping else ""
    crs = crs or seen.grid.crs or (GEOGRAPHIC if east.angular and north.angular else "")
    values, grid = turn_north_up(values, (x, y), (east, north), crs, driver)
    return HeldGrid(values, grid, (Band(dtype.name, unit=seen.bands[0].unit),) * len(values))


def turn_north_up(
    values: Floats,
    nodes: tuple[Floats, Floats],
    axes: tuple[NetcdfAxis, NetcdfAxis],
    crs: str,
    driver: Driver,
    lone: tuple[float, float] = (1, 1),
) -> tuple[Floats, Grid]:
    """Return (bands, rows, columns) from the north-west corner, and their grid.

    `nodes` are the even eastings and northings of the `axes`. `lone` is the width of a single
    column and the height of a single row.
    """
    (x, y), (east, north) = nodes, axes
    values = values[:, :: -1 if y[0] < y[-1] else 1, :: 1 if x[0] < x[-1] else -1]
    if crs and not (unit := driver.crs_unit(crs)).angular:
        x, y = x * (east.unit / unit.size or 1), y * (north.unit / unit.size or 1)
    width = float(np.ptp(x)) / (len(x) - 1) if len(x) > 1 else lone[0]
    height = float(np.ptp(y)) / (len(y) - 1) if len(y) > 1 else lone[1]
    grid = grid_on_nodes(values.shape[1:], complex(x.min(), y.min()), (width, height))
    return values, replace(grid, crs=crs)


def _only_grid(variables: Mapping[str, Variable], seen: RasterInfo) -> str:
    """The name of the variable that GDAL opens when none is named, or an empty text."""
    shape = seen.grid.height, seen.grid.width
    auxiliary = " ".join(str(v.attributes.get("coordinates", "")) for v in variables.values())
    names = [
        n for n, v in variables.items() if v.shape[-2:] == shape and n not in auxiliary.split()
    ]
    return names[0] if len(names) == 1 else ""


def plan_role(name: str, variable: Variable) -> str:
    """Return the axis that a coordinate is, also by the headings that tables give theirs."""
    return axis_role(name, variable) or _HEADINGS.get(heading_role(name), "")


def _has_several_missing_values(variable: Variable) -> bool:
    markers = [variable.attributes.get(key, ()) for key in ("_FillValue", "missing_value")]
    numbers = {n for marker in markers if isinstance(marker, tuple) for n in marker}
    return len({"nan" if math.isnan(number) else number for number in numbers}) > 1


def even_nodes(axis: NetcdfAxis) -> Floats | None:
    """The axis's coordinates, if they are evenly spaced apart from rounding."""
    nodes = axis.unwrapped
    if len(nodes) < 2:
        return None
    even, step = np.linspace(nodes[0], nodes[-1], len(nodes), retstep=True)
    return nodes if np.abs(nodes - even).max() < SLACK * abs(step) else None
