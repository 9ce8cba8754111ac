"""The report's strip logs of drill holes and wells, and its sections along lines of soundings."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..arrays import Floats, Integers, quantiles
from ..formats.headings import with_unit
from ..model.model import Model
from ..wording import counted
from .content import (
    INK,
    WIDTH,
    Chart,
    Passage,
    Plotly,
    Section,
    axis,
    literal,
    named_ticks,
    png,
    series,
)
from .data import HoleView

_MOST_STRIPS, _MOST_LOGS, _MOST_TRACKS, _MOST_LINES = 30, 3, 8, 200
# With more classes than this, as in a SOM, the charts have no key.
_MOST_IN_KEY = 12
# Rows of pixels in a strip, and points in a curve
_STRIP_ROWS = 1500
_SECTION_ROWS, _SECTION_COLUMNS = 300, 1200
# A sounding is drawn this many usual spacings to either side, so that gaps in a line show.
_WIDEST_SPACING = 2
# About this many letters fit side by side over a chart.
_LETTERS_ACROSS = 80


def holes_section(view: HoleView, model: Model) -> Section:
    """Return the sections of any lines, or else strip logs."""
    if view.lines:
        return Section("Sections", _line_passages(view, model))
    logged = [
        np.sum((view.bases - view.tops)[rows] * (view.classes[rows] > 0)) for rows in view.rows
    ]
    longest = [hole for hole in np.argsort(np.negative(logged), kind="stable") if logged[hole] > 0]
    shown = sorted(longest[:_MOST_STRIPS])
    text = "Each row is drawn at its depth down the hole. White has no class."
    if len(longest) > len(shown):
        text += f" Of {len(longest):,} holes, these {len(shown)} have the most classified length."
    passages = [Passage("", text, [_strips(view, shown, model)])] if len(shown) > 1 else []
    for hole in sorted(longest[:_MOST_LOGS]):
        passages.append(Passage(view.names[hole], "", [_log(view, hole, model)]))
    return Section("Strip logs", passages)


def _pixels(classes: Integers, model: Model) -> Integers:
    colours = [(0, 0, 0, 0), *((*item.colour, 255) for item in model.classes)]
    return np.array(colours, np.uint8)[classes]


def _with_key(chart: Chart, model: Model) -> Chart:
    """Return the chart with the classes' colours and names above it."""
    if len(model.classes) > _MOST_IN_KEY:
        return chart
    entries = [
        {
            "x": [None],
            "y": [None],
            "mode": "markers",
            "marker": {
                "color": "rgb({},{},{})".format(*item.colour),
                "symbol": "square",
                "size": 12,
            },
            "name": literal(f"{number} · {item.character}", 40),
        }
        for number, item in enumerate(model.classes, 1)
    ]
    legend = {"orientation": "h", "y": 1, "yanchor": "bottom", "itemclick": False}
    return replace(
        chart,
        data=[*(trace | {"showlegend": False} for trace in chart.data), *entries],
        layout=chart.layout | {"showlegend": True, "legend": legend | {"itemdoubleclick": False}},
        height=chart.height + 20 * math.ceil(len(entries) / 3),
    )


def _classes_at(view: HoleView, hole: int, depths: Floats) -> Integers:
    rows = view.rows[hole]
    above = rows[(view.tops[rows].searchsorted(depths, "right") - 1).clip(0)]
    return view.classes[above] * ((depths >= view.tops[above]) & (depths <= view.bases[above]))


def _span(view: HoleView, holes: Sequence[int]) -> tuple[float, float]:
    """Return the depths between which these holes have classes."""
    rows = np.concatenate([view.rows[hole] for hole in holes])
    rows = rows[view.classes[rows] > 0]
    return float(view.tops[rows].min()), float(view.bases[rows].max())


def _middles(start: float, end: float, count: int) -> Floats:
    return start + (np.arange(count) + 0.5) * (end - start) / count


def _image(pixels: Integers, left: float, right: float, top: float, base: float) -> Plotly:
    place = {"x": left, "y": top, "sizex": right - left, "sizey": abs(top - base)}
    return {"source": png(pixels), "xref": "x", "yref": "y", "sizing": "stretch", **place}


def _strip(view: HoleView, hole: int, at: float, model: Model) -> Plotly:
    top, base = _span(view, [hole])
    classes = _classes_at(view, hole, _middles(top, base, _STRIP_ROWS))
    return _image(_pixels(classes[:, None], model), at - 0.4, at + 0.4, top, base)


def _corners(left: float, right: float, top: float, base: float) -> Plotly:
    return {"x": [left, right], "y": [top, base], "mode": "none", "hoverinfo": "skip"}


