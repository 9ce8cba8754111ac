"""How a section's axes are drawn and labelled."""

from __future__ import annotations

from qgis.core import (
    Qgis,
    QgsCategorizedSymbolRenderer,
    QgsLineSymbol,
    QgsPalLayerSettings,
    QgsProperty,
    QgsRendererCategory,
    QgsTextFormat,
    QgsVectorLayer,
    QgsVectorLayerSimpleLabeling,
)

# The kinds of line, their legend row, their width in mm and their pattern. A title has no line.
_LINES = (
    (["frame", "distance", "elevation"], "Frame", "0.25", "solid"),
    (["vertex"], "Ends and bends", "0.2", "dash"),
    (["ground"], "Ground", "0.5", "solid"),
)
# QGIS numbers the places around a point from 0, in reading order.
_QUADRANT = "CASE WHEN kind = 'vertex' THEN 1 WHEN kind = 'elevation' THEN 3 ELSE 7 END"


def style_axes(layer: QgsVectorLayer) -> None:
    categories = [
        QgsRendererCategory(
            kinds,
            QgsLineSymbol.createSimple({"color": "#1a1a1a", "width": width, "line_style": pattern}),
            label,
        )
        for kinds, label, width, pattern in _LINES
    ]
    # A feature with no symbol gets no label.
    unseen = QgsLineSymbol.createSimple({"line_style": "no"})
    categories.append(QgsRendererCategory("title", unseen, "Title"))
    layer.setRenderer(QgsCategorizedSymbolRenderer("kind", categories))

    text = QgsTextFormat()
    text.setSize(9)
    labels = QgsPalLayerSettings()
    labels.setFormat(text)
    labels.fieldName = "label"
    labels.geometryGeneratorEnabled = True
    labels.geometryGenerator = "end_point($geometry)"
    labels.geometryGeneratorType = Qgis.GeometryType.Point
    labels.placement = Qgis.LabelPlacement.OverPoint
    labels.obstacleSettings().setIsObstacle(False)
    labels.dataDefinedProperties().setProperty(
        QgsPalLayerSettings.Property.OffsetQuad, QgsProperty.fromExpression(_QUADRANT)
    )
    layer.setLabeling(QgsVectorLayerSimpleLabeling(labels))
    layer.setLabelsEnabled(True)
