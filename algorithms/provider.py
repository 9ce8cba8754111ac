"""The Processing provider."""

from __future__ import annotations

from qgis.core import QgsProcessingProvider
from qgis.PyQt.QtGui import QIcon

from . import exploration, geology, mapping, profiles, samples, seismic, supervised, volumes
from .import_geosoft import ImportGeosoft
from .install import InstallPackages
from .prepare import PrepareStack
from .raster_methods import ApplyModel, ChooseK, GmmTool, IWKMeansTool, KMeansTool, SomTool
from .tool import Tool, load_icon

_TOOLS: tuple[type[Tool], ...] = (
    KMeansTool,
    IWKMeansTool,
    GmmTool,
    SomTool,
    ChooseK,
    ApplyModel,
    PrepareStack,
    ImportGeosoft,
    InstallPackages,
)


class Provider(QgsProcessingProvider):
    def id(self) -> str:
        return "lithocluster"

    def name(self) -> str:
        return "LithoCluster"

    def icon(self) -> QIcon:
        return load_icon("lithocluster")

    def loadAlgorithms(self) -> None:
        groups = (volumes, samples, supervised, profiles, seismic, geology, exploration, mapping)
        for tool in (*_TOOLS, *(tool for group in groups for tool in group.TOOLS)):
            self.addAlgorithm(tool())

    def supportedOutputRasterLayerExtensions(self) -> list[str]:
        return ["tif", "tiff"]

    def supportedOutputRasterLayerFormatAndExtensions(self) -> list[tuple[str, str]]:
        """QGIS 4's form of the method above."""
        return [("GTiff", extension) for extension in self.supportedOutputRasterLayerExtensions()]
