"""How a section's axes are drawn and labelled."""

from __future__ import annotations

from collections.abc import Sequence

from qgis.core import (
    Qgis,
    QgsCategorizedSymbolRenderer,
    QgsCoordinateReferenceSystem,
    QgsGeometry,
    QgsLineString,
    QgsLineSymbol,
    QgsPalLayerSettings,
    QgsProperty,
    QgsRendererCategory,
    QgsTextFormat,
    QgsVectorLayer,
    QgsVectorLayerSimpleLabeling,
)

from ...core.style.axes import AxisLine
from ..mapping.vector_styles import Style
from ..mapping.vector_tool import Shapes

# The kinds of line, their legend row, their width in mm and their pattern. A title has no line.
_LINES = (
    (["frame", "distance", "elevation"], "Frame", "0.25", "solid"),
    (["vertex"], "Ends and bends", "0.2", "dash"),
    (["ground"], "Ground", "0.5", "solid"),
)
# QGIS numbers the places around a point from 0, in reading order.
_QUADRANT = "CASE WHEN kind IN ('vertex', 'name') THEN 1 WHEN kind = 'elevation' THEN 3 ELSE 7 END"


def style_axes(layer: QgsVectorLayer, frame_only: bool = False) -> None:
    categories = [
        QgsRendererCategory(
            kinds,
            QgsLineSymbol.createSimple({"color": "#1a1a1a", "width": width, "line_style": pattern}),
            label,
        )
        for kinds, label, width, pattern in (_LINES[:1] if frame_only else _LINES)
    ]
    # A feature with no symbol gets no label.
    unseen = QgsLineSymbol.createSimple({"line_style": "no"})
    categories.append(QgsRendererCategory(["title", "name"], unseen, "Title"))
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


def axes_shapes(axes: Sequence[AxisLine], style: Style = style_axes) -> Shapes:
    return Shapes(
        Qgis.WkbType.LineString,
        QgsCoordinateReferenceSystem(),
        [QgsGeometry(QgsLineString(*each.points.T.tolist())) for each in axes],
        {
            "kind": (str, [each.kind for each in axes]),
            "label": (str, [each.label for each in axes]),
        },
        style,
    )
