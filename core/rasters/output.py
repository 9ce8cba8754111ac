"""Results on a raster's grid: styled GeoTIFFs, or arrays."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..cells import Labels
from ..errors import OutputError
from ..feedback import Feedback
from ..formats.driver import Driver, RasterLayout, RasterWriter
from ..formats.geotiff import GEOTIFF, class_layout, create_geotiff, float_layout
from ..formats.table import Table
from ..grid import Grid, Window
from ..model.characters import MAX_RASTER_CLASSES
from ..model.classes import Legend
from ..model.model import Model
from ..pipeline.dataset import Results
from ..report.data import Overview, ReportData
from ..style import qml
from ..style.aux_xml import write_class_style, write_qml
from ..style.qml import characters_qml, confidence_qml

_OVERVIEW_SIDE = 1000


@dataclass(frozen=True)
class Product:
    """A kind of raster: its layout, its bands in a block, and its style."""

    layout: RasterLayout
    bands: Callable[[Labels], Sequence[Any]]
    style: Callable[[Legend], bytes]


def products(model: Model, grid: Grid) -> dict[str, Product]:
    """What can be written from a model's labels, by the name of the output."""
    layout = class_layout(grid, model.heading, [each.colour for each in model.classes])
    table = np.array(layout.palette, np.uint8).T

    def picture(labels: Labels) -> list[Any]:
        colours: Any = table.take(labels.classes, axis=1)
        if labels.certainty is not None:
            colours = model.fade.to_white(colours, labels.certainty)
        return [*colours, (labels.classes > 0) * np.uint8(255)]

    combinations: Counter[int] = Counter()

    def characters(labels: Labels) -> list[Any]:
        codes, counts = np.unique(np.asarray(labels.characters), return_counts=True)
        combinations.update(dict(zip(codes.tolist(), counts.tolist(), strict=True)))
        return [labels.characters]

    code_type = model.characters.code_type.name if model.characters else "uint8"
    rgba = GEOTIFF | {"PHOTOMETRIC": "RGB", "ALPHA": "YES"}
    return {
        "output": Product(
            layout,
            lambda labels: [labels.classes, labels.opacity.astype(layout.dtype, copy=False)],
            qml.classes_qml,
        ),
        "silhouette": Product(
            float_layout(grid, ["Silhouette"]),
            lambda labels: [labels.silhouette],
            lambda legend: qml.ramp_qml(qml.SILHOUETTE_STOPS),
        ),
        "distance": Product(
            float_layout(grid, ["Distance to prototype"]),
            lambda labels: [labels.distance],
            lambda legend: qml.ramp_qml(qml.distance_stops(model.usual_distances)),
        ),
        "probabilities": Product(
            float_layout(
                grid, [f"Probability of class {n + 1}" for n in range(len(model.classes))]
            ),
            lambda labels: list(np.asarray(labels.probabilities)),
            lambda legend: qml.ramp_qml(qml.PROBABILITY_STOPS),
        ),
        "entropy": Product(
            float_layout(grid, ["Entropy"]),
            lambda labels: [labels.entropy],
            lambda legend: qml.ramp_qml(qml.ENTROPY_STOPS),
        ),
        "confidence": Product(
            float_layout(grid, ["Confidence"]),
            lambda labels: [labels.confidence],
            lambda legend: confidence_qml(),
        ),
        "characters": Product(
            RasterLayout(grid, code_type, ("Characters",), 0, GEOTIFF),
            characters,
            lambda legend: characters_qml(combinations, model),
        ),
        "rgb": Product(
            RasterLayout(grid, "uint8", ("Red", "Green", "Blue", "Alpha"), None, rgba),
            picture,
            lambda legend: qml.picture_qml(),
        ),
    }


class RasterResults(Results):
    """Writes each block to the files asked for and, if `keep`, into whole arrays.

    `overview` holds classes and opacity, thinned for a report.
    """

    def __init__(
        self,
        model: Model,
        grid: Grid,
        paths: Mapping[str, Path],
        driver: Driver,
        keep: bool,
        unit: str,
        feedback: Feedback,
        threads: int,
    ) -> None:
        if "characters" in paths and len(model.classes) > MAX_RASTER_CLASSES:
            raise OutputError(
                f"A raster holds the characters of up to {MAX_RASTER_CLASSES} classes, and there "
                f"are {len(model.classes)}. Leave that output out, or merge some classes."
            )
        self.wants_silhouette = keep or "silhouette" in paths or "rgb" in paths
        self.wants_distance = keep or "distance" in paths
        self.wants_probabilities = keep or "probabilities" in paths
        self.wants_entropy = keep or "entropy" in paths
        self.arrays = {}
        self._products = products(model, grid)
        self._grid = grid
        self._paths = paths
        self._driver = driver
        self._keep = keep
        self._unit = unit
        self._feedback = feedback
        self._threads = threads
        self._writers: dict[str, RasterWriter] = {}
        self._step = -(-max(grid.height, grid.width) // _OVERVIEW_SIDE)
        self.overview = np.zeros(
            (2, *(-(-side // self._step) for side in grid.window.shape)), np.uint16
        )

    @contextmanager
    def opened(self) -> Iterator[None]:
        """The files are open for writing within this block."""
        with ExitStack() as cleanup:
            for name, path in self._paths.items():
                layout = self._products[name].layout
                file = create_geotiff(path, layout, self._driver, self._feedback, self._threads)
                self._writers[name] = cleanup.enter_context(file)
            yield

    def write(self, place: Window, labels: Labels) -> None:
        for name, writer in self._writers.items():
            for band, values in enumerate(self._products[name].bands(labels), 1):
                writer.write(band, place, values)
        top, left = (-(-start // self._step) for start in (place.row, place.column))
        for thinned, full in zip(self.overview, (labels.classes, labels.opacity), strict=True):
            part = full[
                -place.row % self._step :: self._step, -place.column % self._step :: self._step
            ]
            thinned[Window(top, left, *part.shape).slices] = part
        if self._keep:
            labels.copy_into(self.arrays, self._grid.window.shape, place.slices)

    def finish(self, legend: Legend, summary: Table | None = None) -> None:
        """Write the sidecars, once the files are closed."""
        for name, path in self._paths.items():
            style = self._products[name].style(legend)
            if name == "output":
                write_class_style(path, style, legend, summary)
            else:
                write_qml(path, style)

    def pictured(self, evidence: ReportData) -> ReportData:
        east, north = self._grid.locate(self._grid.lattice(2)).tolist()
        bounds = min(east), min(north), max(east), max(north)
        return replace(
            evidence, overview=Overview(self.overview[0], self.overview[1], bounds, self._unit)
        )
