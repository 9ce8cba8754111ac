"""A layer's features as core's records, and written out again with more fields."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from itertools import compress, repeat
from operator import setitem
from typing import Any

import numpy as np
from numpy.typing import NDArray
from qgis.core import (
    Qgis,
    QgsFeature,
    QgsFeatureRequest,
    QgsField,
    QgsFields,
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QDate, QDateTime, QMetaType, Qt, QVariant

from ...core.errors import InputError
from ...core.feedback import Feedback
from ...core.redaction import public_layer_name
from ...core.tables.csv_output import csv_cell
from ...core.tables.records import Records, free_names
from ...core.tables.values import share_decimal_mark
from ..inputs import all_features, layer_file, required_source, source_layer
from ..sinks import Sink, in_batches
from ..tool import Parameters
from .stored_columns import stored_columns, stored_table
from .text_layers import refuse_misread, refuse_thousands

_SHAPEFILE_NAME = 10
_KINDS = {"f": QMetaType.Type.Double, "i": QMetaType.Type.Int, "u": QMetaType.Type.Int}


class Features:
    """A feature source parameter, with its selection, filters and unsaved edits. It is made on
    the main thread. `ids` are those of the features, in the order in which they were read."""

    def __init__(
        self,
        tool: QgsProcessingAlgorithm,
        name: str,
        parameters: Parameters,
        context: QgsProcessingContext,
    ) -> None:
        self.source = required_source(tool, name, parameters, context)
        layer = source_layer(parameters.get(name), context)
        self.name = public_layer_name(
            self.source.sourceName(), "" if layer is None else layer.source()
        )
        self.fields: QgsFields = self.source.fields()
        self.files = tuple(filter(None, [layer_file(layer)]))
        self.ids: NDArray[np.int64] = np.empty(0, np.int64)
        keys = layer.primaryKeyAttributes() if layer is not None else []
        self.edited = layer is not None and layer.isModified()
        stored = layer is not None and len(keys) == 1 and layer.storageType() == "GPKG"
        self.key = self.fields[keys[0]].name() if stored else ""
        whole = layer is not None and isinstance(parameters.get(name), str | QgsVectorLayer)
        self.table = stored_table(layer) if whole else None
        for file in self.files:
            refuse_misread(file, self.fields.names())

    def batches(self, request: QgsFeatureRequest, feedback: Feedback) -> Iterator[list[QgsFeature]]:
        """Reports progress, and leaves stopping to the caller."""
        features = all_features(self.source, request)
        done, total = 0, max(len(self.ids), self.source.featureCount(), 1)
        for batch in in_batches(features):
            yield batch
            done += len(batch)
            feedback.progress(min(done / total, 1))


def read_records(source: Features, names: Sequence[str], feedback: Feedback) -> Records:
    """The fields of exactly those names."""
    places = [source.fields.indexOf(name) for name in names]
    numeric = [source.fields[place].isNumeric() for place in places]
    for file in source.files:
        refuse_thousands(file, list(compress(names, numeric)), feedback)
    kinds = [source.fields[place].type() for place in places]
    plain = all(n or kind == QMetaType.Type.QString for n, kind in zip(numeric, kinds, strict=True))
    bulk = stored_columns(*source.table, names, feedback) if source.table and plain else []
    source.ids, *cells = bulk or _read_singly(source, places, numeric, feedback)
    columns = dict(zip(names, cells, strict=True))
    if not all(numeric):  # the other fields may show what the point in 1.234 means
        marked = share_decimal_mark(_opening_texts(source) | columns)
        columns = {name: marked[name] for name in names}
    return Records(source.name, columns, source.files)


def _read_singly(
    source: Features, places: list[int], numeric: list[bool], feedback: Feedback
) -> list[NDArray[Any]]:
    """The features' ids, then the fields at those places."""
    request = QgsFeatureRequest().setFlags(Qgis.FeatureRequestFlag.NoGeometry)
    ids: list[int] = []
    parts: list[list[NDArray[Any]]] = [[] for _ in places]
    for batch in source.batches(request.setSubsetOfAttributes(places), feedback):
        feedback.check()
        ids += map(QgsFeature.id, batch)
        cells = list(zip(*map(QgsFeature.attributes, batch), strict=True))
        for part, place, number in zip(parts, places, numeric, strict=True):
            part.append(_column(cells[place], number))
    if not ids:
        raise InputError(f'"{source.name}" has no features, or none is selected.')
    return [np.array(ids, np.int64), *map(np.concatenate, parts)]


