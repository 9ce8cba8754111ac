"""The map of the cells that are most like chosen points or polygons."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from ..arrays import Floats, Integers
from ..cells import SampleSettings, draw_sample, require_room_to_keep
from ..errors import InputError
from ..features.missing import Compositions, marginal, missing_patterns
from ..features.recipe import Recipe, TransformSettings
from ..features.scaling import Scaling, fit_scaling
from ..features.transforms import Transforms
from ..feedback import Feedback
from ..formats.driver import Driver, DriverError
from ..formats.geojson import MALFORMED, points_and_polygons
from ..formats.geotiff import create_geotiff, float_layout
from ..grid import TILE, Grid, Window
from ..methods import KMeans
from ..methods.base import prepare_training, scaling_setting
from ..methods.centres import distinct_cells
from ..model.measures import Stop
from ..pipeline.blocks import map_blocks
from ..pipeline.run import Run
from ..prototypes import append_norms, nearest, squared_distances
from ..rasters.coordinates import Coordinates, Polygons, group_by_tile
from ..rasters.shapes import finite_polygons, polygons_on_grid
from ..rasters.source import RasterDataset
from ..rasters.stack import RasterStack
from ..style.aux_xml import write_qml
from ..style.qml import ramp_qml
from ..threads import Workers, workers
from ..wording import counted

# name: (label, help)
SIMILARITY_OUTPUTS = {
    "output": (
        "Similarity",
        "From 0 to 100: a cell at 99 is more like the targets than 99% of the area is.",
    ),
    "distance": (
        "Distance to the targets",
        "How far each cell is from the target that it is most like, in standard deviations.",
    ),
}
# The legend: similarity, colour and words
_STOPS = (
    (50, "#f5f5f0", "the less alike half"),
    (80, "#fee391", "most alike 20%"),
    (95, "#fe9929", "most alike 5%"),
    (99, "#cc2a1e", "most alike 1%"),
    (99.9, "#49006a", "most alike 0.1%"),
)

# Bounds the time that a map takes. Of more signatures, the most varied are kept.
_MOST_SIGNATURES = 500
# A target is split into at most this many parts, with at least this many cells for each. A part
# with this share of the cells gives a signature.
_PARTS = 3
_PART_CELLS = 10
_PART_SHARE = 0.2
# Shares of the area, closest together among the most alike, where they matter.
_KNOTS = np.linspace(0, 1, 500) ** 2

# About this many cells are sampled from a larger polygon.
_POLYGON_CELLS = 2000


@dataclass(frozen=True, kw_only=True)
class SimilaritySettings(SampleSettings):
    """How the area is sampled and scaled, to measure distances in it."""

    scaling: str = scaling_setting()


@dataclass(frozen=True)
class SimilarityResult:
    """The two maps, as (rows, columns). They are None unless the run keeps its arrays."""

    similarity: Floats | None = None
    distance: Floats | None = None
    grid: Grid | None = None


@dataclass(frozen=True)
class Targets:
    """The points and polygons that cells are compared with.

    `points` is (n, 2) of easting and northing; each polygon is a list of (n, 2) rings, the outer
    one first. An empty CRS means that of the result.
    """

    points: Floats
    polygons: Sequence[Sequence[Floats]] = ()
    crs: str = ""


@dataclass(frozen=True)
class TargetCells:
    """One target's complete cells: (layers, cells) of values, and (2, cells) of locations."""

    values: Floats
    locations: Floats


def targets_in(shapes: Any, crs: str = "") -> Targets:
    """Read targets from GeoJSON-like shapes, (easting, northing) pairs, or a list of either."""
    try:
        points, polygons = points_and_polygons(shapes)
    except MALFORMED as error:
        raise InputError("The targets must be points or polygons. Buffer any lines.") from error
    if not len(points) and not polygons:
        raise InputError("There are no targets. Give at least one point or polygon.")
    return Targets(points, polygons, crs)


