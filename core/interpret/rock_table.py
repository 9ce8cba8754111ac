"""A table of units and their ranges, as a geologist types it or a spreadsheet saves it."""

from __future__ import annotations

import math
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from ..errors import InputError
from ..feedback import Feedback
from ..formats.categories import unit_name
from ..names import heading_key
from ..wording import quoted
from .rock_properties import Range, RockUnit, Unreadable, decimal_marks, read_range

TextRows = Sequence[Sequence[object]]

_ENDS = {
    **dict.fromkeys(("min", "minimum", "low", "lower", "from"), "min"),
    **dict.fromkeys(("max", "maximum", "high", "upper", "to"), "max"),
}
_NAME_HEADINGS = ("unit", "unitname", "rockunit", "lithology", "rocktype", "rock", "name")


@dataclass(frozen=True)
class _Column:
    """`end` is "min" or "max", or empty for whole ranges."""

    index: int
    heading: str
    layer: str
    end: str


def read_rock_units(
    rows: TextRows, layers: Sequence[str], feedback: Feedback | None = None
) -> list[RockUnit]:
    """Read units from rows of cells, headings included. Titles above the headings are skipped.

    A column belongs to the layer of its name, whatever the case or the units in brackets. It holds
    ranges or, with "min" or "max" in its heading, one end of them.
    """
    note = (feedback or Feedback()).note
    start, headings, columns = _header(rows, layers)
    if not columns:
        raise InputError(
            "No column of the table of units is named after a layer of the classes. It needs a "
            f"column of unit names, and one for any of {quoted(layers)}."
        )
    _refuse_repeats(columns)
    body = {}
    for number, row in enumerate(rows[start:], start + 1):
        if any(map(unit_name, row[len(headings) :])):
            raise InputError(
                f'Row {number} of the table of units ("{unit_name(row[0])}") has more cells than '
                "there are headings. Put quotes around any value that holds a comma."
            )
        if any(map(unit_name, row)) and list(map(unit_name, row)) != headings:
            body[number] = [*row, *[None] * (len(headings) - len(row))]
    if not body:
        raise InputError("The table of units has headings, but no rows.")
    others = [index for index in range(len(headings)) if index not in {c.index for c in columns}]
    naming = _name_column(headings, others, list(body.values()))
    if unused := [headings[i] for i in others if i != naming and headings[i] not in ("", "fid")]:
        note(f"Columns not used: {quoted(unused)}. The layers are {quoted(layers)}.")
    marks = {c: decimal_marks(row[c.index] for row in body.values()) for c in columns}
    marks = {column: shown or set().union(*marks.values()) for column, shown in marks.items()}
    units = []
    for number, row in body.items():
        name = unit_name(row[naming])
        cells = " ".join(unit_name(row[column.index]) for column in columns)
        # Neither a spreadsheet's totals nor a row of units of measurement is a rock.
        if heading_key(name) in ("total", "totals") or not (
            name or re.search(r"(?<![\w^])\d", cells)
        ):
            note(f"Row {number} of the table of units is not a unit, and is left out.")
            continue
        ranges = _ranges(row, marks, f'Row {number} of the table of units ("{name}")')
        if ranges and not name:
            raise InputError(f"Row {number} of the table of units has ranges, but no unit name.")
        if ranges:
            units.append(RockUnit(name, ranges))
        else:
            note(f"Row {number} of the table of units has no ranges, and is left out.")
    if not units:
        raise InputError(f"The table of units has no range for any of {quoted(layers)}.")
    return units


def _ranges(row: Sequence[object], marks: dict[_Column, set[str]], where: str) -> dict[str, Range]:
    ranges: dict[str, Range] = {}
    for column, shown in marks.items():
        try:
            span = read_range(row[column.index], shown, column.end)
        except Unreadable as error:
            value = unit_name(row[column.index])
            raise InputError(f'{where}, column "{column.heading}": "{value}" {error}.') from None
        if span is not None and span != (-math.inf, math.inf):
            other = ranges.get(column.layer, span)
            low, high = ranges[column.layer] = max(span[0], other[0]), min(span[1], other[1])
            if low > high:
                raise InputError(
                    f'{where}: the minimum of "{column.layer}", {low:g}, is above its maximum, '
                    f"{high:g}."
                )
    return ranges


