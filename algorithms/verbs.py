"""What can be done with any kind of data: fit a method, choose k, or apply a saved model."""

from __future__ import annotations

from pathlib import Path
from typing import Any, ClassVar

from qgis.core import (
    QgsProcessingContext,
    QgsProcessingOutputBoolean,
    QgsProcessingOutputNumber,
    QgsProcessingOutputString,
)

from ..core.features.recipe import TransformSettings
from ..core.methods import Method
from ..core.methods.sweep import Sweep
from ..core.pipeline.clustering import MatchSettings, apply_model, choose_k, cluster
from ..core.pipeline.dataset import Dataset
from ..core.pipeline.run import MODEL_OUTPUT
from ..core.validity.choose_k import choice_table
from .job_tool import JobTool
from .tables import write_table
from .tool import JSON, Parameters


class Fitting(JobTool):
    method: ClassVar[type[Method]]
    model_output = "MODEL"

    def initAlgorithm(self, config: Any = None) -> None:
        self.add_input()
        self.add_settings(TransformSettings)
        self.add_reading()
        self.add_settings(self.method)
        self.add_results(self.method)
        self.add_file("MODEL", *MODEL_OUTPUT, JSON)
        self.add_documents()
        for figure in self.method.figures:
            kind = QgsProcessingOutputString if figure.kind is str else QgsProcessingOutputNumber
            self.addOutput(kind(figure.name, figure.label))

    def run_job(
        self, job: Dataset, parameters: Parameters, context: QgsProcessingContext
    ) -> Parameters:
        method = self.settings(self.method, parameters, context)
        result = cluster(
            job, method, self.settings(TransformSettings, parameters, context), self.active
        )
        results = self.write_result(result, parameters, context)
        return results | {figure.name: figure.read(result.model) for figure in method.figures}


class Choosing(JobTool):
    about = (
        "Tries a range of class numbers, recommends one, and says why.",
        "The log and the report give inertia with its elbow, mean silhouette, Caliński-Harabasz, "
        "Davies-Bouldin and stability under resampling, and say so if the data have no clear "
        "clusters. A clustering tool that is asked for 0 classes follows the same rule.",
        "In a model, pass the recommended number on to the clustering tool.",
    )

    def initAlgorithm(self, config: Any = None) -> None:
        self.add_input()
        self.add_settings(TransformSettings)
        self.add_reading()
        self.add_settings(Sweep)
        self.add_documents("Indices", "A row for each number tried.")
        self.parameterDefinition("REPORT").setCreateByDefault(True)
        self.addOutput(QgsProcessingOutputNumber("CLUSTERS", "Recommended number of classes"))
        self.addOutput(QgsProcessingOutputBoolean("CLEAR", "Whether the data have clear clusters"))

    def run_job(
        self, job: Dataset, parameters: Parameters, context: QgsProcessingContext
    ) -> Parameters:
        sweep = self.settings(Sweep, parameters, context)
        choice = choose_k(
            job, sweep, self.settings(TransformSettings, parameters, context), self.active
        )
        table = write_table(self, "SUMMARY", choice_table(choice), parameters, context)
        return table | {"CLUSTERS": choice.clusters, "CLEAR": choice.clear}


class Applying(JobTool):
    about = (
        "Classifies other data with a saved model, in the same classes and colours.",
        "Give the same kinds of layer that the model was fitted on, in the same units. They are "
        "matched by name, in any order; layers that the model does not know are left out.",
        "The log warns if the data lie outside what the model was fitted on, as a survey that is "
        "levelled differently does.",
    )

    def initAlgorithm(self, config: Any = None) -> None:
        self.add_input("The data to classify, named as when the model was fitted.")
        self.add_model_input("A model saved by one of the clustering tools.")
        self.add_settings(MatchSettings)
        self.add_reading()
        self.add_results(None)
        self.add_documents()

    def run_job(
        self, job: Dataset, parameters: Parameters, context: QgsProcessingContext
    ) -> Parameters:
        model = Path(self.parameterAsFile(parameters, "MODEL", context))
        result = apply_model(
            job, model, self.settings(MatchSettings, parameters, context), self.active
        )
        return self.write_result(result, parameters, context)
