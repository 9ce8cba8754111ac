"""Octrees: blocks of 1, 2, 4… base cells a side, and the mesh that runs through their faces.

Whatever needs a grid, such as finding air or drawing levels, works on that mesh. A large cell of
the octree is several cells of the mesh.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .arrays import Floats, Integers, Mask
from .errors import InputError
from .limits import MAX_LEVELS, MAX_OCTREE_CELLS, MAX_OCTREE_SIDE, require_memory
from .mesh import Mesh, require_sound

# The mesh may have this many cells, or this many for each of the octree's. Beyond that it skips
# the finest faces.
_AMPLE, _MOST_PER_CELL = 16_000_000, 6
# The core reaches as far out, and as far down, as cells of this many times the usual size.
_WIDEST_IN_CORE, _DEEPEST_IN_CORE = 2, 4


@dataclass(frozen=True, eq=False)
class Octree:
    """An octree's cells in the order of their file, laid on `mesh`.

    `corners` is (3, cells): each one's first level, row and column of base cells. `sizes` are in
    base cells, as are `faces`, the mesh's edges along each axis. `owners` has the mesh's shape, and
    holds the cell at each place, or −1.
    """

    mesh: Mesh
    corners: Integers
    sizes: Integers
    faces: tuple[Integers, ...]
    owners: Integers

    def __len__(self) -> int:
        return len(self.sizes)

    @cached_property
    def middles(self) -> Integers:
        """For each cell, the flat index of the mesh's cell at its middle."""
        flat = np.zeros(len(self), np.intp)
        for faces, corners in zip(self.faces, self.corners, strict=True):
            steps = np.diff(faces)
            flat *= len(steps)
            flat += np.repeat(np.arange(len(steps)), steps).take(corners + self.sizes // 2)
        return flat

    @cached_property
    def shown(self) -> Mask:
        """Which cells are on the mesh. All are, unless it skips the finest faces."""
        return np.asarray(self.owners.take(self.middles) == np.arange(len(self)))

    @cached_property
    def padding(self) -> Mask:
        """Which cells lie around or below the core. With no large cells, none do."""
        usual = np.median(self.sizes)
        outside = np.zeros(len(self), bool)
        if self.sizes.max() <= _DEEPEST_IN_CORE * usual:
            return outside
        fine = self.sizes <= _WIDEST_IN_CORE * usual
        for starts in self.corners[1:]:
            ends = starts + self.sizes
            outside |= (ends <= starts[fine].min()) | (starts >= ends[fine].max())
        tops = self.corners[0]
        base = (tops + self.sizes)[~outside & (self.sizes <= _DEEPEST_IN_CORE * usual)].max()
        return np.asarray(outside | (tops >= base))

    def spread(self, values: NDArray[Any]) -> NDArray[Any]:
        """Put (…, 1, 1, cells) or (cells,) on the mesh, with NaN or 0 where there is no cell."""
        rows = values.reshape(-1, len(self))
        require_memory("the octree's levels", len(rows) * values.itemsize * self.owners.size)
        spread = np.empty((len(rows), *self.owners.shape), values.dtype)
        for row, levels in zip(rows, spread, strict=True):
            padded = np.append(row, no_value(values.dtype))
            for level, owners in zip(levels, self.owners, strict=True):
                level[:] = padded.take(owners)
        return spread.reshape(values.shape[:-3] + self.owners.shape)

    def boxes(self, mesh: Mesh, cells: slice | Integers) -> tuple[Floats, Floats]:
        """Return the centres and the widths of cells, each (3, cells), along the axes of `mesh`.

        That is the octree's own, in any unit.
        """
        steps = np.array(
            [[(e[-1] - e[0]) / faces[-1]] for e, faces in zip(mesh.edges, self.faces, strict=True)]
        )
        starts, sizes = np.array([edges[:1] for edges in mesh.edges]), self.sizes[cells]
        return starts + steps * (self.corners[:, cells] + sizes / 2), np.abs(steps) * sizes

    def has_cells_of(self, other: Octree) -> bool:
        """Return whether both list the same cells in the same order, wherever they lie."""
        return self is other or (
            np.array_equal(self.sizes, other.sizes) and np.array_equal(self.corners, other.corners)
        )


def no_value(dtype: np.dtype[Any]) -> NDArray[Any]:
    """Return NaN, or 0 if the type has none."""
    return np.array(np.nan if dtype.kind == "f" else 0, dtype)


def require_octree_size(name: str, sides: list[int], cells: int) -> None:
    """Refuse the size that a file claims, if it is absurd. Call it before any allocation."""
    if not (1 <= min(sides) <= max(sides) <= MAX_OCTREE_SIDE and 1 <= cells <= MAX_OCTREE_CELLS):
        raise InputError(
            f'"{name}" claims an octree of {cells:,} cells, on a base of '
            f"{' × '.join(map('{:,}'.format, sides))}. The limits are {MAX_OCTREE_CELLS:,} cells, "
            f"and {MAX_OCTREE_SIDE:,} along a side of the base."
        )
    require_memory(f'"{name}"', 100 * cells)


def build_octree(name: str, base: Mesh, corners: Integers, sizes: Integers) -> Octree:
    """Check the cells that a file lists on an even `base`, and lay them on a mesh.

    The arguments are as in `Octree`. Cells may leave gaps, but may not overlap.
    """
    require_sound(name, base)
    wrong = sizes < 1
    for starts, side in zip(corners, base.shape, strict=True):
        wrong |= (starts < 0) | (starts.astype(np.int64) + sizes > side)
    if wrong.any():
        raise InputError(
            f'Cell {wrong.argmax() + 1:,} of "{name}" has no size, or lies outside the octree\'s '
            f"base of {base}. Export the mesh again."
        )
    corners, sizes = corners.astype(np.int32, copy=False), sizes.astype(np.int32, copy=False)
    faces = _choose_faces(base.shape, corners, sizes)
    require_memory(f'"{name}"', 12 * math.prod(map(len, faces)))
    # A place belongs to the cell that holds its middle base cell.
    spans: list[Integers] = []
    for edges, starts in zip(faces, corners, strict=True):
        before = ((edges[:-1] + edges[1:]) // 2).searchsorted(np.arange(edges[-1] + 1))
        spans.append(before.astype(np.int32).take([starts, starts + sizes]))
    shape = tuple(len(edges) - 1 for edges in faces)
    if _paint(shape, spans, np.ones(len(sizes), np.int32)).max() > 1:
        raise InputError(f'"{name}" has cells that overlap. Export the mesh again.')
    owners = _paint(shape, spans, np.arange(1, len(sizes) + 1, dtype=np.int32)) - 1
    levels, rows, columns = (edges[kept] for edges, kept in zip(base.edges, faces, strict=True))
    mesh = replace(base, levels=levels, rows=rows, columns=columns)
    return Octree(mesh, corners, sizes, faces, owners)


def _choose_faces(
    shape: tuple[int, ...], corners: Integers, sizes: Integers
) -> tuple[Integers, ...]:
    """Return every face along each axis or, if they are too many, those of a coarser base."""
    faces = []
    for side, starts in zip(shape, corners, strict=True):
        used = np.zeros(side + 1, bool)
        used[[0, -1]] = used[starts] = used[starts + sizes] = True
        faces.append(np.flatnonzero(used))
    most, steps = max(_AMPLE, _MOST_PER_CELL * len(sizes)), [1, 1, 1]
    while (counts := [len(edges) - 1 for edges in faces])[0] > MAX_LEVELS or (
        math.prod(counts) > most
    ):
        # Thin beds matter more than detail in plan, so the levels give way second.
        down = counts[0] > MAX_LEVELS or steps[0] < steps[1]
        for axis in (0,) if down else (1, 2):
            steps[axis] *= 2
            faces[axis] = np.union1d(faces[axis] // steps[axis] * steps[axis], shape[axis])
    return tuple(faces)


def _paint(shape: tuple[int, ...], spans: list[Integers], values: Integers) -> Integers:
    """Add up a value over each box, given by (2, boxes) of starts and stops along each axis.

    Each value is put at its box's eight corners with alternating signs, and running sums fill in.
    """
    sums = np.zeros([side + 1 for side in shape], np.int32)
    for ends in product((0, 1), repeat=3):
        level, row, column = (span[end] for span, end in zip(spans, ends, strict=True))
        flat = (level.astype(np.intp) * sums.shape[1] + row) * sums.shape[2] + column
        np.add.at(sums.reshape(-1), flat, -values if sum(ends) % 2 else values)
    sums.cumsum(axis=2, out=sums)
    for lines in (sums, sums.swapaxes(0, 1)):
        for index in range(1, len(lines)):
            lines[index] += lines[index - 1]
    return sums[:-1, :-1, :-1]
