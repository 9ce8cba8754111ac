"""Outcrops on a stack of rasters: the cells under labelled points, lines and polygons."""

from __future__ import annotations

import heapq
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

import numpy as np

from ..arrays import Floats, Integers
from ..errors import InputError
from ..features.labels import class_codes
from ..features.outcrops import KnownRuns, Outcrops
from ..feedback import Feedback
from ..formats.driver import Driver, DriverError
from ..formats.geojson import MALFORMED, points_lines_and_polygons
from ..grid import Grid, Window
from ..names import find_field
from .coordinates import Coordinates
from .shapes import LabelledLines, LabelledPoints, LabelledPolygons, Shapes, polygons_on_grid
from .training import CellReader, Claim, draw_cells, under_points, under_polygons

# A straight line bends in another CRS, so each of its segments is cut into this many first.
_PIECES = 16


def outcrop_shapes(features: Any, class_field: str, crs: str = "") -> list[Shapes]:
    """Return the points, lines and polygons of a GeoDataFrame or of GeoJSON-like features.

    An empty `crs` means that of the result. A layer with no features gives no shapes.
    """
    features = getattr(features, "__geo_interface__", features)
    try:
        if not isinstance(features, list | tuple):
            features = features["features"]
        properties = [dict(feature["properties"] or {}) for feature in features]
        parts = [points_lines_and_polygons(feature) for feature in features]
    except (*MALFORMED, AttributeError) as error:
        raise InputError(
            "The training data must be GeoJSON features, each with its class among its properties."
        ) from error
    if not parts:
        return []
    field = find_field(class_field, dict.fromkeys(key for row in properties for key in row))
    points, lines, polygons = (
        [(part, row.get(field)) for row, own in zip(properties, kind, strict=True) for part in own]
        for kind in zip(*parts, strict=True)
    )
    shapes: list[Shapes] = []
    if points:
        places, labels = zip(*points, strict=True)
        shapes.append(LabelledPoints(np.array(places).T, labels, crs))
    for kind, pairs in ((LabelledLines, lines), (LabelledPolygons, polygons)):
        if pairs:
            outlines, labels = zip(*pairs, strict=True)
            shapes.append(kind(outlines, labels, crs))
    return shapes


def outcrops_from_shapes(
    layers: Sequence[Shapes],
    stack: CellReader,
    driver: Driver,
    seed: int,
    feedback: Feedback,
) -> Outcrops:
    """Return the cells under shapes of any kind.

    Where shapes overlap, a point counts over a line, a line over a polygon, and a small polygon
    over a large one.
    """
    labels = [label for shapes in layers for label in shapes.labels]
    names, codes = class_codes(labels, "training shapes", feedback)
    runs: list[Integers] = []
    try:
        claims = _claims(layers, codes, stack.grid, driver, feedback)
    except DriverError as error:
        raise InputError(
            "The training shapes cannot be converted to the layers' CRS. Check the CRS of both."
        ) from error

    def recorded() -> Iterator[Claim]:
        for tile, cells, shapes in _uppermost(claims):
            runs.append(_runs(tile, cells, codes[shapes]))
            yield tile, cells, shapes

    cells, used = draw_cells(recorded(), codes, stack, seed, feedback)
    if not used.any():
        raise InputError(
            f"None of the training shapes lies on the data. The map covers {stack.grid}. "
            "Check their CRS, and any extent or mask."
        )
    if lost := np.count_nonzero(~used & (codes >= 0)):
        feedback.warn(
            f"Left out {lost:,} of {len(codes):,} training shapes, which lie outside the data, "
            "where a layer is missing, or in the same cells as others."
        )
    known = np.vstack(runs)
    known = known[np.lexsort((known[:, 1], known[:, 0]))]
    return Outcrops(
        cells.values,
        stack.grid.locate(cells.positions + 0.5),
        codes[cells.shapes],
        names,
        cells.shapes,
        "outcrop",
        cells=cells.positions[::-1],
        known=KnownRuns(np.linalg.inv(stack.grid.matrix)[:2], known),
    )


