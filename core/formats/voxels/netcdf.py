"""3D grids in NetCDF files, classic or NetCDF-4."""

from __future__ import annotations

import math
import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from ...arrays import Floats
from ...errors import InputError
from ...feedback import Feedback
from ...grid import GEOGRAPHIC
from ...limits import require_memory
from ...mesh import Mesh, Vertical, require_size, require_sound
from ..driver import Driver, DriverError, Variable, Variables
from ..netcdf_classic import MAGIC, is_cut_short
from .netcdf_axes import Axis, coordinate_of, role_of, words
from .netcdf_native import NetcdfNative
from .stored_order import StoredOrder, in_mesh_order
from .voxels import Reading, Voxels

# What the library leaves in cells that were never written, by type.
_UNWRITTEN = {"f4": 9.969209968386869e36, "f8": 9.969209968386869e36, "i2": -32767, "i4": 1 - 2**31}
# Deflate cannot pack tighter than about 1,000 to 1, but a file need not store empty chunks.
_MOST_CELLS_PER_BYTE = 10_000


def recognises(opening: bytes) -> bool:
    return opening.startswith((*MAGIC, b"\x89HDF\r\n\x1a\n"))


def read(path: Path, reading: Reading, driver: Driver, feedback: Feedback) -> Voxels:
    try:
        if is_cut_short(path):
            raise InputError(f'"{path.name}" is cut short or damaged. Copy it again.')
        with (
            _plainly_named(path) as plain,
            closing(driver.open_netcdf(plain)) as file,
            np.errstate(all="ignore"),
        ):
            return _read(path, file, reading, driver, feedback)
    except (DriverError, OSError) as error:
        raise InputError(
            f'"{path.name}" cannot be read as NetCDF ({error}). It may be cut short: copy it again.'
        ) from error


@contextmanager
def _plainly_named(path: Path) -> Iterator[Path]:
    """Some Unix builds of libnetcdf hand a file's name to a shell, unquoted."""
    if os.name == "nt":
        yield path
        return
    with TemporaryDirectory() as folder:
        link = Path(folder, "grid.nc")
        link.symlink_to(path.absolute())
        yield link


def _read(
    path: Path, file: Variables, reading: Reading, driver: Driver, feedback: Feedback
) -> Voxels:
    variables = file.describe()
    dimensions, names = _model(path.name, variables, feedback)
    first = variables[names[0]]
    shape = [first.shape[first.dimensions.index(each)] for each in dimensions]
    require_size(path.name, *shape)
    if math.prod(shape) > _MOST_CELLS_PER_BYTE * path.stat().st_size:
        raise InputError(f'"{path.name}" is too small to hold its {math.prod(shape):,} cells.')

    require_memory(f'"{path.name}"', 4 * (len(names) + 1) * math.prod(shape))
    axes = [_axis(file, variables, coordinate_of(each, variables)) for each in dimensions]
    vertical = axes[0].vertical(path.name, reading.vertical, feedback)
    mapping = variables.get(str(first.attributes.get("grid_mapping", "")).partition(":")[0])
    mapping = mapping or variables.get("spatial_ref") or variables.get("crs")
    crs = (
        _crs(path, names[0], mapping.attributes, axes[2].unit, driver, feedback) if mapping else ""
    )
    mesh, backwards = _mesh(path.name, axes, vertical, crs, driver, feedback)

    def order(variable: Variable) -> StoredOrder:
        kept = [each for each in variable.dimensions if each in dimensions]
        return StoredOrder(tuple(map(kept.index, dimensions)), backwards)

    properties = {}
    for name in names:
        feedback.check()
        variable = variables[name]
        lone = [axis for axis, each in enumerate(variable.dimensions) if each not in dimensions]
        stored = _values(file, name, variable, np.float32, limited=True).squeeze(tuple(lone))
        properties[name] = np.ascontiguousarray(order(variable).to_mesh(stored))
    others = [coordinate_of(each, variables) for each in first.dimensions if each not in dimensions]
    axes += [_axis(file, variables, name) for name in others if name]
    native = NetcdfNative(first, order(first), axes, vertical, mapping, crs)
    coded = frozenset(name for name in names if "flag_values" in variables[name].attributes)
    return Voxels(mesh, properties, (str(path),), native, coded)


