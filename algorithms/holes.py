"""The tools for drill holes and soundings."""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

from qgis.core import (
    Qgis,
    QgsCoordinateReferenceSystem,
    QgsProcessingParameterCrs,
    QgsProcessingParameterFeatureSink,
    QgsProcessingParameterRasterLayer,
    QgsUnitTypes,
)

from ..core.errors import InputError
from ..core.formats.driver import Layer, load_driver
from ..core.holes import desurvey, soundings
from ..core.interpret import backflag
from ..core.pipeline.run import Run
from ..core.volumes.ground import DemSettings
from .dialog import ANY_TABLE, Dialog
from .inputs import Arguments
from .outputs import Results, Shapes
from .styles import style_elevations, style_flags
from .tables.features import Features, Placing, read_all_records, write_features
from .tables.files import TableParameter
from .tables.points import read_placed_rows
from .tool import Tool

_SECTION = "Tables"
_TAGS = (*Tool.tags, "drill hole", "borehole", "well", "log", "interval")
# How far the progress bar is once the tables are read, and once core is done
_READ, _DONE = 0.3, 0.5


class DesurveyInputs(NamedTuple):
    """The three tables, the collars' CRS, which may not be valid, and the settings."""

    collars: Features
    surveys: Features | None
    intervals: Features
    crs: QgsCoordinateReferenceSystem
    settings: desurvey.DesurveySettings


class DesurveyHoles(Tool[DesurveyInputs]):
    """Places the intervals of drill holes."""

    tool_id = "desurvey"
    title = desurvey.TITLE
    about = (
        "Places each interval of a set of drill holes in space, by minimum curvature.",
        "Give the tables as they came. Their fields are found by their headings, the sign of dip "
        "is worked out, and the log names the holes that have gaps, overlaps or no collar.",
        "The result is a point at the middle of each interval. It can be clustered, train a 3D "
        "classification, be compared with a 3D model, and be drawn on a section.",
    )
    section, tags, axes = _SECTION, _TAGS, 0

    def define(self, dialog: Dialog) -> None:
        for name, (label, help) in desurvey.TABLES.items():
            table = TableParameter(name.upper(), label, [ANY_TABLE], optional=name == "surveys")
            dialog.add(table, help)
        _add_crs(dialog, "CRS of the collars")
        dialog.add_settings(desurvey.DesurveySettings)
        _add_output(dialog, *desurvey.OUTPUT)

    def read(self, arguments: Arguments) -> DesurveyInputs:
        collars = Features(arguments, "COLLARS")
        return DesurveyInputs(
            collars,
            Features(arguments, "SURVEYS") if arguments.parameters.get("SURVEYS") else None,
            Features(arguments, "INTERVALS"),
            _read_crs(arguments, collars),
            arguments.settings(desurvey.DesurveySettings),
        )

    def run(self, inputs: DesurveyInputs, run: Run, results: Results) -> None:
        reading, crs = run.feedback.stage(0, 0), inputs.crs
        collars = read_placed_rows(inputs.collars, reading)
        surveys = read_all_records(inputs.surveys, reading) if inputs.surveys else None
        intervals = read_all_records(inputs.intervals, run.feedback.stage(0, _READ))
        unit = QgsUnitTypes.fromUnitToUnitFactor(crs.mapUnits(), Qgis.DistanceUnit.Meters)
        tables = desurvey.HoleTables(
            collars.records, surveys, intervals, collars.geometry, unit if crs.isValid() else 0
        )
        placed = desurvey.desurvey_holes(tables, inputs.settings, run.stage(_READ, _DONE))
        source, names = write_features(
            inputs.intervals,
            placed.coordinates,
            results.sink("OUTPUT", run),
            run.feedback.stage(_DONE, 1),
            Placing(placed.points, crs),
        )
        results.add_layer("OUTPUT", source, partial(style_elevations, names["z"]))


class SoundingInputs(NamedTuple):
    """The soundings, their CRS, which may not be valid, and the settings."""

    features: Features
    crs: QgsCoordinateReferenceSystem
    settings: soundings.SoundingSettings


