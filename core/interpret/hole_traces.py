"""The drill holes that lie near a section, projected onto it."""

from __future__ import annotations

import struct
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import cycle, pairwise

import numpy as np

from ..arrays import Floats
from ..errors import InputError
from ..feedback import Feedback
from ..formats.categories import categories
from ..formats.vector import Features
from ..holes.points import PlacedRows
from ..lengths import length_unit_name, squeeze_at
from ..model.classes import MapClass, class_colours
from ..names import find_field
from ..rasters.coordinates import Coordinates
from ..tables.hole_paths import interval_ends
from ..tables.holes import HoleSettings, find_holes
from ..volumes.levels import LevelRaster
from ..wording import counted
from .backflag import points_in_model

HOLES_HELP = "Desurveyed intervals. The parts of holes that are near the line are drawn."
UNIT_HELP = "The field of the intervals by which holes are coloured, such as the logged rock."
TRACES = ("Holes on the section", "A line for each run of one unit, with its hole and offset.")


@dataclass(frozen=True)
class SectionHoles:
    """Desurveyed intervals, and any field of their units."""

    rows: PlacedRows
    unit_field: str = ""


@dataclass(frozen=True)
class Corridor:
    """A section's line as (2, n) `points` with their `distances`, the `reach` of distances that is
    drawn, the `width` to each side, and the vertical `exaggeration`."""

    points: Floats
    distances: Floats
    reach: tuple[float, float]
    width: float
    exaggeration: float

    def project(self, points: Floats, model: LevelRaster) -> tuple[Floats, Floats]:
        """Return how far (2, n) points are along the line and from it, in the model's unit."""
        from scipy.spatial import KDTree

        scale = np.ones((2, 1))
        if Coordinates(model.driver).turn(model.grid.crs):
            scale[0] = squeeze_at(float(self.points[1].mean()))
        scale *= self.distances[-1] / np.hypot(*np.diff(self.points * scale)).sum()
        line, points = self.points * scale, points * scale
        offsets, nearest = KDTree(line.T).query(points.T, distance_upper_bound=2 * self.width)
        nearest = nearest.clip(max=line.shape[1] - 1)
        tangents = np.gradient(line, axis=1)[:, nearest]
        beyond = ((points - line[:, nearest]) * tangents).sum(axis=0)
        return self.distances[nearest] + beyond / np.hypot(*tangents).clip(1e-30), offsets


def trace_holes(
    given: SectionHoles, corridor: Corridor, model: LevelRaster, feedback: Feedback
) -> Features:
    """Return the holes as lines in the section's coordinates. `label` names each hole once."""
    records = given.rows.records
    holes = find_holes(records, HoleSettings())
    if holes is None:
        raise InputError(
            f'"{records.name}" needs a field of the hole, such as "hole_id", and its depths.'
        )
    units, names = np.full(len(records), -1), [""]
    if given.unit_field:
        units, found = categories(records.columns[find_field(given.unit_field, records.columns)])
        names = [*found, ""]
    points = points_in_model(given.rows, model, feedback)
    rows = holes.order[np.isfinite(points[:, holes.order]).all(axis=0)]
    along, offsets = corridor.project(points[:2, rows], model)
    up = points[2, rows] / max(model.unit, 1) * corridor.exaggeration
    tops, bases = interval_ends(holes, rows, np.array([along, up]))
    start, end = corridor.reach
    near = (offsets <= corridor.width) & (np.abs(along.clip(start, end) - along) < 1e-6 * end)
    runs_on = holes.joined(rows)[1:] & (np.diff(units[rows]) == 0) & (near[1:] == near[:-1])
    edges = [0, *(np.flatnonzero(~runs_on) + 1).tolist(), len(rows)]
    lines: list[bytes] = []
    drawn: list[tuple[str, str, float, str]] = []
    for first, last in pairwise(edges if len(rows) else ()):
        if near[first]:
            hole = holes.names[holes.numbers[rows[first]]]
            label = "" if drawn and drawn[-1][0] == hole else hole
            offset = round(float(offsets[first:last].mean()), 2)
            drawn.append((hole, names[units[rows[first]]], offset, label))
            lines.append(_line_wkb(np.column_stack([tops[:, first], bases[:, first:last]]).T))
    within = f"within {corridor.width:,.4g} {length_unit_name(model.unit)} of the line"
    if count := len({row[0] for row in drawn}):
        feedback.note(f"Drew the parts of {counted(count, 'hole')} that are {within}.")
    else:
        feedback.warn(f"No hole is {within}. Check their CRS, or give a larger distance.")
    kinds = {"hole": str, "unit": str, "offset": float, "label": str}
    columns = {n: (kind, [row[i] for row in drawn]) for i, (n, kind) in enumerate(kinds.items())}
    return Features("LineString", "", lines, columns)


def unit_colours(units: Iterable[str], classes: Sequence[MapClass]) -> dict[str, tuple[int, ...]]:
    """Return each logged unit's colour: that of the class with its name, or else one that no
    class has. So a colour means one thing across the section."""
    names = sorted(filter(None, set(units)))
    of_class = {item.character.casefold(): tuple(item.colour) for item in classes}
    taken = {tuple(item.colour) for item in classes}
    palette = list(map(tuple, class_colours(len(classes) + len(names)).tolist()))
    spare = cycle([colour for colour in palette if colour not in taken] or palette)
    return {name: of_class.get(name.casefold()) or next(spare) for name in names}


def _line_wkb(points: Floats) -> bytes:
    return struct.pack("<BII", 1, 2, len(points)) + points.astype("<f8").tobytes()
