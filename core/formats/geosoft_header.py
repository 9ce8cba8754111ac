"""Where a Geosoft grid lies: its binary header, and the CRS in the metadata beside it."""

from __future__ import annotations

import cmath
import math
import re
import struct
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element  # nosec B405 # only a type

import numpy as np

from ..grid import Grid
from ..names import one_line
from .documents import read_xml
from .driver import Band, DriverError

HEADER_BYTES = 512
MAX_SIDE = 1_000_000

_COMPRESSED = 0x400
_COLOUR = (4, 3)
# (bytes per element, sign flag): (type, dummy)
_ELEMENTS = {
    (1, 0): ("u1", 255),
    (1, 1): ("i1", -127),
    (2, 0): ("<u2", 65535),
    (2, 1): ("<i2", -32767),
    (4, 0): ("<u4", 4294967295),
    (4, 1): ("<i4", -2147483647),
    (4, 2): ("<f4", float(np.float32(-1e32))),
    (8, 2): ("<f8", -1e32),
}

_MAX_BYTES = 32 * 2**20
# Only this one is current: the lineage holds the projections of earlier grids.
_PROJECTION = ".//{*}dataset/{*}georeference/{*}projection"


@dataclass(frozen=True)
class GeosoftHeader:
    """The file holds `vectors` of `elements`: rows from the south or, `by_column`, columns from
    the west. Both start at `origin`, the south-western node, as easting + i × northing.
    `spacing` is along a row and along a column; `rotation` is in degrees anticlockwise."""

    band: Band
    dtype: np.dtype[Any]
    compressed: bool
    by_column: bool
    vectors: int
    elements: int
    origin: complex
    spacing: tuple[float, float]
    rotation: float

    @property
    def vector_bytes(self) -> int:
        return self.elements * self.dtype.itemsize

    @property
    def grid(self) -> Grid:
        """With the northern row first, and each cell centred on its node."""
        height, width = (self.vectors, self.elements)[:: -1 if self.by_column else 1]
        right, down = self.turn * self.spacing[0], self.turn * -1j * self.spacing[1]
        corner = self.origin - right / 2 - down * (height - 0.5)
        transform = corner.real, right.real, down.real, corner.imag, right.imag, down.imag
        return Grid(height, width, transform)

    @property
    def turn(self) -> complex:
        """Multiplying by this applies the rotation."""
        return cmath.rect(1, math.radians(self.rotation % 360))


def starts_a_grid(data: bytes) -> bool:
    """The format has no signature, but its first five integers can take few values."""
    if len(data) < 8:
        return False
    size, sign = struct.unpack_from("<2i", data)
    known = (size & ~_COMPRESSED, sign) in (*_ELEMENTS, _COLOUR)
    return known and (len(data) < 20 or 1 <= abs(struct.unpack_from("<i", data, 16)[0]) <= 4)


def parse_header(data: bytes) -> GeosoftHeader:
    if not starts_a_grid(data):
        raise DriverError("it is not a Geosoft grid")
    if len(data) < HEADER_BYTES:
        raise DriverError("it is cut short, within its header. Copy or download it again")
    size, sign, elements, vectors, order = struct.unpack_from("<5i", data)
    along, across, east, north, rotation, base, factor = struct.unpack_from("<7d", data, 20)
    element = size & ~_COMPRESSED, sign
    if element == _COLOUR:
        raise DriverError(
            "it is a colour grid, which holds a picture and not measurements. "
            "Use the grid that it was made from"
        )
    if abs(order) != 1:
        raise DriverError(f"its storage order is {order}, and Geosoft only writes 1 and -1")
    if not (0 < elements <= MAX_SIDE and 0 < vectors <= MAX_SIDE):
        raise DriverError(f"its header is damaged: it claims {elements} × {vectors} nodes")
    # Comparisons that NaN and the dummy, -1e32, both fail.
    if not (1e-30 < along < 1e30 and 1e-30 < across < 1e30):
        raise DriverError(f"its header is damaged: the nodes are {along:g} × {across:g} apart")
    if not all(abs(number) < 1e30 for number in (east, north, rotation)):
        raise DriverError("its header is damaged: the origin or the rotation is not a number")
    if not (abs(base) < 1e30 and 1e-300 < abs(factor) < 1e300):
        raise DriverError(f"its header is damaged: the base is {base:g} and the factor {factor:g}")
    code, dummy = _ELEMENTS[element]
    dtype = np.dtype(code)
    return GeosoftHeader(
        band=Band(dtype.name, nodata=dummy, scale=1 / factor, offset=base),
        dtype=dtype,
        compressed=bool(size & _COMPRESSED),
        by_column=order < 0,
        vectors=vectors,
        elements=elements,
        origin=complex(east, north),
        spacing=(across, along) if order < 0 else (along, across),
        rotation=rotation,
    )


