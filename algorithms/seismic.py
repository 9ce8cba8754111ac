"""The tools for seismic lines, and for the background noise of volcanoes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from qgis.core import (
    Qgis,
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransformContext,
    QgsFeatureRequest,
    QgsGeometry,
    QgsPointXY,
    QgsProcessingOutputNumber,
    QgsProcessingParameterCrs,
    QgsProcessingParameterFeatureSink,
    QgsProcessingParameterFeatureSource,
    QgsProcessingParameterFile,
    QgsProcessingParameterFileDestination,
    QgsProcessingParameterMultipleLayers,
    QgsProcessingParameterRasterDestination,
)
from qgis.PyQt.QtCore import QDateTime, Qt

from ..core.errors import InputError, OutputError
from ..core.feedback import Feedback
from ..core.formats.driver import Layer, load_driver
from ..core.formats.segy import is_segy
from ..core.grid import GEOGRAPHIC
from ..core.pipeline.run import Run
from ..core.seismic.attributes.lines import (
    CRS_HELP,
    LINES_HELP,
    OUTPUT_HELP,
    GeometrySettings,
    MapTrace,
    WindowSettings,
)
from ..core.seismic.attributes.run import attribute_section
from ..core.seismic.noise.files import station_code
from ..core.seismic.noise.labels import column_for
from ..core.seismic.noise.result import NoiseResult
from ..core.seismic.noise.run import (
    CLASSIFY_TITLE,
    HELP,
    TRAIN_TITLE,
    RecordFiles,
    classify_noise,
    train_noise,
)
from ..core.seismic.noise.settings import DrawSettings, FingerprintSettings, RecordSettings
from ..core.tables.records import Records
from .dialog import ANY_TABLE, JSON, Dialog
from .inputs import Arguments, read_files
from .outputs import Results, Shapes, axes_shapes, line_shapes
from .sinks import Sink, feature_batches, make_fields
from .styles import TIMES, style_axes, style_traces, style_windows
from .tables.features import Features, read_all_records
from .tool import Tool

_FOLDER = Qgis.ProcessingFileParameterBehavior.Folder
_NOISE_TAGS = ("volcano", "seismic", "waveform", "miniseed", "sac", "tremor", "neural network")


class AttributeInputs(NamedTuple):
    """Seismic lines, the settings, and the CRS of their traces as WKT."""

    lines: list[Layer]
    window: WindowSettings
    geometry: GeometrySettings
    crs: str


class SeismicAttributes(Tool[AttributeInputs]):
    """Turns seismic lines into attribute sections."""

    tool_id = "attributes"
    title = "Seismic attribute sections"
    section = "Seismic"
    about = (
        "Computes energy, similarity, dip and texture entropy from 2D seismic lines.",
        "Give the result to K-means or the self-organising map to get seismic facies. Several "
        "lines lie side by side in it, so they share classes and colours.",
        "Its x is distance and its y is depth or time. It has no CRS, so it does not lie on the "
        "map: use Zoom to Layer on the axes.",
    )

    def define(self, dialog: Dialog) -> None:
        kinds = Qgis.ProcessingSourceType
        several = partial(QgsProcessingParameterMultipleLayers, optional=True)
        dialog.add(several("INPUT", "Lines (SEG-Y or raster files)", kinds.File), LINES_HELP)
        # A list of files does not offer the project's layers.
        dialog.add(
            several("LAYERS", "Lines (raster layers)", kinds.Raster),
            "Raster sections that are already loaded. They follow any files.",
        )
        dialog.add_settings(WindowSettings)
        dialog.add_settings(GeometrySettings)
        dialog.add(QgsProcessingParameterCrs("CRS", "CRS of the traces", optional=True), CRS_HELP)
        dialog.add(QgsProcessingParameterRasterDestination("OUTPUT", "Attributes"), OUTPUT_HELP)
        sink = partial(QgsProcessingParameterFeatureSink, type=kinds.VectorLine, optional=True)
        dialog.add(sink("AXES", "Section axes"), "A frame for each line, with ticks and its name.")
        dialog.add(
            sink("TRACE", "Map trace", createByDefault=False),
            "Where each line with coordinates lies on the map.",
        )

    def read(self, arguments: Arguments) -> AttributeInputs:
        return AttributeInputs(
            [*read_files(arguments, "INPUT"), *arguments.rasters("LAYERS")],
            arguments.settings(WindowSettings),
            arguments.settings(GeometrySettings),
            arguments.crs("CRS"),
        )

    def extras(self, inputs: AttributeInputs) -> Sequence[str]:
        return ["segyio"] if any(is_segy(str(line.source)) for line in inputs.lines) else []

    def run(self, inputs: AttributeInputs, run: Run, results: Results) -> None:
        lines, window, geometry, crs = inputs
        section = attribute_section(
            lines, window, geometry, crs, load_driver("gdal"), run.stage(0, 0.9)
        )
        if results.wants("AXES"):
            axes = axes_shapes(section.axes, partial(style_axes, frame_only=True))
            results.write_shapes("AXES", axes, run)
        if results.wants("TRACE"):
            results.write_shapes("TRACE", _map_traces(section.traces, run.feedback), run)


class TrainInputs(NamedTuple):
    """Records, the settings, and any table of labels and folder of events."""

    records: RecordFiles
    fingerprint: FingerprintSettings
    draw: DrawSettings
    labels: Features | None
    events: Path | None


class TrainNoise(Tool[TrainInputs]):
    """Trains a noise fingerprint."""

    tool_id = "trainnoise"
    title = TRAIN_TITLE
    about = (
        "Learns what the background noise of each volcano, or each station, sounds like.",
        "Choose a folder that has a subfolder of miniSEED or SAC files for each class. Or take "
        "each station as a class, or give a table of labels.",
        "The report tells how often the network is right on windows that it did not learn from. "
        f'Save the model for "{CLASSIFY_TITLE}".',
    )
    section = "Seismic"
    tags = _NOISE_TAGS

    def define(self, dialog: Dialog) -> None:
        _add_records(dialog)
        dialog.add_settings(DrawSettings)
        _add_table(dialog, "LABELS", "Table of labels", HELP["labels"])
        events = QgsProcessingParameterFile(
            "EVENTS", "Folder of transient events", _FOLDER, optional=True
        )
        dialog.add(events, HELP["events"])
        dialog.add_settings(FingerprintSettings)
        dialog.add_settings(RecordSettings)
        dialog.add(QgsProcessingParameterFileDestination("MODEL", "Model", JSON), HELP["model"])
        dialog.add_report(by_default=True)
        dialog.add_output(QgsProcessingOutputNumber("ACCURACY", "Share of held-out windows right"))

    def read(self, arguments: Arguments) -> TrainInputs:
        return TrainInputs(
            _read_record_files(arguments),
            arguments.settings(FingerprintSettings),
            arguments.settings(DrawSettings),
            _read_table(arguments, "LABELS"),
            arguments.optional_path("EVENTS"),
        )

    def extras(self, inputs: TrainInputs) -> Sequence[str]:
        return ["obspy", "torch"] if inputs.fingerprint.network == "cnn" else ["obspy"]

    def run(self, inputs: TrainInputs, run: Run, results: Results) -> None:
        labels = (
            read_all_records(inputs.labels, run.feedback.stage(0, 0)) if inputs.labels else None
        )
        events = [inputs.events] if inputs.events else []
        model = train_noise(inputs.records, inputs.fingerprint, inputs.draw, run, labels, events)
        results.values["ACCURACY"] = model.validation.accuracy.value


class ClassifyInputs(NamedTuple):
    """Records, a saved model, and any stations, with the project's datum transformations."""

    records: RecordFiles
    model: Path
    stations: Features | None
    datums: QgsCoordinateTransformContext


