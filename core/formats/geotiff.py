"""Writing GeoTIFFs: tiled, compressed, and checked once they are closed."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..grid import TILE, Grid, Window
from .delivery import writing
from .driver import Driver, DriverError, Layout, Writer

GEOTIFF = {
    "TILED": "YES",
    "BLOCKXSIZE": str(TILE),
    "BLOCKYSIZE": str(TILE),
    "COMPRESS": "DEFLATE",
    "ZLEVEL": "1",
    "INTERLEAVE": "BAND",
    "BIGTIFF": "IF_SAFER",
}


def measurements(grid: Grid, descriptions: Sequence[str], dtype: str = "float32") -> Layout:
    """Floating-point bands with NaN for no data."""
    return Layout(grid, dtype, tuple(descriptions), np.nan, GEOTIFF | {"PREDICTOR": "3"})


def class_layout(grid: Grid, heading: str, colours: Sequence[tuple[int, int, int]]) -> Layout:
    """Classes from 1 with their colour table, and a band of opacity."""
    kind = np.min_scalar_type(len(colours)).name
    options = GEOTIFF | {"PHOTOMETRIC": "PALETTE", "ALPHA": "YES"}
    return Layout(grid, kind, (heading, "Opacity"), 0, options, [(255, 255, 255), *colours])


@dataclass(frozen=True)
class _NamedWriter:
    """Says which output a failure concerns."""

    writer: Writer
    path: Path

    def write(self, band: int, window: Window, values: NDArray[Any]) -> None:
        with writing(self.path):
            self.writer.write(band, window, values)

    def close(self) -> None:
        with writing(self.path):
            self.writer.close()


@contextmanager
def created(path: Path, layout: Layout, driver: Driver) -> Iterator[Writer]:
    """A new file, open for writing within this block."""
    with writing(path):
        writer = driver.create_raster(path, layout)
    try:
        yield _NamedWriter(writer, path)
    except BaseException:
        with suppress(DriverError):  # or this failure would hide the first
            writer.close()
        raise
    # GDAL can lose a failure that happens on closing, so read back the last cell written.
    corner = Window(layout.grid.height - 1, layout.grid.width - 1, 1, 1)
    count = len(layout.descriptions)
    with writing(path):
        writer.close()
        with closing(driver.open_raster(str(path))) as reader:
            reader.read(range(1, count + 1), corner, np.empty((count, 1, 1), np.float32))
