"""Results as layers in a project."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from qgis.core import (
    QgsMapLayer,
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingLayerPostProcessorInterface,
)

from ..core.formats.delivery import qml_beside

# Python would otherwise free a post-processor before it fires, and QGIS would not say so.
_WAITING: dict[str, _Styler] = {}
FILES_LOCK = os.name == "nt"


class _Styler(QgsProcessingLayerPostProcessorInterface):
    """Processing ignores the .qml beside a result, so load it."""

    def postProcessLayer(
        self, layer: QgsMapLayer, context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> None:
        _restyle(layer)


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
    """Have a new result styled when it is loaded, and wherever it replaced an earlier one."""
    for layer in _showing(path, context):
        layer.reload()
        _restyle(layer)
    # Asking for the details of a path that is not listed would list it.
    if context.willLoadLayerOnCompletion(path):
        _WAITING[path] = _Styler()
        context.layerToLoadOnCompletionDetails(path).setPostProcessor(_WAITING[path])


def _showing(path: str, context: QgsProcessingContext) -> list[QgsMapLayer]:
    layers = context.project().mapLayers().values() if context.project() else ()
    return [layer for layer in layers if Path(layer.source()) == Path(path)]


def _restyle(layer: QgsMapLayer) -> None:
    layer.loadNamedStyle(str(qml_beside(Path(layer.source()))))
    layer.triggerRepaint()
