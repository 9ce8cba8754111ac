"""QGIS's layers as the plain values that core takes. Called on the main thread only."""

from __future__ import annotations

import json
import math
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from qgis.core import (
    Qgis,
    QgsCoordinateReferenceSystem,
    QgsFeature,
    QgsFeatureRequest,
    QgsGeometry,
    QgsMapLayer,
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingFeatureSource,
    QgsProcessingFeatureSourceDefinition,
    QgsProcessingUtils,
    QgsProviderRegistry,
    QgsRasterLayer,
    QgsRasterRange,
    QgsVectorLayer,
)
from qgis.PyQt.QtGui import QColor

from ..core.errors import InputError
from ..core.formats.driver import Edits, Layer
from ..core.formats.geojson import mask_polygons
from ..core.model.classes import name_from_label
from ..core.names import one_line
from ..core.rasters.alignment import Region
from ..core.redaction import public_layer_name
from .text_encoding import decoded_source
from .tool import Parameters


def plain_layer(layer: QgsMapLayer) -> Layer:
    """The layer with the CRS and nodata values that the user set, which only QGIS knows."""
    if not isinstance(layer, QgsRasterLayer) or layer.providerType() != "gdal":
        name = public_layer_name(layer.name(), layer.source())
        raise InputError(
            f'"{name}" is not a grid on disk. A web map is a picture, not measurements. '
            "From a file of several grids, add the ones you want as layers; save anything else "
            "as a GeoTIFF first."
        )
    provider = layer.dataProvider()
    bands = range(1, layer.bandCount() + 1)
    registry = QgsProviderRegistry.instance()
    parts = registry.decodeUri("gdal", layer.source())
    options = dict(option.split("=", 1) for option in parts.pop("openOptions", None) or ())
    return Layer(
        registry.encodeUri("gdal", parts) if options else layer.source(),
        layer.name(),
        wkt(layer.crs()) if layer.crs() != provider.crs() else "",
        {band: [_bounds(each) for each in provider.userNoDataValues(band)] for band in bands},
        frozenset(
            band
            for band in bands
            if provider.sourceHasNoDataValue(band) and not provider.useSourceNoDataValue(band)
        ),
        options,
        _edits(layer),
    )


def required_raster(
    tool: QgsProcessingAlgorithm, name: str, parameters: Parameters, context: QgsProcessingContext
) -> Layer:
    layer = tool.parameterAsRasterLayer(parameters, name, context)
    if layer is None:
        raise InputError(tool.invalidRasterError(parameters, name))
    return plain_layer(layer)


def optional_source(
    tool: QgsProcessingAlgorithm, name: str, parameters: Parameters, context: QgsProcessingContext
) -> QgsProcessingFeatureSource | None:
    if (layer := source_layer(parameters.get(name), context)) is not None:
        source = decoded_source(layer, Path(layer_file(layer)), name, parameters, context)
        parameters = {**parameters, name: source}
    return tool.parameterAsSource(parameters, name, context)


def required_source(
    tool: QgsProcessingAlgorithm, name: str, parameters: Parameters, context: QgsProcessingContext
) -> QgsProcessingFeatureSource:
    source = optional_source(tool, name, parameters, context)
    if source is None:
        raise InputError(tool.invalidSourceError(parameters, name))
    return source


def palette_rows(layer: QgsRasterLayer) -> list[tuple[Any, str, QColor]]:
    """The value, label and colour of each row of the legend, if the layer is paletted."""
    renderer = layer.renderer()
    if renderer is None or renderer.type() != "paletted":
        return []
    return [(each.value, each.label, each.color) for each in renderer.classes()]


def _edits(layer: QgsRasterLayer) -> Edits:
    """Classes as the user sees them, which may have been renamed or recoloured since."""
    renderer = layer.renderer()
    rows = palette_rows(layer)
    if renderer is not None and renderer.type() == "singlebandpseudocolor":
        # A 3D model, whose rows start with their numbers
        items = renderer.legendSymbologyItems()
        rows = [
            (n, label, colour)
            for n, (label, colour) in enumerate(items, 1)
            if label.startswith(f"{n} · ")
        ]
    return {
        int(value): (one_line(name_from_label(label)), colour.getRgb()[:3])
        for value, label, colour in rows
        if isinstance(value, int | float) and float(value).is_integer()
    }


