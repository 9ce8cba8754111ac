"""The tools that turn result rasters into vector layers: units, contacts and anomalies."""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

from qgis.core import (
    Qgis,
    QgsProcessingParameterFeatureSink,
    QgsProcessingParameterNumber,
    QgsProcessingParameterRasterLayer,
)

from ...core.errors import SettingError
from ...core.formats.driver import Layer, load_driver
from ...core.interpret.anomalies import AnomalySearch
from ...core.interpret.shapes import (
    DEFAULT_MIN_CELLS,
    MAX_POLYGONS,
    Drawing,
    anomaly_shapes,
    trace_units,
)
from ...core.interpret.stored import StoredResult
from ...core.interpret.tracing import MAX_TRACED_CELLS
from ...core.pipeline.run import Run
from ..dialog import Dialog
from ..inputs import Arguments
from ..outputs import Results, styled_shapes
from ..stored import add_map, add_result, read_map, read_result
from ..styles import style_anomalies, style_contacts, style_units
from ..tool import Tool
from . import qgis_tracer


def add_min_area(dialog: Dialog, default: str = f"{DEFAULT_MIN_CELLS} cells") -> None:
    """Add MIN_AREA, with words for what it is if left blank."""
    area = QgsProcessingParameterNumber(
        "MIN_AREA",
        f"Minimum mappable area (km²; {default} if not set)",
        Qgis.ProcessingNumberParameterType.Double,
        optional=True,
        minValue=0,
    )
    area.setMetadata({"widget_wrapper": {"decimals": 8}})  # a square metre is 0.000001
    dialog.add(
        area,
        "Smaller patches join their neighbours, and 0 keeps them all. A hectare is 0.01 km². "
        "For a raster without a CRS it is in square map units.",
    )


class PolygonInputs(NamedTuple):
    """A class raster, any silhouette, and the minimum area in km², or None for the default."""

    classes: Layer
    silhouette: Layer | None
    min_area: float | None
    drawing: Drawing


class ClassesToPolygons(Tool[PolygonInputs]):
    """Traces a class raster's units and contacts."""

    tool_id = "polygons"
    title = "Classes to polygons and contacts"
    about = (
        "Turns a class raster into named, coloured polygons and the contact lines between them.",
        "A patch below the minimum mappable area joins its largest neighbour, so speckle goes and "
        "no holes are left. A small island surrounded by no data has no neighbour, and stays. "
        "So does a long oblique dyke, even where its cells touch only at corners.",
        "Each polygon has its class, name, area, purity (the percentage that was of this class "
        "before small patches joined it) and mean opacity. Give the silhouette raster of the same "
        "run to get its mean silhouette too: that cannot be recovered from the opacity.",
        "Each contact is drawn once, with the classes on its two sides and its length. The edge of "
        "the survey is not a contact. Lay the contacts over an input grid to see which of its "
        "features they follow.",
        "Lines are smooth curves within about a cell of the cells' edges. Neighbours share them, "
        "and each polygon keeps its area. Classes of one name are one unit.",
        f"The limits are {MAX_TRACED_CELLS:,} cells and {MAX_POLYGONS:,} polygons.",
    )
    section = "Delivery"
    tags = (*Tool.tags, "polygonize", "vectorize", "sieve", "contact", "boundary", "unit")

    def define(self, dialog: Dialog) -> None:
        add_map(
            dialog,
            "Classes",
            "A class raster: whole numbers from 1 in its first band. The polygons take the "
            "colours and names in its legend.",
        )
        add_min_area(dialog)
        dialog.add(
            QgsProcessingParameterRasterLayer("SILHOUETTE", "Silhouette", optional=True),
            "The silhouette raster of the run that made the classes. Without it, the silhouette "
            "field is empty.",
        )
        dialog.add_settings(Drawing)
        kinds = Qgis.ProcessingSourceType
        dialog.add(
            QgsProcessingParameterFeatureSink("OUTPUT", "Units", kinds.VectorPolygon),
            "One polygon per patch. A GeoPackage keeps the style inside the file.",
        )
        dialog.add(
            QgsProcessingParameterFeatureSink(
                "CONTACTS", "Contacts", kinds.VectorLine, optional=True, createByDefault=True
            ),
            "The boundaries between classes, as dark lines with a white casing.",
        )

    def read(self, arguments: Arguments) -> PolygonInputs:
        return PolygonInputs(
            read_map(arguments),
            arguments.optional_raster("SILHOUETTE"),
            arguments.optional_number("MIN_AREA"),
            arguments.settings(Drawing),
        )

    def run(self, inputs: PolygonInputs, run: Run, results: Results) -> None:
        wanted = results.wants("CONTACTS")
        classes, silhouette, min_area, drawing = inputs
        driver = load_driver("gdal")
        layers = trace_units(
            classes, silhouette, min_area, wanted, driver, qgis_tracer, run, drawing
        )
        units = styled_shapes(layers.units, partial(style_units, layers.legend))
        results.write_shapes("OUTPUT", units, run)
        if layers.contacts is not None:
            results.write_shapes("CONTACTS", styled_shapes(layers.contacts, style_contacts), run)


