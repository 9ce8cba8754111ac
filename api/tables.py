"""The verbs for tables of samples."""

from __future__ import annotations

from typing import Any

from ..core.methods import Gmm, IWKMeans, KMeans, Som
from ..core.model.model import Model
from ..core.model.storage import read_model
from ..core.names import given_names
from ..core.pipeline.dataset import Result
from ..core.tables.records import read_records
from ..core.tables.source import RowSettings, TableDataset
from ..core.validity.choose_k import Choice
from .options import File, Options
from .verbs import Verbs, saved


def kmeanstable(table: Any, **options: Any) -> Result:
    """Sphered K-means on the rows of a table: a CSV file, a dict of columns or a DataFrame.

    `options` are `fields`, and the settings and outputs of `lithocluster kmeanstable --help`. The
    result holds an array for each row's `classes` (0 for none), `silhouette`, `distance` and the
    count of values `used`.

    >>> kmeanstable({"Zr": [90, 95, "210", 205, None]}, clusters=2).classes.tolist()
    [1, 1, 2, 2, 0]
    """
    return _VERBS.fit(KMeans, table, options)


def iwkmeanstable(table: Any, **options: Any) -> Result:
    """IW k-means++, called like `kmeanstable`."""
    return _VERBS.fit(IWKMeans, table, options)


def somtable(table: Any, **options: Any) -> Result:
    """A self-organising map, called like `kmeanstable`."""
    return _VERBS.fit(Som, table, options)


def gmmtable(table: Any, **options: Any) -> Result:
    """A Gaussian mixture, called like `kmeanstable`."""
    return _VERBS.fit(Gmm, table, options)


def choosektable(table: Any, **options: Any) -> Choice:
    """Recommend a number of classes for a table."""
    return _VERBS.choose(table, options)


def applytable(table: Any, model: Model | File, **options: Any) -> Result:
    """Classify a table with a model, or the path of a saved one. Fields are found by name."""
    if not options.get("fields"):
        given = saved(model)
        options["fields"] = (given if isinstance(given, Model) else read_model(given)).layers
    return _VERBS.apply(table, model, options)


def table_job(table: Any, options: Options) -> TableDataset:
    fields = options.pop("fields", None) or ()
    options["feedback"] = feedback = options.feedback()
    return TableDataset(
        read_records(table, feedback),
        given_names(fields) if isinstance(fields, str) else list(fields),
        options.take(RowSettings),
    )


_VERBS = Verbs(table_job)