class ClassifyNoise(Tool[ClassifyInputs]):
    """Classifies records with a saved noise fingerprint."""

    tool_id = "classifynoise"
    title = CLASSIFY_TITLE
    about = (
        "Tells what each 24 s of a record sounds like, and when it is unlike anything known.",
        "Novelty over 1 marks a window that fits none of the model's classes. The report's "
        "timeline shows when a station stops sounding like itself.",
        "With the stations' coordinates, the windows are points. Play them with View > Panels > "
        "Temporal Controller.",
    )
    section = "Seismic"
    tags = _NOISE_TAGS

    def define(self, dialog: Dialog) -> None:
        _add_records(dialog)
        dialog.add_model_input(f'A model saved by "{TRAIN_TITLE}".')
        _add_table(
            dialog,
            "STATIONS",
            "Stations",
            f'Points with a field "station", or a table. {HELP["stations"]}',
        )
        dialog.add_settings(RecordSettings)
        dialog.add(
            QgsProcessingParameterFeatureSink("OUTPUT", "Noise windows", ANY_TABLE), HELP["output"]
        )
        dialog.add_report(by_default=True)
        dialog.add_output(QgsProcessingOutputNumber("WINDOWS", "Number of windows"))
        dialog.add_output(QgsProcessingOutputNumber("NOVEL", "Number of novel windows"))

    def read(self, arguments: Arguments) -> ClassifyInputs:
        return ClassifyInputs(
            _read_record_files(arguments),
            arguments.path("MODEL"),
            _read_table(arguments, "STATIONS"),
            arguments.context.transformContext(),
        )

    def extras(self, inputs: ClassifyInputs) -> Sequence[str]:
        return ["obspy"]

    def run(self, inputs: ClassifyInputs, run: Run, results: Results) -> None:
        sink = results.sink("OUTPUT", run)
        if sink.driver == "ESRI Shapefile":
            raise OutputError("A shapefile cannot hold times of day. End the name in .gpkg.")
        stations = None
        if inputs.stations:
            stations = _station_records(inputs.stations, inputs.datums, run.feedback.stage(0, 0))
        if sink.path:
            run.staging.claim(sink.path)  # so that it is checked against the folder's records

        def write(result: NoiseResult) -> None:
            if sink.path:
                run.staging.discard(sink.path)  # the sink claims it again, with its companions
            source = _write_windows(result, sink, run.feedback.stage(0.8, 1))
            style = partial(style_windows, result.names) if result.places else None
            results.add_layer("OUTPUT", source, style)

        result = classify_noise(inputs.records, inputs.model, run.stage(0, 0.8), stations, write)
        results.values |= {"WINDOWS": result.windows, "NOVEL": result.novel}


