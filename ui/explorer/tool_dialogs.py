"""Processing dialogs that the dock opens, filled in from a result."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from qgis.core import QgsProject, QgsRasterLayer

from ...core.formats.driver import Layer
from ...core.interpret.stored import StoredResult
from ...core.interpret.trials import adjustable_method
from ...core.interpret.versions import next_version
from ...core.methods import METHODS


def open_tool(name: str, parameters: dict[str, Any]) -> None:
    """Open the dialog of one of the plugin's tools, with these values."""
    import processing  # itself a plugin, which may load after this one

    processing.execAlgorithmDialog(f"lithocluster:{name}", parameters)


def rerun_parameters(layer: QgsRasterLayer, stored: StoredResult) -> dict[str, Any]:
    """Return the values with which a map's tool would make it again, as its next version."""
    model = stored.model
    method = adjustable_method(model) or METHODS[model.method].from_mapping(model.settings)
    parameters: dict[str, Any] = {}
    for group in (method, stored.transforms()):
        for setting in group.offered(2):
            value = getattr(group, setting.name)
            choice = list(setting.choices).index(value) if setting.choices else value
            parameters[setting.name.upper()] = choice
    grids = list(map(_in_project, stored.inputs()))
    if [name for _, name in grids] != list(stored.provenance.names):
        parameters["NAMES"] = stored.naming.names
    return parameters | {
        "RESULT": layer.id(),
        "INPUT": [source for source, _ in grids],
        "OUTPUT": str(next_version(stored.path)),
    }


def _in_project(grid: Layer) -> tuple[str, str]:
    """Return the id and name of the project's layer for a grid, or else its source and stem."""
    path = Path(str(grid.source))
    for layer in QgsProject.instance().mapLayers().values():
        if isinstance(layer, QgsRasterLayer) and Path(layer.source()) == path:
            return layer.id(), layer.name()
    return str(grid.source), path.stem
