"""The verbs that cluster rasters."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np

from ..core.errors import InputError, SettingError
from ..core.features.recipe import TransformSettings
from ..core.formats.driver import Layer
from ..core.formats.geojson import mask_polygons
from ..core.formats.grids.labelled import matching_axes, read_layers
from ..core.grid import NO_TRANSFORM, Grid
from ..core.methods import Classify, Gmm, IWKMeans, KMeans, Lvq, Method, Som
from ..core.model.model import Model
from ..core.pipeline.dataset import NameSettings
from ..core.pipeline.run import Run
from ..core.rasters.alignment import REGION, AlignmentSettings, Region
from ..core.rasters.export import StackSettings, prepare_stack
from ..core.rasters.masks import MASK_RASTERS
from ..core.rasters.outcrops import outcrop_shapes
from ..core.rasters.source import RasterDataset
from ..core.rasters.training import labelled_shapes
from ..core.redaction import file_name
from ..core.validity.choose_k import Choice
from .common import (
    DRIVER,
    Argument,
    File,
    Keywords,
    Raster,
    crs_argument,
    is_file,
    is_frame,
    new_run,
    read_driver,
    read_extent,
    read_feedback,
    read_outputs,
    read_shapes,
)
from .kinds import Kind, apply_saved, class_field_argument, extent_argument, fit_method, recommend_k
from .labelled import held_variables, is_labelled, named_inputs
from .placement import Placement
from .result import Result
from .signatures import verb

Rasters = Raster | Sequence[Raster] | Mapping[Any, Raster]


def kmeans(layers: Rasters | None = None, **options: Any) -> Result:
    """Cluster rasters by sphered K-means, and return the model, the legend and the map.

    `layers` is a path, an array or an xarray `Dataset`, a list of them, or a dict of them by name.
    xarray's are aligned by their coordinates and CRS. A plain array is (rows, columns) or
    (bands, rows, columns), with NaN or a mask where data are missing.

    Without `output`, the result holds the map as arrays. `mask` may be a GeoDataFrame or
    GeoJSON-like polygons, and `scheduler` a Dask `Client`.

    >>> result = kmeans({"K": np.array([[0.1, 0.2, 3.0, 3.1]])}, clusters=2)
    >>> result.classes.tolist(), result.legend.labels()
    ([[1, 1, 2, 2]], ['1 · low K · 50%', '2 · high K · 50%'])
    """
    return fit_method(KIND, KMeans, layers, options)


def iwkmeans(layers: Rasters | None = None, **options: Any) -> Result:
    """Cluster rasters by IW k-means++, which learns how much each layer matters.

    `layers` are as in `kmeans`. The layers' weights are in `result.model.diagnostics`.
    """
    return fit_method(KIND, IWKMeans, layers, options)


def gmm(layers: Rasters | None = None, **options: Any) -> Result:
    """Cluster rasters by a Gaussian mixture, whose classes may be elongated.

    `layers` are as in `kmeans`. The result also has each cell's `probabilities` and `entropy`.
    """
    return fit_method(KIND, Gmm, layers, options)


def som(layers: Rasters | None = None, **options: Any) -> Result:
    """Cluster rasters by a self-organising map, with one class for each node of its lattice.

    `layers` are as in `kmeans`. `columns` and `rows` take the place of `clusters`.
    """
    return fit_method(KIND, Som, layers, options)


def classify(layers: Rasters, training: Any, class_field: str, **options: Any) -> Result:
    """Make a geological map from outcrops, by each cell's values, neighbourhood and position.

    `layers` are as in `kmeans`. `training` is as in `lvq`, or a list of such layers, and may mix
    points, lines and polygons. The result also has each cell's `probabilities`, `confidence` and
    `novelty`. `result.model.diagnostics` has the "validation" and each layer's "importance".
    """
    options.update(training=training, class_field=class_field)
    return fit_method(KIND, Classify, layers, options)


def lvq(layers: Rasters, training: Any, class_field: str, **options: Any) -> Result:
    """Learn classes from labelled points or polygons, and map them over the rasters.

    `layers` are as in `kmeans`. `training` is a vector file, a GeoDataFrame, GeoJSON-like
    features or a table with coordinates, whose `class_field` names the class. The option
    `training_crs` overrides their CRS.
    If they have none, a GeoJSON file is in longitude and latitude, and the rest in the result's.
    The cross-validation is in `result.model.diagnostics["validation"]`.
    """
    options.update(training=training, class_field=class_field)
    return fit_method(KIND, Lvq, layers, options)


def apply(
    layers: Rasters | None = None, model: Model | File | None = None, **options: Any
) -> Result:
    """Classify rasters with an earlier result's `model`, or the path of a saved one.

    `layers` are as in `kmeans`. They are matched to the model's by name, unless `by_order=True`.
    """
    return apply_saved(KIND, layers, model, options)


def choosek(layers: Rasters | None = None, **options: Any) -> Choice:
    """Recommend a number of classes for rasters, from `min_clusters` to `max_clusters`.

    `layers` are as in `kmeans`. The choice has the number as `clusters`, whether the clusters are
    `clear`, the `reason`, and the `candidates` that were tried.
    """
    return recommend_k(KIND, layers, options)


def raster_dataset(layers: Rasters, options: Keywords) -> RasterDataset:
    """Return the dataset that a verb's layers and options describe."""
    rasters: dict[str, Any] = {
        name: _layers(options[name], options)[0]
        for name in ("reference", *MASK_RASTERS)
        if options.get(name) is not None
    }
    for name in ("mask", "exclude"):
        if getattr(options.get(name), "dtype", None) == np.dtype(bool):
            raise SettingError(f"{name} takes polygons. Give a grid of cells as {name}_raster.")
    region = Region(extent=read_extent(options), **rasters)
    if options.get("mask") is not None:
        area = read_shapes(options["mask"], options)
        polygons = mask_polygons(area.shapes)
        region = replace(region, polygons=polygons, polygons_crs=area.crs, files=area.files)
    if options.get("exclude") is not None:
        area = read_shapes(options["exclude"], options)
        polygons, files = mask_polygons(area.shapes), (*region.files, *area.files)
        region = replace(region, exclude=polygons, exclude_crs=area.crs, files=files)
    return RasterDataset(
        _layers(layers, options),
        read_driver(options),
        AlignmentSettings.from_mapping(options),
        region,
        NameSettings.from_mapping(options),
        options.get("scheduler"),
    )


