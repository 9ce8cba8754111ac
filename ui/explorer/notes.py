"""The box in which a class's note is typed."""

from __future__ import annotations

import textwrap

from qgis.PyQt.QtCore import pyqtSignal
from qgis.PyQt.QtWidgets import QLineEdit

from ...algorithms.text import tr
from ...core.errors import LithoClusterError
from ...core.interpret.explore import OpenResult
from ...core.interpret.stored import open_stored
from ...core.names import one_line
from .widgets import tooltip


class NoteBox(QLineEdit):
    """Shows the note of one class, and saves it with the result when the user leaves the box.

    `notes` has them all by class number. One that cannot be saved stays there and is tried again
    with the next, and `failed` says why.
    """

    failed = pyqtSignal(str)

    def __init__(self, result: OpenResult) -> None:
        super().__init__()
        self._path = result.path
        self.notes = {number: item.note for number, item in enumerate(result.stored().classes, 1)}
        self._unsaved: dict[int, str] = {}
        self._number: int | None = None
        self.setAccessibleName(tr("Note"))
        self.editingFinished.connect(self.commit)
        self.show_class(None)

    def show_class(self, number: int | None) -> None:
        """Turn to a class, or to none."""
        self.commit()
        self._number = number
        self.setEnabled(number is not None)
        self.setText(self.notes[number] if number else "")
        self.setCursorPosition(0)
        self.setToolTip(tooltip(tr("Note"), textwrap.wrap(self.text())) if self.text() else "")
        self.setPlaceholderText(
            tr("Note on class {}").format(number) if number else tr("Select a class to add a note")
        )

    def commit(self) -> bool:
        """Save what has been typed, and return whether all notes are now saved."""
        number, text = self._number, one_line(self.text())
        if number and text != self.notes[number]:
            self.notes[number] = self._unsaved[number] = text
        if self._unsaved:
            try:
                open_stored(self._path).noted(self._unsaved).save()
                self._unsaved.clear()
            except LithoClusterError as error:
                self.failed.emit(tr("The note is not saved yet. {}").format(error))
        return not self._unsaved
