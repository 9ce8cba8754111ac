"""The measured shapes of a result: a class raster's units and contacts, and ranked anomalies."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Floats, Integers
from ..errors import InputError, SettingError
from ..feedback import Feedback
from ..formats.driver import Driver, Layer
from ..formats.tracer import Tracer
from ..formats.vector import Features
from ..model.classes import MapClass, hex_colour, unit_numbers
from ..pipeline.run import Run
from ..rasters.layer import OpenLayer
from ..rasters.patches import restore_dykes
from ..settings import Settings, setting
from ..style.aux_xml import read_edited_classes
from .anomalies import SCORES, Anomalies, AnomalySearch, find_anomalies
from .linework import CellEdges, Linework, SmoothLines
from .reasons import open_misfits
from .stored import StoredResult
from .tracing import (
    Ground,
    open_whole,
    outlines,
    read_class_map,
    read_opacity,
    read_values,
    sieve,
)

DEFAULT_MIN_CELLS = 25
_MOST_CHANGED = 0.2
MAX_POLYGONS = 250_000
# A name of more characters would hide the map, so its unit is labelled by number.
_LONGEST_LABEL = 30


@dataclass(frozen=True, kw_only=True)
class Drawing(Settings):
    """How polygons and contacts are drawn."""

    exact_edges: bool = setting(
        False,
        "Follow the exact edges of cells",
        "Draws polygons and contacts in steps, along the edges of cells. Otherwise they are "
        "smooth curves that enclose the same areas.",
        advanced=False,
    )


@dataclass(frozen=True)
class UnitLayers:
    """A map's polygons, its contacts if they were asked for, and its classes by number."""

    units: Features
    contacts: Features | None
    legend: dict[int, MapClass]


def trace_units(
    classes: Layer,
    silhouette: Layer | None,
    min_area: float | None,
    with_contacts: bool,
    driver: Driver,
    tracer: Tracer,
    run: Run,
    drawing: Drawing | None = None,
) -> UnitLayers:
    """Turn a class raster into polygons and contacts, which are smooth by default.

    Classes of one name are one unit. `min_area` is in km², if given.
    """
    if min_area is not None and not min_area >= 0:
        raise SettingError(f"The minimum area (min_area) must be 0 or more, not {min_area!r}.")
    with driver.session():
        units = UnitMap(classes, silhouette, min_area, driver, tracer, run.stage(0, 0.45))
        lines = units.linework(drawing or Drawing(), run.feedback.stage(0.45, 0.65))
        polygons = units.polygons(lines, run.feedback.stage(0.65, 0.8))
        contacts = units.contacts(lines, run.feedback.stage(0.8, 0.9)) if with_contacts else None
    return UnitLayers(polygons, contacts, units.legend)


