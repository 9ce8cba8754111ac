"""A table as it was read, and its fields by the names that people give them."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats
from ..errors import InputError, SettingError
from ..feedback import Feedback
from ..formats.delimited_records import read_cells
from ..limits import MAX_LAYERS
from ..names import _bare, _matches, find_field, name_key
from ..redaction import file_name, is_address
from ..wording import quoted
from .values import looks_numeric, numbers, share_decimal_mark

# Identifiers, positions, and what an earlier run appended
_NOT_MEASURED = re.compile(
    r"(.*[ _])?(id|no|nr|number|code)|o?(gc_)?fid|objectid|gid|index|row|sample|hole|station|stn|"
    r"site|year|date|time|[xz]|(east|north)(ing)?|lat(itude)?|lon(g|gitude)?|elev(ation)?|rl|"
    r"(depth[ _]?)?(from|to)|depth|"
    r"(cluster|class|silhouette|confidence|entropy|distance|n_used|opacity)(_\d+)?"
)
_PROBABILITY = re.compile(r"p_\d+(_\d+)?")


@dataclass(frozen=True)
class Records:
    """Columns of equal length: numbers with NaN for empty cells, packed text, or objects, each
    of which is text, a number, a date or None. `cells.cell_texts` reads any of them. `files`
    is everything on disk that was read."""

    name: str
    columns: Mapping[str, NDArray[Any]]
    files: tuple[str, ...] = ()

    def __len__(self) -> int:
        return max(map(len, self.columns.values()), default=0)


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


def parts_of(name: str, columns: Collection[str]) -> list[str]:
    """The field, or the two whose ratio it is. A field's own name may hold a slash."""
    if not _matches(name, columns):
        for slash in re.finditer("/", name):
            parts = name[: slash.start()], name[slash.end() :]
            if name.count("/") == 1 or all(_matches(part, columns) for part in parts):
                return [find_field(part.strip(), columns) for part in parts]
    return [find_field(name, columns)]


def columns_needed(fields: Sequence[str], available: Collection[str]) -> list[str]:
    """Those that must be read for these fields and ratios. With none named, any might be."""
    needed = (column for name in fields for column in parts_of(name, available))
    return list(dict.fromkeys(needed)) or list(available)


def measured_fields(records: Records, feedback: Feedback) -> list[str]:
    """Every numeric field but identifiers and positions."""
    numeric = [name for name, column in records.columns.items() if looks_numeric(column)]
    chosen = [name for name in numeric if not _NOT_MEASURED.fullmatch(_bare(name))]
    if "entropy" in records.columns:  # without a mixture's results, p_1 may be phosphorus
        chosen = [name for name in chosen if not _PROBABILITY.fullmatch(name)]
    if "x" in map(_bare, numeric):  # without an X, Y is yttrium
        chosen = [name for name in chosen if name_key(name.strip()) not in ("y", "y (m)")]
    if not chosen:
        raise InputError(
            f'"{records.name}" has no field of measurements among {quoted(list(records.columns))}. '
            "Choose the fields, and check that the file's columns were told apart."
        )
    feedback.note(f"No fields were chosen, so these are used: {quoted(chosen)}.")
    return chosen


def field_values(records: Records, fields: Sequence[str], feedback: Feedback) -> Floats:
    """(fields, rows), NaN where a value is missing or a ratio has nothing to divide by."""
    if len(fields) > MAX_LAYERS:
        raise SettingError(f"{len(fields):,} fields were chosen. The limit is {MAX_LAYERS}.")
    read = {}
    for name in columns_needed(fields, records.columns):
        feedback.check()
        read[name] = numbers(name, records.columns[name], feedback)
    values = np.empty((len(fields), len(records)))
    for row, name in zip(values, fields, strict=True):
        first, *under = (read[part] for part in parts_of(name, records.columns))
        with np.errstate(all="ignore"):
            row[:] = first / under[0] if under else first
        row[np.isinf(row)] = np.nan
    return values


def free_names(wanted: Iterable[str], taken: Iterable[str]) -> list[str]:
    """The names, with "_2", "_3"… on any that is taken. Most formats ignore case."""
    used, names = {name.casefold() for name in taken}, []
    for name in wanted:
        free, count = name, 1
        while free.casefold() in used:
            count += 1
            free = f"{name}_{count}"
        used.add(free.casefold())
        names.append(free)
    return names
