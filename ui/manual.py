"""The manual's window, which the tools' Help buttons open."""

from __future__ import annotations

from qgis.PyQt import sip
from qgis.PyQt.QtCore import QObject, Qt, QUrl, pyqtSlot
from qgis.PyQt.QtGui import QDesktopServices, QKeySequence, QTextCursor
from qgis.PyQt.QtWidgets import QApplication, QLineEdit, QMainWindow, QWidget

from ..algorithms.manual import CONTENTS, DOCS, SCHEME
from ..algorithms.text import tr
from ..algorithms.tool import load_icon
from .page_view import PageView


class ManualWindow(QMainWindow):
    def __init__(self, parent: QWidget | None) -> None:
        super().__init__(parent)
        self.setObjectName("LithoClusterManual")
        self.setWindowTitle(tr("LithoCluster Manual"))
        self.setWindowIcon(load_icon("manual"))
        self.resize(900, min(800, self.screen().availableGeometry().height() - 80))
        self.view = PageView()
        self.setCentralWidget(self.view)

        bar = self.addToolBar(tr("Manual"))
        bar.setMovable(False)
        bar.toggleViewAction().setVisible(False)
        back = bar.addAction(tr("Back"), self.view.go_back)
        back.setShortcut(QKeySequence(QKeySequence.StandardKey.Back))
        back.setEnabled(False)
        self.view.can_go_back.connect(back.setEnabled)
        bar.addAction(tr("Contents"), lambda: self.view.visit(DOCS / CONTENTS))
        self._words = QLineEdit()
        self._words.setPlaceholderText(tr("Find on this page"))
        self._words.returnPressed.connect(self._find)
        bar.addWidget(self._words)

    def _find(self) -> None:
        if not self.view.find(self._words.text()):
            self.view.moveCursor(QTextCursor.MoveOperation.Start)
            self.view.find(self._words.text())


class Manual(QObject):
    """Answers the addresses that `Tool.helpUrl` gives."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__()
        self._parent = parent
        self._window: ManualWindow | None = None
        QDesktopServices.setUrlHandler(SCHEME, self.open_url)

    def open(self) -> None:
        self.open_url(QUrl(CONTENTS))

    @pyqtSlot(QUrl)
    def open_url(self, url: QUrl) -> None:
        # A modal dialog blocks every window but its own children.
        parent = QApplication.activeModalWidget() or self._parent
        if self._window is None or sip.isdeleted(self._window):
            self._window = ManualWindow(parent)
        elif self._window.parent() is not parent:
            self._window.setParent(parent, Qt.WindowType.Window)
        self._window.setWindowState(self._window.windowState() & ~Qt.WindowState.WindowMinimized)
        self._window.show()
        self._window.view.visit(DOCS / url.path(), url.fragment())
        self._window.raise_()
        self._window.activateWindow()

    def close(self) -> None:
        QDesktopServices.unsetUrlHandler(SCHEME)
        if self._window is not None and not sip.isdeleted(self._window):
            sip.delete(self._window)
        self._window = None
