"""The labels of rows that are no samples: statistics, limits, units and methods."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable

# What every label starts with, as a pattern that ignores case
LABEL_START = (
    r"(?:(?:grand|sub|lower|upper|over|analysis|analytical|method|reporting|detection|"
    r"min(?:imum)?|max(?:imum)?)[ \xa0._-]*){0,3}"
    r"(?:totals?|sum|mean|average|avg|median|min(?:imum)?|max(?:imum)?|count|st?d|"
    r"st(?:andar)?d?[ ._]*dev(?:iation)?|limits?|detection|[lum]?dl|[lu]?lo[drq]|lld|units?|"
    r"methods?|scheme|digest(?:ion)?)"
)
_LABEL = re.compile(
    rf"{LABEL_START}(?:[ _]+(?:code|symbol|limits?|of [a-z]+))?(?: *\(.*\))?[ .:]*", re.I
)


def is_row_label(cell: str) -> bool:
    """Whether the first cell of a row says that the row is no sample."""
    return bool(_LABEL.fullmatch(" ".join(cell.split())))


def class_abbreviations(first_cells: Iterable[str]) -> frozenset[str]:
    """Return the short labels that start so many rows that they name a class, as MIN may."""
    counts = Counter(cell for cell in first_cells if len(cell) <= 3 and cell.lower() != "sum")
    return frozenset(cell for cell, count in counts.items() if count > 2 and is_row_label(cell))
