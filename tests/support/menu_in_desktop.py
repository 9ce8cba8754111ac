"""The menu, used in the QGIS desktop. Run there by test_menu.py, through `--code`.

The working folder holds plugin.zip. What was seen is written to seen.json.
"""

import json
import os
import sys
import time
import traceback
from pathlib import Path

import pyplugin_installer
from qgis import utils
from qgis.core import QgsApplication, QgsCoordinateReferenceSystem, QgsProject, QgsVectorLayer
from qgis.PyQt.QtCore import QEventLoop, QTimer
from qgis.PyQt.QtWidgets import (
    QApplication,
    QDialogButtonBox,
    QDockWidget,
    QMenu,
    QPushButton,
    QToolButton,
    QWidget,
)

HERE = Path.cwd()
iface, project = utils.iface, QgsProject.instance()
window = iface.mainWindow()


def pause(milliseconds=20):
    loop = QEventLoop()
    QTimer.singleShot(milliseconds, loop.quit)
    loop.exec()


def wait(until, seconds=200):
    deadline = time.monotonic() + seconds
    while not until():
        if time.monotonic() > deadline:
            raise TimeoutError(f"The bar says {messages()}")
        pause()


def messages():
    return [item.text() for item in iface.messageBar().items() if item.title() == "LithoCluster"]


def entries(menu):
    menu.aboutToShow.emit()
    return {action.text(): action for action in menu.actions() if action.text()}


def ours():
    names = (widget.objectName() for widget in window.findChildren(QWidget))
    return sorted(name for name in names if name.startswith("LithoCluster"))


def tree():
    return [
        [node.name(), [[child.name(), child.isVisible()] for child in node.children()]]
        for node in project.layerTreeRoot().children()
    ]


def idle():
    return QgsApplication.taskManager().countActiveTasks() == 0


def has_map():
    return iface.activeLayer() is not None and "classes" in iface.activeLayer().name()


def files():
    home = Path(QgsApplication.qgisSettingsDirPath(), "lithocluster-demo")
    return {str(path): path.stat().st_mtime_ns for path in home.rglob("*.tif")}


def shown(kind):
    widgets = QApplication.topLevelWidgets()
    return next(each for each in widgets if type(each).__name__ == kind and each.isVisible())


def dialog_of(action):
    """The id of the dialog's tool, and the page that its Help button opens."""
    found = []

    def look():
        dialog = shown("AlgorithmDialog")
        found.append(dialog.algorithm().name())
        if button := dialog.buttonBox().button(QDialogButtonBox.StandardButton.Help):
            button.click()
            found.append(shown("ManualWindow").view.page.name)
            shown("ManualWindow").close()
        dialog.close()

    QTimer.singleShot(0, look)
    action.trigger()
    return found


def demo(seen, open_demo):
    packages = sys.modules["lithocluster.algorithms.packages"]
    if not packages.missing():  # stand in for stock QGIS, with a package that appears later
        packages.PACKAGES["gneiss"] = ("gneiss", "1")
    project.addMapLayer(QgsVectorLayer("Point?crs=EPSG:4326", "Outcrops", "memory"))
    pause(200)
    project.setCrs(QgsCoordinateReferenceSystem("EPSG:3857"))
    open_demo.trigger()
    open_demo.trigger()
    wait(lambda: any("missing" in text for text in messages()))
    seen["waiting"] = {"tree": tree(), "messages": messages()}
    if "gneiss" in packages.PACKAGES:
        packages.folder().mkdir(parents=True)
        (packages.folder() / "gneiss.py").touch()
    else:
        buttons = iface.messageBar().findChildren(QPushButton)
        next(button for button in buttons if button.text() == "Install").click()
    wait(has_map)
    pause(500)
    canvas, layer = iface.mapCanvas(), iface.activeLayer()
    extent = canvas.mapSettings().layerExtentToOutputExtent(layer, layer.extent())
    seen["finished"] = {
        "tree": tree(),
        "crs": project.crs().authid(),
        "share of view": extent.area() / canvas.extent().area(),
        "in view": canvas.extent().contains(extent),
        "legend": [label for label, _ in layer.renderer().legendSymbologyItems()],
        "dock": window.findChild(QDockWidget, "LithoClusterExplorer").isVisible(),
        "messages": messages(),
    }
    open_demo.trigger()
    wait(idle)
    seen["again"] = tree()

    seen["files before"] = files()
    project.clear()
    start = time.monotonic()
    open_demo.trigger()
    wait(has_map)
    seen["seconds"] = time.monotonic() - start
    seen["files after"] = files()
    pause(1500)
    window.grab().save(str(HERE / "demo.png"))

    project.clear()
    open_demo.trigger()
    project.clear()
    wait(idle)
    pause(200)
    seen["new project"] = tree()


def first_runs(seen, grid):
    """Whether the dock is open after each of two runs, before which it was closed."""
    import processing

    dock = window.findChild(QDockWidget, "LithoClusterExplorer")
    seen["dock after runs"] = []
    for name in ("first", "second"):
        dock.hide()
        given = {"INPUT": [grid], "CLUSTERS": 2, "SPATIAL": 0, "OUTPUT": str(HERE / f"{name}.tif")}
        processing.runAndLoadResults("lithocluster:kmeans", given)
        seen["dock after runs"].append(dock.isVisible())
    project.clear()


def steps(seen):
    window.resize(1400, 850)
    pyplugin_installer.instance().installFromZipFile(str(HERE / "plugin.zip"))
    iface.messageBar().clearWidgets()
    seen["plugin"] = sys.modules["lithocluster"].__file__
    menu = window.findChild(QMenu, "LithoClusterMenu")
    actions = entries(menu)
    dock = window.findChild(QDockWidget, "LithoClusterExplorer")
    seen["entries"] = list(actions)
    seen["button"] = window.findChild(QToolButton, "LithoClusterButton").menu() is menu
    seen["dock"] = [dock.isVisible()]
    actions["Class Explorer"].trigger()
    seen["dock"].append(dock.isVisible())
    dock.hide()
    seen["dialogs"] = [dialog_of(actions[text]) for text in actions if text.endswith("…")]

    examples = entries(actions["Example Models"].menu())
    designs = entries(examples.pop("Open in Model Designer").menu())
    seen["examples"] = [dialog_of(action)[0] for action in examples.values()]
    designs["Seismic facies"].trigger()
    designer = shown("ModelerDialog")
    seen["designer"] = [designer.model().name(), designer.model().sourceFilePath()]
    designer.close()
    models = Path(QgsApplication.qgisSettingsDirPath()).glob("processing/**/*.model3")
    seen["copied"] = [path.name for path in models]

    demo(seen, actions["Open Demo Survey"])
    first_runs(seen, next(path for path in files() if path.endswith("K.tif")))
    actions["Manual"].trigger()
    seen["manual"] = shown("ManualWindow").view.page.name

    actions["Open Demo Survey"].trigger()
    wait(tree)
    utils.unloadPlugin("lithocluster")  # in the middle of the clustering
    wait(idle)
    pause(200)
    seen["left"] = ours() + [text for text in entries(iface.pluginMenu()) if "Litho" in text]
    seen["map after unload"] = has_map()


def main():
    seen = {"errors": []}
    sys.excepthook = lambda *error: seen["errors"].extend(traceback.format_exception(*error))
    try:
        steps(seen)
    except Exception:
        seen["errors"].append(traceback.format_exc())
    (HERE / "seen.json").write_text(json.dumps(seen))
    os._exit(0)


QTimer.singleShot(0, main)