def _model(
    file: str, variables: Mapping[str, Variable], feedback: Feedback
) -> tuple[tuple[str, ...], list[str]]:
    """The dimensions of levels, rows and columns that most variables share, and those variables."""
    groups = defaultdict(list)
    unplaced = []
    auxiliary = {
        word
        for variable in variables.values()
        for key in ("bounds", "coordinates")
        for word in str(variable.attributes.get(key, "")).split()
    }
    for name, variable in variables.items():
        if variable.numeric and len(variable.shape) >= 3 and name not in auxiliary:
            if dimensions := _spatial(variable, variables):
                groups[dimensions].append(name)
            else:
                unplaced.append(name)
    if not groups and unplaced:
        variable = variables[unplaced[0]]
        sides = ", ".join(map("{} ({:,})".format, variable.dimensions, variable.shape))
        raise InputError(
            f'"{unplaced[0]}" of "{file}" runs along {sides}. A 3D grid needs one coordinate '
            "variable each for easting, northing and depth or elevation, named so or with an "
            '"axis" of X, Y and Z, and no more than one time.'
        )
    if not groups:
        raise InputError(f'"{file}" has no variable of three dimensions, so it is no 3D grid.')
    dimensions = max(groups, key=lambda each: len(groups[each]))
    names = groups.pop(dimensions)
    for name in unplaced + [name for group in groups.values() for name in group]:
        feedback.warn(f'"{name}" of "{file}" is left out: it is not on the grid of "{names[0]}".')
    return dimensions, names


def _spatial(variable: Variable, variables: Mapping[str, Variable]) -> tuple[str, ...]:
    """Its dimensions along Z, Y and X; none unless they are known and all others are single."""
    roles = {}
    for dimension, size in zip(variable.dimensions, variable.shape, strict=True):
        name = coordinate_of(dimension, variables)
        role = role_of(name, variables[name]) if name else "T"
        if size != 1 or role in ("X", "Y", "Z"):
            roles[dimension] = role
    found = {role: dimension for dimension, role in roles.items()}
    if "" in found and "Z" not in found:
        found["Z"] = found.pop("")
    if (
        len(roles) != 3
        or set(found) != {*"XYZ"}
        or len({*variable.dimensions}) < len(variable.shape)
    ):
        return ()
    return found["Z"], found["Y"], found["X"]


def _axis(file: Variables, variables: Mapping[str, Variable], name: str) -> Axis:
    variable = variables[name]
    linked = str(variable.attributes.get("bounds", ""))
    bounds = None
    if linked in variables and variables[linked].numeric:
        if variables[linked].shape == (*variable.shape, 2):
            bounds = _values(file, linked, variables[linked], np.float64)
        elif variables[linked].shape == (2, *variable.shape):
            bounds = _values(file, linked, variables[linked], np.float64).T
    return Axis(name, variable, _values(file, name, variable, np.float64), bounds)


