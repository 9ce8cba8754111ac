"""The verbs for rasters."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ..core.errors import SettingError
from ..core.features.recipe import TransformSettings
from ..core.formats.driver import Layer
from ..core.formats.geojson import mask_polygons
from ..core.methods import Gmm, IWKMeans, KMeans, Som
from ..core.model.model import Model
from ..core.pipeline.clustering import MatchSettings
from ..core.pipeline.dataset import NameSettings, Result
from ..core.rasters.alignment import AlignmentSettings, Region
from ..core.rasters.export import StackSettings, prepare_stack
from ..core.rasters.source import RASTER_OUTPUTS, RasterDataset
from ..core.settings import SettingsT
from ..core.validity.choose_k import Choice
from .options import File, Options
from .verbs import Verbs, saved

if TYPE_CHECKING:
    from ..core.interpret.similarity import SimilarityResult

Input = File | NDArray[Any]
Inputs = Input | Sequence[Input] | Mapping[str, Input]


def kmeans(layers: Inputs, **options: Any) -> Result:
    """Sphered K-means.

    `layers` is a path or an array, a list of them, or a dict of them by name. `options` are the
    settings and outputs of `lithocluster kmeans --help`, and `mask`, `driver` and `feedback`.
    `scheduler` may also be a Dask `Client`. Without `output`, the result holds arrays.

    >>> result = kmeans({"K": np.array([[0.1, 0.2, 3.0, 3.1]])}, clusters=2)
    >>> result.classes.tolist(), result.legend.labels()
    ([[1, 1, 2, 2]], ['1 · low K · 50%', '2 · high K · 50%'])
    """
    return _VERBS.fit(KMeans, layers, options)


def iwkmeans(layers: Inputs, **options: Any) -> Result:
    """IW k-means++, called like `kmeans`. The weights are in `result.model.diagnostics`."""
    return _VERBS.fit(IWKMeans, layers, options)


def gmm(layers: Inputs, **options: Any) -> Result:
    """A Gaussian mixture, called like `kmeans`. It also gives `probabilities` and `entropy`."""
    return _VERBS.fit(Gmm, layers, options)


def som(layers: Inputs, **options: Any) -> Result:
    """A self-organising map, called like `kmeans`."""
    return _VERBS.fit(Som, layers, options)


def apply(layers: Inputs, model: Model | File, **options: Any) -> Result:
    """Classify layers with a model, or the path of a saved one. Layers are matched by name."""
    return _VERBS.apply(layers, model, options)


def group(layers: Inputs, model: Model | File, **options: Any) -> Result:
    """Group a model's classes or nodes, as in `groups="1-4, 13-16: fluid"`, and map the groups."""
    from ..core.interpret.group import GroupSettings, group_classes

    return _revise(group_classes, GroupSettings, layers, model, options)


def subdivide(layers: Inputs, model: Model | File, **options: Any) -> Result:
    """Split the class `class_number` of a model, and leave the others as they are."""
    from ..core.interpret.subdivide import SubdivideSettings, subdivide_class

    return _revise(subdivide_class, SubdivideSettings, layers, model, options)


def similar(layers: Inputs, targets: Any, **options: Any) -> SimilarityResult:
    """Rank cells by likeness to GeoJSON-like targets, or (easting, northing) pairs."""
    from ..core.interpret.similarity import (
        SIMILARITY_OUTPUTS,
        SimilaritySettings,
        map_similarity,
        targets_in,
    )

    given = Options(_local("similar", options))
    settings, preparation = given.take(SimilaritySettings), given.take(TransformSettings)
    dataset = raster_job(layers, given)
    with given.run(SIMILARITY_OUTPUTS, documents=False) as run:
        return map_similarity(dataset, targets_in(targets), settings, preparation, run)


def choosek(layers: Inputs, **options: Any) -> Choice:
    """Recommend a number of classes: the choice's `clusters`, with its `reason`."""
    return _VERBS.choose(layers, _local("choosek", options))


def prepare(layers: Inputs, output: File, **options: Any) -> tuple[str, ...]:
    """Write the aligned, transformed layers as one raster. Gives the names of its bands."""
    given = Options(_local("prepare", options), output=output)
    features, preparation = given.take(StackSettings), given.take(TransformSettings)
    dataset = raster_job(layers, given)
    with given.run(["output"], documents=False) as run:
        return prepare_stack(dataset, features, preparation, run)


def _revise(
    revise: Callable[..., Result],
    kind: type[SettingsT],
    layers: Inputs,
    model: Model | File,
    options: dict[str, Any],
) -> Result:
    given = Options(options)
    settings, matching = given.take(kind), given.take(MatchSettings)
    dataset = raster_job(layers, given)
    with given.run(RASTER_OUTPUTS, "output_model") as run:
        return revise(dataset, saved(model), matching, settings, run)


def raster_job(layers: Inputs, options: Options) -> RasterDataset:
    reference, mask = options.pop("reference", None), options.pop("mask", None)
    region = Region(
        reference=None if reference is None else _layers(reference)[0],
        extent=options.extent(),
        polygons=[] if mask is None else mask_polygons(mask),
    )
    return RasterDataset(
        _layers(layers),
        options.driver(),
        options.take(AlignmentSettings),
        region,
        options.take(NameSettings),
        options.pop("scheduler", None),
    )


def _local(verb: str, options: dict[str, Any]) -> dict[str, Any]:
    if options.get("scheduler"):
        raise SettingError(f"Only maps of classes use a scheduler. Leave it out of {verb}.")
    return options


def _layers(layers: Inputs) -> list[Layer]:
    def source(given: Input) -> str | NDArray[Any]:
        return os.fspath(given) if isinstance(given, str | os.PathLike) else np.asanyarray(given)

    if isinstance(layers, Mapping):
        return [Layer(source(given), str(name)) for name, given in layers.items()]
    if isinstance(layers, str | os.PathLike | np.ndarray):
        return [Layer(source(layers))]
    return [
        Layer(source(given), f"layer {number}" if isinstance(given, np.ndarray) else "")
        for number, given in enumerate(layers, 1)
    ]


_VERBS = Verbs(raster_job)