def map_similarity(
    dataset: RasterDataset,
    targets: Targets,
    settings: SimilaritySettings,
    transform_settings: TransformSettings,
    run: Run,
) -> SimilarityResult:
    """Rank every cell by its distance to the nearest of the targets' signatures."""
    with dataset.open(run) as data:
        stack, recipe = data.source(transform_settings)
        if run.outputs.keep:
            require_room_to_keep(stack, cell_bytes=2 * 4)
        transforms, model = _fit_similarity(stack, targets, settings, recipe, dataset.driver, run)
        result = _write_maps(stack, transforms, model, data.drafts, dataset.driver, run)
        for name, path in data.drafts.items():
            write_qml(path, ramp_qml(_legend_stops(name, model)))
        run.feedback.check()
        return result


def _fit_similarity(
    stack: RasterStack,
    targets: Targets,
    settings: SimilaritySettings,
    recipe: Recipe,
    driver: Driver,
    run: Run,
) -> tuple[Transforms, SimilarityModel]:
    def note(text: str) -> None:
        # Here spikes are limited in the distance too, so that one extreme can match another.
        run.feedback.note(text.replace(", except in the distance output", ""))

    feedback = replace(run.feedback.stage(0, 0.3), note=note)
    picked = pick_cells(targets, stack, driver, feedback)
    sample = draw_sample(stack, settings, run.threads, feedback)
    # Points are never split, and importing scikit-learn can take longer than their whole map.
    may_split = any(target.values.shape[1] >= 2 * _PART_CELLS for target in picked)
    with workers(run.threads, KMeans.modules if may_split else ()) as pool:
        transforms, training = prepare_training(sample, recipe, feedback)
        # A target may stand out in a layer that is noise everywhere else.
        scaling = fit_scaling(training, settings.scaling, feedback, weak_only=True)
        features = [
            scaling.apply(
                transforms.clip_spikes(transforms.apply(target.values, target.locations.copy))
            )
            for target in picked
        ]
        signatures = target_signatures(features, pool, run.feedback.stage(0.3, 0.4))
        model = SimilarityModel(scaling, signatures, training.values, transforms.compositions)
    feedback.note(
        f"Took {counted(len(signatures), 'signature')} from {counted(len(picked), 'target')}."
    )
    return transforms, model


def _write_maps(
    stack: RasterStack,
    transforms: Transforms,
    model: SimilarityModel,
    paths: Mapping[str, Path],
    driver: Driver,
    run: Run,
) -> SimilarityResult:
    kept = np.empty((2, *stack.grid.window.shape), np.float32) if run.outputs.keep else None
    with ExitStack() as cleanup:
        writers = {
            band: cleanup.enter_context(
                create_geotiff(
                    paths[name],
                    float_layout(stack.grid, [label]),
                    driver,
                    run.feedback,
                    run.threads,
                )
            )
            for band, (name, (label, _)) in enumerate(SIMILARITY_OUTPUTS.items())
            if name in paths
        }

        def write(window: Window, bands: Floats) -> None:
            for band, writer in writers.items():
                writer.write(1, window, bands[band])
            if kept is not None:
                kept[:, window.slices[0], window.slices[1]] = bands

        map_blocks(stack, transforms, model.measure, write, run.threads, run.feedback.stage(0.4, 1))
    return SimilarityResult() if kept is None else SimilarityResult(kept[0], kept[1], stack.grid)


def _legend_stops(name: str, model: SimilarityModel) -> list[Stop]:
    """Both rasters look the same, and each legend gives the other's values."""
    stops: list[Stop] = []
    for index, (level, colour, words) in enumerate(reversed(_STOPS)):
        distance = model.distance_at(level)
        if name == "output":
            reach = "over" if level == _STOPS[0][0] else "under"
            stops.append((level, colour, f"{level:g} · {words} (distance {reach} {distance:.2g})"))
        else:
            stops.append((distance + index * 1e-6, colour, f"{distance:.3g} · {words}"))
    return sorted(stops)


