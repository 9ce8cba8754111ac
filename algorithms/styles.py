"""How each kind of vector result is drawn. Core writes the styles of rasters."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from qgis.core import (
    Qgis,
    QgsCategorizedSymbolRenderer,
    QgsClassificationPrettyBreaks,
    QgsExpression,
    QgsFeatureRequest,
    QgsFillSymbol,
    QgsGradientColorRamp,
    QgsGraduatedSymbolRenderer,
    QgsLineSymbol,
    QgsMarkerSymbol,
    QgsPalLayerSettings,
    QgsProperty,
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

from ..core.formats.table import spreadsheet_safe
from ..core.model.classes import Legend, MapClass, class_colours, inert

_GREY = "#808080"
_CONTACT = "#1a1a1a"
_ANOMALY = "#0b3c8c"  # the distance raster beneath runs from cream to dark red
# The kinds of line, their legend row, their width in mm and their pattern. A title has no line.
_LINES = (
    (["frame", "distance", "elevation"], "Frame", "0.25", "solid"),
    (["vertex"], "Ends and bends", "0.2", "dash"),
    (["ground"], "Ground", "0.5", "solid"),
)
# QGIS numbers the places around a point from 0, in reading order.
_QUADRANT = "CASE WHEN kind IN ('vertex', 'name') THEN 1 WHEN kind = 'elevation' THEN 3 ELSE 7 END"

# The fields that hold the start and end of a noise window
TIMES = ("time", "end_time")
# No class's name starts with a space.
_NOVEL = " novel"


def style_classes(
    legend: Legend,
    field: str,
    opacity: str,
    layer: QgsVectorLayer,
    values: Sequence[int | str] = (),
) -> None:
    """Colour features by class.

    `field` holds each class's number from 1, or else its entry in `values`. `opacity` is a field
    of percentages, or empty for no fade.
    """
    if not layer.isSpatial():
        return
    shape, categories = layer.geometryType(), []
    values = values or range(1, len(legend.classes) + 1)
    for value, map_class, label in zip(values, legend.classes, legend.labels(), strict=True):
        symbol = _filled(shape, QColor(*map_class.colour))
        if opacity:
            fade = QgsProperty.fromExpression(
                f"coalesce({QgsExpression.quotedColumnRef(opacity)}, 100)"
            )
            symbol.setDataDefinedProperty(QgsSymbol.Property.Opacity, fade)
        categories.append(QgsRendererCategory(value, symbol, label))
    # A category with no value takes all the rest.
    categories.append(QgsRendererCategory(None, _hollow(shape), "unclassified"))
    layer.setRenderer(QgsCategorizedSymbolRenderer(field, categories))


def style_units(classes: Mapping[int, MapClass], layer: QgsVectorLayer) -> None:
    """Label polygons, and fill them by class number, so that no name is part of an expression."""
    categories = []
    for number, map_class in classes.items():
        colour = QColor(*map_class.colour).name()
        # A hairline of the same colour closes the seams that antialiasing leaves.
        fill = QgsFillSymbol.createSimple(
            {"color": colour, "outline_color": colour, "outline_width": "0"}
        )
        categories.append(
            QgsRendererCategory(number, fill, f"{number} · {inert(map_class.character)}")
        )
    layer.setRenderer(QgsCategorizedSymbolRenderer("class", categories))

    labels = _buffered_labels("label", _CONTACT, size=8, buffer=0.5)
    labels.placement = Qgis.LabelPlacement.Horizontal
    labels.fitInPolygonOnly = True  # or a small unit's label would seem to name its neighbour
    labels.autoWrapLength = 12
    labels.multilineAlign = Qgis.LabelMultiLineAlignment.Center
    layer.setLabeling(QgsVectorLayerSimpleLabeling(labels))
    layer.setLabelsEnabled(True)


def style_elevations(field: str, layer: QgsVectorLayer) -> None:
    """Draw the points of holes as small dots, coloured by the elevation in `field`."""
    if not layer.isSpatial():
        return
    renderer = QgsGraduatedSymbolRenderer(field)
    renderer.setSourceSymbol(QgsMarkerSymbol.createSimple({"size": "1.2", "outline_style": "no"}))
    renderer.setSourceColorRamp(QgsGradientColorRamp(QColor(_ANOMALY), QColor("#df9100")))
    renderer.setClassificationMethod(QgsClassificationPrettyBreaks())
    renderer.updateClasses(layer, 6)
    layer.setRenderer(renderer)
    layer.elevationProperties().setClamping(Qgis.AltitudeClamping.Absolute)


def style_flags(classes: Sequence[MapClass], field: str, layer: QgsVectorLayer) -> None:
    """Colour features as a 3D model's classes are. `field` holds each one's number from 1."""
    if not layer.isSpatial():
        return
    shape = layer.geometryType()
    categories = [
        QgsRendererCategory(n, _filled(shape, QColor(*c.colour)), f"{n} · {inert(c.character)}")
        for n, c in enumerate(classes, 1)
    ]
    categories.append(QgsRendererCategory(None, _hollow(shape), "outside the model"))
    layer.setRenderer(QgsCategorizedSymbolRenderer(field, categories))


def style_hole_traces(units: Sequence[str], layer: QgsVectorLayer) -> None:
    """Draw holes on a section, each unit in a colour of its own, and name each at its top."""
    units = sorted(filter(None, set(units)))
    categories = []
    for unit, colour in zip(units, class_colours(len(units)) if units else (), strict=True):
        symbol = QgsLineSymbol.createSimple({"color": _CONTACT, "width": "1.6", "capstyle": "flat"})
        core = QgsSimpleLineSymbolLayer(QColor(*map(int, colour)), 1.1)
        core.setPenCapStyle(Qt.PenCapStyle.FlatCap)
        symbol.appendSymbolLayer(core)
        categories.append(QgsRendererCategory(unit, symbol, inert(unit)))
    plain = QgsLineSymbol.createSimple({"color": _CONTACT, "width": "0.4"})
    categories.append(QgsRendererCategory(None, plain, "Hole"))
    layer.setRenderer(QgsCategorizedSymbolRenderer("unit", categories))
    labels = QgsPalLayerSettings()
    labels.fieldName = "label"
    labels.geometryGeneratorEnabled = True
    labels.geometryGenerator = "start_point($geometry)"
    labels.geometryGeneratorType = Qgis.GeometryType.Point
    labels.placement = Qgis.LabelPlacement.OverPoint
    labels.pointSettings().setQuadrant(Qgis.LabelQuadrantPosition.Above)
    layer.setLabeling(QgsVectorLayerSimpleLabeling(labels))
    layer.setLabelsEnabled(True)


def style_contacts(layer: QgsVectorLayer) -> None:
    """Draw contacts as fine dark lines. A stronger white casing would hide thin dykes."""
    layer.setRenderer(_cased(QgsLineSymbol, _CONTACT, 0.22, casing_alpha=60))


def style_anomalies(layer: QgsVectorLayer) -> None:
    """Outline anomalies, and label each with its rank."""
    layer.setRenderer(_cased(QgsFillSymbol, _ANOMALY, 0.45))
    _label_ranks(layer, Qgis.LabelPlacement.OutsidePolygons)


def style_visits(layer: QgsVectorLayer) -> None:
    """Mark places to visit, and label each with its rank."""
    look = {"color": _ANOMALY, "outline_color": "white", "outline_width": "0.4", "size": "2.8"}
    layer.setRenderer(QgsSingleSymbolRenderer(QgsMarkerSymbol.createSimple(look)))
    _label_ranks(layer, Qgis.LabelPlacement.AroundPoint)


def _label_ranks(layer: QgsVectorLayer, placement: Qgis.LabelPlacement) -> None:
    labels = _buffered_labels("rank", _ANOMALY, size=10, buffer=0.8)
    labels.placement = placement
    labels.dist = 0.8
    labels.placementSettings().setOverlapHandling(Qgis.LabelOverlapHandling.AllowOverlapIfRequired)
    layer.setLabeling(QgsVectorLayerSimpleLabeling(labels))
    layer.setLabelsEnabled(True)


def style_axes(layer: QgsVectorLayer, frame_only: bool = False) -> None:
    """Draw and label a section's axes. With `frame_only`, leave out bends and the ground."""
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


