"""Results as pandas tables."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ..core.errors import import_table_package
from ..core.tables.records import Records, free_names

if TYPE_CHECKING:
    import pandas


def records_frame(records: Records, measured: Collection[str]) -> pandas.DataFrame:
    """Return a table's own columns. Those of a file are text, which keeps codes such as "007",
    unless they are among the `measured` and hold only plain numbers."""
    pandas = import_table_package("pandas")
    frame = pandas.DataFrame(dict(records.columns)).infer_objects()
    for name in set(measured) & set(records.columns) if records.is_text else ():
        with suppress(ValueError):
            frame[name] = pandas.to_numeric(frame[name])
    return frame


def with_columns(frame: pandas.DataFrame, added: Mapping[str, NDArray[Any]]) -> pandas.DataFrame:
    """Return a copy of a table with further columns, under names that it does not have yet."""
    names = free_names(added, map(str, frame.columns))
    return frame.assign(**dict(zip(names, map(_column, added.values()), strict=True)))


def _column(values: NDArray[Any]) -> Any:
    """Masked values become pandas's own missing ones, so that whole numbers stay whole."""
    if not np.ma.isMaskedArray(values):
        return values
    missing, data = np.ma.getmaskarray(values), np.ma.getdata(values)
    if data.dtype.kind in "iu":
        return import_table_package("pandas").arrays.IntegerArray(data, missing, copy=True)
    return np.where(missing, np.array(None), data)
