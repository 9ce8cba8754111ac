"""A surface of triangles as Wavefront OBJ, or as the 3DFACE entities of a DXF."""

from __future__ import annotations

import colorsys
import math
import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO

from numpy.typing import NDArray

from ..arrays import Floats, Integers
from ..feedback import Feedback

_ROWS = 20_000
_DXF_CORNERS = "".join(f"{axis}{corner}\n%.13g\n" for corner in range(4) for axis in (1, 2, 3))
# The DXF is of release 12, which every program reads. Its layers have short names in ASCII.
_LONGEST_LAYER = 31
# AutoCAD's colours 10 to 249 are 24 hues in these five shades, each in full and half saturation.
_SHADES = (255, 204, 153, 127, 76)
_GREYS = {250: 51, 251: 91, 252: 132, 253: 173, 254: 214, 255: 255}


@dataclass(frozen=True, eq=False)
class Surface:
    """(vertices, 3) of x, y, z and (triangles, 3) of indices, with a name and an RGB colour."""

    name: str
    colour: tuple[int, int, int]
    vertices: Floats
    triangles: Integers


def material_files(path: Path) -> list[Path]:
    """Return the file that holds the colour of an OBJ, or none for a DXF.

    Its name has no spaces, which an OBJ would take to part several files.
    """
    stem = re.sub(r"[\s#]", "_", path.stem)
    return [] if path.suffix.lower() == ".dxf" else [path.with_name(f"{stem}.mtl")]


def write_surface(path: Path, surface: Surface, feedback: Feedback) -> None:
    """Write a DXF or an OBJ, by the path's ending."""
    with path.open("w", encoding="utf-8") as file:
        if materials := material_files(path):
            _write_obj(file, materials[0], surface, feedback)
        else:
            _write_dxf(file, surface, feedback)


def _write_obj(file: TextIO, materials: Path, surface: Surface, feedback: Feedback) -> None:
    name = "_".join(re.findall(r"\w+", surface.name))
    colour = " ".join(f"{part / 255:.4f}" for part in surface.colour)
    materials.write_text(f"newmtl {name}\nKd {colour}\n", encoding="utf-8")
    file.write(f"mtllib {materials.name}\no {name}\nusemtl {name}\n")
    _write_rows(file, "v %.13g %.13g %.13g\n", surface.vertices, feedback)
    _write_rows(file, "f %d %d %d\n", surface.triangles + 1, feedback)


def _write_dxf(file: TextIO, surface: Surface, feedback: Feedback) -> None:
    plain = unicodedata.normalize("NFKD", surface.name).encode("ascii", "ignore").decode()
    layer = "_".join(re.findall(r"\w+", plain))[:_LONGEST_LAYER]
    face = f"0\n3DFACE\n8\n{layer}\n62\n{_colour_index(surface.colour)}\n{_DXF_CORNERS}"
    file.write("0\nSECTION\n2\nENTITIES\n")
    for start in range(0, len(surface.triangles), _ROWS):
        # A face has four corners, so a triangle repeats its last.
        corners = surface.vertices[surface.triangles[start : start + _ROWS, [0, 1, 2, 2]]]
        _write_rows(file, face, corners, feedback)
    file.write("0\nENDSEC\n0\nEOF\n")


def _colour_index(colour: tuple[int, int, int]) -> int:
    """Return the number of the nearest of AutoCAD's indexed colours."""
    palette = {number: (float(grey),) * 3 for number, grey in _GREYS.items()}
    for number in range(10, 250):
        hue, tone = divmod(number - 10, 10)
        palette[number] = colorsys.hsv_to_rgb(hue / 24, 0.5 if tone % 2 else 1, _SHADES[tone // 2])
    return min(palette, key=lambda number: math.dist(palette[number], colour))


def _write_rows(file: TextIO, pattern: str, rows: NDArray[Any], feedback: Feedback) -> None:
    for start in range(0, len(rows), _ROWS):
        feedback.check()
        some = rows[start : start + _ROWS]
        file.write(pattern * len(some) % tuple(some.ravel().tolist()))
