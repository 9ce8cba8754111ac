"""A run's parameters and QGIS's layers as the plain values that core takes."""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from qgis.core import (
    NULL,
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
    QgsProject,
    QgsProviderRegistry,
    QgsRasterLayer,
    QgsRasterRange,
    QgsVectorLayer,
    QgsVirtualLayerDefinition,
)
from qgis.PyQt.QtCore import QUrl
from qgis.PyQt.QtGui import QColor

from ..core.errors import InputError
from ..core.formats.driver import Edits, Layer
from ..core.formats.geojson import mask_polygons
from ..core.interpret.compare import (
    Heights,
    KnownPoints,
    KnownPolygons,
    read_height,
    refuse_heights,
    vertical_field,
)
from ..core.model.classes import name_from_label
from ..core.names import one_line
from ..core.redaction import public_layer_name
from ..core.settings import SettingsT
from ..core.style.legend_rows import is_numbered
from ..core.wording import quoted
from .raster_inputs import VIRTUAL, is_file, save_virtual_raster, virtual_raster_sources
from .text_encoding import decoded_source

Parameters = dict[str, Any]


@dataclass(frozen=True)
class Arguments:
    """The values given to one run, by parameter name. Read layers on the main thread only."""

    algorithm: QgsProcessingAlgorithm
    parameters: Parameters
    context: QgsProcessingContext

    def value(self, convert: Callable[..., Any], name: str) -> Any:
        """Return a parameter as converted by one of the algorithm's `parameterAs` methods."""
        return convert(self.parameters, name, self.context)

    def settings(self, group: type[SettingsT]) -> SettingsT:
        """Return a group of settings. Those that the dialog leaves out keep their defaults."""
        algorithm, values = self.algorithm, {}
        converters = {
            bool: algorithm.parameterAsBoolean,
            int: algorithm.parameterAsInt,
            float: algorithm.parameterAsDouble,
            str: algorithm.parameterAsString,
        }
        for setting in group.offered(algorithm.tool.axes):
            name = setting.name.upper()
            if algorithm.parameterDefinition(name) is None:
                continue
            if setting.choices:
                index = self.value(algorithm.parameterAsEnum, name)
                values[setting.name] = list(setting.choices)[index]
            else:
                values[setting.name] = self.value(converters[type(setting.default)], name)
        return group(**values)

    def flag(self, name: str) -> bool:
        """Return whether a box is ticked."""
        return bool(self.value(self.algorithm.parameterAsBoolean, name))

    def integer(self, name: str) -> int:
        """Return a whole number."""
        return int(self.value(self.algorithm.parameterAsInt, name))

    def optional_number(self, name: str) -> float | None:
        """Return a number, or None if it was left blank, which QGIS would read as 0."""
        given = self.parameters.get(name)
        # QGIS's null is neither None nor 0, but is false.
        return self.value(self.algorithm.parameterAsDouble, name) if given or given == 0 else None

    def text(self, name: str) -> str:
        """Return a text, or the name of a field."""
        return str(self.value(self.algorithm.parameterAsString, name))

    def fields(self, name: str) -> list[str]:
        """Return the names of the chosen fields."""
        return list(self.value(self.algorithm.parameterAsStrings, name))

    def path(self, name: str) -> Path:
        """Return the path of a required file."""
        return Path(self.value(self.algorithm.parameterAsFile, name))

    def optional_path(self, name: str) -> Path | None:
        """Return the path of a file or folder, or None if it was left blank."""
        path = self.value(self.algorithm.parameterAsFile, name)
        return Path(path) if path else None

    def files(self, name: str) -> list[str]:
        """Return a list of files. QGIS gives an empty one as [""]."""
        return [file for file in self.value(self.algorithm.parameterAsFileList, name) if file]

    def files_or_layers(self, name: str) -> Iterator[str | QgsMapLayer]:
        """Yield the items of a list of files, for which a script may give layers or their ids."""
        given, project = self.parameters.get(name), self.context.project()
        for item in given if isinstance(given, list | tuple) else [given] if given else []:
            if isinstance(item, QgsMapLayer):
                yield item
                continue
            for file in replace(self, parameters={name: item}).files(name):
                layer = project.mapLayer(file) if project else None
                yield file if layer is None else layer

    def crs(self, name: str) -> str:
        """Return a CRS as WKT, or an empty text if there is none."""
        return wkt(self.value(self.algorithm.parameterAsCrs, name))

    def extent(self, name: str) -> tuple[tuple[float, float, float, float] | None, str]:
        """Return west, south, east and north, and their CRS.

        Four bare numbers get no CRS, which means the result's. QGIS would say the project's.
        """
        box, given = self.value(self.algorithm.parameterAsExtent, name), self.parameters.get(name)
        if box.isNull():
            return None, ""
        bare = isinstance(given, str) and given.count(",") == 3 and "[" not in given
        crs = "" if bare else wkt(self.value(self.algorithm.parameterAsExtentCrs, name))
        west, east = box.xMinimum(), box.xMaximum()
        with suppress(ValueError):  # not given as numbers
            # QGIS sorts the sides, which would turn 170 to −170 into the rest of the world.
            west, east = map(float, str(given).split(",")[:2])
        return (west, box.yMinimum(), east, box.yMaximum()), crs

    def raster_layer(self, name: str) -> QgsRasterLayer | None:
        """Return QGIS's layer for a raster parameter, if there is one."""
        return self.value(self.algorithm.parameterAsRasterLayer, name)

    def raster(self, name: str) -> Layer:
        """Return a required raster."""
        layer = self.raster_layer(name)
        if layer is None and is_file(self.parameters.get(name)):
            return Layer(self.parameters[name])
        if layer is None:
            raise InputError(self.algorithm.invalidRasterError(self.parameters, name))
        # A layer that was loaded for this run alone has a default legend, and not the user's.
        if layer.project() is None and isinstance(self.parameters.get(name), str):
            return replace(plain_layer(layer), edits={})
        return plain_layer(layer)

    def optional_raster(self, name: str) -> Layer | None:
        """Return a raster, or None if it was left blank."""
        return self.raster(name) if self.parameters.get(name) else None

    def rasters(self, name: str) -> list[Layer]:
        """Return a list of rasters. A file that QGIS does not open as one is left to core."""
        given, rasters = self.parameters.get(name), []
        for item in given if isinstance(given, list) else [given] if given else []:
            layers = self.algorithm.parameterAsLayerList({name: item}, name, self.context)
            if is_file(item) and not any(isinstance(layer, QgsRasterLayer) for layer in layers):
                rasters.append(Layer(str(item)))
            else:
                rasters += map(plain_layer, layers)
        return rasters

    def vector_layer(self, name: str) -> QgsVectorLayer | None:
        """Return the layer behind a feature source, if there is one."""
        given = self._layer_or_text(name)
        if isinstance(given, str):
            given = QgsProcessingUtils.mapLayerFromString(given, self.context)
        return given if isinstance(given, QgsVectorLayer) else None

    def _layer_or_text(self, name: str) -> Any:
        """The value as given, without the definition or expression that may wrap it."""
        given = self.parameters.get(name)
        if isinstance(given, QgsProcessingFeatureSourceDefinition):
            given = given.source
        if given is not None and hasattr(given, "valueAsString"):
            given = given.valueAsString(self.context.expressionContext())[0]
        return given

    def unchecked_source(self, name: str) -> QgsProcessingFeatureSource | None:
        """Return a feature source as QGIS reads it, which may be in the wrong encoding."""
        return self.value(self.algorithm.parameterAsSource, name)

    def optional_source(self, name: str) -> QgsProcessingFeatureSource | None:
        """Return a feature source, or None if it was left blank."""
        layer = self.vector_layer(name)
        if layer is None:
            return self.unchecked_source(name)
        source = decoded_source(layer, Path(layer_file(layer)), name, self.parameters, self.context)
        return replace(self, parameters={name: source}).unchecked_source(name)

    def source(self, name: str) -> QgsProcessingFeatureSource:
        """Return a required feature source."""
        source = self.optional_source(name)
        if source is None:
            raise InputError(self.algorithm.invalidSourceError(self.parameters, name))
        return source

    def shapes(self, name: str) -> tuple[list[Any], str]:
        """Return a source's GeoJSON geometries and their CRS. Both are empty if it is blank."""
        source = self.unchecked_source(name)
        if source is None:
            return [], ""
        return [json.loads(shape.asJson()) for shape in geometries(source)], wkt(source.sourceCrs())

    def destination(self, name: str) -> str:
        """Return where an output would go, or an empty text if it is not asked for.

        This does not list it for loading. A temporary output gets a new path at each call.
        """
        definition = self.algorithm.parameterDefinition(name)
        if definition is None:
            return ""
        if definition.type() == "fileDestination":
            return str(self.scratch().value(self.algorithm.parameterAsFileOutput, name))
        return str(self.scratch().value(self.algorithm.parameterAsOutputLayer, name))

    def scratch(self) -> Arguments:
        """Return the same values in a context of their own, whose layers are never loaded."""
        context = QgsProcessingContext()
        context.copyThreadSafeSettings(self.context)
        return replace(self, context=context)

    def input_files(self) -> dict[str, str]:
        """Return the file of every input, and of every layer that one reads, by its source."""
        items: list[QgsMapLayer | str | None] = []
        for definition in self.algorithm.parameterDefinitions():
            kind, name = definition.type(), definition.name()
            if kind == "multilayer" and definition.layerType() == Qgis.ProcessingSourceType.File:
                items += self.files_or_layers(name)
            elif kind == "multilayer":
                items += self.value(self.algorithm.parameterAsLayerList, name)
            elif kind == "raster":
                items.append(self.raster_layer(name))
            elif kind in ("source", "vector"):
                items.append(self.vector_layer(name))
            elif kind == "file":
                items.append(self.value(self.algorithm.parameterAsFile, name))
            elif kind in ("extent", "crs"):  # either may be taken from a layer
                items.append(given := self._layer_or_text(name))
                if isinstance(given, str):
                    items.append(QgsProcessingUtils.mapLayerFromString(given, self.context, False))
        files = {item: item for item in items if isinstance(item, str)}
        layers = [item for item in items if isinstance(item, QgsMapLayer)]
        for layer in _with_dependencies(layers):
            files |= _files_by_source(layer.providerType(), layer.source())
        return files


