"""Redrawing stepped arcs as curves that keep their areas and never touch. Lengths are in cells.

The curve is Whittaker's smoother (Eilers 2003, Analytical Chemistry 75, 3631), which minimises
Σ weight × |curve − point|² + stiffness × Σ |change of direction|². Weights are raised where it
strays, or crowds another line. With infinite weights it is the arc itself, which crosses nothing.
"""

from __future__ import annotations

import numpy as np

from ..arrays import Floats, Integers, Mask
from ..feedback import Feedback
from .boundaries import Arcs
from .polylines import Points, Polylines, count_up, crowded_segments, simplify

# Where nothing holds it, the curve halves a wave of 2π × stiffness^¼ = 20 cells.
_STIFFNESS = 100.0
# Weights grow, over so many fits, where the curve is further from its point than the slack. The
# middles of a straight line's steps are up to half a cell from it.
_FITS, _SLACK = 4, 0.55
# Restoring an area and dropping vertices move a line too. In all it moves by about a cell at most,
# which is too little to pass over an island.
_MOST_STRAY, _MOST_SHIFT, _TOLERANCE = 0.75, 0.25, 0.06
# Arcs as they come are twice as far apart.
_CLEARANCE = 0.25
# Each time a stretch is at fault its weights grow by this factor, and so do those of the points
# within reach. After so many times its arc is left as it came.
_TIGHTENING, _REACH, _MOST_FAULTS = 4.0, 2, 16
# A stiff curve would swell behind the tip of a dyke, like a match head. So it bends freely where
# the points this many before and after are within this width, with this share of its stiffness.
_TIP_LENGTH, _TIP_WIDTH, _TIP_STIFFNESS = 5, 2.0, 0.003
# Arcs of fewer points than this would shrink away, so they are held more tightly.
_SHORT = 12
# A vertex is kept at least this often, which spares the simplifier most of its passes.
_LONGEST_SPAN = 32
# The points by which a loop is continued past its ends. Their pull has faded by then.
_OVERLAP = 24
# The weight of a junction, and the points that are worked on at once
_FIXED, _BATCH = 1e10, 50_000


def smooth_arcs(arcs: Arcs, feedback: Feedback) -> Polylines:
    """Return a curve for each arc, with the same junctions and the same area on each side."""
    source = arcs.lines
    points, kept = source.points.copy(), np.zeros(len(source.points), bool)
    kept[source.firsts] = kept[source.lasts] = True
    faults = np.zeros(len(points), np.int16)
    pending, done = ~arcs.straight, 0.0
    while pending.any():
        stage = feedback.stage(done, done := done + (1 - done) * 0.6)
        faulty = np.zeros(len(points), bool)
        chosen = np.flatnonzero(pending)
        batch_of = source.sizes[chosen].cumsum() // _BATCH
        for batch in np.split(chosen, np.flatnonzero(np.diff(batch_of)) + 1):
            stage.advance(batch[0] / len(pending))
            indices = source.indices(batch)
            points[indices], kept[indices], failed = _draw(arcs, batch, faults[indices])
            faulty[source.indices(batch[failed])] = True

        curves = Polylines(points, source.sizes).keep(kept)
        crowded, vertices = crowded_segments(curves, pending, _CLEARANCE), np.flatnonzero(kept)
        owners = curves.owners[crowded]
        first = np.maximum(vertices[crowded] - _REACH, source.firsts[owners])
        sizes = np.minimum(vertices[crowded + 1] + _REACH, source.lasts[owners]) + 1 - first
        faulty[first.repeat(sizes) + count_up(sizes)] = True

        pending = np.logical_or.reduceat(faulty, source.firsts) & ~arcs.straight
        pending &= np.maximum.reduceat(faults, source.firsts) < _MOST_FAULTS
        faults += faulty
    return Polylines(points, source.sizes).keep(kept)


