"""The base of the tools that take 3D grids."""

from __future__ import annotations

from pathlib import Path

from qgis.core import (
    Qgis,
    QgsMapLayer,
    QgsProcessingContext,
    QgsProcessingParameterCrs,
    QgsProcessingParameterExtent,
    QgsProcessingParameterFile,
    QgsProcessingParameterMultipleLayers,
    QgsProcessingParameterRasterDestination,
    QgsProcessingParameterRasterLayer,
)

from ...core.formats.driver import Layer, load_driver
from ...core.formats.voxels.base import VoxelSettings
from ...core.methods import Method
from ...core.pipeline.dataset import NameSettings
from ...core.volumes.opening import VolumeFiles
from ...core.volumes.selection import Bounds, SelectionSettings
from ...core.volumes.source import VOLUME_INPUTS, VOLUME_OUTPUTS, VolumeDataset
from ..inputs import plain_extent, plain_layer, wkt
from ..job_tool import JobTool
from ..loading import destinations
from ..tool import Parameters

_NATIVE = "All files (*.*)"


class VolumeTool(JobTool):
    section = "3D grids"

    def add_input(self, help: str = "") -> None:
        label, formats = VOLUME_INPUTS["input"]
        kind = Qgis.ProcessingSourceType.File
        self.add(
            QgsProcessingParameterMultipleLayers("INPUT", label, kind), f"{help} {formats}".strip()
        )
        self._add_optional("mesh", QgsProcessingParameterFile)
        self._add_optional("crs", QgsProcessingParameterCrs)

    def add_reading(self) -> None:
        self._add_optional("dem", QgsProcessingParameterRasterLayer)
        self.add_settings(SelectionSettings)
        self._add_optional("sensitivity", QgsProcessingParameterFile, advanced=True)
        self._add_optional("extent", QgsProcessingParameterExtent, advanced=True)
        self.add_settings(VoxelSettings)
        self.add_settings(NameSettings)

    def add_results(self, method: type[Method] | None) -> None:
        self.add(
            QgsProcessingParameterRasterDestination("OUTPUT", self.output_label, optional=True),
            VOLUME_OUTPUTS["output"][1],
        )
        for name in VolumeDataset.output_names(method)[1:]:
            kinds = "VTK files (*.vtk)" if name == "vtk" else _NATIVE
            self.add_file(name.upper(), *VOLUME_OUTPUTS[name], kinds)

    def copy_inputs(self, parameters: Parameters, context: QgsProcessingContext) -> None:
        given = parameters.get("INPUT")
        # A script may give slices as layers.
        if isinstance(given, list) and given and all(isinstance(g, QgsMapLayer) for g in given):
            models = [plain_layer(layer) for layer in given]
        else:
            paths = self.parameterAsFileList(parameters, "INPUT", context)
            models = [Layer(path) for path in paths if path]  # an empty list comes as [""]
        mesh, sensitivity = (
            self.parameterAsFile(parameters, name, context) for name in ("MESH", "SENSITIVITY")
        )
        crs = wkt(self.parameterAsCrs(parameters, "CRS", context))
        dem = self.parameterAsRasterLayer(parameters, "DEM", context)
        self._files = VolumeFiles(models, [Path(mesh)] if mesh else [], crs)
        self._bounds = Bounds(
            None if dem is None else plain_layer(dem),
            Path(sensitivity) if sensitivity else None,
            *plain_extent(self, parameters, context),
        )

    def job(self, parameters: Parameters, context: QgsProcessingContext) -> VolumeDataset:
        raster, *files = (name.upper() for name in VOLUME_OUTPUTS)
        paths = destinations(
            self, [raster] * bool(self.parameterDefinition(raster)), parameters, context
        )
        temporary = set()
        for name in filter(self.parameterDefinition, files):
            paths[name] = self.parameterAsFileOutput(parameters, name, context)
            if paths[name].endswith(".file") and self._files.models:  # a temporary output
                temporary.add(name.lower())
                suffix = Path(str(self._files.models[0].source)).suffix
                paths[name] = paths[name].removesuffix(".file") + suffix
        self.paths = {name.lower(): Path(path) for name, path in paths.items() if path}
        return VolumeDataset(
            self._files,
            load_driver("gdal"),
            self.settings(VoxelSettings, parameters, context),
            self.settings(SelectionSettings, parameters, context),
            self._bounds,
            self.settings(NameSettings, parameters, context),
            temporary=frozenset(temporary),
        )

    def _add_optional(self, name: str, kind: type, advanced: bool = False) -> None:
        label, help = VOLUME_INPUTS[name]
        self.add(kind(name.upper(), label, optional=True), help, advanced)
