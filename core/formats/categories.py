"""Names of classes and geological units, as people spell them."""

from __future__ import annotations

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..arrays import Integers
from ..names import name_key, one_line, unjoined
from .columns import distinct_texts
from .numbers import is_missing_class, is_number

_SCIENTIFIC = re.compile(r"-?\d\.\d+[eE][-+]\d\d", re.ASCII)
_WHOLE = re.compile(r"(-?\d+)[.,]0{1,2}|(-?\d+)\.0+", re.ASCII)


def unit_name(value: object) -> str:
    """Return an attribute as a name: empty if it is missing, and "3" for 3.0."""
    if isinstance(value, float | np.floating):
        return f"{value:.15g}" if np.isfinite(value) else ""
    return "" if value is None else one_line(str(value))


def number_units(values: Sequence[object]) -> tuple[tuple[str, ...], Integers]:
    """Return the units in order of name, and each value's unit from 1, or 0 if it is blank.

    Spellings are merged as a table's classes are, but "NA" may be a unit's symbol on a map.
    """
    names = np.array([unit_name(value) for value in values], object)
    codes, units = categories(names, is_blank=lambda name: not name)
    return units, codes + 1


def unit_indices(values: Sequence[object], units: Sequence[str]) -> Integers:
    """Return each value's place from 1 among the units from `number_units`, or 0 for none."""
    places = {_key(unit): place for place, unit in enumerate(units, 1)}
    return np.array([places.get(_key(_label(unit_name(value))), 0) for value in values], np.intp)


def categories(
    column: NDArray[Any], is_blank: Callable[[str], bool] = is_missing_class
) -> tuple[Integers, tuple[str, ...]]:
    """Return each row's class, or -1, and the classes' commonest spellings, in natural order."""
    texts, rows = distinct_texts(column)
    names: dict[str, Counter[str]] = {}
    keys = {}
    for text, count in zip(texts, np.bincount(rows).tolist(), strict=True):
        label = _label(text)
        if not is_blank(label):
            keys[text] = _key(label)
            names.setdefault(keys[text], Counter())[label] += count
    order = {key: code for code, key in enumerate(sorted(names, key=_natural))}
    codes = {text: order[key] for text, key in keys.items()}
    # A tie is settled by the alphabet, so that the order of the rows does not matter.
    labels = tuple(max(sorted(names[key]), key=names[key].__getitem__) for key in order)
    return np.array([codes.get(text, -1) for text in texts], np.intp)[rows], labels


def class_key(value: object) -> str:
    """Return what the spellings of one class have in common."""
    return _key(_label(str(value)))


def _label(text: str) -> str:
    label = one_line(unicodedata.normalize("NFC", text))
    label = f"{float(label):.15g}" if _SCIENTIFIC.fullmatch(label) else label
    whole = _WHOLE.fullmatch(label)
    return whole[1] or whole[2] if whole else label


def _key(label: str) -> str:
    return (
        name_key(_label(unicodedata.normalize("NFKC", unjoined(label))))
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
