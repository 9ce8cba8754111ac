"""The verbs that cluster 3D grids."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

from ..core.formats.driver import Layer
from ..core.formats.voxels.base import VoxelSettings
from ..core.methods import Gmm, IWKMeans, KMeans, Som
from ..core.model.model import Model
from ..core.pipeline.dataset import NameSettings, Result
from ..core.validity.choose_k import Choice
from ..core.volumes.opening import VolumeFiles
from ..core.volumes.selection import Bounds, SelectionSettings
from ..core.volumes.source import VOLUME_INPUTS, VolumeDataset
from .common import (
    DRIVER,
    Argument,
    File,
    Files,
    Keywords,
    crs_argument,
    file_list,
    read_crs,
    read_driver,
    read_extent,
    read_layer,
    read_path,
)
from .kinds import Kind, apply_saved, extent_argument, fit_method, recommend_k

Volumes = Files | Mapping[str, File]


def kmeans3d(files: Volumes, **options: Any) -> Result:
    """Cluster 3D grids, such as inverted models, by sphered K-means.

    `files` is a path, a list of them, or a dict of them by name. Without `output`, the result holds
    arrays of (levels, rows, columns), which start at the top north-west corner of its `mesh`.
    """
    return fit_method(KIND, KMeans, files, options)


def iwkmeans3d(files: Volumes, **options: Any) -> Result:
    """Cluster 3D grids by IW k-means++, which learns how much each property matters.

    `files` are as in `kmeans3d`. The properties' weights are in `result.model.diagnostics`.
    """
    return fit_method(KIND, IWKMeans, files, options)


def gmm3d(files: Volumes, **options: Any) -> Result:
    """Cluster 3D grids by a Gaussian mixture, whose classes may be elongated.

    `files` are as in `kmeans3d`. The result also has each cell's `probabilities` and `entropy`.
    """
    return fit_method(KIND, Gmm, files, options)


def som3d(files: Volumes, **options: Any) -> Result:
    """Cluster 3D grids by a self-organising map, with one class for each node of its lattice.

    `files` are as in `kmeans3d`. `columns` and `rows` take the place of `clusters`.
    """
    return fit_method(KIND, Som, files, options)


def apply3d(files: Volumes, model: Model | File, **options: Any) -> Result:
    """Classify 3D grids with an earlier result's `model`, or the path of a saved one.

    `files` are as in `kmeans3d`. They are matched to the model's by name, unless `by_order=True`.
    """
    return apply_saved(KIND, files, model, options)


def choosek3d(files: Volumes, **options: Any) -> Choice:
    """Recommend a number of classes for 3D grids, as `choosek` does for rasters.

    `files` are as in `kmeans3d`.
    """
    return recommend_k(KIND, files, options)


def _volume_dataset(files: Volumes, options: Keywords) -> VolumeDataset:
    if isinstance(files, Mapping):
        layers = [Layer(os.fspath(path), str(name)) for name, path in files.items()]
    else:
        layers = [Layer(path) for path in file_list(files)]
    mesh = read_path(options, "mesh")
    return VolumeDataset(
        VolumeFiles(layers, [mesh] if mesh else [], read_crs(options)),
        read_driver(options),
        VoxelSettings.from_mapping(options),
        SelectionSettings.from_mapping(options),
        Bounds(read_layer(options, "dem"), read_path(options, "sensitivity"), read_extent(options)),
        NameSettings.from_mapping(options),
    )


KIND: Kind = Kind(
    suffix="3d",
    title_suffix=", for 3D grids",
    dataset=VolumeDataset,
    axes=3,
    read=_volume_dataset,
    data=Argument("files", VOLUME_INPUTS["input"][1], nargs="+"),
    options=[
        Argument("mesh", VOLUME_INPUTS["mesh"][1]),
        Argument("dem", VOLUME_INPUTS["dem"][1]),
        Argument("sensitivity", VOLUME_INPUTS["sensitivity"][1]),
        crs_argument(VOLUME_INPUTS["crs"][1]),
        extent_argument(VOLUME_INPUTS["extent"][1]),
        VoxelSettings,
        SelectionSettings,
        NameSettings,
    ],
    python_options=[DRIVER],
    output_required=False,
)
