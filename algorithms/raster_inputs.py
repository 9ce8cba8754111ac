"""Rasters that are not ordinary QGIS layers: files that only core reads, and virtual rasters."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from qgis.core import (
    Qgis,
    QgsProcessingContext,
    QgsProcessingParameterMultipleLayers,
    QgsProcessingParameterRasterLayer,
    QgsProcessingUtils,
    QgsRasterDataProvider,
    QgsRasterFileWriter,
    QgsRasterLayer,
    QgsRasterPipe,
)

from ..core.errors import InputError
from ..core.formats.grids.archive import GridFile

# The provider of the raster calculator's on-the-fly layers
VIRTUAL = "virtualraster"


def is_file(value: Any) -> bool:
    """Return whether a parameter's value names a file on disk, or one in a .zip on disk."""
    try:
        return isinstance(value, str) and Path(GridFile(value).archive or value).is_file()
    except OSError:  # too long for a path
        return False


class RasterParameter(QgsProcessingParameterRasterLayer):
    """A raster layer, or any file: core reads more formats than QGIS, and says why if it cannot."""

    def checkValueIsAcceptable(self, value: Any, context: QgsProcessingContext = None) -> bool:
        return is_file(value) or bool(super().checkValueIsAcceptable(value, context))


class RastersParameter(QgsProcessingParameterMultipleLayers):
    """A list of what `RasterParameter` takes."""

    def checkValueIsAcceptable(self, value: Any, context: QgsProcessingContext = None) -> bool:
        items = value if isinstance(value, list) else [value]
        others = [item for item in items if not is_file(item)]
        if len(others) == len(items):
            return bool(super().checkValueIsAcceptable(value, context))
        return not others or bool(super().checkValueIsAcceptable(others, context))


def save_virtual_raster(layer: QgsRasterLayer) -> str:
    """Calculate a virtual raster into Processing's temporary folder. Return the GeoTIFF's path."""
    path = str(QgsProcessingUtils.generateTempFilename("calculated.tif"))
    provider, pipe = layer.dataProvider(), QgsRasterPipe()
    pipe.set(provider.clone())
    result = QgsRasterFileWriter(path).writeRaster(
        pipe, layer.width(), layer.height(), layer.extent(), layer.crs(), layer.transformContext()
    )
    if result != Qgis.RasterFileWriterResult.Success:
        raise InputError(
            f'The virtual raster "{layer.name()}" cannot be calculated. Check that its layers '
            "exist and that the temporary folder has room, or save it as a GeoTIFF."
        )
    return path


def virtual_raster_sources(source: str) -> list[tuple[str, str]]:
    """Return the provider and source of each layer that a virtual raster is calculated from."""
    parts, _ = QgsRasterDataProvider.decodeVirtualRasterProviderUri(source)
    return [(layer.provider, layer.uri) for layer in parts.rInputLayers]
