"""The two ways to draw a map's patches: with smooth lines, or along the edges of their cells."""

from __future__ import annotations

from typing import NamedTuple, Protocol

import numpy as np

from ..arrays import Floats, Integers
from ..feedback import Feedback
from ..formats.tracer import Tracer
from ..rasters.patches import Patches, find_contacts
from .boundaries import Boundaries
from .smoothing import smooth_arcs
from .tracing import Ground, joined_lines, line_strings, outlines, ring_polygons


class Contacts(NamedTuple):
    """Lines as WKB, the (lines, 2) numbers of the patches on their sides, and their lengths."""

    lines: list[bytes]
    patches: Integers
    lengths: Floats


class Linework(Protocol):
    """Polygons that tile a map, and the contacts that lie exactly on their edges."""

    def polygons(self, feedback: Feedback) -> list[bytes]:
        """Return a valid multipolygon for each patch, as WKB."""

    def contacts(self, feedback: Feedback) -> Contacts:
        """Return each line between two patches once."""


class SmoothLines:
    """`Linework` of curves. Each patch has the area of its cells."""

    def __init__(self, patches: Patches, ground: Ground, feedback: Feedback) -> None:
        self._ground = ground
        self._boundaries = Boundaries(patches.numbers)
        self._curves = smooth_arcs(self._boundaries.arcs, feedback.stage(0.3, 1))

    def polygons(self, feedback: Feedback) -> list[bytes]:
        """Return a valid multipolygon for each patch, as WKB."""
        rings = self._boundaries.rings(self._curves)
        feedback.advance(0.5)
        return ring_polygons(*rings, self._ground.grid)

    def contacts(self, feedback: Feedback) -> Contacts:
        """Return each line between two patches once."""
        sides = np.column_stack([self._boundaries.right, self._boundaries.left])
        order = np.lexsort(sides.T[::-1])
        order = order[sides[order, 0] > 0]
        lines = line_strings(self._curves.take(order), self._ground.grid)
        feedback.advance(0.5)
        return Contacts(lines, sides[order], self._ground.lengths(lines))


class CellEdges:
    """`Linework` in steps."""

    def __init__(self, patches: Patches, ground: Ground, tracer: Tracer) -> None:
        self._patches, self._ground, self._tracer = patches, ground, tracer

    def polygons(self, feedback: Feedback) -> list[bytes]:
        """Return a valid multipolygon for each patch, as WKB."""
        return outlines(self._patches.numbers, self._ground.grid, self._tracer, feedback)

    def contacts(self, feedback: Feedback) -> Contacts:
        """Return each line between two patches once, with its length less the steps."""
        lines, sides, grid = [], [], self._ground.grid
        for first, second, segments in find_contacts(self._patches):
            feedback.advance(first / self._patches.count)
            for line in joined_lines(segments, grid, self._tracer):
                lines.append(line)
                sides.append((first, second))
        # Steps would add up to 41%.
        simplified = [self._tracer.simplify(line, max(grid.cell_size)) for line in lines]
        return Contacts(
            lines, np.array(sides, int).reshape(-1, 2), self._ground.lengths(simplified)
        )
