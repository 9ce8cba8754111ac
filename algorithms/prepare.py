"""The tool that writes the aligned, transformed layers as one raster."""

from __future__ import annotations

from typing import Any

from qgis.core import QgsProcessingContext

from ..core.features.recipe import TransformSettings
from ..core.rasters.export import StackSettings, prepare_stack
from ..core.rasters.source import RasterDataset
from .raster_tool import RasterTool
from .tool import Parameters


class PrepareStack(RasterTool):
    tool_id = "prepare"
    title = "Prepare stack"
    output_label = "Prepared stack"
    output_help = "A named band per layer, and a cosine and a sine band per angle."
    about = (
        "Writes the layers as one raster, aligned and transformed as they would be clustered.",
        "Use it to check what a transform or the sphering does, or to hand a clean stack to "
        "another tool. The clustering tools do all of this themselves, so they do not need it.",
    )

    def initAlgorithm(self, config: Any = None) -> None:
        self.add_input("The grids to prepare. Every band is used.")
        self.add_settings(StackSettings)
        self.add_settings(TransformSettings)
        self.add_reading()
        self.add_rasters(["output"])

    def run_job(
        self, job: RasterDataset, parameters: Parameters, context: QgsProcessingContext
    ) -> Parameters:
        features = self.settings(StackSettings, parameters, context)
        prepare_stack(
            job, features, self.settings(TransformSettings, parameters, context), self.active
        )
        return {}
