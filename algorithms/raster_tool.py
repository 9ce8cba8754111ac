"""The base of the tools that take a stack of rasters and give styled rasters."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import ClassVar

from qgis.core import (
    Qgis,
    QgsProcessingContext,
    QgsProcessingParameterExtent,
    QgsProcessingParameterFeatureSource,
    QgsProcessingParameterMultipleLayers,
    QgsProcessingParameterRasterDestination,
    QgsProcessingParameterRasterLayer,
)

from ..core.formats.driver import load_driver
from ..core.methods import Method
from ..core.pipeline.dataset import NameSettings
from ..core.rasters.alignment import REGION, AlignmentSettings
from ..core.rasters.source import RASTER_OUTPUTS, RasterDataset
from .inputs import plain_layer, plain_region
from .job_tool import JobTool
from .loading import destinations
from .tool import Parameters


class RasterTool(JobTool):
    output_help: ClassVar[str] = RASTER_OUTPUTS["output"][1]

    def add_input(self, help: str = "") -> None:
        help = help or "Grids with any cell size, extent or CRS. Every band is used."
        kind = Qgis.ProcessingSourceType.Raster
        self.add(QgsProcessingParameterMultipleLayers("INPUT", "Layers", kind), help)

    def add_reading(self) -> None:
        self.add_settings(AlignmentSettings)
        polygons = [Qgis.ProcessingSourceType.VectorPolygon]
        kinds = {
            "reference": QgsProcessingParameterRasterLayer,
            "extent": QgsProcessingParameterExtent,
            "mask": partial(QgsProcessingParameterFeatureSource, types=polygons),
        }
        for name, (label, help) in REGION.items():
            self.add(kinds[name](name.upper(), label, optional=True), help, advanced=True)
        self.add_settings(NameSettings)

    def add_rasters(self, names: list[str]) -> None:
        for name in names:
            label, help = RASTER_OUTPUTS[name]
            main = name == "output"
            self.add(
                QgsProcessingParameterRasterDestination(
                    name.upper(),
                    self.output_label if main else label,
                    optional=not main,
                    createByDefault=main,
                ),
                self.output_help if main else help,
            )

    def add_results(self, method: type[Method] | None) -> None:
        self.add_rasters(RasterDataset.output_names(method))

    def copy_inputs(self, parameters: Parameters, context: QgsProcessingContext) -> None:
        layers = self.parameterAsLayerList(parameters, "INPUT", context)
        self._layers = [plain_layer(layer) for layer in layers]
        self._region = plain_region(self, parameters, context)

    def job(self, parameters: Parameters, context: QgsProcessingContext) -> RasterDataset:
        names = [name for name in map(str.upper, RASTER_OUTPUTS) if self.parameterDefinition(name)]
        paths = destinations(self, names, parameters, context)
        self.paths = {name.lower(): Path(path) for name, path in paths.items()}
        return RasterDataset(
            self._layers,
            load_driver("gdal"),
            self.settings(AlignmentSettings, parameters, context),
            self._region,
            self.settings(NameSettings, parameters, context),
        )
