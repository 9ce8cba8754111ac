"""The manual's window, which the tools' Help buttons open."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

from qgis.PyQt import sip
from qgis.PyQt.QtCore import QEvent, QObject, Qt, QUrl, pyqtSignal, pyqtSlot
from qgis.PyQt.QtGui import (
    QColor,
    QDesktopServices,
    QImage,
    QKeySequence,
    QResizeEvent,
    QTextBlock,
    QTextCharFormat,
    QTextCursor,
    QTextDocument,
    QTextFormat,
    QTextFrameFormat,
    QTextTable,
)
from qgis.PyQt.QtWidgets import QApplication, QLineEdit, QMainWindow, QTextBrowser, QWidget

from ..algorithms.manual import CONTENTS, DOCS, SCHEME
from ..algorithms.text import tr
from ..algorithms.tool import load_icon

_MARGIN = 20  # pixels


class ManualWindow(QMainWindow):
    """A page of the manual, under a toolbar with Back, Contents and a search box."""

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
        self._search_box = QLineEdit()
        self._search_box.setPlaceholderText(tr("Find on this page"))
        self._search_box.returnPressed.connect(self._find)
        bar.addWidget(self._search_box)

    def _find(self) -> None:
        if not self.view.find(self._search_box.text()):
            self.view.moveCursor(QTextCursor.MoveOperation.Start)
            self.view.find(self._search_box.text())


class Manual(QObject):
    """Answers the addresses that `Tool.helpUrl` gives."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__()
        self._parent = parent
        self._window: ManualWindow | None = None
        QDesktopServices.setUrlHandler(SCHEME, self.open_url)

    def open(self) -> None:
        """Show the table of contents."""
        self.open_url(QUrl(CONTENTS))

    @pyqtSlot(QUrl)
    def open_url(self, url: QUrl) -> None:
        """Show the page and heading that an address names, relative to the docs folder."""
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
        """Delete the window, and stop answering addresses."""
        QDesktopServices.unsetUrlHandler(SCHEME)
        if self._window is not None and not sip.isdeleted(self._window):
            sip.delete(self._window)
        self._window = None


def anchor(heading: str) -> str:
    """Return the name by which Markdown links refer to a heading."""
    return re.sub(r"[^\w\- ]", "", heading.strip().lower()).replace(" ", "-")


