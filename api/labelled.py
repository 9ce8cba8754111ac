"""From xarray's objects and plain 3D arrays to the labelled arrays that core reads.

xarray is not imported here: whoever has one of its objects has imported it already.
"""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from ..core.errors import InputError, import_extra
from ..core.formats.driver import Variable, attribute_value
from ..core.formats.grids.netcdf import plan_role
from ..core.formats.held import HeldVariables
from ..core.lengths import metres_in
from ..core.redaction import default_names
from .common import is_file


def is_labelled(data: object) -> bool:
    """Return whether something is an xarray `Dataset` or `DataArray`."""
    xarray = sys.modules.get("xarray")
    return xarray is not None and isinstance(data, xarray.Dataset | xarray.DataArray)


def named_inputs(inputs: Any) -> Iterator[tuple[str, Any]]:
    """Yield each of one input, a list or a dict of them, with the name that it goes by.

    A file that was given no name has "", as it names its own layers.
    """
    if is_labelled(inputs) or is_file(inputs) or hasattr(inputs, "__array__"):
        yield _own_name(inputs), inputs
    elif isinstance(inputs, Mapping):
        yield from ((str(name), item) for name, item in inputs.items())
    elif isinstance(inputs, Iterable):
        for number, item in enumerate(inputs, 1):
            yield "" if is_file(item) else _own_name(item) or f"layer {number}", item
    else:
        raise InputError(
            "Give a path, an array or an xarray Dataset, or a list or a dict of them, and not "
            f"{type(inputs).__name__}."
        )


def _own_name(item: Any) -> str:
    """A `DataArray`'s name or, if rioxarray gave it none, that of its file."""
    if not is_labelled(item) or isinstance(item, Mapping):
        return ""
    if item.name is not None:
        return str(item.name)
    return default_names(str(item.encoding["source"]))[1] if "source" in item.encoding else ""


def held_variables(data: Any, name: str) -> HeldVariables:
    """Return the variables of a `Dataset`, or a `DataArray` under `name`, with all coordinates."""
    if not isinstance(data, Mapping):
        name = name or "array"
        data = data.to_dataset(name=f"{name} values" if name in data.coords else name)
    for array in data.data_vars.values():
        # rioxarray keeps the names of bands here.
        labels = array.attrs.get("long_name")
        if isinstance(labels, tuple | list) and len(labels) == array.sizes.get("band"):
            data = data.assign_coords(band=list(labels))
    variables = {str(key): _describe(variable, data) for key, variable in data.variables.items()}
    crs = [item.attrs["crs"] for item in (data, *data.data_vars.values()) if "crs" in item.attrs]
    if crs:
        variables.setdefault("crs", Variable((), (), False, {"crs_wkt": str(crs[0])}))
    return HeldVariables(variables, {str(key): value for key, value in data.variables.items()})


def _describe(variable: Any, dataset: Any) -> Variable:
    """Return an xarray variable as a NetCDF file would describe its values as they are now."""
    encoding = variable.encoding
    attributes = {key: encoding[key] for key in ("grid_mapping", "bounds") if key in encoding}
    attributes |= variable.attrs
    if variable.ndim > 1:
        attributes["coordinates"] = " ".join(map(str, dataset.coords))
    if "grid_mapping_name" in attributes and not attributes.keys() & {"crs_wkt", "spatial_ref"}:
        attributes["crs_wkt"] = _wkt_of_parameters(attributes, dataset)
    if "nodata" in attributes:
        attributes.setdefault("missing_value", attributes["nodata"])
    # xarray unpacks values, and carries attributes through arithmetic, but leaves limits alone.
    for key in ("valid_range", "valid_min", "valid_max"):
        attributes.pop(key, None)
    return Variable(
        tuple(map(str, variable.dims)),
        variable.shape,
        variable.dtype.kind in "biuf",
        {str(key): _attribute(value) for key, value in attributes.items()},
    )


def _wkt_of_parameters(mapping: Mapping[str, Any], dataset: Any) -> str:
    """Return the CRS that a CF grid mapping gives by its parameters, or "" if they make none."""
    # CF has the false origin in the unit of the coordinates, and pyproj takes it in metres.
    eastings = (
        axis.attrs.get("units", "")
        for name, axis in dataset.coords.items()
        if axis.ndim == 1 and plan_role(str(name), _describe(axis.variable, dataset)) == "X"
    )
    metres = max((metres_in(str(unit)) for unit in eastings), default=0) or 1
    pyproj = import_extra("pyproj")
    with suppress(pyproj.exceptions.CRSError, KeyError, ValueError):
        origin = {
            key: float(mapping.get(key, 0)) * metres for key in ("false_easting", "false_northing")
        }
        return str(pyproj.CRS.from_cf({**mapping, **origin}).to_wkt())
    return ""


def _attribute(value: Any) -> str | tuple[Any, ...]:
    """In memory, an attribute may be any object. Only text and numbers can matter."""
    items = value if isinstance(value, tuple | list) else [value]
    if items is value and all(isinstance(item, str) for item in items):
        return tuple(items)
    plain = isinstance(value, str | np.ndarray) or all(
        isinstance(item, int | float | np.number) for item in items
    )
    return attribute_value(value) if plain else ()


def plain_volume(array: Any, name: str, spacing: tuple[float, ...]) -> HeldVariables:
    """Give coordinates to (levels, rows, columns) that start at the top north-west corner.

    `spacing` is a cell's width, height and thickness. The top south-west corner is the origin.
    """
    array, name = np.asanyarray(array), name or "array"
    if array.ndim != 3 or array.dtype.kind not in "biuf" or not array.size:
        raise InputError(
            f'"{name}" must hold numbers in the shape (levels, rows, columns), and it holds '
            f"{array.dtype} in the shape {array.shape}."
        )
    if np.ma.isMaskedArray(array):
        array = np.ma.filled(array.astype(np.float32), np.nan)
    sides = tuple(f"{side}_" if side == name else side for side in ("depth", "y", "x"))
    variables = {name: Variable(sides, array.shape, True, {})}
    values = {name: array}
    for side, count, step in zip(sides, array.shape, spacing[::-1], strict=True):
        edges = np.arange(count + 1) * step
        edges = edges[::-1] if side == sides[1] else edges
        bounds = f"{side} bounds"
        variables[side] = Variable((side,), (count,), True, {"bounds": bounds})
        variables[bounds] = Variable((side, "ends"), (count, 2), True, {})
        values[bounds] = np.column_stack([edges[:-1], edges[1:]])
        values[side] = values[bounds].mean(axis=1)
    return HeldVariables(variables, values)
