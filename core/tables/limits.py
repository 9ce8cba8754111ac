"""What a field's negative numbers mean, and the detection limits that a model remembers."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..arrays import Floats
from ..errors import ModelError
from ..formats.headings import is_concentration

# A field with more different negative values is a signed quantity. See tests/tables/test_values.py.
_MOST_LIMITS = 6
SIGNED, LIMITS, MISSING = "signed", "limits", "missing"


@dataclass
class FieldLimits:
    """How a field's censored values are read. What is still open is filled in by the first table
    that shows it, so that a model reads later tables as it read its own.

    `least` is the limit of a "bdl", or 0. `negatives` is SIGNED, LIMITS, MISSING or "".
    """

    least: float = 0.0
    negatives: str = ""


def stored_limits(reading: dict[str, Any], layer: str) -> list[FieldLimits]:
    """Return the limits in a model's `reading` for a layer's field, or the two of its ratio."""
    try:
        limits = [FieldLimits(**part) for part in reading.get("limits", {}).get(layer, [])]
        if all(
            0 <= part.least < math.inf and part.negatives in ("", SIGNED, LIMITS, MISSING)
            for part in limits
        ):
            return limits
    except (AttributeError, TypeError):
        pass
    raise ModelError(f'The model is damaged: its "limits" of "{layer}" cannot be read.')


def meaning_of_negatives(name: str, values: Floats, least: float = 0) -> str:
    """Return SIGNED, LIMITS or MISSING for a field's negative values, or "" if it has none.

    `least` is the least positive value that is known from elsewhere, or 0.
    """
    negative = values[values < 0]
    if not negative.size:
        return ""
    if len(np.unique(negative[:1000])) > _MOST_LIMITS:
        return SIGNED
    sizes, counts = np.unique(-negative, return_counts=True)
    positive = values[values > 0]
    if not positive.size and least:
        positive = np.array([least])
    # Noise runs through zero, where a concentration stops at its limit.
    near_zero = np.count_nonzero((values >= 0) & (values < sizes[0] * (1 - 1e-6)))
    if len(sizes) > _MOST_LIMITS or not positive.size or 2 * near_zero >= counts[0]:
        return SIGNED
    figures = [f"{size:.5e}"[:7].replace(".", "").rstrip("0") for size in sizes]
    is_placeholder = len(sizes) == 1 and sizes[0] in (1, 9, 99)
    low, high = float(positive.min()), float(positive.max())
    if is_concentration(name) and max(map(len, figures)) <= 2:
        # Nobody has a limit of 9, and -1 far below every value is a gap.
        is_gap = is_placeholder and (sizes[0] > 1 or low > max(10, high / low))
        return MISSING if is_gap and not (least and sizes[0] == 1) else LIMITS
    stands_apart = low + sizes[0] > positive.std() and len(np.unique(positive)) > _MOST_LIMITS
    return MISSING if is_placeholder and counts[0] > 1 and stands_apart else SIGNED
