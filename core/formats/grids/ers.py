"""The position of an ER Mapper grid. GDAL drops its rotation, and a registration in metres."""

from __future__ import annotations

import re
from dataclasses import replace
from pathlib import Path

from ...feedback import Feedback
from ...grid import NO_TRANSFORM, Grid
from .base import header_number, open_ascii
from .position import registered_grid


def place(path: Path, grid: Grid, feedback: Feedback) -> Grid:
    """Return the grid that GDAL read, at the position that the header gives."""
    with open_ascii(path) as file:
        entries = re.findall(r'(?m)^[ \t]*(\w+)[ \t]*=[ \t]*"?([^\s"#]*)', file.read())
    header = {key.lower(): value for key, value in reversed(entries)}

    def number(key: str, default: str = "0") -> float:
        return header_number(header.get(key.lower(), default), f"its {key}")

    # The registration point, in cells from the top left corner
    column, row = number("RegistrationCellX"), number("RegistrationCellY")
    rotation = _degrees(header.get("rotation") or "0")
    if grid.transform == NO_TRANSFORM and "metersx" in header:
        point = complex(number("MetersX"), number("MetersY"))
        width, height = number("Xdimension", "1"), number("Ydimension", "1")
        if header.get("coordinatetype", "").upper() == "RAW":
            feedback.warn(
                f'"{path.name}" has RAW coordinates, which ER Mapper does not tie to a map. '
                "MetersX and MetersY are taken as easting and northing: check its position."
            )
    elif rotation and grid.transform != NO_TRANSFORM and not grid.rotated:
        west, width, _, north, _, step_down = grid.transform
        point, height = complex(west + column * width, north + row * step_down), -step_down
    else:
        return grid
    if rotation:
        feedback.warn(
            f'"{path.name}" is turned {rotation:g}° anticlockwise about its registration point. '
            "Programs differ over ER Mapper's Rotation: check its position."
        )
    placed = registered_grid(grid.window.shape, point, (column, row), (width, height), rotation)
    return replace(placed, crs=grid.crs)


def _degrees(text: str) -> float:
    """An angle that is written as degrees:minutes:seconds."""
    parts = [abs(header_number(part, "its Rotation")) for part in text.split(":")[:3]]
    size: float = sum(part / 60**place for place, part in enumerate(parts))
    return -size if text.startswith("-") else size
