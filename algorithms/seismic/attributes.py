"""The tool that turns seismic lines into attribute sections."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

from qgis.core import (
    Qgis,
    QgsCoordinateReferenceSystem,
    QgsGeometry,
    QgsLineString,
    QgsLineSymbol,
    QgsMapLayer,
    QgsPalLayerSettings,
    QgsProcessingContext,
    QgsProcessingParameterCrs,
    QgsProcessingParameterFeatureSink,
    QgsProcessingParameterMultipleLayers,
    QgsProcessingParameterRasterDestination,
    QgsSingleSymbolRenderer,
    QgsVectorLayer,
    QgsVectorLayerSimpleLabeling,
)

from ...core.feedback import Feedback
from ...core.formats.driver import Layer, load_driver
from ...core.formats.segy import is_segy
from ...core.seismic.attributes.lines import (
    CRS_HELP,
    LINES_HELP,
    OUTPUT_HELP,
    GeometrySettings,
    MapTrace,
    WindowSettings,
)
from ...core.seismic.attributes.run import attribute_section
from .. import packages
from ..inputs import plain_layer, wkt
from ..mapping.vector_tool import Shapes
from ..tool import Parameters
from ..volumes.level_tool import LevelTool
from ..volumes.section_style import axes_shapes, style_axes


class SeismicAttributes(LevelTool):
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

    def initAlgorithm(self, config: Any = None) -> None:
        kinds = Qgis.ProcessingSourceType
        several = partial(QgsProcessingParameterMultipleLayers, optional=True)
        self.add(several("INPUT", "Lines (SEG-Y or raster files)", kinds.File), LINES_HELP)
        # A list of files does not offer the project's layers.
        self.add(
            several("LAYERS", "Lines (raster layers)", kinds.Raster),
            "Raster sections that are already loaded. They follow any files.",
        )
        self.add_settings(WindowSettings)
        self.add_settings(GeometrySettings)
        self.add(QgsProcessingParameterCrs("CRS", "CRS of the traces", optional=True), CRS_HELP)
        self.add(QgsProcessingParameterRasterDestination("OUTPUT", "Attributes"), OUTPUT_HELP)
        sink = partial(QgsProcessingParameterFeatureSink, type=kinds.VectorLine, optional=True)
        self.add(sink("AXES", "Section axes"), "A frame for each line, with ticks and its name.")
        self.add(
            sink("TRACE", "Map trace", createByDefault=False),
            "Where each line with coordinates lies on the map.",
        )

    def copy_inputs(self, parameters: Parameters, context: QgsProcessingContext) -> None:
        given, project = parameters.get("INPUT"), context.project()
        self._lines: list[Layer] = []
        for each in given if isinstance(given, list | tuple) else [given]:
            if isinstance(each, QgsMapLayer):
                self._lines.append(plain_layer(each))
                continue
            for file in filter(None, self.parameterAsFileList({"INPUT": each}, "INPUT", context)):
                layer = project.mapLayer(file) if project else None
                self._lines.append(Layer(file) if layer is None else plain_layer(layer))
        self._lines += map(plain_layer, self.parameterAsLayerList(parameters, "LAYERS", context))
        self._crs = wkt(self.parameterAsCrs(parameters, "CRS", context))

    def trace(
        self, parameters: Parameters, context: QgsProcessingContext, feedback: Feedback
    ) -> dict[str, Shapes]:
        if any(is_segy(str(line.source)) for line in self._lines):
            packages.require(extras=("segyio",))
        section = attribute_section(
            self._lines,
            self.settings(WindowSettings, parameters, context),
            self.settings(GeometrySettings, parameters, context),
            self._crs,
            load_driver("gdal"),
            self.active,
        )
        layers = {}
        if "AXES" in self.wanted:
            layers["AXES"] = axes_shapes(section.axes, partial(style_axes, frame_only=True))
        if "TRACE" in self.wanted:
            if not section.traces:
                feedback.warn("No line has coordinates, so the map trace is empty.")
            elif not section.traces[0].crs:
                feedback.warn("The map trace has no CRS, since SEG-Y records none. Assign it one.")
            layers["TRACE"] = _map_traces(section.traces)
        return layers


def _map_traces(traces: Sequence[MapTrace]) -> Shapes:
    return Shapes(
        Qgis.WkbType.LineString,
        QgsCoordinateReferenceSystem(traces[0].crs if traces else ""),
        [QgsGeometry(QgsLineString(*each.points.T.tolist())) for each in traces],
        {
            "line": (str, [each.name for each in traces]),
            "length_m": (float, [each.length for each in traces]),
        },
        _style_traces,
    )


def _style_traces(layer: QgsVectorLayer) -> None:
    symbol = QgsLineSymbol.createSimple({"color": "#b2182b", "width": "0.6"})
    layer.setRenderer(QgsSingleSymbolRenderer(symbol))
    labels = QgsPalLayerSettings()
    labels.fieldName = "line"
    labels.placement = Qgis.LabelPlacement.Line
    layer.setLabeling(QgsVectorLayerSimpleLabeling(labels))
    layer.setLabelsEnabled(True)
