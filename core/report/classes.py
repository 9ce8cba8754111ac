"""The map, and its classes in words and in tables."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..arrays import Floats, Integers
from ..lengths import KM_PER_DEGREE, round_below, squeeze_at
from ..model.classes import hex_colour
from ..model.model import Model
from ..model.predict import LabelledSample
from ..model.summary import ClassRow, Quartiles
from ..wording import counted, listed, number, percent
from .content import (
    INK,
    WIDTH,
    Chart,
    HtmlCell,
    HtmlTable,
    Passage,
    Plotly,
    Section,
    axis,
    literal,
    png,
)
from .data import GRID, Overview, Terms

# Limits on the tables: their rows of classes or of nodes, entries in all, and columns in each
_MOST_CLASSES = 100
_MOST_NODES = 12
_MOST_ENTRIES = 1200
_COLUMNS = 7
_LEVELS = ("very high", "high", "very low", "low")
# Kaufman and Rousseeuw's reading of a mean silhouette.
_STANDINGS = ((0.5, "It is well separated"), (0.25, "It is weakly separated"))

# Of the 8 MB that a report may take, plotly.js has 5. Many layers need more of the rest.
_MOST_PICTURE_BYTES = 1_500_000
_MANY_LAYERS = 12
# The map's greatest height, in pixels
_TALLEST = 600


def are_nodes(model: Model) -> bool:
    """Return whether the model's classes are the ungrouped nodes of a SOM."""
    ungrouped = len(model.classes) == len(model.prototypes) and not model.revised
    return model.on_lattice and ungrouped


def class_words(model: Model) -> tuple[str, str]:
    """Return what the page calls one of the model's classes, and several."""
    return ("node", "nodes") if are_nodes(model) else ("class", "classes")


def telling_layers(labelled: LabelledSample) -> Integers:
    """Return the layers' indices, by falling share of their variance that is between classes."""

    def share(values: Floats) -> float:
        present = np.isfinite(values)
        if not present.any() or not np.ptp(values[present]):
            return 0
        offsets = values[present] - values[present].mean(dtype=float)
        sums = np.bincount(labelled.classes[present], offsets)
        sizes = np.bincount(labelled.classes[present]).clip(1)
        between = (sums**2 / sizes).sum() / np.square(offsets, dtype=float).sum()
        # A few values can fall into classes by chance, and would leave a cross-plot empty.
        return float(between * present.mean())

    shares = [-share(row) for row in labelled.transformed[: len(labelled.values)]]
    return np.argsort(shares, kind="stable")


def legend_passage(rows: Sequence[ClassRow], model: Model, terms: Terms) -> Passage:
    """Return the legend, with each class's colour, name and a sentence on it."""
    shown, remark = _largest_rows(rows, model)
    lines = [
        [
            _name_cell(row),
            HtmlCell(row.character, tone="strong"),
            HtmlCell(sentence(row, model.layers, terms)),
        ]
        for row in shown
    ]
    return Passage("Legend", remark, [HtmlTable((), lines, "legend")])


def sentence(row: ClassRow, layers: Sequence[str], terms: Terms) -> str:
    """Describe a class in words: its size, where it is high or low, and how distinct it is."""
    verb, place = ("Covers", "on") if terms == GRID else ("Holds", "in")
    if not row.cells:
        return "Does not occur " + (
            "in this model." if row.body else f"{place} this {terms.whole}."
        )
    size = counted(row.cells, terms.cell) if row.area is None else f"{number(row.area)} km²"
    levels = [spread.level if spread else "" for spread in row.layers]
    traits = [
        f"{level} in {_layer_list(names, terms)}"
        for level in _LEVELS
        if (
            names := [
                name
                for name, layer_level in zip(layers, levels, strict=True)
                if layer_level == level
            ]
        )
    ]
    text = f"{verb} {percent(row.share)} of the {terms.whole} ({size})"
    if row.body:
        text = f"Fills {percent(row.share)} of the model ({number(row.body.volume)} km³)"
    if traits:
        text += f" and is {'; '.join(traits)}"
    elif "medium" in levels:
        text += f" and is neither high nor low in any {terms.layer}"
    if row.silhouette is None:
        return f"{text}."
    standings = (words for least, words in _STANDINGS if row.silhouette >= least)
    return f"{text}. {next(standings, 'It grades into other classes')}."


