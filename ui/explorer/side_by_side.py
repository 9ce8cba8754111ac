"""A window with two runs side by side, which pan and zoom together."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from qgis.core import QgsProject, QgsRasterLayer, QgsRectangle
from qgis.gui import QgsMapCanvas, QgsMapToolPan
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtGui import QColor
from qgis.PyQt.QtWidgets import (
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QHBoxLayout,
    QVBoxLayout,
    QWidget,
)

from ...algorithms.inputs import layer_file
from ...algorithms.text import tr
from ...core.formats.sidecars import model_sidecar_path
from .editor import History
from .tool_dialogs import open_tool
from .widgets import LegendList

# A run's title and its file
NamedRun = tuple[str, Path]
_LEGEND_ROWS = 9


def other_runs(layer: QgsRasterLayer) -> list[NamedRun]:
    """Return the layer's other versions, the nearest first, and then the project's other maps."""
    history = History.of(layer)
    runs = {
        version.path: " · ".join(filter(None, [version.path.stem, version.title]))
        for version in (*reversed(history.earlier), *history.later)
    }
    for other in QgsProject.instance().layerTreeRoot().layerOrder():
        path = Path(layer_file(other))
        if isinstance(other, QgsRasterLayer) and path.name and model_sidecar_path(path).is_file():
            runs.setdefault(path, other.name())
    runs.pop(history.current.path, None)
    return [(title, path) for path, title in runs.items()]


class RunPane(QWidget):
    """A choice of run, with its map and legend. The map is a layer of its own, in no project."""

    def __init__(self, runs: Sequence[NamedRun], first: int, main: QgsMapCanvas) -> None:
        super().__init__()
        self._runs = runs
        self.layer: QgsRasterLayer | None = None
        self.choice, self.canvas, self.legend = QComboBox(), QgsMapCanvas(), LegendList()
        self.choice.addItems([title for title, _ in runs])
        self.choice.setCurrentIndex(first)
        self.choice.currentIndexChanged.connect(self._load)
        self.canvas.setCanvasColor(QColor("white"))
        self.canvas.setDestinationCrs(main.mapSettings().destinationCrs())
        self._pan = QgsMapToolPan(self.canvas)
        self.canvas.setMapTool(self._pan)
        self.legend.setFixedHeight(_LEGEND_ROWS * (self.fontMetrics().height() + 2))
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        for widget in (self.choice, self.canvas, self.legend):
            column.addWidget(widget, int(widget is self.canvas))
        self._load()

    @property
    def path(self) -> Path:
        """The file of the run that is shown."""
        return self._runs[self.choice.currentIndex()][1]

    def release(self) -> None:
        """Let go of the file."""
        self.canvas.stopRendering()
        self.canvas.setLayers([])
        self.layer = None

    def _load(self) -> None:
        self.release()
        self.layer = layer = QgsRasterLayer(str(self.path), self.choice.currentText(), "gdal")
        self.canvas.setLayers([layer])
        self.canvas.refresh()
        self.legend.show_rows(layer.renderer().legendSymbologyItems() if layer.isValid() else ())


class SideBySide(QDialog):
    """Another run on the left, and the layer's own on the right. It starts at the main view."""

    def __init__(self, layer: QgsRasterLayer, main: QgsMapCanvas) -> None:
        super().__init__(main.window())
        self.setWindowTitle(tr("Runs Side by Side"))
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        runs = [(layer.name(), Path(layer_file(layer))), *other_runs(layer)]
        self.left, self.right = RunPane(runs, min(1, len(runs) - 1), main), RunPane(runs, 0, main)
        self._following = False
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Close)
        buttons.rejected.connect(self.reject)
        role = QDialogButtonBox.ButtonRole.ActionRole
        self.comparer = buttons.addButton(tr("Map Where They Disagree…"), role)
        self.comparer.clicked.connect(self._compare)
        row = QHBoxLayout()
        for pane, other in ((self.left, self.right), (self.right, self.left)):
            row.addWidget(pane, 1)
            pane.canvas.extentsChanged.connect(partial(self._follow, pane.canvas, other.canvas))
            self.finished.connect(pane.release)
        column = QVBoxLayout(self)
        column.addLayout(row, 1)
        column.addWidget(buttons)
        self.resize(main.window().size() * 0.85)
        self.show()
        whole = main.mapSettings().layerExtentToOutputExtent(layer, layer.extent())
        in_view: QgsRectangle = main.extent().intersect(whole)
        self.right.canvas.setExtent(whole if in_view.isEmpty() else in_view)
        self.right.canvas.refresh()

    def _follow(self, leader: QgsMapCanvas, follower: QgsMapCanvas) -> None:
        if not self._following:
            self._following = True
            follower.setExtent(leader.extent())
            follower.refresh()
            self._following = False

    def _compare(self) -> None:
        paths = {"RESULT": str(self.right.path), "KNOWN_RASTER": str(self.left.path)}
        open_tool("compare", paths | {"DISAGREEMENT": "TEMPORARY_OUTPUT"})
