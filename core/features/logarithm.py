"""The rule for which layers are taken in logarithm."""

from __future__ import annotations

import numpy as np

from ..arrays import Floats, quantiles
from ..formats.units import is_electrical

# A layer with a larger share of cells at or below zero does not get it.
_MOST_NOT_POSITIVE = 0.05
# On a grid, steps between neighbours must be this many times larger in the top tenth of the values
# than in the bottom tenth. See test_a_unit_near_zero_on_a_linear_scale_is_not_split_by_a_logarithm.
_NOISE_GROWTH = 3
# A layer spans decades if P90 / P10 and P99 / P1 both reach these ratios, as in
# test_a_layer_that_spans_decades_is_taken_in_logarithm_and_its_logarithm_is_not,
_P90_TO_P10 = 25
_P99_TO_P1 = 80
# or if P97.5 / P2.5 and P97.5 / P50 both reach these.
_P97_TO_P2 = 300
_P97_TO_MEDIAN = 3
# An inversion leaves half of its cells within this factor of its starting model.
_BACKGROUND = 1.3
# It spans decades if its lowest and highest bodies, each of this share of the cells and this many,
# are in this ratio. See tests/features/test_logarithm.py.
_BODY_SHARE = 0.002
_FEWEST_IN_BODY = 3
_BODY_RATIO = 30
# Resistivities that stay below this may be logarithms already, whatever their unit says.
_LARGEST_LOGARITHM = 15
# A table's field is skewed if it has this many values, this skewness and this P95 / P5.
_FEWEST_SKEWED = 20
_LEAST_SKEWNESS = 0.75
_P95_TO_P5 = 3


def logarithm_reason(values: Floats, neighbours: Floats | None = None, unit: str = "") -> str:
    """Return why a layer needs a logarithm, as words that follow its name, or "" if it does not.

    Any layer needs one if it spans decades, or has the `unit` of resistivity or conductivity.
    Samples, which have no `neighbours`, also need one if they are skewed as concentrations are.
    """
    present = np.isfinite(values)
    beside = np.full(present.sum(), np.nan) if neighbours is None else neighbours[present]
    values = values[present].astype(np.float64)
    if not len(values) or (values <= 0).mean() > _MOST_NOT_POSITIVE:
        return ""
    if neighbours is None and len(values) < _FEWEST_SKEWED:
        return ""
    if _spans_decades(values, beside) or _departs_by_decades(values, beside):
        return "spans decades"
    if is_electrical(unit) and not 1 < values.max() < _LARGEST_LOGARITHM:
        return f"is in {unit}"
    return "is skewed" if neighbours is None and _is_skewed(values[values > 0]) else ""


def _spans_decades(values: Floats, neighbours: Floats) -> bool:
    """Return whether many values lie in the lower decades. Merely coming near zero is not that."""
    # The least value is often a detection limit, or a stand-in for water.
    above = values[values > values[values > 0].min()]
    if not len(above) or not _noise_grows(values, neighbours):
        return False
    p1, p2, p10, p50, p90, p97, p99 = quantiles(above, [0.01, 0.025, 0.1, 0.5, 0.9, 0.975, 0.99])
    wide_middle = p90 >= _P90_TO_P10 * p10 and p99 >= _P99_TO_P1 * p1
    wide_tails = p97 >= _P97_TO_P2 * p2 and p97 >= _P97_TO_MEDIAN * p50
    return bool(wide_middle or wide_tails)


def _departs_by_decades(values: Floats, neighbours: Floats) -> bool:
    """Return whether most cells stay near one value, as in an inversion, and bodies lie far off."""
    median = np.median(values)
    departing = (values < median / _BACKGROUND) | (values > median * _BACKGROUND)
    if values.min() <= 0 or departing.mean() > 0.5:
        return False
    # A spike's neighbour stays behind. Where there is no neighbour, the cell counts alone.
    rank = max(_FEWEST_IN_BODY, int(_BODY_SHARE * len(values)))
    above = values > values.min()
    if above.sum() <= rank:
        return False
    low = np.partition(np.fmax(values, neighbours)[above], rank)[rank]
    high = -np.partition(-np.fmin(values, neighbours), rank)[rank]
    return bool(high >= _BODY_RATIO * low) and _noise_grows(
        values[departing], neighbours[departing]
    )


def _noise_grows(values: Floats, neighbours: Floats) -> bool:
    """Return False if steps do not grow with the level, as for a unit that is merely near zero."""
    paired = np.isfinite(neighbours)
    steps = np.abs(values - neighbours)[paired][np.argsort(values[paired])]
    tenth = len(steps) // 10
    return not tenth or bool(np.median(steps[-tenth:]) >= _NOISE_GROWTH * np.median(steps[:tenth]))


def _is_skewed(positive: Floats) -> bool:
    """Return whether values have a long upper tail that a logarithm evens out."""
    least, low, high, most = quantiles(positive, [0.01, 0.05, 0.95, 0.99])
    if high < _P95_TO_P5 * low:
        return False
    plain, logged = (_skewness(f(positive.clip(least, most))) for f in (np.asarray, np.log))
    return plain > _LEAST_SKEWNESS and abs(logged) < plain


def _skewness(values: Floats) -> float:
    offsets = values - values.mean()
    return float(np.mean(offsets * offsets * offsets) / offsets.std() ** 3)
