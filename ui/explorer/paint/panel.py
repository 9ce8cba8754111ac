"""The controls of a painting: its units, the brush, undo, and saving the map."""

from __future__ import annotations

from pathlib import Path

from qgis.core import (
    Qgis,
    QgsApplication,
    QgsCoordinateTransform,
    QgsCsException,
    QgsGeometry,
    QgsLayerTreeLayer,
    QgsLayerTreeNode,
    QgsPointXY,
    QgsProject,
    QgsRasterLayer,
    QgsTask,
    QgsVectorLayer,
)
from qgis.gui import QgisInterface, QgsColorDialog
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtGui import QColor, QIcon, QPixmap
from qgis.PyQt.QtWidgets import (
    QFileDialog,
    QHBoxLayout,
    QLineEdit,
    QListWidget,
    QListWidgetItem,
    QPushButton,
    QSlider,
    QVBoxLayout,
    QWidget,
)

from ....algorithms.backdrops import show_backdrop
from ....algorithms.inputs import layer_file
from ....algorithms.text import tr
from ....core.errors import LithoClusterError
from ....core.formats.categories import class_key
from ...task import Task
from ..map_tools import Outliner
from ..widgets import button, label
from .session import Session
from .start import Start
from .strokes import unit_names

# How far a stroke reaches beyond the pointer's path, in pixels
_BRUSH = 4


class PaintPanel(QWidget):
    """Paints in a `session`. `saved` is the id of the layer of the map that was last saved."""

    def __init__(self, iface: QgisInterface, start: Start) -> None:
        super().__init__()
        self._iface, self._canvas = iface, iface.mapCanvas()
        self._path = start.ground.base.path.parent if start.ground.base else None
        self._task: Task | None = None
        self.saved = ""
        self.session = Session(start, self._canvas)
        self._strokes = self.session.strokes
        self._outliner = Outliner(self._canvas)
        self._outliner.drawn.connect(self._drawn)
        self._make_controls()
        self._lay_out()
        self.session.told.connect(self.status.setText)
        self.session.units_changed.connect(self._list_units)
        self._canvas.mapToolSet.connect(self._show_tool)
        self._list_units()
        self._outliner.switch(True)
        # QGIS's own Undo acts on the active layer.
        iface.setActiveLayer(self._strokes.layer)

    def save(self, path: Path) -> None:
        """Save the strokes, and start to write the whole map."""
        try:
            self._strokes.save_beside(path)
        except LithoClusterError as error:
            self.saving.setText(str(error))
            return
        self._path = path
        self._task = Task(tr("Saving the painted map"), self.session.map_writer(path))
        self._task.taskCompleted.connect(self._written)
        self._task.taskTerminated.connect(self._written)
        self.saver.setEnabled(False)
        self.saving.setText(tr("Saving…"))
        QgsApplication.taskManager().addTask(self._task)

    @property
    def busy(self) -> bool:
        """Whether the map is being saved."""
        return self._task is not None

    def close_down(self) -> None:
        """Stop any work, and let go of the canvas."""
        if (task := self._release()) is not None:
            task.stop()
        self._canvas.mapToolSet.disconnect(self._show_tool)
        self._outliner.close()
        self.session.close()

    def _make_controls(self) -> None:
        hint = tr("Click the map, or drag around an area, to give it the chosen unit")
        self.brush = button("/mActionToggleEditing.svg", tr("Paint"), hint)
        self.eraser = button("/mActionDeletePart.svg", tr("Erase"), tr("Rub out strokes"))
        for tool in (self.brush, self.eraser):
            tool.setCheckable(True)
            tool.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.brush.clicked.connect(lambda on: self._take_up(on, erasing=False))
        self.eraser.clicked.connect(lambda on: self._take_up(on, erasing=True))
        self._erasing = False
        history = self._strokes.layer.undoStack()
        self.undo = button("/mActionUndo.svg", tr("Undo"))
        self.redo = button("/mActionRedo.svg", tr("Redo"))
        self.undo.setEnabled(history.canUndo())
        self.redo.setEnabled(history.canRedo())
        history.canUndoChanged.connect(self.undo.setEnabled)
        history.canRedoChanged.connect(self.redo.setEnabled)
        self.undo.clicked.connect(lambda: self._step(-1))
        self.redo.clicked.connect(lambda: self._step(1))
        self.units = QListWidget()
        self.units.setToolTip(tr("Double-click a unit to change its colour"))
        self.units.itemClicked.connect(lambda: self._take_up(True, erasing=False))
        self.units.itemDoubleClicked.connect(self._recolour)
        self.name = QLineEdit()
        self.name.setPlaceholderText(tr("New unit"))
        self.name.returnPressed.connect(self._add_unit)
        self.adder = button("/symbologyAdd.svg", tr("Add the unit"))
        self.adder.clicked.connect(self._add_unit)
        self.opacity = QSlider(Qt.Orientation.Horizontal)
        self.opacity.setRange(0, 100)
        self.opacity.setValue(100)
        self.opacity.setToolTip(tr("Lower it to see the layers under the map"))
        self.opacity.valueChanged.connect(lambda value: self.session.set_opacity(value / 100))
        self.status, self.saving = label(wrap=True), label(wrap=True)
        self.saver = QPushButton(tr("Save Map…"))
        self.saver.clicked.connect(self._ask_where)

    def _lay_out(self) -> None:
        tools, adding, fading = QHBoxLayout(), QHBoxLayout(), QHBoxLayout()
        tools.setSpacing(0)
        tools.addWidget(self.brush)
        tools.addWidget(self.eraser)
        tools.addStretch()
        tools.addWidget(self.undo)
        tools.addWidget(self.redo)
        adding.addWidget(self.name)
        adding.addWidget(self.adder)
        fading.addWidget(label(tr("Opacity")))
        fading.addWidget(self.opacity)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.addLayout(tools)
        column.addWidget(self.units, 1)
        column.addLayout(adding)
        column.addLayout(fading)
        for widget in (self.status, self.saver, self.saving):
            column.addWidget(widget)

    def _take_up(self, on: bool, erasing: bool) -> None:
        self._erasing = erasing
        self._outliner.switch(on)
        self._show_tool()

    def _show_tool(self) -> None:
        on = self._canvas.mapTool() is self._outliner
        self.brush.setChecked(on and not self._erasing)
        self.eraser.setChecked(on and self._erasing)

    def _step(self, steps: int) -> None:
        history = self._strokes.layer.undoStack()
        history.setIndex(history.index() + steps)
        self._strokes.layer.triggerRepaint()

    def _unit(self) -> str:
        return "" if (item := self.units.currentItem()) is None else str(item.text())

    def _list_units(self) -> None:
        chosen = self._unit()
        self.units.clear()
        for unit, colour in self._strokes.units().items():
            swatch = QPixmap(16, 16)
            swatch.fill(QColor(*colour))
            icon = QIcon(swatch)
            icon.addPixmap(swatch, QIcon.Mode.Selected)  # which would be tinted
            QListWidgetItem(icon, unit, self.units)
        self._choose(chosen)

    def _choose(self, unit: str) -> None:
        keys = list(map(class_key, self._strokes.units()))
        self.units.setCurrentRow(keys.index(class_key(unit)) if class_key(unit) in keys else 0)

    def _add_unit(self) -> None:
        if not (names := unit_names([self.name.text()])):
            self.status.setText(tr("Type the name of a unit."))
            return
        self._strokes.add_units(names)
        self._choose(names[0])
        self.name.clear()
        self._take_up(True, erasing=False)

    def _recolour(self) -> None:
        unit = self._unit()
        colour = QgsColorDialog.getColor(QColor(*self._strokes.units()[unit]), self, unit)
        if colour.isValid():
            self._strokes.recolour(unit, colour)

    def _drawn(self, points: list[QgsPointXY]) -> None:
        self._outliner.unmark()
        if not points:
            return
        if not (self._erasing or self._unit()):
            self.status.setText(tr("Type the name of a unit, and add it, before you paint."))
            return
        settings = self._canvas.mapSettings()
        shape = _stroke(points, settings.mapUnitsPerPixel())
        crs = settings.destinationCrs(), self._strokes.layer.crs()
        try:
            shape.transform(QgsCoordinateTransform(*crs, QgsProject.instance()))
            self._strokes.paint(shape, None if self._erasing else self._unit())
        except QgsCsException:
            self.status.setText(tr("That is outside the area of the map's CRS."))
        except LithoClusterError as error:
            self.status.setText(str(error))

    def _ask_where(self) -> None:
        if not self.session.mappable:
            self.saving.setText(tr("Paint two units before you save."))
            return
        path = self._path or Path(QgsProject.instance().homePath() or Path.home())
        offered = path / "painted.tif" if path.is_dir() else path
        name, _ = QFileDialog.getSaveFileName(self, tr("Save Map"), str(offered), "GeoTIFF (*.tif)")
        if name:
            self.save(Path(name) if Path(name).suffix else Path(f"{name}.tif"))

    def _release(self) -> Task | None:
        task, self._task = self._task, None
        if task is not None:
            task.taskCompleted.disconnect(self._written)
            task.taskTerminated.disconnect(self._written)
        return task

    def _written(self) -> None:
        task, path = self._release(), self._path
        self.saver.setEnabled(True)
        if task is None or path is None or task.status() != QgsTask.TaskStatus.Complete:
            self.saving.setText(str(task.error or "") if task else "")
            return
        self.saved = _load(path).id()
        self.saving.setText(tr('Saved as "{}", with its strokes.').format(path.name))


