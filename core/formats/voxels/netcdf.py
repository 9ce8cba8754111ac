"""3D grids in NetCDF files, classic or NetCDF-4."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from ...arrays import Floats
from ...errors import InputError
from ...feedback import Feedback
from ...grid import GEOGRAPHIC
from ...lengths import metres_in
from ...limits import require_memory
from ...mesh import Mesh, Vertical, edges_around, require_size, require_sound
from ..driver import Driver, DriverError, Variable, Variables
from ..held import HELD_NAME
from ..measurements import CODES
from ..paths import plain_name
from ..staging import writing
from ..truncation import NETCDF_MAGIC, is_truncated_netcdf
from .base import MEANINGS, StoredOrder, Voxels, VoxelSettings, in_mesh_order

# What the library leaves in cells that were never written, by type.
_UNWRITTEN = {"f4": 9.969209968386869e36, "f8": 9.969209968386869e36, "i2": -32767, "i4": 1 - 2**31}
# Deflate cannot pack tighter than about 1,000 to 1, but a file need not store empty chunks.
_MOST_CELLS_PER_BYTE = 10_000

# The surest evidence comes first: in magnetotellurics, "x" is often the northing.
_ROLES = (
    ("units", "T", r"\bsince\b"),
    ("positive", "Z", r"^(up|down)$"),
    ("units", "X", r"^degrees? ?e(ast)?$"),
    ("units", "Y", r"^degrees? ?n(orth)?$"),
    *(
        (source, role, pattern)
        for source in ("standard_name", "long_name")
        for role, pattern in (
            ("X", r"^(grid )?(longitude|easting|east|projection x)\b"),
            ("Y", r"^(grid )?(latitude|northing|north|projection y)\b"),
            ("Z", r"^(depth|elevation|altitude|height)\b"),
        )
    ),
    *(("axis", role, f"^{role.lower()}$") for role in "XYZT"),
    ("name", "X", r"^(x|lon|long|longitude|east|easting)\b"),
    ("name", "Y", r"^(y|lat|latitude|north|northing)\b"),
    ("name", "Z", r"^(z|dep|depth|elev|elevation|altitude|height|rl|lev|level|layer)s?\b"),
    ("name", "T", r"^(t|time|date)\b"),
)

# The attributes of a coordinate variable that are copied to results.
_DESCRIPTIVE = ("units", "axis", "standard_name", "long_name", "calendar")


@dataclass(frozen=True)
class NetcdfAxis:
    """A coordinate variable with its values, and its (n, 2) bounds if it has them."""

    name: str
    variable: Variable
    nodes: Floats
    bounds: Floats | None

    @property
    def unit(self) -> float:
        """The metres in its unit, or 0 if that is no known length."""
        return metres_in(text_attribute(self.variable, "units"))

    @property
    def angular(self) -> bool:
        """Whether it is a longitude or a latitude."""
        units = text_attribute(self.variable, "units")
        return units.startswith("deg") or (not units and self.name.lower()[:3] in ("lon", "lat"))

    @property
    def unwrapped(self) -> Floats:
        """Its nodes, without the jump of longitudes that cross the 180th meridian."""
        return np.unwrap(self.nodes, period=360) if self.angular else self.nodes

    def edges(self, file: str, feedback: Feedback) -> Floats:
        """Return the cells' edges, in the stored order and unit."""
        nodes = self.unwrapped
        steps = np.diff(nodes)
        if not np.isfinite(nodes).all() or not ((steps > 0).all() or (steps < 0).all()):
            raise InputError(
                f'The values of "{self.name}" in "{file}" must all rise or all fall. Sort the '
                "model along it, and remove any that are repeated or missing."
            )
        if self.bounds is not None:
            bounds = np.sort(self.bounds + (nodes - self.nodes)[:, None], axis=1)
            first, last = bounds.T[::-1] if (steps < 0).any() else bounds.T
            if (np.abs(first[1:] - last[:-1]) < 0.01 * np.abs(steps)).all():
                return np.append(first, last[-1])
            feedback.warn(
                f'The bounds of "{self.name}" in "{file}" leave gaps or overlap, so its cells are '
                "taken to meet halfway between their coordinates."
            )
        return edges_around(nodes)

    def vertical(self, file: str, asked: str, feedback: Feedback) -> Vertical:
        """Return whether the axis is elevation or a kind of depth, and log why."""
        positive = text_attribute(self.variable, "positive")
        names = " ".join(
            [
                self.name.lower(),
                *(text_attribute(self.variable, k) for k in ("standard_name", "long_name")),
            ]
        )
        grounded = re.search(r"below (the )?(ground|land|topo|earth|surface)", names)
        down = "draped" if grounded and self.nodes.min() >= 0 else "depth"
        if asked != "auto":
            kind, why = asked, "as you set"
        elif positive in ("up", "down"):
            kind, why = down if positive == "down" else "elevation", 'as its "positive" says'
        elif "depth" in names and self.nodes.max() > 0:
            kind, why = down, "as its name says"
        elif re.search(r"elev|altitude|height|\brl\b", names):
            kind, why = "elevation", "as its name says"
        else:
            feedback.warn(
                f'"{file}" does not say which way "{self.name}" runs ({self.nodes.min():g} to '
                f"{self.nodes.max():g}). It is taken as {MEANINGS['elevation']}. If the model is "
                'upside down, set "Third coordinate is".'
            )
            return "elevation"
        feedback.note(f'"{self.name}" of "{file}" is {MEANINGS[kind]}, {why}.')
        return cast(Vertical, kind)


