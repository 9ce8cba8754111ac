"""Cells that an inversion holds at a made-up value, because they lie above the ground."""

from __future__ import annotations

import numpy as np

from ..arrays import Floats, Mask
from ..feedback import Feedback
from ..sources.fill_values import FillValues

# Ohm-m. No rock comes near it.
_INSULATOR = 1e10
# UBC's inactive cells, and air as a conductivity or resistivity and as their logarithms
_MARKS = (-100, -99999, 1e-8, 1e8, -8, 8, np.log(1e-8), np.log(1e8), 12, np.log(1e12), 17)
# Air in a model of susceptibility, which is otherwise never negative
_MAGNETIC_AIR = -1.0
# A property this small is in g/cm³ or SI, in which −100 is no rock's value.
_SMALL = 20


def blank_air(name: str, values: Floats, feedback: Feedback) -> Mask | None:
    """Set air and fill values to NaN. Gives the air, if there is any.

    A mark counts only if it is the property's extreme and hangs from the top of the model, since
    −100 kg/m³ is also a density contrast, and 1e-8 a lower bound on susceptibility.
    """
    air = None
    for mark in _marks(values):
        hits = _equal(values, mark)
        hanging = _hanging(hits, values)
        rest = np.abs(values[~hits])
        if mark == -100 and np.fmax.reduce(rest, initial=0) < _SMALL:
            blank = hits
        elif hanging.sum() >= 0.9 * hits.sum() or mark >= _INSULATOR:
            blank = hanging
        else:
            continue
        if blank.any() and not blank.all():
            values[blank] = np.nan
            air = hanging if air is None else air | hanging
            feedback.note(f'"{name}" has {blank.sum():,} air or inactive cells of {mark:.6g}.')
    fills = FillValues(lambda: iter(values))
    fills.blank(values)
    for mark in sorted(fills.found):
        feedback.note(f'"{name}" has cells of {mark:.10g}. They are taken as missing.')
    return air


def _marks(values: Floats) -> list[float]:
    extremes = {float(f.reduce(values, axis=None)) for f in (np.fmin, np.fmax)}
    marks = [
        each
        for each in sorted(extremes)
        if _INSULATOR <= each < np.inf or np.isclose(each, _MARKS, rtol=1e-5, atol=0).any()
    ]
    # Among other negative values, −1 is a bound on a density contrast, or a logarithm.
    if min(extremes) == _MAGNETIC_AIR and (values[values < 0] == _MAGNETIC_AIR).all():
        return [_MAGNETIC_AIR, *marks]
    return marks


def _equal(values: Floats, mark: float) -> Mask:
    return values >= _INSULATOR if mark >= _INSULATOR else values == np.float32(mark)


def _hanging(hits: Mask, values: Floats) -> Mask:
    """The hits that have nothing above them but more hits, or no data."""
    hanging, open_above = np.zeros_like(hits), np.ones(hits.shape[1:], bool)
    for level, own, found in zip(values, hits, hanging, strict=True):
        open_above &= own | np.isnan(level)
        if not open_above.any():
            break
        found[:] = own & open_above
    return hanging