class LayerSoundings(Tool[SoundingInputs]):
    """Turns soundings into intervals."""

    tool_id = "soundings"
    title = soundings.TITLE
    about = (
        "Turns inverted soundings, such as those of airborne EM, into intervals of vertical holes.",
        "Give an ASEG-GDF2 file, an Aarhus Workbench export or any table. Each sounding is a row "
        "with numbered columns for its layers, or has a row for each layer.",
        "Cluster the result with one of the tools for tables. Its report then has a section along "
        "each line.",
    )
    section, tags, axes = _SECTION, (*_TAGS, "aem", "electromagnetic", "resistivity"), 0

    def define(self, dialog: Dialog) -> None:
        dialog.add(TableParameter("INPUT", soundings.INPUT[0], [ANY_TABLE]), soundings.INPUT[1])
        _add_crs(dialog, "CRS of the soundings")
        dialog.add_settings(soundings.SoundingSettings)
        _add_output(dialog, *soundings.OUTPUT)

    def read(self, arguments: Arguments) -> SoundingInputs:
        features = Features(arguments, "INPUT")
        settings = arguments.settings(soundings.SoundingSettings)
        return SoundingInputs(features, _read_crs(arguments, features), settings)

    def run(self, inputs: SoundingInputs, run: Run, results: Results) -> None:
        records = read_all_records(inputs.features, run.feedback.stage(0, _READ))
        placed = soundings.sounding_intervals(records, inputs.settings, run.stage(_READ, _DONE))
        kinds = {"f": float, "i": int}
        columns = {
            name: (kinds[cells.dtype.kind], cells) if cells.dtype.kind in kinds else (str, cells)
            for name, cells in {**placed.records.columns, **placed.coordinates}.items()
        }
        points = Placing(placed.points, inputs.crs).geometries()
        style = partial(style_elevations, "z")
        shapes = Shapes(Qgis.WkbType.PointZ, inputs.crs, points, columns, style)
        results.write_shapes("OUTPUT", shapes, run.stage(_DONE, 1))


class FlagInputs(NamedTuple):
    """A raster of levels, the intervals, and any DEM."""

    model: Layer
    intervals: Features
    settings: DemSettings
    dem: Layer | None


class FlagIntervals(Tool[FlagInputs]):
    """Writes the classes of a 3D result onto intervals."""

    tool_id = "backflag"
    title = backflag.TITLE
    about = (
        "Gives each interval of a drill hole the class of the 3D model's cell that holds it.",
        "Desurvey the holes first. The result shows what was logged or assayed in each class.",
    )
    section, tags = _SECTION, _TAGS

    def define(self, dialog: Dialog) -> None:
        dialog.add(
            QgsProcessingParameterRasterLayer("RESULT", "3D model of classes"),
            "The raster of levels that one of the 3D clustering tools wrote.",
        )
        dialog.add(TableParameter("INTERVALS", "Intervals", [ANY_TABLE]), backflag.INTERVALS_HELP)
        dem = QgsProcessingParameterRasterLayer("DEM", "DEM", optional=True)
        dialog.add(dem, backflag.DEM_HELP, advanced=True)
        dialog.add_settings(DemSettings)
        _add_output(dialog, *backflag.OUTPUT)

    def read(self, arguments: Arguments) -> FlagInputs:
        return FlagInputs(
            arguments.raster("RESULT"),
            Features(arguments, "INTERVALS"),
            arguments.settings(DemSettings),
            arguments.optional_raster("DEM"),
        )

    def run(self, inputs: FlagInputs, run: Run, results: Results) -> None:
        model, intervals, settings, dem = inputs
        rows = read_placed_rows(intervals, run.feedback.stage(0, _READ))
        driver, stage = load_driver("gdal"), run.stage(_READ, _DONE)
        flagged = backflag.flag_intervals(model, rows, settings, dem, driver, stage)
        sink, feedback = results.sink("OUTPUT", run), run.feedback.stage(_DONE, 1)
        source, names = write_features(intervals, flagged.added, sink, feedback)
        style = partial(style_flags, flagged.described, names[backflag.CLASS_FIELD])
        results.add_layer("OUTPUT", source, style)


def _add_crs(dialog: Dialog, label: str) -> None:
    dialog.add(
        QgsProcessingParameterCrs("CRS", label, optional=True),
        "For a plain table. A layer of points has its own.",
    )


def _add_output(dialog: Dialog, label: str, help: str) -> None:
    dialog.add(QgsProcessingParameterFeatureSink("OUTPUT", label, ANY_TABLE), help)


def _read_crs(arguments: Arguments, features: Features) -> QgsCoordinateReferenceSystem:
    crs = arguments.value(arguments.algorithm.parameterAsCrs, "CRS")
    if features.has_points and features.source.sourceCrs().isValid():
        crs = features.source.sourceCrs()
    if crs.isGeographic():
        raise InputError(
            f'"{features.name}" is in longitude and latitude. Reproject it to a CRS in metres or '
            "feet."
        )
    return crs


TOOLS = (DesurveyHoles(), LayerSoundings(), FlagIntervals())
