"""The dock's steps. Each writes a new version in the background, which the layer then shows.

A layer's versions are listed in the layer, by file name, so that undo outlasts a moved project.
"""

from __future__ import annotations

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from qgis.core import (
    QgsApplication,
    QgsDataProvider,
    QgsMapLayer,
    QgsProject,
    QgsRasterLayer,
)
from qgis.PyQt import sip
from qgis.PyQt.QtCore import QObject, pyqtSignal
from qgis.PyQt.QtXml import QDomDocument

from ...algorithms import packages
from ...algorithms.backdrops import show_backdrop
from ...algorithms.inputs import layer_file, legend_edits, plain_layer
from ...algorithms.text import tr
from ...core.errors import InputError, LithoClusterError, OutputError
from ...core.feedback import Feedback
from ...core.formats.driver import Edits, Layer, load_driver
from ...core.formats.sidecars import model_sidecar_path, qml_path
from ...core.formats.staging import writing
from ...core.interpret import versions
from ...core.interpret.remake import remake
from ...core.interpret.stored import StoredResult, open_stored
from ..task import Task

_HISTORY = "lithocluster/versions"


@dataclass(frozen=True)
class Version:
    """A file that a layer has shown, and the title of the step that made it."""

    path: Path
    title: str = ""


@dataclass(frozen=True)
class History:
    """A layer's versions: those before the one that it shows, and those that were undone."""

    earlier: tuple[Version, ...]
    current: Version
    later: tuple[Version, ...] = ()

    @classmethod
    def of(cls, layer: QgsMapLayer) -> History:
        """Return a layer's history, as far each way as its files are still there."""
        path, listed = Path(layer_file(layer)), []
        with suppress(ValueError, TypeError):
            entries = json.loads(layer.customProperty(_HISTORY))
            listed = [Version(path.with_name(name), str(title)) for name, title in entries]
        at = next((at for at, version in enumerate(listed) if version.path == path), None)
        if at is None:
            return cls((), Version(path))
        gone = [index for index, version in enumerate(listed) if not _exists(version)]
        first = max((index + 1 for index in gone if index < at), default=0)
        last = min((index for index in gone if index > at), default=len(listed))
        return cls(tuple(listed[first:at]), listed[at], tuple(listed[at + 1 : last]))

    def keep_in(self, layer: QgsMapLayer) -> None:
        """Store it in the layer, and so in the project."""
        listed = (*self.earlier, self.current, *self.later)
        layer.setCustomProperty(_HISTORY, json.dumps([[v.path.name, v.title] for v in listed]))


# On a thread: takes the result that a layer shows, and returns the history that it is to have.
_Move = Callable[[StoredResult, Feedback], History]


@dataclass
class _Job:
    layer_id: str
    path: Path
    edits: Edits
    message: str
    warnings: list[str]
    task: Task


