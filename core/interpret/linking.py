"""The link between a plot and its map: points from cells, and cells from a lasso of points."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Integers, Mask
from ..errors import InputError
from ..feedback import Feedback
from ..formats.driver import Driver, Layer
from ..grid import Grid, Window
from ..rasters.layer import OpenLayer
from ..rasters.stack import RasterStack
from .class_raster import ClassRaster
from .explore import Inspector, OpenResult
from .plots import Plot

# A lasso is tested on a plot of this many pixels a side, which is finer than any that is drawn.
_SIDE = 2048
_NOWHERE = _SIDE**2
# For a map of up to this many cells, each cell's pixel is kept from one lasso to the next.
_KEPT_CELLS = 2**25
MOST_CELLS = 2**28


@dataclass(frozen=True, eq=False)
class Points:
    """Cells to plot, in random order: (layers, n) values in field units, and class numbers."""

    values: Floats
    classes: Integers


class LitCells:
    """The cells that a lasso caught. `counts[n]` is how many are of class n."""

    def __init__(self, grid: Grid, classes: Integers, counts: Integers) -> None:
        """`classes` covers the grid, with 0 for a cell that is not lit."""
        self.counts, self._grid = counts, grid
        # Each halves the one before, and keeps any lit cell, so that none is lost on zooming out.
        self._levels = [classes]
        while max(classes.shape) > 1:
            even = np.pad(classes, [(0, side % 2) for side in classes.shape])
            rows = np.maximum(even[::2], even[1::2])
            classes = np.maximum(rows[:, ::2], rows[:, 1::2])
            self._levels.append(classes)

    def draw(self, view: Grid) -> Integers:
        """Return the class of a lit cell in each pixel of a view in the same CRS, or 0."""
        to_cells = np.linalg.solve(self._grid.matrix, view.matrix)[:2]
        cells_a_pixel = max(float(np.abs(to_cells[:, :2]).max()), 1)
        level = min(math.ceil(math.log2(cells_a_pixel) - 1e-6), len(self._levels) - 1)
        classes = self._levels[level]
        x, y = np.arange(view.width) + 0.5, np.arange(view.height)[:, None] + 0.5
        columns, rows = (
            np.floor((a * x + b * y + c) / 2**level).astype(np.intp) for a, b, c in to_cells
        )
        height, width = classes.shape
        inside = (rows >= 0) & (rows < height) & (columns >= 0) & (columns < width)
        return np.where(inside, classes.take(rows * width + columns, mode="clip"), 0)


class Link:
    """Reads a 2D result's cells with their inputs, a block at a time. For one thread."""

    def __init__(self, result: OpenResult, inspector: Inspector, driver: Driver) -> None:
        self.inspector, self._result, self._driver = inspector, result, driver
        self._kept: tuple[Plot, list[tuple[Window, Integers, Integers]]] | None = None

    def sample(self, size: int, feedback: Feedback, outline: Floats | None = None) -> Points:
        """Draw about `size` cells at random, from the map or within an outline.

        The outline is (2, n) eastings and northings. One with few cells gives all of them.
        """
        result, generator = self._result, np.random.default_rng(0)
        cells, ring = float(sum(row.cells for row in result.rows)), None
        if outline is not None:
            ring = result.grid.to_positions(outline)
            (x, y), (next_x, next_y) = ring, np.roll(ring, 1, axis=1)
            cells = min(cells, abs(float(x @ next_y - y @ next_x)) / 2)
        share = size / max(cells, size)
        values: list[Floats] = [np.empty((len(result.layers), 0))]
        numbers: list[Integers] = [np.empty(0, np.uint16)]
        for stack, place, window, classes in self._blocks(feedback, ring):
            if ring is not None:
                classes = classes * self._driver.rasterize([[_closed(ring)]], window)
            mapped = np.flatnonzero(classes)
            count = generator.binomial(len(mapped), share)
            if count:
                chosen = np.sort(generator.choice(mapped, count, replace=False))
                values.append(stack.read_cells(place, chosen))
                numbers.append(classes.take(chosen))
        order = generator.permutation(sum(map(len, numbers)))
        return Points(np.hstack(values)[:, order], np.concatenate(numbers)[order])

    def light(
        self, plot: Plot, lasso: Floats, shown: Mask, points: Points, feedback: Feedback
    ) -> tuple[LitCells, Mask]:
        """Return all the map's cells that fall in a lasso, and which of the points do.

        The lasso is (2, n) positions on the plot. `shown[n]` says whether class n takes part.
        """
        grid = self._result.grid
        if grid.height * grid.width > MOST_CELLS:
            raise InputError(f"A lasso works on maps of up to {MOST_CELLS:,} cells.")
        with self._driver.session():
            inside = self._driver.rasterize([[_closed(lasso * _SIDE)]], Window(0, 0, _SIDE, _SIDE))
        caught = np.append(inside, False)
        lit = np.zeros(grid.window.shape, np.min_scalar_type(len(shown)))
        counts = np.zeros(len(shown), np.int64)
        for window, classes, pixels in self._placed(plot, feedback):
            feedback.check()
            chosen = caught.take(pixels) & shown.take(classes) & (classes > 0)
            lit[window.slices] = classes * chosen
            counts += np.bincount(classes[chosen], minlength=len(counts))
        return LitCells(grid, lit, counts), caught.take(_pixels(plot, points.values))

    def _placed(
        self, plot: Plot, feedback: Feedback
    ) -> Iterator[tuple[Window, Integers, Integers]]:
        """Yield each block's window, its classes, and the pixels of the plot that they fall in."""
        if self._kept and self._kept[0] == plot:
            yield from self._kept[1]
            return
        self._kept, blocks = None, []
        keep = math.prod(self._result.grid.window.shape) <= _KEPT_CELLS
        for stack, place, window, classes in self._blocks(feedback):
            values = stack.read(place).values.reshape(len(stack.names), -1)
            block = window, classes, _pixels(plot, values).reshape(window.shape)
            if keep:
                blocks.append(block)
            yield block
        self._kept = (plot, blocks) if keep else None

    def _blocks(
        self, feedback: Feedback, ring: Floats | None = None
    ) -> Iterator[tuple[RasterStack, Window, Window, Integers]]:
        """Yield the inputs, a block's window on them and on the map, and its classes.

        Blocks with no class, or far from a ring of (2, n) columns and rows, are left out.
        """
        grid, source = self._result.grid, Layer(str(self._result.path))
        with (
            self._driver.session(),
            self.inspector.open_stack() as stack,
            closing(OpenLayer(source, self._driver, feedback)) as layer,
        ):
            raster = ClassRaster(layer, (), ())
            corner = grid.to_positions(stack.grid.locate(np.zeros((2, 1))))
            right, down = (round(offset) for offset in corner.ravel().tolist())
            for place in stack.places():
                feedback.check()
                window = place.moved(right, down).clipped(grid.height, grid.width)
                if not all(window.shape) or (ring is not None and not _near(ring, window)):
                    continue
                classes = raster.read(window)
                classes[classes > len(self._result.rows)] = 0
                if classes.any():
                    yield stack, window.moved(-right, -down), window, classes


def _near(ring: Floats, window: Window) -> bool:
    first = np.array([window.column, window.row])
    last = first + window.shape[::-1]
    return bool(((ring.max(axis=1) >= first) & (ring.min(axis=1) <= last)).all())


def _closed(ring: Floats) -> Floats:
    """Return (2, n) positions as (n + 1, 2) that end where they start."""
    return np.vstack([ring.T, ring.T[:1]])


def _pixels(plot: Plot, values: Floats) -> Integers:
    """Return the flat index of the plot's pixel for each cell, or `_NOWHERE` if it has none."""
    x, y = np.floor(plot.place(values) * _SIDE).clip(0, _SIDE - 1)
    flat = y * _SIDE + x
    return np.where(np.isnan(flat), _NOWHERE, flat).astype(np.int32)
