"""How confidence and characters are drawn."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from xml.etree.ElementTree import SubElement  # nosec B405 # only for writing

from ..model import Model
from ..style.colours import class_colours
from ..style.legend import inert, percent
from ..style.qml import Stop, _style, hex_colour, ramp_qml, xml_bytes
from .characters import classes_in, name_of

_STOPS: Sequence[Stop] = (
    (0.0, "#f7fbff", "0 between classes"),
    (0.5, "#4393c3", "0.5 clearly one class"),
    (1.0, "#053061", "1 at a prototype"),
)
_NONE, _RARE = "#d9d9d9", "#707070"
_COLOURED = 12


def confidence_qml() -> bytes:
    return ramp_qml(_STOPS)


def characters_qml(cells: Counter[int], model: Model) -> bytes:
    """A row for each combination, commonest first. A lone class keeps its colour, and the
    commonest mixtures get colours that no class has."""
    found = sorted((-count, code) for code, count in cells.items() if code)
    total = -sum(count for count, _ in found)
    spare = class_colours(len(model.classes) + _COLOURED)[len(model.classes) :].tolist()
    root, renderer = _style("paletted", band="1", alphaBand="-1")
    palette = SubElement(renderer, "colorPalette")
    for count, code in found:
        classes = classes_in(code)
        if len(classes) > 1:
            colour = hex_colour(spare.pop(0)) if spare else _RARE
        else:
            colour = hex_colour(model.classes[classes[0]].colour) if classes else _NONE
        label = f"{name_of(code, model)} · {percent(-count / total)}"
        SubElement(
            palette, "paletteEntry", value=str(code), color=colour, alpha="255", label=inert(label)
        )
    return xml_bytes(root)
