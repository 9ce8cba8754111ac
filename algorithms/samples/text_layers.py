"""Text files that QGIS has split into the wrong fields, or whose numbers it has misread."""

from __future__ import annotations

import re
from pathlib import Path

from ...core.errors import InputError
from ...core.feedback import Feedback
from ...core.formats.numbers import is_ambiguous
from ...core.tables.forms import forms_of
from ...core.tables.records import read_records
from ...core.tables.values import notation_of, short_cells, table_marks

_AGAIN = "Add it again with Layer ▸ Add Layer ▸ Add Delimited Text Layer, and "
_TEXT = (".csv", ".tsv", ".txt")
_DECIMAL_COMMA = re.compile(rb"[;\t\n]-?\d+,\d+[;\t\r\n]")


def refuse_misread(file: str, names: list[str]) -> None:
    """`names` are the fields that QGIS found in the file."""
    path = Path(file)
    if path.suffix.lower() not in _TEXT or not names:
        return
    if len(names) == 1 and re.search(r"\S[;\t]\S", names[0]):
        raise InputError(
            f'"{path.name}" was read as one field, "{names[0]}". {_AGAIN}choose its delimiter, '
            "such as the semicolon."
        )
    # QGIS numbers the fields that have no heading.
    numbered = [bool(re.fullmatch(r"field_\d+", name)) for name in names]
    if path.is_file() and not numbered[0] and all(numbered[1:]):
        with path.open("rb") as lines:
            head = lines.read(1 << 16).splitlines()[1:20]
        if len(names) > 1 or any(re.search(rb"[;\t]|,\D", line) for line in head):
            raise InputError(
                f'"{path.name}" seems to start with a title, "{names[0]}", instead of the names '
                f'of its fields. {_AGAIN}set "Number of header lines to discard".'
            )


def refuse_thousands(file: str, numeric: list[str], feedback: Feedback) -> None:
    """QGIS reads 1.234 as a little over one, even in a file of decimal commas. `numeric` are the
    fields that it took for numbers."""
    path = Path(file)
    if path.suffix.lower() not in _TEXT or not path.is_file() or not numeric:
        return
    with path.open("rb") as lines:
        if not _DECIMAL_COMMA.search(lines.read(1 << 20)):
            return
    columns = read_records(path, feedback.quiet()).columns
    for name in filter(columns.__contains__, numeric):
        cells = short_cells(columns[name])[0]
        forms, codes = forms_of(cells)
        doubtful = [n for n, form in enumerate(forms) if "." in form and is_ambiguous(form.strip())]
        if doubtful and notation_of(forms, table_marks(columns[name])).mark == ",":
            cell = cells[codes == doubtful[0]][0].decode().strip()
            raise InputError(
                f'"{path.name}" has decimal commas, but QGIS reads the point of {cell} in '
                f'"{name}" as decimal too. {_AGAIN}untick "Detect field types".'
            )
