"""Training samples for a stack of rasters: the cells under labelled points or polygons."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from ..arrays import Floats, Integers, Mask
from ..errors import InputError
from ..features.labels import TrainingLabels, class_codes, ranks_within
from ..feedback import Feedback
from ..formats.driver import Driver, DriverError
from ..formats.geojson import MALFORMED, points_and_polygons
from ..grid import TILE, Grid, Window
from ..names import find_field
from .coordinates import Coordinates, Polygons, group_by_tile
from .shapes import (
    LabelledPoints,
    LabelledPolygons,
    burn_polygons,
    finite_polygons,
    polygons_on_grid,
)
from .stack import RasterStack

# The most training cells that a class gives, so that a large polygon cannot swamp the rest.
CELLS_PER_CLASS = 2000
# Folds go by polygon if every class has this many, and none holds over half of its class.
_ENOUGH_POLYGONS = 5
# Spatial folds aim for this many blocks, in all and per class, of at least this many cells a side.
_BLOCKS, _BLOCKS_PER_CLASS, _LEAST_SIDE = 30, 5, 4

# A tile, flat indices of cells in it, and the shape that labels each.
Claim = tuple[Window, Integers, Integers]


class CellReader(Protocol):
    """As much of a `RasterStack` as is needed to read the cells under shapes."""

    names: tuple[str, ...]
    dtype: np.dtype[Any]
    partial: bool
    grid: Grid

    def read_cells(self, place: Window, cells: Integers) -> Floats:
        """Return (bands, cells) at flat indices into a window."""


@dataclass(frozen=True)
class TrainingCells:
    """`values` is (layers, n), and `positions` (2, n) of column and row."""

    values: Floats
    positions: Integers
    shapes: Integers
    lots: Floats

    def concatenate(self, other: TrainingCells) -> TrainingCells:
        """Return these cells, and then the others."""
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return TrainingCells(*(np.concatenate(pair, axis=-1) for pair in pairs))

    def select(self, kept: Mask | Integers) -> TrainingCells:
        """Return some of the cells."""
        return TrainingCells(*(array[..., kept] for array in vars(self).values()))


def labels_from_shapes(
    known: LabelledPoints | LabelledPolygons,
    stack: RasterStack,
    driver: Driver,
    seed: int,
    feedback: Feedback,
) -> TrainingLabels:
    """Return up to `CELLS_PER_CLASS` cells of each class, shared evenly among its shapes."""
    kind = "points" if isinstance(known, LabelledPoints) else "polygons"
    names, codes = class_codes(known.labels, f"training {kind}", feedback)
    try:
        if isinstance(known, LabelledPoints):
            positions = Coordinates(driver).on_grid(known.points, known.crs, stack.grid)
            claims = under_points(positions, codes, stack.grid)
        else:
            polygons, sources = polygons_on_grid(
                known.polygons, known.crs, stack.grid, Coordinates(driver)
            )
            claims = under_polygons(polygons, sources, codes, stack.grid, driver, feedback)
    except DriverError as error:
        raise InputError(
            f"The training {kind} cannot be converted to the layers' CRS. Check the CRS of both."
        ) from error
    cells, used = draw_cells(claims, codes, stack, seed, feedback)
    if not used.any():
        raise InputError(
            f"None of the training {kind} lies on the data. The map covers {stack.grid}. "
            "Check their CRS, and any extent or mask."
        )
    if lost := np.count_nonzero(~used & (codes >= 0)):
        hidden = "under smaller polygons, " if kind == "polygons" else ""
        feedback.warn(
            f"Left out {lost:,} of {len(codes):,} training {kind}, which lie outside the data, "
            f"{hidden}or where a layer is missing."
        )
    if kind == "points":
        # Points of one class in one cell are one measurement.
        keys = np.vstack([cells.positions, codes[cells.shapes]])
        cells = cells.select(np.unique(keys, axis=1, return_index=True)[1])
    classes = codes[cells.shapes]
    sizes = zip(names, np.bincount(classes, minlength=len(names)).tolist(), strict=True)
    feedback.note(
        f"Training cells, at most {CELLS_PER_CLASS:,} a class: "
        + ", ".join(f"{name} {size:,}" for name, size in sizes)
        + "."
    )
    groups: Integers
    if kind == "polygons" and _enough_polygons(cells.shapes, classes):
        groups, folds = np.unique(cells.shapes, return_inverse=True)[1], "polygon"
    else:
        groups, side = spatial_blocks(cells.positions, len(names))
        folds = "spatial block"
        feedback.note(f"For testing, cells are held out in blocks of {side} × {side}.")
    return TrainingLabels(
        cells.values, stack.grid.locate(cells.positions + 0.5), classes, names, groups, folds
    )


def spatial_blocks(positions: Integers, classes: int) -> tuple[Integers, int]:
    """Return each cell's square block, and the blocks' side: the largest that gives enough."""
    offsets = positions - positions.min(axis=1, keepdims=True)
    side = int(offsets.max()) + 1
    while True:
        side = max(side * 9 // 10, _LEAST_SIDE)
        column, row = offsets // side
        blocks = np.unique(row * (column.max() + 1) + column, return_inverse=True)[1]
        if side == _LEAST_SIDE or blocks.max() + 1 >= max(_BLOCKS, _BLOCKS_PER_CLASS * classes):
            return blocks, side


def _enough_polygons(shapes: Integers, classes: Integers) -> bool:
    sizes = (np.unique(shapes[classes == c], return_counts=True)[1] for c in np.unique(classes))
    return all(
        len(counts) >= _ENOUGH_POLYGONS and 2 * counts.max() <= counts.sum() for counts in sizes
    )


def under_points(positions: Floats, codes: Integers, grid: Grid) -> Iterator[Claim]:
    """Yield the cells at (2, n) positions, for those whose code is a class."""
    inside = ((positions >= 0) & (positions < [[grid.width], [grid.height]])).all(axis=0)
    shapes = np.flatnonzero(inside & (codes >= 0))
    column, row = positions[:, shapes].astype(np.intp)
    for here in group_by_tile(column, row):
        top, left = (int(indices[here[0]]) // TILE * TILE for indices in (row, column))
        tile = Window(top, left, TILE, TILE).clipped(grid.height, grid.width)
        yield tile, tile.indices(column[here], row[here]), shapes[here]


def under_polygons(
    polygons: Polygons,
    sources: Integers,
    codes: Integers,
    grid: Grid,
    driver: Driver,
    feedback: Feedback,
) -> Iterator[Claim]:
    """Give each cell to the smallest polygon over its centre. One under a cell is a point."""
    codes = codes[sources]
    marks = (sources + 1) * (finite_polygons(polygons) & (codes >= 0))
    tiles, disputed = list(grid.window.split(TILE, TILE)), 0
    quiet = feedback.quiet()
    for tile, owners, count in burn_polygons(
        polygons, marks, codes, tiles, driver, quiet, keep_tiny=True
    ):
        disputed += count
        cells = np.flatnonzero(owners)
        yield tile, cells, owners.take(cells).astype(np.intp) - 1
    if disputed:
        feedback.note(f"Classes overlap on {disputed:,} cells, where the smaller polygon counts.")


def draw_cells(
    claims: Iterator[Claim], codes: Integers, stack: CellReader, seed: int, feedback: Feedback
) -> tuple[TrainingCells, Mask]:
    """Return the cells to train on, and which shapes have any data.

    Every cell draws a lot, and a class takes the lowest of each of its shapes in turn. Once a
    shape has lost a cell, those with higher lots need not be read.
    """
    values = np.empty((len(stack.names), 0), stack.dtype)
    kept = TrainingCells(values, np.empty((2, 0), np.intp), np.empty(0, np.intp), np.empty(0))
    used, cutoffs = np.zeros(len(codes), bool), np.ones(len(codes))

    def without_spare(found: TrainingCells) -> TrainingCells:
        turns = ranks_within(found.shapes, found.lots)
        spare = ranks_within(codes[found.shapes], turns + found.lots) >= CELLS_PER_CLASS
        np.minimum.at(cutoffs, found.shapes[spare], found.lots[spare])
        return found.select(~spare)

    # Sorting out the spare cells is slow, so it waits until there may be many.
    room = CELLS_PER_CLASS
    for tile, cells, shapes in claims:
        feedback.check()
        lots = np.random.default_rng([seed, tile.row, tile.column]).random(len(cells))
        hopeful = lots < cutoffs[shapes]
        if not hopeful.any():
            continue
        row, column = np.divmod(cells[hopeful], tile.width)
        positions = np.array([column + tile.column, row + tile.row])
        values = stack.read_cells(tile, cells[hopeful])
        present = np.isfinite(values)
        candidates = TrainingCells(values, positions, shapes[hopeful], lots[hopeful])
        candidates = candidates.select(
            present.any(axis=0) if stack.partial else present.all(axis=0)
        )
        used[candidates.shapes] = True
        kept = kept.concatenate(candidates)
        if len(kept.lots) > room:
            kept = without_spare(kept)
            room = len(kept.lots) + CELLS_PER_CLASS
    return without_spare(kept), used


def labelled_shapes(
    features: Any, class_field: str, crs: str = "", what: str = "training data"
) -> LabelledPoints | LabelledPolygons:
    """Return the shapes of a GeoDataFrame, a feature collection or a list of features.

    An empty `crs` means that of the result. Messages call the shapes `what`.
    """
    features = getattr(features, "__geo_interface__", features)
    try:
        if not isinstance(features, list | tuple):
            features = features["features"]
        properties = [dict(feature["properties"] or {}) for feature in features]
        shapes = [points_and_polygons(feature) for feature in features]
    except (*MALFORMED, AttributeError) as error:
        raise InputError(
            f"The {what} must be GeoJSON features that are points or polygons, each with "
            "its class among its properties. Buffer any lines."
        ) from error
    if not any(len(points) or polygons for points, polygons in shapes):
        raise InputError(f"The {what} have no points or polygons.")
    field = find_field(
        class_field, dict.fromkeys(key for attributes in properties for key in attributes)
    )
    pairs = [
        (attributes.get(field), *shape)
        for attributes, shape in zip(properties, shapes, strict=True)
    ]
    points = np.vstack([points for _, points, _ in pairs]).T
    polygons = [rings for _, _, parts in pairs for rings in parts]
    if not polygons:
        return LabelledPoints(points, [label for label, parts, _ in pairs for _ in parts], crs)
    if points.size:
        raise InputError(f"The {what} mix points and polygons. Give one kind.")
    return LabelledPolygons(polygons, [label for label, _, parts in pairs for _ in parts], crs)
