"""Known geology as polygons or points, counted against a class raster block by block."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Integers
from ..errors import InputError
from ..feedback import Feedback
from ..formats.driver import Driver
from ..sources.class_raster import ClassRaster
from ..sources.coordinates import Coordinates
from ..sources.outlines import polygons_on_grid
from .agreement import Agreement, agreement_of, check_unit_count, contingency
from .burning import burn, placed
from .known_heights import Heights, note_surface
from .unit_names import number_units


@dataclass(frozen=True)
class KnownPoints:
    """`points` is (2, n), with a label each. An empty CRS means that of the classes.
    `heights` matter only in a 3D model; without them, the points are at the surface."""

    points: Floats
    labels: Sequence[object]
    crs: str = ""
    heights: Heights | None = None
    counted = "points"

    def compare(self, raster: ClassRaster, driver: Driver, feedback: Feedback) -> Agreement:
        """Every point counts once, even where several share a cell."""
        units, codes = _units(self.labels, "points", feedback)
        if raster.solid and self.heights and self.heights.usable(feedback):
            classes = self.heights.classes(self.points, self.crs, raster.solid, feedback)
        else:
            classes = self._at_surface(raster, driver, feedback)
        counts = contingency(classes, codes, len(raster.classes), len(units))
        return agreement_of(counts, units, feedback)

    def _at_surface(self, raster: ClassRaster, driver: Driver, feedback: Feedback) -> Integers:
        if self.heights and self.heights.kind != "Z" and not raster.solid:
            feedback.note(
                f'"{raster.layer.name}" is a map, so the {self.heights.kind}s are unused.'
            )
        note_surface(raster, feedback)
        column, row = np.floor(Coordinates(driver).on_grid(self.points, self.crs, raster.grid))
        classes = np.zeros(len(row), np.intp)
        places = raster.places()
        for done, place in enumerate(places):
            feedback.advance(done / len(places))
            down, across = row - place.row, column - place.column
            here = (down >= 0) & (down < place.height) & (across >= 0) & (across < place.width)
            if here.any():
                classes[here] = raster.read(place)[down[here].astype(int), across[here].astype(int)]
        if missed := np.count_nonzero(classes == 0):
            feedback.note(f"Left out {missed:,} of {len(row):,} points, which lie on no class.")
        return classes


@dataclass(frozen=True)
class KnownPolygons:
    """Each polygon is a list of (n, 2) rings, the outer one first, and has a label."""

    polygons: Sequence[Sequence[Floats]]
    labels: Sequence[object]
    crs: str = ""
    counted = "cells"

    def compare(self, raster: ClassRaster, driver: Driver, feedback: Feedback) -> Agreement:
        """A cell takes the unit at its centre. Where polygons overlap the smaller one counts."""
        units, codes = _units(self.labels, "polygons", feedback)
        note_surface(raster, feedback)
        polygons, sources = polygons_on_grid(
            self.polygons, self.crs, raster.grid, Coordinates(driver)
        )
        codes = codes[sources]
        found = placed(polygons)
        if lost := np.count_nonzero(~found):
            feedback.note(f"Left out {lost:,} polygons that reach beyond the CRS of the classes.")
        counts, overlaps = np.zeros((len(raster.classes), len(units)), np.int64), 0
        for place, known, disputed in burn(
            polygons, codes * found, codes, raster.places(), driver, feedback
        ):
            counts += contingency(raster.read(place), known, *counts.shape)
            overlaps += disputed
        if overlaps:
            feedback.note(f"Units overlap on {overlaps:,} cells, where the smaller polygon counts.")
        return agreement_of(counts, units, feedback)


def _units(
    labels: Sequence[object], what: str, feedback: Feedback
) -> tuple[tuple[str, ...], Integers]:
    units, codes = number_units(labels)
    if not units:
        raise InputError(
            "The known geology has no polygon or point with a unit. "
            "Check the unit field, and the selection."
        )
    check_unit_count(len(units))
    if blank := np.count_nonzero(codes == 0):
        feedback.note(f"Left out {blank:,} of {len(codes):,} {what}, whose unit is blank.")
    return units, codes