def text_attribute(variable: Variable, key: str) -> str:
    """Return an attribute in lower case with spaces for underscores; empty if it is absent."""
    return str(variable.attributes.get(key, "")).lower().replace("_", " ").strip()


def axis_role(name: str, variable: Variable) -> str:
    """Return the axis that a coordinate variable is: "X", "Y", "Z", "T", or "" if unknown."""
    for source, role, pattern in _ROLES:
        text = (
            name.lower().replace("_", " ") if source == "name" else text_attribute(variable, source)
        )
        if re.search(pattern, text):
            return role
    return ""


def coordinate_variable(dimension: str, variables: Mapping[str, Variable]) -> str:
    """Return the name of the variable that holds positions along a dimension, or ""."""
    along = [n for n, v in variables.items() if v.dimensions == (dimension,) and v.numeric]
    if dimension in along:
        return dimension
    return next((name for name in along if axis_role(name, variables[name])), "")


def grid_mapping(variable: Variable, variables: Mapping[str, Variable]) -> Variable | None:
    """Return the variable whose attributes describe another's CRS, if there is one."""
    named = variables.get(str(variable.attributes.get("grid_mapping", "")).partition(":")[0])
    return named or variables.get("spatial_ref") or variables.get("crs")


def recognises(opening: bytes) -> bool:
    """Return whether a file's first bytes are those of classic NetCDF or of HDF5."""
    return opening.startswith((*NETCDF_MAGIC, b"\x89HDF\r\n\x1a\n"))


def read(path: Path, reading: VoxelSettings, driver: Driver, feedback: Feedback) -> Voxels:
    """Read the properties on the 3D grid that most of a file's variables share."""
    try:
        if is_truncated_netcdf(path):
            raise InputError(f'"{path.name}" is cut short or damaged. Copy it again.')
        with (
            plain_name(path) as plain,
            closing(driver.open_netcdf(plain)) as file,
            np.errstate(all="ignore"),
        ):
            most_cells = _MOST_CELLS_PER_BYTE * path.stat().st_size
            return _read_grid(path, file, most_cells, reading, driver, feedback)
    except (DriverError, OSError) as error:
        raise InputError(
            f'"{path.name}" cannot be read as NetCDF ({error}). It may be cut short: copy it again.'
        ) from error


def read_held(
    held: Variables, reading: VoxelSettings, driver: Driver, feedback: Feedback
) -> Voxels:
    """Read labelled arrays in memory as if they were a file."""
    try:
        with np.errstate(all="ignore"):
            return _read_grid(Path(HELD_NAME), held, math.inf, reading, driver, feedback)
    except DriverError as error:
        raise InputError(f"The arrays cannot be read: {error}.") from error


