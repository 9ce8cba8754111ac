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
from ..errors import InputError, SettingError
from ..feedback import SILENT, Feedback
from ..formats.categories import number_units, unit_indices
from ..formats.columns import cell_texts
from ..formats.driver import Driver, Layer
from ..formats.geojson import point_elevations
from ..formats.table import Cell, Table
from ..formats.vector import Vector
from ..grid import Window
from ..lengths import length_unit_name
from ..names import find_field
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
from ..rasters.training import labelled_shapes
from ..style.aux_xml import read_edited_classes
from ..tables.hole_fields import position_fields, signed_numbers
from ..tables.records import Records
from ..validity.agreement import Agreement, check_unit_count, contingency, score_agreement
from ..volumes.levels import LevelRaster
from ..wording import percent
from .class_raster import ClassRaster, require_flat

# A larger confusion matrix is left out of the log.
_LOGGED_CLASSES, _LOGGED_UNITS = 100, 40

# Windows, each with its cells' places in a list of units from 1, or 0 for none
UnitWindows = Iterator[tuple[Window, Integers]]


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


def confusion_table(agreement: Agreement, names: Sequence[str]) -> Table:
    """Return the confusion matrix as a table with a row per class.

    Each unit has three columns: the count, the class's share in it, and its share in the class.
    """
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
    """Yield the comparison as lines for the log. `counted` is "cells" or "points"."""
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
    """For a 3D model, tell the user that it is compared at its top rock cells."""
    if raster.solid:
        feedback.note(
            "The known geology is taken to be at the surface, and is compared with the top rock "
            "cell of each column."
        )


@dataclass(frozen=True)
class Heights:
    """The vertical positions of known points.

    A number per point, or NaN: the geometry's "Z", or from a field, an "elevation" or a "depth"
    below the ground. They are in metres, or in feet if the model is.
    """

    values: Floats
    kind: Literal["Z", "elevation", "depth"]

    def usable(self, feedback: Feedback) -> bool:
        """Return whether they place the points. KML and some shapefiles give 2D points a Z of 0."""
        if self.kind != "Z" or np.nan_to_num(self.values).any():
            return True
        if np.isfinite(self.values).any():
            feedback.note(
                "Every point has a Z of 0, which is taken as no Z, and not as sea level. If they "
                "are drill-hole samples, name their elevation field (ELEVATION_FIELD)."
            )
        return False

    def classes(self, points: Floats, crs: str, model: LevelRaster, feedback: Feedback) -> Integers:
        """Return the class of the cell that holds each of the (2, n) points, or 0 for none."""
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
                'it. Run "Desurvey drill holes" (desurvey), and compare its result.'
            )


@dataclass(frozen=True)
class KnownRaster:
    """A raster of known geology.

    Band 1 holds whole numbers, and `labels` names them. 0 is a unit only if it has a name, or if
    the band declares another value for no data.
    """

    layer: Layer
    labels: Mapping[float, str] = field(default_factory=dict)
    counted = "cells"

    def compare(self, raster: ClassRaster, driver: Driver, feedback: Feedback) -> Agreement:
        """Return its agreement with the classes. A cell takes the unit at its centre."""
        with closing(OpenLayer(self.layer, driver, feedback)) as known:
            require_flat(known)
            note_surface(raster, feedback)
            counts_by_code = _count_by_code(raster, known, Coordinates(driver), feedback)
            labels = _class_labels(known) or self.labels
            unnamed = labels.get(0, "") in ("", "0")
            if 0 in counts_by_code and unnamed and known.bands[1].nodata in (None, 0):
                blank = counts_by_code.pop(0).sum()
                feedback.note(f'Left out {blank:,} cells where "{known.name}" is 0, for no unit.')
        units, codes = number_units(
            [labels.get(code, "").strip() or code for code in counts_by_code]
        )
        counts = np.zeros((len(raster.classes), len(units) + 1), np.int64)
        for code, class_counts in zip(codes, counts_by_code.values(), strict=True):
            counts[:, code] += class_counts
        return score_agreement(counts[:, 1:], units, feedback)

    def cells(self, raster: ClassRaster, units: Sequence[str], driver: Driver) -> UnitWindows:
        """Yield each window of the classes, with the unit of each of its cells."""
        with closing(OpenLayer(self.layer, driver, SILENT)) as known:
            labels = _class_labels(known) or self.labels
            for window, values in _known_windows(raster, known, Coordinates(driver), SILENT):
                codes, which = np.unique(values, return_inverse=True)
                names = [labels.get(code, "").strip() or code for code in codes.tolist()]
                yield window, unit_indices(names, units)[which].reshape(window.shape)


