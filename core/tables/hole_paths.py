"""Where intervals lie from top to base, given only the places of their middles."""

from __future__ import annotations

import numpy as np

from ..arrays import Floats, Integers
from .holes import Holes

# Intervals are cut more coarsely than asked if they would gain more pieces than this.
_MOST_PIECES = 2_000_000


def interval_ends(holes: Holes, rows: Integers, middles: Floats) -> tuple[Floats, Floats]:
    """Return (axes, rows) of the intervals' tops and of their bases, along the path of their
    middles. `rows` are in the holes' order.

    A hole of one interval shows no direction, so both its ends are at its middle.
    """
    depths = (holes.tops[rows] + holes.bases[rows]) / 2
    steps = np.where(np.diff(holes.numbers[rows]) == 0, np.diff(depths), np.nan)
    slopes = np.diff(middles) / np.where(steps > 0, steps, np.nan)
    above, below = (np.pad(slopes, ((0, 0), at), constant_values=np.nan) for at in ((1, 0), (0, 1)))
    half = (holes.bases[rows] - holes.tops[rows]) / 2
    return (
        middles - half * np.nan_to_num(np.where(np.isnan(above), below, above)),
        middles + half * np.nan_to_num(np.where(np.isnan(below), above, below)),
    )


def cut_intervals(holes: Holes, middles: Floats, longest: float) -> tuple[Integers, Floats, Floats]:
    """Cut each interval into equal pieces, no longer than `longest` in the unit of depths.

    `middles` is (axes, rows) for every row of the table. Return each piece's row, the (axes,
    pieces) of their middles, and their lengths.
    """
    placed = holes.order[np.isfinite(middles[:, holes.order]).all(axis=0)]
    tops, bases, lengths = middles.copy(), middles.copy(), holes.lengths
    if len(placed):
        tops[:, placed], bases[:, placed] = interval_ends(holes, placed, middles[:, placed])
    longest = max(longest, float(lengths.sum()) / _MOST_PIECES)
    counts = np.ceil(lengths / longest).clip(1).astype(np.intp)
    rows = np.repeat(np.arange(len(counts)), counts)
    ranks = np.arange(len(rows)) - (counts.cumsum() - counts)[rows]
    # From −1 at the top to 1 at the base
    shares = (2 * ranks + 1) / counts[rows] - 1
    ends = np.where(shares < 0, tops[:, rows], bases[:, rows])
    places = middles[:, rows] + np.abs(shares) * (ends - middles[:, rows])
    return rows, places, (lengths / counts)[rows]
