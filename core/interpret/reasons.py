"""Why the cells of a map fit their classes badly: in which layers, and which way."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from ..arrays import Floats, Integers
from ..cells import Labels, SampleSettings, draw_sample
from ..formats.driver import Driver, Layer
from ..grid import Window
from ..model.measures import DISTANCE
from ..model.summary import Quartiles, summarise
from ..names import find_layers
from ..pipeline.blocks import label_blocks
from ..pipeline.run import Run
from ..rasters.stack import RasterStack
from ..tables.records import free_names
from .stored import StoredResult
from .tracing import open_whole

# The interquartile range of a normal distribution, in standard deviations
_NORMAL_IQR = 1.349
# A layer is given as a reason if it departs by this many standard deviations, or by the most.
_NOTABLE = 2.0
_MOST_REASONS = 3


class Misfits:
    """A map's `distance` in every cell, worked out again from its layers, on their `grid`."""

    def __init__(self, stored: StoredResult, stack: RasterStack, run: Run) -> None:
        self._model, self._stack, self.grid = stored.model, stack, stack.grid
        self.distance = np.full(self.grid.window.shape, np.nan, np.float32)
        self._classes = np.zeros(self.grid.window.shape, self._model.class_type)
        settings, quiet = SampleSettings.from_mapping(self._model.settings), run.feedback.quiet()
        sample = draw_sample(stack, settings, run.threads, quiet)
        legend, labelled = label_blocks(
            stack, sample, self._model, [DISTANCE.name], self._keep, run.threads, quiet
        )
        self._rows = summarise(labelled, self._model, legend)

    def columns(self, cells: Integers, taken: Sequence[str]) -> dict[str, tuple[type, Any]]:
        """Return fields that explain (n, 2) rows and columns, under names that are not `taken`.

        They give each cell's class, the reason in words, and for each layer the value and its
        departure from the class's median, in the class's standard deviations.
        """
        model, periods = self._model, self._model.transforms.periods
        hosts = [self._rows[self._classes[row, column] - 1] for row, column in cells]
        values = np.empty((len(model.layers), len(cells)))
        departures = np.empty_like(values)
        for index, ((row, column), host) in enumerate(zip(cells.tolist(), hosts, strict=True)):
            values[:, index] = self._stack.read(Window(row, column, 1, 1)).values.ravel()
            departures[:, index] = [
                _departure(values[layer, index], quartiles, periods.get(layer, 0))
                for layer, quartiles in enumerate(host.layers)
            ]
        fields: list[tuple[str, type, Any]] = [
            ("class", int, [host.number for host in hosts]),
            ("class_name", str, [host.character for host in hosts]),
            ("reason", str, [_reason(model.layers, column) for column in departures.T]),
        ]
        for name, value, departure in zip(model.layers, values, departures, strict=True):
            fields += [(name, float, value), (f"z_{name}", float, departure)]
        names = free_names([name for name, _, _ in fields], [*taken, "fid", "geom", "geometry"])
        return {name: field[1:] for name, field in zip(names, fields, strict=True)}

    def _keep(self, place: Window, labels: Labels) -> None:
        self.distance[place.slices] = labels.measures[DISTANCE.name]
        self._classes[place.slices] = labels.classes


@contextmanager
def open_misfits(stored: StoredResult, driver: Driver, run: Run) -> Iterator[Misfits]:
    """Open a map's layers, and measure how well its cells fit. No output may replace them."""
    stored.require("map")
    with driver.session(), open_whole(Layer(str(stored.path)), driver, run.feedback) as layer:
        run.protect(layer.files)
    with stored.dataset(driver).open(run) as data:
        model = stored.model
        stack = data.source_like(model, find_layers(model.layers, data.names, (), False))
        yield Misfits(stored, stack, run)


def _departure(value: float, usual: Quartiles | None, period: float) -> float:
    """Return a signed, robust standard score, or NaN if the class has no spread."""
    if usual is None or not usual.high > usual.low:
        return np.nan
    offset = value - usual.median
    offset = (offset + period / 2) % period - period / 2 if period else offset
    return offset * _NORMAL_IQR / (usual.high - usual.low)


def _reason(layers: Sequence[str], departures: Floats) -> str:
    """Return words such as "high Th (+5.2), low K (−3.1)"."""
    sizes = np.nan_to_num(np.abs(departures))
    largest = np.argsort(-sizes, kind="stable")[:_MOST_REASONS]
    return ", ".join(
        f"high {layers[row]} (+{sizes[row]:.1f})"
        if departures[row] > 0
        else f"low {layers[row]} (−{sizes[row]:.1f})"
        for row in largest
        if 0 < sizes[row] >= min(_NOTABLE, sizes.max())
    )
