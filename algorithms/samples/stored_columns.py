"""Numeric columns of a GeoPackage in bulk, which is ten times faster than feature by feature."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray
from osgeo import gdal
from qgis.core import Qgis, QgsProviderRegistry, QgsVectorLayer

from ...core.feedback import Feedback


def stored_table(layer: QgsVectorLayer) -> tuple[str, str] | None:
    """The file and the table's name, if any, where the layer shows just what is stored."""
    if layer.storageType() != "GPKG" or layer.isEditable() or layer.subsetString():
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
    """The features' ids, then each field as float64. Empty if GDAL cannot give them."""
    with suppress(RuntimeError, ImportError, AttributeError):
        file = gdal.OpenEx(path, gdal.OF_VECTOR)
        if file and (table or file.GetLayerCount() == 1) and (layer := file.GetLayer(table or 0)):
            unused = [field.name for field in layer.schema if field.name not in names]
            layer.SetIgnoredFields([*unused, "OGR_GEOMETRY"])
            count, key, parts = layer.GetFeatureCount(), layer.GetFIDColumn() or "OGC_FID", []
            for batch in layer.GetArrowStreamAsNumPy():
                feedback.check()
                values = (np.ma.filled(batch[name].astype(float), np.nan) for name in names)
                parts.append([np.array(batch[key]), *values])
            if sum(len(part[0]) for part in parts) == count:
                return [np.concatenate(column) for column in zip(*parts, strict=True)]
    return []
