"""The encoding of a CSV layer, which QGIS takes for UTF-8 unless it is told."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from qgis.core import (
    QgsProcessingContext,
    QgsProcessingFeatureSourceDefinition,
    QgsProperty,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QUrl, QUrlQuery

from ..core.errors import InputError
from ..core.formats.text import text_encoding

_QT_NAMES = {"cp1252": "windows-1252", "latin_1": "ISO-8859-1"}


def decoded_source(
    layer: QgsVectorLayer,
    path: Path,
    name: str,
    parameters: dict[str, Any],
    context: QgsProcessingContext,
) -> Any:
    """Return the value to use for the feature source parameter `name`, whose layer is given.

    Where QGIS would lose the file's accents, it is a copy of the layer in the file's encoding, with
    the same filter and selection. The user's own layer is never changed.
    """
    given = parameters[name]
    encoding = _unknown_encoding(layer, path)
    if not encoding:
        return given
    copy = _copy_in_encoding(layer, encoding)
    definition = QgsProcessingFeatureSourceDefinition(
        given if isinstance(given, QgsProcessingFeatureSourceDefinition) else ""
    )
    # Names and values that were chosen in their garbled form would match nothing in the copy.
    choices = f"{parameters} {layer.subsetString()} {definition.filterExpression}"
    if (
        "\ufffd" in choices
        or layer.isModified()
        or not copy.isValid()
        or (copy.featureCount(), len(copy.fields())) != (layer.featureCount(), len(layer.fields()))
    ):
        raise InputError(
            f'"{path.name}" is not in UTF-8, so QGIS garbles its text. Add it again with Layer ▸ '
            "Add Layer ▸ Add Delimited Text Layer, and choose its encoding, which may be "
            f"{encoding}."
        )
    copy.setCrs(layer.crs())
    copy.selectByIds(layer.selectedFeatureIds())
    context.temporaryLayerStore().addMapLayer(copy)
    definition.source = QgsProperty.fromValue(copy.id())
    return definition


def _unknown_encoding(layer: QgsVectorLayer, path: Path) -> str:
    """Return Qt's name for the encoding of a CSV file that QGIS wrongly reads as UTF-8, or ""."""
    delimited = layer.providerType() == "delimitedtext"
    if not (delimited or layer.storageType() == "CSV") or not path.is_file():
        return ""
    if delimited:
        chosen = QUrlQuery(QUrl(layer.source())).queryItemValue("encoding")
    else:
        chosen = layer.dataProvider().encoding()
    if chosen.upper() not in ("", "UTF-8") or path.suffix.lower() in (".gz", ".zip"):
        return ""
    encoding = text_encoding(path)
    if encoding == "utf_8_sig":
        return ""
    return _QT_NAMES.get(encoding, encoding.upper().replace("_", "-"))


def _copy_in_encoding(layer: QgsVectorLayer, encoding: str) -> QgsVectorLayer:
    """Return the layer opened again, which is invalid if QGIS cannot read it in that encoding."""
    if layer.providerType() == "delimitedtext":
        address = QUrl.fromEncoded(layer.source().encode())
        query = QUrlQuery(address)
        query.removeAllQueryItems("encoding")
        query.addQueryItem("encoding", encoding)
        address.setQuery(query)
        copy = QgsVectorLayer(bytes(address.toEncoded()).decode(), layer.name(), "delimitedtext")
        copy.setSubsetString(layer.subsetString())
        return copy
    if encoding not in _QT_NAMES.values():  # GDAL splits the lines before QGIS decodes them
        return QgsVectorLayer()
    copy = QgsVectorLayer(layer.source(), layer.name(), layer.providerType())
    copy.setProviderEncoding(encoding)
    copy.updateFields()
    return copy
