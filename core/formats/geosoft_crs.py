"""The CRS of a Geosoft grid, from the metadata that Oasis montaj writes beside it."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass
from pathlib import Path
from xml.etree.ElementTree import Element  # nosec B405 # only a type

from .geosoft_header import Header
from .text import one_line
from .xml_tree import read_xml

_MAX_BYTES = 32 * 2**20
# Only this one is current: the lineage holds the projections of earlier grids.
_PROJECTION = ".//{*}dataset/{*}georeference/{*}projection"


@dataclass(frozen=True)
class Sidecar:
    """Either `crs`, or a `problem` that says why there is none.

    A grid that is not `on_map`, such as a section, has coordinates that no CRS can describe.
    """

    path: Path | None
    crs: str = ""
    problem: str = ""
    on_map: bool = True


class _Unusable(Exception):
    """Completes a sentence that starts with the sidecar's name."""


def read_sidecar(grid: Path, header: Header) -> Sidecar:
    """Never fails: a grid is still of use with a CRS from elsewhere."""
    names = [grid.with_name(grid.name + ending) for ending in (".xml", ".XML")]
    path = None
    try:
        path = next(filter(Path.is_file, names), None)
        if path is None:
            return Sidecar(None, problem=f'there is no "{names[0].name}" beside it')
        if path.stat().st_size > _MAX_BYTES:
            raise _Unusable("is too large to be a grid's metadata")
        root = read_xml(path)
        if plane := _own_plane(root):
            problem = f'"{path.name}" describes {plane}, whose X and Y are not map coordinates'
            return Sidecar(path, problem=problem, on_map=False)
        return Sidecar(path, _crs(root, header))
    except _Unusable as error:
        reason = str(error)
    except (OSError, ValueError, LookupError) as error:
        reason = f"cannot be read ({error})"
    return Sidecar(path, problem=f'"{(path or names[0]).name}" {reason}')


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


def _crs(root: Element, header: Header) -> str:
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


def _check_extent(root: Element, header: Header) -> None:
    """A program that replaces the grid may leave the old metadata."""
    extent = root.find(".//{*}dataset/{*}georeference//{*}extent2d")
    if extent is None:
        return
    low, high = ([float(extent.get(end + axis, "nan")) for axis in "xy"] for end in ("min", "max"))
    corners = header.grid.locate(header.grid.lattice(2))
    if (corners.max(axis=1) < low).any() or (corners.min(axis=1) > high).any():
        raise _Unusable("describes a grid that lies elsewhere")


def _check_warp(projection: Element, header: Header) -> None:
    """A rotated grid repeats its rotation as a warp. Any other warp moves it off its header."""
    for point in projection.iterfind("{*}warp/{*}warp_point"):
        before, after = (
            complex(*(float(point.get(side + axis, "nan")) for axis in "xy")) for side in "io"
        )
        turned = header.origin + (before - header.origin) * header.turn
        if not abs(turned - after) < 0.1 * min(header.spacing):
            raise _Unusable("places the grid by a warp, which is not applied")
