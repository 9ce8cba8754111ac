"""The classes, in words and in tables."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from ..arrays import Floats, Integers
from ..formats.units import DIMENSIONLESS, without_stated_unit
from ..model.classes import hex_colour, unit_numbers
from ..model.model import Model
from ..model.predict import LabelledSample
from ..model.summary import ClassRow, Quartiles
from ..validity.choose_k import is_continuum
from ..wording import counted, listed, number, percent
from .content import (
    HtmlCell,
    HtmlTable,
    Passage,
    Section,
)
from .data import GRID, Terms

# Limits on the tables: their rows of classes or of nodes, and entries in all
_MOST_CLASSES = 100
_MOST_NODES = 12
_MOST_ENTRIES = 1200
_LEVELS = ("very high", "high", "very low", "low")
# Kaufman and Rousseeuw's reading of a mean silhouette.
WEAKLY_SEPARATED = 0.25
_WELL_SEPARATED = 0.5
# The layers that a class's sentence names
_MOST_TRAITS = 4
# The pixels that a table has for its layers, and those that a letter of a heading takes
_TABLE_ROOM, _LETTER = 740, 8
# Those that a column of names takes from it, and the least for a column of quartiles
_NAME_ROOM, _LEAST_COLUMN = 40, 105
# The letters of a name that fit on two lines of its column
_LONGEST_NAME = 30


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


def class_name(model: Model, number: int) -> str:
    """Return a class's number with its name."""
    name = model.classes[number - 1].character
    return f"Node {number} · {name}" if are_nodes(model) else f"{number} · {name}"


def layer_unit(model: Model, layer: int) -> str:
    """Return what follows a value of the layer, such as " ppm", or "" if it has no unit."""
    unit = model.units[layer] if model.units else ""
    if unit in ("", DIMENSIONLESS):
        return ""
    return "%" if unit.casefold() in ("%", "pct", "percent") else f" {unit}"


def layer_title(model: Model, layer: int) -> str:
    """Return a layer's heading, such as "potassium (%)" for one that is named "potassium_pct"."""
    unit = layer_unit(model, layer).strip()
    return f"{without_stated_unit(model.layers[layer])} ({unit})" if unit else model.labels[layer]


def legend_passage(rows: Sequence[ClassRow], model: Model, terms: Terms, on_map: bool) -> Passage:
    """Return the legend, with each class's colour, name and a sentence on it.

    If the classes are `on_map` and fade there, each swatch also shows its palest.
    """
    shown, remark = _largest_rows(rows, model)
    palest = f"{round(2.55 * model.fade.min_opacity):02x}"
    scales = [(_middle_value(rows, i), _usual_spread(rows, i)) for i in range(len(model.layers))]
    joins = _joins(rows, model) if on_map else {}
    lines = []
    for row in shown:
        swatch = hex_colour(row.colour)
        if on_map and model.fades:
            swatch = f"linear-gradient(to right, {swatch} 55%, {swatch}{palest})"
        sentence = _sentence(row, _traits(row, scales, model), terms)
        sentence += _standing(row, model) + joins.get(row.number, "")
        lines.append(
            [
                HtmlCell(str(row.number), swatch=swatch, tone="name", selects=row.number),
                HtmlCell(row.character, tone="strong"),
                HtmlCell(row.note, sentence) if row.note else HtmlCell(sentence),
            ]
        )
    text = (
        f"High and low are relative to this {'model' if any(r.body for r in rows) else terms.whole}"
        f", and each value is the median of the {class_words(model)[0]}'s {terms.cell}s. {remark}"
    )
    return Passage("Legend", text.strip(), [HtmlTable((), lines, "legend", breaks=True)])


def _sentence(row: ClassRow, traits: str, terms: Terms) -> str:
    """Describe a class in words: its size, and where it is high or low."""
    verb, place = ("Covers", "on") if terms == GRID else ("Holds", "in")
    if not row.cells:
        return "Does not occur " + (
            "in this model." if row.body else f"{place} this {terms.whole}."
        )
    size = counted(row.cells, terms.cell) if row.area is None else f"{number(row.area)} km²"
    sentences = [f"{verb} {percent(row.share)} of the {terms.whole} ({size})"]
    if row.body:
        sentences = [f"Fills {percent(row.share)} of the model ({number(row.body.volume)} km³)"]
    if traits:
        sentences.append(traits[0].upper() + traits[1:])
    elif (levels := {one.level for one in row.layers if one} - {""}) and levels.isdisjoint(_LEVELS):
        sentences.append(f"Neither high nor low in any {terms.layer}")
    return ". ".join(sentences) + "."


def _standing(row: ClassRow, model: Model) -> str:
    """Return a sentence on how distinct a class is, after a space, or "" if that is unknown."""
    if row.silhouette is None or not row.cells:
        return ""
    if row.silhouette < WEAKLY_SEPARATED:
        return " It grades into other classes."
    if row.silhouette < _WELL_SEPARATED:
        return " It is weakly separated."
    # Slices of a continuum in few layers score highly too, with no gap between them.
    return " It is compact." if is_continuum(model.diagnostics) else " It is well separated."


def _joins(rows: Sequence[ClassRow], model: Model) -> dict[int, str]:
    """Return a sentence, after a space, for each class that a map sheet joins to its namesakes."""
    units, members = unit_numbers(model.classes), defaultdict(list)
    for row in rows:
        members[units[row.number - 1]].append(row)
    return {
        row.number: f" On a map sheet, classes {listed([str(each.number) for each in joined])} "
        f"are drawn together as number {unit} ({percent(sum(each.share for each in joined))})."
        for unit, joined in members.items()
        for row in joined
        if len(joined) > 1
    }


