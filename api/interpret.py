"""The verbs that work on from a result: they revise a model, find like cells, or cut a 3D result.

Each imports its own part of core, so that the verbs for rasters load none of the 3D code.
"""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ..core.features.recipe import TransformSettings
from ..core.formats.driver import Layer
from ..core.model.classes import Legend
from ..core.model.model import Model
from ..core.pipeline.clustering import MatchSettings
from ..core.pipeline.dataset import Result
from ..core.settings import Settings
from .common import (
    File,
    Keywords,
    check_options,
    new_run,
    read_crs,
    read_driver,
    read_layer,
    read_outputs,
)
from .kinds import model_or_path

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from ..core.interpret.sections import VerticalSection
    from ..core.interpret.similarity import SimilarityResult
    from .rasters import Rasters


def group(layers: Rasters, model: Model | File, **options: Any) -> Result:
    """Merge a model's classes or nodes into groups, and map the groups over the rasters.

    `layers` and `model` are as in `apply`. List the groups, as in `groups="1-4, 13-16: fluid"`, or
    give their number as `clusters`. `output_model` is where to save the new model.
    """
    from ..core.interpret.group import GroupSettings, group_classes

    return _revise_model(group_classes, GroupSettings, layers, model, options)


def subdivide(layers: Rasters, model: Model | File, **options: Any) -> Result:
    """Split the class `class_number` of a model into `clusters` classes, and map the result.

    `layers` and `model` are as in `apply`. The other classes stay as they are. `output_model` is
    where to save the new model.
    """
    from ..core.interpret.subdivide import SubdivideSettings, subdivide_class

    return _revise_model(subdivide_class, SubdivideSettings, layers, model, options)


def similar(layers: Rasters, targets: Any, **options: Any) -> SimilarityResult:
    """Rank every cell of the rasters by how like the cells at some targets it is.

    `layers` are as in `kmeans`. `targets` are GeoJSON-like shapes, or (easting, northing) pairs.
    Without `output`, the result holds `similarity` and `distance` as (rows, columns) arrays.
    """
    from ..core.interpret.similarity import (
        SIMILARITY_OUTPUTS,
        SimilaritySettings,
        map_similarity,
        targets_in,
    )
    from .rasters import KIND, raster_dataset, refuse_scheduler

    refuse_scheduler("similar", options)
    check_options(
        options, SimilaritySettings, TransformSettings, *KIND.keywords, *SIMILARITY_OUTPUTS
    )
    settings, transforms = (
        SimilaritySettings.from_mapping(options),
        TransformSettings.from_mapping(options),
    )
    dataset = raster_dataset(layers, options)
    with new_run(options, read_outputs(options, SIMILARITY_OUTPUTS)) as run:
        return map_similarity(dataset, targets_in(targets), settings, transforms, run)


def slice3d(levels: File, output: File, **options: Any) -> Legend:
    """Write a map of a 3D result at one depth or elevation, and return the map's legend.

    `levels` is the `output` of a 3D clustering. The option `at` is a depth or, with
    `measure="elevation"`, an elevation. `dem` is a raster of the ground's elevation.
    """
    from ..core.interpret.slices import SliceSettings, slice_model

    check_options(options, SliceSettings, "dem", "driver")
    settings = SliceSettings.from_mapping(options)
    dem, driver = read_layer(options, "dem"), read_driver(options)
    with new_run(options, read_outputs({"output": output}, ["output"])) as run:
        return slice_model(Layer(os.fspath(levels)), settings, dem, driver, run)


def section3d(levels: File, line: ArrayLike, output: File, **options: Any) -> VerticalSection:
    """Write a vertical section through a 3D result, and return its legend, length and axes.

    `levels` is the `output` of a 3D clustering. `line` is two or more (easting, northing) pairs,
    in the option `crs` or else in the model's CRS.
    """
    from ..core.interpret.sections import SectionSettings, section_model

    check_options(options, SectionSettings, "crs", "dem", "driver")
    settings, crs = SectionSettings.from_mapping(options), read_crs(options)
    dem, driver = read_layer(options, "dem"), read_driver(options)
    with new_run(options, read_outputs({"output": output}, ["output"])) as run:
        return section_model(Layer(os.fspath(levels)), line, crs, settings, dem, driver, run)


def body3d(levels: File, **options: Any) -> float:
    """Return the volume in km³ of some classes of a 3D result, such as `classes="3, 5"`.

    `levels` is the `output` of a 3D clustering. The options `top`, `base` and `thickness` are
    rasters to write.
    """
    from ..core.interpret.slices import BODY_OUTPUTS, BodySettings, map_body

    check_options(options, BodySettings, "dem", "driver", *BODY_OUTPUTS)
    settings = BodySettings.from_mapping(options)
    dem, driver = read_layer(options, "dem"), read_driver(options)
    with new_run(options, read_outputs(options, BODY_OUTPUTS)) as run:
        return map_body(Layer(os.fspath(levels)), settings, dem, driver, run)


def _revise_model(
    revise: Callable[..., Result],
    settings_class: type[Settings],
    layers: Rasters,
    model: Model | File,
    options: Keywords,
) -> Result:
    from .rasters import KIND

    outputs = KIND.dataset.output_names(None)
    files = (*outputs, "output_model", "summary", "report")
    check_options(options, settings_class, MatchSettings, *KIND.keywords, *files)
    settings, matching = settings_class.from_mapping(options), MatchSettings.from_mapping(options)
    dataset = KIND.read(layers, options)
    with new_run(options, read_outputs(options, outputs, model="output_model")) as run:
        return revise(dataset, model_or_path(model), matching, settings, run)
