"""Excel workbooks, through openpyxl."""

from __future__ import annotations

import csv
import io
import math
import re
import warnings
from collections.abc import Iterable, Sequence
from contextlib import closing
from datetime import datetime, time
from pathlib import Path
from typing import Any

from ..errors import InputError, OutputError, import_table_package
from .numbers import is_ambiguous

# Excel's own limits
MAX_ROWS, MAX_COLUMNS, MAX_CHARACTERS = 2**20, 2**14, 2**15 - 1
_NOT_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def is_workbook(path: Path) -> bool:
    """Whether the name is that of a workbook that can be read."""
    return path.suffix.lower() in (".xlsx", ".xlsm")


def sheet_as_text(path: Path, sheet: str = "") -> str:
    """Return a sheet, by default the first, as tab-delimited text, so that it is laid out and read
    by the rules of any other table. A formula gives the value that was last saved."""
    openpyxl = import_table_package("openpyxl")
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="openpyxl")  # of styles that it lacks
            with closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as book:
                cells = book[sheet] if sheet else book.worksheets[0]
                cells.reset_dimensions()  # some programs store a wrong size
                rows = [list(map(_cell_text, row)) for row in cells.values]
    except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise
        raise InputError(f'"{path.name}" cannot be read as a workbook: {error}') from error
    for row in rows:
        while row and not row[-1]:
            row.pop()
    text, width = io.StringIO(), max(map(len, rows), default=0)
    writer = csv.writer(text, delimiter="\t", lineterminator="\n")
    writer.writerows(row + [""] * (width - len(row)) for row in rows)
    return text.getvalue()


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
