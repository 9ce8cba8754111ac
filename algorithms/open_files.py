"""Replacing files that the project's layers have open, which Windows does not allow."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import ExitStack, contextmanager
from pathlib import Path

from qgis import utils
from qgis.core import QgsMapLayer, QgsProject
from qgis.PyQt.QtCore import (
    QCoreApplication,
    QEvent,
    QObject,
    QSignalBlocker,
    Qt,
    QThread,
    pyqtSignal,
    pyqtSlot,
)

from ..core.errors import OutputError
from ..core.formats.gdal_driver import quiet_gdal
from ..core.formats.sidecars import file_identity, source_files
from .inputs import layer_file

FILES_LOCK = os.name == "nt"
# Seconds to wait for the main thread, which a script may have made to wait for the run
_PATIENCE = 20


class _MainThread(QObject):
    """Calls a function on the thread to which layers belong, and waits for it."""

    _asked = pyqtSignal(object, object)

    def __init__(self) -> None:
        super().__init__()
        self._asked.connect(self._answer, Qt.ConnectionType.QueuedConnection)

    def call(self, work: Callable[[], None]) -> bool:
        """Return whether `work` was done. It is not if the thread stays busy."""
        if QThread.currentThread() == self.thread():
            work()
            return True
        outcome: Future[None] = Future()
        self._asked.emit(work, outcome)
        wait([outcome], _PATIENCE)
        if outcome.cancel():
            return False
        outcome.result()
        return True

    @pyqtSlot(object, object)
    def _answer(self, work: Callable[[], None], outcome: Future[None]) -> None:
        if outcome.set_running_or_notify_cancel():
            try:
                work()
                outcome.set_result(None)
            except Exception as error:  # raised again in the thread that asked
                outcome.set_exception(error)


_main_thread = _MainThread()


def layers_reading(files: Iterable[Path]) -> list[QgsMapLayer]:
    """Return the layers that read any of these files, by whatever name, table or VRT."""
    wanted = {file_identity(file) for file in files if file.is_file()}
    layers = QgsProject.instance().mapLayers().values() if wanted else ()
    return [
        layer
        for layer in layers
        if not wanted.isdisjoint(map(file_identity, source_files([layer_file(layer)])))
    ]


def refuse_edited(files: Iterable[Path]) -> None:
    """Raise `OutputError` if a layer that is being edited would have to close its file."""
    for layer in layers_reading(files) if FILES_LOCK else ():
        if layer.isEditable():
            raise OutputError(
                f'The layer "{layer.name()}" is being edited, so its file cannot be replaced. '
                "Stop editing it, or choose another name."
            )


def exchange_under_layers(files: Sequence[Path], exchange: Callable[[], None]) -> None:
    """Call `exchange`, from any thread, while the project's layers have those files closed.

    The layers keep their ids, places and styles, and are open again afterwards, even on an error.
    """

    def with_files_closed() -> None:
        refuse_edited(files)
        layers = layers_reading(files)
        for canvas in utils.iface.mapCanvases() if layers and utils.iface else ():
            canvas.waitWhileRendering()  # which opens the files once more
        with ExitStack() as stack:
            for layer in layers:
                stack.enter_context(_closed(layer))
            if layers:  # QGIS's pool of connections to a vector file is deleted only later
                QCoreApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
            exchange()

    may_be_open = FILES_LOCK and any(file.is_file() for file in files)
    if not (may_be_open and _main_thread.call(with_files_closed)):
        exchange()


@contextmanager
def _closed(layer: QgsMapLayer) -> Iterator[None]:
    """QGIS closes a file only for another source. Nothing that follows the layer hears of that."""
    source, name, provider, crs = layer.source(), layer.name(), layer.providerType(), layer.crs()
    try:
        with quiet_gdal(), QSignalBlocker(layer):
            layer.setDataSource("", name, provider)
        yield
    finally:
        with quiet_gdal(), QSignalBlocker(layer):
            layer.setDataSource(source, name, provider)
            layer.setCrs(crs)
        layer.rendererChanged.emit()  # a raster's is a new one, in the same style
        layer.triggerRepaint()
