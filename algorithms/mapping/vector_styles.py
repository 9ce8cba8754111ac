"""Styles for vector results: when they are loaded, and when their files are opened later."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from qgis.core import QgsMapLayer, QgsProcessingContext, QgsProcessingFeedback, QgsVectorLayer

from ...core.formats.sidecars import TABLE_ENDINGS, is_raster_style, layers_sharing_stem, qml_path
from ..loading import project_layers, restyle

Style = Callable[[QgsVectorLayer], None]

# Ends the styles that are written here. QGIS drops it when the user saves one of their own.
_MARK = b"<!-- Written by LithoCluster for a %s file -->\n"


def show_vector(
    source: str, style: Style, context: QgsProcessingContext, feedback: QgsProcessingFeedback
) -> None:
    """Style a new result in its file, once loaded, and wherever it replaced an earlier one."""
    path = Path(source.partition("|")[0])
    layers = project_layers(context) if path.is_file() else []
    restyle(source, style, [layer for layer in layers if _shows(layer, source)], context)
    if path.is_file() and (why_not := _save(source, path, style)):
        feedback.pushInfo(f'"{path.name}" will open unstyled later: {why_not}.')


def _shows(layer: QgsMapLayer, source: str) -> bool:
    def table(uri: str) -> tuple[Path, str]:
        file, _, rest = uri.partition("|")
        return Path(file), rest or f"layername={Path(file).stem}"

    return isinstance(layer, QgsVectorLayer) and table(layer.source()) == table(source)


def _save(source: str, path: Path, style: Style) -> str:
    """Inside a GeoPackage, and beside any other file. Says why, if it is not saved."""
    options = QgsVectorLayer.LayerOptions(loadDefaultStyle=False)
    options.skipCrsValidation = True
    layer = QgsVectorLayer(source, path.stem, "ogr", options)
    if not layer.isSpatial():
        return "its format holds no geometry"
    style(layer)
    if path.suffix.lower() == ".gpkg":
        if hasattr(layer, "saveStyleToDatabaseV2"):  # QGIS 4
            return layer.saveStyleToDatabaseV2("LithoCluster", "", True, "")[1]
        return layer.saveStyleToDatabase("LithoCluster", "", True, "") or ""
    qml, mark = qml_path(path), _MARK % path.suffix.lower().encode()
    if owner := _other_owner(path, mark):
        return f'"{qml.name}" belongs to {owner}. Choose another name, or a GeoPackage'
    message, saved = layer.saveNamedStyle(str(qml))
    if saved:
        with qml.open("ab") as file:
            file.write(mark)
    return "" if saved else message


def _other_owner(path: Path, mark: bytes) -> str:
    """The layer that has the .qml beside a result as its style, or would take it up. Most tables
    have no style, so one counts only if there is a .qml already."""
    qml = qml_path(path)
    if is_raster_style(qml):
        return "a raster"
    if qml.is_file() and qml.read_bytes().endswith(mark):
        return ""
    for layer in layers_sharing_stem(path):
        if qml.is_file() or layer.suffix.lower() not in TABLE_ENDINGS:
            return f'"{layer.name}"'
    return ""
