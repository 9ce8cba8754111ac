"""Many lines in one array, and their plane geometry. A point is the complex number x + iy."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, Integers, Mask

Points = NDArray[np.complex128]

# Segments are searched for by pieces of at most this length, within square tiles of this side.
_PIECE, _TILE = 2.0, 8


@dataclass(frozen=True)
class Polylines:
    """The points of all the lines in turn, and how many each has. A loop repeats its first."""

    points: Points
    sizes: Integers

    @classmethod
    def joined(cls, groups: Sequence[Polylines]) -> Polylines:
        """Return the lines of all the groups, in turn."""
        points = np.concatenate([group.points for group in groups])
        return cls(points, np.concatenate([group.sizes for group in groups]))

    @cached_property
    def firsts(self) -> Integers:
        """The index of each line's first point."""
        return self.sizes.cumsum() - self.sizes

    @cached_property
    def lasts(self) -> Integers:
        """The index of each line's last point."""
        return self.firsts + self.sizes - 1

    @cached_property
    def owners(self) -> Integers:
        """The line of each point."""
        return np.arange(len(self.sizes)).repeat(self.sizes)

    def indices(self, lines: Integers) -> Integers:
        """Return the indices of the points of some lines."""
        return self.firsts[lines].repeat(self.sizes[lines]) + count_up(self.sizes[lines])

    def take(self, lines: Integers) -> Polylines:
        """Return some of the lines."""
        return Polylines(self.points[self.indices(lines)], self.sizes[lines])

    def keep(self, kept: Mask) -> Polylines:
        """Return the lines with only some of their points."""
        return Polylines(self.points[kept], np.add.reduceat(kept, self.firsts, dtype=int))

    def areas(self) -> Floats:
        """Return the signed area between each line and the chord that joins its ends."""
        points = self.points - self.points[self.firsts][self.owners]
        # No area is added from one line to the next, as each now begins at 0.
        return np.add.reduceat(cross(points, np.roll(points, -1)), self.firsts) / 2


def count_up(sizes: Integers) -> Integers:
    """Count from 0 to below each size in turn.

    >>> count_up(np.array([2, 3])).tolist()
    [0, 1, 0, 1, 2]
    """
    return np.arange(sizes.sum()) - (sizes.cumsum() - sizes).repeat(sizes)


def cross(first: Points, second: Points) -> Floats:
    """Return the cross products of vectors."""
    return first.real * second.imag - first.imag * second.real


def simplify(points: Points, kept: Mask, tolerance: Floats) -> Mask:
    """Return the points to keep, by Douglas and Peucker's method on all lines at once.

    `kept` marks those that must stay, which include each line's ends. `tolerance` is per point.
    """
    kept, anchors = kept.copy(), np.flatnonzero(kept)
    starts, ends = anchors[:-1], anchors[1:]
    while (wide := ends - starts > 1).any():
        starts, ends = starts[wide], ends[wide]
        sizes = ends - starts - 1
        spans = np.arange(len(sizes)).repeat(sizes)
        inner = starts[spans] + 1 + count_up(sizes)
        errors = _distances(points[inner], points[starts][spans], points[ends][spans])
        errors -= tolerance[inner]
        worst = np.maximum.reduceat(errors, sizes.cumsum() - sizes)
        found = np.flatnonzero((errors > 0) & (errors == worst[spans]))
        found = found[np.diff(spans[found], prepend=-1) > 0]  # the first of any ties
        splits, spans = inner[found], spans[found]
        kept[splits] = True
        starts, ends = np.append(starts[spans], splits), np.append(splits, ends[spans])
    return kept


def crowded_segments(lines: Polylines, suspects: Mask, clearance: float) -> Integers:
    """Return the segments that cross another or come within `clearance`, but for a shared end.

    A segment is given as the index of its first point. Only the surroundings of the lines in
    `suspects` are searched. Coordinates must be above -1.
    """
    from scipy.spatial import KDTree

    segments = np.delete(np.arange(len(lines.points)), lines.lasts)
    steps = lines.points[segments + 1] - lines.points[segments]
    counts = (np.abs(steps) // _PIECE).astype(int) + 1
    segments, steps = segments.repeat(counts), (steps / counts).repeat(counts)
    middles = lines.points[segments] + steps * (count_up(counts) + 0.5)
    if not suspects.all():
        near = _in_nearby_tiles(middles, suspects[lines.owners[segments]])
        segments, middles = segments[near], middles[near]
    tree = KDTree(middles.view(float).reshape(-1, 2), balanced_tree=False, compact_nodes=False)
    pairs = segments[tree.query_pairs(_PIECE + clearance, output_type="ndarray")]
    pairs = pairs[pairs[:, 0] != pairs[:, 1]]
    batches = np.array_split(pairs, len(pairs) // 50_000 + 1)
    return np.unique(np.vstack([b[_too_close(lines.points, b, clearance)] for b in batches]))


def _in_nearby_tiles(points: Points, chosen: Mask) -> Mask:
    """Return which points lie in the tile of a chosen point, or in one beside it."""
    from scipy.ndimage import maximum_filter

    rows, columns = (((axis + 1) / _TILE).astype(int) for axis in (points.imag, points.real))
    tiles = np.zeros((rows.max() + 1, columns.max() + 1), bool)
    tiles[rows[chosen], columns[chosen]] = True
    return np.asarray(maximum_filter(tiles, 3)[rows, columns])


def _too_close(points: Points, pairs: Integers, clearance: float) -> Mask:
    one, other = ((points[first], points[first + 1]) for first in pairs.T)
    close, crossing = np.zeros(len(pairs), bool), np.ones(len(pairs), bool)
    for (start, end), tips in (one, other), (other, one):
        sides = [cross(end - start, tip - start) for tip in tips]
        crossing &= sides[0] * sides[1] < 0
        for tip in tips:
            close |= (_distances(tip, start, end) < clearance) & (tip != start) & (tip != end)
    return close | crossing


def _distances(points: Points, starts: Points, ends: Points) -> Floats:
    """Return the distance from each point to its segment."""
    steps, offsets = ends - starts, points - starts
    along = (offsets * steps.conj()).real / (steps.real**2 + steps.imag**2).clip(1e-18)
    return np.abs(offsets - along.clip(0, 1) * steps)
