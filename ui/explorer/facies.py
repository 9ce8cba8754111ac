"""Named sets of SOM nodes, kept in the SOM's layer, and the map that is made of them."""

from __future__ import annotations

import json
import os
import zlib
from collections.abc import Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path

from qgis.core import (
    QgsApplication,
    QgsCoordinateReferenceSystem,
    QgsMapLayer,
    QgsProcessingAlgRunnerTask,
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingUtils,
    QgsProject,
    QgsProviderRegistry,
    QgsRasterLayer,
    QgsRasterRange,
)
from qgis.PyQt.QtCore import QObject, pyqtSignal

from ...algorithms.text import tr
from ...core.formats.driver import Layer, load_driver
from ...core.formats.sidecars import qml_path
from ...core.interpret.explore import OpenResult, open_result
from ...core.interpret.group import ClassGroup, group_text
from ...core.names import one_line
from ..task import Reader

Facies = dict[str, list[int]]

_FACIES, _MAP = "lithocluster/facies", "lithocluster/facies_map"


def saved_facies(layer: QgsMapLayer, result: OpenResult) -> Facies:
    """Return the layer's facies, or none if they were drawn on an earlier SOM in the same file."""
    with suppress(ValueError, TypeError, KeyError, AttributeError):
        saved = json.loads(layer.customProperty(_FACIES))
        if saved["som"] == som_fingerprint(result):
            return {
                name: [int(node) for node in nodes if 0 < int(node) <= len(result.rows)]
                for name, nodes in saved["facies"].items()
            }
    return {}


def save_facies(layer: QgsMapLayer, made_on: int, facies: Facies, mapped: QgsMapLayer) -> None:
    """Keep facies in the SOM's layer.

    `made_on` is the SOM's fingerprint, and `mapped` the layer that shows the facies.
    """
    layer.setCustomProperty(_FACIES, json.dumps({"som": made_on, "facies": facies}))
    layer.setCustomProperty(_MAP, mapped.id())


def forget_facies(layer: QgsMapLayer) -> None:
    """Remove the facies from the SOM's layer. Their maps stay."""
    layer.removeCustomProperty(_FACIES)


def facies_map(layer: QgsMapLayer) -> QgsMapLayer | None:
    """Return the last map that was saved from this SOM, if it is still in the project."""
    return QgsProject.instance().mapLayer(str(layer.customProperty(_MAP, "")))


def with_facies(facies: Facies, name: str, nodes: Sequence[int]) -> Facies:
    """Return the facies with `nodes` under `name`.

    The nodes leave any other facies. A name that is in use adds them to that one.
    """
    unused = (tr("Facies {}").format(number) for number in count(len(facies) + 1))
    name = one_line(name) or next(candidate for candidate in unused if candidate not in facies)
    name = next((known for known in facies if known.casefold() == name.casefold()), name)
    left = {known: set(members) - set(nodes) for known, members in facies.items()}
    left[name] = left.get(name, set()) | set(nodes)
    return {known: sorted(members) for known, members in left.items() if members}


def group_list(facies: Facies) -> str:
    """Return the facies as the GROUPS parameter of "Group classes"."""
    return "\n".join(
        group_text(ClassGroup(tuple(node - 1 for node in nodes), name))
        for name, nodes in facies.items()
    )


def som_fingerprint(result: OpenResult) -> int:
    """Return a checksum of the nodes' sizes, which tells one SOM from another."""
    return zlib.crc32(repr([row.cells for row in result.rows]).encode())


class _Log(QgsProcessingFeedback):
    problem = ""

    def reportError(self, error: str, fatalError: bool = False) -> None:
        self.problem = self.problem or error.strip()