def _stroke(points: list[QgsPointXY], pixel: float) -> QgsGeometry:
    """Return the area that a path covers and encloses. A click gives a dot."""
    shape = QgsGeometry.fromPointXY(points[0]).buffer(_BRUSH * pixel, 4)
    if len(points) > 1:
        path = QgsGeometry.fromPolylineXY(points).buffer(_BRUSH * pixel, 4)
        inside = QgsGeometry.fromPolygonXY([points]).makeValid().buffer(0, 1)
        parts = [part for part in (shape, path, inside) if part.area() > 0]
        shape = QgsGeometry.unaryUnion(parts).simplify(pixel / 2).makeValid()
        shape.convertGeometryCollectionToSubclass(Qgis.GeometryType.Polygon)
    return shape


def _load(path: Path) -> QgsRasterLayer:
    """Show a saved map above the other rasters, or again in the layer that has it already."""
    project = QgsProject.instance()
    root = project.layerTreeRoot()
    layer = next((old for old in root.layerOrder() if Path(layer_file(old)) == path), None)
    if layer is None:
        layer = project.addMapLayer(QgsRasterLayer(str(path), path.stem), False)
        nodes = enumerate(root.children())
        rasters = (at for at, node in nodes if not _is_vector(node))
        root.insertLayer(next(rasters, -1), layer)
    else:
        layer.dataProvider().reloadData()
        layer.loadDefaultStyle()
        layer.triggerRepaint()
    show_backdrop(layer)
    return layer


def _is_vector(node: QgsLayerTreeNode) -> bool:
    return isinstance(node, QgsLayerTreeLayer) and isinstance(node.layer(), QgsVectorLayer)
