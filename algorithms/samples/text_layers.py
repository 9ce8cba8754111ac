"""Text files that QGIS has split into the wrong fields."""

from __future__ import annotations

import re
from pathlib import Path

from ...core.errors import InputError

_AGAIN = "Add it again with Layer ▸ Add Layer ▸ Add Delimited Text Layer, and "


def refuse_misread(file: str, names: list[str]) -> None:
    """`names` are the fields that QGIS found in the file."""
    path = Path(file)
    if path.suffix.lower() not in (".csv", ".tsv", ".txt") or not names:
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
