"""Desurveying: from tables of collars, surveys and intervals to the place of each interval."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..arrays import Floats, Integers, Mask
from ..errors import InputError
from ..feedback import Feedback
from ..formats.categories import categories
from ..formats.columns import cell_texts
from ..formats.headings import split_unit
from ..lengths import UNITS, length_unit_name, metres_in
from ..names import heading_key, matching_fields
from ..pipeline.run import Run
from ..settings import Settings, setting
from ..tables.hole_fields import (
    AZIMUTH,
    BASE,
    DIP,
    EASTING,
    ELEVATION,
    HOLE,
    LONGITUDE,
    NORTHING,
    SURVEYED,
    TOP,
    Role,
    signed_numbers,
)
from ..tables.records import Records
from ..wording import counted, listed, quoted
from .curvature import Stations, directions
from .intervals import PlacedIntervals

TITLE = "Desurvey drill holes"
# name: (label, help)
TABLES: dict[str, tuple[str, str]] = {
    "collars": ("Collars", "A row for each hole: its name, easting, northing and elevation."),
    "surveys": (
        "Surveys",
        "A row for each reading: hole, depth, azimuth and dip. A hole without any takes the "
        "azimuth and dip of its collar, or else is vertical.",
    ),
    "intervals": ("Intervals", "Assays or logs: hole, from and to, or hole and depth."),
}
OUTPUT: tuple[str, str] = (
    "Placed intervals",
    "Every row and field of the intervals, with its middle in x, y and z.",
)

_NO_COLLAR, _NO_SURVEY = "no collar", "no survey"
_REVERSED, _BAD_DEPTHS, _BAD_READINGS = "a reversal", "unusable depths", "unusable readings"
_STRAY_READINGS = "stray readings"
# What is said of the holes that have each fault
_FAULTS = {
    _NO_COLLAR: "no collar, so no position",
    _REVERSED: "a survey that turns back, as when a dip has the wrong sign, so no position",
    _BAD_DEPTHS: "rows whose depths are blank, negative or in the wrong order, so no position",
    _BAD_READINGS: "survey readings that are blank or out of range, which are left out",
    _STRAY_READINGS: "survey readings but no collar or intervals, as when a name is mistyped",
    _NO_SURVEY: "no survey, taken as vertical",
    "upward": "a dip that points upward",
    "overlaps": "intervals that overlap",
    "gaps": "gaps between intervals",
}
_MOST_NAMED = 200
_SHARPEST_TURN = np.radians(120)
# Depths are rounded when they are written, so intervals that are this close meet.
_MEETING = 0.005
# Wells start nearly upright, and so within this many degrees of 0 if that is the vertical.
_UPRIGHT = 30


def _unit_setting(label: str, help: str) -> Any:
    choices = {"auto": "As stated", "m": "Metres", "ft": "Feet", "US ft": "US survey feet"}
    return setting("auto", label, help, choices=choices, advanced=False)


@dataclass(frozen=True, kw_only=True)
class DesurveySettings(Settings):
    """How the three tables are read."""

    depth_unit: str = _unit_setting(
        "Unit of depths",
        'As stated, it is that of a heading such as "From (ft)", or else that of the collars.',
    )
    collar_unit: str = _unit_setting(
        "Unit of the collars' coordinates",
        "The result is in this unit. As stated, it is that of their CRS or their headings.",
    )
    dips: str = setting(
        "auto",
        "Dips",
        "Worked out, the sign that most holes have is down. Choose it if most were drilled upward.",
        choices={
            "auto": "Work it out",
            "negative": "Negative is down",
            "positive": "Positive is down",
            "inclination": "From the vertical: 0 is down",
        },
    )
    hole_field: str = HOLE.setting("In any of the tables.")
    x_field: str = EASTING.setting()
    y_field: str = NORTHING.setting()
    z_field: str = ELEVATION.setting()
    depth_field: str = SURVEYED.setting("In the surveys.")
    azimuth_field: str = AZIMUTH.setting()
    dip_field: str = DIP.setting()
    from_field: str = TOP.setting()
    to_field: str = BASE.setting()


@dataclass(frozen=True)
class HoleTables:
    """The three tables. Collars that are a layer have (3, rows) of `points`, with NaN for no Z.
    `unit` is the metres in a unit of their CRS, or 0."""

    collars: Records
    surveys: Records | None
    intervals: Records
    points: Floats | None = None
    unit: float = 0.0

    @property
    def given(self) -> list[Records]:
        """The collars, the intervals, and any surveys."""
        return [self.collars, self.intervals, *([self.surveys] if self.surveys else [])]


def desurvey_holes(tables: HoleTables, settings: DesurveySettings, run: Run) -> PlacedIntervals:
    """Place the middle of every interval, log the holes' faults, and write the run's "output"."""
    run.reserve_tables(file for table in tables.given for file in table.files)
    for table in tables.collars, tables.intervals:
        if not len(table):
            raise InputError(f'"{table.name}" has no rows. Check any filter or selection.')
    placed = Desurvey(tables, settings, run.feedback).place()
    for fault, names in placed.faults.items():
        say = run.feedback.note if fault == "gaps" else run.feedback.warn
        say(f"{counted(len(names), 'hole')} with {_FAULTS[fault]}: {listed(names, _MOST_NAMED)}.")
    count = np.count_nonzero(np.isfinite(placed.points[0]))
    run.feedback.note(f"Placed {count:,} of {len(placed.records):,} intervals.")
    placed.write(run)
    run.feedback.advance(1)
    return placed


class Desurvey:
    """The work on one set of tables. Holes are numbered alike in all, with −1 for a blank name."""

    def __init__(self, tables: HoleTables, settings: DesurveySettings, feedback: Feedback) -> None:
        self._tables, self._settings, self._feedback = tables, settings, feedback
        self._fields = [_hole_field(table, tables, settings.hole_field) for table in tables.given]
        pairs = zip(tables.given, self._fields, strict=True)
        cells = [name for table, field in pairs for name in cell_texts(table.columns[field])]
        codes, self._names = categories(np.array(cells, object), is_blank=lambda name: not name)
        self._of_collars, self._of_intervals, self._of_surveys = np.split(
            codes, np.cumsum([len(tables.collars), len(tables.intervals)])
        )
        self._faults: dict[str, Integers] = {}
        headings = [EASTING.find(tables.collars.columns, settings.x_field)]
        headings += [ELEVATION.find(tables.collars.columns, settings.z_field)]
        self._unit = UNITS.get(settings.collar_unit) or tables.unit or _stated_unit(*headings)

    def place(self) -> PlacedIntervals:
        """Return the intervals with their middles, and the holes' faults."""
        holes, collars = self._of_intervals, self._collars()
        tops, bases, unit = self._depths()
        has_collar = np.isfinite(collars[:, holes]).all(axis=0)
        if not has_collar.any():
            raise InputError(
                f'No hole of "{self._tables.intervals.name}" has a collar with coordinates. The '
                f"holes' names were taken from {quoted(self._fields[:2])}: check that they match."
            )
        ordered = (tops >= 0) & (bases >= tops)
        self._faults |= {_NO_COLLAR: holes[~has_collar], _BAD_DEPTHS: holes[~ordered]}
        self._find_gaps(holes[ordered], tops[ordered], bases[ordered])
        stations = self._stations(np.unique(holes[has_collar]), unit)
        self._faults[_REVERSED] = stations.holes[stations.doglegs > _SHARPEST_TURN]
        rows = has_collar & ordered & ~np.isin(holes, self._faults[_REVERSED])
        middles = (tops + bases)[rows] / 2 * self._scale(unit)
        points = np.full((3, len(holes)), np.nan)
        points[:, rows] = collars[:, holes[rows]] + stations.offsets(holes[rows], middles)
        self._note_units(unit)
        names = [*self._names, "(blank)"]
        faults = {
            fault: [names[hole] for hole in np.unique(self._faults[fault]).tolist()]
            for fault in _FAULTS
            if len(self._faults.get(fault, ()))
        }
        return PlacedIntervals(self._tables.intervals, points, faults)

    def _read(self, table: Records, role: Role, given: str) -> tuple[Floats, str]:
        field = role.require(table, given)
        self._feedback.note(f'The {role.words} in "{table.name}" is "{field}".')
        try:
            return signed_numbers(table, field, self._feedback), field
        except InputError as error:
            raise InputError(f'In "{table.name}": {error}') from error

    def _collars(self) -> Floats:
        """Return (3, holes + 1), with NaN for a hole that has no collar, and for a blank name."""
        table, settings, drawn = self._tables.collars, self._settings, self._tables.points
        if drawn is None or settings.x_field:
            _refuse_degrees(table, settings)
            plan = [
                self._read(table, EASTING, settings.x_field)[0],
                self._read(table, NORTHING, settings.y_field)[0],
            ]
        else:
            plan = list(drawn[:2])
        has_z = drawn is not None and np.nan_to_num(drawn[2]).any()
        if drawn is not None and has_z and not ELEVATION.find(table.columns, settings.z_field):
            heights = drawn[2]
        else:
            heights, field = self._read(table, ELEVATION, settings.z_field)
            heights *= self._scale(_stated_unit(field))
        points, holes = np.array([*plan, heights]), self._of_collars
        known = np.isfinite(points).all(axis=0) & (holes >= 0)
        collars = np.full((3, len(self._names) + 1), np.nan)
        collars[:, holes[known]] = points[:, known]
        moved = known & (np.abs(collars[:, holes] - points) > _MEETING).any(axis=0)
        if moved.any():
            names = [self._names[hole] for hole in np.unique(holes[moved]).tolist()]
            raise InputError(
                f'"{table.name}" has more than one place for {listed(names, _MOST_NAMED)}. '
                "Keep one collar for each hole."
            )
        return collars

    def _depths(self) -> tuple[Floats, Floats, float]:
        """Return the intervals' tops and bases, and the metres in their unit, or 0."""
        table, settings = self._tables.intervals, self._settings
        has_base = BASE.find(table.columns, settings.to_field)
        has_top = TOP.find(table.columns, settings.from_field)
        tops, field = self._read(
            table, TOP if has_top or has_base else SURVEYED, settings.from_field
        )
        bases, other = self._read(table, BASE, settings.to_field) if has_base else (tops, field)
        surveys = self._tables.surveys
        surveyed = SURVEYED.find(surveys.columns, settings.depth_field) if surveys else ""
        return tops, bases, UNITS.get(settings.depth_unit) or _stated_unit(field, other, surveyed)

    def _scale(self, unit: float) -> float:
        """Return what turns lengths in that unit into the collars'. An unknown unit is the same."""
        return unit / self._unit if unit and self._unit else 1.0

    def _note_units(self, unit: float) -> None:
        if unit and self._unit:
            depths, collars = length_unit_name(unit), length_unit_name(self._unit)
            self._feedback.note(f"Depths are in {depths}, and x, y and z in {collars}.")
            return
        say = self._feedback.warn if unit not in (0, 1) else self._feedback.note
        say(
            "Depths and collars are taken to be in the same unit. If they are not, choose both "
            "units (DEPTH_UNIT, COLLAR_UNIT)."
        )

    def _find_gaps(self, holes: Integers, tops: Floats, bases: Floats) -> None:
        if (tops == bases).all():
            return
        order = np.lexsort((bases, tops, holes))
        holes, tops, bases = holes[order], tops[order], bases[order]
        # The deepest base so far in each hole, as complex numbers compare by real part first
        deepest = np.maximum.accumulate(holes + 1j * bases).imag
        apart = np.where(holes[1:] == holes[:-1], tops[1:] - deepest[:-1], 0)
        self._faults["gaps"] = holes[1:][apart > _MEETING]
        self._faults["overlaps"] = holes[1:][apart < -_MEETING]

    def _stations(self, needed: Integers, unit: float) -> Stations:
        """Return those holes' stations: from the surveys, or else the collars, or else vertical."""
        tables, settings = self._tables, self._settings
        readings = []
        if tables.surveys:
            depths, field = self._read(tables.surveys, SURVEYED, settings.depth_field)
            depths *= self._scale(UNITS.get(settings.depth_unit) or _stated_unit(field) or unit)
            azimuths, dips, usable = self._angles(tables.surveys, self._of_surveys, depths)
            holes = self._of_surveys
            wanted = np.isin(holes, needed)
            named = np.union1d(self._of_collars, self._of_intervals)
            self._faults[_STRAY_READINGS] = holes[np.isfinite(depths) & ~np.isin(holes, named)]
            self._faults[_BAD_READINGS] = holes[wanted & ~usable]
            readings.append(np.array([holes, depths, azimuths, dips])[:, wanted & usable])
            needed = np.setdiff1d(needed, holes[usable])
        if len(needed) and _own_field(tables.collars, DIP, settings.dip_field):
            holes, depths = self._of_collars, np.zeros(len(tables.collars))
            azimuths, dips, usable = self._angles(tables.collars, holes, depths)
            usable &= np.isin(holes, needed)
            readings.append(np.array([holes, depths, azimuths, dips])[:, usable])
            needed = np.setdiff1d(needed, holes[usable])
        self._faults[_NO_SURVEY] = needed
        readings.append(np.array([needed, 0 * needed, 0 * needed, np.full(len(needed), 90.0)]))
        numbers, depths, azimuths, dips = np.hstack(readings)
        holes = numbers.astype(np.intp)
        stations = Stations.from_readings(holes, depths, directions(azimuths, dips))
        self._faults["upward"] = stations.holes[
            (stations.depths == 0) & (stations.directions[2] > 0)
        ]
        return stations

    def _angles(
        self, table: Records, holes: Integers, depths: Floats
    ) -> tuple[Floats, Floats, Mask]:
        """Return the azimuths, the dips as positive down, and which readings are usable."""
        settings = self._settings
        azimuths = self._read(table, AZIMUTH, _own_field(table, AZIMUTH, settings.azimuth_field))[0]
        dips, field = self._read(table, DIP, _own_field(table, DIP, settings.dip_field))
        known = np.flatnonzero((np.abs(dips) <= 180) & (depths >= 0))
        known = known[np.argsort(depths[known], kind="stable")]
        first = dips[known[np.unique(holes[known], return_index=True)[1]]]
        kind = _kind_of_dips(first, field) if settings.dips == "auto" else settings.dips
        self._feedback.note(f'Dips in "{table.name}": {_dip_words(kind)}.')
        dips = {"negative": -dips, "positive": dips, "inclination": 90 - dips}[kind]
        azimuths[np.abs(dips) == 90] = 0  # a vertical hole has none, and it is often left blank
        return azimuths, dips, (np.abs(dips) <= 90) & (np.abs(azimuths) <= 360) & (depths >= 0)


