"""The mesh that a block model's points form, and the cells that each row fills."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...arrays import Floats, Integers
from ...errors import InputError
from ...feedback import Feedback
from ...grid import GEOGRAPHIC, NO_TRANSFORM
from ...lengths import UNITS
from ...mesh import Mesh, edges_around, require_size, require_sound
from ..driver import Driver

# Coordinates this close, as a share of the distance between neighbours, differ only by rounding.
# See test_coordinates_rounded_to_a_metre_still_form_the_grid.
SLACK = 0.25
# The spacing and angle of a grid are taken from about this many points.
_NEIGHBOURS_SOUGHT = 50_000
# A quarter turn gives the same grid. The cut is where no one would put a grid on purpose.
_LEAST_ANGLE = np.radians(-44.63)

_METRES_PER_DEGREE = 111_200
# At most about this many points are used to fit a local frame to latitudes and longitudes.
_POINTS_FITTED = 5000
# Coordinates further than this many metres from their origin are some projection's own.
_LOCAL_REACH = 100_000


@dataclass(frozen=True)
class PointLattice:
    """The mesh of a table of blocks, and the cells that its rows fill.

    `cells` are flat indices that are filled, and `rows` the table's row for each of them. `middles`
    has the cell at the middle of each row's block.
    """

    mesh: Mesh
    cells: Integers
    rows: Integers
    middles: Integers


@dataclass(frozen=True)
class _LatticeAxis:
    """Rising edges, and each row's first cell and number of cells."""

    edges: Floats
    first: Integers
    spans: Integers
    added: int = 0


def find_lattice(
    name: str, plan: Floats, heights: Floats, sizes: Mapping[int, Floats], feedback: Feedback
) -> PointLattice:
    """Find the mesh that a table's points lie on, or raise `InputError`.

    `plan` is (2, n) map coordinates and `heights` rise upwards. `sizes` holds any block sizes by
    axis: 0, 1 and 2 for x, y and z.
    """
    noise = level_tolerance(heights, plan)
    levels = group_into_nodes(heights, noise)[1]
    steps = neighbours(plan, levels)
    if not steps.size:
        steps = neighbours(plan, np.zeros_like(levels))
    feedback.check()
    spacing = float(np.hypot(*steps).min()) if steps.size else 1.0
    tolerance, frame, angle = SLACK * spacing, NO_TRANSFORM, 0.0
    if steps.size and not _is_axis_aligned(plan, steps):
        distinct = np.unique(plan[0] + 1j * plan[1])
        points = np.array([distinct.real, distinct.imag])
        if angle := find_angle(points, steps, tolerance):
            origin = points.mean(axis=1)
            plan = rotate(plan - origin[:, None], angle)
            cos, sin = float(np.cos(angle)), float(np.sin(angle))
            frame = (float(origin[0]), cos, -sin, float(origin[1]), sin, cos)
    feedback.check()
    # The file's own x may be either axis of a rotated grid. The wrong one splits the blocks.
    options = []
    for order in ((0, 1), (1, 0)) if angle and sizes.keys() & {0, 1} else ((0, 1),):
        pair = [_fit_axis(plan[i], sizes.get(j), tolerance, spacing) for i, j in enumerate(order)]
        options += [[axis for axis in pair if axis]] if all(pair) else []
    up = _fit_axis(heights, sizes.get(2), noise, spacing)
    if not (options and up):
        raise _no_grid_error(name)
    east, north = min(options, key=lambda pair: sum(len(axis.edges) for axis in pair))
    mesh = Mesh(up.edges[::-1].copy(), north.edges[::-1].copy(), east.edges, frame)
    axes = (up, north, east)
    if not _blocks_adjoin(axes, len(sizes) == 3):
        raise _no_grid_error(name)
    divided = any(axis.spans.max() > 1 for axis in axes)
    require_size(f"{name}, on the mesh of its smallest blocks" if divided else name, *mesh.shape)
    require_sound(name, mesh)
    lattice = _fill_cells(name, mesh, axes)
    if angle:
        feedback.note(f'The grid of "{name}" is turned {np.degrees(angle):.2f}° anticlockwise.')
    if divided:
        feedback.note(f'"{name}" is sub-blocked, and is put on its finest mesh, of {mesh}.')
    if added := sum(axis.added for axis in axes):
        feedback.note(f'"{name}" is taken as a regular grid with whole planes missing: {added}.')
    return lattice


