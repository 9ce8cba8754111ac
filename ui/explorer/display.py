"""How the class explorer changes a result layer's map."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from qgis.core import QgsRasterLayer
from qgis.PyQt.QtCore import QObject, pyqtSignal
from qgis.PyQt.QtGui import QColor

if TYPE_CHECKING:
    from ...core.explore.result import Explored


@dataclass(frozen=True)
class Shown:
    number: int
    name: str
    colour: QColor
    hidden: bool


@dataclass(frozen=True)
class Look:
    """`strength` is how clear the most doubtful cells are, from 0 (solid) to 1."""

    strength: float = 0.75
    to_white: bool = False
    threshold: float | None = None


class Display(QObject):
    changed = pyqtSignal()

    def __init__(self, layer: QgsRasterLayer, result: Explored) -> None:
        super().__init__()
        self._shown = [Shown(r.number, r.character, QColor(*r.colour), False) for r in result.rows]
        self.look = Look(1 - result.fade.min_opacity / 100 if result.fade else 0.0)
        self.level: int | None = None

    def classes(self) -> list[Shown]:
        return list(self._shown)

    def _edit(self, numbers: Iterable[int], **changes: object) -> None:
        chosen = set(numbers)
        self._shown = [replace(s, **changes) if s.number in chosen else s for s in self._shown]
        self.changed.emit()

    def rename(self, number: int, name: str) -> None:
        self._edit([number], name=name)

    def recolour(self, number: int, colour: QColor) -> None:
        self._edit([number], colour=colour)

    def set_hidden(self, numbers: Iterable[int], hidden: bool) -> None:
        self._edit(numbers, hidden=hidden)

    def isolate(self, numbers: Iterable[int]) -> None:
        self._shown = [replace(s, hidden=True) for s in self._shown]
        self.set_hidden(numbers, False)

    def show_all(self) -> None:
        self.set_hidden([s.number for s in self._shown], False)

    def set_look(self, look: Look) -> None:
        self.look = look
        self.changed.emit()

    def highlight(self, numbers: Iterable[int]) -> None:
        """Dims all other classes for now."""

    def set_level(self, level: int | None) -> None:
        self.level = level
        self.changed.emit()

    def close(self) -> None:
        """Ends the highlight and keeps the edits."""
