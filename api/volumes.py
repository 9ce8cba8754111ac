"""The verbs that cluster 3D grids."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..core.errors import InputError, SettingError
from ..core.formats.driver import Layer
from ..core.formats.held import HELD_NAME
from ..core.formats.voxels.base import VoxelSettings
from ..core.methods import Classify, Gmm, IWKMeans, KMeans, Method, Som
from ..core.model.model import Model
from ..core.pipeline.dataset import NameSettings
from ..core.pipeline.run import Run
from ..core.validity.choose_k import Choice
from ..core.volumes.holes import HOLE_FIELDS, HOLE_INPUTS, LoggedPoints
from ..core.volumes.opening import VolumeFiles
from ..core.volumes.selection import Bounds, SelectionSettings
from ..core.volumes.source import VOLUME_INPUTS, VolumeDataset
from .common import (
    DRIVER,
    Argument,
    Array,
    File,
    Keywords,
    crs_argument,
    is_file,
    read_crs,
    read_driver,
    read_extent,
    read_layer,
    read_path,
    read_spacing,
)
from .kinds import (
    Kind,
    apply_saved,
    class_field_argument,
    extent_argument,
    field_argument,
    fit_method,
    recommend_k,
)
from .labelled import held_variables, is_labelled, named_inputs, plain_volume
from .points import read_placed_rows
from .result import Result

Volumes = File | Array | Sequence[File | Array] | Mapping[Any, File | Array]


def kmeans3d(files: Volumes | None = None, **options: Any) -> Result:
    """Cluster 3D grids, such as inverted models, by sphered K-means.

    `files` is a path, an array or an xarray `Dataset`, a list of them, or a dict of them by name.
    xarray's are read like NetCDF files. A plain array is (levels, rows, columns) from the top
    north-west corner, as are those of the result, which lie on its `mesh`.
    """
    return fit_method(KIND, KMeans, files, options)


def iwkmeans3d(files: Volumes | None = None, **options: Any) -> Result:
    """Cluster 3D grids by IW k-means++, which learns how much each property matters.

    `files` are as in `kmeans3d`. The properties' weights are in `result.model.diagnostics`.
    """
    return fit_method(KIND, IWKMeans, files, options)


def gmm3d(files: Volumes | None = None, **options: Any) -> Result:
    """Cluster 3D grids by a Gaussian mixture, whose classes may be elongated.

    `files` are as in `kmeans3d`. The result also has each cell's `probabilities` and `entropy`.
    """
    return fit_method(KIND, Gmm, files, options)


def som3d(files: Volumes | None = None, **options: Any) -> Result:
    """Cluster 3D grids by a self-organising map, with one class for each node of its lattice.

    `files` are as in `kmeans3d`. `columns` and `rows` take the place of `clusters`.
    """
    return fit_method(KIND, Som, files, options)


def classify3d(files: Volumes, training: Any, class_field: str, **options: Any) -> Result:
    """Map the units that were logged in drill holes through 3D grids.

    `files` are as in `kmeans3d`. `training` is a table as in `kmeanstable`, with fields x, y and z,
    or points in a vector file, a GeoDataFrame or GeoJSON-like features.
    """
    options.update(training=training, class_field=class_field)
    return fit_method(KIND, Classify, files, options)


def apply3d(
    files: Volumes | None = None, model: Model | File | None = None, **options: Any
) -> Result:
    """Classify 3D grids with an earlier result's `model`, or the path of a saved one.

    `files` are as in `kmeans3d`. They are matched to the model's by name, unless `by_order=True`.
    """
    return apply_saved(KIND, files, model, options)


def choosek3d(files: Volumes | None = None, **options: Any) -> Choice:
    """Recommend a number of classes for 3D grids, as `choosek` does for rasters.

    `files` are as in `kmeans3d`.
    """
    return recommend_k(KIND, files, options)


def _volume_dataset(files: Volumes, options: Keywords) -> VolumeDataset:
    mesh = read_path(options, "mesh")
    return VolumeDataset(
        VolumeFiles(_layers(files, options), [mesh] if mesh else [], read_crs(options)),
        read_driver(options),
        VoxelSettings.from_mapping(options),
        SelectionSettings.from_mapping(options),
        Bounds(read_layer(options, "dem"), read_path(options, "sensitivity"), read_extent(options)),
        NameSettings.from_mapping(options),
    )


def _layers(files: Volumes, options: Keywords) -> list[Layer]:
    inputs = list(named_inputs(files))
    shapes = [np.shape(item) for _, item in inputs if not (is_file(item) or is_labelled(item))]
    spacing = options.get("spacing")
    if shapes and (len(shapes) < len(inputs) or len(set(shapes)) > 1):
        raise InputError(
            "Plain arrays have no coordinates, so they can be used only with others of the same "
            "shape. Give them coordinates as xarray DataArrays."
        )
    if spacing is not None and not shapes:
        raise SettingError("spacing is for plain arrays. Other cells have their own size.")
    sides = read_spacing(1 if spacing is None else spacing, 3)

    def layer(name: str, item: Any) -> Layer:
        if is_file(item):
            return Layer(os.fspath(item), name)
        held = held_variables(item, name) if is_labelled(item) else plain_volume(item, name, sides)
        return Layer(HELD_NAME, variables=held)

    return [layer(name, item) for name, item in inputs]


def _add_training(
    dataset: VolumeDataset, method: type[Method], options: Keywords, run: Run
) -> VolumeDataset:
    rows = read_placed_rows(options["training"], str(options.get("training_crs") or ""), options)
    fields = {name: options.get(name) or "" for name in HOLE_FIELDS}
    logged = LoggedPoints(rows.records, rows.geometry, rows.crs, options["class_field"], **fields)
    return replace(dataset, training=logged)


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
    python_options=[
        Argument(
            "spacing",
            "For plain arrays: the width, height and thickness of a cell, or one number for all. "
            "By default 1 m.",
            annotation="float | Sequence[float] | None",
        ),
        DRIVER,
    ],
    add_training=_add_training,
    training_options=lambda method: [
        Argument("training", HOLE_INPUTS["training"][1], required=True),
        crs_argument("By default the file's own, or else the model's.", "training_crs", "CRS"),
        class_field_argument(),
        *(field_argument(name, HOLE_INPUTS[name][1]) for name in HOLE_FIELDS),
    ],
    output_required=False,
)