def _is_axis_aligned(plan: Floats, steps: Floats) -> bool:
    """Neighbours share a coordinate, and no two planes are so close as to be one askew."""
    gaps = np.concatenate([np.diff(np.unique(axis)) for axis in plan])
    return bool((steps == 0).any(axis=0).all() and gaps.min() > SLACK * np.hypot(*steps).min())


def _no_grid_error(name: str) -> InputError:
    return InputError(
        f'The points of "{name}" do not form a 3D grid. Check "Coordinate columns of a table". '
        "Scattered points must be gridded first. A sub-blocked model needs columns of block sizes "
        "(dx, dy, dz), and layers that follow the terrain need a column of depth."
    )


def _fit_axis(
    centres: Floats, sizes: Floats | None, tolerance: float, lone: float
) -> _LatticeAxis | None:
    """Return the axis of these centres, or None if they do not fall on distinct planes."""
    if sizes is None:
        nodes, index, spread = group_into_nodes(centres, tolerance)
        full, places = complete_planes(nodes)
        axis = _LatticeAxis(
            edges_around(full, lone), places[index], np.ones_like(index), len(full) - len(nodes)
        )
        return axis if spread <= 2 * tolerance else None
    tolerance = SLACK * float(sizes.min())
    faces = np.concatenate([centres - sizes / 2, centres + sizes / 2])
    edges, index, spread = group_into_nodes(faces, tolerance)
    first, last = index.reshape(2, -1)
    if spread > 2 * tolerance or (last <= first).any():
        return None
    if np.ptp(sizes) > tolerance / 10:
        return _LatticeAxis(edges, first, last - first)
    full, places = complete_planes(edges)
    return _LatticeAxis(full, places[first], places[last] - places[first], len(full) - len(edges))


def _blocks_adjoin(axes: tuple[_LatticeAxis, ...], sized: bool) -> bool:
    """Whether blocks lie face to face as in a grid. Nothing of the mesh's size is allocated."""
    shape = [len(axis.edges) - 1 for axis in axes]
    count, cells = len(axes[0].first), float(np.prod(shape, dtype=float))
    if cells <= 2 * count or cells <= 100:
        return True
    if cells > 2**62:
        return False
    strides = (shape[1] * shape[2], shape[2], 1)
    flat = sum(axis.first * stride for axis, stride in zip(axes, strides, strict=True))
    ordered = np.sort(flat)
    for axis, stride, size in zip(axes, strides, shape, strict=True):
        ends = axis.first + axis.spans
        beyond = flat + axis.spans * stride
        met = (ordered[np.searchsorted(ordered, beyond) % count] == beyond) & (ends < size)
        # Sub-blocks' centres interleave with their parents', so their planes never meet.
        planes = len(np.unique(axis.first)) - 1 - axis.added
        if size > 1 and not sized and len(np.unique(ends[met])) < 0.6 * planes:
            return False
        if size > 3 and met.mean() < 0.05:
            return False
    return True


