"""Rasters among labelled arrays. They are placed by their coordinates, in any order of axes."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import cast

import numpy as np

from ...arrays import Floats
from ...errors import InputError
from ...feedback import Feedback
from ...grid import GEOGRAPHIC, NO_TRANSFORM, Grid, Transform
from ...limits import require_memory
from ..driver import Band, Driver, DriverError, Layer, Variable
from ..held import HELD_NAME, HeldVariables
from ..voxels.netcdf import (
    NetcdfAxis,
    coordinate_variable,
    grid_mapping,
    measured_variables,
    read_axis,
    read_crs,
    read_values,
)
from .base import HeldGrid
from .netcdf import even_nodes, plan_role, turn_north_up

_UNDESCRIBED = Variable((), (), False, {})


class LabelledGrid(HeldGrid):
    """A grid with north at the top, and the `axes` of northing and easting that it came with."""

    axes: tuple[NetcdfAxis, ...] = ()


def read_layers(held: HeldVariables, driver: Driver, feedback: Feedback) -> list[Layer]:
    """Return a layer for each variable that runs along an easting and a northing."""
    variables = held.describe()
    names = measured_variables(variables, 2)
    plans = {name: plan for name in names if (plan := _plan_dimensions(variables[name], variables))}
    if not plans:
        found = "; ".join(f'"{n}" runs along {", ".join(variables[n].dimensions)}' for n in names)
        raise InputError(
            "A labelled array needs two dimensions named like x and y, easting and northing, or "
            f"lon and lat. Here {found or 'no variable of numbers has two dimensions'}."
        )
    layers = []
    for name, plan in plans.items():
        try:
            values, grid = _read_grid(held, name, plan, driver, feedback)
        except DriverError as error:
            raise InputError(f'"{name}" cannot be read: {error}.') from error
        layers.append(Layer(values, name, reader=grid))
    return layers


def matching_axes(grid: Grid, layers: Iterable[Layer]) -> tuple[NetcdfAxis, ...]:
    """Return the northings and eastings of a grid's cells exactly as one of the layers has them.

    xarray joins arrays only where their coordinates are equal to the last digit. The result is
    empty unless the grid is all or part of a labelled layer's.
    """
    for reader in (layer.reader for layer in layers):
        if not (isinstance(reader, LabelledGrid) and reader.axes):
            continue
        own = reader.describe().grid
        corner = own.to_positions(grid.locate(np.zeros((2, 1))))
        left, top = corner.round().astype(int).ravel().tolist()
        right, bottom = left + grid.width, top + grid.height
        inside = min(left, top) >= 0 and right <= own.width and bottom <= own.height
        if inside and own.cropped(left, top, right, bottom).coincides(grid):
            north, east = reader.axes
            rows = np.argsort(-north.unwrapped)[top:bottom]
            columns = np.argsort(east.unwrapped)[left:right]
            return tuple(
                replace(axis, nodes=axis.nodes[np.sort(cells)], bounds=None)
                for axis, cells in ((north, rows), (east, columns))
            )
    return ()


def _plan_dimensions(variable: Variable, variables: Mapping[str, Variable]) -> tuple[str, ...]:
    """Its dimensions of rows and of columns, or none. With no labels at all, the last two."""
    axes = {side: coordinate_variable(side, variables) for side in variable.dimensions}
    roles = {
        plan_role(axis or side, variables.get(axis, _UNDESCRIBED)): side
        for side, axis in axes.items()
    }
    if {"X", "Y"} <= set(roles):
        return roles["Y"], roles["X"]
    unlabelled = all(side.startswith("dim_") for side in axes) and not any(axes.values())
    return variable.dimensions[-2:] if unlabelled else ()


def _read_grid(
    held: HeldVariables, name: str, plan: tuple[str, ...], driver: Driver, feedback: Feedback
) -> tuple[Floats, LabelledGrid]:
    """Return (bands, rows, columns) of a variable's values, and their reader."""
    variables = held.describe()
    variable = variables[name]
    dtype = np.result_type(np.float32, held.values[name].dtype)
    require_memory(f'"{name}"', 3 * dtype.itemsize * math.prod(variable.shape))
    labels, unit = _band_labels(held, name, plan), variable.attributes.get("units", "")
    # rioxarray has a unit for each band, and leaves them all there when bands are selected.
    units = [unit] * len(labels) if isinstance(unit, str) else list(map(str, unit))
    if len(units) != len(labels):
        units = [""] * len(labels)
    bands = tuple(
        Band(dtype.name, label, unit=unit) for label, unit in zip(labels, units, strict=True)
    )
    values = read_values(held, name, variable, dtype.type)
    values = np.moveaxis(values, [variable.dimensions.index(side) for side in plan], [-2, -1])
    values = values.reshape(len(bands), *values.shape[-2:])

    mapping = grid_mapping(variable, variables)
    stated = mapping.attributes if mapping else {}
    crs = read_crs(Path(HELD_NAME), name, stated, 0, driver, feedback)
    words = str(stated.get("GeoTransform", "")).split()
    transform = tuple(map(float, words)) if len(words) == 6 else NO_TRANSFORM
    # rioxarray leaves a transform stale after slicing, so it serves only where coordinates cannot.
    grid = Grid(values.shape[1], values.shape[2], cast(Transform, transform), crs)
    coordinates = [coordinate_variable(side, variables) for side in plan]
    if not all(coordinates) or grid.rotated:
        return values, LabelledGrid(values, grid, bands)

    north, east = (read_axis(held, variables, axis) for axis in coordinates)
    crs = crs or (GEOGRAPHIC if east.angular and north.angular else "")
    nodes = _require_even(name, east), _require_even(name, north)
    values, placed = turn_north_up(values, nodes, (east, north), crs, driver, grid.cell_size)
    reader = LabelledGrid(values, placed, bands)
    reader.axes = north, east
    return values, reader


def _band_labels(held: HeldVariables, name: str, plan: tuple[str, ...]) -> list[str]:
    """Return a label for each band. Bands that are only numbered have none, as in a file."""
    variable = held.variables[name]
    sizes = dict(zip(variable.dimensions, variable.shape, strict=True))
    others = [side for side, size in sizes.items() if side not in plan and size > 1]
    if len(others) > 1 or not all(variable.shape):
        sides = ", ".join(f"{side} ({size:,})" for side, size in sizes.items())
        raise InputError(
            f'"{name}" runs along {sides}. A raster needs some rows and columns, and may have one '
            "further dimension for its bands."
        )
    if not others:
        return [""]
    side = others[0]
    if side not in held.variables or (side == "band" and held.variables[side].numeric):
        return [""] * sizes[side]
    if held.variables[side].numeric:
        return [f"{side} {value:g}" for value in held.read(side)]
    return list(map(str, held.read(side)))


def _require_even(name: str, axis: NetcdfAxis) -> Floats:
    nodes = axis.nodes if len(axis.nodes) == 1 else even_nodes(axis)
    if nodes is None:
        raise InputError(
            f'"{axis.name}" of "{name}" is not evenly spaced, so it cannot place a raster. Sort '
            "the array along it, or resample it to even cells. If it was merged from grids with "
            "different cells, give those in a list."
        )
    return nodes
