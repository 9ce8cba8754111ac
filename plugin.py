"""What QGIS loads: the Processing provider and, on the desktop, the menu and the explorer."""

from __future__ import annotations

from typing import TYPE_CHECKING

from qgis.core import QgsApplication, QgsProject

from .algorithms import packages
from .algorithms.backdrops import Backdrops
from .algorithms.open_files import exchange_under_layers
from .algorithms.provider import Provider
from .algorithms.text import load_translator
from .core.formats import staging

if TYPE_CHECKING:
    from qgis.gui import QgisInterface
    from qgis.PyQt.QtCore import QTranslator

    from .ui.desktop import Desktop


class Plugin:
    """The object that QGIS starts and unloads."""

    def __init__(self, iface: QgisInterface) -> None:
        self._iface = iface
        self._provider: Provider | None = None
        self._translator: QTranslator | None = None
        self._backdrops: Backdrops | None = None
        self._desktop: Desktop | None = None

    def initProcessing(self) -> None:
        """All that `qgis_process` calls; there, `iface` is None."""
        if self._provider is None:
            packages.activate()
            self._translator = load_translator()
            if self._translator is not None:
                QgsApplication.installTranslator(self._translator)
            self._provider = Provider()
            QgsApplication.processingRegistry().addProvider(self._provider)
            self._backdrops = Backdrops(QgsProject.instance())
            staging.holders.append(exchange_under_layers)

    def initGui(self) -> None:
        from .ui.desktop import Desktop  # spares a headless run the widgets

        self.initProcessing()
        self._desktop = Desktop(self._iface)

    def unload(self) -> None:
        if self._desktop is not None:
            self._desktop.close()
        if self._backdrops is not None:
            self._backdrops.close()
        if self._provider is not None:
            QgsApplication.processingRegistry().removeProvider(self._provider)
            staging.holders.remove(exchange_under_layers)
        if self._translator is not None:
            QgsApplication.removeTranslator(self._translator)
        self._desktop = self._backdrops = self._provider = self._translator = None
        packages.deactivate()
