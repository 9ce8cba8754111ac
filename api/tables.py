"""The verbs that cluster tables of samples."""

from __future__ import annotations

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..core.formats.vector import is_vector_file
from ..core.methods import Classify, Gmm, IWKMeans, KMeans, Lvq, Method, Som
from ..core.model.model import Model
from ..core.model.storage import read_model
from ..core.names import listed_fields
from ..core.pipeline.run import Run
from ..core.tables.groups import GROUP_FIELD
from ..core.tables.holes import HoleSettings
from ..core.tables.logs import BedSettings, WellSettings, fit_settings
from ..core.tables.records import Records, read_records
from ..core.tables.source import RowSettings, TableDataset, TrainingTable
from ..core.validity.choose_k import Choice
from .common import Argument, File, Keywords, is_file, read_feedback, read_shapes
from .kinds import (
    Kind,
    apply_saved,
    class_field_argument,
    field_argument,
    fit_method,
    model_or_path,
    recommend_k,
)
from .result import Result
from .stored import read_result


def kmeanstable(table: Any = None, **options: Any) -> Result:
    """Cluster the rows of a table by sphered K-means.

    `table` is a path, a dict of columns or a DataFrame. `fields` may be a list. The result holds an
    array for each row's `classes` (0 for none), `silhouette`, `distance` and the count of values
    `used`. Its `to_frame()` is the table with those added.

    >>> kmeanstable({"Zr": [90, 95, "210", 205, None]}, clusters=2).classes.tolist()
    [1, 1, 2, 2, 0]
    """
    return fit_method(KIND, KMeans, table, options)


def iwkmeanstable(table: Any = None, **options: Any) -> Result:
    """Cluster the rows of a table by IW k-means++, which learns how much each field matters.

    `table` is as in `kmeanstable`. The fields' weights are in `result.model.diagnostics`.
    """
    return fit_method(KIND, IWKMeans, table, options)


def gmmtable(table: Any = None, **options: Any) -> Result:
    """Cluster the rows of a table by a Gaussian mixture, whose classes may be elongated.

    `table` is as in `kmeanstable`. The result also has each row's `probabilities` and `entropy`.
    """
    return fit_method(KIND, Gmm, table, options)


def somtable(table: Any = None, **options: Any) -> Result:
    """Cluster the rows of a table by a self-organising map, with one class for each node.

    `table` is as in `kmeanstable`. `columns` and `rows` give the size of the lattice.
    """
    return fit_method(KIND, Som, table, options)


def classifytable(table: Any, training: Any = None, *, class_field: str, **options: Any) -> Result:
    """Learn classes from labelled rows, and give each row of a table their probabilities.

    `table`, `training` and `class_field` are as in `lvqtable`. The result also has each row's
    `probabilities` and `novelty`.
    """
    options.update(training=training, class_field=class_field)
    return fit_method(KIND, Classify, table, options)


def lvqtable(table: Any, training: Any = None, *, class_field: str, **options: Any) -> Result:
    """Learn classes from labelled rows, and classify the rows of a table.

    `table` is as in `kmeanstable`. `training` is a table with the same fields, and a `class_field`
    that names the class. Without it, the rows of `table` that have a class are the training data.
    """
    options.update(training=training, class_field=class_field)
    return fit_method(KIND, Lvq, table, options)


def applytable(table: Any = None, model: Model | File | None = None, **options: Any) -> Result:
    """Classify the rows of a table with an earlier result's `model`, or the path of a saved one.

    `table` is as in `kmeanstable`. Without `fields`, the model's own are found by name.
    """
    return apply_saved(KIND, table, model, with_model_fields(model, options))


def with_model_fields(model: Model | File | None, options: Keywords) -> Keywords:
    """Return the options with the `fields` of the result or the model, unless they have some."""
    if options.get("fields"):
        return options
    if stored := read_result(options):
        return {**options, "fields": stored.layers}
    if model is None:
        return options
    saved = model_or_path(model)
    return {**options, "fields": (saved if isinstance(saved, Model) else read_model(saved)).layers}


def choosektable(table: Any = None, **options: Any) -> Choice:
    """Recommend a number of classes for the rows of a `table`, as `choosek` does for rasters."""
    return recommend_k(KIND, table, options)


def _records(table: Any, options: Keywords) -> Records:
    """Read any table. Of a vector file, that is its features' fields."""
    if not (is_file(table) and is_vector_file(os.fspath(table))):
        return read_records(table, read_feedback(options))
    vector = read_shapes(table, options)
    features = (
        vector.shapes.get("features", []) if isinstance(vector.shapes, dict) else vector.shapes
    )
    rows = [feature.get("properties") or {} for feature in features]
    names = dict.fromkeys(name for row in rows for name in row)
    columns = {name: [row.get(name) for row in rows] for name in names}
    records = read_records(columns, read_feedback(options))
    return replace(records, name=Path(vector.files[0]).name, files=vector.files)


def _table_dataset(table: Any, options: Keywords) -> TableDataset:
    records = _records(table, options)
    chosen = options.get("fields")
    fields = listed_fields(() if chosen is None else chosen, records.columns)
    rows, holes = RowSettings.from_mapping(options), HoleSettings.from_mapping(options)
    beds, wells = BedSettings.from_mapping(options), WellSettings.from_mapping(options)
    return TableDataset(records, fields, rows, holes=holes, beds=beds, wells=wells)


def _add_training(
    dataset: TableDataset, method: type[Method], options: Keywords, run: Run
) -> TableDataset:
    table = options.get("training")
    records = dataset.records if table is None else _records(table, options)
    training = TrainingTable(records, options["class_field"], options.get("group_field") or "")
    return replace(dataset, training=training)


KIND: Kind = Kind(
    suffix="table",
    title_suffix=", for a table",
    dataset=TableDataset,
    read=_table_dataset,
    data=Argument("table", "A row for each sample.", "CSV"),
    options=[
        Argument(
            "fields",
            "Between spaces or commas in the command, and between commas or as a list in Python. "
            "By default, every numeric field but identifiers and positions.",
            "FIELD",
            nargs="+",
            annotation="str | Sequence[str] | None",
        ),
        RowSettings,
        HoleSettings,
    ],
    fit_options=fit_settings,
    add_training=_add_training,
    training_options=lambda method: [
        Argument("training", "Labelled rows. By default, those of the table that have a class."),
        class_field_argument(),
        field_argument("group_field", GROUP_FIELD[1]),
    ],
    axes=0,
)
