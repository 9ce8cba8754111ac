"""Reading back the rasters that a run wrote."""

from __future__ import annotations

from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.errors import InputError
from ..core.formats.driver import Driver
from ..core.limits import require_memory
from ..core.model.measures import MEASURES


@dataclass(frozen=True)
class WrittenRaster:
    """The file of the output `name`, with its size and time when the run ended."""

    name: str
    path: Path
    stamp: tuple[int, int]

    @classmethod
    def at(cls, name: str, path: Path) -> WrittenRaster:
        """Record a file as it is now."""
        return cls(name, path.absolute(), _stamp(path))

    def unchanged_path(self) -> Path:
        """Return the path, provided that the file is still the one that the run wrote."""
        if not self.path.is_file() or _stamp(self.path) != self.stamp:
            raise InputError(
                f'"{self.path.name}" has been changed or removed since this result was made. '
                "Run again, or open the file itself."
            )
        return self.path

    def read(self, driver: Driver) -> dict[str, NDArray[Any]]:
        """Return its arrays by name, as the run would have kept them."""
        path = self.unchanged_path()
        with driver.session(), closing(driver.open_raster(str(path))) as reader:
            raster = reader.describe()
            stored, window = np.dtype(raster.bands[0].dtype), raster.grid.window
            dtype = np.result_type(np.float32, stored)
            cells = len(raster.bands) * window.height * window.width
            require_memory(f'"{self.path.name}"', cells * (dtype.itemsize + stored.itemsize))
            values = np.empty((len(raster.bands), *window.shape), dtype)
            reader.read(range(1, len(values) + 1), window, values)
        if self.name == "output":
            return {"classes": values[0].astype(stored), "opacity": values[1].astype(np.uint8)}
        values = values.astype(stored, copy=False)
        return {self.name: values if MEASURES[self.name].per_class else values[0]}


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns
