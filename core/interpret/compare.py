"""Comparing a class raster with known geology: polygons, points or a raster of units."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Floats, Integers
from ..errors import InputError
from ..feedback import Feedback
from ..formats.categories import number_units
from ..formats.driver import Driver, Layer
from ..formats.table import Cell, Table
from ..lengths import length_unit_name
from ..rasters.alignment import native_grids
from ..rasters.bands import InputBand
from ..rasters.coordinates import Coordinates
from ..rasters.layer import OpenLayer
from ..rasters.resampling import NearestResampler
from ..rasters.shapes import (
    LabelledPoints,
    LabelledPolygons,
    burn_polygons,
    finite_polygons,
    polygons_on_grid,
)
from ..style.aux_xml import read_edited_classes
from ..validity.agreement import Agreement, check_unit_count, contingency, score_agreement
from ..volumes.levels import LevelRaster
from ..wording import percent
from .class_raster import ClassRaster, require_flat

_LOGGED_CLASSES, _LOGGED_UNITS = 100, 40


def confusion_table(agreement: Agreement, names: Sequence[str]) -> Table:
    """A row per class. Per unit: the count, the class's share in it, and its share in the class."""
    columns: dict[str, type] = {"class": int, "class_name": str, "compared": int}
    columns |= {"dominant_unit": str, "matched_unit": str}
    for prefix, kind in (("n", int), ("% in", float), ("% of", float)):
        columns |= {f"{prefix} {unit}": kind for unit in agreement.units}
    shares = (100 * np.hstack([agreement.class_shares, agreement.unit_shares])).round(4).tolist()
    counts, dominant = agreement.counts.tolist(), agreement.dominant
    rows: list[list[Cell]] = [
        [i + 1, name, sum(counts[i]), dominant[i] or None, match, *counts[i], *shares[i]]
        for i, (name, match) in enumerate(zip(names, agreement.matches, strict=True))
    ]
    return Table(tuple(columns.items()), rows)


def confusion_lines(agreement: Agreement, counted: str) -> Iterator[str]:
    """`counted` is "cells" or "points"."""
    counts, shares = agreement.counts, agreement.class_shares
    yield f"Compared {counts.sum():,} {counted} in {len(agreement.units)} known units."
    if len(counts) > _LOGGED_CLASSES or len(agreement.units) > _LOGGED_UNITS:
        yield "The confusion matrix is too large for the log: see the table."
    else:
        yield f"Confusion matrix, as {counted} (share of the class):"
        yield " | ".join(["Class", *agreement.units])
        for number, (row, parts) in enumerate(zip(counts, shares, strict=True), 1):
            entries = (f"{n:,} ({percent(part)})" for n, part in zip(row, parts, strict=True))
            yield " | ".join([str(number), *entries])
        pairs = (f"{n} = {unit}" for n, unit in enumerate(agreement.matches, 1) if unit)
        yield f"Best one-to-one match: {'; '.join(pairs)}."
    yield f"Accuracy of the best one-to-one match: {agreement.accuracy:.1%}."
    yield (
        f"Adjusted Rand index {agreement.ari:.3f}, adjusted mutual information "
        f"{agreement.ami:.3f} (1 is the same map, 0 is chance)."
    )


def note_surface(raster: ClassRaster, feedback: Feedback) -> None:
    if raster.solid:
        feedback.note(
            "The known geology is taken to be at the surface, and is compared with the top rock "
            "cell of each column."
        )


