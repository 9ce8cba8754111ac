"""Core's tables as Processing outputs."""

from __future__ import annotations

from collections.abc import Sequence

from qgis.core import (
    QgsFeature,
    QgsField,
    QgsFields,
    QgsProcessingAlgorithm,
    QgsProcessingContext,
)
from qgis.PyQt.QtCore import QMetaType

from ..core.table import Table, spreadsheet_safe
from .sinks import Sink
from .tool import Parameters

FIELD_TYPES = {
    int: QMetaType.Type.LongLong,
    float: QMetaType.Type.Double,
    str: QMetaType.Type.QString,
}


def write_table(
    tool: QgsProcessingAlgorithm,
    name: str,
    table: Table,
    parameters: Parameters,
    context: QgsProcessingContext,
    inputs: Sequence[str] = (),
) -> Parameters:
    """Fill the feature sink of that name, if it was asked for. Gives its entry in the results.
    `inputs` are files that it must not replace."""
    sink = Sink(tool, name, parameters, context)
    if not sink.target:
        return {}
    fields = QgsFields()
    for column, kind in table.columns:
        fields.append(QgsField(column, FIELD_TYPES[kind]))
    features = [QgsFeature(fields) for _ in table.rows]
    for feature, row in zip(features, table.rows, strict=True):
        feature.setAttributes(list(map(spreadsheet_safe, row) if sink.driver == "CSV" else row))
    return {name: sink.write(fields, [features], inputs=inputs)}
