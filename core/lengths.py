"""Units of length, the size of the Earth, and round lengths for scales."""

from __future__ import annotations

import math
import re

# Metres in each
UNITS = {"m": 1.0, "km": 1000.0, "ft": 0.3048, "US ft": 1200 / 3937}
# Patterns in lower case, with underscores for spaces
SPELLINGS = {
    "m": "m|met(?:er|re)s?",
    "km": "km|kilomet(?:er|re)s?",
    "ft": "ft|feet|foot|international_f(?:ee|oo)t",
    "US ft": "ftus|us_survey_f(?:ee|oo)t",
}

# The mean radius, in metres
EARTH_RADIUS = 6_371_000.0

KM_PER_DEGREE = math.radians(EARTH_RADIUS) / 1000


def metres_in(unit: str) -> float:
    """Return the metres in a unit of length, or 0 if the text names none that is known."""
    word = "_".join(unit.lower().split())
    return next((UNITS[name] for name, form in SPELLINGS.items() if re.fullmatch(form, word)), 0.0)


def squeeze_at(latitude: float) -> float:
    """Return a degree of longitude as a share of one of latitude, but at least 0.05."""
    return max(math.cos(math.radians(latitude)), 0.05)


def round_below(most: float) -> float:
    """Return the largest of … 0.5, 1, 2, 5, 10 … that is no more than `most`."""
    power = 10.0 ** math.floor(math.log10(most))
    return max(step for step in (1, 2, 5) if step == 1 or step * power <= most) * power


def length_unit_name(metres: float) -> str:
    """Return the name of the unit that is so many metres long, such as "ft"."""
    named = (name for name, size in UNITS.items() if math.isclose(size, metres, rel_tol=1e-7))
    return next(named, f"× {metres:.12g} m")
