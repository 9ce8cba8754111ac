"""The class explorer: a dock that follows the active result layer."""

from __future__ import annotations

from qgis.gui import QgisInterface, QgsDockWidget
from qgis.PyQt.QtWidgets import QLabel

from ..text import tr


class Explorer(QgsDockWidget):
    def __init__(self, iface: QgisInterface) -> None:
        super().__init__(tr("Class Explorer"), iface.mainWindow())
        self.setObjectName("LithoClusterExplorer")
        self.setWidget(QLabel(tr("Select a LithoCluster result in the Layers panel.")))

    def shut_down(self) -> None:
        """Let go of everything in QGIS. The caller removes and deletes the dock."""
