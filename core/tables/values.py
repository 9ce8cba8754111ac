"""A field's cells as numbers, however they were typed: decimal marks, limits and fills."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats
from ..errors import InputError, import_table_package
from ..feedback import Feedback
from ..formats.columns import cell_texts, distinct_texts
from ..formats.headings import is_concentration, is_unit, split_unit
from ..formats.nodata import blank_fills
from ..formats.numbers import Notation, is_ambiguous, is_missing, is_number, shown_marks
from ..names import one_line
from .limits import LIMITS, MISSING, FieldLimits, meaning_of_negatives

_CELLS_JUDGED = 2000
_FLOATS = (float, np.floating, Decimal)

# A value, and "<", ">", "bdl", "nd" or nothing.
CellValue = tuple[float, str]

_BELOW = re.compile(
    r"<?(b?dl|bd|bld|b?lod|b?loq|lld|mdl|bql)|<|tr|trace|notdetected|belowdetection(limit)?"
)
_UNDECIDED = ("nd", "notdetermined")
_ROWS_JUDGED = 500
_ONES = str.maketrans("23456789", "11111111")

_MOST_CODES = 6


def numbers(
    name: str,
    column: NDArray[Any],
    feedback: Feedback,
    marks: str = "",
    limits: FieldLimits | None = None,
    is_text: bool = False,
) -> Floats:
    """Return a field as a new float64 array, with NaN where a value is missing.

    `marks` are its table's `usual_marks`. `apply_limits` has the rule for censored values.
    `is_text` says that the column is known to hold only `str` objects.
    """
    limits = limits or FieldLimits()
    if column.dtype.kind in "biuf":
        return apply_limits(
            name, np.ma.filled(column.astype(np.float64), np.nan), {}, limits, feedback
        )
    feedback.check()
    is_text = is_text or holds_only_text(column)
    # A float is one whatever the notation of the text around it.
    floats = np.zeros(len(column), bool)
    if not is_text:
        floats = np.array([isinstance(cell, _FLOATS) for cell in column.tolist()], bool)
    cells = column if is_text else np.where(floats, "", np.array(cell_texts(column), object))
    codes, uniques = import_table_package("pandas").factorize(cells)
    texts = uniques.tolist()
    notation = column_notation(texts, marks)
    distinct, unread = notation.read_plain(texts)
    kinds: dict[str, list[int]] = {}
    for code in np.flatnonzero(unread).tolist():
        feedback.check()
        try:
            distinct[code], kind = read_cell(_plain_limit(name, texts[code]), notation)
        except ValueError as error:
            row, text = np.argmax(codes == code) + 1, one_line(texts[code][:40])
            raise InputError(f'Field "{name}", row {row:,}: "{text}" {error}.') from None
        kinds.setdefault(kind, []).append(code)
    values = distinct[codes]
    values[floats] = column[floats]
    marked = {
        kind: np.flatnonzero(np.isin(codes, of_kind)).tolist()
        for kind, of_kind in kinds.items()
        if kind
    }
    return apply_limits(name, values, marked, limits, feedback)


def _plain_limit(name: str, text: str) -> str:
    """Respell a concentration's "X", which laboratories write for less than the limit, and drop
    the unit from a limit such as "<0.5 ppm", unless the field's `name` has another."""
    if text.strip() == "X" and is_concentration(name):
        return "bdl"
    limit, unit = split_unit(text)
    same = split_unit(name)[1].casefold() in ("", unit.casefold())
    return limit if same and is_unit(unit) and limit.startswith(("<", ">")) else text


def holds_only_text(column: NDArray[Any]) -> bool:
    """Whether every cell is a `str` object, as in a column that was read from a file."""
    infer_dtype = import_table_package("pandas").api.types.infer_dtype
    is_plain = column.dtype.kind == "O" and not np.ma.isMaskedArray(column)
    return is_plain and infer_dtype(column, skipna=False) == "string"


