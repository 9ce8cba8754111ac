"""The base of the tools that take a class raster, and give a table and a renamed copy."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from qgis.core import (
    Qgis,
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingParameterFeatureSink,
    QgsProcessingParameterRasterDestination,
    QgsProcessingParameterRasterLayer,
)

from ...core.errors import InputError
from ...core.feedback import Feedback
from ...core.formats.driver import Driver, load_driver
from ...core.formats.table import Table
from ...core.interpret.class_raster import ClassRaster, open_classes, write_renamed
from ...core.pipeline.run import Outputs
from ..inputs import layer_file, required_raster
from ..layer_tool import LayerTool
from ..loading import destinations, project_layers, show
from ..tables import write_table
from ..tool import Parameters, core_feedback, plain_errors


@dataclass(frozen=True)
class Findings:
    """`names` has a new name per class, or an empty one to keep the old."""

    table: Table
    names: Sequence[str]
    numbers: Parameters = field(default_factory=dict)


class NamingTool(LayerTool):
    section = "Interpretation"

    def add_classes(self, help: str) -> None:
        self.add(QgsProcessingParameterRasterLayer("INPUT", "Classes"), help)

    def add_results(self, table_label: str, table_help: str, raster_help: str) -> None:
        kind = Qgis.ProcessingSourceType.Vector
        self.add(QgsProcessingParameterFeatureSink("TABLE", table_label, kind), table_help)
        self.add(
            QgsProcessingParameterRasterDestination(
                "OUTPUT", "Renamed classes", optional=True, createByDefault=False
            ),
            raster_help,
        )

    @abstractmethod
    def gather(self, parameters: Parameters, context: QgsProcessingContext) -> None:
        """Copy what is needed from the other inputs, on the main thread."""

    @abstractmethod
    def interpret(self, raster: ClassRaster, driver: Driver, feedback: Feedback) -> Findings:
        """Make the core calls."""

    def copy_inputs(self, parameters: Parameters, context: QgsProcessingContext) -> None:
        self._classes = required_raster(self, "INPUT", parameters, context)
        self.gather(parameters, context)

    def processAlgorithm(
        self, parameters: Parameters, context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> Parameters:
        self._paths = destinations(self, ["OUTPUT"], parameters, context)
        copies = [Path(self._paths["OUTPUT"])] if "OUTPUT" in self._paths else []
        driver, told = load_driver("gdal"), core_feedback(feedback)
        outputs = Outputs({"output": copies[0]} if copies else {})
        with (
            plain_errors(),
            self.running(outputs, told) as run,
            driver.session(),
            open_classes(self._classes, driver, told, allow_3d=True) as raster,
        ):
            drafts = run.reserve_rasters(raster.layer.files)
            if not raster.classes:
                raise InputError(f'"{raster.layer.name}" has no cell with a class.')
            findings = self.interpret(raster, driver, told.stage(0, 0.6 if copies else 1))
            for draft in drafts.values():
                write_renamed(raster, findings.names, draft, driver, told.stage(0.6, 1))
            told.advance(1)
            self._paths |= write_table(self, "TABLE", findings.table, parameters, context)
        return self._paths | findings.numbers

    def postProcessAlgorithm(
        self, context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> Parameters:
        if "OUTPUT" in self._paths:
            show(self._paths["OUTPUT"], context)
        for layer in project_layers(context):
            if Path(layer_file(layer)) == Path(self._paths["TABLE"]):
                layer.reload()
        return {}
