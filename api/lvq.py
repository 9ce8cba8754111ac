"""The verbs that learn their classes from labelled samples."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from ..core.features.recipe import TransformSettings
from ..core.formats.staging import together
from ..core.methods.lvq import Lvq
from ..core.pipeline.dataset import Result, outputs_of
from ..core.pipeline.teaching import classify_rasters, classify_table
from ..core.rasters.source import RASTER_OUTPUTS
from ..core.rasters.training import labelled_shapes, read_shapes
from ..core.tables.records import read_records
from ..core.tables.source import TABLE_OUTPUTS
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
    job = given.complete(raster_job(layers, given), outputs_of(RASTER_OUTPUTS, Lvq), "model")
    if not isinstance(training, str | os.PathLike):
        known = labelled_shapes(training, class_field, crs)
        return classify_rasters(job, known, method, preparation)
    known = read_shapes(Path(training), class_field, crs)
    with together([os.fspath(training)]):
        return classify_rasters(job, known, method, preparation)


def lvqtable(table: Any, training: Any = None, *, class_field: str, **options: Any) -> Result:
    """Classify the rows of a table, with the options of `kmeanstable`.

    `training` is a table with the same fields and a `class_field`. Without it, the rows of `table`
    that have a class teach the rest.
    """
    given = Options(options)
    method, preparation = given.take(Lvq), given.take(TransformSettings)
    job = given.complete(table_job(table, given), TABLE_OUTPUTS, "model")
    labelled = job.records if training is None else read_records(training, job.feedback)
    return classify_table(job, labelled, class_field, method, preparation)
