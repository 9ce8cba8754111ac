"""How each kind of vector result is drawn. Core writes the styles that are needed without QGIS."""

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
from qgis.PyQt.QtXml import QDomDocument

from ..core.formats.table import spreadsheet_safe
from ..core.model.classes import Legend, MapClass, class_colours, inert
from ..core.style.vector_qml import (
    ANOMALY_COLOUR,
    CONTACT_COLOUR,
    anomalies_qml,
    contacts_qml,
    units_qml,
    visits_qml,
)

_GREY = "#808080"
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
    """Fill polygons by class, and label them."""
    _apply_qml(units_qml(classes), layer)


def style_elevations(field: str, layer: QgsVectorLayer) -> None:
    """Draw the points of holes as small dots, coloured by the elevation in `field`."""
    if not layer.isSpatial():
        return
    renderer = QgsGraduatedSymbolRenderer(field)
    renderer.setSourceSymbol(QgsMarkerSymbol.createSimple({"size": "1.2", "outline_style": "no"}))
    renderer.setSourceColorRamp(QgsGradientColorRamp(QColor(ANOMALY_COLOUR), QColor("#df9100")))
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


def style_hole_traces(colours: Mapping[str, Sequence[int]], layer: QgsVectorLayer) -> None:
    """Draw holes on a section, in the `colours` of their units, and name each at its top."""
    categories = []
    for unit, colour in colours.items():
        symbol = QgsLineSymbol.createSimple(
            {"color": CONTACT_COLOUR, "width": "1.6", "capstyle": "flat"}
        )
        core = QgsSimpleLineSymbolLayer(QColor(*colour), 1.1)
        core.setPenCapStyle(Qt.PenCapStyle.FlatCap)
        symbol.appendSymbolLayer(core)
        categories.append(QgsRendererCategory(unit, symbol, inert(unit)))
    plain = QgsLineSymbol.createSimple({"color": CONTACT_COLOUR, "width": "0.4"})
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
    """Draw contacts as fine dark lines."""
    _apply_qml(contacts_qml(), layer)


def style_anomalies(layer: QgsVectorLayer) -> None:
    """Outline anomalies, and label each with its rank."""
    _apply_qml(anomalies_qml(), layer)


def style_visits(layer: QgsVectorLayer) -> None:
    """Mark places to visit, and label each with its rank."""
    _apply_qml(visits_qml(), layer)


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


def _apply_qml(qml: bytes, layer: QgsVectorLayer) -> None:
    document = QDomDocument()
    document.setContent(qml)
    parts = QgsVectorLayer.StyleCategory
    layer.importNamedStyle(document, parts.Symbology | parts.Labeling)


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