class FaciesMaker(QObject):
    """Runs "Group classes" in the background, and adds its map to the project.

    One run at a time, which goes on if the user turns to another layer. `ended` gives what went
    wrong, or nothing.
    """

    ended = pyqtSignal(str)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._task: QgsProcessingAlgRunnerTask | None = None
        self._som = ""
        self._reader = Reader(self)
        self._reader.answered.connect(self._add)
        self._reader.failed.connect(self._end)

    @property
    def busy(self) -> bool:
        """Whether a map is being made."""
        return bool(self._som)

    def start(
        self, layer: QgsRasterLayer, result: OpenResult, inputs: Sequence[Layer], facies: Facies
    ) -> None:
        """Start to map the `facies` of the SOM in `layer`, from the SOM's `inputs`."""
        tool = QgsApplication.processingRegistry().algorithmById("lithocluster:group")
        self._som, self._facies, self._made_on = layer.id(), facies, som_fingerprint(result)
        self._path = _unused_path(result.path)
        # The task only borrows these. The layers are copies, which outlive the project's.
        self._context, self._log = QgsProcessingContext(), _Log()
        self._layers = list(map(_raster_layer, inputs))
        parameters = {
            "RESULT": str(result.path),
            "INPUT": self._layers,
            "NAMES": result.names,
            "GROUPS": group_list(facies),
            "OUTPUT": str(self._path),
        }
        self._task = QgsProcessingAlgRunnerTask(tool, parameters, self._context, self._log)
        self._task.executed.connect(self._executed)
        self._task.taskTerminated.connect(self._stopped)
        QgsApplication.taskManager().addTask(self._task)

    def cancel(self) -> None:
        """Stop any run, and wait until it has ended."""
        self._som = ""
        self._reader.forget()
        if (task := self._release()) is not None:
            task.cancel()
            task.waitForFinished()

    def close(self) -> None:
        """Cancel, and end the reading thread."""
        self.cancel()
        self._reader.close()

    def _release(self) -> QgsProcessingAlgRunnerTask | None:
        task, self._task = self._task, None
        if task is not None:
            task.executed.disconnect(self._executed)
            task.taskTerminated.disconnect(self._stopped)
            # It uses them once more when it is told that it has ended.
            task.borrowed = self._context, self._log, self._layers
            self._layers = []
        return task

    def _executed(self, succeeded: bool) -> None:
        if succeeded:
            self._release()
            path = self._path
            self._reader.ask(lambda: open_result(path, load_driver("gdal")))
        else:
            self._stopped()

    def _stopped(self) -> None:
        self._release()
        self._end("" if self._log.isCanceled() else self._log.problem or tr("Nothing was saved."))

    def _add(self, result: OpenResult | None) -> None:
        """Under the SOM, which stays in view for the next facies."""
        project = QgsProject.instance()
        som = project.mapLayer(self._som)
        if som is None or result is None:
            self._end(tr('The facies were saved as "{}".').format(self._path))
            return
        layer = QgsRasterLayer(
            str(self._path), tr("{}: {} facies").format(som.name(), len(self._facies))
        )
        layer.setCrs(som.crs())
        root, earlier = project.layerTreeRoot(), facies_map(som)
        if earlier is not None and (node := root.findLayer(earlier)) is not None:
            node.setItemVisibilityChecked(False)
        beside = root.findLayer(som)
        project.addMapLayer(layer, beside is None)
        if beside is not None:
            group = beside.parent()
            node = group.insertLayer(group.children().index(beside) + 1, layer)
            node.setExpanded(False)
            # It has the SOM's colours, so it would fill in the cells that the next selection dims.
            node.setItemVisibilityChecked(False)
        save_facies(som, self._made_on, self._facies, layer)
        self._end("")

    def _end(self, problem: str) -> None:
        self._som = ""
        self.ended.emit(problem)


def _unused_path(som: Path) -> Path:
    folder = som.parent if os.access(som.parent, os.W_OK) else Path(QgsProcessingUtils.tempFolder())
    paths = (folder / f"{som.stem}_facies_{number}.tif" for number in count(1))
    return next(path for path in paths if not (path.exists() or qml_path(path).exists()))


def _raster_layer(plain: Layer) -> QgsRasterLayer:
    """The reverse of `plain_layer`."""
    source, registry = str(plain.source), QgsProviderRegistry.instance()
    if options := [f"{key}={value}" for key, value in plain.open_options.items()]:
        source = registry.encodeUri(
            "gdal", registry.decodeUri("gdal", source) | {"openOptions": options}
        )
    layer = QgsRasterLayer(source, plain.name, "gdal", _unstyled_options())
    if plain.crs:
        layer.setCrs(QgsCoordinateReferenceSystem(plain.crs))
    for band in range(1, layer.bandCount() + 1):
        ranges = [QgsRasterRange(*ends) for ends in plain.missing_ranges.get(band, ())]
        layer.dataProvider().setUserNoDataValue(band, ranges)
        layer.dataProvider().setUseSourceNoDataValue(band, band not in plain.ignore_nodata)
    return layer


def _unstyled_options() -> QgsRasterLayer.LayerOptions:
    options = QgsRasterLayer.LayerOptions(False)
    options.skipCrsValidation = True
    return options
