"""Writing GeoTIFFs: tiled, compressed, with overviews if large, and checked once closed."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..feedback import Feedback
from ..grid import TILE, Grid, Window
from ..threads import core_count
from .driver import Driver, DriverError, RasterLayout, RasterWriter
from .staging import writing

CREATION_OPTIONS = {
    "TILED": "YES",
    "BLOCKXSIZE": str(TILE),
    "BLOCKYSIZE": str(TILE),
    "COMPRESS": "DEFLATE",
    "ZLEVEL": "1",
    "INTERLEAVE": "BAND",
    "BIGTIFF": "IF_SAFER",
}
# QGIS draws a smaller raster at once without overviews.
OVERVIEWS_ABOVE = 25_000_000
# Leaving out the level at half size saves three quarters of the writing, and little of the drawing.
_FIRST_FACTOR = 4
# The description of band 2 of a class raster
OPACITY = "Opacity"
# GDAL keeps its pool of threads, and in a forked process would wait for them for ever.
_PROCESS = os.getpid()


def float_layout(
    grid: Grid, descriptions: Sequence[str], dtype: str = "float32", units: Sequence[str] = ()
) -> RasterLayout:
    """Return the layout of floating-point bands with NaN for no data."""
    return RasterLayout(
        grid,
        dtype,
        tuple(descriptions),
        np.nan,
        CREATION_OPTIONS | {"PREDICTOR": "3"},
        units=tuple(units),
    )


def class_layout(grid: Grid, heading: str, colours: Sequence[tuple[int, int, int]]) -> RasterLayout:
    """Return the layout of classes from 1 with their colour table, and a band of opacity."""
    kind = np.min_scalar_type(len(colours)).name
    options = CREATION_OPTIONS | {"PHOTOMETRIC": "PALETTE", "ALPHA": "YES"}
    return RasterLayout(grid, kind, (heading, OPACITY), 0, options, [(255, 255, 255), *colours])


def overview_factors(grid: Grid) -> list[int]:
    """Return the reduction factor of each overview, down to one that fits in a tile."""
    if grid.height * grid.width <= OVERVIEWS_ABOVE:
        return []
    factors = [_FIRST_FACTOR]
    while max(grid.height, grid.width) > TILE * factors[-1]:
        factors.append(2 * factors[-1])
    return factors


@dataclass(frozen=True)
class _NamedWriter:
    """Says which output a failure concerns."""

    writer: RasterWriter
    path: Path

    def write(self, band: int, window: Window, values: NDArray[Any]) -> None:
        with writing(self.path):
            self.writer.write(band, window, values)

    def close(self) -> None:
        with writing(self.path):
            self.writer.close()


@contextmanager
def create_geotiff(
    path: Path,
    layout: RasterLayout,
    driver: Driver,
    feedback: Feedback | None = None,
    threads: int = 1,
) -> Iterator[RasterWriter]:
    """Create a GeoTIFF and yield its writer. On leaving, close it, check it and add overviews.

    `threads` compress it, or one per core if that is 0, and the bytes are the same with any number.
    `feedback` can cancel the overviews.
    """
    if threads != 1 and os.getpid() == _PROCESS:
        layout = replace(
            layout, options={**layout.options, "NUM_THREADS": str(threads or core_count())}
        )
    with writing(path):
        writer = driver.create_raster(path, _with_fitting_tiles(layout))
    try:
        yield _NamedWriter(writer, path)
    except BaseException:
        with suppress(DriverError):  # or this failure would hide the first
            writer.close()
        raise
    factors, feedback = overview_factors(layout.grid), feedback or Feedback()
    with writing(path):
        writer.close()
        _read_back(path, layout, driver)
        if factors:
            try:
                driver.add_overviews(path, factors, feedback.cancelled)
            finally:
                feedback.check()
        for level, factor in enumerate(factors):
            _read_back(path, layout, driver, factor, OVERVIEW_LEVEL=str(level))


def _with_fitting_tiles(layout: RasterLayout) -> RasterLayout:
    """A tile is compressed whole, even beyond the raster's edge, which adds up over many bands."""
    if len(layout.descriptions) <= 2:
        return layout
    sides = {"BLOCKXSIZE": layout.grid.width, "BLOCKYSIZE": layout.grid.height}
    # TIFF allows multiples of 16.
    smaller = {name: str(side + -side % 16) for name, side in sides.items() if side < TILE}
    return replace(layout, options={**layout.options, **smaller})


def _read_back(
    path: Path, layout: RasterLayout, driver: Driver, factor: int = 1, **options: str
) -> None:
    """GDAL can lose a failure that happens on closing, so read the last cell written."""
    grid, count = layout.grid, len(layout.descriptions)
    corner = Window((grid.height - 1) // factor, (grid.width - 1) // factor, 1, 1)
    with closing(driver.open_raster(str(path), options)) as reader:
        reader.read(range(1, count + 1), corner, np.empty((count, 1, 1), np.float32))
