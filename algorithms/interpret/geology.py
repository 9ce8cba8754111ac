"""The tools that set classes beside known geology or rock properties, and name them."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
from qgis.core import (
    Qgis,
    QgsProcessingFeatureSource,
    QgsProcessingFeatureSourceDefinition,
    QgsProcessingOutputNumber,
    QgsProcessingParameterFeatureSink,
    QgsProcessingParameterFeatureSource,
    QgsProcessingParameterField,
    QgsProcessingParameterRasterLayer,
    QgsRasterLayer,
    QgsVectorLayer,
)

from ...core.errors import InputError, SettingError
from ...core.formats.delimited import read_rows
from ...core.formats.driver import Driver, Layer, load_driver
from ...core.interpret.class_raster import ClassRaster, open_classes, write_renamed
from ...core.interpret.compare import (
    KnownPoints,
    KnownPolygons,
    KnownRaster,
    confusion_lines,
    confusion_table,
)
from ...core.interpret.rock_properties import rank_units, ranking_lines, ranking_table
from ...core.interpret.rock_table import TextRows, read_rock_units
from ...core.pipeline.run import Run
from ..dialog import ANY_TABLE, Dialog
from ..inputs import (
    Arguments,
    all_features,
    known_shapes,
    layer_file,
    palette_rows,
    plain_layer,
    plain_value,
)
from ..outputs import Results
from ..tool import Tool

# How far the progress bar is when the renamed copy is begun
_NAMED = 0.6


class CompareInputs(NamedTuple):
    """A class raster, and the known geology."""

    classes: Layer
    known: KnownPoints | KnownPolygons | KnownRaster


class Compare(Tool[CompareInputs]):
    """Scores a class raster against known units."""

    tool_id = "compare"
    title = "Compare with known geology"
    about = (
        "Measures how well a map of classes agrees with mapped units, outcrops or another map.",
        "Give the known geology as polygons or points with a field that names the unit, or as a "
        "raster of units. Any CRS or grid will do. Each cell takes the unit at its centre, and "
        "each point counts once. Names that differ only in case or spaces are one unit.",
        "The classes may be a 3D model. A surface map is then compared with the top rock cell of "
        "each column, and drill-hole points that have a Z or an elevation field with the cells "
        "that hold them. That field is among the advanced parameters.",
        "The table and the log give the confusion matrix, as counts and as shares, and the "
        "pairing of one class with one unit that gets the most right, with its accuracy.",
        "The adjusted Rand index and adjusted mutual information need no pairing. Both are 1 for "
        "the same map and about 0 for chance. Disagreement is not always error: it may show "
        "where the geological map deserves another look.",
        "Ask for the renamed classes to get a copy of the map whose legend names each class "
        "after its commonest unit.",
    )
    section = "Interpretation"

    def define(self, dialog: Dialog) -> None:
        dialog.add(
            QgsProcessingParameterRasterLayer("INPUT", "Classes"),
            "A raster of classes numbered from 1, made here or by other software, or a 3D model.",
        )
        kinds = [Qgis.ProcessingSourceType.VectorPolygon, Qgis.ProcessingSourceType.VectorPoint]
        dialog.add(
            QgsProcessingParameterFeatureSource("KNOWN", "Known geology", kinds, optional=True),
            "Polygons or points. Where polygons overlap, the smaller one counts.",
        )
        dialog.add(
            QgsProcessingParameterField("CLASS_FIELD", "Unit field", None, "KNOWN", optional=True),
            "The field that names each feature's unit. Features with a blank are left out.",
        )
        dialog.add(
            QgsProcessingParameterRasterLayer(
                "KNOWN_RASTER", "Or known geology as a raster", optional=True
            ),
            "Whole numbers on any grid, named as in its legend. It is never interpolated.",
        )
        dialog.add(
            QgsProcessingParameterField(
                "ELEVATION_FIELD", "Elevation field, for a 3D model", None, "KNOWN", optional=True
            ),
            "Each point's elevation, in place of its Z. In metres, or in feet if the model is.",
            advanced=True,
        )
        dialog.add(
            QgsProcessingParameterField(
                "DEPTH_FIELD", "Or depth field, for depth slices", None, "KNOWN", optional=True
            ),
            "Each point's depth, for a 3D model whose levels are depths below the ground.",
            advanced=True,
        )
        _add_results(
            dialog,
            "Confusion matrix",
            "A row per class, with its count and shares in every unit.",
            "A copy of the classes, each named after its commonest unit.",
        )
        dialog.add_output(
            QgsProcessingOutputNumber("ACCURACY", "Accuracy of the best match, 0 to 1")
        )
        dialog.add_output(QgsProcessingOutputNumber("ARI", "Adjusted Rand index"))
        dialog.add_output(QgsProcessingOutputNumber("AMI", "Adjusted mutual information"))

    def read(self, arguments: Arguments) -> CompareInputs:
        classes = arguments.raster("INPUT")
        shapes, grid = arguments.optional_source("KNOWN"), arguments.raster_layer("KNOWN_RASTER")
        if (shapes is None) == (grid is None):
            raise SettingError(
                "Give the known geology once: either as polygons or points (KNOWN), "
                "or as a raster (KNOWN_RASTER)."
            )
        elevation, depth = arguments.text("ELEVATION_FIELD"), arguments.text("DEPTH_FIELD")
        if elevation and depth:
            raise SettingError("Name an elevation field or a depth field, but not both.")
        if grid is not None:
            return CompareInputs(classes, _known_raster(grid))
        field = arguments.text("CLASS_FIELD")
        return CompareInputs(classes, known_shapes(shapes, field, elevation, depth))

    def run(self, inputs: CompareInputs, run: Run, results: Results) -> None:
        driver = load_driver("gdal")
        with _open_for_naming(inputs.classes, driver, run) as (raster, rename):
            feedback = run.feedback.stage(0, _NAMED if run.outputs.paths else 1)
            agreement = inputs.known.compare(raster, driver, feedback)
            for line in confusion_lines(agreement, inputs.known.counted):
                feedback.note(line)
            rename(agreement.dominant)
        names = [map_class.character for map_class in raster.classes]
        results.write_table("TABLE", confusion_table(agreement, names), run)
        results.values |= {
            "ACCURACY": agreement.accuracy,
            "ARI": agreement.ari,
            "AMI": agreement.ami,
        }


class NamingInputs(NamedTuple):
    """A class raster, and the table of units as a text file or as its rows."""

    classes: Layer
    units: Path | TextRows


class NameClasses(Tool[NamingInputs]):
    """Ranks the units that each class could be."""

    tool_id = "nameclasses"
    title = "Name classes from rock properties"
    about = (
        "Ranks the units that each class could be, from a table of their ranges of density, "
        "resistivity or any other layer of the map.",
        "The table has a row per unit: its name, then a column per layer, headed by the layer's "
        "name. Case and units in brackets are ignored, and values are not converted. Write a range "
        'as 2.61–2.69 or >100, or use two columns such as "density min" and "density max". A blank '
        "allows any value. The log shows each range as it was read.",
        "A unit fits if the class's median lies in every range given for it. Units that fit tie "
        "for first place. The others follow by how far outside they are, in logarithm where the "
        'ranges span decades. If none fits, the verdict is "no unit fits".',
        "Ask for the renamed classes to get a copy of the map with the verdicts in its legend.",
    )
    section = "Interpretation"
    needs_packages = False

    def define(self, dialog: Dialog) -> None:
        dialog.add(
            QgsProcessingParameterRasterLayer("INPUT", "Classes"),
            "A map or 3D model made by LithoCluster, whose attribute table holds the medians.",
        )
        dialog.add(
            QgsProcessingParameterFeatureSource(
                "UNITS", "Units and their ranges", [Qgis.ProcessingSourceType.Vector]
            ),
            "A CSV file, spreadsheet or other table, with a row per unit and a column per layer.",
        )
        _add_results(
            dialog,
            "Candidate units",
            "A row per class and unit, best first, with the properties that do not fit.",
            "A copy of the classes, each named after the units that fit it.",
        )

    def read(self, arguments: Arguments) -> NamingInputs:
        classes = arguments.raster("INPUT")
        file = _whole_text_file(arguments.vector_layer("UNITS"), arguments.parameters["UNITS"])
        return NamingInputs(classes, file or _table_rows(arguments.source("UNITS")))

    def run(self, inputs: NamingInputs, run: Run, results: Results) -> None:
        with _open_for_naming(inputs.classes, load_driver("gdal"), run) as (raster, rename):
            if not raster.layers:
                raise InputError(
                    f'"{raster.layer.name}" has no medians for its classes. Use a map made by '
                    "LithoCluster, and keep its .aux.xml file beside it."
                )
            feedback = run.feedback.stage(0, _NAMED if run.outputs.paths else 1)
            rows = read_rows(inputs.units) if isinstance(inputs.units, Path) else inputs.units
            units = read_rock_units(rows, raster.layers, feedback)
            medians = np.array([map_class.medians for map_class in raster.classes], float)
            rankings = rank_units(medians, raster.layers, units, feedback)
            for line in ranking_lines(units, rankings):
                feedback.note(line)
            rename([ranking.verdict if ranking.candidates else "" for ranking in rankings])
        names = [map_class.character for map_class in raster.classes]
        results.write_table("TABLE", ranking_table(rankings, names), run)


def _add_results(dialog: Dialog, table_label: str, table_help: str, raster_help: str) -> None:
    dialog.add(QgsProcessingParameterFeatureSink("TABLE", table_label, ANY_TABLE), table_help)
    dialog.add_raster("OUTPUT", "Renamed classes", raster_help, optional=True)


@contextmanager
def _open_for_naming(
    layer: Layer, driver: Driver, run: Run
) -> Iterator[tuple[ClassRaster, Callable[[Sequence[str]], None]]]:
    """Yield the class raster, and a function that writes its copy if one was asked for.

    That function takes a new name for each class, or an empty one to keep the old.
    """
    with driver.session(), open_classes(layer, driver, run.feedback, allow_3d=True) as raster:
        drafts = run.reserve_rasters(raster.layer.files)
        if not raster.classes:
            raise InputError(f'"{raster.layer.name}" has no cell with a class.')

        def rename(names: Sequence[str]) -> None:
            for draft in drafts.values():
                write_renamed(raster, names, draft, driver, run.feedback.stage(_NAMED, 1))
            run.feedback.advance(1)

        yield raster, rename


def _known_raster(layer: QgsRasterLayer) -> KnownRaster:
    """Its units are named as in its legend."""
    # Labels are taken whole, since `Layer.edits` drops one that is only a number, such as a code.
    labels = {value: label for value, label, _ in palette_rows(layer)}
    return KnownRaster(plain_layer(layer), labels)


def _table_rows(source: QgsProcessingFeatureSource) -> TextRows:
    """With the field names first, unless OGR made them up for a sheet that is all text."""
    names = source.fields().names()
    rows = [
        [plain_value(value) for value in feature.attributes()] for feature in all_features(source)
    ]
    made_up = [bool(re.fullmatch(r"field_?\d+", name, re.IGNORECASE)) for name in names]
    if all(made_up):
        return rows
    return [["" if blank else name for name, blank in zip(names, made_up, strict=True)], *rows]


def _whole_text_file(layer: QgsVectorLayer | None, given: object) -> Path | None:
    """The delimited file behind a layer, if all of it is meant and it has no pending edits.

    QGIS guesses its separator, types and headings, and a wrong guess cannot be seen afterwards.
    """
    partial = isinstance(given, QgsProcessingFeatureSourceDefinition) and (
        given.selectedFeaturesOnly or given.filterExpression or given.featureLimit >= 0
    )
    if layer is None or partial or layer.subsetString() or layer.isModified():
        return None
    path = Path(layer_file(layer))
    return path if path.suffix.lower() in (".csv", ".tsv", ".txt") and path.is_file() else None


TOOLS = (Compare(), NameClasses())
