"""The frame, ticks and title that are drawn around a vertical section."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..arrays import Floats
from ..grid import Grid
from ..wording import tick_label

AxisLineKind = Literal["frame", "distance", "elevation", "vertex", "title", "ground", "name"]


@dataclass(frozen=True)
class AxisLine:
    """One line of a section's axes.

    `points` is (n, 2) in the section's coordinates. The label belongs at the last point.
    """

    kind: AxisLineKind
    label: str
    points: Floats


@dataclass(frozen=True)
class SectionFrame:
    """The edges of a section in its own coordinates, from which the lines of its axes are built."""

    left: float
    right: float
    top: float
    base: float

    @classmethod
    def around(cls, grid: Grid) -> SectionFrame:
        """Return the frame along the outer edges of a grid."""
        (left, right), (top, base) = grid.locate(grid.lattice(2))[:, [0, -1]].tolist()
        return cls(left, right, top, base)

    @property
    def size(self) -> float:
        """The length of the longer side."""
        return max(self.right - self.left, self.top - self.base)

    @property
    def tick(self) -> float:
        """The length of a tick."""
        return self.size / 100

    def outline(self, left: float, right: float) -> AxisLine:
        """Return a rectangle of the full height, between two values of x."""
        top, base = self.top, self.base
        corners = (left, top), (right, top), (right, base), (left, base), (left, top)
        return axis_line("frame", "", *corners)

    def distance_tick(self, x: float, label: str) -> AxisLine:
        """Return a tick that hangs from the base."""
        return axis_line("distance", label, (x, self.base), (x, self.base - self.tick))

    def elevation_tick(self, x: float, y: float, label: str) -> AxisLine:
        """Return a tick that points left from (x, y)."""
        return axis_line("elevation", label, (x, y), (x - self.tick, y))

    def title(self, text: str, left_margin: int, top_margin: int) -> AxisLine:
        """Return the title, centred under the section. Margins are in lengths of a tick.

        Its line is not drawn. It spans the margins, so that Zoom to Layer shows every label.
        """
        tick = self.tick
        below = self.base - 5 * tick
        upper_right = self.right + 3 * tick, self.top + top_margin * tick
        lower_left = self.left - left_margin * tick, below - 3 * tick
        middle = (self.left + self.right) / 2
        return axis_line("title", text, upper_right, lower_left, (middle, below))


def length_label(value: float, unit: str) -> str:
    """Return a tick's label, such as "500 m"."""
    return f"{tick_label(value)} {unit}"


def axis_line(kind: AxisLineKind, label: str, *points: tuple[float, float]) -> AxisLine:
    """Return an `AxisLine` through (x, y) points."""
    return AxisLine(kind, label, np.array(points))


def round_values(low: float, high: float, count: float) -> list[float]:
    """Return about `count` multiples of 1, 2 or 5 times a power of ten, and at least two."""
    rough = (high - low) / max(count, 3)
    steps = 10.0 ** math.floor(math.log10(rough)) * np.array([1, 2, 5, 10])
    step = float(steps[steps <= 1.5 * rough][-1])
    first, last = math.ceil(low / step - 1e-6), math.floor(high / step + 1e-6)
    return [index * step for index in range(first, last + 1)]
