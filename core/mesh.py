"""Where a 3D grid's cells are. Arrays are (levels, rows, columns): levels count down from the top,
rows from the north and columns from the west, as seen in the mesh's own frame."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from .arrays import Floats, Integers
from .errors import InputError
from .grid import NO_TRANSFORM, Transform
from .limits import MAX_LEVELS, MAX_VOXELS, require_memory

# What the file's third coordinate was: an elevation, a depth below a flat datum such as sea level,
# or a depth below the ground. A mesh holds a depth as its negative.
Vertical = Literal["elevation", "depth", "draped"]
# Whether the edges of levels, rows and columns fall or rise
SENSES = (-1, -1, 1)


@dataclass(frozen=True, eq=False)
class Mesh:
    """Cell edges, one more than there are cells: `levels` and `rows` fall, `columns` rise.

    `frame` takes a (column, row) coordinate to easting and northing, in GDAL's order; it is the
    identity unless the mesh is rotated. `unit` is the metres in one unit of length, or 0 if that
    is not known. Where the CRS is in degrees, it applies to the levels alone.
    """

    levels: Floats
    rows: Floats
    columns: Floats
    frame: Transform = NO_TRANSFORM
    crs: str = ""
    vertical: Vertical = "elevation"
    unit: float = 0.0

    @property
    def shape(self) -> tuple[int, int, int]:
        """The numbers of levels, rows and columns."""
        return len(self.levels) - 1, len(self.rows) - 1, len(self.columns) - 1

    @property
    def edges(self) -> tuple[Floats, Floats, Floats]:
        """The cells' edges along each axis of an array."""
        return self.levels, self.rows, self.columns

    @property
    def widths(self) -> list[Floats]:
        """The cells' sizes along each axis of an array."""
        return [np.abs(np.diff(edges)) for edges in self.edges]

    @property
    def centres(self) -> list[Floats]:
        """The cells' middles along each axis of an array."""
        return [(edges[:-1] + edges[1:]) / 2 for edges in self.edges]

    @property
    def matrix(self) -> Floats:
        """(2, 3): takes (along columns, along rows, 1) to easting and northing."""
        east, a, b, north, c, d = self.frame
        return np.array([[a, b, east], [c, d, north]])

    @property
    def rotated(self) -> bool:
        """Whether its own frame differs from that of the CRS."""
        return self.frame != NO_TRANSFORM

    def to_map(self, local: Floats) -> Floats:
        """Convert (2, n) coordinates along `columns` and `rows` to eastings and northings."""
        return self.matrix[:, :2] @ local + self.matrix[:, 2:]

    def plan(self) -> Floats:
        """Return (2, rows × columns): the easting and northing of each column of cells."""
        _, rows, columns = self.centres
        return self.to_map(np.array(np.meshgrid(columns, rows)).reshape(2, -1))

    def under(self, points: Floats) -> Integers:
        """Return flat indices into a level for (2, n) eastings and northings; −1 outside."""
        across, along = np.linalg.solve(self.matrix[:, :2], points - self.matrix[:, 2:])
        row, column = cell_at(self.rows, along), cell_at(self.columns, across)
        return np.where((row < 0) | (column < 0), -1, row * self.shape[2] + column)

    def scaled(self, across: float, down: float) -> Mesh:
        """Return the mesh in other units: horizontal lengths times `across`, vertical times
        `down`."""
        east, a, b, north, c, d = self.frame
        return replace(
            self,
            levels=self.levels * down,
            rows=self.rows * across,
            columns=self.columns * across,
            frame=(east * across, a, b, north * across, c, d),
        )

    def coincides(self, other: Mesh) -> bool:
        """Return whether the cells are the same to within a hundredth of the smallest, CRS
        aside."""
        if self.shape != other.shape or (self.vertical == "draped") != (other.vertical == "draped"):
            return False
        down, *across = (0.01 * widths.min() for widths in self.widths)
        return bool(
            np.abs(self.levels - other.levels).max() < down
            and np.abs(self.plan() - other.plan()).max() < min(across)
        )

    def __str__(self) -> str:
        return "{2} × {1} × {0} cells".format(*self.shape)


def cell_at(edges: Floats, positions: Floats) -> Integers:
    """Return the cell that holds each position, between edges that rise or fall; −1 outside or for
    NaN.

    A position on an edge belongs to the later cell, except on the last edge.
    """
    sign = np.sign(edges[-1] - edges[0])
    cells = np.searchsorted(sign * edges[:-1], sign * positions, "right") - 1
    return np.where(sign * positions <= sign * edges[-1], cells, -1)


def edges_around(nodes: Floats, lone: float = 1.0) -> Floats:
    """Return edges halfway between ordered nodes. A single node gets a cell `lone` wide, signed."""
    if len(nodes) == 1:
        return nodes[0] + np.array([-lone, lone]) / 2
    middles = (nodes[:-1] + nodes[1:]) / 2
    return np.concatenate([[2 * nodes[0] - middles[0]], middles, [2 * nodes[-1] - middles[-1]]])


def require_size(name: str, levels: int, rows: int, columns: int) -> None:
    """Refuse the size that a file claims, if it is absurd. Call it before any allocation."""
    size = f"{columns:,} × {rows:,} × {levels:,} cells"
    if min(levels, rows, columns) < 1:
        raise InputError(f'"{name}" claims {size}, which is no grid.')
    if int(levels) * int(rows) * int(columns) > MAX_VOXELS or levels > MAX_LEVELS:
        raise InputError(
            f'"{name}" claims {size}. The limits are {MAX_VOXELS:,} cells and {MAX_LEVELS:,} '
            "levels. If that is its real size, cut out the part that you need."
        )
    # A property is held twice while it is put in order.
    require_memory(f'"{name}"', 8 * int(levels) * int(rows) * int(columns))


def require_sound(name: str, mesh: Mesh) -> Mesh:
    """Return the mesh, unless a damaged file gave it cells of no size, or of no finite size."""
    with np.errstate(all="ignore"):
        sound = all(
            (np.abs(edges) < 1e12).all() and (sign * np.diff(edges) > 0).all()
            for sign, edges in zip(SENSES, mesh.edges, strict=True)
        )
        sound = sound and bool((np.abs(mesh.matrix) < 1e12).all())
        if not (sound and abs(np.linalg.det(mesh.matrix[:, :2])) > 1e-9):
            raise InputError(f'"{name}" has cells whose position or size is zero or not a number.')
    return mesh
