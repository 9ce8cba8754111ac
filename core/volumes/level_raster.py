"""A 3D model of classes as a GeoTIFF with a band per level: writing it, and opening it again."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..arrays import Floats, Integers
from ..errors import InputError
from ..feedback import Feedback
from ..formats.driver import Driver, Layout
from ..formats.geotiff import GEOTIFF, created
from ..grid import Grid, Window
from ..mesh import Mesh, cell_at
from ..prototypes import members
from ..sources.coordinates import Coordinates, by_tile
from ..sources.raster_layer import Layer, OpenLayer
from ..style.aux_xml import band_statistics, described_classes
from ..style.legend import Legend, MapClass
from ..style.sidecars import write_class_style
from ..table import Table
from .level_bands import LevelBands, read_bands
from .level_grid import level_grid
from .level_style import levels_qml

_READ_VALUES = 2_000_000

# Classes and their opacity, 0 to 255. Both are 0 where there is no class.
Faded = tuple[Integers, Integers]


def level_layout(grid: Grid, bands: LevelBands) -> Layout:
    # Or GDAL would take three or four bands for a picture.
    options = GEOTIFF | {"PHOTOMETRIC": "MINISBLACK"}
    return Layout(grid, bands.dtype, bands.descriptions(), 0, options)


def write_levels(
    path: Path,
    mesh: Mesh,
    classes: Integers,
    opacity: Integers | None,
    legend: Legend,
    summary: Table | None,
    heading: str,
    driver: Driver,
    feedback: Feedback,
) -> None:
    """Write the raster and its sidecars. `classes` and `opacity` have the mesh's shape."""
    rock = classes > 0
    grid = level_grid(mesh, rock.any(axis=0), feedback)
    faintest = None if opacity is None else int(np.where(rock, opacity, 255).min())
    draped = mesh.vertical == "draped"
    bands = LevelBands(mesh.levels, draped, mesh.unit, heading, len(legend.classes), faintest)
    under = mesh.under(grid.centres(grid.window, np.arange(grid.height * grid.width)))
    under = under.reshape(grid.window.shape)
    step_of = np.abs(np.arange(256)[:, None] - bands.opacities).argmin(axis=1).astype(bands.dtype)
    # A level's cells, and then a 0 for the places outside the mesh, whose index is −1.
    level, top = np.zeros((2, classes[0].size + 1), bands.dtype)
    statistics: list[dict[str, float]] = [{}] * bands.top
    with created(path, level_layout(grid, bands), driver, feedback) as file:

        def write(number: int, cells: Integers) -> None:
            codes = cells.take(under)
            file.write(number, grid.window, codes)
            statistics[number - 1] = band_statistics(codes)

        for index in range(bands.count):
            feedback.advance(index / bands.count)
            level[:-1] = classes[index].ravel()
            write(index + 1, level)
            if opacity is not None:
                level *= bands.steps
                level[:-1] += (step_of.take(opacity[index]) * rock[index]).ravel()
                write(bands.shown(index), level)
            np.copyto(top, level, where=top == 0)
        write(bands.top, top)
    write_class_style(path, levels_qml(bands, legend), legend, summary, statistics)


