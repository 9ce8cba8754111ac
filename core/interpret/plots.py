"""Where values fall in a cross-plot or a ternary diagram. Both lie in the unit square, y up."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..arrays import Floats
from .radioelements import Quantity

# The share of values beyond each end of an axis. They are drawn on that end.
_BEYOND = 0.001
# Tails are heavy if the axis spans more interquartile ranges than this. A normal curve spans 4.6.
_HEAVY = 9
# The corners of a ternary diagram, one to a row: top, left and right
CORNERS = np.array([[0.5, math.sqrt(0.75)], [0.0, 0.0], [1.0, 0.0]])


@dataclass(frozen=True)
class Axis:
    """A scale from `low` to `high`, in field units.

    "asinh" is linear within `width` of `centre`, and logarithmic on both sides beyond that.
    """

    low: float
    high: float
    scale: Literal["linear", "log", "asinh"] = "linear"
    centre: float = 0.0
    width: float = 1.0

    def place(self, values: Floats) -> Floats:
        """Return how far along the axis values lie, from 0 to 1. NaN stays NaN."""
        start, end = self._stretch(np.array([self.low, self.high])).tolist()
        return (self._stretch(values.clip(self.low, self.high)) - start) / (end - start)

    def ticks(self, count: int) -> list[float]:
        """Return about `count` round values that are spread along the axis."""
        if self.scale == "linear":
            rough = (self.high - self.low) / count
            power = 10.0 ** math.floor(math.log10(rough))
            step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= 0.8 * rough)
            first, last = math.ceil(self.low / step), math.floor(self.high / step)
            return [index * step for index in range(first, last + 1)]
        if self.scale == "log":
            powers = range(math.floor(math.log10(self.low)), math.ceil(math.log10(self.high)) + 1)
            for factors in ((1, 2, 5), (1, 3), (1,)):
                values = (factor * 10.0**power for power in powers for factor in factors)
                usual = [value for value in values if self.low <= value <= self.high]
                if 3 <= len(usual) <= count + 1:
                    return usual
        start, end = self._stretch(np.array([self.low, self.high]))
        middles = (np.arange(count) + 0.5) / count
        spans = start + (end - start) * (middles[:, None] + np.array([-0.3, 0.3]) / count)
        ends = np.exp(spans) if self.scale == "log" else self.centre + self.width * np.sinh(spans)
        return [_roundest(low, high) for low, high in ends.tolist()]

    def _stretch(self, values: Floats) -> Floats:
        if self.scale == "log":
            return np.log(values)
        return np.arcsinh((values - self.centre) / self.width) if self.scale == "asinh" else values


def _roundest(low: float, high: float) -> float:
    """Return the number between two others that has the fewest digits."""
    if low <= 0 <= high:
        return 0.0
    power = 10.0 ** math.ceil(math.log10(max(abs(low), abs(high))))
    while True:
        for step in (power, power / 2, power / 5):
            if (value := math.ceil(low / step) * step) <= high:
                return value
        power /= 10


def fit_axis(values: Floats, compress: bool | None = None) -> Axis:
    """Return an axis for these values. By default, it compresses tails that are heavy."""
    known = values[np.isfinite(values)].astype(float)
    if not len(known):
        return Axis(0, 1)
    shares = [_BEYOND, 0.25, 0.5, 0.75, 1 - _BEYOND]
    low, lower, median, upper, high = np.quantile(known, shares).tolist()
    if low == high:
        low, high = float(known.min()), float(known.max())
    if low == high:
        margin = abs(low) / 10 or 1
        return Axis(low - margin, high + margin)
    heavy = high - low > _HEAVY * (upper - lower) > 0
    if not (heavy if compress is None else compress):
        return Axis(low, high)
    # A logarithm does little for values far from zero, such as a total field, or for a low tail.
    if low > 0 and high > 2 * low and (compress or high - median > median - low):
        return Axis(low, high, "log")
    return Axis(low, high, "asinh", median, (upper - lower) / 2 or (high - low) / 100)


@dataclass(frozen=True)
class CrossPlot:
    """Two quantities, each with its axis: across, and then up."""

    quantities: tuple[Quantity, ...]
    axes: tuple[Axis, ...]

    def place(self, values: Floats) -> Floats:
        """Return (2, n) positions from (layers, n) values. A cell with a gap has NaN."""
        pairs = zip(self.quantities, self.axes, strict=True)
        return np.array([axis.place(quantity.of(values)) for quantity, axis in pairs])


@dataclass(frozen=True)
class Ternary:
    """Three quantities as shares of their sum, each first divided by its `typical` value.

    So K in percent can be set against Th and U in ppm, and typical ground lies in the middle.
    """

    quantities: tuple[Quantity, ...]
    typical: tuple[float, ...]

    def place(self, values: Floats) -> Floats:
        """Return (2, n) positions from (layers, n) values.

        A negative value, which is noise in a count, is zero. A gap, or three zeros, gives NaN.
        """
        pairs = zip(self.quantities, self.typical, strict=True)
        parts = np.array([quantity.of(values).clip(0) / typical for quantity, typical in pairs])
        total = parts.sum(axis=0)
        places: Floats = CORNERS.T @ (parts / np.where(total > 0, total, np.nan))
        return places


def fit_ternary(quantities: tuple[Quantity, ...], values: Floats) -> Ternary:
    """Return a diagram scaled by the median of each quantity's positive values."""
    columns = (quantity.of(values) for quantity in quantities)
    positive = (column[column > 0] for column in columns)
    return Ternary(quantities, tuple(float(np.median(p)) if len(p) else 1.0 for p in positive))


Plot = CrossPlot | Ternary