def _read_grid(
    path: Path,
    file: Variables,
    most_cells: float,
    reading: VoxelSettings,
    driver: Driver,
    feedback: Feedback,
) -> Voxels:
    variables = file.describe()
    dimensions, names = _main_grid(path.name, variables, feedback)
    first = variables[names[0]]
    shape = [first.shape[first.dimensions.index(dimension)] for dimension in dimensions]
    require_size(path.name, *shape)
    if math.prod(shape) > most_cells:
        raise InputError(f'"{path.name}" is too small to hold its {math.prod(shape):,} cells.')

    require_memory(f'"{path.name}"', 4 * (len(names) + 1) * math.prod(shape))
    axes = [
        read_axis(file, variables, coordinate_variable(dimension, variables))
        for dimension in dimensions
    ]
    vertical = axes[0].vertical(path.name, reading.vertical, feedback)
    mapping = grid_mapping(first, variables)
    crs = (
        read_crs(path, names[0], mapping.attributes, axes[2].unit, driver, feedback)
        if mapping
        else ""
    )
    mesh, backwards = _build_mesh(path.name, axes, vertical, crs, driver, feedback)

    def order(variable: Variable) -> StoredOrder:
        kept = [dimension for dimension in variable.dimensions if dimension in dimensions]
        return StoredOrder(tuple(map(kept.index, dimensions)), backwards)

    properties = {}
    for name in names:
        feedback.check()
        variable = variables[name]
        lone = [
            axis
            for axis, dimension in enumerate(variable.dimensions)
            if dimension not in dimensions
        ]
        stored = read_values(file, name, variable, np.float32, limited=True).squeeze(tuple(lone))
        properties[name] = np.ascontiguousarray(order(variable).to_mesh(stored))
    others = [
        coordinate_variable(dimension, variables)
        for dimension in first.dimensions
        if dimension not in dimensions
    ]
    axes += [read_axis(file, variables, name) for name in others if name]
    native = NetcdfWriter(first, order(first), axes, vertical, mapping, crs)
    coded = {name: CODES for name in names if "flag_values" in variables[name].attributes}
    units = {name: text_attribute(variables[name], "units") for name in names}
    return Voxels(mesh, properties, (str(path),), native, coded, units)


def measured_variables(variables: Mapping[str, Variable], least: int) -> list[str]:
    """Return those of numbers along at least so many dimensions, but for positions and bounds."""
    auxiliary = {
        word
        for variable in variables.values()
        for key in ("bounds", "coordinates")
        for word in str(variable.attributes.get(key, "")).split()
    }
    return [
        name
        for name, variable in variables.items()
        if variable.numeric and len(variable.shape) >= least and name not in auxiliary
    ]


def _main_grid(
    file: str, variables: Mapping[str, Variable], feedback: Feedback
) -> tuple[tuple[str, ...], list[str]]:
    """The dimensions of levels, rows and columns that most variables share, and those variables."""
    groups = defaultdict(list)
    unplaced = []
    for name in measured_variables(variables, 3):
        if dimensions := _spatial_dimensions(variables[name], variables):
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
    dimensions = max(groups, key=lambda group: len(groups[group]))
    names = groups.pop(dimensions)
    for name in unplaced + [name for group in groups.values() for name in group]:
        feedback.warn(f'"{name}" of "{file}" is left out: it is not on the grid of "{names[0]}".')
    return dimensions, names


def _spatial_dimensions(variable: Variable, variables: Mapping[str, Variable]) -> tuple[str, ...]:
    """Its dimensions along Z, Y and X; none unless they are known and all others are single."""
    roles = {}
    for dimension, size in zip(variable.dimensions, variable.shape, strict=True):
        name = coordinate_variable(dimension, variables)
        role = axis_role(name, variables[name]) if name else "T"
        if size != 1 or role in ("X", "Y", "Z"):
            roles[dimension] = role
    by_role = {role: dimension for dimension, role in roles.items()}
    if "" in by_role and "Z" not in by_role:
        by_role["Z"] = by_role.pop("")
    if (
        len(roles) != 3
        or set(by_role) != {*"XYZ"}
        or len({*variable.dimensions}) < len(variable.shape)
    ):
        return ()
    return by_role["Z"], by_role["Y"], by_role["X"]


def read_axis(file: Variables, variables: Mapping[str, Variable], name: str) -> NetcdfAxis:
    """Read a coordinate variable, with any bounds."""
    variable = variables[name]
    linked = str(variable.attributes.get("bounds", ""))
    bounds = None
    if linked in variables and variables[linked].numeric:
        if variables[linked].shape == (*variable.shape, 2):
            bounds = read_values(file, linked, variables[linked], np.float64)
        elif variables[linked].shape == (2, *variable.shape):
            bounds = read_values(file, linked, variables[linked], np.float64).T
    return NetcdfAxis(name, variable, read_values(file, name, variable, np.float64), bounds)


