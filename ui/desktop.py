"""All that the plugin adds to the QGIS window."""

from __future__ import annotations

from qgis.core import QgsProject
from qgis.gui import QgisInterface
from qgis.PyQt import sip
from qgis.PyQt.QtCore import Qt

from .demo import Demo
from .explorer.dock import Explorer
from .explorer.looks import Looks
from .install_offer import InstallOffer
from .manual import Manual
from .menu import Menu


class Desktop:
    def __init__(self, iface: QgisInterface) -> None:
        self._iface = iface
        self._offer = InstallOffer(iface.messageBar())
        self._looks = Looks(QgsProject.instance())
        self._explorer = Explorer(iface)
        iface.addDockWidget(Qt.DockWidgetArea.RightDockWidgetArea, self._explorer)
        self._explorer.hide()
        self._manual = Manual(iface.mainWindow())
        self._demo = Demo(iface, self._offer)
        self._menu = Menu(iface, self._explorer, self._demo.open, self._manual.open)
        self._demo.opened.connect(self._menu.show_explorer)

    def close(self) -> None:
        self._demo.close()
        self._menu.close()
        self._manual.close()
        self._explorer.shut_down()
        self._iface.removeDockWidget(self._explorer)
        sip.delete(self._explorer)  # now, or an upgrade would meet two docks of one name
        self._looks.close()
        self._offer.close()
