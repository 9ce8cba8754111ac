"""The verbs for drill holes and soundings."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

from ..core.errors import SettingError
from ..core.formats.driver import Layer
from ..core.holes import desurvey as desurveying
from ..core.holes import intervals as placing
from ..core.holes import soundings as layering
from ..core.interpret import backflag as flagging
from ..core.pipeline.run import Outputs, Run
from ..core.tables.records import read_records
from ..core.volumes.ground import DemSettings
from .common import (
    DRIVER,
    Argument,
    File,
    Keywords,
    Option,
    crs_argument,
    new_run,
    read_crs,
    read_driver,
    read_feedback,
    read_layer,
    read_paths,
)
from .frames import records_frame, with_columns
from .points import read_placed_rows
from .signatures import verb

if TYPE_CHECKING:
    import pandas

# The options that each verb shares with its command
DESURVEY_OPTIONS: tuple[Option, ...] = (
    Argument("surveys", desurveying.TABLES["surveys"][1]),
    Argument("intervals", desurveying.TABLES["intervals"][1], required=True),
    desurveying.DesurveySettings,
    Argument("output", f"{desurveying.OUTPUT[1]} As CSV.", required=True),
)
SOUNDING_OPTIONS: tuple[Option, ...] = (
    layering.SoundingSettings,
    Argument("output", f"{layering.OUTPUT[1]} As CSV.", required=True),
)
BACKFLAG_OPTIONS: tuple[Option, ...] = (
    Argument("intervals", flagging.INTERVALS_HELP, required=True),
    crs_argument("That of the intervals, if not the model's."),
    Argument("dem", flagging.DEM_HELP),
    DemSettings,
    Argument("output", f"{flagging.OUTPUT[1]} As CSV.", required=True),
)


class PlacedIntervals(placing.PlacedIntervals):
    """Intervals with `points`, which are (3, rows) of x, y and z, and the holes' `faults`."""

    def to_frame(self) -> pandas.DataFrame:
        """Return the table with its fields x, y and z, ready for `kmeanstable`."""
        return with_columns(records_frame(self.records, ()), self.coordinates)


class FlaggedIntervals(flagging.FlaggedIntervals):
    """Intervals with the `classes` of a 3D result, which count from 1, with 0 for none."""

    def to_frame(self) -> pandas.DataFrame:
        """Return the table with its fields `model_class` and `model_name`."""
        return with_columns(records_frame(self.records, ()), self.added)


@verb(*DESURVEY_OPTIONS)
def desurvey(
    collars: Any, surveys: Any = None, intervals: Any = None, **options: Any
) -> PlacedIntervals:
    """Place the intervals of drill holes in space, by minimum curvature.

    `collars`, `surveys` and `intervals` are paths, dicts of columns or DataFrames. The result has
    `points`, `faults` and `to_frame()`.

    >>> collars = {"hole": ["A"], "x": [0], "y": [0], "z": [100]}
    >>> surveys = {"hole": ["A"], "depth": [0], "azimuth": [90], "dip": [-30]}
    >>> desurvey(collars, surveys, {"hole": ["A"], "from": [10], "to": [30]}).points.round(1).T
    array([[17.3,  0. , 90. ]])
    """
    if intervals is None:
        raise SettingError("Give the table of intervals (intervals).")
    settings, feedback = desurveying.DesurveySettings.from_mapping(options), read_feedback(options)
    tables = desurveying.HoleTables(
        read_records(collars, feedback),
        None if surveys is None else read_records(surveys, feedback),
        read_records(intervals, feedback),
    )
    with _table_run(options) as run:
        return PlacedIntervals(**vars(desurveying.desurvey_holes(tables, settings, run)))


@verb(*SOUNDING_OPTIONS)
def soundings(table: Any, **options: Any) -> PlacedIntervals:
    """Turn inverted soundings, such as those of airborne EM, into intervals of vertical holes.

    `table` is as in `kmeanstable`, and the result as in `desurvey`. Cluster it with a `report` to
    get each line's section.
    """
    settings = layering.SoundingSettings.from_mapping(options)
    records = read_records(table, read_feedback(options))
    with _table_run(options) as run:
        return PlacedIntervals(**vars(layering.sounding_intervals(records, settings, run)))


@verb(*BACKFLAG_OPTIONS, DRIVER)
def backflag(result: File, intervals: Any, **options: Any) -> FlaggedIntervals:
    """Give each interval the class of the cell of a 3D result that holds its middle.

    `result` is the `output` of a 3D clustering. What is returned has `classes` and `to_frame()`.
    """
    settings, dem = DemSettings.from_mapping(options), read_layer(options, "dem")
    rows = read_placed_rows(intervals, read_crs(options), options)
    with _table_run(options) as run:
        flagged = flagging.flag_intervals(
            Layer(os.fspath(result)), rows, settings, dem, read_driver(options), run
        )
    return FlaggedIntervals(**vars(flagged))


def _table_run(options: Keywords) -> Run:
    return new_run(options, Outputs(read_paths(options, ["output"])))
