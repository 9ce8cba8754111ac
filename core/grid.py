"""Where a raster's cells are. Rows count down from the first, columns to the right."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from .arrays import Floats, Integers, Mask

# Outputs are tiled, and inputs sampled, in squares of this many cells a side.
TILE = 256

Transform = tuple[float, float, float, float, float, float]
NO_TRANSFORM: Transform = (0.0, 1.0, 0.0, 0.0, 0.0, 1.0)
# Longitude and latitude on WGS 84
GEOGRAPHIC = "EPSG:4326"


def crs_name(crs: str) -> str:
    return crs.split('"')[1] if '"' in crs else crs  # WKT starts with its name


@dataclass(frozen=True)
class Window:
    row: int
    column: int
    height: int
    width: int

    @classmethod
    def from_slices(cls, slices: tuple[slice, ...]) -> Window:
        rows, columns = slices
        return cls(rows.start, columns.start, rows.stop - rows.start, columns.stop - columns.start)

    @classmethod
    def around(cls, x: Floats | Integers, y: Floats | Integers, margin: int = 0) -> Window:
        """The least that holds the cells at these columns and rows, with a margin of cells."""
        left, top = int(x.min()) - margin, int(y.min()) - margin
        return cls(top, left, int(y.max()) + margin + 1 - top, int(x.max()) + margin + 1 - left)

    @property
    def shape(self) -> tuple[int, int]:
        return self.height, self.width

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.row, self.row + self.height), slice(self.column, self.column + self.width)

    def indices(self, columns: Integers, rows: Integers) -> Integers:
        """The flat indices into the window of cells at these columns and rows of its grid."""
        return (rows - self.row) * self.width + columns - self.column

    def moved(self, columns: int, rows: int) -> Window:
        return replace(self, row=self.row + rows, column=self.column + columns)

    def clipped(self, height: int, width: int) -> Window:
        """The part within a grid of that size, which may have no cells."""
        row, column = max(self.row, 0), max(self.column, 0)
        bottom, right = min(self.row + self.height, height), min(self.column + self.width, width)
        return Window(row, column, max(bottom - row, 0), max(right - column, 0))

    def split(self, height: int, width: int) -> Iterator[Window]:
        """Windows of at most that size that cover this one, row by row."""
        bottom, right = self.row + self.height, self.column + self.width
        for row in range(self.row, bottom, height):
            for column in range(self.column, right, width):
                yield Window(row, column, min(height, bottom - row), min(width, right - column))


@dataclass(frozen=True)
class Grid:
    """`transform` is in GDAL's order; `crs` is WKT, an EPSG code, a PROJ string or empty."""

    height: int
    width: int
    transform: Transform = NO_TRANSFORM
    crs: str = ""

    @property
    def window(self) -> Window:
        return Window(0, 0, self.height, self.width)

    @property
    def matrix(self) -> Floats:
        """Takes (column, row, 1) of a cell corner to (easting, northing, 1)."""
        east, a, b, north, c, d = self.transform
        return np.array([[a, b, east], [c, d, north], [0, 0, 1]])

    @property
    def cell_size(self) -> tuple[float, float]:
        """A cell's width and height in the units of the CRS."""
        width, height = np.hypot(*self.matrix[:2, :2])
        return float(width), float(height)

    @property
    def cell_text(self) -> str:
        return " × ".join(f"{side:.8g}" for side in self.cell_size)

    @property
    def rotated(self) -> bool:
        return max(abs(self.transform[2]), abs(self.transform[4])) > 1e-9 * min(self.cell_size)

    @property
    def middle(self) -> Floats:
        return np.array([[self.width / 2], [self.height / 2]])

    def lattice(self, count: int, margin: float = 0) -> Floats:
        """(2, count²) of (column, row) from edge to edge, and `margin` grid sizes beyond."""
        steps = np.linspace(-margin, 1 + margin, count)
        return np.array(np.meshgrid(steps * self.width, steps * self.height)).reshape(2, -1)

    def locate(self, positions: Floats) -> Floats:
        """(2, n) of (column, row) from the corner → eastings and northings."""
        return self.matrix[:2, :2] @ positions + self.matrix[:2, 2:]

    def to_positions(self, points: Floats) -> Floats:
        """The reverse of `locate`."""
        return np.linalg.solve(self.matrix[:2, :2], points - self.matrix[:2, 2:])

    def holds(self, positions: Floats) -> Mask:
        """Which of (2, n) positions lie on the grid or its edge."""
        x, y = positions
        return (x >= 0) & (x <= self.width) & (y >= 0) & (y <= self.height)

    def centres(self, window: Window, cells: Integers) -> Floats:
        """Eastings and northings of the cells at flat indices into a window."""
        row, column = np.divmod(cells, window.width)
        return self.locate(np.array([column + window.column + 0.5, row + window.row + 0.5]))

    def north_up(self) -> Grid:
        """The same cells with the northern row and the western column first."""
        if self.rotated or self.transform == NO_TRANSFORM:
            return self
        east, north = self.locate(self.lattice(2)).tolist()
        across, down = self.cell_size
        return replace(self, transform=(min(east), across, 0.0, max(north), 0.0, -down))

    def resized(self, side: float) -> Grid:
        """Square cells of that size from the same corner, enough to cover these."""
        across, down = (side / each for each in self.cell_size)
        east, a, b, north, c, d = self.transform
        height, width = math.ceil(self.height / down - 1e-6), math.ceil(self.width / across - 1e-6)
        transform = (east, a * across, b * down, north, c * across, d * down)
        return Grid(max(height, 1), max(width, 1), transform, self.crs)

    def cropped(self, left: int, top: int, right: int, bottom: int) -> Grid:
        """The cells between those edges, which may lie outside."""
        east, north = self.locate(np.array([[left], [top]], float)).ravel().tolist()
        _, a, b, _, c, d = self.transform
        return Grid(bottom - top, right - left, (east, a, b, north, c, d), self.crs)

    def coincides(self, other: Grid) -> bool:
        """Whether the cells are the same to within a hundredth of one, CRS aside."""
        corners = np.array([[0, self.width, 0], [0, 0, self.height], [1, 1, 1]])
        apart = np.abs((self.matrix - other.matrix) @ corners).max()
        return self.window == other.window and bool(apart < 0.01 * min(self.cell_size))

    def __str__(self) -> str:
        origin = f"({self.transform[0]:.10g}, {self.transform[3]:.10g})"
        return f"{self.width} × {self.height} cells of {self.cell_text} from {origin}"
