"""From cells to geometry, as WKB, and the measures of that geometry on the ground.

Rasters are read whole, since a polygon can reach across all of one.
"""

from __future__ import annotations

import struct
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace

import numpy as np

from ..arrays import Floats, Integers
from ..errors import InputError
from ..feedback import Feedback
from ..formats.driver import Driver, Layer
from ..formats.geotiff import OPACITY
from ..formats.tracer import Tracer
from ..grid import GEOGRAPHIC, NO_TRANSFORM, TILE, Grid
from ..rasters.coordinates import Coordinates, short_way
from ..rasters.layer import OpenLayer
from ..rasters.patches import Patches, find_patches
from .class_raster import ClassRaster, require_flat
from .polylines import Polylines

MAX_TRACED_CELLS = 100_000_000
# WGS 84's equatorial radius in km, and the square of its eccentricity
_RADIUS, _ECCENTRICITY_SQUARED = 6378.137, 0.00669437999014
# WKB's codes
_LINE, _POLYGON, _MULTILINE, _MULTIPOLYGON = 2, 3, 5, 6
_WKB_SEGMENT = np.dtype([("order", "u1"), ("kind", "<u4"), ("points", "<u4"), ("ends", "<f8", 4)])


class Ground:
    """Measures a grid in km and km², or in map units without a CRS. The field names say which."""

    def __init__(self, grid: Grid, driver: Driver) -> None:
        if grid.transform == NO_TRANSFORM:  # QGIS hangs such a raster below the origin
            grid = replace(grid, transform=(0.0, 1.0, 0.0, 0.0, 0.0, -1.0))
        self.grid = grid
        self._driver = driver
        self.area_field = "area_km2" if grid.crs else "area_map"
        self.length_field = "length_km" if grid.crs else "length_map"
        self.area_unit = "km²" if grid.crs else "square map units"
        coordinates = Coordinates(driver)
        self.cell_areas: Floats | float = (
            coordinates.cell_areas(grid) if grid.crs else coordinates.resolution(grid) ** 2
        )
        self._unit = driver.crs_unit(grid.crs).size / 1000 if grid.crs else 1.0

    def lengths(self, lines: Sequence[bytes]) -> Floats:
        """Return the lengths of lines."""
        if not lines:
            return np.empty(0)
        vertices = list(map(line_points, lines))
        starts = np.vstack([points[:-1] for points in vertices]).T
        steps = np.vstack([points[1:] for points in vertices]).T - starts
        if np.ndim(self.cell_areas):  # the scale varies with latitude
            lengths = self._on_ellipsoid(starts, steps)
        else:
            lengths = np.hypot(*steps) * self._unit
        owners = np.arange(len(lines)).repeat([len(points) - 1 for points in vertices])
        return np.bincount(owners, lengths, len(lines)).astype(float)

    def _on_ellipsoid(self, starts: Floats, steps: Floats) -> Floats:
        """The km along (2, n) steps. Each is measured a cell at a time, or a long edge would
        follow a great circle, and not its parallel."""
        counts = np.ceil(np.hypot(*steps) / min(self.grid.cell_size)).astype(int).clip(1)
        owners = np.arange(len(counts)).repeat(counts)
        pieces = (steps / counts)[:, owners]
        along = np.arange(len(owners)) - (counts.cumsum() - counts)[owners]
        first, last = (
            np.radians(self._driver.transform(points, self.grid.crs, GEOGRAPHIC))
            for points in (starts[:, owners] + pieces * (along + end) for end in (0, 1))
        )
        east, north = short_way(last - first, 2 * np.pi)
        latitude = first[1] + north / 2
        # The radii of curvature across and along the meridian
        flattened = 1 - _ECCENTRICITY_SQUARED * np.sin(latitude) ** 2
        across = _RADIUS / np.sqrt(flattened)
        meridian = across * (1 - _ECCENTRICITY_SQUARED) / flattened
        lengths = np.hypot(east * across * np.cos(latitude), north * meridian)
        return np.bincount(owners, lengths, len(counts)).astype(float)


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


def sieve(
    classes: Integers, min_cells: int, tracer: Tracer, feedback: Feedback
) -> tuple[Integers, Patches]:
    """Patches of fewer cells join their largest neighbour. No data neither grows nor shrinks.
    The classes come with their patches, whose areas are in cells."""
    # GDAL leaves a patch that leads to no large one. So the smallest go first, which makes large
    # ones out of speckle, and the last size is repeated until none is small or nothing changes.
    size, done = 1, 0.0
    while min_cells > 1:
        size = min(5 * size, min_cells)
        sieved = tracer.sieve(classes, size, feedback.stage(done, done := done + (1 - done) / 3))
        if size == min_cells:
            patches = find_patches(sieved)
            if np.array_equal(sieved, classes) or (patches.areas() >= min_cells).all():
                return sieved, patches
            del patches
        classes = sieved
    return classes, find_patches(classes)


