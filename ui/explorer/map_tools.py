"""The dock's map tools: what they share, and the one that draws an outline."""

from __future__ import annotations

from qgis.core import Qgis, QgsPointXY
from qgis.gui import QgsMapCanvas, QgsMapCanvasItem, QgsMapMouseEvent, QgsMapTool, QgsRubberBand
from qgis.PyQt import sip
from qgis.PyQt.QtCore import Qt, pyqtSignal
from qgis.PyQt.QtGui import QColor

from .widgets import MARK_PENS


class MarkingTool(QgsMapTool):
    """A map tool that leaves `_marks` on the canvas, and gives way to the user's earlier tool."""

    def __init__(self, canvas: QgsMapCanvas) -> None:
        super().__init__(canvas)
        self.setCursor(Qt.CursorShape.CrossCursor)
        self._marks: list[QgsMapCanvasItem] = []
        self._earlier: QgsMapTool | None = None
        canvas.destinationCrsChanged.connect(self.unmark)

    def switch(self, on: bool) -> None:
        """Turn the tool on, or turn it off and give the user back the tool that they had."""
        canvas = self.canvas()
        if on and canvas.mapTool() is not self:
            self._earlier = canvas.mapTool()
            canvas.setMapTool(self)
        elif not on and canvas.mapTool() is self:
            canvas.unsetMapTool(self)
            if self._earlier is not None and not sip.isdeleted(self._earlier):
                canvas.setMapTool(self._earlier)

    def unmark(self) -> None:
        """Remove the marks."""
        while self._marks:
            self.canvas().scene().removeItem(self._marks.pop())

    def close(self) -> None:
        """Leave the canvas as it was, and delete the tool."""
        self.switch(False)
        self.unmark()
        self.canvas().destinationCrsChanged.disconnect(self.unmark)
        self.deleteLater()


class Outliner(MarkingTool):
    """Draws an outline freehand. `drawn` gives its points in the canvas's CRS; a click has few."""

    drawn = pyqtSignal(list)

    def __init__(self, canvas: QgsMapCanvas) -> None:
        super().__init__(canvas)
        self._points: list[QgsPointXY] = []

    def canvasPressEvent(self, event: QgsMapMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self.unmark()
            for colour, width in MARK_PENS:
                band = QgsRubberBand(self.canvas(), Qgis.GeometryType.Polygon)
                band.setStrokeColor(QColor(colour))
                band.setFillColor(QColor(0, 0, 0, 0))
                band.setWidth(width)
                self._marks.append(band)
            self._points = []
            self._add(event.mapPoint())

    def canvasMoveEvent(self, event: QgsMapMouseEvent) -> None:
        if self._points:
            self._add(event.mapPoint())

    def canvasReleaseEvent(self, event: QgsMapMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            points, self._points = self._points, []
            self.drawn.emit(points)

    def _add(self, point: QgsPointXY) -> None:
        self._points.append(point)
        for band in self._marks:
            band.addPoint(point)
