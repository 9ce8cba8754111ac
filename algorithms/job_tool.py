"""The base of the tools that run one of core's jobs. A subclass for each kind of data says how
it is asked for; a subclass for each verb says what is done with it."""

from __future__ import annotations

from abc import abstractmethod
from pathlib import Path
from typing import Any, ClassVar

from qgis.core import (
    Qgis,
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingParameterFeatureSink,
)

from ..core.methods import Method
from ..core.pipeline.dataset import Dataset, Result
from ..core.pipeline.run import SUMMARY_OUTPUT, Outputs
from . import packages
from .layer_tool import LayerTool
from .loading import show
from .tables import write_table
from .tool import Parameters, core_feedback, plain_errors, report_result


class JobTool(LayerTool):
    # Also the name of the layer that is loaded.
    output_label: ClassVar[str] = "Classes"
    # The output that the job saves its model as, if any.
    model_output: ClassVar[str] = ""
    # The part of the progress bar that the job fills. `feedback` has the whole.
    stage: ClassVar[tuple[float, float]] = (0, 1)

    @abstractmethod
    def add_input(self, help: str = "") -> None:
        """Add the parameters that name the data."""

    @abstractmethod
    def add_reading(self) -> None:
        """Add the parameters that say how the data are read, and which part."""

    @abstractmethod
    def add_results(self, method: type[Method] | None) -> None:
        """Add the outputs that hold a result for each cell."""

    @abstractmethod
    def job(self, parameters: Parameters, context: QgsProcessingContext) -> Dataset:
        """The inputs and those outputs. It is called once, as a temporary output gets a new path
        each time; and not earlier, as a background run only loads the layers that were listed in
        its own context."""

    @abstractmethod
    def run_job(
        self, job: Any, parameters: Parameters, context: QgsProcessingContext
    ) -> Parameters:
        """Make the core call. Gives any results besides the job's outputs."""

    def write_result(
        self, result: Result, parameters: Parameters, context: QgsProcessingContext
    ) -> Parameters:
        """Fill the outputs that QGIS writes rather than core."""
        return write_table(self, "SUMMARY", result.summary, parameters, context)

    def add_documents(self, label: str = SUMMARY_OUTPUT[0], help: str = SUMMARY_OUTPUT[1]) -> None:
        """SUMMARY, which `run_job` fills, and REPORT."""
        table = Qgis.ProcessingSourceType.Vector
        self.add(
            QgsProcessingParameterFeatureSink("SUMMARY", label, table, None, True, False), help
        )
        self.add_report()

    def processAlgorithm(
        self, parameters: Parameters, context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> Parameters:
        report = self.output_file("REPORT", parameters, context)
        model = self.output_file(self.model_output, parameters, context)
        self.feedback = core_feedback(feedback)
        with plain_errors():
            packages.require(report=bool(report))
            self.raise_refusal()
            self.paths: dict[str, Path] = {}
            dataset = self.job(parameters, context)
            self._paths = {name.upper(): str(path) for name, path in self.paths.items()}
            outputs = Outputs(self.paths, model, report=report)
            with self.running(outputs, self.feedback.stage(*self.stage)):
                results = self.run_job(dataset, parameters, context)
        feedback.setProgress(100)
        saved = {self.model_output: str(model)} if model else {}
        return self._paths | results | saved | report_result(report)

    def postProcessAlgorithm(
        self, context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> Parameters:
        for name, path in self._paths.items():
            if self.parameterDefinition(name).type() != "fileDestination":
                show(path, context)
        return {}
