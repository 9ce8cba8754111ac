"""Tables of results, and the writer of every table, as delimited text or as a workbook."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

from ..errors import import_table_package
from .columns import factorize
from .numbers import Notation, is_missing, is_number
from .output_checks import delimiter_for
from .workbook import is_workbook, write_workbook

Cell = int | float | str | None
# Some rows of a table, as the text of each column
TextColumns = Sequence[list[str]]

# What a workbook would not give back: the zeros of "007", or a sixteenth digit of an identifier.
_CODE = re.compile(r"0\d|\+|\d{16}|\d+[eEdD]\d")


@dataclass(frozen=True)
class Table:
    """Columns have a name and a type: int, float or str. An unknown value is None."""

    columns: tuple[tuple[str, type], ...]
    rows: Sequence[Sequence[Cell]]

    def to_frame(self) -> Any:
        """Return the table as a pandas `DataFrame`."""
        names = [name for name, _ in self.columns]
        return import_table_package("pandas").DataFrame(list(self.rows), columns=names)

    def write_csv(self, path: Path) -> None:
        """Write the table as delimited text or, if the name ends in .xlsx, as a workbook."""
        names = [name for name, _ in self.columns]
        if is_workbook(path):
            write_workbook(path, [names, *self.rows], (1 + len(self.rows), len(names)))
            return
        columns = [
            ["" if cell is None else str(spreadsheet_safe(cell)) for cell in column]
            for column in zip(*self.rows, strict=True)
        ]
        write_table(path, names, [columns], len(self.rows), delimiter_for(path))


def write_table(
    path: Path,
    names: Sequence[str],
    chunks: Iterable[TextColumns],
    count: int,
    delimiter: str,
    notation: Notation | None = None,
    marker: str | None = None,
) -> None:
    """Write `count` rows under their headings, if there are any. No cell becomes a formula.

    In a workbook, the cells that are numbers in the `notation` are stored as numbers. Text is
    written for a spreadsheet, with CRLF and the byte-order mark without which Excel misreads
    accents. With a comment `marker` for the headings, even "", it is written plain, for programs.
    """
    if is_workbook(path):
        rows = (row for columns in chunks for row in zip(*columns, strict=True))
        typed = ([_typed(cell, notation) for cell in row] for row in rows)
        write_workbook(path, chain([names], typed), (count + 1, len(names)))
        return
    encoding, ending = ("utf-8-sig", "\r\n") if marker is None else ("utf-8", "\n")
    with path.open("w", encoding=encoding, errors="replace", newline="") as file:
        if any(names):
            headings = (in_quotes(spreadsheet_safe(name), delimiter) for name in names)
            file.write((f"{marker} " if marker else "") + delimiter.join(headings) + ending)
        for columns in chunks:
            text = _join(columns, delimiter, ending)
            if not _is_harmless(text, columns, delimiter, ending):
                text = _join([_escape(cells, delimiter) for cells in columns], delimiter, ending)
            file.write(text)


def _join(columns: TextColumns, delimiter: str, ending: str) -> str:
    # By hand, as `csv` and `DataFrame.to_csv` are slower, and raster tools have no pandas.
    return ending.join([*map(delimiter.join, zip(*columns, strict=True)), ""])


def _is_harmless(text: str, columns: TextColumns, delimiter: str, ending: str) -> bool:
    """Whether columns that were joined into this text surely need no quotes and no apostrophe."""
    rows = len(columns[0]) if columns else 0
    if '"' in text or text.count(delimiter) != rows * (len(columns) - 1):
        return False
    if any(text.count(character) != rows * ending.count(character) for character in "\r\n"):
        return False
    ends = re.escape(f"{delimiter}\r\n")
    # A sign that starts a cell, unless it is the minus of a plain number
    formulas = {sign: rf"\{sign}(?<![^{ends}].)" for sign in "=+-@" if sign in text}
    if "-" in formulas:
        decimals = "[.]" if delimiter == "," else "[.,]"
        formulas["-"] += rf"(?!\d+(?:{decimals}\d+)?(?:e[-+]\d+)?[{ends}])"
    return not any(re.search(formula, text) for formula in formulas.values())


def _escape(cells: list[str], delimiter: str) -> list[str]:
    if _is_harmless("\n".join([*cells, ""]), [cells], delimiter, "\n"):
        return cells
    distinct, codes = factorize(cells)
    escaped = [in_quotes(csv_cell(cell), delimiter) for cell in distinct]
    return list(map(escaped.__getitem__, codes.tolist()))


def _typed(cell: str, notation: Notation | None) -> Cell:
    if notation and is_number(cell) and not _CODE.match(cell):
        with suppress(ValueError):  # a doubtful number stays as it was written
            return notation.read(cell)
    return cell


def in_quotes(cell: str, delimiter: str) -> str:
    """Return the cell as delimited text has it: in quotes, if it needs them."""
    if delimiter in cell or '"' in cell or "\n" in cell or "\r" in cell:
        return '"' + cell.replace('"', '""') + '"'
    return cell


def spreadsheet_safe(value: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would take for a formula."""
    is_formula = isinstance(value, str) and value.startswith(("=", "+", "-", "@"))
    return f"'{value}" if is_formula else value


def csv_cell(cell: Any) -> Any:
    """Do as `spreadsheet_safe` does, but leave a signed number or a dash as it is."""
    safe = spreadsheet_safe(cell)
    return cell if safe is cell or is_number(cell.strip()) or is_missing(cell.strip()) else safe
