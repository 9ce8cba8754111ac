"""The boundaries of a map's patches, as a network of arcs that neighbours share.

An arc is a chain of cell edges with one patch on each side. It runs from junction to junction, or
is a loop. Polygons are put together from the arcs, so however those are redrawn, no gap opens.
Points are column + i × row, from the map's corner.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Integers, Mask
from .polylines import Points, Polylines, count_up

# The number of the ground beyond the raster. No data is 0.
_BEYOND = -1
# A step east, south, west and north. Each is a right turn from the last.
_STEPS = np.array([1, 1j, -1, -1j])
# The survey's outline has a true corner where two straight sides of this many cells meet. In the
# steps of an oblique or curved line, one of the two is a single cell.
_LEAST_SIDE = 4


@dataclass(frozen=True)
class Arcs:
    """Lines through the middles of cell edges and through junctions. They never cross.

    `areas` is what `Polylines.areas` gives along the cell edges themselves. `loops` have no
    junction, and `straight` arcs no bend.
    """

    lines: Polylines
    areas: Floats
    loops: Mask
    straight: Mask


class Boundaries:
    """The `arcs` of a map of patch numbers, and the patch on the `left` and `right` of each.

    The left has the higher number, so an arc is a contact if its right is above 0.
    """

    def __init__(self, numbers: Integers) -> None:
        self._lattice = lattice = _Lattice(numbers)
        edges = lattice.edges()
        following = lattice.following(edges)
        carries_on = lattice.right(following) == lattice.right(edges)
        carries_on &= ~lattice.ends_at_corner(edges, following)
        successors = np.where(carries_on, edges.searchsorted(following), -1)
        order, self._sizes = _chains(successors)
        self._edges = edges[order]
        lasts = self._sizes.cumsum() - 1
        self._first_edges, self._last_edges = (
            self._edges[lasts + 1 - self._sizes],
            self._edges[lasts],
        )
        self.left, self.right = lattice.left(self._first_edges), lattice.right(self._first_edges)
        self.arcs = self._draw_arcs(loops=carries_on[order[lasts]])

    def rings(self, lines: Polylines) -> tuple[Polylines, Integers, Integers]:
        """Join `lines`, one for each arc, into rings. Each comes with its patch and its part.

        They are in order of patch and part, and a part's outer ring comes before its holes.
        """
        # An arc has two sides. Side i runs along arc i, and side i + count runs back.
        lattice, count = self._lattice, len(self.left)
        firsts = np.append(self._first_edges, lattice.reverse(self._last_edges))
        lasts = np.append(self._last_edges, lattice.reverse(self._first_edges))
        by_first = firsts.argsort()
        successors = by_first[firsts[by_first].searchsorted(lattice.following(lasts))]
        sides, side_counts = _chains(successors)
        ring_starts = side_counts.cumsum() - side_counts

        backwards, arcs = np.divmod(sides, count)
        sizes = lines.sizes[arcs] - 1  # the next side begins with this one's last point
        sizes[ring_starts + side_counts - 1] += 1
        starts = np.where(backwards, lines.lasts[arcs], lines.firsts[arcs])
        indices = starts.repeat(sizes) + count_up(sizes) * (1 - 2 * backwards).repeat(sizes)
        rings = Polylines(lines.points[indices], np.add.reduceat(sizes, ring_starts))

        patches = np.append(self.left, self.right)[sides[ring_starts]]
        parts = self._parts(successors)[sides[ring_starts]]
        # With rows running down, an outer ring's area is negative.
        order = np.lexsort((rings.areas(), parts, patches))
        order = order[patches[order] > 0]
        return rings.take(order), patches[order], parts[order]

    def _parts(self, successors: Integers) -> Integers:
        """Return a number for each side, which the sides of one piece of ground share."""
        count, directions = len(self.left), self._edges % 4
        upright = np.flatnonzero(directions % 2)
        arcs = np.arange(count).repeat(self._sizes)[upright]
        edges, north = self._edges[upright], directions[upright] == 3
        order = np.where(north, self._lattice.reverse(edges), edges).argsort()
        east, west = (arcs + count * north)[order], (arcs + count * ~north)[order]
        # Along a row, the ground east of one edge is the ground west of the next.
        sides = np.arange(2 * count)
        return _components(np.append(sides, east[:-1]), np.append(successors, west[1:]), 2 * count)

    def _draw_arcs(self, loops: Mask) -> Arcs:
        corners, steps = self._lattice.starts(self._edges), _STEPS[self._edges % 4]
        ends = self._sizes.cumsum()
        firsts = ends - self._sizes
        last_corners = corners[ends - 1] + steps[ends - 1]
        stepped = Polylines(np.insert(corners, ends, last_corners), self._sizes + 1)
        straight = np.abs(last_corners - corners[firsts]) == self._sizes

        lines = Polylines(
            np.empty(len(corners) + (2 - loops).sum(), complex), self._sizes + 2 - loops
        )
        lines.points[lines.firsts] = corners[firsts]
        middles = (lines.firsts + ~loops).repeat(self._sizes) + count_up(self._sizes)
        lines.points[middles] = corners + steps / 2
        lines.points[lines.lasts] = np.where(loops, lines.points[lines.firsts], last_corners)
        return Arcs(lines, stepped.areas(), loops, straight)


class _Lattice:
    """The edges of a map's cells. An edge is 4 × the corner that it leaves + its direction.

    A corner has the flat index of the cell to its north-west, in the map with a border added.
    """

    def __init__(self, numbers: Integers) -> None:
        self._cells = np.pad(
            numbers.astype(np.int32, copy=False), 1, constant_values=_BEYOND
        ).ravel()
        self._width = width = numbers.shape[1] + 2
        self._moves = np.array([1, width, -1, -width])
        self._to_left = np.array([1, width + 1, width, 0])

    def edges(self) -> Integers:
        """Return the edges between patches, in order, each with the higher number on its left."""
        cells, width = self._cells, self._width
        east = 4 * (np.flatnonzero(cells[:-width] != cells[width:]) - 1)
        south = 4 * (np.flatnonzero(cells[:-1] != cells[1:]) - width) + 1
        edges = np.append(east, south)
        return np.sort(np.where(self.left(edges) > self.right(edges), edges, self.reverse(edges)))

    def starts(self, edges: Integers) -> Points:
        """Return the points that edges leave."""
        rows, columns = np.divmod(edges >> 2, self._width)
        return np.asarray(columns + 1j * rows)

    def left(self, edges: Integers) -> Integers:
        """Return the patch on the left of each edge."""
        return self._cells[(edges >> 2) + self._to_left[edges & 3]]

    def right(self, edges: Integers) -> Integers:
        """Return the patch on the right of each edge."""
        return self.left(_turned(edges, 1))

    def reverse(self, edges: Integers) -> Integers:
        """Return the same edges, run the other way."""
        return _turned(self._ahead(edges), 2)

    def following(self, edges: Integers) -> Integers:
        """Return the next edges round the patches on the left.

        A patch's cells that touch at a corner are joined there, which makes a band of a dyke.
        Where two patches cross so, the one with fewer cells nearby is joined.
        """
        ahead = self._ahead(edges)
        own, other, ahead_left = self.left(edges), self.right(edges), self.left(ahead)
        turn_right = self.right(ahead) == own
        crossed = np.flatnonzero(turn_right & (ahead_left == other))
        square = (np.arange(-1, 3)[:, None] * self._width + np.arange(-1, 3)).ravel()
        nearby = self._cells[(ahead[crossed, None] >> 2) + square]
        own_cells, other_cells = ((nearby == n[crossed, None]).sum(axis=1) for n in (own, other))
        turn_right[crossed] = np.where(
            own_cells == other_cells, own[crossed] > other[crossed], own_cells < other_cells
        )
        return _turned(ahead, np.where(turn_right, 1, np.where(ahead_left == own, 0, -1)))

    def ends_at_corner(self, edges: Integers, following: Integers) -> Mask:
        """Return which edges end at a corner of the raster, or at a true corner of the survey."""
        right, turns = self.right(edges), edges & 3 != following & 3
        corners = turns & (right == _BEYOND)
        found = np.flatnonzero(turns & (right == 0))
        before, after = edges[found], following[found]
        for _ in range(_LEAST_SIDE - 1):
            before, after = before - 4 * self._moves[before & 3], self._ahead(after)
            sides = np.array([before, after])
            on_outline = ((self.left(sides) > 0) & (self.right(sides) == 0)).all(axis=0)
            found, before, after = found[on_outline], before[on_outline], after[on_outline]
        corners[found] = True
        return np.asarray(corners)

    def _ahead(self, edges: Integers) -> Integers:
        return edges + 4 * self._moves[edges & 3]


def _turned(edges: Integers, right_turns: Integers | int) -> Integers:
    """Return the edges that leave the same corners in another direction."""
    return (edges & ~3) + ((edges + right_turns) & 3)


def _chains(successors: Integers) -> tuple[Integers, Integers]:
    """Return items in order along their chains, and each chain's size. -1 ends an open chain."""
    from scipy.sparse import csr_matrix
    from scipy.sparse.csgraph import breadth_first_order

    count, items = len(successors), np.arange(len(successors))
    linked = successors >= 0
    chains = _components(items[linked], successors[linked], count)
    sizes = np.bincount(chains)
    lasts = np.zeros(len(sizes), int)
    np.maximum.at(lasts, chains, items)  # a closed chain may end anywhere
    lasts[chains[~linked]] = items[~linked]
    firsts = successors[lasts]
    heads = np.delete(items, successors[linked])
    firsts[chains[heads]] = heads
    # With each chain tied to the next, one walk passes through them all.
    onward = successors.copy()
    onward[lasts] = np.roll(firsts, -1)
    path = csr_matrix((np.ones(count), onward, np.arange(count + 1)), shape=(count, count))
    return breadth_first_order(path, firsts[0], return_predecessors=False), sizes


def _components(first: Integers, second: Integers, count: int) -> Integers:
    """Number the connected groups of `count` items, given the pairs that are linked."""
    from scipy.sparse import coo_matrix
    from scipy.sparse.csgraph import connected_components

    links = coo_matrix((np.ones(len(first), bool), (first, second)), shape=(count, count))
    return np.asarray(connected_components(links, directed=False)[1])