def read_values(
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
            return [float(number) for number in given]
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
    elif text_attribute(variable, "_Unsigned") == "true":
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


def read_crs(
    path: Path,
    name: str,
    mapping: Mapping[str, Any],
    unit: float,
    driver: Driver,
    feedback: Feedback,
) -> str:
    """Return the CRS of a grid mapping's attributes. Warn, and return "", if it is unknown."""
    if mapping.keys() <= {"GeoTransform"}:  # as rioxarray has it for a grid with no CRS
        return ""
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


def _build_mesh(
    file: str,
    axes: Sequence[NetcdfAxis],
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


@dataclass(frozen=True)
class NetcdfWriter:
    """Writes results on the axes of the file that was read.

    `model` is a property that was read, `mapping` its grid mapping; `axes` begin with Z.
    """

    model: Variable
    order: StoredOrder
    axes: Sequence[NetcdfAxis]
    vertical: Vertical
    mapping: Variable | None
    crs: str
    suffix: str = ".nc"

    def companions(self, path: Path) -> list[Path]:
        """Return no files, as one holds everything."""
        return []

    def write(self, path: Path, name: str, values: NDArray[Any]) -> None:
        """Write one property of the mesh's shape as classic NetCDF, by the CF conventions."""
        from scipy.io import netcdf_file

        stored = self.order.to_file(values).reshape(self.model.shape)
        stored = stored.astype(np.int16 if values.dtype.kind == "u" else np.float32, copy=False)
        attributes: dict[str, Any] = {"long_name": name}
        if values.dtype.kind == "u":
            classes = np.arange(1, max(int(values.max()), 1) + 1, dtype=np.int16)
            attributes["_FillValue"] = np.int16(0)
            attributes["flag_values"] = classes
            attributes["flag_meanings"] = " ".join(f"class_{number}" for number in classes)
        else:
            attributes["_FillValue"] = np.float32(np.nan)
        with writing(path), netcdf_file(path, "w", version=2) as file:
            file.Conventions = "CF-1.8"
            for axis in self.axes:
                self._add_axis(file, axis)
            if self.mapping:
                attributes["grid_mapping"] = "crs"
                wkt = {"crs_wkt": self.crs} if "[" in self.crs else {}
                _add_variable(
                    file, "crs", (), np.zeros((), np.int32), {**self.mapping.attributes, **wkt}
                )
            word = re.sub(r"\W+", "_", name, flags=re.ASCII) or "values"
            while word in file.variables or word in self.model.dimensions:
                word += "_"
            _add_variable(file, word, self.model.dimensions, stored, attributes)

    def _add_axis(self, file: Any, axis: NetcdfAxis) -> None:
        dimensions = axis.variable.dimensions
        attributes = {k: v for k, v in axis.variable.attributes.items() if k in _DESCRIPTIVE}
        if axis is self.axes[0]:
            attributes["positive"] = "up" if self.vertical == "elevation" else "down"
            if self.vertical == "draped":
                attributes["long_name"] = "depth below the ground"
        if axis.bounds is not None:
            attributes["bounds"] = linked = str(axis.variable.attributes["bounds"])
            _add_variable(file, linked, (*dimensions, "bounds_ends"), axis.bounds, {})
        _add_variable(file, axis.name, dimensions, axis.nodes, attributes)


def _add_variable(
    file: Any,
    name: str,
    dimensions: Sequence[str],
    values: NDArray[Any],
    attributes: Mapping[str, Any],
) -> None:
    sides = [_utf8(dimension) for dimension in dimensions]
    for side, size in zip(sides, values.shape, strict=True):
        if side not in file.dimensions:
            file.createDimension(side, size)
    variable = file.createVariable(_utf8(name), values.dtype, sides)
    variable.data[...] = values
    for key, value in attributes.items():
        if isinstance(value, str):
            value = value.encode(errors="replace")
        elif isinstance(value, tuple):
            value = np.array(value, np.float64)
        if name != "crs" or not (key.startswith("_") or hasattr(variable, key)):
            setattr(variable, _utf8(key), value)


def _utf8(name: str) -> str:
    """scipy writes names as Latin-1, where the format wants UTF-8."""
    return name.encode(errors="replace").decode("latin-1")
