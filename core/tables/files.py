"""Sample tables from a file or from memory, and back to a file with new fields."""

from __future__ import annotations

import csv
import os
import re
import string
from collections.abc import Iterable, Mapping
from itertools import repeat
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ..feedback import Feedback
from ..formats.delimited_numbers import is_missing, is_number
from ..formats.delimited_records import read_cells
from ..table import spreadsheet_safe
from .cells import cell_texts, known_mark, share_decimal_mark
from .records import Records

_ROWS_WRITTEN = 2**12
_SIGNS = "".join(sign for sign in string.punctuation if spreadsheet_safe(sign) != sign)
# Among cells on lines of their own, one that starts like a formula and is no plain number
_RISKY = re.compile(rf"\n(?!-[0-9]+(?:\.[0-9]+)?\n)[{re.escape(_SIGNS)}]")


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
    headings, cells = read_cells(path, feedback)
    rows = len(cells[0])
    columns = {name: np.fromiter(cells.pop(0), object, rows) for name in _field_names(headings)}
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
    floating = column.dtype.kind == "f"
    column = column.astype(np.float64 if floating else object)
    if np.ma.isMaskedArray(cells):
        column[np.ma.getmaskarray(cells)] = np.nan if floating else None
    return column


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


def write_records(path: Path, records: Records, added: Mapping[str, NDArray[Any]]) -> None:
    """Every row and field, then the `added` ones, which are empty where masked or NaN.

    A table that came with decimal commas keeps them, between semicolons, as its owner's
    spreadsheet expects. `path` is a draft from `deliver`.
    """
    comma = any(known_mark(column) == "," for column in records.columns.values())
    names = [*records.columns, *free_names(added, records.columns)]
    # With a byte-order mark, without which Excel misreads accents.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        delimiter = "\t" if path.suffix.lower() in (".tsv", ".tab") else ";" if comma else ","
        writer = csv.writer(file, delimiter=delimiter)
        writer.writerow(map(spreadsheet_safe, names))
        for start in range(0, len(records), _ROWS_WRITTEN):
            rows = slice(start, start + _ROWS_WRITTEN)
            columns = [_written(column[rows], False) for column in records.columns.values()]
            columns += [_results(column[rows], comma) for column in added.values()]
            if any(map(_needs_quotes, columns, repeat(delimiter))) or len(columns) == 1:
                writer.writerows(zip(*columns, strict=True))
            else:
                file.write("\r\n".join(map(delimiter.join, zip(*columns, strict=True))) + "\r\n")


def _needs_quotes(cells: list[str], delimiter: str) -> bool:
    text = "".join(cells)
    return any(mark in text for mark in (delimiter, '"', "\r", "\n"))


def _results(column: NDArray[Any], comma: bool) -> list[str]:
    """Numbers are given to the seven digits that results are computed with."""
    if column.dtype.kind in "iu":
        distinct, places = np.unique(np.ma.getdata(column), return_inverse=True)
        spelt = np.array([*map(str, distinct.tolist()), ""], object)
        return list(spelt[np.where(np.ma.getmaskarray(column), -1, places)].tolist())
    if column.dtype.kind != "f":
        return _written(column, comma)
    values = np.ma.filled(column, np.nan).astype(np.float64)
    text = ("%.7g " * len(values) % tuple(values.tolist())).replace("nan", "")
    cells = text.replace(".", "," if comma else ".").split(" ")[:-1]
    # Only at these sizes does Python spell a number otherwise than that format.
    rows = np.flatnonzero((abs(values) > 9e6) | ((abs(values) < 1e-300) & (values != 0)))
    rounded = np.array([float(f"{value:.7g}") for value in values[rows].tolist()])
    for row, cell in zip(rows.tolist(), _written(rounded, comma), strict=True):
        cells[row] = cell
    return cells


def _written(column: NDArray[Any], comma: bool) -> list[str]:
    texts = cell_texts(column)
    if column.dtype.kind in "iu":
        return texts
    if column.dtype.kind == "f":
        return [text.removesuffix(".0").replace(".", "," if comma else ".") for text in texts]
    lines = "\n".join(["", *texts, ""])
    if lines.count("\n") == len(texts) + 1 and not _RISKY.search(lines):
        return texts
    return [csv_cell(text) if text[:1] in _SIGNS else text for text in texts]


def csv_cell(cell: Any) -> Any:
    """A formula is marked as text. A signed number or a dash is none, and stays what it is."""
    safe = spreadsheet_safe(cell)
    return cell if safe is cell or is_number(cell.strip()) or is_missing(cell.strip()) else safe
