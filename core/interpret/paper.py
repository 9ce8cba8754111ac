"""How a map sheet is divided, and the round numbers of its scale, scale bar and grid.

Lengths on the page are in millimetres, from its top left corner.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

# The short and long sides of each paper, and the size of its text and margins against A3's
PAPERS = {
    "A4": (210, 297, 0.82),
    "A3": (297, 420, 1.0),
    "A2": (420, 594, 1.25),
    "A1": (594, 841, 1.6),
    "A0": (841, 1189, 2.1),
}
_SCALES = (1, 1.25, 1.5, 1.75, 2, 2.5, 3, 3.5, 4, 5, 6, 7, 8)
_STEPS = (1, 2, 5)
_MINUTES = (1 / 60, 2 / 60, 5 / 60, 10 / 60, 0.25, 0.5, 1, 2, 5, 10, 15, 30)
# On A3: the page's margin, the room for the grid's numbers, the title's height, and the panel's
# width beside the map or its height below it
_MARGIN, _NUMBERS, _TITLE, _BESIDE, _BELOW = 10, 6, 19, 84, 62


class Box(NamedTuple):
    """A rectangle on the page."""

    left: float
    top: float
    width: float
    height: float


@dataclass(frozen=True)
class Page:
    """The places of the `title`, the `map`, and the `panel` that explains it.

    The panel is `beside` the map or below it. Text and gaps are `size` times as large as on A3.
    """

    width: float
    height: float
    size: float
    title: Box
    map: Box
    panel: Box
    beside: bool

    def fit(self, across: float, down: float) -> float:
        """Return the least ground per millimetre at which the map holds ground of this size."""
        return 1.02 * max(across / self.map.width, down / self.map.height)


def pages(paper: str, across: float, down: float) -> Iterator[Page]:
    """Yield the page that shows ground of this shape largest, with ever more room for a legend."""
    for room in (1, 1.35, 1.8):
        options = [
            _page(paper, upright, beside, room)
            for upright in (down > across, down <= across)
            for beside in (True, False)
        ]
        yield min(options, key=lambda page: page.fit(across, down))


def _page(paper: str, upright: bool, beside: bool, room: float) -> Page:
    short, long, size = PAPERS[paper]
    width, height = (short, long) if upright else (long, short)
    margin, numbers = _MARGIN * size, _NUMBERS * size
    left, top = margin + numbers, margin + (_TITLE * size) + numbers
    right, bottom = width - margin, height - margin
    title = Box(left, margin, right - left, _TITLE * size)
    if beside:
        breadth = _BESIDE * size * room
        panel = Box(right - breadth, top, breadth, bottom - numbers - top)
        frame = Box(left, top, panel.left - 1.8 * numbers - left, panel.height)
    else:
        depth = _BELOW * size * room
        panel = Box(left, bottom - depth, right - numbers - left, depth)
        frame = Box(left, top, panel.width, panel.top - 1.8 * numbers - top)
    return Page(width, height, size, title, frame, panel, beside)


def round_scale(least: float) -> float:
    """Return the first usual denominator, such as 125,000, that is at least this."""
    return min(value for value in _multiples(least, _SCALES) if value >= least)


def round_step(most: float, degrees: bool = False) -> float:
    """Return the largest of 1, 2 or 5 times a power of ten, or of round angles, up to this."""
    if degrees and most >= _MINUTES[0]:
        return max(step for step in _MINUTES if step <= most)
    if degrees:
        return round_step(most * 3600 / 1.2) / 3600
    return max(value for value in _multiples(most, _STEPS) if value <= most)


def _multiples(near: float, steps: Sequence[float]) -> list[float]:
    power = math.floor(math.log10(near))
    return [step * 10.0**exponent for exponent in range(power - 1, power + 2) for step in steps]
