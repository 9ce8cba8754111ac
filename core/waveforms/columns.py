"""The fields of tables of labels and of stations, which are known by their headings."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ..errors import InputError
from ..sources.naming import quoted
from ..tables.records import Records

STATION = ("station", "sta", "stationcode", "code")


def column_for(table: Records, names: Sequence[str]) -> str:
    """The field with the first of these names, whatever its case, spaces or unit, or nothing."""
    fields = {re.sub(r"\(.*\)|utc|[\W_]", "", each.lower()): each for each in table.columns}
    return next((fields[name] for name in names if name in fields), "")


def required_column(table: Records, names: Sequence[str]) -> str:
    if field := column_for(table, names):
        return field
    raise InputError(
        f'"{table.name}" needs a field with one of these names: {", ".join(names)}. Its fields '
        f"are {quoted(list(table.columns))}."
    )