def pick_cells(
    targets: Targets, stack: RasterStack, driver: Driver, feedback: Feedback
) -> list[TargetCells]:
    """Return the complete cells of each target, and leave out the targets that have none."""
    coordinates, points = Coordinates(driver), targets.points
    try:
        if len(points):
            points = coordinates.on_grid(points.T, targets.crs, stack.grid).T
        polygons, sources = polygons_on_grid(targets.polygons, targets.crs, stack.grid, coordinates)
    except DriverError as error:
        raise InputError(
            "The targets cannot be converted to the layers' CRS. Check the CRS of both."
        ) from error
    picked = _under_points(points, stack, feedback)
    for _, group in groupby(range(len(polygons)), sources.item):
        picked.append(
            _within_polygon([polygons[index] for index in group], stack, driver, feedback)
        )
    picked = [target for target in picked if target.values.size]
    count = len(points) + len(targets.polygons)
    if not picked:
        raise InputError(
            f"No target lies on a cell that has every layer. The map covers {stack.grid}. "
            "Check the targets' CRS, and any extent or mask."
        )
    if len(picked) < count:
        feedback.warn(
            f"{count - len(picked):,} of the {count:,} targets lie outside the data, or where a "
            "layer is missing. They are left out."
        )
    return picked


def _under_points(positions: Floats, stack: RasterStack, feedback: Feedback) -> list[TargetCells]:
    grid = stack.grid
    inside = ((positions >= 0) & (positions < [grid.width, grid.height])).all(axis=1)
    column, row = positions[inside].astype(int).T
    picked = []
    for in_tile in group_by_tile(column, row):
        feedback.check()
        window = Window.around(column[in_tile], row[in_tile])
        cells = _read_complete(stack, window, window.indices(column[in_tile], row[in_tile]))
        pairs = zip(cells.values.T, cells.locations.T, strict=True)
        picked += [TargetCells(values[:, None], location[:, None]) for values, location in pairs]
    return picked


def _within_polygon(
    copies: Polygons, stack: RasterStack, driver: Driver, feedback: Feedback
) -> TargetCells:
    """An even sample of a polygon's cells, from its copies on either side of a seam. One that
    holds no cell's centre counts as a point."""
    parts = [TargetCells(np.empty((len(stack.names), 0), stack.dtype), np.empty((2, 0)))]
    if not finite_polygons(copies).all():
        return parts[0]
    outlines = np.array([rings[0] for rings in copies])
    box = Window.around(*np.vstack(list(outlines)).T).clipped(stack.grid.height, stack.grid.width)
    tiles = list(box.split(TILE, TILE)) if outlines.shape[1] > 3 else []

    def cells_of(tile: Window) -> Integers:
        feedback.check()
        return np.flatnonzero(driver.rasterize(copies, tile))

    total = sum(len(cells_of(tile)) for tile in tiles)
    if not total:
        return [*_under_points(outlines.mean(axis=1), stack, feedback), *parts][0]
    rng = np.random.default_rng(0)
    for tile in tiles:
        cells = cells_of(tile)
        if len(cells := cells[rng.random(len(cells)) < _POLYGON_CELLS / total]):
            parts.append(_read_complete(stack, tile, cells))
    return TargetCells(
        np.hstack([p.values for p in parts]), np.hstack([p.locations for p in parts])
    )


def _read_complete(stack: RasterStack, tile: Window, cells: Integers) -> TargetCells:
    values = stack.read_cells(tile, cells)
    complete = np.isfinite(values).all(axis=0)
    return TargetCells(values[:, complete], stack.grid.centres(tile, cells[complete]))


