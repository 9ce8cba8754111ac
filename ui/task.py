"""Work off the main thread: tasks in QGIS's list, and reads of which only the latest matters."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from qgis.core import QgsTask
from qgis.PyQt.QtCore import QObject, Qt, pyqtSignal, pyqtSlot

from ..algorithms.text import tr
from ..core.errors import Cancelled, LithoClusterError
from ..core.feedback import SILENT, Feedback


class Task(QgsTask):
    """A function that runs in the background, in QGIS's list of tasks.

    `result` is what it returned. `error` stays None if it succeeds or is cancelled. Unless it is
    `expendable`, QGIS asks before it quits on a task. A `hidden` one is not listed.
    """

    def __init__(
        self,
        title: str,
        work: Callable[[Feedback], Any],
        expendable: bool = False,
        hidden: bool = False,
    ) -> None:
        flags = QgsTask.Flag.CanCancel
        if hidden:
            flags |= QgsTask.Flag.Hidden | QgsTask.Flag.Silent
        super().__init__(title, flags | QgsTask.Flag.CancelWithoutPrompt if expendable else flags)
        self._work = work
        self.result: Any = None
        self.error: Exception | None = None

    def run(self) -> bool:
        """Do the work, on the task's thread, and return whether it succeeded."""
        feedback = Feedback(
            progress=lambda fraction: self.setProgress(100 * fraction),
            cancelled=self.isCanceled,
            warning=SILENT.warn,
        )
        try:
            self.result = self._work(feedback)
        except Cancelled:
            return False
        except Exception as error:  # one that escaped a thread would never reach the user
            self.error = error
        return self.error is None

    def stop(self) -> None:
        """Cancel, and wait a little, so that no code of ours runs after an unload."""
        self.cancel()
        self.waitForFinished(5000)


class Reader(QObject):
    """Runs reads on a thread of its own, one at a time.

    Answers arrive on the main thread. One that a later request has overtaken is dropped.
    """

    answered = pyqtSignal(object)
    failed = pyqtSignal(str)
    _finished = pyqtSignal(int, object, str)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._thread = ThreadPoolExecutor(1, "lithocluster-explorer")
        self._latest = 0
        self._finished.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    def ask(self, read: Callable[[], object]) -> None:
        """Queue a read, in place of any earlier one. `answered` or `failed` follows."""
        self.forget()
        self._thread.submit(self._run, self._latest, read)

    def run_first(self, work: Callable[[], object]) -> None:
        """Queue work that later reads profit by. It has no answer, and they meet any error anew."""
        self._thread.submit(work)

    def forget(self) -> None:
        """Drop the answers to all reads so far."""
        self._latest += 1

    def close(self) -> None:
        """Stop, and wait for a read that has begun, so no code of ours runs after an unload."""
        self.forget()
        self._thread.shutdown(cancel_futures=True)

    def _run(self, ticket: int, read: Callable[[], object]) -> None:
        if ticket != self._latest:
            return
        answer, problem = None, ""
        try:
            answer = read()
        except LithoClusterError as error:
            problem = str(error)
        except Exception as error:  # one that escaped would leave the dock waiting
            problem = tr("The result could not be read: {}").format(error)
        self._finished.emit(ticket, answer, problem)

    @pyqtSlot(int, object, str)
    def _deliver(self, ticket: int, answer: object, problem: str) -> None:
        if ticket != self._latest:
            return
        if problem:
            self.failed.emit(problem)
        else:
            self.answered.emit(answer)