@dataclass(frozen=True)
class Heights:
    """A number per point, or NaN: the geometry's "Z", or from a field, an "elevation" or a
    "depth" below the ground. They are in metres, or in feet if the model is."""

    values: Floats
    kind: Literal["Z", "elevation", "depth"]

    def usable(self, feedback: Feedback) -> bool:
        """Whether they place the points. KML and some shapefiles give 2D points a Z of 0."""
        if self.kind != "Z" or np.nan_to_num(self.values).any():
            return True
        if np.isfinite(self.values).any():
            feedback.note(
                "Every point has a Z of 0, which is taken as no Z, and not as sea level. If they "
                "are drill-hole samples, name their elevation field (ELEVATION_FIELD)."
            )
        return False

    def classes(self, points: Floats, crs: str, model: LevelRaster, feedback: Feedback) -> Integers:
        """The class of the cell that holds each of the (2, n) points; 0 where there is none."""
        self._require_kind(model)
        unit = min(model.unit, 1)
        # Depths are written with either sign.
        sign = -1 if model.draped and (self.values > 0).any() else 1
        up = sign * self.values * unit / model.unit
        what = "depth" if model.draped else "elevation"
        feedback.note(
            f"Each point is compared with the cell that holds it, at its {what} in "
            f"{length_unit_name(unit)}."
        )
        columns = model.under(points, crs)
        classes = model.read_at(columns, up)[0].astype(np.intp)
        low, high = np.sort(model.levels[[0, -1]] * (-1 if model.draped else 1) * model.unit / unit)
        span = f"whose {what}s run from {low + 0:,.6g} to {high + 0:,.6g} {length_unit_name(unit)}"
        reasons = {
            f"have no {what}": ~np.isfinite(up),
            "lie beside the model": columns < 0,
            f"lie above or below the model, {span}": (up > model.levels[0])
            | (up < model.levels[-1]),
            "lie in air or in other cells with no class": classes == 0,
        }
        counted = np.zeros(len(up), bool)
        for reason, missed in reasons.items():
            if count := np.count_nonzero(missed & ~counted):
                feedback.note(f"Left out {count:,} of {len(up):,} points, which {reason}.")
            counted |= missed
        if not classes.any():
            raise InputError(
                f'No point lies in a classified cell of "{model.layer.name}", {span}. Check the '
                f"points' {what}s, and the CRS of each layer."
            )
        return classes

    def _require_kind(self, model: LevelRaster) -> None:
        if model.draped and self.kind != "depth":
            raise InputError(
                f'The levels of "{model.layer.name}" are depths below the ground, but the points '
                "have elevations. Name the field that holds their depths (DEPTH_FIELD), or drop "
                "their Z to compare them with the surface."
            )
        if self.kind == "depth" and not model.draped:
            raise InputError(
                f'The levels of "{model.layer.name}" are elevations, so depths cannot be placed in '
                "it. Subtract each depth from its collar's elevation, and name that field "
                "(ELEVATION_FIELD)."
            )


@dataclass(frozen=True)
class KnownRaster:
    """Band 1 holds whole numbers, and `labels` names them. 0 is a unit only if it has a name, or
    if the band declares another value for no data."""

    layer: Layer
    labels: Mapping[float, str] = field(default_factory=dict)
    counted = "cells"

    def compare(self, raster: ClassRaster, driver: Driver, feedback: Feedback) -> Agreement:
        """A cell takes the unit at its centre."""
        with closing(OpenLayer(self.layer, driver, feedback)) as known:
            require_flat(known)
            note_surface(raster, feedback)
            tallies = _tallies(raster, known, Coordinates(driver), feedback)
            labels = _our_labels(known) or self.labels
            unnamed = labels.get(0, "") in ("", "0")
            if 0 in tallies and unnamed and known.bands[1].nodata in (None, 0):
                blank = tallies.pop(0).sum()
                feedback.note(f'Left out {blank:,} cells where "{known.name}" is 0, for no unit.')
        units, codes = number_units([labels.get(code, "").strip() or code for code in tallies])
        counts = np.zeros((len(raster.classes), len(units) + 1), np.int64)
        for code, tally in zip(codes, tallies.values(), strict=True):
            counts[:, code] += tally
        return score_agreement(counts[:, 1:], units, feedback)


