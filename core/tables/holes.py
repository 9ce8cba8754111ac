"""The rows of a table as they lie down drill holes, wells or soundings."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..arrays import Floats, Integers, Mask
from ..errors import InputError, import_table_package
from ..formats.categories import categories
from ..formats.columns import cell_texts
from ..names import matching_fields
from ..settings import Settings
from .hole_fields import BASE, DEPTH, HOLE, LINE, SOUNDING, TOP, position_fields
from .records import Records
from .values import rough_numbers

# A table that names no hole is one log if its depths run one way through this many rows.
_FEWEST_IN_LOG = 20


@dataclass(frozen=True, kw_only=True)
class HoleSettings(Settings):
    """Which fields place the rows in holes."""

    hole_field: str = HOLE.setting('"none" takes the rows as separate samples.')
    depth_field: str = DEPTH.setting("Fields of from and to need no naming.")

    def possible_fields(self, names: Collection[str]) -> list[str]:
        """Return the fields that `find_holes` and a report's sections may read."""
        given = [matching_fields(name, names) for name in (self.hole_field, self.depth_field)]
        named = [role.candidates(names) for role in (HOLE, SOUNDING, LINE, TOP, BASE, DEPTH)]
        fields = [name for group in (*given, *named, position_fields(names)) for name in group]
        return [name for name in dict.fromkeys(fields) if name]

    def fits(self, names: Collection[str]) -> bool:
        """Whether a table with these fields has those that are named."""
        given = (self.hole_field, self.depth_field)
        return all(
            name.casefold() in ("", "none") or matching_fields(name, names) for name in given
        )

    def or_stored(self, reading: Mapping[str, Any], names: Collection[str]) -> HoleSettings:
        """Return these settings or, if they name no field, those in a model's `reading` that fit
        a table with these fields."""
        stored = HoleSettings.from_mapping(reading)
        return stored if self == HoleSettings() and stored.fits(names) else self


@dataclass(frozen=True)
class Holes:
    """Each row's hole among `names`, or −1, and the depths of its top and its base.

    `fields` are those that were read. Unless the table `has_intervals`, a row reaches half-way to
    the next.
    """

    names: Sequence[str]
    numbers: Integers
    tops: Floats
    bases: Floats
    fields: tuple[str, ...]
    has_intervals: bool

    @cached_property
    def order(self) -> Integers:
        """The rows that are in a hole, hole by hole from the top down."""
        rows = np.flatnonzero(self.numbers >= 0)
        return rows[np.lexsort((self.bases[rows], self.tops[rows], self.numbers[rows]))]

    @property
    def depth_fields(self) -> tuple[str, ...]:
        """The fields of from and to, or that of the depth."""
        return self.fields[-2 if self.has_intervals else -1 :]

    @cached_property
    def members(self) -> list[Integers]:
        """The rows of each hole that has any, from the top down."""
        return np.split(self.order, np.flatnonzero(np.diff(self.numbers[self.order])) + 1)

    @property
    def lengths(self) -> Floats:
        """Each row's length. One that has none, or is in no hole, gets the median."""
        lengths = np.where(self.numbers >= 0, self.bases - self.tops, 0)
        known = lengths > 0
        return np.where(known, lengths, np.median(lengths[known]) if known.any() else 1)

    def joined(self, rows: Integers) -> Mask:
        """Return whether each of these rows, which are in `order`, goes on from the one before.

        A gap that is longer than either row parts them.
        """
        tops, bases = self.tops[rows], self.bases[rows]
        lengths = bases - tops
        near = tops[1:] - bases[:-1] <= np.minimum(lengths[1:], lengths[:-1]) * 1.001
        return np.append(False, near & (np.diff(self.numbers[rows]) == 0))[: len(rows)]

    def count_beds(self, classes: Integers) -> int:
        """Return how many unbroken runs of one class there are. Class 0 is none."""
        rows = self.order[classes[self.order] > 0]
        return len(rows) - int(np.sum(self.joined(rows)[1:] & (np.diff(classes[rows]) == 0)))


def find_holes(records: Records, settings: HoleSettings) -> Holes | None:
    """Return how the rows lie in holes, or None if the table has no hole and depth."""
    names = records.columns
    if settings.hole_field.casefold() == "none" and not matching_fields("none", names):
        return None
    hole = HOLE.find(names, settings.hole_field) or SOUNDING.find(names)
    top, base, depth = TOP.find(names), BASE.find(names), DEPTH.find(names, settings.depth_field)
    has_intervals = bool(top and base) and (not settings.depth_field or depth in (top, base))
    vertical = (top, base) if has_intervals else (depth or top or base,)
    found = _place_rows(records, hole, vertical) if all(vertical) else None
    if found is None and (settings.hole_field or settings.depth_field):
        raise InputError(
            f'No hole of "{records.name}" has rows at several depths. Name the field of the hole '
            "(HOLE_FIELD) and that of the depth (DEPTH_FIELD)."
        )
    return found


def _place_rows(records: Records, hole: str, vertical: tuple[str, ...]) -> Holes | None:
    # Depths are written with either sign.
    depths = np.array([rough_numbers(records.columns[name], records.marks) for name in vertical])
    depths = -depths if (depths < 0).sum() > (depths > 0).sum() else depths
    known = np.isfinite(depths).all(axis=0)
    if hole:
        numbers, names = categories(records.columns[hole], is_blank=lambda name: not name)
    elif (soundings := _soundings_by_place(records)) is not None:
        numbers, names = soundings, tuple(map(str, range(1, soundings.max() + 2)))
    elif _is_one_log(depths[0, known]):
        numbers, names = np.zeros(len(records), np.intp), (records.name,)
    else:
        return None
    numbers = np.where(known, numbers, -1)
    tops, bases = depths.min(axis=0), depths.max(axis=0)
    fields = tuple(filter(None, (hole, *vertical)))
    holes = Holes(names, numbers, tops, bases, fields, len(vertical) == 2)
    steps = np.where(np.diff(numbers[holes.order]) == 0, np.diff(tops[holes.order]), 0)
    if not (steps > 0).any():
        return None
    return holes if holes.has_intervals else _as_intervals(holes, steps)


def _as_intervals(holes: Holes, steps: Floats) -> Holes:
    """Return point samples as reaching half-way to the next, but no farther than is usual."""
    order = holes.order
    steps = np.where(steps > 0, steps, np.nan)
    above, below = np.append(np.nan, steps), np.append(steps, np.nan)
    by_hole = import_table_package("pandas").Series(below).groupby(holes.numbers[order])
    usual = by_hole.transform("median").fillna(np.nanmedian(steps)).to_numpy()
    tops, bases = holes.tops.copy(), holes.bases.copy()
    tops[order] -= np.where(above <= 2 * usual, above, usual) / 2
    bases[order] += np.where(below <= 2 * usual, below, usual) / 2
    return Holes(holes.names, holes.numbers, tops, bases, holes.fields, False)


def _is_one_log(depths: Floats) -> bool:
    steps = np.diff(depths)
    return len(depths) >= _FEWEST_IN_LOG and bool((steps > 0).all() or (steps < 0).all())


def _soundings_by_place(records: Records) -> Integers | None:
    """Number the places of a table that has lines, in order of first use."""
    fields = [LINE.find(records.columns), *position_fields(records.columns)[:2]]
    if not all(fields):
        return None
    cells = {name: cell_texts(records.columns[name]) for name in fields}
    frame = import_table_package("pandas").DataFrame(cells)
    return np.asarray(frame.groupby(list(cells), sort=False).ngroup())
