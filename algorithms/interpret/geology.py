"""The tools that set classes beside known geology or rock properties, and name them."""

from __future__ import annotations

import re
from pathlib import Path
from typing import NamedTuple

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

from ...core.errors import SettingError
from ...core.feedback import SILENT
from ...core.formats.driver import Layer, load_driver
from ...core.interpret.compare import Known, KnownRaster, known_rows
from ...core.interpret.disagreement import DISAGREEMENT
from ...core.interpret.naming import compare_classes, name_classes
from ...core.interpret.rock_table import TextRows
from ...core.interpret.stored import StoredResult
from ...core.pipeline.run import Run
from ..dialog import ANY_TABLE, Dialog
from ..inputs import (
    Arguments,
    all_features,
    known_shapes,
    layer_file,
    palette_rows,
    plain_value,
)
from ..outputs import Results
from ..stored import add_map, read_map, read_map_or_table
from ..tables.features import Features, read_all_records
from ..tool import Tool


class CompareInputs(NamedTuple):
    """A class raster, and the known geology."""

    classes: Layer
    known: Known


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
        add_map(
            dialog,
            "Classes",
            "A raster of classes numbered from 1, made here or by other software, or a 3D model.",
        )
        add_known(dialog)
        _add_results(
            dialog,
            "Confusion matrix",
            "A row per class, with its count and shares in every unit.",
            "A copy of the classes, each named after its commonest unit.",
        )
        dialog.add_raster("DISAGREEMENT", *DISAGREEMENT, optional=True)
        dialog.add_output(
            QgsProcessingOutputNumber("ACCURACY", "Accuracy of the best match, 0 to 1")
        )
        dialog.add_output(QgsProcessingOutputNumber("ARI", "Adjusted Rand index"))
        dialog.add_output(QgsProcessingOutputNumber("AMI", "Adjusted mutual information"))

    def read(self, arguments: Arguments) -> CompareInputs:
        return CompareInputs(read_map(arguments), read_known(arguments))

    def run(self, inputs: CompareInputs, run: Run, results: Results) -> None:
        comparison = compare_classes(*inputs, load_driver("gdal"), run)
        results.write_table("TABLE", comparison.table, run)
        agreement = comparison.agreement
        results.values |= {
            "ACCURACY": agreement.accuracy,
            "ARI": agreement.ari,
            "AMI": agreement.ami,
        }


class NamingInputs(NamedTuple):
    """A class raster or a classified table, and the units as a text file or as its rows."""

    classes: Layer | StoredResult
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

    def define(self, dialog: Dialog) -> None:
        add_map(
            dialog,
            "Classes",
            "A map, 3D model or table made by LithoCluster, which holds each class's medians.",
            or_table=True,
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
            "A copy of a raster's classes, each named after the units that fit it.",
        )

    def read(self, arguments: Arguments) -> NamingInputs:
        classes = read_map_or_table(arguments)
        file = _whole_text_file(arguments.vector_layer("UNITS"), arguments.parameters["UNITS"])
        return NamingInputs(classes, file or _table_rows(arguments.source("UNITS")))

    def run(self, inputs: NamingInputs, run: Run, results: Results) -> None:
        results.write_table("TABLE", name_classes(*inputs, load_driver("gdal"), run).table, run)


def _add_results(dialog: Dialog, table_label: str, table_help: str, raster_help: str) -> None:
    dialog.add(QgsProcessingParameterFeatureSink("TABLE", table_label, ANY_TABLE), table_help)
    dialog.add_raster("OUTPUT", "Renamed classes", raster_help, optional=True)


def add_known(dialog: Dialog) -> None:
    """Add the parameters that give known geology."""
    kinds = [Qgis.ProcessingSourceType.VectorPolygon, Qgis.ProcessingSourceType.VectorPoint]
    dialog.add(
        QgsProcessingParameterFeatureSource(
            "KNOWN", "Known geology", [*kinds, ANY_TABLE], optional=True
        ),
        "Polygons, points, or a table with x, y and z in the classes' CRS. Where polygons "
        "overlap, the smaller one counts.",
    )
    dialog.add(
        QgsProcessingParameterField("CLASS_FIELD", "Unit field", None, "KNOWN", optional=True),
        "The field that names each feature's unit. Features with a blank are left out.",
    )
    dialog.add(
        QgsProcessingParameterRasterLayer(
            "KNOWN_RASTER", "Or another result, or geology as a raster", optional=True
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


def read_known(arguments: Arguments) -> Known:
    """Return the known geology of `add_known`, which must be given once."""
    shapes, grid = arguments.optional_source("KNOWN"), arguments.raster_layer("KNOWN_RASTER")
    if (shapes is None) == (grid is None):
        raise SettingError(
            "Give the known geology once: either as polygons or points (KNOWN), "
            "or as a raster (KNOWN_RASTER)."
        )
    if grid is not None:
        return _known_raster(grid, arguments.raster("KNOWN_RASTER"))
    field, elevation, depth = map(arguments.text, ("CLASS_FIELD", "ELEVATION_FIELD", "DEPTH_FIELD"))
    if shapes is not None and shapes.wkbType() == Qgis.WkbType.NoGeometry:
        records = read_all_records(Features(arguments, "KNOWN"), SILENT)
        return known_rows(records, field, elevation, depth, SILENT)
    return known_shapes(shapes, field, elevation, depth)


def _known_raster(layer: QgsRasterLayer, plain: Layer) -> KnownRaster:
    """Its units are named as in its legend."""
    # Labels are taken whole, since `Layer.edits` drops one that is only a number, such as a code.
    labels = {value: label for value, label, _ in palette_rows(layer)}
    return KnownRaster(plain, labels)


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
