"""Layers of labels and stations as core's records, and classified windows as a layer."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from typing import Any

import numpy as np
from qgis.core import (
    Qgis,
    QgsCoordinateReferenceSystem,
    QgsFeatureRequest,
    QgsGeometry,
    QgsPointXY,
    QgsProcessingContext,
)
from qgis.PyQt.QtCore import QDateTime, Qt

from ...core.feedback import Feedback
from ...core.grid import GEOGRAPHIC
from ...core.seismic.noise.files import station_code
from ...core.seismic.noise.labels import column_for
from ...core.seismic.noise.result import NoiseResult
from ...core.tables.records import Records
from ..samples.features import Features, read_records
from ..sinks import Sink
from ..tables import batches_of, fields_of

TIMES = ("time", "end_time")


def table_records(source: Features, feedback: Feedback) -> Records:
    return read_records(source, source.fields.names(), feedback)


def station_records(source: Features, context: QgsProcessingContext, feedback: Feedback) -> Records:
    """A layer's geometry gives the longitude and latitude, whatever its fields say."""
    table = table_records(source, feedback)
    if source.source.wkbType() == Qgis.WkbType.NoGeometry:
        return table
    request = QgsFeatureRequest().setDestinationCrs(
        QgsCoordinateReferenceSystem(GEOGRAPHIC), context.transformContext()
    )
    points = {
        each.id(): each.geometry().centroid().asPoint()
        for batch in source.batches(request, feedback)
        for each in batch
        if not each.geometry().isEmpty()
    }
    places = [tuple(points.get(each, (np.nan, np.nan))) for each in source.ids.tolist()]
    columns = dict(table.columns)
    for name, values in zip(("longitude", "latitude"), np.array(places).T, strict=True):
        columns[column_for(table, [name]) or name] = values
    return replace(table, columns=columns)


def write_windows(result: NoiseResult, sink: Sink, feedback: Feedback) -> str:
    """Points if any station has a place, and otherwise a table. Gives the layer's source."""
    fields = fields_of((name, datetime if name in TIMES else kind) for name, kind in result.columns)
    batches = batches_of(_rows(result, feedback), fields, sink)
    if not result.places:
        return sink.write(fields, batches, feedback=feedback)
    crs = QgsCoordinateReferenceSystem(GEOGRAPHIC)
    return sink.write(fields, batches, Qgis.WkbType.Point, crs, feedback=feedback)


def _rows(result: NoiseResult, feedback: Feedback) -> Iterator[tuple[QgsGeometry, list[Any]]]:
    for done, track in enumerate(result.tracks):
        feedback.progress(done / len(result.tracks))
        place = result.places.get(station_code(track.channel))
        point = QgsGeometry.fromPointXY(QgsPointXY(*place)) if place else QgsGeometry()
        for start, end, *rest in result.rows(track):
            times = (QDateTime.fromString(t, Qt.DateFormat.ISODateWithMs) for t in (start, end))
            yield point, [*times, *rest]
