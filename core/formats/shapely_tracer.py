"""The `Tracer` on rasterio and Shapely, for the command and the API. QGIS never imports it."""

from __future__ import annotations

from collections.abc import Iterator

import shapely
from rasterio import Affine, features

from ..arrays import Integers
from ..feedback import Feedback
from ..grid import Grid


def sieve(classes: Integers, size: int, feedback: Feedback) -> Integers:
    """Return a map whose patches of fewer cells have joined a neighbour. 0 is no data."""
    # rasterio refuses a size beyond the map's.
    sieved = features.sieve(classes, min(size, classes.size), mask=classes > 0)
    feedback.advance(1)
    return sieved.reshape(classes.shape)


def polygonize(numbers: Integers, grid: Grid, feedback: Feedback) -> Iterator[tuple[int, bytes]]:
    """Yield the number and polygon of each patch of cells joined by their sides, but 0's."""
    transform = Affine.from_gdal(*grid.transform)
    for shape, number in features.shapes(numbers, numbers > 0, transform=transform):
        feedback.check()
        outer, *holes = shape["coordinates"]
        yield int(number), shapely.Polygon(outer, holes).wkb


def valid_parts(polygon: bytes) -> list[bytes]:
    """Return valid polygons that cover the same ground."""
    return _parts(shapely.make_valid(shapely.from_wkb(polygon)))


def merge_lines(lines: bytes) -> list[bytes]:
    """Join the parts of a multiline into the longest lines."""
    return _parts(shapely.line_merge(shapely.from_wkb(lines)))


def simplify(line: bytes, tolerance: float) -> bytes:
    """Simplify a line by Douglas and Peucker's method, and keep a ring from collapsing."""
    return bytes(shapely.simplify(shapely.from_wkb(line), tolerance).wkb)


def _parts(shape: shapely.Geometry) -> list[bytes]:
    return list(shapely.to_wkb(shapely.get_parts(shape)))
