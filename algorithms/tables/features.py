"""A layer's features as core's records, and written out again with more fields."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import compress, repeat
from operator import setitem
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from qgis.core import (
    Qgis,
    QgsCoordinateReferenceSystem,
    QgsFeature,
    QgsFeatureRequest,
    QgsField,
    QgsFields,
    QgsGeometry,
    QgsPoint,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QDate, QDateTime, QMetaType, Qt, QVariant

from ...core.arrays import Floats
from ...core.errors import InputError
from ...core.feedback import Feedback
from ...core.formats.columns import cell_texts
from ...core.formats.delimited import open_table
from ...core.formats.las import is_las
from ...core.formats.row_labels import class_abbreviations, is_row_label
from ...core.formats.table import csv_cell
from ...core.names import one_line
from ...core.redaction import public_layer_name
from ...core.tables.records import Records, field_names, free_names, read_file_records
from ...core.tables.values import usual_marks
from .. import packages
from ..inputs import Arguments, all_features, layer_file
from ..sinks import Sink, in_batches
from .files import (
    refuse_misread,
    refuse_thousands,
    stored_columns,
    stored_table,
    table_file,
    unopened_file,
)

_SHAPEFILE_NAME = 10
_SHEETS = ("CSV", "XLSX", "XLS", "ODS", "Delimited text file")
_BATCH = 2**10
_KINDS = {"f": QMetaType.Type.Double, "i": QMetaType.Type.Int, "u": QMetaType.Type.Int}


class Features:
    """A feature source parameter, with its selection, filters and unsaved edits. It is made on
    the main thread. `ids` are those of the features, in the order in which they were read.

    A plain table in a text file or a workbook is read by core, as the command reads it. `file` is
    then that table, `fields` are its columns, and `records` its cells, once they have been read.
    """

    def __init__(self, arguments: Arguments, name: str) -> None:
        layer = arguments.vector_layer(name)
        stored_at = None if layer is None else table_file(layer, arguments.parameters.get(name))
        unopened = unopened_file(arguments.parameters.get(name)) if layer is None else None
        if unopened:
            stored_at = unopened, ""
        if stored_at:
            packages.require(["pandas", "lasio"] if is_las(stored_at[0]) else ["pandas"])
        self.file = open_table(stored_at[0], sheet=stored_at[1]) if stored_at else None
        self.records: Records | None = None
        if unopened:
            self.source = QgsVectorLayer("None", unopened.stem, "memory")
        elif self.file:
            self.source = arguments.value(arguments.algorithm.parameterAsSource, name)
        else:
            self.source = arguments.source(name)
        self.name = public_layer_name(
            self.source.sourceName(), "" if layer is None else layer.source()
        )
        self.fields: QgsFields = self.source.fields()
        self.files = tuple(filter(None, [str(unopened or "") or layer_file(layer)]))
        self.ids: NDArray[np.int64] = np.empty(0, np.int64)
        keys = layer.primaryKeyAttributes() if layer is not None else []
        self.edited = layer is not None and layer.isModified()
        stored = layer is not None and len(keys) == 1 and layer.storageType() == "GPKG"
        self.key = self.fields[keys[0]].name() if stored else ""
        whole = layer is not None and isinstance(
            arguments.parameters.get(name), str | QgsVectorLayer
        )
        # A spreadsheet that QGIS splits into features keeps its rows of totals and limits.
        is_sheet = layer is not None and layer.storageType() in _SHEETS
        self.may_have_labels = is_sheet and len(self.fields) > 1 and not self.fields[0].isNumeric()
        self.table = stored_table(layer) if whole else None
        if self.file:
            self.fields = _text_fields(field_names(self.file.layout.names))
            return
        for file in self.files:
            refuse_misread(file, self.fields.names())

    @property
    def has_points(self) -> bool:
        """Whether the rows have geometry, and are not just a table."""
        return not self.file and self.source.wkbType() != Qgis.WkbType.NoGeometry

    def batches(self, request: QgsFeatureRequest, feedback: Feedback) -> Iterator[list[QgsFeature]]:
        """Yield the features in lists. Report progress, and leave stopping to the caller."""
        features = all_features(self.source, request)
        done, total = 0, max(len(self.ids), self.source.featureCount(), 1)
        for batch in in_batches(features):
            yield batch
            done += len(batch)
            feedback.progress(min(done / total, 1))


def read_records(source: Features, names: Sequence[str], feedback: Feedback) -> Records:
    """Read the fields of exactly those names."""
    if source.file:
        records = source.records = source.records or read_file_records(source.file, feedback)
        columns = {name: records.columns[name] for name in names if name in records.columns}
        return replace(records, name=source.name, columns=columns)
    places = [source.fields.indexOf(name) for name in names]
    numeric = [source.fields[place].isNumeric() for place in places]
    for file in source.files:
        refuse_thousands(file, list(compress(names, numeric)), feedback)
    kinds = [source.fields[place].type() for place in places]
    plain = all(n or kind == QMetaType.Type.QString for n, kind in zip(numeric, kinds, strict=True))
    bulk = stored_columns(*source.table, names, feedback) if source.table and plain else []
    source.ids, *cells = bulk or _read_singly(source, places, numeric, feedback)
    columns = dict(zip(names, cells, strict=True))
    if source.may_have_labels and (labelled := _labelled_rows(source, feedback)):
        feedback.note(f"Rows of totals, limits or the like are not classified: {len(labelled):,}.")
        for column, is_number in zip(cells, numeric, strict=True):
            column[np.isin(source.ids, labelled)] = np.nan if is_number else None
    # The other fields may show what the point in 1.234 means.
    marks = "" if all(numeric) else usual_marks((_opening_texts(source) | columns).values())
    return Records(source.name, columns, source.files, marks)


def _labelled_rows(source: Features, feedback: Feedback) -> list[int]:
    """Return the ids of the features whose first field says that they are no samples."""
    ids, cells = _read_singly(source, [0], [False], feedback.stage(1, 1))
    texts = [text.strip() for text in cell_texts(cells)]
    labels = set(filter(is_row_label, set(texts))) - class_abbreviations(texts)
    return [feature for feature, text in zip(ids.tolist(), texts, strict=True) if text in labels]


def _text_fields(names: Iterable[str]) -> QgsFields:
    fields = QgsFields()
    for name in names:
        fields.append(QgsField(name, QMetaType.Type.QString))
    return fields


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
    rows = [feature.attributes() for feature in all_features(source.source, request)]
    return {
        field.name(): _column(cells, False)
        for field, cells in zip(source.fields, zip(*rows, strict=True), strict=True)
        if not field.isNumeric()
    }


class Placing(NamedTuple):
    """New (3, rows) `points` for the rows, with NaN for none, and their CRS."""

    points: Floats
    crs: QgsCoordinateReferenceSystem

    def geometries(self) -> Iterator[QgsGeometry]:
        """Yield each row's point."""
        for x, y, z in self.points.T.tolist():
            yield QgsGeometry() if math.isnan(x + y + z) else QgsGeometry(QgsPoint(x, y, z))

    def place(self, batches: Iterable[list[QgsFeature]]) -> Iterator[list[QgsFeature]]:
        """Yield the same features, each at its point."""
        geometries = self.geometries()
        for batch in batches:
            deque(map(QgsFeature.setGeometry, batch, geometries), 0)
            yield batch


