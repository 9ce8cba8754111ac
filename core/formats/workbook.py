"""Excel workbooks, through openpyxl."""

from __future__ import annotations

import math
import re
import warnings
from collections.abc import Iterable, Sequence
from contextlib import closing
from datetime import datetime, time
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import InputError, OutputError, import_table_package
from .numbers import is_ambiguous, is_number

# Excel's own limits
MAX_ROWS, MAX_COLUMNS, MAX_CHARACTERS = 2**20, 2**14, 2**15 - 1
_ROWS_JUDGED = 200
_NOT_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def is_workbook(path: Path) -> bool:
    """Whether the name is that of a workbook that can be read."""
    return path.suffix.lower() in (".xlsx", ".xlsm")


class Sheet(NamedTuple):
    """A sheet's rows. If it was not asked for by name, `others` are those that hold tables too."""

    title: str
    rows: list[list[str]]
    others: tuple[str, ...]


def read_sheet(path: Path, sheet: str = "") -> Sheet:
    """Return a sheet with its rows as text of one width, without the empty columns at the sides.
    A formula gives the value that was last saved.

    By default the sheet is the first with a table of numbers, and else the first with anything.
    """
    openpyxl = import_table_package("openpyxl")
    title, rows, others = sheet, list[list[str]](), []
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="openpyxl")  # of styles that it lacks
            with closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as book:
                shown = [cells for cells in book.worksheets if cells.sheet_state == "visible"]
                for cells in [book[sheet]] if sheet else shown:
                    cells.reset_dimensions()  # some programs store a wrong size
                    found = _holds_table(rows)
                    values = islice(cells.values, _ROWS_JUDGED if found else None)
                    texts = [list(map(_cell_text, row)) for row in values]
                    if found:
                        others += [cells.title] if _holds_table(texts) else []
                    elif _holds_table(texts) or not any(map(any, rows)):
                        title, rows = cells.title, texts
    except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise
        raise InputError(f'"{path.name}" cannot be read as a workbook: {error}') from error
    used = {place for row in rows for place, cell in enumerate(row) if cell} or {0}
    left, right = min(used), max(used) + 1
    rows = [(row + [""] * (right - len(row)))[left:right] for row in rows]
    return Sheet(title, rows, tuple(others))


def _holds_table(rows: list[list[str]]) -> bool:
    """Whether a sheet has more numbers than a cover sheet, with its job number and dates, has."""
    counts = [sum(map(is_number, row)) for row in rows[:_ROWS_JUDGED]]
    return sum(count > 1 for count in counts) >= 3 or sum(map(bool, counts)) >= 10


def _cell_text(cell: object) -> str:
    if isinstance(cell, datetime) and cell.time() == time():
        cell = cell.date()
    text = "" if cell is None else str(cell)
    # With a fourth decimal, a stored 2.345 is never taken for thousands.
    if isinstance(cell, float) and is_ambiguous(text):
        return f"{text}0"
    return text.replace("\r\n", "\n").replace("\r", "\n")


def write_workbook(path: Path, rows: Iterable[Sequence[Any]], shape: tuple[int, int]) -> None:
    """Write one sheet of (rows, columns). Text is stored as text, and never as a formula."""
    if shape[0] > MAX_ROWS or shape[1] > MAX_COLUMNS:
        raise OutputError(
            f"A workbook holds at most {MAX_ROWS:,} rows and {MAX_COLUMNS:,} columns, but the "
            f"table has {shape[0]:,} and {shape[1]:,}. Write it as CSV."
        )
    openpyxl = import_table_package("openpyxl")
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("table")

    def stored(value: Any) -> Any:
        if not isinstance(value, str):
            return None if isinstance(value, float) and not math.isfinite(value) else value
        if len(value) > MAX_CHARACTERS:
            raise OutputError(
                f"A workbook's cell holds at most {MAX_CHARACTERS:,} characters, but one has "
                f"{len(value):,}. Write the table as CSV."
            )
        cell = openpyxl.cell.WriteOnlyCell(sheet, _NOT_XML.sub(" ", value))
        cell.data_type = "s"
        return cell if value else None

    for row in rows:
        sheet.append(list(map(stored, row)))
    book.save(path)
