"""Points and polygons on a grid: the cells that they cover.

Labelled polygons as cells. Where they overlap the smaller one counts, as an intrusion is often
drawn over its host.

Polygons on a grid. An outline stays in one piece however its longitudes are numbered, and is
repeated at each whole turn of the globe at which it meets the grid.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from ..arrays import Floats, Integers, Mask
from ..feedback import Feedback
from ..formats.driver import Driver
from ..grid import Grid, Window
from .coordinates import Coordinates, Polygons, short_way

# A straight edge bends in another CRS, so it is halved until its pieces are this short and this
# straight, in cells.
# See test_a_polygon_with_a_hole_takes_its_own_cells.
_LONGEST, _TOLERANCE, _MAX_HALVINGS = 16, 0.02, 12


@dataclass(frozen=True)
class LabelledPoints:
    """Points of known class: (2, n), with a label each. An empty `crs` is that of the result."""

    points: Floats
    labels: Sequence[object]
    crs: str = ""


@dataclass(frozen=True)
class LabelledPolygons:
    """Polygons of known class, with a label each. Each is a list of (n, 2) rings, outer first."""

    polygons: Sequence[Sequence[Floats]]
    labels: Sequence[object]
    crs: str = ""


@dataclass(frozen=True)
class LabelledLines:
    """Lines of known class, such as traverses, with a label each. Each is (n, 2), with n ≥ 2."""

    lines: Sequence[Floats]
    labels: Sequence[object]
    crs: str = ""


Shapes = LabelledPoints | LabelledLines | LabelledPolygons


def polygons_on_grid(
    polygons: Polygons, crs: str, grid: Grid, coordinates: Coordinates
) -> tuple[list[list[Floats]], Integers]:
    """Return polygons in `crs` as polygons of positions, and the index that each came from.

    An outline stays in one piece however its longitudes are numbered, and is repeated at each whole
    turn of the globe at which it meets the grid. Every polygon gives at least one, in order.
    """
    if not polygons:
        return [], np.empty(0, np.intp)
    turn = coordinates.turn(grid.crs)
    reprojected = coordinates.differs(crs, grid)
    if reprojected:
        polygons = _reproject_polygons(polygons, crs, grid, coordinates)
    corners = grid.locate(grid.lattice(2))[0]
    west, east = float(corners.min()), float(corners.max())
    copies: list[tuple[int, Sequence[Floats]]] = []
    for index, polygon in enumerate(polygons):
        if not (turn and all(len(ring) and np.isfinite(ring).all() for ring in polygon)):
            copies.append((index, polygon))
            continue
        whole = _unwrap_polygon(polygon, turn) if reprojected else polygon
        if reprojected and _winding(whole[0], turn):
            copies.append((index, _polar_cap(whole, grid, coordinates)))
        else:
            for shift in _shifts(whole[0], west, east, turn):
                copies.append((index, [ring + np.array([shift, 0]) for ring in whole]))
    rings = [ring for _, polygon in copies for ring in polygon]
    positions = grid.to_positions(np.vstack(rings).T).T
    moved = iter(np.split(positions, np.cumsum([len(ring) for ring in rings])[:-1]))
    sources = np.array([index for index, _ in copies])
    return [[next(moved) for _ in polygon] for _, polygon in copies], sources


def _shifts(ring: Floats, west: float, east: float, turn: float) -> list[float]:
    """The whole turns that bring a ring between two eastings, least first; else the nearest."""
    low, high = float(ring[:, 0].min()), float(ring[:, 0].max())
    nearest = turn * round((west + east - low - high) / 2 / turn)
    shifts = sorted((nearest - turn, nearest, nearest + turn), key=abs)
    return [shift for shift in shifts if low + shift < east and high + shift > west] or [nearest]


def _reproject_polygons(
    polygons: Polygons, crs: str, grid: Grid, coordinates: Coordinates
) -> Polygons:
    """In the grid's CRS. All rings go together, as setting up a transformation is slow."""
    turn, cell = coordinates.turn(grid.crs), min(grid.cell_size)
    rings = [ring for polygon in polygons for ring in polygon]
    rings = [r if np.array_equal(r[:1], r[-1:]) else np.vstack([r, r[:1]]) for r in rings]
    points = np.vstack(rings).T.astype(float)
    moved = coordinates.reproject(points, crs, grid)
    ends = np.cumsum([len(ring) for ring in rings])
    edges = np.setdiff1d(np.arange(ends[-1]), ends - 1)  # by their first vertices
    for _ in range(_MAX_HALVINGS):
        if not len(edges):
            break
        middles = (points[:, edges] + points[:, edges + 1]) / 2
        moved_middles = coordinates.reproject(middles, crs, grid)
        chords = short_way(moved[:, edges + 1] - moved[:, edges], turn)
        bends = short_way(moved_middles - moved[:, edges] - chords / 2, turn)
        cut = (np.hypot(*chords) > _LONGEST * cell) | (np.hypot(*bends) > _TOLERANCE * cell)
        edges = edges[cut]
        points = np.insert(points, edges + 1, middles[:, cut], axis=1)
        moved = np.insert(moved, edges + 1, moved_middles[:, cut], axis=1)
        ends += edges.searchsorted(ends)
        edges = ((edges + np.arange(len(edges)))[:, None] + [0, 1]).ravel()
    pieces = iter(np.split(moved.T, ends[:-1]))
    return [[next(pieces) for _ in polygon] for polygon in polygons]


