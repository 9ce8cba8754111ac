"""Core's tables as Processing outputs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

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


def fields_of(table: Table) -> QgsFields:
    fields = QgsFields()
    for column, kind in table.columns:
        fields.append(QgsField(column, FIELD_TYPES[kind]))
    return fields


def features_of(table: Table, for_csv: bool) -> Iterator[QgsFeature]:
    fields = fields_of(table)
    for row in table.rows:
        feature = QgsFeature(fields)
        feature.setAttributes([spreadsheet_safe(value) if for_csv else value for value in row])
        yield feature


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
    features = list(features_of(table, sink.driver == "CSV"))
    return {name: sink.write(fields_of(table), [features], inputs=inputs)}
