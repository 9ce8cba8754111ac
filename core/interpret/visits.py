"""Where to go next: the places at which one more outcrop would mend most of a map."""

from __future__ import annotations

import struct
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field
from itertools import compress
from pathlib import Path

import numpy as np

from ..arrays import Floats, Integers
from ..errors import InputError, ModelError
from ..feedback import Feedback
from ..formats.driver import Driver, DriverError, Layer
from ..formats.vector import Features
from ..grid import TILE, Window
from ..model.classifier import Area, nearness
from ..model.model import Model
from ..pipeline.provenance import read_provenance
from ..pipeline.run import Run
from ..prototypes import chunks
from ..rasters.coordinates import Coordinates, Polygons, bounding_box
from ..rasters.layer import OpenLayer
from ..rasters.shapes import finite_polygons, polygons_on_grid
from ..settings import Settings, setting
from ..style.aux_xml import read_edited_classes
from ..threads import one_core
from .class_raster import require_flat

AREA = (
    "Area to visit",
    "Polygons, such as a tenement or a buffer along the roads. By default it is the whole map.",
)
# The cells that are weighed. Memory and time grow with their square.
_CANDIDATES = 3000
# The variance of an observation, beside the 1 of the ground. Less would only trouble the algebra.
_NOISE = 0.02
# Of the reach of position: how far a visit is counted on to mend the map
_INFLUENCE = 0.5


@dataclass(frozen=True, kw_only=True)
class VisitSettings(Settings):
    """How many places to suggest."""

    count: int = setting(
        30,
        "Number of places",
        "Any leading part of the list is well spread too, so you can stop early.",
        low=1,
        high=1000,
        advanced=False,
    )


@dataclass(frozen=True)
class VisitArea:
    """Polygons in `crs`, or in that of the map if it is empty. With none, it is the whole map."""

    polygons: Polygons = field(default_factory=list)
    crs: str = ""


def rank_visits(
    places: Floats, doubts: Floats, sites: Floats, reach: float, count: int, feedback: Feedback
) -> Integers:
    """Return the indices of up to `count` of (2, n) places, best first.

    `doubts` is the chance that each is mapped wrongly. A visit is worth its own doubt times the
    doubt that it would settle around it, by kriging from the known `sites` and earlier visits.
    """
    from scipy.spatial.distance import cdist

    here, known = places.T / (_INFLUENCE * reach), sites.T / (_INFLUENCE * reach)
    across = nearness(cdist(known, here))
    among = nearness(cdist(known, known)) + _NOISE * np.eye(len(known))
    solved, covariance = np.linalg.solve(among, across), np.empty((len(here),) * 2, np.float32)
    # A few rows at a time, which stay in the processor's cache
    runs = list(chunks(len(here), 2 * len(here)))
    for run in runs:
        feedback.check()
        covariance[run] = nearness(cdist(here[run], here)) - across.T[run] @ solved
    # Each place's doubt falls in step with its variance.
    rates = (doubts / (covariance.diagonal() + _NOISE)).astype(np.float32)
    chosen: list[int] = []
    gains, shared, settled = np.zeros((3, len(here)), np.float32)
    for _ in range(min(count, int(np.count_nonzero(doubts)))):
        feedback.check()
        for run in runs:
            covariance[run] -= np.outer(shared[run], settled)  # what the last visit has told
            gains[run] = rates[run] * (np.square(covariance[run]) @ rates)
        gains[chosen] = -1
        chosen.append(best := int(gains.argmax()))
        shared = covariance[best].copy()
        settled = shared / (shared[best] + _NOISE)
    return np.array(chosen, np.intp)


