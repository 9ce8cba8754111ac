"""The list of classes. Rows are painted, so ten thousand nodes cost no more than ten."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import groupby
from typing import Any

from qgis.gui import QgsColorDialog
from qgis.PyQt.QtCore import (
    QAbstractListModel,
    QItemSelection,
    QItemSelectionModel,
    QModelIndex,
    QObject,
    QPoint,
    QPointF,
    QRect,
    QRectF,
    QSize,
    Qt,
    pyqtSignal,
)
from qgis.PyQt.QtGui import (
    QColor,
    QContextMenuEvent,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPainterPath,
    QPalette,
    QPen,
)
from qgis.PyQt.QtWidgets import (
    QAbstractItemView,
    QListView,
    QMenu,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QWidget,
)

from ...algorithms.text import tr
from ...core.interpret.explore import OpenResult
from ...core.model.short_names import layers_in_name, short_names
from ...core.wording import percent
from .display import Display, Shown
from .widgets import paint_profile, profile_layers, spread_text, tooltip, with_opacity, write

_Role = Qt.ItemDataRole

_PAD = 4


class ClassModel(QAbstractListModel):
    """Qt's model of the classes: row n - 1 is class n. `bars` are in every profile."""

    def __init__(self, result: OpenResult, display: Display, parent: QObject) -> None:
        super().__init__(parent)
        self.result, self._display = result, display
        self.shown: list[Shown] = display.classes()
        self.bars = profile_layers(result.rows, len(result.layers))
        self._short_names = short_names(result.layers)
        self._profiles: dict[int, list[int]] = {}

    def profile(self, number: int) -> list[int]:
        """Return the layers of a class's bars: any others that its name speaks of, then `bars`."""
        if len(self.bars) == len(self._short_names):
            return self.bars
        if number not in self._profiles:
            named = layers_in_name(self.result.rows[number - 1].character, self._short_names)
            self._profiles[number] = [at for at in named if at not in self.bars] + self.bars
        return self._profiles[number]

    def refresh(self, shown: list[Shown]) -> None:
        """Take the classes' latest names, colours and visibility."""
        self.shown = shown
        self.dataChanged.emit(self.index(0), self.index(len(shown) - 1), [_Role.DecorationRole])

    def rowCount(self, parent: QModelIndex | None = None) -> int:
        return 0 if parent is not None and parent.isValid() else len(self.shown)

    def flags(self, index: QModelIndex) -> Any:
        return super().flags(index) | Qt.ItemFlag.ItemIsEditable

    def data(self, index: QModelIndex, role: int = _Role.DisplayRole) -> str | None:
        if role in (_Role.DisplayRole, _Role.EditRole):
            return self.shown[index.row()].name
        return self.about(index.row() + 1) if role == _Role.ToolTipRole else None

    def setData(self, index: QModelIndex, value: str, role: int = _Role.EditRole) -> bool:
        if value != self.shown[index.row()].name:  # or a label of the user's own would be reworded
            self._display.rename(index.row() + 1, value)
        return True

    def about(self, number: int) -> str:
        """Return a class's tooltip, with its share and its medians."""
        row, layers = self.result.rows[number - 1], self.result.labels
        size = tr("{} of the whole").format(percent(row.share))
        if row.silhouette is not None:
            size += tr(", mean silhouette {:.2f}").format(row.silhouette)
        lines = [spread_text(layers[at], row.layers[at]) for at in self.profile(number)]
        heading = f"{number} · {self.shown[number - 1].name}"
        return tooltip(heading, [size, "", tr("Median (middle half), bar by bar:"), *lines])


