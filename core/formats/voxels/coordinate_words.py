"""Words for coordinates: units as files spell them, and the vertical as the log states it."""

import re

from .voxels import UNITS

MEANINGS = {
    "elevation": "elevation, positive up",
    "depth": "depth below a datum, positive down",
    "draped": "depth below the ground, positive down",
}
_SPELLINGS = {
    "km|kilomet(er|re)s?": UNITS["km"],
    "m|met(er|re)s?": UNITS["m"],
    "ft|feet|foot|international_f(ee|oo)t": UNITS["ft"],
    "ftus|us_survey_f(ee|oo)t": 1200 / 3937,
}


def metres_in(unit: str) -> float:
    """0 for anything that is not a known unit of length."""
    word = "_".join(unit.lower().split())
    return next((size for form, size in _SPELLINGS.items() if re.fullmatch(form, word)), 0.0)