def target_signatures(targets: Sequence[Floats], workers: Workers, feedback: Feedback) -> Floats:
    """Return (signatures, features), from each target's (features, cells).

    Targets are never averaged together, since the mean of two kinds of rock is like neither.
    """
    parts = workers.map(_main_parts, targets, feedback)
    signatures = np.unique(np.vstack(parts).astype(np.float64), axis=0)
    if len(signatures) <= _MOST_SIGNATURES:
        return signatures
    feedback.note(
        f"Of {len(signatures):,} signatures, the {_MOST_SIGNATURES} most varied are used."
    )
    chosen, apart = [0], np.full(len(signatures), np.inf)
    while len(chosen) < _MOST_SIGNATURES:
        apart = np.minimum(apart, np.square(signatures - signatures[chosen[-1]]).sum(axis=1))
        chosen.append(int(apart.argmax()))
    return signatures[chosen]


def _main_parts(cells: Floats) -> Floats:
    """The medians of a target's larger parts, so that a rim of host rock does not count."""
    count = min(_PARTS, cells.shape[1] // _PART_CELLS)
    if count < 2 or distinct_cells(cells, count) < count:
        return np.median(cells, axis=1)[None]
    from sklearn.cluster import KMeans

    parts = KMeans(count, n_init=3, random_state=0).fit_predict(cells.T)
    large = np.flatnonzero(np.bincount(parts) >= _PART_SHARE * len(parts))
    return np.array([np.median(cells[:, parts == part], axis=1) for part in large])


class SimilarityModel:
    """Measures each cell's distance to the nearest signature, and ranks it within the area.

    `sample` is (rows, cells) of transformed, complete values from the whole area.

    A cell that lacks layers has fewer ways to differ, so it is ranked against the sample as seen
    through its own layers. Otherwise the poorest coverage would look the most promising.
    """

    def __init__(
        self, scaling: Scaling, signatures: Floats, sample: Floats, compositions: Compositions = ()
    ) -> None:
        self._scaling, self._signatures, self._sample = scaling, signatures, sample
        self._compositions = compositions
        self._whole = _DistanceRanking(scaling, signatures, sample)
        self._partial = lru_cache(256)(self._ranking_for)

    def distance_at(self, similarity: float) -> float:
        """Return the distance at which a complete cell has this similarity, from 0 to 100."""
        return float(np.interp(similarity, self._whole.ranks[::-1], self._whole.knots[::-1]))

    def measure(self, values: Floats) -> Floats:
        """Return (2, cells) of similarity and distance, from (rows, cells) of transformed values.

        Similarity is the percentage of the area that is no more like the targets.
        """
        if np.isfinite(values).all():
            return self._whole.measure(values)
        results = np.full((2, values.shape[1]), np.nan, np.float32)
        for present, which in missing_patterns(values):
            if present.any():
                scale = self._whole if present.all() else self._partial(tuple(present))
                some = values.take(which, axis=1)
                some[~present] = self._scaling.centre[~present, None]
                results[:, which] = scale.measure(some)
        return results

    def _ranking_for(self, present: tuple[bool, ...]) -> _DistanceRanking:
        matrix, projection = marginal(self._scaling, np.array(present), self._compositions)
        scaling = replace(self._scaling, matrix=matrix)
        return _DistanceRanking(scaling, self._signatures @ projection.T, self._sample)


class _DistanceRanking:
    """Distance and rank for the cells that have one set of rows."""

    def __init__(self, scaling: Scaling, signatures: Floats, sample: Floats) -> None:
        self._scaling, self._signatures = scaling, signatures
        ordered = np.sort(self.distances(sample))
        self.knots = np.unique(np.append(0, np.quantile(ordered, _KNOTS, method="lower")))
        self.ranks = 100 * (1 - ordered.searchsorted(self.knots) / len(ordered))

    def distances(self, values: Floats) -> Floats:
        features = self._scaling.apply(values).clip(-1e12, 1e12)
        winners = nearest(self._signatures, append_norms(features))
        return np.sqrt(squared_distances(self._signatures, features, winners))

    def measure(self, values: Floats) -> Floats:
        distances = self.distances(values)
        return np.array([np.interp(distances, self.knots, self.ranks), distances], np.float32)
