"""The base of the tools that take a vector layer or a table."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from numpy.typing import NDArray
from qgis.core import (
    Qgis,
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingParameterFeatureSink,
    QgsProcessingParameterFeatureSource,
    QgsProcessingParameterField,
)

from ...core.formats.table import csv_cell
from ...core.methods import Method
from ...core.pipeline.dataset import Result
from ...core.tables.records import Records, columns_needed
from ...core.tables.source import (
    RowSettings,
    TableDataset,
    added_columns,
    class_field_name,
    class_values,
)
from ..job_tool import JobTool
from ..mapping.vector_styles import Style, show_vector
from ..sinks import Sink
from ..tool import Parameters
from .class_style import style_classes
from .features import Features, read_records, write_features

_ANY = Qgis.ProcessingSourceType.Vector


class TableTool(JobTool):
    """`features` is INPUT."""

    section = "Tables"
    gridded = False
    stage = (0.2, 0.6)

    def add_input(self, help: str = "") -> None:
        self.add(
            QgsProcessingParameterFeatureSource("INPUT", "Samples", [_ANY]),
            f"{help} Points, lines, polygons or a plain table, with a row for each sample.".strip(),
        )
        self.add(
            QgsProcessingParameterField(
                "FIELDS", "Fields", None, "INPUT", allowMultiple=True, optional=True
            ),
            "The measurements, as numbers or as text. With none chosen, a saved model takes its "
            "own, and otherwise every field of numbers is used, except ids and coordinates.",
        )

    def add_reading(self) -> None:
        self.add_settings(RowSettings)

    def add_results(self, method: type[Method] | None) -> None:
        self.add(
            QgsProcessingParameterFeatureSink("OUTPUT", self.output_label, _ANY),
            "Every feature and field of the input, with the class and how sure it is.",
        )

    def copy_inputs(self, parameters: Parameters, context: QgsProcessingContext) -> None:
        self.features = Features(self, "INPUT", parameters, context)
        self._styles: dict[str, Style] = {}

    def job(self, parameters: Parameters, context: QgsProcessingContext) -> TableDataset:
        fields = self.chosen_fields(parameters, context)
        rows = self.settings(RowSettings, parameters, context)
        return TableDataset(self.records(rows.wanted(fields) if fields else []), fields, rows)

    def chosen_fields(self, parameters: Parameters, context: QgsProcessingContext) -> list[str]:
        return list(self.parameterAsStrings(parameters, "FIELDS", context))

    def records(self, fields: Sequence[str]) -> Records:
        """The columns of INPUT that those fields and ratios need; with none, all of them."""
        names = columns_needed(fields, self.features.fields.names())
        return read_records(self.features, names, self.feedback.stage(0, self.stage[0]))

    def write_result(
        self, result: Result, parameters: Parameters, context: QgsProcessingContext
    ) -> Parameters:
        def style(names: Mapping[str, str]) -> Style:
            field = names[class_field_name(result.model)]
            values = class_values(result.model)
            if Sink(self, "OUTPUT", parameters, context).driver == "CSV":
                values = list(map(csv_cell, values))
            return partial(style_classes, result.legend, field, names["opacity"], values=values)

        written = self.write_output(added_columns(result), style, parameters, context)
        return written | super().write_result(result, parameters, context)

    def write_output(
        self,
        added: Mapping[str, NDArray[Any]],
        style: Callable[[Mapping[str, str]], Style],
        parameters: Parameters,
        context: QgsProcessingContext,
    ) -> Parameters:
        """Fill OUTPUT with INPUT and the `added` columns. `style` is given the names they got."""
        sink = Sink(self, "OUTPUT", parameters, context)
        if not sink.target:
            return {}
        feedback = self.feedback.stage(self.stage[1], 1)
        source, names = write_features(self.features, added, sink, feedback)
        if renamed := [f'"{old}" is "{new}"' for old, new in names.items() if old != new]:
            feedback.note(f"Among the added fields, {', '.join(renamed)}.")
        if self.features.source.wkbType() != Qgis.WkbType.NoGeometry:
            self._styles[source] = style(names)
        return {"OUTPUT": source}

    def postProcessAlgorithm(
        self, context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> Parameters:
        for source, style in self._styles.items():
            show_vector(source, style, context, feedback)
            if (temporary := context.temporaryLayerStore().mapLayer(source)) is not None:
                style(temporary)
        return super().postProcessAlgorithm(context, feedback)