class UnitMap:
    """A class raster cleared of speckle. `legend` holds the classes that are left, by number."""

    def __init__(
        self,
        layer: Layer,
        silhouette: Layer | None,
        min_area: float | None,
        driver: Driver,
        tracer: Tracer,
        run: Run,
    ) -> None:
        self._tracer, feedback = tracer, run.feedback
        with open_whole(layer, driver, feedback) as opened:
            run.protect(opened.files)
            if silhouette:
                with open_whole(silhouette, driver, feedback) as other:
                    run.protect(other.files)
                    _check_silhouette(other, opened, driver)
            original = read_class_map(opened)
            if not original.any():
                raise InputError(f'"{opened.name}" has no cells with a class.')
            self._ground = Ground(opened.grid, driver)
            classes = read_edited_classes(opened.files, int(original.max()), opened.edits)[1]
            original = _join_namesakes(original, classes, feedback)
            self._find_patches(original, min_area, feedback)
            values = read_opacity(opened)
        self.legend = {n: classes[n - 1] for n in np.unique(self._classes).tolist()}

        self._opacity = self._silhouette = np.full(self._patches.count, np.nan)
        if values is not None:
            self._opacity = self._patches.means(values) * 100 / 255
        del values
        if silhouette:
            with open_whole(silhouette, driver, feedback) as other:
                self._silhouette = self._patches.means(read_values(other))
            if (np.abs(self._silhouette) > 1.001).any():
                raise InputError(f'"{other.name}" is not a silhouette, which runs from −1 to 1.')

    def linework(self, drawing: Drawing, feedback: Feedback) -> Linework:
        """Return the lines round the patches."""
        if drawing.exact_edges:
            return CellEdges(self._patches, self._ground, self._tracer)
        return SmoothLines(self._patches, self._ground, feedback)

    def polygons(self, linework: Linework, feedback: Feedback) -> Features:
        """Return a polygon for each patch, with its class, area, purity, label and colour."""
        geometries = linework.polygons(feedback)
        labels = {number: _label(number, unit) for number, unit in self.legend.items()}
        colours = {number: hex_colour(unit.colour) for number, unit in self.legend.items()}
        columns = {
            "class": (int, self._classes),
            "name": (str, [self.legend[number].character for number in self._classes]),
            self._ground.area_field: (float, self._areas),
            "silhouette": (float, self._silhouette),
            "opacity": (float, self._opacity),
            "purity": (float, self._purity),
            "label": (str, [labels[number] for number in self._classes]),
            "colour": (str, [colours[number] for number in self._classes]),
        }
        if any(unit.note for unit in self.legend.values()):
            columns["note"] = (str, [self.legend[number].note for number in self._classes])
        return Features("MultiPolygon", self._ground.grid.crs, geometries, columns)

    def contacts(self, linework: Linework, feedback: Feedback) -> Features:
        """Return a line for each contact, with the classes on its sides and its length."""
        lines, patches, lengths = linework.contacts(feedback)
        sides = np.sort(self._classes[patches - 1], axis=1).tolist()
        columns = {
            "class_a": (int, [low for low, _ in sides]),
            "class_b": (int, [high for _, high in sides]),
            "name_a": (str, [self.legend[low].character for low, _ in sides]),
            "name_b": (str, [self.legend[high].character for _, high in sides]),
            self._ground.length_field: (float, lengths),
        }
        return Features("LineString", self._ground.grid.crs, lines, columns)

    def _find_patches(self, original: Integers, min_area: float | None, feedback: Feedback) -> None:
        ground = self._ground
        cell = float(np.mean(ground.cell_areas))
        min_cells = DEFAULT_MIN_CELLS
        if min_area is not None:
            min_cells = math.ceil(min(min_area / cell, original.size) * (1 - 1e-9))
        classes, patches = sieve(original, min_cells, self._tracer, feedback.stage(0.1, 0.8))
        # In a finely mixed map, such as a SOM's, the default would swallow real units.
        most = _MOST_CHANGED * np.count_nonzero(original)
        while min_area is None and np.count_nonzero(classes != original) > most:
            min_cells //= 2
            classes, patches = sieve(original, min_cells, self._tracer, feedback.stage(0.8, 0.8))
        classes, patches = restore_dykes(original, classes, patches, min_cells, feedback)
        self._patches = patches = replace(patches, cell_areas=ground.cell_areas)
        minimum = f"{min_cells * cell:.6g} {ground.area_unit} ({min_cells:,} cells)"
        if patches.count > MAX_POLYGONS:
            raise InputError(
                f"The map would have {patches.count:,} polygons, and the limit is "
                f"{MAX_POLYGONS:,}. Raise the minimum mappable area, now {minimum}, "
                "or group the classes first."
            )
        feedback.advance(0.9)
        self._classes = patches.classes(classes)
        self._areas = patches.areas()
        self._purity = 100 * patches.means(classes == original)
        changed = 100 - np.average(self._purity, weights=self._areas)
        tell = feedback.warn if changed > 100 * _MOST_CHANGED else feedback.note
        tell(
            f"Polygons: {patches.count:,}. With a minimum area of {minimum}, "
            f"{abs(changed):.1f}% of the map changed class."
        )
        if small := int((self._areas < min_cells * np.min(ground.cell_areas) * (1 - 1e-6)).sum()):
            feedback.note(f"Below the minimum, with no neighbour large enough to join: {small:,}.")


