"""The patches of a class map, their sizes and means, and the contacts between them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Integers, Mask
from ..errors import InputError
from ..grid import TILE


@dataclass(frozen=True)
class Patches:
    """`numbers` is a map of patch numbers from 1, with 0 for none. `cell_areas` is one area for
    all cells or one per row. Item i of each measure is for patch i + 1."""

    numbers: Integers
    count: int
    cell_areas: Floats | float = 1.0

    def areas(self) -> Floats:
        return self._sums(np.broadcast_to(True, self.numbers.shape))[0]

    def means(self, values: Floats | Integers | Mask) -> Floats:
        """Of a map of values, weighted by area. NaN for a patch in which all are missing."""
        areas, sums = self._sums(values)
        return np.divide(sums, areas, out=np.full(self.count, np.nan), where=areas > 0)

    def classes(self, classes: Integers) -> Integers:
        """Each patch's value in a map that is uniform within patches."""
        found = np.zeros(self.count + 1, classes.dtype)
        for rows in _strips(self.numbers):
            found[self.numbers[rows]] = classes[rows]
        return found[1:]

    def _sums(self, values: Floats | Integers | Mask) -> Floats:
        """(2, patches): the area that has values, and their integral over it."""
        if np.shape(values) != self.numbers.shape:
            raise InputError(f"The values are {np.shape(values)}, the map {self.numbers.shape}.")
        by_row = np.broadcast_to(self.cell_areas, len(self.numbers))
        sums = np.zeros((2, self.count + 1))
        for rows in _strips(self.numbers):
            # A run along a row has one patch and one cell area, so it is summed first.
            numbers, cells = self.numbers[rows], values[rows].ravel()
            new = np.ones(numbers.shape, bool)
            new[:, 1:] = numbers[:, 1:] != numbers[:, :-1]
            starts, known = np.flatnonzero(new), np.isfinite(cells)
            counts = np.diff(starts, append=new.size)
            if not known.all():
                cells, counts = np.where(known, cells, 0), np.add.reduceat(known, starts, dtype=int)
            owners, areas = numbers.ravel()[starts], by_row[rows][starts // numbers.shape[1]]
            totals = np.add.reduceat(cells, starts, dtype=np.float64)
            sums[0] += np.bincount(owners, areas * counts, self.count + 1)
            sums[1] += np.bincount(owners, areas * totals, self.count + 1)
        return sums[:, 1:]


def find_patches(classes: Integers, cell_areas: Floats | float = 1.0) -> Patches:
    """Cells of one class that share a side make a patch. Class 0 is no data.

    >>> find_patches(np.array([[1, 2, 1], [1, 0, 2]])).areas().tolist()
    [2.0, 1.0, 1.0, 1.0]
    """
    from scipy.sparse import coo_matrix
    from scipy.sparse.csgraph import connected_components

    if classes.ndim != 2 or classes.dtype.kind not in "iu":
        raise InputError("A map of classes has rows and columns of whole numbers.")
    # ndimage.label would take a pass per class, and a SOM has hundreds. So join runs along rows.
    present = classes > 0
    starts = present.copy()
    starts[:, 1:] &= classes[:, 1:] != classes[:, :-1]
    numbers = starts.astype(np.int32, order="C")
    np.cumsum(numbers.ravel(), dtype=np.int32, out=numbers.ravel())
    numbers *= present
    links = (classes[1:] == classes[:-1]) & (starts[1:] | starts[:-1])
    runs = int(starts.sum()) + 1
    ends = numbers[1:][links], numbers[:-1][links]
    graph = coo_matrix((np.ones(len(ends[0]), bool), ends), shape=(runs, runs))
    count, patch_of_run = connected_components(graph, directed=False)
    for rows in _strips(numbers):
        numbers[rows] = patch_of_run[numbers[rows]]
    return Patches(numbers, count - 1, cell_areas)


def find_contacts(patches: Patches) -> Iterator[tuple[int, int, Integers]]:
    """For each pair of patches that touch: their numbers, the lower first, and their shared edges
    as straight segments, (segments, 2 ends, 2) of column and row from the map's corner.

    An edge against no data, or the edge of the map, is not a contact.
    """
    level_pairs, level = _edges_between_rows(patches.numbers)
    upright_pairs, upright = _edges_between_rows(patches.numbers.T)
    pairs = np.concatenate([level_pairs, upright_pairs])
    order = np.lexsort(pairs.T[::-1])
    pairs, segments = pairs[order], np.concatenate([level, upright[..., ::-1]])[order]
    firsts = np.flatnonzero(np.diff(pairs, axis=0, prepend=0).any(axis=1))
    for (low, high), own in zip(
        pairs[firsts].tolist(), np.split(segments, firsts[1:]), strict=False
    ):
        yield low, high, own


def _edges_between_rows(numbers: Integers) -> tuple[Integers, Integers]:
    above, below = numbers[:-1], numbers[1:]
    row, column = np.nonzero((above != below) & (above > 0) & (below > 0))
    sides = np.column_stack([above[row, column], below[row, column]])
    # An edge that carries on from the last, with the same patch on each side, lengthens it.
    new = np.ones(len(row), bool)
    new[1:] = (np.diff(row) != 0) | (np.diff(column) != 1) | np.diff(sides, axis=0).any(axis=1)
    last = np.roll(new, -1)
    ends = np.column_stack([column[new], row[new] + 1, column[last] + 1, row[last] + 1])
    return np.sort(sides[new], axis=1), ends.astype(np.int32).reshape(-1, 2, 2)


def _strips(cells: Integers) -> Iterator[slice]:
    """Indexing and counting widen to 64 bits, so they are done a few rows at a time."""
    return (slice(row, row + TILE) for row in range(0, len(cells), TILE))
