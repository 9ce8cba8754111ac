"""A table of samples: reading it, finding its fields, and writing it with its results."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats
from ..errors import InputError, SettingError, import_table_package
from ..feedback import Feedback
from ..formats.columns import cell_texts
from ..formats.delimited import TableFile, open_table, read_texts
from ..formats.numbers import Notation
from ..formats.output_checks import delimiter_for
from ..formats.table import TextColumns, write_table
from ..formats.units import column_unit, ratio_unit
from ..limits import MAX_LAYERS
from ..names import find_field, matching_fields
from ..redaction import file_name, is_address
from ..wording import counted
from .limits import FieldLimits
from .values import holds_only_text, numbers, usual_marks

_CELLS_WRITTEN = 2**16
# One of fewer rows may be the sum of the others by chance.
_FEWEST_SUMMED = 5


@dataclass(frozen=True)
class Records:
    """Columns of equal length: numbers with NaN for empty cells, or objects, each of which is
    text, a number, a date or None. `files` is everything on disk that was read, and `marks` are
    the table's `usual_marks`. If `is_text`, every cell is known to be a `str` object.
    `categorical` names the columns that pandas holds as categories."""

    name: str
    columns: Mapping[str, NDArray[Any]]
    files: tuple[str, ...] = ()
    marks: str = ""
    is_text: bool = False
    categorical: Collection[str] = ()

    def __len__(self) -> int:
        return max(map(len, self.columns.values()), default=0)

    @property
    def units(self) -> Mapping[str, str]:
        """The unit of each field that states one. Readers put a file's units in its headings."""
        return {name: unit for name in self.columns if (unit := column_unit(name))}

    def unit_of(self, field: str) -> str:
        """Return the unit of a field or a ratio, as a user may spell it, if it has one."""
        first, *under = map(column_unit, parts_of(field, self.columns))
        return ratio_unit(first, *under) if under else first

    def numbers(self, field: str, feedback: Feedback, limits: FieldLimits | None = None) -> Floats:
        """Return the field of exactly that name as float64, with NaN where a value is missing."""
        return numbers(field, self.columns[field], feedback, self.marks, limits, self.is_text)


def read_records(table: Any, feedback: Feedback) -> Records:
    """Read a mapping of columns, a DataFrame, or the path of a file that `open_table` reads, whose
    cells stay text. A sheet is named as in QGIS: "assays.xlsx|layername=Traces"."""
    if isinstance(table, Records):
        return table
    if isinstance(table, (str, os.PathLike)):
        if is_address(str(path := Path(table))):
            name = file_name(str(path))
            raise InputError(f'The table "{name}" is not on disk. Download it first.')
        file, _, sheet = os.fspath(table).partition("|layername=")
        return read_file_records(open_table(Path(file), sheet=sheet), feedback)
    if not hasattr(table, "items") or getattr(table, "ndim", 2) == 1:
        raise InputError(
            "A table is the path of a CSV file, a mapping of columns or a DataFrame, and not "
            f"{type(table).__name__}."
        )
    pairs = list(table.items())
    names = field_names([str(name) for name, _ in pairs])
    columns = {name: _column(name, cells) for name, (_, cells) in zip(names, pairs, strict=True)}
    if len({len(column) for column in columns.values()}) > 1:
        lengths = ", ".join(f'"{name}" has {len(cells):,}' for name, cells in columns.items())
        raise InputError(f"The table's columns must have the same number of rows, but {lengths}.")
    types = (str(getattr(cells, "dtype", "")) for _, cells in pairs)
    categorical = [name for name, kind in zip(names, types, strict=True) if kind == "category"]
    return Records("table", columns, marks=usual_marks(columns.values()), categorical=categorical)


def read_file_records(table: TableFile, feedback: Feedback) -> Records:
    """Read all of a file's columns, but for those with neither a heading nor a value."""
    path, headings = table.path, table.layout.names
    if not any(headings):
        raise InputError(
            f'"{path.name}" has no headings that fit its {counted(len(headings), "column")}. '
            "Give each one "
            "name in the first row, in words and not numbers alone, and quote any with a space."
        )
    columns = {
        name: cells
        for name, heading, cells in zip(
            field_names(headings), headings, read_texts(table, feedback), strict=True
        )
        if heading or any(map(str.strip, cells))
    }
    files = tuple(map(str, (path, *table.companions)))
    return Records(path.name, columns, files, usual_marks(columns.values()), is_text=True)


def write_records(
    path: Path, records: Records, added: Mapping[str, NDArray[Any]], digits: int = 7
) -> None:
    """Write every row and field, then the `added` fields, which are empty where masked or NaN.

    A table that came with decimal commas keeps them, between semicolons, as its owner's
    spreadsheet expects. Added numbers have so many `digits`; results are computed with seven.
    """
    mark = "," if records.marks == "," else "."
    names = [*records.columns, *free_names(added, records.columns)]
    step = _CELLS_WRITTEN // len(names) + 1

    def chunks() -> Iterator[TextColumns]:
        for start in range(0, len(records), step):
            rows = slice(start, start + step)
            cells = [column[rows] for column in records.columns.values()]
            inputs = [part.tolist() if records.is_text else _input_texts(part) for part in cells]
            yield inputs + [_result_texts(column[rows], mark, digits) for column in added.values()]

    delimiter = delimiter_for(path, ";" if mark == "," else ",")
    write_table(path, names, chunks(), len(records), delimiter, Notation(mark))


