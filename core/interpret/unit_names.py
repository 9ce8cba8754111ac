"""Names of geological units, as people spell them."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

import numpy as np

from ..arrays import Integers
from ..formats.text import one_line, unjoined


def unit_name(value: object) -> str:
    """An attribute as a name: empty if it is missing, and "3" for 3.0."""
    if isinstance(value, float | np.floating):
        return f"{value:.15g}" if np.isfinite(value) else ""
    return "" if value is None else one_line(str(value))


def number_units(values: Sequence[object]) -> tuple[tuple[str, ...], Integers]:
    """The units in order of name, and each value's unit from 1, or 0 if it is blank.

    Names that differ only in case or spaces are one unit, under its commonest spelling.
    """
    names = [unit_name(value) for value in values]
    spellings: dict[str, str] = {}
    keys = {}
    for name, _ in Counter(filter(None, names)).most_common():
        keys[name] = "".join(unicodedata.normalize("NFC", unjoined(name)).casefold().split())
        spellings.setdefault(keys[name], name)
    numbers = {key: number for number, key in enumerate(sorted(spellings, key=_natural), 1)}
    codes = np.array([numbers[keys[name]] if name else 0 for name in names], np.intp)
    return tuple(spellings[key] for key in numbers), codes


def _natural(key: str) -> str:
    """So that unit 2 comes before unit 10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), key)