def _add_training(
    dataset: RasterDataset, method: type[Method], options: Keywords, run: Run
) -> RasterDataset:
    from .points import read_stations  # so that clustering does not load the code of tables

    def read(source: Any) -> tuple[Any, str, str]:
        vector = read_stations(source, options)
        run.staging.protect(vector.files)
        return vector.shapes, options["class_field"], str(options.get("training_crs") or vector.crs)

    given = options["training"]
    if not method.takes_outcrops:
        return replace(
            dataset,
            training=labelled_shapes(*read(given)),
            training_name=file_name(str(given)) if isinstance(given, str | PathLike) else "",
            class_field=options["class_field"],
        )
    several = isinstance(given, list | tuple) and not any(map(_is_feature, given))
    layers = [outcrop_shapes(*read(source)) for source in (given if several else [given])]
    return replace(dataset, outcrops=[shapes for layer in layers for shapes in layer])


def _is_feature(item: Any) -> bool:
    item = getattr(item, "__geo_interface__", item)
    return isinstance(item, Mapping) and "features" not in item


def _training_options(method: type[Method]) -> list[Argument]:
    training = Argument(
        "training",
        "Labelled points or polygons, in any vector file or a table of stations.",
        required=True,
    )
    if method.takes_outcrops:
        help = "Labelled points, lines and polygons, in vector files or tables of stations."
        training = replace(training, help=help, nargs="+")
    help = "Such as EPSG:32754. By default it is the file's own."
    return [training, crs_argument(help, "training_crs", "CRS"), class_field_argument()]


def _layers(rasters: Rasters, options: Keywords) -> list[Layer]:
    if is_frame(rasters):
        raise InputError("A DataFrame is a table. Use a verb for tables, such as kmeanstable.")
    layers = []
    for name, raster in named_inputs(rasters):
        if is_labelled(raster):
            held = held_variables(raster, name)
            layers += read_layers(held, read_driver(options), read_feedback(options))
        else:
            source = os.fspath(raster) if is_file(raster) else np.asanyarray(raster)
            layers.append(Layer(source, name))
    return layers


def is_placed(layer: Layer) -> bool:
    """Return whether a layer is an array that came with coordinates."""
    return layer.reader is not None and layer.reader.describe().grid.transform != NO_TRANSFORM


def like_input(arrays: dict[str, Any], grid: Grid, dataset: RasterDataset) -> dict[str, Any]:
    """Return arrays on a grid as they are or, if any layer had coordinates, as `DataArray`s."""
    if not any(map(is_placed, dataset.layers)):
        return arrays
    placement = Placement.of_grid(grid, matching_axes(grid, dataset.layers), dataset.driver)
    labelled = placement.dataset(arrays)
    return {name: labelled[name] for name in arrays}


KIND: Kind = Kind(
    suffix="",
    title_suffix="",
    dataset=RasterDataset,
    read=raster_dataset,
    data=Argument("layers", "Every band is used.", "RASTER", nargs="+"),
    options=[
        AlignmentSettings,
        NameSettings,
        Argument("reference", REGION["reference"][1], annotation="Raster | None"),
        extent_argument(REGION["extent"][1]),
        Argument("mask", f"Polygons, in any vector file. {REGION['mask'][1]}", annotation="Any"),
        Argument("exclude", f"Polygons to leave out. {REGION['exclude'][1]}", annotation="Any"),
        *(Argument(name, REGION[name][1], annotation="Raster | None") for name in MASK_RASTERS),
    ],
    classify_options=[
        Argument(
            "scheduler",
            "Classify the blocks on a Dask cluster that you trust, such as tcp://HOST:8786.",
            "ADDRESS",
            annotation="Any",
        )
    ],
    python_options=[DRIVER],
    add_training=_add_training,
    training_options=_training_options,
)


@verb(StackSettings, TransformSettings, *KIND.read_options)
def prepare(layers: Rasters, output: File, **options: Any) -> tuple[str, ...]:
    """Write the aligned, transformed layers as one raster, and return the names of its bands.

    `layers` are as in `kmeans`, and `output` is the file.
    """
    settings, transforms = (
        StackSettings.from_mapping(options),
        TransformSettings.from_mapping(options),
    )
    dataset = raster_dataset(layers, options)
    with new_run(options, read_outputs({"output": output}, ["output"])) as run:
        return prepare_stack(dataset, settings, transforms, run)
