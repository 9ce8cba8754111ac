"""Layouts and projects belong to QGIS's main thread, and a tool may run on another."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

from qgis.PyQt.QtCore import QCoreApplication, QObject, Qt, QThread, pyqtSignal, pyqtSlot

ValueT = TypeVar("ValueT")


class _Call(QObject):
    requested = pyqtSignal()

    def __init__(self, function: Callable[[], Any]) -> None:
        super().__init__()
        self._function = function
        self.outcome: Future[Any] = Future()

    @pyqtSlot()
    def make(self) -> None:
        try:
            self.outcome.set_result(self._function())
        except Exception as error:
            self.outcome.set_exception(error)


def on_main_thread(function: Callable[[], ValueT]) -> ValueT:
    """Call a function on the main thread, and wait for what it returns or raises.

    QGIS does the same for the steps of a model. From another thread, it needs an event loop.
    """
    main = QCoreApplication.instance().thread()
    if QThread.currentThread() == main:
        return function()
    call = _Call(function)
    call.moveToThread(main)
    call.requested.connect(call.make, Qt.ConnectionType.BlockingQueuedConnection)
    call.requested.emit()
    value: ValueT = call.outcome.result()
    return value
