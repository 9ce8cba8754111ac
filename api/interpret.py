"""The verbs that interpret layers and results."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from ..core.errors import SettingError
from ..core.features.recipe import TransformSettings
from ..core.interpret.similarity import (
    SIMILARITY_OUTPUTS,
    SimilarityResult,
    SimilaritySettings,
    map_similarity,
    targets_in,
)
from .common import file_arguments, new_run, read_outputs, read_shapes
from .kinds import read_dataset
from .rasters import KIND, Rasters, like_input
from .signatures import verb
from .stored import WITH_LAYERS, read_result


@verb(
    WITH_LAYERS,
    SimilaritySettings,
    TransformSettings,
    *KIND.read_options,
    *file_arguments(SIMILARITY_OUTPUTS),
)
def similar(layers: Rasters | None = None, targets: Any = None, **options: Any) -> SimilarityResult:
    """Rank every cell of the rasters by how like the cells at some targets it is.

    `layers` are as in `kmeans`. `targets` are points or polygons: a vector file, a GeoDataFrame,
    GeoJSON-like shapes, or (easting, northing) pairs in the result's CRS.
    Without `output`, the result holds `similarity` and `distance` as (rows, columns) arrays, or
    from xarray as `DataArray`s.
    """
    settings, transforms = (
        SimilaritySettings.from_mapping(options),
        TransformSettings.from_mapping(options),
    )
    if targets is None:
        raise SettingError("Give the points or polygons to look for (targets).")
    stored = read_result(options)
    transforms = stored.transforms(transforms) if stored else transforms
    dataset, vector = read_dataset(KIND, layers, stored, options), read_shapes(targets, options)
    shapes = targets_in(vector.shapes, vector.crs)
    with new_run(options, read_outputs(options, SIMILARITY_OUTPUTS)) as run:
        run.staging.protect([*vector.files, *([str(stored.path)] if stored else [])])
        result = map_similarity(dataset, shapes, settings, transforms, run)
    if result.grid is None:
        return result
    maps = {"similarity": result.similarity, "distance": result.distance}
    return replace(result, **like_input(maps, result.grid, dataset))
