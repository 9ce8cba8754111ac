"""How classified features are drawn."""

from __future__ import annotations

from collections.abc import Sequence

from qgis.core import (
    Qgis,
    QgsCategorizedSymbolRenderer,
    QgsExpression,
    QgsFillSymbol,
    QgsLineSymbol,
    QgsMarkerSymbol,
    QgsProperty,
    QgsRendererCategory,
    QgsSymbol,
    QgsVectorLayer,
)
from qgis.PyQt.QtGui import QColor

from ...core.model.classes import Legend

_GREY = "#808080"


def style_classes(
    legend: Legend,
    field: str,
    opacity: str,
    layer: QgsVectorLayer,
    values: Sequence[int | str] = (),
) -> None:
    """`field` holds each class's number from 1, or else its entry in `values`. `opacity` is a
    field of percentages, or empty for no fade."""
    if not layer.isSpatial():
        return
    shape, categories = layer.geometryType(), []
    values = values or range(1, len(legend.classes) + 1)
    for value, each, label in zip(values, legend.classes, legend.labels(), strict=True):
        symbol = _filled(shape, QColor(*each.colour))
        if opacity:
            fade = QgsProperty.fromExpression(
                f"coalesce({QgsExpression.quotedColumnRef(opacity)}, 100)"
            )
            symbol.setDataDefinedProperty(QgsSymbol.Property.Opacity, fade)
        categories.append(QgsRendererCategory(value, symbol, label))
    # A category with no value takes all the rest.
    categories.append(QgsRendererCategory(None, _hollow(shape), "unclassified"))
    layer.setRenderer(QgsCategorizedSymbolRenderer(field, categories))


def _filled(shape: Qgis.GeometryType, colour: QColor) -> QgsSymbol:
    if shape == Qgis.GeometryType.Line:
        return QgsLineSymbol.createSimple({"color": colour.name(), "width": "0.7"})
    look = {
        "color": colour.name(),
        "outline_color": colour.darker(140).name(),
        "outline_width": "0",
    }
    if shape == Qgis.GeometryType.Polygon:
        return QgsFillSymbol.createSimple(look)
    return QgsMarkerSymbol.createSimple(look | {"size": "2.2"})


def _hollow(shape: Qgis.GeometryType) -> QgsSymbol:
    """Unlike any class, however faded."""
    if shape == Qgis.GeometryType.Line:
        return QgsLineSymbol.createSimple({"color": _GREY, "width": "0.3", "line_style": "dash"})
    look = {"color": _GREY, "outline_color": _GREY, "outline_width": "0.2"}
    if shape == Qgis.GeometryType.Polygon:
        return QgsFillSymbol.createSimple(look | {"style": "b_diagonal"})
    return QgsMarkerSymbol.createSimple(look | {"name": "cross2", "size": "1.6"})
