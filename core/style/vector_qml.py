"""The styles of units, contacts, anomalies and visits, as QGIS and QField read them.

They are written without QGIS, and refer to no file or font. No name is part of an expression.
"""

from __future__ import annotations

from collections.abc import Mapping
from xml.etree.ElementTree import Element, SubElement  # nosec B405 # writing

from ..model.classes import MapClass, hex_colour, inert
from .qml import xml_bytes

CONTACT_COLOUR = "#1a1a1a"
ANOMALY_COLOUR = "#0b3c8c"  # the distance raster beneath runs from cream to dark red
# QGIS's numbers for placements of labels, and for centred text
_AROUND, _HORIZONTAL, _OUTSIDE, _CENTRED = "0", "4", "8", "1"


def units_qml(classes: Mapping[int, MapClass], opacity: float = 1) -> bytes:
    """Return a style that fills polygons by their class number, and labels them."""
    root = _style("name")
    renderer = SubElement(root, "renderer-v2", type="categorizedSymbol", attr="class")
    categories, symbols = SubElement(renderer, "categories"), SubElement(renderer, "symbols")
    for number, map_class in classes.items():
        key, colour = str(number), hex_colour(map_class.colour)
        label = f"{number} · {inert(map_class.character)}"
        SubElement(
            categories, "category", value=key, type="int", symbol=key, label=label, render="true"
        )
        # A hairline of the same colour closes the seams that antialiasing leaves.
        look = {"color": colour, "outline_color": colour, "outline_width": "0"}
        _add_symbol_layer(SubElement(symbols, "symbol", type="fill", name=key), "SimpleFill", look)
    SubElement(root, "layerOpacity").text = str(opacity)
    labels = _add_labels(root, "label", CONTACT_COLOUR, size=8, buffer=0.5)
    SubElement(labels, "text-format", autoWrapLength="12", multilineAlign=_CENTRED)
    # Outside its polygon, a small unit's label would seem to name its neighbour.
    SubElement(labels, "placement", placement=_HORIZONTAL, fitInPolygonOnly="1")
    return xml_bytes(root)


def contacts_qml() -> bytes:
    """Return a style of fine dark lines. A stronger white casing would hide thin dykes."""
    root = _style("name_a", "name_b")
    _add_cased_line(root, "line", CONTACT_COLOUR, 0.22, casing_alpha=60)
    return xml_bytes(root)


def anomalies_qml(lettered: bool = False) -> bytes:
    """Return a style that outlines anomalies, and labels each with its rank.

    A `lettered` label, such as T1, cannot be taken for the number of a unit.
    """
    root = _style("rank")
    _add_cased_line(root, "fill", ANOMALY_COLOUR, 0.45, casing_alpha=200)
    _label_ranks(root, _OUTSIDE, "'T' || rank" if lettered else "rank")
    return xml_bytes(root)


def visits_qml() -> bytes:
    """Return a style that marks places to visit, and labels each with its rank."""
    root = _style("rank")
    symbols = SubElement(SubElement(root, "renderer-v2", type="singleSymbol"), "symbols")
    look = {"color": ANOMALY_COLOUR, "outline_color": "white", "outline_width": "0.4"}
    symbol = SubElement(symbols, "symbol", type="marker", name="0")
    _add_symbol_layer(symbol, "SimpleMarker", look | {"size": "2.8"})
    _label_ranks(root, _AROUND)
    return xml_bytes(root)


def _label_ranks(root: Element, placement: str, text: str = "rank") -> None:
    labels = _add_labels(root, text, ANOMALY_COLOUR, size=10, buffer=0.8)
    SubElement(labels, "text-format")
    overlap = "AllowOverlapIfRequired"
    SubElement(labels, "placement", placement=placement, dist="0.8", overlapHandling=overlap)


def _style(*naming_fields: str) -> Element:
    """Return an empty style, in which a feature is listed by these fields."""
    root = Element("qgis", version="3.40.0")
    SubElement(root, "previewExpression").text = " || ' / ' || ".join(
        f'"{name}"' for name in naming_fields
    )
    return root


def _add_cased_line(root: Element, kind: str, colour: str, width: float, casing_alpha: int) -> None:
    """Draw a dark line on a white one, which shows over any colours. The width is in mm."""
    # Without levels, one line's casing would cut the next at a junction.
    renderer = SubElement(root, "renderer-v2", type="singleSymbol", symbollevels="1")
    symbol = SubElement(SubElement(renderer, "symbols"), "symbol", type=kind, name="0")
    strokes = ((f"255,255,255,{casing_alpha}", width + 0.35), (colour, width))
    for level, (tone, breadth) in enumerate(strokes):
        look = {"line_color": tone, "line_width": f"{breadth:g}", "joinstyle": "round"}
        _add_symbol_layer(symbol, "SimpleLine", look, level)


def _add_symbol_layer(symbol: Element, kind: str, look: Mapping[str, str], level: int = 0) -> None:
    layer = SubElement(symbol, "layer", {"class": kind, "pass": str(level)})
    options = SubElement(layer, "Option", type="Map")
    for name, value in look.items():
        SubElement(options, "Option", type="QString", name=name, value=value)


def _add_labels(root: Element, field: str, colour: str, size: float, buffer: float) -> Element:
    """Add and return the settings of bold labels: `size` in points, with a white `buffer` in mm.

    `field` may be an expression.
    """
    root.set("labelsEnabled", "1")
    settings = SubElement(SubElement(root, "labeling", type="simple"), "settings")
    font = {"fontSize": str(size), "fontSizeUnit": "Point", "fontWeight": "75", "forcedBold": "1"}
    text = SubElement(settings, "text-style", font, fieldName=field, textColor=colour)
    text.set("isExpression", "0" if field.isidentifier() else "1")
    halo = {"bufferSize": str(buffer), "bufferSizeUnits": "MM", "bufferJoinStyle": "128"}
    SubElement(text, "text-buffer", halo, bufferDraw="1", bufferColor="#ffffff")
    SubElement(settings, "rendering", drawLabels="1", obstacle="1")
    return settings
