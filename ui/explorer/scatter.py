"""The picture of a cross-plot or a ternary diagram, on which the user draws a lasso."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from qgis.PyQt.QtCore import QPointF, QRectF, Qt, pyqtSignal
from qgis.PyQt.QtGui import QImage, QMouseEvent, QPainter, QPaintEvent, QPen, QPolygonF
from qgis.PyQt.QtWidgets import QSizePolicy, QWidget

from ...algorithms.text import tr
from ...core.arrays import Floats, Integers
from ...core.interpret.linking import Points
from ...core.interpret.plots import CORNERS, Axis, CrossPlot, Plot, Ternary
from .display import Shown
from .widgets import LEFT, RIGHT, ink, line_height, write

_CENTRE = Qt.AlignmentFlag.AlignCenter
_PAD = 5
# Points that are not lit: a grey that suits light and dark themes, premultiplied
_DIMMED = 0x40202020


class Scatter(QWidget):
    """Draws points in their classes' colours. If any are `lit`, the others are grey.

    `lassoed` gives (2, n) positions on the plot. A click gives fewer than three.
    """

    lassoed = pyqtSignal(object)

    def __init__(self) -> None:
        super().__init__()
        self.plot: Plot | None = None
        self.points: Points | None = None
        self.lit: Points | None = None
        self._colours: Integers = np.zeros(1, np.uint32)
        self._lasso: list[tuple[float, float]] = []
        self._image: QImage | None = None
        self.setCursor(Qt.CursorShape.CrossCursor)
        self.setAccessibleName(tr("Plot"))
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setMinimumHeight(8 * line_height(self))

    def show_points(self, plot: Plot, points: Points) -> None:
        """Draw another plot, which ends any lasso."""
        self.plot, self.points, self._lasso = plot, points, []
        self._redraw()

    def show_classes(self, shown: Sequence[Shown]) -> None:
        """Take the classes' colours, and leave out those that are hidden."""
        colours = [0 if each.hidden else each.colour.rgba() for each in shown]
        self._colours = np.array([0, *colours], np.uint32)
        self._redraw()

    def light(self, lit: Points | None) -> None:
        """Draw these points over the others, or with None give all their colour again."""
        self.lit = lit
        self._redraw()

    def drop_lasso(self) -> None:
        """Rub out the lasso's line."""
        self._lasso = []
        self.update()

    def to_pixel(self, x: float, y: float) -> QPointF:
        """Return where a position on the plot lies in the widget."""
        box = self._box()
        return QPointF(box.left() + x * box.width(), box.bottom() - y * box.height())

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self._lasso = []
            self._extend_lasso(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if event.buttons() & Qt.MouseButton.LeftButton:
            self._extend_lasso(event)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton and self.plot is not None:
            self.lassoed.emit(np.array(self._lasso).reshape(-1, 2).T)

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.plot is None:
            return
        painter = QPainter(self)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if isinstance(self.plot, CrossPlot):
            self._paint_axes(painter, self.plot)
        else:
            self._paint_triangle(painter, self.plot)
        ratio = self.devicePixelRatioF()
        if self._image is None or self._image.size() != self.size() * ratio:
            self._image = self._dots(self.plot, ratio)
        painter.drawImage(QRectF(self.rect()), self._image)
        painter.setPen(QPen(ink(self.palette()), 1.5))
        painter.setBrush(ink(self.palette(), 0.06))
        painter.drawPolygon(QPolygonF([self.to_pixel(*corner) for corner in self._lasso]))
        painter.end()

    def _redraw(self) -> None:
        self._image = None
        self.update()

    def _extend_lasso(self, event: QMouseEvent) -> None:
        box, at = self._box(), event.pos()
        x, y = (at.x() - box.left()) / box.width(), (box.bottom() - at.y()) / box.height()
        self._lasso.append((x, y))
        self.update()

    def _box(self) -> QRectF:
        """Return the plot's unit square. A triangle fills only the lower part of it."""
        line = line_height(self)
        if isinstance(self.plot, CrossPlot):
            labels = map(_tick_text, self._ticks(self.plot.axes[1], self.height(), 3))
            widths = map(self.fontMetrics().horizontalAdvance, labels)
            left = line + max(widths, default=0) + 2 * _PAD
            width = max(self.width() - left - _PAD, 1)
            height = max(min(self.height() - 2 * line - 2 * _PAD, 1.5 * width), 1)
            return QRectF(left, _PAD, width, height)
        rise = float(CORNERS[0, 1])
        side = max(min(self.width() - 2 * _PAD, (self.height() - 3 * line - 2 * _PAD) / rise), 1)
        return QRectF((self.width() - side) / 2, line + _PAD - side * (1 - rise), side, side)

    def _ticks(self, axis: Axis, length: int, lines: int) -> list[float]:
        """Return ticks for a length in pixels, about so many lines of text apart."""
        return axis.ticks(min(max(length // (lines * line_height(self)), 2), 7))

    def _paint_axes(self, painter: QPainter, plot: CrossPlot) -> None:
        box, line, text = self._box(), line_height(self), ink(self.palette(), 0.8)
        across, up = plot.axes
        painter.fillRect(box, self.palette().base())
        free = 0.0
        for value in self._ticks(across, self.width(), 4):
            at = float(across.place(np.array(value)))
            self._rule(painter, (at, 0), (at, 1))
            width = self.fontMetrics().horizontalAdvance(_tick_text(value)) + _PAD
            left = min(self.to_pixel(at, 0).x() - width / 2, self.width() - width)
            if left >= free:
                room = QRectF(left, box.bottom() + 2, width, line)
                write(painter, room, _tick_text(value), text, _CENTRE)
                free = room.right()
        for value in self._ticks(up, self.height(), 3):
            at = float(up.place(np.array(value)))
            self._rule(painter, (0, at), (1, at))
            top = max(self.to_pixel(0, at).y() - line / 2, 0)
            write(painter, QRectF(0, top, box.left() - _PAD, line), _tick_text(value), text, RIGHT)
        painter.setPen(ink(self.palette(), 0.4))
        painter.drawRect(box)
        x_label, y_label = (quantity.label for quantity in plot.quantities)
        below = QRectF(box.left(), box.bottom() + line + 2, box.width(), line)
        write(painter, below, x_label, ink(self.palette()), _CENTRE)
        painter.save()
        painter.translate(0, box.bottom())
        painter.rotate(-90)
        write(painter, QRectF(0, 0, box.height(), line), y_label, ink(self.palette()), _CENTRE)
        painter.restore()

    def _paint_triangle(self, painter: QPainter, plot: Ternary) -> None:
        box, line, text = self._box(), line_height(self), ink(self.palette())
        painter.setPen(ink(self.palette(), 0.4))
        painter.setBrush(self.palette().base())
        painter.drawPolygon(QPolygonF([self.to_pixel(*corner) for corner in CORNERS.tolist()]))
        for turn in range(3):
            apex, *base = np.roll(CORNERS, turn, axis=0)
            for share in (0.2, 0.4, 0.6, 0.8):
                self._rule(painter, *((end + share * (apex - end)).tolist() for end in base))
        top, left, right = (quantity.label for quantity in plot.quantities)
        scales = [f"÷ {value:.3g}" for value in plot.typical]
        write(painter, QRectF(0, 0, self.width(), line), f"{top} {scales[0]}", text, _CENTRE)
        half = box.width() / 2
        for label, scale, x, align in ((left, scales[1], 0, LEFT), (right, scales[2], half, RIGHT)):
            room = QRectF(box.left() + x, box.bottom() + 2, half, line)
            write(painter, room, label, text, align)
            write(painter, room.translated(0, line), scale, text, align)

    def _rule(self, painter: QPainter, start: Sequence[float], end: Sequence[float]) -> None:
        painter.setPen(ink(self.palette(), 0.12))
        painter.drawLine(self.to_pixel(*start), self.to_pixel(*end))

    def _dots(self, plot: Plot, ratio: float) -> QImage:
        """Return the points as an image, which is quicker than to draw each."""
        size = self.size() * ratio
        pixels = np.zeros((size.height(), size.width()), np.uint32)
        for points in (self.points, self.lit):
            if points is not None:
                colours = self._colours[points.classes]
                if self.lit is not None and points is self.points:
                    colours = np.where(colours, _DIMMED, 0)
                side = 2 if len(colours) > 2000 else 3 if len(colours) > 200 else 5
                self._stamp(pixels, plot.place(points.values), colours, round(side * ratio))
        kind = QImage.Format.Format_ARGB32_Premultiplied
        return QImage(pixels.tobytes(), size.width(), size.height(), kind).copy()

    def _stamp(self, pixels: Integers, places: Floats, colours: Integers, side: int) -> None:
        drawn = np.isfinite(places).all(axis=0) & (colours > 0)
        box, ratio, (x, y) = self._box(), self.devicePixelRatioF(), places[:, drawn]
        columns = np.rint((box.left() + x * box.width()) * ratio - side / 2).astype(int)
        rows = np.rint((box.bottom() - y * box.height()) * ratio - side / 2).astype(int)
        down, right = np.divmod(np.arange(side**2), side)
        pixels[
            (rows[:, None] + down).clip(0, pixels.shape[0] - 1),
            (columns[:, None] + right).clip(0, pixels.shape[1] - 1),
        ] = colours[drawn, None]


def _tick_text(value: float) -> str:
    return f"{value:.8g}".replace("-", "−")
