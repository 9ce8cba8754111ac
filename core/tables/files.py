"""Sample tables from a file or from memory."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ..feedback import Feedback
from ..formats.delimited_records import read_cells
from ..redaction import file_name, is_address
from .cells import share_decimal_mark
from .fields import free_names
from .records import Records


def read_records(table: Any, feedback: Feedback) -> Records:
    """From the path of a delimited file, whose cells stay text, a mapping of columns, or a
    DataFrame."""
    if isinstance(table, Records):
        return table
    if isinstance(table, (str, os.PathLike)):
        return _from_file(Path(table), feedback)
    if not hasattr(table, "items"):
        raise InputError("A table is the path of a CSV file, a mapping of columns or a DataFrame.")
    pairs = list(table.items())
    names = _field_names([str(name) for name, _ in pairs])
    columns = {name: _column(name, cells) for name, (_, cells) in zip(names, pairs, strict=True)}
    if len({len(column) for column in columns.values()}) > 1:
        lengths = ", ".join(f'"{name}" has {len(cells):,}' for name, cells in columns.items())
        raise InputError(f"The table's columns must have the same number of rows, but {lengths}.")
    return Records("table", share_decimal_mark(columns))


def _from_file(path: Path, feedback: Feedback) -> Records:
    if is_address(str(path)):
        raise InputError(f'The table "{file_name(str(path))}" is not on disk. Download it first.')
    headings, cells = read_cells(path, feedback)
    columns = dict(zip(_field_names(headings), cells, strict=True))
    return Records(path.name, share_decimal_mark(columns), (str(path),))


def _field_names(headings: list[str]) -> list[str]:
    """As QGIS names them, except that headings may differ in case alone, like Co and CO."""
    names: dict[str, None] = {}
    for place, heading in enumerate(headings, 1):
        name = heading or f"field_{place}"
        if name in names or (not heading and name in headings):
            name = free_names([name], [*headings, *names])[0]
        names[name] = None
    return list(names)


def _column(name: str, cells: Any) -> NDArray[Any]:
    column = np.asarray(cells) if hasattr(cells, "dtype") else np.array(cells, object)
    if column.ndim != 1:
        raise InputError(f'Column "{name}" must be a list with one value for each row.')
    if column.dtype.kind == "M":
        column = column.astype("datetime64[s]")
    if column.dtype.kind in "iu" and not np.ma.isMaskedArray(cells):
        return column
    floating = column.dtype.kind == "f"
    column = column.astype(np.float64 if floating else object)
    if np.ma.isMaskedArray(cells):
        column[np.ma.getmaskarray(cells)] = np.nan if floating else None
    return column
