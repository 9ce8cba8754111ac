"""Legacy binary VTK files, for ParaView. Its axes run east, north and up, the first fastest."""

from __future__ import annotations

import math
import string
from collections.abc import Mapping
from pathlib import Path
from typing import Any, BinaryIO
from urllib.parse import quote

import numpy as np
from numpy.typing import NDArray

from ...feedback import Feedback
from ...mesh import Mesh
from ...names import one_line

_TYPES = {"u1": "unsigned_char", "u2": "unsigned_short", "u4": "unsigned_int", "f4": "float"}
_PLAIN = string.punctuation.replace("%", "").replace('"', "")
# VTK reads a name into 256 bytes.
_LONGEST_NAME = 240


def write_vtk(
    path: Path, mesh: Mesh, fields: Mapping[str, NDArray[Any]], feedback: Feedback
) -> None:
    """Write fields of the mesh's shape as cell data. A viewer shows the first."""
    with path.open("wb") as file:
        file.write(b"# vtk DataFile Version 3.0\nWritten by LithoCluster\nBINARY\n")
        _write_grid(file, mesh, feedback)
        count = math.prod(mesh.shape)
        file.write(f"CELL_DATA {count}\n".encode())
        for number, (name, values) in enumerate(fields.items()):
            code = values.dtype.str[1:]
            code, kind = (code, _TYPES[code]) if code in _TYPES else ("f8", "double")
            # Unless told otherwise, VTK reads only the first SCALARS but every array of a FIELD.
            if number == 0:
                file.write(
                    f"SCALARS {_escape_name(name, 1)} {kind} 1\nLOOKUP_TABLE default\n".encode()
                )
            else:
                opening = f"FIELD FieldData {len(fields) - 1}\n" if number == 1 else ""
                file.write(f"{opening}{_escape_name(name, number + 1)} 1 {count} {kind}\n".encode())
            for done, level in enumerate(values[::-1], 1):
                file.write(level[::-1].astype(f">{code}").tobytes())
                feedback.advance((number + done / len(values)) / len(fields))
            file.write(b"\n")


def _write_grid(file: BinaryIO, mesh: Mesh, feedback: Feedback) -> None:
    axes = east, north, up = mesh.columns, mesh.rows[::-1], mesh.levels[::-1]
    kind = "STRUCTURED_GRID" if mesh.rotated else "RECTILINEAR_GRID"
    file.write(f"DATASET {kind}\nDIMENSIONS {len(east)} {len(north)} {len(up)}\n".encode())
    if not mesh.rotated:
        for letter, edges in zip("XYZ", axes, strict=True):
            file.write(f"{letter}_COORDINATES {len(edges)} double\n".encode())
            file.write(edges.astype(">f8").tobytes() + b"\n")
        return
    corners = np.empty((len(east) * len(north), 3), ">f8")
    corners[:, :2] = mesh.to_map(np.array(np.meshgrid(east, north)).reshape(2, -1)).T
    file.write(f"POINTS {len(corners) * len(up)} double\n".encode())
    for elevation in up:
        feedback.check()
        corners[:, 2] = elevation
        file.write(corners.tobytes())
    file.write(b"\n")


def _escape_name(name: str, number: int) -> str:
    """One word, with the escapes that VTK undoes. A name that is cut keeps its field's number."""
    whole = one_line(name)
    kept = whole[:_LONGEST_NAME]
    while len(quote(kept, _PLAIN)) > _LONGEST_NAME:
        kept = kept[:-1]
    return quote(kept if kept and kept == whole else f"{kept}~{number}", _PLAIN)
