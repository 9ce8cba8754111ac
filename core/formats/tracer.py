"""The narrow protocol behind which libraries turn cells into shapes. Tracers decide nothing."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Protocol

from ..arrays import Integers
from ..feedback import Feedback
from ..grid import Grid


class Tracer(Protocol):
    """GDAL's sieve and polygonizer, and three operations of GEOS. Shapes are little-endian WKB.

    `shapely_tracer` implements it outside QGIS, and `algorithms/interpret/qgis_tracer` inside.
    """

    def sieve(self, classes: Integers, size: int, feedback: Feedback) -> Integers:
        """Return a map whose patches of fewer cells have joined a neighbour. 0 is no data."""

    def polygonize(
        self, numbers: Integers, grid: Grid, feedback: Feedback
    ) -> Iterator[tuple[int, bytes]]:
        """Yield the number and polygon of each patch of cells joined by their sides, but 0's."""

    def valid_parts(self, polygon: bytes) -> list[bytes]:
        """Return valid polygons that cover the same ground."""

    def merge_lines(self, lines: bytes) -> list[bytes]:
        """Join the parts of a multiline into the longest lines."""

    def simplify(self, line: bytes, tolerance: float) -> bytes:
        """Simplify a line by Douglas and Peucker's method, and keep a ring from collapsing."""
