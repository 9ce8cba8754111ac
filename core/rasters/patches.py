"""The patches of a class map: their sizes, means and contacts, and the dykes among them.

A dyke is a long thin body that runs obliquely. Its cells touch only at corners, so a sieve takes it
for speckle.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..arrays import Floats, Integers, Mask
from ..errors import InputError
from ..feedback import Feedback
from ..grid import TILE
from ..prototypes import chunks

# Of a dyke, in cells. Speckle makes chains as long only where it is dense, and then they count as
# wider.
# See test_an_oblique_dyke_stays_as_one_polygon_and_speckle_goes.
LEAST_LENGTH, GREATEST_WIDTH = 20, 2
# A width is the cells of a class in a square of this side, divided by the side.
_SIDE = 7
# The rows and columns from a cell to those that share a side with it
_BESIDE = np.array([[-1, 1, 0, 0], [0, 0, -1, 1]])


@dataclass(frozen=True)
class Patches:
    """The patches of a map, stored as runs along its rows.

    Each run begins at a flat index in `starts`, and lies in the patch in `owners`, counted from 1,
    or 0 for none. `cell_areas` is one area for all cells or one per row. Item i of each measure is
    for patch i + 1.
    """

    shape: tuple[int, ...]
    starts: Integers
    owners: Integers
    count: int
    cell_areas: Floats | float = 1.0

    @classmethod
    def from_numbers(cls, numbers: Integers) -> Patches:
        """Return the patches of a (rows, columns) map that already holds patch numbers."""
        starts = np.flatnonzero(_run_starts(numbers))
        owners = numbers.take(starts)
        return cls(numbers.shape, starts, owners, int(owners.max()))

    @cached_property
    def numbers(self) -> Integers:
        """The map of patch numbers."""
        return self.owners.repeat(self._run_lengths).reshape(self.shape)

    def mask(self, chosen: Mask) -> Mask:
        """Return a (rows, columns) mask of the cells in the `chosen` patches."""
        return np.append(False, chosen)[self.owners].repeat(self._run_lengths).reshape(self.shape)

    def at(self, cells: Integers) -> Integers:
        """Return the patch numbers at flat indices."""
        return self.owners[self.starts.searchsorted(cells, "right") - 1]

    def areas(self) -> Floats:
        """Return each patch's area, in the unit of `cell_areas`."""
        return self._integrals(self._run_lengths)

    def means(self, values: Floats | Integers | Mask) -> Floats:
        """Return each patch's mean of a map of values, weighted by area; NaN if all are missing."""
        if np.shape(values) != self.shape:
            raise InputError(f"The values are {np.shape(values)}, the map {self.shape}.")
        counts, totals = self._run_lengths.copy(), np.empty(len(self.starts))
        # Summing widens to 64 bits, so it is done a few rows at a time.
        for row in range(0, self.shape[0], TILE):
            cells, first = values[row : row + TILE].ravel(), row * self.shape[1]
            runs = slice(*self.starts.searchsorted([first, first + len(cells)]))
            starts, known = self.starts[runs] - first, np.ma.filled(np.isfinite(cells), False)
            if not known.all():
                cells = np.where(known, cells, 0)
                counts[runs] = np.add.reduceat(known, starts, dtype=int)
            totals[runs] = np.add.reduceat(cells, starts, dtype=np.float64)
        areas, sums = self._integrals(counts), self._integrals(totals)
        return np.divide(sums, areas, out=np.full(self.count, np.nan), where=areas > 0)

    def classes(self, classes: Integers) -> Integers:
        """Return each patch's value in a map that is uniform within patches."""
        values = np.zeros(self.count + 1, classes.dtype)
        values[self.owners] = classes.take(self.starts)
        return values[1:]

    def lengths(self) -> Floats:
        """Return the diagonal of each patch's bounding box, in cells."""
        row, column = np.divmod(self.starts, self.shape[1])
        sides = []
        for first, size in (row, 1), (column, self._run_lengths):
            least, most = np.full((2, self.count + 1), [[max(self.shape)], [0]])
            np.minimum.at(least, self.owners, first)
            np.maximum.at(most, self.owners, first + size)
            sides.append((most - least)[1:])
        return np.hypot(*sides)

    @cached_property
    def _run_lengths(self) -> Integers:
        return np.diff(self.starts, append=math.prod(self.shape))

    def _integrals(self, totals: Floats | Integers) -> Floats:
        """Return each patch's sum of value × area, given the total of each run's cells."""
        areas = self.cell_areas
        if np.ndim(areas):
            areas = np.broadcast_to(areas, self.shape[0])[self.starts // self.shape[1]]
        return np.bincount(self.owners, areas * totals, self.count + 1)[1:]


def find_patches(
    classes: Integers, cell_areas: Floats | float = 1.0, corners: Mask | None = None
) -> Patches:
    """Return the connected patches of a (rows, columns) map of classes.

    Cells of one class that share a side make a patch. Class 0 or a mask is no data. Cells in the
    map of `corners` also join those that they touch at a corner.

    >>> find_patches(np.array([[1, 2, 1], [1, 0, 2]])).areas().tolist()
    [2.0, 1.0, 1.0, 1.0]
    """
    from scipy.sparse import coo_matrix
    from scipy.sparse.csgraph import connected_components

    if classes.ndim != 2 or classes.dtype.kind not in "iu":
        raise InputError("A map of classes has rows and columns of whole numbers.")
    classes = np.ma.filled(classes, 0)
    # ndimage.label would take a pass per class, and a SOM has hundreds. So join runs along rows.
    new = _run_starts(classes)
    starts = np.flatnonzero(new)
    present = classes.take(starts) > 0
    count = int(np.count_nonzero(present))
    runs = Patches(classes.shape, starts, present.cumsum(dtype=np.int32) * present, count)
    new &= classes > 0
    above = np.flatnonzero((classes[1:] == classes[:-1]) & (new[1:] | new[:-1]))
    links = [(runs.at(above), runs.at(above + classes.shape[1]))]
    if corners is not None:
        links += [
            (runs.at(cells), runs.at(other)) for cells, other in _corner_links(classes, corners)
        ]
    ends = tuple(np.hstack(links))
    graph = coo_matrix((np.ones(len(ends[0]), bool), ends), shape=(count + 1, count + 1))
    count, patch_of_run = connected_components(graph, directed=False)
    return Patches(classes.shape, starts, patch_of_run[runs.owners], count - 1, cell_areas)


def _run_starts(cells: Integers) -> Mask:
    new = np.ones(cells.shape, bool)
    np.not_equal(cells[:, 1:], cells[:, :-1], out=new[:, 1:])
    return new


def _corner_links(classes: Integers, corners: Mask) -> Iterator[tuple[Integers, Integers]]:
    """Flat indices of cells in `corners`, and of their diagonal neighbours of the same class."""
    width, flat = classes.shape[1], classes.ravel()
    cells = np.flatnonzero(corners)
    columns = cells % width
    for across, edge in (-1, 0), (1, width - 1):
        inner = cells[columns != edge]
        inner = inner[flat.take(inner) != flat.take(inner + across)]  # or sides join them already
        for step in across - width, across + width:
            linked = inner[slice(*inner.searchsorted([-step, len(flat) - step]))]
            linked = linked[flat.take(linked) == flat.take(linked + step)]
            yield linked, linked + step


def find_contacts(patches: Patches) -> Iterator[tuple[int, int, Integers]]:
    """Yield each pair of patches that touch: their numbers, the lower first, and their edges.

    The shared edges are straight segments, (segments, 2 ends, 2) of column and row from the map's
    corner. An edge against no data, or the edge of the map, is not a contact.
    """
    level_pairs, level = _edges_between_rows(patches.numbers)
    upright_pairs, upright = _edges_between_rows(patches.numbers.T)
    pairs = np.concatenate([level_pairs, upright_pairs])
    order = np.lexsort(pairs.T[::-1])
    pairs, segments = pairs[order], np.concatenate([level, upright[..., ::-1]])[order]
    firsts = np.flatnonzero(np.diff(pairs, axis=0, prepend=0).any(axis=1))
    for (low, high), shared in zip(
        pairs[firsts].tolist(), np.split(segments, firsts[1:]), strict=False
    ):
        yield low, high, shared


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


def restore_dykes(
    original: Integers, sieved: Integers, patches: Patches, min_cells: int, feedback: Feedback
) -> tuple[Integers, Patches]:
    """Return a sieved map and its patches, with each dyke put back as one patch.

    Only dykes of at least `min_cells` come back. The areas of `patches` must be in cells.
    """
    erased = sieved != original
    if not erased.any():
        return sieved, patches
    # The sieve can leave the longer steps of a dyke, which join up the rest.
    pieces = erased | patches.mask(patches.areas() <= GREATEST_WIDTH * patches.lengths())
    chains = find_patches(original * pieces, corners=pieces)
    feedback.check()
    sizes, lengths = chains.areas(), chains.lengths()
    cells = np.flatnonzero(chains.mask((sizes >= min_cells) & (lengths >= LEAST_LENGTH)))
    owners = chains.at(cells) - 1
    widths = _dyke_widths(original, cells, feedback)
    thin = np.bincount(owners, widths, chains.count) <= GREATEST_WIDTH * sizes
    broken = np.bincount(owners, erased.take(cells), chains.count) > 0
    cells = cells[(thin & broken)[owners]]
    if not len(cells):
        return sieved, patches
    dykes = np.zeros(original.shape, bool)
    dykes.put(cells, True)
    classes = np.where(dykes, original, sieved)
    patches = find_patches(classes, corners=dykes)
    feedback.check()
    if _join_slivers(classes, patches, min_cells):
        patches = find_patches(classes, corners=dykes)
    return classes, patches


def _join_slivers(classes: Integers, patches: Patches, min_cells: int) -> bool:
    """Give what the dykes cut off the class of its largest neighbour. Says whether any was.

    GDAL's sieve would erase the dykes again. One pass is enough, as every sliver touches a dyke.
    """
    areas = patches.areas()
    if areas.min() >= min_cells:
        return False
    cells = np.flatnonzero(patches.mask(areas < min_cells))
    places = np.array(np.unravel_index(cells, classes.shape))[:, None] + _BESIDE[..., None]
    beside = np.ravel_multi_index(tuple(places), classes.shape, mode="clip").ravel()
    sizes, owners = np.append(0, areas)[patches.at(beside)], patches.at(cells)
    large = np.flatnonzero(sizes >= min_cells)
    large = large[np.argsort(sizes[large], kind="stable")]  # so that the largest is written last
    hosts = np.append(0, patches.classes(classes))
    hosts[owners[large % len(cells)]] = classes.take(beside[large])
    classes.put(cells, hosts[owners])
    return len(large) > 0


def _dyke_widths(classes: Integers, cells: Integers, feedback: Feedback) -> Floats:
    """Return the width, in cells, of each cell's own class around it. `cells` are flat indices."""
    squares = sliding_window_view(np.pad(classes, _SIDE // 2), (_SIDE, _SIDE))
    widths = np.empty(len(cells))
    for run in chunks(len(cells), _SIDE**2):
        feedback.check()
        around = squares[np.unravel_index(cells[run], classes.shape)]
        widths[run] = (around == classes.take(cells[run])[:, None, None]).sum(axis=(1, 2)) / _SIDE
    return widths