class ClassList(QListView):
    """The list view. `chosen` gives the class numbers when the user changes the selection."""

    chosen = pyqtSignal(list)

    def __init__(self, result: OpenResult, display: Display) -> None:
        super().__init__()
        self._display = display
        self._selecting_by_code = False
        self.classes = ClassModel(result, display, self)
        self.setModel(self.classes)
        self._rows = RowPainter(self.classes, self)
        self.setItemDelegate(self._rows)
        self.setUniformItemSizes(True)
        self.setSelectionMode(QAbstractItemView.SelectionMode.ExtendedSelection)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setAccessibleName(tr("Classes"))
        self.setMinimumHeight(self.sizeHintForRow(0) + 2 * self.frameWidth())
        self.selectionModel().selectionChanged.connect(self._selected)

    def numbers(self) -> list[int]:
        """Return the selected classes' numbers, in rising order."""
        spans = self.selectionModel().selection()
        return sorted({row + 1 for span in spans for row in range(span.top(), span.bottom() + 1)})

    def choose(self, numbers: Iterable[int]) -> None:
        """Select classes without emitting `chosen`."""
        selection = QItemSelection()
        for _, run in groupby(enumerate(sorted(numbers)), lambda pair: pair[1] - pair[0]):
            rows = [number - 1 for _, number in run]
            selection.select(self.classes.index(rows[0]), self.classes.index(rows[-1]))
        self._selecting_by_code = True
        self.selectionModel().select(selection, QItemSelectionModel.SelectionFlag.ClearAndSelect)
        self._selecting_by_code = False

    def mark(self, number: int | None) -> None:
        """Frame the class of the cell that was clicked."""
        self._rows.marked = number
        if number:
            self.scrollTo(self.classes.index(number - 1))
        self.viewport().update()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if not self._handle_click(event):
            super().mousePressEvent(event)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if not self._handle_click(event):
            super().mouseDoubleClickEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if not self._zone(event.pos()):  # or a shaky click on the eye would select its row
            super().mouseMoveEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        numbers = self.numbers()
        if numbers and event.key() == Qt.Key.Key_Space:
            self._display.set_hidden(numbers, not self.classes.shown[numbers[0] - 1].hidden)
        elif event.key() == Qt.Key.Key_Escape:
            self.clearSelection()
        else:
            super().keyPressEvent(event)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        index, numbers = self.indexAt(event.pos()), self.numbers()
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        if index.isValid() and numbers:
            menu.addAction(tr("Rename"), lambda: self.edit(index))
            menu.addAction(tr("Change Colour…"), lambda: self._recolour(index.row() + 1))
            menu.addSeparator()
            menu.addAction(tr("Hide"), lambda: self._display.set_hidden(numbers, True))
            menu.addAction(tr("Isolate"), lambda: self._display.isolate(numbers))
        menu.addAction(tr("Show All"), lambda: self._display.show_all())
        menu.popup(event.globalPos())

    def _zone(self, point: QPoint) -> str:
        index = self.indexAt(point)
        eye, swatch, _ = zones(self.visualRect(index))
        if not index.isValid() or point.x() > swatch.right():
            return ""
        return "eye" if point.x() <= eye.right() else "swatch"

    def _handle_click(self, event: QMouseEvent) -> bool:
        zone, number = self._zone(event.pos()), self.indexAt(event.pos()).row() + 1
        if not zone or event.button() != Qt.MouseButton.LeftButton:
            return False
        if zone == "swatch":
            self._recolour(number)
        elif event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            self._display.isolate([number])
        else:
            self._display.set_hidden([number], not self.classes.shown[number - 1].hidden)
        return True

    def _recolour(self, number: int) -> None:
        # Not exec(): the layer may go while the dialog is open, and then the dialog goes too.
        dialog = QgsColorDialog(self, color=self.classes.shown[number - 1].colour)
        dialog.setTitle(tr("Colour of Class {}").format(number))
        dialog.setAllowOpacity(False)
        dialog.accepted.connect(lambda: self._display.recolour(number, dialog.color()))
        dialog.finished.connect(dialog.deleteLater)
        dialog.open()

    def _selected(self) -> None:
        if not self._selecting_by_code:
            self.chosen.emit(self.numbers())


def zones(row: QRect) -> tuple[QRectF, QRectF, QRectF]:
    """Return the parts of a row: the eye, the colour, and the rest."""
    side = (row.height() - 2 * _PAD) / 2
    eye = QRectF(row.left(), row.top(), side + 2 * _PAD, row.height())
    swatch = QRectF(eye.right(), row.top() + _PAD, side, 2 * side)
    rest = QRectF(row).adjusted(swatch.right() - row.left() + 2 * _PAD, _PAD, -_PAD, -_PAD)
    return eye, swatch, rest


