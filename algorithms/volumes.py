"""3D grids as a kind of data."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import ClassVar

from qgis.core import (
    Qgis,
    QgsProcessingParameterCrs,
    QgsProcessingParameterExtent,
    QgsProcessingParameterFile,
    QgsProcessingParameterMultipleLayers,
    QgsProcessingParameterRasterDestination,
    QgsProcessingParameterRasterLayer,
)

from ..core.formats.driver import load_driver
from ..core.formats.voxels.base import VoxelSettings
from ..core.formats.voxels.geoh5 import is_geoh5
from ..core.interpret.stored import StoredResult
from ..core.methods import Method
from ..core.model.model import Model
from ..core.pipeline.dataset import Dataset, NameSettings
from ..core.pipeline.run import Run
from ..core.volumes.opening import VolumeFiles
from ..core.volumes.selection import Bounds, SelectionSettings
from ..core.volumes.source import VOLUME_INPUTS, VOLUME_OUTPUTS, VolumeDataset
from . import packages
from .clustering import Data, clustering_tools
from .dialog import Dialog
from .inputs import Arguments, read_files
from .outcrops import add_logs, read_logs
from .outputs import Results
from .rasters import RasterData

_IN_3D = (
    "Give inversion results such as density and resistivity, in any of the usual formats and on "
    "any meshes. Air and padding cells are left out, and the rest count by their volume.",
    "To step through the levels, turn on View ▸ Data Filtering ▸ Elevation Controller. The classes "
    "can also go back to the inversion software in its own format, or on to ParaView.",
)
# QGIS gives this ending to a temporary output that may be of any format.
_ANY_FORMAT = ".file"
_FILE_KINDS = {"vtk": "VTK files (*.vtk)", "blocks": "CSV files (*.csv)"}


class VolumeData(Data[VolumeDataset]):
    """Inversion models on any meshes, which give a raster of levels and files in their format."""

    section = "3D grids"
    id_suffix, title_suffix, map_suffix = "3d", " (3D)", " in 3D"
    axes = 3
    trainable = True
    advice = _IN_3D
    about: ClassVar[Mapping[str, tuple[str, ...]]] = {
        "kmeans": (RasterData.about["kmeans"][0], *_IN_3D),
        "iwkmeans": (*RasterData.about["iwkmeans"][:2], *_IN_3D),
        "gmm": (*RasterData.about["gmm"][:2], *_IN_3D),
        "som": (*RasterData.about["som"][:2], *_IN_3D),
        "classify": (
            "Maps the units that were logged in drill holes through a 3D model.",
            "Near the holes the result follows them, and farther off it trusts the properties. "
            "Accuracy is measured on whole holes that were held out of training.",
            *_IN_3D,
        ),
    }

    def add_input(self, dialog: Dialog, help: str = "") -> None:
        label, formats = VOLUME_INPUTS["input"]
        kind = Qgis.ProcessingSourceType.File
        dialog.add(
            QgsProcessingParameterMultipleLayers("INPUT", label, kind), f"{help} {formats}".strip()
        )
        _add_optional(dialog, "mesh", QgsProcessingParameterFile)
        _add_optional(dialog, "crs", QgsProcessingParameterCrs)

    def add_training(self, dialog: Dialog, method: type[Method]) -> None:
        add_logs(dialog)

    def add_reading(self, dialog: Dialog) -> None:
        _add_optional(dialog, "dem", QgsProcessingParameterRasterLayer)
        dialog.add_settings(SelectionSettings)
        _add_optional(dialog, "sensitivity", QgsProcessingParameterFile, advanced=True)
        _add_optional(dialog, "extent", QgsProcessingParameterExtent, advanced=True)
        dialog.add_settings(VoxelSettings)
        dialog.add_settings(NameSettings)

    def add_results(self, dialog: Dialog, method: type[Method] | None, label: str) -> None:
        dialog.add(
            QgsProcessingParameterRasterDestination("OUTPUT", label, optional=True),
            VOLUME_OUTPUTS["output"][1],
        )
        for name in VolumeDataset.output_names(method)[1:]:
            kinds = _FILE_KINDS.get(name, "All files (*.*)")
            dialog.add_file(name.upper(), *VOLUME_OUTPUTS[name], kinds)

    def read(self, arguments: Arguments) -> VolumeDataset:
        models = read_files(arguments, "INPUT")
        mesh = arguments.optional_path("MESH")
        files = VolumeFiles(models, [mesh] if mesh else [], arguments.crs("CRS"))
        bounds = Bounds(
            arguments.optional_raster("DEM"),
            arguments.optional_path("SENSITIVITY"),
            *arguments.extent("EXTENT"),
        )
        temporary = frozenset(
            name
            for name in VOLUME_OUTPUTS
            if arguments.destination(name.upper()).endswith(_ANY_FORMAT)
        )
        dataset = VolumeDataset(
            files,
            load_driver("gdal"),
            arguments.settings(VoxelSettings),
            arguments.settings(SelectionSettings),
            bounds,
            arguments.settings(NameSettings),
            temporary=temporary,
        )
        return _with_packages(dataset)

    def read_like(self, arguments: Arguments, stored: StoredResult | None) -> VolumeDataset:
        return _with_packages(super().read_like(arguments, stored))

    def read_training(self, arguments: Arguments, method: type[Method]) -> VolumeDataset:
        return replace(self.read(arguments), training=read_logs(arguments))

    def name_outputs(self, inputs: VolumeDataset, results: Results) -> None:
        """Give temporary files the ending of the first model, whose format they have."""
        for name in map(str.upper, inputs.temporary if inputs.files.models else ()):
            ending = Path(str(inputs.files.models[0].source)).suffix
            results.paths[name] = results.paths[name].removesuffix(_ANY_FORMAT) + ending

    def dataset(
        self, inputs: VolumeDataset, run: Run, model: Model | Path | None = None
    ) -> Dataset:
        return inputs


def _with_packages(dataset: VolumeDataset) -> VolumeDataset:
    """Return the dataset, once any package that its files need has been offered."""
    sources = [dataset.bounds.sensitivity, *(model.source for model in dataset.files.models)]
    if any(map(is_geoh5, sources)):
        packages.require(["h5py"])
    return dataset


def _add_optional(dialog: Dialog, name: str, kind: type, advanced: bool = False) -> None:
    label, help = VOLUME_INPUTS[name]
    dialog.add(kind(name.upper(), label, optional=True), help, advanced)


TOOLS = clustering_tools(VolumeData())
