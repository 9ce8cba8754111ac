"""The Processing provider."""

from __future__ import annotations

import pkgutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from qgis.core import QgsProcessingProvider
from qgis.PyQt.QtGui import QIcon

from .tool import Algorithm, Tool, load_icon


class Provider(QgsProcessingProvider):
    """Lists LithoCluster's tools in the Processing toolbox."""

    def id(self) -> str:
        return "lithocluster"

    def name(self) -> str:
        return "LithoCluster"

    def icon(self) -> QIcon:
        return load_icon("lithocluster")

    def loadAlgorithms(self) -> None:
        for tool in all_tools():
            self.addAlgorithm(Algorithm(tool))

    def supportedOutputRasterLayerExtensions(self) -> list[str]:
        return ["tif", "tiff"]

    def supportedOutputRasterLayerFormatAndExtensions(self) -> list[tuple[str, str]]:
        """QGIS 4's form of the method above."""
        return [("GTiff", extension) for extension in self.supportedOutputRasterLayerExtensions()]


def all_tools() -> Iterator[Tool[Any]]:
    """Yield the `TOOLS` of every module of this package, so a new module needs no entry here."""
    for module in pkgutil.walk_packages([str(Path(__file__).parent)], f"{__package__}."):
        # QGIS unloads only the modules that went through `__import__`, which importlib bypasses.
        yield from getattr(__import__(module.name, fromlist=["TOOLS"]), "TOOLS", ())