def _draw(arcs: Arcs, batch: Integers, faults: Integers) -> tuple[Points, Mask, Mask]:
    """Return the new points of some arcs, which of them to keep, and which arcs lost area."""
    lines, loops = arcs.lines.take(batch), arcs.loops[batch]
    sizes = lines.sizes[lines.owners]
    points = _fit(lines, loops, _TIGHTENING**faults * (1 + (_SHORT / sizes) ** 4))

    # Every arc keeps a vertex that can restore its area, and a loop keeps at least four.
    spans = ((lines.sizes - 1) // np.where(loops, 4, 2)).clip(1, _LONGEST_SPAN)
    kept = count_up(lines.sizes) % spans[lines.owners] == 0
    kept[lines.lasts] = True
    kept = simplify(points, kept, _TOLERANCE / (1 + faults))
    curves = Polylines(points, lines.sizes).keep(kept)
    points[kept], failed = _restore_areas(curves, loops, arcs.areas[batch])

    given_up = np.maximum.reduceat(faults, lines.firsts) >= _MOST_FAULTS
    as_it_came = given_up[lines.owners]
    return np.where(as_it_came, lines.points, points), kept | as_it_came, failed & ~given_up


def _fit(lines: Polylines, loops: Mask, weights: Floats) -> Points:
    """Return where each point lies on its line's curve. The ends of open lines stay."""
    from scipy.linalg import solveh_banded

    overlaps = np.minimum(2 * lines.sizes, _OVERLAP) * loops
    sizes = lines.sizes + 2 * overlaps
    along = count_up(sizes) - overlaps.repeat(sizes)
    indices = lines.firsts.repeat(sizes) + along % (lines.sizes - loops).repeat(sizes)
    unrolled, weights = Polylines(lines.points[indices], sizes), weights[indices]
    weights[unrolled.firsts[~loops]] = weights[unrolled.lasts[~loops]] = _FIXED

    bending, forces = _bending(unrolled)
    for _ in range(_FITS):
        bands = bending.copy(order="F")
        bands[0] += weights
        solved = solveh_banded(bands, forces, overwrite_ab=True, lower=True, check_finite=False)
        moves = solved[:, 0] + 1j * solved[:, 1]
        strays = np.abs(moves)
        weights *= np.maximum(strays / _SLACK, 1) ** 3
    moves *= _MOST_STRAY / np.maximum(strays, _MOST_STRAY)

    moves = moves[(along >= 0) & (along < lines.sizes.repeat(sizes))]
    moves[lines.firsts] *= loops
    moves[lines.lasts] = moves[lines.firsts]
    return lines.points + moves


def _bending(lines: Polylines) -> tuple[Floats, Floats]:
    """Return the lower bands of the matrix of bending energy, and its (points, 2) forces."""
    steps = np.diff(lines.points, append=0)
    steps[lines.lasts] = 1
    # A point's change of direction is before × previous + own × itself + after × next.
    scale = np.sqrt(_STIFFNESS * np.where(_at_tips(lines), _TIP_STIFFNESS, 1))
    before, after = scale / np.roll(np.abs(steps), 1), scale / np.abs(steps)
    for ends in lines.firsts, lines.lasts:
        before[ends] = after[ends] = 0
    own = -before - after
    bands = [
        own**2 + np.roll(after**2, 1) + np.roll(before**2, -1),
        own * after + np.roll(before * own, -1),
        np.roll(before * after, -1),
    ]
    bends = after * steps - before * np.roll(steps, 1)
    forces = -(own * bends + np.roll(after * bends, 1) + np.roll(before * bends, -1))
    return np.array(bands, order="F"), np.array([forces.real, forces.imag]).T


def _at_tips(lines: Polylines) -> Mask:
    """Return which points are where a line doubles back round something thin."""
    behind, ahead = (np.roll(lines.points, shift) for shift in (_TIP_LENGTH, -_TIP_LENGTH))
    along = count_up(lines.sizes)
    inner = (along >= _TIP_LENGTH) & (along < lines.sizes[lines.owners] - _TIP_LENGTH)
    return inner & (np.abs(ahead - behind) < _TIP_WIDTH)


def _restore_areas(curves: Polylines, loops: Mask, areas: Floats) -> tuple[Points, Mask]:
    """Shift each curve sideways until it has its area. Also returns which would go too far."""
    points, firsts, lasts = curves.points, curves.firsts, curves.lasts
    chords = np.roll(points, -1) - np.roll(points, 1)
    chords[firsts] = chords[lasts] = (points[firsts + 1] - points[lasts - 1]) * loops
    normals = -1j * chords / np.abs(chords).clip(1e-9)
    # The area is a quadratic in the shift, so three values give it.
    less, now, more = (Polylines(points + s * normals, curves.sizes).areas() for s in (-1, 0, 1))
    slope, curvature, missing = (more - less) / 2, (more + less) / 2 - now, areas - now
    discriminant = slope**2 + 4 * curvature * missing
    shifts = 2 * missing / (slope + np.sqrt(discriminant.clip(0))).clip(1e-9)
    failed = (discriminant < 0) | (np.abs(shifts) > _MOST_SHIFT)
    return points + shifts.clip(-_MOST_SHIFT, _MOST_SHIFT)[curves.owners] * normals, failed
