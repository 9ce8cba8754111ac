"""A quick picture of what a model would make of the part of a map that is in view.

A view of few cells is classified exactly as a run would. A larger one is thinned to every so many
cells, which are then each other's neighbours, so its contacts are only about right.
"""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Floats, Integers
from ..cells import Block, Labels, grow_box
from ..feedback import Feedback
from ..grid import Grid, Window
from ..model.halo import label_domains, label_with_halo
from ..model.model import Model
from ..model.neighbourhood import Neighbourhood
from ..model.predict import Labeller
from ..names import find_layers
from ..pipeline.run import Run
from ..threads import one_core, workers
from .source import RasterDataset
from .stack import RasterStack

# West, south, east and north, in the CRS of the map
Bounds = tuple[float, float, float, float]
# About the cells that are classified for one picture
MOST_CELLS = 300_000


@dataclass(frozen=True)
class Picture:
    """Classes from 1 on a `grid`, and their (4, rows, columns) of red, green, blue and opacity."""

    grid: Grid
    classes: Integers
    colours: Integers


@dataclass(frozen=True)
class ViewCells:
    """The cells of a view, on a `grid` that takes one in every `stride` each way.

    Unthinned, the `block` has a margin of `halo` cells. Thinned, it has none, and `beside` holds
    the values to the right of each cell and below it, from which its texture is measured.
    """

    grid: Grid
    stride: int
    block: Block
    halo: int = 0
    beside: tuple[Floats, ...] = ()

    def suits(self, model: Model) -> bool:
        """Return whether it has all the neighbours that the model looks at."""
        return self.stride > 1 or model.halo(2) <= self.halo

    def picture(self, model: Model, feedback: Feedback) -> Picture:
        """Classify the cells, and colour them as the model's map would be."""
        with one_core():
            labels = self._label(Labeller(model, (), feedback))
        palette = np.array([(0, 0, 0), *(item.colour for item in model.classes)], np.uint8)
        colours = np.vstack([palette.T.take(labels.classes, axis=1), labels.opacity[None]])
        return Picture(self.grid, labels.classes, colours)

    def statistics(self, model: Model, neighbourhood: Neighbourhood) -> Floats:
        """Return the (statistics, rows, columns) by which a model with domains classifies."""
        block = self._with_halo(neighbourhood.reach) if self.stride == 1 else self.block

        def transformed(values: Floats) -> Floats:
            flat = model.transforms.apply(values.reshape(len(values), -1), block.locations)
            cells = model.transforms.clip_spikes(flat).reshape(-1, *block.mask.shape)
            return np.where(block.mask, cells, np.nan)

        here = transformed(block.values)
        if self.stride == 1:
            statistics = neighbourhood.statistics(here)
        else:
            beside = [transformed(values) for values in self.beside]
            statistics = neighbourhood.thinned_statistics(here, beside, self.stride)
        statistics[:, ~self.cells.mask] = np.nan
        return statistics

    @property
    def cells(self) -> Block:
        """The cells of the grid, with no margin."""
        return self._with_halo(0)

    def _label(self, labeller: Labeller) -> Labels:
        model = labeller.model
        if model.domains and labeller.of_domains:
            statistics = self.statistics(model, model.domains.neighbourhood)
            return label_domains(labeller, labeller.of_domains, statistics, self.cells)
        if not model.halo(2):
            return labeller.label(self.cells, Counter())
        return label_with_halo(labeller, self._with_halo(model.halo(2)))

    def _with_halo(self, halo: int) -> Block:
        """Return the block with so wide a margin, which is empty where nothing was read."""
        block, more = self.block, halo - self.halo
        if more <= 0:
            return block.part((slice(-more, more or None),) * 2)
        values = np.pad(block.values, [(0, 0), (more, more), (more, more)], constant_values=np.nan)
        return _block(values, block.gaps, self.grid, halo)