def _header(rows: TextRows, layers: Sequence[str]) -> tuple[int, list[str], list[_Column]]:
    """The index of the first row of data, the headings, and the columns that hold ranges."""
    for index, row in enumerate(rows):
        headings, start = [unit_name(cell) for cell in row], index + 1
        below = [unit_name(cell) for cell in rows[start]] if start < len(rows) else []
        if {_ENDS.get(heading_key(cell)) for cell in below} >= {"min", "max"} and not any(
            heading_key(cell) in _ENDS for cell in headings
        ):
            headings, start = _merged(headings, below), start + 1
        columns = [_column(position, text, layers) for position, text in enumerate(headings)]
        if any(columns[1:]) or (any(columns) and any(headings[1:])):  # a title has one cell
            return start, headings, [column for column in columns if column]
    return 0, [], []


def _merged(upper: list[str], lower: list[str]) -> list[str]:
    """Headings in two rows: a property in a merged cell, over "min" and "max"."""
    headings, latest = [], ""
    for index, text in enumerate(lower):
        above = upper[index] if index < len(upper) else ""
        latest = above or latest
        headings.append(f"{latest} {text}" if heading_key(text) in _ENDS else above or text)
    return headings


def _column(index: int, heading: str, layers: Sequence[str]) -> _Column | None:
    """The most literal reading wins, so that layers "K" and "K (2)" or "K min" stay apart."""
    for simplify in (heading_key, _bare_key):
        key = simplify(heading)
        readings = [(key, "")]
        for word, end in _ENDS.items():
            readings += [(rest, end) for rest in (key.removesuffix(word), key.removeprefix(word))]
        keys = {layer: simplify(layer) for layer in layers}
        for name, end in readings:
            matches = [layer for layer in layers if name and keys[layer] == name]
            if len(matches) > 1:
                matches = [layer for layer in matches if layer == heading] or matches
            if len(matches) > 1:
                raise InputError(f'The column "{heading}" could be any of {quoted(matches)}.')
            if matches:
                return _Column(index, heading, matches[0], end)
    return None


def _bare_key(text: str) -> str:
    """Without the units of measurement, unless the brackets say which end this is."""
    text = unicodedata.normalize("NFKC", text)
    text = re.sub(r"[(\[{](.*?)[)\]}]", _keep_end, text)
    name, _, rest = text.partition(", ")
    return heading_key(text if any(heading_key(word) in _ENDS for word in rest.split()) else name)


def _keep_end(brackets: re.Match[str]) -> str:
    return brackets[1] if heading_key(brackets[1]) in _ENDS else ""


def _refuse_repeats(columns: Sequence[_Column]) -> None:
    for layer in dict.fromkeys(column.layer for column in columns):
        same = [column for column in columns if column.layer == layer]
        if len(same) > 1 and sorted(column.end for column in same) != ["max", "min"]:
            headings = [column.heading for column in same]
            raise InputError(
                f'The columns {quoted(headings)} all describe "{layer}". '
                "Keep one column of ranges, or one minimum and one maximum."
            )


def _name_column(headings: list[str], others: list[int], body: TextRows) -> int:
    """The column with a heading such as "Unit", or else the first that holds words."""
    filled = [index for index in others if any(unit_name(row[index]) for row in body)]
    if not filled:
        raise InputError("The table of units needs a column with the name of each unit.")
    titled = [i for word in _NAME_HEADINGS for i in filled if heading_key(headings[i]) == word]
    worded = [i for i in filled if any(re.search(r"[^\W\d]", unit_name(row[i])) for row in body)]
    return [*(i for i in titled if i in worded), *worded, *titled, *filled][0]
