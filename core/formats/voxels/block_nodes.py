"""The planes on which a table's points lie, and the angle at which they run."""

from __future__ import annotations

import numpy as np

from ...arrays import Floats, Integers

# Coordinates this close, as a share of the distance between neighbours, differ only by rounding.
SLACK = 0.25
_NEIGHBOURS_SOUGHT = 50_000
# A quarter turn gives the same grid. The cut is where no one would put a grid on purpose.
_LEAST_ANGLE = np.radians(-44.63)


def gather(values: Floats, tolerance: float) -> tuple[Floats, Integers, float]:
    """Rising nodes, each value's node, and the widest spread of the values at one node."""
    distinct = np.unique(values)
    starts = np.flatnonzero(np.diff(distinct, prepend=-np.inf) > tolerance)
    counts = np.diff(starts, append=len(distinct))
    lows = distinct[starts]
    above = distinct - np.repeat(lows, counts)
    nodes = lows + np.add.reduceat(above, starts) / counts
    return nodes, np.searchsorted(lows, values, "right") - 1, float(above.max())


def level_tolerance(heights: Floats, plan: Floats) -> float:
    """The size of the rounding noise in the third coordinate, if there is any."""
    distinct = np.unique(heights)
    gaps = np.unique(np.diff(distinct))
    for step in np.flatnonzero(gaps[1:] > 8 * gaps[:-1])[::-1]:
        spread = gather(distinct, gaps[step])[2]
        if spread < gaps[step + 1] / 8:
            # Thin layers are not noise: they lie above one another.
            order = np.lexsort((heights, *plan))
            stacked = ~np.diff(plan[:, order]).any(axis=0)
            rises = np.diff(heights[order])[stacked]
            if not ((rises > 0) & (rises <= spread)).any():
                return spread
    return 0.0


def neighbours(plan: Floats, levels: Integers) -> Floats:
    """(2, m) steps from points to the nearest other point on the same level."""
    from scipy.spatial import KDTree

    apart = 4 * np.ptp(plan, axis=1).max() + 1
    counts = np.bincount(levels)
    fullest = np.argsort(-counts, kind="stable")
    enough = np.searchsorted(np.cumsum(counts[fullest]), _NEIGHBOURS_SOUGHT) + 1
    chosen = np.isin(levels, fullest[:enough])
    points = np.unique(np.column_stack([*plan[:, chosen], levels[chosen] * apart]), axis=0)
    asked = points[:: len(points) // (2 * _NEIGHBOURS_SOUGHT) + 1]
    distances, nearest = KDTree(points).query(asked, [2], distance_upper_bound=apart / 2)
    found = np.isfinite(distances[:, 0])
    return (points[nearest[found, 0], :2] - asked[found, :2]).T


def turned(points: Floats, angle: float) -> Floats:
    """(2, n) coordinates along axes that are turned anticlockwise by `angle` radians."""
    cos, sin = np.cos(angle), np.sin(angle)
    return np.array([[cos, sin], [-sin, cos]]) @ points


def find_angle(points: Floats, steps: Floats, tolerance: float) -> float:
    """The grid's angle from distinct (2, n) points; exactly 0 if rounding could explain it."""
    # Four times the bearing is the same along rows and columns, in either direction.
    bearings = np.exp(4j * np.arctan2(steps[1], steps[0]))
    trials = bearings[:: len(bearings) // 50 + 1]
    usual = max(trials, key=lambda trial: np.count_nonzero(np.abs(bearings - trial) < 0.6))
    angle = float(np.angle(bearings[np.abs(bearings - usual) < 0.9].sum())) / 4
    # A small error in the angle smears distant rows together, so the fit grows outwards.
    points = points - points[:, [np.hypot(*(points - np.median(points, 1)[:, None])).argmin()]]
    points = points[:, np.argsort(np.hypot(*points), kind="stable")]
    # It starts with points at several nodes, however many copies of each the noise has made.
    least = 16 * int(np.count_nonzero(np.hypot(*points) <= tolerance))
    for count in least * 2 ** np.arange((len(points[0]) // least).bit_length() + 1):
        angle += _correction(turned(points[:, :count], angle), tolerance)
    angle = (angle - _LEAST_ANGLE) % (np.pi / 2) + _LEAST_ANGLE
    askew, straight = (
        max(gather(axis, tolerance)[2] for axis in turned(points, a)) for a in (angle, 0)
    )
    drift = abs(angle) * np.ptp(points, axis=1).max()
    return 0.0 if max(drift, straight) <= 2 * askew + tolerance / 1000 else float(angle)


def _correction(local: Floats, tolerance: float) -> float:
    """The further turn that best straightens the rows and columns, by least squares."""
    moment = weight = 0.0
    for sign, (across, along) in ((-1, local), (1, local[::-1])):
        nodes, line, _ = gather(across, tolerance)
        arm = along - (np.bincount(line, along) / np.bincount(line))[line]
        moment += sign * arm @ (across - nodes[line])
        weight += arm @ arm
    return float(moment / weight) if weight else 0.0


def completed(nodes: Floats) -> tuple[Floats, Integers]:
    """The nodes with any planes that a regular grid lacks, and where the given ones are in them."""
    places = np.arange(len(nodes))
    if len(nodes) < 3:
        return nodes, places
    gaps = np.diff(nodes)
    step = np.median(gaps[gaps < 1.5 * gaps.min()])
    if np.ptp(nodes) > 100 * len(nodes) * step:
        return nodes, places
    spans = np.rint(gaps / step).astype(int)
    single = np.flatnonzero(spans == 1)
    wide = len(spans) - len(single)
    # Gaps that only widen towards the ends are padding, even if they are whole multiples.
    inner = np.ptp(single) >= len(single)
    if wide and not (len(single) >= wide if inner else wide == 1 and len(single) > 2):
        return nodes, places
    filled = np.concatenate([[0], np.cumsum(spans)])
    regular = np.linspace(nodes[0], nodes[-1], filled[-1] + 1)
    misfit = np.abs(regular[filled] - nodes).max() / step
    return (regular, filled) if misfit < (0.08 if wide else 0.01) else (nodes, places)