def suggest_visits(
    classes: Layer, area: VisitArea, settings: VisitSettings, driver: Driver, run: Run
) -> Features:
    """Return ranked points to visit on a map that `classify` made."""
    with driver.session(), closing(OpenLayer(classes, driver, run.feedback)) as layer:
        run.staging.protect(layer.files)
        require_flat(layer)
        model, known = _read_model(layer)
        cells, numbers, opacities = spread_cells(layer, area, _CANDIDATES, driver, run.feedback)
        grid, units = (
            layer.grid,
            read_edited_classes(layer.files, len(model.classes), layer.edits)[1],
        )
    places = grid.locate(cells + 0.5)
    doubts = 1 - np.array([model.fade.certainty(opacity) for opacity in opacities.tolist()])
    # The faintest cells are unlike any outcrop: their unit is a guess, but no surer to be wrong.
    doubts = doubts.clip(max=1 - 1 / len(model.classes))
    sites, reach = known.position.sites, float(known.position.reach[0])
    with one_core():
        best = rank_visits(places, doubts, sites, reach, settings.count, run.feedback)
    if len(best) < settings.count:
        run.feedback.warn(f"Only {len(best):,} places in the area are in doubt.")
    columns = {
        "rank": (int, range(1, len(best) + 1)),
        "unit": (str, [units[number - 1].character for number in numbers[best].tolist()]),
        "doubt": (float, doubts[best].round(2)),
        "x": (float, places[0, best]),
        "y": (float, places[1, best]),
    }
    points = [struct.pack("<BIdd", 1, 1, x, y) for x, y in places[:, best].T.tolist()]
    return Features("Point", grid.crs, points, columns)


def _read_model(layer: OpenLayer) -> tuple[Model, Area]:
    needed = 'Give the classes made by "Map known units (Kriging classifier)" (classify)'
    try:
        model = read_provenance(Path(layer.files[0]))[0] if layer.files else None
    except ModelError as error:
        raise InputError(f"{needed}, with the .model.json file beside them. {error}") from error
    if not (model and model.classifier and model.classifier.area):
        raise InputError(f'"{layer.name}" was not made from outcrops by their position. {needed}.')
    if model.fade.min_opacity == 100:
        raise InputError(f'"{layer.name}" has no fade to show its doubt. Make it again with one.')
    return model, model.classifier.area


def spread_cells(
    layer: OpenLayer, area: VisitArea, most: int, driver: Driver, feedback: Feedback
) -> tuple[Integers, Integers, Integers]:
    """Return the (2, n) columns and rows of classified cells spread evenly over the area, and
    their classes and opacities. Any leading part of them is evenly spread too."""
    window, polygons = _window(layer, area, driver)
    tiles, kept = list(window.split(TILE, 4 * TILE)), np.empty((5, 0))
    for done, tile in enumerate(tiles):
        feedback.advance(done / len(tiles) / 2)
        numbers = np.empty((1, *tile.shape), layer.dtype)
        layer.read([1], tile, numbers)
        rows, columns = np.ogrid[tile.slices]
        lots = _even_lots(columns, rows)
        inside = (numbers[0] > 0) & (lots <= (kept[0].max() if kept.shape[1] == most else 1))
        if polygons:
            inside &= driver.rasterize(polygons, tile)
        row, column = np.nonzero(inside)
        found = [lots[inside], column + tile.column, row + tile.row]
        found += [numbers[0][inside], layer.read_opacity(tile)[inside]]
        kept = np.hstack([kept, found])
        if kept.shape[1] > most:
            kept = kept[:, np.argpartition(kept[0], most)[:most]]
    if not kept.size:
        raise InputError(
            f'The area holds no classified cell of "{layer.name}". Check the CRS of both.'
        )
    whole = kept[1:, np.argsort(kept[0])].astype(np.intp)
    return whole[:2], whole[2], whole[3]


def _window(
    layer: OpenLayer, area: VisitArea, driver: Driver
) -> tuple[Window, list[Sequence[Floats]]]:
    """Return the part of the map that the area reaches, and its polygons in columns and rows."""
    grid = layer.grid
    if not area.polygons:
        return grid.window, []
    try:
        polygons = polygons_on_grid(area.polygons, area.crs, grid, Coordinates(driver))[0]
    except DriverError as error:
        raise InputError("The area cannot be converted to the map's CRS. Check both.") from error
    placed: list[Sequence[Floats]] = list(compress(polygons, finite_polygons(polygons)))
    box = bounding_box(np.vstack([np.empty((0, 2)), *(rings[0] for rings in placed)]).T)
    window = Window.around(*box.T) if placed else Window(0, 0, 0, 0)
    return window.clipped(grid.height, grid.width), placed


def _even_lots(columns: Integers, rows: Integers) -> Floats:
    """Return a number from 0 to 1 for each cell, whose lowest are evenly spread. The steps are
    the powers of the plastic number's reciprocal, as in Roberts's sequence (2018)."""
    steps = columns * 0.7548776662466927 + rows * 0.5698402909980532
    return steps - np.floor(steps)
