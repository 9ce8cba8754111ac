"""Correcting a map by hand: refitting as outcrops are drawn, and drawing the part in view."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import astuple, dataclass
from functools import partial
from itertools import groupby

import numpy as np

from ..arrays import Floats, Integers
from ..cells import Labels, draw_sample, grow_box
from ..features.labels import TrainingLabels, draw_usable
from ..features.recipe import TransformSettings
from ..feedback import Feedback
from ..formats.driver import Driver
from ..grid import TILE, Grid, Window
from ..methods.classify.learner import Learner
from ..methods.classify.method import Classify
from ..model.classifier_labels import MeasuredCells, label_measured
from ..model.model import Model
from ..pipeline.run import Run
from ..threads import workers
from .outcrops import outcrops_from_shapes
from .shapes import Shapes
from .source import RasterDataset
from .stack import RasterStack
from .view import MOST_CELLS, Bounds, Picture, window_of

# The most statistics that are kept of a view: with many layers, it has fewer cells.
_MOST_STATISTICS = 12_000_000
# The rows of a view that one thread labels at a time
_STRIP = 64


@dataclass(frozen=True)
class _View:
    """A `window` of the map, and the `cells` that are drawn of it on a `grid` of their own."""

    window: Window
    grid: Grid
    cells: MeasuredCells


class Painter:
    """Fits models to one stack of rasters as its outcrops change. Get one from `open_painter`.

    `fit` takes seconds, and is what the tool does. `refit` and `picture` are quick enough to follow
    each stroke, since the ground at the outcrops and in the view is read only once. Call one
    method at a time.
    """

    def __init__(
        self, stack: RasterStack, learner: Learner, method: Classify, driver: Driver, threads: int
    ) -> None:
        self._stack, self._learner, self._method = stack, learner, method
        self._driver, self._cells = driver, _RememberedCells(stack)
        self._workers = partial(workers, threads, method.modules)
        self._squares: dict[tuple[Window, int], MeasuredCells] = {}
        self._view: _View | None = None

    def fit(self, outcrops: Sequence[Shapes], feedback: Feedback) -> Model:
        """Tune, test and calibrate a model. Later refits keep its tuning and calibration."""
        with self._workers() as pool:
            model = self._learner.fit(self._labelled(outcrops, feedback), pool, feedback)
        return self._method.finished(model)

    def refit(self, outcrops: Sequence[Shapes], feedback: Feedback) -> Model:
        """Fit a model without testing it."""
        with self._workers() as pool:
            model = self._learner.refit(self._labelled(outcrops, feedback), pool, feedback)
        return self._method.finished(model)

    def measure(self, bounds: Bounds | None, feedback: Feedback) -> _View | None:
        """Return the ground within the bounds, or None if they are off the map."""
        window = window_of(self._stack.grid, bounds)
        if not window.height or not window.width:
            return None
        if self._view is None or self._view.window != window:
            self._view = self._read_view(window, feedback)
        return self._view

    def picture(self, model: Model, bounds: Bounds | None, feedback: Feedback) -> Picture | None:
        """Return the map of one of its models within the bounds, faded towards white.

        A wide view takes one cell in every few, each with its own neighbours on the whole map.
        """
        view, classifier = self.measure(bounds, feedback), model.classifier
        if view is None or classifier is None:
            return None

        def label(strip: Window) -> Labels:
            return label_measured(model, classifier, view.cells.part(strip), feedback)

        with self._workers() as pool:
            strips = pool.map(
                label, list(view.grid.window.split(_STRIP, view.grid.width)), feedback
            )
        classes = np.vstack([strip.classes for strip in strips])
        strength = np.vstack([strip.opacity for strip in strips]) / np.float32(255)
        palette = np.array([(0, 0, 0), *(item.colour for item in model.classes)], np.float32)
        colours = np.rint(255 - (255 - palette.T).take(classes, axis=1) * strength)
        opacity = 255 * (classes > 0)
        return Picture(view.grid, classes, np.vstack([colours, opacity[None]]).astype(np.uint8))

    def _read_view(self, window: Window, feedback: Feedback) -> _View:
        """The map is measured in squares, of which those in the last view are kept for the next."""
        grid, learner = self._stack.grid, self._learner
        most = min(MOST_CELLS, _MOST_STATISTICS // learner.statistic_count)
        stride = math.ceil(math.sqrt(window.height * window.width / most))
        side = stride * math.ceil((TILE if stride == 1 else 2 * TILE) / stride)
        around = _snapped(window, side).clipped(grid.height, grid.width)
        squares, earlier = list(around.split(side, side)), self._squares
        self._squares = {key: earlier[key] for s in squares if (key := (s, stride)) in earlier}

        def read(square: Window) -> None:
            block = self._stack.read(Window.from_slices(grow_box(square.slices, learner.halo)))
            whole = Window(0, 0, *square.shape)
            self._squares[square, stride] = learner.measure(block).part(whole, stride)

        with self._workers() as pool:
            pool.map(read, [s for s in squares if (s, stride) not in self._squares], feedback)
        rows = groupby(squares, lambda square: square.row)
        cells = MeasuredCells.joined([[self._squares[s, stride] for s in row] for _, row in rows])
        seen = _snapped(window, stride).moved(-around.column, -around.row)
        cells = cells.part(Window(*(number // stride for number in astuple(seen))))
        return _View(window, _grid_of(cells, grid, stride), cells)

    def _labelled(self, outcrops: Sequence[Shapes], feedback: Feedback) -> TrainingLabels:
        seed = self._method.seed
        found = outcrops_from_shapes(outcrops, self._cells, self._driver, seed, feedback)
        return draw_usable(found, len(found.classes), seed, feedback)


def _snapped(window: Window, step: int) -> Window:
    """Return the window grown until its edges are multiples of the step."""
    return Window.from_slices(
        tuple(slice(run.start // step * step, -(-run.stop // step) * step) for run in window.slices)
    )


def _grid_of(cells: MeasuredCells, grid: Grid, stride: int) -> Grid:
    """Return the grid whose cells are centred on those that were kept of another."""
    _, a, b, _, c, d = (stride * step for step in grid.transform)
    east, north = (cells.locations[:, 0, 0] - [(a + b) / 2, (c + d) / 2]).tolist()
    height, width = cells.present.shape
    return Grid(height, width, (east, a, b, north, c, d), grid.crs)


class _RememberedCells:
    """A `CellReader` that remembers the cells which were last read in each tile."""

    def __init__(self, stack: RasterStack) -> None:
        self.names, self.dtype = stack.names, stack.dtype
        self.partial, self.grid = stack.partial, stack.grid
        self._stack = stack
        self._tiles: dict[Window, tuple[Integers, Floats]] = {}

    def read_cells(self, place: Window, cells: Integers) -> Floats:
        """Return (bands, cells) at flat indices into a tile, which are in order."""
        known, values = self._tiles.get(place, (None, None))
        if known is not None and values is not None:
            found = known.searchsorted(cells).clip(max=len(known) - 1)
            if np.array_equal(known[found], cells):
                return values[:, found]
        values = self._stack.read_cells(place, cells)
        self._tiles[place] = cells, values
        return values


@contextmanager
def open_painter(
    dataset: RasterDataset, method: Classify, transforms: TransformSettings, run: Run
) -> Iterator[Painter]:
    """Open the layers, and keep them open for painting until the context ends."""
    with dataset.open(run) as data:
        stack, recipe = data.source(transforms)
        sample = draw_sample(stack, method, run.threads, run.feedback)
        learner = method.learner(sample, recipe, run.feedback)
        yield Painter(stack, learner, method, dataset.driver, run.threads)
