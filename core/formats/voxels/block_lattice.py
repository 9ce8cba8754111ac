"""The mesh that a table's points form, and the cells that each row fills."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ...arrays import Floats, Integers
from ...errors import InputError
from ...feedback import Feedback
from ...grid import NO_TRANSFORM
from ...mesh import Mesh, edges_around, require_size, require_sound
from .block_nodes import SLACK, completed, find_angle, gather, level_tolerance, neighbours, turned


@dataclass(frozen=True)
class Lattice:
    """`cells` are flat indices that are filled, and `rows` the table's row for each of them.
    `middles` has the cell at the middle of each row's block."""

    mesh: Mesh
    cells: Integers
    rows: Integers
    middles: Integers


@dataclass(frozen=True)
class _Axis:
    """Rising edges, and each row's first cell and number of cells."""

    edges: Floats
    first: Integers
    spans: Integers
    added: int = 0


def find_lattice(
    name: str, plan: Floats, heights: Floats, sizes: Mapping[int, Floats], feedback: Feedback
) -> Lattice:
    """From (2, n) map positions, heights that rise upwards, and any sizes along x, y and z."""
    noise = level_tolerance(heights, plan)
    levels = gather(heights, noise)[1]
    steps = neighbours(plan, levels)
    if not steps.size:
        steps = neighbours(plan, np.zeros_like(levels))
    feedback.check()
    spacing = float(np.hypot(*steps).min()) if steps.size else 1.0
    tolerance, frame, angle = SLACK * spacing, NO_TRANSFORM, 0.0
    if steps.size and not _plainly_aligned(plan, steps):
        distinct = np.unique(plan[0] + 1j * plan[1])
        points = np.array([distinct.real, distinct.imag])
        if angle := find_angle(points, steps, tolerance):
            origin = points.mean(axis=1)
            plan = turned(plan - origin[:, None], angle)
            cos, sin = float(np.cos(angle)), float(np.sin(angle))
            frame = (float(origin[0]), cos, -sin, float(origin[1]), sin, cos)
    feedback.check()
    # The file's own x may be either axis of a rotated grid. The wrong one splits the blocks.
    options = []
    for order in ((0, 1), (1, 0)) if angle and sizes.keys() & {0, 1} else ((0, 1),):
        pair = [_axis(plan[i], sizes.get(j), tolerance, spacing) for i, j in enumerate(order)]
        options += [[axis for axis in pair if axis]] if all(pair) else []
    up = _axis(heights, sizes.get(2), noise, spacing)
    if not (options and up):
        raise _no_grid(name)
    east, north = min(options, key=lambda pair: sum(len(axis.edges) for axis in pair))
    mesh = Mesh(up.edges[::-1].copy(), north.edges[::-1].copy(), east.edges, frame)
    axes = (up, north, east)
    if not _adjoin(axes, len(sizes) == 3):
        raise _no_grid(name)
    divided = any(axis.spans.max() > 1 for axis in axes)
    require_size(f"{name}, on the mesh of its smallest blocks" if divided else name, *mesh.shape)
    require_sound(name, mesh)
    lattice = _fill(name, mesh, axes)
    if angle:
        feedback.note(f'The grid of "{name}" is turned {np.degrees(angle):.2f}° anticlockwise.')
    if divided:
        feedback.note(f'"{name}" is sub-blocked, and is put on its finest mesh, of {mesh}.')
    if added := sum(axis.added for axis in axes):
        feedback.note(f'"{name}" is taken as a regular grid with whole planes missing: {added}.')
    return lattice


def _plainly_aligned(plan: Floats, steps: Floats) -> bool:
    """Neighbours share a coordinate, and no two planes are so close as to be one askew."""
    gaps = np.concatenate([np.diff(np.unique(axis)) for axis in plan])
    return bool((steps == 0).any(axis=0).all() and gaps.min() > SLACK * np.hypot(*steps).min())


def _no_grid(name: str) -> InputError:
    return InputError(
        f'The points of "{name}" do not form a 3D grid. Check "Coordinate columns of a table". '
        "Scattered points must be gridded first. A sub-blocked model needs columns of block sizes "
        "(dx, dy, dz), and layers that follow the terrain need a column of depth."
    )


def _axis(centres: Floats, sizes: Floats | None, tolerance: float, lone: float) -> _Axis | None:
    """Nothing, if the coordinates do not fall on distinct planes."""
    if sizes is None:
        nodes, index, spread = gather(centres, tolerance)
        full, places = completed(nodes)
        axis = _Axis(
            edges_around(full, lone), places[index], np.ones_like(index), len(full) - len(nodes)
        )
        return axis if spread <= 2 * tolerance else None
    tolerance = SLACK * float(sizes.min())
    faces = np.concatenate([centres - sizes / 2, centres + sizes / 2])
    edges, index, spread = gather(faces, tolerance)
    first, last = index.reshape(2, -1)
    if spread > 2 * tolerance or (last <= first).any():
        return None
    if np.ptp(sizes) > tolerance / 10:
        return _Axis(edges, first, last - first)
    full, places = completed(edges)
    return _Axis(full, places[first], places[last] - places[first], len(full) - len(edges))


def _adjoin(axes: tuple[_Axis, ...], sized: bool) -> bool:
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


def _fill(name: str, mesh: Mesh, axes: tuple[_Axis, ...]) -> Lattice:
    def flat(up: Integers, north: Integers, east: Integers) -> Integers:
        levels, rows, columns = mesh.shape
        return ((levels - 1 - up) * rows + rows - 1 - north) * columns + east

    middles = flat(*(axis.first + axis.spans // 2 for axis in axes))
    counts = axes[0].spans * axes[1].spans * axes[2].spans
    rows = np.arange(len(counts))
    if counts.max() == 1:
        return Lattice(mesh, middles, rows, middles)
    if counts.sum() > 2 * np.prod(mesh.shape):
        raise InputError(f'The blocks of "{name}" overlap. Check its columns of block sizes.')
    rows = np.repeat(rows, counts)
    within = np.arange(len(rows)) - (np.cumsum(counts) - counts)[rows]
    places = []
    for axis in axes:
        within, offset = np.divmod(within, axis.spans[rows])
        places.append(axis.first[rows] + offset)
    return Lattice(mesh, flat(*places), rows, middles)