def _opening_texts(source: Features) -> dict[str, NDArray[Any]]:
    request = QgsFeatureRequest().setFlags(Qgis.FeatureRequestFlag.NoGeometry).setLimit(500)
    rows = [each.attributes() for each in all_features(source.source, request)]
    return {
        field.name(): _column(cells, False)
        for field, cells in zip(source.fields, zip(*rows, strict=True), strict=True)
        if not field.isNumeric()
    }


def write_features(
    source: Features, added: Mapping[str, NDArray[Any]], sink: Sink, feedback: Feedback
) -> tuple[str, dict[str, str]]:
    """Copy the features that were read, each with its row of `added`, in which a mask or NaN
    means NULL. Gives the new layer's source, and the name that each added field got."""
    names = _names_for(list(added), source.fields.names(), sink.driver)
    fields = QgsFields(source.fields)
    for name, values in zip(names, added.values(), strict=True):
        fields.append(QgsField(name, _KINDS.get(values.dtype.kind, QMetaType.Type.QString)))
    if sink.driver == "CSV":
        for place, name in enumerate(fields.names()):
            fields.rename(place, csv_cell(name))
    written = sink.write(
        fields,
        _extended(source, list(added.values()), sink.driver == "CSV", feedback),
        source.source.wkbType(),
        source.source.sourceCrs(),
        "" if source.edited else source.key,
        feedback,
    )
    return written, dict(zip(added, names, strict=True))


def _names_for(wanted: list[str], taken: list[str], driver: str) -> list[str]:
    if driver != "ESRI Shapefile":
        return free_names(wanted, taken)
    names: list[str] = []
    for name in wanted:
        cut = [each[:_SHAPEFILE_NAME] for each in (*taken, *names)]
        shorter = (free_names([name[:size]], cut)[0] for size in range(_SHAPEFILE_NAME, 0, -1))
        names.append(next(each for each in shorter if len(each) <= _SHAPEFILE_NAME))
    return names


def _extended(
    source: Features, columns: list[NDArray[Any]], for_csv: bool, feedback: Feedback
) -> Iterator[list[QgsFeature]]:
    order, start, first = source.ids.argsort(), 0, len(source.fields)
    key = source.fields.indexOf(source.key) if source.edited else -1
    texts = [n for n, field in enumerate(source.fields) if for_csv and not field.isNumeric()]
    for batch in source.batches(QgsFeatureRequest(), feedback):
        ids, rows = list(map(QgsFeature.id, batch)), np.arange(start, start + len(batch))
        if source.ids[start : start + len(batch)].tolist() != ids:  # a database keeps no order
            rows = order.take(source.ids.searchsorted(ids, sorter=order), mode="clip")
            if source.ids[rows].tolist() != ids:
                break
        start += len(batch)
        # Field by field, so that the loops over the features run in C.
        deque(map(QgsFeature.padAttributes, batch, repeat(len(columns))), 0)
        for place, column in enumerate(columns, first):
            deque(map(setitem, batch, repeat(place), _cells(column[rows], for_csv)), 0)
        for feature in batch if texts or key >= 0 else ():
            for place in texts:
                feature[place] = csv_cell(feature[place])
            if key >= 0 and feature.id() < 0:  # unsaved, so its key may read "Autogenerate"
                feature.setAttribute(key, None)
        yield batch
    else:
        if start == len(source.ids):
            return
    raise InputError(f'"{source.name}" changed while it was being classified. Run the tool again.')


def _cells(values: NDArray[Any], for_csv: bool) -> list[Any]:
    cells = (np.ma.masked_invalid(values) if values.dtype.kind == "f" else values).tolist()
    return list(map(csv_cell, cells)) if for_csv else cells


def _column(cells: Sequence[Any], numeric: bool) -> NDArray[Any]:
    if numeric:
        try:
            return np.array(cells, np.float64)
        except (TypeError, ValueError):
            return np.array([c if isinstance(c, int | float) else np.nan for c in cells], float)
    texts = set(map(type, cells)) == {str}
    return np.fromiter(cells if texts else map(_plain, cells), object, len(cells))


def _plain(cell: Any) -> Any:
    if cell is None or isinstance(cell, str | int | float):
        return cell
    if isinstance(cell, QDateTime):
        # As text, because toPyDateTime drops the offset from UTC.
        form = Qt.DateFormat.ISODateWithMs if cell.time().msec() > 0 else Qt.DateFormat.ISODate
        return cell.toString(form).replace("T", " ") or None
    if isinstance(cell, QDate):
        return cell.toPyDate() if cell.isValid() else None
    return None if isinstance(cell, QVariant) else str(cell)
