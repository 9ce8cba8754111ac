"""The encoding of a CSV layer, which QGIS takes for UTF-8 unless it is told."""

from __future__ import annotations

from pathlib import Path

from qgis.core import QgsProcessingContext, QgsVectorLayer
from qgis.PyQt.QtCore import QUrl, QUrlQuery

from ..core.errors import InputError
from ..core.formats.text import text_encoding
from .tool import Parameters

_QT_NAMES = {"cp1252": "windows-1252", "latin_1": "ISO-8859-1"}


def match_encoding(
    layer: QgsVectorLayer, path: Path, parameters: Parameters, context: QgsProcessingContext
) -> None:
    """Set the encoding of a file that Processing opened. A layer of the user's own is not changed,
    but refused if QGIS would lose its accents."""
    delimited = layer.providerType() == "delimitedtext"
    if not (delimited or layer.storageType() == "CSV") or not path.is_file():
        return
    if delimited:
        chosen = QUrlQuery(QUrl(layer.source())).queryItemValue("encoding")
    else:
        chosen = layer.dataProvider().encoding()
    if chosen.upper() not in ("", "UTF-8") or path.suffix.lower() in (".gz", ".zip"):
        return
    encoding = text_encoding(path)
    if encoding == "utf_8_sig":
        return
    temporary = context.temporaryLayerStore().mapLayer(layer.id()) is not None
    # A dialog offers the fields by their garbled names, which would then match none.
    garbled_choice = "\ufffd" in str(parameters)
    if temporary and not delimited and not garbled_choice and encoding in _QT_NAMES:
        layer.setProviderEncoding(_QT_NAMES[encoding])
        layer.updateFields()
        return
    likely = _QT_NAMES.get(encoding, encoding.upper().replace("_", "-"))
    raise InputError(
        f'"{path.name}" is not in UTF-8, so QGIS garbles its text. Add it again with Layer ▸ Add '
        f"Layer ▸ Add Delimited Text Layer, and choose its encoding, which may be {likely}."
    )
