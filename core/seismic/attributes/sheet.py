"""Lines laid side by side on one grid of distance and depth, with their axes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...arrays import Floats, Integers
from ...errors import InputError
from ...grid import Grid
from ...style.axes import AxisLine, SectionFrame, axis_line, length_label, round_values
from ...wording import vertical_scale
from .lines import GeometrySettings, Line

MAX_ROWS = 70_000
MAX_COLUMNS = 5_000_000
# A step between traces this many times those around it is a gap in the line.
_GAP_RATIO = 2.5
# Wider than any window of spatial context is likely to be, and than two labels.
_FEWEST_BETWEEN, _SHARE_BETWEEN = 16, 0.06
# A line keeps true scale if it is at most this many times as wide as tall, or as tall as wide.
_FLATTEST, _TALLEST = 6, 3

# About this many ticks lie along the sheet's longer side.
_TICKS = 7


@dataclass(frozen=True)
class Panel:
    """A line's place, from column `start`. Attributes are measured on real traces, since blending
    them would raise their similarity: `traces` are their numbers, with −1 at a gap, and `steps`
    the metres between them. `shown` indexes both for each column, and is −1 for none."""

    line: Line
    start: int
    traces: Integers
    steps: Floats
    shown: Integers


@dataclass(frozen=True)
class Sheet:
    """The grid that the lines share, with a panel for each.

    Columns are `spacing` metres apart, and row 0 is centred on `top`. That and `interval` are in ms
    or m, and one of those is `metres` long.
    """

    panels: Sequence[Panel]
    spacing: float
    top: float
    interval: float
    rows: int
    metres: float
    exaggeration: float

    @property
    def timed(self) -> bool:
        """Whether the vertical axis is two-way time, and not depth."""
        return self.panels[0].line.timed

    @property
    def grid(self) -> Grid:
        """The raster's grid, whose x is distance and whose y is exaggerated height, in metres."""
        scale, last = self.metres * self.exaggeration, self.panels[-1]
        upper, down = (self.interval / 2 - self.top) * scale, self.interval * scale
        transform = (-self.spacing / 2, self.spacing, 0.0, upper, 0.0, -down)
        return Grid(self.rows, last.start + len(last.shown), transform)


def lay_out(lines: Sequence[Line], geometry: GeometrySettings, step_out: int) -> Sheet:
    """Lay lines side by side at their coarsest sampling, so a window means the same in all."""
    if len(kinds := {line.timed: line.name for line in lines}) > 1:
        raise InputError(
            f'"{kinds[True]}" seems to be in time and "{kinds[False]}" in depth. If they are '
            "alike, set the vertical axis (domain); if not, run them separately."
        )
    spacing = max(line.spacing for line in lines)
    interval = max(line.interval for line in lines)
    top = min(float(line.tops.min()) for line in lines)
    base = max(line.tops.max() + (line.samples - 1) * line.interval for line in lines)
    rows = math.floor((base - top) / interval + 1e-6) + 1
    widths = [round(line.distances[-1] / spacing) + 1 for line in lines]
    if rows > MAX_ROWS or sum(widths) > MAX_COLUMNS:
        raise InputError(
            f"The section would be {sum(widths):,} traces by {rows:,} samples, and the limit is "
            f"{MAX_COLUMNS:,} by {MAX_ROWS:,}. Check the coordinates and the delay times."
        )
    between = max(_FEWEST_BETWEEN, round(_SHARE_BETWEEN * max(widths)))
    starts = np.r_[0, np.cumsum(np.add(widths, between))].tolist()
    panels = [
        _panel(*placement, spacing, step_out)
        for placement in zip(lines, starts[:-1], widths, strict=True)
    ]
    metres = geometry.velocity / 2000 if lines[0].timed else 1.0
    aspect = max(widths) * spacing / (rows * interval * metres)
    stretch = geometry.exaggeration or _readable_exaggeration(aspect)
    return Sheet(panels, spacing, top, interval, rows, metres, stretch)


def _panel(line: Line, start: int, width: int, spacing: float, step_out: int) -> Panel:
    stride = max(round(spacing / line.spacing), 1)
    traces = np.arange(0, len(line.distances), min(stride, len(line.distances) - 1))
    places = line.distances[traces]
    legs = np.diff(places)
    usual = np.median(sliding_window_view(np.pad(legs, 4, "reflect"), 9), axis=1)
    gap = legs > _GAP_RATIO * usual
    legs = np.pad(np.where(gap, np.nan, legs), 1, constant_values=np.nan)
    steps = (np.fmin(legs[:-1], legs[1:]) + np.fmax(legs[:-1], legs[1:])) / 2
    steps = np.nan_to_num(steps, nan=spacing)
    centres = spacing * np.arange(width)
    nearest = np.searchsorted((places[:-1] + places[1:]) / 2, centres)
    near = np.abs(places[nearest] - centres) <= 0.75 * np.maximum(steps[nearest], spacing)
    shown = np.where(near, nearest + step_out * np.r_[0, gap.cumsum()][nearest], -1)
    # Enough blank traces that no window reaches across a gap
    breaks = np.repeat(np.flatnonzero(gap) + 1, step_out)
    return Panel(line, start, np.insert(traces, breaks, -1), np.insert(steps, breaks, 1), shown)


def _readable_exaggeration(aspect: float) -> float:
    """1, or the round exaggeration that makes a line about twice as wide as it is tall."""
    if 1 / _TALLEST <= aspect <= _FLATTEST:
        return 1.0
    steps = 10.0 ** math.floor(math.log10(aspect / 2)) * np.array([1, 2, 5, 10])
    return float(steps[np.abs(np.log(2 * steps / aspect)).argmin()])


def sheet_axes(sheet: Sheet) -> list[AxisLine]:
    """Return the frame, name and ticks of each panel, and the title."""
    frame, scale = SectionFrame.around(sheet.grid), sheet.metres * sheet.exaggeration
    left, top, base = frame.left, frame.top, frame.base
    lines = []
    for panel in sheet.panels:
        origin, width = panel.start * sheet.spacing, len(panel.shown) * sheet.spacing
        first = left + origin
        lines.append(frame.outline(first, first + width))
        above_middle = first + width / 2, top + frame.tick
        lines.append(axis_line("name", panel.line.name, (first, top), above_middle))
        for distance in round_values(0, width + left, _TICKS * width / frame.size):
            lines.append(frame.distance_tick(origin + distance, length_label(distance, "m")))

    # Only the left frame has room for labels, but each has the ticks.
    unit, sign = ("ms", 1) if sheet.timed else ("m", -1 if _above_datum(sheet) else 1)
    count = 1.5 * _TICKS * (top - base) / frame.size
    for level in round_values(-top / scale, -base / scale, count):
        for panel in sheet.panels:
            x, y = left + panel.start * sheet.spacing, -level * scale
            label = "" if panel.start else length_label(sign * level, unit)
            lines.append(frame.elevation_tick(x, y, label))
    return [*lines, frame.title(sheet_title(sheet), left_margin=10, top_margin=5)]


def sheet_title(sheet: Sheet) -> str:
    """Return a title that names the axes and the vertical exaggeration."""
    vertical = "Two-way time" if sheet.timed else "Elevation" if _above_datum(sheet) else "Depth"
    speed = f" at {2000 * sheet.metres:,.10g} m/s" if sheet.timed else ""
    return f"{vertical} against distance, {vertical_scale(sheet.exaggeration)}{speed}"


def _above_datum(sheet: Sheet) -> bool:
    return sheet.top < -sheet.interval