def _kind_of_dips(first: Floats, heading: str) -> str:
    """Return the convention that the holes' first dips follow. Miners, too, say inclination."""
    if not len(first) or ((first < 0).any() and np.sign(first).sum() <= 0):
        return "negative"
    is_dip = re.search("dip|plunge", heading, re.I)
    return "inclination" if not is_dip and np.median(first) < _UPRIGHT else "positive"


def _dip_words(kind: str) -> str:
    return "from the vertical, so 0 is down" if kind == "inclination" else f"{kind} is down"


def _own_field(table: Records, role: Role, given: str) -> str:
    """Return the field that was given if this table has it, or else the role's likeliest."""
    return role.find(table.columns, given if matching_fields(given, table.columns) else "")


def _hole_field(table: Records, tables: HoleTables, given: str) -> str:
    """Return the field that names the hole, or else a first field that all the tables share."""
    if given and not any(matching_fields(given, other.columns) for other in tables.given):
        return HOLE.require(table, given)
    if field := _own_field(table, HOLE, given):
        return field
    first = heading_key(next(iter(tables.collars.columns), ""))
    if all(first in map(heading_key, other.columns) for other in tables.given):
        return next(name for name in table.columns if heading_key(name) == first)
    return HOLE.require(table)


def _stated_unit(*headings: str) -> float:
    """Return the metres in the first unit of length that a heading states, or 0."""
    units = (split_unit(heading)[1] for heading in headings)
    return next(filter(None, (UNITS["ft"] if u == "F" else metres_in(u) for u in units)), 0.0)


def _refuse_degrees(collars: Records, settings: DesurveySettings) -> None:
    easting = EASTING.find(collars.columns, settings.x_field)
    if LONGITUDE.find([easting] if easting else collars.columns):
        raise InputError(
            f'The collars in "{collars.name}" are in longitude and latitude. Reproject them to a '
            "CRS in metres or feet."
        )