class AnomalyInputs(NamedTuple):
    """A result or its raster of distances, and the settings."""

    distance: Layer | StoredResult
    search: AnomalySearch


class RankAnomalies(Tool[AnomalyInputs]):
    """Outlines the highest values of a distance raster."""

    tool_id = "anomalies"
    title = "Rank anomalies"
    about = (
        "Outlines and ranks the places that fit no class, and says why they do not.",
        "Give a map of classes. The cells that are farthest from their class, and that touch, even "
        "at a corner, make one anomaly.",
        "Each has the class at its peak, and there each layer's value and its departure from that "
        "class's median, in standard deviations. The largest are given in words, as the reason.",
        "Rank 1 has the highest score, by default (mean distance − threshold) × area. Each "
        "anomaly also has its peak and mean distance, its area, and the coordinates of its peak.",
        "Every survey has a top 1%, so compare the peaks with the threshold in the log. Levelling "
        "errors, culture and mixed cells along contacts fit no class either, and a body large "
        "enough to have a class of its own is not an anomaly. Check each against the input grids.",
        f"The limit is {MAX_TRACED_CELLS:,} cells.",
    )
    section = "Interpretation"
    tags = (*Tool.tags, "anomaly", "target", "outlier", "exploration", "distance")

    def define(self, dialog: Dialog) -> None:
        add_result(dialog, "A map of classes. Its layers are found from it.")
        dialog.add(
            QgsProcessingParameterRasterLayer("INPUT", "Or a raster of distances", optional=True),
            "The distance output of a clustering tool. Its anomalies have no reasons.",
        )
        dialog.add_settings(AnomalySearch)
        polygons = Qgis.ProcessingSourceType.VectorPolygon
        dialog.add(
            QgsProcessingParameterFeatureSink("OUTPUT", "Anomalies", polygons),
            "Outlines labelled by rank. A GeoPackage keeps the style inside the file.",
        )

    def read(self, arguments: Arguments) -> AnomalyInputs:
        stored = read_result(arguments)
        if stored and arguments.parameters.get("INPUT"):
            raise SettingError("Give either a result (RESULT) or a raster of distances (INPUT).")
        return AnomalyInputs(stored or arguments.raster("INPUT"), arguments.settings(AnomalySearch))

    def run(self, inputs: AnomalyInputs, run: Run, results: Results) -> None:
        anomalies = anomaly_shapes(*inputs, load_driver("gdal"), qgis_tracer, run)
        results.write_shapes("OUTPUT", styled_shapes(anomalies, style_anomalies), run)


TOOLS = (ClassesToPolygons(), RankAnomalies())
