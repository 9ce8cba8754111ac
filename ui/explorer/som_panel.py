"""A self-organising map's hexagons, as colour key, U-matrix or heatmap, which the mouse selects."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

import numpy as np
from qgis.core import QgsGradientColorRamp, QgsStyle
from qgis.PyQt.QtCore import QEvent, QLineF, QPointF, QRectF, Qt, pyqtSignal
from qgis.PyQt.QtGui import (
    QColor,
    QKeyEvent,
    QLinearGradient,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPen,
    QPixmap,
    QPolygonF,
    QTransform,
)
from qgis.PyQt.QtWidgets import (
    QComboBox,
    QHBoxLayout,
    QLineEdit,
    QPushButton,
    QSizePolicy,
    QToolTip,
    QVBoxLayout,
    QWidget,
)

from ...algorithms.text import tr
from ...core.arrays import Floats
from ...core.interpret.explore import OpenResult
from ...core.methods.som import Lattice
from ...core.wording import number, percent
from .display import Shown
from .facies import Facies
from .widgets import MARK_PENS, RIGHT, button, ink, label, line_height, with_opacity, write

_KEY, _U_MATRIX, _FIRST_LAYER = range(3)

_RADIUS = 1 / np.sqrt(3)
# Corners k and k + 1 bound the side that faces the neighbour at k × 60°.
_CORNERS = _RADIUS * np.exp(1j * np.radians(np.arange(7) * 60 - 30))
_HEXAGON = QPolygonF([QPointF(corner.real, corner.imag) for corner in _CORNERS[:6]])
_MARGIN = 3
_LOOP_GAP = 24  # pixels between the ends of a drag that closes a loop


class Scale(QWidget):
    """A colour bar between its two end values."""

    def __init__(self) -> None:
        super().__init__()
        self._ramp = QgsStyle.defaultStyle().colorRamp("Viridis") or QgsGradientColorRamp()
        self.ends = ("", "")
        self.setFixedHeight(line_height(self))

    def shades(self, values: Floats) -> list[QColor | None]:
        """Stretch the bar over the values, and give each one's colour; None for NaN."""
        known = values[np.isfinite(values)]
        low, high = (float(known.min()), float(known.max())) if len(known) else (np.nan, np.nan)
        span = high - low if high > low else 0.0
        self.ends = number(low, span), number(high, span)
        self.update()
        places = (values - low) / (span or 1)
        return [self._ramp.color(at) if at >= 0 else None for at in places.tolist()]

    def paintEvent(self, event: QPaintEvent) -> None:
        painter, box = QPainter(self), QRectF(self.rect())
        write(painter, box, self.ends[0], ink(self.palette()))
        write(painter, box, self.ends[1], ink(self.palette()), RIGHT)
        left, right = (self.fontMetrics().horizontalAdvance(end) + 6 for end in self.ends)
        bar = box.adjusted(left, 4, -right, -4)
        gradient = QLinearGradient(bar.topLeft(), bar.topRight())
        gradient.setStops([(at / 16, self._ramp.color(at / 16)) for at in range(17)])
        painter.fillRect(bar, gradient)
        painter.end()


