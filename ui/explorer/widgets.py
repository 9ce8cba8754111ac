"""The labels, buttons and profile bars that the explorer's panels share."""

from __future__ import annotations

import html
import math
from collections.abc import Iterable, Sequence

from qgis.core import QgsApplication
from qgis.PyQt.QtCore import QRectF, Qt
from qgis.PyQt.QtGui import QColor, QIcon, QPainter, QPaintEvent, QPalette, QPixmap
from qgis.PyQt.QtWidgets import (
    QGridLayout,
    QLabel,
    QListWidget,
    QListWidgetItem,
    QSizePolicy,
    QToolButton,
    QWidget,
)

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
    """Return a label of plain text. A wrapped one cannot widen the dock, however long its words."""
    widget = QLabel()
    widget.setTextFormat(Qt.TextFormat.PlainText)
    widget.setText(text)
    if wrap:
        widget.setWordWrap(True)
        widget.setMinimumWidth(1)
    return widget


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


class LegendList(QListWidget):
    """Rows of a colour and a text, only to be read."""

    def __init__(self) -> None:
        super().__init__()
        self.setSelectionMode(QListWidget.SelectionMode.NoSelection)

    def show_rows(self, rows: Iterable[tuple[str, QColor]]) -> None:
        """Show these in place of any others."""
        self.clear()
        for text, colour in rows:
            swatch = QPixmap(16, 16)
            swatch.fill(colour)
            self.addItem(QListWidgetItem(QIcon(swatch), text))


def slider_grid(panel: QWidget) -> QGridLayout:
    """Give a panel a grid for rows of a name, a slider and a value, in line with other panels'."""
    grid, metrics = QGridLayout(panel), panel.fontMetrics()
    grid.setContentsMargins(0, 0, 0, 0)
    grid.setVerticalSpacing(2)
    grid.setColumnMinimumWidth(0, metrics.horizontalAdvance(tr("Hide below")) + 2)
    grid.setColumnMinimumWidth(2, metrics.horizontalAdvance("100%") + 2)
    grid.setColumnStretch(1, 1)
    return grid


def button(icon: str, text: str, hint: str = "") -> QToolButton:
    """Return a flat tool button. `icon` names one of QGIS's own."""
    widget = QToolButton()
    widget.setIcon(QgsApplication.getThemeIcon(icon))
    widget.setText(text)
    widget.setToolTip(hint or text)
    widget.setAutoRaise(True)
    return widget


def tooltip(heading: str, lines: Iterable[str] = ()) -> str:
    """Return a tooltip as escaped HTML, since Qt would otherwise guess whether it is HTML."""
    rows = [f"<b>{html.escape(heading)}</b>", *map(html.escape, lines)]
    return f"<p style='white-space:pre'>{'<br>'.join(rows)}</p>"


def ink(palette: QPalette, strength: float = 1.0) -> QColor:
    """Return the palette's colour of text, at an opacity from 0 to 1."""
    return with_opacity(palette.color(QPalette.ColorRole.WindowText), strength)


def with_opacity(colour: QColor, strength: float) -> QColor:
    """Return a copy of a colour, with its opacity multiplied by `strength`."""
    colour = QColor(colour)
    colour.setAlphaF(colour.alphaF() * strength)
    return colour


def write(
    painter: QPainter, box: QRectF, text: str, colour: QColor, align: Qt.AlignmentFlag = LEFT
) -> None:
    """Draw one line of text in a box, cut short to fit."""
    fitted = painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, int(box.width()))
    painter.setPen(colour)
    painter.drawText(box, int(align), fitted)


def line_height(widget: QWidget) -> int:
    """Return the height of a line in the widget's font, in pixels."""
    return int(widget.fontMetrics().height())


def profile_layers(rows: Sequence[ClassRow], count: int) -> list[int]:
    """Return which of `count` layers get a bar: those most often high or low, in their order."""
    if count <= MOST_BARS:
        return list(range(count))
    some = rows[:: len(rows) // 200 + 1]
    weights = [sum(abs(_height(row.layers[at])) for row in some) for at in range(count)]
    return sorted(sorted(range(count), key=lambda at: -weights[at])[:MOST_BARS])


def paint_profile(
    painter: QPainter, box: QRectF, spreads: Sequence[Quartiles | None], ink: QColor
) -> None:
    """Draw a bar for each layer, up where the class is high and down where it is low."""
    step, middle = box.width() / max(len(spreads), 1), round(box.center().y())
    for place, spread in enumerate(spreads):
        left, rise = box.left() + place * step, round(_height(spread) * box.height() / 2)
        if rise:
            colour = with_opacity(HIGH if rise > 0 else LOW, ink.alphaF())
            painter.fillRect(QRectF(left, middle - max(rise, 0), step - 1, abs(rise)), colour)
        elif spread is not None:
            painter.fillRect(QRectF(left, middle - 1, step - 1, 2), with_opacity(ink, 0.35))


def spread_text(layer: str, spread: Quartiles | None) -> str:
    """Return a class's values in one layer, such as "K: 4.2 (3.9 to 4.6), high"."""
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
    """Return whether both quartiles are known."""
    return math.isfinite(spread.high - spread.low)


def range_text(spread: Quartiles) -> str:
    """Return the quartiles, such as "3.9 to 4.6"."""
    return tr("{} to {}").format(value_text(spread.low, spread), value_text(spread.high, spread))


def value_text(value: float, spread: Quartiles | None) -> str:
    """Return a value with as many digits as the class's spread makes worth showing."""
    return number(value, spread.high - spread.low if spread and has_range(spread) else 0)


def _height(spread: Quartiles | None) -> float:
    return _HEIGHTS.get(spread.level, 0.0) if spread else 0.0
