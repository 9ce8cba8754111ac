"""Columns of a GeoPackage or CSV file in bulk, which is far faster than feature by feature."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray
from osgeo import gdal, ogr
from qgis.core import Qgis, QgsProviderRegistry, QgsVectorLayer

from ...core.feedback import Feedback


def stored_table(layer: QgsVectorLayer) -> tuple[str, str] | None:
    """The file and the table's name, if any, where the layer shows just what is stored."""
    if layer.storageType() not in ("GPKG", "CSV") or layer.isEditable() or layer.subsetString():
        return None
    fields = layer.fields()
    if any(fields.fieldOrigin(n) != Qgis.FieldOrigin.Provider for n in range(len(fields))):
        return None
    parts = QgsProviderRegistry.instance().decodeUri("ogr", layer.source())
    parts = {name: part for name, part in parts.items() if part}
    if parts.keys() - {"path", "layerName"}:
        return None
    return parts["path"], parts.get("layerName", "")


def stored_columns(
    path: str, table: str, names: Sequence[str], feedback: Feedback
) -> list[NDArray[Any]]:
    """The features' ids, then each field as float64 or as text. Empty unless GDAL gives them just
    as QGIS would."""
    with suppress(RuntimeError, ImportError, AttributeError, KeyError, UnicodeError):
        file = gdal.OpenEx(path, gdal.OF_VECTOR)
        if file and (table or file.GetLayerCount() == 1) and (layer := file.GetLayer(table or 0)):
            kinds = {field.name: (field.type, field.GetSubType()) for field in layer.schema}
            texts = {name for name in names if kinds.get(name) == (ogr.OFTString, ogr.OFSTNone)}
            if file.GetDriver().ShortName == "CSV" and (
                len(texts) < len(names) or len(kinds) < len(layer.schema)
            ):
                return []
            unused = [field.name for field in layer.schema if field.name not in names]
            layer.SetIgnoredFields([*unused, "OGR_GEOMETRY"])
            key, parts = layer.GetFIDColumn() or "OGC_FID", []
            for batch in layer.GetArrowStreamAsNumPy():
                feedback.check()
                values = ((_texts if name in texts else _numbers)(batch[name]) for name in names)
                parts.append([np.array(batch[key]), *values])
            if sum(len(part[0]) for part in parts) == layer.GetFeatureCount():
                return [np.concatenate(column) for column in zip(*parts, strict=True)]
    return []


def _numbers(cells: NDArray[Any]) -> NDArray[Any]:
    return np.ma.filled(cells.astype(float), np.nan)


def _texts(cells: NDArray[Any]) -> NDArray[Any]:
    """ASCII alone, since what other bytes mean depends on the layer's encoding."""
    texts = [cell.decode("ascii") if cell else "" for cell in cells.tolist()]
    return np.fromiter(texts, object, len(texts))