def _with_dependencies(layers: list[QgsMapLayer]) -> list[QgsMapLayer]:
    """Return the layers, and all that they join, query or depend on, however indirectly."""
    reached: dict[str, QgsMapLayer] = {}
    waiting = list(layers)
    while waiting:
        layer = waiting.pop()
        if layer is None or layer.id() in reached:
            continue
        reached[layer.id()] = layer
        project = layer.project() or QgsProject.instance()
        waiting += [project.mapLayer(other.layerId()) for other in layer.dependencies()]
        if isinstance(layer, QgsVectorLayer):
            waiting += [join.joinLayer() for join in layer.vectorJoins()]
    return list(reached.values())


def _files_by_source(provider: str, source: str) -> dict[str, str]:
    """Return a source's file or, for a virtual layer, those of the sources that it embeds."""
    files: dict[str, str] = {}
    if provider == VIRTUAL:
        for calculated_from in virtual_raster_sources(source):
            files |= _files_by_source(*calculated_from)
        return files
    if provider != "virtual":
        return {source: _source_file(provider, source)}
    definition = QgsVirtualLayerDefinition.fromUrl(QUrl.fromEncoded(source.encode()))
    for embedded in definition.sourceLayers():
        files |= _files_by_source(embedded.provider(), embedded.source())
    return files | {source: definition.filePath()}


