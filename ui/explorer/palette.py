"""A class's colour and legend row, in QGIS's own renderers.

A 2D result is paletted. A 3D result has a discrete ramp, with `steps` values to each class.
"""

from __future__ import annotations

from dataclasses import dataclass

from qgis.core import (
    QgsColorRampShader,
    QgsPalettedRasterRenderer,
    QgsRasterRenderer,
    QgsSingleBandPseudoColorRenderer,
)
from qgis.PyQt.QtGui import QColor


@dataclass(frozen=True, slots=True)
class Entry:
    """A class's colour and legend label. It is hidden if its colour is wholly clear."""

    colour: QColor
    label: str


Palette = dict[int, Entry]


def read_palette(renderer: QgsRasterRenderer | None, steps: int | None) -> Palette | None:
    """Return the entries by class number, or None if the renderer does not draw classes."""
    if steps is None:
        if not isinstance(renderer, QgsPalettedRasterRenderer) or renderer.inputBand() != 1:
            return None
        return {
            int(value): Entry(QColor(item_class.color), item_class.label)
            for item_class in renderer.classes()
            if (value := float(item_class.value)).is_integer()
        }
    ramp = _ramp(renderer)
    items = list(enumerate(ramp.colorRampItemList(), 1)) if ramp else []
    if not items or any(item.value != (number + 1) * steps - 0.5 for number, item in items):
        return None
    return {number: Entry(QColor(item.color), item.label) for number, item in items}


def with_palette(
    renderer: QgsRasterRenderer, steps: int | None, palette: Palette
) -> QgsRasterRenderer:
    """Return a copy of a renderer that `read_palette` can read, with another palette."""
    entries = ((number, palette[number]) for number in sorted(palette))
    if steps is None:
        classes = [QgsPalettedRasterRenderer.Class(n, e.colour, e.label) for n, e in entries]
        copy = QgsPalettedRasterRenderer(None, 1, classes)
        copy.copyCommonProperties(renderer)
        return copy
    copy = renderer.clone()
    item = QgsColorRampShader.ColorRampItem
    copy.shader().rasterShaderFunction().setColorRampItemList(
        [item((n + 1) * steps - 0.5, e.colour, e.label) for n, e in entries]
    )
    return copy


def _ramp(renderer: QgsRasterRenderer | None) -> QgsColorRampShader | None:
    if not isinstance(renderer, QgsSingleBandPseudoColorRenderer) or renderer.shader() is None:
        return None
    function = renderer.shader().rasterShaderFunction()
    return function if isinstance(function, QgsColorRampShader) else None