def _strips(view: HoleView, holes: Sequence[int], model: Model) -> Chart:
    top, base = _span(view, holes)
    right = len(holes) - 0.5
    names = [view.names[hole] for hole in holes]
    upright = max(map(len, names)) * len(names) > _LETTERS_ACROSS
    layout = {
        "images": [_strip(view, hole, at, model) for at, hole in enumerate(holes)],
        "xaxis": named_ticks(names, range=[-0.5, right], tickangle=-90 * upright),
        "yaxis": _length_axis("Depth", view, base, top),
    }
    return _with_key(Chart("strips", [_corners(-0.5, right, top, base)], layout, height=640), model)


def _log(view: HoleView, hole: int, model: Model) -> Chart:
    """Return one hole's classes beside its curves."""
    top, base = _span(view, [hole])
    step = len(view.rows[hole]) // _STRIP_ROWS + 1
    rows = view.rows[hole][::step]
    tops, bases = view.tops[rows], view.bases[rows]
    # A curve breaks where more is missing than the rows that were passed over.
    gaps = 2 * (np.flatnonzero(tops[1:] - bases[:-1] > step * (bases - tops)[1:]) + 1)
    depths = series(np.insert(np.column_stack([tops, bases]).ravel(), gaps, np.nan))
    logged = {part.rows[0] for part in model.transforms.steps if part.kind == "log"}
    labels = model.labels[:_MOST_TRACKS]
    layout: Plotly = {
        "images": [_strip(view, hole, 0, model)],
        "xaxis": named_ticks(["Class"], range=[-0.5, 0.5], domain=[0, 0.1], side="top"),
        "yaxis": _length_axis("Depth", view, base, top),
        "margin": {"l": 55, "r": 15, "t": 75, "b": 15},  # the buttons lie above the titles
    }
    traces = [_corners(-0.5, 0.5, top, base)]
    edges = np.linspace(0.1, 1, len(labels) + 1).tolist()
    for track, (label, values) in enumerate(zip(labels, view.values[:, rows], strict=False)):
        low, high = quantiles(values, (0, 1))
        in_logs = track in logged and 0 < 30 * low < high
        scale = {"type": "log", "dtick": 1} if in_logs else {"nticks": 4}
        domain = [edges[track] + 0.02, edges[track + 1]]
        layout[f"xaxis{track + 2}"] = axis(literal(label, 20), domain=domain, side="top", **scale)
        readings = series(np.insert(values.repeat(2), gaps, np.nan), 4)
        curve = {"x": readings, "y": depths, "xaxis": f"x{track + 2}"}
        traces.append(curve | {"mode": "lines", "line": {"color": INK, "width": 1}, "name": ""})
    return Chart(f"log-{hole}", traces, layout, height=560)


def _line_passages(view: HoleView, model: Model) -> list[Passage]:
    text = "Distance is measured along the line as it was flown, from its first sounding."
    text += " Each section is stretched to fill its frame."
    if len(view.lines) > _MOST_LINES:
        text += f" These are the first {_MOST_LINES} of {len(view.lines):,} lines."
    passages = [Passage("", text)]
    for index, (name, holes) in enumerate(list(view.lines.items())[:_MOST_LINES]):
        (east, north), (last_east, last_north) = view.collars[:2, holes[[0, -1]]].T.tolist()
        ends = f"from {east:.8g}, {north:.8g} to {last_east:.8g}, {last_north:.8g}"
        chart = _with_key(_line_section(view, holes, f"line-{index}", model), model)
        passages.append(
            Passage(f"Line {name}", f"{counted(len(holes), 'sounding')}, {ends}.", [chart])
        )
    return passages


def _line_section(view: HoleView, holes: Integers, name: str, model: Model) -> Chart:
    plan, ground = view.collars[:2, holes], view.collars[2, holes]
    steps = np.hypot(*np.diff(plan))
    distances = np.append(0, np.cumsum(steps))
    spacing = float(np.median(steps[steps > 0])) if steps.any() else 1.0
    left, right = -spacing / 2, float(distances[-1]) + spacing / 2
    depths = np.array([view.bases[view.rows[hole]].max() for hole in holes])
    top, base = float(ground.max()), float((ground - depths).min())
    along, elevations = _middles(left, right, _SECTION_COLUMNS), _middles(top, base, _SECTION_ROWS)
    nearest = ((distances[1:] + distances[:-1]) / 2).searchsorted(along)
    drawn, columns = np.unique(nearest, return_inverse=True)
    classes = np.column_stack(
        [_classes_at(view, int(holes[i]), ground[i] - elevations) for i in drawn]
    )
    reached = np.abs(distances[nearest] - along) <= _WIDEST_SPACING * spacing
    pixels = _pixels(classes[:, columns] * reached, model)
    layout = {
        "images": [_image(pixels, left, right, top, base)],
        "xaxis": _length_axis("Distance along the line", view, left, right),
        "yaxis": _length_axis("Elevation", view, base, top + (top - base) / 20),
    }
    return Chart(name, [_corners(left, right, top, base)], layout, WIDTH, 300)


def _length_axis(title: str, view: HoleView, start: float, end: float) -> Plotly:
    return axis(literal(with_unit(title, view.unit), 40), range=[start, end], tickformat=",~f")
