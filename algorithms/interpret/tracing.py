"""From cells to geometry, by GDAL's sieve and polygonizer and GEOS's line merger.

Rasters are read whole, since a polygon can reach across all of one.
"""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
from osgeo import gdal
from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransformContext,
    QgsDistanceArea,
    QgsGeometry,
)

from ...core.arrays import Floats, Integers
from ...core.errors import InputError, OutputError
from ...core.feedback import Feedback
from ...core.formats.driver import Driver, Layer
from ...core.formats.geotiff import OPACITY
from ...core.grid import NO_TRANSFORM, TILE, Grid
from ...core.interpret.class_raster import ClassRaster, require_flat
from ...core.rasters.coordinates import Coordinates
from ...core.rasters.layer import OpenLayer
from ...core.rasters.patches import Patches, find_patches

MAX_TRACED_CELLS = 100_000_000
_WKB_SEGMENT = np.dtype([("order", "u1"), ("kind", "<u4"), ("points", "<u4"), ("ends", "<f8", 4)])


class Ground:
    """Measures a grid in km and km², or in map units without a CRS. The field names say which."""

    def __init__(self, grid: Grid, driver: Driver) -> None:
        if grid.transform == NO_TRANSFORM:  # QGIS hangs such a raster below the origin
            grid = replace(grid, transform=(0.0, 1.0, 0.0, 0.0, 0.0, -1.0))
        self.grid = grid
        self.crs = QgsCoordinateReferenceSystem.fromWkt(grid.crs)
        self.area_field = "area_km2" if grid.crs else "area_map"
        self.length_field = "length_km" if grid.crs else "length_map"
        self.area_unit = "km²" if grid.crs else "square map units"
        coordinates = Coordinates(driver)
        self.cell_areas: Floats | float = (
            coordinates.cell_areas(grid) if grid.crs else coordinates.resolution(grid) ** 2
        )
        self._unit = driver.crs_unit(grid.crs).size / 1000 if grid.crs else 1.0
        self._ellipsoid = None
        if np.ndim(self.cell_areas):  # the scale varies with latitude
            self._ellipsoid = QgsDistanceArea()
            self._ellipsoid.setSourceCrs(self.crs, QgsCoordinateTransformContext())
            self._ellipsoid.setEllipsoid(self.crs.ellipsoidAcronym() or "EPSG:7030")

    def length(self, line: QgsGeometry) -> float:
        """Return the length of the smooth line that cell edges stand for. Steps add up to 41%."""
        line = line.simplify(max(self.grid.cell_size))
        if self._ellipsoid is None:
            return line.length() * self._unit
        # Or a long edge would be measured along a great circle, not along its parallel.
        stepped = line.densifyByDistance(min(self.grid.cell_size))
        return self._ellipsoid.measureLength(stepped) / 1000


@contextmanager
def open_whole(layer: Layer, driver: Driver, feedback: Feedback) -> Iterator[OpenLayer]:
    """Open a raster, unless it is 3D or too large to be held in memory."""
    with closing(OpenLayer(layer, driver, feedback)) as opened:
        require_flat(opened)
        cells = opened.grid.height * opened.grid.width
        if cells > MAX_TRACED_CELLS:
            raise InputError(
                f'"{opened.name}" has {cells:,} cells, and at most {MAX_TRACED_CELLS:,} can be '
                "turned into polygons. Clip it, or cluster with larger cells."
            )
        yield opened


def read_values(layer: OpenLayer) -> Floats:
    """Return the first band as (rows, columns), with NaN for no data."""
    values = np.empty((1, *layer.grid.window.shape), layer.dtype)
    for rows in layer.grid.window.split(TILE, layer.grid.width):
        layer.read([min(layer.bands)], rows, values[:, rows.slices[0]])
    return values[0]


def read_class_map(layer: OpenLayer) -> Integers:
    """Return the classes as (rows, columns), with 0 for no data."""
    raster = ClassRaster(layer, (), ())
    classes = np.empty(raster.grid.window.shape, np.uint16)
    for place in raster.places():
        classes[place.slices] = raster.read(place)
    return classes


def read_opacity(layer: OpenLayer) -> Floats | None:
    """Return the opacity band of one of our class rasters, 0 to 255, or None."""
    if layer.second_band is None or layer.second_band.description != OPACITY:
        return None
    opacity = np.empty(layer.grid.window.shape, np.float32)
    for rows in layer.grid.window.split(TILE, layer.grid.width):
        opacity[rows.slices] = layer.read_opacity(rows)
    return opacity


def sieve(classes: Integers, min_cells: int, feedback: Feedback) -> tuple[Integers, Patches]:
    """Patches of fewer cells join their largest neighbour. No data neither grows nor shrinks.
    The classes come with their patches, whose areas are in cells."""
    from osgeo import gdal_array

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
    """Return a valid multipolygon for each number from 1, along the edges of its cells."""
    from osgeo import gdal_array, ogr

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
    return [QgsGeometry.collectGeometry(pieces) for pieces in parts]


def joined_lines(segments: Integers, grid: Grid) -> list[QgsGeometry]:
    """Join segments, as (segments, 2 ends, 2) of column and row, into the longest lines."""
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
