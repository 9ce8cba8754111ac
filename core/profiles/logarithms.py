"""Skewed variables, such as assays, are compared in logarithm.

A floor is what stands in for zero and less. A floor of 0 means that no logarithm is taken.
"""

from __future__ import annotations

import numpy as np

from ..arrays import Floats
from ..features.outliers import is_skewed


def floor_of(values: Floats) -> float:
    """For one variable's (campaigns, bins). It must be skewed within its bins too, or the long
    tail that a thermocline gives to temperature would count."""
    if not is_skewed(values):
        return 0.0
    floor = float(values[values > 0].min()) / 2
    return floor if is_skewed(values / np.nanmedian(values, axis=0).clip(floor)) else 0.0


def logged(vectors: Floats, floors: Floats) -> Floats:
    """(campaigns, features) from field units, with a floor per feature."""
    return np.log10(vectors.clip(floors), where=floors > 0, out=vectors.astype(float))


def unlogged(vectors: Floats, floors: Floats) -> Floats:
    return np.power(10.0, vectors, where=floors > 0, out=vectors.astype(float))
