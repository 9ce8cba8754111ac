"""The widget: a row for each layer, and under it the text that the rows stand for."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from html import escape

from qgis.PyQt.QtCore import QModelIndex, QRectF, Qt, pyqtSignal
from qgis.PyQt.QtGui import QPainter
from qgis.PyQt.QtWidgets import (
    QAbstractItemView,
    QComboBox,
    QHBoxLayout,
    QHeaderView,
    QLabel,
    QPlainTextEdit,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableWidget,
    QTableWidgetItem,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from ...algorithms.text import tr
from ...core.errors import SettingError
from ...core.formats.units import split_unit
from ...core.pipeline.preview import LayerPreview
from ...core.wording import percent
from .choices import TRANSFORM, USE, WEIGHT, Choices

NAME, UNIT, HISTOGRAM, STEPS, WEIGHTS, DECISION = range(6)
_OFFERED = ("none", "log", "asinh", "clip 2", "normal", "detrend", "angle 360", "angle 180")
_MOST_ROWS_IN_VIEW = 10
_COUNTS = Qt.ItemDataRole.UserRole


class LayerTable(QWidget):
    """Shows `choices`, and emits `edited` when the user has changed them.

    A table's fields cannot be renamed, and the layers for a saved model cannot be transformed.
    """

    edited = pyqtSignal()

    def __init__(self, can_transform: bool, can_rename: bool) -> None:
        super().__init__()
        self.choices = Choices()
        self.can_transform, self.can_rename = can_transform, can_rename
        self._previews: Mapping[str, LayerPreview] = {}
        self.grid = QTableWidget(0, DECISION + 1)
        self._set_up_grid()
        self.message = QLabel()
        self.message.setTextFormat(Qt.TextFormat.PlainText)
        self.message.setWordWrap(True)
        self.text = QPlainTextEdit()
        self.text.setPlaceholderText("Res*: log\nK, Th, U: clr")
        self.text.setFixedHeight(5 * self.fontMetrics().lineSpacing())
        self.text.setTabChangesFocus(True)
        self.text.textChanged.connect(self._typed)
        self.as_text = _button(tr("Text"), tr("Show the transforms as a script gives them."))
        self.as_text.setCheckable(True)
        self.as_text.toggled.connect(self.text.setVisible)
        self.together = {
            "clr": _button(tr("As Ratios"), tr("Select rows to compare by their ratios (clr).")),
            "group": _button(tr("As One"), tr("Select rows that count as one layer (group).")),
        }
        footer = QHBoxLayout()
        footer.addWidget(self.message, 1)
        for button in (*self.together.values(), self.as_text):
            footer.addWidget(button, 0, Qt.AlignmentFlag.AlignTop)
        for word, button in self.together.items():
            button.clicked.connect(partial(self._share, word))
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.addWidget(self.grid)
        column.addLayout(footer)
        column.addWidget(self.text)
        self.text.hide()
        self.as_text.setVisible(can_transform)
        self.show_choices()

    def say(self, text: str, problem: bool = False) -> None:
        """Show a line under the table."""
        self.message.setText(text)
        style = "background: #fde3e0; color: #7a1408; padding: 4px" if problem else ""
        self.message.setStyleSheet(style)

    def show_previews(self, previews: Mapping[str, LayerPreview]) -> None:
        """Show what a run would do, or with no previews, that this is not known."""
        self._previews = previews
        self._show_rows()

    def show_choices(self) -> None:
        """Show the choices as they now are. The text opens if the cells cannot show all of it."""
        if self.text.toPlainText() != self.choices.transforms:
            self.text.blockSignals(True)
            self.text.setPlainText(self.choices.transforms)
            self.text.blockSignals(False)
        if self.choices.layers and self.choices.has_other_lines():
            self.as_text.setChecked(True)
        self._show_rows()

    def _set_up_grid(self) -> None:
        grid, letter = self.grid, self.fontMetrics().averageCharWidth()
        headings = [tr("Name"), tr("Unit"), tr("Histogram"), tr("Transform"), tr("Weight")]
        grid.setHorizontalHeaderLabels([*headings, tr("Used")])
        header = grid.horizontalHeader()
        header.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        header.setSectionResizeMode(NAME, QHeaderView.ResizeMode.Interactive)
        header.setSectionResizeMode(STEPS, QHeaderView.ResizeMode.Interactive)
        header.resizeSection(STEPS, 15 * letter)
        header.setStretchLastSection(True)
        header.setHighlightSections(False)
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
        grid.verticalHeader().hide()
        grid.verticalHeader().setDefaultSectionSize(int(1.6 * self.fontMetrics().height()))
        grid.setShowGrid(False)
        grid.setWordWrap(False)
        grid.setAlternatingRowColors(True)
        grid.setTabKeyNavigation(False)
        grid.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        grid.setHorizontalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
        grid.setItemDelegateForColumn(HISTOGRAM, _Histogram(grid))
        grid.setItemDelegateForColumn(STEPS, _StepsEditor(grid))
        for column in (UNIT, HISTOGRAM, STEPS, WEIGHTS, DECISION):
            grid.setColumnHidden(column, not self.can_transform)
        grid.itemChanged.connect(self._cell_edited)
        grid.clicked.connect(self._clicked)
        grid.itemSelectionChanged.connect(self._enable_buttons)

    def _show_rows(self) -> None:
        grid, names = self.grid, self.choices.layer_names()
        # Fields that are no measurements, such as ids, come last.
        others = [name for name in self._previews if name not in names and not self.can_rename]
        rows = names + others if names else []
        grid.blockSignals(True)
        grid.setRowCount(len(rows))
        for row, name in enumerate(rows):
            self._show_row(row, name, row < len(names))
        grid.blockSignals(False)
        grid.setColumnWidth(
            NAME, min(grid.sizeHintForColumn(NAME) + 8, 30 * self.fontMetrics().averageCharWidth())
        )
        in_view = min(len(rows), _MOST_ROWS_IN_VIEW) * grid.verticalHeader().defaultSectionSize()
        frame = grid.horizontalHeader().sizeHint().height() + 2 * grid.frameWidth()
        grid.setFixedHeight(in_view + frame + grid.horizontalScrollBar().sizeHint().height())
        grid.setVisible(bool(rows))
        self._enable_buttons()

    def _show_row(self, row: int, name: str, editable: bool) -> None:
        preview = self._previews.get(name, LayerPreview("", ""))
        steps = ", ".join(self.choices.steps(name, TRANSFORM))
        weights = [step.split()[1] for step in self.choices.steps(name, WEIGHT)]
        said = self.choices.steps(name, USE)
        used = preview.span is not None if preview.decision else said[-1:] != ["skip"]
        texts = [name, preview.unit, "", steps or tr("automatic"), " × ".join(weights) or "1"]
        open_columns = (STEPS, WEIGHTS, *((NAME, UNIT) if self.can_rename else ()))
        if not editable:
            texts[STEPS] = texts[WEIGHTS] = ""
        for column, text in enumerate([*texts, preview.decision]):
            if self.grid.item(row, column) is None:
                self.grid.setItem(row, column, QTableWidgetItem())
            item = self.grid.item(row, column)
            flags = Qt.ItemFlag.ItemIsEnabled
            if editable:
                flags |= Qt.ItemFlag.ItemIsSelectable
            if editable and column in open_columns:
                flags |= Qt.ItemFlag.ItemIsEditable
            if editable and column == NAME and self.can_transform:
                flags |= Qt.ItemFlag.ItemIsUserCheckable
            if column == NAME and self.can_transform:
                item.setCheckState(Qt.CheckState.Checked if used else Qt.CheckState.Unchecked)
            item.setFlags(flags)
            item.setText(text)
            default = (column == STEPS and not steps) or (column == WEIGHTS and not weights)
            faint = default or (self.can_transform and not used)
            colour = self.palette().text().color()
            colour.setAlphaF(0.55 if faint else 1)
            item.setForeground(colour)
        self.grid.item(row, DECISION).setToolTip(_plain_tip(preview.decision))
        self.grid.item(row, NAME).setToolTip(_plain_tip(name))
        self.grid.item(row, HISTOGRAM).setData(_COUNTS, list(preview.counts))
        self.grid.item(row, HISTOGRAM).setToolTip(_plain_tip(_range_text(preview)))

    def _clicked(self, index: QModelIndex) -> None:
        item = self.grid.item(index.row(), index.column())
        if index.column() in (STEPS, WEIGHTS) and item.flags() & Qt.ItemFlag.ItemIsEditable:
            self.grid.editItem(item)

    def _cell_edited(self, item: QTableWidgetItem) -> None:
        row, column, text = item.row(), item.column(), item.text().strip()
        name = self.choices.layer_names()[row]
        try:
            if column == STEPS:
                self.choices.set_steps(name, TRANSFORM, "" if text == tr("automatic") else text)
            elif column == WEIGHTS:
                self.choices.set_steps(name, WEIGHT, "" if text in ("", "1") else f"weight {text}")
            elif column == UNIT:
                self.choices.rename(row, split_unit(name)[0] + (f" [{text}]" if text else ""))
            elif text != name:
                self.choices.rename(row, text)
            else:
                self.choices.set_used(name, item.checkState() == Qt.CheckState.Checked)
        except SettingError as error:
            self.say(str(error), problem=True)
            self._show_rows()
            return
        # The row's old decision no longer holds.
        self._previews = {key: value for key, value in self._previews.items() if key != name}
        self.show_choices()
        self.edited.emit()

    def _typed(self) -> None:
        self.choices.replace_transforms(self.text.toPlainText())
        self._show_rows()
        self.edited.emit()

    def _selected(self) -> list[str]:
        rows = {index.row() for index in self.grid.selectedIndexes()}
        return [name for row, name in enumerate(self.choices.layer_names()) if row in rows]

    def _enable_buttons(self) -> None:
        for button in self.together.values():
            button.setVisible(self.can_transform and self.grid.rowCount() > 1)
            button.setEnabled(len(self._selected()) > 1)

    def _share(self, word: str, _checked: bool = False) -> None:
        self.choices.toggle_shared(self._selected(), word)
        self.show_choices()
        self.edited.emit()


class _Histogram(QStyledItemDelegate):
    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: QModelIndex) -> None:
        super().paint(painter, option, index)
        counts = index.data(_COUNTS)
        if not counts or not max(counts):
            return
        box = QRectF(option.rect).adjusted(3, 3, -3, -2)
        selected = option.state & QStyle.StateFlag.State_Selected
        colour = option.palette.highlightedText() if selected else option.palette.highlight()
        width = box.width() / len(counts)
        for place, count in enumerate(counts):
            height = max(box.height() * count / max(counts), 1) if count else 0
            painter.fillRect(
                QRectF(box.left() + place * width, box.bottom() - height, width, height), colour
            )


class _StepsEditor(QStyledItemDelegate):
    """A list of the usual steps, in which any others can be typed."""

    def createEditor(
        self, parent: QWidget, option: QStyleOptionViewItem, index: QModelIndex
    ) -> QWidget:
        box = QComboBox(parent)
        box.setEditable(True)
        box.setCompleter(None)
        box.addItems([tr("automatic"), *_OFFERED])
        box.activated.connect(self._chosen)
        return box

    def _chosen(self) -> None:
        box = self.sender()
        self.commitData.emit(box)
        self.closeEditor.emit(box)


def _button(text: str, tip: str) -> QToolButton:
    button = QToolButton()
    button.setText(text)
    button.setToolTip(tip)
    return button


def _range_text(preview: LayerPreview) -> str:
    if preview.span is None:
        return ""
    text = tr("Shown after its transforms. As read: {:.4g} to {:.4g} {}. Missing: {}.")
    return text.format(*preview.span, preview.unit, percent(preview.missing)).replace(" .", ".")


def _plain_tip(text: str) -> str:
    """Qt would take a name that looks like HTML for it."""
    return f"<span>{escape(text)}</span>" if text else ""
