"""A survey interpreted in the QGIS desktop. Run there by test_interpreting.py, through `--code`.

The working folder holds plugin.zip, and plan.json with the layers of each survey's folder. What was
seen is written to seen.json, beside screenshots.
"""

import json
import os
import sys
import time
import traceback
from pathlib import Path

import processing
import pyplugin_installer
from qgis import utils
from qgis.core import QgsApplication, QgsProject, QgsRasterLayer
from qgis.PyQt.QtCore import QEvent, QEventLoop, QObject, Qt, QTimer
from qgis.PyQt.QtTest import QTest
from qgis.PyQt.QtWidgets import QApplication, QDockWidget, QFileDialog, QLineEdit

HERE = Path.cwd()
iface, project = utils.iface, QgsProject.instance()
window, canvas = iface.mainWindow(), iface.mapCanvas()
NAMES = ["Granite", "Basalt", "Sandstone", "Alluvium", "Laterite", "Gneiss [%1%] é"]


def pause(milliseconds=10):
    loop = QEventLoop()
    QTimer.singleShot(milliseconds, loop.quit)
    loop.exec()


def wait(until, seconds=200):
    deadline = time.monotonic() + seconds
    while not until():
        if time.monotonic() > deadline:
            window.grab().save(str(HERE / "timeout.png"))
            raise TimeoutError
        pause()


def dock():
    return window.findChild(QDockWidget, "LithoClusterExplorer")


def settled():
    wait(lambda: not dock().editor.busy and dock().view and dock().view.isVisible())
    return dock().view


def shown(kind):
    widgets = QApplication.topLevelWidgets()
    return next(each for each in widgets if type(each).__name__ == kind and each.isVisible())


def photograph(name, widget=window):
    pause(30)
    canvas.refresh()
    pause(30)
    wait(lambda: not canvas.isDrawing())
    widget.grab().save(str(HERE / f"{name}.png"))


def names():
    return [item.name for item in settled().display.classes()]


def choose(button, words):
    button.menu().aboutToShow.emit()
    action = next(action for action in button.menu().actions() if words in action.text())
    assert button.isEnabled(), words
    assert action.isEnabled(), words
    action.trigger()


def click(button):
    assert button.isEnabled(), button.text()
    QTest.mouseClick(button, Qt.MouseButton.LeftButton)


def type_in(box, text):
    box.setText(text)
    QTest.keyClick(box, Qt.Key.Key_Return)
    pause(0)


def rename(number, name):
    classes = settled().list
    classes.edit(classes.model().index(number - 1))
    type_in(next(box for box in classes.findChildren(QLineEdit) if box.isVisible()), name)


def run_dialog(open_it, picture, fill=lambda wrappers: None):
    """Open a tool's dialog, fill it in, press Run, and close it."""

    def use():
        dialog = shown("AlgorithmDialog")
        try:
            fill(dialog.mainWidget().wrappers)
            photograph(picture, dialog)
            count = len(project.mapLayers())
            dialog.runButton().click()
            wait(lambda: dialog.runButton().isEnabled() and idle())
            assert len(project.mapLayers()) > count, dialog.feedback.textLog()
        finally:
            dialog.close()

    QTimer.singleShot(0, use)
    open_it()


def idle():
    return QgsApplication.taskManager().countActiveTasks() == 0


def layer_named(name):
    return project.mapLayersByName(name)[0]


