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
# What the coordinates of a grid with no CRS are said to be in
NO_UNIT = "map units"
# Longitude and latitude on WGS 84
GEOGRAPHIC = "EPSG:4326"


def crs_name(crs: str) -> str:
    """Return the name in a WKT string, or any other form of CRS as it is."""
    return crs.split('"')[1] if '"' in crs else crs  # WKT starts with its name


@dataclass(frozen=True)
class Window:
    """A rectangle of cells: its first row and column, and its size."""

    row: int
    column: int
    height: int
    width: int

    @classmethod
    def from_slices(cls, slices: tuple[slice, ...]) -> Window:
        """Return the window of a slice of rows and a slice of columns."""
        rows, columns = slices
        return cls(rows.start, columns.start, rows.stop - rows.start, columns.stop - columns.start)

    @classmethod
    def around(cls, x: Floats | Integers, y: Floats | Integers, margin: int = 0) -> Window:
        """Return the smallest window that holds these columns and rows, with a margin of cells."""
        left, top = int(x.min()) - margin, int(y.min()) - margin
        return cls(top, left, int(y.max()) + margin + 1 - top, int(x.max()) + margin + 1 - left)

    @property
    def shape(self) -> tuple[int, int]:
        """(height, width), as of an array of its cells."""
        return self.height, self.width

    @property
    def slices(self) -> tuple[slice, slice]:
        """Its rows and its columns, for indexing an array of the whole grid."""
        return slice(self.row, self.row + self.height), slice(self.column, self.column + self.width)

    def indices(self, columns: Integers, rows: Integers) -> Integers:
        """Return the flat indices into the window of cells at these columns and rows of its
        grid."""
        return (rows - self.row) * self.width + columns - self.column

    def moved(self, columns: int, rows: int) -> Window:
        """Return the window shifted right and down by so many cells."""
        return replace(self, row=self.row + rows, column=self.column + columns)

    def clipped(self, height: int, width: int) -> Window:
        """Return the part within a grid of that size, which may have no cells."""
        row, column = max(self.row, 0), max(self.column, 0)
        bottom, right = min(self.row + self.height, height), min(self.column + self.width, width)
        return Window(row, column, max(bottom - row, 0), max(right - column, 0))

    def split(self, height: int, width: int) -> Iterator[Window]:
        """Yield windows of at most that size that cover this one, row by row."""
        bottom, right = self.row + self.height, self.column + self.width
        for row in range(self.row, bottom, height):
            for column in range(self.column, right, width):
                yield Window(row, column, min(height, bottom - row), min(width, right - column))


@dataclass(frozen=True)
class Grid:
    """A raster's size and position.

    `transform` is in GDAL's order; `crs` is WKT, an EPSG code, a PROJ string or empty.
    """

    height: int
    width: int
    transform: Transform = NO_TRANSFORM
    crs: str = ""

    @property
    def window(self) -> Window:
        """The window of all its cells."""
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
        """The size of a cell for a message, such as "50 × 50"."""
        return " × ".join(f"{side:.8g}" for side in self.cell_size)

    @property
    def rotated(self) -> bool:
        """Whether its rows and columns are turned against the axes of the CRS."""
        return max(abs(self.transform[2]), abs(self.transform[4])) > 1e-9 * min(self.cell_size)

    @property
    def middle(self) -> Floats:
        """(2, 1): the column and row of its centre."""
        return np.array([[self.width / 2], [self.height / 2]])

    def lattice(self, count: int, margin: float = 0) -> Floats:
        """Return (2, count²) of (column, row) from edge to edge, and `margin` grid sizes beyond."""
        steps = np.linspace(-margin, 1 + margin, count)
        return np.array(np.meshgrid(steps * self.width, steps * self.height)).reshape(2, -1)

    def locate(self, positions: Floats) -> Floats:
        """Convert (2, n) columns and rows, counted from the corner, to eastings and northings."""
        return self.matrix[:2, :2] @ positions + self.matrix[:2, 2:]

    def to_positions(self, points: Floats) -> Floats:
        """Convert (2, n) eastings and northings to columns and rows: the reverse of `locate`."""
        return np.linalg.solve(self.matrix[:2, :2], points - self.matrix[:2, 2:])

    def holds(self, positions: Floats) -> Mask:
        """Return which of (2, n) positions lie on the grid or its edge."""
        x, y = positions
        return (x >= 0) & (x <= self.width) & (y >= 0) & (y <= self.height)

    def centres(self, window: Window, cells: Integers) -> Floats:
        """Return eastings and northings of the cells at flat indices into a window."""
        row, column = np.divmod(cells, window.width)
        return self.locate(np.array([column + window.column + 0.5, row + window.row + 0.5]))

    def all_centres(self, window: Window) -> Floats:
        """Return the eastings and northings of every cell in a window, row by row."""
        rows, columns = (np.arange(run.start, run.stop) + 0.5 for run in window.slices)
        across, down, corner = self.matrix[:2].T[:, :, None, None]
        return (across * columns + (down * rows[:, None] + corner)).reshape(2, -1)

    def north_up(self) -> Grid:
        """Return the same cells with the northern row and the western column first."""
        if self.rotated or self.transform == NO_TRANSFORM:
            return self
        east, north = self.locate(self.lattice(2)).tolist()
        across, down = self.cell_size
        return replace(self, transform=(min(east), across, 0.0, max(north), 0.0, -down))

    def resized(self, side: float) -> Grid:
        """Return a grid of square cells of that size, from the same corner, that covers this."""
        across, down = (side / length for length in self.cell_size)
        east, a, b, north, c, d = self.transform
        height, width = math.ceil(self.height / down - 1e-6), math.ceil(self.width / across - 1e-6)
        transform = (east, a * across, b * down, north, c * across, d * down)
        return Grid(max(height, 1), max(width, 1), transform, self.crs)

    def cropped(self, left: int, top: int, right: int, bottom: int) -> Grid:
        """Return the cells between those edges, which may lie outside."""
        east, north = self.locate(np.array([[left], [top]], float)).ravel().tolist()
        _, a, b, _, c, d = self.transform
        return Grid(bottom - top, right - left, (east, a, b, north, c, d), self.crs)

    def coincides(self, other: Grid) -> bool:
        """Return whether the cells are the same to within a hundredth of one, CRS aside."""
        corners = np.array([[0, self.width, 0], [0, 0, self.height], [1, 1, 1]])
        apart = np.abs((self.matrix - other.matrix) @ corners).max()
        return self.window == other.window and bool(apart < 0.01 * min(self.cell_size))

    def __str__(self) -> str:
        origin = f"({self.transform[0]:.10g}, {self.transform[3]:.10g})"
        return f"{self.width} × {self.height} cells of {self.cell_text} from {origin}"