def _tallies(
    raster: ClassRaster, known: OpenLayer, coordinates: Coordinates, feedback: Feedback
) -> dict[float, Integers]:
    """For each code, its cells in every class."""
    target, native = native_grids([raster.layer, known], coordinates).values()
    nearest = NearestResampler(
        {0: InputBand(known.name, known, 1)}, {}, native, target, 0, coordinates
    )
    if nearest.resampled:
        feedback.note(f'"{known.name}" is on another grid, so its nearest cells are used.')
    count, places = len(raster.classes), raster.places()
    tallies: dict[float, Integers] = defaultdict(lambda: np.zeros(count, np.int64))
    for done, place in enumerate(places):
        feedback.advance(done / len(places))
        classes, values = raster.read(place), np.empty((1, *place.shape), known.dtype)
        nearest.read(place, values)
        both = (classes > 0) & np.isfinite(values[0])
        found = values[0][both]
        codes = np.unique(found)
        if (codes != np.rint(codes)).any():
            raise InputError(
                f'"{known.name}" is not a map of units, whose first band holds whole numbers.'
            )
        check_unit_count(len(tallies.keys() | codes.tolist()))
        table = contingency(classes[both], codes.searchsorted(found) + 1, count, len(codes))
        for code, tally in zip(codes.tolist(), table.T, strict=True):
            tallies[code] += tally
    return dict(tallies)


def _our_labels(known: OpenLayer) -> dict[float, str]:
    """The classes of one of our own maps, which stay apart even if they are described alike."""
    layers, classes = read_edited_classes(known.files, 0, known.edits)
    uses = Counter(each.character for each in classes)
    return {
        value: each.character if uses[each.character] == 1 else f"{each.character} ({value})"
        for value, each in enumerate(classes if layers else (), 1)
    }


@dataclass(frozen=True)
class KnownPoints(LabelledPoints):
    """Points of known geology. `heights` place them in a 3D model, or else they are on top."""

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
        return score_agreement(counts, units, feedback)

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
class KnownPolygons(LabelledPolygons):
    """Polygons of known geology."""

    counted = "cells"

    def compare(self, raster: ClassRaster, driver: Driver, feedback: Feedback) -> Agreement:
        """A cell takes the unit at its centre. Where polygons overlap the smaller one counts."""
        units, codes = _units(self.labels, "polygons", feedback)
        note_surface(raster, feedback)
        polygons, sources = polygons_on_grid(
            self.polygons, self.crs, raster.grid, Coordinates(driver)
        )
        codes = codes[sources]
        found = finite_polygons(polygons)
        if lost := np.count_nonzero(~found):
            feedback.note(f"Left out {lost:,} polygons that reach beyond the CRS of the classes.")
        counts, overlaps = np.zeros((len(raster.classes), len(units)), np.int64), 0
        for place, known, disputed in burn_polygons(
            polygons, codes * found, codes, raster.places(), driver, feedback
        ):
            counts += contingency(raster.read(place), known, *counts.shape)
            overlaps += disputed
        if overlaps:
            feedback.note(f"Units overlap on {overlaps:,} cells, where the smaller polygon counts.")
        return score_agreement(counts, units, feedback)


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


def compare_labels(classes: ArrayLike, known: ArrayLike) -> Agreement:
    """Compare classes (from 1; 0 or NaN for none) with the unit known at each of the same places
    (names or numbers; None, NaN, masked or empty text for unknown).

    >>> compare_labels([1, 1, 2, 2], ["Granite", "granite ", "Shale", None]).accuracy
    1.0
    """
    numbers = np.nan_to_num(np.ma.filled(np.ma.asarray(classes, float), 0))
    labels = known if isinstance(known, np.ndarray) else np.array(known, object)
    if numbers.shape != labels.shape:
        raise InputError(f"The classes have shape {numbers.shape}, but the units {labels.shape}.")
    if (numbers < 0).any() or (numbers != np.rint(numbers)).any():
        raise InputError("Classes must be whole numbers from 1, with 0 for no class.")
    present = ~np.ma.getmaskarray(labels)
    numbers, labels = numbers[present].astype(np.intp), np.asarray(labels)[present]
    if labels.dtype == object:
        units, codes = number_units(labels.tolist())
    else:
        distinct, inverse = np.unique(labels, return_inverse=True)
        units, codes = number_units(distinct.tolist())
        codes = codes[inverse]
    check_unit_count(len(units))
    return score_agreement(
        contingency(numbers, codes, int(numbers.max(initial=0)), len(units)), units
    )