class NodePanel(QWidget):
    """The lattice and its controls. `save` gives the name that was typed for the selection."""

    save = pyqtSignal(str)

    def __init__(self, result: OpenResult, lattice: Lattice, about: Callable[[int], str]) -> None:
        super().__init__()
        self._result = result
        self._shown: list[Shown] = []
        self._numbers: list[int] = []
        self._busy = False
        self.view = QComboBox()
        self.view.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.view.addItems([tr("Colour key"), tr("U-matrix: distance to neighbours")])
        self.view.addItems([tr("Median {}").format(layer) for layer in result.layers])
        self.view.currentIndexChanged.connect(self._colour)
        self.honeycomb, self.scale = Honeycomb(lattice, about), Scale()
        self.status = label(wrap=True)
        self.name = QLineEdit()
        self.name.setPlaceholderText(tr("Facies name"))
        self.saver = QPushButton(tr("Save as Facies"))
        self.saver.setToolTip(tr("Make a map in which the selected nodes are one class"))
        self.saver.clicked.connect(lambda: self.save.emit(self.name.text()))
        self.name.returnPressed.connect(self.saver.click)
        self.saved = label(wrap=True)
        self.opener = button("/mActionShowSelectedLayers.svg", tr("Show the map of facies"))
        self.forgetter = button(
            "/mActionUndo.svg", tr("Start a new set of facies. The saved maps stay.")
        )

        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(4)
        for widget in (self.view, self.honeycomb, self.scale, self.status):
            column.addWidget(widget, int(widget is self.honeycomb))
        for first, *others in ((self.name, self.saver), (self.saved, self.opener, self.forgetter)):
            row = QHBoxLayout()
            row.addWidget(first, 1)
            for widget in others:
                row.addWidget(widget)
            column.addLayout(row)
        if result.levels is not None:  # "Group classes" takes rasters
            self.name.hide()
            self.saver.hide()
        self.show_facies({})
        self.choose([])

    def wanted_height(self, width: int) -> int:
        """Return the height in pixels at which the hexagons fill this width."""
        self.layout().invalidate()
        others = self.layout().minimumHeightForWidth(width) - self.honeycomb.minimumHeight()
        return int(others + self.honeycomb.height_for(width))

    def refresh(self, shown: list[Shown]) -> None:
        """Take the classes' latest colours and visibility."""
        if shown != self._shown:
            self._shown = shown
            self._colour()

    def choose(self, numbers: list[int]) -> None:
        """Select nodes, and show their share of the map."""
        self._numbers = numbers
        self.honeycomb.choose(numbers)
        share = percent(sum(self._result.rows[number - 1].share for number in numbers))
        if len(numbers) > 1:
            self.status.setText(tr("{:,} nodes, {} of the map").format(len(numbers), share))
        elif numbers:
            self.status.setText(tr("Node {}, {} of the map").format(numbers[0], share))
        else:
            self.status.setText(tr("Click, drag or Ctrl-click to select."))
        self.set_busy(self._busy)

    def set_busy(self, busy: bool) -> None:
        """Disable saving while a map of facies is being made."""
        self._busy = busy
        self.saver.setEnabled(bool(self._numbers) and not busy)
        self.saver.setText(tr("Saving…") if busy else tr("Save as Facies"))
        self.forgetter.setEnabled(not busy)

    def show_facies(self, facies: Facies) -> None:
        """Outline and list the saved facies."""
        self.honeycomb.outline(list(facies.values()))
        self.saved.setText(tr("Saved: {}").format(", ".join(facies)))
        for widget in (self.saved, self.opener, self.forgetter):
            widget.setVisible(bool(facies))

    def _colour(self) -> None:
        view, result = self.view.currentIndex(), self._result
        self.scale.setVisible(view != _KEY)
        if view == _KEY:
            colours = [None if node.hidden else node.colour for node in self._shown]
        elif view == _U_MATRIX and result.u_matrix is not None:
            colours = self.scale.shades(result.u_matrix)
        else:
            spreads = (row.layers[view - _FIRST_LAYER] for row in result.rows)
            colours = self.scale.shades(np.array([s.median if s else np.nan for s in spreads]))
        self.honeycomb.set_colours(colours)


class Honeycomb(QWidget):
    """The lattice of hexagons, in which the mouse selects nodes.

    Nodes are numbered from 1. `chosen` gives them when the user ends a click or a drag.
    """

    chosen = pyqtSignal(list)

    def __init__(self, lattice: Lattice, about: Callable[[int], str]) -> None:
        super().__init__()
        self._places = lattice.positions @ [1, 1j]
        self._about = about
        self._colours: Sequence[QColor | None] = []
        self._groups: Sequence[Iterable[int]] = []
        self._picture: QPixmap | None = None
        self._selected: set[int] = set()
        self._erasing = False
        self._trail: list[QPointF] = []
        self.marked: int | None = None
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setMinimumHeight(90)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.setAccessibleName(tr("Nodes"))

    def height_for(self, width: int) -> int:
        """Return the height in pixels at which the hexagons fill this width."""
        x, y = self._places.real, self._places.imag
        return int(width * (np.ptp(y) + 2 * _RADIUS) / (np.ptp(x) + 1)) + 2 * _MARGIN

    def set_colours(self, colours: Sequence[QColor | None]) -> None:
        """Set each node's colour. None leaves a node hollow."""
        self._colours, self._picture = colours, None
        self.update()

    def outline(self, groups: Sequence[Iterable[int]]) -> None:
        """Draw a line around each group of nodes."""
        self._groups, self._picture = groups, None
        self.update()

    def choose(self, numbers: Iterable[int]) -> None:
        """Select nodes without emitting `chosen`."""
        self._selected = set(numbers)
        self.update()

    def mark(self, number: int | None) -> None:
        """Ring the node of the cell that was clicked, or none."""
        self.marked = number
        self.update()

    def centre(self, number: int) -> QPointF:
        """Return a node's centre, in the widget's pixels."""
        return self._frame().map(_point(self._places[number - 1]))

    def node_at(self, point: QPointF) -> int | None:
        """Return the number of the node at a pixel, or None outside the lattice."""
        place = self._frame().inverted()[0].map(point)
        distances = np.abs(self._places - complex(place.x(), place.y()))
        return int(distances.argmin()) + 1 if distances.min() <= _RADIUS else None

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ToolTip:
            number = self.node_at(QPointF(event.pos()))
            QToolTip.showText(event.globalPos(), self._about(number) if number else "", self)
            return True
        if event.type() in (QEvent.Type.Resize, QEvent.Type.PaletteChange):
            self._picture = None
        return bool(super().event(event))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() != Qt.MouseButton.LeftButton:
            return
        keys = Qt.KeyboardModifier.ControlModifier | Qt.KeyboardModifier.ShiftModifier
        adding, point = bool(event.modifiers() & keys), QPointF(event.pos())
        self._erasing = adding and self.node_at(point) in self._selected
        if not adding:
            self._selected = set()
        self._trail = [point]
        self._brush([self.node_at(point)])

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._trail:
            stroke = QLineF(self._trail[-1], QPointF(event.pos()))
            steps = int(3 * stroke.length() / self._frame().m11()) + 1
            self._trail.append(stroke.p2())
            self._brush(self.node_at(stroke.pointAt((at + 1) / steps)) for at in range(steps))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if not self._trail or event.button() != Qt.MouseButton.LeftButton:
            return
        trail, self._trail = self._trail, []
        if len(trail) > 2 and QLineF(trail[0], trail[-1]).length() < _LOOP_GAP:
            loop = self._frame().inverted()[0].map(QPolygonF(trail))
            self._brush(
                number
                for number, place in enumerate(self._places.tolist(), 1)
                if loop.containsPoint(_point(place), Qt.FillRule.WindingFill)
            )
        self.update()
        self.chosen.emit(sorted(self._selected))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self.choose([])
            self.chosen.emit([])
        else:
            super().keyPressEvent(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._picture is None:
            self._picture = self._draw_nodes()
        painter = QPainter(self)
        painter.setOpacity(0.35 if self._selected else 1)
        painter.drawPixmap(0, 0, self._picture)
        painter.setOpacity(1)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setTransform(self._frame())
        self._fill(painter, self._selected)
        self._edge(painter, self._selected, _pen(ink(self.palette()), 2))
        painter.resetTransform()
        if len(self._trail) > 2:
            painter.setPen(_pen(ink(self.palette(), 0.6), 1))
            painter.drawPolyline(QPolygonF(self._trail))
        if self.marked:
            radius = max(0.3 * self._frame().m11(), 4)
            painter.setBrush(Qt.BrushStyle.NoBrush)
            for colour, width in MARK_PENS:
                painter.setPen(_pen(QColor(colour), width))
                painter.drawEllipse(self.centre(self.marked), radius, radius)
        painter.end()

    def _brush(self, numbers: Iterable[int | None]) -> None:
        touched = {number for number in numbers if number}
        self._selected = self._selected - touched if self._erasing else self._selected | touched
        self.update()

    def _frame(self) -> QTransform:
        """From the lattice, whose y rises, to pixels."""
        x, y = self._places.real, self._places.imag
        room = QRectF(self.rect()).adjusted(_MARGIN, _MARGIN, -_MARGIN, -_MARGIN)
        fits = room.width() / (np.ptp(x) + 1), room.height() / (np.ptp(y) + 2 * _RADIUS)
        scale = max(min(fits), 0.1)
        frame = QTransform().translate(room.center().x(), room.center().y()).scale(scale, -scale)
        return frame.translate(-(x.min() + x.max()) / 2, -(y.min() + y.max()) / 2)

    def _draw_nodes(self) -> QPixmap:
        picture = QPixmap(self.size() * self.devicePixelRatioF())
        picture.setDevicePixelRatio(self.devicePixelRatioF())
        picture.fill(Qt.GlobalColor.transparent)
        painter = QPainter(picture)
        # Smoothing the edges of tiny hexagons lets the background through as a moiré.
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, self._roomy())
        painter.setTransform(self._frame())
        self._fill(painter, range(1, len(self._colours) + 1))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for group in self._groups:
            self._edge(painter, set(group), _pen(QColor("black"), 3.5))
            self._edge(painter, set(group), _pen(QColor("white"), 1.5))
        painter.end()
        return picture

    def _roomy(self) -> bool:
        return bool(self._frame().m11() > 8)

    def _fill(self, painter: QPainter, numbers: Iterable[int]) -> None:
        hollow = ink(self.palette(), 0.08)
        seam = _pen(with_opacity(self.palette().window().color(), 0.6), 0.8)
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, self._roomy())
        painter.setPen(seam if self._roomy() else QPen(Qt.PenStyle.NoPen))
        for node in numbers:
            colour = self._colours[node - 1]
            painter.setBrush(hollow if colour is None else colour)
            painter.drawConvexPolygon(_HEXAGON.translated(_point(self._places[node - 1])))
        painter.restore()

    def _edge(self, painter: QPainter, numbers: set[int], pen: QPen) -> None:
        """Around the nodes together: the sides that face no other of them."""
        places = self._places[np.fromiter(numbers, int) - 1]
        painter.setPen(pen)
        for side in range(6):
            beyond = places + np.exp(1j * np.radians(60 * side))
            for place in places[~np.isin(_keys(beyond), _keys(places))]:
                painter.drawLine(_point(place + _CORNERS[side]), _point(place + _CORNERS[side + 1]))


def _keys(places: Floats) -> Floats:
    """Whole half-columns and rows, which can be compared exactly."""
    return np.rint(2 * places.real) + 1j * np.rint(places.imag / (1.5 * _RADIUS))


def _point(place: complex) -> QPointF:
    return QPointF(place.real, place.imag)


def _pen(colour: QColor, pixels: float) -> QPen:
    pen = QPen(colour, pixels, Qt.PenStyle.SolidLine, Qt.PenCapStyle.RoundCap)
    pen.setCosmetic(True)
    return pen
