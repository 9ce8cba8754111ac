"""The base of the tools that make a new model, and its map, from a saved one."""

from __future__ import annotations

from abc import abstractmethod
from pathlib import Path
from typing import Any

from qgis.core import QgsProcessingContext

from ...core.pipeline.clustering import MatchSettings
from ...core.pipeline.dataset import Dataset, Result
from ..raster_tool import RasterTool
from ..tool import JSON, Parameters


class RevisionTool(RasterTool):
    section = "Interpretation"
    model_output = "OUTPUT_MODEL"

    def initAlgorithm(self, config: Any = None) -> None:
        self.add_input("The grids that the model was fitted on, under the same names.")
        self.add_model_input(
            "A model saved by a clustering tool, or by an earlier grouping or subdivision."
        )
        self.add_revision()
        self.add_settings(MatchSettings)
        self.add_reading()
        self.add_results(None)
        self.add_file(
            self.model_output,
            "New model",
            'The model with its new classes, for "Apply a saved model" or a further revision.',
            JSON,
        )
        self.add_documents()

    @abstractmethod
    def add_revision(self) -> None:
        """Add the parameters that say what is to change."""

    @abstractmethod
    def revise(
        self,
        job: Dataset,
        model: Path,
        matching: MatchSettings,
        parameters: Parameters,
        context: QgsProcessingContext,
    ) -> Result:
        """Make the core call."""

    def run_job(
        self, job: Dataset, parameters: Parameters, context: QgsProcessingContext
    ) -> Parameters:
        model = Path(self.parameterAsFile(parameters, "MODEL", context))
        matching = self.settings(MatchSettings, parameters, context)
        result = self.revise(job, model, matching, parameters, context)
        return self.write_result(result, parameters, context)
