"""The labels, buttons and profile bars that the explorer's panels share."""

from __future__ import annotations

import html
import math
from collections.abc import Iterable, Sequence

from qgis.core import QgsApplication
from qgis.PyQt.QtCore import QRectF, Qt
from qgis.PyQt.QtGui import QColor, QPainter, QPaintEvent, QPalette
from qgis.PyQt.QtWidgets import QLabel, QSizePolicy, QToolButton, QWidget

from ...algorithms.text import tr
from ...core.model.summary import ClassRow, Quartiles
from ...core.wording import number

LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
# The ring on an inspected cell and on its node, visible on any colour: colours and widths
MARK_PENS = (("black", 4), ("white", 2))

MOST_BARS = 12
_HEIGHTS = {"very low": -1.0, "low": -0.55, "high": 0.55, "very high": 1.0}
# Mid-tones, which stand out on both light and dark backgrounds.
HIGH, LOW = QColor("#e2603f"), QColor("#4a97e0")


def label(text: str = "", wrap: bool = False) -> QLabel:
    """Never rich text. A wrapped one cannot widen the dock, however long its words."""
    made = QLabel()
    made.setTextFormat(Qt.TextFormat.PlainText)
    made.setText(text)
    if wrap:
        made.setWordWrap(True)
        made.setMinimumWidth(1)
    return made


class Title(QLabel):
    """One bold line, cut short to fit."""

    def __init__(self) -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        font = self.font()
        font.setBold(True)
        self.setFont(font)

    def paintEvent(self, event: QPaintEvent) -> None:
        painter = QPainter(self)
        write(painter, QRectF(self.rect()), self.text(), ink(self.palette()))
        painter.end()


def button(icon: str, text: str, hint: str = "") -> QToolButton:
    """`icon` is one of QGIS's own."""
    made = QToolButton()
    made.setIcon(QgsApplication.getThemeIcon(icon))
    made.setText(text)
    made.setToolTip(hint or text)
    made.setAutoRaise(True)
    return made


def tooltip(heading: str, lines: Iterable[str] = ()) -> str:
    """Qt guesses whether a tooltip is HTML, so make it so, and escape the words."""
    rows = [f"<b>{html.escape(heading)}</b>", *map(html.escape, lines)]
    return f"<p style='white-space:pre'>{'<br>'.join(rows)}</p>"


def ink(palette: QPalette, strength: float = 1.0) -> QColor:
    return thinned(palette.color(QPalette.ColorRole.WindowText), strength)


def thinned(colour: QColor, strength: float) -> QColor:
    colour = QColor(colour)
    colour.setAlphaF(colour.alphaF() * strength)
    return colour


def write(
    painter: QPainter, box: QRectF, text: str, colour: QColor, align: Qt.AlignmentFlag = LEFT
) -> None:
    fitted = painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, int(box.width()))
    painter.setPen(colour)
    painter.drawText(box, int(align), fitted)


def line_height(widget: QWidget) -> int:
    return int(widget.fontMetrics().height())


def telling(rows: Sequence[ClassRow], count: int) -> list[int]:
    """The layers that get a bar, in their own order: those most often high or low."""
    if count <= MOST_BARS:
        return list(range(count))
    some = rows[:: len(rows) // 200 + 1]
    weights = [sum(abs(_height(row.layers[at])) for row in some) for at in range(count)]
    return sorted(sorted(range(count), key=lambda at: -weights[at])[:MOST_BARS])


def paint_profile(
    painter: QPainter, box: QRectF, spreads: Sequence[Quartiles | None], ink: QColor
) -> None:
    step, middle = box.width() / max(len(spreads), 1), round(box.center().y())
    for place, spread in enumerate(spreads):
        left, rise = box.left() + place * step, round(_height(spread) * box.height() / 2)
        if rise:
            colour = thinned(HIGH if rise > 0 else LOW, ink.alphaF())
            painter.fillRect(QRectF(left, middle - max(rise, 0), step - 1, abs(rise)), colour)
        elif spread is not None:
            painter.fillRect(QRectF(left, middle - 1, step - 1, 2), thinned(ink, 0.35))


def spread_text(layer: str, spread: Quartiles | None) -> str:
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


def has_range(spread: Quartiles) -> bool:
    return math.isfinite(spread.high - spread.low)


def range_text(spread: Quartiles) -> str:
    return tr("{} to {}").format(value_text(spread.low, spread), value_text(spread.high, spread))


def value_text(value: float, spread: Quartiles | None) -> str:
    return number(value, spread.high - spread.low if spread and has_range(spread) else 0)


def _height(spread: Quartiles | None) -> float:
    return _HEIGHTS.get(spread.level, 0.0) if spread else 0.0
