"""Core's tables as Processing outputs."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any

from qgis.core import (
    QgsFeature,
    QgsField,
    QgsFields,
    QgsGeometry,
    QgsProcessingAlgorithm,
    QgsProcessingContext,
)
from qgis.PyQt.QtCore import QMetaType

from ..core.formats.table import Table, spreadsheet_safe
from .sinks import Sink, in_batches
from .tool import Parameters

_FIELD_TYPES = {
    int: QMetaType.Type.LongLong,
    float: QMetaType.Type.Double,
    str: QMetaType.Type.QString,
    datetime: QMetaType.Type.QDateTime,
}


def fields_of(columns: Iterable[tuple[str, type]]) -> QgsFields:
    fields = QgsFields()
    for name, kind in columns:
        fields.append(QgsField(name, _FIELD_TYPES[kind]))
    return fields


def batches_of(
    rows: Iterable[tuple[QgsGeometry | None, Iterable[Any]]], fields: QgsFields, sink: Sink
) -> Iterator[list[QgsFeature]]:
    """The features for a sink, from the geometry and the values of each."""

    def feature(geometry: QgsGeometry | None, values: Iterable[Any]) -> QgsFeature:
        made = QgsFeature(fields)
        made.setAttributes(list(map(spreadsheet_safe, values) if sink.driver == "CSV" else values))
        if geometry is not None:
            made.setGeometry(geometry)
        return made

    return in_batches(feature(*row) for row in rows)


def write_table(
    tool: QgsProcessingAlgorithm,
    name: str,
    table: Table,
    parameters: Parameters,
    context: QgsProcessingContext,
) -> Parameters:
    """Fill the feature sink of that name, if it was asked for. Gives its entry in the results."""
    sink = Sink(tool, name, parameters, context)
    if not sink.target:
        return {}
    fields = fields_of(table.columns)
    batches = batches_of(((None, row) for row in table.rows), fields, sink)
    return {name: sink.write(fields, batches)}
