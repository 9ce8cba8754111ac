"""The growing cells with which an inversion keeps its boundaries far from the data."""

from __future__ import annotations

import numpy as np

from ..arrays import Floats
from ..mesh import Mesh

_SAME = 1.02
_LEAST_CORE = 3


def core_of(mesh: Mesh) -> tuple[slice, slice, slice]:
    """The cells that are not padding. A mesh that is merely uneven is core throughout."""
    levels, *across = mesh.widths
    cores = [_core(widths) for widths in across]
    even = [widths.max() <= _SAME * widths.min() for widths in across]
    if not any(cores) or not all(core or flat for core, flat in zip(cores, even, strict=True)):
        cores = [None, None]
    rows, columns = (core or slice(0, len(w)) for core, w in zip(cores, across, strict=True))
    side = max(widths[core].min() for core, widths in zip((rows, columns), across, strict=True))
    return _core_levels(levels, float(side) if any(cores) else 0), rows, columns


def _core(widths: Floats) -> slice | None:
    """The even middle of an axis whose cells grow to at least twice its size at both ends."""
    first, last = _growth(widths[::-1]), _growth(widths)
    middle = widths[first : len(widths) - last]
    if not (first and last) or len(middle) < _LEAST_CORE:
        return None
    usual = np.median(middle)
    if (np.abs(middle / usual - 1) < _SAME - 1).mean() < 0.6:
        return None
    return slice(first, len(widths) - last) if min(widths[[0, -1]]) >= 2 * usual else None


def _growth(widths: Floats) -> int:
    """How many cells at the end lead up to it from the finest, never shrinking on the way."""
    start = len(widths) - 1
    while start and widths[start - 1] <= _SAME * widths[start]:
        start -= 1
    run = widths[start:]
    # The finest may be a local refinement, so the core is the longest stretch of equal cells.
    stretch = np.cumsum(np.append(0, run[1:] > _SAME * run[:-1]))
    return int((stretch > np.bincount(stretch).argmax()).sum())


def _core_levels(widths: Floats, side: float) -> slice:
    """Levels thicken with depth in many models. They are padding after an even core, or else once
    they are over twice as thick as the core's cells are wide (`side`; 0 without side padding)."""
    top, bottom = _growth(widths[::-1]), _growth(widths)
    usual = widths[len(widths) - bottom - 1]
    even = (np.abs(widths / usual - 1) < _SAME - 1).sum()
    if even >= max(_LEAST_CORE, len(widths) * (0.34 if side else 0.5)):
        least = (2 if side else 8) * usual
        top = top * (widths[0] >= least and top + bottom < len(widths))
        return slice(int(top), int(len(widths) - bottom * (widths[-1] >= least)))
    fine = np.flatnonzero(widths <= 2 * side)
    return slice(int(fine[0]), int(fine[-1]) + 1) if len(fine) else slice(0, len(widths))
