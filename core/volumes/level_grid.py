"""The north-up grid on which a mesh's levels are drawn."""

from __future__ import annotations

import math

import numpy as np

from ..arrays import Floats, Mask
from ..feedback import Feedback
from ..grid import Grid
from ..mesh import Mesh

# Raster cells across the smallest mesh cell, where their edges cannot meet. From √2, even a rotated
# mesh cell is sure to hold the centre of one.
_FINE, _ENOUGH = 4.0, 1.5
# Cells in all levels together: what is spent on looks, and what on losing no mesh cell.
_AMPLE, _MOST = 16_000_000, 100_000_000
_MOST_IN_LEVEL = 4_000_000
_MAX_DIVISOR = 50


def level_grid(mesh: Mesh, occupied: Mask, feedback: Feedback) -> Grid:
    """An even mesh's own cells, or else regular ones over the `occupied` (rows, columns)."""
    turn = np.abs(mesh.matrix[:, :2])
    aligned = min(turn[0, 0] + turn[1, 1], turn[0, 1] + turn[1, 0]) < 1e-9 * turn.max()
    columns, rows = mesh.columns, mesh.rows
    even = aligned and all(_fits(edges, len(edges) - 1) for edges in (columns, rows))
    if not even and occupied.any():
        columns, rows = _spanning(columns, occupied.any(0)), _spanning(rows, occupied.any(1))
    corners = mesh.to_map(np.array(np.meshgrid(columns[[0, -1]], rows[[0, -1]])).reshape(2, -1))
    spans = np.ptp(corners, axis=1)

    levels, own = mesh.shape[0], (len(columns) - 1) * (len(rows) - 1)
    most = max(min(_MOST // levels, _MOST_IN_LEVEL), 4 * own)
    if aligned:
        axes = (columns, rows) if turn[0, 0] > turn[0, 1] else (rows, columns)
        needed = np.array([abs(e[-1] - e[0]) / np.abs(np.diff(e)).min() for e in axes])
        exact = np.array([exact_count(edges) for edges in axes])
    else:
        sides = np.hypot(*turn) * [np.abs(np.diff(edges)).min() for edges in (columns, rows)]
        needed, exact = spans / sides.min(), np.zeros(2)
    ample = min(_AMPLE // levels, _MOST_IN_LEVEL)
    fine = needed * np.clip(math.sqrt(ample / needed.prod()), _ENOUGH, _FINE)
    counts = np.where(exact > 0, exact, fine)
    if counts.prod() > most:
        counts = np.minimum(counts, fine)
    if counts.prod() > most:
        counts = np.minimum(counts * math.sqrt(most / counts.prod()), most)
        if (counts < needed).any():
            feedback.warn(
                "The mesh's cells differ so much in size that the raster of levels, and slices "
                "of it, lose some of the smallest. Limit the extent to the core of the mesh."
            )
    width, height = np.ceil(counts).astype(int).tolist()
    west, north = float(corners[0].min()), float(corners[1].max())
    across, down = (spans / [width, height]).tolist()
    return Grid(height, width, (west, across, 0.0, north, 0.0, -down), mesh.crs)


def _spanning(edges: Floats, occupied: Mask) -> Floats:
    first, last = np.flatnonzero(occupied)[[0, -1]]
    return edges[first : last + 2]


def exact_count(edges: Floats) -> int:
    """The fewest equal cells whose edges include all of these, or 0 if there is no such number."""
    widths = np.abs(np.diff(edges))
    counts = (int(np.rint(widths / widths.min() * n).sum()) for n in range(1, _MAX_DIVISOR + 1))
    return next((count for count in counts if _fits(edges, count)), 0)


def _fits(edges: Floats, count: int) -> bool:
    """To within a hundredth of a cell, as files round their coordinates."""
    steps = (edges - edges[0]) / (edges[-1] - edges[0]) * count
    whole = np.rint(steps)
    return bool(np.abs(steps - whole).max() < 0.01 and np.diff(whole).all())
