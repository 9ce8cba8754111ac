"""A run's outputs: checked before any work, then written, and returned as its results."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from qgis.core import (
    Qgis,
    QgsCoordinateReferenceSystem,
    QgsGeometry,
    QgsLineString,
    QgsProcessingFeedback,
    QgsProcessingUtils,
    QgsProviderRegistry,
)

from ..core.arrays import Floats
from ..core.errors import OutputError
from ..core.formats.output_checks import DOCUMENTS, GEOTIFF, refuse_clashes, require_ending
from ..core.formats.sidecars import file_identity, raster_sidecars
from ..core.formats.staging import Staging
from ..core.formats.table import Table
from ..core.formats.vector import Features, attributes
from ..core.grid import GEOGRAPHIC
from ..core.pipeline.run import Outputs, Run
from ..core.style.axes import AxisLine
from .inputs import Arguments, Parameters
from .loading import ResultLayers, Style, release
from .open_files import refuse_edited
from .sinks import Sink, feature_batches, from_wkb, make_fields, unshared_crs
from .styles import style_axes

# The sinks that hold core's tables, whose headings are long
_TABLES = ("SUMMARY", "TABLE")


@dataclass(frozen=True)
class Shapes:
    """A layer to write. `columns` gives each field's type and values, with NaN for null."""

    kind: Qgis.WkbType
    crs: QgsCoordinateReferenceSystem
    geometries: Iterable[QgsGeometry]
    columns: Mapping[str, tuple[type, Any]]
    style: Style


class Results:
    """Collects what one run gives.

    `paths` holds the rasters and other files that were asked for, which core writes. `values`
    holds the rest, such as numbers and the sources of sinks. Both are by output name.
    """

    def __init__(
        self, arguments: Arguments, log: QgsProcessingFeedback, layers: ResultLayers
    ) -> None:
        self.log = log
        self.paths: dict[str, str] = {}
        self.values: Parameters = {}
        self._arguments, self._layers = arguments, layers
        self._rasters: list[str] = []
        # Each is resolved once, as a temporary output gets a new path each time; and no earlier,
        # as a background run only loads the layers that were listed in its own context.
        algorithm = arguments.algorithm
        for output in algorithm.destinationParameterDefinitions():
            name, path = output.name(), ""
            if output.type() == "fileDestination":
                path = arguments.value(algorithm.parameterAsFileOutput, name)
            elif output.type() == "rasterDestination":
                path = arguments.value(algorithm.parameterAsOutputLayer, name)
                self._rasters.append(name)
            if path:
                self.paths[name] = path
        # A batch lists even the outputs left blank for loading, and then reports them missing.
        listed = arguments.context.layersToLoadOnCompletion()
        if listed.pop("", None):
            arguments.context.setLayersToLoadOnCompletion(listed)

    def name_raster(self, name: str, layer_name: str) -> None:
        """Name an output's layer, and its file too if that is temporary, because the next step
        of a model knows a layer only by its file."""
        context, asked = self._arguments.context, self.paths[name]
        temporary = Path(asked).is_relative_to(QgsProcessingUtils.tempFolder(context))
        if temporary and Path(asked).stem == name:
            self.paths[name] = Path(asked).with_name(f"{layer_name}.tif").as_posix()
        listed = context.layersToLoadOnCompletion()
        if asked in listed:
            listed[self.paths[name]] = details = listed.pop(asked)
            details.name, details.forceName = layer_name, True
            context.setLayersToLoadOnCompletion(listed)

    def core_outputs(self) -> Outputs:
        """Return `paths` as core takes them. OUTPUT_MODEL is for tools whose MODEL is an input."""
        paths = {name.lower(): Path(path) for name, path in self.paths.items()}
        model = paths.pop("model", None) or paths.pop("output_model", None)
        report = paths.pop("report", None)
        return Outputs(paths, model, report=report)

    def rasters(self) -> list[str]:
        """Return the paths of the rasters that were asked for."""
        return [self.paths[name] for name in self._rasters if name in self.paths]

    def wants(self, name: str) -> bool:
        """Return whether an output was asked for."""
        return bool(self._arguments.destination(name))

    def sink(self, name: str, run: Run) -> Sink:
        """Return a vector output, whose file is put in place with the rest of the run's."""
        sink = Sink(self._arguments, name, run.staging)
        if sink.path and sink.path.exists():
            self._layers.replaced.add(sink.path)
        return sink

    def add_layer(self, name: str, source: str, style: Style | None) -> None:
        """Record a vector output that has been written, and how it is to be drawn."""
        self.values[name] = source
        if style:
            self._layers.vectors[source] = style

    def write_table(self, name: str, table: Table, run: Run) -> None:
        """Write one of core's tables to a sink, if that was asked for."""
        sink = self.sink(name, run)
        if sink.target:
            fields = make_fields(table.columns)
            batches = feature_batches(((None, row) for row in table.rows), fields, sink)
            self.values[name] = sink.write(fields, batches)
            self._layers.tables.append(self.values[name])

    def write_shapes(self, name: str, shapes: Shapes, run: Run) -> None:
        """Write geometries and their fields to a sink."""
        sink = self.sink(name, run)
        fields = make_fields((field, kind) for field, (kind, _) in shapes.columns.items())
        columns = [attributes(kind, values) for kind, values in shapes.columns.values()]
        rows = zip(shapes.geometries, zip(*columns, strict=True), strict=True)
        batches = feature_batches(rows, fields, sink)
        source = sink.write(fields, batches, shapes.kind, shapes.crs, feedback=run.feedback)
        self.add_layer(name, source, shapes.style)

    def finish(self) -> Parameters:
        """Have the rasters shown, and return the results, once the files are in place."""
        paths = dict(self.paths)
        self._layers.rasters += self.rasters()
        if "REPORT" in paths and not Path(paths["REPORT"]).is_file():
            del paths["REPORT"]  # a run goes on without a report that fails
        return paths | self.values


