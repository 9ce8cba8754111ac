"""How classified windows are drawn, and how they follow the temporal controller."""

from __future__ import annotations

from collections.abc import Sequence

from qgis.core import (
    Qgis,
    QgsCategorizedSymbolRenderer,
    QgsFeatureRequest,
    QgsMarkerSymbol,
    QgsRendererCategory,
    QgsVectorLayer,
)
from qgis.PyQt.QtGui import QColor

from ...core.formats.table import spreadsheet_safe
from ...core.model.classes import class_colours, inert
from .noise_layers import TIMES

# No class's name starts with a space.
_NOVEL = " novel"


def style_windows(names: Sequence[str], layer: QgsVectorLayer) -> None:
    """A triangle in the class's colour, under a star wherever a window in view is novel."""
    categories = []
    for name, colour in zip(names, class_colours(len(names)), strict=True):
        look = {"name": "equilateral_triangle", "size": "6", "outline_color": "#1f2933"}
        symbol = QgsMarkerSymbol.createSimple(look | {"color": QColor(*map(int, colour)).name()})
        marked = spreadsheet_safe(name)
        categories.append(
            QgsRendererCategory(name if marked == name else [name, marked], symbol, inert(name))
        )
    star = {"name": "star", "size": "5.5", "color": "#111111", "outline_color": "white"}
    categories.append(QgsRendererCategory(_NOVEL, QgsMarkerSymbol.createSimple(star), "novel"))
    renderer = QgsCategorizedSymbolRenderer(f"""if("novel" = 1, '{_NOVEL}', "class")""", categories)
    renderer.setOrderBy(QgsFeatureRequest.OrderBy([QgsFeatureRequest.OrderByClause('"novel"')]))
    renderer.setOrderByEnabled(True)
    layer.setRenderer(renderer)
    layer.setDisplayExpression('"station"')
    timing = layer.temporalProperties()
    timing.setMode(Qgis.VectorTemporalMode.FeatureDateTimeStartAndEndFromFields)
    timing.setStartField(TIMES[0])
    timing.setEndField(TIMES[1])
    timing.setIsActive(True)