def _input_texts(column: NDArray[Any]) -> list[str]:
    texts = column.tolist() if holds_only_text(column) else cell_texts(column)
    return [text.removesuffix(".0") for text in texts] if column.dtype.kind == "f" else texts


def _result_texts(column: NDArray[Any], mark: str, digits: int) -> list[str]:
    if column.dtype.kind in "iu":
        codes, distinct = import_table_package("pandas").factorize(np.ma.getdata(column))
        texts = np.array([*map(str, distinct.tolist()), ""], object)
        return list(texts[np.where(np.ma.getmaskarray(column), -1, codes)].tolist())
    if column.dtype.kind != "f":
        return cell_texts(column)
    values = np.ma.filled(column, np.nan).astype(np.float64)
    text = f"%.{digits}g " * len(values) % tuple(values.tolist())
    cells = text.replace("nan", "").replace(".", mark).split(" ")[:-1]
    for row in np.flatnonzero(abs(values) > 9e6).tolist():  # in full, and not as 1.2e+07
        cells[row] = str(float(f"{values[row]:.{digits}g}")).removesuffix(".0").replace(".", mark)
    return cells


def field_names(headings: Sequence[str]) -> list[str]:
    """Name each column as QGIS would, except that names may differ in case, like Co and CO."""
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
    """Return the field, or the two whose ratio it is. A field's own name may hold a slash."""
    if not matching_fields(name, columns):
        for slash in re.finditer("/", name):
            parts = name[: slash.start()], name[slash.end() :]
            if name.count("/") == 1 or all(matching_fields(part, columns) for part in parts):
                return [find_field(part.strip(), columns) for part in parts]
    return [find_field(name, columns)]


def columns_needed(fields: Sequence[str], available: Collection[str]) -> list[str]:
    """Return the columns that these fields and ratios need, or all if none is named."""
    needed = (column for name in fields for column in parts_of(name, available))
    return list(dict.fromkeys(needed)) or list(available)


def field_values(
    records: Records,
    fields: Sequence[str],
    feedback: Feedback,
    limits: dict[str, list[FieldLimits]] | None = None,
) -> Floats:
    """Return (fields, rows), NaN where a value is missing or a ratio has nothing to divide by.

    `limits` has what is known of each field, or of the two parts of a ratio. It is completed.
    """
    if len(fields) > MAX_LAYERS:
        raise SettingError(f"{len(fields):,} fields were chosen. The limit is {MAX_LAYERS}.")
    limits = {} if limits is None else limits
    parts = {name: parts_of(name, records.columns) for name in fields}
    known = {
        part: stored
        for name in fields
        for part, stored in zip(parts[name], limits.get(name, ()), strict=False)
    }
    # Plain fields are read straight into their rows, so that a large table is held only once.
    values = np.empty((len(fields), len(records)))
    rows = {
        parts[name][0]: row
        for name, row in zip(fields, values, strict=True)
        if len(parts[name]) == 1
    }
    read = {}
    for name in columns_needed(fields, records.columns):
        feedback.check()
        read[name] = rows[name] if name in rows else np.empty(len(records))
        read[name][:] = records.numbers(name, feedback, known.setdefault(name, FieldLimits()))
    limits.update({name: [known[part] for part in parts[name]] for name in fields})
    _clear_totals(list(read.values()), feedback)
    for row, name in zip(values, fields, strict=True):
        first, *under = (read[part] for part in parts[name])
        with np.errstate(all="ignore"):
            row[:] = first / under[0] if under else first
        row[np.isinf(row)] = np.nan
    return values


def _clear_totals(columns: list[Floats], feedback: Feedback) -> None:
    """Clear the last row if it is the sum of the others, whatever its label or its language."""
    if len(columns) < 2 or len(columns[0]) <= _FEWEST_SUMMED:
        return
    last = np.array([column[-1] for column in columns])
    sums = np.array([np.nansum(column[:-1]) for column in columns])
    matches = np.count_nonzero(np.isclose(last, sums, rtol=1e-3, atol=0) & (sums != 0))
    if matches > max(1, np.isfinite(last).sum() / 2):
        feedback.note("The last row is left unclassified, as it holds the totals of the others.")
        for column in columns:
            column[-1] = np.nan


def free_names(wanted: Iterable[str], taken: Iterable[str]) -> list[str]:
    """Return the names, with "_2", "_3"… on any that is taken. Most formats ignore case."""
    used, names = {name.casefold() for name in taken}, []
    for name in wanted:
        free, count = name, 1
        while free.casefold() in used:
            count += 1
            free = f"{name}_{count}"
        used.add(free.casefold())
        names.append(free)
    return names
