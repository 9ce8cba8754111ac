"""Core's `Tracer` on QGIS's own GDAL and GEOS."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from osgeo import gdal, gdal_array, ogr
from qgis.core import QgsGeometry

from ...core.arrays import Integers
from ...core.errors import OutputError
from ...core.feedback import Feedback
from ...core.grid import Grid
from ..sinks import from_wkb


def sieve(classes: Integers, size: int, feedback: Feedback) -> Integers:
    """Return a map whose patches of fewer cells have joined a neighbour. 0 is no data."""
    sieved = classes.copy()
    source, target = gdal_array.OpenArray(classes), gdal_array.OpenArray(sieved)
    band = source.GetRasterBand(1)
    mask = None if classes.all() else band
    _run(gdal.SieveFilter, feedback, band, mask, target.GetRasterBand(1), size, 4)
    target.FlushCache()
    return sieved


def polygonize(numbers: Integers, grid: Grid, feedback: Feedback) -> Iterator[tuple[int, bytes]]:
    """Yield the number and polygon of each patch of cells joined by their sides, but 0's."""
    raster = gdal_array.OpenArray(numbers)
    raster.SetGeoTransform(grid.transform)
    band = raster.GetRasterBand(1)
    store = (ogr.GetDriverByName("MEM") or ogr.GetDriverByName("Memory")).CreateDataSource("")
    layer = store.CreateLayer("outlines")
    layer.CreateField(ogr.FieldDefn("number", ogr.OFTInteger))
    _run(gdal.Polygonize, feedback.stage(0, 0.6), band, None if numbers.all() else band, layer, 0)
    total = layer.GetFeatureCount()
    for index, feature in enumerate(layer):
        if not index % 256:
            feedback.advance(0.6 + 0.4 * index / total)
        yield feature.GetFieldAsInteger(0), bytes(feature.GetGeometryRef().ExportToWkb(ogr.wkbNDR))


def valid_parts(polygon: bytes) -> list[bytes]:
    """Return valid polygons that cover the same ground."""
    return _parts(from_wkb(polygon).makeValid())


def merge_lines(lines: bytes) -> list[bytes]:
    """Join the parts of a multiline into the longest lines."""
    return _parts(from_wkb(lines).mergeLines())


def simplify(line: bytes, tolerance: float) -> bytes:
    """Simplify a line by Douglas and Peucker's method, and keep a ring from collapsing."""
    return bytes(from_wkb(line).simplify(tolerance).asWkb())


def _parts(shape: QgsGeometry) -> list[bytes]:
    return [bytes(part.asWkb()) for part in shape.asGeometryCollection()]


def _run(function: Callable[..., int], feedback: Feedback, *arguments: Any) -> None:
    """Call GDAL with progress and cancelling, in either of its exception modes."""

    told = 0.0

    def carry_on(fraction: float, *_: Any) -> int:
        nonlocal told
        if fraction >= told + 0.01:  # GDAL calls for every row
            feedback.progress(told := fraction)
        return int(not feedback.cancelled())

    gdal.PushErrorHandler("CPLQuietErrorHandler")
    try:
        failure = function(*arguments, callback=carry_on) and gdal.GetLastErrorMsg()
    except RuntimeError as error:
        failure = str(error)
    finally:
        gdal.PopErrorHandler()
    feedback.check()
    if failure:
        raise OutputError(f"GDAL could not trace the raster: {failure}")