class PageView(QTextBrowser):
    """Shows a Markdown page, and follows its links relative to the page's folder."""

    can_go_back = pyqtSignal(bool)

    def __init__(self) -> None:
        super().__init__()
        self.page: Path | None = None
        self._history: list[tuple[Path, int]] = []  # page, scroll position
        self._pictures: dict[int, QImage] = {}  # by position in the text
        self.setOpenLinks(False)
        self.anchorClicked.connect(self._follow)

    def visit(self, page: Path, heading: str = "") -> None:
        """Show a page, scrolled to the heading with this anchor if it has one."""
        if self.page is not None:
            self._history.append((self.page, self.verticalScrollBar().value()))
        self._load(page)
        if (block := self.headings().get(heading)) is not None:
            top = self.document().documentLayout().blockBoundingRect(block).top()
            self._scroll(round(top) - _MARGIN // 2)

    def go_back(self) -> None:
        """Return to the previous page and scroll position, if there is one."""
        if self._history:
            page, position = self._history.pop()
            self._load(page)
            self._scroll(position)

    def headings(self) -> dict[str, QTextBlock]:
        """Return the page's headings by anchor. A repeated anchor is numbered, as on the web."""
        headings: dict[str, QTextBlock] = {}
        for block in self._blocks():
            if block.blockFormat().headingLevel():
                name = first = anchor(block.text())
                repeats = 0
                while name in headings:
                    repeats += 1
                    name = f"{first}-{repeats}"
                headings[name] = block
        return headings

    def resizeEvent(self, event: QResizeEvent) -> None:
        """Fit the pictures to the new width."""
        super().resizeEvent(event)
        if event.size().width() != event.oldSize().width():
            self._fit_pictures()

    def changeEvent(self, event: QEvent) -> None:
        """Recolour the page when the theme changes."""
        super().changeEvent(event)
        if event.type() == QEvent.Type.PaletteChange and getattr(self, "page", None):
            self._set_colours()

    def _follow(self, url: QUrl) -> None:
        if not url.isRelative() or self.page is None:
            QDesktopServices.openUrl(url)
            return
        target = (self.page.parent / url.path()).resolve() if url.path() else self.page
        if target.suffix == ".md" or not target.exists():
            self.visit(target, url.fragment())
        else:  # a picture opens at full size; anything else is shown in its folder
            shown = target if target.suffix == ".png" or target.is_dir() else target.parent
            QDesktopServices.openUrl(QUrl.fromLocalFile(str(shown)))

    def _load(self, page: Path) -> None:
        self.page, self._pictures = page, {}
        document = self.document()
        try:
            document.setMarkdown(page.read_text(encoding="utf-8"))
        except OSError:
            document.setPlainText(tr('"{}" does not come with the plugin.').format(page.name))
        document.setDocumentMargin(_MARGIN)
        for start, _, style in self._spans():
            if style.isImageFormat():
                self._pictures[start] = QImage(str(page.parent / style.toImageFormat().name()))
        self._set_spacing()
        self._set_colours()
        self._fit_pictures()
        self.moveCursor(QTextCursor.MoveOperation.Start)
        self._scroll(0)
        self.can_go_back.emit(bool(self._history))

    def _scroll(self, position: int) -> None:
        self.document().documentLayout().documentSize()  # finishes the layout, and so the range
        self.verticalScrollBar().setValue(position)

    def _set_spacing(self) -> None:
        fixed = QTextCharFormat()
        fixed.setFontFamilies(["Consolas", "Menlo", "DejaVu Sans Mono", "monospace"])
        fixed.setFontPointSize(0.9 * self.fontInfo().pointSizeF())
        edit = QTextCursor(self.document())
        edit.beginEditBlock()
        for block in self._blocks():
            cursor, style = QTextCursor(block), block.blockFormat()
            if _is_code(block):
                self._select(block.position(), block.length() - 1).mergeCharFormat(fixed)
                style.setNonBreakableLines(False)
                style.setTopMargin(0 if _is_code(block.previous()) else 8)
                style.setBottomMargin(0 if _is_code(block.next()) else 8)
                block.setVisible(bool(block.text()) or _is_code(block.next()))  # Qt 5 adds a line
            elif style.headingLevel():
                style.setTopMargin(20 if block.position() else 0)
                style.setBottomMargin(8)
            elif cursor.currentTable() is None:
                style.setTopMargin(3 if block.textList() else 8)
                style.setBottomMargin(3 if block.textList() else 8)
            cursor.setBlockFormat(style)
        edit.endEditBlock()

    def _set_colours(self) -> None:
        """Colour links to suit the text, since QGIS's dark themes leave them dark blue."""
        dark = self.palette().text().color().lightness() > 127
        tint, link = QColor(128, 128, 128, 40), QTextCharFormat()
        link.setForeground(QColor("#8cc4ff" if dark else "#0b5cad"))
        edit = QTextCursor(self.document())
        edit.beginEditBlock()
        for start, length, style in self._spans():
            if style.isAnchor():
                self._select(start, length).mergeCharFormat(link)
        for block in filter(_is_code, self._blocks()):
            style = block.blockFormat()
            style.setBackground(tint)
            QTextCursor(block).setBlockFormat(style)
        for table in self.document().rootFrame().childFrames():
            if isinstance(table, QTextTable):
                _style_table(table, tint)
        edit.endEditBlock()

    def _fit_pictures(self) -> None:
        # Leave 24 pixels for a scroll bar that may yet appear.
        available = max(self.viewport().width() - 2 * _MARGIN - 24, 100)
        for start, picture in self._pictures.items():
            if picture.isNull():
                continue
            width = min(picture.width(), available)
            # Qt's own scaling drops pixels, which makes a screenshot's text unreadable.
            pixels = round(width * self.devicePixelRatioF())
            fitted = picture.scaledToWidth(pixels, Qt.TransformationMode.SmoothTransformation)
            cursor = self._select(start, 1)
            style = cursor.charFormat().toImageFormat()
            kind = QTextDocument.ResourceType.ImageResource
            self.document().addResource(kind, QUrl(style.name()), fitted)
            style.setWidth(width)
            style.setHeight(width * picture.height() / picture.width())
            cursor.setCharFormat(style)

    def _blocks(self) -> Iterator[QTextBlock]:
        block = self.document().begin()
        while block.isValid():
            yield block
            block = block.next()

    def _spans(self) -> list[tuple[int, int, QTextCharFormat]]:
        """Return the start, length and format of each run of text."""
        return [
            (block.position() + span.start, span.length, QTextCharFormat(span.format))
            for block in self._blocks()
            for span in block.textFormats()
        ]

    def _select(self, start: int, length: int) -> QTextCursor:
        cursor = QTextCursor(self.document())
        cursor.setPosition(start)
        cursor.setPosition(start + length, QTextCursor.MoveMode.KeepAnchor)
        return cursor


def _is_code(block: QTextBlock) -> bool:
    return bool(block.blockFormat().hasProperty(QTextFormat.Property.BlockCodeLanguage))


def _style_table(table: QTextTable, tint: QColor) -> None:
    style = table.format()
    style.setBorderCollapse(True)
    style.setBorder(1)
    style.setBorderStyle(QTextFrameFormat.BorderStyle.BorderStyle_Solid)
    style.setBorderBrush(QColor(150, 150, 150))
    style.setCellSpacing(0)
    style.setCellPadding(5)
    style.setTopMargin(6)
    style.setBottomMargin(10)
    style.setRightMargin(4)
    table.setFormat(style)
    for column in range(table.columns()):
        cell = table.cellAt(0, column)
        heading = cell.format()
        heading.setBackground(tint)
        cell.setFormat(heading)
