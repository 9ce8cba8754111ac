"""Small bodies that hide in a large background.

In an inversion most cells stay near the reference model. A method spends its classes where the
variance is, so a small or weak body can be left in the background, though it stands far out of it.
"""

from __future__ import annotations

import numpy as np

from ..arrays import Floats, Integers

# tests/volumes/test_small_bodies.py holds these limits.
# A body lies this many times as far from the middle of the background as the median cell does. In
# one layer of Gaussian noise, that is 6.7 standard deviations.
_FAR = 10
# It also reaches this share of the way to the farthest class, which an inversion's ripples do not.
_LEAST_CONTRAST = 0.1
_FEWEST_CELLS = 4
_MOST_BODIES = 4
_JUDGED_CELLS = 5000


def hidden_bodies(features: Floats, neighbours: Floats, centres: Floats) -> list[Integers]:
    """Return the cells of each body that none of the classes' `centres` stands for.

    `features` and `neighbours` are (features, cells). A body's cells lie far from the background,
    as do their neighbours, and are no blend of the classes, as the rim of a larger body is.
    """
    origin = np.median(features, axis=1)
    cells, beside, known = features.T - origin, neighbours.T - origin, centres - origin
    distances, contrasts = np.linalg.norm(cells, axis=1), np.linalg.norm(known, axis=1)
    far = max(_FAR * np.median(distances), _LEAST_CONTRAST * contrasts.max())
    backed = np.einsum("cf,cf->c", cells, beside) > far * distances / 2
    nearest = np.argmax(cells @ known.T - contrasts**2 / 2, axis=1)
    left = np.flatnonzero((distances > far) & backed & (contrasts[nearest] <= far))[:_JUDGED_CELLS]
    known, bodies = np.vstack([0 * origin, known[contrasts > far]]), []
    for _ in range(_MOST_BODIES):
        gaps = np.array([_distance_from_blends(cell, known) for cell in cells[left]])
        left, gaps = left[gaps > far], gaps[gaps > far]
        if len(left) < _FEWEST_CELLS:
            break
        # The body is the cells that are nearer to its peak than to the background.
        peak = cells[left[np.argsort(gaps)[-_FEWEST_CELLS // 2]]]
        inside = cells[left] @ peak > peak @ peak / 2
        if inside.sum() >= _FEWEST_CELLS:
            bodies.append(left[inside])
            known = np.vstack([known, cells[left[inside]].mean(axis=0)])
        left = left[~inside]
    return bodies


def _distance_from_blends(cell: Floats, contrasts: Floats) -> float:
    """Return how far a cell is from any sum of positive multiples of (classes, features)."""
    from scipy.optimize import nnls

    return float(nnls(contrasts.T, cell)[1])
