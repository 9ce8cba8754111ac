"""From the traces' coordinates to their distances along the line."""

from __future__ import annotations

import math

import numpy as np

from ..arrays import Floats, Integers
from ..errors import InputError
from ..sources.coordinates import EARTH_RADIUS

# Legs are this many times longer than the rounding of the coordinates, which would lengthen them.
_LEG = 20
# A line longer than this many times its own extent runs to and fro.
_WINDING = 4
# A line longer than this many times what its traces cover has a stray position, and not a gap.
_EMPTIEST = 20


def distances_along(name: str, points: Floats, step: float, metres: float | None) -> Floats:
    """Metres from the first trace, always rising. `points` is (2, traces), rounded to `step`, with
    NaN where unknown. `metres` is the size of their unit, or None for degrees."""
    known = np.flatnonzero(np.isfinite(points[0]))
    places = points[:, known]
    if metres is None:
        metres = math.radians(EARTH_RADIUS)
        places = _flattened(places)
    places, step = places * metres, step * metres
    # Where navigation is slower than the shots, traces repeat the last position.
    moved = np.r_[True, np.diff(places).any(axis=0)]
    known, places = known[moved], places[:, moved]
    lengths = np.hypot(*np.diff(places))
    if lengths.sum() > _WINDING * np.hypot(*np.ptp(places, axis=1)):
        raise InputError(
            f'The traces of "{name}" run to and fro, as in a 3D volume, or some coordinates are '
            "wrong. Export one line, or give the trace spacing (trace_spacing)."
        )
    if lengths.sum() > _EMPTIEST * np.median(lengths) * points.shape[1]:
        raise InputError(
            f'Trace {known[lengths.argmax() + 1] + 1:,} of "{name}" lies {lengths.max():,.0f} m '
            "from the one before, so some coordinates are wrong. Correct them, or give the trace "
            "spacing (trace_spacing)."
        )
    knots = _knots(lengths, step)
    traces = known[knots]
    reached = np.r_[0, np.hypot(*np.diff(places[:, knots])).cumsum()]
    every = np.arange(points.shape[1])
    beyond = every - every.clip(traces[0], traces[-1])
    distances = np.interp(every, traces, reached) + beyond * reached[-1] / np.ptp(traces)
    return distances - distances[0]


def _knots(lengths: Floats, step: float) -> Integers:
    """The positions to measure between: spaced beyond the rounding, and on both sides of any
    length that rounding cannot explain."""
    usual = float(np.median(lengths))
    legs = max(len(lengths) // math.ceil(_LEG * step / usual), 1)
    even = np.linspace(0, len(lengths), legs + 1).round().astype(int)
    odd = np.flatnonzero(np.abs(lengths - usual) > 3 * step)
    return np.unique(np.r_[even, odd, odd + 1])


def _flattened(degrees: Floats) -> Floats:
    """Longitude and latitude as degrees of a great circle, true between neighbours."""
    east = np.diff(np.unwrap(degrees[0], period=360)) * np.cos(np.radians(degrees[1, 1:]))
    return np.array([np.r_[0, east.cumsum()], degrees[1]])
