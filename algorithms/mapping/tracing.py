"""From cells to geometry, by GDAL's sieve and polygonizer and GEOS's line merger."""

from __future__ import annotations

import struct
from collections.abc import Callable
from typing import Any

import numpy as np
from qgis.core import QgsGeometry

from ...core.arrays import Integers
from ...core.errors import OutputError
from ...core.feedback import Feedback
from ...core.grid import Grid
from ...core.rasters.patches import Patches, find_patches

_WKB_SEGMENT = np.dtype([("order", "u1"), ("kind", "<u4"), ("points", "<u4"), ("ends", "<f8", 4)])


def sieve(classes: Integers, min_cells: int, feedback: Feedback) -> tuple[Integers, Patches]:
    """Patches of fewer cells join their largest neighbour. No data neither grows nor shrinks.
    The classes come with their patches, whose areas are in cells."""
    from osgeo import gdal, gdal_array

    # GDAL leaves a patch that leads to no large one. So the smallest go first, which makes large
    # ones out of speckle, and the last size is repeated until none is small or nothing changes.
    size, done, whole = 1, 0.0, classes.all()
    while min_cells > 1:
        size = min(5 * size, min_cells)
        sieved = classes.copy()
        source, target = gdal_array.OpenArray(classes), gdal_array.OpenArray(sieved)
        band = source.GetRasterBand(1)
        stage = feedback.stage(done, done := done + (1 - done) / 3)
        _run(
            gdal.SieveFilter, stage, band, None if whole else band, target.GetRasterBand(1), size, 4
        )
        target.FlushCache()
        if size == min_cells:
            patches = find_patches(sieved)
            if np.array_equal(sieved, classes) or (patches.areas() >= min_cells).all():
                return sieved, patches
            del patches
        classes = sieved
    return classes, find_patches(classes)


def outlines(numbers: Integers, grid: Grid, feedback: Feedback) -> list[QgsGeometry]:
    """A valid multipolygon for each number from 1, along the edges of its cells."""
    from osgeo import gdal, gdal_array, ogr

    raster = gdal_array.OpenArray(numbers)
    raster.SetGeoTransform(grid.transform)
    band = raster.GetRasterBand(1)
    store = (ogr.GetDriverByName("MEM") or ogr.GetDriverByName("Memory")).CreateDataSource("")
    layer = store.CreateLayer("outlines")
    layer.CreateField(ogr.FieldDefn("number", ogr.OFTInteger))
    # Cells are joined by their sides only: a ring through a shared corner would be invalid.
    _run(gdal.Polygonize, feedback.stage(0, 0.6), band, None if numbers.all() else band, layer, 0)

    parts: list[list[QgsGeometry]] = [[] for _ in range(int(numbers.max()))]
    total = layer.GetFeatureCount()
    for index, feature in enumerate(layer):
        if not index % 256:
            feedback.advance(0.6 + 0.4 * index / total)
        wkb = feature.GetGeometryRef().ExportToWkb(ogr.wkbNDR)
        part = _from_wkb(wkb)
        valid = _simple_rings(wkb) or part.isGeosValid()
        parts[feature.GetFieldAsInteger(0) - 1].append(part if valid else part.makeValid())
    return [QgsGeometry.collectGeometry(own) for own in parts]


def joined_lines(segments: Integers, grid: Grid) -> list[QgsGeometry]:
    """The longest lines that (segments, 2 ends, 2) of column and row make."""
    records = np.empty(len(segments), _WKB_SEGMENT)
    records["order"], records["kind"], records["points"] = 1, 2, 2
    records["ends"] = grid.locate(segments.reshape(-1, 2).T.astype(float)).T.reshape(-1, 4)
    lines = _from_wkb(struct.pack("<BII", 1, 5, len(records)) + records.tobytes())
    return lines.mergeLines().asGeometryCollection()


def _simple_rings(wkb: bytes) -> bool:
    """Whether no ring of a polygon passes a corner twice. That is the only way in which the
    outline of cells joined by their sides can be invalid, and far quicker to test than GEOS is."""
    offset = 9
    while offset < len(wkb):
        (count,) = struct.unpack_from("<I", wkb, offset)
        if count > 8:  # it takes two loops of four corners
            corners = np.sort(np.frombuffer(wkb, "<c16", count - 1, offset + 4))
            if (corners[1:] == corners[:-1]).any():
                return False
        offset += 4 + 16 * count
    return True


def _from_wkb(wkb: bytes) -> QgsGeometry:
    geometry = QgsGeometry()
    geometry.fromWkb(bytes(wkb))
    return geometry


def _run(function: Callable[..., int], feedback: Feedback, *arguments: Any) -> None:
    """Call GDAL with progress and cancelling, in either of its exception modes."""
    from osgeo import gdal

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
