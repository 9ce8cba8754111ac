"""Writing the classes of a 3D result onto the intervals of drill holes."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, Integers
from ..errors import InputError
from ..feedback import Feedback
from ..formats.driver import Driver, Layer
from ..holes.points import PlacedRows
from ..model.classes import MapClass
from ..pipeline.run import Run
from ..rasters.coordinates import Coordinates
from ..tables.records import Records, write_records
from ..volumes.ground import DemSettings, ground_heights, input_files
from ..volumes.levels import LevelRaster, open_levels
from .compare import Heights

TITLE = "Write 3D classes onto intervals"
INTERVALS_HELP = "Desurveyed intervals: a table with fields x, y and z, or points with a Z."
DEM_HELP = "The ground. Only for a model of depth slices."
OUTPUT = ("Flagged intervals", "Every row and field, with the class of the cell that holds it.")
CLASS_FIELD = "model_class"


@dataclass(frozen=True)
class FlaggedIntervals:
    """A table, and each row's number among the model's `described` classes, or 0 for none."""

    records: Records = field(repr=False)
    classes: Integers
    described: tuple[MapClass, ...] = field(repr=False)

    @property
    def added(self) -> dict[str, NDArray[Any]]:
        """The fields that the table gains."""
        names = np.array([None, *(item.character for item in self.described)], object)
        numbers = np.ma.masked_equal(self.classes.astype(np.int32), 0)
        return {CLASS_FIELD: numbers, "model_name": names[self.classes]}


def flag_intervals(
    levels: Layer,
    rows: PlacedRows,
    settings: DemSettings,
    dem: Layer | None,
    driver: Driver,
    run: Run,
) -> FlaggedIntervals:
    """Give each row the class of the cell that holds it, and write the run's "output"."""
    feedback = run.feedback
    with driver.session(), open_levels(levels, driver, feedback) as model:
        run.reserve_tables([*input_files(model, dem), *rows.records.files])
        points = points_in_model(rows, model, feedback)
        heights = Heights(points[2], "elevation")
        if model.draped:
            require_dem(model, dem)
        if model.draped and dem:
            ground = ground_heights(model, dem, settings, points[:2], feedback)
            depths = ground * max(model.unit, 1) - points[2]
            heights = Heights(np.where(depths >= 0, depths, np.nan), "depth")
        classes = heights.classes(points[:2], "", model, feedback)
    flagged = FlaggedIntervals(rows.records, classes, model.classes)
    run.write(
        run.outputs.paths.get("output"),
        lambda draft: write_records(draft, rows.records, flagged.added),
    )
    feedback.note(f"Flagged {np.count_nonzero(classes):,} of {len(classes):,} rows.")
    feedback.advance(1)
    return flagged


def points_in_model(rows: PlacedRows, model: LevelRaster, feedback: Feedback) -> Floats:
    """Return the rows' (3, n) points, with their eastings and northings in the model's CRS."""
    points = rows.points(feedback)
    known = np.isfinite(points[:2]).all(axis=0)
    coordinates = Coordinates(model.driver)
    points[:2, known] = model.grid.locate(
        coordinates.on_grid(points[:2, known], rows.crs, model.grid)
    )
    return points


def require_dem(model: LevelRaster, dem: Layer | None) -> None:
    """Refuse to place holes in a model of depth slices whose ground is unknown."""
    if model.draped and dem is None:
        raise InputError(
            f'The levels of "{model.layer.name}" are depths below the ground, but holes have '
            "elevations. Give a DEM."
        )
