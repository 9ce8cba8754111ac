"""A class's layers in brief: bars that rise for high and fall for low, and the same in words."""

from __future__ import annotations

import math
from collections.abc import Sequence

from qgis.PyQt.QtCore import QRectF
from qgis.PyQt.QtGui import QColor, QPainter

from ...algorithms.text import tr
from ...core.summary import ClassRow, Spread
from ...core.wording import number
from .parts import thinned

MOST_BARS = 12
_HEIGHTS = {"very low": -1.0, "low": -0.55, "high": 0.55, "very high": 1.0}
# Mid-tones, which stand out on both light and dark backgrounds.
HIGH, LOW = QColor("#e2603f"), QColor("#4a97e0")


def telling(rows: Sequence[ClassRow], count: int) -> list[int]:
    """The layers that get a bar, in their own order: those most often high or low."""
    if count <= MOST_BARS:
        return list(range(count))
    some = rows[:: len(rows) // 200 + 1]
    weights = [sum(abs(_height(row.layers[at])) for row in some) for at in range(count)]
    return sorted(sorted(range(count), key=lambda at: -weights[at])[:MOST_BARS])


def paint_profile(
    painter: QPainter, box: QRectF, spreads: Sequence[Spread | None], ink: QColor
) -> None:
    step, middle = box.width() / max(len(spreads), 1), round(box.center().y())
    for place, spread in enumerate(spreads):
        left, rise = box.left() + place * step, round(_height(spread) * box.height() / 2)
        if rise:
            colour = thinned(HIGH if rise > 0 else LOW, ink.alphaF())
            painter.fillRect(QRectF(left, middle - max(rise, 0), step - 1, abs(rise)), colour)
        elif spread is not None:
            painter.fillRect(QRectF(left, middle - 1, step - 1, 2), thinned(ink, 0.35))


def spread_text(layer: str, spread: Spread | None) -> str:
    """Such as "K: 4.2 (3.9 to 4.6), high"."""
    if spread is None:
        return tr("{}: no value").format(layer)
    text = f"{layer}: {value_text(spread.median, spread)}"
    if has_range(spread):
        text += f" ({range_text(spread)})"
    words = {
        "very low": tr("very low"),
        "low": tr("low"),
        "medium": tr("medium"),
        "high": tr("high"),
        "very high": tr("very high"),
    }
    return f"{text}, {words[spread.level]}" if spread.level in words else text


def has_range(spread: Spread) -> bool:
    return math.isfinite(spread.high - spread.low)


def range_text(spread: Spread) -> str:
    return tr("{} to {}").format(value_text(spread.low, spread), value_text(spread.high, spread))


def value_text(value: float, spread: Spread | None) -> str:
    return number(value, spread.high - spread.low if spread and has_range(spread) else 0)


def _height(spread: Spread | None) -> float:
    return _HEIGHTS.get(spread.level, 0.0) if spread else 0.0
