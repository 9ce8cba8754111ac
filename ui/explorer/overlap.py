"""The notice that other layers mix with a map, and which layers those are."""

from __future__ import annotations

import re

from qgis.core import (
    Qgis,
    QgsMapLayer,
    QgsProject,
    QgsRasterLayer,
    QgsRenderContext,
    QgsSimpleFillSymbolLayer,
    QgsSymbolLayer,
    QgsVectorLayer,
)
from qgis.gui import QgsMapCanvas
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtWidgets import QHBoxLayout, QPushButton, QWidget

from ...algorithms.backdrops import backdrop_of, is_backdrop
from ...algorithms.text import tr
from .preview import stands_for
from .widgets import label, tooltip

_RELIEF = re.compile(r"hill.?shad|shade|relief|(?<![a-z])hs(?![a-z])", re.IGNORECASE)
_WEB_MAPS = ("wms", "arcgismapserver")


class Overlap(QWidget):
    """A warning that other layers are drawn with the map, and a button that switches them off.

    They show through faded, hidden and unselected cells, and pass for classes, unless they
    lie under the map's backdrop.
    """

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
        """Stop following the canvas."""
        self._canvas.layersChanged.disconnect(self._refresh)

    def _refresh(self) -> None:
        others = self._others()
        drawn = any(stands_for(layer, self._layer) for layer in self._canvas.layers())
        self.words.setText(
            tr("Other layers mix with this map.") if drawn else tr("This layer is switched off.")
        )
        names = [layer.name() for layer in others]
        self.clearer.setToolTip(tooltip(tr("Switches off:"), names) if names else "")
        self.setVisible(bool(others) or not drawn)

    def _others(self) -> list[QgsMapLayer]:
        layers = self._canvas.layers()
        if (backdrop := backdrop_of(self._layer)) in layers:
            layers = layers[: layers.index(backdrop)]
        others = (layer for layer in layers if not stands_for(layer, self._layer))
        return list(filter(self._mixes, others))

    def _mixes(self, other: QgsMapLayer) -> bool:
        if not other.isValid() or not _colours_the_ground(other):
            return False
        to_canvas = self._canvas.mapSettings().layerExtentToOutputExtent
        extent = to_canvas(self._layer, self._layer.extent())
        return not to_canvas(other, other.extent()).intersect(extent).isEmpty()

    def _show_alone(self) -> None:
        others = {layer.id() for layer in self._others()}
        for node in QgsProject.instance().layerTreeRoot().findLayers():
            if node.layerId() in others:
                node.setItemVisibilityChecked(False)
            elif node.layerId() == self._layer.id():
                node.setItemVisibilityCheckedParentRecursive(True)


def _colours_the_ground(layer: QgsMapLayer) -> bool:
    """Return whether a layer is a grid, an image or filled polygons. Relief is not."""
    if isinstance(layer, QgsRasterLayer):
        drawn = layer.providerType() not in _WEB_MAPS and layer.renderer() is not None
        return bool(drawn and layer.opacity() and not _is_relief(layer))
    return isinstance(layer, QgsVectorLayer) and _is_filled(layer)


def _is_relief(layer: QgsRasterLayer) -> bool:
    """A hillshade that was saved as a file is a grey grid, which only its name gives away."""
    style = layer.renderer().type()
    named = style == "singlebandgray" and _RELIEF.search(layer.name())
    return bool(style == "hillshade" or named or is_backdrop(layer))


def _is_filled(layer: QgsVectorLayer) -> bool:
    if layer.geometryType() != Qgis.GeometryType.Polygon or layer.renderer() is None:
        return False
    symbols = layer.renderer().symbols(QgsRenderContext()) if layer.opacity() else []
    return any(_is_solid(part) for symbol in symbols for part in symbol.symbolLayers())


def _is_solid(part: QgsSymbolLayer) -> bool:
    """Hatching and outlines cannot pass for a class."""
    if isinstance(part, QgsSimpleFillSymbolLayer):
        return part.brushStyle() == Qt.BrushStyle.SolidPattern and part.color().alpha() > 0
    return part.layerType() in ("GradientFill", "ShapeburstFill", "RasterFill")