def _fill_cells(name: str, mesh: Mesh, axes: tuple[_LatticeAxis, ...]) -> PointLattice:
    def flat(up: Integers, north: Integers, east: Integers) -> Integers:
        levels, rows, columns = mesh.shape
        return ((levels - 1 - up) * rows + rows - 1 - north) * columns + east

    middles = flat(*(axis.first + axis.spans // 2 for axis in axes))
    counts = axes[0].spans * axes[1].spans * axes[2].spans
    rows = np.arange(len(counts))
    if counts.max() == 1:
        return PointLattice(mesh, middles, rows, middles)
    if counts.sum() > 2 * np.prod(mesh.shape):
        raise InputError(f'The blocks of "{name}" overlap. Check its columns of block sizes.')
    rows = np.repeat(rows, counts)
    within = np.arange(len(rows)) - (np.cumsum(counts) - counts)[rows]
    places = []
    for axis in axes:
        within, offset = np.divmod(within, axis.spans[rows])
        places.append(axis.first[rows] + offset)
    return PointLattice(mesh, flat(*places), rows, middles)


def group_into_nodes(values: Floats, tolerance: float) -> tuple[Floats, Integers, float]:
    """Return rising nodes, each value's node, and the widest spread of the values at one node."""
    distinct = np.unique(values)
    starts = np.flatnonzero(np.diff(distinct, prepend=-np.inf) > tolerance)
    counts = np.diff(starts, append=len(distinct))
    lows = distinct[starts]
    above = distinct - np.repeat(lows, counts)
    nodes = lows + np.add.reduceat(above, starts) / counts
    return nodes, np.searchsorted(lows, values, "right") - 1, float(above.max())


def level_tolerance(heights: Floats, plan: Floats) -> float:
    """Return the size of the rounding noise in the third coordinate, if there is any."""
    distinct = np.unique(heights)
    gaps = np.unique(np.diff(distinct))
    for step in np.flatnonzero(gaps[1:] > 8 * gaps[:-1])[::-1]:
        spread = group_into_nodes(distinct, gaps[step])[2]
        if spread < gaps[step + 1] / 8:
            # Thin layers are not noise: they lie above one another.
            order = np.lexsort((heights, *plan))
            stacked = ~np.diff(plan[:, order]).any(axis=0)
            rises = np.diff(heights[order])[stacked]
            if not ((rises > 0) & (rises <= spread)).any():
                return spread
    return 0.0


def neighbours(plan: Floats, levels: Integers) -> Floats:
    """Return (2, m) steps from points to the nearest other point on the same level."""
    from scipy.spatial import KDTree

    apart = 4 * np.ptp(plan, axis=1).max() + 1
    counts = np.bincount(levels)
    fullest = np.argsort(-counts, kind="stable")
    enough = np.searchsorted(np.cumsum(counts[fullest]), _NEIGHBOURS_SOUGHT) + 1
    chosen = np.isin(levels, fullest[:enough])
    points = np.unique(np.column_stack([*plan[:, chosen], levels[chosen] * apart]), axis=0)
    asked = points[:: len(points) // (2 * _NEIGHBOURS_SOUGHT) + 1]
    distances, nearest = KDTree(points).query(asked, [2], distance_upper_bound=apart / 2)
    has_neighbour = np.isfinite(distances[:, 0])
    return (points[nearest[has_neighbour, 0], :2] - asked[has_neighbour, :2]).T


def rotate(points: Floats, angle: float) -> Floats:
    """Return (2, n) coordinates along axes that are turned anticlockwise by `angle` radians."""
    cos, sin = np.cos(angle), np.sin(angle)
    return np.array([[cos, sin], [-sin, cos]]) @ points


def find_angle(points: Floats, steps: Floats, tolerance: float) -> float:
    """Return the grid's angle in radians from distinct (2, n) points; 0 if within rounding."""
    # Four times the bearing is the same along rows and columns, in either direction.
    bearings = np.exp(4j * np.arctan2(steps[1], steps[0]))
    trials = bearings[:: len(bearings) // 50 + 1]
    usual = max(trials, key=lambda trial: np.count_nonzero(np.abs(bearings - trial) < 0.6))
    angle = float(np.angle(bearings[np.abs(bearings - usual) < 0.9].sum())) / 4
    # A small error in the angle smears distant rows together, so the fit grows outwards.
    points = points - points[:, [np.hypot(*(points - np.median(points, 1)[:, None])).argmin()]]
    points = points[:, np.argsort(np.hypot(*points), kind="stable")]
    # It starts with points at several nodes, however many copies of each the noise has made.
    least = 16 * int(np.count_nonzero(np.hypot(*points) <= tolerance))
    for count in least * 2 ** np.arange((len(points[0]) // least).bit_length() + 1):
        angle += _angle_correction(rotate(points[:, :count], angle), tolerance)
    angle = (angle - _LEAST_ANGLE) % (np.pi / 2) + _LEAST_ANGLE
    askew, straight = (
        max(group_into_nodes(axis, tolerance)[2] for axis in rotate(points, a)) for a in (angle, 0)
    )
    drift = abs(angle) * np.ptp(points, axis=1).max()
    return 0.0 if max(drift, straight) <= 2 * askew + tolerance / 1000 else float(angle)


def _angle_correction(local: Floats, tolerance: float) -> float:
    """The further turn that best straightens the rows and columns, by least squares."""
    moment = weight = 0.0
    for sign, (across, along) in ((-1, local), (1, local[::-1])):
        nodes, line, _ = group_into_nodes(across, tolerance)
        arm = along - (np.bincount(line, along) / np.bincount(line))[line]
        moment += sign * arm @ (across - nodes[line])
        weight += arm @ arm
    return float(moment / weight) if weight else 0.0


def complete_planes(nodes: Floats) -> tuple[Floats, Integers]:
    """Return the nodes with any planes that a regular grid lacks, and the given ones' indices."""
    places = np.arange(len(nodes))
    if len(nodes) < 3:
        return nodes, places
    gaps = np.diff(nodes)
    step = np.median(gaps[gaps < 1.5 * gaps.min()])
    if np.ptp(nodes) > 100 * len(nodes) * step:
        return nodes, places
    spans = np.rint(gaps / step).astype(int)
    single = np.flatnonzero(spans == 1)
    wide = len(spans) - len(single)
    # Gaps that only widen towards the ends are padding, even if they are whole multiples.
    inner = np.ptp(single) >= len(single)
    if wide and not (len(single) >= wide if inner else wide == 1 and len(single) > 2):
        return nodes, places
    filled = np.concatenate([[0], np.cumsum(spans)])
    regular = np.linspace(nodes[0], nodes[-1], filled[-1] + 1)
    misfit = np.abs(regular[filled] - nodes).max() / step
    return (regular, filled) if misfit < (0.08 if wide else 0.01) else (nodes, places)


def find_degrees(
    plan: Floats, numbers: Mapping[int, Floats], pairs: Sequence[tuple[int, int]]
) -> tuple[tuple[int, int], float] | None:
    """Return the two columns that are `plan` in degrees, and the metres in its unit; or None."""
    some = _spread_rows(plan)
    fits = []
    for pair in pairs:
        lon, lat = (numbers[column][some] for column in pair)
        if not ((np.abs(lon) <= 360).all() and (np.abs(lat) <= 90).all()):
            continue
        east = ((lon - lon[0] + 180) % 360 - 180) * np.cos(np.radians(lat.mean()))
        metres = np.array([east, lat - lat[0]]) * _METRES_PER_DEGREE
        matrix, misfit = _fit_affine(plan[:, some], metres)
        scales = np.linalg.svd(matrix[:, :2], compute_uv=False)
        for unit in (UNITS["m"], UNITS["km"], UNITS["ft"]):  # no fit tells two kinds of foot apart
            error = np.abs(scales / unit - 1).max()
            if error < 0.05 and misfit < 0.05 * np.ptp(metres, axis=1).max():
                fits.append((error, pair, unit))
    return min(fits)[1:] if fits else None


def place_on_map(
    name: str, mesh: Mesh, plan: Floats, degrees: Floats, driver: Driver, feedback: Feedback
) -> Mesh:
    """Return a mesh of known `unit` in metres in its UTM zone, unless it is otherwise projected."""
    some = _spread_rows(plan)
    lon, lat = degrees[:, some]
    middle = np.degrees(np.angle(np.exp(1j * np.radians(lon)).sum()))
    crs = f"EPSG:{(32601 if lat.mean() >= 0 else 32701) + int((middle + 180) // 6) % 60}"
    target = driver.transform(np.array([(lon + 180) % 360 - 180, lat]), GEOGRAPHIC, crs)
    local = plan[:, some] * mesh.unit
    if not np.isfinite(target).all():
        return mesh
    metric = replace(mesh.scaled(mesh.unit, mesh.unit), crs=crs, unit=1.0)
    if np.abs(target - local).max() < 20:
        feedback.note(f'The latitudes and longitudes of "{name}" show that it is in {crs}.')
        return metric
    if np.abs(local).min(axis=1).max() > _LOCAL_REACH:
        return mesh
    matrix, misfit = _fit_affine(local, target)
    (a, b, east), (c, d, north) = (matrix @ np.vstack([metric.matrix, [0, 0, 1]])).tolist()
    feedback.note(
        f'"{name}" has a local frame in units of {mesh.unit:g} m. Its latitudes and longitudes '
        f"place it in {crs}, to within {misfit:,.0f} m."
    )
    return replace(metric, frame=(east, a, b, north, c, d))


def _spread_rows(plan: Floats) -> Integers:
    """One row for each of a spread of map positions, whatever the order of the rows."""
    rows = np.unique(plan[0] + 1j * plan[1], return_index=True)[1]
    return rows[:: len(rows) // _POINTS_FITTED + 1]


def _fit_affine(source: Floats, target: Floats) -> tuple[Floats, float]:
    """The (2, 3) affine map between (2, n) points, and its largest miss."""
    start, end = source.mean(axis=1, keepdims=True), target.mean(axis=1, keepdims=True)
    linear = np.linalg.lstsq((source - start).T, (target - end).T, rcond=None)[0].T
    misses = linear @ (source - start) + end - target
    return np.hstack([linear, end - linear @ start]), float(np.hypot(*misses).max())
