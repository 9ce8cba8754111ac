"""Results on a raster's grid: styled GeoTIFFs, or arrays."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..arrays import Floats
from ..cells import Labels
from ..errors import OutputError
from ..formats.driver import Driver, RasterLayout, RasterWriter
from ..formats.geotiff import CREATION_OPTIONS, class_layout, create_geotiff, float_layout
from ..formats.table import Table
from ..grid import Grid, Window
from ..model.characters import MAX_RASTER_CLASSES
from ..model.classes import Legend
from ..model.measures import CHARACTERS, MEASURES, Measure
from ..model.model import Model
from ..pipeline.dataset import Writer
from ..pipeline.run import Run
from ..report.data import Overview, ReportData
from ..style import qml
from ..style.aux_xml import write_class_style, write_qml
from ..style.qml import characters_qml

# The most cells along a side of the map in a report.
_OVERVIEW_SIDE = 1000


@dataclass(frozen=True)
class RasterKind:
    """One kind of output raster: its layout, its bands in a block, and its style.

    `measure` is the one that its bands are made from, if any.
    """

    layout: RasterLayout
    bands: Callable[[Labels], Sequence[Any]]
    style: Callable[[Legend], bytes]
    measure: Measure | None = None


def _class_raster(model: Model, grid: Grid) -> RasterKind:
    layout = class_layout(grid, model.heading, [map_class.colour for map_class in model.classes])

    def bands(labels: Labels) -> list[Any]:
        return [labels.classes, labels.opacity.astype(layout.dtype, copy=False)]

    return RasterKind(layout, bands, qml.classes_qml)


def _rgb_raster(model: Model, grid: Grid) -> RasterKind:
    palette = np.array(_class_raster(model, grid).layout.palette, np.uint8).T

    def bands(labels: Labels) -> list[Any]:
        colours: Any = palette.take(labels.classes, axis=1)
        if model.certainty:
            colours = model.fade.to_white(colours, _shown_certainty(model, model.certainty, labels))
        return [*colours, (labels.classes > 0) * np.uint8(255)]

    options = CREATION_OPTIONS | {"PHOTOMETRIC": "RGB", "ALPHA": "YES"}
    layout = RasterLayout(grid, "uint8", ("Red", "Green", "Blue", "Alpha"), None, options)
    return RasterKind(layout, bands, lambda legend: qml.picture_qml(), model.certainty)


def _shown_certainty(model: Model, measure: Measure, labels: Labels) -> Floats:
    """With sharp contacts the fade shows a mean over each cell and those that touch it, which only
    the opacity holds. The cell's own measure would bring the speckle back as white dots."""
    if not model.context:
        return labels.measures[measure.name]
    fade = model.fade
    if fade.min_opacity == 100:
        return np.full(labels.opacity.shape, fade.solid_from)
    return np.array([fade.certainty(opacity) for opacity in range(256)]).take(labels.opacity)


def _characters_raster(model: Model, grid: Grid) -> RasterKind:
    count = len(model.classes)
    if count > MAX_RASTER_CLASSES:
        raise OutputError(
            f"A raster holds the characters of up to {MAX_RASTER_CLASSES} classes, and there "
            f"are {count}. Leave that output out, or merge some classes."
        )
    cells_by_code: Counter[int] = Counter()

    def bands(labels: Labels) -> list[Any]:
        codes, counts = np.unique(labels.measures[CHARACTERS.name], return_counts=True)
        cells_by_code.update(dict(zip(codes.tolist(), counts.tolist(), strict=True)))
        return [labels.measures[CHARACTERS.name]]

    layout = RasterLayout(
        grid, np.min_scalar_type(2**count).name, (CHARACTERS.band,), 0, CREATION_OPTIONS
    )
    return RasterKind(
        layout, bands, lambda legend: characters_qml(cells_by_code, model), CHARACTERS
    )


def _measure_raster(measure: Measure, model: Model, grid: Grid) -> RasterKind:
    names = [measure.band]
    if measure.per_class and model.classifier:
        names = [f"Probability of {unit.character}" for unit in model.classes]
    elif measure.per_class:
        names = [f"{measure.band} {number}" for number in range(1, len(model.classes) + 1)]

    def bands(labels: Labels) -> list[Any]:
        values = labels.measures[measure.name]
        return list(values) if measure.per_class else [values]

    style = qml.ramp_qml(measure.ramp(model.usual_distances))
    return RasterKind(float_layout(grid, names), bands, lambda legend: style, measure)


def _raster_kind(name: str, model: Model, grid: Grid) -> RasterKind:
    special = {"output": _class_raster, "rgb": _rgb_raster, CHARACTERS.name: _characters_raster}
    if name in special:
        return special[name](model, grid)
    return _measure_raster(MEASURES[name], model, grid)


class RasterOutput(Writer):
    """Writes each block to the rasters at `drafts` and, if the run keeps arrays, into those.

    `unit` is that of the grid's coordinates. `overview` holds classes and opacity, thinned for a
    report.
    """

    grid: Grid

    def __init__(
        self,
        model: Model,
        grid: Grid,
        unit: str,
        drafts: Mapping[str, Path],
        driver: Driver,
        run: Run,
    ) -> None:
        self._kinds = {name: _raster_kind(name, model, grid) for name in drafts}
        in_files = [kind.measure.name for kind in self._kinds.values() if kind.measure]
        self.measures = list(MEASURES) if run.outputs.keep else in_files
        self.arrays = {}
        self.grid, self._unit, self._drafts = grid, unit, drafts
        self._driver, self._run = driver, run
        self._writers: dict[str, RasterWriter] = {}
        self._step = math.ceil(max(grid.height, grid.width) / _OVERVIEW_SIDE)
        shape = [math.ceil(side / self._step) for side in grid.window.shape]
        self.overview = np.zeros((2, *shape), np.uint16)

    @contextmanager
    def open(self) -> Iterator[None]:
        """Create the GeoTIFFs, and close them on leaving the context."""
        run = self._run
        with ExitStack() as cleanup:
            for name, path in self._drafts.items():
                layout = self._kinds[name].layout
                file = create_geotiff(path, layout, self._driver, run.feedback, run.threads)
                self._writers[name] = cleanup.enter_context(file)
            yield

    def write(self, place: Window, labels: Labels) -> None:
        """Write one block to every raster, the overview and any kept arrays."""
        for name, writer in self._writers.items():
            for band, values in enumerate(self._kinds[name].bands(labels), 1):
                writer.write(band, place, values)
        top, left = (-(-start // self._step) for start in (place.row, place.column))
        for thinned, full in zip(self.overview, (labels.classes, labels.opacity), strict=True):
            part = full[
                -place.row % self._step :: self._step, -place.column % self._step :: self._step
            ]
            thinned[Window(top, left, *part.shape).slices] = part
        if self._run.outputs.keep:
            labels.copy_into(self.arrays, self.grid.window.shape, place.slices)

    def finish(self, legend: Legend, summary: Table) -> None:
        """Write the sidecars, once the files are closed."""
        for name, path in self._drafts.items():
            style = self._kinds[name].style(legend)
            if name == "output":
                write_class_style(path, style, legend, summary)
            else:
                write_qml(path, style)

    def thinned_map(self) -> Overview:
        """Return the map at the size of a picture."""
        east, north = self.grid.locate(self.grid.lattice(2)).tolist()
        bounds = min(east), min(north), max(east), max(north)
        return Overview(self.overview[0], self.overview[1], bounds, self._unit)

    def add_to_report(self, report: ReportData) -> ReportData:
        """Return the report's data with the thinned map added."""
        return replace(report, overview=self.thinned_map())
