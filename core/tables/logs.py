"""What a table's holes change in a run: its rows' weights, their values, and their context."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from ..arrays import Floats
from ..errors import SettingError
from ..feedback import Feedback
from ..formats.categories import categories
from ..formats.headings import split_unit
from ..methods import Lvq, Method
from ..model.model import Model
from ..model.spatial import MOST_STRENGTH
from ..report.data import HoleView
from ..settings import Settings, setting
from ..wording import counted, quoted
from .hole_fields import HOLE, LINE, position_fields
from .holes import Holes, HoleSettings, find_holes
from .normalising import normalise_holes, reference_points, stored_references
from .records import Records
from .values import rough_numbers


@dataclass(frozen=True, kw_only=True)
class BedSettings(Settings):
    """Spatial context down the holes."""

    spatial: float = setting(
        1.0,
        "Spatial context down holes (0 for none)",
        "Where the table has a hole and a depth, each row is classified with those above and "
        "below it, which gives beds instead of speckle. 0.5 keeps more detail, and 2 generalises "
        "further.",
        low=0,
        high=MOST_STRENGTH,
        advanced=False,
    )


@dataclass(frozen=True, kw_only=True)
class WellSettings(Settings):
    """Whether wells are brought to one calibration."""

    normalise: bool = setting(
        False,
        "Normalise each well",
        "Shifts and stretches each field so that its 10th and 90th percentiles are the same in "
        "every hole. It removes differences between tools, and real ones too, so use it only on "
        "wells that cross the same rocks.",
    )

    def or_stored(self, reading: Mapping[str, Any]) -> WellSettings:
        """Return settings that also normalise if a model with this `reading` did."""
        return WellSettings(normalise=self.normalise or "normalised" in reading)


def fit_settings(method: type[Method]) -> list[type[Settings]]:
    """Return the groups of settings that a method has for holes. LVQ takes each row alone."""
    return [WellSettings] if method is Lvq else [BedSettings, WellSettings]


class HoleLogs:
    """The `holes` of a table, and any of a training table. Either may be None.

    `references` has the points onto which each field is normalised, by its place in the source.
    """

    def __init__(
        self, records: Records, training: Records | None, settings: HoleSettings, feedback: Feedback
    ) -> None:
        self._records, self._feedback, self.settings = records, feedback, settings
        self.holes = self._taught = find_holes(records, settings)
        self._training = training or records
        if self._training is not records:
            fits = settings.fits(self._training.columns)
            self._taught = find_holes(self._training, settings if fits else HoleSettings())
        self.references: list[list[float]] = []

    def like(self, model: Model) -> HoleLogs:
        """Return the holes as a model's own table had them: by the same fields, and normalised."""
        logs, settings = self, self.settings.or_stored(model.reading, self._records.columns)
        if settings != self.settings:
            logs = HoleLogs(self._records, None, settings, self._feedback)
        logs.references = stored_references(model.reading, model.layers)
        return logs

    def describe(self) -> None:
        """Log how many holes were found, and by which fields."""
        if self.holes:
            count = counted(len(self.holes.members), "hole")
            self._feedback.note(f"The rows lie in {count}, by {quoted(self.holes.fields)}.")

    @property
    def positions(self) -> dict[str, str]:
        """Why the fields that place the rows are no measurements."""
        if not self.holes:
            return {}
        x, *others = position_fields(self._records.columns)
        return dict.fromkeys([*self.holes.fields, *([x, *others] if x else [])], "position")

    @property
    def lengths(self) -> Floats | None:
        """The rows' lengths, if they are intervals whose lengths differ."""
        if not (self.holes and self.holes.has_intervals):
            return None
        lengths = self.holes.lengths
        return lengths if np.ptp(lengths) > 0.01 * lengths.max() else None

    def fit_references(self, values: Floats) -> None:
        """Find the points of a typical well, in (fields, rows) of the table that is fitted on."""
        holes = self._required(self._taught, self._training)
        self.references = [reference_points(row, holes) for row in values]

    def normalise(self, names: Sequence[str], values: Floats, records: Records) -> None:
        """Normalise (fields, rows) of the table or of the training table in place, if asked to."""
        if not self.references:
            return
        holes = self._required(self.holes if records is self._records else self._taught, records)
        self._feedback.note(f'Each hole of "{records.name}" is normalised.')
        for name, row, reference in zip(names, values, self.references, strict=True):
            if left := normalise_holes(row, holes, reference):
                self._feedback.note(
                    f'"{name}" is left as it is in {counted(left, "hole")}, with too few values '
                    "or too little spread."
                )

    def _required(self, holes: Holes | None, records: Records) -> Holes:
        if holes is None:
            raise SettingError(
                f'To normalise each well, "{records.name}" needs a field of the hole (HOLE_FIELD) '
                "and one of the depth (DEPTH_FIELD)."
            )
        return holes

    def reading(self, names: Sequence[str], strength: float, class_field: str) -> dict[str, Any]:
        """Return what a model keeps of this. With a `class_field`, that includes how often each
        logged class lies on each other."""
        reading = {name: field for name, field in asdict(self.settings).items() if field}
        if self.references:
            reading["normalised"] = dict(zip(names, self.references, strict=True))
        if strength and (self.holes or self._taught):
            reading["beds"] = {"strength": strength}
        if strength and class_field and self._taught:
            codes, classes = categories(self._training.columns[class_field])
            rows = self._taught.order[codes[self._taught.order] >= 0]
            pairs = (codes[rows[:-1]] * len(classes) + codes[rows[1:]])[
                self._taught.joined(rows)[1:]
            ]
            counts = np.bincount(pairs, minlength=len(classes) ** 2).reshape(len(classes), -1)
            reading["beds"] |= {"classes": list(classes), "successions": counts.tolist()}
        return reading

    def view(self, values: Floats, classes: Any) -> HoleView | None:
        """Return what the report draws: the holes, on their lines if they are soundings."""
        holes, records = self.holes, self._records
        if holes is None:
            return None
        rows = holes.members
        first = np.array([members[0] for members in rows])
        names = [holes.names[number] for number in holes.numbers[first].tolist()]
        unit = split_unit(holes.depth_fields[0])[1]
        line, (x, y, z) = LINE.find(records.columns), position_fields(records.columns)
        lines, collars = {}, np.zeros((3, len(rows)))
        if line and x and y and len(rows) > 1 and not HOLE.find(holes.fields):
            for axis, field in enumerate(filter(None, (x, y, z))):
                numbers = rough_numbers(records.columns[field], records.marks)
                collars[axis] = numbers[first]
            if z and (numbers[first] > numbers[[members[-1] for members in rows]]).any():
                collars[2] += (holes.tops + holes.bases)[first] / 2  # z is that of each layer
            codes, line_names = categories(records.columns[line][first])
            codes[~np.isfinite(collars).all(axis=0)] = -1
            flown = np.argsort([members.min() for members in rows])
            lines = {name: flown[codes[flown] == code] for code, name in enumerate(line_names)}
            lines = {name: members for name, members in lines.items() if len(members)}
        return HoleView(names, rows, holes.tops, holes.bases, unit, classes, values, lines, collars)
