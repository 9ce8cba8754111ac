"""The map tool that picks a cell, and the card that shows its class and values."""

from __future__ import annotations

import math
from collections.abc import Sequence

from qgis.core import QgsPointXY
from qgis.gui import QgsMapMouseEvent, QgsVertexMarker
from qgis.PyQt.QtCore import QEvent, QPointF, QRectF, Qt, pyqtSignal
from qgis.PyQt.QtGui import QColor, QPainter, QPaintEvent, QPen, QPixmap
from qgis.PyQt.QtWidgets import QFrame, QHBoxLayout, QScrollArea, QToolTip, QVBoxLayout, QWidget

from ...algorithms.text import tr
from ...core.interpret.explore import InspectedCell, OpenResult
from ...core.model.summary import Quartiles
from .display import Shown
from .map_tools import MarkingTool
from .widgets import (
    MARK_PENS,
    RIGHT,
    Title,
    button,
    has_range,
    ink,
    label,
    line_height,
    spread_text,
    tooltip,
    value_text,
    write,
)


class Ranges(QWidget):
    """A chart of one cell's values against those of its class.

    A row per layer. The bar is the middle half of the class, and the dot is the cell, on an axis
    that spans all the classes.
    """

    def __init__(self, result: OpenResult) -> None:
        super().__init__()
        self._result = result
        self._axes: dict[int, tuple[float, float]] = {}
        self._spreads: Sequence[Quartiles | None] = ()
        self._colour = QColor()
        self.values: Sequence[float] = ()

    def show_cell(self, values: Sequence[float], number: int, colour: QColor) -> None:
        """Draw a cell's value in each layer, against the quartiles of class `number`."""
        self.values, self._spreads = values, self._result.rows[number - 1].layers
        self._colour = colour
        self.setFixedHeight(len(values) * self._pitch())
        self.update()

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ToolTip and self.values:
            at = min(event.pos().y() // self._pitch(), len(self.values) - 1)
            spread = self._spreads[at]
            lines = [
                tr("This cell (dot): {}").format(value_text(self.values[at], spread)),
                spread_text(tr("Its class's median and middle half (bar)"), spread),
            ]
            QToolTip.showText(event.globalPos(), tooltip(self._result.labels[at], lines), self)
            return True
        return bool(super().event(event))

    def paintEvent(self, event: QPaintEvent) -> None:
        painter, pitch, width = QPainter(self), self._pitch(), self.width()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        last = min(event.rect().bottom() // pitch + 1, len(self.values))
        for at in range(event.rect().top() // pitch, last):
            name, text = QRectF(0, at * pitch, 0.36 * width, pitch), ink(self.palette())
            value = QRectF(name.right(), name.top(), 0.24 * width, pitch)
            write(painter, name, self._result.layers[at], text)
            write(painter, value, value_text(self.values[at], self._spreads[at]), text, RIGHT)
            track = QRectF(value.right() + 10, name.center().y() - 4, 0.4 * width - 16, 8)
            self._paint_range(painter, track, at)
        painter.end()

    def _paint_range(self, painter: QPainter, track: QRectF, at: int) -> None:
        value, spread = self.values[at], self._spreads[at]
        if spread is None:
            return
        first, last = self._axis(at)
        if math.isfinite(value):
            first, last = min(first, value), max(last, value)

        def x(position: float) -> float:
            along = (position - first) / (last - first) if last > first else 0.5
            return float(track.left() + track.width() * along)

        low, high = map(x, _ends(spread))
        painter.fillRect(track.adjusted(0, 3, 0, -3), ink(self.palette(), 0.2))
        painter.setPen(QPen(ink(self.palette(), 0.3), 1))
        painter.setBrush(self._colour)
        painter.drawRoundedRect(QRectF(low - 1, track.top(), high - low + 2, track.height()), 2, 2)
        if math.isfinite(value):
            dark = self.palette().window().color().lightness() < 128
            painter.setPen(QPen(QColor("black" if dark else "white"), 1))
            painter.setBrush(QColor("white" if dark else "black"))
            painter.drawEllipse(QPointF(x(value), track.center().y()), 3.6, 3.6)

    def _axis(self, at: int) -> tuple[float, float]:
        if at not in self._axes:
            spreads = (row.layers[at] for row in self._result.rows)
            ends = [end for spread in spreads if spread for end in _ends(spread)]
            self._axes[at] = min(ends), max(ends)
        return self._axes[at]

    def _pitch(self) -> int:
        return line_height(self) + 1


def _ends(spread: Quartiles) -> tuple[float, float]:
    return (spread.low, spread.high) if has_range(spread) else (spread.median, spread.median)


class CellCard(QWidget):
    """The panel that shows the class, certainty and values of the cell that was clicked."""

    def __init__(self, result: OpenResult) -> None:
        super().__init__()
        self._measure = result.measure
        self._swatch, self.heading = label(), Title()
        self.closer = button("/mIconClose.svg", tr("Close"))
        self.facts, self.ranges = label(wrap=True), Ranges(result)
        self.facts.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)

        self._body = QWidget()
        lines = QVBoxLayout(self._body)
        lines.setContentsMargins(0, 0, 2, 0)
        lines.setSpacing(3)
        lines.addWidget(self.facts)
        lines.addWidget(self.ranges)
        lines.addStretch()
        scroll = QScrollArea()
        scroll.setWidget(self._body)
        scroll.setWidgetResizable(True)
        scroll.setFrameShape(QFrame.Shape.NoFrame)
        scroll.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        scroll.setMinimumHeight(2 * line_height(self))
        top = QHBoxLayout()
        top.setSpacing(6)
        for widget in (self._swatch, self.heading, self.closer):
            top.addWidget(widget, int(widget is self.heading))
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        column.addLayout(top)
        column.addWidget(scroll)

    def wanted_height(self, width: int) -> int:
        """Return the height in pixels that shows everything, at this width."""
        body = self.facts.heightForWidth(width - 2) + self.ranges.maximumHeight()
        return int(self.closer.sizeHint().height() + body + 6)

    def show_cell(self, cell: InspectedCell, shown: Sequence[Shown]) -> None:
        """Show a cell. `shown` has every class, as the map draws it."""
        cell_class = shown[cell.number - 1]
        patch = QPixmap(line_height(self) - 3, line_height(self) - 3)
        patch.fill(cell_class.colour)
        self._swatch.setPixmap(patch)
        self._swatch.show()
        self.heading.setText(f"{cell_class.number} · {cell_class.name}")
        facts = []
        if cell.certainty is not None:
            words = "{} {:.2f}" if cell.exact else tr("{} about {:.2f}")
            facts.append(words.format(self._measure.capitalize(), cell.certainty).replace("-", "−"))
        if cell.runner_up:
            rival = shown[cell.runner_up - 1]
            facts.append(tr("Runner-up: {} · {}").format(rival.number, rival.name))
        self.facts.setText("\n".join(filter(None, [*facts, cell.note])))
        self.ranges.show_cell(cell.values, cell.number, cell_class.colour)

    def show_message(self, heading: str, text: str) -> None:
        """Show a message in place of a cell."""
        self._swatch.hide()
        self.heading.setText(heading)
        self.facts.setText(text)
        self.ranges.show_cell((), 1, QColor())


class Picker(MarkingTool):
    """The map tool that picks a cell. `picked` gives a point in the canvas's CRS."""

    picked = pyqtSignal(QgsPointXY)

    def canvasReleaseEvent(self, event: QgsMapMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self.picked.emit(event.mapPoint())

    def mark(self, point: QgsPointXY) -> None:
        """Draw a ring at a point, in place of any earlier one."""
        self.unmark()
        for colour, width in MARK_PENS:
            marker = QgsVertexMarker(self.canvas())
            marker.setIconType(QgsVertexMarker.IconType.ICON_CIRCLE)
            marker.setIconSize(14)
            marker.setColor(QColor(colour))
            marker.setPenWidth(width)
            marker.setCenter(point)
            self._marks.append(marker)