def interpret(survey, used, out, spare):
    folder, seen = HERE / survey, {}
    grids = {
        name: project.addMapLayer(QgsRasterLayer(str(folder / f"{name}.tif"), name))
        for name in [*used, spare]
    }
    pause()
    project.setCrs(grids[spare].crs())
    given = {"INPUT": [grids[name].id() for name in used], "CLUSTERS": len(NAMES)}
    given["OUTPUT"] = str(folder / "map.tif")
    processing.runAndLoadResults("lithocluster:kmeans", given)
    iface.setActiveLayer(layer_named("map"))
    iface.zoomToActiveLayer()
    for number, name in enumerate(NAMES, 1):
        rename(number, name)
    settled().choose([1])
    type_in(settled().bench.note, "Sampled in 2019")
    settled().choose([2, 4])
    photograph(f"{survey}-1-named")

    click(settled().bench.merger)
    seen["merged"] = names()
    settled().choose([3])
    choose(settled().bench.splitter, "2 Parts")
    settled()
    rename(3, "Arkose")
    rename(6, "Quartzite")
    rename(1, "Monzogranite")
    seen["split"] = names()
    photograph(f"{survey}-2-split")
    click(settled().bench.undoer)
    seen["undone"] = names()
    click(settled().bench.redoer)
    seen["redone"] = names()

    trial = settled().bench.trial
    trial.classes.setValue(7)
    wait(lambda: trial.words.text().startswith("Preview."))
    seen["previewed"] = trial.preview.layer in canvas.layers()
    photograph(f"{survey}-3-preview")
    click(trial.canceller)

    def swap(wrappers):
        layers = [grids[name].id() for name in [*used, spare] if name != out]
        wrappers["INPUT"].setParameterValue(layers, processing.tools.dataobjects.createContext())

    run_dialog(lambda: choose(settled().bench.more, "Run Again"), f"{survey}-4-dialog", swap)
    wait(lambda: iface.activeLayer().name() == "map_v4")
    seen["run again"] = names()
    seen["layers"] = list(settled().result.layers)
    photograph(f"{survey}-5-run-again")
    choose(settled().bench.more, "Side by Side")
    beside = shown("SideBySide")
    seen["side by side"] = [pane.path.name for pane in (beside.left, beside.right)]
    pause(150)
    wait(lambda: not (beside.left.canvas.isDrawing() or beside.right.canvas.isDrawing()))
    photograph(f"{survey}-6-side-by-side", beside)
    beside.reject()

    # A name that found no match is given back by hand.
    seen["lost"] = lost = next(name for name in seen["split"] if name not in names())
    settled().choose([next(n for n, name in enumerate(names(), 1) if name not in seen["split"])])
    settled().bench.more.menu().aboutToShow.emit()
    former = next(
        action.menu() for action in settled().bench.more.menu().actions() if action.menu()
    )
    next(action for action in former.actions() if action.text().split(":")[0] == lost).trigger()
    seen["final"] = names()

    project.write(str(folder / "survey.qgz"))
    project.clear()
    moved = HERE / "elsewhere" / f"{survey} 2"
    moved.parent.mkdir(exist_ok=True)
    folder.rename(moved)
    project.read(str(moved / "survey.qgz"))
    seen["invalid"] = [each.name() for each in project.mapLayers().values() if not each.isValid()]
    for name in ("map_v3", "map_v4"):
        iface.setActiveLayer(layer_named(name))
        seen[f"reopened {name}"] = names()
    seen["notes"] = list(settled().bench.note.notes.values())
    seen["former"] = [
        [former.map_class.character, former.map_class.note]
        for former in settled().result.model.former
    ]
    run_dialog(lambda: choose(settled().bench.more, "Polygons"), f"{survey}-7-polygons-dialog")
    seen["polygons"] = sorted({unit["name"] for unit in layer_named("Units").getFeatures()})
    photograph(f"{survey}-8-polygons")
    seen["in view"] = canvas.extent().intersects(layer_named("Units").extent())
    iface.setActiveLayer(layer_named("map_v3"))
    click(settled().bench.undoer)
    seen["undone after the move"] = names()
    project.clear()
    return seen


class Watcher(QObject):
    """Notes each window that asks for a file."""

    def __init__(self, asked):
        super().__init__()
        self.asked = asked

    def eventFilter(self, watched, event):
        if event.type() == QEvent.Type.WindowBlocked:
            asking = QApplication.activeModalWidget()
            if isinstance(asking, QFileDialog):
                self.asked.append(asking.windowTitle())
                QTimer.singleShot(0, asking.reject)
        return False


def main():
    seen = {"errors": [], "asked": []}
    sys.excepthook = lambda *error: seen["errors"].extend(traceback.format_exception(*error))
    watcher = Watcher(seen["asked"])
    window.installEventFilter(watcher)
    try:
        window.resize(1400, 850)
        pyplugin_installer.instance().installFromZipFile(str(HERE / "plugin.zip"))
        iface.messageBar().clearWidgets()
        seen["plugin"] = sys.modules["lithocluster"].__file__
        # As on Windows, no tool may replace a file that is loaded.
        sys.modules["lithocluster.algorithms.loading"].FILES_LOCK = True
        for survey, layers in json.loads((HERE / "plan.json").read_text("utf-8")).items():
            seen[survey] = interpret(survey, *layers)
    except Exception:
        seen["errors"].append(traceback.format_exc())
    (HERE / "seen.json").write_text(json.dumps(seen), "utf-8")
    os._exit(0)


QTimer.singleShot(0, main)