def _traits(row: ClassRow, scales: Sequence[tuple[float, float]], model: Model) -> str:
    """Return the layers in which the class stands out, the most first, as in "high K (2.1%)".

    `scales` has each layer's middle value and its usual spread within a class.
    """
    # A layer that few of a class's samples have does not describe the class.
    sparse = {i for i, count in enumerate(row.counts) if 2 * count < max(row.counts)}
    spreads = {
        i: one
        for i, one in enumerate(row.layers)
        if one and one.level in _LEVELS and i not in sparse
    }

    def contrast(layer: int) -> float:
        middle, usual = scales[layer]
        return abs(spreads[layer].median - middle) / usual if usual else math.inf

    def describe(layer: int) -> str:
        median = number(spreads[layer].median, scales[layer][1])
        return f"{without_stated_unit(model.layers[layer])} ({median}{layer_unit(model, layer)})"

    by_level = defaultdict(list)
    for layer in sorted(spreads, key=contrast, reverse=True)[:_MOST_TRAITS]:
        by_level[spreads[layer].level].append(describe(layer))
    return "; ".join(f"{level} {listed(layers)}" for level, layers in by_level.items())


def _middle_value(rows: Sequence[ClassRow], layer: int) -> float:
    """The mean of the classes' medians, by their shares."""
    return sum(row.share * spread.median for row in rows if (spread := row.layers[layer]))


def class_tables(
    rows: Sequence[ClassRow], model: Model, labelled: LabelledSample, unit: str, terms: Terms
) -> Section:
    """Return the section on each class's size, levels and quartiles.

    `unit` is that of the depths and elevations of a 3D result.
    """
    shown, remark = _largest_rows(rows, model)
    word = class_words(model)[0].capitalize()
    # A name that was taught or typed says what the tables do not. The run's own only repeats them.
    names = {
        index + 1: item.character
        for index, item in enumerate(model.classes)
        if model.supervised or item.description
    }
    layers = sorted(telling_layers(labelled)[: _MOST_ENTRIES // max(len(shown), 1)].tolist())
    if len(layers) < len(model.layers):
        remark += (
            f" These are the {len(layers)} of {len(model.layers)} {terms.layer}s that best tell "
            "the classes apart; the class table has them all."
        )
    longest = [max(map(len, layer_title(model, layer).split() or [""])) for layer in layers]
    width = sum(max(_LETTER * letters + 16, _LEAST_COLUMN) for letters in longest)
    room = _TABLE_ROOM - _NAME_ROOM * bool(names)
    parts = np.array_split(layers, min(math.ceil(width / room), len(layers)))
    ranges = {layer: _usual_spread(shown, layer) for layer in layers}

    def tables(levels: bool) -> list[HtmlTable]:
        return [
            HtmlTable(
                [word, *(layer_title(model, layer) for layer in part)],
                [
                    [
                        _name_cell(row, names),
                        *(_layer_cell(row.layers[i], ranges[i], levels) for i in part),
                    ]
                    for row in shown
                ],
                "grid named" if names else "grid",
                breaks=len(parts) > 1,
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
        f"The median of its {terms.cell}s, and below it the quartiles, between which half lie."
    )
    if unknown := [model.layers[i] for i in layers if not (model.units and model.units[i])]:
        spreads += f" The data state no unit for {listed(unknown)}."
    return Section(
        f"What each {word.lower()} is",
        [
            Passage("Size", "", [_size_table(shown, word, unit, terms, names)]),
            Passage("From very low to very high", f"{ranks} {remark}", tables(levels=True)),
            Passage(f"In {terms.units}", spreads, tables(levels=False)),
        ],
    )


def _largest_rows(rows: Sequence[ClassRow], model: Model) -> tuple[Sequence[ClassRow], str]:
    most, word = _MOST_NODES if are_nodes(model) else _MOST_CLASSES, class_words(model)[1]
    if len(rows) <= most:
        return rows, ""
    largest = {row.number for row in sorted(rows, key=lambda row: -row.share)[:most]}
    typed = [n for n, item in enumerate(model.classes, 1) if item.interpreted and n not in largest]
    also = " and those with names or notes" if typed else ""
    remark = (
        f"The {most} largest of {len(rows):,} {word}{also} are listed; the class table has all."
    )
    shown = largest.union(typed[:_MOST_CLASSES])
    return [row for row in rows if row.number in shown], remark


def _name_cell(row: ClassRow, names: Mapping[int, str]) -> HtmlCell:
    """A class is known by its number, and by its name too if that is among the `names`."""
    swatch = hex_colour(row.colour)
    if row.number in names:
        name = _shortened(names[row.number])
        return HtmlCell(f"{row.number} {name}", swatch=swatch, tone="strong")
    return HtmlCell(str(row.number), swatch=swatch, tone="name")


def _shortened(name: str) -> str:
    """Return the first words of a long name, which the legend has whole."""
    if len(name) <= _LONGEST_NAME:
        return name
    words = name[: _LONGEST_NAME + 1].rpartition(" ")[0]
    return f"{(words if 2 * len(words) > _LONGEST_NAME else name[:_LONGEST_NAME]).rstrip(',;: ')}…"


def _size_table(
    rows: Sequence[ClassRow], word: str, unit: str, terms: Terms, names: Mapping[int, str]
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
        [_name_cell(row, names), *(HtmlCell(text or "–") for text in texts)]
        for row, *texts in zip(rows, *columns.values(), strict=True)
    ]
    return HtmlTable([word, *columns], lines, "grid named" if names else "grid")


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