def _join_namesakes(cells: Integers, classes: Sequence[MapClass], feedback: Feedback) -> Integers:
    """Return a map in which the classes of one name all have the lowest of their numbers."""
    units = [0, *unit_numbers(classes)]
    joined = [f"{number} joins {unit}" for number, unit in enumerate(units) if unit != number]
    if not joined:
        return cells
    feedback.note(f"Classes of one name are one unit: {', '.join(joined)}.")
    return np.array(units, cells.dtype)[cells]


def _label(number: int, unit: MapClass) -> str:
    """Return a unit's name, or its number if that is long or a list such as "high K, low Th"."""
    name = unit.character
    return name if 0 < len(name) <= _LONGEST_LABEL and "," not in name else str(number)


def _check_silhouette(silhouette: OpenLayer, classes: OpenLayer, driver: Driver) -> None:
    given, wanted = silhouette.grid, classes.grid
    other_crs = given.crs and wanted.crs and not driver.same_crs(given.crs, wanted.crs)
    if other_crs or not given.coincides(wanted):
        raise InputError(
            f'"{silhouette.name}" is not on the grid of "{classes.name}" ({wanted}), or not in '
            "its CRS. Give the silhouette from the run that made the classes."
        )


def anomaly_shapes(
    distances: Layer | StoredResult, search: AnomalySearch, driver: Driver, tracer: Tracer, run: Run
) -> Features:
    """Return the outlines of the places that fit no class, best first.

    Given a result in place of its raster of distances, each also has the reasons at its peak.
    """
    feedback = run.feedback.stage(0, 0.9)
    if isinstance(distances, StoredResult):
        with open_misfits(distances, driver, run) as misfits:
            ground = Ground(misfits.grid, driver)
            anomalies, shapes = _outline_anomalies(
                misfits.distance, ground, search, tracer, feedback
            )
            reasons = misfits.columns(anomalies.peak_cells, list(shapes.columns))
        return replace(shapes, columns={**shapes.columns, **reasons})
    with driver.session(), open_whole(distances, driver, feedback) as layer:
        run.protect(layer.files)
        band, *others = layer.bands.values()
        if others or band.colour == "palette" or band.description == "Silhouette":
            raise InputError(
                f'"{layer.name}" is not a raster of distances. Give the map itself as the result '
                "(RESULT), or give a clustering tool's distance output (DISTANCE)."
            )
        distance = read_values(layer)
    return _outline_anomalies(distance, Ground(layer.grid, driver), search, tracer, feedback)[1]


def _outline_anomalies(
    distance: Floats, ground: Ground, search: AnomalySearch, tracer: Tracer, feedback: Feedback
) -> tuple[Anomalies, Features]:
    feedback.advance(0.3)
    anomalies = find_anomalies(distance, search, ground.cell_areas)
    feedback.advance(0.6)
    count = len(anomalies.scores)
    feedback.note(
        f"The top {search.top_percent:g}% of cells lie above {anomalies.threshold:.6g}. Anomalies "
        f"of at least {search.min_cells:,} cells: {anomalies.found:,}, of which {count:,} are "
        f"kept. Ranked by {SCORES[search.score].lower()}."
    )
    if not count:
        feedback.note("To find some, raise the percentage or lower the minimum size.")
    geometries = outlines(anomalies.ranks, ground.grid, tracer, feedback.stage(0.6, 1))
    east, north = ground.grid.locate(anomalies.peak_cells.T[::-1] + 0.5)
    columns = {
        "rank": (int, range(1, count + 1)),
        "score": (float, anomalies.scores),
        "peak": (float, anomalies.peaks),
        "mean": (float, anomalies.means),
        ground.area_field: (float, anomalies.areas),
        "cells": (int, anomalies.cells),
        "peak_east": (float, east),
        "peak_north": (float, north),
    }
    return anomalies, Features("MultiPolygon", ground.grid.crs, geometries, columns)