class Editor(QObject):
    """Takes one step at a time, which goes on if the user turns to another layer.

    `changed` tells that it has begun, moved on or ended. `switching` and `switched` surround a
    layer's change of file.
    """

    changed = pyqtSignal()
    switching = pyqtSignal(QgsMapLayer)
    switched = pyqtSignal(QgsMapLayer)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._job: _Job | None = None
        self._messages: dict[str, str] = {}

    @property
    def busy(self) -> bool:
        """Whether a step is under way."""
        return self._job is not None

    def message(self, layer: QgsMapLayer) -> str:
        """Return what is being done, or else how the layer's last step ended."""
        if self._job is not None:
            return f"{self._job.task.description()}… {self._job.task.progress():.0f}%"
        return self._messages.get(layer.id(), "")

    def take_step(self, layer: QgsRasterLayer, title: str, change: versions.Change) -> None:
        """Write the next version of the layer's result, and show that."""
        history = History.of(layer)

        def move(stored: StoredResult, feedback: Feedback) -> History:
            path = _write_next(change, stored, feedback)
            return History((*history.earlier, history.current), Version(path, title))

        self._start(layer, title, move, tr("Done: {}.").format(title))

    def undo(self, layer: QgsRasterLayer) -> None:
        """Show the version before. If its file is gone, it is made from the recorded steps."""
        history = History.of(layer)

        def move(stored: StoredResult, feedback: Feedback) -> History:
            if history.earlier:
                version = history.earlier[-1]
            else:
                change = partial(remake, steps=len(stored.steps) - 1)
                version = Version(_write_next(change, stored, feedback))
            versions.carry_over(stored, version.path, load_driver("gdal"))
            return History(history.earlier[:-1], version, (history.current, *history.later))

        title = history.current.title or tr("the last step")
        self._start(layer, tr("Undo"), move, tr("Undone: {}.").format(title))

    def redo(self, layer: QgsRasterLayer) -> None:
        """Show the version that was last undone."""
        history = History.of(layer)
        if history.later:
            version, *later = history.later
            after = History((*history.earlier, history.current), version, tuple(later))
            title = version.title or tr("the last step")
            self._start(layer, tr("Redo"), partial(_go_to, after), tr("Redone: {}.").format(title))

    def save_as(self, layer: QgsRasterLayer, path: Path) -> None:
        """Write the layer's result to another file, and show that. Its history starts anew."""
        layers = QgsProject.instance().mapLayers().values()
        if showing := [other for other in layers if Path(layer_file(other)) == path]:
            text = tr('The layer "{}" has that file open. Choose another name.')
            self._end(layer.id(), text.format(showing[0].name()))
            return

        def move(stored: StoredResult, feedback: Feedback) -> History:
            packages.require()
            versions.write_version(versions.copy, stored, path, load_driver("gdal"), feedback)
            return History((), Version(path))

        self._start(layer, tr("Save as {}").format(path.name), move, tr("Saved."))

    def cancel(self) -> None:
        """Ask any step to stop. The layer then stays as it is."""
        if self._job is not None:
            self._job.task.cancel()

    def close(self) -> None:
        """Stop any step, and wait for it."""
        job, self._job = self._job, None
        if job is not None and not sip.isdeleted(job.task):
            job.task.stop()

    def _start(self, layer: QgsRasterLayer, title: str, move: _Move, message: str) -> None:
        if self.busy:
            return
        path, edits, others = Path(layer_file(layer)), legend_edits(layer), project_grids()
        warnings: list[str] = []

        def work(feedback: Feedback) -> History:
            stored = open_stored(path, edits, others)
            with suppress(OutputError):  # the version that is left keeps its legend, if it can
                stored.save()
            return move(stored, replace(feedback, warning=warnings.append))

        task = Task(title, work)
        self._job = job = _Job(layer.id(), path, edits, message, warnings, task)
        task.progressChanged.connect(self.changed)
        for ended in (task.taskCompleted, task.taskTerminated):
            ended.connect(partial(self._ended, job))
        QgsApplication.taskManager().addTask(task)
        self.changed.emit()

    def _ended(self, job: _Job) -> None:
        if job is not self._job:
            return
        self._job, history, error = None, job.task.result, job.task.error
        layer = QgsProject.instance().mapLayer(job.layer_id)
        message = " ".join([job.message, *job.warnings])
        if isinstance(error, LithoClusterError):
            message = str(error)
        elif error is not None:
            message = tr("The step failed, and the map is as it was: {}").format(error)
        elif history is None or layer is None or Path(layer_file(layer)) != job.path:
            message = tr("Cancelled.")
        elif legend_edits(layer) != job.edits:  # in QGIS's own legend, meanwhile
            self._start(layer, job.task.description(), partial(_go_to, history), message)
            return
        else:
            self._messages[job.layer_id] = message
            self.switching.emit(layer)
            _show_file(layer, history.current.path)
            history.keep_in(layer)
            QgsProject.instance().setDirty(True)
            self.switched.emit(layer)
        self._end(job.layer_id, message)

    def _end(self, layer_id: str, message: str) -> None:
        self._messages[layer_id] = message
        self.changed.emit()


def project_grids() -> list[Layer]:
    """Return the project's grids, which stand in for inputs that cannot be found."""
    grids = []
    for layer in QgsProject.instance().mapLayers().values():
        if isinstance(layer, QgsRasterLayer) and layer.isValid() and layer.providerType() == "gdal":
            with suppress(InputError):
                grids.append(plain_layer(layer))
    return grids


def _exists(version: Version) -> bool:
    return version.path.is_file() and model_sidecar_path(version.path).is_file()


def _write_next(change: versions.Change, stored: StoredResult, feedback: Feedback) -> Path:
    packages.require()
    with writing(stored.path):
        path = versions.next_version(stored.path)
    versions.write_version(change, stored, path, load_driver("gdal"), feedback)
    return path


def _go_to(history: History, stored: StoredResult, feedback: Feedback) -> History:
    versions.carry_over(stored, history.current.path, load_driver("gdal"))
    return history


def _show_file(layer: QgsRasterLayer, path: Path) -> None:
    """Give a layer another file with its legend. All else that the user set for it stays."""
    named_after_file = layer.name() == Path(layer_file(layer)).stem
    crs, opacity, blending = layer.crs(), layer.opacity(), layer.blendMode()
    name = path.stem if named_after_file else layer.name()
    layer.setDataSource(str(path), name, "gdal", QgsDataProvider.ProviderOptions())
    style = QDomDocument()
    with suppress(OSError):
        style.setContent(qml_path(path).read_bytes())
    layer.importNamedStyle(style, QgsMapLayer.StyleCategory.Symbology)
    layer.setCrs(crs)
    layer.setOpacity(opacity)
    layer.setBlendMode(blending)
    show_backdrop(layer)
    layer.emitStyleChanged()
    layer.triggerRepaint()
