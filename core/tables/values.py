"""A field's cells as numbers or as classes, however they were typed."""

from __future__ import annotations

import math
import re
import unicodedata
from collections import Counter
from contextlib import suppress
from decimal import Decimal
from itertools import repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, Integers
from ..errors import InputError
from ..feedback import Feedback
from ..formats.delimited_numbers import is_number
from ..formats.text import one_line, unjoined
from .cells import Reading, cell_texts, is_empty, known_mark, notation_of, read_cell, without_limit
from .limits import apply_limits

_CELLS_JUDGED = 2000
_SCIENTIFIC = re.compile(r"-?\d\.\d+[eE][-+]\d\d", re.ASCII)
_WHOLE = re.compile(r"(-?\d+)[.,]0{1,2}|(-?\d+)\.0+", re.ASCII)


def numbers(name: str, column: NDArray[Any], feedback: Feedback) -> Floats:
    """A new float64 array, NaN where missing. `limits` has the rule for censored values."""
    if column.dtype.kind in "biuf":
        values = np.ma.filled(column.astype(np.float64), np.nan)
        return apply_limits(name, values, {}, feedback)
    texts = cell_texts(column)
    if known_mark(column) == "." and (plain := _plain_numbers(texts, feedback)) is not None:
        return apply_limits(name, plain, {}, feedback)
    notation = notation_of(texts, known_mark(column))
    other, comma = notation.other, notation.mark == ","
    found: list[float] = []
    readings: dict[str, Reading] = {}
    marked: dict[str, list[int]] = {}
    # Python's own parser takes nearly every cell, and each of the rest is worked out once.
    for row, text in enumerate(texts):
        if not row % 2**16:
            feedback.check()
        if other not in text and text not in readings and "_" not in text:
            try:
                found.append(float(text.replace(",", ".") if comma else text))
                continue
            except ValueError:
                pass
        if text and isinstance(column[row], (float, np.floating, Decimal)):
            found.append(float(text))  # whatever the notation of the text around it
            continue
        if text not in readings:
            try:
                readings[text] = read_cell(text, notation)
            except ValueError as error:
                raise InputError(
                    f'Field "{name}", row {row + 1:,}: "{one_line(text[:40])}" {error}.'
                ) from None
        value, kind = readings[text]
        found.append(value)
        if kind:
            marked.setdefault(kind, []).append(row)
    return apply_limits(name, np.array(found, np.float64), marked, feedback)


def _plain_numbers(texts: list[str], feedback: Feedback) -> Floats | None:
    """Most fields hold only what Python's own parser takes, and need no look at their notation."""
    feedback.check()
    with suppress(ValueError):
        if "_" not in "".join(texts):
            return np.fromiter(map(float, texts), np.float64, len(texts))
    return None


def looks_numeric(column: NDArray[Any]) -> bool:
    """Whether most filled cells are numbers, so that a slip is reported and not passed over."""
    if column.dtype.kind in "biuf":
        return bool(np.isfinite(column).any())
    for step in (len(column) // _CELLS_JUDGED + 1, 1):
        texts = cell_texts(column[::step])
        if (plain := _plain_numbers(texts, Feedback())) is not None and np.isfinite(plain).all():
            return bool(texts)
        cells = [without_limit(text) for text in texts if text]
        if filled := [cell.strip("()-") for cell in cells if cell]:
            return sum(map(is_number, filled)) > 0.8 * len(filled)
    return False


def categories(column: NDArray[Any]) -> tuple[Integers, tuple[str, ...]]:
    """Each row's class, or -1, and the classes in natural order under their commonest spelling."""
    texts = cell_texts(column)
    names: dict[str, Counter[str]] = {}
    keys = {}
    for text, count in Counter(texts).items():
        label = _label(text)
        if not is_empty(label):
            keys[text] = _key(label)
            names.setdefault(keys[text], Counter())[label] += count
    order = {key: code for code, key in enumerate(sorted(names, key=_natural))}
    codes = {text: order[key] for text, key in keys.items()}
    # A tie is settled by the alphabet, so that the order of the rows does not matter.
    labels = tuple(max(sorted(names[key]), key=names[key].__getitem__) for key in order)
    return np.fromiter(map(codes.get, texts, repeat(-1)), np.intp, len(texts)), labels


def _label(text: str) -> str:
    label = one_line(unicodedata.normalize("NFC", text))
    label = f"{float(label):.15g}" if _SCIENTIFIC.fullmatch(label) else label
    whole = _WHOLE.fullmatch(label)
    return whole[1] or whole[2] if whole else label


def _key(label: str) -> str:
    return (
        _label(unicodedata.normalize("NFKC", unjoined(label)))
        .casefold()
        .replace(" ", "")
        .rstrip(".")
    )


def _natural(key: str) -> tuple[float, list[Any], str]:
    """Numbers by value, then names with "S2" before "S10"."""
    value = math.inf
    with suppress(ValueError):
        value = float(key.replace(",", ".")) if is_number(key) else value
    parts = re.split(r"([0-9]{1,18})", key)
    return value, [int(part) if i % 2 else part for i, part in enumerate(parts)], key
