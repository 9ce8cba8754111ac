"""Results as layers in a project."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from qgis.core import (
    QgsMapLayer,
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingLayerPostProcessorInterface,
)

from ..core.formats.sidecars import qml_path

_Style = Callable[[QgsMapLayer], None]

# Python would otherwise free a post-processor before it fires, and QGIS would not say so.
_WAITING: dict[str, _Styler] = {}
FILES_LOCK = os.name == "nt"


class _Styler(QgsProcessingLayerPostProcessorInterface):
    def __init__(self, style: _Style) -> None:
        super().__init__()
        self._style = style

    def postProcessLayer(
        self, layer: QgsMapLayer, context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> None:
        self._style(layer)
        layer.triggerRepaint()


def destinations(
    tool: QgsProcessingAlgorithm,
    names: Iterable[str],
    parameters: dict[str, Any],
    context: QgsProcessingContext,
) -> dict[str, str]:
    """The paths of those layer outputs that were asked for."""
    paths = {name: tool.parameterAsOutputLayer(parameters, name, context) for name in names}
    # A batch lists even the outputs left blank for loading, and then reports them missing.
    listed = context.layersToLoadOnCompletion()
    if listed.pop("", None):
        context.setLayersToLoadOnCompletion(listed)
    return {name: path for name, path in paths.items() if path}


def release(paths: Iterable[str], context: QgsProcessingContext) -> str:
    """Get the layers that show these files ready for their replacement, or say why not."""
    for path in paths:
        for layer in _showing(path, context):
            if FILES_LOCK:
                return (
                    f'The layer "{layer.name()}" has "{path}" open, so it cannot be replaced. '
                    "Remove the layer, or choose another name."
                )
            # Or it would write its statistics over the new .aux.xml when it closes.
            layer.reload()
    return ""


def show(path: str, context: QgsProcessingContext) -> None:
    """Processing ignores the .qml beside a raster, so have it loaded."""
    restyle(path, _load_qml, _showing(path, context), context)


def restyle(
    source: str, style: _Style, replaced: Iterable[QgsMapLayer], context: QgsProcessingContext
) -> None:
    """Have a new result styled when it is loaded, and in the layers whose data it `replaced`."""
    for layer in replaced:
        layer.reload()
        style(layer)
        layer.triggerRepaint()
    # Asking for the details of a source that is not listed would list it.
    if context.willLoadLayerOnCompletion(source):
        _WAITING[source] = _Styler(style)
        context.layerToLoadOnCompletionDetails(source).setPostProcessor(_WAITING[source])


def project_layers(context: QgsProcessingContext) -> list[QgsMapLayer]:
    return list(context.project().mapLayers().values()) if context.project() else []


def _showing(path: str, context: QgsProcessingContext) -> list[QgsMapLayer]:
    return [layer for layer in project_layers(context) if Path(layer.source()) == Path(path)]


def _load_qml(layer: QgsMapLayer) -> None:
    layer.loadNamedStyle(str(qml_path(Path(layer.source()))))
