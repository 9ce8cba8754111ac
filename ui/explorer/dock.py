"""The class explorer: a dock that follows the active result layer."""

from __future__ import annotations

import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from qgis.core import QgsMapLayer, QgsPointXY, QgsProject, QgsRasterLayer, QgsVectorLayer
from qgis.gui import QgisInterface, QgsDockWidget
from qgis.PyQt import sip
from qgis.PyQt.QtCore import Qt, pyqtBoundSignal
from qgis.PyQt.QtGui import QHideEvent, QShowEvent
from qgis.PyQt.QtWidgets import QVBoxLayout, QWidget

from ...algorithms.inputs import layer_file
from ...algorithms.text import tr
from ...core.errors import InputError
from ...core.feedback import Feedback
from ...core.formats.driver import Layer, load_driver
from ...core.interpret.explore import InspectedCell, Inspector, OpenResult, open_result
from ..task import Reader
from .cell_card import Picker
from .editor import Editor, project_grids
from .facies import FaciesMaker, facies_map, forget_facies, saved_facies, with_facies
from .paint.page import PaintPage
from .result_view import ResultView
from .widgets import label


class Explorer(QgsDockWidget):
    """The dock, which shows the classes of the active layer.

    `view` is None, and `message` is shown, until a result has been read. While the dock is closed
    it follows nothing.
    """

    def __init__(self, iface: QgisInterface) -> None:
        super().__init__(tr("Class Explorer"), iface.mainWindow())
        self.setObjectName("LithoClusterExplorer")
        self._iface, self._canvas = iface, iface.mapCanvas()
        self._layer: QgsRasterLayer | None = None
        self._resumed: QgsRasterLayer | None = None
        self._stamp: tuple[object, ...] = ()
        self._inspector: Inspector | None = None
        self._others: list[Layer] = []
        self._point: QgsPointXY | None = None
        self._level: int | None = None
        self._dropped = threading.Event()
        self._running = True
        self.view: ResultView | None = None
        self.message = label(wrap=True)
        self.message.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.message.setMargin(12)
        exploring = QWidget()
        self.paint = PaintPage(iface, exploring)
        self.setWidget(self.paint)
        self._column = QVBoxLayout(exploring)
        self._column.setContentsMargins(6, 2, 6, 6)
        self._column.addWidget(self.message)

        self._opener, self._cells = Reader(self), Reader(self)
        self._opener.answered.connect(self._opened)
        self._opener.failed.connect(self.message.setText)
        self._cells.answered.connect(self._show_cell)
        self._cells.failed.connect(
            lambda text: self._show_message(tr("This cell cannot be read"), text)
        )
        self._maker = FaciesMaker(self)
        self._maker.ended.connect(self._facies_ended)
        self.editor = Editor(self)
        self.editor.switching.connect(self._let_go_of)
        self.editor.switched.connect(self._resume)
        self._picker = Picker(self._canvas)
        self._picker.picked.connect(self._picked)
        self._canvas.mapToolSet.connect(self._show_tool)
        iface.currentLayerChanged.connect(self._activated)
        QgsProject.instance().cleared.connect(self._maker.cancel)
        QgsProject.instance().cleared.connect(self.editor.cancel)
        self._follow(None)

    def shut_down(self) -> None:
        """Let go of everything in QGIS. The caller removes and deletes the dock."""
        if not self._running:
            return
        self._running = False
        self._iface.currentLayerChanged.disconnect(self._activated)
        QgsProject.instance().cleared.disconnect(self._maker.cancel)
        QgsProject.instance().cleared.disconnect(self.editor.cancel)
        self._canvas.mapToolSet.disconnect(self._show_tool)
        self.paint.stop()
        self._drop()
        for part in (self._picker, self._maker, self.editor, self._opener, self._cells):
            part.close()

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        if self._running:
            self._follow(self._iface.activeLayer())

    def hideEvent(self, event: QHideEvent) -> None:
        super().hideEvent(event)
        if self._running and self.isHidden():  # not when QGIS is only minimised
            self.paint.pause()
            self._follow_nothing()

    def _activated(self, layer: QgsMapLayer | None) -> None:
        """An edit rebuilds the legend. If a row of it was selected, QGIS then has no active layer,
        and the user is still at work on this one."""
        if layer is not None or self._layer is None:
            self._follow(layer)

    def _follow(self, layer: QgsMapLayer | None) -> None:
        if layer is not None and layer is self._layer:
            return
        self._drop()
        if self.isVisible() and _is_grid(layer):
            self._layer, self._stamp = layer, _stamp(layer)
            for signal, slot in self._layer_connections():
                signal.connect(slot)
            path = Path(layer_file(layer))
            self.message.setText(tr("Reading…"))
            self._opener.ask(lambda: open_result(path, load_driver("gdal")))
        else:
            self._explain(layer)

    def _layer_connections(self) -> list[tuple[pyqtBoundSignal, Callable[[], None]]]:
        layer = self._layer
        if layer is None or sip.isdeleted(layer):
            return []
        changes = layer.dataChanged, layer.dataSourceChanged, layer.styleLoaded, layer.styleChanged
        others = [(layer.willBeDeleted, self._follow_nothing), (layer.nameChanged, self._renamed)]
        return [(signal, self._reload_if_replaced) for signal in changes] + others

    def _drop(self) -> None:
        for signal, slot in self._layer_connections():
            signal.disconnect(slot)
        self._dropped.set()
        self._opener.forget()
        self._close_card()
        view, self.view, self._layer, self._inspector = self.view, None, None, None
        if view is not None:
            view.hide()  # which commits a name that is being typed
            view.close_down()
            view.deleteLater()
        self.message.show()

    def _follow_nothing(self) -> None:
        self._follow(None)

    def _reload_if_replaced(self) -> None:
        """A new run may have replaced the file."""
        layer = self._layer
        if layer is not None and _stamp(layer) != self._stamp:
            self._drop()
            self._follow(layer)

    def _let_go_of(self, layer: QgsMapLayer) -> None:
        """Save the edits of a layer that is about to show another file."""
        self._resumed = layer if layer is self._layer else None
        if self._resumed is not None:
            self._drop()

    def _resume(self) -> None:
        layer, self._resumed = self._resumed, None
        if layer is not None:
            self._follow(layer)

    def _renamed(self) -> None:
        if self.view is not None:
            self.view.name_after(self._layer)

    def _explain(self, layer: QgsMapLayer | None) -> None:
        self._picker.switch(False)
        names = layer.fields().names() if isinstance(layer, QgsVectorLayer) else []
        if {"cluster", "class"} & set(names):
            text = tr(
                "The classes of a table or of polygons are in the layer's own style. To rename, "
                "recolour or hide them, open Layer Properties ▸ Symbology."
            )
        else:
            text = tr(
                "Select a map of classes in the Layers panel to explore it.\n\n"
                "To make one, choose a tool or Open Demo Survey in Plugins ▸ LithoCluster."
            )
        self.message.setText(text)

    def _opened(self, result: OpenResult | None) -> None:
        if result is None:
            self._explain(self._layer)
            return
        inspector = partial(self._current_inspector, result)
        self.view = view = ResultView(self._layer, result, self._canvas, inspector, self.editor)
        view.pick.clicked.connect(self._picker.switch)
        view.card.closer.clicked.connect(self._close_card)
        view.display.changed.connect(self._follow_level)
        if view.nodes is not None:
            view.nodes.save.connect(self._save_facies)
            view.nodes.opener.clicked.connect(self._open_facies)
            view.nodes.forgetter.clicked.connect(self._forget_facies)
        self.message.hide()
        self._column.addWidget(view)
        self._show_facies()
        self._show_tool()

    def _show_tool(self) -> None:
        if self.view is not None:
            self.view.pick.setChecked(self._canvas.mapTool() is self._picker)

    def _current_inspector(self, result: OpenResult) -> Inspector:
        """Return the inspector. It may hold a 3D model, so it is kept until the rasters change."""
        others = project_grids()
        if self._inspector is None or others != self._others:
            self._dropped.set()
            self._dropped, self._others = threading.Event(), others
            feedback = Feedback(cancelled=self._dropped.is_set).quiet()
            self._inspector = Inspector(result, load_driver("gdal"), others, feedback)
        return self._inspector

    def _picked(self, point: QgsPointXY) -> None:
        if self.view is not None:
            self._picker.mark(point)
            self._point = self._canvas.mapSettings().mapToLayerCoordinates(self._layer, point)
            self._read_cell(self.view, self._point)

    def _follow_level(self) -> None:
        if self.view and self._point is not None and self.view.display.level != self._level:
            self._read_cell(self.view, self._point)

    def _read_cell(self, view: ResultView, point: QgsPointXY) -> None:
        inspector, x, y = self._current_inspector(view.result), point.x(), point.y()
        self._level = level = view.display.level
        if view.cell is None:
            view.show_message(tr("Reading…"), "")
        self._cells.ask(lambda: inspector.at(x, y, level))

    def _show_cell(self, cell: InspectedCell | None) -> None:
        if self.view is not None:
            self.view.show_cell(cell)

    def _show_message(self, heading: str, text: str) -> None:
        if self.view is not None:
            self.view.show_message(heading, text)
        else:
            self.message.setText(f"{heading}\n\n{text}")

    def _close_card(self) -> None:
        self._point = None
        self._cells.forget()
        self._picker.unmark()
        if self.view is not None:
            self.view.close_card()

    def _save_facies(self, name: str) -> None:
        if self.view is None or self._maker.busy:
            return
        result = self.view.result
        facies = with_facies(saved_facies(self._layer, result), name, self.view.list.numbers())
        try:
            self._maker.start(self._layer, result, self._current_inspector(result).inputs(), facies)
        except InputError as error:
            self._facies_ended(str(error))
        self._show_facies()

    def _facies_ended(self, problem: str) -> None:
        if problem:
            self._close_card()
            self._show_message(tr("Save as Facies"), problem)
        self._show_facies(done=not problem)

    def _show_facies(self, done: bool = False) -> None:
        if self.view is not None and self.view.nodes is not None:
            facies = saved_facies(self._layer, self.view.result)
            self.view.show_facies(facies, self._maker.busy)
            chosen = set(self.view.list.numbers())
            if done and any(chosen <= set(nodes) for nodes in facies.values()):
                self.view.nodes.name.clear()
                self.view.choose([])

    def _open_facies(self) -> None:
        root, facies_layer = QgsProject.instance().layerTreeRoot(), facies_map(self._layer)
        if facies_layer is None:
            self._show_message(
                tr("No map of facies"), tr("It was removed. Save a facies to make another.")
            )
            return
        for layer in (self._layer, facies_layer):
            if (node := root.findLayer(layer)) is not None:
                node.setItemVisibilityChecked(layer is facies_layer)
        self._iface.setActiveLayer(facies_layer)

    def _forget_facies(self) -> None:
        forget_facies(self._layer)
        self._show_facies()


def _is_grid(layer: QgsMapLayer | None) -> bool:
    return isinstance(layer, QgsRasterLayer) and layer.isValid() and layer.providerType() == "gdal"


def _stamp(layer: QgsRasterLayer) -> tuple[object, ...]:
    """Changes when the layer's file does."""
    with suppress(OSError, ValueError):
        facts = Path(layer_file(layer)).stat()
        return layer.source(), facts.st_ino, facts.st_mtime_ns, facts.st_size
    return (layer.source(),)