def _claims(
    layers: Sequence[Shapes], codes: Integers, grid: Grid, driver: Driver, feedback: Feedback
) -> list[Iterator[Claim]]:
    """Return the claims of the polygons, the lines and the points, each in order of tile."""
    coordinates, first = Coordinates(driver), 0
    polygons, sources, lines, points = [], [], [], []
    for shapes in layers:
        if isinstance(shapes, LabelledPolygons):
            moved, index = polygons_on_grid(shapes.polygons, shapes.crs, grid, coordinates)
            polygons += moved
            sources.append(first + index)
        elif isinstance(shapes, LabelledPoints):
            positions = coordinates.on_grid(shapes.points, shapes.crs, grid)
            points.append((positions, first + np.arange(len(shapes.labels))))
        elif shapes.lines:
            positions, index = _along_lines(shapes, grid, coordinates)
            lines.append((positions, first + index))
        first += len(shapes.labels)

    def under(positions: Floats, owners: Integers) -> Iterator[Claim]:
        found = under_points(positions, codes[owners], grid)
        return iter(sorted(((tile, cells, owners[at]) for tile, cells, at in found), key=_tile))

    claims = [under(*map(np.hstack, zip(*kind, strict=True))) for kind in (lines, points) if kind]
    if polygons:
        owners = np.concatenate(sources)
        claims.insert(0, under_polygons(polygons, owners, codes, grid, driver, feedback))
    return claims


def _tile(claim: Claim) -> tuple[int, int]:
    return claim[0].row, claim[0].column


def _uppermost(claims: Sequence[Iterator[Claim]]) -> Iterator[Claim]:
    """Yield one claim for each tile, with its cells in order. A cell goes to its last claimant."""
    for _, same_tile in groupby(heapq.merge(*claims, key=_tile), _tile):
        tiles, cells, shapes = zip(*same_tile, strict=True)
        distinct, last = np.unique(np.concatenate(cells)[::-1], return_index=True)
        if len(distinct):
            yield tiles[0], distinct, np.concatenate(shapes)[::-1][last]


def _runs(tile: Window, cells: Integers, classes: Integers) -> Integers:
    """Return the runs, as in `KnownRuns`, of a tile's cells in order."""
    row, column = np.divmod(cells, tile.width)
    continues = (np.diff(cells) == 1) & (np.diff(row) == 0) & (np.diff(classes) == 0)
    starts = np.flatnonzero(np.append(True, ~continues))
    lengths = np.diff(starts, append=len(cells))
    return np.column_stack(
        [row[starts] + tile.row, column[starts] + tile.column, lengths, classes[starts]]
    )


def _along_lines(
    shapes: LabelledLines, grid: Grid, coordinates: Coordinates
) -> tuple[Floats, Integers]:
    """Return positions on the grid at most half a cell apart along lines, and each one's line."""
    starts = np.vstack([line[:-1] for line in shapes.lines]).T
    ends = np.vstack([line[1:] for line in shapes.lines]).T
    owners = np.repeat(np.arange(len(shapes.lines)), [len(line) - 1 for line in shapes.lines])
    pieces = _PIECES if coordinates.differs(shapes.crs, grid) else 1
    points = np.linspace(starts, ends, pieces + 1, axis=2)
    points = coordinates.on_grid(points.reshape(2, -1), shapes.crs, grid).reshape(points.shape)
    starts, steps = points[..., :-1].reshape(2, -1), np.diff(points).reshape(2, -1)

    # Only the part of a segment that lies on the grid is followed (Liang and Barsky, 1984).
    with np.errstate(all="ignore"):
        edges = np.array([-starts, np.array([[grid.width], [grid.height]]) - starts]) / steps
        enter = np.fmax.reduce(edges.min(axis=0), initial=0)
        leave = np.fmin.reduce(edges.max(axis=0), initial=1)
        lengths = np.hypot(*steps) * (leave - enter)
    crosses = (leave >= enter) & (lengths <= grid.width + grid.height)
    counts = np.where(crosses, 2 * lengths + 2, 0).astype(np.intp)
    segment = np.repeat(np.arange(len(counts)), counts)
    shares = (np.arange(len(segment)) - (counts.cumsum() - counts)[segment]) / (counts[segment] - 1)
    along = enter[segment] + shares * (leave[segment] - enter[segment])
    return starts[:, segment] + along * steps[:, segment], owners.repeat(pieces)[segment]
