"""The grid that a header describes by one point, a cell size and a rotation."""

from __future__ import annotations

import cmath
import math

from ...grid import Grid


def registered_grid(
    shape: tuple[int, ...],
    point: complex,
    cell: tuple[float, float],
    spacing: tuple[float, float],
    rotation: float,
) -> Grid:
    """Return the grid of (rows, columns), top row first, that has `cell` at `point`.

    `point` is easting + i × northing, and `cell` is a column and a row, counted from the top left
    corner. `spacing` is a cell's width and height. `rotation` is in degrees anticlockwise.
    """
    turn = cmath.rect(1, math.radians(rotation % 360))
    right, down = turn * spacing[0], turn * -1j * spacing[1]
    corner = point - right * cell[0] - down * cell[1]
    transform = corner.real, right.real, down.real, corner.imag, right.imag, down.imag
    return Grid(shape[0], shape[1], transform)


def grid_on_nodes(
    shape: tuple[int, ...], origin: complex, spacing: tuple[float, float], rotation: float = 0
) -> Grid:
    """Return the grid whose cells are centred on nodes, with the bottom left one at `origin`."""
    return registered_grid(shape, origin, (0.5, shape[0] - 0.5), spacing, rotation)
