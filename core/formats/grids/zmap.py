"""ZMap Plus grids: columns from the west, each from the north, in fields of a fixed width.

The header's limits are those of the outer nodes. GDAL reads and writes them as the cells' edges.
"""

from __future__ import annotations

import math
import re
from pathlib import Path
from typing import TextIO

import numpy as np

from ...arrays import Floats
from ...errors import InputError
from ...feedback import Feedback
from ...grid import Grid
from ..driver import Band, Driver, DriverError
from ..number_stream import not_a_number, parse_number
from .base import (
    HeldGrid,
    header_number,
    is_dummy,
    open_ascii,
    read_values,
    require_count,
    require_shape,
)
from .position import grid_on_nodes

# Spacings that need this many fewer digits under one reading of the limits are evidence for it.
# See test_zmap_limits_that_look_like_edges_get_a_warning.
_ROUNDER = 4


def recognises(opening: bytes) -> bool:
    """Return whether a file's opening has the line that starts a ZMap grid's header."""
    return bool(re.search(rb"(?im)(^|\r|\xbf)@[^,\r\n]*,[ \t]*GRID[ \t]*,", opening))


def read(path: Path, driver: Driver, feedback: Feedback) -> HeldGrid:
    """Read a grid, with its northern row first."""
    with open_ascii(path) as file:
        comments, fields, line = _read_header(file)
        width, decimals, first_column = (
            int(header_number(fields[i] or "0", "a field of its ZMap header")) for i in (0, 3, 4)
        )
        rows, columns, *limits = (header_number(word, "a ZMap limit") for word in fields[5:11])
        shape = require_shape(path, rows, columns)
        if min(shape) < 2:
            raise DriverError("a ZMap grid of one row or column has no cell size")
        null_text = fields[1] or fields[2]
        null = parse_number(null_text)
        start = file.tell()
        has_points = any("." in text.replace(null_text, "") for text in iter(file.readline, ""))
        try:
            file.seek(start)
            values = read_values(file, path, line, shape[0] * shape[1], feedback)
        except (InputError, DriverError):
            if width < 1:
                raise
            file.seek(start)
            values = _read_fields(file, path, line, width, max(first_column - 1, 0), null_text)
            require_count(len(values), shape[0] * shape[1])
    missing = is_dummy(values, math.nan if null is None else null)
    if 0 < decimals < width and not has_points:
        values /= 10.0**decimals
        feedback.warn(
            f'The values of "{path.name}" have no decimal point, so their last {decimals} digits '
            "are taken as decimals, as its header says. Check their size."
        )
    values[missing] = null
    grid = _place(path.name, shape, limits, "Created by GDAL" in comments, feedback)
    return HeldGrid(values.reshape(shape[::-1]).T, grid, (Band("float64", nodata=null),))


def _read_header(file: TextIO) -> tuple[str, list[str], int]:
    """The comments, the fields between the two @ lines, and the number of the first data line."""
    comments, fields, marks, number = "", list[str](), 0, 1
    while True:
        start, line = file.tell(), file.readline()
        text = line.strip()
        if text.startswith("@"):
            marks += 1
        elif line and (not marks or re.match(r"$|!|\+\s*[A-Za-z]", text)):
            comments += line
        elif line and marks == 1:
            fields += [word.strip() for word in text.removesuffix(",").split(",")]
        else:
            break
        number += 1
    if marks != 2 or len(fields) < 11:
        raise DriverError("its ZMap header is not complete. Copy or export it again")
    file.seek(start)
    return comments, fields, number


def _read_fields(file: TextIO, path: Path, first: int, width: int, skip: int, null: str) -> Floats:
    """Cut the lines by width, for values that touch or a null that is a word."""
    values = []
    for number, line in enumerate(file, first):
        text = "" if line.startswith("!") else line.rstrip("\x1a \t\n")
        for start in range(skip, len(text), width):
            word = text[start : start + width].strip()
            value = parse_number(word)
            if value is None and word not in ("", null):
                raise not_a_number(path, number, word)
            values.append(math.nan if value is None else value)
    return np.array(values)


def _place(
    name: str, shape: tuple[int, int], limits: list[float], by_gdal: bool, feedback: Feedback
) -> Grid:
    """The limits are nodes, unless GDAL wrote them and the spacing does not say otherwise."""
    west, east, south, north = limits
    as_nodes = (east - west) / (shape[1] - 1), (north - south) / (shape[0] - 1)
    as_edges = (east - west) / shape[1], (north - south) / shape[0]
    for_edges = sum(map(_digits, as_nodes)) - sum(map(_digits, as_edges))
    if by_gdal and for_edges > -_ROUNDER:
        say = feedback.note if for_edges >= _ROUNDER else feedback.warn
        say(f'The limits of "{name}" are taken as cell edges, which is how GDAL writes ZMap.')
        return grid_on_nodes(shape, complex(west, south) + complex(*as_edges) / 2, as_edges)
    if for_edges >= _ROUNDER:
        feedback.warn(
            f'The limits of "{name}" are taken as its outer nodes, as ZMap defines them, which '
            f"puts these {as_nodes[0]:g} apart. If its cells are {as_edges[0]:g} wide, the limits "
            "are their edges: convert it to GeoTIFF with GDAL, which reads them so."
        )
    return grid_on_nodes(shape, complex(west, south), as_nodes)


def _digits(spacing: float) -> int:
    """The number of significant digits in a spacing, up to seven."""
    return len(f"{abs(spacing):.6e}".partition("e")[0].replace(".", "").rstrip("0"))