def _values(
    file: Variables, name: str, variable: Variable, dtype: type[Any], limited: bool = False
) -> Floats:
    """In field units, with NaN for no data and, if `limited`, for values outside the valid range.

    Coordinates are not limited: CF lets them have no missing values.
    """

    def numbers(key: str, *default: float) -> list[float]:
        given = variable.attributes.get(key) or default
        if isinstance(given, str):
            given = given.replace(",", " ").split() or default
        try:
            return [float(each) for each in given]
        except ValueError:
            raise DriverError(f'the {key} of "{name}" is not a number') from None

    stored = file.read(name)
    unwritten = _UNWRITTEN.get(stored.dtype.str[1:], math.nan)
    markers = np.array(numbers("_FillValue", unwritten) + numbers("missing_value"))
    limits = np.array([-np.inf, np.inf])
    if limited:
        ends = numbers("valid_min", -np.inf)[0], numbers("valid_max", np.inf)[0]
        limits = np.array(numbers("valid_range", *ends))
        if len(limits) != 2:
            raise DriverError(f'the valid_range of "{name}" is not two numbers')
    if stored.dtype.kind == "f":  # these may be given more precisely than the values are stored
        markers, limits = markers.astype(stored.dtype), limits.astype(stored.dtype)
    elif words(variable, "_Unsigned") == "true":
        stored = stored.view(stored.dtype.str.replace("i", "u"))
        markers %= 256**stored.itemsize
        limits[limits < 0] += 256**stored.itemsize
    scale, offset = numbers("scale_factor", 1)[0], numbers("add_offset", 0)[0]
    values = stored if (scale, offset) == (1, 0) else stored * scale + offset
    # Limits apply to the stored values, but a fraction can only mean the unpacked ones.
    checked = stored if stored.dtype.kind == "f" or (limits == limits.round()).all() else values
    missing = np.isin(stored, markers) | (checked < limits[0]) | (checked > limits[1])
    values = values.astype(dtype, copy=False)
    values[missing | np.isinf(values)] = np.nan
    return values


def _crs(
    path: Path,
    name: str,
    mapping: Mapping[str, Any],
    unit: float,
    driver: Driver,
    feedback: Feedback,
) -> str:
    for key in ("crs_wkt", "spatial_ref", "epsg_code"):
        text = str(mapping.get(key, "")).strip()
        # GDAL would take other text for the name of a file or a web address.
        if text.partition("[")[0].isalpha() or text.upper().removeprefix("EPSG:").isdigit():
            text = f"EPSG:{text}" if text.isdigit() else text
            with suppress(DriverError):
                driver.crs_unit(text)
                return text
    # GDAL's raster driver makes a CRS of the CF parameters, but takes any false origin in metres.
    shifted = any(mapping.get(key, (0,)) != (0,) for key in ("false_easting", "false_northing"))
    with suppress(DriverError), closing(driver.open_raster(f'NETCDF:"{path}":{name}')) as raster:
        if (crs := raster.describe().grid.crs) and (unit in (0, 1) or not shifted):
            return crs
    feedback.warn(
        f'The CRS that "{path.name}" describes cannot be made out. Give the CRS yourself.'
    )
    return ""


def _mesh(
    file: str,
    axes: Sequence[Axis],
    vertical: Vertical,
    crs: str,
    driver: Driver,
    feedback: Feedback,
) -> tuple[Mesh, tuple[bool, ...]]:
    """The mesh, in one unit of length, and which of its axes the file keeps backwards."""
    down, north, east = axes
    system = driver.crs_unit(crs) if crs else None
    if east.angular and north.angular and not (system and system.angular):
        crs, system = GEOGRAPHIC, driver.crs_unit(GEOGRAPHIC)
    elif system and system.angular and east.unit:  # it gives only the datum of a local grid
        crs, system = "", None
    if system and system.angular:
        unit, factors = down.unit, [1.0, 1.0, 1.0]
    else:
        across = east.unit or north.unit or (system.size if system else 0.0)
        unit = system.size if system else across or down.unit
        if not across and down.unit > 1:  # depths in km beside eastings that are taken as metres
            unit = 1.0
            feedback.warn(f'"{east.name}" of "{file}" has no unit, and is taken to be in metres.')
        factors = [(axis.unit or across or unit) / unit if unit else 1.0 for axis in axes]
    factors[0] *= 1 if vertical == "elevation" else -1
    edges, backwards = in_mesh_order(
        [axis.edges(file, feedback) * factor for axis, factor in zip(axes, factors, strict=True)]
    )
    if vertical == "draped" and down.nodes.min() >= 0:
        edges[0] = np.minimum(edges[0], 0)
    mesh = Mesh(edges[0], edges[1], edges[2], crs=crs, vertical=vertical, unit=unit)
    return require_sound(file, mesh), backwards