class RowPainter(QStyledItemDelegate):
    """Paints a class's row: its eye, colour, name, share and profile."""

    def __init__(self, classes: ClassModel, parent: QWidget) -> None:
        super().__init__(parent)
        self._classes = classes
        self._largest = max(row.share for row in classes.result.rows) or 1.0
        self.marked: int | None = None

    def sizeHint(self, option: QStyleOptionViewItem, index: QModelIndex) -> QSize:
        return QSize(1, 2 * option.fontMetrics.height() + 2 * _PAD)

    def updateEditorGeometry(
        self, editor: QWidget, option: QStyleOptionViewItem, index: QModelIndex
    ) -> None:
        editor.setAutoFillBackground(True)
        editor.setGeometry(zones(option.rect)[2].toRect().adjusted(-_PAD, 0, 0, 0))

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: QModelIndex) -> None:
        shown, row = self._classes.shown[index.row()], self._classes.result.rows[index.row()]
        text = option.palette.color(QPalette.ColorRole.Text)
        accent = option.palette.color(QPalette.ColorGroup.Active, QPalette.ColorRole.Highlight)
        eye, swatch, rest = zones(option.rect)
        painter.save()
        painter.setFont(option.font)
        if option.state & QStyle.StateFlag.State_Selected:  # a tint keeps the bars legible
            painter.fillRect(option.rect, with_opacity(accent, 0.3))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if shown.number == self.marked:
            painter.setPen(QPen(accent, 2))
            painter.drawRoundedRect(QRectF(option.rect).adjusted(1, 1, -1, -1), 3, 3)
        _paint_eye(painter, eye, with_opacity(text, 0.45 if shown.hidden else 0.7), shown.hidden)
        painter.setPen(QPen(shown.colour, 1.5) if shown.hidden else QPen(with_opacity(text, 0.3)))
        painter.setBrush(Qt.BrushStyle.NoBrush if shown.hidden else shown.colour)
        painter.drawRoundedRect(swatch, 3, 3)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)

        text = with_opacity(text, 0.45 if shown.hidden else 1)
        upper = QRectF(rest.left(), rest.top(), rest.width(), rest.height() / 2)
        write(painter, upper, f"{shown.number} · {shown.name}", text)
        lower = upper.translated(0, upper.height())
        bars = [row.layers[at] for at in self._classes.profile(shown.number)]
        shared = max(len(self._classes.bars), 1)  # whose bars line up from row to row
        step = max(3, min(int(lower.height() * 0.6), int(lower.width() / 2 / shared)))
        profile = QRectF(int(lower.right()) - step * len(bars), lower.top(), 0, lower.height())
        profile.setWidth(step * len(bars))
        profile.adjust(0, _PAD / 2, 0, _PAD / 2)  # clear of the name's descenders
        paint_profile(painter, profile, bars, text)
        lower.setRight(profile.left() - 3 * _PAD)
        _paint_share(painter, lower, row.share, self._largest, text)
        painter.restore()


def _paint_share(
    painter: QPainter, box: QRectF, share: float, largest: float, text: QColor
) -> None:
    width = painter.fontMetrics().horizontalAdvance("<0.1%") + _PAD
    words = QRectF(box.left(), box.top(), width, box.height())
    write(painter, words, percent(share), with_opacity(text, 0.75))
    track = QRectF(words.right(), box.center().y() - 2, max(box.width() - width, 0), 4)
    painter.fillRect(track, with_opacity(text, 0.1))
    track.setWidth(track.width() * share / largest)
    painter.fillRect(track, with_opacity(text, 0.5))


def _paint_eye(painter: QPainter, box: QRectF, colour: QColor, shut: bool) -> None:
    centre, half = box.center(), box.width() * 0.28
    across, up = QPointF(half, 0), QPointF(0, half * 1.2)
    lids = QPainterPath(centre - across)
    lids.quadTo(centre + up, centre + across)
    lids.quadTo(centre - up, centre - across)
    painter.strokePath(lids, QPen(colour, 1.2))
    if shut:
        slant = QPointF(half, -half) * 0.8
        painter.setPen(QPen(colour, 1.2))
        painter.drawLine(centre - slant, centre + slant)
    else:
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(colour)
        painter.drawEllipse(centre, half * 0.35, half * 0.35)