class Viewer:
    """Draws models of one dataset, and keeps the cells of the last view for the next model.

    It holds no file open between calls.
    """

    def __init__(self, dataset: RasterDataset, most_cells: int = MOST_CELLS) -> None:
        self._dataset, self._most_cells = dataset, most_cells
        # The cells that were last read, the whole map's grid, and the layers and window of those
        self._cells: ViewCells | None = None
        self._grid = Grid(0, 0)
        self._key: tuple[object, ...] = ()

    def cells(self, model: Model, bounds: Bounds | None, feedback: Feedback) -> ViewCells | None:
        """Return the cells within the bounds, or else of the whole map. None if there are none."""
        reading = (model.layers, model.transforms.periods)
        same = self._key == (reading, window_of(self._grid, bounds))
        if not same or (self._cells and not self._cells.suits(model)):
            with Run(feedback=feedback) as run, self._dataset.open(run) as data:
                rows = find_layers(model.layers, data.names, data.ambiguous, False)
                stack = data.source_like(model, rows)
                window = window_of(stack.grid, bounds)
                self._cells = _read_view(stack, window, model.halo(2), self._most_cells, feedback)
            self._grid, self._key = stack.grid, (reading, window)
        return self._cells

    def picture(self, model: Model, bounds: Bounds | None, feedback: Feedback) -> Picture | None:
        """Return the model's map within the bounds, or None if that is off the map."""
        cells = self.cells(model, bounds, feedback)
        return cells.picture(model, feedback) if cells else None


def _read_view(
    stack: RasterStack, window: Window, halo: int, most_cells: int, feedback: Feedback
) -> ViewCells | None:
    if not window.height or not window.width:
        return None
    grid = stack.grid.cropped(
        window.column, window.row, window.column + window.width, window.row + window.height
    )
    stride = math.ceil(math.sqrt(window.height * window.width / most_cells))
    if stride == 1:
        grown = Window.from_slices(grow_box(window.slices, halo))
        return ViewCells(grid, 1, stack.read(grown), halo)
    here, *beside = _read_thinned(stack, window, stride, feedback)
    east, a, b, north, c, d = grid.transform
    transform = (east, a * stride, b * stride, north, c * stride, d * stride)
    grid = replace(grid, height=here.shape[1], width=here.shape[2], transform=transform)
    return ViewCells(grid, stride, _block(here, stack.partial, grid, 0), 0, tuple(beside))


def window_of(grid: Grid, bounds: Bounds | None) -> Window:
    """Return the cells of a grid that the bounds reach, or without bounds all of them."""
    if bounds is None:
        return grid.window
    west, south, east, north = bounds
    corners = np.array([[west, west, east, east], [south, north, south, north]])
    columns, rows = np.floor(grid.to_positions(corners))
    return Window.around(columns, rows).clipped(grid.height, grid.width)


def _read_thinned(stack: RasterStack, window: Window, stride: int, feedback: Feedback) -> Floats:
    """Return (3, layers, rows, columns): the middle cell of each square of `stride` cells, the
    cell to its right, and the one below it."""
    rows, columns = (
        np.arange(run.start, run.stop, stride).clip(max=run.stop - 1 - (stride - 1) // 2)
        + (stride - 1) // 2
        for run in window.slices
    )
    values = np.empty((3, len(stack.names), len(rows), len(columns)), stack.dtype)

    def read(place: Window) -> None:
        down, across = (
            slice(*np.searchsorted(indices, [run.start, run.stop]))
            for indices, run in zip((rows, columns), place.slices, strict=True)
        )
        y, x = np.meshgrid(rows[down], columns[across], indexing="ij")
        if not y.size:
            return
        # At the edge of a block, the neighbour is taken on the other side.
        right = np.where(x + 1 < place.slices[1].stop, x + 1, x - 1).clip(place.column)
        below = np.where(y + 1 < place.slices[0].stop, y + 1, y - 1).clip(place.row)
        cells = place.indices(np.array([x, right, x]), np.array([y, y, below]))
        found = stack.read_cells(place, cells.ravel()).reshape(-1, *cells.shape)
        values[:, :, down, across] = found.swapaxes(0, 1)

    with workers() as pool:
        pool.map(read, stack.places(), feedback)
    return values


def _block(values: Floats, partial: bool, grid: Grid, halo: int) -> Block:
    """Return the block of values that reach `halo` cells past every edge of a grid."""
    present = np.isfinite(values)
    window = Window.from_slices(grow_box(grid.window.slices, halo))
    return Block(
        values,
        present.any(axis=0) if partial else present.all(axis=0),
        partial and not present.all(),
        lambda: grid.centres(window, np.arange(window.height * window.width)),
        np.nan,
    )
