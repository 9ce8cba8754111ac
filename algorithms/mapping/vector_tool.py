"""The base of the tools that take result rasters and give styled vector layers."""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from qgis.core import (
    Qgis,
    QgsCoordinateReferenceSystem,
    QgsGeometry,
    QgsProcessingContext,
    QgsProcessingFeedback,
)

from ...core.feedback import Feedback
from ...core.pipeline.run import Outputs
from .. import packages
from ..inputs import required_raster
from ..layer_tool import LayerTool
from ..sinks import Sink
from ..tables import batches_of, fields_of
from ..tool import Parameters, core_feedback, plain_errors
from .vector_styles import Style, show_vector


@dataclass(frozen=True)
class Shapes:
    """A layer to write. `columns` gives each field's type and values, with NaN for null."""

    kind: Qgis.WkbType
    crs: QgsCoordinateReferenceSystem
    geometries: Sequence[QgsGeometry]
    columns: Mapping[str, tuple[type, Any]]
    style: Style


class VectorTool(LayerTool):
    """`rasters` holds the raster parameters that were given."""

    section = "Interpretation"

    @abstractmethod
    def trace(
        self, parameters: Parameters, context: QgsProcessingContext, feedback: Feedback
    ) -> dict[str, Shapes]:
        """The layers by output."""

    def copy_inputs(self, parameters: Parameters, context: QgsProcessingContext) -> None:
        names = [each.name() for each in self.parameterDefinitions() if each.type() == "raster"]
        self.rasters = {
            name: required_raster(self, name, parameters, context)
            for name in names
            if name == "INPUT" or parameters.get(name)
        }

    def processAlgorithm(
        self, parameters: Parameters, context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> Parameters:
        self._styles: dict[str, Style] = {}
        results = {}
        told, outputs = core_feedback(feedback), Outputs(getattr(self, "paths", {}))
        with plain_errors(), self.running(outputs, told.stage(0, 0.9)):
            packages.require()
            layers = self.trace(parameters, context, told.stage(0, 0.9))
            for name, shapes in layers.items():
                results[name] = _write(shapes, Sink(self, name, parameters, context), told)
                self._styles[results[name]] = shapes.style
        feedback.setProgress(100)
        return results

    def postProcessAlgorithm(
        self, context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> Parameters:
        for source, style in self._styles.items():
            show_vector(source, style, context, feedback)
        return {}


def _write(shapes: Shapes, sink: Sink, feedback: Feedback) -> str:
    fields = fields_of((name, kind) for name, (kind, _) in shapes.columns.items())
    columns = [[_attribute(kind, v) for v in values] for kind, values in shapes.columns.values()]
    rows = zip(shapes.geometries, zip(*columns, strict=True), strict=True)
    batches = batches_of(rows, fields, sink)
    return sink.write(fields, batches, shapes.kind, shapes.crs, feedback=feedback)


def _attribute(kind: type, value: Any) -> Any:
    if kind is not float:
        return kind(value)
    # Or a sum of cells would appear in the table as 0.6049999999999981.
    return None if math.isnan(value) else float(f"{value:.12g}")
