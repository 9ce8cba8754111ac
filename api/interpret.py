"""The verbs that interpret layers and results."""

from __future__ import annotations

from typing import Any

from ..core.features.recipe import TransformSettings
from ..core.interpret.similarity import (
    SIMILARITY_OUTPUTS,
    SimilarityResult,
    SimilaritySettings,
    map_similarity,
    targets_in,
)
from .common import file_arguments, new_run, read_outputs
from .rasters import KIND, Rasters, raster_dataset
from .signatures import verb


@verb(
    SimilaritySettings, TransformSettings, *KIND.read_options, *file_arguments(SIMILARITY_OUTPUTS)
)
def similar(layers: Rasters, targets: Any, **options: Any) -> SimilarityResult:
    """Rank every cell of the rasters by how like the cells at some targets it is.

    `layers` are as in `kmeans`. `targets` are GeoJSON-like shapes, or (easting, northing) pairs.
    Without `output`, the result holds `similarity` and `distance` as (rows, columns) arrays.
    """
    settings, transforms = (
        SimilaritySettings.from_mapping(options),
        TransformSettings.from_mapping(options),
    )
    dataset = raster_dataset(layers, options)
    with new_run(options, read_outputs(options, SIMILARITY_OUTPUTS)) as run:
        return map_similarity(dataset, targets_in(targets), settings, transforms, run)
