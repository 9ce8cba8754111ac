"""The fields of tables of labels and of stations, which are known by their headings."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ..errors import InputError
from ..tables.cells import cell_texts
from ..tables.records import Records
from ..wording import quoted

STATION = ("station", "sta", "stationcode", "code")


def column_for(table: Records, names: Sequence[str]) -> str:
    """The field with the first of these names, whatever its case, spaces or unit, or nothing."""
    fields = {re.sub(r"\(.*\)|utc|[\W_]", "", each.lower()): each for each in table.columns}
    return next((fields[name] for name in names if name in fields), "")


def station_codes(table: Records, field: str) -> list[str]:
    """Each row's code, as NET.STA if the table gives its network."""
    texts = cell_texts(table.columns[field])
    codes = [re.sub(r"^(\d+)[.,]0*$", r"\1", each.strip()) for each in texts]
    if not (network := column_for(table, ("network", "net"))):
        return codes
    pairs = zip(map(str.strip, cell_texts(table.columns[network])), codes, strict=True)
    return [f"{net}.{code}" if net and code and "." not in code else code for net, code in pairs]


def spellings(station: str) -> list[str]:
    """How a table may name NET.STA, the most exact first. Spreadsheets turn 001 into 1."""
    network, dot, code = station.rpartition(".")
    codes = [code, *[code.lstrip("0") or "0"] * code.isdigit()]
    return [*(network + dot + each for each in codes), *codes]


def required_column(table: Records, names: Sequence[str]) -> str:
    if field := column_for(table, names):
        return field
    raise InputError(
        f'"{table.name}" needs a field with one of these names: {", ".join(names)}. Its fields '
        f"are {quoted(list(table.columns))}."
    )
