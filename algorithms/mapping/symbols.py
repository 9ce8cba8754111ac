"""How units, contacts and anomalies are drawn."""

from __future__ import annotations

from collections.abc import Mapping

from qgis.core import (
    Qgis,
    QgsCategorizedSymbolRenderer,
    QgsFillSymbol,
    QgsLineSymbol,
    QgsPalLayerSettings,
    QgsRendererCategory,
    QgsSimpleLineSymbolLayer,
    QgsSingleSymbolRenderer,
    QgsSymbol,
    QgsTextFormat,
    QgsVectorLayer,
    QgsVectorLayerSimpleLabeling,
)
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtGui import QColor

from ...core.model.classes import MapClass, inert

_CONTACT = "#1a1a1a"
_ANOMALY = "#0b3c8c"  # the distance raster beneath runs from cream to dark red


def style_units(classes: Mapping[int, MapClass], layer: QgsVectorLayer) -> None:
    """Categories go by number, so a name is never part of an expression."""
    categories = []
    for number, each in classes.items():
        colour = QColor(*each.colour).name()
        # A hairline of the same colour closes the seams that antialiasing leaves.
        fill = QgsFillSymbol.createSimple(
            {"color": colour, "outline_color": colour, "outline_width": "0"}
        )
        categories.append(QgsRendererCategory(number, fill, f"{number} · {inert(each.character)}"))
    layer.setRenderer(QgsCategorizedSymbolRenderer("class", categories))


def style_contacts(layer: QgsVectorLayer) -> None:
    layer.setRenderer(_cased(QgsLineSymbol, _CONTACT, 0.3))


def style_anomalies(layer: QgsVectorLayer) -> None:
    layer.setRenderer(_cased(QgsFillSymbol, _ANOMALY, 0.45))
    text = QgsTextFormat()
    text.setSize(10)
    text.setForcedBold(True)
    text.setColor(QColor(_ANOMALY))
    text.buffer().setEnabled(True)
    text.buffer().setSize(0.8)
    labels = QgsPalLayerSettings()
    labels.fieldName = "rank"
    labels.placement = Qgis.LabelPlacement.OutsidePolygons
    labels.dist = 0.8
    labels.placementSettings().setOverlapHandling(Qgis.LabelOverlapHandling.AllowOverlapIfRequired)
    labels.setFormat(text)
    layer.setLabeling(QgsVectorLayerSimpleLabeling(labels))
    layer.setLabelsEnabled(True)


def _cased(kind: type[QgsSymbol], colour: str, width: float) -> QgsSingleSymbolRenderer:
    """A dark line on a white one, which shows over any colours. The width is in millimetres."""
    strokes = [
        QgsSimpleLineSymbolLayer(QColor(255, 255, 255, 200), width + 0.35),
        QgsSimpleLineSymbolLayer(QColor(colour), width),
    ]
    for level, stroke in enumerate(strokes):
        stroke.setPenJoinStyle(Qt.PenJoinStyle.RoundJoin)
        stroke.setRenderingPass(level)
    renderer = QgsSingleSymbolRenderer(kind(strokes))
    renderer.setUsingSymbolLevels(True)  # or one line's casing would cut the next at a junction
    return renderer