def looks_numeric(column: NDArray[Any]) -> bool:
    """Whether most of the different cells are numbers, so that a slip or an unknown code is
    reported, however often it occurs, and the field is not passed over."""
    if column.dtype.kind in "biuf":
        return bool(np.isfinite(column).any())
    for step in (len(column) // _CELLS_JUDGED + 1, 1):
        cells = list(filter(None, map(without_limit, set(cell_texts(column[::step])))))
        if cells:
            plain = ~Notation().read_plain(cells)[1]
            numeric = plain | [is_number(cell.strip("()-")) for cell in cells]
            return bool(2 * numeric.sum() > len(cells))
    return False


def rough_numbers(column: NDArray[Any], marks: str) -> Floats:
    """Return the cells that are plainly numbers, and NaN for the rest. Nothing is refused."""
    if column.dtype.kind in "biuf":
        return np.ma.filled(column.astype(np.float64), np.nan)
    texts, codes = distinct_texts(column)
    return column_notation(texts, marks).read_plain(texts)[0][codes]


def usual_marks(columns: Iterable[NDArray[Any]]) -> str:
    """Return the decimal marks that a table's text shows: "", ".", "," or ".,". One that is at
    most half as common as the other is left out. A single mark settles any column that holds only
    the likes of 2,345."""
    counts = {".": 0, ",": 0}
    for column in columns:
        if column.dtype.kind == "O":
            sample = cell_texts(column[:: len(column) // _ROWS_JUDGED + 1])
            for text, count in Counter(text.translate(_ONES) for text in sample).items():
                for mark in shown_marks(_with_marks([text])):
                    counts[mark] += count
    return "".join(mark for mark, count in counts.items() if 2 * count > max(counts.values()))


def without_limit(text: str) -> str:
    """Return the cell without any "<" or ">", or "" if it is a word for an absent value."""
    text = _tidy(text)
    return "" if _word(text) is not None else text.lstrip("<>≤≥=").strip()


def _tidy(text: str) -> str:
    # QGIS reads a Windows file as UTF-8, and so loses its no-break spaces and its dashes.
    if "\ufffd" in text:
        text = re.sub(r"(?<=\d)\ufffd", " ", text).rstrip("\ufffd ")
    return text.strip().lstrip("'")


def _with_marks(texts: Sequence[str]) -> list[str]:
    """The cells that hold a point or a comma, without any "<" or ">"."""
    return [without_limit(text) for text in texts if "." in text or "," in text]


def column_notation(texts: Sequence[str], usual: str) -> Notation:
    """Return a column's notation or, where it shows none, that of its table's `usual` marks."""
    joined = "\0".join(texts)
    if "," not in joined + usual:
        return Notation()
    # Only a leading zero tells anything, so with 1 for other digits few cells are left to judge.
    texts = list(set(joined.translate(_ONES).split("\0")))
    texts = list({re.sub(r"(?<=\d)0", "1", text) for text in texts})
    cells = _with_marks(texts)
    shown = shown_marks(cells)
    if not shown and len(usual) > 1:
        # Nothing settles 1.234 or 1,234, so take the notation that refuses it.
        return Notation("," if any("." in cell for cell in cells) else ".")
    marks = shown or set(usual)
    if len(marks) != 1:
        return Notation()
    # Beside values in the hundreds, 1,234 is not a slip for 1.234.
    hundreds = re.compile(rf"\s*[-−]?[1-9]\d\d([{min(marks)}]\d+)?\s*")
    grouped = Notation.of(cells).grouped or any(map(hundreds.fullmatch, texts))
    return Notation(marks.pop(), grouped)


def read_cell(text: str, notation: Notation) -> CellValue:
    """Return one cell's value and its kind of limit. The message of a `ValueError` ends a sentence
    that starts with the cell."""
    text = _tidy(text)
    if (word := _word(text)) is not None:
        return math.nan, word
    kind = "<" if text[0] in "<≤" else ">" if text[0] in ">≥" else ""
    cell = re.sub(r"^[-−–] *", "-", text.lstrip("<>≤≥=").strip()).replace("\u2009", " ")
    return (notation if is_ambiguous(cell) else Notation.of([cell])).read(cell), kind


def _word(text: str) -> str | None:
    """What a cell without a number stands for, if that is known."""
    if text[-1:].isdigit():
        return None
    key = re.sub(r"[\s./]", "", text.lower())
    if key in _UNDECIDED:
        return "nd"
    if _BELOW.fullmatch(key):
        return "bdl"
    # QGIS keeps a row of units among a layer's features.
    return "" if is_missing(text) or (is_unit(text) and text[0] not in "([") else None


def apply_limits(
    name: str,
    values: Floats,
    marked: Mapping[str, Sequence[int]],
    known: FieldLimits,
    feedback: Feedback,
) -> Floats:
    """Replace fills and censored values in place, and return `values`.

    `marked` has the rows written as "<", ">", "bdl" and "nd".
    Below a limit x, the value is x/2. Above one, it is x. Without a stated limit, x is the field's
    least limit or else its least positive value. What is `known` of the field comes first, and what
    is not is added to it.
    """
    below, above, unstated, undecided = (list(marked.get(k, ())) for k in ("<", ">", "bdl", "nd"))
    fills = blank_fills(name, values, feedback.warn)
    said = [f"{count:,} of {fill:.10g} taken as missing" for fill, count in fills.items()]
    limits = values[below]
    values[below] = np.nan
    known.negatives = known.negatives or meaning_of_negatives(name, values, known.least)
    negative = values < 0
    values[below] = np.where(limits > 0, limits / 2, limits)
    if below:
        said.append(f"{len(below):,} below a detection limit set to half of it")
    if known.negatives in (LIMITS, MISSING) and negative.any():
        codes = ", ".join(f"{code:g}" for code in np.unique(values[negative])[:_MOST_CODES])
        if known.negatives == LIMITS:
            limits = np.concatenate([limits, -values[negative]])
            values[negative] /= -2
        else:
            values[negative] = np.nan
        outcome = "detection limits, set to half" if known.negatives == LIMITS else "missing"
        said.append(f"{negative.sum():,} negative ({codes}) taken as {outcome}")
    if not known.least:
        lows = limits if (limits > 0).any() else values
        least = float(lows.min(where=(lows > 0), initial=np.inf))
        known.least = least if least < np.inf else 0.0
    if unstated:
        values[unstated] = known.least / 2 or np.nan
        outcome = f"set to {known.least / 2:g}" if known.least else "taken as missing"
        said.append(f"{len(unstated):,} below an unstated detection limit {outcome}")
    if above:
        said.append(f"{len(above):,} above an upper limit set to that limit")
    if undecided:
        said.append(f'{len(undecided):,} "n.d." taken as not determined, so missing')
    if said:
        feedback.note(f'Values of "{name}": {"; ".join(said)}.')
    return values
