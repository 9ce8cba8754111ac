"""The coordinates of a result's cells, and its arrays as an xarray dataset on them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Floats
from ..core.errors import import_extra
from ..core.formats.driver import Driver
from ..core.formats.voxels.netcdf import NetcdfAxis
from ..core.grid import NO_TRANSFORM, Grid
from ..core.lengths import length_unit_name
from ..core.mesh import Mesh

if TYPE_CHECKING:
    import xarray

# rioxarray's name for the coordinate that holds the CRS
_GRID_MAPPING = "spatial_ref"
# The attributes of an input's axis that are true of the result's too
_KEPT = ("units", "axis", "standard_name", "long_name", "positive")


@dataclass(frozen=True)
class Coordinate:
    """One axis of a result. `values` are in the order of its arrays, which is `backwards` if the
    input had the opposite order."""

    name: str
    values: Floats
    attributes: Mapping[str, str]
    backwards: bool = False


@dataclass(frozen=True)
class Placement:
    """Where the cells of a map or a 3D grid are.

    A map is held as a mesh of one level, which is not among its `axes`. `angular` says whether the
    CRS is in degrees, and `located` whether the input had coordinates at all.
    """

    mesh: Mesh
    axes: tuple[Coordinate, ...]
    angular: bool
    located: bool = True

    @classmethod
    def of_grid(cls, grid: Grid, given: Sequence[NetcdfAxis], driver: Driver) -> Placement:
        """Return the placement of a map, on the `given` axes of its input if there are any."""
        rows, columns = np.arange(grid.height + 1.0), np.arange(grid.width + 1.0)
        east, a, b, north, c, d = grid.transform
        if grid.rotated:
            mesh = Mesh(np.array([0.0, -1.0]), -rows, columns, (east, a, -b, north, c, -d))
        else:
            mesh = Mesh(np.array([0.0, -1.0]), north + d * rows, east + a * columns)
        unit = driver.crs_unit(grid.crs) if grid.crs else None
        angular = bool(unit and unit.angular)
        mesh = Mesh(*mesh.edges, mesh.frame, grid.crs, unit=unit.size if unit else 0)
        axes = _given_axes(given, (-1, 1)) if given else _plan_axes(mesh, angular)
        return cls(mesh, axes, angular, grid.transform != NO_TRANSFORM)

    @classmethod
    def of_mesh(cls, mesh: Mesh, given: Sequence[NetcdfAxis], driver: Driver) -> Placement:
        """Return the placement of a 3D grid, on the `given` axes of its input if there are any."""
        angular = bool(mesh.crs) and driver.crs_unit(mesh.crs).angular
        up = mesh.vertical == "elevation"
        attributes = {"axis": "Z", "positive": "up" if up else "down"}
        if given:
            first, *plan = _given_axes(given, (-1 if up else 1, -1, 1))
            attributes = {**first.attributes, **attributes}
            levels = Coordinate(first.name, first.values, attributes, first.backwards)
            return cls(mesh, (levels, *plan), angular)
        attributes["units"] = length_unit_name(mesh.unit)
        if mesh.vertical == "draped":
            attributes["long_name"] = "depth below the ground"
        name, sign = ("elevation", 1) if up else ("depth", -1)
        levels = Coordinate(name, sign * mesh.centres[0], attributes)
        return cls(mesh, (levels, *_plan_axes(mesh, angular)), angular)

    def columns(self, cells: tuple[NDArray[Any], ...]) -> dict[str, Floats]:
        """Return the coordinates of the cells at some indices, by name."""
        columns = {axis.name: axis.values[at] for axis, at in zip(self.axes, cells, strict=True)}
        if self.mesh.rotated:
            columns["x"], columns["y"] = self._plan()[:, cells[-2], cells[-1]]
        return columns

    def dataset(self, arrays: Mapping[str, NDArray[Any]]) -> xarray.Dataset:
        """Return arrays as a dataset. One with a further, first axis has a value for each class."""
        sides = tuple(axis.name for axis in self.axes)
        variables = {
            name: (("cluster",) * (values.ndim - len(sides)) + sides, values)
            for name, values in arrays.items()
        }
        coordinates: dict[str, Any] = {}
        if self.mesh.rotated:
            coordinates |= {n: (sides[-2:], at) for n, at in zip("xy", self._plan(), strict=True)}
        if self.located:
            coordinates |= {a.name: (a.name, a.values, dict(a.attributes)) for a in self.axes}
        if self.mesh.crs:
            coordinates[_GRID_MAPPING] = ((), 0, {"crs_wkt": self.mesh.crs})
        dataset = import_extra("xarray").Dataset(variables, coordinates)
        if self.mesh.crs:
            for array in dataset.data_vars.values():
                array.encoding["grid_mapping"] = _GRID_MAPPING
        turned = {axis.name: slice(None, None, -1) for axis in self.axes if axis.backwards}
        return dataset.isel(turned)

    def _plan(self) -> Floats:
        return self.mesh.plan().reshape(2, *self.mesh.shape[1:])


def _given_axes(axes: Sequence[NetcdfAxis], senses: Sequence[int]) -> tuple[Coordinate, ...]:
    """`senses` say whether each axis falls or rises along the result's arrays."""
    coordinates = []
    for axis, sense in zip(axes, senses, strict=True):
        backwards = bool(sense * (axis.unwrapped[-1] - axis.unwrapped[0]) < 0)
        stated = axis.variable.attributes
        attributes = {key: stated[key] for key in _KEPT if isinstance(stated.get(key), str)}
        values = axis.nodes[::-1] if backwards else axis.nodes
        coordinates.append(Coordinate(axis.name, values, attributes, backwards))
    return tuple(coordinates)


def _plan_axes(mesh: Mesh, angular: bool) -> tuple[Coordinate, Coordinate]:
    """Return the axes of rows and columns, with the attributes of the CF conventions."""
    _, rows, columns = mesh.centres
    if mesh.rotated:
        row, column = np.arange(float(len(rows))), np.arange(float(len(columns)))
        return Coordinate("row", row, {}), Coordinate("column", column, {})
    north, east = {"axis": "Y"}, {"axis": "X"}
    if angular:
        north |= {"standard_name": "latitude", "units": "degrees_north"}
        east |= {"standard_name": "longitude", "units": "degrees_east"}
    elif mesh.unit:
        unit = length_unit_name(mesh.unit)
        north |= {"standard_name": "projection_y_coordinate", "units": unit}
        east |= {"standard_name": "projection_x_coordinate", "units": unit}
    return Coordinate("y", rows, north), Coordinate("x", columns, east)
