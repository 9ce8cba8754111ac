"""QGIS layer styles (.qml), written without QGIS so that every result opens styled."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring  # nosec B405 # writing

import numpy as np

from ..arrays import Floats
from ..model.characters import classes_in
from ..model.classes import VIRIDIS, Legend, class_colours, hex_colour, inert
from ..model.measures import Stop
from ..model.model import Model, character_name
from ..wording import percent

# The greys for cells with no character, and for rare mixtures of characters
_NO_CHARACTER, _RARE = "#d9d9d9", "#707070"
# Mixtures of characters that get a colour of their own
_COLOURED_MIXTURES = 12


def classes_qml(legend: Legend) -> bytes:
    """Return the style of a class raster: a legend row per class, with band 2 as opacity."""
    rows = enumerate(zip(legend.classes, legend.labels(), strict=True), 1)
    return palette_qml(
        [(n, hex_colour(map_class.colour), label) for n, (map_class, label) in rows], 2
    )


def characters_qml(cells: Counter[int], model: Model) -> bytes:
    """Return the style of LVQ's map of characters, from the count of cells with each code.

    A row for each combination, commonest first. A lone class keeps its colour, and the commonest
    mixtures get colours that no class has.
    """
    by_count = sorted((-count, code) for code, count in cells.items() if code)
    total = -sum(count for count, _ in by_count)
    spare = class_colours(len(model.classes) + _COLOURED_MIXTURES)[len(model.classes) :].tolist()
    rows: list[Stop] = []
    for count, code in by_count:
        classes = classes_in(code)
        if len(classes) > 1:
            colour = hex_colour(spare.pop(0)) if spare else _RARE
        else:
            colour = hex_colour(model.classes[classes[0]].colour) if classes else _NO_CHARACTER
        rows.append((code, colour, f"{character_name(code, model)} · {percent(-count / total)}"))
    return palette_qml(rows)


def palette_qml(rows: Sequence[Stop], alpha_band: int = -1) -> bytes:
    """Return a style with a colour and a legend row for each value of band 1."""
    root, renderer = _style("paletted", band="1", alphaBand=str(alpha_band))
    palette = SubElement(renderer, "colorPalette")
    for value, colour, label in rows:
        SubElement(
            palette, "paletteEntry", value=str(value), color=colour, alpha="255", label=inert(label)
        )
    return xml_bytes(root)


def ramp_qml(stops: Sequence[Stop]) -> bytes:
    """Return a style with a continuous ramp through labelled stops."""
    return xml_bytes(shaded_style(stops, "INTERPOLATED", 1)[0])


def shaded_style(stops: Sequence[Stop], kind: str, band: int) -> tuple[Element, Element]:
    """Return the XML elements of a pseudocolour style and of its renderer.

    There is a legend row per stop. `kind` is QGIS's type of ramp, such as "DISCRETE".
    """
    low, high = str(stops[0][0]), str(stops[-1][0])
    root, renderer = _style(
        "singlebandpseudocolor",
        band=str(band),
        alphaBand="-1",
        classificationMin=low,
        classificationMax=high,
    )
    shader = SubElement(
        SubElement(renderer, "rastershader"),
        "colorrampshader",
        colorRampType=kind,
        clip="0",
        minimumValue=low,
        maximumValue=high,
    )
    for value, colour, label in stops:
        SubElement(shader, "item", value=str(value), color=colour, alpha="255", label=inert(label))
    SubElement(shader, "rampLegendSettings", useContinuousLegend="0")
    return root, renderer


def stretch_qml(values: Floats) -> bytes:
    """Return a ramp through the quantiles of `values`, so that outliers do not flatten it."""
    finite = values[np.isfinite(values)].astype(np.float64)
    levels = np.quantile(finite, [0.02, 0.25, 0.5, 0.75, 0.98]) if finite.size else np.zeros(5)
    stops = dict(zip(levels.tolist(), map(hex_colour, VIRIDIS), strict=True))
    return ramp_qml([(level, colour, f"{level:.6g}") for level, colour in stops.items()])


def span_qml(values: Floats, unit: str) -> bytes:
    """Return an even ramp from the least to the greatest of `values`, which have no outliers."""
    finite = values[np.isfinite(values)]
    levels = np.linspace(finite.min(), finite.max(), 5) if finite.size else np.zeros(5)
    stops = dict(zip(levels.tolist(), map(hex_colour, VIRIDIS), strict=True))
    return ramp_qml([(level, colour, f"{level:,.6g} {unit}") for level, colour in stops.items()])


def picture_qml() -> bytes:
    """Return a style that draws red, green, blue and alpha as they are, with no stretch."""
    return xml_bytes(
        _style("multibandcolor", redBand="1", greenBand="2", blueBand="3", alphaBand="4")[0]
    )


def xml_bytes(root: Element) -> bytes:
    """Return an element as indented XML, in UTF-8."""
    indent(root)
    return f"{tostring(root, encoding='unicode')}\n".encode(errors="xmlcharrefreplace")


def _style(kind: str, **attributes: str) -> tuple[Element, Element]:
    root = Element("qgis", version="3.40.0", styleCategories="Symbology")
    pipe = SubElement(root, "pipe")
    return root, SubElement(pipe, "rasterrenderer", {"type": kind, "opacity": "1", **attributes})
