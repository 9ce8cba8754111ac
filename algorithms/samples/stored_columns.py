"""Columns of a GeoPackage in bulk, which is far faster than feature by feature."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from osgeo import gdal
from qgis.core import Qgis, QgsProviderRegistry, QgsVectorLayer

from ...core.errors import InputError
from ...core.feedback import Feedback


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