def _source_file(provider: str, source: str) -> str:
    return QgsProviderRegistry.instance().decodeUri(provider, source).get("path") or ""


def plain_layer(layer: QgsMapLayer) -> Layer:
    """Return the layer for core, with the CRS and nodata values that the user set in QGIS."""
    if not isinstance(layer, QgsRasterLayer) or layer.providerType() not in ("gdal", VIRTUAL):
        name = public_layer_name(layer.name(), layer.source())
        raise InputError(
            f'"{name}" is not a grid on disk. A web map is a picture, not measurements. '
            "From a file of several grids, add the ones you want as layers; save anything else "
            "as a GeoTIFF first."
        )
    provider = layer.dataProvider()
    bands = range(1, layer.bandCount() + 1)
    registry = QgsProviderRegistry.instance()
    source = save_virtual_raster(layer) if layer.providerType() == VIRTUAL else layer.source()
    parts = registry.decodeUri("gdal", source)
    options = dict(option.split("=", 1) for option in parts.pop("openOptions", None) or ())
    return Layer(
        registry.encodeUri("gdal", parts) if options else source,
        layer.name(),
        wkt(layer.crs()) if layer.crs() != provider.crs() else "",
        {band: [_bounds(span) for span in provider.userNoDataValues(band)] for band in bands},
        frozenset(
            band
            for band in bands
            if provider.sourceHasNoDataValue(band) and not provider.useSourceNoDataValue(band)
        ),
        options,
        legend_edits(layer),
    )


