"""Learning classes from labelled samples, whatever the kind of data."""

from __future__ import annotations

from abc import abstractmethod
from typing import Any

from qgis.core import QgsProcessingContext, QgsProcessingOutputNumber

from ...core.features.recipe import TransformSettings
from ...core.methods.lvq import Lvq
from ...core.pipeline.dataset import Dataset, Result
from ...core.pipeline.run import MODEL_OUTPUT
from ..job_tool import JobTool
from ..tool import JSON, Parameters


class Learning(JobTool):
    icon_name = "lvq"
    model_output = "MODEL"

    @abstractmethod
    def add_training(self) -> None:
        """Add TRAINING and CLASS_FIELD."""

    @abstractmethod
    def classify(self, job: Any, method: Lvq, preparation: TransformSettings) -> Result:
        """Make the core call."""

    def tags(self) -> list[str]:
        kept = [tag for tag in super().tags() if tag not in ("cluster", "unsupervised")]
        return [*kept, "supervised", "training", "predictive", "lvq"]

    def initAlgorithm(self, config: Any = None) -> None:
        self.add_input()
        self.add_training()
        self.add_settings(TransformSettings)
        self.add_reading()
        self.add_settings(Lvq)
        self.add_results(Lvq)
        self.add_file("MODEL", *MODEL_OUTPUT, JSON)
        self.add_documents()
        self.addOutput(QgsProcessingOutputNumber("ACCURACY", "Cross-validated accuracy, 0 to 1"))

    def run_job(
        self, job: Dataset, parameters: Parameters, context: QgsProcessingContext
    ) -> Parameters:
        method = self.settings(Lvq, parameters, context)
        result = self.classify(job, method, self.settings(TransformSettings, parameters, context))
        results = self.write_result(result, parameters, context)
        results["ACCURACY"] = (result.model.diagnostics.get("validation") or {}).get("accuracy")
        return results
