"""The tool that maps the top, base and thickness of a class."""

from __future__ import annotations

from typing import Any

from qgis.core import (
    QgsProcessingContext,
    QgsProcessingOutputNumber,
    QgsProcessingParameterRasterDestination,
)

from ...core.feedback import Feedback
from ...core.formats.driver import load_driver
from ...core.interpret.slices import BODY_OUTPUTS, BodySettings, map_body
from ..mapping.vector_tool import Shapes
from ..tool import Parameters
from .level_tool import LevelTool


class MapBody(LevelTool):
    tool_id = "body3d"
    title = "Top, base and thickness of a class"
    about = (
        "Maps the top, base and thickness of one class of a 3D model, and gives its volume.",
        "Several classes can be taken as one body, such as a granite and its altered rim.",
        "Thickness counts the body's own cells, so where other rock lies between its top and "
        "base, it is less than their difference.",
    )

    def initAlgorithm(self, config: Any = None) -> None:
        self.add_model()
        self.add_settings(BodySettings)
        self.add_dem("Only for a model of depth slices, whose top and base are otherwise depths.")
        for name, (label, help) in BODY_OUTPUTS.items():
            self.add(
                QgsProcessingParameterRasterDestination(name.upper(), label, optional=True), help
            )
        self.addOutput(QgsProcessingOutputNumber("VOLUME", "Volume in km³"))

    def trace(
        self, parameters: Parameters, context: QgsProcessingContext, feedback: Feedback
    ) -> dict[str, Shapes]:
        self.results["VOLUME"] = map_body(
            self.rasters["INPUT"],
            self.settings(BodySettings, parameters, context),
            self.rasters.get("DEM"),
            load_driver("gdal"),
            self.active,
        )
        return {}
