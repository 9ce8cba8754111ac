"""The runs that name a map's classes: after known geology, or after rock properties."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..errors import InputError, SettingError
from ..feedback import Feedback
from ..formats.delimited import read_rows
from ..formats.driver import Driver, Layer
from ..formats.table import Table
from ..model.classes import MapClass
from ..pipeline.run import Run
from ..validity.agreement import Agreement
from .class_raster import ClassRaster, open_classes, write_renamed
from .compare import KnownPoints, KnownPolygons, KnownRaster, confusion_lines, confusion_table
from .disagreement import write_disagreement
from .rock_properties import Ranking, rank_units, ranking_lines, ranking_table
from .rock_table import TextRows, read_rock_units
from .stored import StoredResult

# How far the progress bar is when the renamed copy is begun
_NAMED = 0.6


@dataclass(frozen=True)
class Comparison:
    """The scores of a map against known geology, and the confusion matrix as a table."""

    agreement: Agreement
    table: Table


@dataclass(frozen=True)
class Naming:
    """Each class's ranking of the units, and all of them as a table."""

    rankings: Sequence[Ranking]
    table: Table


def compare_classes(
    classes: Layer, known: KnownPoints | KnownPolygons | KnownRaster, driver: Driver, run: Run
) -> Comparison:
    """Score a class raster. The run's "output" names each class after its commonest unit, and its
    "disagreement" maps where the two differ."""
    mapped = run.outputs.paths.get("disagreement")
    if mapped and isinstance(known, KnownPoints):
        raise SettingError("Points make no map of disagreement. Give polygons or a raster.")
    with _open_for_naming(classes, driver, run) as (raster, rename):
        feedback = run.feedback.stage(0, _NAMED if run.outputs.paths else 1)
        agreement = known.compare(raster, driver, feedback)
        for line in confusion_lines(agreement, known.counted):
            feedback.note(line)
        if mapped and not isinstance(known, KnownPoints):
            units, draft = known.cells(raster, agreement.units, driver), run.staging.draft(mapped)
            write_disagreement(raster, units, agreement, draft, driver, feedback)
        rename(agreement.dominant)
    names = [map_class.character for map_class in raster.classes]
    return Comparison(agreement, confusion_table(agreement, names))


def name_classes(
    classes: Layer | StoredResult, table: Path | TextRows, driver: Driver, run: Run
) -> Naming:
    """Rank the units that each class of a raster, or of a stored table, could be.

    The run's "output" is a copy of the raster, named by the verdicts.
    """
    if isinstance(classes, StoredResult):
        if run.outputs.paths:
            raise SettingError(
                f'"{classes.path.name}" is a table, and the renamed classes are a raster. Leave '
                "that output out: the table of candidate units has the verdict for each class."
            )
        run.protect([str(classes.path)])
        naming = _rank(classes.classes, classes.layers, table, run.feedback)
        run.feedback.advance(1)
        return naming
    with _open_for_naming(classes, driver, run) as (raster, rename):
        if not raster.layers:
            raise InputError(
                f'"{raster.layer.name}" has no medians for its classes. Use a map made by '
                "LithoCluster, and keep its .aux.xml file beside it."
            )
        feedback = run.feedback.stage(0, _NAMED if run.outputs.paths else 1)
        naming = _rank(raster.classes, raster.layers, table, feedback)
        rename([ranking.verdict if ranking.candidates else "" for ranking in naming.rankings])
    return naming


def _rank(
    classes: Sequence[MapClass], layers: Sequence[str], table: Path | TextRows, feedback: Feedback
) -> Naming:
    rows = read_rows(table) if isinstance(table, Path) else table
    units = read_rock_units(rows, layers, feedback)
    medians = np.array([map_class.medians for map_class in classes], float)
    rankings = rank_units(medians, layers, units, feedback)
    for line in ranking_lines(units, rankings):
        feedback.note(line)
    names = [map_class.character for map_class in classes]
    return Naming(rankings, ranking_table(rankings, names))


@contextmanager
def _open_for_naming(
    layer: Layer, driver: Driver, run: Run
) -> Iterator[tuple[ClassRaster, Callable[[Sequence[str]], None]]]:
    """Yield the class raster, and a function that writes its copy if one was asked for.

    That function takes a new name for each class, or an empty one to keep the old.
    """
    with driver.session(), open_classes(layer, driver, run.feedback, allow_3d=True) as raster:
        drafts = run.reserve_rasters(raster.layer.files)
        if not raster.classes:
            raise InputError(f'"{raster.layer.name}" has no cell with a class.')

        def rename(names: Sequence[str]) -> None:
            if draft := drafts.get("output"):
                write_renamed(raster, names, draft, driver, run.feedback.stage(_NAMED, 1))
            run.feedback.advance(1)

        yield raster, rename
