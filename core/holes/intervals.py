"""A table of intervals with the places of their middles."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from ..arrays import Floats
from ..pipeline.run import Run
from ..tables.records import Records, write_records

# Coordinates are written to a thousandth of their unit, which takes up to this many digits.
_DECIMALS, _DIGITS = 3, 12


@dataclass(frozen=True)
class PlacedIntervals:
    """A table, and (3, rows) `points` of easting, northing and elevation, NaN where unknown.

    `faults` has the names of the holes that have each kind of fault.
    """

    records: Records = field(repr=False)
    points: Floats
    faults: Mapping[str, list[str]] = field(default_factory=dict)

    @property
    def coordinates(self) -> dict[str, Floats]:
        """The fields x, y and z."""
        return dict(zip("xyz", self.points.round(_DECIMALS) + 0.0, strict=True))

    def write(self, run: Run) -> None:
        """Write the table with its coordinates as the run's "output", if that was asked for."""
        run.write(
            run.outputs.paths.get("output"),
            lambda draft: write_records(draft, self.records, self.coordinates, _DIGITS),
        )