def check_outputs(arguments: Arguments, inputs: Mapping[str, str]) -> None:
    """Refuse outputs that cannot be written, or that would replace an input or each other.

    `inputs` has the file of each input, by its source. Call this on the main thread.
    """
    outputs: list[list[Path]] = []
    paths: dict[str, Path] = {}
    for output in arguments.algorithm.destinationParameterDefinitions():
        name = output.name()
        target = arguments.destination(name)
        # One table of a GeoPackage, which leaves the others alone
        table = re.fullmatch(r"""ogr:dbname='(.+)' table="(.+?)".*""", target)
        if not target or (not table and re.match(r"\w{2,}:", target)):
            continue
        paths[name] = path = Path(table[1] if table else target)
        if table:
            same = [file for source, file in inputs.items() if _reads_table(source, path, table[2])]
            refuse_clashes([[path]], same)
        if output.type() == "sink":
            sink = _checked_sink(arguments, name, path)
            outputs += [] if table else [[path, *sink.companions(path)]]
        elif output.type() == "rasterDestination":
            require_ending(path, GEOTIFF)
            outputs.append([path, *raster_sidecars(path)])
        else:
            outputs.append([path])
    refuse_clashes(outputs, list(inputs.values()))
    for name, path in paths.items():
        if name.lower() in DOCUMENTS and name not in _TABLES:
            require_ending(path, DOCUMENTS[name.lower()])
    refuse_edited(file for files in outputs for file in files)
    release(map(str, paths.values()), arguments.context)


def styled_shapes(features: Features, style: Style) -> Shapes:
    """Return a layer that core has made, as QGIS writes it."""
    kind = getattr(Qgis.WkbType, features.kind)
    crs = unshared_crs(features.crs)
    return Shapes(kind, crs, list(map(from_wkb, features.geometries)), features.columns, style)


def line_shapes(
    lines: Iterable[Floats], crs: str, columns: Mapping[str, tuple[type, Any]], style: Style
) -> Shapes:
    """Return a layer of lines, each given as (points, 2) of x and y.

    `crs` is WKT, or the code `GEOGRAPHIC` for longitude and latitude, or empty if there is none.
    """
    shapes = [QgsGeometry(QgsLineString(*points.T.tolist())) for points in lines]
    system = QgsCoordinateReferenceSystem(crs) if crs == GEOGRAPHIC else unshared_crs(crs)
    return Shapes(Qgis.WkbType.LineString, system, shapes, columns, style)


def axes_shapes(axes: Sequence[AxisLine], style: Style = style_axes) -> Shapes:
    """Return the frame and ticks of a section as a layer with no CRS."""
    columns = {
        "kind": (str, [line.kind for line in axes]),
        "label": (str, [line.label for line in axes]),
    }
    return line_shapes((line.points for line in axes), "", columns, style)


def _checked_sink(arguments: Arguments, name: str, path: Path) -> Sink:
    if path.is_dir() or not os.access(path.parent, os.W_OK):
        raise OutputError(
            f'"{path}" cannot be written. Check that its folder exists and is writable.'
        )
    sink = Sink(arguments, name, Staging())  # refuses an unknown format
    if name in _TABLES and sink.driver == "ESRI Shapefile":
        raise OutputError(
            f'"{path.name}" would cut the table\'s headings to ten letters. '
            "End its name in .gpkg, .csv, .xlsx or .ods."
        )
    return sink


def _reads_table(source: str, database: Path, table: str) -> bool:
    """Return whether a source would read that table, if it reads the database at all."""
    if re.search(rf"\|subset=.*\bselect\b.*\b{re.escape(table)}\b", source, re.I | re.S):
        return True
    if named := re.search(r"(?:\|layername=|^GPKG:.+:)([^|]+)", source):
        return named[1].casefold() == table.casefold()
    if file_identity(Path(source.partition("|")[0])) != file_identity(database):
        return True  # such as a VRT, which could read any table
    # QGIS opens the first table, unless the source gives another's number.
    numbered = re.search(r"\|layerid=(\d+)", source)
    number = int(numbered[1]) if numbered else 0
    tables = QgsProviderRegistry.instance().providerMetadata("ogr").querySublayers(str(database))
    return any(
        t.layerNumber() == number and t.name().casefold() == table.casefold() for t in tables
    )