def _known_windows(
    raster: ClassRaster, known: OpenLayer, coordinates: Coordinates, feedback: Feedback
) -> Iterator[tuple[Window, Floats]]:
    """Yield each window of the classes, with the known raster's codes in it."""
    target, native = native_grids([raster.layer, known], coordinates).values()
    nearest = NearestResampler(
        {0: InputBand(known.name, known, 1)}, {}, native, target, 0, coordinates
    )
    if nearest.resampled:
        feedback.note(f'"{known.name}" is on another grid, so its nearest cells are used.')
    windows = raster.places()
    for done, window in enumerate(windows):
        feedback.advance(done / len(windows))
        values = np.empty((1, *window.shape), known.dtype)
        nearest.read(window, values)
        yield window, values[0]


def _count_by_code(
    raster: ClassRaster, known: OpenLayer, coordinates: Coordinates, feedback: Feedback
) -> dict[float, Integers]:
    """Return, for each code of the known raster, its count of cells in every class."""
    count = len(raster.classes)
    counts_by_code: dict[float, Integers] = defaultdict(lambda: np.zeros(count, np.int64))
    for window, values in _known_windows(raster, known, coordinates, feedback):
        classes = raster.read(window)
        both = (classes > 0) & np.isfinite(values)
        known_codes = values[both]
        codes = np.unique(known_codes)
        if (codes != np.rint(codes)).any():
            raise InputError(
                f'"{known.name}" is not a map of units, whose first band holds whole numbers.'
            )
        check_unit_count(len(counts_by_code.keys() | codes.tolist()))
        table = contingency(classes[both], codes.searchsorted(known_codes) + 1, count, len(codes))
        for code, class_counts in zip(codes.tolist(), table.T, strict=True):
            counts_by_code[code] += class_counts
    return dict(counts_by_code)


def _class_labels(known: OpenLayer) -> dict[float, str]:
    """The classes of one of our own maps, which stay apart even if they are described alike."""
    layers, classes = read_edited_classes(known.files, 0, known.edits)
    uses = Counter(map_class.character for map_class in classes)
    return {
        value: map_class.character
        if uses[map_class.character] == 1
        else f"{map_class.character} ({value})"
        for value, map_class in enumerate(classes if layers else (), 1)
    }


@dataclass(frozen=True)
class KnownPoints(LabelledPoints):
    """Points of known geology. `heights` place them in a 3D model, or else they are on top."""

    heights: Heights | None = None
    counted = "points"

    def compare(self, raster: ClassRaster, driver: Driver, feedback: Feedback) -> Agreement:
        """Return their agreement with the classes. Points that share a cell each count."""
        units, codes = _number_known_units(self.labels, "points", feedback)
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
        classes = raster.at(self.points, self.crs, driver, feedback)
        if missed := np.count_nonzero(classes == 0):
            feedback.note(f"Left out {missed:,} of {len(classes):,} points, which lie on no class.")
        return classes