@dataclass(frozen=True)
class LevelRaster:
    """`classes[i]` describes value i + 1, with medians in the order of `layers`. Levels count from
    0 at the top. Elevations are in units of `unit` metres; if `draped`, they are negative depths.
    """

    layer: OpenLayer
    bands: LevelBands
    layers: tuple[str, ...]
    classes: tuple[MapClass, ...]
    driver: Driver

    @property
    def grid(self) -> Grid:
        return self.layer.grid

    @property
    def levels(self) -> Floats:
        """Falling edges."""
        return self.bands.levels

    @property
    def draped(self) -> bool:
        return self.bands.draped

    @property
    def unit(self) -> float:
        return self.bands.unit

    def read(self, level: int) -> Faded:
        return self._faded(self.bands.shown(level), self.grid.window)

    def each_level(self) -> Iterator[Integers]:
        """The classes of every level, from the top."""
        return self._bands(range(1, self.bands.count + 1), self.grid.window)

    def top(self, place: Window | None = None) -> Faded:
        """The top rock cell of each column."""
        return self._faded(self.bands.top, place or self.grid.window)

    def top_elevations(self) -> Floats:
        """(height, width): the top of each column's top rock cell; NaN where it has none."""
        tops = np.full(self.grid.window.shape, np.nan)
        waiting = self.top()[0] > 0
        for level, classes in enumerate(self.each_level()):
            if not waiting.any():
                break
            found = waiting & (classes > 0)
            tops[found] = self.levels[level]
            waiting &= ~found
        return tops

    def under(self, points: Floats, crs: str = "") -> Integers:
        """For (2, n) eastings and northings, flat indices into a level; −1 outside."""
        grid = self.grid
        x, y = Coordinates(self.driver).on_grid(points, crs, grid).round(6)
        row, column = (
            cell_at(np.arange(grid.height + 1.0), y),
            cell_at(np.arange(grid.width + 1.0), x),
        )
        return np.where((row < 0) | (column < 0), -1, row * grid.width + column)

    def in_columns(self, columns: Integers, elevations: Floats) -> Faded:
        """At flat indices from `under`, and elevations that broadcast with them."""
        columns, levels = np.broadcast_arrays(columns, cell_at(self.levels, elevations))
        inside = np.flatnonzero((columns >= 0) & (levels >= 0))
        codes = np.zeros(columns.size, self.bands.dtype)
        flat = columns.ravel()
        if len(inside):
            row, column = np.divmod(flat[inside], self.grid.width)
            place = Window.around(column, row)
            groups = members(levels.ravel()[inside], self.bands.count)
            used = {self.bands.shown(level): own for level, own in enumerate(groups) if len(own)}
            for own, band in zip(used.values(), self._bands(list(used), place), strict=True):
                codes[inside[own]] = band[row[own] - place.row, column[own] - place.column]
        return self.bands.decoded(codes.reshape(columns.shape))

    def curtain(self, columns: Integers) -> Faded:
        """(levels, n) at n flat indices from `under`. Only the tiles that hold one are read."""
        codes = np.zeros((self.bands.count, len(columns)), self.bands.dtype)
        numbers = range(self.bands.shown(0), self.bands.top)
        inside = np.flatnonzero(columns >= 0)
        row, column = np.divmod(columns[inside], self.grid.width)
        for own in by_tile(column, row):
            place = Window.around(column[own], row[own])
            cells = place.indices(column[own], row[own])
            parts = [self.layer.read_cells(some, place, cells) for some in _batches(numbers, place)]
            codes[:, inside[own]] = self._codes(np.vstack(parts))
        return self.bands.decoded(codes)

    def _faded(self, number: int, place: Window) -> Faded:
        return self.bands.decoded(next(self._bands([number], place)))

    def _bands(self, numbers: Sequence[int], place: Window) -> Iterator[Integers]:
        for some in _batches(numbers, place):
            values = np.empty((len(some), *place.shape), np.float32)
            self.layer.read(some, place, values)
            yield from map(self._codes, values)

    def _codes(self, values: Floats) -> Integers:
        with np.errstate(invalid="ignore"):  # whatever NaN becomes is multiplied by 0
            return values.astype(self.bands.dtype) * (values > 0)


def _batches(numbers: Sequence[int], place: Window) -> list[Sequence[int]]:
    """Bands to read together, since each read costs a look at every band of the file."""
    step = max(_READ_VALUES // (place.height * place.width), 1)
    return [numbers[start : start + step] for start in range(0, len(numbers), step)]


@contextmanager
def open_levels(layer: Layer, driver: Driver, feedback: Feedback) -> Iterator[LevelRaster]:
    """Call it within the driver's session."""
    with closing(OpenLayer(layer, driver, feedback)) as opened:
        model = levels_in(opened, driver)
        if model is None:
            raise InputError(
                f'"{opened.name}" is not a 3D model of classes. Choose the raster of levels that '
                "one of the 3D clustering tools wrote, with all of its bands."
            )
        yield model


def levels_in(layer: OpenLayer, driver: Driver) -> LevelRaster | None:
    """None for any other raster."""
    bands = level_bands_of(layer)
    if bands is None:
        return None
    described = described_classes(layer.files, bands.classes, layer.edits)
    return LevelRaster(layer, bands, *described, driver)


def level_bands_of(layer: OpenLayer) -> LevelBands | None:
    return read_bands([band.description for band in layer.bands.values()])
