"""A notice for when the map does not show the explored layer alone, and a button to make it so."""

from __future__ import annotations

from qgis.core import QgsMapLayer, QgsProject, QgsRasterLayer
from qgis.gui import QgsMapCanvas
from qgis.PyQt.QtWidgets import QHBoxLayout, QPushButton, QWidget

from ...algorithms.text import tr
from .parts import label, tooltip

# Relief and imagery, which are put under a map on purpose.
_BACKDROPS = ("hillshade", "multibandcolor")


class Overlap(QWidget):
    """Other grids show through faded, hidden and unselected cells, and pass for classes."""

    def __init__(self, layer: QgsRasterLayer, canvas: QgsMapCanvas, parent: QWidget) -> None:
        super().__init__(parent)
        self._layer, self._canvas = layer, canvas
        self.words, self.clearer = label(wrap=True), QPushButton(tr("Show Alone"))
        self.clearer.clicked.connect(self._show_alone)
        row = QHBoxLayout(self)
        row.setContentsMargins(0, 0, 0, 0)
        row.addWidget(self.words, 1)
        row.addWidget(self.clearer)
        canvas.layersChanged.connect(self._refresh)
        self._refresh()

    def close_down(self) -> None:
        self._canvas.layersChanged.disconnect(self._refresh)

    def _refresh(self) -> None:
        others, drawn = self._others(), self._layer in self._canvas.layers()
        self.words.setText(
            tr("Other grids mix with this map.") if drawn else tr("This layer is switched off.")
        )
        names = [each.name() for each in others]
        self.clearer.setToolTip(tooltip(tr("Switches off:"), names) if names else "")
        self.setVisible(bool(others) or not drawn)

    def _others(self) -> list[QgsMapLayer]:
        return [each for each in self._canvas.layers() if each != self._layer and self._mixes(each)]

    def _mixes(self, other: QgsMapLayer) -> bool:
        if other.providerType() != "gdal" or not other.isValid():
            return False
        if other.renderer() is None or other.renderer().type() in _BACKDROPS:
            return False
        place = self._canvas.mapSettings().layerExtentToOutputExtent
        own = place(self._layer, self._layer.extent())
        return not place(other, other.extent()).intersect(own).isEmpty()

    def _show_alone(self) -> None:
        others = {each.id() for each in self._others()}
        for node in QgsProject.instance().layerTreeRoot().findLayers():
            if node.layerId() in others:
                node.setItemVisibilityChecked(False)
            elif node.layerId() == self._layer.id():
                node.setItemVisibilityCheckedParentRecursive(True)
