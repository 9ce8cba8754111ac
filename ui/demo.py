"""Open Demo Survey: invented layers and their class map, added to the open project."""

from __future__ import annotations

import html
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

from qgis.core import (
    Qgis,
    QgsApplication,
    QgsCsException,
    QgsLayerTreeGroup,
    QgsLayerTreeLayer,
    QgsProject,
    QgsRasterLayer,
    QgsReferencedRectangle,
)
from qgis.gui import QgisInterface
from qgis.PyQt.QtCore import QObject, QTimer, pyqtSignal

from ..algorithms import packages
from ..algorithms.text import tr
from ..api.rasters import kmeans
from ..core.demo import write_survey
from ..core.feedback import Feedback
from .install_offer import InstallOffer
from .task import Task


class Demo(QObject):
    """Makes and shows the demo. `opened` is emitted once its class map is the active layer."""

    opened = pyqtSignal()

    def __init__(self, iface: QgisInterface, offer: InstallOffer) -> None:
        super().__init__()
        self._iface, self._offer, self._project = iface, offer, QgsProject.instance()
        self._task: Task | None = None
        self._paths: list[Path] = []
        # Ids, since the user may remove or move any layer at any time.
        self._input_ids: list[str] = []
        self._map_id = ""
        # Packages can come from the bar, the toolbox or another process, so look for them.
        self._watch = QTimer(self)
        self._watch.setInterval(500)
        self._watch.timeout.connect(self._look_for_packages)
        self._project.cleared.connect(self._stop)

    def open(self) -> None:
        """Start, or carry on from whatever the project already has of the demo."""
        if self._task is not None:
            return
        if layer := self._project.mapLayer(self._map_id):
            self._present(layer)
        elif self._inputs():
            self._cluster()
        else:
            self._start(tr("Making the demo survey"), lambda _: _write_layers(), self._add_inputs)

    def close(self) -> None:
        """Stop any work. The layers and their files stay, since a project may use them."""
        self._project.cleared.disconnect(self._stop)
        self._stop()

    def _stop(self) -> None:
        if self._watch.isActive() and not self._offer.installing:
            self._offer.dismiss()  # it promises a map
        self._watch.stop()
        task, self._task = self._task, None
        if task is not None:
            task.stop()

    def _start(
        self, title: str, work: Callable[[Feedback], Any], then: Callable[[Any], None]
    ) -> None:
        task = self._task = Task(title, work, expendable=True)

        def ended() -> None:
            if task is not self._task:
                return
            self._task = None
            if task.error is not None:
                reason = str(task.error) or repr(task.error)
                text = tr("The demo could not be made. {}").format(reason)
                self._say(text, Qgis.MessageLevel.Critical, 0)
            elif not task.isCanceled():
                then(task.result)

        task.taskCompleted.connect(ended)
        task.taskTerminated.connect(ended)
        QgsApplication.taskManager().addTask(task)

    def _add_inputs(self, paths: list[Path]) -> None:
        self._paths = paths
        layers = [QgsRasterLayer(str(path), path.stem) for path in paths]
        self._input_ids = [layer.id() for layer in layers]
        self._project.addMapLayers(layers, False)
        group = self._project.layerTreeRoot().insertGroup(0, tr("Demo survey"))
        for layer in layers:
            node = group.addLayer(layer)
            node.setExpanded(False)
            node.setItemVisibilityChecked(layer is layers[0])
        self._zoom(layers[0])
        self._cluster()

    def _cluster(self) -> None:
        self._watch.stop()
        if _lacks_packages():
            self._offer.propose(tr("The demo's class map will appear once you install."))
            self._watch.start()
            return
        paths = self._paths

        def work(feedback: Feedback) -> Path:
            output = _new_folder(paths[0].parent, "map") / "classes.tif"
            kmeans(paths, output=output, driver="gdal", feedback=feedback)
            return output

        self._start(tr("Clustering the demo survey"), work, self._add_map)

    def _look_for_packages(self) -> None:
        if not self._inputs():
            self._stop()
        elif not self._offer.installing and not _lacks_packages():
            self._offer.dismiss()
            self._cluster()

    def _add_map(self, path: Path) -> None:
        if not (inputs := self._inputs()):
            return
        layer = QgsRasterLayer(str(path), tr("Demo classes (K-means)"))
        self._map_id = layer.id()
        self._project.addMapLayer(layer, False)
        group: QgsLayerTreeGroup = inputs[0].parent()
        group.insertLayer(0, layer)
        for node in inputs:  # they would show through the cells that fade
            node.setItemVisibilityChecked(False)
        self._present(layer)
        text = tr("This survey is invented. Faded cells are doubtful; the legend names each class.")
        self._say(text, Qgis.MessageLevel.Success, 15)

    def _present(self, layer: QgsRasterLayer) -> None:
        if node := self._project.layerTreeRoot().findLayer(layer):
            node.setItemVisibilityCheckedParentRecursive(True)
        self._iface.setActiveLayer(layer)
        self.opened.emit()
        self._zoom(layer)

    def _zoom(self, layer: QgsRasterLayer) -> None:
        canvas, extent = self._iface.mapCanvas(), layer.extent()
        extent.scale(1.05)
        with suppress(QgsCsException):  # the project's CRS may not reach the survey
            canvas.setReferencedExtent(QgsReferencedRectangle(extent, layer.crs()))
        canvas.refresh()

    def _inputs(self) -> list[QgsLayerTreeLayer]:
        nodes = map(self._project.layerTreeRoot().findLayer, self._input_ids)
        return [node for node in nodes if node is not None]

    def _say(self, text: str, level: Qgis.MessageLevel, seconds: int) -> None:
        self._iface.messageBar().pushMessage("LithoCluster", html.escape(text), level, seconds)


def demo_home() -> Path:
    """Return the demo's folder. It is apart from that of packages, which users may delete."""
    return Path(QgsApplication.qgisSettingsDirPath(), "lithocluster-demo")


def _write_layers() -> list[Path]:
    return write_survey(_new_folder(demo_home(), "survey"))


def _new_folder(parent: Path, stem: str) -> Path:
    """One that nobody has used, since a saved project may hold an earlier demo."""
    parent.mkdir(parents=True, exist_ok=True)
    numbers = count(1)
    while True:
        with suppress(FileExistsError):
            folder = parent / f"{stem}-{next(numbers)}"
            folder.mkdir()
            return folder


def _lacks_packages() -> bool:
    return not packages.have(packages.basics())