@dataclass(frozen=True)
class GeosoftSidecar:
    """Either `crs`, or a `problem` that says why there is none.

    A grid that is not `on_map`, such as a section, has coordinates that no CRS can describe.
    """

    path: Path | None
    crs: str = ""
    problem: str = ""
    on_map: bool = True


class _Unusable(Exception):
    """Completes a sentence that starts with the sidecar's name."""


def read_sidecar(grid: Path, header: GeosoftHeader) -> GeosoftSidecar:
    """Never fails: a grid is still of use with a CRS from elsewhere."""
    names = [grid.with_name(grid.name + ending) for ending in (".xml", ".XML")]
    path = None
    try:
        path = next(filter(Path.is_file, names), None)
        if path is None:
            return GeosoftSidecar(None, problem=f'there is no "{names[0].name}" beside it')
        if path.stat().st_size > _MAX_BYTES:
            raise _Unusable("is too large to be a grid's metadata")
        root = read_xml(path)
        if plane := _own_plane(root):
            problem = f'"{path.name}" describes {plane}, whose X and Y are not map coordinates'
            return GeosoftSidecar(path, problem=problem, on_map=False)
        return GeosoftSidecar(path, _crs(root, header))
    except _Unusable as error:
        reason = str(error)
    except (OSError, ValueError, LookupError) as error:
        reason = f"cannot be read ({error})"
    return GeosoftSidecar(path, problem=f'"{(path or names[0]).name}" {reason}')


def _own_plane(root: Element) -> str:
    """What the grid is, if its coordinates lie in a plane of its own; empty for a map."""
    orientation = root.find(_PROJECTION + "/{*}orientation")
    if orientation is None:
        return ""
    kind = orientation.get("type", "DEFAULT").upper()
    if "SECTION" in kind:
        return "a vertical section"
    if kind not in ("DEFAULT", "PLAN"):
        return "a plane oriented in 3D"
    # A level slice is still a map if it is only raised or lowered.
    moves = [
        float(value)
        for element in orientation.iter()
        for name, value in element.attrib.items()
        if name in ("x", "y") or name.startswith("rot")
    ]
    return "a shifted or turned plan" if any(moves) else ""


def _crs(root: Element, header: GeosoftHeader) -> str:
    projection = root.find(_PROJECTION)
    if projection is None or projection.get("type", "").upper() == "UNKNOWN":
        raise _Unusable("names none")
    _check_extent(root, header)
    _check_warp(projection, header)
    code, wkt = projection.get("wellknown_epsg", "").strip(), _esri_wkt(root)
    name = one_line(projection.get("name", ""))[:100]
    units = projection.find("{*}units")
    metres = 1.0 if units is None else float(units.get("unit_scale", 1))
    if metres != 1:
        # Geosoft lets any CRS take any unit, so only a text that states the unit will do.
        stated = re.findall(r'UNIT\["[^"]*",\s*([\d.eE+-]+)', wkt)
        if stated and math.isclose(float(stated[-1]), metres, rel_tol=1e-7):
            return re.sub(r",\s*AUTHORITY\[[^]]*\]\s*\]$", "]", wkt)
        raise _Unusable(f'gives "{name}" in units of {metres:g} m, with no definition to match')
    if re.fullmatch(r"[1-9][0-9]{3,4}", code):
        return f"EPSG:{code}"
    if wkt:
        return wkt
    raise _Unusable(f'gives "{name}" with neither an EPSG code nor a definition')


def _esri_wkt(root: Element) -> str:
    for code in root.iterfind("{*}referenceSystemInfo//{*}code"):
        text = one_line("".join(code.itertext()))
        if text.startswith(("PROJCS[", "GEOGCS[")) and text.count("[") == text.count("]"):
            return text
    return ""


def _check_extent(root: Element, header: GeosoftHeader) -> None:
    """A program that replaces the grid may leave the old metadata."""
    extent = root.find(".//{*}dataset/{*}georeference//{*}extent2d")
    if extent is None:
        return
    low, high = ([float(extent.get(end + axis, "nan")) for axis in "xy"] for end in ("min", "max"))
    corners = header.grid.locate(header.grid.lattice(2))
    if (corners.max(axis=1) < low).any() or (corners.min(axis=1) > high).any():
        raise _Unusable("describes a grid that lies elsewhere")


def _check_warp(projection: Element, header: GeosoftHeader) -> None:
    """A rotated grid repeats its rotation as a warp. Any other warp moves it off its header."""
    for point in projection.iterfind("{*}warp/{*}warp_point"):
        before, after = (
            complex(*(float(point.get(side + axis, "nan")) for axis in "xy")) for side in "io"
        )
        turned = header.origin + (before - header.origin) * header.turn
        if not abs(turned - after) < 0.1 * min(header.spacing):
            raise _Unusable("places the grid by a warp, which is not applied")