def _layer_list(names: Sequence[str], terms: Terms) -> str:
    """Layers by name, or by count where the names would swamp the sentence."""
    text = listed(names, 5)
    return text if len(text) <= 80 or len(names) <= 2 else f"{len(names)} {terms.layer}s"


def class_tables(
    rows: Sequence[ClassRow], model: Model, labelled: LabelledSample, unit: str, terms: Terms
) -> Section:
    """Return the section on each class's size, levels and quartiles.

    `unit` is that of the depths and elevations of a 3D result.
    """
    shown, remark = _largest_rows(rows, model)
    word = class_words(model)[0].capitalize()
    named = model.supervised
    layers = sorted(telling_layers(labelled)[: _MOST_ENTRIES // max(len(shown), 1)].tolist())
    if len(layers) < len(model.layers):
        remark += (
            f" These are the {len(layers)} of {len(model.layers)} {terms.layer}s that best tell "
            "the classes apart; the SUMMARY output has them all."
        )
    parts = np.array_split(layers, -(-len(layers) // _COLUMNS))
    ranges = {layer: _usual_spread(shown, layer) for layer in layers}

    def tables(levels: bool) -> list[HtmlTable]:
        return [
            HtmlTable(
                [word, *(model.labels[layer] for layer in part)],
                [
                    [
                        _name_cell(row, named),
                        *(_layer_cell(row.layers[i], ranges[i], levels) for i in part),
                    ]
                    for row in shown
                ],
                "grid named" if named else "grid",
            )
            for part in parts
        ]

    ranks = (
        f"Where the median ranks among all {terms.cell}s: very low is the bottom 5%, low up to "
        "38%, high from 62%, and very high the top 5%."
    )
    if model.transforms.angles:
        ranks += " An angle has its mean direction instead."
    spreads = (
        f"The median, and below it the quartiles, between which half of the {terms.cell}s lie."
    )
    return Section(
        f"What each {word.lower()} is",
        [
            Passage("Size", "", [_size_table(shown, word, unit, terms, named)]),
            Passage("From very low to very high", f"{ranks} {remark}", tables(levels=True)),
            Passage(f"In {terms.units}", spreads, tables(levels=False)),
        ],
    )


def _largest_rows(rows: Sequence[ClassRow], model: Model) -> tuple[Sequence[ClassRow], str]:
    most, word = _MOST_NODES if are_nodes(model) else _MOST_CLASSES, class_words(model)[1]
    if len(rows) <= most:
        return rows, ""
    largest = sorted(rows, key=lambda row: -row.share)[:most]
    remark = f"The {most} largest of {len(rows):,} {word} are listed; the SUMMARY output has all."
    return sorted(largest, key=lambda row: row.number), remark


def _name_cell(row: ClassRow, named: bool = False) -> HtmlCell:
    """A class that was taught is known by its name, and any other by its number."""
    if named:
        return HtmlCell(row.character, swatch=hex_colour(row.colour), tone="strong")
    return HtmlCell(str(row.number), swatch=hex_colour(row.colour), tone="name")


def _size_table(
    rows: Sequence[ClassRow], word: str, unit: str, terms: Terms, named: bool
) -> HtmlTable:
    bodies = [row.body for row in rows]
    columns = {
        f"{terms.cell.capitalize()}s": [f"{row.cells:,}" for row in rows],
        "Area (km²)": ["" if row.area is None else number(row.area) for row in rows],
        "Volume (km³)": [number(body.volume) if body else "" for body in bodies],
        "Share": [f"{row.share:.1%}" for row in rows],
        f"Depth ({unit})": [_span_text(body.depths) if body else "" for body in bodies],
        f"Elevation ({unit})": [_span_text(body.elevations) if body else "" for body in bodies],
        "Mean silhouette": ["" if r.silhouette is None else f"{r.silhouette:.2f}" for r in rows],
    }
    columns = {title: texts for title, texts in columns.items() if any(texts)}
    lines = [
        [_name_cell(row, named), *(HtmlCell(text or "–") for text in texts)]
        for row, *texts in zip(rows, *columns.values(), strict=True)
    ]
    return HtmlTable([word, *columns], lines, "grid named" if named else "grid")


def _span_text(ends: tuple[float, float] | None) -> str:
    return " to ".join(number(end, ends[1] - ends[0]) for end in ends) if ends else ""


def _usual_spread(rows: Sequence[ClassRow], layer: int) -> float:
    """The usual spread within a class, which sets how many digits are worth showing."""
    spreads = [spread.high - spread.low for row in rows if (spread := row.layers[layer])]
    return float(np.median(spreads)) if spreads else 0


def _layer_cell(spread: Quartiles | None, usual: float, as_level: bool) -> HtmlCell:
    if spread is None:
        return HtmlCell("no data", tone="faint")
    if as_level:
        return HtmlCell(
            spread.level or f"{spread.median:.0f}°", tone=spread.level.replace(" ", "-")
        )
    scale = min(usual, spread.high - spread.low) or usual
    low, median, high = (number(value, scale) for value in (spread.low, spread.median, spread.high))
    return HtmlCell(median, f"{low} to {high}")


def map_chart(overview: Overview, model: Model) -> Chart:
    """Return the map as a picture, with axes and a scale bar."""
    west, south, east, north = map(float, overview.bounds)
    unit = overview.unit
    degrees = unit == "degrees"
    squeeze = squeeze_at((south + north) / 2) if degrees else 1
    shape = abs(north - south) / (abs(east - west) * squeeze or 1)
    image = {"source": _picture(overview, model), "xref": "x", "yref": "y", "sizing": "stretch"}
    place = {"x": west, "y": north, "sizex": abs(east - west), "sizey": abs(north - south)}
    titles = ("Longitude", "Latitude") if degrees else ("Easting", "Northing")
    across, up = (f"{title} ({literal(unit)})" if unit else title for title in titles)
    frame = {"mirror": True, "ticks": "outside", "showgrid": False, "constrain": "domain"}
    frame |= {"tickformat": ",~f", "linecolor": INK}
    tall = min(max(round((WIDTH - 120) * shape), 40), _TALLEST)
    wide = min(WIDTH - 120, tall / (shape or 1))
    columns = {"nticks": max(int(wide / 100), 2) + 1, "tickangle": 0}
    layout = {
        "images": [image | place],
        "xaxis": axis(across, range=[west, east], **frame, **columns),
        "yaxis": axis(up, range=[south, north], scaleanchor="x", scaleratio=1 / squeeze, **frame),
        "margin": {"l": 90, "r": 30, "t": 40, "b": 50},
    }
    if degrees:
        layout |= _scale_bar(west, east, KM_PER_DEGREE * squeeze, "km")
    elif unit == "m" and east - west >= 4000:
        layout |= _scale_bar(west, east, 0.001, "km")
    else:
        layout |= _scale_bar(west, east, 1, unit or "map units")
    corners = {"x": [west, east], "y": [south, north], "mode": "none", "hoverinfo": "skip"}
    return Chart("map", [corners], layout, height=tall + 90)


def _picture(overview: Overview, model: Model) -> str:
    palette = np.array([(0, 0, 0), *(map_class.colour for map_class in model.classes)], np.uint8)
    # Sixteen levels of opacity look the same as 256, and compress far better.
    opacity = np.where(overview.classes > 0, (overview.opacity.astype(int) + 8) // 17 * 17, 0)
    pixels = np.dstack([palette[overview.classes], opacity.astype(np.uint8)])
    step, most = 1, _MOST_PICTURE_BYTES / (2 if len(model.layers) > _MANY_LAYERS else 1)
    while len(picture := png(pixels[::step, ::step])) > most:  # speckle
        step += 1
    return picture


def _scale_bar(west: float, east: float, per_unit: float, unit: str) -> Plotly:
    """A round length of up to a quarter of the width, above the frame. It follows a zoom."""
    length = round_below(abs(east - west) * per_unit / 4 or 1)
    end = west + length / per_unit
    bar = {"type": "rect", "x0": west, "x1": end, "fillcolor": INK, "line": {"width": 0}}
    bar |= {"yref": "y domain", "ysizemode": "pixel", "yanchor": 1, "y0": 10, "y1": 15}
    label = {"text": literal(f"{length:,g} {unit}"), "x": end, "xanchor": "left", "xshift": 4}
    label |= {"yref": "y domain", "y": 1, "yanchor": "middle", "yshift": 13, "showarrow": False}
    return {"shapes": [bar], "annotations": [label]}