def _unwrap_polygon(rings: Sequence[Floats], turn: float) -> Sequence[Floats]:
    """A polygon whose eastings jump by a turn at the seam, without the jumps."""
    if len(rings) == 1 and np.ptp(rings[0][:, 0]) < turn / 2:
        return rings
    rings = [np.column_stack([np.unwrap(r[:, 0], period=turn), r[:, 1]]) for r in rings]
    return [_centre_ring(ring, _middle_easting(rings[0]), turn) for ring in rings]


def _polar_cap(rings: Sequence[Floats], grid: Grid, coordinates: Coordinates) -> list[Floats]:
    """A polygon whose outline goes round a pole. Each ring is repeated until it runs off both
    sides of the grid, and those that go round are closed just beyond the pole."""
    turn = coordinates.turn(grid.crs)
    middle = float(grid.locate(grid.middle)[0, 0])
    pole = turn / 4 + max(grid.cell_size) if coordinates.driver.crs_unit(grid.crs).angular else turn
    pole = np.copysign(pole, rings[0][:, 1].mean())
    cap = []
    for ring in rings:
        step = np.array([_winding(ring, turn) * turn or turn, 0])
        repeats = [_centre_ring(ring, middle, turn) + count * step for count in range(-2, 3)]
        if _winding(ring, turn):
            line = np.vstack(repeats)
            repeats = [np.vstack([line, [line[-1, 0], pole], [line[0, 0], pole], line[0]])]
        cap += repeats
    return [
        ring.clip([middle - 0.6 * turn, -np.inf], [middle + 0.6 * turn, np.inf]) for ring in cap
    ]


def _winding(ring: Floats, turn: float) -> int:
    return round(float(ring[-1, 0] - ring[0, 0]) / turn)


def _middle_easting(ring: Floats) -> float:
    return float(ring[:, 0].min() + ring[:, 0].max()) / 2


def _centre_ring(ring: Floats, easting: float, turn: float) -> Floats:
    return ring + np.array([turn * round((easting - _middle_easting(ring)) / turn), 0])


def finite_polygons(polygons: Polygons) -> Mask:
    """Return a mask of the polygons whose every vertex has a finite position."""
    return np.array([all(np.isfinite(ring).all() for ring in rings) for rings in polygons], bool)


def burn_polygons(
    polygons: Polygons,
    marks: Integers,
    units: Integers,
    windows: Sequence[Window],
    driver: Driver,
    feedback: Feedback,
    keep_tiny: bool = False,
) -> Iterator[tuple[Window, Integers, int]]:
    """Yield each window that polygons reach, its cells' marks, and its number of disputed cells.

    A cell takes the mark of the smallest polygon over its centre, as an intrusion is often drawn
    over its host, or else 0. It is disputed if it lies in several `units`.

    Polygons marked 0 are left out, and the rest must pass `finite_polygons`. Those of one mark are
    of one unit. With `keep_tiny`, a polygon smaller than a cell takes the cell that it lies in.
    """
    usable = [index for index in np.flatnonzero(marks).tolist() if len(polygons[index][0]) > 3]
    if not usable:
        return
    areas, boxes = _areas_and_boxes([polygons[index][0] for index in usable])
    tiny = keep_tiny & (boxes[:, 1] - boxes[:, 0] < 1).all(axis=1)
    boxes[tiny] = np.floor(boxes[tiny].mean(axis=1, keepdims=True)) + np.array([[0], [1]])
    order = np.lexsort((units[usable], -areas))
    unit_of = np.zeros(marks.max() + 1, units.dtype)
    unit_of[marks] = units

    def batch(index: int) -> tuple[int, int]:
        """Polygons that follow each other with one mark are drawn at once, if not tiny."""
        return int(marks[usable[index]]), index if tiny[index] else -1

    for done, window in enumerate(windows):
        spans = (boxes - [window.column, window.row]).clip(0, [window.width, window.height])
        near = order[(spans[:, 1] > spans[:, 0]).all(axis=1)[order]]
        if not len(near):
            continue
        cells = np.zeros(window.shape, np.min_scalar_type(marks.max()))
        disputed = np.zeros(window.shape, bool)
        for (mark, _), group in groupby(near.tolist(), batch):
            feedback.advance(done / len(windows))
            run = list(group)
            part = _window_around(spans[run])
            inside = np.ones(part.shape, bool)
            if not tiny[run[0]]:
                drawn = [polygons[usable[index]] for index in run]
                inside = driver.rasterize(drawn, part.moved(window.column, window.row))
            under = cells[part.slices]
            again = inside & (under > 0)
            disputed[part.slices][again] |= unit_of[under[again]] != unit_of[mark]
            under[inside] = mark
        yield window, cells, int(np.count_nonzero(disputed))


def _areas_and_boxes(rings: Sequence[Floats]) -> tuple[Floats, Floats]:
    """Twice their areas, and (rings, 2, 2) of their least and greatest column and row."""
    sizes = np.array([len(ring) for ring in rings])
    starts, points = sizes.cumsum() - sizes, np.vstack(rings).astype(float)
    # Measured from its first vertex, a ring gains nothing from the step to the next ring.
    x, y = (points - points[starts].repeat(sizes, axis=0)).T
    areas = np.abs(np.add.reduceat(x * np.roll(y, -1) - np.roll(x, -1) * y, starts))
    return areas, np.stack([f.reduceat(points, starts) for f in (np.minimum, np.maximum)], axis=1)


def _window_around(boxes: Floats) -> Window:
    left, top = np.floor(boxes[:, 0].min(axis=0)).astype(int).tolist()
    right, bottom = np.ceil(boxes[:, 1].max(axis=0)).astype(int).tolist()
    return Window(top, left, bottom - top, right - left)
