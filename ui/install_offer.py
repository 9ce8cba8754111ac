"""The message-bar offer to install the missing packages."""

from __future__ import annotations

import html
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from qgis.core import Qgis, QgsApplication
from qgis.gui import QgsMessageBar, QgsMessageBarItem
from qgis.PyQt import sip
from qgis.PyQt.QtCore import QObject, pyqtSlot
from qgis.PyQt.QtWidgets import QFileDialog, QPushButton, QTextBrowser

from ..algorithms import packages
from ..algorithms.text import tr
from ..core.errors import LithoClusterError
from .task import Task


class InstallOffer(QObject):
    """Keeps at most one message in the bar: the offer, the wait, or how it ended."""

    def __init__(self, bar: QgsMessageBar) -> None:
        super().__init__()
        self._bar = bar
        self._item: QgsMessageBarItem | None = None
        self._task: Task | None = None
        self._extras: list[str] = []
        packages.signals.needed.connect(self._offer)

    def close(self) -> None:
        """Stop listening, stop any installation, and take the message down."""
        packages.signals.needed.disconnect(self._offer)
        if self._task is not None:
            self._task.taskCompleted.disconnect(self._succeeded)
            self._task.taskTerminated.disconnect(self._stopped)
            self._task.stop()
            self._task = None
        self.dismiss()

    @property
    def installing(self) -> bool:
        """Whether an installation is running."""
        return self._task is not None

    def propose(self, reason: str, extras: Sequence[str] = ()) -> None:
        """Offer whatever is missing, with a sentence on why it is wanted."""
        if not self.installing and (names := packages.missing(extras)):
            self._extras = list(extras)
            lacking = tr("These Python packages are missing: {}.").format(", ".join(names))
            self._ask(f"{lacking} {reason}".strip())

    @pyqtSlot(list)  # a real slot runs on this object's thread, wherever the tool ran
    def _offer(self, extras: list[str]) -> None:
        large = "torch" in packages.missing(extras)
        self.propose(tr(packages.TORCH_SIZE) if large else "", extras)

    def _ask(self, text: str, level: Qgis.MessageLevel = Qgis.MessageLevel.Warning) -> None:
        install, offline = QPushButton(tr("Install")), QPushButton(tr("Install from Folder…"))
        install.setToolTip(tr("Download them into your profile. QGIS itself is not changed."))
        offline.setToolTip(
            tr('Use a folder of wheels; see the help of "Install required packages".')
        )
        install.clicked.connect(lambda: self._start(None))
        offline.clicked.connect(self._choose_wheels)
        self._show(text, level, install, offline)

    def _choose_wheels(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self._bar, tr("Folder of Wheels")):
            self._start(Path(folder))

    def _start(self, wheels: Path | None) -> None:
        if self._task is not None:
            return
        work = partial(packages.install, wheels=wheels, extras=self._extras)
        self._task = Task(tr("Installing packages for LithoCluster"), work)
        self._task.taskCompleted.connect(self._succeeded)
        self._task.taskTerminated.connect(self._stopped)
        cancel = QPushButton(tr("Cancel"))
        cancel.clicked.connect(self._task.cancel)
        self._show(
            tr("Installing the packages. You can go on working."), Qgis.MessageLevel.Info, cancel
        )
        QgsApplication.taskManager().addTask(self._task)

    def _succeeded(self) -> None:
        self._task = None
        self._show(tr("The packages are installed. Run the tool again."), Qgis.MessageLevel.Success)

    def _stopped(self) -> None:
        task, self._task = self._task, None
        error = None if task is None else task.error
        if error is None:
            self._ask(tr("Cancelled. Nothing was installed."))
        elif isinstance(error, LithoClusterError):
            self._ask(str(error), Qgis.MessageLevel.Critical)
        else:
            text = tr("The installation failed: {}").format(repr(error))
            self._ask(text, Qgis.MessageLevel.Critical)

    def _show(self, text: str, level: Qgis.MessageLevel, *buttons: QPushButton) -> None:
        self.dismiss()
        # The bar renders HTML, and the text can hold a folder's name or pip's words.
        self._item = self._bar.createMessage("LithoCluster", html.escape(text))
        for button in buttons:
            self._item.layout().addWidget(button)
        self._bar.pushWidget(self._item, level, 0)
        if level == Qgis.MessageLevel.Critical:  # what went wrong seldom fits on one line
            for box in self._item.findChildren(QTextBrowser):
                box.setFixedHeight(4 * box.fontMetrics().lineSpacing())

    def dismiss(self) -> None:
        """Take the message down, if it is still up."""
        if self._item is not None and not sip.isdeleted(self._item):  # the user may have closed it
            self._bar.popWidget(self._item)
        self._item = None
