"""The dock's commands that change a map: merge, split, try other settings, undo and redo."""

from __future__ import annotations

import textwrap
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from qgis.core import QgsProcessingUtils, QgsProject, QgsRasterLayer
from qgis.gui import QgsMapCanvas
from qgis.PyQt.QtWidgets import (
    QFileDialog,
    QHBoxLayout,
    QMenu,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from ...algorithms.text import tr
from ...core.errors import LithoClusterError
from ...core.interpret import versions
from ...core.interpret.explore import OpenResult
from ...core.interpret.stored import open_stored
from ...core.interpret.trials import adjustable_method
from ...core.methods import METHODS
from ...core.methods.base import Partition
from ...core.model.classes import MapClass, former_classes
from ...core.model.model import Model
from ...core.wording import listed
from .class_list import ClassList
from .editor import Editor, History, project_grids
from .notes import NoteBox
from .side_by_side import SideBySide, other_runs
from .tool_dialogs import open_tool, rerun_parameters
from .trial_panel import TrialPanel
from .widgets import button, label

_MOST_PARTS = 5


class Workbench(QWidget):
    """The note, the buttons and the sliders under the list of classes.

    `trial` is None unless the result is a map whose method takes a number of classes.
    """

    def __init__(
        self,
        layer: QgsRasterLayer,
        result: OpenResult,
        model: Model,
        classes: ClassList,
        canvas: QgsMapCanvas,
        editor: Editor,
    ) -> None:
        super().__init__()
        self._layer, self._result, self._model = layer, result, model
        self._list, self._canvas, self._editor = classes, canvas, editor
        self.note, self.words = NoteBox(result), label(wrap=True)
        self.note.failed.connect(self._say)
        self.merger = _text_button(tr("Merge"), tr("Select two or more classes to merge them"))
        self.merger.clicked.connect(self._merge)
        self.splitter = _text_button(tr("Split"), tr("Select one class to split it"))
        menu = _give_menu(self.splitter)
        for parts in range(2, _MOST_PARTS + 1):
            menu.addAction(tr("Into {} Parts").format(parts), partial(self._split, parts))
        menu.addAction(tr("Choose the Number for Me"), partial(self._split, 0))
        self.undoer = button("/mActionUndo.svg", tr("Undo"))
        self.undoer.clicked.connect(lambda: self._start(editor.undo))
        self.redoer = button("/mActionRedo.svg", tr("Redo"))
        self.redoer.clicked.connect(lambda: self._start(editor.redo))
        self.stopper = button("/mTaskCancel.svg", tr("Stop this step"))
        self.stopper.clicked.connect(editor.cancel)
        self.more = _text_button(tr("More"), "")
        _give_menu(self.more).aboutToShow.connect(self._fill_more)
        self.trial: TrialPanel | None = None
        if not result.levels and (method := adjustable_method(model)):
            self.trial = TrialPanel(layer, result, method, canvas)
            self.trial.changed.connect(self.refresh)
            self.trial.applied.connect(self._refit)
            cover = QVBoxLayout(classes)
            cover.setContentsMargins(0, 0, 0, 0)
            cover.addWidget(self.trial.legend)
        self._lay_out()
        self._history = History.of(layer)
        classes.classes.dataChanged.connect(self.refresh)
        classes.selectionModel().selectionChanged.connect(self._chosen)
        editor.changed.connect(self.refresh)
        self.refresh()

    def refresh(self) -> None:
        """Enable what can be done now, and say what is going on."""
        busy, count = self._editor.busy, len(self._list.numbers())
        trying = self.trial is not None and self.trial.trying
        free, history = not (busy or trying), self._history
        self._list.setEnabled(not busy)
        self.note.setEnabled(free and count == 1)
        self.merger.setEnabled(free and 1 < count < len(self._model.classes))
        self.splitter.setEnabled(free and count == 1)
        self.undoer.setEnabled(free and (bool(history.earlier) or self._model.revised))
        self.undoer.setToolTip(_hint(tr("Undo"), history.current.title))
        self.redoer.setEnabled(free and bool(history.later))
        self.redoer.setToolTip(_hint(tr("Redo"), history.later[0].title if history.later else ""))
        self.more.setEnabled(free)
        self.stopper.setVisible(busy)
        if self.trial is not None:
            self.trial.setEnabled(not busy)
        text = self._editor.message(self._layer)
        if not text and not self._model.revised and (lost := self._former()):
            names = listed([f'"{item.character}"' for item in reversed(lost)], 2)
            text = tr("Not on this map: {}. They are kept under More.").format(names)
        if self._result.path.is_relative_to(QgsProcessingUtils.tempFolder()) and not busy:
            text += " " + tr("This map is temporary. To keep it, use More ▸ Save As.")
        self._say(text.strip() if busy or not trying else "")

    def close_down(self) -> None:
        """Save the note, end any preview, and let go of the editor."""
        self.note.commit()
        self._editor.changed.disconnect(self.refresh)
        if self.trial is not None:
            self.trial.close_down()

    def _lay_out(self) -> None:
        row = QHBoxLayout()
        row.setSpacing(0)
        for widget in (self.merger, self.splitter):
            row.addWidget(widget)
            # A SOM's nodes are saved as facies, and supervised classes come from their labels.
            if self._result.lattice or self._model.supervised:
                widget.hide()
        row.addStretch()
        for widget in (self.stopper, self.undoer, self.redoer, self.more):
            row.addWidget(widget)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(2)
        column.addWidget(self.words)
        column.addWidget(self.note)
        column.addLayout(row)
        if self.trial is not None:
            column.addWidget(self.trial)

    def _say(self, text: str) -> None:
        self.words.setText(text)
        self.words.setVisible(bool(text))

    def _chosen(self) -> None:
        numbers = self._list.numbers()
        self.refresh()
        self.note.show_class(numbers[0] if len(numbers) == 1 else None)

    def _start(self, step: Callable[..., None], *arguments: object) -> None:
        self._list.setFocus()  # which commits a name that is being typed
        if self.note.commit():
            step(self._layer, *arguments)

    def _merge(self) -> None:
        numbers = self._list.numbers()
        title = tr("Merge classes {}").format(listed(list(map(str, numbers))))
        self._start(self._editor.take_step, title, partial(versions.merge, numbers))

    def _split(self, parts: int) -> None:
        number = self._list.numbers()[0]
        title = tr("Split class {}").format(number)
        self._start(self._editor.take_step, title, partial(versions.split, number, parts))

    def _refit(self, method: Partition) -> None:
        title = tr("Map {} classes, with spatial context {:g}")
        title = title.format(method.clusters, method.spatial)
        self._start(self._editor.take_step, title, partial(versions.refit, method))

    def _fill_more(self) -> None:
        menu, model = self.more.menu(), self._model
        menu.clear()
        again = menu.addAction(tr("Run Again with Other Layers…"), self._run_again)
        is_map = self._result.levels is None
        again.setEnabled(is_map and model.method in METHODS and not model.supervised)
        beside = menu.addAction(tr("Show Runs Side by Side"), self._show_side_by_side)
        beside.setEnabled(bool(other_runs(self._layer)))
        self._list_former(menu.addMenu(tr("Names No Longer on the Map")))
        menu.addSeparator()
        polygons = partial(open_tool, "polygons", {"RESULT": self._layer.id()})
        menu.addAction(tr("Make Polygons…"), polygons).setEnabled(is_map)
        menu.addAction(tr("Save As…"), self._save_as)

    def _run_again(self) -> None:
        try:
            stored = open_stored(self._result.path, others=project_grids())
            parameters = rerun_parameters(self._layer, stored)
        except LithoClusterError as error:
            self._say(str(error))
        else:
            open_tool(self._model.method, parameters)

    def _show_side_by_side(self) -> None:
        SideBySide(self._layer, self._canvas)

    def _former(self) -> list[MapClass]:
        """Return the former classes whose name or note the user has not given to another since."""
        if not self._model.former:
            return []
        now = [
            replace(item.renamed(shown.name), note=self.note.notes[shown.number])
            for item, shown in zip(self._model.classes, self._list.classes.shown, strict=True)
        ]
        return [former.map_class for former in former_classes(self._model.former, now)]

    def _list_former(self, menu: QMenu) -> None:
        former, numbers = self._former(), self._list.numbers()
        menu.setEnabled(bool(former))
        heading = tr("Select a class to give it one of these")
        if len(numbers) == 1:
            heading = tr("Give class {} this name and note:").format(numbers[0])
        menu.addAction(heading).setEnabled(False)
        for item in reversed(former):
            text = textwrap.shorten(": ".join(filter(None, [item.character, item.note])), 100)
            action = menu.addAction(text.replace("&", "&&"), partial(self._take_back, item))
            action.setEnabled(len(numbers) == 1)

    def _take_back(self, former: MapClass) -> None:
        if former.description:
            classes = self._list.classes
            classes.setData(classes.index(self._list.numbers()[0] - 1), former.character)
        self.note.setText("; ".join(dict.fromkeys(filter(None, [self.note.text(), former.note]))))
        self.note.commit()
        self.refresh()

    def _save_as(self) -> None:
        dialog = QFileDialog(self, tr("Save the Map As"), QgsProject.instance().homePath())
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setNameFilter(tr("GeoTIFF (*.tif)"))
        dialog.setDefaultSuffix("tif")
        dialog.fileSelected.connect(lambda path: self._start(self._editor.save_as, Path(path)))
        dialog.finished.connect(dialog.deleteLater)
        dialog.open()


def _text_button(text: str, hint: str) -> QToolButton:
    widget = QToolButton()
    widget.setText(text)
    widget.setToolTip(hint)
    return widget


def _give_menu(widget: QToolButton) -> QMenu:
    widget.setMenu(QMenu(widget))
    widget.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
    return widget.menu()


def _hint(command: str, title: str) -> str:
    return f"{command}: {title}" if title else command