def plain_region(
    tool: QgsProcessingAlgorithm, parameters: Parameters, context: QgsProcessingContext
) -> Region:
    """From the parameters REFERENCE, EXTENT and MASK. A mask's selection is honoured."""
    reference = tool.parameterAsRasterLayer(parameters, "REFERENCE", context)
    mask = tool.parameterAsSource(parameters, "MASK", context)
    return Region(
        None if reference is None else plain_layer(reference),
        *plain_extent(tool, parameters, context),
        [] if mask is None else mask_polygons(plain_shapes(mask)),
        "" if mask is None else wkt(mask.sourceCrs()),
    )


def all_features(
    source: QgsProcessingFeatureSource, request: QgsFeatureRequest | None = None
) -> Iterator[QgsFeature]:
    """With those of invalid geometry, at which Processing would stop."""
    unchecked = Qgis.ProcessingFeatureSourceFlag.SkipGeometryValidityChecks
    yield from source.getFeatures(QgsFeatureRequest() if request is None else request, unchecked)


def geometries(source: QgsProcessingFeatureSource) -> Iterator[QgsGeometry]:
    """Those that are not empty, with any curves made of straight segments."""
    for feature in all_features(source, QgsFeatureRequest().setNoAttributes()):
        geometry = feature.geometry()
        if not geometry.isEmpty():
            geometry.convertToStraightSegment()
            yield geometry


def plain_shapes(source: QgsProcessingFeatureSource) -> list[Any]:
    """As GeoJSON geometries, in the source's own CRS."""
    return [json.loads(geometry.asJson()) for geometry in geometries(source)]


def layer_file(layer: QgsMapLayer | None) -> str:
    """Empty for a layer that has no file."""
    if layer is None:
        return ""
    parts = QgsProviderRegistry.instance().decodeUri(layer.providerType(), layer.source())
    return parts.get("path") or ""


def source_layer(given: object, context: QgsProcessingContext) -> QgsVectorLayer | None:
    """The layer behind the value of a feature source parameter."""
    if isinstance(given, QgsProcessingFeatureSourceDefinition):
        given = given.source
    if hasattr(given, "valueAsString"):
        given = given.valueAsString(context.expressionContext())[0]
    if isinstance(given, str):
        given = QgsProcessingUtils.mapLayerFromString(given, context)
    return given if isinstance(given, QgsVectorLayer) else None


def wkt(crs: QgsCoordinateReferenceSystem) -> str:
    return crs.toWkt(Qgis.CrsWktVariant.PreferredGdal) if crs.isValid() else ""


def plain_extent(
    tool: QgsProcessingAlgorithm, parameters: Parameters, context: QgsProcessingContext
) -> tuple[tuple[float, float, float, float] | None, str]:
    """EXTENT and its CRS. Four bare numbers are in the result's; QGIS would say the project's."""
    box, given = tool.parameterAsExtent(parameters, "EXTENT", context), parameters.get("EXTENT")
    if box.isNull():
        return None, ""
    bare = isinstance(given, str) and given.count(",") == 3 and "[" not in given
    crs = "" if bare else wkt(tool.parameterAsExtentCrs(parameters, "EXTENT", context))
    west, east = box.xMinimum(), box.xMaximum()
    with suppress(ValueError):  # not given as numbers
        # QGIS sorts the sides, which would turn 170 to −170 into the rest of the world.
        west, east = map(float, str(given).split(",")[:2])
    return (west, box.yMinimum(), east, box.yMaximum()), crs


def _bounds(span: QgsRasterRange) -> tuple[float, float]:
    """QGIS marks an open end with NaN."""
    low, high = span.min(), span.max()
    return -math.inf if math.isnan(low) else low, math.inf if math.isnan(high) else high
