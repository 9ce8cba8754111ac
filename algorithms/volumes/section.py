"""The tool that draws a vertical section through a 3D model."""

from __future__ import annotations

from typing import Any

from qgis.core import (
    Qgis,
    QgsProcessingContext,
    QgsProcessingFeatureSource,
    QgsProcessingOutputNumber,
    QgsProcessingParameterFeatureSink,
    QgsProcessingParameterFeatureSource,
    QgsProcessingParameterRasterDestination,
)

from ...core.errors import InputError
from ...core.feedback import Feedback
from ...core.formats.driver import load_driver
from ...core.interpret.sections import SectionSettings, section_model
from ..inputs import geometries, required_source, wkt
from ..mapping.vector_tool import Shapes
from ..tool import Parameters
from .level_tool import LevelTool
from .section_style import axes_shapes


class SectionModel(LevelTool):
    tool_id = "section3d"
    title = "Section through a 3D model"
    about = (
        "Draws a vertical section through a 3D model, along a line that may bend.",
        "Its x is the distance along the ground from the line's start, A, and its y is elevation. "
        "It has no CRS, so it does not lie on the map: use Zoom to Layer on the axes, or give it "
        "a map view or a layout map of its own.",
    )

    def initAlgorithm(self, config: Any = None) -> None:
        lines = Qgis.ProcessingSourceType.VectorLine
        self.add_model()
        self.add(
            QgsProcessingParameterFeatureSource("LINE", "Line", [lines]),
            "One line, in any CRS. From a layer of several, use a selection, or iterate over the "
            "layer to get a section for each.",
        )
        self.add_settings(SectionSettings)
        self.add_dem(
            "The ground, in any CRS. Depth slices hang from it; rock above it is left out."
        )
        self.add(
            QgsProcessingParameterRasterDestination("OUTPUT", "Section"),
            "The classes in band 1, and their opacity in band 2.",
        )
        self.add(
            QgsProcessingParameterFeatureSink("AXES", "Section axes", lines, optional=True),
            "A frame labelled with distance, elevation and the line's bends, and the ground.",
        )
        self.addOutput(QgsProcessingOutputNumber("LENGTH", "Length of the line"))

    def copy_inputs(self, parameters: Parameters, context: QgsProcessingContext) -> None:
        super().copy_inputs(parameters, context)
        source = required_source(self, "LINE", parameters, context)
        self._line, self._crs = _only_line(source), wkt(source.sourceCrs())

    def trace(
        self, parameters: Parameters, context: QgsProcessingContext, feedback: Feedback
    ) -> dict[str, Shapes]:
        section = section_model(
            self.rasters["INPUT"],
            self._line,
            self._crs,
            self.settings(SectionSettings, parameters, context),
            self.rasters.get("DEM"),
            load_driver("gdal"),
            self.active,
        )
        self.results["LENGTH"] = section.length
        return {"AXES": axes_shapes(section.axes)} if "AXES" in self.wanted else {}


def _only_line(source: QgsProcessingFeatureSource) -> list[tuple[float, float]]:
    lines = geometries(source)
    line = next(lines, None)
    if line is None or line.type() != Qgis.GeometryType.Line:
        raise InputError("The layer has no line, or none is selected. Draw or select one.")
    if next(lines, None) is not None:
        raise InputError(
            'The layer has several lines. Select one and tick "Selected features only", or '
            "iterate over the layer to get a section for each."
        )
    if line.constGet().partCount() > 1:
        line = line.mergeLines()
    if line.constGet().partCount() > 1:
        raise InputError("The line is in separate parts. Join them, or keep one.")
    return [(vertex.x(), vertex.y()) for vertex in line.vertices()]
