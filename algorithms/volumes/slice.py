"""The tool that maps a 3D model at a depth or an elevation."""

from __future__ import annotations

from typing import Any

from qgis.core import QgsProcessingContext, QgsProcessingParameterRasterDestination

from ...core.feedback import Feedback
from ...core.formats.driver import load_driver
from ...core.interpret.slices import SliceSettings, slice_model
from ..mapping.vector_tool import Shapes
from ..tool import Parameters
from .level_tool import LevelTool


class SliceModel(LevelTool):
    tool_id = "slice3d"
    title = "Slice a 3D model"
    about = (
        "Maps the classes of a 3D model at a depth below the ground, or at an elevation.",
        "Depth 0 with no DEM gives the top rock cell of each column: the model's own geological "
        "map. If the model was cut off below the ground, give a DEM to get true depths.",
        "The result is an ordinary class raster, which can be compared with known geology or "
        "turned into polygons.",
    )

    def initAlgorithm(self, config: Any = None) -> None:
        self.add_model()
        self.add_settings(SliceSettings)
        self.add_dem(
            "The ground, in any CRS. Depth is measured from it; rock above it is left out."
        )
        self.add(
            QgsProcessingParameterRasterDestination("OUTPUT", "Slice"),
            "The classes in band 1, and their opacity in band 2.",
        )

    def trace(
        self, parameters: Parameters, context: QgsProcessingContext, feedback: Feedback
    ) -> dict[str, Shapes]:
        slice_model(
            self.rasters["INPUT"],
            self.settings(SliceSettings, parameters, context),
            self.rasters.get("DEM"),
            load_driver("gdal"),
            self.active,
        )
        return {}
