"""ASEG-GDF2 line data: a .dat file of records, whose fields a .dfn file beside it defines.

The aseg_gdf2 package is not used, as it needs Dask and holds both it and pandas to old versions.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import accumulate, pairwise
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError
from .headings import with_unit
from .numbers import Notation, is_number
from .text import text_encoding

_DEFINITION = re.compile(r"DEFN\s*\d*\s*ST\s*=\s*RECO?R?D\s*,\s*RT\s*=\s*(\w*)\s*;(.*)", re.I)
# A name, then a Fortran format such as 30E15.6, then any attributes
_FIELD = re.compile(r"([^:]+):\s*(\d{0,4})([AIFEDGL])(\d+)(?:\.\d+)?\s*(?:[:,](.*))?", re.I)


class Column(NamedTuple):
    """One value of a record. `null` is the text that stands for none."""

    heading: str
    width: int
    null: str


def gdf2_files(path: Path) -> tuple[Path, Path] | None:
    """Return the .dat and the .dfn file, if the path is one of such a pair."""
    if path.suffix.lower() not in (".dat", ".dfn"):
        return None
    data, definition = (
        next(filter(Path.is_file, map(path.with_suffix, (suffix, suffix.upper()))), None)
        for suffix in (".dat", ".dfn")
    )
    if definition and not data and path.is_file():
        raise InputError(f'"{path.name}" defines ASEG-GDF2 data, but no .dat file is beside it.')
    return (data, definition) if data and definition else None


def read_gdf2(data: Path, definition: Path) -> tuple[list[str], Iterator[list[str]]]:
    """Return the headings, with their units, and the records. An array has a column for each of
    its values, and a NULL value gives an empty cell."""
    types = _record_types(definition)
    kind = max(types, key=lambda name: (name in ("", "DATA"), len(types[name])))
    others = tuple({"COMM", *types} - {kind, ""})
    return [column.heading for column in types[kind]], _records(data, types[kind], others)


def _record_types(path: Path) -> dict[str, list[Column]]:
    types: dict[str, list[Column]] = {}
    for number, line in enumerate(path.read_text(text_encoding(path)).splitlines(), 1):
        definition = _DEFINITION.match(line.strip())
        if not definition or definition[1].upper() in ("COMM", "PROJ", "TRNS"):
            continue
        for place, text in enumerate(map(str.strip, definition[2].split(";"))):
            if field := _FIELD.fullmatch(text):
                types.setdefault(definition[1].upper(), []).extend(_columns(field))
            elif not place and text.upper() != "END DEFN":  # a later one may be part of a comment
                raise InputError(
                    f'Line {number} of "{path.name}" is not an ASEG-GDF2 field, such as '
                    '"MAG:F10.2".'
                )
    if not types:
        raise InputError(f'"{path.name}" defines no ASEG-GDF2 fields.')
    return types


def _columns(field: re.Match[str]) -> list[Column]:
    name, count = field[1].strip(), int(field[2] or 1)
    unit, null = (
        match[1].strip()
        if (match := re.search(rf"\b{key}\s*=([^,:]*)", field[5] or "", re.I))
        else ""
        for key in ("UNITS?", "NULL")
    )
    # "SPEC*129" is the part of an array that starts with its 129th value.
    part = re.fullmatch(r"(.+)\*(\d+)", name)
    name, first = (part[1], int(part[2])) if part else (name, 1)
    names = [f"{name}_{first + i}" for i in range(count)] if part or count > 1 else [name]
    return [Column(with_unit(name, unit), int(field[4]), null) for name in names]


def _records(path: Path, columns: list[Column], others: tuple[str, ...]) -> Iterator[list[str]]:
    """Yield the data, without the records that start with the name of one of the `others`."""
    spans = list(pairwise([0, *accumulate(column.width for column in columns)]))
    width, read = spans[-1][1], Notation().read
    nulls = {i: read(c.null) for i, c in enumerate(columns) if is_number(c.null)}
    with path.open(encoding=text_encoding(path)) as file:
        for number, line in enumerate((text.rstrip("\n") for text in file), 1):
            if not line.strip("\x1a \t") or line.startswith(others):
                continue
            # Fields have fixed widths and may touch, but some programs only separate them.
            cells = line.split("\t") if "\t" in line else line.split()
            fits = len(line.rstrip()) <= width <= len(line) and "\t" not in line
            if fits and (len(cells) != len(columns) or len(line) == width):
                cells = [line[start:end] for start, end in spans]
            if len(cells) != len(columns):
                raise InputError(
                    f'Line {number:,} of "{path.name}" has {len(cells)} values in {len(line)} '
                    f"characters, where its ASEG-GDF2 definition has {len(columns)} in {width}. "
                    "Check that the file is complete, and that the .dfn belongs to it."
                )
            cells = [cell.strip() for cell in cells]
            for i, null in nulls.items():
                if "," not in cells[i] and is_number(cells[i]) and read(cells[i]) == null:
                    cells[i] = ""
            yield cells
