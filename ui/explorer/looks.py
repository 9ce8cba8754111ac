"""Keeps each result layer's saved look on the map."""

from __future__ import annotations

from qgis.core import QgsProject
from qgis.PyQt.QtCore import QObject


class Looks(QObject):
    def __init__(self, project: QgsProject) -> None:
        super().__init__()
        self._project = project

    def close(self) -> None:
        """Leaves nothing of ours in any layer."""
