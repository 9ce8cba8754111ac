"""What the pipeline asks of a source of cells, and a seeded sample of any gridded source."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Protocol

import numpy as np
from numpy.typing import NDArray

from .arrays import Floats, Integers, Mask
from .errors import InputError
from .feedback import Feedback
from .grid import TILE, Grid, Window
from .limits import MAX_SAMPLE, require_memory
from .settings import Settings, setting
from .threads import Workers, preloading, workers
from .wording import quoted

# A run of indices along each axis of a grid. It may reach past the edges, where cells are missing.
Box = tuple[slice, ...]
# Kept labels hold at least a class, an opacity and a distance for each cell.
_LEAST_KEPT_BYTES = 1 + 1 + 4

# Positions tried per cell wanted, so that the usual ragged survey needs one pass.
_OVERSAMPLING = 1.5
# Cells count as equal in size if the smallest is at least this share of the largest.
_EVEN_AREAS = 0.9


def grow_box(box: Box, margin: int) -> Box:
    """Return the box widened by `margin` cells on every side."""
    return tuple(slice(run.start - margin, run.stop + margin) for run in box)


@dataclass(frozen=True, kw_only=True)
class SampleSettings(Settings):
    """The size and the seed of a sample."""

    # What the work on the sample imports: it is loaded meanwhile, and its threads are limited.
    modules: ClassVar[tuple[str, ...]] = ()

    seed: int = setting(
        0,
        "Random seed",
        "The same inputs and seed always give the same classes, numbers and colours.",
        low=0,
        high=2**31 - 1,
    )
    sample_size: int = setting(
        50_000,
        "Cells to fit on",
        "The fit uses up to this many cells, spread over the whole area. It then applies to all.",
        low=100,
        high=MAX_SAMPLE,
    )


@dataclass(frozen=True)
class Sample:
    """Cells in random order, so that any leading part is a sample too.

    `values` is (layers, cells). `neighbours` has the same shape and holds an adjacent cell's
    values, NaN where there is none. `locations` is (2, cells) of easting and northing; in 3D a
    third row holds depth. `population` estimates the cells that the source would classify. On a
    grid, `cells` is (axes, cells) of indices, and `read` reads any box. `missing` is the share
    that each layer lacks, of the rows or of the cells that have any layer. A table of holes,
    whose rows are classified together, says which `rows` were drawn.
    """

    names: tuple[str, ...]
    values: Floats
    neighbours: Floats
    locations: Floats
    population: int
    cells: Integers
    read: Callable[[Box], Block]
    missing: Floats
    rows: Integers | None = None

    @property
    def axes(self) -> int:
        """How many axes the grid has: 2 or 3, or 0 for a table, whose rows have no neighbours."""
        return len(self.cells)

    @property
    def nouns(self) -> tuple[str, str]:
        """What messages call a cell and a layer."""
        return ("cell", "layer") if self.axes else ("row", "field")

    def patch(self, index: int, radius: int) -> Block:
        """Return the block that reaches so many cells around one of the sample."""
        return self.read(
            grow_box(tuple(slice(at, at + 1) for at in self.cells[:, index].tolist()), radius)
        )


@dataclass(frozen=True)
class Block:
    """A rectangular piece of a source, as it was read.

    `values` is (layers, *shape), NaN where missing. `mask` marks the cells to classify, which
    are complete unless the block has `gaps`. `locations` gives the cells' positions as in a
    `Sample`. `sizes` broadcasts to the shape, and is in km², in 3D km³, or NaN.
    For intervals down holes it is their length.
    """

    values: Floats
    mask: Mask
    gaps: bool
    locations: Callable[[], Floats]
    sizes: Floats | float

    def part(self, box: tuple[Any, ...]) -> Block:
        """Return the cells in a box of slices, counted from the block's corner."""

        def locations() -> Floats:
            whole = self.locations()
            return whole.reshape(-1, *self.mask.shape)[(slice(None), *box)].reshape(len(whole), -1)

        sizes = (
            np.broadcast_to(self.sizes, self.mask.shape)[box] if np.ndim(self.sizes) else self.sizes
        )
        return Block(self.values[(slice(None), *box)], self.mask[box], self.gaps, locations, sizes)


@dataclass(frozen=True)
class Labels:
    """Results for a block, in the block's shape.

    `classes` counts from 1, with 0 for none, and `opacity` runs from 0 to 255. `measures` holds
    those that were asked for, by name. One with a value for each class is (classes, *shape).
    """

    classes: Integers
    opacity: Integers
    measures: Mapping[str, NDArray[Any]] = field(default_factory=dict)

    @property
    def arrays(self) -> dict[str, NDArray[Any]]:
        """The classes, the opacity and the measures, by name."""
        return {"classes": self.classes, "opacity": self.opacity, **self.measures}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> Labels:
        """Return the labels whose `arrays` these are."""
        measures = dict(arrays)
        return cls(measures.pop("classes"), measures.pop("opacity"), measures)

    def copy_into(self, arrays: dict[str, NDArray[Any]], shape: tuple[int, ...], box: Box) -> None:
        """Put each result at `box` in an array of the whole `shape`, made when first needed.
        Arrays that would not fit in memory together are refused."""
        results = self.arrays
        if new := {name: values for name, values in results.items() if name not in arrays}:
            cell_bytes = sum(values.nbytes for values in new.values()) // self.classes.size
            require_memory("the results", cell_bytes * math.prod(shape))
            for name, values in new.items():
                arrays[name] = np.empty(values.shape[: -len(shape)] + shape, values.dtype)
        cells: tuple[Any, ...] = (..., *box)
        for name, values in results.items():
            arrays[name][cells] = values