def _map_traces(traces: Sequence[MapTrace], feedback: Feedback) -> Shapes:
    crs = traces[0].crs if traces else ""
    if not traces:
        feedback.warn("No line has coordinates, so the map trace is empty.")
    elif not crs:
        feedback.warn("The map trace has no CRS, since SEG-Y records none. Assign it one.")
    columns = {
        "line": (str, [trace.name for trace in traces]),
        "length_m": (float, [trace.length for trace in traces]),
    }
    return line_shapes((trace.points for trace in traces), crs, columns, style_traces)


def _add_records(dialog: Dialog) -> None:
    folder = QgsProcessingParameterFile("FOLDER", "Folder of records", _FOLDER, optional=True)
    dialog.add(folder, HELP["records"])
    files = QgsProcessingParameterMultipleLayers(
        "FILES", "Or single files", Qgis.ProcessingSourceType.File, optional=True
    )
    dialog.add(files, "Records to read as well as, or instead of, the folder.")


def _add_table(dialog: Dialog, name: str, label: str, help: str) -> None:
    dialog.add(QgsProcessingParameterFeatureSource(name, label, [ANY_TABLE], optional=True), help)


def _read_record_files(arguments: Arguments) -> RecordFiles:
    folder = arguments.optional_path("FOLDER")
    paths = [*([folder] if folder else []), *map(Path, arguments.files("FILES"))]
    if not paths:
        raise InputError("Choose a folder of records, or single files.")
    return RecordFiles(paths=paths, reading=arguments.settings(RecordSettings))


def _read_table(arguments: Arguments, name: str) -> Features | None:
    given = arguments.parameters.get(name)
    # A layer with no features is false, and is still an answer.
    return Features(arguments, name) if given or hasattr(given, "fields") else None


def _station_records(
    source: Features, datums: QgsCoordinateTransformContext, feedback: Feedback
) -> Records:
    """A layer's geometry gives the longitude and latitude, whatever its fields say."""
    table = read_all_records(source, feedback)
    if source.source.wkbType() == Qgis.WkbType.NoGeometry:
        return table
    request = QgsFeatureRequest().setDestinationCrs(
        QgsCoordinateReferenceSystem(GEOGRAPHIC), datums
    )
    points = {
        feature.id(): feature.geometry().centroid().asPoint()
        for batch in source.batches(request, feedback)
        for feature in batch
        if not feature.geometry().isEmpty()
    }
    places = [tuple(points.get(fid, (np.nan, np.nan))) for fid in source.ids.tolist()]
    columns = dict(table.columns)
    for name, values in zip(("longitude", "latitude"), np.array(places).T, strict=True):
        columns[column_for(table, [name]) or name] = values
    return replace(table, columns=columns)


def _write_windows(result: NoiseResult, sink: Sink, feedback: Feedback) -> str:
    """Points if any station has a place, and otherwise a table. Gives the layer's source."""
    fields = make_fields(
        (name, datetime if name in TIMES else kind) for name, kind in result.columns
    )
    batches = feature_batches(_rows(result, feedback), fields, sink)
    if not result.places:
        return sink.write(fields, batches, feedback=feedback)
    crs = QgsCoordinateReferenceSystem(GEOGRAPHIC)
    return sink.write(fields, batches, Qgis.WkbType.Point, crs, feedback=feedback)


def _rows(result: NoiseResult, feedback: Feedback) -> Iterator[tuple[QgsGeometry, list[Any]]]:
    for done, track in enumerate(result.tracks):
        feedback.progress(done / len(result.tracks))
        place = result.places.get(station_code(track.channel))
        point = QgsGeometry.fromPointXY(QgsPointXY(*place)) if place else QgsGeometry()
        for start, end, *rest in result.rows(track):
            times = (QDateTime.fromString(t, Qt.DateFormat.ISODateWithMs) for t in (start, end))
            yield point, [*times, *rest]


TOOLS = (SeismicAttributes(), TrainNoise(), ClassifyNoise())
