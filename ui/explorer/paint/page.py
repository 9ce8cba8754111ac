"""The dock's two modes: exploring the active layer, and painting whichever layer is active."""

from __future__ import annotations

from qgis.core import QgsProject
from qgis.gui import QgisInterface
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtWidgets import QMessageBox, QVBoxLayout, QWidget

from ....algorithms.text import tr
from ....core.errors import LithoClusterError
from ..widgets import button
from .panel import PaintPanel
from .start import StartForm


class PaintPage(QWidget):
    """Shows `exploring` until its `switch` is pressed, then a `form`, and then a `panel`."""

    def __init__(self, iface: QgisInterface, exploring: QWidget) -> None:
        super().__init__()
        self._iface, self._exploring = iface, exploring
        self.form: StartForm | None = None
        self.panel: PaintPanel | None = None
        hint = tr("Make or correct a map by painting units on it")
        self.switch = button("/mActionToggleEditing.svg", tr("Paint Units"), hint)
        self.switch.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.switch.clicked.connect(self._switched)
        self._painting = QWidget()
        self._painting.hide()
        QVBoxLayout(self._painting).setContentsMargins(6, 6, 6, 0)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        column.addWidget(exploring, 1)
        column.addWidget(self._painting, 1)
        column.addWidget(self.switch, 0, Qt.AlignmentFlag.AlignRight)

    def stop(self) -> None:
        """End any painting, and go back to exploring. The strokes stay in the project."""
        panel, form, self.panel, self.form = self.panel, self.form, None, None
        if panel is not None:
            panel.close_down()
        for widget in (panel, form):
            if widget is not None:
                widget.hide()
                widget.deleteLater()
        self._show()

    def pause(self) -> None:
        """Stop as the dock closes, unless that would cancel the saving of a map."""
        if self.panel is None or not self.panel.busy:
            self.stop()

    def _switched(self) -> None:
        if self.form is None:
            self.form = StartForm()
            self.form.offer(self._iface.activeLayer())
            self.form.starter.clicked.connect(self._start)
            self._painting.layout().addWidget(self.form)
            self._show()
        elif self.panel is None or not self.panel.busy or self._may_cancel():
            panel = self.panel
            self.stop()
            if panel and (layer := QgsProject.instance().mapLayer(panel.saved)) is not None:
                panel.session.strokes.show(False)  # they would pass for part of the map
                self._iface.setActiveLayer(layer)

    def _may_cancel(self) -> bool:
        question = tr("The map is still being saved. Cancel that?")
        answer = QMessageBox.question(self, tr("Paint Units"), question)
        return bool(answer == QMessageBox.StandardButton.Yes)

    def _start(self) -> None:
        if self.form is None:
            return
        try:
            start = self.form.read()
        except LithoClusterError as error:
            self.form.status.setText(str(error))
            return
        self.form.hide()
        self.panel = PaintPanel(self._iface, start)
        self.panel.session.ended.connect(self.stop)
        self._painting.layout().addWidget(self.panel)

    def _show(self) -> None:
        painting = self.form is not None
        self._exploring.setVisible(not painting)
        self._painting.setVisible(painting)
        self.switch.setText(tr("Stop Painting") if painting else tr("Paint Units"))
