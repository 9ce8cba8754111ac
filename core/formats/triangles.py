"""A surface of triangles as Wavefront OBJ, or as the 3DFACE entities of a DXF."""

from __future__ import annotations

from pathlib import Path
from typing import Any, TextIO

from numpy.typing import NDArray

from ..arrays import Floats, Integers
from ..feedback import Feedback

_ROWS = 20_000
_DXF_CORNERS = "".join(f"{axis}{corner}\n%.13g\n" for corner in range(4) for axis in (1, 2, 3))


def write_triangles(
    path: Path, name: str, vertices: Floats, triangles: Integers, feedback: Feedback
) -> None:
    """Write (vertices, 3) of x, y, z and (triangles, 3) of indices, by the path's ending.

    `name` is that of the object or the layer, in letters, digits and underscores.
    """
    with path.open("w", encoding="ascii") as file:
        if path.suffix.lower() == ".dxf":
            file.write("0\nSECTION\n2\nENTITIES\n")
            for start in range(0, len(triangles), _ROWS):
                # A face has four corners, so a triangle repeats its last.
                corners = vertices[triangles[start : start + _ROWS, [0, 1, 2, 2]]]
                _write_rows(file, f"0\n3DFACE\n8\n{name}\n{_DXF_CORNERS}", corners, feedback)
            file.write("0\nENDSEC\n0\nEOF\n")
        else:
            file.write(f"o {name}\n")
            _write_rows(file, "v %.13g %.13g %.13g\n", vertices, feedback)
            _write_rows(file, "f %d %d %d\n", triangles + 1, feedback)


def _write_rows(file: TextIO, pattern: str, rows: NDArray[Any], feedback: Feedback) -> None:
    for start in range(0, len(rows), _ROWS):
        feedback.check()
        some = rows[start : start + _ROWS]
        file.write(pattern * len(some) % tuple(some.ravel().tolist()))
