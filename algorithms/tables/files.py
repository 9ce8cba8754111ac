"""The files behind vector layers: which are read without QGIS, and what QGIS misreads."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from osgeo import gdal
from qgis.core import (
    Qgis,
    QgsProcessingFeatureSourceDefinition,
    QgsProcessingParameterFeatureSource,
    QgsProviderRegistry,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QUrl, QUrlQuery

from ...core.errors import InputError
from ...core.feedback import Feedback
from ...core.formats.columns import distinct_texts
from ...core.formats.numbers import is_ambiguous
from ...core.formats.workbook import is_workbook
from ...core.tables.records import read_records
from ...core.tables.values import column_notation

_AGAIN = "Add it again with Layer ▸ Add Layer ▸ Add Delimited Text Layer, and "
_TEXT = (".csv", ".tsv", ".txt")
_READ_BY_CORE = (*_TEXT, ".xlsx", ".xlsm", ".xyz", ".las", ".dat", ".dfn")
_DECIMAL_COMMA = re.compile(rb"[;\t\n]-?\d+,\d+[;\t\r\n]")


def table_file(layer: QgsVectorLayer, given: object) -> tuple[Path, str] | None:
    """Return the file and any sheet of a plain table, which core then reads as the command does.

    Return None where QGIS must say what the rows are: if the layer has geometry, a filter, a
    selection or edits, or if the user has told QGIS how to read it. `given` is the parameter.
    """
    if isinstance(given, QgsProcessingFeatureSourceDefinition) and (
        given.selectedFeaturesOnly or given.filterExpression or given.featureLimit >= 0
    ):
        return None
    parts = QgsProviderRegistry.instance().decodeUri(layer.providerType(), layer.source())
    path = Path(parts.get("path") or "")
    if layer.isSpatial() or not shows_its_file(layer) or not path.is_file():
        return None
    if layer.providerType() == "delimitedtext":
        query = dict(QUrlQuery(QUrl(layer.source())).queryItems())
        encoding = query.get("encoding", "")
        told = query.get("skipLines", "0") != "0" or query.get("type") == "regexp"
        told |= query.get("useHeader", "yes").lower() in ("no", "n", "false")
    elif layer.storageType() in ("CSV", "XLSX"):
        encoding = "" if is_workbook(path) else layer.dataProvider().encoding()
        told = any(parts.get(key) for key in ("openOptions", "vsiPrefix", "layerId"))
    else:
        return None
    if told or encoding.upper() not in ("", "UTF-8", "SYSTEM"):
        return None
    return path, parts.get("layerName") or ""


def unopened_file(given: object) -> Path | None:
    """Return the path, if a parameter names a table that core may read where QGIS cannot."""
    if isinstance(given, QgsProcessingFeatureSourceDefinition):
        given = given.source.staticValue()
    if not isinstance(given, str) or not given.lower().endswith(_READ_BY_CORE):
        return None
    return Path(given) if Path(given).is_file() else None


class TableParameter(QgsProcessingParameterFeatureSource):
    """A feature source that may also be a file that only core reads, such as a LAS log."""

    def checkValueIsAcceptable(self, value: Any, context: Any = None) -> bool:
        """Whether the value is such a file, or anything that QGIS accepts."""
        return bool(unopened_file(value) or super().checkValueIsAcceptable(value, context))


def refuse_misread(file: str, names: list[str]) -> None:
    """Refuse a file that QGIS has split into the wrong fields, whose `names` are given."""
    path = Path(file)
    if path.suffix.lower() not in _TEXT or not names:
        return
    if len(names) == 1 and re.search(r"\S[;\t]\S", names[0]):
        raise InputError(
            f'"{path.name}" was read as one field, "{names[0]}". {_AGAIN}choose its delimiter, '
            "such as the semicolon."
        )
    # QGIS numbers the fields that have no heading.
    numbered = [bool(re.fullmatch(r"field_\d+", name)) for name in names]
    if path.is_file() and not numbered[0] and all(numbered[1:]):
        with path.open("rb") as lines:
            head = lines.read(1 << 16).splitlines()[1:20]
        if len(names) > 1 or any(re.search(rb"[;\t]|,\D", line) for line in head):
            raise InputError(
                f'"{path.name}" seems to start with a title, "{names[0]}", instead of the names '
                f'of its fields. {_AGAIN}set "Number of header lines to discard".'
            )


def refuse_thousands(file: str, numeric: list[str], feedback: Feedback) -> None:
    """Refuse a file of decimal commas in which QGIS reads 1.234 as a little over one. `numeric`
    are the fields that it took for numbers."""
    path = Path(file)
    if path.suffix.lower() not in _TEXT or not path.is_file() or not numeric:
        return
    with path.open("rb") as lines:
        if not _DECIMAL_COMMA.search(lines.read(1 << 20)):
            return
    records = read_records(path, feedback.quiet())
    for name in filter(records.columns.__contains__, numeric):
        texts = [text.strip() for text in distinct_texts(records.columns[name])[0]]
        cell = next((text for text in texts if "." in text and is_ambiguous(text)), "")
        if cell and column_notation(texts, records.marks).mark == ",":
            raise InputError(
                f'"{path.name}" has decimal commas, but QGIS reads the point of {cell} in '
                f'"{name}" as decimal too. {_AGAIN}untick "Detect field types".'
            )


def shows_its_file(layer: QgsVectorLayer) -> bool:
    """Whether the layer has just what is stored: no filter, edits, joins or virtual fields."""
    fields = layer.fields()
    origins = {fields.fieldOrigin(index) for index in range(len(fields))}
    unchanged = not (layer.isModified() or layer.subsetString())
    return unchanged and origins <= {Qgis.FieldOrigin.Provider}


def stored_table(layer: QgsVectorLayer) -> tuple[str, str] | None:
    """Return the file and the table's name, if the layer shows a whole table of a GeoPackage."""
    if layer.storageType() != "GPKG" or layer.isEditable() or not shows_its_file(layer):
        return None
    parts = QgsProviderRegistry.instance().decodeUri("ogr", layer.source())
    parts = {name: part for name, part in parts.items() if part}
    if parts.keys() - {"path", "layerName"}:
        return None
    return parts["path"], parts.get("layerName", "")


def stored_columns(
    path: str, table: str, names: Sequence[str], feedback: Feedback
) -> list[NDArray[Any]]:
    """Return the features' ids, then each field as float64 or as text. The list is empty if
    there are no features, or if the file has several tables and none is named."""
    file = gdal.OpenEx(path, gdal.OF_VECTOR)
    if file is None:
        raise InputError(f'"{path}" cannot be opened.')
    if not (table or file.GetLayerCount() == 1):
        return []
    layer = file.GetLayer(table or 0)
    unused = [field.name for field in layer.schema if field.name not in names]
    layer.SetIgnoredFields([*unused, "OGR_GEOMETRY"])
    key, parts = layer.GetFIDColumn() or "OGC_FID", []
    for batch in layer.GetArrowStreamAsNumPy():
        feedback.check()
        parts.append([np.array(batch[key]), *(_column(batch[name]) for name in names)])
    return [np.concatenate(column) for column in zip(*parts, strict=True)]


def _column(cells: NDArray[Any]) -> NDArray[Any]:
    if cells.dtype.kind in "biuf":
        return np.ma.filled(cells.astype(float), np.nan)
    texts = (cell.decode(errors="replace") if cell else "" for cell in cells.tolist())
    return np.fromiter(texts, object, len(cells))