def write_features(
    source: Features,
    added: Mapping[str, NDArray[Any]],
    sink: Sink,
    feedback: Feedback,
    placing: Placing | None = None,
) -> tuple[str, dict[str, str]]:
    """Copy the features that were read, each with its row of `added`, in which a mask or NaN
    means NULL. Gives the new layer's source, and the name that each added field got."""
    columns, for_csv = list(added.values()), sink.driver == "CSV"
    if source.records and not _layer_agrees(source, source.records):
        fields = _text_fields(free_names(source.records.columns, []))
        batches = _new_features([*source.records.columns.values(), *columns], for_csv, feedback)
    else:
        fields = QgsFields(source.source.fields())
        batches = _extended(source, columns, for_csv, feedback)
    names = _names_for(list(added), fields.names(), sink.driver)
    for name, values in zip(names, added.values(), strict=True):
        fields.append(QgsField(name, _KINDS.get(values.dtype.kind, QMetaType.Type.QString)))
    if for_csv:
        for place, name in enumerate(fields.names()):
            fields.rename(place, csv_cell(name))
    kind, crs = source.source.wkbType(), source.source.sourceCrs()
    if placing and sink.driver not in _SHEETS:
        batches, kind, crs = placing.place(batches), Qgis.WkbType.PointZ, placing.crs
    written = sink.write(fields, batches, kind, crs, "" if source.edited else source.key, feedback)
    return written, dict(zip(added, names, strict=True))