def style_traces(layer: QgsVectorLayer) -> None:
    """Draw seismic lines on the map, and label each with its name."""
    symbol = QgsLineSymbol.createSimple({"color": "#b2182b", "width": "0.6"})
    layer.setRenderer(QgsSingleSymbolRenderer(symbol))
    labels = QgsPalLayerSettings()
    labels.fieldName = "line"
    labels.placement = Qgis.LabelPlacement.Line
    layer.setLabeling(QgsVectorLayerSimpleLabeling(labels))
    layer.setLabelsEnabled(True)


def style_windows(names: Sequence[str], layer: QgsVectorLayer) -> None:
    """Draw a triangle in the class's colour, under a star where a window in view is novel."""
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


def _buffered_labels(field: str, colour: str, size: float, buffer: float) -> QgsPalLayerSettings:
    """Bold text of a size in points, with a white buffer in millimetres."""
    text = QgsTextFormat()
    text.setSize(size)
    text.setForcedBold(True)
    text.setColor(QColor(colour))
    text.buffer().setEnabled(True)
    text.buffer().setSize(buffer)
    labels = QgsPalLayerSettings()
    labels.fieldName = field
    labels.setFormat(text)
    return labels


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


def _cased(
    kind: type[QgsSymbol], colour: str, width: float, casing_alpha: int = 200
) -> QgsSingleSymbolRenderer:
    """A dark line on a white one, which shows over any colours. The width is in millimetres."""
    strokes = [
        QgsSimpleLineSymbolLayer(QColor(255, 255, 255, casing_alpha), width + 0.35),
        QgsSimpleLineSymbolLayer(QColor(colour), width),
    ]
    for level, stroke in enumerate(strokes):
        stroke.setPenJoinStyle(Qt.PenJoinStyle.RoundJoin)
        stroke.setRenderingPass(level)
    renderer = QgsSingleSymbolRenderer(kind(strokes))
    renderer.setUsingSymbolLevels(True)  # or one line's casing would cut the next at a junction
    return renderer
