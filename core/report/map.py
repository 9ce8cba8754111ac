"""The map: its frame, the cells from which page.map.js paints it, and small pictures of it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..grid import NO_UNIT
from ..lengths import KM_PER_DEGREE, squeeze_at
from ..model.classes import MapClass, hex_colour
from ..model.model import Model
from ..wording import number
from .classes import are_nodes, class_name, class_words
from .content import (
    INK,
    WIDTH,
    Chart,
    HtmlCell,
    HtmlTable,
    Passage,
    Plotly,
    axis,
    literal,
    packed,
    png,
)
from .data import Overview, RunRecord

# Of the 8 MB that a report may take, plotly.js has 5. Many layers need more of the rest.
_MOST_CELL_BYTES = 1_200_000
_MANY_LAYERS = 12
# In pixels: the frame's greatest height, its margins, and the longer side of a small picture
_TALLEST = 610
_MARGINS = {"l": 48, "r": 12, "t": 28, "b": 44}
_SMALL_SIDE = 400
_MOST_LEGEND_ENTRIES, _MOST_KEY_ENTRIES = 60, 24


def map_passage(overview: Overview, model: Model, title: str, run: RunRecord) -> Passage:
    """Return the map and how to read it. A picture saved from it has the `title`."""
    text = "Classes group cells with similar measurements; they are not mapped rock units."
    if model.domains:
        around = model.domains.neighbourhood
        scale = f"{number(around.width * around.cell)} {overview.unit or NO_UNIT}"
        text = (
            "Classes are domains, not mapped rock units: each cell is classified by the level "
            f"and texture of the layers around it, at a scale of {scale}. Bodies much "
            "narrower than twice that merge into their surroundings."
        )
    if model.supervised:
        text = "Each cell has the training class that it most resembles, even if only slightly."
    if model.classifier:
        text = "Each cell has its likeliest unit, and its confidence is that unit's probability."
    if model.fades:
        text += " Paler colours are less certain."
    word = class_words(model)[0]
    hint = f"Point at the map to name a {word}, and click or tap to see it alone."
    layout = _frame(overview)
    tall = min(round((WIDTH - _MARGINS["l"] - _MARGINS["r"]) * map_shape(overview)), _TALLEST)
    extras = _cells(overview, model) | _labels(overview, model)
    extras |= {"role": "map", "title": literal(title, 90), "credits": literal(run.credits, 150)}
    corners = {"x": layout["xaxis"]["range"], "y": layout["yaxis"]["range"]}
    chart = Chart(
        "map",
        [corners | {"mode": "none", "hoverinfo": "skip"}],
        layout,
        height=max(tall, 40) + _MARGINS["t"] + _MARGINS["b"],
        extras=extras,
        preview=small_picture(overview, model.classes),
    )
    return Passage("", text, [chart, *_printed_key(model)], hint=hint)


def _printed_key(model: Model) -> list[HtmlTable]:
    """On paper the legend starts a new sheet, so the map has a short key under it."""
    if are_nodes(model) or len(model.classes) > _MOST_KEY_ENTRIES:
        return []
    rows = [
        [HtmlCell(class_name(model, index + 1), swatch=hex_colour(item.colour))]
        for index, item in enumerate(model.classes)
    ]
    return [HtmlTable((), rows, "key", columns=3)]


def map_shape(overview: Overview) -> float:
    """Return the map's height over its width, on the ground."""
    west, south, east, north = overview.bounds
    return float(abs(north - south) / (abs(east - west) * _squeeze(overview) or 1))


def small_picture(overview: Overview, classes: Sequence[MapClass]) -> str:
    """Return the map as a PNG in its true shape, with no fade."""
    shape = map_shape(overview)
    width = _SMALL_SIDE / max(shape, 1)
    rows, columns = (
        ((np.arange(pixels) + 0.5) * cells / pixels).astype(int)
        for pixels, cells in zip(
            (math.ceil(width * shape), math.ceil(width)), overview.classes.shape, strict=True
        )
    )
    palette = np.array([(0, 0, 0, 0), *((*each.colour, 255) for each in classes)], np.uint8)
    return png(palette[overview.classes[np.ix_(rows, columns)]])


def _squeeze(overview: Overview) -> float:
    _, south, _, north = overview.bounds
    return squeeze_at((south + north) / 2) if overview.unit == "degrees" else 1


def _frame(overview: Overview) -> Plotly:
    west, south, east, north = map(float, overview.bounds)
    unit = overview.unit
    titles = ("Longitude", "Latitude") if unit == "degrees" else ("Easting", "Northing")
    across, up = (f"{title} ({literal(unit)})" if unit else title for title in titles)
    style = {"mirror": True, "ticks": "outside", "showgrid": False, "constrain": "domain"}
    style |= {"tickformat": ",~f", "linecolor": INK, "automargin": False}
    image = {"xref": "x", "yref": "y", "sizing": "stretch", "x": west, "y": north}
    scale = {"scaleanchor": "x", "scaleratio": 1 / _squeeze(overview)}
    return {
        "images": [image | {"sizex": abs(east - west), "sizey": abs(north - south)}],
        "xaxis": axis(across, range=[west, east], tickangle=0, **style),
        "yaxis": axis(up, range=[south, north], tickangle=-90, **scale, **style),
        "margin": _MARGINS,
    }


def _cells(overview: Overview, model: Model) -> dict[str, Any]:
    """The classes and the fade, thinned further if speckle would make the page too large."""
    # Sixteen levels of opacity look the same as 256, and compress far better.
    opacity = ((overview.opacity.astype(int) + 8) // 17 * 17).astype(np.uint8)
    arrays = {"classes": overview.classes.astype(model.class_type), "opacity": opacity}
    step, most = 1, _MOST_CELL_BYTES / (2 if len(model.layers) > _MANY_LAYERS else 1)
    while True:
        cells = {name: packed(values[::step, ::step]) for name, values in arrays.items()}
        if sum(len(part["bytes"]) for part in cells.values()) <= most:
            rows, columns = opacity[::step, ::step].shape
            return {**cells, "rows": rows, "columns": columns, "fades": model.fades}
        step += 1


def _labels(overview: Overview, model: Model) -> dict[str, Any]:
    """What the tooltip, the scale bar and the legend of a saved picture need."""
    west, _, east, _ = overview.bounds
    names = [class_name(model, index + 1) for index in range(len(model.classes))]
    listed = not are_nodes(model) and len(names) <= _MOST_LEGEND_ENTRIES
    scale = 1.0, literal(overview.unit or NO_UNIT)
    if overview.unit == "degrees":
        scale = 1000 * KM_PER_DEGREE * _squeeze(overview), "m"
    cell = abs(east - west) / overview.classes.shape[1]
    return {
        "names": names,
        "legend": [literal(name, 56) for name in names] if listed else [],
        "colours": [hex_colour(map_class.colour) for map_class in model.classes],
        "bounds": list(map(float, overview.bounds)),
        "shape": map_shape(overview),
        "scale": scale,
        "decimals": max(-math.floor(math.log10(cell or 1)), 0),
    }