def _layer_agrees(source: Features, records: Records) -> bool:
    """Whether QGIS finds the same fields, rows and numbers in a file as core does. Its features
    are then the ones to copy, as they have the types that the user sees."""
    if source.file is None:
        return True
    fields, layout = source.source.fields(), source.file.layout
    return (
        source.file.encoding in ("", "utf_8_sig", "ascii")
        and list(map(one_line, fields.names())) == list(records.columns)
        and (layout.start == 1 and source.source.featureCount() == len(records))
        and not ("," in records.marks and any(field.isNumeric() for field in fields))
        # QGIS takes a quote after a space for a character, and splits the cell that it opens.
        and bool(source.file.text or b' "' not in source.file.path.read_bytes())
    )


def _new_features(
    columns: list[NDArray[Any]], for_csv: bool, feedback: Feedback
) -> Iterator[list[QgsFeature]]:
    count = len(columns[0])
    for start in range(0, count, _BATCH):
        cells = [_cells(column[start : start + _BATCH], for_csv) for column in columns]
        batch = [QgsFeature() for _ in cells[0]]
        for feature, row in zip(batch, zip(*cells, strict=True), strict=True):
            feature.setAttributes([None if cell == "" else cell for cell in row])
        yield batch
        feedback.progress((start + len(batch)) / count)


def _names_for(wanted: list[str], taken: list[str], driver: str) -> list[str]:
    if driver != "ESRI Shapefile":
        return free_names(wanted, taken)
    names: list[str] = []
    for name in wanted:
        cut = [other[:_SHAPEFILE_NAME] for other in (*taken, *names)]
        shorter = (free_names([name[:size]], cut)[0] for size in range(_SHAPEFILE_NAME, 0, -1))
        names.append(next(short for short in shorter if len(short) <= _SHAPEFILE_NAME))
    return names


def _extended(
    source: Features, columns: list[NDArray[Any]], for_csv: bool, feedback: Feedback
) -> Iterator[list[QgsFeature]]:
    fields, count = source.source.fields(), len(columns[0])
    order, start, first = source.ids.argsort(), 0, len(fields)
    key = source.fields.indexOf(source.key) if source.edited else -1
    texts = [n for n, field in enumerate(fields) if for_csv and not field.isNumeric()]
    for batch in source.batches(QgsFeatureRequest(), feedback):
        ids, rows = list(map(QgsFeature.id, batch)), np.arange(start, start + len(batch))
        if start + len(batch) > count:
            break
        # A file keeps its order, but a database need not.
        if not source.file and source.ids[start : start + len(batch)].tolist() != ids:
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
        if start == count:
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


def read_all_records(source: Features, feedback: Feedback) -> Records:
    """Read every field."""
    return read_records(source, source.fields.names(), feedback)
