"""What is known, copied from QGIS's layers into plain values. Called on the main thread only."""

from __future__ import annotations

import json
import re
from pathlib import Path

import numpy as np
from qgis.core import (
    NULL,
    Qgis,
    QgsFeature,
    QgsProcessingFeatureSource,
    QgsProcessingFeatureSourceDefinition,
    QgsRasterLayer,
    QgsVectorLayer,
)

from ...core.errors import InputError
from ...core.formats.geojson import mask_polygons
from ...core.interpret.compare import Heights, KnownPoints, KnownPolygons, KnownRaster
from ...core.interpret.rock_table import TextRows
from ...core.wording import quoted
from ..inputs import all_features, layer_file, palette_rows, plain_layer, wkt


def known_shapes(
    source: QgsProcessingFeatureSource, field: str, elevation_field: str, depth_field: str
) -> KnownPoints | KnownPolygons:
    index = source.fields().lookupField(field)
    if index < 0:
        raise InputError(
            "Choose the field that names the units (CLASS_FIELD): "
            f"one of {quoted(source.fields().names())}."
        )
    vertical = elevation_field or depth_field
    if vertical and source.fields().lookupField(vertical) < 0:
        raise InputError(
            f'The layer of known units has no field "{vertical}". '
            f"It has {quoted(source.fields().names())}."
        )
    points, polygons, point_labels, polygon_labels = [], [], [], []
    for feature in all_features(source):
        geometry, label = feature.geometry(), _plain(feature[index])
        if geometry.isEmpty():
            continue
        if geometry.type() == Qgis.GeometryType.Point:
            for vertex in geometry.vertices():
                up = _height(feature, vertical) if vertical else vertex.z()
                points.append((vertex.x(), vertex.y(), up))
                point_labels.append(label)
        elif geometry.type() == Qgis.GeometryType.Polygon:
            geometry.convertToStraightSegment()
            for rings in mask_polygons(json.loads(geometry.asJson())):
                polygons.append(rings)
                polygon_labels.append(label)
    if points and polygons:
        raise InputError("The layer of known units mixes points and polygons. Give one kind.")
    if points:
        places = np.array(points).T
        heights = Heights(
            places[2], "elevation" if elevation_field else "depth" if vertical else "Z"
        )
        return KnownPoints(places[:2], point_labels, wkt(source.sourceCrs()), heights)
    if polygons and vertical:
        raise InputError(
            "The layer of known units has polygons, and only points can take an elevation or a "
            "depth. Leave that field blank."
        )
    return KnownPolygons(polygons, polygon_labels, wkt(source.sourceCrs()))


def known_raster(layer: QgsRasterLayer) -> KnownRaster:
    """Its units are named as in its legend."""
    # Labels are taken whole, since `Layer.edits` drops one that is only a number, such as a code.
    labels = {value: label for value, label, _ in palette_rows(layer)}
    return KnownRaster(plain_layer(layer), labels)


def table_rows(source: QgsProcessingFeatureSource) -> TextRows:
    """With the field names first, unless OGR made them up for a sheet that is all text."""
    names = source.fields().names()
    rows = [[_plain(value) for value in feature.attributes()] for feature in all_features(source)]
    made_up = [bool(re.fullmatch(r"field_?\d+", name, re.IGNORECASE)) for name in names]
    if all(made_up):
        return rows
    return [["" if blank else name for name, blank in zip(names, made_up, strict=True)], *rows]


def whole_text_file(layer: QgsVectorLayer | None, given: object) -> Path | None:
    """The delimited file behind a layer, if all of it is meant and it has no pending edits.

    QGIS guesses its separator, types and headings, and a wrong guess cannot be seen afterwards.
    """
    partial = isinstance(given, QgsProcessingFeatureSourceDefinition) and (
        given.selectedFeaturesOnly or given.filterExpression or given.featureLimit >= 0
    )
    if layer is None or partial or layer.subsetString() or layer.isModified():
        return None
    path = Path(layer_file(layer))
    return path if path.suffix.lower() in (".csv", ".tsv", ".txt") and path.is_file() else None


def _height(feature: QgsFeature, field: str) -> float:
    """NaN for a blank. The fields of a CSV file are often text."""
    value = _plain(feature[field])
    try:
        return float(("" if value is None else str(value)).strip().replace("−", "-") or "nan")
    except ValueError:
        raise InputError(
            f'The field "{field}" holds "{value}", which is not a plain number such as -1250.5. '
            "Correct it, or choose another field."
        ) from None


def _plain(value: object) -> object:
    if value is None or value == NULL:
        return None
    return value if isinstance(value, str | int | float) else str(value)