def outlines(numbers: Integers, grid: Grid, tracer: Tracer, feedback: Feedback) -> list[bytes]:
    """Return a valid multipolygon for each number from 1, along the edges of its cells."""
    parts: list[list[bytes]] = [[] for _ in range(int(numbers.max()))]
    # Cells are joined by their sides only: a ring through a shared corner would be invalid.
    for number, polygon in tracer.polygonize(numbers, grid, feedback):
        parts[number - 1] += [polygon] if _simple_rings(polygon) else tracer.valid_parts(polygon)
    return [_collection(_MULTIPOLYGON, pieces) for pieces in parts]


def ring_polygons(rings: Polylines, patches: Integers, parts: Integers, grid: Grid) -> list[bytes]:
    """Return a multipolygon for each patch, from what `Boundaries.rings` gives."""
    polygons: dict[int, dict[int, list[bytes]]] = defaultdict(lambda: defaultdict(list))
    for patch, part, ring in zip(
        patches.tolist(), parts.tolist(), _point_lists(rings, grid), strict=True
    ):
        polygons[patch][part].append(ring)
    return [
        _collection(_MULTIPOLYGON, [_collection(_POLYGON, part) for part in polygon.values()])
        for polygon in polygons.values()
    ]


def line_strings(lines: Polylines, grid: Grid) -> list[bytes]:
    """Return lines that are in columns and rows as line strings on the map."""
    return [struct.pack("<BI", 1, _LINE) + points for points in _point_lists(lines, grid)]


def joined_lines(segments: Integers, grid: Grid, tracer: Tracer) -> list[bytes]:
    """Join segments, as (segments, 2 ends, 2) of column and row, into the longest lines."""
    records = np.empty(len(segments), _WKB_SEGMENT)
    records["order"], records["kind"], records["points"] = 1, _LINE, 2
    records["ends"] = grid.locate(segments.reshape(-1, 2).T.astype(float)).T.reshape(-1, 4)
    return tracer.merge_lines(_header(_MULTILINE, len(records)) + records.tobytes())


def line_points(line: bytes) -> Floats:
    """Return the (n, 2) points of a line string."""
    return np.frombuffer(line, "<f8", offset=9).reshape(-1, 2)


def polygon_rings(multipolygon: bytes) -> list[list[Floats]]:
    """Return the rings of each part, the outer one first, as (n, 2) points."""
    parts: list[list[Floats]] = []
    offset = 9
    while offset < len(multipolygon):
        (rings,) = struct.unpack_from("<I", multipolygon, offset + 5)
        offset += 9
        parts.append([])
        for _ in range(rings):
            (count,) = struct.unpack_from("<I", multipolygon, offset)
            points = np.frombuffer(multipolygon, "<f8", 2 * count, offset + 4)
            parts[-1].append(points.reshape(-1, 2))
            offset += 4 + 16 * count
    return parts


def inner_point(multipolygon: bytes) -> Floats:
    """Return a point inside it: the middle of its widest stretch along a few lines of northing."""
    rings = [ring for part in polygon_rings(multipolygon) for ring in part]
    starts, ends = np.vstack([r[:-1] for r in rings]), np.vstack([r[1:] for r in rings])
    stretches = []
    for north in np.linspace(starts[:, 1].min(), starts[:, 1].max(), 7)[1:-1]:
        crosses = (starts[:, 1] > north) != (ends[:, 1] > north)
        first, step = starts[crosses], (ends - starts)[crosses]
        easts = np.sort(first[:, 0] + step[:, 0] * (north - first[:, 1]) / step[:, 1])
        stretches += [(b - a, (a + b) / 2, north) for a, b in easts.reshape(-1, 2)]
    return np.array(max(stretches)[1:]) if stretches else starts[0]


def _point_lists(lines: Polylines, grid: Grid) -> Iterator[bytes]:
    """Yield each line's count of points, and their eastings and northings."""
    # A matrix product may round a point differently in each of the rings that share it.
    across, down, origin = grid.matrix[:2].T
    located = lines.points.real[:, None] * across + lines.points.imag[:, None] * down + origin
    data = located.astype("<f8").tobytes()
    for first, size in zip(lines.firsts.tolist(), lines.sizes.tolist(), strict=True):
        yield struct.pack("<I", size) + data[16 * first : 16 * (first + size)]


def _collection(kind: int, members: Sequence[bytes]) -> bytes:
    return _header(kind, len(members)) + b"".join(members)


def _header(kind: int, parts: int) -> bytes:
    return struct.pack("<BII", 1, kind, parts)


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
