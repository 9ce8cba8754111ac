"""A table written as CSV, with its results as new fields."""

from __future__ import annotations

import string
from collections.abc import Mapping
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..formats.delimited_layout import in_quotes
from ..formats.numbers import is_missing, is_number
from ..formats.output_checks import delimiter_for
from ..formats.packed_text import bytes_of, cell_texts, distinct_texts, is_packed, packed
from ..formats.table import spreadsheet_safe
from .forms import forms_of
from .records import Records, free_names
from .values import table_marks

_CELLS_WRITTEN = 2**17
_SIGNS = bytes(ord(sign) for sign in string.punctuation if spreadsheet_safe(sign) != sign)
# No UTF-8 has this byte, so it can hold the place of a cell that is too long to pack.
_PLACE = b"\xff"


def write_records(path: Path, records: Records, added: Mapping[str, NDArray[Any]]) -> None:
    """Every row and field, then the `added` ones, which are empty where masked or NaN.

    A table that came with decimal commas keeps them, between semicolons, as its owner's
    spreadsheet expects. `path` is a draft from `deliver`.
    """
    comma = any(table_marks(column) == "," for column in records.columns.values())
    names = [*records.columns, *free_names(added, records.columns)]
    delimiter = delimiter_for(path, ";" if comma else ",")
    heading = delimiter.join(in_quotes(spreadsheet_safe(name), delimiter) for name in names)
    step = _CELLS_WRITTEN // len(names) + 1
    with path.open("wb") as file:
        # With a byte-order mark, without which Excel misreads accents.
        file.write(f"{heading}\r\n".encode("utf-8-sig"))
        for start in range(0, len(records), step):
            rows = slice(start, start + step)
            columns = [_own(column[rows], delimiter) for column in records.columns.values()]
            columns += [_results(column[rows], comma, delimiter) for column in added.values()]
            file.write(_lines(columns, delimiter))


def _lines(columns: list[NDArray[Any]], delimiter: str) -> bytes:
    """Packed columns are laid side by side, and then lose their padding."""
    fields = [column if is_packed(column) else np.array(_PLACE) for column in columns]
    ends = [np.array(end.encode()) for end in [*delimiter * (len(columns) - 1), "\r\n"]]
    parts = list(chain.from_iterable(zip(fields, ends, strict=True)))
    lines = np.empty(len(columns[0]), [("", part.dtype.str) for part in parts])
    for name, part in zip(lines.dtype.names or (), parts, strict=True):
        lines[name] = part
    text = lines.tobytes().translate(None, b"\0")
    if long := [column.tolist() for column in columns if not is_packed(column)]:
        cells = map(str.encode, chain.from_iterable(zip(*long, strict=True)))
        return b"".join(chain.from_iterable(zip_longest(text.split(_PLACE), cells, fillvalue=b"")))
    return text


def _own(column: NDArray[Any], delimiter: str) -> NDArray[Any]:
    """The cells as they came, but in quotes where they need them, and never as formulas."""
    if column.dtype.kind == "f":
        return packed([text.removesuffix(".0") for text in cell_texts(column)])
    if is_packed(column) and _is_harmless(column, delimiter):
        return column
    texts, codes = distinct_texts(column)
    return packed([in_quotes(csv_cell(text), delimiter) for text in texts])[codes]


def _is_harmless(cells: NDArray[Any], delimiter: str) -> bool:
    text = bytes_of(cells)
    whole, firsts = text.tobytes(), text[:, 0].tobytes()
    if any(mark in whole for mark in f'{delimiter}"\r\n'.encode()):
        return False
    signed = any(sign in firsts for sign in _SIGNS)
    return not signed or all(csv_cell(form) == form for form in forms_of(cells)[0])


def _results(column: NDArray[Any], comma: bool, delimiter: str) -> NDArray[Any]:
    """Numbers are given to the seven digits that results are computed with."""
    if column.dtype.kind in "iu":
        distinct, places = np.unique(np.ma.getdata(column), return_inverse=True)
        spelt = packed([*map(str, distinct.tolist()), ""])
        return spelt[np.where(np.ma.getmaskarray(column), -1, places)]
    if column.dtype.kind != "f":
        return _own(column, delimiter)
    values = np.ma.filled(column, np.nan).astype(np.float64)
    text = b"%-17.7g" * len(values) % tuple(values.tolist())
    cells = np.frombuffer(bytearray(text), "S17")
    cells[np.isnan(values)] = b""
    # Only at these sizes does Python spell a number otherwise than that format.
    rows = np.flatnonzero((abs(values) > 9e6) | ((abs(values) < 1e-300) & (values != 0)))
    cells[rows] = _own(cells[rows].astype(np.float64), delimiter)
    spelling = bytes.maketrans(b" .", b"\0," if comma else b"\0.")
    return np.frombuffer(cells.tobytes().translate(spelling), cells.dtype)


def csv_cell(cell: Any) -> Any:
    """A formula is marked as text. A signed number or a dash is none, and stays what it is."""
    safe = spreadsheet_safe(cell)
    return cell if safe is cell or is_number(cell.strip()) or is_missing(cell.strip()) else safe
