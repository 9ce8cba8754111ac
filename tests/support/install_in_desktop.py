"""A user's first minutes in the QGIS desktop. Run there by test_install.py, through `--code`.

The working folder holds plugin.zip and a.tif, b.tif. What was seen is written to seen.json.
"""

import json
import os
import sys
import time
import traceback
from pathlib import Path

import numpy
import pyplugin_installer
from qgis import utils
from qgis.core import (
    QgsApplication,
    QgsProcessingAlgRunnerTask,
    QgsProcessingContext,
    QgsProcessingFeedback,
)
from qgis.PyQt.QtCore import QEventLoop, QTimer
from qgis.PyQt.QtWidgets import QPushButton

HERE = Path.cwd()
STORE = Path(QgsApplication.qgisSettingsDirPath(), "lithocluster")
bar = utils.iface.messageBar()
registry = QgsApplication.processingRegistry()


def wait(until, seconds=240):
    deadline = time.monotonic() + seconds
    while not until():
        if time.monotonic() > deadline:
            raise TimeoutError(f"The bar says {messages()}")
        loop = QEventLoop()
        QTimer.singleShot(20, loop.quit)
        loop.exec()


def messages():
    return [item.text() for item in bar.items() if item.title() == "LithoCluster"]


def button(label):
    buttons = [button for item in bar.items() for button in item.findChildren(QPushButton)]
    return next((button for button in buttons if button.text() == label), None)


def run_kmeans():
    """In the background, as the tool's dialog does."""
    tool = registry.algorithmById("lithocluster:kmeans")
    layers = [str(HERE / "a.tif"), str(HERE / "b.tif")]
    parameters = {"INPUT": layers, "CLUSTERS": 2, "OUTPUT": str(HERE / "map.tif")}
    context, feedback, ended = QgsProcessingContext(), QgsProcessingFeedback(), []
    task = QgsProcessingAlgRunnerTask(tool, parameters, context, feedback)
    if task.isCanceled():  # refused while it was being prepared
        return {"ok": False, "log": feedback.textLog()}
    task.executed.connect(lambda ok, results: ended.append(ok))
    QgsApplication.taskManager().addTask(task)
    wait(lambda: ended, 60)
    return {"ok": ended[0], "log": feedback.textLog()}


def steps(seen):
    seen["numpy before"] = [numpy.__version__, numpy.__file__]
    path = list(sys.path)
    pyplugin_installer.instance().installFromZipFile(str(HERE / "plugin.zip"))
    bar.clearWidgets()

    seen["first run"] = run_kmeans()
    run_kmeans()
    wait(lambda: button("Install"), 5)
    seen["offer"] = messages()

    button("Install").click()
    wait(lambda: STORE.exists() and any(STORE.glob("*/pip.log")))
    start = time.monotonic()
    button("Cancel").click()
    wait(lambda: button("Install"))
    seen["cancel"] = {
        "seconds": time.monotonic() - start,
        "messages": messages(),
        "left": [entry.name for entry in STORE.iterdir()],
    }

    button("Install").click()
    wait(lambda: not button("Cancel"))
    seen["installed"] = messages()
    seen["second run"] = run_kmeans()
    seen["numpy after"] = [sys.modules["numpy"].__version__, sys.modules["numpy"].__file__]
    seen["last on path"] = sys.path[-1]

    utils.unloadPlugin("lithocluster")
    seen["unloaded"] = {
        "provider": registry.providerById("lithocluster") is not None,
        "messages": messages(),
        "path": [entry for entry in sys.path if entry not in path],
    }
    seen["plugin module kept"] = any(
        f"lithocluster.{name}" in sys.modules for name in ("plugin", "algorithms.rasters")
    )


def main():
    seen = {}
    try:
        steps(seen)
    except Exception:
        seen["error"] = traceback.format_exc()
    (HERE / "seen.json").write_text(json.dumps(seen))
    os._exit(0)


QTimer.singleShot(0, main)
