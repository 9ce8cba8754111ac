"""How confidence and characters are drawn."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from ..model import Model
from ..style.colours import class_colours, hex_colour
from ..style.qml import Stop, palette_qml, ramp_qml
from ..wording import percent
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
    rows: list[Stop] = []
    for count, code in found:
        classes = classes_in(code)
        if len(classes) > 1:
            colour = hex_colour(spare.pop(0)) if spare else _RARE
        else:
            colour = hex_colour(model.classes[classes[0]].colour) if classes else _NONE
        rows.append((code, colour, f"{name_of(code, model)} · {percent(-count / total)}"))
    return palette_qml(rows)
