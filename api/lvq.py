"""The verbs that learn their classes from labelled samples."""

from __future__ import annotations

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..core.features.recipe import TransformSettings
from ..core.methods.lvq import Lvq
from ..core.pipeline.clustering import cluster
from ..core.pipeline.dataset import Result
from ..core.rasters.training import labelled_shapes, read_shapes
from ..core.tables.records import read_records
from ..core.tables.source import TrainingTable
from .options import Options
from .rasters import Inputs, raster_job
from .tables import table_job


def lvq(layers: Inputs, training: Any, class_field: str, **options: Any) -> Result:
    """Map the classes of labelled points or polygons, with the layers and options of `kmeans`.

    `training` is a GeoJSON file, a GeoDataFrame, or GeoJSON-like features. `training_crs` overrides
    its CRS; with none, a file is in longitude and latitude, and anything else in the result's CRS.
    The cross-validation is in `result.model.diagnostics["validation"]`.
    """
    given = Options(options)
    method, preparation = given.take(Lvq), given.take(TransformSettings)
    crs = given.pop("training_crs", None) or ""
    dataset = raster_job(layers, given)
    with given.run(dataset.output_names(Lvq), "model") as run:
        if isinstance(training, str | os.PathLike):
            run.staging.protect([os.fspath(training)])
            shapes = read_shapes(Path(training), class_field, crs)
        else:
            shapes = labelled_shapes(training, class_field, crs)
        return cluster(replace(dataset, training=shapes), method, preparation, run)


def lvqtable(table: Any, training: Any = None, *, class_field: str, **options: Any) -> Result:
    """Classify the rows of a table, with the options of `kmeanstable`.

    `training` is a table with the same fields and a `class_field`. Without it, the rows of `table`
    that have a class teach the rest.
    """
    given = Options(options)
    method, preparation = given.take(Lvq), given.take(TransformSettings)
    dataset, feedback = table_job(table, given), given["feedback"]
    with given.run(dataset.output_names(Lvq), "model") as run:
        records = dataset.records if training is None else read_records(training, feedback)
        dataset = replace(dataset, training=TrainingTable(records, class_field))
        return cluster(dataset, method, preparation, run)