def read_files(arguments: Arguments, name: str) -> list[Layer]:
    """Return a list of files as layers. A script may give loaded layers in their place."""
    return [
        Layer(item) if isinstance(item, str) else plain_layer(item)
        for item in arguments.files_or_layers(name)
    ]


def palette_rows(layer: QgsRasterLayer) -> list[tuple[Any, str, QColor]]:
    """Return the value, label and colour of each row of a paletted layer's legend."""
    renderer = layer.renderer()
    if renderer is None or renderer.type() != "paletted":
        return []
    return [(row.value, row.label, row.color) for row in renderer.classes()]


def layer_file(layer: QgsMapLayer | None) -> str:
    """Return the layer's file, or an empty text if it has none."""
    return "" if layer is None else _source_file(layer.providerType(), layer.source())


def wkt(crs: QgsCoordinateReferenceSystem) -> str:
    """Return a CRS as WKT for GDAL, or an empty text if it is not valid."""
    return crs.toWkt(Qgis.CrsWktVariant.PreferredGdal) if crs.isValid() else ""


def all_features(
    source: QgsProcessingFeatureSource, request: QgsFeatureRequest | None = None
) -> Iterator[QgsFeature]:
    """Yield the features, even those of invalid geometry, at which Processing would stop."""
    unchecked = Qgis.ProcessingFeatureSourceFlag.SkipGeometryValidityChecks
    yield from source.getFeatures(QgsFeatureRequest() if request is None else request, unchecked)


def geometries(source: QgsProcessingFeatureSource) -> Iterator[QgsGeometry]:
    """Yield the geometries that are not empty, with curves made of straight segments."""
    for feature in all_features(source, QgsFeatureRequest().setNoAttributes()):
        geometry = feature.geometry()
        if not geometry.isEmpty():
            geometry.convertToStraightSegment()
            yield geometry


def known_shapes(
    source: QgsProcessingFeatureSource, field: str, elevation_field: str, depth_field: str
) -> KnownPoints | KnownPolygons:
    """Return the points or polygons of known units, whose names are in `field`."""
    index = source.fields().lookupField(field)
    if index < 0:
        raise InputError(
            "Choose the field that names the units (CLASS_FIELD): "
            f"one of {quoted(source.fields().names())}."
        )
    vertical = vertical_field(elevation_field, depth_field)
    if vertical and source.fields().lookupField(vertical) < 0:
        raise InputError(
            f'The layer of known units has no field "{vertical}". '
            f"It has {quoted(source.fields().names())}."
        )
    points, polygons, point_labels, polygon_labels = [], [], [], []
    for feature in all_features(source):
        geometry, label = feature.geometry(), plain_value(feature[index])
        if geometry.isEmpty():
            continue
        if geometry.type() == Qgis.GeometryType.Point:
            for vertex in geometry.vertices():
                up = (
                    read_height(plain_value(feature[vertical]), vertical)
                    if vertical
                    else vertex.z()
                )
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
    if polygons:
        refuse_heights(vertical)
    return KnownPolygons(polygons, polygon_labels, wkt(source.sourceCrs()))


def plain_value(value: object) -> object:
    """Return an attribute as a text, a number, or None for NULL."""
    if value is None or value == NULL:
        return None
    return value if isinstance(value, str | int | float) else str(value)


def legend_edits(layer: QgsRasterLayer) -> Edits:
    """Return the classes as the user sees them, which may have been renamed or recoloured since."""
    renderer = layer.renderer()
    rows = palette_rows(layer)
    if renderer is not None and renderer.type() == "singlebandpseudocolor":
        # A 3D model, whose rows start with their numbers
        items = renderer.legendSymbologyItems()
        ours = is_numbered([label for label, _ in items])
        rows = [(n, label, colour) for n, (label, colour) in enumerate(items, 1) if ours]
    return {
        int(value): (one_line(name_from_label(label)), colour.getRgb()[:3])
        for value, label, colour in rows
        if isinstance(value, int | float) and float(value).is_integer()
    }


def _bounds(span: QgsRasterRange) -> tuple[float, float]:
    """QGIS marks an open end with NaN."""
    low, high = span.min(), span.max()
    return -math.inf if math.isnan(low) else low, math.inf if math.isnan(high) else high
