"""All that the plugin adds to the QGIS window: the menu, the toolbar button and the dock."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path

from qgis.core import QgsApplication, QgsMapLayer, QgsProcessingModelAlgorithm, QgsProject
from qgis.gui import QgisInterface
from qgis.PyQt import sip
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtGui import QIcon
from qgis.PyQt.QtWidgets import QDockWidget, QMenu, QToolButton

from ..algorithms import loading
from ..algorithms.inputs import layer_file
from ..algorithms.text import tr
from ..algorithms.tool import load_icon
from ..core.formats.sidecars import model_sidecar_path
from .demo import Demo
from .explorer.dock import Explorer
from .explorer.fade import Looks
from .install_offer import InstallOffer
from .layer_table.dialogs import LayerTables
from .manual import Manual

EXAMPLES = Path(__file__).parent.parent / "examples"
# The menu's tools, in groups
MAIN_TOOLS = (("kmeans", "iwkmeans", "som"), ("mapsheet",))


class Desktop:
    """Owns all the plugin's parts of the QGIS window, from loading to unloading."""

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
        self._tables = LayerTables(iface.mainWindow())
        self._introduced = False
        loading.signals.loaded.connect(self._introduce_explorer)

    def _introduce_explorer(self, layer: QgsMapLayer) -> None:
        """Open the dock on the first map that is made, and while it is open, on each later one."""
        file, wanted = layer_file(layer), self._explorer.isVisible() or not self._introduced
        if wanted and file and model_sidecar_path(Path(file)).is_file():
            self._introduced = True
            self._iface.setActiveLayer(layer)
            self._menu.show_explorer()

    def close(self) -> None:
        """Stop their work, and remove them from QGIS."""
        loading.signals.loaded.disconnect(self._introduce_explorer)
        self._tables.close()
        self._demo.close()
        self._menu.close()
        self._manual.close()
        self._explorer.shut_down()
        self._iface.removeDockWidget(self._explorer)
        sip.delete(self._explorer)  # now, or an upgrade would meet two docks of one name
        self._looks.close()
        self._offer.close()


class Menu:
    """The plugin's menu, under Plugins and on a toolbar button."""

    def __init__(
        self,
        iface: QgisInterface,
        explorer: QDockWidget,
        open_demo: Callable[[], None],
        open_manual: Callable[[], None],
    ) -> None:
        self._iface, self._explorer = iface, explorer
        menu = self._menu = QMenu("LithoCluster", iface.mainWindow())
        menu.setObjectName("LithoClusterMenu")
        menu.setIcon(load_icon("lithocluster"))
        menu.setToolTipsVisible(True)
        _add_action(menu, load_icon("demo"), tr("Open Demo Survey"), open_demo)
        _add_action(menu, load_icon("explorer"), tr("Class Explorer"), self.show_explorer)
        menu.addSeparator()
        for group in MAIN_TOOLS:
            for name in group:
                _add_tool(menu, name)
            menu.addSeparator()
        self._examples = menu.addMenu(load_icon("examples"), tr("Example Models"))
        self._examples.aboutToShow.connect(self._list_examples)
        _add_action(menu, load_icon("manual"), tr("Manual"), open_manual)
        iface.pluginMenu().addMenu(menu)

        button = QToolButton()
        button.setObjectName("LithoClusterButton")
        button.setIcon(menu.icon())
        button.setText("LithoCluster")
        button.setToolTip("LithoCluster")
        button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        button.setMenu(menu)
        button.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        self._button = iface.addToolBarWidget(button)

    def show_explorer(self) -> None:
        """Open the dock, in front of any that it is tabbed with."""
        self._explorer.show()
        self._explorer.raise_()

    def close(self) -> None:
        """Remove the menu and the button."""
        self._iface.removeToolBarIcon(self._button)
        self._iface.pluginMenu().removeAction(self._menu.menuAction())
        sip.delete(self._button)
        sip.delete(self._menu)

    def _list_examples(self) -> None:
        """Only when asked for, so that QGIS does not read the models at every start."""
        if not self._examples.isEmpty():
            return
        designer = QMenu(tr("Open in Model Designer"), self._examples)
        icon = load_icon("examples")
        for path in sorted(EXAMPLES.glob("*.model3")):
            name = _load_example(path).displayName()
            _add_action(self._examples, icon, f"{name}…", partial(_run_example, path))
            _add_action(designer, icon, name, partial(_design_example, path))
        self._examples.addSeparator()
        self._examples.addMenu(designer)


def _add_action(
    menu: QMenu, icon: QIcon, text: str, act: Callable[[], None], tip: str = ""
) -> None:
    action = menu.addAction(icon, text.replace("&", "&&"))
    action.setToolTip(tip)
    action.triggered.connect(lambda: act())


def _add_tool(menu: QMenu, name: str) -> None:
    tool = QgsApplication.processingRegistry().algorithmById(f"lithocluster:{name}")
    run = partial(_open_dialog, tool.id())
    _add_action(menu, tool.icon(), f"{tool.displayName()}…", run, tool.shortDescription())


def _load_example(path: Path) -> QgsProcessingModelAlgorithm:
    """It has no source path, so the designer saves a copy and never the plugin's own file."""
    model = QgsProcessingModelAlgorithm()
    model.fromFile(str(path))
    model.setProvider(QgsApplication.processingRegistry().providerById("model"))
    return model


def _open_dialog(tool: str | QgsProcessingModelAlgorithm) -> None:
    import processing  # itself a plugin, which may load after this one

    processing.execAlgorithmDialog(tool)


def _run_example(path: Path) -> None:
    _open_dialog(_load_example(path))


def _design_example(path: Path) -> None:
    from processing.modeler.ModelerDialog import ModelerDialog

    ModelerDialog.create(_load_example(path)).show()