class Source(Protocol):
    """Named layers, offered as a seeded sample and as blocks."""

    @property
    def names(self) -> tuple[str, ...]:
        """The layers' names, in the order of the rows of values."""

    @property
    def partial(self) -> bool:
        """Whether cells that lack some layers are offered too."""

    def sample(self, size: int, seed: int, workers: Workers, feedback: Feedback) -> Sample:
        """Draw up to `size` cells, spread evenly and independent of how the data are stored."""

    def places(self) -> Sequence[Any]:
        """Return where the blocks are. Together they cover every cell once."""

    def read(self, place: Any) -> Block:
        """Read the block at a place. Called from several threads at once."""

    def box(self, place: Any) -> Box:
        """Return the cells of a place."""

    def findings(self) -> list[str]:
        """Return notes on what came to light while reading."""


def require_room_to_keep(source: Source, cell_bytes: int = _LEAST_KEPT_BYTES) -> None:
    """Refuse, before any cell is read, to keep arrays of a source's shape that cannot fit."""
    boxes = map(source.box, source.places())
    cells = sum(math.prod(run.stop - run.start for run in box) for box in boxes)
    require_memory("the results", cell_bytes * cells)


class Gridded(Source, Protocol):
    """A source whose places are windows of whole tiles."""

    @property
    def grid(self) -> Grid:
        """The grid that all the layers are read on."""

    @property
    def areas(self) -> Floats | float:
        """The area of a cell in km²: one number, or one for each row."""

    def read_cells(self, place: Window, cells: Integers) -> Floats:
        """Read (layers, cells) at flat indices into a window."""


def sample_grid(
    source: Gridded, size: int, seed: int, workers: Workers, feedback: Feedback
) -> Sample:
    """Draw about `size` cells, or all there are, spread evenly over a grid."""
    stride = max(source.grid.height * source.grid.width / (_OVERSAMPLING * size), 1)
    stage = feedback.stage(0, 0.8)
    while True:
        values, neighbours, locations, missing = _draw_cells(source, stride, seed, workers, stage)
        count = values.shape[1]
        if stride == 1 or count >= size // 3:
            break
        # The survey fills little of its extent: look again, more closely.
        stride = max(stride * (count + 1) / size, 1)
        stage = feedback.stage(0.8, 0.8)
    empty = [name for name, share in zip(source.names, missing, strict=True) if share == 1]
    if empty or not count:
        raise InputError(
            f"{quoted(empty)} holds no data here. Leave it out, or check its nodata value and CRS."
            if empty
            else f"No cell has a value in all of {quoted(source.names)}. Check that they overlap."
        )
    order = np.random.default_rng(seed).permutation(count)[:size]
    values, neighbours, locations = (
        array.take(order, 1) for array in (values, neighbours, locations)
    )

    def read(box: Box) -> Block:
        return source.read(Window.from_slices(box))

    cells = source.grid.to_positions(locations)[::-1].astype(np.intp)
    return Sample(
        source.names, values, neighbours, locations, round(count * stride), cells, read, missing
    )


def _draw_cells(
    source: Gridded, stride: float, seed: int, workers: Workers, feedback: Feedback
) -> tuple[Floats, Floats, Floats, Floats]:
    """One cell in every `stride`, its neighbour and location; and each layer's missing share."""
    # Cells are drawn in proportion to their size, where that varies enough to matter.
    areas = np.broadcast_to(source.areas, source.grid.height)
    chances = areas / areas.max() if areas.min() < _EVEN_AREAS * areas.max() else None

    def gather(place: Window) -> tuple[Floats, Floats, Floats, Integers, int]:
        feedback.check()
        picks = [
            _draw_positions(tile, place, stride, chances, seed) for tile in place.split(TILE, TILE)
        ]
        cells, beside = np.hstack(picks)
        here, there = np.hsplit(source.read_cells(place, np.hstack([cells, beside])), 2)
        there[:, beside == cells] = np.nan
        present = np.isfinite(here)
        covered = present.any(axis=0)
        wanted = covered if source.partial else present.all(axis=0)
        locations = source.grid.centres(place, cells[wanted])
        return here[:, wanted], there[:, wanted], locations, present.sum(axis=1), int(covered.sum())

    *drawn, present, covered = zip(*workers.map(gather, source.places(), feedback), strict=True)
    values, neighbours, locations = map(np.hstack, drawn)
    return values, neighbours, locations, 1 - np.sum(present, axis=0) / max(sum(covered), 1)


def _draw_positions(
    tile: Window, block: Window, stride: float, chances: Floats | None, seed: int
) -> Integers:
    """(2, n): flat indices into the block of a random cell per stride, and of a neighbour."""
    rng = np.random.default_rng([seed, tile.row, tile.column])
    cells = tile.height * tile.width
    # Whole-number strata, so that no cell is drawn twice; the last one may overhang the tile.
    edges = (np.arange(int(cells / stride) + 2) * stride).astype(np.intp)
    picks = rng.integers(edges[:-1], edges[1:])
    row, column = np.divmod(picks[picks < cells], tile.width)
    if chances is not None:
        kept = rng.random(len(row)) < chances[tile.row + row]
        row, column = row[kept], column[kept]
    # A neighbour stays within the tile, so that it does not depend on the block.
    down = rng.integers(2, size=len(row))
    rows = np.array([row, np.minimum(row + down, tile.height - 1)])
    columns = np.array([column, np.minimum(column + 1 - down, tile.width - 1)])
    return (rows + tile.row - block.row) * block.width + columns + tile.column - block.column


def draw_sample(
    source: Source, sampling: SampleSettings, threads: int, feedback: Feedback
) -> Sample:
    """Draw a sample on threads, while the modules that the fit will need are imported."""
    with workers(threads) as pool, preloading(sampling.modules, feedback):
        return source.sample(sampling.sample_size, sampling.seed, pool, feedback)