@dataclass(frozen=True)
class KnownPolygons(LabelledPolygons):
    """Polygons of known geology."""

    counted = "cells"

    def compare(self, raster: ClassRaster, driver: Driver, feedback: Feedback) -> Agreement:
        """Return their agreement with the classes.

        A cell takes the unit at its centre. Where polygons overlap the smaller one counts.
        """
        units, codes = _number_known_units(self.labels, "polygons", feedback)
        note_surface(raster, feedback)
        polygons, sources = polygons_on_grid(
            self.polygons, self.crs, raster.grid, Coordinates(driver)
        )
        codes = codes[sources]
        placed = finite_polygons(polygons)
        if lost := np.count_nonzero(~placed):
            feedback.note(f"Left out {lost:,} polygons that reach beyond the CRS of the classes.")
        counts, overlaps = np.zeros((len(raster.classes), len(units)), np.int64), 0
        for window, known, disputed in burn_polygons(
            polygons, codes * placed, codes, raster.places(), driver, feedback
        ):
            counts += contingency(raster.read(window), known, *counts.shape)
            overlaps += disputed
        if overlaps:
            feedback.note(f"Units overlap on {overlaps:,} cells, where the smaller polygon counts.")
        return score_agreement(counts, units, feedback)

    def cells(self, raster: ClassRaster, units: Sequence[str], driver: Driver) -> UnitWindows:
        """Yield each window of the classes that polygons reach, with the unit of each cell."""
        polygons, sources = polygons_on_grid(
            self.polygons, self.crs, raster.grid, Coordinates(driver)
        )
        codes = unit_indices(self.labels, units)[sources]
        marks = codes * finite_polygons(polygons)
        for window, known, _ in burn_polygons(
            polygons, marks, codes, raster.places(), driver, SILENT
        ):
            yield window, known


Known = KnownPoints | KnownPolygons | KnownRaster


def known_geology(
    vector: Vector, field: str, elevation_field: str = "", depth_field: str = ""
) -> KnownPoints | KnownPolygons:
    """Return the points or polygons of known units, whose names are in `field`."""
    shapes = labelled_shapes(vector.shapes, field, vector.crs, "known units")
    vertical = vertical_field(elevation_field, depth_field)
    if isinstance(shapes, LabelledPolygons):
        refuse_heights(vertical)
        return KnownPolygons(shapes.polygons, shapes.labels, shapes.crs)
    if vertical:
        cells = labelled_shapes(vector.shapes, vertical).labels
        values = np.array([read_height(cell, vertical) for cell in cells])
    else:
        values = point_elevations(vector.shapes)
    heights = Heights(values, "elevation" if elevation_field else "depth" if vertical else "Z")
    return KnownPoints(shapes.points, shapes.labels, shapes.crs, heights)


def known_rows(
    records: Records, field: str, elevation_field: str, depth_field: str, feedback: Feedback
) -> KnownPoints:
    """Return the rows of a table with coordinates, such as desurveyed intervals, as points."""
    x, y, z = position_fields(records.columns)
    if not (x and y):
        raise InputError(
            f'"{records.name}" has no shapes, and no fields x and y. For drill holes, run '
            '"Desurvey drill holes" (desurvey) first.'
        )
    points = np.array([signed_numbers(records, name, feedback) for name in (x, y)])
    heights = None
    if vertical := vertical_field(elevation_field, depth_field) or z:
        values = signed_numbers(records, find_field(vertical, records.columns), feedback)
        heights = Heights(values, "depth" if depth_field else "elevation")
    return KnownPoints(
        points, cell_texts(records.columns[find_field(field, records.columns)]), "", heights
    )


def vertical_field(elevation_field: str, depth_field: str) -> str:
    """Return whichever of the two fields is named, if any."""
    if elevation_field and depth_field:
        raise SettingError("Name an elevation field or a depth field, but not both.")
    return elevation_field or depth_field


def refuse_heights(field: str) -> None:
    """Raise `InputError` if a field of elevations or depths was named for polygons."""
    if field:
        raise InputError(
            "The layer of known units has polygons, and only points can take an elevation or a "
            "depth. Leave that field blank."
        )


def read_height(value: object, field: str) -> float:
    """Return a cell of a field as a number, or NaN for a blank. A CSV file's are often text."""
    try:
        return float(("" if value is None else str(value)).strip().replace("−", "-") or "nan")
    except ValueError:
        raise InputError(
            f'The field "{field}" holds "{value}", which is not a plain number such as -1250.5. '
            "Correct it, or choose another field."
        ) from None


def _number_known_units(
    labels: Sequence[object], what: str, feedback: Feedback
) -> tuple[tuple[str, ...], Integers]:
    """Return the units' names, and each label's code from 1, or 0 if it is blank."""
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
